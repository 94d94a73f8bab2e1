//! A job, its handle, and cancellation.

mod body;
mod cell;
mod completions;
mod handle;
mod job;
mod promise;
mod token;
pub(crate) mod unwind;

pub use completions::Completions;
pub(crate) use handle::Home;
pub use handle::{Canceller, JoinError, Panic, TaskHandle};
pub use job::{Job, TaskId};
pub(crate) use promise::Promise;
pub(crate) use token::Interrupt;
pub use token::{Interrupted, Token};
