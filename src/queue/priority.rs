//! Highest priority first, and equals in the order they came (QUE-8).

use std::collections::btree_map::OccupiedEntry;
use std::collections::{BTreeMap, VecDeque};

use super::line;
use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std};
use crate::task::{Job, TaskId};

/// The queue behind [`Queue::priority`](super::Queue::priority). When full, it evicts the oldest
/// task of the lowest priority.
pub struct Priority<B: Backend = Std> {
    levels: B::Mutex<Levels>,
    capacity: usize,
}

#[derive(Default, Hash)]
struct Levels {
    /// No line is empty.
    lines: BTreeMap<i32, Line>,
    len: usize,
}

type Line = VecDeque<Job>;
type Level<'a> = OccupiedEntry<'a, i32, Line>;

impl Levels {
    fn push(&mut self, job: Job, push: fn(&mut Line, Job)) {
        push(self.lines.entry(job.priority()).or_default(), job);
        self.len += 1;
    }

    fn pop(&mut self, end: fn(&mut BTreeMap<i32, Line>) -> Option<Level<'_>>) -> Option<Job> {
        let mut level = end(&mut self.lines)?;
        let job = level.get_mut().pop_front();
        if level.get().is_empty() {
            level.remove();
        }
        self.len -= 1;
        job
    }
}

impl<B: Backend> Priority<B> {
    /// An empty queue that holds at most `capacity` tasks.
    pub fn new(capacity: usize) -> Self {
        Self {
            levels: Mutex::comparable(Levels::default()),
            capacity,
        }
    }
}

impl<B: Backend> TaskQueue for Priority<B> {
    fn offer(&self, job: Job) -> Result<(), Job> {
        let mut levels = self.levels.lock();
        if levels.len >= self.capacity {
            return Err(job);
        }
        levels.push(job, Line::push_back);
        Ok(())
    }

    fn poll(&self) -> Polled {
        self.levels.lock().pop(BTreeMap::last_entry).into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        let mut selected = Vec::new();
        let mut levels = self.levels.lock();
        for line in levels.lines.values_mut().rev() {
            selected.extend(line::extract(line, select));
        }
        levels.lines.retain(|_, line| !line.is_empty());
        levels.len -= selected.len();
        selected
    }

    fn len(&self) -> usize {
        self.levels.lock().len
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        let mut levels = self.levels.lock();
        let job = levels
            .lines
            .values_mut()
            .rev()
            .find_map(|line| line::remove(line, id))?;
        if levels.lines[&job.priority()].is_empty() {
            levels.lines.remove(&job.priority());
        }
        levels.len -= 1;
        Some(job)
    }

    fn evict(&self) -> Option<Job> {
        self.levels.lock().pop(BTreeMap::first_entry)
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.levels.lock().push(job, Line::push_front);
        Ok(())
    }
}
