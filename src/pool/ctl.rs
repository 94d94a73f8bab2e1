//! The control word: the run state and the worker count, read and changed together (LIFE-1).
//!
//! Every access is sequentially consistent.

use static_assertions::{const_assert, const_assert_eq};

use crate::sync::{Atomic, Backend};

/// Where a pool is in its life. It only moves down this list, and may skip `Shutdown` or `Stop`
/// (LIFE-2).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RunState {
    /// Takes new tasks and runs queued ones.
    Running,
    /// Takes no new tasks, but runs those it has accepted.
    Shutdown,
    /// Takes no new tasks, has handed back the queued ones, and interrupts the running ones.
    Stop,
    /// No task or worker is left, and the terminated hook is running.
    Tidying,
    /// The terminated hook has returned.
    Terminated,
}

use RunState::{Running, Shutdown, Stop, Terminated, Tidying};

const STATE_BITS: u32 = 3;
const COUNT_BITS: u32 = 29;

/// The most workers that the count can hold.
const MAX_COUNT: u32 = (1 << COUNT_BITS) - 1;

const_assert_eq!(STATE_BITS + COUNT_BITS, u32::BITS);
const_assert!((Terminated as u32) < 1 << STATE_BITS);
// The state outweighs any count, so words compare as their states do.
const_assert!(Snapshot::new(Running, MAX_COUNT).0 < Snapshot::new(Shutdown, 0).0);
const_assert!(Snapshot::new(Shutdown, MAX_COUNT).0 < Snapshot::new(Stop, 0).0);
const_assert!(Snapshot::new(Stop, MAX_COUNT).0 < Snapshot::new(Tidying, 0).0);
const_assert!(Snapshot::new(Tidying, MAX_COUNT).0 < Snapshot::new(Terminated, 0).0);

/// The word as it was at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot(u32);

impl Snapshot {
    const fn new(state: RunState, count: u32) -> Self {
        Self((state as u32) << COUNT_BITS | count)
    }

    #[inline]
    pub fn state(self) -> RunState {
        match self.0 >> COUNT_BITS {
            0 => Running,
            1 => Shutdown,
            2 => Stop,
            3 => Tidying,
            _ => Terminated,
        }
    }

    #[inline]
    pub fn is_running(self) -> bool {
        self.state() == Running
    }

    /// The slots taken: one for each worker, from before its thread exists until it resolves to go.
    #[inline]
    pub fn count(self) -> u32 {
        self.0 & MAX_COUNT
    }

    /// Whether one more slot would stay within `bound`, and within the count's bits (H07).
    pub fn has_slot_below(self, bound: u32) -> bool {
        self.count() < bound.min(MAX_COUNT)
    }
}

pub(crate) struct Ctl<B: Backend>(B::AtomicU32);

impl<B: Backend> Ctl<B> {
    pub fn new() -> Self {
        Self(Atomic::new(Snapshot::new(Running, 0).0))
    }

    #[inline]
    pub fn load(&self) -> Snapshot {
        Snapshot(self.0.load())
    }

    /// Each `try_` transition happens only if the word is still `seen`, and else gives the new word.
    pub fn try_take_slot(&self, seen: Snapshot) -> Result<(), Snapshot> {
        self.replace(seen, Snapshot(seen.0 + 1))
    }

    pub fn try_free_slot(&self, seen: Snapshot) -> Result<(), Snapshot> {
        self.replace(seen, Snapshot(seen.0 - 1))
    }

    pub fn try_begin_tidying(&self, seen: Snapshot) -> Result<(), Snapshot> {
        self.replace(seen, Snapshot::new(Tidying, 0))
    }

    /// Gives up the caller's slot, whatever the word is.
    pub fn free_slot(&self) {
        self.0.fetch_sub(1);
    }

    /// Moves to `target`, unless the pool is that far already (LIFE-2).
    pub fn advance(&self, target: RunState) {
        let mut seen = self.load();
        while seen.state() < target {
            match self.replace(seen, Snapshot::new(target, seen.count())) {
                Ok(()) => return,
                Err(newer) => seen = newer,
            }
        }
    }

    fn replace(&self, seen: Snapshot, next: Snapshot) -> Result<(), Snapshot> {
        let swapped = self.0.compare_exchange(seen.0, next.0);
        swapped.map(drop).map_err(Snapshot)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::sync::Std;

    fn states() -> impl Strategy<Value = RunState> {
        proptest::sample::select(&[Running, Shutdown, Stop, Tidying, Terminated][..])
    }

    fn counts() -> impl Strategy<Value = u32> {
        prop_oneof![Just(0), Just(MAX_COUNT), 0..=MAX_COUNT]
    }

    fn ctl(state: RunState, count: u32) -> Ctl<Std> {
        Ctl(Atomic::new(Snapshot::new(state, count).0))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(29),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn packing_keeps_both_fields(state in states(), count in counts()) {
            let word = Snapshot::new(state, count);
            prop_assert_eq!((word.state(), word.count()), (state, count));
        }

        #[test]
        fn slots_never_touch_the_state(state in states(), count in counts()) {
            let ctl = ctl(state, count);
            let before = ctl.load();
            prop_assert_eq!(before.has_slot_below(u32::MAX), count < MAX_COUNT);
            if count < MAX_COUNT {
                prop_assert_eq!(ctl.try_take_slot(before), Ok(()));
                let after = Snapshot::new(state, count + 1);
                prop_assert_eq!(ctl.try_take_slot(before), Err(after));
                ctl.free_slot();
                prop_assert_eq!(ctl.load(), before);
            }
        }

        #[test]
        fn advancing_goes_forward_and_keeps_the_count(
            from in states(), to in states(), count in counts()
        ) {
            let ctl = ctl(from, count);
            ctl.advance(to);
            prop_assert_eq!(ctl.load(), Snapshot::new(from.max(to), count));
        }
    }
}
