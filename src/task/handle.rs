//! The submitter's side of a task that has a result.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use sync_wrapper::SyncWrapper;

use super::TaskId;
use super::cell::{Cancel, Cell, Watcher};
use crate::sync::{Backend, Std, Time};

/// A pool that a cancelled task leaves at once (SCH-6).
pub(crate) trait Home: Send + Sync {
    fn unqueue(&self, id: TaskId);
}

/// Which task a handle is for, and where.
#[derive(Clone)]
struct Address {
    id: TaskId,
    home: Option<Weak<dyn Home>>,
}

impl Address {
    fn cancel(&self, cell: &dyn Cancel) -> bool {
        let cancelled = cell.cancel();
        if cancelled && let Some(home) = self.home.as_ref().and_then(Weak::upgrade) {
            home.unqueue(self.id);
        }
        cancelled
    }
}

/// The result of a task, when it comes. Block on it with [`join`](Self::join), or `.await` it on
/// any runtime.
///
/// A handle always resolves: with the value, or with a [`JoinError`] if the task panicked, was
/// cancelled, or was dropped without running. Dropping the handle leaves the task to run.
///
/// ```
/// let pool = poolspec::ThreadPool::fixed(2)?;
/// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TaskHandle<T: Send, B: Backend = Std> {
    pub(super) cell: Arc<Cell<T, B>>,
    address: Address,
}

impl<T: Send + 'static, B: Backend> TaskHandle<T, B> {
    pub(super) fn new(cell: Arc<Cell<T, B>>, home: Option<Weak<dyn Home>>) -> Self {
        let id = TaskId::fresh();
        let address = Address { id, home };
        Self { cell, address }
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.address.id
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.cell.is_finished()
    }

    /// Waits for the result.
    ///
    /// A task that joins another task of the same pool keeps its worker while it waits. If every
    /// worker does so, none is left to run the tasks that they wait for.
    ///
    /// # Errors
    /// Says why there is no value.
    pub fn join(self) -> Result<T, JoinError> {
        self.wait(Time::NEVER).expect("an endless wait ended")
    }

    /// Waits for the result, for at most `timeout`.
    ///
    /// # Errors
    /// Gives the handle back if the time ran out. The task is not cancelled.
    pub fn join_timeout(self, timeout: Duration) -> Result<Result<T, JoinError>, Self> {
        self.wait(Time::after::<B>(timeout)).ok_or(self)
    }

    /// Takes the result if it is there.
    ///
    /// # Errors
    /// Gives the handle back if it is not.
    pub fn try_join(self) -> Result<Result<T, JoinError>, Self> {
        self.cell.collect_or(None).ok_or(self)
    }

    /// Resolves the handle as [`JoinError::Cancelled`], unless it has resolved already, and says
    /// whether it did.
    ///
    /// A task that has not started never will (HND-2). One that is running sees it on its
    /// [`Token`](crate::Token), and its result is dropped (HND-3).
    pub fn cancel(&self) -> bool {
        self.address.cancel(&*self.cell)
    }

    /// A way to cancel the task while this handle is being joined or awaited elsewhere.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.cell.clone(), self.address.clone())
    }

    pub(crate) fn wait(&self, deadline: Time) -> Option<Result<T, JoinError>> {
        let look = || self.cell.collect_or(None);
        B::spin_until(deadline, look).or_else(|| {
            loop {
                let result = self.cell.collect_or(Some(Watcher::Thread(B::current())));
                if result.is_some() {
                    return result;
                }
                if B::park(deadline) {
                    return look();
                }
            }
        })
    }
}

impl<T: Send, B: Backend> Future for TaskHandle<T, B> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let watcher = Watcher::Future(context.waker().clone());
        (self.cell.collect_or(Some(watcher))).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T: Send, B: Backend> fmt::Debug for TaskHandle<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskHandle").field(&self.address.id).finish()
    }
}

/// Cancels one task. Made by [`TaskHandle::canceller`].
#[derive(Clone)]
pub struct Canceller(Arc<dyn Cancel>, Address);

impl Canceller {
    /// The same as [`TaskHandle::cancel`].
    pub fn cancel(&self) -> bool {
        self.1.cancel(&*self.0)
    }
}

impl fmt::Debug for Canceller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Canceller").finish_non_exhaustive()
    }
}

/// Why a task gave no value.
#[derive(Debug)]
pub enum JoinError {
    /// It panicked.
    Panicked(Panic),
    /// It was cancelled.
    Cancelled,
    /// It was dropped without running: by a policy, a panicking before-hook, or whoever got it
    /// back from the pool.
    Dropped,
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(panic) => match panic.message() {
                Some(message) => write!(f, "the task panicked: {message}"),
                None => f.write_str("the task panicked"),
            },
            Self::Cancelled => f.write_str("the task was cancelled"),
            Self::Dropped => f.write_str("the task was dropped before it ran"),
        }
    }
}

impl Error for JoinError {}

/// A panic caught in a task.
pub struct Panic(Box<Caught>);

struct Caught {
    message: Option<String>,
    payload: SyncWrapper<Box<dyn Any + Send>>,
}

impl Panic {
    pub(super) fn new(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().map(ToString::to_string);
        let message = literal.or_else(|| payload.downcast_ref::<String>().cloned());
        let payload = SyncWrapper::new(payload);
        Self(Box::new(Caught { message, payload }))
    }

    /// The message, if the payload is a string, as it is from `panic!`.
    pub fn message(&self) -> Option<&str> {
        self.0.message.as_deref()
    }

    /// The payload, as [`std::panic::resume_unwind`] takes it.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.payload.into_inner()
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Panic").field(&self.message()).finish()
    }
}
