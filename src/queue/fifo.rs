//! First in, first out (QUE-1), with an exact capacity (QUE-2).

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::hint;
use std::mem::{self, MaybeUninit};

use crossbeam_utils::CachePadded;

use super::line::{self, SPARE};
use super::{Polled, TaskQueue};
use crate::sync::{Backend, Mutex, Std};
use crate::task::{Job, TaskId};

/// A batch this large is worth the cost of a swap.
const GOOD_BATCH: usize = 256;

/// How many slots a submitter fetches into its cache at once.
const FETCH: usize = 64;

/// The queue behind [`Queue::unbounded`](super::Queue::unbounded) and
/// [`Queue::bounded`](super::Queue::bounded).
///
/// Submitters append to the tail and workers take from the head, each under its own lock. A worker
/// that finds the head empty swaps the two, so the sides meet once a batch rather than once a task.
/// Every task stays visible to every worker. Whoever needs both locks takes the head's first.
pub struct Fifo<B: Backend = Std> {
    head: CachePadded<B::Mutex<Head>>,
    tail: CachePadded<B::Mutex<Tail>>,
    capacity: usize,
}

#[derive(Default)]
struct Head {
    jobs: VecDeque<Job>,
    /// How many tasks the last swap brought.
    batch: usize,
}

/// `batch` only sets the length of a pause.
impl Hash for Head {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.jobs.hash(hasher);
    }
}

#[derive(Default, Hash)]
struct Tail {
    jobs: Vec<Job>,
    /// The head holds at most this many tasks.
    ahead: usize,
}

impl Tail {
    #[inline]
    fn most_queued(&self) -> usize {
        self.ahead + self.jobs.len()
    }

    #[inline(always)]
    fn push(&mut self, job: Job) {
        self.jobs.push(job);
        let len = self.jobs.len();
        if len.is_multiple_of(FETCH) || (len < FETCH && len > 1 && len.is_power_of_two()) {
            self.prepare_next(len.min(FETCH));
        }
    }

    /// The slots were last read on a worker's core, and unlocking waits for each write to fetch
    /// its cache line. Written to together, the lines come in the time of one.
    #[cold]
    fn prepare_next(&mut self, slots: usize) {
        let (len, capacity) = (self.jobs.len(), self.jobs.capacity());
        if capacity - len < slots {
            // A long queue grows by an eighth rather than doubling.
            self.jobs
                .reserve_exact(if len < SPARE { len } else { len / 8 });
        }
        self.jobs.spare_capacity_mut()[..slots].fill_with(MaybeUninit::zeroed);
    }
}

impl<B: Backend> Fifo<B> {
    /// An empty queue that holds at most `capacity` tasks.
    pub fn new(capacity: usize) -> Self {
        Self {
            head: CachePadded::new(Mutex::comparable(Head::default())),
            tail: CachePadded::new(Mutex::comparable(Tail::default())),
            capacity,
        }
    }

    /// The queue only looked full if workers have taken tasks since the head was last counted.
    #[cold]
    fn count_and_offer(&self, job: Job) -> Result<(), Job> {
        self.with_both(|_, tail| {
            if tail.most_queued() >= self.capacity {
                return Err(job);
            }
            tail.push(job);
            Ok(())
        })
    }

    #[cold]
    fn refill(&self, head: &mut Head) {
        // A worker hard on a submitter's heels would swap every task or two, and slow both down.
        // Lingering lets a stream of tasks build larger batches, for some nanoseconds a task.
        if (2..GOOD_BATCH.min(self.capacity / 2)).contains(&head.batch) {
            (0..2 * head.batch).for_each(|_| hint::spin_loop());
        }
        if head.batch == 0 && head.jobs.capacity() > SPARE {
            head.jobs = VecDeque::new(); // The burst is over.
        }
        let spent = Vec::from(mem::take(&mut head.jobs));
        let mut tail = self.tail.lock();
        head.jobs = mem::replace(&mut tail.jobs, spent).into();
        head.batch = head.jobs.len();
        tail.ahead = head.batch;
    }

    fn with_both<T>(&self, action: impl FnOnce(&mut VecDeque<Job>, &mut Tail) -> T) -> T {
        let mut head = self.head.lock();
        let mut tail = self.tail.lock();
        tail.ahead = head.jobs.len();
        action(&mut head.jobs, &mut tail)
    }

    /// Moves every task to the head, and lets `action` work on them there.
    fn with_all<T>(&self, action: impl FnOnce(&mut VecDeque<Job>) -> T) -> T {
        self.with_both(|head, tail| {
            head.extend(mem::take(&mut tail.jobs));
            let result = action(head);
            tail.ahead = head.len();
            result
        })
    }
}

impl<B: Backend> TaskQueue for Fifo<B> {
    #[inline(always)]
    fn offer(&self, job: Job) -> Result<(), Job> {
        let mut tail = self.tail.lock();
        if tail.most_queued() >= self.capacity {
            drop(tail);
            return self.count_and_offer(job);
        }
        tail.push(job);
        Ok(())
    }

    #[inline(always)]
    fn poll(&self) -> Polled {
        let mut head = self.head.lock();
        if head.jobs.is_empty() {
            self.refill(&mut head);
        }
        head.jobs.pop_front().into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        self.with_all(|jobs| line::extract(jobs, select))
    }

    fn len(&self) -> usize {
        self.with_both(|_, tail| tail.most_queued())
    }

    fn is_empty(&self) -> bool {
        let head = self.head.lock();
        head.jobs.is_empty() && self.tail.lock().jobs.is_empty()
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        self.with_all(|jobs| line::remove(jobs, id))
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.with_all(|jobs| jobs.push_front(job));
        Ok(())
    }
}
