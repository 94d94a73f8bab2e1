//! Where tasks wait for a worker, and where workers wait for a task.
//!
//! Choose a queue with [`Queue`]. To write your own, implement [`TaskQueue`].

#[cfg(feature = "loom")]
mod contract;
mod custom;
mod delay;
mod fifo;
mod idle;
mod lifo;
mod line;
mod priority;
mod store;
mod work_queue;

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "loom")]
pub use contract::check_contract;
pub use delay::Delay;
pub use fifo::Fifo;
pub(crate) use idle::Listener;
pub use lifo::Lifo;
pub use priority::Priority;
pub use store::{Polled, TaskQueue};
pub(crate) use work_queue::{Taken, WorkQueue};

use crate::sync::Backend;
use idle::Pick;
use work_queue::Store;

/// The kind of queue that a pool is built with.
///
/// The queue also decides when the pool grows: past its core size, only when the queue is full.
pub struct Queue(Kind);

enum Kind {
    Fifo(usize),
    Lifo(usize),
    Priority(usize),
    Delay,
    HandOff(Pick),
    Custom(Box<dyn TaskQueue>),
    Ready(Arc<dyn TaskQueue>),
}

impl Queue {
    /// First in, first out, and never full, so load never grows the pool past its core size. This
    /// is the default.
    pub fn unbounded() -> Self {
        Self::bounded(usize::MAX)
    }

    /// First in, first out, holding at most `capacity` tasks.
    pub fn bounded(capacity: usize) -> Self {
        Self(Kind::Fifo(capacity))
    }

    /// Holds nothing: a task goes straight to a waiting worker, or the queue is full. It picks the
    /// worker that has waited least, so that the others can time out.
    pub fn hand_off() -> Self {
        Self(Kind::HandOff(Pick::Newest))
    }

    /// Like [`hand_off`](Self::hand_off), but picks the worker that has waited longest.
    pub fn fair_hand_off() -> Self {
        Self(Kind::HandOff(Pick::Oldest))
    }

    /// Last in, first out, and never full.
    pub fn lifo() -> Self {
        Self::bounded_lifo(usize::MAX)
    }

    /// Last in, first out, holding at most `capacity` tasks.
    pub fn bounded_lifo(capacity: usize) -> Self {
        Self(Kind::Lifo(capacity))
    }

    /// Highest [priority](crate::Job::with_priority) first, equals in the order they came, and
    /// never full.
    pub fn priority() -> Self {
        Self::bounded_priority(usize::MAX)
    }

    /// Like [`priority`](Self::priority), holding at most `capacity` tasks.
    pub fn bounded_priority(capacity: usize) -> Self {
        Self(Kind::Priority(capacity))
    }

    /// Holds each task until it is due, for [`execute_after`](crate::ThreadPool::execute_after).
    /// Never full. [`ScheduledPool`](crate::ScheduledPool) is built on it.
    pub fn delay() -> Self {
        Self(Kind::Delay)
    }

    /// A queue of your own.
    pub fn custom(queue: impl TaskQueue) -> Self {
        Self(Kind::Custom(Box::new(queue)))
    }

    pub(crate) fn shared(store: Arc<dyn TaskQueue>) -> Self {
        Self(Kind::Ready(store))
    }

    pub(crate) fn has_zero_capacity(&self) -> bool {
        matches!(self.0, Kind::Fifo(0) | Kind::Lifo(0) | Kind::Priority(0))
    }

    pub(crate) fn build<B: Backend>(self) -> WorkQueue<B> {
        let (store, hand_off): (Arc<dyn TaskQueue>, _) = match self.0 {
            Kind::Fifo(capacity) => return WorkQueue::new(Store::Fifo(Fifo::new(capacity)), None),
            Kind::Lifo(capacity) => (Arc::new(Lifo::<B>::new(capacity)), None),
            Kind::Priority(capacity) => (Arc::new(Priority::<B>::new(capacity)), None),
            Kind::Delay => (Arc::new(Delay::<B>::default()), None),
            // The store is there only for tasks that are put back (WRK-11).
            Kind::HandOff(pick) => (Arc::new(Lifo::<B>::new(0)), Some(pick)),
            Kind::Custom(queue) => (Arc::new(custom::Contained::<B>::new(queue)), None),
            Kind::Ready(store) => (store, None),
        };
        WorkQueue::new(Store::Other(store), hand_off)
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self::unbounded()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, capacity) = match self.0 {
            Kind::Fifo(capacity) => ("Fifo", capacity),
            Kind::Lifo(capacity) => ("Lifo", capacity),
            Kind::Priority(capacity) => ("Priority", capacity),
            Kind::Delay | Kind::Ready(_) => return f.write_str("Delay"),
            Kind::HandOff(Pick::Newest) => return f.write_str("HandOff"),
            Kind::HandOff(Pick::Oldest) => return f.write_str("FairHandOff"),
            Kind::Custom(_) => return f.write_str("Custom"),
        };
        f.debug_tuple(name).field(&capacity).finish()
    }
}
