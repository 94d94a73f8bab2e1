//! The executor. The algorithm is Doug Lea's, from JSR-166, and its functions keep their names.
//!
//! To read it, start with `ctl`, then `execute`, `add_worker`, `worker` and `shutdown`. Comments
//! cite the rules of `spec/` by id, and mark each departure from the JDK as a repair of a hole.

mod add_worker;
mod blocking;
mod builder;
mod ctl;
mod error;
mod execute;
mod hooks;
mod invoke;
mod policy;
mod reconfigure;
mod roster;
mod settings;
mod shutdown;
mod submit;
mod threads;
mod worker;

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

pub use builder::Builder;
pub use ctl::RunState;
pub use error::{Cause, ConfigError, InvokeError, Rejected};
pub use execute::Admission;
pub use policy::Policy;
pub use roster::Stats;
pub use threads::ThreadSpec;

use crate::queue::{Queue, WorkQueue};
use crate::sync::{Backend, Signal, Std};

/// A pool of threads that run tasks from a queue.
///
/// Clones are handles to the same pool. Dropping the last one shuts the pool down and waits for
/// the tasks that it accepted, unless that happens on one of the pool's own threads or the pool
/// was [detached](Self::detach).
///
/// ```
/// use std::sync::mpsc;
///
/// let pool = poolspec::ThreadPool::fixed(4)?;
/// let (sender, squares) = mpsc::channel();
/// for n in 1..=3 {
///     let sender = sender.clone();
///     pool.execute(move || sender.send(n * n).unwrap())?;
/// }
/// drop(pool);
/// assert_eq!(squares.try_iter().sum::<i32>(), 14);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ThreadPool<B: Backend = Std> {
    owner: Arc<shutdown::Owner<B>>,
}

/// What the handles and the workers share.
pub(crate) struct Core<B: Backend> {
    /// Marks this pool's threads as its own.
    id: u64,
    pub ctl: ctl::Ctl<B>,
    settings: settings::Settings<B>,
    pub queue: WorkQueue<B>,
    /// The main lock. Also orders shutdown and the setters against the registering of workers.
    main: B::Mutex<roster::Roster<B>>,
    /// Notified at termination, and when a thread fails to start.
    termination: Signal<B>,
    policy: B::Mutex<Policy<B>>,
    threads: threads::Threads,
    hooks: hooks::Hooks,
}

/// No panic in user code can leave the pool half-way through a step.
impl<B: Backend> RefUnwindSafe for Core<B> {}

impl ThreadPool {
    /// Starts configuring a pool on real threads. For another backend, use [`Builder::new`].
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// Up to `size` threads, started as tasks come and then kept, with an unbounded queue.
    ///
    /// # Errors
    /// If `size` is 0.
    pub fn fixed(size: usize) -> Result<Self, ConfigError> {
        Self::builder().core_size(size).build()
    }

    /// One thread, which runs the tasks in the order they were submitted (ADM-6).
    ///
    /// # Errors
    /// Never; the result is there to match the other constructors.
    pub fn single() -> Result<Self, ConfigError> {
        Self::fixed(1)
    }

    /// A new thread whenever none is idle, and no queue. A thread ends after a minute idle.
    ///
    /// # Errors
    /// Never; the result is there to match the other constructors.
    pub fn cached() -> Result<Self, ConfigError> {
        Self::builder()
            .core_size(0)
            .max_size(usize::MAX)
            .keep_alive(Duration::from_secs(60))
            .queue(Queue::hand_off())
            .build()
    }
}

impl<B: Backend> ThreadPool<B> {
    #[inline]
    pub(crate) fn core(&self) -> &Arc<Core<B>> {
        &self.owner.core
    }
}

impl<B: Backend> Clone for ThreadPool<B> {
    fn clone(&self) -> Self {
        Self {
            owner: Arc::clone(&self.owner),
        }
    }
}

impl<B: Backend> fmt::Debug for ThreadPool<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ThreadPool").field(&self.stats()).finish()
    }
}
