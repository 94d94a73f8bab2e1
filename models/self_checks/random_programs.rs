//! On random small programs, the reduction finds exactly the outcomes that brute force does.
//!
//! Brute force here is an interpreter that tries every instruction of every thread in every state.
//! It shares no code with the reduction.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use poolspec::sync::{Atomic, Backend, Mutex, Time};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{failure, tests};
use crate::harness::calls::only_result;
use crate::harness::ledger::{self, Fact};
use crate::harness::options;
use crate::harness::probe::{Probe, ProbedAtomic, ProbedMutex};
use crate::harness::runtime::runtime;
use crate::reduction;

tests![
    agrees_with_brute_force,
    finds_deadlocks,
    notices_a_false_promise
];

const THREADS: usize = 3;

/// Each thread has one register, and each instruction is one step.
#[derive(Clone, Copy, Debug)]
enum Instruction {
    Load(usize),
    Store(usize),
    Add(usize),
    /// Replaces the register's value by the next.
    Swap(usize),
    /// Mutex 0 is comparable and mutex 1 is opaque. 0 is never taken inside 1.
    Lock(usize),
    Read(usize),
    Write(usize),
    Unlock(usize),
    /// Skips the next instruction, an access to an atomic, if the register is odd.
    SkipIfOdd,
    /// Keeps only the register's lowest bit, and says so to the reduction.
    Forget,
    /// Waits for an unpark. If none can come, time passes and every parked thread times out.
    Park,
    Unpark(usize),
}

use Instruction::{
    Add, Forget, Load, Lock, Park, Read, SkipIfOdd, Store, Swap, Unlock, Unpark, Write,
};

type Program = Vec<Vec<Instruction>>;

/// Each thread's register, the atomics and the locked values.
type Outcome = ([u64; THREADS], [u64; 2], [u64; 2]);

fn programs() -> impl Strategy<Value = Program> {
    let access =
        || (0..4_usize, 0..2_usize).prop_map(|(kind, at)| [Load, Store, Add, Swap][kind](at));
    let locked = move |mutex| {
        let step = prop_oneof![access(), Just(Read(mutex)), Just(Write(mutex))];
        vec(step, 1..=2)
            .prop_map(move |steps| [&[Lock(mutex)], &steps[..], &[Unlock(mutex)]].concat())
    };
    let block = prop_oneof![
        4 => access().prop_map(|step| vec![step]),
        1 => access().prop_map(|step| vec![SkipIfOdd, step]),
        1 => locked(0),
        1 => locked(1),
        1 => locked(1).prop_map(|inner| [&[Lock(0), Write(0)], &inner[..], &[Unlock(0)]].concat()),
        1 => Just(vec![Forget]),
        1 => Just(vec![Park]),
        1 => (0..THREADS).prop_map(|thread| vec![Unpark(thread)]),
    ];
    vec(
        vec(block, 1..=4).prop_map(|blocks| blocks.concat()),
        THREADS,
    )
}

