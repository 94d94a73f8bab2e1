//! The state that a task shares with its handle, and the task's side of it.

use std::mem;
use std::sync::{Arc, Weak};
use std::task::Waker;

use super::job::Body;
use super::{Interrupt, Job, JoinError, Panic, TaskHandle, TaskId, Token, unwind};
use crate::sync::{Backend, Mutex};

/// A pool that a cancelled task leaves at once (SCH-6).
pub(crate) trait Home: Send + Sync {
    fn unqueue(&self, id: TaskId);
}

/// Who waits for the outcome.
pub(super) enum Watcher<B: Backend> {
    Thread(B::Thread),
    Future(Waker),
}

enum Outcome<T> {
    Pending,
    Ready(Result<T, JoinError>),
    Collected,
}

struct State<T, B: Backend> {
    outcome: Outcome<T>,
    cancelled: bool,
    watcher: Option<Watcher<B>>,
    /// The task's thread, if it has slept on its token.
    sleeper: Option<B::Thread>,
}

pub(super) struct Cell<T: Send, B: Backend> {
    pub id: TaskId,
    home: Option<Weak<dyn Home>>,
    state: B::Mutex<State<T, B>>,
}

impl<T: Send, B: Backend> Cell<T, B> {
    /// HND-1: the first outcome stands. Says whether this was the first.
    fn resolve(&self, result: Result<T, JoinError>) -> bool {
        let (watcher, sleeper) = {
            let mut state = self.state.lock();
            if !matches!(state.outcome, Outcome::Pending) {
                return false;
            }
            state.cancelled = matches!(result, Err(JoinError::Cancelled));
            state.outcome = Outcome::Ready(result);
            let cancelled = state.cancelled;
            (state.watcher.take(), state.sleeper.take_if(|_| cancelled))
        };
        sleeper.iter().for_each(B::unpark);
        match watcher {
            Some(Watcher::Thread(thread)) => B::unpark(&thread),
            Some(Watcher::Future(waker)) => _ = unwind::contain(|| waker.wake()),
            None => {}
        }
        true
    }

    pub fn is_finished(&self) -> bool {
        !matches!(self.state.lock().outcome, Outcome::Pending)
    }

    /// Takes the outcome if there is one, and otherwise leaves `watcher` to be woken by it.
    pub fn collect_or(&self, mut watcher: Option<Watcher<B>>) -> Option<Result<T, JoinError>> {
        let outcome = {
            let mut state = self.state.lock();
            if matches!(state.outcome, Outcome::Pending) {
                // Swapped, so that the old waker's destructor runs outside the lock.
                mem::swap(&mut state.watcher, &mut watcher);
                return None;
            }
            mem::replace(&mut state.outcome, Outcome::Collected)
        };
        match outcome {
            Outcome::Ready(result) => Some(result),
            _ => panic!("a task handle was used after it gave its result"),
        }
    }
}

/// A cell, without its result type.
pub(super) trait Cancel: Send + Sync {
    fn cancel(&self) -> bool;
}

impl<T: Send, B: Backend> Cancel for Cell<T, B> {
    fn cancel(&self) -> bool {
        let cancelled = self.resolve(Err(JoinError::Cancelled));
        if cancelled && let Some(home) = self.home.as_ref().and_then(Weak::upgrade) {
            home.unqueue(self.id);
        }
        cancelled
    }
}

impl<T: Send, B: Backend> Interrupt for Cell<T, B> {
    fn is_raised(&self) -> bool {
        self.state.lock().cancelled
    }

    fn watch(&self) {
        self.state.lock().sleeper = Some(B::current());
    }
}

/// The duty to resolve a handle. Dropping it resolves the handle too (HND-4).
pub(crate) struct Promise<T: Send, B: Backend>(Option<Arc<Cell<T, B>>>);

impl<T: Send + 'static, B: Backend> Promise<T, B> {
    pub fn new(home: Option<Weak<dyn Home>>) -> (Self, TaskHandle<T, B>) {
        let cell = Arc::new(Cell {
            id: TaskId::fresh(),
            home,
            state: Mutex::new(State {
                outcome: Outcome::Pending,
                cancelled: false,
                watcher: None,
                sleeper: None,
            }),
        });
        (Self(Some(Arc::clone(&cell))), TaskHandle { cell })
    }

    /// The job that runs `work` once and resolves the handle with what comes of it.
    pub fn keep_with(self, work: impl FnOnce(&Token<'_>) -> T + Send + 'static) -> Job {
        self.into_job(|promise, token| {
            let result = promise.attempt(token, work);
            promise.resolve(result);
        })
    }

    /// A job that passes this promise to `run`, unless it is cancelled first (HND-2).
    pub fn into_job(self, run: impl FnOnce(Self, &Token<'_>) + Send + 'static) -> Job {
        Job::from_body(self.cell().id, Promised(Some((run, self))))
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
        if !self.is_cancelled()
            && let Some((run, promise)) = self.0.take()
        {
            run(promise, token);
        }
    }

    fn cancel(&self) {
        if let Some((_, promise)) = &self.0 {
            promise.cell().resolve(Err(JoinError::Cancelled));
        }
    }

    fn is_cancelled(&self) -> bool {
        (self.0.as_ref()).is_some_and(|(_, promise)| promise.cell().is_raised())
    }
}
