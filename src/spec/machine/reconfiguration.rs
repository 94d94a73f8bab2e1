//! Reconfiguration: the setters.

use super::shared::Settings;
use super::starting::Purpose;
use super::{Effect, Pc, Repair, Turn};
use crate::spec::Rule::{Cfg1, Cfg2, Cfg3, Cfg4, Cfg5, Cfg6};
use crate::spec::{Op, Point, Policy, Rule, Span, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Change {
    Core(u32),
    Max(u32),
    Sizes(u32, u32),
    KeepAlive(Span),
    CoreTimeout(bool),
    Policy(Policy),
}

impl Change {
    pub(super) const fn of(op: &Op) -> Option<Self> {
        Some(match *op {
            Op::SetCore { size } => Self::Core(size),
            Op::SetMax { size } => Self::Max(size),
            Op::SetSizes { core, max } => Self::Sizes(core, max),
            Op::SetKeepAlive { keep_alive } => Self::KeepAlive(keep_alive),
            Op::SetCoreTimeout { allow } => Self::CoreTimeout(allow),
            Op::SetPolicy { policy } => Self::Policy(policy),
            _ => return None,
        })
    }

    const fn rule(self) -> Rule {
        match self {
            Self::Core(_) => Cfg2,
            Self::Max(_) => Cfg3,
            Self::Sizes(..) => Cfg1,
            Self::KeepAlive(_) => Cfg4,
            Self::CoreTimeout(_) => Cfg5,
            Self::Policy(_) => Cfg6,
        }
    }

    const fn applied_to(self, old: Settings) -> Settings {
        match self {
            Self::Core(core) => Settings { core, ..old },
            Self::Max(max) => Settings { max, ..old },
            Self::Sizes(core, max) => Settings { core, max, ..old },
            Self::KeepAlive(keep_alive) => Settings { keep_alive, ..old },
            Self::CoreTimeout(core_timeout) => Settings {
                core_timeout,
                ..old
            },
            Self::Policy(policy) => Settings { policy, ..old },
        }
    }

    fn is_valid_for(self, old: Settings) -> bool {
        let new = self.applied_to(old);
        match self {
            Self::Core(_) | Self::Max(_) | Self::Sizes(..) => new.max > 0 && new.core <= new.max,
            Self::KeepAlive(_) | Self::CoreTimeout(_) => {
                !(new.core_timeout && new.keep_alive == Span::Zero)
            }
            Self::Policy(_) => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Set {
    Validate(Change),
    /// The JDK writes a step after it has validated, and read the old core size.
    Write {
        change: Change,
        old_core: u32,
    },
    /// A size is set. If the count is above `limit`, idle workers are woken.
    Shed {
        rule: Rule,
        limit: u32,
        raised_by: u32,
        changed: bool,
    },
    Wake(Rule),
    Grow {
        raised_by: u32,
    },
    Backlog {
        more: u32,
    },
}

impl Turn<'_> {
    pub(super) fn set(&mut self, at: Set) {
        let old = self.pool.settings;
        let done = |rule| Pc::status(rule, Status::Ok);
        let wake = self.machine.detail.wake_ups.then_some(Effect::WakeAll);
        match at {
            Set::Validate(change) if !change.is_valid_for(old) => {
                self.go(
                    Cfg1,
                    "finds the setting invalid",
                    Pc::status(Cfg1, Status::Invalid),
                );
            }
            Set::Validate(change) => {
                if self.may_make(Repair::AtomicSettings) {
                    self.write("validates and writes the setting", change, old.core);
                }
                if self.may_omit(Repair::AtomicSettings) {
                    self.go(
                        Cfg1,
                        "finds the setting valid",
                        Set::Write {
                            change,
                            old_core: old.core,
                        },
                    );
                }
            }
            Set::Write { change, old_core } => self.write("writes the setting", change, old_core),
            Set::Shed {
                rule,
                limit,
                raised_by,
                changed,
            } => {
                let next = if raised_by > 0 {
                    Set::Grow { raised_by }.into()
                } else {
                    done(rule)
                };
                let above = self.pool.ctl.count > limit;
                if above {
                    self.go(rule, "count is above it: wakes idle workers", next)
                        .writes(wake);
                }
                if above && raised_by > 0 {
                    self.go(rule, "count is above it: wakes idle workers", done(rule))
                        .writes(wake);
                }
                if !above || !changed {
                    self.go(rule, "has no worker to wake", next);
                }
            }
            Set::Wake(rule) => _ = self.go(rule, "wakes idle workers", done(rule)).writes(wake),
            Set::Grow { raised_by } => {
                let backlog = u32::try_from(self.shared.queue.len()).unwrap_or(u32::MAX);
                let Some(more) = backlog.checked_sub(1) else {
                    self.go(Cfg2, "sees no backlog", done(Cfg2));
                    return;
                };
                let says = "wants workers for the backlog";
                self.go(
                    Cfg2,
                    says,
                    Purpose::Grow {
                        more: more.min(raised_by - 1),
                    },
                );
                if backlog > raised_by && self.may_make(Repair::KeepFloor) {
                    self.go(Cfg2, says, Purpose::Grow { more });
                }
            }
            Set::Backlog { more } => {
                let step = match more
                    .checked_sub(1)
                    .filter(|_| !self.shared.queue.is_empty())
                {
                    Some(more) => self.go(Cfg2, "still sees a backlog", Purpose::Grow { more }),
                    None => self.go(Cfg2, "has started enough workers", done(Cfg2)),
                };
                step.passes(Point::AfterIsEmpty);
            }
        }
    }

    fn write(&mut self, says: &'static str, change: Change, old_core: u32) {
        let (rule, old) = (change.rule(), self.pool.settings);
        let new = change.applied_to(old);
        let shed = |limit, raised_by| Set::Shed {
            rule,
            limit,
            raised_by,
            changed: new != old,
        };
        let next = match change {
            Change::Core(core) | Change::Sizes(core, _) => {
                shed(core, core.saturating_sub(old_core)).into()
            }
            Change::Max(max) => shed(max, 0).into(),
            _ if new.keep_alive < old.keep_alive || new.core_timeout && !old.core_timeout => {
                Set::Wake(rule).into()
            }
            _ => Pc::status(rule, Status::Ok),
        };
        self.go(rule, says, next).writes(Effect::Set(new));
    }
}
