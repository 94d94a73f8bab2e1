//! Workers, third part: `get_task`, which holds every reason for a worker to leave.

use super::shared::Ctl;
use super::workers::Life;
use super::{Effect, Pace, Pc, Repair, RunState, Turn};
use crate::spec::Rule::{Cfg5, Que3, Que5, Wrk6, Wrk7, Wrk8};
use crate::spec::{Point, Queue, Rule, Span};

/// What a worker has learnt in this round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Seen {
    ctl: Ctl,
    timed_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fetch {
    Look {
        timed_out: bool,
    },
    Backlog(Seen),
    Leave,
    Timeout(Seen),
    Core(Seen),
    Max {
        seen: Seen,
        timed: bool,
    },
    /// It has timed out, but a backlog may need it.
    Spare(Seen),
    Retire(Rule, Seen),
    KeepAlive,
    /// About to wait for so long.
    Take(Span),
    Wait(Span),
    /// Waits on a hand-off queue, behind `rank` others if that is fair.
    Enlisted {
        patience: Span,
        rank: u32,
    },
}

impl Fetch {
    pub(super) const AFRESH: Self = Self::Look { timed_out: false };

    /// Whether it may go to sleep on what it has already read, and so needs waking.
    pub(super) const fn has_looked(self) -> bool {
        !matches!(self, Self::Look { .. } | Self::Leave | Self::Retire(..))
    }

    pub(super) const fn is_private(self, fixed_settings: bool, queue: Queue) -> bool {
        match self {
            Self::Timeout(_) | Self::Core(_) | Self::Max { .. } | Self::KeepAlive => fixed_settings,
            Self::Take(_) => !queue.is_hand_off(),
            _ => false,
        }
    }
}

