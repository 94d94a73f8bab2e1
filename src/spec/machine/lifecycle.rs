//! The lifecycle: `try_terminate`, the only way to the last two run states.

use super::shared::Ctl;
use super::{Effect, Pc, Repair, RunState, Signal, Turn};
use crate::spec::Rule::{Life3, Life4, Shut1, Shut4};
use crate::spec::{Point, Reported, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Terminate {
    Look,
    Backlog(Ctl),
    WakeOne,
    Tidy(Ctl),
    Hook,
    Finish { panicked: bool },
}

impl Turn<'_> {
    pub(super) fn try_terminate(&mut self, at: Terminate) {
        let ctl = self.pool.ctl;
        let eligible = |seen: Ctl| {
            if seen.count == 0 {
                Terminate::Tidy(seen)
            } else {
                Terminate::WakeOne
            }
        };
        match at {
            Terminate::Look => {
                match ctl.state {
                    RunState::Shutdown => {
                        // Of the count, it matters only whether it is 0.
                        let seen = Ctl {
                            count: ctl.count.min(1),
                            ..ctl
                        };
                        self.go(Life3, "reads ctl: shut down", Terminate::Backlog(seen))
                    }
                    RunState::Stop => self.go(Life3, "reads ctl: stopped", eligible(ctl)),
                    _ => self.go_back(Life3, "reads ctl: nothing to terminate"),
                };
            }
            Terminate::Backlog(seen) if self.shared.queue.is_empty() => {
                self.go(Life3, "sees no backlog", eligible(seen))
                    .passes(Point::AfterIsEmpty);
            }
            Terminate::Backlog(_) => {
                self.go_back(Life3, "sees a backlog: too soon to terminate")
                    .passes(Point::AfterIsEmpty);
            }
            Terminate::WakeOne => {
                let effect = self.machine.detail.wake_ups.then_some(Effect::WakeOne);
                self.go_back(Shut4, "wakes one worker").writes(effect);
            }
            // It needs the main lock, which `shutdown_now` holds until it has drained the queue.
            Terminate::Tidy(_) if self.pool.draining > 0 => {}
            Terminate::Tidy(seen) if seen == ctl => {
                self.go(Life3, "begins to tidy up", Terminate::Hook)
                    .writes(Effect::Advance(RunState::Tidying));
            }
            Terminate::Tidy(_) => _ = self.go(Life3, "loses the race for ctl", Terminate::Look),
            Terminate::Hook => {
                let finish = |panicked| Terminate::Finish { panicked };
                let runs = |failed| Signal::Terminated { failed };
                let signal = self.reported(Reported::Terminated, runs(false));
                self.go(Life4, "runs the terminated hook", finish(false))
                    .shows(signal)
                    .passes(Point::TerminatedHook);
                if self.machine.detail.hook_failures {
                    self.go(Life4, "panics in the terminated hook", finish(true))
                        .shows(runs(true))
                        .passes(Point::TerminatedHook);
                }
            }
            Terminate::Finish { panicked } => self.finish(panicked && !self.me.is_worker),
        }
    }

    fn finish(&mut self, caller_has_panic: bool) {
        let terminated = Effect::Advance(RunState::Terminated);
        if !caller_has_panic || self.may_make(Repair::ContainHookPanic) {
            self.go_back(Life4, "terminates the pool")
                .writes(terminated);
        }
        // A plain `shutdown` has no result to lose.
        let is_harmless = self.me.resume == Pc::status(Shut1, Status::Ok);
        if caller_has_panic && (is_harmless || self.may_omit(Repair::ContainHookPanic)) {
            let says = "terminates the pool, and lets the panic through";
            self.go(Life4, says, Pc::status(Life4, Status::Panicked))
                .writes(terminated)
                .then(Pc::Idle);
        }
    }
}
