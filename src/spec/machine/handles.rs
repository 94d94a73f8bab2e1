//! Handles: cancelling a task, and asking for its result.

use super::admission;
use super::queues::Remove;
use super::{Effect, Pace, Pc, Repair, Reply, Turn};
use crate::spec::Rule::{Hnd1, Hnd2, Hnd3, Hnd4, Sch7};
use crate::spec::{Status, TaskId};

/// The state of a handle that is no longer simply pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handle {
    Done,
    Panicked,
    Cancelled,
    /// Cancelled, and the interrupt has been sent.
    Interrupted,
    Dropped,
    /// Pending until whoever has the task now drops it, which no history shows.
    HandedBack,
    /// Pending until the shutdown that removed the task cancels it.
    Doomed,
}

impl Handle {
    const fn result(self) -> Option<Status> {
        match self {
            Self::Done => Some(Status::Done),
            Self::Panicked => Some(Status::Panicked),
            Self::Cancelled | Self::Interrupted => Some(Status::Cancelled),
            Self::Dropped => Some(Status::Dropped),
            Self::HandedBack | Self::Doomed => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handling {
    Cancel,
    Interrupt,
    Poll,
    Join,
    /// A submitter has taken its scheduled task back, and cancels it.
    Withdraw,
}

impl Turn<'_> {
    fn result(&self, task: TaskId) -> Option<Status> {
        self.shared.handles.get(&task)?.result()
    }

    pub(super) fn is_cancelled(&self, task: TaskId) -> bool {
        self.result(task) == Some(Status::Cancelled)
    }

    /// HND-1: the write that resolves a handle, unless that has been done or nobody looks.
    pub(super) fn resolution(&self, task: TaskId, handle: Handle) -> Option<Effect> {
        let matters = self.machine.known(task).watched && self.result(task).is_none();
        matters.then_some(Effect::Resolve(task, handle))
    }

    pub(super) fn handle(&mut self, at: Handling) {
        let task = self.me.task;
        let result = self.result(task);
        if self.shared.handles.get(&task) == Some(&Handle::HandedBack) {
            self.go(Hnd4, "finds that the holder of {t} has dropped it", at)
                .writes(Effect::Resolve(task, Handle::Dropped))
                .paced(Pace::Optional);
        }
        match (at, result) {
            (Handling::Cancel, Some(_)) => {
                self.go(
                    Hnd1,
                    "finds the handle resolved",
                    Pc::Return(Hnd1, Reply::Bool(false)),
                );
            }
            (Handling::Cancel, None) => {
                self.go(Hnd2, "cancels {t}", Handling::Interrupt)
                    .writes(Effect::Resolve(task, Handle::Cancelled));
            }
            (Handling::Interrupt, _) => {
                let scheduled = self.machine.config.scheduled;
                let removes = scheduled && self.may_make(Repair::RemoveCancelled);
                let returns = !scheduled || self.may_omit(Repair::RemoveCancelled);
                let ways = [
                    (removes, Remove::Cancelled.into()),
                    (returns, Pc::Return(Hnd2, Reply::Bool(true))),
                ];
                for (_, next) in ways.into_iter().filter(|&(allowed, _)| allowed) {
                    self.go(Hnd3, "interrupts {t} if it is running", next)
                        .writes(Effect::Resolve(task, Handle::Interrupted));
                }
            }
            (Handling::Join, None) => {}
            (Handling::Poll | Handling::Join, _) => {
                self.go(
                    Hnd1,
                    "reads the handle",
                    Pc::status(Hnd1, result.unwrap_or(Status::Pending)),
                );
            }
            (Handling::Withdraw, _) => {
                let effect = self.resolution(task, Handle::Cancelled);
                self.go(Sch7, "cancels {t}", admission::QUEUED)
                    .writes(effect);
            }
        }
    }
}
