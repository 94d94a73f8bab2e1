//! Admission: what becomes of a new task.

use std::sync::Arc;
use std::time::Duration;

use super::add_worker::Bound;
use super::{Cause, Core, Rejected, ThreadPool};
use crate::sync::{Backend, Time};
use crate::task::{Job, TaskId};

/// What became of a task that did not come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// A new worker was started with it.
    Started,
    /// It joined the queue, or was handed to a waiting worker.
    Queued(TaskId),
    /// It has already run, on the calling thread.
    RanOnCaller,
    /// The policy dropped it. It will never run.
    Discarded,
}

impl<B: Backend> ThreadPool<B> {
    /// Has the pool run `task`: a closure, or a [`Job`].
    ///
    /// The task goes to a new worker if the pool is below its core size, else to the queue, else
    /// to a new worker if the pool is below its maximum size, and else to the
    /// [`Policy`](crate::Policy). If the task panics, its worker ends and is replaced.
    ///
    /// # Errors
    /// Gives the task back, with the cause. The pool will never run it.
    #[inline]
    pub fn execute(&self, task: impl Into<Job>) -> Result<Admission, Rejected> {
        self.execute_job(task.into())
    }

    /// Not generic in the closure, so that its code is there once and not at every call.
    #[inline(never)]
    fn execute_job(&self, job: Job) -> Result<Admission, Rejected> {
        (self.core().execute(job)).or_else(|refusal| self.reject(refusal))
    }

    /// Has the pool run `task` once `delay` has passed. It needs [`Queue::delay`](crate::Queue).
    ///
    /// Shutting down or dropping the pool waits for the task however long the delay, unless it is
    /// [removed](Self::remove). [`ScheduledPool`](crate::ScheduledPool) has policies for that.
    ///
    /// # Errors
    /// Gives the task back, with the cause. The policy is not asked.
    pub fn execute_after(&self, delay: Duration, task: impl Into<Job>) -> Result<TaskId, Rejected> {
        self.core().execute_at(Time::after::<B>(delay), task.into())
    }
}

/// A task that the three steps did not place.
pub(super) enum Refusal {
    /// The pool is full or shut down, so the policy decides.
    ForPolicy(Rejected),
    /// There was room, but no thread. Making more room would not help.
    Final(Rejected),
}

impl Refusal {
    pub fn into_rejected(self) -> Rejected {
        let (Self::ForPolicy(rejected) | Self::Final(rejected)) = self;
        rejected
    }
}

impl<B: Backend> Core<B> {
    #[inline(always)]
    pub(super) fn execute(self: &Arc<Self>, mut job: Job) -> Result<Admission, Refusal> {
        let mut ctl = self.ctl.load();

        // 1. Below the core size, start a worker (ADM-1), but never one that would carry this
        // task past older ones (ADM-6, repair H08 and H10).
        if ctl.count() < self.settings.sizes().core && self.queue.is_empty() {
            match self.add_worker_for(job, Bound::Core) {
                Ok(()) => return Ok(Admission::Started),
                Err(rejected) => job = rejected.into_job(),
            }
            ctl = self.ctl.load();
        }

        // 2. Queue the task (ADM-2), then look again: what we read may be stale by now.
        if ctl.is_running() {
            let id = job.id();
            match self.queue.offer(job) {
                Ok(()) => return self.recheck(id).map(|()| Admission::Queued(id)),
                Err(returned) => job = returned,
            }
        }

        // 3. Grow towards the maximum size, or refuse (ADM-5).
        match self.add_worker_for(job, Bound::Max) {
            Ok(()) => Ok(Admission::Started),
            Err(rejected) => Err(Refusal::ForPolicy(rejected)),
        }
    }

    /// Step 2 alone, since no worker may start with a task that is not due (QUE-9, SCH-7).
    pub(crate) fn execute_at(self: &Arc<Self>, due: Time, job: Job) -> Result<TaskId, Rejected> {
        if !self.ctl.load().is_running() {
            return Err(Rejected::new(job, Cause::Shutdown));
        }
        let id = job.id();
        let offered = self.queue.offer_at(due, job);
        offered.map_err(|job| Rejected::new(job, Cause::NoDelayQueue))?;
        self.recheck(id).map_err(Refusal::into_rejected)?;
        Ok(id)
    }

    /// Makes sure that the task just queued will run, or takes it back.
    #[inline(always)]
    fn recheck(self: &Arc<Self>, id: TaskId) -> Result<(), Refusal> {
        let ctl = self.ctl.load();

        // ADM-3: the pool may have shut down, and its workers left, before the task went in.
        if !ctl.is_running()
            && let Some(job) = self.remove(id)
        {
            return Err(Refusal::ForPolicy(Rejected::new(job, Cause::Shutdown)));
        }

        // ADM-4: workers may have retired, or the core size risen (repair H04 and H05).
        if ctl.count() < self.settings.sizes().floor()
            && let Err(cause @ Cause::NoThread(_)) = self.add_worker(Bound::Floor)
            // ADM-7: with no worker at all, the task goes back rather than wait (repair F03).
            && self.ctl.load().count() == 0
            && let Some(job) = self.remove(id)
        {
            return Err(Refusal::Final(Rejected::new(job, cause)));
        }
        Ok(())
    }
}
