use std::ops::Add;
use std::time::Duration;

use super::Backend;

/// An instant on a backend's clock. Sums saturate at [`Time::NEVER`], some 584 years on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// When the clock started.
    pub const ZERO: Self = Self(0);
    /// The deadline that never passes.
    pub const NEVER: Self = Self(u64::MAX);

    /// The instant so many nanoseconds after [`Time::ZERO`].
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since [`Time::ZERO`].
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The instant `delay` from now. An endless delay does not read the clock.
    pub fn after<B: Backend>(delay: Duration) -> Self {
        if Self::ZERO + delay == Self::NEVER {
            return Self::NEVER;
        }
        B::now() + delay
    }

    /// Whether the clock has reached this instant. [`Time::NEVER`] does not read the clock.
    pub fn has_passed<B: Backend>(self) -> bool {
        self != Self::NEVER && B::now() >= self
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub const fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, delay: Duration) -> Self {
        let nanos = u64::try_from(delay.as_nanos()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(nanos))
    }
}
