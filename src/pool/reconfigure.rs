//! Changing a live pool.

use std::time::Duration;

use super::add_worker::Bound;
use super::settings::Sizes;
use super::{ConfigError, ThreadPool};
use crate::sync::{Backend, Mutex};

impl<B: Backend> ThreadPool<B> {
    /// The number of workers that the pool starts before it queues, and keeps when idle.
    pub fn core_size(&self) -> usize {
        self.core().settings.sizes().core as usize
    }

    /// The most workers that the pool may have.
    pub fn max_size(&self) -> usize {
        self.core().settings.sizes().max as usize
    }

    /// How long a spare worker stays idle before it retires.
    pub fn keep_alive(&self) -> Duration {
        self.core().settings.keep_alive()
    }

    /// Whether workers within the core size retire too.
    pub fn allows_core_timeout(&self) -> bool {
        self.core().settings.sizes().core_timeout
    }

    /// Changes the core size. Raising it starts workers for the queued tasks; lowering it lets the
    /// spare workers retire after the keep-alive time (CFG-2).
    ///
    /// # Errors
    /// If it would exceed the maximum size. Nothing changes.
    pub fn set_core_size(&self, size: usize) -> Result<(), ConfigError> {
        self.resize(|sizes| sizes.core = Sizes::clamp(size))
    }

    /// Changes the maximum size. Workers above it leave as soon as they are idle (CFG-3).
    ///
    /// # Errors
    /// If it would be 0 or below the core size. Nothing changes.
    pub fn set_max_size(&self, size: usize) -> Result<(), ConfigError> {
        self.resize(|sizes| sizes.max = Sizes::clamp(size))
    }

    /// Changes both sizes in one step (CFG-1).
    ///
    /// # Errors
    /// If `max` is 0 or below `core`. Nothing changes.
    pub fn set_sizes(&self, core: usize, max: usize) -> Result<(), ConfigError> {
        self.resize(|sizes| (sizes.core, sizes.max) = (Sizes::clamp(core), Sizes::clamp(max)))
    }

    /// Lets workers within the core size retire too, or stops them from it (CFG-5).
    ///
    /// # Errors
    /// If `allow` is true and the keep-alive time is zero. Nothing changes.
    pub fn allow_core_timeout(&self, allow: bool) -> Result<(), ConfigError> {
        self.resize(|sizes| sizes.core_timeout = allow)
    }

    /// Changes the keep-alive time. If it is shorter, idle workers start counting anew (CFG-4).
    ///
    /// # Errors
    /// If it is zero while core workers may time out. Nothing changes.
    pub fn set_keep_alive(&self, keep_alive: Duration) -> Result<(), ConfigError> {
        let core = self.core();
        let _one_setter_at_a_time = core.main.lock();
        core.settings.sizes().validate(keep_alive)?;
        let shorter = keep_alive < core.settings.keep_alive();
        core.settings.set_keep_alive(keep_alive);
        if shorter {
            core.queue.alert_all();
        }
        Ok(())
    }

    /// Starts one idle worker if the pool is below its core size, and says whether it did (WRK-12).
    pub fn prestart_core_thread(&self) -> bool {
        self.core().add_worker(Bound::Core).is_ok()
    }

    /// Starts idle workers up to the core size, and says how many it started (WRK-12).
    pub fn prestart_all_core_threads(&self) -> usize {
        (0..).take_while(|_| self.prestart_core_thread()).count()
    }

    fn resize(&self, change: impl FnOnce(&mut Sizes)) -> Result<(), ConfigError> {
        let core = self.core();
        let (old, new) = {
            // Repair H12: two setters cannot each pass the check against the other's old value.
            let _one_setter_at_a_time = core.main.lock();
            let old = core.settings.sizes();
            let mut new = old;
            change(&mut new);
            new.validate(core.settings.keep_alive())?;
            core.settings.set_sizes(new);
            (old, new)
        };
        if new != old {
            core.wake_all_waiting();
        }
        if new.core > old.core {
            for _ in 0..core.queue.len() {
                if !self.prestart_core_thread() || core.queue.is_empty() {
                    break;
                }
            }
        }
        Ok(())
    }
}
