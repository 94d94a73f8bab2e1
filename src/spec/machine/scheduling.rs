//! The scheduled pool: what shutdown ends, and how a periodic task comes round again.

use super::handles::Handle;
use super::queues::Remove;
use super::running::Run;
use super::starting::Purpose;
use super::{Entry, Pc, Repair, RunState, Turn};
use crate::spec::Rule::{Sch1, Sch2, Sch3, Sch4, Sch5, Sch6};
use crate::spec::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Repeat {
    /// Before any run of a scheduled task.
    MayRun,
    /// After a run of a periodic one.
    Ran,
    Offer,
    Recheck,
    RecheckCancelled,
    Prestart,
}

impl Turn<'_> {
    /// SCH-5: whether `shutdown` may, and whether it must, cancel this queued task.
    pub(super) fn is_ended_by_shutdown(&self, entry: &Entry) -> (bool, bool) {
        let config = self.machine.config;
        if self.machine.task(entry.task).period.is_some() {
            (!config.keep_periodic, !config.keep_periodic)
        } else {
            (
                config.cancel_delayed && entry.due != Span::Zero,
                config.cancel_delayed && entry.due == Span::Long,
            )
        }
    }

    /// A pool that leaves cancelled tasks in its queue clears them out at shutdown.
    pub(super) const fn sweeps_cancelled(&self) -> bool {
        !self.may_make(Repair::RemoveCancelled)
    }

    /// [`Self::is_ended_by_shutdown`] for the thread's own task, in the present run state.
    fn is_ended(&self) -> (bool, bool) {
        let task = self.machine.task(self.me.task);
        // A worker has taken it, so it was due.
        let due = if self.me.is_worker {
            Span::Zero
        } else {
            task.delay
        };
        match self.pool.ctl.state {
            RunState::Running => (false, false),
            RunState::Shutdown => self.is_ended_by_shutdown(&Entry {
                task: task.id,
                priority: 0,
                due,
            }),
            _ => (true, true),
        }
    }

    /// Whether a task that has just been scheduled may be cancelled, where others are rejected.
    pub(super) fn may_be_cancelled_by_shutdown(&self) -> bool {
        let task = self.machine.task(self.me.task);
        let entry = Entry {
            task: task.id,
            priority: 0,
            due: task.delay,
        };
        let stopped = self.pool.interrupted || self.pool.draining > 0;
        // The JDK takes a pool that has terminated for one that was stopped.
        let mistaken = self.is_ended().0 && self.may_omit(Repair::RecheckScheduled);
        stopped || mistaken || self.is_ended_by_shutdown(&entry).0
    }

    pub(super) fn may_outlive_shutdown(&self) -> bool {
        !self.is_ended().1
    }

    pub(super) fn repeat(&mut self, at: Repeat) {
        let task = self.machine.task(self.me.task);
        let ended = !self.may_outlive_shutdown();
        let cancel = Run::Resolve(Handle::Cancelled);
        let done = Run::After { error: false };
        match at {
            Repeat::MayRun => {
                if ended {
                    self.go(Sch5, "sees that {t} may no longer run", cancel);
                }
                // A one-shot task that was taken before the stop may run, like any other task.
                if !ended || task.period.is_none() {
                    self.go(Sch1, "{t} is due and may run", Run::Claim);
                }
            }
            Repeat::Ran if ended => _ = self.go(Sch5, "sees that {t} may not repeat", cancel),
            Repeat::Ran => {
                let rule = if task.fixed_delay { Sch3 } else { Sch2 };
                self.go(rule, "works out when {t} is next due", Repeat::Offer);
                if self.is_cancelled(task.id) {
                    self.go(Sch6, "sees {t} cancelled", done);
                }
            }
            Repeat::Offer => self.offer(Repeat::Recheck.into(), Pc::from(cancel)),
            Repeat::Recheck if ended => {
                _ = self.go(Sch5, "rechecks: {t} may not repeat", Remove::EndSeries)
            }
            Repeat::Recheck => {
                if self.may_make(Repair::RecheckCancelled) {
                    self.go(Sch4, "rechecks: {t} may repeat", Repeat::RecheckCancelled);
                }
                if self.may_omit(Repair::RecheckCancelled) {
                    self.go(Sch4, "rechecks: {t} may repeat", Repeat::Prestart);
                }
            }
            Repeat::RecheckCancelled if self.is_cancelled(task.id) => {
                self.go(Sch6, "sees {t} cancelled", Remove::EndSeries);
            }
            Repeat::RecheckCancelled => {
                _ = self.go(Sch6, "sees {t} not cancelled", Repeat::Prestart)
            }
            // This worker is about to be free, so another is a matter of choice.
            Repeat::Prestart => {
                self.go(Sch4, "leaves {t} to the workers there are", done);
                self.go(
                    Sch4,
                    "will see that the pool is at its core size",
                    Purpose::Repeat,
                );
            }
        }
    }
}
