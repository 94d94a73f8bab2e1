//! The machine: Doug Lea's algorithm as a pure transition system.
//!
//! The state is a [`Shared`] part and one [`Local`] for each thread. [`Machine::steps`] lists what
//! one thread can do next. A [`Step`] makes one access to the shared part, or is one event that a
//! history can show, and carries the id of its rule. Where a pool has a choice, or a hole has
//! several sound repairs, there are several steps.
//!
//! Each file holds the steps of one chapter of the specification.

mod admission;
mod fetching;
mod handles;
mod lifecycle;
mod local;
mod queues;
mod reconfiguration;
mod rejection;
mod repairs;
mod running;
mod scheduling;
mod shared;
mod shutdown;
mod starting;
mod statistics;
mod step;
mod workers;

use rustc_hash::FxHashMap;

#[cfg(test)]
pub(crate) use handles::Handle;
pub(crate) use local::{Local, Pc};
pub use repairs::{Repair, Repairs};
pub(crate) use shared::{Edit, Effect, Entry, Pool, RunState, Shared};
pub(crate) use statistics::Counts;
pub(crate) use step::{Pace, Reply, Signal, Step};

use super::{Config, Op, Reported, Task, TaskId};
use step::Turn;

/// A task, and what the calls of the whole run do with it.
#[derive(Clone, Copy, Debug, Default)]
struct Known {
    task: Task,
    has_handle: bool,
    /// Some call looks at its handle. Other handles are left out of the state.
    watched: bool,
}

/// What a run can tell apart. State that it cannot is left out, which keeps searches small.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Detail {
    /// Threads are held.
    pub holds: bool,
    /// Rest is judged, so it matters who has been woken.
    pub wake_ups: bool,
    /// A task says that it was not interrupted.
    pub interrupts: bool,
    /// An attempt to create a thread may fail.
    pub thread_failures: bool,
    /// A thread may fail to start once it is registered.
    pub spawn_failures: bool,
    /// A hook may panic.
    pub hook_failures: bool,
}

/// The machine for one pool and one set of calls.
#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub config: Config,
    pub repairs: Repairs,
    pub detail: Detail,
    reports: Vec<Reported>,
    tasks: FxHashMap<TaskId, Known>,
    has_setters: bool,
    has_shutdown: bool,
    has_statistics: bool,
}

