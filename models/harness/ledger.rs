//! What has happened in the current execution. Writing here is no step of the model.

use std::hash::Hash;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use poolspec::spec::{Event, Header, Op, Outcome, TaskId, Thread};

use super::runtime::runtime;

/// Something that happened, with no word of when or on which thread. Invariants read only these,
/// so executions that differ in the order of unrelated events need not be told apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    Returned(Op, Outcome),
    Began(TaskId),
    /// The task was the n-th to begin, counting from 0.
    Turn(TaskId, u64),
    /// A delayed task began at this time.
    At(TaskId, Duration),
    Interrupted(TaskId),
    Ended(TaskId),
    Dropped(TaskId),
    Released(TaskId),
    /// A worker has finished with some task.
    Completed,
    Terminated,
    WorkerStarted,
    WorkerExited,
    ThreadFailed,
    ClientFinished,
}

/// A branch of the executor, seen through the backend or the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// A slot was not taken because the count had changed.
    InnerRetry,
    /// A slot was not taken because the run state had changed.
    OuterRetry,
    /// A slot was not freed because the word had changed.
    RetireRetry,
    /// The run state was not advanced because the word had changed.
    AdvanceRetry,
    /// A task was removed from a watched queue by its id.
    TakenBack,
    /// A client's call started a thread.
    ClientAddedWorker,
    /// A worker started a thread.
    WorkerAddedWorker,
    /// A client unparked a thread.
    ClientWoke,
    /// A worker unparked a thread.
    WorkerWoke,
    /// The terminated hook ran in a client's call.
    ClientTerminated,
    /// The terminated hook ran on a worker.
    WorkerTerminated,
}

/// One operation of the backend, with the number of events before it.
pub type Step = (usize, Thread, String);

#[derive(Default)]
pub struct Ledger {
    pub header: Option<Header>,
    /// The history, for the machine.
    pub events: Vec<Event>,
    pub steps: Vec<Step>,
    pub facts: Vec<Fact>,
    pub branches: Vec<Branch>,
    /// The execution made a call that the machine does not describe.
    pub beyond_the_machine: bool,
    pub expects_ctl: bool,
    /// The most workers that the control word may count.
    pub worker_limit: u32,
    /// By the runtime's number: the thread's own name, then one for each call that it is in.
    names: Vec<Vec<Thread>>,
}

pub static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(Mutex::default);

/// Take no step of the model while holding this.
pub fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_names<T>(action: impl FnOnce(u32, &mut Vec<Thread>) -> T) -> T {
    let number = runtime().current();
    let names = &mut ledger().names;
    if names.len() <= number {
        names.resize(number + 1, Vec::new());
    }
    action(number as u32, &mut names[number])
}

pub fn introduce(role: fn(u32) -> Thread) {
    with_names(|number, names| names.push(role(number)));
}

pub fn me() -> Thread {
    with_names(|_, names| *names.last().expect("every thread is introduced"))
}

/// Logs a call around `call`. One made from a task or a hook goes under a client name of its own.
pub fn log_call(op: Op, call: impl FnOnce() -> Outcome) -> Outcome {
    let thread = with_names(|number, names| {
        let nested = Thread::Client(100 * names.len() as u32 + number);
        names.push(match names[..] {
            [client @ Thread::Client(_)] => client,
            _ => nested,
        });
        names[names.len() - 1]
    });
    log(Event::Call { thread, op });
    let outcome = call();
    let result = outcome.clone();
    log(Event::Return { thread, result });
    with_names(|_, names| names.pop());
    outcome
}

pub fn log(event: Event) {
    ledger().events.push(event);
}

pub fn record(fact: Fact) {
    runtime().record(&|mut hasher| fact.hash(&mut hasher));
    ledger().facts.push(fact);
}

/// The facts so far. Call it only while no other thread can run.
pub fn facts() -> Vec<Fact> {
    runtime().read_facts();
    ledger().facts.clone()
}

pub fn note_branch(branch: Branch) {
    ledger().branches.push(branch);
}

/// Notes one branch or the other, by the kind of thread that is running.
pub fn note_branch_of(client: Branch, worker: Branch) {
    match with_names(|_, names| names.first().copied()) {
        Some(Thread::Worker(_)) => note_branch(worker),
        _ => note_branch(client),
    }
}

pub fn note_step(step: String) {
    let thread = me();
    let mut ledger = ledger();
    let events = ledger.events.len();
    ledger.steps.push((events, thread, step));
}
