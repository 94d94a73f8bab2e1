//! Last in, first out (QUE-7).

use std::collections::VecDeque;

use super::line::{self, SPARE};
use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std};
use crate::task::{Job, TaskId};

/// The queue behind [`Queue::lifo`](super::Queue::lifo).
pub struct Lifo<B: Backend = Std> {
    /// Newest first.
    line: B::Mutex<VecDeque<Job>>,
    capacity: usize,
}

impl<B: Backend> Lifo<B> {
    /// An empty queue that holds at most `capacity` tasks.
    pub fn new(capacity: usize) -> Self {
        Self {
            line: Mutex::comparable(VecDeque::new()),
            capacity,
        }
    }
}

impl<B: Backend> TaskQueue for Lifo<B> {
    fn offer(&self, job: Job) -> Result<(), Job> {
        let mut line = self.line.lock();
        if line.len() >= self.capacity {
            return Err(job);
        }
        line.push_front(job);
        Ok(())
    }

    fn poll(&self) -> Polled {
        let mut line = self.line.lock();
        if line.is_empty() {
            line.shrink_to(SPARE);
        }
        line.pop_front().into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        line::extract(&mut self.line.lock(), select)
    }

    fn len(&self) -> usize {
        self.line.lock().len()
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        line::remove(&mut self.line.lock(), id)
    }

    fn evict(&self) -> Option<Job> {
        self.line.lock().pop_back()
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.line.lock().push_front(job);
        Ok(())
    }
}
