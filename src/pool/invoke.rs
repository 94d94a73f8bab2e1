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
        self.launch(tasks.into_iter().map(|work| |_: &Token<'_>| work()))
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
        let mut running = self.submit_all(tasks)?;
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
        let mut running = self.launch(tasks).map_err(InvokeError::Rejected)?;
        let mut outcome = Err(InvokeError::NoTasks);
        while outcome.is_err() && !running.is_empty() {
            let Some((_, result)) = running.next_by(deadline) else {
                outcome = Err(InvokeError::TimedOut);
                break;
            };
            outcome = result.map_err(InvokeError::AllFailed);
        }
        running.cancel_all();
        outcome
    }

    fn launch<T, F>(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Completions<T, B>, Rejected>
    where
        T: Send + 'static,
        F: FnOnce(&Token<'_>) -> T + Send + 'static,
    {
        let mut running = Completions::new();
        for work in tasks {
            let (job, handle) = self.prepare(work);
            let index = running.push(handle);
            // The refused task stays runnable for whoever gets it back.
            self.execute(job)
                .inspect_err(|_| running.cancel_before(index))?;
        }
        Ok(running)
    }
}
