//! What the models run on. It is chosen at run time, so the executor is compiled only once.

use std::hash::Hasher;
use std::sync::RwLock;

use poolspec::sync::Time;

/// An operation on an atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Load,
    Store(u64),
    Swap { current: u64, new: u64 },
    Add { amount: u64, mask: u64 },
}

impl Access {
    /// The value that it leaves, having found `value`.
    pub fn apply(self, value: u64) -> u64 {
        match self {
            Self::Store(new) => new,
            Self::Swap { current, new } if current == value => new,
            Self::Add { amount, mask } => value.wrapping_add(amount) & mask,
            Self::Load | Self::Swap { .. } => value,
        }
    }
}

/// Writes a value out, for a runtime that compares states.
pub type Describe<'a> = &'a dyn Fn(&mut dyn Hasher);

/// What can be said of the value in a mutex.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "loom"), expect(dead_code, reason = "for the reduction"))]
pub enum Content<'a> {
    Unchanged,
    Opaque,
    Comparable(Describe<'a>),
}

pub trait Word: Send + Sync {
    /// Comes just before the access. May give the value that the access should find.
    fn visit(&self, access: Access) -> Option<u64>;
}

pub trait Lock: Send + Sync {
    fn acquire(&self) -> Box<dyn Held + '_>;
    fn identify(&self, _hasher: &mut dyn Hasher) {}
}

/// Releases its lock when dropped.
pub trait Held {
    fn leave(&mut self, _content: Content<'_>) {}
}

pub trait Runtime: Sync {
    fn word(&self, value: u64) -> Box<dyn Word>;
    fn lock(&self, content: Content<'_>) -> Box<dyn Lock>;

    /// `worker` is the name of a thread of the pool's.
    fn spawn(&self, worker: Option<String>, body: Box<dyn FnOnce() + Send>);
    fn current(&self) -> usize;
    fn park(&self, deadline: Time) -> bool;
    fn unpark(&self, thread: usize);
    fn replace_employer(&self, pool: u64) -> u64;

    fn now(&self) -> Time;
    fn advance(&self, time: Time);
    /// Waits until the clock is at `until` and no other thread can run. Gives the next deadline.
    fn rest(&self, until: Time) -> Option<Time>;

    fn begin_execution(&self) {}
    /// Interleavings are explored only between this and `end_race`.
    fn begin_race(&self, early_timeouts: u64);
    fn end_race(&self);

    /// A fact joins the ledger.
    fn record(&self, _fact: Describe<'_>) {}
    /// The calling thread reads the ledger's facts.
    fn read_facts(&self) {}
    /// A job was made for the task with this label.
    fn label(&self, _job: Describe<'_>, _label: u32) {}
    fn enter_call(&self) {}
    /// The call that the thread entered last has left it nothing but `result`.
    fn leave_call(&self, _result: Describe<'_>) {}
    fn remember_only(&self, _live: Describe<'_>) {}
}

static CURRENT: RwLock<Option<&dyn Runtime>> = RwLock::new(None);

pub fn select(runtime: &'static dyn Runtime) {
    *CURRENT.write().unwrap() = Some(runtime);
}

pub fn runtime() -> &'static dyn Runtime {
    CURRENT.read().unwrap().expect("a runtime is selected")
}
