//! Last in, first out (QUE-7).

use super::store::Line;
use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std};
use crate::task::{Job, TaskId};

/// The queue behind [`Queue::lifo`](super::Queue::lifo).
pub struct Lifo<B: Backend = Std> {
    /// Newest first.
    line: B::Mutex<Line>,
    capacity: usize,
}

impl<B: Backend> Lifo<B> {
    /// An empty queue that holds at most `capacity` tasks.
    pub fn new(capacity: usize) -> Self {
        Self {
            line: Mutex::comparable(Line::default()),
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
        self.line.lock().pop_front().into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        let mut selected = Vec::new();
        self.line.lock().extract(select, &mut selected);
        selected
    }

    fn len(&self) -> usize {
        self.line.lock().len()
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        self.line.lock().remove(id)
    }

    fn evict(&self) -> Option<Job> {
        self.line.lock().pop_back()
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.line.lock().push_front(job);
        Ok(())
    }
}
