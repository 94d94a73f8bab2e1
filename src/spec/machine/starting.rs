//! Workers, first part: `add_worker`.

use super::admission::{self, Admit};
use super::lifecycle::Terminate;
use super::reconfiguration::Set;
use super::rejection::Reject;
use super::running::Run;
use super::shared::Ctl;
use super::shutdown::Shut;
use super::workers::Life;
use super::{Effect, Pc, Repair, Reply, RunState, Signal, Turn};
use crate::spec::Rule::{Adm7, Cfg2, Shut6, Wrk1, Wrk2, Wrk3, Wrk4, Wrk12};
use crate::spec::{Creation, Point, Reported, Span, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Add {
    /// Comes before the gate when the worker is wanted only for a backlog.
    Revive,
    Gate,
    Backlog(Ctl),
    Bound(Ctl),
    Reserve(Ctl),
    Factory,
    Register,
    Spawn,
    RollBack {
        cause: Cause,
        registered: bool,
    },
}

impl Add {
    pub(super) const fn is_private(self, fixed_settings: bool) -> bool {
        matches!(self, Self::Factory) || fixed_settings && matches!(self, Self::Bound(_))
    }
}

/// The count below which a worker is added. Where there are two, a pool may use either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    Core,
    Floor,
    Max,
    FloorOrMax,
}

/// Why no worker was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    Closed,
    /// The pool shut down after the slot was reserved, and the backlog must be seen to.
    BackedOut,
    Full,
    Refused,
    Panicked,
}

impl Cause {
    pub(super) const fn is_want_of_thread(self) -> bool {
        matches!(self, Self::Refused | Self::Panicked)
    }
}

/// Who called `add_worker`, which gives its arguments and what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Core,
    Overflow,
    Rescue(Bound),
    Replace(Bound),
    Prestart,
    PrestartAll {
        started: u32,
    },
    /// The core size was raised; up to `more` workers follow this one.
    Grow {
        more: u32,
    },
    AfterBackingOut,
    AfterStartUpPanic,
    Shutdown,
    Await(Span),
    /// A periodic task has queued itself again.
    Repeat,
}

impl Purpose {
    pub(super) const fn has_first_task(self) -> bool {
        matches!(self, Self::Core | Self::Overflow)
    }

    const fn bound(self) -> Bound {
        match self {
            Self::Core | Self::Prestart | Self::PrestartAll { .. } | Self::Grow { .. } => {
                Bound::Core
            }
            Self::Overflow => Bound::Max,
            Self::Rescue(bound) | Self::Replace(bound) => bound,
            Self::AfterBackingOut => Bound::FloorOrMax,
            Self::Repeat | Self::AfterStartUpPanic | Self::Shutdown | Self::Await(_) => {
                Bound::Floor
            }
        }
    }

    /// Adds the worker only if there is a backlog.
    pub(super) const fn if_backlog(self) -> Pc {
        Pc::Add(Add::Revive, self)
    }

    fn on_success(self) -> Pc {
        match self {
            Self::Core | Self::Overflow => admission::started(self == Self::Overflow),
            Self::Prestart => Pc::Return(Wrk12, Reply::Bool(true)),
            Self::PrestartAll { started } => Self::PrestartAll {
                started: started + 1,
            }
            .into(),
            Self::Grow { more } => Set::Backlog { more }.into(),
            _ => self.on_failure(Cause::Full),
        }
    }

    fn on_failure(self, cause: Cause) -> Pc {
        match self {
            _ if cause == Cause::BackedOut => Self::AfterBackingOut.if_backlog(),
            Self::Core => Admit::Reread.into(),
            Self::Overflow => Reject::Decide(cause).into(),
            Self::Rescue(_) if cause.is_want_of_thread() => Admit::Unrescued {
                panicked: cause == Cause::Panicked,
            }
            .into(),
            Self::Rescue(_) => admission::QUEUED,
            Self::Replace(_) => Life::End.into(),
            Self::Prestart => Pc::Return(Wrk12, Reply::Bool(false)),
            Self::PrestartAll { started } => Pc::Return(Wrk12, Reply::Between(started, started)),
            Self::Grow { .. } => Pc::status(Cfg2, Status::Ok),
            Self::AfterBackingOut => Reject::Decide(Cause::Closed).into(),
            Self::AfterStartUpPanic => Life::Abandon.into(),
            Self::Shutdown => Shut::Finish.into(),
            Self::Await(timeout) => Shut::Await(timeout).into(),
            Self::Repeat => Run::After { error: false }.into(),
        }
    }

    /// Where a factory's panic leads if the pool lets it through, as the JDK does.
    fn on_panic(self) -> Option<Pc> {
        match self {
            Self::Rescue(_) | Self::Replace(_) | Self::AfterStartUpPanic => None,
            Self::Shutdown | Self::Await(_) => None,
            Self::Repeat => Some(Run::After { error: true }.into()),
            _ => Some(Pc::status(Adm7, Status::NoThread)),
        }
    }
}

