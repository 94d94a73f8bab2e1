//! Waiting, built from the backend's locks and parking.
//!
//! Each waiter has its own mailbox and the lists are ours, so that who is woken never depends on
//! a condition variable's order, which differs between the backends.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Atomic, Backend, Mutex, Time};

/// One thread waiting for one message.
pub(crate) struct Waiter<B: Backend, M: Send> {
    thread: B::Thread,
    mailbox: B::Mutex<Option<M>>,
}

impl<B: Backend, M: Send> Hash for Waiter<B, M> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.thread.hash(hasher);
        self.mailbox.identify(hasher);
    }
}

impl<B: Backend, M: Send + Hash> Waiter<B, M> {
    pub fn current() -> Arc<Self> {
        Arc::new(Self {
            thread: B::current(),
            mailbox: Mutex::comparable(None),
        })
    }

    /// Call this under the lock of the list that the waiter was taken from. A waiter that finds
    /// itself off the list can then count on having mail.
    pub fn post(&self, message: M) {
        *self.mailbox.lock() = Some(message);
    }

    pub fn unpark(&self) {
        B::unpark(&self.thread);
    }

    pub fn collect(&self) -> Option<M> {
        self.mailbox.lock().take()
    }

    /// Sleeps until there is a message, or until `deadline`.
    pub fn sleep(&self, deadline: Time) -> Option<M> {
        loop {
            let message = self.collect();
            if message.is_some() || B::park(deadline) {
                return message;
            }
        }
    }

    /// Takes this waiter off `list`, and says whether it was still there.
    pub fn leave(self: &Arc<Self>, list: &mut VecDeque<Arc<Self>>) -> bool {
        let place = list.iter().rposition(|other| Arc::ptr_eq(other, self));
        place.and_then(|place| list.remove(place)).is_some()
    }
}

/// Lets threads wait for a condition that lives elsewhere. Change the condition first and notify
/// afterwards: a waiter enlists first and looks afterwards, so one of the two sees the other.
pub(crate) struct Signal<B: Backend> {
    /// The list's length, so that notifying nobody costs one load.
    waiting: B::AtomicU64,
    list: B::Mutex<VecDeque<Arc<Waiter<B, ()>>>>,
}

impl<B: Backend> Signal<B> {
    pub fn new() -> Self {
        Self {
            waiting: Atomic::new(0),
            list: Mutex::comparable(VecDeque::new()),
        }
    }

    /// Repeats `attempt` at each notification until it gives a value or `deadline` passes.
    pub fn wait_for<T>(&self, deadline: Time, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        let waiter = Waiter::current();
        loop {
            self.edit(|list| list.push_back(Arc::clone(&waiter)));
            let found = attempt();
            if found.is_none() && waiter.sleep(deadline).is_some() {
                // Steady notifications must not keep a waiter past its deadline.
                if deadline.has_passed::<B>() {
                    return attempt();
                }
                continue;
            }
            if !self.edit(|list| waiter.leave(list)) {
                // A notification reached us as we left; it belongs to the next in line.
                self.notify_one();
            }
            return found;
        }
    }

    #[inline]
    pub fn notify_one(&self) {
        if self.waiting.load() != 0 {
            self.notify(1);
        }
    }

    pub fn notify_all(&self) {
        if self.waiting.load() != 0 {
            self.notify(usize::MAX);
        }
    }

    #[cold]
    fn notify(&self, most: usize) {
        let called: Vec<_> = self.edit(|list| {
            let called = list.drain(..most.min(list.len()));
            called.inspect(|waiter| waiter.post(())).collect()
        });
        called.iter().for_each(|waiter| waiter.unpark());
    }

    fn edit<T>(&self, change: impl FnOnce(&mut VecDeque<Arc<Waiter<B, ()>>>) -> T) -> T {
        let mut list = self.list.lock();
        let result = change(&mut list);
        self.waiting.store(list.len() as u64);
        result
    }
}
