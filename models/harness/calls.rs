//! The calls that a model makes on its pool.

use std::convert::Infallible;
use std::hash::Hash;

use poolspec::spec::{Op, Outcome, Span, Status, Task};
use poolspec::{
    Admission, Cadence, Canceller, Cause, ConfigError, Job, JoinError, Rejected, ScheduledPool,
    Stats, TaskHandle, TaskId, ThreadPool,
};

use super::ledger::{Fact, ledger, log_call, record};
use super::probe::Probe;
use super::runtime::runtime;
use super::setup::{Behaviour, TICK, duration};
use super::stage::{self, Pool, stage};

pub fn execute(task: Task) {
    call(Op::Execute(task));
}

pub fn submit(task: Task) {
    call(Op::Submit(task));
}

pub fn cancel(task: Task) {
    call(Op::Cancel { task: task.id });
}

pub fn join(task: Task) {
    call(Op::Join { task: task.id });
}

pub fn remove(task: Task) {
    call(Op::Remove { task: task.id });
}

pub fn prestart() {
    call(Op::Prestart);
}

pub fn shutdown() {
    call(Op::Shutdown);
}

pub fn shutdown_now() {
    call(Op::ShutdownNow);
}

/// Waits for as long as it takes.
pub fn await_termination() {
    let timeout = Span::Long;
    assert_eq!(call(Op::AwaitTermination { timeout }), Outcome::Bool(true));
}

/// Drops the pool's last handle, which to the machine is a shutdown and a wait.
pub fn drop_pool() {
    let pool = stage().pool.lock().unwrap().take();
    let timeout = Span::Long;
    let ok = log_call(Op::Shutdown, || {
        drop(pool);
        Status::Ok.into()
    });
    record(Fact::Returned(Op::Shutdown, ok));
    log_call(Op::AwaitTermination { timeout }, || Outcome::Bool(true));
}

/// For a call that the machine does not describe. The execution's history is not judged.
pub fn beyond_the_machine() -> ThreadPool<Probe> {
    ledger().beyond_the_machine = true;
    match current_pool() {
        Some(Pool::Plain(pool)) => pool,
        _ => panic!("the model has no plain pool"),
    }
}

/// The machine has only one short time, so this is beyond it.
pub fn execute_in_two_ticks(task: Task) {
    let task = task.after(Span::Short);
    let job = stage().label(Job::new(move || _ = stage::run(task, None)), task);
    beyond_the_machine().execute_after(2 * TICK, job).unwrap();
    record(Fact::Returned(Op::Execute(task), Status::Queued.into()));
}

pub fn current_pool() -> Option<Pool> {
    stage().pool.lock().unwrap().clone()
}

/// Runs `work`, of which the thread keeps nothing but the result.
pub fn only_result<T: Hash>(work: impl FnOnce() -> T) -> T {
    runtime().enter_call();
    let result = work();
    runtime().leave_call(&|mut hasher| result.hash(&mut hasher));
    result
}

pub fn call(op: Op) -> Outcome {
    let pool = current_pool().expect("the pool has not been dropped");
    let outcome = log_call(op, || only_result(|| pool.call(op)));
    record(Fact::Returned(op, outcome.clone()));
    outcome
}

/// Calls a method that both kinds of pool have.
macro_rules! either {
    ($pool:expr, $method:ident($($argument:expr)?)) => {
        match $pool {
            Pool::Plain(pool) => pool.$method($($argument)?),
            Pool::Scheduled(pool) => pool.$method($($argument)?),
        }
    };
}

impl Pool {
    pub fn stats(&self) -> Stats {
        either!(self, stats())
    }

    pub fn queued(&self) -> Vec<u32> {
        numbers(either!(self, queued()))
    }

    fn call(&self, op: Op) -> Outcome {
        if let Some(figure) = figure(op) {
            return Outcome::Count(figure(self.stats()));
        }
        match (op, self) {
            (Op::Shutdown, _) => done(|| either!(self, shutdown())),
            (Op::ShutdownNow, _) => {
                Outcome::Tasks(numbers(either!(self, shutdown_now()).iter().map(Job::id)))
            }
            (Op::AwaitTermination { timeout }, _) => {
                Outcome::Bool(either!(self, await_termination(duration(timeout))))
            }
            (Op::SetCore { size }, _) => setter(either!(self, set_core_size(size as usize))),
            (Op::IsShutdown, _) => Outcome::Bool(either!(self, is_shutdown())),
            (Op::IsTerminated, _) => Outcome::Bool(either!(self, is_terminated())),
            (Op::Queue, _) => Outcome::Tasks(self.queued()),
            (Op::Cancel { task }, _) => {
                Outcome::Bool(with_handle(task, |it| it.canceller.clone()).cancel())
            }
            (Op::Poll { task }, _) => collect(task, Span::Zero).into(),
            (Op::Join { task }, _) => collect(task, Span::Long).into(),
            (_, Self::Plain(pool)) => call_plain(pool, op),
            (Op::Submit(task), Self::Scheduled(pool)) => schedule(pool, task).into(),
            _ => panic!("a scheduled pool has no {op}"),
        }
    }
}

/// The statistic that `op` asks for, if it asks for one.
pub fn figure(op: Op) -> Option<fn(Stats) -> u32> {
    Some(match op {
        Op::PoolSize => |stats| stats.pool_size as u32,
        Op::Largest => |stats| stats.largest as u32,
        Op::Active => |stats| stats.active as u32,
        Op::Completed => |stats| stats.completed as u32,
        Op::Queued => |stats| stats.queued as u32,
        _ => return None,
    })
}

