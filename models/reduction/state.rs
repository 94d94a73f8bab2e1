//! The steps that a thread can take, and what each does to the state that threads share.

use poolspec::sync::Time;
use poolspec::sync::sim::Waits;

use crate::harness::runtime::Access;

/// An atomic or a mutex.
pub type Object = u32;

/// Stands for a value: a locked value, a fact or a set of facts. Equal names mean equal values.
pub type Name = u32;

/// What a locked mutex holds. Its value is with the thread that locked it.
const LOCKED: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Start,
    /// Several histories of the thread meet here.
    Merge,
    Create(Object, u64),
    Access(Object, Access),
    Lock(Object),
    Unlock(Object, Name),
    Spawn,
    Park(Time),
    Resume,
    Unpark(usize),
    Now,
    Advance(Time),
    Rest(Time),
    Rested,
    BeginRace {
        early_timeouts: u64,
    },
    EndRace,
    Record(Name),
    ReadFacts,
    Finish,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shared {
    /// By object. Trailing zeros are left out.
    values: Vec<u64>,
    waits: Waits,
    /// Sorted.
    facts: Vec<Name>,
    pub racing: bool,
    /// Some wait may expire while threads run. Otherwise the clock moves only when none can.
    pub clock_races: bool,
}

impl Shared {
    /// The state in which only the first thread exists.
    pub fn new() -> Self {
        let mut shared = Self::default();
        shared.waits.add_thread();
        shared
    }

    fn get(&self, object: Object) -> u64 {
        self.values.get(object as usize).copied().unwrap_or(0)
    }

    /// Gives the value before.
    fn set(&mut self, object: Object, value: u64) -> u64 {
        let old = self.get(object);
        let length = self.values.len().max(object as usize + 1);
        self.values.resize(length, 0);
        self.values[object as usize] = value;
        while self.values.pop_if(|last| *last == 0).is_some() {}
        old
    }

    pub fn allows(&self, thread: usize, step: Step) -> bool {
        match step {
            Step::Lock(mutex) => self.get(mutex) != LOCKED,
            Step::Resume | Step::Rested => self.waits.can_run(thread),
            _ => true,
        }
    }

    /// Takes the step, and gives all that the thread learns from it.
    pub fn take(&mut self, thread: usize, step: Step, name: impl FnOnce(&[Name]) -> Name) -> u64 {
        match step {
            Step::Access(word, access) => {
                let found = self.set(word, access.apply(self.get(word)));
                return if matches!(access, Access::Store(_)) {
                    0
                } else {
                    found
                };
            }
            Step::Lock(mutex) => return self.set(mutex, LOCKED),
            Step::Spawn => return self.waits.add_thread() as u64,
            Step::Now => return self.waits.now().as_nanos(),
            Step::Rested => {
                let next = self.waits.next_deadline();
                return next.map_or(Time::NEVER, |(time, _)| time).as_nanos();
            }
            Step::ReadFacts => return name(&self.facts).into(),
            Step::Start | Step::Merge => {}
            Step::Create(object, value) => _ = self.set(object, value),
            Step::Unlock(mutex, value) => _ = self.set(mutex, value.into()),
            Step::Park(deadline) => self.waits.park(thread, deadline),
            Step::Resume => self.waits.resume(thread),
            Step::Unpark(other) => self.waits.unpark(other),
            Step::Advance(time) => self.waits.advance(time),
            Step::Rest(until) => self.waits.rest(thread, until),
            Step::Finish => self.waits.finish(thread),
            Step::BeginRace { early_timeouts } => self.set_race(true, early_timeouts),
            Step::EndRace => self.set_race(false, 0),
            Step::Record(fact) => {
                let place = self.facts.partition_point(|&other| other < fact);
                self.facts.insert(place, fact);
            }
        }
        // A deadlock shows as a state in which no step is allowed.
        _ = self.waits.pass_idle_time();
        0
    }

    fn set_race(&mut self, racing: bool, early_timeouts: u64) {
        self.racing = racing;
        self.clock_races = early_timeouts != 0;
        self.waits.expire_early(early_timeouts);
    }
}