impl Turn<'_> {
    pub(super) fn get_task(&mut self, at: Fetch) {
        let (ctl, settings) = (self.pool.ctl, self.pool.settings);
        let empty = self.shared.queue.is_empty();
        let leaves = Life::Deregister { crashed: false };
        match at {
            Fetch::Look { timed_out } => {
                let seen = Seen { ctl, timed_out };
                match ctl.state {
                    RunState::Running => self.go(Wrk6, "reads ctl: running", Fetch::Timeout(seen)),
                    RunState::Shutdown => {
                        self.go(Wrk6, "reads ctl: shut down", Fetch::Backlog(seen))
                    }
                    _ => self.go(Wrk6, "reads ctl: stopped", Fetch::Leave),
                };
            }
            Fetch::Backlog(_) if empty => {
                self.go(Wrk6, "sees no backlog", Fetch::Leave)
                    .passes(Point::AfterIsEmpty);
            }
            Fetch::Backlog(seen) => {
                self.go(Wrk6, "sees a backlog", Fetch::Timeout(seen))
                    .passes(Point::AfterIsEmpty);
            }
            Fetch::Leave => {
                _ = self
                    .go(Wrk6, "frees its slot", leaves)
                    .writes(Effect::FreeSlot)
            }
            Fetch::Timeout(seen) if settings.core_timeout => {
                self.go(
                    Cfg5,
                    "core workers may retire",
                    Fetch::Max { seen, timed: true },
                );
            }
            Fetch::Timeout(seen) => _ = self.go(Wrk7, "core workers stay", Fetch::Core(seen)),
            Fetch::Core(seen) => {
                let timed = seen.ctl.count > settings.core;
                let says = if timed {
                    "count is above core"
                } else {
                    "count is not above core"
                };
                self.go(Wrk7, says, Fetch::Max { seen, timed });
            }
            Fetch::Max { seen, timed } => self.stay_or_go(seen, timed),
            Fetch::Spare(seen) if empty => {
                self.go(Wrk7, "sees no backlog", Fetch::Retire(Wrk7, seen))
                    .passes(Point::AfterIsEmpty);
            }
            Fetch::Spare(_) => {
                self.go(Wrk7, "stays for the backlog", Fetch::KeepAlive)
                    .passes(Point::AfterIsEmpty);
            }
            Fetch::Retire(rule, seen) if seen.ctl == ctl => {
                self.go(rule, "retires", leaves).writes(Effect::FreeSlot);
            }
            Fetch::Retire(rule, Seen { timed_out, .. }) => {
                self.go(rule, "loses the race for ctl", Fetch::Look { timed_out });
            }
            Fetch::KeepAlive => {
                self.go(
                    Wrk7,
                    "will wait for the keep-alive time",
                    Fetch::Take(settings.keep_alive),
                );
            }
            Fetch::Take(patience) if !self.machine.config.queue.is_hand_off() => {
                self.go(Que5, "asks the queue for a task", Fetch::Wait(patience));
            }
            // A hand-off queue holds a task only after WRK-11.
            Fetch::Take(_) if !empty => _ = self.take(),
            Fetch::Take(patience) => {
                let fair = self.machine.config.queue == Queue::FairHandOff;
                let rank = if fair { self.pool.waiters } else { 0 };
                self.go(
                    Que3,
                    "waits for a hand-off",
                    Fetch::Enlisted { patience, rank },
                )
                .writes(Effect::Enlist);
            }
            Fetch::Wait(patience) => {
                let surely_has_task = self.take();
                self.end_wait(
                    if surely_has_task {
                        Span::Long
                    } else {
                        patience
                    },
                    self.me.woken,
                    None,
                );
            }
            Fetch::Enlisted { patience, rank } => {
                self.end_wait(
                    patience,
                    self.me.woken || !empty,
                    Some(Effect::Delist { rank }),
                );
            }
        }
    }

    fn stay_or_go(&mut self, seen: Seen, timed: bool) {
        let (count, settings) = (seen.ctl.count, self.pool.settings);
        let surplus = count > settings.max;
        if surplus || self.machine.config.scheduled && count > settings.floor() {
            self.go(Wrk8, "count is above max", Fetch::Retire(Wrk8, seen));
        }
        if surplus {
            return;
        }
        if !(timed && seen.timed_out) {
            let next: Pc = if timed {
                Fetch::KeepAlive
            } else {
                Fetch::Take(Span::Long)
            }
            .into();
            self.go(Wrk8, "count is not above max", next);
            return;
        }
        // Retiring from under a backlog is sound too, since WRK-10 then replaces the worker.
        if count > 1 {
            self.go(
                Wrk7,
                "has timed out, and is not the last worker",
                Fetch::Retire(Wrk7, seen),
            );
        }
        if count == 1 || count <= settings.floor() && self.may_make(Repair::KeepFloor) {
            self.go(
                Wrk7,
                "has timed out, but a backlog would need it",
                Fetch::Spare(seen),
            );
        }
    }

    /// The ways out of a wait without a task.
    fn end_wait(&mut self, patience: Span, woken: bool, effect: Option<Effect>) {
        // A worker that leaves a hand-off queue can cost a task its place, so it needs some cause.
        let has_cause =
            self.pool.stirred || self.pool.start_has_failed || !self.pool.ctl.is_running();
        if woken {
            self.go(Que5, "is woken", Fetch::AFRESH).writes(effect);
        } else if has_cause || effect.is_none() {
            self.go(Que5, "wakes needlessly", Fetch::AFRESH)
                .writes(effect)
                .paced(Pace::Optional);
        }
        if let Some(pace) = Pace::of_time_out(patience) {
            // Beside tasks that are not yet due, a worker may wait on, or time out again and again.
            let pace = if self.shared.queue.is_empty() {
                pace
            } else {
                Pace::Optional
            };
            self.go(Wrk7, "times out", Fetch::Look { timed_out: true })
                .writes(effect)
                .paced(pace)
                .passes(Point::Expired);
        }
    }
}
