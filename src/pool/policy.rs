//! What happens to a task that the pool has no place for.

use std::fmt;
use std::sync::Arc;

use super::execute::Refusal;
use super::{Admission, Rejected, ThreadPool};
use crate::sync::{Backend, Mutex, Std};
use crate::task::Job;

type Handler<B> = dyn Fn(Rejected, &ThreadPool<B>) -> Result<Admission, Rejected> + Send + Sync;

/// What [`execute`](ThreadPool::execute) does when the pool is full or has shut down.
///
/// To wait for room instead, call [`execute_blocking`](ThreadPool::execute_blocking).
#[derive(Default)]
pub enum Policy<B: Backend = Std> {
    /// Gives the task back in an error (REJ-1). This is the default.
    #[default]
    Abort,
    /// Runs the task on the calling thread, without the hooks, which slows the submitter down. A
    /// panic reaches the caller. After shutdown, gives the task back in an error (REJ-2).
    CallerRuns,
    /// Drops the task (REJ-3).
    Discard,
    /// Drops the oldest queued task and tries again. After shutdown, or with nothing to evict,
    /// drops the new task (REJ-4).
    DiscardOldest,
    /// See [`Policy::custom`].
    Custom(Arc<Handler<B>>),
}

impl<B: Backend> Policy<B> {
    /// Calls `handler` on the submitting thread, with no lock held, and returns what it returns
    /// (REJ-5).
    ///
    /// ```
    /// use std::time::Duration;
    /// use poolspec::{Policy, Queue, ThreadPool};
    ///
    /// let wait_a_little = Policy::custom(|rejected, pool: &ThreadPool| {
    ///     pool.execute_timeout(rejected.into_job(), Duration::from_millis(100))
    /// });
    /// let pool = ThreadPool::builder().queue(Queue::bounded(8)).policy(wait_a_little).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn custom(
        handler: impl Fn(Rejected, &ThreadPool<B>) -> Result<Admission, Rejected>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self::Custom(Arc::new(handler))
    }
}

impl<B: Backend> ThreadPool<B> {
    /// Changes the policy for the tasks that are refused from now on (CFG-6).
    pub fn set_policy(&self, mut policy: Policy<B>) {
        // Swapped, so that the old handler is dropped outside the lock.
        std::mem::swap(&mut *self.core().policy.lock(), &mut policy);
    }

    #[cold]
    pub(super) fn reject(&self, refusal: Refusal) -> Result<Admission, Rejected> {
        let Refusal::ForPolicy(rejected) = refusal else {
            return Err(refusal.into_rejected());
        };
        let policy = self.core().policy.lock().clone();
        match policy {
            Policy::Abort => Err(rejected),
            // Repair P02: the JDK drops the task here without a word.
            Policy::CallerRuns if self.is_shutdown() => Err(rejected.for_shutdown()),
            Policy::CallerRuns => Ok(self.core().run_on_caller(rejected.into_job())),
            Policy::Discard => Ok(self.discard(rejected.into_job())),
            Policy::DiscardOldest => self.discard_oldest(rejected.into_job()),
            Policy::Custom(handler) => handler(rejected, self),
        }
    }

    fn discard(&self, job: Job) -> Admission {
        self.core().hooks.discard(job);
        Admission::Discarded
    }

    fn discard_oldest(&self, mut job: Job) -> Result<Admission, Rejected> {
        let core = self.core();
        let mut made_room = true;
        // Repair P01: a queue with nothing to evict ends the loop.
        while made_room && !self.is_shutdown() {
            made_room = core.queue.evict().map(|old| self.discard(old)).is_some();
            // Repair H02: that may have been the task that a shutdown was waiting for.
            core.try_terminate();
            match core.execute(job) {
                Err(Refusal::ForPolicy(rejected)) => job = rejected.into_job(),
                settled => return settled.map_err(Refusal::into_rejected),
            }
        }
        Ok(self.discard(job))
    }
}

impl<B: Backend> Clone for Policy<B> {
    fn clone(&self) -> Self {
        match self {
            Self::Abort => Self::Abort,
            Self::CallerRuns => Self::CallerRuns,
            Self::Discard => Self::Discard,
            Self::DiscardOldest => Self::DiscardOldest,
            Self::Custom(handler) => Self::Custom(Arc::clone(handler)),
        }
    }
}

impl<B: Backend> fmt::Debug for Policy<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Abort => "Abort",
            Self::CallerRuns => "CallerRuns",
            Self::Discard => "Discard",
            Self::DiscardOldest => "DiscardOldest",
            Self::Custom(_) => "Custom",
        })
    }
}
