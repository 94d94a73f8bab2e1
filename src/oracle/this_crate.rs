//! The `self` adapter: this crate's executor, through its public API alone.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};

use super::process::lock;
use super::{Hello, Probe, Subject};
use crate::queue::{Fifo, Polled, TaskQueue};
use crate::spec::{self, Config, Op, Outcome, Point, Reported, Span, Status, Task};
use crate::{
    Admission, Builder, Cadence, Canceller, Cause, Job, JoinError, Queue, Rejected, RunState,
    ScheduledPool, TaskHandle, TaskId, ThreadPool, ThreadSpec, Token,
};

pub(super) fn hello() -> Hello {
    let lacking = ["misuse", "fault:spawn", "scheduled_in_full", "hold:expired"];
    let all = super::Abilities::all();
    let can: Vec<_> = all.iter().filter(|word| !lacking.contains(word)).collect();
    Hello::new(
        concat!("poolspec ", env!("CARGO_PKG_VERSION")),
        &can.join(" "),
        Reported::ALL,
    )
}

/// The scenario's number for each of the executor's task ids.
#[derive(Default)]
struct Numbers {
    known: Mutex<HashMap<TaskId, spec::TaskId>>,
    added: Condvar,
}

impl Numbers {
    fn add(&self, id: TaskId, number: spec::TaskId) {
        lock(&self.known).insert(id, number);
        self.added.notify_all();
    }

    /// A scheduled task's id is known only once it is queued, so this may wait for its submitter.
    fn of(&self, id: TaskId) -> spec::TaskId {
        let known = self
            .added
            .wait_while(lock(&self.known), |known| !known.contains_key(&id));
        known.unwrap_or_else(PoisonError::into_inner)[&id]
    }

    fn id(&self, number: spec::TaskId) -> TaskId {
        let known = lock(&self.known);
        *known
            .iter()
            .find(|(_, it)| **it == number)
            .expect("the task was submitted")
            .0
    }

    fn list(&self, ids: impl IntoIterator<Item = TaskId>) -> Outcome {
        Outcome::Tasks(ids.into_iter().map(|id| self.of(id)).collect())
    }
}

type Awaited = Pin<Box<dyn Future<Output = Status> + Send>>;

/// A task's handle, made so that many clients can look at it many times.
struct Handle {
    canceller: Canceller,
    result: Mutex<(Status, Awaited)>,
    joiners: Arc<Joiners>,
}

#[derive(Default)]
struct Joiners(Mutex<Vec<Thread>>);

impl Wake for Joiners {
    fn wake(self: Arc<Self>) {
        lock(&self.0).iter().for_each(Thread::unpark);
    }
}

impl Handle {
    fn new<T: Send + 'static>(handle: TaskHandle<T>) -> Arc<Self> {
        let canceller = handle.canceller();
        let result = Box::pin(async {
            match handle.await {
                Ok(_) => Status::Done,
                Err(JoinError::Panicked(_)) => Status::Panicked,
                Err(JoinError::Cancelled) => Status::Cancelled,
                Err(JoinError::Dropped) => Status::Dropped,
            }
        });
        Arc::new(Self {
            canceller,
            result: Mutex::new((Status::Pending, result)),
            joiners: Arc::default(),
        })
    }

    fn poll(&self) -> Status {
        let waker = Arc::clone(&self.joiners).into();
        let (status, future) = &mut *lock(&self.result);
        if *status == Status::Pending
            && let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker))
        {
            *status = result;
        }
        *status
    }

    fn join(&self) -> Status {
        lock(&self.joiners.0).push(thread::current());
        while self.poll() == Status::Pending {
            thread::park();
        }
        self.poll()
    }
}

enum Pool {
    Plain(ThreadPool),
    Scheduled(ScheduledPool),
}

/// Makes a call that both kinds of pool have.
macro_rules! either {
    ($pool:expr, $($call:tt)+) => {
        match &$pool {
            Pool::Plain(pool) => pool.$($call)+,
            Pool::Scheduled(pool) => pool.$($call)+,
        }
    };
}

pub(super) struct Adapter {
    pool: Pool,
    probe: Probe,
    numbers: Arc<Numbers>,
    handles: Mutex<HashMap<spec::TaskId, Arc<Handle>>>,
}

