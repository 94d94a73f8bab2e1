//! Racing, coming to rest, and the invariants that every model checks whenever the pool is at rest.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use poolspec::spec::{Event, Op, Outcome, Span, Status, Task, Thread};
use poolspec::{RunState, Stats};

use super::calls::{self, call, current_pool, only_result};
use super::ledger::{self, Branch, Fact, ledger, log, log_call, record};
use super::runner;
use super::runtime::runtime;
use super::setup::TICK;
use super::stage::{self, Fault, Pool, stage};

/// Which timed waits of each race expire at once, a bit for each.
pub static EARLY_TIMEOUTS: AtomicU64 = AtomicU64::new(0);

/// Runs each client on a thread of its own, beside whatever the workers still have to do, and
/// waits until no thread can run. Time passes only if a client would otherwise wait for ever.
///
/// The clients capture nothing and return nothing: all that they learn is in the result.
pub fn race<const N: usize>(clients: [fn(); N]) -> Rest {
    let finished = || count(&ledger::facts(), &Fact::ClientFinished);
    let all = finished() + N - 1;
    ledger().branches.clear();
    runtime().begin_race(EARLY_TIMEOUTS.load(SeqCst));
    only_result(|| {
        for &client in &clients[1..] {
            let thread = move || {
                ledger::introduce(Thread::Client);
                client();
                record(Fact::ClientFinished);
            };
            runtime().spawn(None, Box::new(thread));
        }
        clients[0]();
    });
    only_result(|| {
        let mut next = runtime().rest(poolspec::sync::Time::ZERO);
        while finished() < all {
            next = runtime().rest(next.expect("a client's call never returns"));
        }
    });
    runtime().end_race();
    let rest = Rest::observe(false);
    rest.log_statistics();
    runner::note_outcome(&rest);
    rest
}

/// Lets the workers run until none can.
pub fn settle() -> Rest {
    runtime().rest(runtime().now());
    Rest::observe(false)
}

/// Moves the clock on by so many ticks. The waits that this ends take part in the next race.
pub fn tick(ticks: u32) {
    runtime().advance(runtime().now() + ticks * TICK);
}

/// Lets every short time run out. There must be no periodic task.
pub fn let_time_pass() -> Rest {
    runtime().rest(runtime().now() + 10 * TICK);
    Rest::observe(true)
}

/// Opens the gates and shuts the pool down, which must then terminate with every task settled.
pub fn tear_down() {
    for fault in [Fault::Factory, Fault::Spawn, Fault::StartUp] {
        stage::fail_threads(fault, 0);
    }
    let facts = ledger::facts();
    let mut tasks: Vec<_> = submissions(&facts).collect();
    tasks.sort_by_key(|(task, ..)| task.id);
    let endless = |task: &Task| task.interruptible || task.delay == Span::Long;
    for &(task, ..) in &tasks {
        if task.gated && !task.interruptible && !facts.contains(&Fact::Released(task.id)) {
            stage::release(task);
        }
    }
    if current_pool().is_some() {
        let stop = stage().setup.config.keep_periodic || tasks.iter().any(|it| endless(&it.0));
        call(if stop { Op::ShutdownNow } else { Op::Shutdown });
        let rest = let_time_pass();
        assert!(rest.is_terminated(), "the pool never terminates");
        for (task, op, status) in tasks {
            if matches!(op, Op::Submit(_)) && !is_refusal(status) {
                rest.check_handle(task, call(Op::Poll { task: task.id }));
            }
        }
    }
    stage::clear();
}

fn count(facts: &[Fact], fact: &Fact) -> usize {
    facts.iter().filter(|other| *other == fact).count()
}

fn submissions(facts: &[Fact]) -> impl Iterator<Item = (Task, Op, Status)> {
    facts.iter().filter_map(|fact| match fact {
        Fact::Returned(op, Outcome::Status(status)) => Some((*op.submitted()?, *op, *status)),
        _ => None,
    })
}

fn is_refusal(status: Status) -> bool {
    matches!(
        status,
        Status::Rejected | Status::TimedOut | Status::NoThread
    )
}

/// The pool at rest, and all that has happened so far.
pub struct Rest {
    pub facts: Vec<Fact>,
    /// The queued tasks, in order.
    pub queue: Vec<u32>,
    /// `None` once the pool has been dropped.
    pub figures: Option<Stats>,
}

