//! Delayed and periodic tasks, as a layer on a pool with a delay queue.

mod periodic;

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::pool::{Builder, Cause, ConfigError, Core, Rejected, RunState, Stats, ThreadPool};
use crate::queue::{Delay, Queue};
use crate::sync::{Atomic, Backend, Std, Time};
use crate::task::{Home, Job, Promise, TaskHandle, TaskId, Token};
pub use periodic::Cadence;
use periodic::{Lease, Periodic};

/// Which scheduled tasks outlive [`ScheduledPool::shutdown`] (SCH-5). The others are cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AfterShutdown {
    /// One-shot tasks that are not yet due still run when they are. The default is yes.
    pub run_delayed: bool,
    /// Periodic tasks go on until they are cancelled or the pool is stopped. The default is no.
    pub continue_periodic: bool,
}

impl Default for AfterShutdown {
    fn default() -> Self {
        Self {
            run_delayed: true,
            continue_periodic: false,
        }
    }
}

/// A pool that runs tasks after a delay, or again and again.
///
/// Clones are handles to the same pool. Dropping the last one shuts it down and waits, as for
/// [`ThreadPool`]. That includes waiting for one-shot tasks to fall due, unless
/// [`AfterShutdown::run_delayed`] is off; periodic tasks and endless delays are cancelled.
///
/// ```
/// use std::time::Duration;
///
/// let timer = poolspec::ScheduledPool::new(1)?;
/// let ticks = timer.schedule_at_fixed_rate(Duration::ZERO, Duration::from_secs(1), || {
///     println!("tick");
/// })?;
/// assert_eq!(timer.schedule(Duration::from_millis(5), || 42)?.join()?, 42);
/// ticks.cancel();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ScheduledPool<B: Backend = Std>(Arc<Scheduler<B>>);

struct Scheduler<B: Backend> {
    pool: ThreadPool<B>,
    timers: Arc<Delay<B>>,
    run_delayed: bool,
    lease: Arc<Lease<B>>,
}

impl ScheduledPool {
    /// Up to `size` threads. With 0, there is one thread while tasks are pending, and soon after
    /// none.
    ///
    /// # Errors
    /// Never; the result is there to match [`with`](Self::with).
    pub fn new(size: usize) -> Result<Self, ConfigError> {
        let pool = (Builder::new().core_size(size)).keep_alive(Duration::from_millis(10));
        Self::with(pool, AfterShutdown::default())
    }
}

impl<B: Backend> ScheduledPool<B> {
    /// A pool with the core size, keep-alive, threads and hooks of `pool`. Its maximum size, queue
    /// and policy play no part, since a delay queue is never full.
    ///
    /// # Errors
    /// As for [`Builder::build`].
    pub fn with(pool: Builder<B>, after_shutdown: AfterShutdown) -> Result<Self, ConfigError> {
        let timers = Arc::new(Delay::default());
        let pool = pool.build_fixed_on(Queue::shared(timers.clone()))?;
        let lease = Arc::new(Lease {
            core: Arc::downgrade(pool.core()),
            outlives_shutdown: Atomic::new(after_shutdown.continue_periodic.into()),
        });
        Ok(Self(Arc::new(Scheduler {
            pool,
            timers,
            run_delayed: after_shutdown.run_delayed,
            lease,
        })))
    }