impl Adapter {
    pub fn new(config: &Config, probe: Probe) -> Self {
        let numbers = Arc::default();
        let builder = observed(&probe, &numbers)
            .core_size(config.core as usize)
            .max_size(config.max as usize)
            .keep_alive(probe.duration(config.keep_alive))
            .allow_core_timeout(config.core_timeout)
            .policy(config.policy.into());
        let pool = if config.scheduled {
            ScheduledPool::with(builder, config.into()).map(Pool::Scheduled)
        } else {
            builder
                .queue(queue(config.queue, &probe))
                .build()
                .map(Pool::Plain)
        };
        let pool = pool.expect("the oracle sends only valid settings");
        Self {
            pool,
            probe,
            numbers,
            handles: Mutex::default(),
        }
    }

    fn plain(&self) -> &ThreadPool {
        match &self.pool {
            Pool::Plain(pool) => pool,
            Pool::Scheduled(_) => unreachable!("scheduled_in_full is not declared"),
        }
    }

    fn handle(&self, task: spec::TaskId) -> Arc<Handle> {
        Arc::clone(&lock(&self.handles)[&task])
    }

    fn keep<T: Send + 'static>(&self, task: Task, handle: TaskHandle<T>) {
        self.numbers.add(handle.id(), task.id);
        lock(&self.handles).insert(task.id, Handle::new(handle));
    }

    fn submit(&self, task: Task, with_handle: bool) -> Result<Status, Rejected> {
        let probe = self.probe.clone();
        let body = move |token: &Token<'_>| {
            Probe::fail_unless(probe.run(task.id, || Some(token.is_interrupted())));
        };
        let duration = |span| self.probe.duration(span);
        let delay = duration(task.delay);
        let pool = match (&self.pool, task.period.map(duration)) {
            (Pool::Plain(pool), _) => pool,
            (Pool::Scheduled(pool), None) => {
                self.keep(task, pool.schedule_with_token(delay, body)?);
                return Ok(Status::Queued);
            }
            (Pool::Scheduled(pool), Some(period)) => {
                let cadence = if task.fixed_delay {
                    Cadence::FixedDelay
                } else {
                    Cadence::FixedRate
                };
                self.keep(task, pool.schedule_periodic(delay, cadence(period), body)?);
                return Ok(Status::Queued);
            }
        };
        let job = if with_handle {
            let (job, handle) = pool.prepare(body);
            self.keep(task, handle);
            job
        } else {
            Job::with_token(body)
        };
        let job = job.with_priority(task.priority.into());
        self.numbers.add(job.id(), task.id);
        let admission = match task.block {
            Some(Span::Long) => pool.execute_blocking(job),
            Some(span) => pool.execute_timeout(job, duration(span)),
            None if delay.is_zero() => pool.execute(job),
            None => pool.execute_after(delay, job).map(Admission::Queued),
        };
        Ok(match admission? {
            Admission::Started => Status::Started,
            Admission::Queued(_) => Status::Queued,
            Admission::RanOnCaller => Status::RanOnCaller,
            Admission::Discarded => Status::Discarded,
        })
    }
}

impl Subject for Adapter {
    fn call(&self, op: Op) -> Outcome {
        let set = |result: Result<(), _>| result.map_or(Status::Invalid, |()| Status::Ok).into();
        let count = |count: usize| Outcome::Count(count as u32);
        let duration = |span| self.probe.duration(span);
        let stats = || either!(self.pool, stats());
        match op {
            Op::Execute(task) | Op::Submit(task) => {
                let result = self.submit(task, matches!(op, Op::Submit(_)));
                Outcome::Status(result.unwrap_or_else(|rejected| match rejected.cause() {
                    Cause::TimedOut => Status::TimedOut,
                    Cause::NoThread(_) => Status::NoThread,
                    _ => Status::Rejected,
                }))
            }
            Op::Cancel { task } => Outcome::Bool(self.handle(task).canceller.cancel()),
            Op::Poll { task } => self.handle(task).poll().into(),
            Op::Join { task } => self.handle(task).join().into(),
            Op::Remove { task } => {
                Outcome::Bool(self.plain().remove(self.numbers.id(task)).is_some())
            }
            Op::Purge => {
                self.plain().purge();
                Status::Ok.into()
            }
            Op::Shutdown => {
                either!(self.pool, shutdown());
                Status::Ok.into()
            }
            Op::ShutdownNow => self
                .numbers
                .list(either!(self.pool, shutdown_now()).iter().map(Job::id)),
            Op::AwaitTermination { timeout } => {
                Outcome::Bool(either!(self.pool, await_termination(duration(timeout))))
            }
            Op::Prestart => Outcome::Bool(self.plain().prestart_core_thread()),
            Op::PrestartAll => count(self.plain().prestart_all_core_threads()),
            Op::SetCore { size } => set(either!(self.pool, set_core_size(size as usize))),
            Op::SetMax { size } => set(self.plain().set_max_size(size as usize)),
            Op::SetSizes { core, max } => set(self.plain().set_sizes(core as usize, max as usize)),
            Op::SetKeepAlive { keep_alive } => {
                set(self.plain().set_keep_alive(duration(keep_alive)))
            }
            Op::SetCoreTimeout { allow } => set(self.plain().allow_core_timeout(allow)),
            Op::SetPolicy { policy } => {
                self.plain().set_policy(policy.into());
                Status::Ok.into()
            }
            Op::IsShutdown => Outcome::Bool(either!(self.pool, is_shutdown())),
            Op::IsTerminated => Outcome::Bool(either!(self.pool, is_terminated())),
            Op::IsTerminating => Outcome::Bool(!matches!(
                either!(self.pool, state()),
                RunState::Running | RunState::Terminated
            )),
            Op::HasKeepAlive { keep_alive } => {
                Outcome::Bool(self.plain().keep_alive() == duration(keep_alive))
            }
            Op::CoreTimeout => Outcome::Bool(self.plain().allows_core_timeout()),
            Op::CoreSize => count(self.plain().core_size()),
            Op::MaxSize => count(self.plain().max_size()),
            Op::PoolSize => count(stats().pool_size),
            Op::Largest => count(stats().largest),
            Op::Active => count(stats().active),
            Op::Completed => count(stats().completed as usize),
            Op::Total => count(stats().total as usize),
            Op::Queued => count(stats().queued),
            Op::Queue => self.numbers.list(either!(self.pool, queued())),
            Op::Misuse { .. } => unreachable!("misuse is not declared"),
        }
    }

