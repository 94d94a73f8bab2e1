//! A thread pool after Java's `ThreadPoolExecutor`, model-checked, and repaired where the original
//! can lose a task. The algorithm is the work of Doug Lea and the JSR-166 expert group.
//!
//! ```
//! use std::time::Duration;
//! use poolspec::{Queue, ThreadPool};
//!
//! let pool = ThreadPool::builder().core_size(2).max_size(8).queue(Queue::bounded(100)).build()?;
//! pool.execute(|| println!("in the background"))?;
//! assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
//! pool.shutdown();
//! assert!(pool.await_termination(Duration::from_secs(60)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`ThreadPool`], or at [`ScheduledPool`] for timers. Ids such as ADM-3 name the rules of
//! the specification, which is in the crate's `spec/` folder.
//!
//! | Feature | Adds |
//! |---|---|
//! | `loom`, `shuttle` | a backend on which to model-check code that uses a pool; see [`sync`] |
//! | `spec` | the module `spec`: the specification as a state machine, and a checker of histories |
//! | `oracle` | the module `oracle`, which tests any pool against the specification |
//! | `cli`, the default | the `poolspec` command, with the two above |
//!
//! For the pool alone, set `default-features = false`.

#![forbid(unsafe_code)]

#[cfg(feature = "spec")]
mod from_spec;
mod pool;
pub mod queue;
mod scheduled;
pub mod sync;
mod task;

#[cfg(feature = "oracle")]
pub mod oracle;
#[cfg(feature = "spec")]
pub mod spec;

pub use pool::{
    Admission, Builder, Cause, ConfigError, InvokeError, Policy, Rejected, RunState, Stats,
    ThreadPool, ThreadSpec,
};
pub use queue::Queue;
pub use scheduled::{AfterShutdown, Cadence, ScheduledPool};
#[cfg(feature = "loom")]
pub use sync::Loom;
#[cfg(feature = "shuttle")]
pub use sync::Shuttle;
pub use task::{
    Canceller, Completions, Interrupted, Job, JoinError, Panic, TaskHandle, TaskId, Token,
};

/// Runs the Rust examples in the prose.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../spec/handles.md")]
#[doc = include_str!("../spec/rejection.md")]
#[doc = include_str!("../spec/shutdown.md")]
struct Prose;
