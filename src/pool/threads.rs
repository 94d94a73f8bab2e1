//! What kind of thread a worker gets.

use std::{fmt, io};

use crate::task::unwind;

type Callback = Box<dyn FnOnce() + Send>;

/// One worker's thread, as a [thread factory](crate::Builder::thread_factory) describes it. The
/// pool starts it, so that the same factory serves real and model-checked threads.
#[must_use]
pub struct ThreadSpec {
    name: Option<String>,
    stack_size: Option<usize>,
    pub(super) on_start: Callback,
    pub(super) on_stop: Callback,
}

impl ThreadSpec {
    /// A thread with the name and stack size that the pool was built with.
    pub fn new() -> Self {
        Self {
            name: None,
            stack_size: None,
            on_start: Box::new(|| {}),
            on_stop: Box::new(|| {}),
        }
    }

    /// Names the thread.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets the thread's stack size.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Runs on the new thread before any task. If it panics, the thread ends, and the task that it
    /// was started for goes to the front of the queue (WRK-11).
    pub fn on_start(mut self, set_up: impl FnOnce() + Send + 'static) -> Self {
        self.on_start = Box::new(set_up);
        self
    }

    /// Runs on the thread after its worker has left the pool, which may have terminated by then.
    pub fn on_stop(mut self, tear_down: impl FnOnce() + Send + 'static) -> Self {
        self.on_stop = Box::new(tear_down);
        self
    }
}

impl Default for ThreadSpec {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ThreadSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadSpec")
            .field("name", &self.name)
            .field("stack_size", &self.stack_size)
            .finish_non_exhaustive()
    }
}

pub(super) struct Threads {
    pub prefix: String,
    pub stack_size: Option<usize>,
    pub factory: Box<dyn Fn() -> io::Result<ThreadSpec> + Send + Sync>,
}

impl Threads {
    pub fn make(&self) -> io::Result<ThreadSpec> {
        unwind::contain(&self.factory)
            .unwrap_or_else(|| Err(io::Error::other("the thread factory panicked")))
    }

    pub fn name_and_stack_size(&self, spec: &ThreadSpec, number: u64) -> (String, Option<usize>) {
        let numbered = || format!("{}-{number}", self.prefix);
        let name = spec.name.clone().unwrap_or_else(numbered);
        (name, spec.stack_size.or(self.stack_size))
    }
}

impl Default for Threads {
    fn default() -> Self {
        Self {
            prefix: "poolspec".to_owned(),
            stack_size: None,
            factory: Box::new(|| Ok(ThreadSpec::new())),
        }
    }
}
