//! One step of one thread, and the means to write it down.

use super::{Effect, Local, Machine, Pc, Pool, Repair, Shared};
use crate::spec::{Creation, Event, Outcome, Point, Reported, Rule, Status, TaskId, Thread};

/// What a call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reply {
    Status(Status),
    Bool(bool),
    /// Any number from the first to the second.
    Between(u32, u32),
    /// The thread's list, in that order or in any.
    List {
        ordered: bool,
    },
}

/// Whether a task can, and whether it must, see that it is interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interrupt {
    pub may: bool,
    pub must: bool,
}

/// What an observer sees of a step. A step that is seen never writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    Return(Reply),
    Start(Interrupt),
    Finish { interrupt: Interrupt, failed: bool },
    Before { failed: bool },
    After { error: bool, failed: bool },
    Dropped(TaskId),
    Terminated { failed: bool },
    Factory(Creation),
    SpawnFailed,
    ThreadStart { failed: bool },
    ThreadExit,
}

/// Whether a thread that can take a step is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    /// It is: the pool is not at rest.
    Prompt,
    /// It is, once a short time has run out.
    Timed,
    /// It may never take it, as with a spurious wake-up.
    Optional,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub rule: Rule,
    /// What it does; `{t}` stands for the task.
    says: &'static str,
    /// The task that it is about.
    subject: TaskId,
    pub next: Local,
    pub effect: Option<Effect>,
    pub signal: Option<Signal>,
    pub pace: Pace,
    /// It can be taken only once the task's gate is open.
    pub needs_release: bool,
}

impl Step {
    pub(super) fn writes(&mut self, effect: impl Into<Option<Effect>>) -> &mut Self {
        self.effect = effect.into();
        self
    }

    pub(super) fn shows(&mut self, signal: impl Into<Option<Signal>>) -> &mut Self {
        self.signal = signal.into();
        self
    }

    pub(super) const fn paced(&mut self, pace: Pace) -> &mut Self {
        self.pace = pace;
        self
    }

    pub(super) const fn about(&mut self, task: TaskId) -> &mut Self {
        self.subject = task;
        self
    }

    pub(super) const fn passes(&mut self, point: Point) -> &mut Self {
        self.next.passed = Some(point);
        self
    }

    /// The step leads into a subroutine, which goes on to `resume`.
    pub(super) fn then(&mut self, resume: impl Into<Pc>) -> &mut Self {
        self.next.resume = resume.into();
        self
    }

    pub const fn wording(&self) -> &'static str {
        self.says
    }

    pub fn describe(&self) -> String {
        self.says.replace("{t}", &format!("t{}", self.subject))
    }
}

/// A thread's view of the machine while its steps are listed.
pub(super) struct Turn<'a> {
    pub machine: &'a Machine,
    pub shared: &'a Shared,
    pub pool: &'a Pool,
    pub me: &'a Local,
    pub out: &'a mut Vec<Step>,
}

impl Turn<'_> {
    /// Adds a step that goes to `pc`.
    pub fn go(&mut self, rule: Rule, says: &'static str, pc: impl Into<Pc>) -> &mut Step {
        let pc = pc.into();
        let woken = self.me.woken && matches!(pc, Pc::Fetch(at) if at.has_looked());
        self.out.push(Step {
            rule,
            says,
            subject: self.me.task,
            next: Local {
                pc,
                woken,
                passed: None,
                ..self.me.clone()
            },
            effect: None,
            signal: None,
            pace: Pace::Prompt,
            needs_release: false,
        });
        self.out.last_mut().expect("just pushed")
    }

    /// Adds a step that ends a subroutine.
    pub fn go_back(&mut self, rule: Rule, says: &'static str) -> &mut Step {
        self.go(rule, says, self.me.resume).then(Pc::Idle)
    }

    pub fn reply(&mut self, rule: Rule, reply: Reply) {
        let step = self
            .go(rule, "returns", Pc::Idle)
            .shows(Signal::Return(reply));
        step.next = Local::client(Pc::Idle, None);
    }

    /// The signal, if the history's source reports its kind.
    pub fn reported(&self, kind: Reported, signal: Signal) -> Option<Signal> {
        self.machine.reports.contains(&kind).then_some(signal)
    }

    pub const fn may_make(&self, repair: Repair) -> bool {
        self.machine.repairs.may_make(repair)
    }

    pub const fn may_omit(&self, repair: Repair) -> bool {
        self.machine.repairs.may_omit(repair)
    }
}

