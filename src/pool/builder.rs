//! Configuring a pool.

use std::any::Any;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::ctl::Ctl;
use super::hooks::Hooks;
use super::roster::Roster;
use super::settings::{Settings, Sizes};
use super::shutdown::Owner;
use super::threads::Threads;
use super::{ConfigError, Core, Policy, ThreadPool, ThreadSpec};
use crate::queue::Queue;
use crate::sync::{Atomic, Backend, Mutex, Signal, Std, unique};
use crate::task::TaskId;

/// Configures a [`ThreadPool`].
///
/// ```
/// use std::time::Duration;
/// use poolspec::{Policy, Queue, ThreadPool};
///
/// let pool = ThreadPool::builder()
///     .core_size(2)
///     .max_size(8)
///     .keep_alive(Duration::from_secs(30))
///     .queue(Queue::bounded(100))
///     .policy(Policy::CallerRuns)
///     .thread_name("resize")
///     .build()?;
/// # Ok::<(), poolspec::ConfigError>(())
/// ```
///
/// A callback that owns a handle to its own pool keeps that pool from ever being dropped.
#[must_use]
pub struct Builder<B: Backend = Std> {
    core_size: Option<usize>,
    max_size: Option<usize>,
    keep_alive: Duration,
    core_timeout: bool,
    queue: Queue,
    policy: Policy<B>,
    threads: Threads,
    hooks: Hooks,
}

impl<B: Backend> Builder<B> {
    /// The defaults, on any backend.
    pub fn new() -> Self {
        Self {
            core_size: None,
            max_size: None,
            keep_alive: Duration::from_secs(60),
            core_timeout: false,
            queue: Queue::default(),
            policy: Policy::Abort,
            threads: Threads::default(),
            hooks: Hooks::default(),
        }
    }

    /// The number of workers that the pool starts before it queues, and keeps when idle. The
    /// default is one for each processor, or the maximum size if that is less.
    pub fn core_size(mut self, size: usize) -> Self {
        self.core_size = Some(size);
        self
    }

    /// The most workers that the pool may have. It grows past the core size only when the queue is
    /// full. The default is the core size.
    pub fn max_size(mut self, size: usize) -> Self {
        self.max_size = Some(size);
        self
    }

    /// How long a worker above the core size stays idle before it retires. The default is a minute.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// Lets workers within the core size retire too. The default is no.
    pub fn allow_core_timeout(mut self, allow: bool) -> Self {
        self.core_timeout = allow;
        self
    }

    /// Where tasks wait. The default is [`Queue::unbounded`].
    pub fn queue(mut self, queue: Queue) -> Self {
        self.queue = queue;
        self
    }

    /// What happens to a task that there is no place for. The default is [`Policy::Abort`].
    pub fn policy(mut self, policy: Policy<B>) -> Self {
        self.policy = policy;
        self
    }

    /// Names the threads `prefix-1`, `prefix-2` and so on. The default is `poolspec`.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.threads.prefix = prefix.into();
        self
    }

    /// The threads' stack size. The default is that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Asked for each new thread, on the thread that needs it. It may refuse (WRK-3, ADM-7).
    pub fn thread_factory(
        mut self,
        factory: impl Fn() -> io::Result<ThreadSpec> + Send + Sync + 'static,
    ) -> Self {
        self.threads.factory = Box::new(factory);
        self
    }

    /// Runs on the worker before each task. If it panics, the task is discarded and the worker is
    /// replaced.
    pub fn before_execute(mut self, hook: impl Fn(TaskId) + Send + Sync + 'static) -> Self {
        self.hooks.before = Some(Box::new(hook));
        self
    }

    /// Runs on the worker after each task, with the task's panic unless that went to a handle. If
    /// it panics itself, the worker is replaced.
    pub fn after_execute(
        mut self,
        hook: impl Fn(TaskId, Option<&(dyn Any + Send)>) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after = Some(Box::new(hook));
        self
    }

    /// Runs when the pool has dropped a task unrun: by a discarding policy, after a panic in the
    /// before-hook, or when a thread's start-up fails in a stopped pool.
    pub fn on_discard(mut self, hook: impl Fn(TaskId) + Send + Sync + 'static) -> Self {
        self.hooks.discarded = Some(Box::new(hook));
        self
    }

    /// Runs once, after the last task and before the pool counts as terminated (LIFE-4).
    pub fn on_terminated(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.terminated = Some(Box::new(hook));
        self
    }

    /// Makes the pool. No thread starts until there is a task for it.
    ///
    /// # Errors
    /// Says which setting cannot be followed.
    pub fn build(self) -> Result<ThreadPool<B>, ConfigError> {
        let core_size = self.core_size.unwrap_or_else(|| {
            let processors = std::thread::available_parallelism().map_or(1, NonZero::get);
            processors.min(self.max_size.unwrap_or(usize::MAX))
        });
        let sizes = Sizes {
            core: Sizes::clamp(core_size),
            max: Sizes::clamp(self.max_size.unwrap_or(core_size)),
            core_timeout: self.core_timeout,
        };
        sizes.validate(self.keep_alive)?;
        if self.queue.has_zero_capacity() {
            return Err(ConfigError::ZeroCapacity);
        }
        if self.threads.prefix.contains('\0') {
            return Err(ConfigError::NulInThreadName);
        }
        let core = Arc::new(Core {
            id: unique(),
            ctl: Ctl::new(),
            settings: Settings::new(sizes, self.keep_alive),
            queue: self.queue.build(),
            main: Mutex::comparable(Roster::new()),
            termination: Signal::new(),
            policy: Mutex::new(self.policy),
            threads: self.threads,
            hooks: self.hooks,
        });
        let detached = Atomic::new(0);
        let owner = Arc::new(Owner { core, detached });
        Ok(ThreadPool { owner })
    }

    /// Makes a fixed-size pool on `queue`, whatever the maximum size and queue were.
    pub(crate) fn build_fixed_on(mut self, queue: Queue) -> Result<ThreadPool<B>, ConfigError> {
        self.max_size = self.core_size.map(|size| size.max(1));
        self.queue(queue).build()
    }
}

impl<B: Backend> Default for Builder<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Backend> fmt::Debug for Builder<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("core_size", &self.core_size)
            .field("max_size", &self.max_size)
            .field("keep_alive", &self.keep_alive)
            .field("core_timeout", &self.core_timeout)
            .field("queue", &self.queue)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
