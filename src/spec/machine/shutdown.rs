//! Shutdown: both kinds, and waiting for the end.

use std::sync::Arc;

use super::lifecycle::Terminate;
use super::queues::{Chaff, Sweep};
use super::starting::Purpose;
use super::{Effect, Pace, Pc, Repair, Reply, RunState, Turn};
use crate::spec::Rule::{Shut1, Shut2, Shut5, Shut6};
use crate::spec::{Queue, Span, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shut {
    Down,
    Revive,
    Finish,
    Stop,
    Drain,
    /// The JDK drains a second time, for queues that hold some tasks back.
    DrainAgain,
    BeginAwait(Span),
    Await(Span),
}

impl Turn<'_> {
    pub(super) fn shut(&mut self, at: Shut) {
        match at {
            Shut::Down => {
                let next: Pc = if self.machine.config.scheduled {
                    Sweep::Look(Chaff::EndedByShutdown).into()
                } else {
                    Shut::Revive.into()
                };
                self.go(Shut1, "shuts down, and wakes idle workers", next)
                    .writes(Effect::Advance(RunState::Shutdown));
            }
            Shut::Revive => self.revive(Purpose::Shutdown, Shut::Finish),
            Shut::Finish => {
                self.go(Shut1, "will try to terminate", Terminate::Look)
                    .then(Pc::status(Shut1, Status::Ok));
            }
            Shut::Stop => {
                self.go(Shut2, "stops the pool, and wakes idle workers", Shut::Drain)
                    .writes(Effect::Advance(RunState::Stop));
            }
            Shut::Drain => {
                let says = "interrupts running tasks, and drains the queue";
                let tasks = Arc::new(self.shared.queued().collect());
                let step = self.go(Shut2, says, Shut::DrainAgain);
                step.writes(Effect::Drain { first_pass: true }).next.list = Some(tasks);
            }
            Shut::DrainAgain => {
                let ordered = self.machine.config.queue != Queue::Delay;
                let done = Pc::Return(Shut2, Reply::List { ordered });
                self.go(Shut2, "will try to terminate", Terminate::Look)
                    .then(done);
                if !self.shared.queue.is_empty() {
                    let drained = self.me.list.iter().flat_map(|tasks| tasks.iter().copied());
                    let tasks = Arc::new(drained.chain(self.shared.queued()).collect());
                    let step = self
                        .go(Shut2, "drains the queue again", Terminate::Look)
                        .then(done);
                    step.writes(Effect::Drain { first_pass: false }).next.list = Some(tasks);
                }
            }
            Shut::BeginAwait(timeout) => self.revive(Purpose::Await(timeout), Shut::Await(timeout)),
            Shut::Await(_) if self.pool.ctl.state == RunState::Terminated => {
                self.go(
                    Shut5,
                    "sees the pool terminated",
                    Pc::Return(Shut5, Reply::Bool(true)),
                );
            }
            Shut::Await(timeout) => {
                if let Some(pace) = Pace::of_time_out(timeout) {
                    self.go(
                        Shut5,
                        "runs out of time",
                        Pc::Return(Shut5, Reply::Bool(false)),
                    )
                    .paced(pace);
                }
                if self.pool.start_has_failed && self.may_make(Repair::Revive) {
                    self.go(
                        Shut6,
                        "tries again for a thread",
                        Purpose::Await(timeout).if_backlog(),
                    )
                    .paced(Pace::Optional);
                }
            }
        }
    }

    /// Until a thread has failed to start, no backlog is short of workers for long.
    fn revive(&mut self, purpose: Purpose, otherwise: Shut) {
        if !self.pool.start_has_failed || self.may_omit(Repair::Revive) {
            self.go(Shut6, "leaves any backlog to the workers", otherwise);
        }
        if self.may_make(Repair::Revive) {
            self.go(
                Shut6,
                "will see that a backlog has a worker",
                purpose.if_backlog(),
            );
        }
    }
}
