//! The one place where the executor gets threads, locks, atomics, waits and the clock.

mod backoff;
#[cfg(feature = "loom")]
mod check;
#[cfg(feature = "loom")]
mod loom;
mod os;
#[cfg(feature = "shuttle")]
mod shuttle;
mod signal;
pub mod sim;
mod time;
mod unique;

use std::hash::{Hash, Hasher};
use std::io;
use std::ops::DerefMut;

#[cfg(feature = "loom")]
pub use self::loom::Loom;
#[cfg(feature = "shuttle")]
pub use self::shuttle::Shuttle;
pub(crate) use backoff::Standby;
#[cfg(feature = "loom")]
pub use check::{Check, CutShort, Search};
pub use os::Std;
pub(crate) use signal::{Signal, Waiter};
pub use time::Time;
pub(crate) use unique::unique;

/// What the executor runs on: real threads, or a model checker's.
pub trait Backend: Sized + Send + Sync + 'static {
    /// A lock that is never poisoned.
    type Mutex<T: Send>: Mutex<T>;
    /// A 32-bit atomic.
    type AtomicU32: Atomic<u32>;
    /// A 64-bit atomic.
    type AtomicU64: Atomic<u64>;
    /// Names a thread, so that another can wake it.
    type Thread: Clone + Eq + Hash + Send + Sync + 'static;

    /// Runs `body(payload)` on a new thread.
    ///
    /// # Errors
    /// Gives `payload` back if the thread cannot be started.
    fn spawn<T: Send + 'static>(
        name: Option<String>,
        stack_size: Option<usize>,
        payload: T,
        body: fn(T),
    ) -> Result<(), (io::Error, T)>;

    /// The calling thread.
    fn current() -> Self::Thread;

    /// Blocks until this thread is unparked or `deadline` passes, and says whether it has passed.
    /// May return early for no reason.
    fn park(deadline: Time) -> bool;

    /// Ends the thread's current `park`, or else its next one.
    fn unpark(thread: &Self::Thread);

    /// The time on a clock that never goes back.
    fn now() -> Time;

    /// Tries `attempt` at least once, and for a short while, until it gives a value.
    ///
    /// A failed attempt must change nothing. Many tries are then the same as the last one alone,
    /// which is all that a model checker runs.
    fn spin<T>(attempt: impl FnMut() -> Option<T>) -> Option<T>;

    /// Like [`spin`](Self::spin) after one try at once, but does not spin for a caller with a
    /// deadline: on a busy machine a spin can cost a whole time slice.
    fn spin_until<T>(deadline: Time, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        attempt().or_else(|| (deadline == Time::NEVER).then(|| Self::spin(attempt))?)
    }

    /// Swaps the number, private to the calling thread and 0 at first, of the pool it works for.
    fn replace_employer(pool: u64) -> u64;

    /// A worker's promise that what it does from here depends on `live`, and on nothing else that
    /// it has read so far. A model checker can then merge the histories that lead to this place.
    #[inline]
    fn remember_only(_live: impl Hash) {}
}

/// Mutual exclusion. There is no `try_lock`, which loom does not model faithfully.
pub trait Mutex<T>: Send + Sync {
    /// An unlocked mutex.
    fn new(value: T) -> Self;
    /// Blocks until the lock is free, and holds it until the guard is dropped.
    fn lock(&self) -> impl DerefMut<Target = T>;

    /// Like `new`, for a value whose `Hash` covers all that can affect a thread that reads it.
    /// A model checker can then recognise a value that it has met before.
    fn comparable(value: T) -> Self
    where
        Self: Sized,
        T: Hash,
    {
        Self::new(value)
    }

    /// Tells a model checker's hasher which mutex this is.
    fn identify(&self, _hasher: &mut impl Hasher) {}
}

/// An atomic integer. Every operation is sequentially consistent, and arithmetic wraps.
pub trait Atomic<T>: Send + Sync {
    /// An atomic that holds `value`.
    fn new(value: T) -> Self;
    /// Reads the value.
    fn load(&self) -> T;
    /// Writes the value.
    fn store(&self, value: T);
    /// Writes `new` if the value is `current`. Never fails spuriously.
    ///
    /// # Errors
    /// Gives the value found, if it was another.
    fn compare_exchange(&self, current: T, new: T) -> Result<T, T>;
    /// Adds, and returns the value before.
    fn fetch_add(&self, amount: T) -> T;
    /// Subtracts, and returns the value before.
    fn fetch_sub(&self, amount: T) -> T;
}