impl Signal {
    /// The events that `thread`, in the state `me`, could record for this signal.
    pub fn events(self, thread: Thread, me: &Local) -> Vec<Event> {
        let task = me.task;
        let returns = |result| Event::Return { thread, result };
        vec![match self {
            Self::Return(Reply::Between(least, most)) => {
                return (least..=most).map(Outcome::Count).map(returns).collect();
            }
            Self::Return(Reply::Status(status)) => returns(status.into()),
            Self::Return(Reply::Bool(answer)) => returns(Outcome::Bool(answer)),
            Self::Return(Reply::List { .. }) => returns(Outcome::Tasks(
                me.list.as_deref().cloned().unwrap_or_default(),
            )),
            Self::Start(interrupt) => Event::Start {
                thread,
                task,
                interrupted: interrupt.seen(),
            },
            Self::Finish { interrupt, failed } => Event::Finish {
                thread,
                task,
                failed,
                interrupted: interrupt.seen(),
            },
            Self::Before { failed } => Event::Before {
                thread,
                task,
                failed,
            },
            Self::After { error, failed } => Event::After {
                thread,
                task,
                error,
                failed,
            },
            Self::Dropped(task) => Event::Dropped { thread, task },
            Self::Terminated { failed } => Event::Terminated { thread, failed },
            Self::Factory(result) => Event::Factory { thread, result },
            Self::SpawnFailed => Event::SpawnFailed { thread },
            Self::ThreadStart { failed } => Event::ThreadStart { thread, failed },
            Self::ThreadExit => Event::ThreadExit { thread },
        }]
    }

    /// Whether `event` is a record of this signal, from a thread in the state `me`.
    pub fn explains(self, event: &Event, me: &Local) -> bool {
        let seen = match *event {
            Event::Return { ref result, .. } => {
                return matches!(self, Self::Return(reply) if reply.explains(result, me));
            }
            Event::Start {
                task, interrupted, ..
            } => {
                return task == me.task
                    && matches!(self, Self::Start(it) if it.allows(interrupted));
            }
            Event::Finish {
                task,
                failed,
                interrupted,
                ..
            } => {
                return task == me.task
                    && matches!(self, Self::Finish { interrupt, failed: fails }
                        if fails == failed && interrupt.allows(interrupted));
            }
            Event::Before { task, failed, .. } if task == me.task => Self::Before { failed },
            Event::After {
                task,
                error,
                failed,
                ..
            } if task == me.task => Self::After { error, failed },
            Event::Dropped { task, .. } => Self::Dropped(task),
            Event::Terminated { failed, .. } => Self::Terminated { failed },
            Event::Factory { result, .. } => Self::Factory(result),
            Event::SpawnFailed { .. } => Self::SpawnFailed,
            Event::ThreadStart { failed, .. } => Self::ThreadStart { failed },
            Event::ThreadExit { .. } => Self::ThreadExit,
            _ => return false,
        };
        self == seen
    }

    /// Whether it shows a failure of the user's code or of the system, which no pool decides on.
    pub const fn is_fault(self) -> bool {
        match self {
            Self::Finish { failed, .. }
            | Self::Before { failed }
            | Self::After { failed, .. }
            | Self::Terminated { failed }
            | Self::ThreadStart { failed } => failed,
            Self::Factory(result) => !matches!(result, Creation::Ok),
            Self::SpawnFailed => true,
            _ => false,
        }
    }
}

impl Interrupt {
    fn allows(self, seen: Option<bool>) -> bool {
        seen.is_none_or(|interrupted| if interrupted { self.may } else { !self.must })
    }

    fn seen(self) -> Option<bool> {
        self.may.then_some(true)
    }
}

impl Reply {
    fn explains(self, result: &Outcome, me: &Local) -> bool {
        match (self, result) {
            // Only the record may leave the detail out.
            (Self::Status(status), Outcome::Status(Status::Ok)) => {
                result.agrees_with(&status.into())
            }
            (Self::Status(Status::NoThread), Outcome::Status(Status::Rejected))
            | (Self::Status(Status::Dropped), Outcome::Status(Status::Cancelled)) => true,
            (Self::Status(status), Outcome::Status(seen)) => status == *seen,
            (Self::Bool(answer), Outcome::Bool(seen)) => answer == *seen,
            (Self::Between(least, most), Outcome::Count(seen)) => (least..=most).contains(seen),
            (Self::List { ordered }, Outcome::Tasks(seen)) => {
                let list = me.list.as_deref().map_or(&[][..], Vec::as_slice);
                let sorted = |tasks: &[TaskId]| {
                    let mut tasks = tasks.to_vec();
                    tasks.sort_unstable();
                    tasks
                };
                list == seen || !ordered && sorted(list) == sorted(seen)
            }
            _ => false,
        }
    }
}
