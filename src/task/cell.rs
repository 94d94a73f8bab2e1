//! The state that a task shares with its handle.

use std::mem;
use std::task::Waker;

use super::{Interrupt, JoinError, unwind};
use crate::sync::{Backend, Mutex};

/// Who waits for the outcome.
pub(super) enum Watcher<B: Backend> {
    Thread(B::Thread),
    Future(Waker),
}

/// Who is to be woken. Most tasks finish with nobody waiting, and never allocate this.
struct Waiting<B: Backend> {
    watcher: Option<Watcher<B>>,
    /// The task's thread, if it has slept on its token.
    sleeper: Option<B::Thread>,
}

enum State<T, B: Backend> {
    Pending(Option<Box<Waiting<B>>>),
    Ready(Result<T, JoinError>),
    Collected { cancelled: bool },
}

impl<T, B: Backend> State<T, B> {
    fn is_cancelled(&self) -> bool {
        matches!(
            self,
            Self::Ready(Err(JoinError::Cancelled)) | Self::Collected { cancelled: true }
        )
    }

    fn waiting(&mut self) -> Option<&mut Waiting<B>> {
        let Self::Pending(waiting) = self else {
            return None;
        };
        let nobody = || {
            Box::new(Waiting {
                watcher: None,
                sleeper: None,
            })
        };
        Some(waiting.get_or_insert_with(nobody))
    }
}

/// Kept to one cache line for a small `T`, since it travels to the worker and back.
pub(super) struct Cell<T: Send, B: Backend>(B::Mutex<State<T, B>>);

impl<T: Send, B: Backend> Cell<T, B> {
    pub fn new() -> Self {
        Self(Mutex::new(State::Pending(None)))
    }

    /// HND-1: the first outcome stands. Says whether this was the first.
    pub fn resolve(&self, result: Result<T, JoinError>) -> bool {
        let cancelled = matches!(result, Err(JoinError::Cancelled));
        let waiting = {
            let mut state = self.0.lock();
            let State::Pending(waiting) = &mut *state else {
                return false;
            };
            let waiting = waiting.take();
            *state = State::Ready(result);
            waiting
        };
        if let Some(Waiting { watcher, sleeper }) = waiting.map(|boxed| *boxed) {
            sleeper.iter().filter(|_| cancelled).for_each(B::unpark);
            match watcher {
                Some(Watcher::Thread(thread)) => B::unpark(&thread),
                Some(Watcher::Future(waker)) => _ = unwind::contain(|| waker.wake()),
                None => {}
            }
        }
        true
    }

    pub fn is_finished(&self) -> bool {
        !matches!(*self.0.lock(), State::Pending(_))
    }

    /// Takes the outcome if there is one, and otherwise leaves `watcher` to be woken by it.
    pub fn collect_or(&self, mut watcher: Option<Watcher<B>>) -> Option<Result<T, JoinError>> {
        let finished = {
            let mut state = self.0.lock();
            if matches!(*state, State::Pending(_)) {
                if watcher.is_some() {
                    // Swapped, so that the old waker's destructor runs outside the lock.
                    mem::swap(&mut state.waiting()?.watcher, &mut watcher);
                }
                return None;
            }
            let cancelled = state.is_cancelled();
            mem::replace(&mut *state, State::Collected { cancelled })
        };
        match finished {
            State::Ready(result) => Some(result),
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
        self.resolve(Err(JoinError::Cancelled))
    }
}

impl<T: Send, B: Backend> Interrupt for Cell<T, B> {
    fn is_raised(&self) -> bool {
        self.0.lock().is_cancelled()
    }

    fn watch(&self) {
        if let Some(waiting) = self.0.lock().waiting() {
            waiting.sleeper = Some(B::current());
        }
    }
}