impl Turn<'_> {
    pub(super) fn add_worker(&mut self, at: Add, purpose: Purpose) {
        let to = |at| Pc::Add(at, purpose);
        let ctl = self.pool.ctl;
        let closed = purpose.on_failure(Cause::Closed);
        let no_backlog = self.shared.queue.is_empty();
        match at {
            Add::Revive if no_backlog => _ = self.go(Shut6, "sees no backlog", closed),
            Add::Revive => _ = self.go(Shut6, "sees a backlog", to(Add::Gate)),
            Add::Gate if ctl.is_running() => {
                _ = self.go(Wrk1, "reads ctl: running", to(Add::Bound(ctl)))
            }
            Add::Gate if ctl.state == RunState::Shutdown && !purpose.has_first_task() => {
                self.go(Wrk1, "reads ctl: shut down", to(Add::Backlog(ctl)));
            }
            Add::Gate => _ = self.go(Wrk1, "reads ctl: no new worker now", closed),
            Add::Backlog(_) if no_backlog => {
                self.go(Wrk1, "sees no backlog to add a worker for", closed)
                    .passes(Point::AfterIsEmpty);
            }
            Add::Backlog(seen) => {
                self.go(Wrk1, "sees a backlog", to(Add::Bound(seen)))
                    .passes(Point::AfterIsEmpty);
            }
            Add::Bound(seen) => {
                let (least, most) = self.limits(purpose.bound());
                if seen.count < most {
                    self.go(Wrk2, "count is within the bound", to(Add::Reserve(seen)));
                }
                if seen.count >= least {
                    self.go(
                        Wrk2,
                        "count is at the bound",
                        purpose.on_failure(Cause::Full),
                    );
                }
            }
            Add::Reserve(seen) if seen == ctl => {
                self.go(Wrk2, "reserves a slot", to(Add::Factory))
                    .writes(Effect::TakeSlot);
            }
            Add::Reserve(_) => _ = self.go(Wrk2, "loses the race for ctl", to(Add::Gate)),
            Add::Factory => {
                let signal = self.reported(Reported::Factory, Signal::Factory(Creation::Ok));
                self.go(Wrk3, "gets a thread", to(Add::Register))
                    .shows(signal);
                for (result, cause) in [
                    (Creation::Refused, Cause::Refused),
                    (Creation::Panicked, Cause::Panicked),
                ] {
                    let next = to(Add::RollBack {
                        cause,
                        registered: false,
                    });
                    self.go(Wrk4, "gets no thread", next)
                        .shows(Signal::Factory(result));
                }
            }
            Add::Register => self.register(purpose),
            Add::Spawn => {
                self.spawn("starts the thread", purpose, true);
                let next = to(Add::RollBack {
                    cause: Cause::Panicked,
                    registered: true,
                });
                self.go(Wrk4, "cannot start the thread", next)
                    .shows(Signal::SpawnFailed);
            }
            Add::RollBack { cause, registered } => {
                let for_want_of_thread = cause.is_want_of_thread();
                let panic = purpose.on_panic().filter(|_| cause == Cause::Panicked);
                for next in [purpose.on_failure(cause)].into_iter().chain(panic) {
                    self.go(Wrk4, "gives up the slot", Terminate::Look)
                        .writes(Effect::RollBack {
                            registered,
                            for_want_of_thread,
                        })
                        .then(next);
                }
            }
        }
    }

    fn limits(&self, bound: Bound) -> (u32, u32) {
        let settings = self.pool.settings;
        let (one, other) = match bound {
            Bound::Core => (settings.core, settings.core),
            Bound::Floor => (settings.floor(), settings.floor()),
            // A scheduled pool has no maximum of its own, and may use max(core, 1).
            Bound::Max if !self.machine.config.scheduled => (settings.max, settings.max),
            Bound::Max | Bound::FloorOrMax => (settings.floor(), settings.max),
        };
        (one.min(other), one.max(other))
    }

    fn register(&mut self, purpose: Purpose) {
        let back_out = |cause| {
            Pc::Add(
                Add::RollBack {
                    cause,
                    registered: false,
                },
                purpose,
            )
        };
        let state = self.pool.ctl.state;
        if state >= RunState::Stop {
            self.go(
                Wrk3,
                "sees the pool stopped, and backs out",
                back_out(Cause::Closed),
            );
            return;
        }
        let too_late = state == RunState::Shutdown && purpose.has_first_task();
        if !too_late || self.may_make(Repair::HonourSlot) {
            if self.machine.detail.spawn_failures {
                self.go(Wrk3, "registers the worker", Pc::Add(Add::Spawn, purpose))
                    .writes(Effect::Register);
            } else {
                self.spawn("registers the worker and starts it", purpose, false);
            }
        }
        if too_late && self.may_make(Repair::HonourSlot) {
            let says = "sees the pool shut down, and backs out with an eye on the backlog";
            self.go(Wrk3, says, back_out(Cause::BackedOut));
        }
        if too_late && self.may_omit(Repair::HonourSlot) {
            self.go(
                Wrk3,
                "sees the pool shut down, and backs out",
                back_out(Cause::Closed),
            );
        }
    }

    fn spawn(&mut self, says: &'static str, purpose: Purpose, registered: bool) {
        let first = purpose.has_first_task().then_some(self.me.task);
        self.go(Wrk3, says, purpose.on_success())
            .writes(Effect::Spawn { first, registered });
    }
}
