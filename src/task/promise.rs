//! The task's side of a handle.

use std::sync::{Arc, Weak};

use super::body::Body;
use super::cell::{Cancel, Cell};
use super::{Home, Interrupt, Job, JoinError, Panic, TaskHandle, TaskId, Token, unwind};
use crate::sync::Backend;

/// The duty to resolve a handle. Dropping it resolves the handle too (HND-4).
pub(crate) struct Promise<T: Send, B: Backend>(Option<Arc<Cell<T, B>>>);

impl<T: Send + 'static, B: Backend> Promise<T, B> {
    pub fn new(home: Option<Weak<dyn Home>>) -> (Self, TaskHandle<T, B>) {
        let cell = Arc::new(Cell::new());
        (Self(Some(Arc::clone(&cell))), TaskHandle::new(cell, home))
    }

    /// The job that runs `work` once and resolves the handle with what comes of it.
    pub fn keep_with(self, id: TaskId, work: impl FnOnce(&Token<'_>) -> T + Send + 'static) -> Job {
        self.into_job(id, |promise, token| {
            let result = promise.attempt(token, work);
            promise.resolve(result);
        })
    }

    /// A job that passes this promise to `run`, unless it is cancelled first (HND-2).
    pub fn into_job(self, id: TaskId, run: impl FnOnce(Self, &Token<'_>) + Send + 'static) -> Job {
        Job::from_body(id, Promised(Some((run, self))))
    }

    /// Runs `work` with a token that also sees this task's cancellation (HND-3).
    pub fn attempt<R>(
        &self,
        token: &Token<'_>,
        work: impl FnOnce(&Token<'_>) -> R,
    ) -> Result<R, JoinError> {
        let token = token.or_cancelled::<B>(&**self.cell());
        unwind::catch(|| work(&token)).map_err(|payload| JoinError::Panicked(Panic::new(payload)))
    }

    pub fn resolve(mut self, result: Result<T, JoinError>) {
        if let Some(cell) = self.0.take() {
            cell.resolve(result);
        }
    }

    /// Answers whether the task was cancelled, also after the promise has moved into a job.
    pub fn cancellation(&self) -> Arc<impl Interrupt + use<T, B>> {
        Arc::clone(self.cell())
    }

    fn cell(&self) -> &Arc<Cell<T, B>> {
        self.0.as_ref().expect("only resolving empties a promise")
    }
}

impl<T: Send, B: Backend> Drop for Promise<T, B> {
    fn drop(&mut self) {
        if let Some(cell) = &self.0 {
            cell.resolve(Err(JoinError::Dropped));
        }
    }
}

struct Promised<F, T: Send, B: Backend>(Option<(F, Promise<T, B>)>);

impl<F, T, B> Body for Promised<F, T, B>
where
    F: FnOnce(Promise<T, B>, &Token<'_>) + Send,
    T: Send + 'static,
    B: Backend,
{
    fn run(&mut self, token: &Token<'_>) {
        if let Some((run, promise)) = self.0.take()
            && !promise.cell().is_raised()
        {
            run(promise, token);
        }
    }

    fn cancel(&self) {
        if let Some((_, promise)) = &self.0 {
            promise.cell().cancel();
        }
    }

    fn is_cancelled(&self) -> bool {
        (self.0.as_ref()).is_some_and(|(_, promise)| promise.cell().is_raised())
    }
}
