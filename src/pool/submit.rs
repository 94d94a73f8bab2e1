//! Tasks that have a result.

use std::time::Duration;

use super::{Admission, Rejected, ThreadPool};
use crate::sync::Backend;
use crate::task::{Job, Promise, TaskHandle, Token};

impl<B: Backend> ThreadPool<B> {
    /// Like [`execute`](Self::execute), with a handle to the result. If the task panics, the panic
    /// goes to the handle and the worker lives on (HND-1).
    ///
    /// # Errors
    /// Gives the task back, with the cause. If the policy drops it instead, the handle says so.
    pub fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        self.submit_with_token(|_| work())
    }

    /// Like [`submit`](Self::submit), for a task that can tell when it is asked to stop.
    ///
    /// # Errors
    /// As for `submit`.
    pub fn submit_with_token<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Token<'_>) -> T + Send + 'static,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        self.submit_by(work, |job| self.execute(job))
    }

    /// Like [`submit`](Self::submit), with a [priority](Job::with_priority).
    ///
    /// # Errors
    /// As for `submit`.
    pub fn submit_with_priority<T: Send + 'static>(
        &self,
        priority: i32,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        self.submit_by(|_| work(), |job| self.execute(job.with_priority(priority)))
    }

    /// Like [`execute_blocking`](Self::execute_blocking), with a handle to the result.
    ///
    /// # Errors
    /// As for `execute_blocking`.
    pub fn submit_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        self.submit_timeout(work, Duration::MAX)
    }

    /// Like [`execute_timeout`](Self::execute_timeout), with a handle to the result.
    ///
    /// # Errors
    /// As for `execute_timeout`.
    pub fn submit_timeout<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        timeout: Duration,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        self.submit_by(|_| work(), |job| self.execute_timeout(job, timeout))
    }

    /// Makes a job and its handle without submitting it, to combine the options above.
    ///
    /// ```
    /// use poolspec::{Queue, ThreadPool};
    ///
    /// let pool = ThreadPool::builder().queue(Queue::bounded_priority(16)).build()?;
    /// let (job, handle) = pool.prepare(|token| token.is_interrupted());
    /// pool.execute_blocking(job.with_priority(9))?;
    /// assert!(!handle.join()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn prepare<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Token<'_>) -> T + Send + 'static,
    ) -> (Job, TaskHandle<T, B>) {
        let (promise, handle) = Promise::new(None);
        (promise.keep_with(handle.id(), work), handle)
    }

    fn submit_by<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Token<'_>) -> T + Send + 'static,
        execute: impl FnOnce(Job) -> Result<Admission, Rejected>,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        let (job, handle) = self.prepare(work);
        execute(job).map(|_| handle)
    }
}