impl Machine {
    pub fn new<'a>(
        config: Config,
        repairs: Repairs,
        detail: Detail,
        reports: &[Reported],
        calls: impl Iterator<Item = &'a Op>,
    ) -> Self {
        let mut tasks = FxHashMap::<TaskId, Known>::default();
        let (mut has_setters, mut has_shutdown, mut has_statistics) = (false, false, false);
        for op in calls {
            if let Some(&task) = op.submitted() {
                let known = tasks.entry(task.id).or_default();
                known.task = task;
                known.has_handle = config.scheduled || matches!(op, Op::Submit(_));
            }
            if let Op::Cancel { task } | Op::Poll { task } | Op::Join { task } = op {
                tasks.entry(*task).or_default().watched = true;
            }
            has_setters |= reconfiguration::Change::of(op).is_some();
            has_shutdown |= matches!(op, Op::Shutdown | Op::ShutdownNow);
            has_statistics |= statistics::needs_tallies(op);
        }
        let reports = reports.to_vec();
        Self {
            config,
            repairs,
            detail,
            reports,
            tasks,
            has_setters,
            has_shutdown,
            has_statistics,
        }
    }

    pub fn task(&self, id: TaskId) -> &Task {
        &self.known(id).task
    }

    fn known(&self, id: TaskId) -> &Known {
        &self.tasks[&id]
    }

    /// Whether a worker may take the task and then pass over it unseen.
    pub fn may_be_skipped(&self, id: TaskId) -> bool {
        self.config.scheduled || self.known(id).watched
    }

    /// A client that has just made this call.
    pub fn call(&self, op: &Op, pool: &Pool) -> Local {
        let task = op.submitted().map(|task| task.id).or(op.target());
        let pc = match *op {
            Op::Execute(_) | Op::Submit(_) => admission::Admit::Begin.into(),
            Op::Cancel { .. } => handles::Handling::Cancel.into(),
            Op::Poll { .. } => handles::Handling::Poll.into(),
            Op::Join { .. } => handles::Handling::Join.into(),
            Op::Remove { .. } => queues::Remove::ForClient.into(),
            Op::Purge => queues::Sweep::Look(queues::Chaff::Cancelled).into(),
            Op::Shutdown => shutdown::Shut::Down.into(),
            Op::ShutdownNow => shutdown::Shut::Stop.into(),
            Op::AwaitTermination { timeout } => shutdown::Shut::BeginAwait(timeout).into(),
            Op::Prestart => starting::Purpose::Prestart.into(),
            Op::PrestartAll => starting::Purpose::PrestartAll { started: 0 }.into(),
            _ => match reconfiguration::Change::of(op) {
                Some(change) => reconfiguration::Set::Validate(change).into(),
                None => statistics::Ask::begin(op, pool).into(),
            },
        };
        Local::client(pc, task)
    }

    /// Appends the steps that the thread can take.
    pub fn steps(&self, shared: &Shared, me: &Local, out: &mut Vec<Step>) {
        let first = out.len();
        let mut turn = Turn {
            machine: self,
            shared,
            pool: &shared.pool,
            me,
            out,
        };
        match me.pc {
            Pc::Idle | Pc::Gone => {}
            Pc::Return(rule, reply) => turn.reply(rule, reply),
            Pc::Admit(at) => turn.admit(at),
            Pc::Reject(at) => turn.reject(at),
            Pc::Add(at, purpose) => turn.add_worker(at, purpose),
            Pc::Fetch(at) => turn.get_task(at),
            Pc::Run(at) => turn.run_task(at),
            Pc::Life(at) => turn.live(at),
            Pc::Remove(why) => turn.remove(why),
            Pc::Sweep(at) => turn.sweep(at),
            Pc::Terminate(at) => turn.try_terminate(at),
            Pc::Shut(at) => turn.shut(at),
            Pc::Set(at) => turn.set(at),
            Pc::Ask(at) => turn.ask(at),
            Pc::Handling(at) => turn.handle(at),
            Pc::Repeat(at) => turn.repeat(at),
        }
        if !self.detail.holds {
            out[first..]
                .iter_mut()
                .for_each(|step| step.next.passed = None);
        }
    }

    /// Whether the thread's next step neither writes, nor reads anything that can change. When it
    /// takes that step then makes no difference to any other thread.
    pub fn is_private(&self, me: &Local) -> bool {
        let fixed = !self.has_setters;
        match me.pc {
            Pc::Return(..) => true,
            Pc::Admit(at) => fixed && at.reads_only_settings(),
            Pc::Reject(at) => at.is_private(fixed),
            Pc::Add(at, _) => at.is_private(fixed),
            Pc::Fetch(at) => at.is_private(fixed, self.config.queue),
            Pc::Run(at) => at.is_private(self, self.known(me.task)),
            Pc::Life(at) => at.is_private(fixed, self.has_statistics),
            Pc::Terminate(at) => at == lifecycle::Terminate::Hook,
            Pc::Shut(shutdown::Shut::Finish) => true,
            Pc::Shut(shutdown::Shut::Revive | shutdown::Shut::BeginAwait(_)) => {
                !self.detail.thread_failures
            }
            _ => false,
        }
    }

    /// Whether the thread's next step reads only the run state, and would do the same in any state
    /// that is still to come (LIFE-2). It is then as good as private.
    pub fn is_foregone(&self, pool: &Pool, me: &Local) -> bool {
        use {admission::Admit, rejection::Reject, starting::Add};
        let settled_from = match me.pc {
            Pc::Terminate(lifecycle::Terminate::Look) if !self.has_shutdown => RunState::Running,
            Pc::Terminate(lifecycle::Terminate::Look) => RunState::Tidying,
            Pc::Add(Add::Gate, purpose) if purpose.has_first_task() => RunState::Shutdown,
            Pc::Admit(Admit::Reread) | Pc::Reject(Reject::CallerRuns | Reject::DiscardOldest) => {
                RunState::Shutdown
            }
            Pc::Add(Add::Gate | Add::Register, _)
            | Pc::Fetch(fetching::Fetch::Look { .. })
            | Pc::Life(workers::Life::Minimum) => RunState::Stop,
            _ => return false,
        };
        pool.ctl.state >= settled_from
    }

    /// Whether a thread at a private place may be seen to leave it.
    pub fn may_show(&self, me: &Local) -> bool {
        match me.pc {
            Pc::Admit(_) | Pc::Fetch(_) | Pc::Shut(_) => false,
            Pc::Reject(at) => matches!(at, rejection::Reject::Report(..)),
            Pc::Add(at, _) => at == starting::Add::Factory,
            Pc::Life(at) => matches!(at, workers::Life::Born | workers::Life::End),
            Pc::Run(at) => at.may_show(self),
            _ => true,
        }
    }
}
