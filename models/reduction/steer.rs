//! One execution of the real code on loom's threads, along a schedule that the search has chosen.
//! Every step is checked against the graph, or added to it.

use std::cell::RefCell;
use std::hash::Hasher;

use poolspec::Loom;
use poolspec::sync::sim::Checker;
use poolspec::sync::{Check, Time};

use super::graph::{FIRST, GONE, Graph, Node, Phase, Text};
use super::state::{Name, Object, Shared, Step};
use crate::harness::runtime::{self, Access, Content, Describe, Held, Lock, Runtime, Word};

/// Steps in one execution. A thread that takes more is in an endless loop.
pub const MAX_STEPS: u32 = 100_000;

/// Runs `model` once, choosing the threads in `schedule` first, and gives the graph back.
pub fn execute(graph: Graph, schedule: &[usize], merge: bool, seed: u64, model: fn()) -> Graph {
    runtime::select(&Steered);
    RUN.set(Some(Run {
        graph,
        shared: Shared::new(),
        schedule: schedule.iter().rev().copied().collect(),
        threads: vec![Thread::new(FIRST, None)],
        turn: 0,
        phase: Phase::Fresh,
        labels: Vec::new(),
        merge,
        noise: seed,
        steps: 0,
    }));
    let search = Check::new().early_timeouts(0).run(move || live(0, model));
    assert_eq!(search.executions, 1, "loom is left no choice");
    RUN.take().expect("the run is still there").graph
}

thread_local! {
    /// Loom runs all the threads of a model on one real thread, so they share this.
    static RUN: RefCell<Option<Run>> = const { RefCell::new(None) };
}

fn with_run<T>(action: impl FnOnce(&mut Run) -> T) -> T {
    RUN.with_borrow_mut(|run| action(run.as_mut().expect("an execution is being steered")))
}

struct Run {
    graph: Graph,
    shared: Shared,
    /// Backwards.
    schedule: Vec<usize>,
    threads: Vec<Thread>,
    /// The one thread that may run.
    turn: usize,
    phase: Phase,
    labels: Vec<(u128, u32)>,
    /// Whether to believe `remember_only`.
    merge: bool,
    noise: u64,
    steps: u32,
}

struct Thread {
    node: Node,
    /// What it learnt from its last step.
    learnt: u64,
    worker: Option<String>,
    /// Its state on entering each call that it is in.
    calls: Vec<(Node, u64)>,
    /// The mutexes that it holds.
    held: Vec<Holding>,
    /// The objects that it has made while holding none.
    made: u32,
    employer: u64,
    handle: Option<loom::thread::Thread>,
}

struct Holding {
    mutex: Object,
    value: Name,
    /// The objects made so far under this mutex, by any thread. It is part of the value's name.
    made: u32,
}

impl Thread {
    fn new(node: Node, worker: Option<String>) -> Self {
        Self {
            node,
            learnt: 0,
            worker,
            calls: Vec::new(),
            held: Vec::new(),
            made: 0,
            employer: 0,
            handle: None,
        }
    }
}