fn call_plain(pool: &ThreadPool<Probe>, op: Op) -> Outcome {
    match op {
        Op::Execute(task) => {
            let job = Job::with_token(move |token| _ = stage::run(task, Some(token)));
            admit(pool, job, task).into()
        }
        Op::Submit(task) => {
            let (job, handle) = pool.prepare(move |token| stage::run(task, Some(token)));
            keep(task, handle);
            admit(pool, job, task).into()
        }
        Op::Remove { task } => {
            let id = stage().id(task).expect("the task was submitted");
            Outcome::Bool(pool.remove(id).is_some())
        }
        Op::Purge => done(|| _ = pool.purge()),
        Op::Prestart => Outcome::Bool(pool.prestart_core_thread()),
        Op::PrestartAll => Outcome::Count(pool.prestart_all_core_threads() as u32),
        Op::SetMax { size } => setter(pool.set_max_size(size as usize)),
        Op::SetSizes { core, max } => setter(pool.set_sizes(core as usize, max as usize)),
        Op::SetKeepAlive { keep_alive } => setter(pool.set_keep_alive(duration(keep_alive))),
        Op::SetCoreTimeout { allow } => setter(pool.allow_core_timeout(allow)),
        Op::SetPolicy { policy } => done(|| pool.set_policy(policy.into())),
        Op::CoreSize => Outcome::Count(pool.core_size() as u32),
        Op::MaxSize => Outcome::Count(pool.max_size() as u32),
        _ => panic!("no model calls {op} yet"),
    }
}

fn admit(pool: &ThreadPool<Probe>, job: Job, task: Task) -> Status {
    let job = stage().label(job, task);
    let admission = match (task.block, task.delay) {
        (Some(span), _) => pool.execute_timeout(job, duration(span)),
        (None, Span::Zero) => pool.execute(job),
        (None, delay) => pool
            .execute_after(duration(delay), job)
            .map(Admission::Queued),
    };
    admission.map_or_else(refusal, |admission| match admission {
        Admission::Started => Status::Started,
        Admission::Queued(_) => Status::Queued,
        Admission::RanOnCaller => Status::RanOnCaller,
        Admission::Discarded => Status::Discarded,
    })
}

fn schedule(pool: &ScheduledPool<Probe>, task: Task) -> Status {
    let delay = duration(task.delay);
    let cadence = if task.fixed_delay {
        Cadence::FixedDelay
    } else {
        Cadence::FixedRate
    };
    let id = match task.period {
        None => (pool.schedule_with_token(delay, move |token| stage::run(task, Some(token))))
            .map(|handle| keep(task, handle)),
        Some(period) => {
            let work = move |token: &poolspec::Token<'_>| _ = stage::run(task, Some(token));
            (pool.schedule_periodic(delay, cadence(duration(period)), work))
                .map(|handle| keep::<Infallible>(task, handle))
        }
    };
    id.map_or_else(refusal, |id| {
        stage().name(id, task);
        Status::Queued
    })
}

fn refusal(rejected: Rejected) -> Status {
    match rejected.cause() {
        Cause::TimedOut => Status::TimedOut,
        Cause::NoThread(_) => Status::NoThread,
        _ => Status::Rejected,
    }
}

fn done(action: impl FnOnce()) -> Outcome {
    action();
    Status::Ok.into()
}

fn setter(result: Result<(), ConfigError>) -> Outcome {
    result.map_or(Status::Invalid, |()| Status::Ok).into()
}

fn numbers(ids: impl IntoIterator<Item = TaskId>) -> Vec<u32> {
    let number = |id| stage().task(id).expect("a queued task has a name").id;
    ids.into_iter().map(number).collect()
}

/// Waits so long for a task's result. Only one thread may do that at a time.
type Collect = Box<dyn FnMut(Span) -> Status + Send>;

pub struct Handle {
    task: u32,
    canceller: Canceller,
    collect: Option<Collect>,
}

fn keep<T: Send + 'static>(task: Task, handle: TaskHandle<T, Probe>) -> TaskId {
    let (id, canceller) = (handle.id(), handle.canceller());
    let (mut handle, mut status) = (Some(handle), Status::Pending);
    let collect = move |wait| {
        let result = handle.take().map(|handle| match wait {
            Span::Zero => handle.try_join(),
            _ => handle.join_timeout(duration(wait)),
        });
        match result {
            Some(Ok(Ok(_))) => status = Status::Done,
            Some(Ok(Err(JoinError::Panicked(_)))) => status = Status::Panicked,
            Some(Ok(Err(JoinError::Cancelled))) => status = Status::Cancelled,
            Some(Ok(Err(JoinError::Dropped))) => status = Status::Dropped,
            Some(Err(pending)) => handle = Some(pending),
            None => {}
        }
        status
    };
    stage().handles.lock().unwrap().push(Handle {
        task: task.id,
        canceller,
        collect: Some(Box::new(collect)),
    });
    id
}

fn with_handle<T>(task: u32, action: impl FnOnce(&mut Handle) -> T) -> T {
    let stage = stage();
    let mut handles = stage.handles.lock().unwrap();
    let handle = handles.iter_mut().find(|it| it.task == task);
    action(handle.expect("the task was submitted with a handle"))
}

fn collect(task: u32, wait: Span) -> Status {
    let mut collect = with_handle(task, |it| it.collect.take()).expect("one waiter at a time");
    let status = collect(wait);
    with_handle(task, |it| it.collect = Some(collect));
    status
}
