//! How a pool is set up.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::words::{is_default, number, same, serde_as_text, words};

words! {
    /// A length of time. The specification has no clock, so three lengths are enough.
    #[derive(Default)]
    Span, "a length of time" {
        /// No time at all.
        #[default]
        Zero = "zero",
        /// May run out at any moment, and has run out by the next `expire`.
        Short = "short",
        /// Never runs out while anyone is watching.
        Long = "long",
    }
}

words! {
    /// What becomes of a task that the pool cannot take.
    #[derive(Default)]
    Policy, "a policy" {
        /// The call fails.
        #[default]
        Abort = "abort",
        /// The submitter runs the task.
        CallerRuns = "caller_runs",
        /// The task is dropped.
        Discard = "discard",
        /// The head of the queue is dropped, and the submission is tried again.
        DiscardOldest = "discard_oldest",
    }
}

/// Where accepted tasks wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Queue {
    /// `unbounded`: first in, first out.
    #[default]
    Unbounded,
    /// `bounded N`: first in, first out, with room for N tasks.
    Bounded(u32),
    /// `hand_off`: holds nothing; an offer succeeds if any worker is waiting.
    HandOff,
    /// `fair_hand_off`: the same, and the worker that has waited longest gets the task.
    FairHandOff,
    /// `lifo`: last in, first out.
    Lifo,
    /// `priority`: highest priority first, and among equals in the order of the offers.
    Priority,
    /// `delay`: a task can be taken once it is due, earliest first.
    Delay,
}

impl Queue {
    const NAMED: [(Self, &str); 6] = [
        (Self::Unbounded, "unbounded"),
        (Self::HandOff, "hand_off"),
        (Self::FairHandOff, "fair_hand_off"),
        (Self::Lifo, "lifo"),
        (Self::Priority, "priority"),
        (Self::Delay, "delay"),
    ];

    /// Whether it holds tasks, and gives them out in the order they came.
    pub const fn is_fifo(self) -> bool {
        matches!(self, Self::Unbounded | Self::Bounded(_))
    }

    /// Whether tasks pass straight to a waiting worker.
    pub const fn is_hand_off(self) -> bool {
        matches!(self, Self::HandOff | Self::FairHandOff)
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Bounded(capacity) = self {
            return write!(f, "bounded {capacity}");
        }
        let named = Self::NAMED.iter().find(|(queue, _)| queue == self);
        f.write_str(named.expect("every other queue has a name").1)
    }
}

impl FromStr for Queue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let [kind, capacity] = text.split_whitespace().collect::<Vec<_>>()[..]
            && same("bounded", kind)
        {
            return number(capacity).map(Self::Bounded);
        }
        let named = Self::NAMED.iter().find(|(_, name)| same(name, text));
        named.map(|&(queue, _)| queue).ok_or_else(|| {
            let names = Self::NAMED.map(|(_, name)| name).join(", ");
            format!("{text:?} is not a queue: expected bounded N, {names}")
        })
    }
}

serde_as_text!(Queue);

/// A pool's settings when it is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The core size.
    pub core: u32,
    /// The maximum size. A scheduled pool ignores it.
    pub max: u32,
    /// The queue; unbounded by default.
    #[serde(default)]
    pub queue: Queue,
    /// The rejection policy; abort by default.
    #[serde(default)]
    pub policy: Policy,
    /// How long a spare worker stays idle; long by default.
    #[serde(default = "long")]
    pub keep_alive: Span,
    /// Whether workers retire below the core size too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub core_timeout: bool,
    /// Whether this is a scheduled pool. Its queue must be `delay`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scheduled: bool,
    /// Scheduled pool: shutdown cancels the one-shot tasks that are not yet due.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancel_delayed: bool,
    /// Scheduled pool: periodic tasks go on after shutdown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_periodic: bool,
}

const fn long() -> Span {
    Span::Long
}

impl Config {
    /// A pool of these sizes, with the default for everything else.
    pub const fn new(core: u32, max: u32) -> Self {
        Self {
            core,
            max,
            queue: Queue::Unbounded,
            policy: Policy::Abort,
            keep_alive: Span::Long,
            core_timeout: false,
            scheduled: false,
            cancel_delayed: false,
            keep_periodic: false,
        }
    }

    /// A scheduled pool of this core size.
    pub const fn scheduled(core: u32) -> Self {
        let max = if core == 0 { 1 } else { core };
        Self {
            queue: Queue::Delay,
            scheduled: true,
            ..Self::new(core, max)
        }
    }

    /// Checks that a pool can be built so.
    ///
    /// # Errors
    /// Says which setting is at fault.
    pub fn validate(&self) -> Result<(), String> {
        let fault = if self.max == 0 {
            "max must be at least 1"
        } else if self.core > self.max {
            "core must not be above max"
        } else if self.queue == Queue::Bounded(0) {
            "a bounded queue needs room for a task; hand_off is the queue that holds none"
        } else if self.core_timeout && self.keep_alive == Span::Zero {
            "core_timeout needs a keep_alive above zero"
        } else if self.scheduled && self.queue != Queue::Delay {
            "a scheduled pool needs queue = \"delay\""
        } else if !self.scheduled && (self.cancel_delayed || self.keep_periodic) {
            "cancel_delayed and keep_periodic need scheduled = true"
        } else {
            return Ok(());
        };
        Err(fault.to_owned())
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            core,
            max,
            queue,
            policy,
            keep_alive,
            ..
        } = self;
        write!(
            f,
            "core {core}, max {max}, {queue}, {policy}, keep-alive {keep_alive}"
        )?;
        let flags = [
            (self.core_timeout, "core_timeout"),
            (self.scheduled, "scheduled"),
            (self.cancel_delayed, "cancel_delayed"),
            (self.keep_periodic, "keep_periodic"),
        ];
        flags
            .iter()
            .filter(|(on, _)| *on)
            .try_for_each(|(_, name)| write!(f, ", {name}"))
    }
}
