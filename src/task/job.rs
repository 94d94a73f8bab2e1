//! A unit of work, as the queues hold it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZero;

use super::body::{Body, Place, store};
use super::{Token, unwind};
use crate::sync::{Std, unique};

/// The identity of a task. No two tasks in a process share one (QUE-6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId(NonZero<u64>);

impl TaskId {
    #[inline]
    pub(crate) fn fresh() -> Self {
        Self(NonZero::new(unique()).expect("unique numbers start at 1"))
    }

    pub(crate) fn number(self) -> u64 {
        self.0.get()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.0)
    }
}

/// A task that has not run yet.
///
/// Any closure converts into one, so you need to name this type only to learn a task's id, give
/// it a priority or a [`Token`], or deal with a task that came back.
///
/// ```
/// use poolspec::{Job, ThreadPool};
///
/// let pool = ThreadPool::single()?;
/// let job = Job::new(|| println!("hello"));
/// let id = job.id();
/// pool.execute(job)?;
/// if let Some(job) = pool.remove(id) {
///     job.run(); // it had not started, so it is ours again
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[repr(C)]
pub struct Job {
    body: Place<4>,
    /// A whole word, since moving a job with a narrower field stalls the processor.
    priority: i64,
    id: TaskId,
}

const PERIODIC: i64 = i64::MIN;

static_assertions::const_assert!(size_of::<Option<Job>>() <= 48);

impl Job {
    /// A job that calls `work`.
    #[inline]
    pub fn new(work: impl FnOnce() + Send + 'static) -> Self {
        Self::with_token(|_| work())
    }

    /// A job that can tell when it is asked to stop.
    #[inline]
    pub fn with_token(work: impl FnOnce(&Token<'_>) + Send + 'static) -> Self {
        Self::from_body(TaskId::fresh(), Some(work))
    }

    #[inline]
    pub(super) fn from_body(id: TaskId, body: impl Body + 'static) -> Self {
        Self {
            body: store(body),
            id,
            priority: 0,
        }
    }

    /// Sets the priority, which is 0 otherwise. A priority queue runs higher ones first; the other
    /// built-in queues ignore it.
    #[must_use]
    pub fn with_priority(mut self, priority: i32) -> Self {
        self.priority = priority.into();
        self
    }

    /// The id by which hooks, [`queued`](crate::ThreadPool::queued) and
    /// [`remove`](crate::ThreadPool::remove) know this task.
    #[inline]
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// See [`with_priority`](Self::with_priority).
    #[inline]
    pub fn priority(&self) -> i32 {
        self.priority as i32
    }

    /// Whether the job has a handle that was cancelled. Running it then does nothing.
    pub fn is_cancelled(&self) -> bool {
        self.body.is_cancelled()
    }

    /// Runs the job on this thread, outside any pool.
    pub fn run(mut self) {
        self.run_with(&Token::new::<Std>(None));
    }

    #[inline]
    pub(crate) fn run_with(&mut self, token: &Token<'_>) {
        self.body.run(token);
    }

    /// Periodic jobs go only into a delay queue, so a value that no priority has can mark them.
    pub(crate) fn periodic(mut self) -> Self {
        self.priority = PERIODIC;
        self
    }

    pub(crate) fn is_periodic(&self) -> bool {
        self.priority == PERIODIC
    }

    pub(crate) fn cancel(&self) {
        self.body.cancel();
    }

    /// Drops the job, whose captures may panic as they go.
    pub(crate) fn dispose(self) {
        unwind::contain(|| drop(self));
    }
}

impl<F: FnOnce() + Send + 'static> From<F> for Job {
    #[inline]
    fn from(work: F) -> Self {
        Self::new(work)
    }
}

/// A job hashes as its id does, but 128 bits wide. Ids differ from one execution of a model to the
/// next, and the width lets a checker tell them from other numbers.
impl Hash for Job {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.id.number().into());
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("id", &self.id)
            .field("priority", &self.priority())
            .finish_non_exhaustive()
    }
}