impl Run {
    fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.turn]
    }

    fn state(&mut self) -> (Node, u64) {
        (self.me().node, self.me().learnt)
    }

    fn take(&mut self) -> u64 {
        let step = self.graph.step(self.threads[self.turn].node);
        self.me().learnt = self
            .graph
            .take(&mut self.shared, self.turn, step, &mut self.phase);
        self.me().learnt
    }

    /// Gives the turn to the next thread in the schedule. Past its end any will do, and a random
    /// one is the likeliest to show something new.
    fn pass_turn(&mut self) {
        let allowed = |&number: &usize| {
            let node = self.threads[number].node;
            node != GONE && self.shared.allows(number, self.graph.step(node))
        };
        let ready: Vec<_> = (0..self.threads.len()).filter(allowed).collect();
        if ready.is_empty() {
            let ended = self.threads.iter().all(|thread| thread.node == GONE);
            return assert!(ended, "deadlock: no thread can take a step");
        }
        self.noise = self
            .noise
            .wrapping_mul(0x5851_f42d_4c95_7f2d)
            .wrapping_add(1);
        let dice = (self.noise >> 33) as usize;
        let next = self.schedule.pop().unwrap_or_else(|| match dice % 3 {
            1.. if ready.contains(&self.turn) => self.turn,
            _ => ready[dice / 3 % ready.len()],
        });
        assert!(ready.contains(&next), "the schedule cannot be followed");
        self.phase = Phase::Fresh;
        if next != self.turn {
            self.turn = next;
            self.me().handle.iter().for_each(|handle| handle.unpark());
        }
    }

    /// Names a new object so that the name does not depend on the interleaving.
    fn make_object(&mut self) -> Object {
        let (number, me) = (self.turn, self.me());
        let (mutex, thread, made) = match me.held.last_mut() {
            Some(holding) => (Some(holding.mutex), None, &mut holding.made),
            None => (None, Some(number), &mut me.made),
        };
        *made += 1;
        let origin = (mutex, thread, *made);
        self.graph.object(origin)
    }

    /// A value that cannot be compared is named by the state of the thread that wrote it.
    fn name_content(&mut self, content: Content<'_>, made: u32) -> Name {
        let writer = self.state();
        let Content::Comparable(value) = content else {
            return self.graph.name(("opaque", writer, made));
        };
        let mut text = Text::of(value, &self.labels);
        // So is a job that the pool made by itself, when it is first seen.
        for count in 0_u32.. {
            let Some(job) = text.stranger else { break };
            self.labels
                .push((job, self.graph.name(("job", writer, count))));
            text = Text::of(value, &self.labels);
        }
        self.graph.name(("comparable", text.bytes, made))
    }

    fn describe(&mut self, value: Describe<'_>) -> Name {
        let text = Text::of(value, &self.labels);
        assert!(text.stranger.is_none(), "only a locked value holds a job");
        self.graph.name_of(&text.bytes)
    }
}

fn await_turn(me: usize) {
    while with_run(|run| run.turn != me) {
        loom::thread::park();
    }
}

fn take_merged(step: Step, merge: Option<Name>) -> u64 {
    let me = with_run(|run| {
        run.steps += 1;
        assert!(run.steps < MAX_STEPS, "a thread is in an endless loop");
        let (me, from) = (run.turn, run.state());
        run.me().node = run.graph.link(from, step, merge);
        if !run.graph.goes_on(&run.shared, me, step, run.phase) {
            run.pass_turn();
        }
        me
    });
    await_turn(me);
    with_run(Run::take)
}

fn take(step: Step) -> u64 {
    take_merged(step, None)
}

fn live(me: usize, body: impl FnOnce()) {
    with_run(|run| run.threads[me].handle = Some(loom::thread::current()));
    await_turn(me);
    with_run(Run::take);
    body();
    take(Step::Finish);
    with_run(|run| {
        run.me().node = GONE;
        run.pass_turn();
    });
}

struct Steered;

struct SteeredWord(Object);

impl Word for SteeredWord {
    fn visit(&self, access: Access) -> Option<u64> {
        let found = take(Step::Access(self.0, access));
        (!matches!(access, Access::Store(_))).then_some(found)
    }
}

struct SteeredLock {
    mutex: Object,
    made: std::sync::Mutex<u32>,
}

impl Lock for SteeredLock {
    fn acquire(&self) -> Box<dyn Held + '_> {
        let mutex = self.mutex;
        let value = take(Step::Lock(mutex)) as Name;
        let made = *self.made.lock().unwrap();
        with_run(|run| {
            if let Some(outer) = run.me().held.last().map(|it| it.mutex) {
                run.graph.order_locks(outer, mutex);
            }
            run.me().held.push(Holding { mutex, value, made });
        });
        Box::new(self)
    }

    fn identify(&self, hasher: &mut dyn Hasher) {
        hasher.write_u32(self.mutex);
    }
}

