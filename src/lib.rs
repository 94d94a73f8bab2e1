//! A model-checked thread pool.

#![forbid(unsafe_code)]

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
