//! Workers, fourth part: one run of a task, on a worker or on its submitter.

use super::fetching::Fetch;
use super::handles::Handle;
use super::scheduling::Repeat;
use super::statistics::Tally;
use super::step::Interrupt;
use super::workers::Life;
use super::{Known, Local, Machine, Pace, Pc, RunState, Signal, Turn};
use crate::spec::Rule::{Hnd1, Hnd2, Hnd3, Rej2, Sch4, Shut3, Stat2, Wrk5};
use crate::spec::{Point, Reported, Rule, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Run {
    Lock,
    Before,
    /// Looks for a cancellation.
    Claim,
    /// `interrupted`: the interrupt had been sent before the task looked.
    Start {
        interrupted: bool,
    },
    Body,
    Finish {
        interrupted: bool,
    },
    Resolve(Handle),
    After {
        error: bool,
    },
    /// The after hook has panicked, and may be handed its own panic.
    AfterAgain,
    Complete {
        crashed: bool,
    },
    Unlock {
        crashed: bool,
    },
}

impl Run {
    pub(super) const fn is_private(self, machine: &Machine, known: &Known) -> bool {
        match self {
            Self::Lock | Self::Complete { .. } | Self::Unlock { .. } => !machine.has_statistics,
            Self::Claim => !known.watched && !machine.detail.interrupts,
            Self::Body => !known.task.gated && !machine.detail.interrupts,
            Self::Resolve(_) => !known.watched,
            _ => true,
        }
    }

    pub(super) fn may_show(self, machine: &Machine) -> bool {
        match self {
            Self::Start { .. } | Self::Finish { .. } => true,
            Self::Before | Self::After { .. } => {
                machine.detail.hook_failures || machine.reports.contains(&Reported::Hooks)
            }
            _ => false,
        }
    }
}

impl Turn<'_> {
    pub(super) fn run_task(&mut self, at: Run) {
        let rule = if self.me.is_worker { Wrk5 } else { Rej2 };
        match at {
            Run::Lock => {
                let effect = self.count(Tally::Began);
                self.go(Stat2, "becomes active", Run::Before).writes(effect);
            }
            Run::Before => {
                let signal = self.reported(Reported::Hooks, Signal::Before { failed: false });
                let next: Pc = if self.machine.config.scheduled {
                    Repeat::MayRun.into()
                } else {
                    Run::Claim.into()
                };
                self.go(Wrk5, "runs the before hook", next)
                    .shows(signal)
                    .passes(Point::BeforeHook);
                if self.machine.detail.hook_failures {
                    let crashes = Run::Complete { crashed: true };
                    self.drop_task(Wrk5, "panics in the before hook", self.me.task, crashes)
                        .shows(Signal::Before { failed: true })
                        .passes(Point::BeforeHook);
                }
            }
            Run::Claim if self.is_cancelled(self.me.task) => {
                self.go(
                    Hnd2,
                    "passes over {t}, which is cancelled",
                    self.after_run(false),
                );
            }
            Run::Claim => {
                let interrupted = self.interrupt().must && self.machine.detail.interrupts;
                self.go(rule, "enters {t}", Run::Start { interrupted });
            }
            Run::Start { interrupted } => {
                let interrupt = Interrupt {
                    must: interrupted,
                    ..self.interrupt()
                };
                let rule = self.rule_of(interrupt, rule);
                self.go(rule, "starts {t}", Run::Body)
                    .shows(Signal::Start(interrupt));
            }
            Run::Body => self.body(rule),
            Run::Finish { interrupted } => {
                let interrupt = Interrupt {
                    must: interrupted,
                    ..self.interrupt()
                };
                for failed in [false, true] {
                    self.go(
                        self.rule_of(interrupt, rule),
                        "finishes {t}",
                        self.after_body(failed),
                    )
                    .shows(Signal::Finish { interrupt, failed });
                }
            }
            Run::Resolve(handle) => {
                let periodic = self.machine.task(self.me.task).period.is_some();
                let effect = self.resolution(self.me.task, handle);
                let rule = if periodic { Sch4 } else { Hnd1 };
                self.go(rule, "resolves the handle of {t}", self.after_run(false))
                    .writes(effect);
            }
            Run::After { error } => {
                let signal = self.reported(
                    Reported::Hooks,
                    Signal::After {
                        error,
                        failed: false,
                    },
                );
                self.go(
                    Wrk5,
                    "runs the after hook",
                    Run::Complete { crashed: error },
                )
                .shows(signal)
                .passes(Point::AfterHook);
                if self.machine.detail.hook_failures {
                    let next = if error {
                        Run::Complete { crashed: true }
                    } else {
                        Run::AfterAgain
                    };
                    self.go(Wrk5, "panics in the after hook", next)
                        .shows(Signal::After {
                            error,
                            failed: true,
                        })
                        .passes(Point::AfterHook);
                }
            }
            Run::AfterAgain => {
                self.go(Wrk5, "leaves it at that", Run::Complete { crashed: true });
                self.go(
                    Wrk5,
                    "hands the after hook its own panic",
                    Run::After { error: true },
                );
            }
            Run::Complete { crashed } => {
                let effect = self.count(Tally::Completed);
                self.go(Stat2, "counts {t} as completed", Run::Unlock { crashed })
                    .writes(effect);
            }
            Run::Unlock { crashed } => {
                let next: Pc = if crashed {
                    Life::Crash.into()
                } else {
                    Fetch::AFRESH.into()
                };
                let effect = self.count(Tally::Ended);
                self.go(Stat2, "is no longer active", next)
                    .writes(effect)
                    .next
                    .task = Local::NO_TASK;
            }
        }
    }

    fn body(&mut self, rule: Rule) {
        let task = self.machine.task(self.me.task);
        let (interrupt, tracked) = (self.interrupt(), self.machine.detail.interrupts);
        let next = Run::Finish {
            interrupted: interrupt.must && tracked,
        };
        self.go(rule, "does the work of {t}", next).needs_release = task.gated;
        if task.gated && task.interruptible && interrupt.may {
            let pace = if interrupt.must {
                Pace::Prompt
            } else {
                Pace::Optional
            };
            let next = Run::Finish {
                interrupted: tracked,
            };
            self.go(self.rule_of(interrupt, rule), "is interrupted in {t}", next)
                .paced(pace);
        }
    }

    /// SHUT-3 and HND-3. The cause comes first, and the interrupt is sent a step later.
    fn interrupt(&self) -> Interrupt {
        let on_worker = self.me.is_worker;
        let sent = self.shared.handles.get(&self.me.task) == Some(&Handle::Interrupted);
        Interrupt {
            may: on_worker && self.pool.ctl.state >= RunState::Stop
                || self.is_cancelled(self.me.task),
            must: on_worker && self.pool.interrupted || sent,
        }
    }

    fn rule_of(&self, interrupt: Interrupt, otherwise: Rule) -> Rule {
        match interrupt.may {
            true if self.is_cancelled(self.me.task) => Hnd3,
            true => Shut3,
            false => otherwise,
        }
    }

    fn after_body(&self, failed: bool) -> Pc {
        let known = self.machine.known(self.me.task);
        match (known.has_handle, failed) {
            (false, _) => self.after_run(failed),
            (true, true) => Run::Resolve(Handle::Panicked).into(),
            (true, false) if known.task.period.is_some() => Repeat::Ran.into(),
            (true, false) => Run::Resolve(Handle::Done).into(),
        }
    }

    fn after_run(&self, error: bool) -> Pc {
        match (self.me.is_worker, error) {
            (true, _) => Run::After { error }.into(),
            (false, true) => Pc::status(Rej2, Status::Panicked),
            (false, false) => Pc::status(Rej2, Status::RanOnCaller),
        }
    }
}