impl Held for &SteeredLock {
    fn leave(&mut self, content: Content<'_>) {
        let value = with_run(|run| {
            let held = &mut run.me().held;
            let place = held.iter().position(|it| it.mutex == self.mutex);
            let holding = held.remove(place.expect("the mutex is held"));
            let made_before = std::mem::replace(&mut *self.made.lock().unwrap(), holding.made);
            match content {
                Content::Unchanged if made_before == holding.made => holding.value,
                _ => run.name_content(content, holding.made),
            }
        });
        take(Step::Unlock(self.mutex, value));
    }
}

impl Runtime for Steered {
    fn word(&self, value: u64) -> Box<dyn Word> {
        let word = with_run(Run::make_object);
        take(Step::Create(word, value));
        Box::new(SteeredWord(word))
    }

    fn lock(&self, content: Content<'_>) -> Box<dyn Lock> {
        let (mutex, value) = with_run(|run| (run.make_object(), run.name_content(content, 0)));
        take(Step::Create(mutex, value.into()));
        let made = 0.into();
        Box::new(SteeredLock { mutex, made })
    }

    fn spawn(&self, worker: Option<String>, body: Box<dyn FnOnce() + Send>) {
        let number = take(Step::Spawn);
        with_run(|run| {
            let start = run.graph.add_child(run.threads[run.turn].node, number);
            run.threads.push(Thread::new(start, worker));
        });
        Loom::start(None, Box::new(move || live(number as usize, body)));
    }

    fn current(&self) -> usize {
        with_run(|run| run.turn)
    }

    fn park(&self, deadline: Time) -> bool {
        take(Step::Park(deadline));
        take(Step::Resume);
        deadline < Time::NEVER && self.now() >= deadline
    }

    fn unpark(&self, thread: usize) {
        take(Step::Unpark(thread));
    }

    fn replace_employer(&self, pool: u64) -> u64 {
        with_run(|run| std::mem::replace(&mut run.me().employer, pool))
    }

    fn now(&self) -> Time {
        Time::from_nanos(take(Step::Now))
    }

    fn advance(&self, time: Time) {
        take(Step::Advance(time));
    }

    fn rest(&self, until: Time) -> Option<Time> {
        take(Step::Rest(until));
        Some(Time::from_nanos(take(Step::Rested))).filter(|&time| time < Time::NEVER)
    }

    fn begin_race(&self, early_timeouts: u64) {
        take(Step::BeginRace { early_timeouts });
    }

    fn end_race(&self) {
        take(Step::EndRace);
    }

    fn record(&self, fact: Describe<'_>) {
        take(Step::Record(with_run(|run| run.describe(fact))));
    }

    fn read_facts(&self) {
        take(Step::ReadFacts);
    }

    fn label(&self, job: Describe<'_>, label: u32) {
        let id = Text::of(job, &[]).stranger.expect("a job hashes as its id");
        with_run(|run| run.labels.push((id, run.graph.name(("task", label)))));
    }

    fn enter_call(&self) {
        with_run(|run| {
            let entry = run.state();
            run.me().calls.push(entry);
        });
    }

    fn leave_call(&self, result: Describe<'_>) {
        let state = with_run(|run| {
            let entry = run.me().calls.pop();
            let state = ("returned", entry, run.describe(result), run.me().made);
            run.me().held.is_empty().then(|| run.graph.name(state))
        });
        take_merged(Step::Merge, state);
    }

    fn remember_only(&self, live: Describe<'_>) {
        let state = with_run(|run| {
            let (live, me) = (run.describe(live), &run.threads[run.turn]);
            // A client that serves as a worker has its own caller to go back to.
            let in_worker_loop = me.worker.is_some() && me.calls.is_empty();
            let state = ("worker", run.turn, &me.worker, live, me.made);
            (run.merge && in_worker_loop).then(|| run.graph.name(state))
        });
        take_merged(Step::Merge, state);
    }
}
