//! A blocking FIFO queue whose waits can be interrupted.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use poolspec::oracle::Probe;
use poolspec::spec::{Point, TaskId};

pub enum Waited {
    Got(TaskId),
    Expired,
    Interrupted,
}

pub struct Queue {
    tasks: Mutex<VecDeque<TaskId>>,
    changed: Condvar,
    capacity: usize,
    probe: Probe,
}

impl Queue {
    pub fn new(capacity: usize, probe: Probe) -> Self {
        Self {
            tasks: Mutex::default(),
            changed: Condvar::new(),
            capacity,
            probe,
        }
    }

    /// One atomic access, which the oracle may delay.
    pub fn with<T>(&self, point: Point, access: impl FnOnce(&mut VecDeque<TaskId>) -> T) -> T {
        self.probe.pause(point);
        access(&mut self.tasks.lock().unwrap())
    }

    pub fn offer(&self, task: TaskId) -> bool {
        let taken = self.with(Point::BeforeOffer, |tasks| {
            (tasks.len() < self.capacity)
                .then(|| tasks.push_back(task))
                .is_some()
        });
        self.changed.notify_all();
        taken
    }

    pub fn is_empty(&self) -> bool {
        self.with(Point::Any, |tasks| tasks.is_empty())
    }

    pub fn remove(&self, task: TaskId) -> bool {
        self.with(Point::Any, |tasks| {
            tasks
                .iter()
                .position(|queued| *queued == task)
                .and_then(|at| tasks.remove(at))
                .is_some()
        })
    }

    pub fn snapshot(&self) -> Vec<TaskId> {
        self.tasks.lock().unwrap().iter().copied().collect()
    }

    pub fn wait(&self, limit: Duration, interrupt: &AtomicBool) -> Waited {
        self.probe.pause(Point::BeforeTake);
        let began = Instant::now();
        let mut tasks = self.tasks.lock().unwrap();
        loop {
            if interrupt.swap(false, SeqCst) {
                return Waited::Interrupted;
            }
            if let Some(task) = tasks.pop_front() {
                return Waited::Got(task);
            }
            let Some(left) = limit.checked_sub(began.elapsed()) else {
                return Waited::Expired;
            };
            tasks = self.changed.wait_timeout(tasks, left).unwrap().0;
        }
    }

    pub fn interrupt(&self, flag: &AtomicBool) {
        let _no_waiter_between_check_and_sleep = self.tasks.lock().unwrap();
        flag.store(true, SeqCst);
        self.changed.notify_all();
    }
}
