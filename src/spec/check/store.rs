//! The one copy of the queue and the handles that a search works on.
//!
//! They can be long, so the search undoes its edits rather than copy them, and keeps their hash up
//! to date rather than work it out again.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use crate::spec::machine::{Edit, Effect, Machine, Shared};

pub(super) fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

pub(super) struct Store {
    pub shared: Shared,
    /// The exclusive or of the hashes of each two neighbours in the queue, and of each handle.
    pub hash: u64,
    journal: VecDeque<Edit>,
    forgotten: usize,
}

impl Store {
    pub fn new(machine: &Machine) -> Self {
        Self {
            shared: Shared::new(machine),
            hash: 0,
            journal: VecDeque::new(),
            forgotten: 0,
        }
    }

    pub fn apply(&mut self, machine: &Machine, effect: Effect) {
        self.shared.apply(machine, effect, &mut |shared, edit| {
            self.hash ^= difference(shared, edit);
            self.journal.push_back(edit);
        });
    }

    /// Names the present contents.
    pub fn mark(&self) -> usize {
        self.forgotten + self.journal.len()
    }

    pub fn undo_to(&mut self, mark: usize) {
        for edit in self
            .journal
            .drain(mark - self.forgotten..)
            .rev()
            .map(Edit::inverse)
        {
            self.hash ^= difference(&self.shared, edit);
            self.shared.edit(edit);
        }
    }

    pub fn forget_before(&mut self, mark: usize) {
        self.journal.drain(..mark - self.forgotten);
        self.forgotten = mark;
    }
}

fn difference(shared: &Shared, edit: Edit) -> u64 {
    let (index, entry, next) = match edit {
        Edit::Insert(index, entry) => (index, entry, index),
        Edit::Remove(index, entry) => (index, entry, index + 1),
        Edit::Handle { task, old, new } => return hash((task, old)) ^ hash((task, new)),
    };
    let (before, after) = (
        shared.queue.get(index.wrapping_sub(1)),
        shared.queue.get(next),
    );
    hash((before, after)) ^ hash((before, Some(&entry))) ^ hash((Some(&entry), after))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::machine::{Detail, Entry, Handle};
    use crate::spec::{Config, Op, Repairs, Span, Task, TaskId};

    fn hash_after(effects: &[Effect]) -> u64 {
        let config = Config::new(1, 1);
        let calls = [1, 2].map(|task| Op::Execute(Task::new(task)));
        let machine = Machine::new(config, Repairs::ALL, Detail::default(), &[], calls.iter());
        let mut store = Store::new(&machine);
        for &effect in effects {
            store.apply(&machine, effect);
        }
        store.hash
    }

    const fn insert(index: usize, task: TaskId) -> Effect {
        let entry = Entry {
            task,
            priority: 0,
            due: Span::Zero,
        };
        Effect::Insert { index, entry }
    }

    #[test]
    fn a_handle_counts_by_its_last_state() {
        let machine = Machine::new(
            Config::new(1, 1),
            Repairs::ALL,
            Detail::default(),
            &[],
            [].iter(),
        );
        let shared = Shared::new(&machine);
        let change = |old, new| difference(&shared, Edit::Handle { task: 1, old, new });
        let (first, second, third) = (None, Some(Handle::Cancelled), Some(Handle::Dropped));
        assert_eq!(
            change(first, second) ^ change(second, third),
            change(first, third)
        );
        assert_ne!(change(first, second), change(first, third));
    }

    #[test]
    fn the_hash_follows_the_contents_and_not_the_way_to_them() {
        let (first, second) = (insert(0, 1), insert(1, 2));
        let both = hash_after(&[first, second]);
        assert_eq!(both, hash_after(&[insert(0, 2), first]));
        assert_ne!(both, hash_after(&[first, insert(0, 2)]));
        assert_eq!(
            hash_after(&[first, second, Effect::Unqueue(0, None)]),
            hash_after(&[insert(0, 2)])
        );
    }
}
