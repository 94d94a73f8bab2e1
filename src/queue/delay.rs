//! Earliest due first, and none before its time (QUE-9).

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::{Hash, Hasher};

use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std, Time};
use crate::task::{Job, TaskId};

/// The queue behind [`Queue::delay`](super::Queue::delay).
pub struct Delay<B: Backend = Std>(B::Mutex<Timers>);

/// A task's place in time. Among equal times, the earlier offer goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Alarm {
    due: Time,
    offer: u64,
    task: u64,
}

/// Removing a task leaves its alarm in the heap, to be skipped when it comes to the top or swept
/// out when most alarms are like it. So each operation takes O(log n), on average.
#[derive(Default)]
struct Timers {
    alarms: BinaryHeap<Reverse<Alarm>>,
    /// Each task by its id, with the offer that its live alarm carries.
    jobs: BTreeMap<u64, (u64, Job)>,
    offers: u64,
}

impl Timers {
    fn job(&self, alarm: Alarm) -> Option<&Job> {
        let (offer, job) = self.jobs.get(&alarm.task)?;
        (*offer == alarm.offer).then_some(job)
    }

    fn live_alarms(&self) -> impl Iterator<Item = Reverse<Alarm>> {
        (self.alarms.iter().copied()).filter(|alarm| self.job(alarm.0).is_some())
    }

    fn earliest(&mut self) -> Option<Alarm> {
        while self.job(self.alarms.peek()?.0).is_none() {
            self.alarms.pop();
        }
        Some(self.alarms.peek()?.0)
    }

    fn remove(&mut self, task: u64) -> Option<Job> {
        let (_, job) = self.jobs.remove(&task)?;
        if self.alarms.capacity() > 64 + 8 * self.jobs.len() {
            self.alarms = self.live_alarms().collect();
        }
        Some(job)
    }
}

/// Only the live alarms and their order can affect a thread.
impl Hash for Timers {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let mut alarms: Vec<_> = self.live_alarms().collect();
        alarms.sort_unstable();
        for Reverse(alarm) in alarms {
            (alarm.due, self.job(alarm)).hash(hasher);
        }
    }
}

impl<B: Backend> Delay<B> {
    /// Like [`TaskQueue::extract`], but `select` also sees when each task is due.
    pub(crate) fn extract_by_due(&self, mut select: impl FnMut(Time, &Job) -> bool) -> Vec<Job> {
        let mut timers = self.0.lock();
        let mut alarms: Vec<_> = timers.live_alarms().map(|alarm| alarm.0).collect();
        alarms.sort_unstable();
        alarms.retain(|&alarm| timers.job(alarm).is_some_and(|job| select(alarm.due, job)));
        (alarms.iter())
            .filter_map(|alarm| timers.remove(alarm.task))
            .collect()
    }
}

impl<B: Backend> Default for Delay<B> {
    fn default() -> Self {
        Self(Mutex::comparable(Timers::default()))
    }
}

impl<B: Backend> TaskQueue for Delay<B> {
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.offer_at(B::now(), job)
    }

    fn offer_at(&self, due: Time, job: Job) -> Result<(), Job> {
        let mut timers = self.0.lock();
        timers.offers += 1;
        let (offer, task) = (timers.offers, job.id().number());
        timers.alarms.push(Reverse(Alarm { due, offer, task }));
        timers.jobs.insert(task, (offer, job));
        Ok(())
    }

    fn poll(&self) -> Polled {
        let mut timers = self.0.lock();
        match timers.earliest() {
            Some(alarm) if alarm.due > B::now() => Polled::NotBefore(alarm.due),
            due => due.and_then(|alarm| timers.remove(alarm.task)).into(),
        }
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        self.extract_by_due(|_, job| select(job))
    }

    fn len(&self) -> usize {
        self.0.lock().jobs.len()
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        self.0.lock().remove(id.number())
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.offer_at(Time::ZERO, job)
    }
}
