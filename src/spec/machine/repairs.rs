//! The departures from the JDK's algorithm, each of which can be switched.

use crate::spec::words::words;
use crate::spec::{Hole, Profile};

words! {
    /// A change to the JDK's algorithm that closes a hole.
    Repair, "a repair" {
        /// A slot reserved before shutdown is honoured, or its backlog is given another worker.
        HonourSlot = "honour_slot",
        /// Discard-oldest tries to terminate the pool after it has evicted a task.
        TerminateAfterEviction = "terminate_after_eviction",
        /// A task scheduled as the pool shuts down is taken back.
        RecheckScheduled = "recheck_scheduled",
        /// A backlog keeps max(core, 1) workers, where the JDK keeps one.
        KeepFloor = "keep_floor",
        /// A new task does not start a worker of its own while older ones are queued.
        NoOvertaking = "no_overtaking",
        /// A cancelled scheduled task leaves the queue at once.
        RemoveCancelled = "remove_cancelled",
        /// The pool size leaves out workers that have given up their slots.
        CountedSize = "counted_size",
        /// A setter validates and writes in one step.
        AtomicSettings = "atomic_settings",
        /// A periodic task looks for a cancellation after it has queued itself again.
        RecheckCancelled = "recheck_cancelled",
        /// Shutting down or waiting starts a worker for a backlog that has none.
        Revive = "revive",
        /// A queued task that no thread can be found for is given back.
        GiveBack = "give_back",
        /// A panic in start-up code frees the slot and queues the first task.
        SurviveStartUp = "survive_start_up",
        /// With nothing to evict, discard-oldest drops the new task.
        StopEvicting = "stop_evicting",
        /// A task that is dropped resolves its handle, and is reported.
        ReportDrops = "report_drops",
        /// A panic in the terminated hook does not take the place of a call's result.
        ContainHookPanic = "contain_hook_panic",
    }
}

impl Repair {
    /// The hole that it closes. Two repairs close a second: see [`Hole::of`].
    pub const fn hole(self) -> Hole {
        match self {
            Self::HonourSlot => Hole::H01,
            Self::TerminateAfterEviction => Hole::H02,
            Self::RecheckScheduled => Hole::H03,
            Self::KeepFloor => Hole::H04,
            Self::NoOvertaking => Hole::H08,
            Self::RemoveCancelled => Hole::H09,
            Self::CountedSize => Hole::H11,
            Self::AtomicSettings => Hole::H12,
            Self::RecheckCancelled => Hole::H13,
            Self::Revive => Hole::F01,
            Self::GiveBack => Hole::F03,
            Self::SurviveStartUp => Hole::F06,
            Self::StopEvicting => Hole::P01,
            Self::ReportDrops => Hole::P02,
            Self::ContainHookPanic => Hole::P13,
        }
    }
}

/// For each [`Repair`], whether a pool must make it, may make it, or does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repairs {
    made: u16,
    omitted: u16,
}

impl Repairs {
    /// Every repair is made: the `strict` profile.
    pub const ALL: Self = Self {
        made: !0,
        omitted: 0,
    };
    /// Each repair may be made or not, at each step: the `jdk` profile.
    pub const OPTIONAL: Self = Self {
        made: !0,
        omitted: !0,
    };
    /// No repair is made: the JDK as it is.
    pub const NONE: Self = Self {
        made: 0,
        omitted: !0,
    };

    /// These, but `repair` is never made.
    #[must_use]
    pub const fn without(self, repair: Repair) -> Self {
        let bit = 1 << repair as u16;
        Self {
            made: self.made & !bit,
            omitted: self.omitted | bit,
        }
    }

    /// These, but `repair` is always made.
    #[must_use]
    pub const fn with(self, repair: Repair) -> Self {
        let bit = 1 << repair as u16;
        Self {
            made: self.made | bit,
            omitted: self.omitted & !bit,
        }
    }

    pub(crate) const fn may_make(self, repair: Repair) -> bool {
        self.made >> repair as u16 & 1 == 1
    }

    pub(crate) const fn may_omit(self, repair: Repair) -> bool {
        self.omitted >> repair as u16 & 1 == 1
    }
}

/// The `guarantees` profile has no machine of its own, and gets that of `strict`.
impl From<Profile> for Repairs {
    fn from(profile: Profile) -> Self {
        match profile {
            Profile::Jdk => Self::OPTIONAL,
            Profile::Strict | Profile::Guarantees => Self::ALL,
        }
    }
}
