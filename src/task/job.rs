//! A unit of work, as the queues hold it.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::{Token, unwind};
use crate::sync::{Std, unique};

/// The identity of a task. No two tasks in a process share one (QUE-6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId(u64);

impl TaskId {
    #[inline]
    pub(crate) fn fresh() -> Self {
        Self(unique())
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.0)
    }
}

/// What a job does. `run` takes `&mut self` because an inline box cannot be moved out of.
pub(super) trait Body: Send {
    fn run(&mut self, token: &Token<'_>);
    fn cancel(&self) {}
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl<F: FnOnce(&Token<'_>) + Send> Body for Option<F> {
    fn run(&mut self, token: &Token<'_>) {
        if let Some(work) = self.take() {
            work(token);
        }
    }
}

impl<T: Body> Body for Box<T> {
    fn run(&mut self, token: &Token<'_>) {
        T::run(self, token);
    }
    fn cancel(&self) {
        T::cancel(self);
    }
    fn is_cancelled(&self) -> bool {
        T::is_cancelled(self)
    }
}

/// Bodies of up to this many words need no allocation.
const INLINE_WORDS: usize = 4;

type Inline = stack_dst::ValueU<dyn Body, { INLINE_WORDS + 1 }>;

#[inline]
fn store<T: Body + 'static>(body: T) -> Inline {
    let stored = if size_of::<T>() <= size_of::<[usize; INLINE_WORDS]>()
        && align_of::<T>() <= align_of::<usize>()
    {
        Inline::new_stable(body, |body| body).ok()
    } else {
        Inline::new_stable(Box::new(body), |body| body).ok()
    };
    stored.expect("the body or its box fits")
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
pub struct Job {
    body: Inline,
    id: TaskId,
    priority: i32,
    pub(crate) periodic: bool,
}

static_assertions::const_assert!(size_of::<Option<Job>>() <= 56);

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
            periodic: false,
        }
    }

    /// Sets the priority, which is 0 otherwise. A priority queue runs higher ones first; the other
    /// built-in queues ignore it.
    #[must_use]
    pub fn with_priority(mut self, priority: i32) -> Self {
        self.priority = priority;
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
        self.priority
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
        hasher.write_u128(self.id.0.into());
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("id", &self.id)
            .field("priority", &self.priority)
            .finish_non_exhaustive()
    }
}
