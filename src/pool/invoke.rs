//! Running several tasks as one call.

use std::time::Duration;

use super::{InvokeError, Rejected, ThreadPool};
use crate::sync::{Backend, Time};
use crate::task::{Completions, JoinError, Token};

impl<B: Backend> ThreadPool<B> {
    /// Submits every task, and yields the results in the order they come (HND-8).
    ///
    /// # Errors
    /// If a task is refused, gives it back and cancels those before it.
    pub fn submit_all<T, F>(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Completions<T, B>, Rejected>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.submit_all_by(tasks, Time::NEVER)
    }

    /// Runs every task, and returns the results in the order of the tasks (HND-6).
    ///
    /// ```
    /// let pool = poolspec::ThreadPool::fixed(2)?;
    /// let results = pool.invoke_all((1..=3).map(|n| move || n * 10))?;
    /// assert_eq!(results.into_iter().collect::<Result<Vec<_>, _>>()?, [10, 20, 30]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a task is refused, gives it back and cancels those before it.
    pub fn invoke_all<T, F>(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Vec<Result<T, JoinError>>, Rejected>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.invoke_all_timeout(tasks, Duration::MAX)
    }

    /// Like [`invoke_all`](Self::invoke_all), but cancels whatever has not finished in `timeout`.
    ///
    /// # Errors
    /// As for `invoke_all`.
    pub fn invoke_all_timeout<T, F>(
        &self,
        tasks: impl IntoIterator<Item = F>,
        timeout: Duration,
    ) -> Result<Vec<Result<T, JoinError>>, Rejected>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let deadline = Time::after::<B>(timeout);
        let mut running = self.submit_all_by(tasks, deadline)?;
        let mut results: Vec<_> = std::iter::from_fn(|| running.next_by(deadline)).collect();
        running.cancel_all();
        results.extend(running);
        results.sort_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Runs the tasks until one returns, gives its value, and cancels the others (HND-7).
    ///
    /// # Errors
    /// If there is no task, one is refused, or none returns a value.
    pub fn invoke_any<T, F>(&self, tasks: impl IntoIterator<Item = F>) -> Result<T, InvokeError>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.invoke_any_timeout(tasks, Duration::MAX)
    }

    /// Like [`invoke_any`](Self::invoke_any), but cancels all the tasks after `timeout`.
    ///
    /// # Errors
    /// Also if the time runs out.
    pub fn invoke_any_timeout<T, F>(
        &self,
        tasks: impl IntoIterator<Item = F>,
        timeout: Duration,
    ) -> Result<T, InvokeError>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let tasks = tasks.into_iter().map(|work| |_: &Token<'_>| work());
        self.invoke_any_with_token(tasks, timeout)
    }

    /// Like [`invoke_any_timeout`](Self::invoke_any_timeout), for tasks that can stop early once
    /// they have lost. Pass [`Duration::MAX`] for no time limit.
    ///
    /// # Errors
    /// As for `invoke_any_timeout`.
    pub fn invoke_any_with_token<T, F>(
        &self,
        tasks: impl IntoIterator<Item = F>,
        timeout: Duration,
    ) -> Result<T, InvokeError>
    where
        T: Send + 'static,
        F: FnOnce(&Token<'_>) -> T + Send + 'static,
    {
        let deadline = Time::after::<B>(timeout);
        let (mut tasks, mut running) = (tasks.into_iter().fuse(), Completions::new());
        let mut outcome = Err(InvokeError::NoTasks);
        while outcome.is_err() {
            // A submission can take long, as when the policy runs the task here.
            let result = if let Some((_, result)) = running.try_next() {
                result
            } else if let Some(work) = tasks.next() {
                self.launch(work, &mut running, deadline)
                    .map_err(InvokeError::Rejected)?;
                continue;
            } else if running.is_empty() {
                break;
            } else {
                running
                    .next_by(deadline)
                    .map_or(Err(JoinError::Cancelled), |(_, result)| result)
            };
            outcome = match result {
                // Only the deadline cancels, since nobody else has the handles.
                Err(JoinError::Cancelled) => {
                    outcome = Err(InvokeError::TimedOut);
                    break;
                }
                result => result.map_err(InvokeError::AllFailed),
            };
        }
        running.cancel_all();
        outcome
    }

    fn submit_all_by<T: Send + 'static>(
        &self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send + 'static>,
        deadline: Time,
    ) -> Result<Completions<T, B>, Rejected> {
        let mut running = Completions::new();
        for work in tasks {
            self.launch(|_| work(), &mut running, deadline)?;
        }
        Ok(running)
    }

    /// Adds a task to `running`. Past the deadline it is cancelled rather than submitted.
    fn launch<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Token<'_>) -> T + Send + 'static,
        running: &mut Completions<T, B>,
        deadline: Time,
    ) -> Result<(), Rejected> {
        let (job, handle) = self.prepare(work);
        let index = running.push(handle);
        if deadline.has_passed::<B>() {
            job.cancel();
            return Ok(());
        }
        // The refused task stays runnable for whoever gets it back.
        let admitted = self.execute(job).map(drop);
        admitted.inspect_err(|_| running.cancel_before(index))
    }
}
