//! Back-pressure: submission that waits for room (ADM-8).

use std::cell::Cell;
use std::time::Duration;

use super::{Admission, Cause, Rejected, ThreadPool};
use crate::sync::{Backend, Time};
use crate::task::Job;

impl<B: Backend> ThreadPool<B> {
    /// Like [`execute`](Self::execute), but while the pool is full it waits instead of asking the
    /// policy.
    ///
    /// A task of this pool might be waiting for itself, so there the new task runs on the spot,
    /// as a nested call. A task that keeps submitting itself should use `execute` instead.
    ///
    /// ```
    /// use poolspec::{Queue, ThreadPool};
    ///
    /// let pool = ThreadPool::builder().core_size(2).queue(Queue::bounded(4)).build()?;
    /// for n in 0..100 {
    ///     pool.execute_blocking(move || println!("{n}"))?; // never more than 4 waiting
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Gives the task back if the pool shuts down, or if it needs a thread and can get none.
    #[inline]
    pub fn execute_blocking(&self, task: impl Into<Job>) -> Result<Admission, Rejected> {
        self.execute_timeout(task, Duration::MAX)
    }

    /// Like [`execute_blocking`](Self::execute_blocking), but waits for at most `timeout`.
    ///
    /// # Errors
    /// Also gives the task back when the time runs out.
    #[inline]
    pub fn execute_timeout(
        &self,
        task: impl Into<Job>,
        timeout: Duration,
    ) -> Result<Admission, Rejected> {
        (self.try_execute(task.into())).or_else(|rejected| match rejected.cause() {
            Cause::Saturated => self.await_room(rejected.into_job(), Time::after::<B>(timeout)),
            _ => Err(rejected),
        })
    }

    #[inline(never)]
    fn try_execute(&self, job: Job) -> Result<Admission, Rejected> {
        (self.core().execute(job)).map_err(|refusal| refusal.into_rejected())
    }

    #[cold]
    fn await_room(&self, job: Job, deadline: Time) -> Result<Admission, Rejected> {
        if deadline == Time::NEVER && self.core().is_own_thread() {
            return Ok(self.core().run_on_caller(job));
        }
        let unplaced = Cell::new(Some(job));
        let attempt = || match self.try_execute(unplaced.take()?) {
            Err(rejected) if matches!(rejected.cause(), Cause::Saturated) => {
                unplaced.set(Some(rejected.into_job()));
                None
            }
            settled => Some(settled),
        };
        let settled = B::spin_until(deadline, attempt)
            .or_else(|| self.core().queue.room.wait_for(deadline, attempt));
        settled.unwrap_or_else(|| {
            let job = unplaced.take().expect("a task that was not placed is kept");
            Err(Rejected::new(job, Cause::TimedOut))
        })
    }
}
