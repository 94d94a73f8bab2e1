//! The registered workers, and the statistics drawn from them.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use rustc_hash::FxHashSet;

use super::ctl::Snapshot;
use super::{RunState, ThreadPool};
use crate::sync::{Atomic, Backend, Mutex};
use crate::task::TaskId;

/// A pool's figures. They are read one after another while the pool works, so they agree with
/// each other exactly only when it is at rest (STAT-1, STAT-2).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Where the pool is in its life.
    pub state: RunState,
    /// The workers that count against the sizes, including any whose thread is still being made.
    pub worker_count: usize,
    /// The workers that exist.
    pub pool_size: usize,
    /// The workers that are running a task or its hooks.
    pub active: usize,
    /// The largest that `pool_size` has been.
    pub largest: usize,
    /// The tasks in the queue.
    pub queued: usize,
    /// The tasks that workers have finished with, whether they returned, panicked or had been
    /// cancelled. A task's handle resolves a moment before it is counted here.
    pub completed: u64,
    /// Completed, active and queued together.
    pub total: u64,
}

/// Goes up by one when a task starts and again when it ends: odd means active.
type Progress<B> = Arc<CachePadded<<B as Backend>::AtomicU64>>;

/// A worker's proof that it is registered.
pub(super) struct Worker<B: Backend> {
    /// Counts from 1, in order of registration.
    pub number: u64,
    progress: Progress<B>,
}

impl<B: Backend> Worker<B> {
    #[inline(always)]
    pub fn toggle_active(&self) {
        self.progress.fetch_add(1);
    }
}

/// What the main lock guards.
pub(super) struct Roster<B: Backend> {
    workers: BTreeMap<u64, Progress<B>>,
    /// The workers' threads on which a task has slept on its token.
    sleepers: FxHashSet<B::Thread>,
    /// The thread that runs the terminated hook.
    pub tidier: Option<B::Thread>,
    enrolled: u64,
    largest: usize,
    completed_by_departed: u64,
    /// Until this is set, no backlog can have been left short of workers.
    pub start_has_failed: bool,
}

impl<B: Backend> Hash for Roster<B> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self {
            workers,
            sleepers,
            tidier,
            enrolled,
            largest,
            completed_by_departed,
            start_has_failed,
        } = self;
        (enrolled, largest, completed_by_departed, start_has_failed).hash(hasher);
        // A worker's number says which counter is its own.
        Vec::from_iter(workers.keys()).hash(hasher);
        (Vec::from_iter(sleepers), tidier).hash(hasher);
    }
}

impl<B: Backend> Roster<B> {
    pub fn new() -> Self {
        Self {
            workers: BTreeMap::new(),
            sleepers: FxHashSet::default(),
            tidier: None,
            enrolled: 0,
            largest: 0,
            completed_by_departed: 0,
            start_has_failed: false,
        }
    }

    pub fn enrol(&mut self, ctl: Snapshot) -> Worker<B> {
        self.enrolled += 1;
        let worker = Worker::<B> {
            number: self.enrolled,
            progress: Arc::new(CachePadded::new(Atomic::new(0))),
        };
        self.workers
            .insert(worker.number, Arc::clone(&worker.progress));
        self.largest = self.largest.max(self.pool_size(ctl));
        worker
    }

    pub fn strike(&mut self, worker: &Worker<B>) {
        self.workers.remove(&worker.number);
        self.sleepers.remove(&B::current());
        self.completed_by_departed += worker.progress.load() / 2;
    }

    pub fn wake_at_stop(&mut self) {
        self.sleepers.insert(B::current());
    }

    pub fn wake_sleeping_tasks(&self) {
        self.sleepers.iter().for_each(B::unpark);
    }

    /// A worker frees its slot before it is struck off, and its successor may register in between.
    /// Counting both would show more workers than the maximum (repair H11).
    fn pool_size(&self, ctl: Snapshot) -> usize {
        self.workers.len().min(ctl.count() as usize)
    }
}

impl<B: Backend> ThreadPool<B> {
    /// The pool's figures, as of about now.
    pub fn stats(&self) -> Stats {
        let core = self.core();
        let roster = core.main.lock();
        let ctl = core.ctl.load();
        let (pool_size, largest) = (roster.pool_size(ctl), roster.largest);
        let (mut active, mut completed) = (0, roster.completed_by_departed);
        for progress in roster.workers.values().map(|counter| counter.load()) {
            active += progress % 2;
            completed += progress / 2;
        }
        drop(roster);
        let queued = core.queue.len();
        Stats {
            state: ctl.state(),
            worker_count: ctl.count() as usize,
            pool_size,
            active: active as usize,
            largest,
            queued,
            completed,
            total: completed + active + queued as u64,
        }
    }

    /// The tasks in the queue, in the order they would run. This holds up the queue while it
    /// copies; for the length alone use [`stats`](Self::stats).
    pub fn queued(&self) -> Vec<TaskId> {
        let mut ids = Vec::new();
        self.core().queue.extract(|job| {
            ids.push(job.id());
            false
        });
        ids
    }
}
