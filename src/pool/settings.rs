//! The settings that can change on a live pool.

use std::time::Duration;

use super::ConfigError;
use crate::sync::{Atomic, Backend, Time};

/// Larger sizes mean the same as this one. It is Java's largest `int`.
const LARGEST_SIZE: u32 = i32::MAX as u32;

/// The settings that say how many workers there should be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sizes {
    pub core: u32,
    pub max: u32,
    pub core_timeout: bool,
}

impl Sizes {
    pub fn clamp(size: usize) -> u32 {
        size.min(LARGEST_SIZE as usize) as u32
    }

    /// A runnable task waits only if this many workers exist.
    #[inline]
    pub fn floor(self) -> u32 {
        self.core.max(1)
    }

    /// CFG-1, CFG-5.
    pub fn validate(self, keep_alive: Duration) -> Result<(), ConfigError> {
        let (core, max) = (self.core as usize, self.max as usize);
        if max == 0 {
            Err(ConfigError::ZeroMaxSize)
        } else if core > max {
            Err(ConfigError::CoreAboveMax { core, max })
        } else if self.core_timeout && keep_alive.is_zero() {
            Err(ConfigError::CoreTimeoutWithoutKeepAlive)
        } else {
            Ok(())
        }
    }

    fn pack(self) -> u64 {
        u64::from(self.core_timeout) << 63 | u64::from(self.max) << 32 | u64::from(self.core)
    }
}

/// Written under the main lock and read without it. The sizes share one word, so no reader sees
/// core above max (repair H12).
pub(crate) struct Settings<B: Backend> {
    sizes: B::AtomicU64,
    keep_alive: B::AtomicU64,
}

impl<B: Backend> Settings<B> {
    pub fn new(sizes: Sizes, keep_alive: Duration) -> Self {
        Self {
            sizes: Atomic::new(sizes.pack()),
            keep_alive: Atomic::new((Time::ZERO + keep_alive).as_nanos()),
        }
    }

    #[inline]
    pub fn sizes(&self) -> Sizes {
        let word = self.sizes.load();
        Sizes {
            core: word as u32,
            max: (word >> 32) as u32 & LARGEST_SIZE,
            core_timeout: word >> 63 == 1,
        }
    }

    pub fn keep_alive(&self) -> Duration {
        match self.keep_alive.load() {
            u64::MAX => Duration::MAX,
            nanos => Duration::from_nanos(nanos),
        }
    }

    pub fn set_sizes(&self, sizes: Sizes) {
        self.sizes.store(sizes.pack());
    }

    pub fn set_keep_alive(&self, keep_alive: Duration) {
        self.keep_alive.store((Time::ZERO + keep_alive).as_nanos());
    }
}
