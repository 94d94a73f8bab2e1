//! First in, first out (QUE-1), with an exact capacity (QUE-2).

use std::mem;

use crossbeam_utils::CachePadded;

use super::store::Line;
use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std};
use crate::task::{Job, TaskId};

/// The queue behind [`Queue::unbounded`](super::Queue::unbounded) and
/// [`Queue::bounded`](super::Queue::bounded).
///
/// Submitters append to the tail and workers take from the head, each under its own lock. A worker
/// that finds the head empty swaps the two, so the sides meet once a batch rather than once a task.
/// Every task stays visible to every worker. Whoever needs both locks takes the head's first.
pub struct Fifo<B: Backend = Std> {
    head: CachePadded<B::Mutex<Line>>,
    tail: CachePadded<B::Mutex<Tail>>,
    capacity: usize,
}

#[derive(Default, Hash)]
struct Tail {
    line: Line,
    /// The head holds at most this many tasks.
    ahead: usize,
}

impl<B: Backend> Fifo<B> {
    /// An empty queue that holds at most `capacity` tasks.
    pub fn new(capacity: usize) -> Self {
        Self {
            head: CachePadded::new(Mutex::comparable(Line::default())),
            tail: CachePadded::new(Mutex::comparable(Tail::default())),
            capacity,
        }
    }

    #[inline]
    fn append(&self, tail: &mut Tail, job: Job) -> Result<(), Job> {
        if tail.ahead + tail.line.len() >= self.capacity {
            return Err(job);
        }
        tail.line.push_back(job);
        Ok(())
    }

    fn with_both<T>(&self, action: impl FnOnce(&mut Line, &mut Tail) -> T) -> T {
        let mut head = self.head.lock();
        let mut tail = self.tail.lock();
        tail.ahead = head.len();
        action(&mut head, &mut tail)
    }
}

impl<B: Backend> TaskQueue for Fifo<B> {
    #[inline]
    fn offer(&self, job: Job) -> Result<(), Job> {
        let hoped = self.append(&mut self.tail.lock(), job);
        // The queue only looked full if workers have taken tasks since we last counted.
        hoped.or_else(|job| self.with_both(|_, tail| self.append(tail, job)))
    }

    #[inline]
    fn poll(&self) -> Polled {
        let mut head = self.head.lock();
        if head.is_empty() {
            let mut tail = self.tail.lock();
            mem::swap(&mut *head, &mut tail.line);
            tail.ahead = head.len();
        }
        head.pop_front().into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        let mut selected = Vec::new();
        self.with_both(|head, tail| {
            head.extract(select, &mut selected);
            tail.line.extract(select, &mut selected);
        });
        selected
    }

    fn len(&self) -> usize {
        self.with_both(|head, tail| head.len() + tail.line.len())
    }

    fn is_empty(&self) -> bool {
        let head = self.head.lock();
        head.is_empty() && self.tail.lock().line.is_empty()
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        self.with_both(|head, tail| tail.line.remove(id).or_else(|| head.remove(id)))
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.with_both(|head, tail| {
            head.push_front(job);
            tail.ahead += 1;
        });
        Ok(())
    }
}
