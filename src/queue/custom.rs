//! Shields the pool from what a user's queue may get wrong, or leave out (QUE-10).

use std::time::Duration;

use super::{Lifo, Polled, TaskQueue};
use crate::sync::{Backend, Time};
use crate::task::unwind::contain;
use crate::task::{Job, TaskId};

/// How long a worker leaves a queue that has panicked before it asks again.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Contained<B: Backend> {
    queue: Box<dyn TaskQueue>,
    /// Accepted tasks that `queue` would not take back (WRK-11). They go first.
    put_back: Lifo<B>,
}

impl<B: Backend> Contained<B> {
    pub fn new(queue: Box<dyn TaskQueue>) -> Self {
        let put_back = Lifo::new(0);
        Self { queue, put_back }
    }
}

impl<B: Backend> TaskQueue for Contained<B> {
    // These two run on the submitter's thread while the pool is in no half-finished step, and
    // there is no task left to give back, so the panic is the submitter's to see.
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.queue.offer(job)
    }

    fn offer_at(&self, due: Time, job: Job) -> Result<(), Job> {
        self.queue.offer_at(due, job)
    }

    fn poll(&self) -> Polled {
        let ask_again = || Polled::NotBefore(Time::after::<B>(RETRY_PAUSE));
        match self.put_back.poll() {
            Polled::Empty => contain(|| self.queue.poll()).unwrap_or_else(ask_again),
            ready => ready,
        }
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        let mut selected = self.put_back.extract(select);
        selected.extend(contain(|| self.queue.extract(select)).unwrap_or_default());
        selected
    }

    fn len(&self) -> usize {
        self.put_back.len() + contain(|| self.queue.len()).unwrap_or(0)
    }

    fn is_empty(&self) -> bool {
        self.put_back.is_empty() && contain(|| self.queue.is_empty()).unwrap_or(true)
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        (self.put_back.remove(id)).or_else(|| contain(|| self.queue.remove(id))?)
    }

    fn evict(&self) -> Option<Job> {
        contain(|| self.queue.evict())?
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        let restored = contain(|| self.queue.restore(job)).unwrap_or(Ok(()));
        restored.or_else(|job| self.put_back.restore(job))
    }
}
