//! The executor's settings for those of a scenario. Neither side imports the other.

use crate::sync::Backend;
use crate::{AfterShutdown, Policy, Queue, spec};

impl<B: Backend> From<spec::Policy> for Policy<B> {
    fn from(policy: spec::Policy) -> Self {
        match policy {
            spec::Policy::Abort => Self::Abort,
            spec::Policy::CallerRuns => Self::CallerRuns,
            spec::Policy::Discard => Self::Discard,
            spec::Policy::DiscardOldest => Self::DiscardOldest,
        }
    }
}

impl From<spec::Queue> for Queue {
    fn from(queue: spec::Queue) -> Self {
        match queue {
            spec::Queue::Unbounded => Self::unbounded(),
            spec::Queue::Bounded(capacity) => Self::bounded(capacity as usize),
            spec::Queue::HandOff => Self::hand_off(),
            spec::Queue::FairHandOff => Self::fair_hand_off(),
            spec::Queue::Lifo => Self::lifo(),
            spec::Queue::Priority => Self::priority(),
            spec::Queue::Delay => Self::delay(),
        }
    }
}

impl From<&spec::Config> for AfterShutdown {
    fn from(config: &spec::Config) -> Self {
        Self {
            run_delayed: !config.cancel_delayed,
            continue_periodic: config.keep_periodic,
        }
    }
}
