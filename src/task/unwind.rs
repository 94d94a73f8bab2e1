//! Keeps a panic in user code from unwinding through the pool's own steps.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

pub(crate) type Payload = Box<dyn Any + Send>;

#[inline]
pub(crate) fn catch<T>(user_code: impl FnOnce() -> T) -> Result<T, Payload> {
    panic::catch_unwind(AssertUnwindSafe(user_code))
}

/// Runs `user_code`, and gives `None` if it panics. The panic hook has reported it by then.
#[inline]
pub(crate) fn contain<T>(user_code: impl FnOnce() -> T) -> Option<T> {
    catch(user_code).map_err(dispose).ok()
}

/// Drops a payload, whose own destructor may panic in turn.
#[cold]
pub(crate) fn dispose(payload: Payload) {
    if let Err(next) = catch(|| drop(payload)) {
        std::mem::forget(next);
    }
}
