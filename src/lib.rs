//! A model-checked thread pool.

#![forbid(unsafe_code)]

pub mod sync;

#[cfg(feature = "oracle")]
pub mod oracle;
#[cfg(feature = "spec")]
pub mod spec;
