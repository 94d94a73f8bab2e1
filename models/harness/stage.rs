//! The pool of the current execution, with hooks and tasks that report to the ledger.

use std::hash::Hash;
use std::io;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use poolspec::queue::{Fifo, Polled, TaskQueue};
use poolspec::spec::{self, Creation, Event, Header, Reported, Span, Task};
use poolspec::sync::{Atomic, Backend, Time};
use poolspec::{Builder, Job, Policy, Queue, ScheduledPool, TaskId, ThreadPool, ThreadSpec, Token};

use super::calls::Handle;
use super::ledger::{Branch, Fact, ledger, log, me, note_branch, note_branch_of, record};
use super::probe::{Probe, ProbedAtomic};
use super::runtime::runtime;
use super::setup::{GATES, Setup, duration};

#[derive(Clone)]
pub enum Pool {
    Plain(ThreadPool<Probe>),
    Scheduled(ScheduledPool<Probe>),
}

/// Where the making of a thread can fail.
#[derive(Clone, Copy)]
pub enum Fault {
    Factory,
    Spawn,
    StartUp,
}

/// Whatever racing threads tell each other here goes through an atomic of the model's. The plain
/// mutexes hold what one thread sets up for later.
pub struct Stage {
    pub setup: Setup,
    pub pool: Mutex<Option<Pool>>,
    pub handles: Mutex<Vec<Handle>>,
    tasks: Mutex<Vec<(TaskId, Task)>>,
    /// How many more times each fault strikes.
    faults: [ProbedAtomic<u64>; 3],
    gates: [Gate; GATES],
    turns: ProbedAtomic<u64>,
    periodic_runs: ProbedAtomic<u64>,
}

static STAGE: Mutex<Option<Arc<Stage>>> = Mutex::new(None);

pub fn stage() -> Arc<Stage> {
    let stage = STAGE.lock().unwrap().clone();
    stage.expect("the model has started a pool")
}

pub fn clear() {
    let stage = STAGE.lock().unwrap().take();
    drop(stage);
}

pub fn build(setup: Setup) {
    let config = setup.config;
    let stage = Arc::new(Stage {
        setup,
        pool: Mutex::default(),
        handles: Mutex::default(),
        tasks: Mutex::default(),
        faults: std::array::from_fn(|_| Atomic::new(0)),
        gates: std::array::from_fn(|_| Gate(Atomic::new(Gate::SHUT))),
        turns: Atomic::new(0),
        periodic_runs: Atomic::new(0),
    });
    *STAGE.lock().unwrap() = Some(Arc::clone(&stage));

    // A scheduled task can reach a hook before its id is known.
    let reported = |kind: &&Reported| !config.scheduled || **kind != Reported::Hooks;
    let reports: Vec<_> = Reported::ALL.iter().filter(reported).copied().collect();
    {
        let mut ledger = ledger();
        ledger.header = Some(Header::new(config, &reports));
        ledger.worker_limit = setup.worker_limit;
        ledger.expects_ctl = true;
    }

    let builder = Builder::new()
        .core_size(config.core as usize)
        .max_size(config.max as usize)
        .keep_alive(duration(config.keep_alive))
        .allow_core_timeout(config.core_timeout)
        .thread_factory(make_thread)
        .before_execute(before_hook)
        .after_execute(|id, panic| after_hook(id, panic.is_some()))
        .on_discard(discard_hook)
        .on_terminated(terminated_hook);
    let pool = if config.scheduled {
        ScheduledPool::with(builder, (&config).into()).map(Pool::Scheduled)
    } else {
        let policy = setup.in_policy.map_or(config.policy.into(), |action| {
            Policy::custom(move |rejected, _| {
                action();
                Err(rejected)
            })
        });
        (builder.queue(queue(setup)).policy(policy).build()).map(Pool::Plain)
    };
    *stage.pool.lock().unwrap() = Some(pool.expect("the model's settings are valid"));
}

fn queue(setup: Setup) -> Queue {
    match setup.config.queue {
        spec::Queue::Unbounded if setup.watched => Queue::custom(Watched(Fifo::new(usize::MAX))),
        other => other.into(),
    }
}

struct Watched(Fifo<Probe>);

impl TaskQueue for Watched {
    fn offer(&self, job: Job) -> Result<(), Job> {
        self.0.offer(job)
    }
    fn poll(&self) -> Polled {
        self.0.poll()
    }
    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        self.0.extract(select)
    }
    fn len(&self) -> usize {
        self.0.len()
    }
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
    fn remove(&self, id: TaskId) -> Option<Job> {
        self.0
            .remove(id)
            .inspect(|_| note_branch(Branch::TakenBack))
    }
}

impl Stage {
    pub fn name(&self, id: TaskId, task: Task) {
        self.tasks.lock().unwrap().push((id, task));
    }

    pub fn label(&self, job: Job, task: Task) -> Job {
        runtime().label(&|mut hasher| job.hash(&mut hasher), task.id);
        self.name(job.id(), task);
        job.with_priority(task.priority.into())
    }

    pub fn task(&self, id: TaskId) -> Option<Task> {
        let tasks = self.tasks.lock().unwrap();
        tasks.iter().find(|it| it.0 == id).map(|it| it.1)
    }

    pub fn id(&self, number: u32) -> Option<TaskId> {
        let tasks = self.tasks.lock().unwrap();
        tasks.iter().find(|it| it.1.id == number).map(|it| it.0)
    }

