//! Rejection: the four policies, and the dropping of a task.

use super::admission::Admit;
use super::handles::Handle;
use super::lifecycle::Terminate;
use super::running::Run;
use super::starting::Cause;
use super::{Effect, Pace, Pc, Repair, Signal, Step, Turn};
use crate::spec::Rule::{Adm8, Hnd4, Rej1, Rej2, Rej3, Rej4, Sch7};
use crate::spec::{Point, Policy, Reported, Rule, Status, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reject {
    Decide(Cause),
    CallerRuns,
    DiscardOldest,
    Evict,
    /// After an eviction, or an attempt at one.
    Evicted,
    /// Resolves the handle of a task that will not run.
    Drop(Rule, TaskId),
    Report(Rule, TaskId),
}

impl Reject {
    pub(super) const fn is_private(self, fixed_settings: bool) -> bool {
        match self {
            Self::Decide(_) => fixed_settings,
            Self::Evicted | Self::Report(..) => true,
            _ => false,
        }
    }
}

/// How discard-oldest fared the last time round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Round {
    First,
    Evicted,
    Fruitless,
}

impl Turn<'_> {
    pub(super) fn reject(&mut self, at: Reject) {
        let running = self.pool.ctl.is_running();
        match at {
            Reject::Decide(cause) => self.decide(cause),
            Reject::CallerRuns if running => _ = self.go(Rej2, "will run {t} itself", Run::Claim),
            Reject::CallerRuns => {
                if self.may_make(Repair::ReportDrops) {
                    self.go(
                        Rej2,
                        "sees the pool shut down",
                        Pc::status(Rej2, Status::Rejected),
                    );
                }
                if self.may_omit(Repair::ReportDrops) {
                    self.discard(Rej2, "sees the pool shut down, and discards {t}");
                }
            }
            Reject::DiscardOldest if running => self.go_round(),
            Reject::DiscardOldest => {
                self.discard(Rej4, "sees the pool shut down, and discards {t}")
            }
            Reject::Evict => {
                let (step, round) = match self.shared.queue.front() {
                    Some(head) => {
                        let step = self.drop_task(Rej4, "evicts {t}", head.task, Reject::Evicted);
                        (step.writes(Effect::Unqueue(0, None)), Round::Evicted)
                    }
                    None => (
                        self.go(Rej4, "finds nothing to evict", Reject::Evicted),
                        Round::Fruitless,
                    ),
                };
                step.passes(Point::AfterPoll).next.round = round;
            }
            Reject::Evicted => {
                let repair = Repair::TerminateAfterEviction;
                if self.may_make(repair) {
                    self.go(Rej4, "may have emptied the queue", Terminate::Look)
                        .then(Admit::Begin);
                }
                if self.may_omit(repair) || self.me.round == Round::Fruitless {
                    self.go(Rej4, "submits {t} again", Admit::Begin);
                }
            }
            Reject::Drop(rule, task) => self.resolve_dropped(rule, task),
            Reject::Report(rule, task) => {
                let signal = self.reported(Reported::Dropped, Signal::Dropped(task));
                self.go_back(rule, "drops {t}").about(task).shows(signal);
                if signal.is_some() && self.may_omit(Repair::ReportDrops) {
                    self.go_back(rule, "says nothing of {t}").about(task);
                }
            }
        }
    }

    fn decide(&mut self, cause: Cause) {
        if self.machine.task(self.me.task).block.is_some() {
            match cause {
                Cause::Full => self.go(Adm8, "waits for room", Admit::Blocked),
                Cause::Closed => self.go(Adm8, "gives up", Pc::status(Adm8, Status::Rejected)),
                _ => self.go(Adm8, "has no thread", Pc::status(Adm8, Status::NoThread)),
            };
            return;
        }
        let policy = self.pool.settings.policy;
        match policy {
            Policy::Abort => {
                let status = if cause.is_want_of_thread() {
                    Status::NoThread
                } else {
                    Status::Rejected
                };
                self.go(Rej1, "refuses {t}", Pc::status(Rej1, status));
            }
            Policy::CallerRuns => _ = self.go(Rej2, "policy is caller-runs", Reject::CallerRuns),
            Policy::Discard => self.discard(Rej3, "policy is discard"),
            Policy::DiscardOldest => {}
        }
        // A pool that has begun to evict need not read the policy again.
        if policy == Policy::DiscardOldest || self.me.round != Round::First {
            self.go(Rej4, "policy is discard-oldest", Reject::DiscardOldest);
        }
        if policy != Policy::Abort && self.is_timer() {
            self.go(
                Sch7,
                "refuses {t} without the policy",
                Pc::status(Sch7, Status::Rejected),
            );
        }
    }

    fn go_round(&mut self) {
        let fruitless = self.me.round == Round::Fruitless;
        let hopeless = fruitless && self.machine.config.queue.is_hand_off();
        let may_stop = self.may_make(Repair::StopEvicting);
        let pace = if hopeless && may_stop {
            Pace::Optional
        } else {
            Pace::Prompt
        };
        self.go(Rej4, "sees the pool running", Reject::Evict)
            .paced(pace);
        if fruitless && may_stop {
            self.discard(Rej4, "had nothing to evict, so discards {t}");
        }
        if hopeless && self.may_omit(Repair::StopEvicting) {
            self.go(
                Rej4,
                "overflows its stack",
                Pc::status(Rej4, Status::Panicked),
            );
        }
    }

    fn discard(&mut self, rule: Rule, says: &'static str) {
        self.drop_task(
            rule,
            says,
            self.me.task,
            Pc::status(rule, Status::Discarded),
        );
    }

    /// Adds a step after which `task` is dropped, and the thread goes on to `resume`.
    pub(super) fn drop_task(
        &mut self,
        rule: Rule,
        says: &'static str,
        task: TaskId,
        resume: impl Into<Pc>,
    ) -> &mut Step {
        let watched = self.machine.known(task).watched;
        let pc = if watched {
            Reject::Drop(rule, task)
        } else {
            Reject::Report(rule, task)
        };
        self.go(rule, says, pc).about(task).then(resume)
    }

    fn resolve_dropped(&mut self, rule: Rule, task: TaskId) {
        let next = Reject::Report(rule, task);
        if self.may_make(Repair::ReportDrops) {
            let effect = self.resolution(task, Handle::Dropped);
            self.go(Hnd4, "resolves the handle of {t}", next)
                .about(task)
                .writes(effect);
        }
        if self.may_omit(Repair::ReportDrops) {
            self.go(Hnd4, "leaves the handle of {t} as it is", next)
                .about(task);
        }
    }
}

impl Step {
    /// The task that this step condemns, if it does.
    pub const fn condemns(&self) -> Option<TaskId> {
        match self.next.pc {
            Pc::Reject(Reject::Drop(_, task) | Reject::Report(_, task)) if !self.next.is_worker => {
                Some(task)
            }
            _ => None,
        }
    }
}
