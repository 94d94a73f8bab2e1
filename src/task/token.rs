//! Cooperative interruption.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use crate::sync::{Backend, Time};

/// One reason for a task to stop early.
pub(crate) trait Interrupt {
    fn is_raised(&self) -> bool;
    /// Has the calling thread unparked when this is raised.
    fn watch(&self);
}

/// Tells a running task that it should stop: its pool was stopped with
/// [`shutdown_now`](crate::ThreadPool::shutdown_now) (SHUT-3), or the task was cancelled (HND-3).
///
/// A token holds no flag of its own, so nothing carries over to a worker's next task.
///
/// ```
/// use std::time::Duration;
///
/// let pool = poolspec::ThreadPool::single()?;
/// pool.execute(poolspec::Job::with_token(|token| {
///     while token.sleep(Duration::from_secs(60)).is_ok() {
///         println!("another minute");
///     }
/// }))?;
/// pool.shutdown_now(); // ends the sleep
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Token<'a> {
    stop: Option<&'a dyn Interrupt>,
    cancellation: Option<&'a dyn Interrupt>,
    /// Hides the backend, so that tasks are written once for all of them.
    sleep: fn(&Token<'_>, Duration) -> Result<(), Interrupted>,
}

impl<'a> Token<'a> {
    pub(crate) fn new<B: Backend>(stop: Option<&'a dyn Interrupt>) -> Self {
        Self {
            stop,
            cancellation: None,
            sleep: sleep::<B>,
        }
    }

    pub(super) fn or_cancelled<B: Backend>(&self, cancellation: &'a dyn Interrupt) -> Self {
        Self {
            cancellation: Some(cancellation),
            ..Self::new::<B>(self.stop)
        }
    }

    /// Whether the task has been asked to stop. Once true, it stays true.
    pub fn is_interrupted(&self) -> bool {
        self.interrupts().any(Interrupt::is_raised)
    }

    /// Sleeps for `duration`.
    ///
    /// # Errors
    /// Returns early if the task is asked to stop, or has been already.
    pub fn sleep(&self, duration: Duration) -> Result<(), Interrupted> {
        (self.sleep)(self, duration)
    }

    fn interrupts(&self) -> impl Iterator<Item = &'a dyn Interrupt> {
        self.stop.into_iter().chain(self.cancellation)
    }
}

fn sleep<B: Backend>(token: &Token<'_>, duration: Duration) -> Result<(), Interrupted> {
    let deadline = Time::after::<B>(duration);
    token.interrupts().for_each(Interrupt::watch);
    while !token.is_interrupted() {
        if B::park(deadline) {
            return Ok(());
        }
    }
    Err(Interrupted)
}

impl fmt::Debug for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}

/// A [`Token::sleep`] ended because its task was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the task was cancelled or its pool was stopped")
    }
}

impl Error for Interrupted {}
