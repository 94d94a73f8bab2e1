//! Starting a worker: take a slot, get a thread, register, start, and undo it all on failure.

use std::sync::Arc;

use super::roster::Worker;
use super::{Cause, Core, Rejected, RunState, ThreadSpec};
use crate::sync::{Backend, Mutex};
use crate::task::{Job, unwind};

/// The size that a new worker must stay within.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Core,
    /// The core size, or 1 if that is 0.
    Floor,
    Max,
}

/// All that a new thread needs.
struct Launch<B: Backend> {
    core: Arc<Core<B>>,
    worker: Worker<B>,
    first: Option<Job>,
    spec: ThreadSpec,
}

impl<B: Backend> Core<B> {
    /// Adds a worker that starts at the queue.
    #[cold]
    pub(super) fn add_worker(self: &Arc<Self>, bound: Bound) -> Result<(), Cause> {
        self.reserve_slot(bound, false)?;
        self.start_worker(None).map_err(|(cause, _)| cause)
    }

    /// Adds a worker that starts with `first`.
    #[cold]
    pub(super) fn add_worker_for(
        self: &Arc<Self>,
        first: Job,
        bound: Bound,
    ) -> Result<(), Rejected> {
        if let Err(cause) = self.reserve_slot(bound, true) {
            return Err(Rejected::new(first, cause));
        }
        self.start_worker(Some(first)).map_err(|(cause, first)| {
            Rejected::new(first.expect("the first task comes back"), cause)
        })
    }

    /// Gives a backlog another worker, if it has too few (SHUT-6, repair F01, F02 and F04).
    pub(crate) fn revive(self: &Arc<Self>) {
        if self.is_short_of_workers() {
            _ = self.add_worker(Bound::Floor);
        }
    }

    pub(super) fn is_short_of_workers(&self) -> bool {
        self.ctl.load().count() < self.settings.sizes().floor() && !self.queue.is_empty()
    }

    pub(super) fn reserve_slot(&self, bound: Bound, has_first_task: bool) -> Result<(), Cause> {
        let mut ctl = self.ctl.load();
        loop {
            // WRK-1: after shutdown, a worker may be added only to finish the backlog.
            let open = match ctl.state() {
                RunState::Running => true,
                RunState::Shutdown => !has_first_task && !self.queue.is_empty(),
                _ => false,
            };
            if !open {
                return Err(Cause::Shutdown);
            }

            // WRK-2: the bound is checked and the slot taken in one step. If only the count has
            // changed, try again here; if the pool is no longer running, go back to the gate.
            loop {
                let sizes = self.settings.sizes();
                let limit = match bound {
                    Bound::Core => sizes.core,
                    Bound::Floor => sizes.floor(),
                    Bound::Max => sizes.max,
                };
                if !ctl.has_slot_below(limit) {
                    return Err(Cause::Saturated);
                }
                match self.ctl.try_take_slot(ctl) {
                    Ok(()) => return Ok(()),
                    Err(newer) => ctl = newer,
                }
                if !ctl.is_running() {
                    break;
                }
            }
        }
    }

    /// Fills the slot that the caller has reserved (WRK-3).
    fn start_worker(self: &Arc<Self>, first: Option<Job>) -> Result<(), (Cause, Option<Job>)> {
        let spec = match self.threads.make() {
            Ok(spec) => spec,
            Err(error) => {
                self.add_worker_failed(None);
                return Err((Cause::NoThread(error), first));
            }
        };
        let Some(worker) = self.register() else {
            self.add_worker_failed(None);
            return Err((Cause::Shutdown, first));
        };
        let (name, stack_size) = self.threads.name_and_stack_size(&spec, worker.number);
        let launch = Launch {
            core: Arc::clone(self),
            worker,
            first,
            spec,
        };
        B::spawn(Some(name), stack_size, launch, Launch::run).map_err(|(error, launch)| {
            self.add_worker_failed(Some(&launch.worker));
            (Cause::NoThread(error), launch.first)
        })
    }

    /// The second check. Under the main lock, `shutdown_now` either sees the worker or stops it.
    ///
    /// A plain shutdown does not stop it (repair H01): others may have seen its slot in the count
    /// and queued their tasks, trusting that a worker was on its way.
    pub(super) fn register(&self) -> Option<Worker<B>> {
        let mut roster = self.main.lock();
        let ctl = self.ctl.load();
        (ctl.state() < RunState::Stop).then(|| roster.enrol(ctl))
    }

    /// WRK-4. Whoever waits for room or for termination may have been counting on this worker.
    fn add_worker_failed(&self, worker: Option<&Worker<B>>) {
        {
            let mut roster = self.main.lock();
            roster.start_has_failed = true;
            worker.inspect(|worker| roster.strike(worker));
            self.ctl.free_slot();
        }
        self.try_terminate();
        self.queue.room.notify_all();
        self.termination.notify_all();
    }

    /// WRK-11, repair F06: the first task was accepted, so it goes to the queue.
    fn start_up_failed(self: &Arc<Self>, worker: &Worker<B>, first: Option<Job>) {
        let Some(first) = first else {
            // No retry, or start-up code that always panics would start threads without end.
            return self.add_worker_failed(Some(worker));
        };
        let restored = {
            let _ordered_with_shutdown_now = self.main.lock();
            if self.ctl.load().state() < RunState::Stop {
                self.queue.restore(first)
            } else {
                Err(first)
            }
        };
        restored.unwrap_or_else(|first| self.hooks.discard(first));
        self.add_worker_failed(Some(worker));
        self.revive();
    }
}

impl<B: Backend> Launch<B> {
    fn run(self) {
        B::replace_employer(self.core.id);
        if unwind::contain(self.spec.on_start).is_none() {
            return self.core.start_up_failed(&self.worker, self.first);
        }
        self.core.run_worker(&self.worker, self.first);
        unwind::contain(self.spec.on_stop);
    }
}