impl Rest {
    fn observe(expired: bool) -> Self {
        log(Event::Quiet { expired });
        let pool = current_pool();
        let look = || {
            let pool = pool.as_ref();
            (
                pool.map(Pool::queued).unwrap_or_default(),
                pool.map(Pool::stats),
            )
        };
        let mut seen = Default::default();
        only_result(|| {
            seen = look();
            (seen.0.clone(), seen.1.map(|it| all_figures(&it)))
        });
        let rest = Self {
            facts: ledger::facts(),
            queue: seen.0,
            figures: seen.1,
        };
        rest.check_tasks();
        rest.check_workers(pool.as_ref());
        rest
    }

    /// The machine judges these too.
    fn log_statistics(&self) {
        for op in [
            Op::PoolSize,
            Op::Largest,
            Op::Active,
            Op::Completed,
            Op::Queued,
        ] {
            if let Some((figure, stats)) = calls::figure(op).zip(self.figures) {
                log_call(op, || Outcome::Count(figure(stats)));
            }
        }
    }

    /// Each task has been run, given back or dropped, or is queued: exactly one of these, once.
    fn check_tasks(&self) {
        let scheduled = stage().setup.config.scheduled;
        for (task, _, status) in submissions(&self.facts) {
            let id = task.id;
            let runs = self.runs(task);
            let runs = if task.period.is_some() { 0 } else { runs };
            let given_back = usize::from(is_refusal(status)) + self.times_handed_back(task);
            let dropped = self.count(&Fact::Dropped(id));
            let queued = self.queue.iter().filter(|&&other| other == id).count();
            let fates = runs + given_back + dropped + queued;
            let cancelled = self.cancelled(task) || (scheduled && self.is_shut_down());
            assert!(
                fates == 1 || (fates == 0 && (cancelled || task.period.is_some())),
                "t{id} was run {runs} times, given back {given_back}, dropped {dropped}, and is \
                 queued {queued}"
            );
        }
    }

    fn check_workers(&self, pool: Option<&Pool>) {
        let threads = self.count(&Fact::WorkerStarted) - self.count(&Fact::WorkerExited);
        let hooks = self.count(&Fact::Terminated);
        let Some((pool, stats)) = pool.zip(self.figures) else {
            return assert_eq!((threads, hooks), (0, 1), "threads and hooks after the drop");
        };
        let tally = |kind: fn(&Fact) -> bool| self.facts.iter().filter(|it| kind(it)).count();
        let busy =
            tally(|it| matches!(it, Fact::Began(_))) - tally(|it| matches!(it, Fact::Ended(_)));
        assert_eq!(stats.worker_count, threads, "the count is not the workers");
        assert_eq!(stats.pool_size, threads, "the pool size is not the workers");
        assert_eq!(stats.active, busy, "the active count is wrong");
        assert_eq!(
            stats.completed,
            self.count(&Fact::Completed) as u64,
            "completed is wrong"
        );
        let limit = stage().setup.worker_limit as usize;
        assert!(
            stats.largest <= limit,
            "the pool size has been {}",
            stats.largest
        );

        let done = self.is_shut_down() && busy == 0 && self.queue.is_empty();
        assert_eq!(
            stats.state == RunState::Terminated,
            done,
            "the pool rests in {stats:?}"
        );
        assert_eq!(hooks, usize::from(done), "calls of the terminated hook");
        assert!(
            stats.state < RunState::Stop || self.queue.is_empty(),
            "a stopped pool has a backlog"
        );

        let (core, max) = match pool {
            Pool::Plain(pool) => (pool.core_size(), pool.max_size()),
            Pool::Scheduled(_) => (stage().setup.config.core as usize, limit),
        };
        assert!(core <= max, "the core size is {core} and the maximum {max}");
        assert!(
            threads <= max.max(busy),
            "an idle worker stays above the maximum size"
        );
        let due = |id: &u32| {
            let waits = |task: Task| task.delay != Span::Zero || task.period.is_some();
            !submissions(&self.facts).any(|(task, ..)| task.id == *id && waits(task))
        };
        if self.queue.iter().any(due) {
            assert_eq!(busy, threads, "a worker sleeps while a task waits");
        }
        if !self.queue.is_empty() && self.count(&Fact::ThreadFailed) == 0 {
            let floor = if self.queue.iter().any(due) {
                core.max(1)
            } else {
                1
            };
            assert!(threads >= floor, "a task waits with only {threads} workers");
        }
    }

