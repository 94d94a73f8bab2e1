//! A store and its idle workers, joined into the blocking queue that the pool uses.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::idle::{Idle, Listener, Pick};
use super::{Fifo, Polled, TaskQueue};
use crate::sync::{Atomic, Backend, Signal, Standby, Time};
use crate::task::{Job, TaskId};

/// While a delayed task is pending, keep-alive is at least this long. The worker that has to stay
/// for it would otherwise time out without pause.
const PATIENCE_FOR_DELAYED: Duration = Duration::from_secs(1);

/// How a worker's wait ended.
pub(crate) enum Taken {
    Job(Job),
    /// Keep-alive ran out, and then there was still no task.
    TimedOut,
    /// The pool's state or settings may have changed.
    Alerted,
}

/// The default queue has a variant of its own, so that its `offer` and `poll` can be inlined.
pub(super) enum Store<B: Backend> {
    Fifo(Fifo<B>),
    Other(Arc<dyn TaskQueue>),
}

impl<B: Backend> Deref for Store<B> {
    type Target = dyn TaskQueue;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Fifo(fifo) => fifo,
            Self::Other(other) => &**other,
        }
    }
}

pub(crate) struct WorkQueue<B: Backend> {
    store: Store<B>,
    hand_off: Option<Pick>,
    standby: Standby,
    idle: Idle<B>,
    /// Some sleeper will wake by this time, so no other need wake for a task due then or later.
    alarm: B::AtomicU64,
    /// Notified when a task that was just turned away might now be admitted (ADM-8).
    pub room: Signal<B>,
}

impl<B: Backend> WorkQueue<B> {
    pub(super) fn new(store: Store<B>, hand_off: Option<Pick>) -> Self {
        Self {
            store,
            hand_off,
            standby: Standby::default(),
            idle: Idle::new(),
            alarm: Atomic::new(Time::NEVER.as_nanos()),
            room: Signal::new(),
        }
    }

    #[inline(always)]
    pub fn offer(&self, job: Job) -> Result<(), Job> {
        match (&self.store, self.hand_off) {
            (Store::Fifo(fifo), _) => fifo.offer(job)?,
            (Store::Other(other), None) => other.offer(job)?,
            (_, Some(pick)) => {
                if matches!(pick, Pick::Newest) {
                    self.standby.linger();
                }
                let refused = self.idle.call(pick, Some(job)).err().flatten();
                return refused.map_or(Ok(()), Err);
            }
        }
        self.idle.ensure_searcher();
        Ok(())
    }

    pub fn offer_at(&self, due: Time, job: Job) -> Result<(), Job> {
        self.store.offer_at(due, job)?;
        if due.as_nanos() < self.alarm.load() {
            self.idle.ensure_searcher();
        }
        Ok(())
    }

    pub fn restore(&self, job: Job) -> Result<(), Job> {
        self.store.restore(job).inspect(|()| self.alert_all())
    }

    pub fn evict(&self) -> Option<Job> {
        self.store.evict().inspect(|_| self.room.notify_one())
    }

    pub fn remove(&self, id: TaskId) -> Option<Job> {
        self.store.remove(id).inspect(|_| self.room.notify_one())
    }

    pub fn extract(&self, mut select: impl FnMut(&Job) -> bool) -> Vec<Job> {
        let selected = self.store.extract(&mut select);
        if !selected.is_empty() {
            self.room.notify_all();
        }
        selected
    }

    pub fn len(&self) -> usize {
        self.store.len()
    }

    pub fn is_empty(&self) -> bool {
        self.store.is_empty()
    }

    pub fn alert_one(&self) {
        self.idle.alert(1);
    }

    pub fn alert_all(&self) {
        self.idle.alert(usize::MAX);
    }

    /// The next task, if one is ready.
    #[inline(always)]
    pub fn poll(&self) -> Option<Job> {
        let job = match &self.store {
            Store::Fifo(fifo) => fifo.poll().ready(),
            Store::Other(other) => other.poll().ready(),
        };
        if job.is_some() {
            self.room.notify_one();
        }
        job
    }

    /// Waits for a task, for at most `keep_alive`. Call it when `poll` has found none.
    pub fn take(&self, listener: &mut Listener, keep_alive: Duration) -> Taken {
        let deadline = Time::after::<B>(keep_alive);
        self.idle.start_searching();
        let taken = match self.hand_off {
            Some(_) => self.await_hand_off(listener, deadline),
            None => self.search(listener, deadline),
        };
        // Submitters that saw us searching woke nobody, so the duty passes on (QUE-5).
        if self.idle.stop_searching() && !self.store.is_empty() {
            self.idle.ensure_searcher();
        }
        taken
    }

    fn await_hand_off(&self, listener: &mut Listener, deadline: Time) -> Taken {
        let Some(sleeper) = self.idle.lie_down(listener) else {
            return Taken::Alerted;
        };
        self.room.notify_one();
        self.standby.report();
        let mail = B::spin(|| sleeper.collect())
            .or_else(|| sleeper.sleep(deadline))
            .or_else(|| self.idle.get_up(&sleeper));
        mail.map_or(Taken::TimedOut, |job| {
            job.map_or(Taken::Alerted, Taken::Job)
        })
    }

    fn search(&self, listener: &mut Listener, deadline: Time) -> Taken {
        loop {
            B::remember_only((deadline, &listener));
            if let Some(job) = B::spin(|| self.poll()) {
                return Taken::Job(job);
            }
            let Some(sleeper) = self.idle.lie_down(listener) else {
                return Taken::Alerted;
            };
            let (alarm, give_up) = match self.store.poll() {
                Polled::Ready(job) => {
                    self.idle.get_up(&sleeper);
                    self.room.notify_one();
                    return Taken::Job(job);
                }
                Polled::NotBefore(due) => {
                    let patience = Time::after::<B>(PATIENCE_FOR_DELAYED);
                    (self.set_alarm(due), deadline.max(patience))
                }
                Polled::Empty => (Time::NEVER, deadline),
            };
            let called = sleeper.sleep(alarm.min(give_up)).is_some();
            if !called {
                self.idle.get_up(&sleeper);
            }
            self.clear_alarm(alarm);
            if let Some(job) = self.poll() {
                return Taken::Job(job);
            }
            if !called && give_up <= alarm {
                return Taken::TimedOut;
            }
        }
    }

    /// Gives `due` if it falls to this worker to wake then, and `NEVER` if another will.
    fn set_alarm(&self, due: Time) -> Time {
        let mut set = self.alarm.load();
        while due.as_nanos() < set {
            match self.alarm.compare_exchange(set, due.as_nanos()) {
                Ok(_) => return due,
                Err(newer) => set = newer,
            }
        }
        Time::NEVER
    }

    /// The caller is searching again, so it or its successor sets the next alarm.
    fn clear_alarm(&self, alarm: Time) {
        if alarm != Time::NEVER {
            _ = (self.alarm).compare_exchange(alarm.as_nanos(), Time::NEVER.as_nanos());
        }
    }
}
