//! Earliest due first, and none before its time (QUE-9).

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std, Time};
use crate::task::{Job, TaskId};

/// The queue behind [`Queue::delay`](super::Queue::delay).
pub struct Delay<B: Backend = Std>(B::Mutex<Timers>);

/// When a task is due, then the order in which it came.
type Place = (Time, u64);

#[derive(Default)]
struct Timers {
    jobs: BTreeMap<Place, Job>,
    places: FxHashMap<TaskId, Place>,
    offered: u64,
}

impl Timers {
    fn remove(&mut self, id: TaskId) -> Option<Job> {
        let place = self.places.remove(&id)?;
        if self.places.len() < self.places.capacity() / 16 {
            self.places.shrink_to(64.max(self.places.len() * 2));
        }
        self.jobs.remove(&place)
    }
}

impl<B: Backend> Delay<B> {
    /// Like [`TaskQueue::extract`], but `select` also sees when each task is due.
    pub(crate) fn extract_by_due(&self, mut select: impl FnMut(Time, &Job) -> bool) -> Vec<Job> {
        let mut timers = self.0.lock();
        let selected = timers
            .jobs
            .iter()
            .filter(|((due, _), job)| select(*due, job));
        let ids: Vec<_> = selected.map(|(_, job)| job.id()).collect();
        ids.into_iter().filter_map(|id| timers.remove(id)).collect()
    }
}

impl<B: Backend> Default for Delay<B> {
    fn default() -> Self {
        Self(Mutex::new(Timers::default()))
    }
}

impl<B: Backend> TaskQueue for Delay<B> {
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.offer_at(B::now(), job)
    }

    fn offer_at(&self, due: Time, job: Job) -> Result<(), Job> {
        let mut timers = self.0.lock();
        timers.offered += 1;
        let place = (due, timers.offered);
        timers.places.insert(job.id(), place);
        timers.jobs.insert(place, job);
        Ok(())
    }

    fn poll(&self) -> Polled {
        let mut timers = self.0.lock();
        let Some((&(due, _), job)) = timers.jobs.first_key_value() else {
            return Polled::Empty;
        };
        if due > B::now() {
            return Polled::NotBefore(due);
        }
        let id = job.id();
        timers.remove(id).into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        self.extract_by_due(|_, job| select(job))
    }

    fn len(&self) -> usize {
        self.0.lock().jobs.len()
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        self.0.lock().remove(id)
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.offer_at(Time::ZERO, job)
    }
}