    fn check_handle(&self, task: Task, outcome: Outcome) {
        let expected = match (self.runs(task), task.fails) {
            _ if self.cancelled(task) => &[Status::Cancelled][..],
            (1.., true) => &[Status::Panicked],
            (1.., false) if task.period.is_none() => &[Status::Done],
            _ => &[Status::Dropped, Status::Cancelled],
        };
        let told = expected.iter().any(|&status| outcome == status.into());
        assert!(told, "the handle of t{} says {outcome}", task.id);
    }

    pub fn count(&self, fact: &Fact) -> usize {
        count(&self.facts, fact)
    }

    pub fn stats(&self) -> Stats {
        self.figures.expect("the pool has not been dropped")
    }

    pub fn workers(&self) -> usize {
        self.stats().pool_size
    }

    /// The threads that the pool has started.
    pub fn threads(&self) -> usize {
        self.count(&Fact::WorkerStarted)
    }

    pub fn is_terminated(&self) -> bool {
        self.count(&Fact::Terminated) == 1
    }

    fn is_shut_down(&self) -> bool {
        self.figures
            .is_none_or(|stats| stats.state != RunState::Running)
    }

    pub fn runs(&self, task: Task) -> usize {
        self.count(&Fact::Began(task.id))
    }

    pub fn ran(&self, task: Task) -> bool {
        self.runs(task) > 0
    }

    pub fn dropped(&self, task: Task) -> bool {
        self.count(&Fact::Dropped(task.id)) > 0
    }

    pub fn interrupted(&self, task: Task) -> bool {
        self.count(&Fact::Interrupted(task.id)) > 0
    }

    pub fn cancelled(&self, task: Task) -> bool {
        self.returned(Op::Cancel { task: task.id }, Outcome::Bool(true))
    }

    /// Whether `shutdown_now` or `remove` gave the task back.
    pub fn handed_back(&self, task: Task) -> bool {
        self.times_handed_back(task) > 0
    }

    fn times_handed_back(&self, Task { id, .. }: Task) -> usize {
        let gives = |fact: &&Fact| match fact {
            Fact::Returned(Op::ShutdownNow, Outcome::Tasks(tasks)) => tasks.contains(&id),
            Fact::Returned(Op::Remove { task }, Outcome::Bool(true)) => *task == id,
            _ => false,
        };
        self.facts.iter().filter(gives).count()
    }

    /// What the task's submission returned.
    pub fn admission(&self, task: Task) -> Status {
        let found = submissions(&self.facts).find(|(other, ..)| other.id == task.id);
        found.expect("the task was submitted").2
    }

    pub fn returned(&self, op: Op, outcome: impl Into<Outcome>) -> bool {
        self.facts.contains(&Fact::Returned(op, outcome.into()))
    }

    /// The tasks in the order they began, in a pool that is `ordered`.
    pub fn order(&self) -> Vec<u32> {
        let turn = |fact: &Fact| match *fact {
            Fact::Turn(task, turn) => Some((turn, task)),
            _ => None,
        };
        let mut turns: Vec<_> = self.facts.iter().filter_map(turn).collect();
        turns.sort_unstable();
        turns.into_iter().map(|(_, task)| task).collect()
    }

    /// When each run of a delayed task began.
    pub fn times(&self, task: Task) -> Vec<Duration> {
        let time = |fact: &Fact| match *fact {
            Fact::At(id, time) if id == task.id => Some(time),
            _ => None,
        };
        let mut times: Vec<_> = self.facts.iter().filter_map(time).collect();
        times.sort_unstable();
        times
    }
}

pub fn all_figures(stats: &Stats) -> (RunState, [usize; 5], [u64; 2]) {
    let sizes = [
        stats.worker_count,
        stats.pool_size,
        stats.active,
        stats.largest,
        stats.queued,
    ];
    (stats.state, sizes, [stats.completed, stats.total])
}

/// Whether the branch has been taken since the race began. It is for `reached` alone: the reduction runs each
/// branch at some time, but not together with each outcome.
pub fn took(branch: Branch) -> bool {
    ledger().branches.contains(&branch)
}
