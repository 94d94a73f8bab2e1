//! Results in the order in which they come (HND-8).

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::cell::Watcher;
use super::{JoinError, TaskHandle};
use crate::sync::{Backend, Mutex, Signal, Std, Time};

/// A set of handles that yields each result as it comes, with the index of its handle.
///
/// ```
/// let pool = poolspec::ThreadPool::fixed(4)?;
/// for (index, square) in pool.submit_all((0..10).map(|n| move || n * n))? {
///     assert_eq!(square?, index * index);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Completions<T: Send, B: Backend = Std> {
    /// Each handle until its result is yielded, with that result if it came before the push.
    pending: BTreeMap<usize, Entry<T, B>>,
    pushed: usize,
    arrivals: Arc<Arrivals<B>>,
}

type Entry<T, B> = (TaskHandle<T, B>, Option<Result<T, JoinError>>);

struct Arrivals<B: Backend> {
    order: B::Mutex<VecDeque<usize>>,
    signal: Signal<B>,
}

struct Arrival<B: Backend> {
    index: usize,
    arrivals: Arc<Arrivals<B>>,
}

impl<B: Backend> Wake for Arrival<B> {
    fn wake(self: Arc<Self>) {
        self.arrivals.order.lock().push_back(self.index);
        self.arrivals.signal.notify_one();
    }
}

impl<T: Send + 'static, B: Backend> Completions<T, B> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            pending: BTreeMap::new(),
            pushed: 0,
            arrivals: Arc::new(Arrivals {
                order: Mutex::new(VecDeque::new()),
                signal: Signal::new(),
            }),
        }
    }

    /// Adds a handle, from any pool, and returns its index. Indices count up from 0. A task that
    /// has finished already counts as finishing now.
    pub fn push(&mut self, handle: TaskHandle<T, B>) -> usize {
        let index = self.pushed;
        self.pushed += 1;
        let arrivals = Arc::clone(&self.arrivals);
        let waker = Waker::from(Arc::new(Arrival { index, arrivals }));
        let early = handle.cell.collect_or(Some(Watcher::Future(waker)));
        if early.is_some() {
            self.arrivals.order.lock().push_back(index);
        }
        self.pending.insert(index, (handle, early));
        index
    }

    /// The number of results yet to be yielded.
    pub fn len(&self) -> usize {
        self.pending.len()
    }

    /// Whether every result has been yielded.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Like [`next`](Iterator::next), but gives `None` rather than wait.
    pub fn try_next(&mut self) -> Option<(usize, Result<T, JoinError>)> {
        let index = self.arrivals.order.lock().pop_front()?;
        let (handle, early) = self.pending.remove(&index)?;
        Some((index, early.unwrap_or_else(|| handle.join())))
    }

    /// Like [`next`](Iterator::next), but also gives `None` once `timeout` has passed.
    pub fn next_timeout(&mut self, timeout: Duration) -> Option<(usize, Result<T, JoinError>)> {
        self.next_by(Time::after::<B>(timeout))
    }

    /// Cancels every task that has not finished. Each still yields its [`JoinError::Cancelled`].
    pub fn cancel_all(&self) {
        self.cancel_before(self.pushed);
    }

    pub(crate) fn cancel_before(&self, index: usize) {
        // Last first, so that a worker freed by one cancellation finds the rest cancelled.
        for (_, (handle, _)) in self.pending.range(..index).rev() {
            handle.cancel();
        }
    }

    pub(crate) fn next_by(&mut self, deadline: Time) -> Option<(usize, Result<T, JoinError>)> {
        if self.is_empty() {
            return None;
        }
        let arrivals = Arc::clone(&self.arrivals);
        self.try_next()
            .or_else(|| arrivals.signal.wait_for(deadline, || self.try_next()))
    }
}

impl<T: Send + 'static, B: Backend> Iterator for Completions<T, B> {
    type Item = (usize, Result<T, JoinError>);

    /// Waits for the next task to finish.
    fn next(&mut self) -> Option<Self::Item> {
        self.next_by(Time::NEVER)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.pending.len(), Some(self.pending.len()))
    }
}

impl<T: Send + 'static, B: Backend> Default for Completions<T, B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Send + 'static, B: Backend> FromIterator<TaskHandle<T, B>> for Completions<T, B> {
    fn from_iter<I: IntoIterator<Item = TaskHandle<T, B>>>(handles: I) -> Self {
        let mut set = Self::new();
        handles.into_iter().for_each(|handle| _ = set.push(handle));
        set
    }
}

impl<T: Send, B: Backend> fmt::Debug for Completions<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completions")
            .field("pending", &self.pending.len())
            .finish_non_exhaustive()
    }
}
