//! Each Rust contender, used as its own documentation advises.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use poolspec::ThreadPool;

pub trait Pool: Send + Sync + Sized + 'static {
    fn new(workers: usize) -> Self;
    fn spawn(&self, task: impl FnOnce() + Send + 'static);

    /// Gives the way to wait for the result. A pool with no handles is used with a channel.
    fn submit(&self, task: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let (sender, result) = mpsc::sync_channel(1);
        self.spawn(move || sender.send(task()).unwrap());
        move || result.recv().unwrap()
    }

    fn round_trip(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.submit(task)()
    }

    /// Waits for the pool to end, as far as it lets one.
    fn terminate(self) {}
}

impl Pool for ThreadPool {
    fn new(workers: usize) -> Self {
        Self::fixed(workers).unwrap()
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.execute(task).unwrap();
    }
    fn submit(&self, task: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let handle = self.submit(task).unwrap();
        || handle.join().unwrap()
    }
}

impl Pool for rayon::ThreadPool {
    fn new(workers: usize) -> Self {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(workers);
        builder.build().unwrap()
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.spawn(task);
    }
    fn round_trip(&self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.install(task)
    }
}

impl Pool for tokio::runtime::Runtime {
    fn new(workers: usize) -> Self {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.max_blocking_threads(workers).build().unwrap()
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.spawn_blocking(task);
    }
    fn submit(&self, task: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let handle = self.spawn_blocking(task);
        || self.handle().block_on(handle).unwrap()
    }
}

impl Pool for threadpool::ThreadPool {
    fn new(workers: usize) -> Self {
        Self::new(workers)
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.execute(task);
    }
    fn terminate(self) {
        self.join();
    }
}

impl Pool for rusty_pool::ThreadPool {
    fn new(workers: usize) -> Self {
        Self::new(workers, workers, Duration::from_secs(60))
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.execute(task);
    }
    fn submit(&self, task: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
        let handle = self.evaluate(task);
        || handle.await_complete()
    }
    fn terminate(self) {
        self.shutdown_join();
    }
}

type Boxed = Box<dyn FnOnce() + Send>;

/// Threads on a bare channel: no lifecycle, sizes or statistics to pay for.
pub struct Channel(crossbeam_channel::Sender<Boxed>);

impl Channel {
    pub fn with(
        workers: usize,
        (sender, tasks): (
            crossbeam_channel::Sender<Boxed>,
            crossbeam_channel::Receiver<Boxed>,
        ),
    ) -> Self {
        for tasks in vec![tasks; workers] {
            thread::spawn(move || tasks.iter().for_each(|task| task()));
        }
        Self(sender)
    }
}

impl Pool for Channel {
    fn new(workers: usize) -> Self {
        Self::with(workers, crossbeam_channel::unbounded())
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(task)).unwrap();
    }
}

/// No pool at all.
pub struct Inline;

impl Pool for Inline {
    fn new(_: usize) -> Self {
        Self
    }
    fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        task();
    }
}
