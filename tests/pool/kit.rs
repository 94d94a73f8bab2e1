//! Ways to stop a thread at a known place, and to wait for an event.

use std::io;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use poolspec::queue::{Fifo, Polled, TaskQueue};
use poolspec::sync::Backend;
use poolspec::{Builder, Job, Queue, ThreadPool, ThreadSpec};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const SECOND: Duration = Duration::from_secs(1);

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        thread::yield_now();
    }
}

/// Panics without a message on the terminal.
pub fn fail() {
    resume_unwind(Box::new("failed on purpose"));
}

pub fn sized(core: usize, max: usize, queue: Queue) -> Builder {
    ThreadPool::builder()
        .core_size(core)
        .max_size(max)
        .queue(queue)
}

pub fn pool(core: usize, max: usize, queue: Queue) -> ThreadPool {
    sized(core, max, queue).build().unwrap()
}

#[track_caller]
pub fn finish<B: Backend>(pool: &ThreadPool<B>) {
    pool.shutdown();
    eventually(|| pool.is_terminated());
}

/// Holds the first thread that passes, until it is opened.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    reached: bool,
    open: bool,
}

impl Gate {
    pub fn pass(&self) {
        let (state, changed) = &*self.0;
        let mut state = state.lock().unwrap();
        if !std::mem::replace(&mut state.reached, true) {
            drop(changed.wait_timeout_while(state, PATIENCE * 2, |state| !state.open));
        }
    }

    pub fn passer(&self) -> impl Fn() + Send + Sync + use<> {
        let gate = self.clone();
        move || gate.pass()
    }

    #[track_caller]
    pub fn reached(&self) {
        eventually(|| self.0.0.lock().unwrap().reached);
    }

    pub fn open(&self) {
        self.0.0.lock().unwrap().open = true;
        self.0.1.notify_all();
    }
}

/// Keeps one worker busy until the gate is opened.
pub fn occupy<B: Backend>(pool: &ThreadPool<B>) -> Gate {
    let gate = Gate::default();
    pool.execute(gate.passer()).unwrap();
    gate.reached();
    gate
}

#[derive(Clone)]
pub struct Log<T = &'static str>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Send + Sync + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn add(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn task(&self, entry: T) -> impl Fn() + Send + Sync + use<T> {
        let log = self.clone();
        move || log.add(entry.clone())
    }

    pub fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

/// A factory that refuses as many threads as it is told to.
#[derive(Clone, Default)]
pub struct Refusals(Arc<AtomicUsize>);

impl Refusals {
    pub fn set(&self, count: usize) {
        self.0.store(count, SeqCst);
    }

    pub fn left(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn take(&self) -> bool {
        (self
            .0
            .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)))
        .is_ok()
    }

    pub fn factory(&self) -> impl Fn() -> io::Result<ThreadSpec> + use<> {
        let refusals = self.clone();
        move || match refusals.take() {
            true => Err(io::Error::other("no threads today")),
            false => Ok(ThreadSpec::new()),
        }
    }
}

pub fn gated_factory(gate: &Gate) -> impl Fn() -> io::Result<ThreadSpec> + use<> {
    let gate = gate.clone();
    move || {
        gate.pass();
        Ok(ThreadSpec::new())
    }
}

/// A FIFO queue that calls `spy` with the name of each operation before it does it.
pub fn spied(capacity: usize, spy: impl Fn(&str) + Send + Sync + 'static) -> Queue {
    Queue::custom(Spied(Fifo::new(capacity), spy))
}

/// A FIFO queue whose first `operation` waits at the gate.
pub fn held_at(operation: &'static str, capacity: usize) -> (Queue, Gate) {
    let gate = Gate::default();
    let pass = gate.passer();
    (
        spied(capacity, move |name| _ = (name == operation).then(&pass)),
        gate,
    )
}

struct Spied<F>(Fifo, F);

impl<F: Fn(&str) + Send + Sync + 'static> TaskQueue for Spied<F> {
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.1("offer");
        self.0.offer(job)
    }
    fn poll(&self) -> Polled {
        self.1("poll");
        self.0.poll()
    }
    fn evict(&self) -> Option<Job> {
        self.1("evict");
        self.0.evict()
    }
    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        self.0.extract(select)
    }
    fn len(&self) -> usize {
        self.0.len()
    }
}

/// Runs a closure when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A task that does nothing but carry `cargo`.
pub fn carrying(cargo: impl Send + 'static) -> impl FnOnce() + Send {
    move || drop(cargo)
}