/// The register remembers some of what came before.
fn mix(register: u64, value: u64) -> u64 {
    (register * 3 + value + 1) % 7
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Machine {
    outcome: Outcome,
    next: [usize; THREADS],
    locked: [bool; 2],
    tokens: [bool; THREADS],
    timed_out: [bool; THREADS],
}

impl Machine {
    fn step(mut self, thread: usize, instruction: Instruction) -> Option<Self> {
        let (registers, atomics, values) = &mut self.outcome;
        let register = &mut registers[thread];
        self.next[thread] += 1;
        match instruction {
            Load(at) => *register = mix(*register, atomics[at]),
            Store(at) => atomics[at] = *register,
            Add(at) => (*register, atomics[at]) = (mix(*register, atomics[at]), atomics[at] + 1),
            Swap(at) if atomics[at] == *register => atomics[at] += 1,
            Swap(at) => *register = atomics[at],
            Lock(mutex) if self.locked[mutex] => return None,
            Lock(mutex) | Unlock(mutex) => self.locked[mutex] ^= true,
            Read(mutex) => *register = mix(*register, values[mutex]),
            Write(mutex) => values[mutex] = mix(values[mutex], *register),
            SkipIfOdd => self.next[thread] += *register as usize % 2,
            Forget => *register %= 2,
            Park if !self.tokens[thread] && !self.timed_out[thread] => return None,
            Park => {
                *register = mix(*register, self.timed_out[thread].into());
                (self.tokens[thread], self.timed_out[thread]) = (false, false);
            }
            Unpark(other) => self.tokens[other] = true,
        }
        Some(self)
    }
}

fn brute_force(program: &Program) -> BTreeSet<Outcome> {
    let (mut outcomes, mut seen) = (BTreeSet::new(), HashSet::new());
    let mut pending = vec![Machine::default()];
    while let Some(machine) = pending.pop() {
        if !seen.insert(machine.clone()) {
            continue;
        }
        let next: [_; THREADS] = std::array::from_fn(|it| program[it].get(machine.next[it]));
        let step = |thread: usize| machine.clone().step(thread, *next[thread]?);
        let successors: Vec<_> = (0..THREADS).filter_map(step).collect();
        if next.iter().all(Option::is_none) {
            outcomes.insert(machine.outcome);
        } else if successors.is_empty() {
            let timed_out = next.map(|instruction| instruction.is_some());
            pending.push(Machine {
                timed_out,
                ..machine
            });
        }
        pending.extend(successors);
    }
    outcomes
}

static PROGRAM: std::sync::Mutex<Program> = std::sync::Mutex::new(Vec::new());
static OUTCOMES: std::sync::Mutex<BTreeSet<Outcome>> = std::sync::Mutex::new(BTreeSet::new());

type Memory = ([ProbedAtomic<u64>; 2], [ProbedMutex<u64>; 2]);

/// Thread `n` of the program is thread `n + 1` of the runtime.
fn interpret(thread: usize, (atomics, mutexes): &Memory) {
    let instructions = PROGRAM.lock().unwrap()[thread].clone();
    let (mut register, mut next, mut guards) = (0, 0, [None, None]);
    while let Some(&instruction) = instructions.get(next) {
        next += 1;
        match instruction {
            Load(at) => register = only_result(|| mix(register, atomics[at].load())),
            Store(at) => atomics[at].store(register),
            Add(at) => register = mix(register, atomics[at].fetch_add(1)),
            Swap(at) => {
                let (Ok(found) | Err(found)) = atomics[at].compare_exchange(register, register + 1);
                register = found;
            }
            Lock(mutex) => guards[mutex] = Some(mutexes[mutex].lock()),
            Read(mutex) => register = mix(register, **guards[mutex].as_ref().unwrap()),
            Write(mutex) => {
                let value = &mut **guards[mutex].as_mut().unwrap();
                *value = mix(*value, register);
            }
            Unlock(mutex) => guards[mutex] = None,
            SkipIfOdd => next += register as usize % 2,
            Forget => {
                register %= 2;
                Probe::remember_only((next, register));
            }
            Park => {
                let deadline = Time::from_nanos(Probe::now().as_nanos() + 1);
                register = mix(register, Probe::park(deadline).into());
            }
            Unpark(other) => Probe::unpark(&(other + 1)),
        }
    }
    ledger::record(Fact::Turn(thread as u32, register));
}

/// Starts the threads, races them to their ends and gives the memory back.
fn race(threads: usize, body: fn(usize, &Memory)) -> Arc<Memory> {
    *ledger::ledger() = ledger::Ledger::default();
    let mutexes = [Mutex::comparable(0), Mutex::new(0)];
    let memory: Arc<Memory> = Arc::new(([0, 0].map(Atomic::new), mutexes));
    for thread in 0..threads {
        let memory = Arc::clone(&memory);
        runtime().spawn(Some(String::new()), Box::new(move || body(thread, &memory)));
    }
    runtime().begin_race(0);
    runtime().rest(Time::from_nanos(100));
    runtime().end_race();
    memory
}

fn run_program() {
    let (atomics, mutexes) = &*race(THREADS, interpret);
    let mut registers = [0; THREADS];
    for fact in ledger::facts() {
        if let Fact::Turn(thread, register) = fact {
            registers[thread as usize] = register;
        }
    }
    let atomics = atomics.each_ref().map(Atomic::load);
    let values = mutexes.each_ref().map(|mutex| *mutex.lock());
    OUTCOMES
        .lock()
        .unwrap()
        .insert((registers, atomics, values));
}

fn agrees_with_brute_force() {
    let cases = if options().deep { 20_000 } else { 400 };
    let mut runner = TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(options().seed),
        failure_persistence: None,
        ..Config::default()
    });
    let total = std::cell::Cell::new(0);
    let agrees = |program: Program| {
        PROGRAM.lock().unwrap().clone_from(&program);
        OUTCOMES.lock().unwrap().clear();
        reduction::search(run_program, true);
        let found = std::mem::take(&mut *OUTCOMES.lock().unwrap());
        total.set(total.get() + found.len());
        prop_assert_eq!(found, brute_force(&program));
        Ok(())
    };
    runner.run(&programs(), agrees).unwrap();
    println!("{cases} programs, {} outcomes", total.get());
}

fn finds_deadlocks() {
    let opposite_orders = || {
        race(2, |thread, (_, mutexes)| {
            let _outer = mutexes[thread].lock();
            drop(mutexes[1 - thread].lock());
        });
    };
    let lost_wake_up = || {
        race(2, |thread, ([ready, waiting], _)| match thread {
            0 if ready.load() == 0 => {
                waiting.store(1);
                Probe::park(Time::NEVER);
            }
            1 if ready.fetch_add(1) + waiting.load() == 1 => Probe::unpark(&1),
            _ => {}
        });
    };
    for model in [opposite_orders, lost_wake_up] {
        assert!(failure(|| reduction::search(model, true)).contains("deadlock"));
    }
}

/// A thread that uses what it promised to forget takes two different steps from one state.
fn notices_a_false_promise() {
    let model = || {
        race(2, |_, ([counter, copy], _)| {
            let ticket = counter.fetch_add(1);
            Probe::remember_only(());
            copy.store(ticket);
        });
    };
    reduction::search(model, false);
    assert!(failure(|| reduction::search(model, true)).contains("remember_only"));
}
