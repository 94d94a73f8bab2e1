//! Random sequences of operations, against a model of the pool at rest.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use poolspec::{Admission, Builder, Job, Queue, RunState, TaskId, ThreadPool};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::clock::{self, Manual};
use crate::kit::*;

#[derive(Clone, Copy, Debug)]
enum Order {
    Fifo,
    Lifo,
    Priority,
}

#[derive(Clone, Debug)]
enum Op {
    Execute { priority: i32, panics: bool },
    Finish(Index),
    Remove(Index),
    Prestart,
    SetMax(usize),
    Shutdown,
    ShutdownNow,
}

fn ops() -> impl Strategy<Value = Vec<Op>> {
    let execute =
        (0..3, any::<bool>()).prop_map(|(priority, panics)| Op::Execute { priority, panics });
    let op = prop_oneof![
        24 => execute,
        12 => any::<Index>().prop_map(Op::Finish),
        3 => any::<Index>().prop_map(Op::Remove),
        2 => Just(Op::Prestart),
        3 => (0..5_usize).prop_map(Op::SetMax),
        1 => Just(Op::Shutdown),
        1 => Just(Op::ShutdownNow),
    ];
    prop::collection::vec(op, 1..40)
}

#[derive(Clone)]
struct Task {
    id: TaskId,
    priority: i32,
    gate: Gate,
}

/// What the pool must look like once nothing moves. Keep-alive never runs out.
struct Model {
    core: usize,
    max: usize,
    capacity: usize,
    order: Order,
    state: RunState,
    idle: usize,
    running: Vec<Task>,
    /// In the order they will run.
    queued: Vec<Task>,
    completed: u64,
}

impl Model {
    fn size(&self) -> usize {
        self.idle + self.running.len()
    }

    fn execute(&mut self, task: Task) -> Option<Admission> {
        let full = self.queued.len() == self.capacity;
        if self.state != RunState::Running || (full && self.size() >= self.max) {
            return None;
        }
        if self.size() < self.core || full {
            self.running.push(task);
            return Some(Admission::Started);
        }
        let id = task.id;
        let place = match self.order {
            Order::Fifo => self.queued.len(),
            Order::Lifo => 0,
            Order::Priority => self
                .queued
                .partition_point(|it| it.priority >= task.priority),
        };
        self.queued.insert(place, task);
        self.idle += usize::from(self.size() == 0);
        Some(Admission::Queued(id))
    }

    fn settle(&mut self) {
        self.idle = self.idle.min(self.max.saturating_sub(self.running.len()));
        while self.idle > 0 && !self.queued.is_empty() {
            self.idle -= 1;
            self.running.push(self.queued.remove(0));
        }
        if self.state != RunState::Running {
            self.idle = 0;
            if self.running.is_empty() {
                self.state = RunState::Terminated;
            }
        }
    }
}

type Runs = Arc<Mutex<BTreeMap<usize, usize>>>;

fn apply(op: Op, number: usize, pool: &ThreadPool<Manual>, model: &mut Model, runs: &Runs) {
    match op {
        Op::Execute { priority, panics } => {
            let (gate, runs) = (Gate::default(), runs.clone());
            let pass = gate.passer();
            let job = Job::new(move || {
                *runs.lock().unwrap().entry(number).or_default() += 1;
                pass();
                panics.then(fail);
            });
            let task = Task {
                id: job.id(),
                priority,
                gate,
            };
            assert_eq!(
                pool.execute(job.with_priority(priority)).ok(),
                model.execute(task)
            );
        }
        Op::Finish(which) if !model.running.is_empty() => {
            let task = model.running.remove(which.index(model.running.len()));
            task.gate.open();
            // A crashed worker is replaced, so either way there is one more idle.
            model.idle += 1;
            model.completed += 1;
        }
        Op::Remove(which) if !model.queued.is_empty() => {
            let id = model.queued.remove(which.index(model.queued.len())).id;
            assert_eq!(pool.remove(id).map(|job| job.id()), Some(id));
        }
        Op::Finish(_) | Op::Remove(_) => {}
        Op::Prestart => {
            let expected = model.state == RunState::Running && model.size() < model.core;
            assert_eq!(pool.prestart_core_thread(), expected);
            model.idle += usize::from(expected);
        }
        Op::SetMax(max) => {
            let valid = max >= model.core.max(1);
            assert_eq!(pool.set_max_size(max).is_ok(), valid);
            model.max = if valid { max } else { model.max };
        }
        Op::Shutdown => {
            pool.shutdown();
            model.state = model.state.max(RunState::Shutdown);
        }
        Op::ShutdownNow => {
            let unrun = pool.shutdown_now();
            assert!(
                unrun
                    .iter()
                    .map(Job::id)
                    .eq(model.queued.drain(..).map(|it| it.id))
            );
            model.state = model.state.max(RunState::Stop);
        }
    }
}

fn run(mut model: Model, ops: Vec<Op>) {
    let queue = match model.order {
        Order::Fifo => Queue::bounded,
        Order::Lifo => Queue::bounded_lifo,
        Order::Priority => Queue::bounded_priority,
    };
    let builder = Builder::new().core_size(model.core).max_size(model.max);
    let builder = builder
        .keep_alive(std::time::Duration::MAX)
        .queue(queue(model.capacity));
    let (pool, runs) = (builder.build().unwrap(), Runs::default());
    // So that a failure does not wait for the tasks that are still held.
    pool.clone().detach();
    for (number, op) in ops.into_iter().enumerate() {
        apply(op, number, &pool, &mut model, &runs);
        model.settle();
        model.running.iter().for_each(|task| task.gate.reached());
        let expected = (
            model.state,
            model.size(),
            model.running.len(),
            model.completed,
        );
        eventually(|| {
            let stats = pool.stats();
            (
                stats.state,
                stats.worker_count,
                stats.active,
                stats.completed,
            ) == expected
        });
        clock::await_parked(model.idle, None);
        assert!(
            pool.queued()
                .into_iter()
                .eq(model.queued.iter().map(|it| it.id))
        );
    }
    model
        .running
        .iter()
        .chain(&model.queued)
        .for_each(|task| task.gate.open());
    finish(&pool);
    let runs = runs.lock().unwrap();
    assert_eq!(
        runs.len(),
        model.completed as usize + model.running.len() + model.queued.len()
    );
    assert!(runs.values().all(|&times| times == 1));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        max_shrink_time: 60_000,
        rng_seed: RngSeed::Fixed(166),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_pool_follows_its_model(
        core in 0..3_usize,
        extra in 0..3_usize,
        capacity in select(&[1, 2, 3, usize::MAX][..]),
        order in select(&[Order::Fifo, Order::Lifo, Order::Priority][..]),
        ops in ops(),
    ) {
        let model = Model {
            core,
            max: (core + extra).max(1),
            capacity,
            order,
            state: RunState::Running,
            idle: 0,
            running: Vec::new(),
            queued: Vec::new(),
            completed: 0,
        };
        run(model, ops);
    }
}