    /// Runs `work` once `delay` has passed (SCH-1). Cancelling the handle takes the task out of
    /// the queue at once (SCH-6).
    ///
    /// # Errors
    /// Gives the task back if the pool has shut down (SCH-7), or has no thread and can get none.
    pub fn schedule<T: Send + 'static>(
        &self,
        delay: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        self.schedule_with_token(delay, |_| work())
    }

    /// Like [`schedule`](Self::schedule), for a task that can tell when it is asked to stop.
    ///
    /// # Errors
    /// As for `schedule`.
    pub fn schedule_with_token<T: Send + 'static>(
        &self,
        delay: Duration,
        work: impl FnOnce(&Token<'_>) -> T + Send + 'static,
    ) -> Result<TaskHandle<T, B>, Rejected> {
        let (promise, handle) = Promise::new(Some(self.home()));
        self.0
            .pool
            .execute_after(delay, promise.keep_with(handle.id(), work))?;
        Ok(handle)
    }

    /// Runs `work` after `delay`, and then every `period` counted from that first due time. Late
    /// runs catch up back to back (SCH-2).
    ///
    /// Runs never overlap. The handle resolves only when the task is cancelled, panics or is
    /// dropped, and there are no more runs after that (SCH-4).
    ///
    /// # Errors
    /// As for [`schedule`](Self::schedule), and if `period` is zero.
    pub fn schedule_at_fixed_rate(
        &self,
        delay: Duration,
        period: Duration,
        mut work: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<Infallible, B>, Rejected> {
        self.schedule_periodic(delay, Cadence::FixedRate(period), move |_| work())
    }

    /// Like [`schedule_at_fixed_rate`](Self::schedule_at_fixed_rate), but each run is due `pause`
    /// after the end of the last (SCH-3).
    ///
    /// # Errors
    /// As for [`schedule`](Self::schedule), and if `pause` is zero.
    pub fn schedule_with_fixed_delay(
        &self,
        delay: Duration,
        pause: Duration,
        mut work: impl FnMut() + Send + 'static,
    ) -> Result<TaskHandle<Infallible, B>, Rejected> {
        self.schedule_periodic(delay, Cadence::FixedDelay(pause), move |_| work())
    }

    /// Either of the two above, for a task that can tell when it is asked to stop.
    ///
    /// # Errors
    /// As for [`schedule`](Self::schedule), and if the cadence's duration is zero.
    pub fn schedule_periodic(
        &self,
        delay: Duration,
        cadence: Cadence,
        work: impl FnMut(&Token<'_>) + Send + 'static,
    ) -> Result<TaskHandle<Infallible, B>, Rejected> {
        let (promise, handle) = Promise::new(Some(self.home()));
        let due = Time::after::<B>(delay);
        let periodic = Periodic {
            lease: Arc::clone(&self.0.lease),
            id: handle.id(),
            cadence,
            due,
            work,
        };
        let job = periodic.into_job(promise);
        if cadence.is_zero() {
            return Err(Rejected::new(job, Cause::ZeroPeriod));
        }
        self.0.pool.core().execute_at(due, job).map(|_| handle)
    }

    /// Refuses new tasks, and cancels those that [`AfterShutdown`] does not keep. Does not wait.
    pub fn shutdown(&self) {
        self.0.shutdown(Time::NEVER);
    }

    /// See [`ThreadPool::shutdown_now`]. The tasks come back in the order they were due.
    pub fn shutdown_now(&self) -> Vec<Job> {
        self.0.pool.shutdown_now()
    }

    /// See [`ThreadPool::await_termination`].
    pub fn await_termination(&self, timeout: Duration) -> bool {
        self.0.pool.await_termination(timeout)
    }

    /// See [`ThreadPool::detach`].
    pub fn detach(self) {
        self.0.pool.clone().detach();
    }

    /// Changes the number of threads. See [`ThreadPool::set_core_size`].
    ///
    /// # Errors
    /// Never; the result is there to match `ThreadPool`.
    pub fn set_core_size(&self, size: usize) -> Result<(), ConfigError> {
        self.0.pool.set_sizes(size, size.max(1))
    }

    /// See [`ThreadPool::state`].
    pub fn state(&self) -> RunState {
        self.0.pool.state()
    }

    /// See [`ThreadPool::is_shutdown`].
    pub fn is_shutdown(&self) -> bool {
        self.0.pool.is_shutdown()
    }

    /// See [`ThreadPool::is_terminated`].
    pub fn is_terminated(&self) -> bool {
        self.0.pool.is_terminated()
    }

    /// See [`ThreadPool::stats`]. Each run of a periodic task counts as a task.
    pub fn stats(&self) -> Stats {
        self.0.pool.stats()
    }

    /// See [`ThreadPool::queued`].
    pub fn queued(&self) -> Vec<TaskId> {
        self.0.pool.queued()
    }

    fn home(&self) -> Weak<dyn Home> {
        Arc::<Core<B>>::downgrade(self.0.pool.core())
    }
}

impl<B: Backend> Scheduler<B> {
    /// One-shot tasks due after `horizon` are cancelled even if delayed tasks are to run.
    fn shutdown(&self, horizon: Time) {
        self.pool.core().close();
        let horizon = if self.run_delayed { horizon } else { B::now() };
        let end_periodic = self.lease.outlives_shutdown.load() == 0;
        let unwanted = (self.timers).extract_by_due(|due, job| {
            if job.is_periodic() {
                end_periodic
            } else {
                due > horizon
            }
        });
        unwanted.into_iter().for_each(cancel);
        // Only now, so that no thread is started for the tasks that were to be cancelled.
        self.pool.shutdown();
    }
}

impl<B: Backend> Drop for Scheduler<B> {
    /// The pool's own drop comes next and waits, so nothing endless may stay.
    fn drop(&mut self) {
        self.lease.outlives_shutdown.store(0);
        self.shutdown(Time::from_nanos(Time::NEVER.as_nanos() - 1));
    }
}

impl<B: Backend> Home for Core<B> {
    fn unqueue(&self, id: TaskId) {
        // `remove` also lets a pool that waited only for this task terminate (repair S03).
        self.remove(id).into_iter().for_each(Job::dispose);
    }
}

fn cancel(job: Job) {
    job.cancel();
    job.dispose();
}

impl<B: Backend> Clone for ScheduledPool<B> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<B: Backend> fmt::Debug for ScheduledPool<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScheduledPool").field(&self.stats()).finish()
    }
}
