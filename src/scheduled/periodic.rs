//! A task that queues itself again after each run. There is only ever one copy of it, so it
//! cannot overlap itself (SCH-4).

use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::cancel;
use crate::pool::{Core, RunState};
use crate::sync::{Atomic, Backend, Time};
use crate::task::{Interrupt, Job, JoinError, Promise, TaskId, Token};

/// When a periodic task is next due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    /// This long after it was last due (SCH-2).
    FixedRate(Duration),
    /// This long after its last run ended (SCH-3).
    FixedDelay(Duration),
}

impl Cadence {
    pub(super) fn is_zero(self) -> bool {
        let (Self::FixedRate(period) | Self::FixedDelay(period)) = self;
        period.is_zero()
    }
}

/// Lets a pool's periodic tasks ask whether they should go on. It does not keep the pool alive.
pub(super) struct Lease<B: Backend> {
    pub core: Weak<Core<B>>,
    /// Not 0 while periodic tasks may run in a pool that has shut down.
    pub outlives_shutdown: B::AtomicU32,
}

impl<B: Backend> Lease<B> {
    fn open_pool(&self) -> Option<Arc<Core<B>>> {
        (self.core.upgrade()).filter(|core| match core.ctl.load().state() {
            RunState::Running => true,
            RunState::Shutdown => self.outlives_shutdown.load() != 0,
            _ => false,
        })
    }
}

pub(super) struct Periodic<F, B: Backend> {
    pub lease: Arc<Lease<B>>,
    pub id: TaskId,
    pub cadence: Cadence,
    pub due: Time,
    pub work: F,
}

impl<F: FnMut(&Token<'_>) + Send + 'static, B: Backend> Periodic<F, B> {
    pub fn into_job(self, promise: Promise<Infallible, B>) -> Job {
        (promise.into_job(self.id, |promise, token| self.run(promise, token))).periodic()
    }

    fn run(mut self, promise: Promise<Infallible, B>, token: &Token<'_>) {
        if self.lease.open_pool().is_none() {
            return promise.resolve(Err(JoinError::Cancelled));
        }
        if let Err(panic) = promise.attempt(token, &mut self.work) {
            return promise.resolve(Err(panic));
        }
        // A zero period was refused, and the task is here only because its owner ran it.
        match self.lease.open_pool().filter(|_| !self.cadence.is_zero()) {
            Some(core) => self.queue_again(&core, promise),
            None => promise.resolve(Err(JoinError::Cancelled)),
        }
    }

    fn queue_again(mut self, core: &Arc<Core<B>>, promise: Promise<Infallible, B>) {
        self.due = match self.cadence {
            Cadence::FixedRate(period) => self.due + period,
            Cadence::FixedDelay(pause) => Time::after::<B>(pause),
        };
        let (due, lease) = (self.due, Arc::clone(&self.lease));
        let cancellation = promise.cancellation();
        let job = self.into_job(promise);
        let id = job.id();
        core.queue.offer_at(due, job).unwrap_or_else(cancel);

        // A shutdown or a cancellation may have looked for the task while it was out of the queue
        // (SCH-5; SCH-6, repair H13).
        if lease.open_pool().is_none() || cancellation.is_raised() {
            core.remove(id).into_iter().for_each(cancel);
        } else {
            core.revive();
        }
    }
}
