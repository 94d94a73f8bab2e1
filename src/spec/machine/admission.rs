//! Admission: the three steps of `execute`, and the second look after an offer.

use super::queues::Remove;
use super::rejection::Reject;
use super::shared::Ctl;
use super::starting::{Bound, Cause, Purpose};
use super::{Pace, Pc, Repair, Turn};
use crate::spec::Rule::{Adm1, Adm2, Adm3, Adm4, Adm5, Adm6, Adm7, Adm8, Sch1, Sch7};
use crate::spec::{Queue, Span, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Admit {
    Begin,
    Core(Ctl),
    Backlog {
        running: bool,
    },
    /// No core worker was started.
    Reread,
    Offer,
    Recheck,
    Rescue {
        count: u32,
    },
    /// No thread could be had for the rescue worker.
    Unrescued {
        panicked: bool,
    },
    /// A blocking submission has found no room.
    Blocked,
}

impl Admit {
    pub(super) const fn reads_only_settings(self) -> bool {
        matches!(self, Self::Core(_) | Self::Rescue { .. })
    }
}

pub(super) const QUEUED: Pc = Pc::status(Adm2, Status::Queued);

impl Turn<'_> {
    pub(super) fn admit(&mut self, at: Admit) {
        let ctl = self.pool.ctl;
        match at {
            Admit::Begin if self.is_timer() && ctl.is_running() => {
                self.go(
                    Sch1,
                    "sees the pool running; a timer is always queued",
                    Admit::Offer,
                );
            }
            Admit::Begin if self.is_timer() => {
                self.go(
                    Sch7,
                    "sees the pool shut down",
                    Reject::Decide(Cause::Closed),
                );
            }
            Admit::Begin => _ = self.go(Adm1, "reads ctl", Admit::Core(ctl)),
            Admit::Core(seen) if seen.count < self.pool.settings.core => {
                if self.may_make(Repair::NoOvertaking) {
                    let running = seen.is_running();
                    self.go(Adm1, "count is below core", Admit::Backlog { running });
                }
                if self.may_omit(Repair::NoOvertaking) || !self.promises_order() {
                    self.go(
                        Adm1,
                        "count is below core: wants a worker for {t}",
                        Purpose::Core,
                    );
                }
            }
            Admit::Core(seen) => {
                _ = self.go(
                    Adm1,
                    "count is not below core",
                    second_step(seen.is_running()),
                )
            }
            Admit::Backlog { .. } if self.shared.queue.is_empty() => {
                self.go(
                    Adm6,
                    "sees no backlog: wants a worker for {t}",
                    Purpose::Core,
                );
            }
            Admit::Backlog { running } => {
                self.go(
                    Adm6,
                    "sees a backlog that {t} must not overtake",
                    second_step(running),
                );
            }
            Admit::Reread => _ = self.go(Adm2, "reads ctl again", second_step(ctl.is_running())),
            Admit::Offer => self.offer(Admit::Recheck.into(), Purpose::Overflow.into()),
            Admit::Recheck => self.recheck(ctl),
            Admit::Rescue { count } => self.rescue(count),
            Admit::Unrescued { panicked } => self.unrescued(panicked),
            Admit::Blocked => self.wait_for_room(),
        }
    }

    /// Whether the task goes through the queue whatever the count.
    pub(super) fn is_timer(&self) -> bool {
        self.machine.config.scheduled || self.machine.task(self.me.task).delay != Span::Zero
    }

    /// Whether this is the pool of GUA-9. Any other may let a new task overtake.
    fn promises_order(&self) -> bool {
        self.pool.settings.max == 1 && self.machine.config.queue == Queue::Unbounded
    }

    fn recheck(&mut self, ctl: Ctl) {
        let count = ctl.count;
        if ctl.is_running() {
            self.go(Adm3, "rechecks: still running", Admit::Rescue { count });
            return;
        }
        let scheduled = self.machine.config.scheduled;
        if !scheduled || self.may_make(Repair::RecheckScheduled) {
            let rule = if scheduled { Sch7 } else { Adm3 };
            self.go(rule, "rechecks: shut down", Remove::ToReject { count });
        }
        if scheduled && self.may_be_cancelled_by_shutdown() {
            self.go(
                Sch7,
                "rechecks: {t} may no longer run",
                Remove::ToCancel { count },
            );
        }
        if scheduled && self.may_outlive_shutdown() && self.may_omit(Repair::RecheckScheduled) {
            self.go(
                Sch7,
                "rechecks: shut down, but leaves {t} queued",
                Admit::Rescue { count },
            );
        }
    }

    fn rescue(&mut self, count: u32) {
        let keeps_floor = self.machine.config.scheduled || self.may_make(Repair::KeepFloor);
        let keeps_one = !self.machine.config.scheduled && self.may_omit(Repair::KeepFloor);
        let below_floor = count < self.pool.settings.floor();
        if below_floor && keeps_floor {
            self.go(
                Adm4,
                "count was below max(core, 1)",
                Purpose::Rescue(Bound::FloorOrMax),
            );
        } else if count == 0 {
            self.go(Adm4, "count was 0", Purpose::Rescue(Bound::Max));
        }
        if !below_floor || count > 0 && keeps_one {
            self.go(Adm4, "counts on the workers it saw", QUEUED);
        }
    }

    fn unrescued(&mut self, panicked: bool) {
        if self.may_make(Repair::GiveBack) {
            self.go(Adm7, "has no thread for {t}", Remove::ToGiveBack);
        }
        if self.pool.ctl.count > 0 || self.may_omit(Repair::GiveBack) {
            self.go(Adm7, "leaves {t} queued", QUEUED);
        }
        if panicked && self.may_omit(Repair::GiveBack) {
            self.go(
                Adm7,
                "fails, but leaves {t} queued",
                Pc::status(Adm7, Status::NoThread),
            );
        }
    }

    fn wait_for_room(&mut self) {
        let ctl = self.pool.ctl;
        let worth_it = !ctl.is_running() || ctl.count < self.pool.settings.max || self.has_room();
        let pace = if worth_it {
            Pace::Prompt
        } else {
            Pace::Optional
        };
        self.go(Adm8, "tries again", Admit::Begin).paced(pace);
        if let Some(pace) = self
            .machine
            .task(self.me.task)
            .block
            .and_then(Pace::of_time_out)
        {
            self.go(Adm8, "runs out of time", Pc::status(Adm8, Status::TimedOut))
                .paced(pace);
        }
    }
}

fn second_step(running: bool) -> Pc {
    if running {
        Admit::Offer.into()
    } else {
        Purpose::Overflow.into()
    }
}

/// Where `execute` goes once a worker has started with its task.
pub(super) const fn started(overflow: bool) -> Pc {
    Pc::status(if overflow { Adm5 } else { Adm1 }, Status::Started)
}

impl Pace {
    /// How a wait of this length runs out, if it does.
    pub(super) const fn of_time_out(span: Span) -> Option<Self> {
        match span {
            Span::Zero => Some(Self::Prompt),
            Span::Short => Some(Self::Timed),
            Span::Long => None,
        }
    }
}
