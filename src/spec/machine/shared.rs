//! The state that threads share, and every way to change it.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use super::Machine;
use super::handles::Handle;
use super::statistics::{Tallies, Tally};
use crate::spec::task::task_list;
use crate::spec::{Policy, Queue, Span, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RunState {
    Running,
    Shutdown,
    Stop,
    Tidying,
    Terminated,
}

/// LIFE-1: read and written as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ctl {
    pub state: RunState,
    /// Slots taken: workers, and threads about to become workers.
    pub count: u32,
}

impl Ctl {
    pub fn is_running(self) -> bool {
        self.state == RunState::Running
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Settings {
    pub core: u32,
    pub max: u32,
    pub keep_alive: Span,
    pub core_timeout: bool,
    pub policy: Policy,
}

impl Settings {
    /// How many workers a backlog is owed.
    pub fn floor(self) -> u32 {
        self.core.max(1)
    }
}

/// The part of the shared state whose size is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pool {
    pub ctl: Ctl,
    pub settings: Settings,
    /// Workers in the set under the main lock.
    pub registered: u32,
    /// Those of them that have given up their slots.
    pub leaving: u32,
    /// Workers that wait on a hand-off queue.
    pub waiters: u32,
    /// Calls of `shutdown_now` that have stopped the pool and not yet drained it.
    pub draining: u32,
    /// Running tasks have been interrupted.
    pub interrupted: bool,
    pub start_has_failed: bool,
    /// A setter or a cancellation has given the pool a reason to disturb its workers.
    pub stirred: bool,
    pub tallies: Tallies,
}

/// A queued task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub task: TaskId,
    pub priority: i16,
    pub due: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shared {
    pub pool: Pool,
    /// The next task to be taken is first.
    pub queue: VecDeque<Entry>,
    /// The watched handles that are no longer simply pending.
    pub handles: BTreeMap<TaskId, Handle>,
}

/// A write to the shared state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effect {
    TakeSlot,
    FreeSlot,
    /// Adds a worker to the set, without starting its thread.
    Register,
    /// Starts a thread, registering it first unless that has been done.
    Spawn {
        first: Option<TaskId>,
        registered: bool,
    },
    RollBack {
        registered: bool,
        for_want_of_thread: bool,
    },
    Deregister,
    /// LIFE-2. Going to shutdown or stop also wakes every idle worker.
    Advance(RunState),
    Insert {
        index: usize,
        entry: Entry,
    },
    /// A worker takes the task at this index to run it.
    Take(usize),
    /// The task at this index leaves unrun, and its handle may be marked.
    Unqueue(usize, Option<Handle>),
    /// Empties the queue. The first pass of a `shutdown_now` also interrupts running tasks.
    Drain {
        first_pass: bool,
    },
    /// Gives the task to one waiting worker.
    HandOff(TaskId),
    Enlist,
    Delist {
        rank: u32,
    },
    WakeAll,
    /// Wakes one registered worker, if it happens to be idle.
    WakeOne,
    Set(Settings),
    Resolve(TaskId, Handle),
    Count(Tally),
}

/// One change to the queue or the handles, with enough to undo it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Edit {
    Insert(usize, Entry),
    Remove(usize, Entry),
    Handle {
        task: TaskId,
        old: Option<Handle>,
        new: Option<Handle>,
    },
}

impl Edit {
    pub const fn inverse(self) -> Self {
        match self {
            Self::Insert(index, entry) => Self::Remove(index, entry),
            Self::Remove(index, entry) => Self::Insert(index, entry),
            Self::Handle { task, old, new } => Self::Handle {
                task,
                old: new,
                new: old,
            },
        }
    }
}

impl Shared {
    pub fn new(machine: &Machine) -> Self {
        let config = machine.config;
        let settings = Settings {
            core: config.core,
            max: if config.scheduled {
                u32::MAX
            } else {
                config.max
            },
            keep_alive: config.keep_alive,
            core_timeout: config.core_timeout,
            policy: config.policy,
        };
        let pool = Pool {
            ctl: Ctl {
                state: RunState::Running,
                count: 0,
            },
            settings,
            registered: 0,
            leaving: 0,
            waiters: 0,
            draining: 0,
            interrupted: false,
            start_has_failed: false,
            stirred: false,
            tallies: Tallies::default(),
        };
        Self {
            pool,
            queue: VecDeque::new(),
            handles: BTreeMap::new(),
        }
    }

