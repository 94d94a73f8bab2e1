//! What the pool asks of a queue.

use crate::sync::Time;
use crate::task::{Job, TaskId};

/// What a queue has for a worker.
#[derive(Debug)]
pub enum Polled {
    /// The next task.
    Ready(Job),
    /// There are tasks, and the first may run at this time.
    NotBefore(Time),
    /// There is no task.
    Empty,
}

impl Polled {
    /// The task, if there is one.
    #[inline]
    pub fn ready(self) -> Option<Job> {
        match self {
            Self::Ready(job) => Some(job),
            _ => None,
        }
    }
}

impl From<Option<Job>> for Polled {
    #[inline]
    fn from(job: Option<Job>) -> Self {
        job.map_or(Self::Empty, Self::Ready)
    }
}

/// A store of tasks that many threads use at once. Waiting and waking are the pool's business, so
/// no method waits for a task or for room.
///
/// The contract (QUE-10):
/// - Each method takes effect at one instant during its call.
/// - A task that goes in comes out exactly once, and is never dropped inside.
/// - `poll` gives [`Polled::Empty`] only if `len` would give 0.
/// - No method calls the pool. A panic in `offer` reaches the submitter; after any other, the pool
///   goes on as if the method had found nothing, and polls again a little later. It cannot save a
///   task that a broken queue holds.
///
/// ```
/// use std::sync::Mutex;
/// use poolspec::queue::{Polled, TaskQueue};
/// use poolspec::{Job, Queue, ThreadPool};
///
/// /// Runs the newest task first.
/// #[derive(Default)]
/// struct Stack(Mutex<Vec<Job>>);
///
/// impl TaskQueue for Stack {
///     fn offer(&self, job: Job) -> Result<(), Job> {
///         self.0.lock().unwrap().push(job);
///         Ok(())
///     }
///     fn poll(&self) -> Polled {
///         self.0.lock().unwrap().pop().into()
///     }
///     fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
///         let mut jobs = self.0.lock().unwrap();
///         jobs.reverse();
///         let selected = jobs.extract_if(.., |job| select(job)).collect();
///         jobs.reverse();
///         selected
///     }
///     fn len(&self) -> usize {
///         self.0.lock().unwrap().len()
///     }
/// }
///
/// let pool = ThreadPool::builder().queue(Queue::custom(Stack::default())).build()?;
/// assert_eq!(pool.submit(|| 42)?.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait TaskQueue: Send + Sync + 'static {
    /// Adds a task.
    ///
    /// # Errors
    /// Gives the task back if the queue is full.
    fn offer(&self, job: Job) -> Result<(), Job>;

    /// Takes the task that should run next.
    fn poll(&self) -> Polled;

    /// Shows `select` every task, in the order they would run, and takes out those it picks.
    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job>;

    /// The number of tasks, due or not.
    fn len(&self) -> usize;

    /// Whether there is no task, due or not.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Takes out one task.
    fn remove(&self, id: TaskId) -> Option<Job> {
        self.extract(&mut |job| job.id() == id).pop()
    }

    /// Takes out the task that [`Policy::DiscardOldest`](crate::Policy::DiscardOldest) gives up.
    fn evict(&self) -> Option<Job> {
        self.poll().ready()
    }

    /// Adds a task that was accepted earlier and whose thread failed to start (WRK-11). It should
    /// go first, and go in even if the queue is full.
    ///
    /// # Errors
    /// A task that is given back is kept beside the queue, and runs first.
    fn restore(&self, job: Job) -> Result<(), Job> {
        self.offer(job)
    }

    /// Adds a task that `poll` must keep back until `due`.
    ///
    /// # Errors
    /// Gives the task back if the queue does not do delays, which is the default.
    fn offer_at(&self, due: Time, job: Job) -> Result<(), Job> {
        let _ = due;
        Err(job)
    }
}
