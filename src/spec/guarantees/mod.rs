//! The guarantees: what any pool owes its users, whatever its design.
//!
//! A [`Ledger`] knows nothing of the machine. It follows events, so that one statement serves both
//! a recorded history and every run of the machine. It objects only to what is certain.

mod calls;
mod rest;
mod sizes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::Rule::{Gua1, Gua2, Gua3, Gua5, Gua7, Gua9, Gua11, Sch1};
use super::{
    Config, Event, Header, Op, Policy, Queue, Reported, Rule, Span, Status, Task, TaskId, Thread,
};
use sizes::Size;

/// A guarantee that has been broken.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Breach {
    pub rule: Rule,
    pub what: String,
}

type Judgement = Result<(), Breach>;

macro_rules! require {
    ($holds:expr, $rule:expr, $($what:tt)+) => {
        if !$holds {
            return Err($crate::spec::guarantees::Breach { rule: $rule, what: format!($($what)+) });
        }
    };
}
use require;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Unstarted,
    Running,
    Ran { failed: bool },
    Refused,
    HandedBack,
    Dropped,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Record {
    task: Task,
    has_handle: bool,
    stage: Stage,
    /// It was submitted after a shutdown had returned.
    late: bool,
    /// The policy may have dropped it without a word.
    doubtful: bool,
    cancel_called: bool,
    /// What its handle is known to hold.
    result: Option<Status>,
    /// It was settled when the pool was last at rest.
    must_be_resolved: bool,
    /// For GUA-9: how many tasks had been accepted before its call began, and before it returned.
    turn: (u32, u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Progress {
    #[default]
    Uncalled,
    Called,
    Returned,
}

/// No pool can run tasks without threads, so a failure excuses it until it is prompted again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Threads {
    NeverFailed,
    JustFailed,
    FailedBeforeRest,
    PromptedSince,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Pending {
    op: Op,
    /// When it began, the pool had to have terminated, or the handle to have been resolved.
    overdue: bool,
    /// The terminated hook has panicked inside it.
    may_panic: bool,
}

/// The account of a run so far.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ledger {
    config: Config,
    reports_drops: bool,
    reports_termination: bool,
    tasks: BTreeMap<TaskId, Record>,
    /// Accepted and owed a run, in the order of GUA-9 if that applies.
    waiting: BTreeSet<(u32, TaskId)>,
    /// Tasks with handles that have been settled since the pool was last at rest.
    newly_settled: BTreeSet<TaskId>,
    calls: BTreeMap<u32, Pending>,
    accepted: u32,
    busy_workers: u32,
    held: u32,
    core: Size,
    max: Size,
    may_discard: bool,
    may_evict: bool,
    /// Either kind.
    shutdown: Progress,
    stop: Progress,
    threads: Threads,
    hook_ran: bool,
    terminated: bool,
    must_be_terminated: bool,
}

impl Ledger {
    pub fn new(header: &Header) -> Self {
        let config = header.pool;
        let mut ledger = Self {
            config,
            reports_drops: header.reports.contains(&Reported::Dropped),
            reports_termination: header.reports.contains(&Reported::Terminated),
            tasks: BTreeMap::new(),
            waiting: BTreeSet::new(),
            newly_settled: BTreeSet::new(),
            calls: BTreeMap::new(),
            accepted: 0,
            busy_workers: 0,
            held: 0,
            core: Size::new(config.core),
            max: Size::new(if config.scheduled {
                u32::MAX
            } else {
                config.max
            }),
            may_discard: false,
            may_evict: false,
            shutdown: Progress::Uncalled,
            stop: Progress::Uncalled,
            threads: Threads::NeverFailed,
            hook_ran: false,
            terminated: false,
            must_be_terminated: false,
        };
        ledger.note_policy(config.policy);
        ledger
    }

    /// Enters the next event of a well-formed history.
    pub fn observe(&mut self, event: &Event) -> Judgement {
        match *event {
            Event::Call {
                thread: Thread::Client(client),
                op,
            } => self.call(client, op),
            Event::Return {
                thread: Thread::Client(client),
                ref result,
            } => self.answer(client, result)?,
            Event::Start {
                thread,
                task,
                interrupted,
            } => {
                self.start(thread, task)?;
                self.interrupt(task, interrupted)?;
            }
            Event::Finish {
                thread,
                task,
                failed,
                interrupted,
            } => {
                self.finish(thread, task, failed)?;
                self.interrupt(task, interrupted)?;
            }
            Event::Before {
                task, failed: true, ..
            } => self.settle(task, Stage::Dropped)?,
            Event::Dropped { task, .. } if self.record(task)?.stage != Stage::Dropped => {
                let has_cause = self.may_discard || self.threads != Threads::NeverFailed;
                require!(
                    has_cause,
                    Gua2,
                    "t{task} is dropped, and not by a policy that drops"
                );
                self.settle(task, Stage::Dropped)?;
            }
            Event::Terminated { thread, failed } => {
                if let Thread::Client(client) = thread {
                    self.calls
                        .entry(client)
                        .and_modify(|call| call.may_panic = failed);
                }
                require!(
                    !self.hook_ran,
                    Gua5,
                    "the terminated hook runs a second time"
                );
                self.hook_ran = true;
                self.terminate()?;
            }
            _ if event.is_thread_failure() => self.threads = Threads::JustFailed,
            Event::Held { .. } => self.held += 1,
            Event::Resumed { .. } => self.held -= 1,
            Event::Quiet { expired } if self.held == 0 => self.rest(expired)?,
            _ => {}
        }
        Ok(())
    }

    /// Forgets the tasks that nothing more should be heard of, so that runs which differ only in
    /// what became of them reach one state. To hear of one again is still a breach.
    pub fn forget_settled(&mut self) {
        let in_call: Vec<_> = self
            .calls
            .values()
            .filter_map(|call| Some(call.op.submitted()?.id))
            .collect();
        self.tasks.retain(|task, record| {
            record.has_handle
                || record.task.period.is_some()
                || record.task.before_fails
                || in_call.contains(task)
                || matches!(record.stage, Stage::Unstarted | Stage::Running)
        });
        for record in self
            .tasks
            .values_mut()
            .filter(|record| record.stage != Stage::Unstarted)
        {
            record.turn = (0, 0);
        }
        if self
            .tasks
            .values()
            .all(|record| record.stage != Stage::Unstarted)
        {
            self.accepted = 0;
        }
    }

    /// GUA-7. A lowered maximum sheds workers only as they fall idle, so the peak is what counts.
    pub fn allows_workers(&self, workers: u32) -> Judgement {
        let max = self.max.peak();
        require!(
            workers <= max,
            Gua7,
            "there are {workers} workers, and the maximum is {max}"
        );
        Ok(())
    }

    const fn note_policy(&mut self, policy: Policy) {
        self.may_evict |= matches!(policy, Policy::DiscardOldest);
        self.may_discard |= matches!(policy, Policy::Discard | Policy::DiscardOldest);
    }

    fn promises_order(&self) -> bool {
        self.config.queue == Queue::Unbounded && self.max.peak() == 1
    }

    fn record(&mut self, task: TaskId) -> Result<&mut Record, Breach> {
        let what = || format!("t{task} was never submitted, or is already settled");
        self.tasks.get_mut(&task).ok_or_else(|| Breach {
            rule: Gua1,
            what: what(),
        })
    }

    /// Moves a task that has not begun, or is between two of its runs, to `stage`.
    fn settle(&mut self, task: TaskId, stage: Stage) -> Judgement {
        let record = self.record(task)?;
        let old = std::mem::replace(&mut record.stage, stage);
        let Record {
            turn,
            has_handle,
            task: Task { period, .. },
            ..
        } = *record;
        let open =
            old == Stage::Unstarted || period.is_some() && old == Stage::Ran { failed: false };
        // A cancelled task keeps its place in the queue, and can still be taken out of it.
        let unqueued =
            old == Stage::Cancelled && matches!(stage, Stage::HandedBack | Stage::Dropped);
        require!(
            open || unqueued,
            Gua1,
            "t{task} is {}, but was already {}",
            stage.name(),
            old.name()
        );
        self.waiting.remove(&(turn.1, task));
        if has_handle && stage == Stage::Dropped {
            self.newly_settled.insert(task);
        }
        Ok(())
    }

    fn start(&mut self, thread: Thread, task: TaskId) -> Judgement {
        let record = *self.record(task)?;
        self.settle(task, Stage::Running)?;
        require!(
            !record.late,
            Gua3,
            "t{task} runs, though it was submitted after shutdown"
        );
        let wait = match record.stage {
            Stage::Unstarted => Some(record.task.delay),
            _ => record.task.period,
        };
        require!(
            wait != Some(Span::Long),
            Sch1,
            "t{task} runs before it is due"
        );
        if let Thread::Worker(_) = thread {
            require!(
                !self.terminated,
                Gua5,
                "t{task} starts after the pool has terminated"
            );
            self.busy_workers += 1;
            self.allows_workers(self.busy_workers)?;
        }
        if self.promises_order()
            && !self.may_be_leaving_queue()
            && self.threads == Threads::NeverFailed
        {
            let mut older = self
                .waiting
                .range(..(record.turn.0, 0))
                .map(|(_, older)| older);
            if let Some(older) = older.find(|older| self.is_owed_a_run(&self.tasks[older])) {
                require!(
                    false,
                    Gua9,
                    "t{task} starts before t{older}, which was accepted first"
                );
            }
        }
        Ok(())
    }

    fn finish(&mut self, thread: Thread, task: TaskId, failed: bool) -> Judgement {
        let record = self.record(task)?;
        require!(
            record.stage == Stage::Running,
            Gua1,
            "t{task} finishes, but is not running"
        );
        record.stage = Stage::Ran { failed };
        let record = *record;
        if record.task.period.is_some() && !failed {
            self.waiting.insert((record.turn.1, task));
        } else if record.has_handle {
            self.newly_settled.insert(task);
        }
        self.busy_workers = self
            .busy_workers
            .saturating_sub(matches!(thread, Thread::Worker(_)).into());
        Ok(())
    }

    fn interrupt(&mut self, task: TaskId, interrupted: Option<bool>) -> Judgement {
        let has_cause = self.stop != Progress::Uncalled || self.record(task)?.cancel_called;
        require!(
            has_cause || interrupted != Some(true),
            Gua11,
            "t{task} is interrupted for no reason"
        );
        Ok(())
    }

    fn terminate(&mut self) -> Judgement {
        self.terminated = true;
        require!(
            self.shutdown != Progress::Uncalled,
            Gua5,
            "the pool terminates with no shutdown"
        );
        require!(
            self.busy_workers == 0,
            Gua5,
            "the pool terminates while a task is running"
        );
        if !self.may_be_leaving_queue()
            && let Some(record) = self.owed().next()
        {
            require!(
                false,
                Gua5,
                "the pool has terminated, and t{} has not run",
                record.task.id
            );
        }
        Ok(())
    }

    /// Whether a call that has not returned may have taken a task out of the queue.
    fn may_be_leaving_queue(&self) -> bool {
        self.calls.values().any(|call| match call.op {
            Op::ShutdownNow | Op::Remove { .. } => true,
            op => self.may_evict && op.submitted().is_some(),
        })
    }

    fn owed(&self) -> impl Iterator<Item = &Record> {
        self.waiting
            .iter()
            .map(|(_, task)| &self.tasks[task])
            .filter(|record| self.is_owed_a_run(record))
    }

    /// Whether nothing that a history leaves unseen can have settled this waiting task.
    fn is_owed_a_run(&self, record: &Record) -> bool {
        let stopped = self.stop != Progress::Uncalled;
        let dropped_unseen = !self.reports_drops
            && (self.may_evict || stopped && self.threads != Threads::NeverFailed);
        let ended_by_policy = match record.task.period {
            Some(_) => !self.config.keep_periodic,
            None => self.config.cancel_delayed && record.task.delay != Span::Zero,
        };
        let ended = self.config.scheduled
            && (stopped || self.shutdown != Progress::Uncalled && ended_by_policy);
        !(record.doubtful || record.cancel_called || dropped_unseen || ended)
    }
}

impl Stage {
    const fn name(self) -> &'static str {
        match self {
            Self::Unstarted => "waiting",
            Self::Running => "started",
            Self::Ran { .. } => "run",
            Self::Refused => "refused",
            Self::HandedBack => "handed back",
            Self::Dropped => "dropped",
            Self::Cancelled => "cancelled",
        }
    }
}
