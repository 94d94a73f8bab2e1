//! Workers, second part: a thread's first and last steps.

use super::fetching::Fetch;
use super::lifecycle::Terminate;
use super::running::Run;
use super::starting::{Bound, Purpose};
use super::statistics::Tally;
use super::{Effect, Local, Pace, Pc, Repair, RunState, Signal, Turn};
use crate::spec::Rule::{Wrk3, Wrk6, Wrk9, Wrk10, Wrk11};
use crate::spec::{Point, Reported};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Life {
    Born,
    Boot,
    /// Start-up code has panicked.
    Stillborn,
    RollBack {
        had_task: bool,
    },
    /// The thread ends without having been a worker.
    Abandon,
    Crash,
    Deregister {
        crashed: bool,
    },
    Minimum,
    /// The JDK's way to keep the minimum: read the count, work out the minimum, compare.
    Timeout {
        count: u32,
    },
    Core {
        count: u32,
    },
    Backlog {
        count: u32,
    },
    /// The other way: choose a bound, and let `add_worker` compare.
    IdleBound,
    End,
}

impl Life {
    pub(super) const fn is_private(self, fixed_settings: bool, statistics: bool) -> bool {
        match self {
            Self::Born | Self::End => true,
            Self::Boot => !statistics,
            Self::Timeout { .. } | Self::Core { .. } | Self::IdleBound => fixed_settings,
            _ => false,
        }
    }
}

impl Turn<'_> {
    pub(super) fn live(&mut self, at: Life) {
        let settings = self.pool.settings;
        let has_task = self.me.task != Local::NO_TASK;
        match at {
            Life::Born => {
                let starts = |failed| Signal::ThreadStart { failed };
                let signal = self.reported(Reported::ThreadStart, starts(false));
                self.go(Wrk3, "runs its start-up code", Life::Boot)
                    .shows(signal);
                self.go(Wrk11, "panics in start-up code", Life::Stillborn)
                    .shows(starts(true));
            }
            Life::Boot => {
                let next: Pc = if has_task {
                    Run::Lock.into()
                } else {
                    Fetch::AFRESH.into()
                };
                let effect = self.count(Tally::Booted);
                self.go(Wrk3, "becomes a worker", next).writes(effect);
            }
            Life::Stillborn => self.survive_start_up(has_task),
            Life::RollBack { had_task } => {
                let revive = Purpose::AfterStartUpPanic.if_backlog();
                let step = self.go(Wrk11, "gives up the slot", Terminate::Look);
                step.writes(Effect::RollBack {
                    registered: true,
                    for_want_of_thread: true,
                });
                step.then(if had_task {
                    revive
                } else {
                    Life::Abandon.into()
                });
                (step.next.registered, step.next.task) = (false, Local::NO_TASK);
            }
            Life::Abandon => {
                let signal = self.reported(Reported::ThreadExit, Signal::ThreadExit);
                self.go(Wrk11, "ends", Pc::Gone)
                    .shows(signal)
                    .paced(Pace::Optional);
            }
            Life::Crash => {
                let next = Life::Deregister { crashed: true };
                self.go(Wrk9, "frees its slot after a panic", next)
                    .writes(Effect::FreeSlot);
            }
            Life::Deregister { crashed } => {
                let (rule, next): (_, Pc) = if crashed {
                    (Wrk9, Purpose::Replace(Bound::Max).into())
                } else {
                    (Wrk10, Life::Minimum.into())
                };
                let step = self.go(rule, "leaves the set of workers", Terminate::Look);
                step.writes(Effect::Deregister).then(next).next.registered = false;
            }
            Life::Minimum => self.look_at_minimum(),
            Life::Timeout { count } if settings.core_timeout => {
                self.go(Wrk10, "core workers may retire", Life::Backlog { count });
            }
            Life::Timeout { count } => {
                _ = self.go(Wrk10, "core workers stay", Life::Core { count })
            }
            Life::Core { count } if count < settings.core => {
                // Not the core size, which may drop to 0 now: this way has not looked for a backlog.
                self.replace("count was below core", Bound::FloorOrMax);
            }
            Life::Core { .. } if settings.core > 0 => {
                self.go(Wrk10, "count was not below core", Life::End);
            }
            Life::Core { count } => _ = self.go(Wrk10, "core is 0", Life::Backlog { count }),
            Life::Backlog { count } => self.keep_backlog_served(count),
            Life::IdleBound if settings.core_timeout || settings.core == 0 => {
                self.go(Wrk10, "an idle pool keeps no worker", Life::End);
            }
            Life::IdleBound => {
                self.go(Wrk10, "core workers stay", Purpose::Replace(Bound::Core));
            }
            Life::End => {
                let signal = self.reported(Reported::ThreadExit, Signal::ThreadExit);
                self.go(Wrk6, "ends", Pc::Gone).shows(signal);
            }
        }
    }

    fn survive_start_up(&mut self, has_task: bool) {
        if self.may_omit(Repair::SurviveStartUp) {
            self.go(Wrk11, "dies with its slot", Life::Abandon);
        }
        if !self.may_make(Repair::SurviveStartUp) {
            return;
        }
        let next = Life::RollBack { had_task: has_task };
        if !has_task {
            self.go(Wrk11, "has no task to save", next);
        } else if self.pool.ctl.state < RunState::Stop {
            let effect = self.restoration();
            self.go(Wrk11, "puts {t} at the head of the queue", next)
                .writes(effect);
        } else {
            self.drop_task(Wrk11, "sees the pool stopped", self.me.task, next);
        }
    }

    /// After a normal exit: the two ways to see whether the pool is below its minimum.
    fn look_at_minimum(&mut self) {
        let ctl = self.pool.ctl;
        if ctl.state >= RunState::Stop {
            self.go(Wrk10, "sees the pool stopped", Life::End);
            return;
        }
        self.go(Wrk10, "reads ctl", Life::Timeout { count: ctl.count });
        if !self.may_make(Repair::KeepFloor) {
            return;
        }
        if self.shared.queue.is_empty() {
            self.go(Wrk10, "sees no backlog", Life::IdleBound);
        } else {
            self.go(Wrk10, "sees a backlog", Purpose::Replace(Bound::Floor));
        }
    }

    /// The minimum is 0 so far, and a backlog raises it.
    fn keep_backlog_served(&mut self, count: u32) {
        let first = self.out.len();
        let backlog = !self.shared.queue.is_empty();
        let floor = self.pool.settings.floor();
        if backlog && (count == 0 || count < floor && self.may_make(Repair::KeepFloor)) {
            self.replace("sees a backlog with too few workers", Bound::FloorOrMax);
        }
        if !backlog || count >= floor || count > 0 && self.may_omit(Repair::KeepFloor) {
            self.go(Wrk10, "sees no need for another worker", Life::End);
        }
        self.out[first..]
            .iter_mut()
            .for_each(|step| _ = step.passes(Point::AfterIsEmpty));
    }

    fn replace(&mut self, says: &'static str, bound: Bound) {
        let bound = if self.may_make(Repair::KeepFloor) {
            bound
        } else {
            Bound::Max
        };
        self.go(Wrk10, says, Purpose::Replace(bound));
    }
}
