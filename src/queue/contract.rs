//! A loom model of the queue contract (QUE-10), for any [`TaskQueue`].

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Polled, TaskQueue};
use crate::sync::{Check, Search};
use crate::task::{Job, TaskId};

#[derive(Clone, Copy, Debug)]
enum Call {
    Offer,
    Restore,
    Poll,
    Evict,
    RemoveFirst,
    ExtractAll,
    Len,
    IsEmpty,
}

use Call::{Evict, ExtractAll, IsEmpty, Len, Offer, Poll, RemoveFirst, Restore};

const CALLS: [Call; 8] = [
    Offer,
    Restore,
    Poll,
    Evict,
    RemoveFirst,
    ExtractAll,
    Len,
    IsEmpty,
];

/// Where the lone call can fall among the other thread's two.
const ORDERS: [[usize; 3]; 3] = [[0, 1, 2], [1, 0, 2], [1, 2, 0]];

/// The most tasks that are offered before a race.
const BACKLOG: usize = 2;

/// What a call returned. Tasks are numbered by the call that offers them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    Accepted,
    Tasks(Vec<usize>),
    Len(usize),
    IsEmpty(bool),
}

/// The answers to the three calls, and the tasks left in the order they come out.
type Outcome = ([Answer; 3], Vec<usize>);

/// Checks under loom that the queues which `make` builds keep the contract of [`TaskQueue`].
///
/// On a queue of 0 to 2 tasks, it races each call against each pair of calls, in every
/// interleaving. The answers must be those of some order of the same calls on one thread, and each
/// task must come out exactly once. The queue may have any order and capacity. It must synchronise
/// through loom's types, or [`Loom`](crate::Loom)'s, or loom will see no interleavings.
///
/// ```
/// use poolspec::Loom;
/// use poolspec::queue::{Lifo, check_contract};
///
/// println!("{}", check_contract(|| Lifo::<Loom>::new(2)));
/// ```
///
/// # Panics
/// If the contract is broken. The message names the calls.
pub fn check_contract<Q: TaskQueue>(make: impl Fn() -> Q + Send + Sync + 'static) -> Search {
    let make = Arc::new(make);
    let pairs = CALLS.map(|first| CALLS.map(|second| [first, second]));
    let mut total = Search::default();
    for backlog in 0..=BACKLOG {
        for lone in CALLS {
            for &[first, second] in pairs.as_flattened() {
                let calls = [lone, first, second];
                let mut outcomes = |run: fn(&dyn Fn() -> Trial<Q>) -> Vec<Outcome>| {
                    let found = Arc::new(Mutex::new(BTreeSet::new()));
                    let (make, sink) = (Arc::clone(&make), Arc::clone(&found));
                    let search = Check::new().unbounded().run(move || {
                        let outcomes = run(&|| Trial::new(make(), backlog, calls));
                        locked(&sink).extend(outcomes);
                    });
                    total.executions += search.executions;
                    total.elapsed += search.elapsed;
                    std::mem::take(&mut *locked(&found))
                };
                let allowed = outcomes(|trial| ORDERS.map(|it| trial().in_order(it)).into());
                let raced = outcomes(|trial| vec![trial().race()]);
                if let Some(outcome) = raced.difference(&allowed).next() {
                    panic!(
                        "the queue is not atomic: after {backlog} offers, {lone:?} against \
                         {first:?} and {second:?} gave {outcome:?}, but one thread gets only \
                         {allowed:?}"
                    );
                }
            }
        }
    }
    total
}

/// These locks are std's, so that loom sees only the queue's own steps.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

struct Trial<Q> {
    queue: Q,
    backlog: usize,
    calls: [Call; 3],
    ids: Vec<TaskId>,
    /// The tasks that the queue does not have.
    outside: Mutex<Vec<Option<Job>>>,
}

impl<Q: TaskQueue> Trial<Q> {
    fn new(queue: Q, backlog: usize, calls: [Call; 3]) -> Self {
        let jobs: Vec<_> = (0..BACKLOG + calls.len())
            .map(|_| Job::new(|| {}))
            .collect();
        let trial = Self {
            queue,
            backlog,
            calls,
            ids: jobs.iter().map(Job::id).collect(),
            outside: Mutex::new(jobs.into_iter().map(Some).collect()),
        };
        (0..backlog).for_each(|task| _ = trial.put(task, Q::offer));
        trial
    }

    fn in_order(self, order: [usize; 3]) -> Outcome {
        let mut answers = order.map(|call| (call, self.answer(call)));
        answers.sort();
        (answers.map(|(_, answer)| answer), self.empty())
    }

    fn race(self) -> Outcome {
        let ours = Arc::new(self);
        let theirs = Arc::clone(&ours);
        let lone = loom::thread::spawn(move || theirs.answer(0));
        let (first, second) = (ours.answer(1), ours.answer(2));
        let lone = lone.join().expect("loom passes a panic on by itself");
        ([lone, first, second], ours.empty())
    }

    fn answer(&self, call: usize) -> Answer {
        let queue = &self.queue;
        match self.calls[call] {
            Offer => self.put(BACKLOG + call, Q::offer),
            Restore => self.put(BACKLOG + call, Q::restore),
            Poll => Answer::Tasks(self.receive(queue.poll().ready())),
            Evict => Answer::Tasks(self.receive(queue.evict())),
            RemoveFirst => {
                let removed = self.receive(queue.remove(self.ids[0]));
                self.require(removed.iter().all(|&it| it == 0), "removed another task");
                Answer::Tasks(removed)
            }
            ExtractAll => Answer::Tasks(self.receive(queue.extract(&mut |_| true))),
            Len => Answer::Len(queue.len()),
            IsEmpty => Answer::IsEmpty(queue.is_empty()),
        }
    }

    fn put(&self, task: usize, put: fn(&Q, Job) -> Result<(), Job>) -> Answer {
        let job = locked(&self.outside)[task].take();
        let refused = put(&self.queue, job.expect("a task is offered once")).err();
        refused.map_or(Answer::Accepted, |job| Answer::Tasks(self.receive([job])))
    }

    fn number(&self, job: &Job) -> usize {
        let number = self.ids.iter().position(|&id| id == job.id());
        number.expect("the queue gave out a task that it was never given")
    }

    fn receive(&self, jobs: impl IntoIterator<Item = Job>) -> Vec<usize> {
        let keep = |job| {
            let number = self.number(&job);
            locked(&self.outside)[number] = Some(job);
            number
        };
        jobs.into_iter().map(keep).collect()
    }

    /// Polls the queue empty, checking its other methods against that.
    fn empty(&self) -> Vec<usize> {
        let (len, is_empty, mut shown) = (self.queue.len(), self.queue.is_empty(), Vec::new());
        self.queue.extract(&mut |job| {
            shown.push(self.number(job));
            false
        });
        let left = self.receive(std::iter::from_fn(|| self.queue.poll().ready()));
        let all_out = locked(&self.outside).iter().all(Option::is_some);
        self.require(all_out, "lost a task");
        self.require(matches!(self.queue.poll(), Polled::Empty), "is never empty");
        self.require(
            len == left.len() && is_empty == (len == 0),
            "has the wrong length",
        );
        self.require(
            shown == left,
            "shows its tasks in another order than it gives them",
        );
        left
    }

    fn require(&self, holds: bool, problem: &str) {
        let (backlog, calls) = (self.backlog, self.calls);
        assert!(
            holds,
            "the queue {problem}, after {backlog} offers and {calls:?}"
        );
    }
}