    fn hooked_task(&self, id: TaskId) -> Option<Task> {
        self.task(id).filter(|_| !self.setup.config.scheduled)
    }

    fn strikes(&self, fault: Fault) -> bool {
        let left = &self.faults[fault as usize];
        let mut times = left.load();
        while times > 0 {
            match left.compare_exchange(times, times - 1) {
                Ok(_) => break,
                Err(newer) => times = newer,
            }
        }
        if times > 0 {
            record(Fact::ThreadFailed);
        }
        times > 0
    }
}

/// Makes the next so many threads fail at that point.
pub fn fail_threads(fault: Fault, times: u64) {
    stage().faults[fault as usize].store(times);
}

/// Unwinds without calling the panic hook, which takes any panic for a broken invariant.
pub fn panic_if(planned: bool) {
    if planned {
        resume_unwind(Box::new("planned"));
    }
}

fn make_thread() -> io::Result<ThreadSpec> {
    let (thread, refused) = (me(), stage().strikes(Fault::Factory));
    let result = if refused {
        Creation::Refused
    } else {
        Creation::Ok
    };
    log(Event::Factory { thread, result });
    if refused {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    note_branch_of(Branch::ClientAddedWorker, Branch::WorkerAddedWorker);
    Ok(ThreadSpec::new().on_start(|| {
        record(Fact::WorkerStarted);
        let (thread, failed) = (me(), stage().strikes(Fault::StartUp));
        log(Event::ThreadStart { thread, failed });
        panic_if(failed);
    }))
}

pub fn spawn_fails() -> bool {
    let fails = stage().strikes(Fault::Spawn);
    if fails {
        log(Event::SpawnFailed { thread: me() });
    }
    fails
}

pub fn worker_exits() {
    log(Event::ThreadExit { thread: me() });
    record(Fact::WorkerExited);
}

fn before_hook(id: TaskId) {
    if let Some(task) = stage().hooked_task(id) {
        let (thread, task, failed) = (me(), task.id, task.before_fails);
        log(Event::Before {
            thread,
            task,
            failed,
        });
        if failed {
            record(Fact::Completed);
        }
        panic_if(failed);
    }
}

fn after_hook(id: TaskId, error: bool) {
    record(Fact::Completed);
    if let Some(task) = stage().hooked_task(id) {
        let (thread, task, failed) = (me(), task.id, task.after_fails);
        log(Event::After {
            thread,
            task,
            error,
            failed,
        });
        panic_if(failed);
    }
}

fn discard_hook(id: TaskId) {
    let task = stage().task(id).expect("a dropped task has a name").id;
    log(Event::Dropped { thread: me(), task });
    record(Fact::Dropped(task));
    (stage().setup.in_discard_hook)();
}

fn terminated_hook() {
    let thread = me();
    log(Event::Terminated {
        thread,
        failed: false,
    });
    record(Fact::Terminated);
    note_branch_of(Branch::ClientTerminated, Branch::WorkerTerminated);
    (stage().setup.in_terminated_hook)();
}

/// The body of every task. Gives the task's number.
pub fn run(task: Task, token: Option<&Token<'_>>) -> u32 {
    let (stage, thread, id) = (stage(), me(), task.id);
    log(Event::Start {
        thread,
        task: id,
        interrupted: None,
    });
    record(Fact::Began(id));
    if stage.setup.ordered {
        record(Fact::Turn(id, stage.turns.fetch_add(1)));
    }
    if task.delay != Span::Zero || task.period.is_some() {
        record(Fact::At(id, Probe::now().since(Time::ZERO)));
    }
    if task.period.is_some() {
        assert_eq!(stage.periodic_runs.fetch_add(1), 0, "t{id} overlaps itself");
    }
    (stage.setup.in_task)(id);
    let sleeper = token.filter(|_| task.interruptible);
    let interrupted = sleeper.map(|token| token.sleep(Duration::MAX).is_err());
    if interrupted == Some(true) {
        record(Fact::Interrupted(id));
    } else if task.gated {
        stage.gates[id as usize].pass();
    }
    if task.period.is_some() {
        stage.periodic_runs.fetch_sub(1);
    }
    let failed = task.fails;
    log(Event::Finish {
        thread,
        task: id,
        failed,
        interrupted,
    });
    record(Fact::Ended(id));
    panic_if(failed);
    id
}

/// Waits at the gate of a task that will not run.
pub fn await_release(task: Task) {
    stage().gates[task.id as usize].pass();
}

/// Lets a held task go on.
pub fn release(task: Task) {
    log(Event::Release { task: task.id });
    record(Fact::Released(task.id));
    stage().gates[task.id as usize].open();
}

/// Shut, open, or holding the thread whose number is its value less `WAITER`.
struct Gate(ProbedAtomic<u64>);

impl Gate {
    const SHUT: u64 = 0;
    const OPEN: u64 = 1;
    const WAITER: u64 = 2;

    fn pass(&self) {
        let me = Self::WAITER + Probe::current() as u64;
        if self.0.compare_exchange(Self::SHUT, me).is_ok() {
            Probe::park(Time::NEVER);
            while self.0.load() != Self::OPEN {
                Probe::park(Time::NEVER);
            }
        }
    }

    fn open(&self) {
        if let Err(waiter) = self.0.compare_exchange(Self::SHUT, Self::OPEN) {
            self.0.store(Self::OPEN);
            runtime().unpark((waiter - Self::WAITER) as usize);
        }
    }
}
