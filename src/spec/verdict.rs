//! What is asked of a history, and the answer.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::history::Thread;
use super::rule::Rule;
use super::words::{joined, words};

words! {
    /// The standard that a pool is held to.
    #[derive(Default)]
    Profile, "a profile" {
        /// The machine with every repair.
        #[default]
        Strict = "strict",
        /// The machine with each repair optional.
        Jdk = "jdk",
        /// The guarantees alone.
        Guarantees = "guarantees",
    }
}

words! {
    /// A way in which the JDK's algorithm breaks a guarantee.
    Hole, "a known hole" {
        /// A worker backs out at shutdown, and strands a task that counted on it.
        H01 = "H01",
        /// Discard-oldest empties the queue after shutdown, and the pool never terminates.
        H02 = "H02",
        /// A scheduled pool terminates with an accepted task in its queue.
        H03 = "H03",
        /// A worker retires as a task is queued, which then waits below the core size.
        H04 = "H04",
        /// The core size is raised as a task is queued, which then waits below the core size.
        H05 = "H05",
        /// The only worker retires, and a later task overtakes a queued one.
        H08 = "H08",
        /// A cancelled delayed task keeps the pool from terminating.
        H09 = "H09",
        /// The only worker crashes, and a later task overtakes a queued one.
        H10 = "H10",
        /// A worker is added as another leaves, and the pool size is above the maximum.
        H11 = "H11",
        /// The two size setters race, and leave the core size above the maximum.
        H12 = "H12",
        /// A periodic task is cancelled as it is queued again, and keeps the pool from terminating.
        H13 = "H13",
        /// A thread cannot be created, and the backlog is never given another.
        F01 = "F01",
        /// A thread cannot be created, and the task stays queued whatever the call reports.
        F03 = "F03",
        /// Start-up code panics, and the worker's slot and first task are lost.
        F06 = "F06",
        /// Discard-oldest has nothing to evict, and recurses until the stack overflows.
        P01 = "P01",
        /// A task is dropped without a word, and its handle stays pending.
        P02 = "P02",
        /// The terminated hook throws in `shutdownNow`, and the drained tasks are lost.
        P13 = "P13",
    }
}

/// The first event of a history that cannot be explained.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    /// Its index among the events, from 0.
    pub index: usize,
    /// The rule or guarantee that it breaks.
    pub rule: Rule,
    /// What could have happened there.
    pub allowed: Vec<String>,
    /// What happened.
    pub seen: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            index,
            rule,
            allowed,
            seen,
        } = self;
        write!(
            f,
            "event {} breaks {rule} ({}): ",
            index + 1,
            rule.summary()
        )?;
        write!(f, "seen: {seen}; allowed: {}", allowed.join(", or "))
    }
}

/// The judgement of a history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Verdict {
    /// The profile allows it.
    Valid,
    /// It breaks a guarantee, and the `jdk` machine explains it only through these holes. It passes.
    KnownHole {
        /// At least one hole.
        holes: Vec<Hole>,
        /// The guarantee that was broken.
        violation: Violation,
    },
    /// The profile does not allow it.
    Invalid(Violation),
    /// The search ran out of budget.
    Undecided {
        /// The furthest event that it reached.
        index: usize,
        /// Why it stopped.
        reason: String,
    },
}

impl Verdict {
    /// Whether the history is valid or a known hole.
    pub const fn passes(&self) -> bool {
        matches!(self, Self::Valid | Self::KnownHole { .. })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Valid => f.write_str("valid"),
            Self::KnownHole { holes, violation } => {
                write!(f, "known hole {}: {violation}", joined(holes, ", "))
            }
            Self::Invalid(violation) => write!(f, "invalid: {violation}"),
            Self::Undecided { index, reason } => {
                write!(f, "undecided at event {}: {reason}", index + 1)
            }
        }
    }
}

/// One step of the machine, for people to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TraceStep {
    /// Who takes it; none for a release or a rest.
    pub thread: Option<Thread>,
    /// The rule behind it, if it is the pool's step.
    pub rule: Option<Rule>,
    /// What it does.
    pub action: String,
    /// The shared state after it.
    pub state: String,
    /// The index of the event that it explains; none for a hidden step.
    pub event: Option<usize>,
}

/// A verdict and its evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Report {
    /// The judgement.
    pub verdict: Verdict,
    /// The rules that the explanation used.
    pub rules: BTreeSet<Rule>,
    /// How many states the search visited before it found that explanation.
    pub states: usize,
    /// If it was asked for, a run of the machine that explains the history up to the violation, or
    /// to its end. The `guarantees` profile has none.
    pub witness: Vec<TraceStep>,
}
