//! Shields the pool from a panic in a user's queue (QUE-10).

use super::{Polled, TaskQueue};
use crate::sync::Time;
use crate::task::unwind::contain;
use crate::task::{Job, TaskId};

pub(super) struct Contained<Q>(pub Q);

impl<Q: TaskQueue> TaskQueue for Contained<Q> {
    // These two run on the submitter's thread while the pool is in no half-finished step, and
    // there is no task left to give back, so the panic is the submitter's to see.
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.0.offer(job)
    }

    fn offer_at(&self, due: Time, job: Job) -> Result<(), Job> {
        self.0.offer_at(due, job)
    }

    fn poll(&self) -> Polled {
        // Due at once, so that the worker asks again rather than sleep on a backlog.
        contain(|| self.0.poll()).unwrap_or(Polled::NotBefore(Time::ZERO))
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        contain(|| self.0.extract(select)).unwrap_or_default()
    }

    fn len(&self) -> usize {
        contain(|| self.0.len()).unwrap_or(0)
    }

    fn is_empty(&self) -> bool {
        contain(|| self.0.is_empty()).unwrap_or(true)
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        contain(|| self.0.remove(id))?
    }

    fn evict(&self) -> Option<Job> {
        contain(|| self.0.evict())?
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        contain(|| self.0.restore(job)).unwrap_or(Ok(()))
    }
}