    fn dispose(&self) {
        either!(self.pool, shutdown_now());
    }
}

/// A builder whose thread factory and hooks report to `probe`.
fn observed(probe: &Probe, numbers: &Arc<Numbers>) -> Builder {
    let [factory, before, after, dropped, terminated] = [(); 5].map(|()| probe.clone());
    let [before_numbers, after_numbers, dropped_numbers] = [(); 3].map(|()| Arc::clone(numbers));
    ThreadPool::builder()
        .thread_factory(move || {
            let thread = factory.new_thread().ok_or(io::ErrorKind::OutOfMemory)?;
            let (start, stop) = (factory.clone(), factory.clone());
            Ok(ThreadSpec::new()
                .on_start(move || start.thread_started(thread))
                .on_stop(move || stop.thread_ended()))
        })
        .before_execute(move |id| Probe::fail_unless(before.before_hook(before_numbers.of(id))))
        .after_execute(move |id, panic| {
            Probe::fail_unless(after.after_hook(after_numbers.of(id), panic.is_some()))
        })
        .on_discard(move |id| dropped.dropped(dropped_numbers.of(id)))
        .on_terminated(move || Probe::fail_unless(terminated.terminated_hook()))
}

fn queue(kind: spec::Queue, probe: &Probe) -> Queue {
    let watched = |capacity| Queue::custom(Watched(Fifo::new(capacity), probe.clone()));
    match kind {
        spec::Queue::Unbounded if probe.has_holds() => watched(usize::MAX),
        spec::Queue::Bounded(capacity) if probe.has_holds() => watched(capacity as usize),
        other => other.into(),
    }
}

/// The FIFO queue, with a place to hold a thread before and after each operation.
struct Watched(Fifo, Probe);

impl Watched {
    fn between<T>(&self, before: Point, after: Point, operation: impl FnOnce(&Fifo) -> T) -> T {
        self.1.pause(before);
        let result = operation(&self.0);
        self.1.pause(after);
        result
    }
}

impl TaskQueue for Watched {
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.between(Point::BeforeOffer, Point::AfterOffer, |queue| {
            queue.offer(job)
        })
    }

    fn poll(&self) -> Polled {
        self.1.pause(Point::BeforeTake);
        let polled = self.0.poll();
        self.1.pause(if matches!(polled, Polled::Ready(_)) {
            Point::AfterTake
        } else {
            Point::Any
        });
        polled
    }

    fn evict(&self) -> Option<Job> {
        self.between(Point::BeforePoll, Point::AfterPoll, Fifo::evict)
    }

    fn remove(&self, id: TaskId) -> Option<Job> {
        self.between(Point::BeforeRemove, Point::AfterRemove, |queue| {
            queue.remove(id)
        })
    }

    fn is_empty(&self) -> bool {
        self.between(Point::BeforeIsEmpty, Point::AfterIsEmpty, Fifo::is_empty)
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        self.0.extract(select)
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn restore(&self, job: Job) -> Result<(), Job> {
        self.0.restore(job)
    }
}
