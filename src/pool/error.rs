//! The pool's errors.

use std::{fmt, io};

use sync_wrapper::SyncWrapper;
use thiserror::Error;

use crate::task::{Job, JoinError};

/// A configuration that no pool could follow (CFG-1).
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The maximum size is 0.
    #[error("the maximum size, which defaults to the core size, must be at least 1")]
    ZeroMaxSize,
    /// The core size is above the maximum size.
    #[error("the core size ({core}) must not exceed the maximum size ({max})")]
    CoreAboveMax {
        /// The core size that would have resulted.
        core: usize,
        /// The maximum size that would have resulted.
        max: usize,
    },
    /// Core workers may time out, and the keep-alive time is zero.
    #[error("the keep-alive time must be above zero while core workers may time out")]
    CoreTimeoutWithoutKeepAlive,
    /// A bounded queue has no room at all.
    #[error("a bounded queue needs a capacity of at least 1; for none, use Queue::hand_off")]
    ZeroCapacity,
    /// The thread name has a character that operating systems do not take.
    #[error("the thread name must not contain a NUL character")]
    NulInThreadName,
}

/// Why a task came back.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Cause {
    /// The pool has shut down.
    #[error("the pool has shut down")]
    Shutdown,
    /// The queue is full and the pool is at its maximum size.
    #[error("the queue is full and the pool is at its maximum size")]
    Saturated,
    /// The pool stayed full for as long as the caller would wait.
    #[error("the pool was still full when the time-out passed")]
    TimedOut,
    /// The task needed a new thread, and the factory or the system refused.
    #[error("no thread could be started: {0}")]
    NoThread(io::Error),
    /// The task has a delay, and the pool's queue would not hold it back.
    #[error("the pool's queue does not take delayed tasks; build it with Queue::delay")]
    NoDelayQueue,
    /// A periodic task has a period of zero.
    #[error("the period must be above zero")]
    ZeroPeriod,
}

/// A task that the pool did not accept and will never run.
#[derive(Error)]
#[error("task rejected: {cause}")]
pub struct Rejected {
    job: SyncWrapper<Job>,
    cause: Cause,
}

impl Rejected {
    pub(crate) fn new(job: Job, cause: Cause) -> Self {
        let job = SyncWrapper::new(job);
        Self { job, cause }
    }

    pub(super) fn for_shutdown(self) -> Self {
        Self::new(self.into_job(), Cause::Shutdown)
    }

    /// Why it was not accepted.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }

    /// The task, to [run](Job::run) or to submit again.
    pub fn into_job(self) -> Job {
        self.job.into_inner()
    }
}

impl fmt::Debug for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rejected").field(&self.cause).finish()
    }
}

/// Why [`invoke_any`](crate::ThreadPool::invoke_any) has no value.
#[derive(Debug, Error)]
pub enum InvokeError {
    /// It was given no task.
    #[error("there was no task to run")]
    NoTasks,
    /// The pool refused a task.
    #[error(transparent)]
    Rejected(Rejected),
    /// Every task failed; this is the last failure.
    #[error("every task failed; the last: {0}")]
    AllFailed(JoinError),
    /// No task returned in time.
    #[error("no task returned before the time-out passed")]
    TimedOut,
}