    /// Makes the write. `note` sees each edit just before it is made.
    pub fn apply(&mut self, machine: &Machine, effect: Effect, note: &mut impl FnMut(&Self, Edit)) {
        self.pool.apply(effect);
        if machine.has_statistics {
            self.pool.tally(machine, effect, self.queue.len());
        }
        let mut edit = |shared: &mut Self, edit| {
            note(shared, edit);
            shared.edit(edit);
        };
        let mut unqueue = |shared: &mut Self, index: usize, mark: Option<Handle>| {
            let entry = shared.queue[index];
            edit(shared, Edit::Remove(index, entry));
            if machine.known(entry.task).watched && !shared.handles.contains_key(&entry.task) {
                edit(
                    shared,
                    Edit::Handle {
                        task: entry.task,
                        old: None,
                        new: mark,
                    },
                );
            }
        };
        match effect {
            Effect::Take(index) => unqueue(self, index, None),
            Effect::Unqueue(index, mark) => unqueue(self, index, mark),
            Effect::Drain { .. } => {
                for _ in 0..self.queue.len() {
                    unqueue(self, 0, Some(Handle::HandedBack));
                }
            }
            Effect::Insert { index, entry } => edit(self, Edit::Insert(index, entry)),
            Effect::Resolve(task, handle) => {
                let old = self.handles.get(&task).copied();
                edit(
                    self,
                    Edit::Handle {
                        task,
                        old,
                        new: Some(handle),
                    },
                );
            }
            _ => {}
        }
    }

    pub fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::Insert(index, entry) => self.queue.insert(index, entry),
            Edit::Remove(index, _) => _ = self.queue.remove(index),
            Edit::Handle {
                task,
                new: Some(new),
                ..
            } => _ = self.handles.insert(task, new),
            Edit::Handle {
                task, new: None, ..
            } => _ = self.handles.remove(&task),
        }
    }

    pub fn has_room(&self, kind: Queue) -> bool {
        match kind {
            Queue::Bounded(capacity) => self.queue.len() < capacity as usize,
            Queue::HandOff | Queue::FairHandOff => self.pool.waiters > 0,
            _ => true,
        }
    }

    pub fn queued(&self) -> impl Iterator<Item = TaskId> {
        self.queue.iter().map(|entry| entry.task)
    }
}

impl Pool {
    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::TakeSlot => self.ctl.count += 1,
            Effect::FreeSlot => {
                self.ctl.count -= 1;
                self.leaving += 1;
            }
            Effect::Register
            | Effect::Spawn {
                registered: false, ..
            } => self.registered += 1,
            Effect::RollBack {
                registered,
                for_want_of_thread,
            } => {
                self.ctl.count -= 1;
                self.registered -= u32::from(registered);
                self.start_has_failed |= for_want_of_thread;
            }
            Effect::Deregister => {
                self.registered -= 1;
                self.leaving -= 1;
            }
            Effect::Advance(state) => {
                self.ctl.state = self.ctl.state.max(state);
                self.draining += u32::from(state == RunState::Stop);
            }
            Effect::Drain { first_pass: true } => {
                self.draining -= 1;
                self.interrupted = true;
            }
            Effect::Enlist => self.waiters += 1,
            Effect::Delist { .. } | Effect::HandOff(_) => self.waiters -= 1,
            Effect::Set(settings) => (self.settings, self.stirred) = (settings, true),
            Effect::Resolve(_, Handle::Interrupted) => self.stirred = true,
            _ => {}
        }
    }
}

impl fmt::Display for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let Pool { ctl, settings, .. } = self.pool;
        let state = format!("{:?}", ctl.state).to_uppercase();
        let queue = task_list(&self.queued().take(SHOWN).collect::<Vec<_>>());
        write!(f, "{state} count={} core={}", ctl.count, settings.core)?;
        if settings.max != u32::MAX {
            write!(f, " max={}", settings.max)?;
        }
        write!(f, " queue={queue}")?;
        if self.queue.len() > SHOWN {
            write!(f, "+{}", self.queue.len() - SHOWN)?;
        }
        Ok(())
    }
}
