//! Queues: offering, taking and removing. Each is one step, whatever locks a queue uses.

use std::sync::Arc;

use super::admission::{self, Admit};
use super::handles::{Handle, Handling};
use super::lifecycle::Terminate;
use super::rejection::Reject;
use super::running::Run;
use super::scheduling::Repeat;
use super::shutdown::Shut;
use super::starting::Cause;
use super::{Effect, Entry, Pace, Pc, Reply, Turn};
use crate::spec::Rule::{
    Adm2, Adm3, Adm7, Hnd5, Que1, Que2, Que3, Que4, Que6, Que7, Que8, Que9, Sch5, Sch6, Sch7,
};
use crate::spec::{Point, Queue, Rule, Span, Status, TaskId};

/// Why a thread is about to remove its task from the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Remove {
    ForClient,
    ToReject { count: u32 },
    ToCancel { count: u32 },
    ToGiveBack,
    Cancelled,
    EndSeries,
}

/// The tasks that a sweep is after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Chaff {
    Cancelled,
    EndedByShutdown,
}

/// Removes many tasks, one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sweep {
    /// Notes the tasks that have to go. Others may go too, if they qualify in time.
    Look(Chaff),
    Remove(Chaff),
}

impl Turn<'_> {
    pub(super) fn has_room(&self) -> bool {
        self.shared.has_room(self.machine.config.queue)
    }

    fn entry(&self) -> Entry {
        let task = self.machine.task(self.me.task);
        let again = task.period.filter(|_| self.me.is_worker);
        Entry {
            task: task.id,
            priority: task.priority,
            due: again.unwrap_or(task.delay),
        }
    }

    pub(super) fn offer(&mut self, accepted: Pc, refused: Pc) {
        let (kind, queue, entry) = (self.machine.config.queue, &self.shared.queue, self.entry());
        let first = self.out.len();
        let insert = |turn: &mut Self, rule, index| {
            turn.go(rule, "queues {t}", accepted)
                .writes(Effect::Insert { index, entry });
        };
        match kind {
            Queue::Bounded(_) if !self.has_room() => {
                _ = self.go(Que2, "finds the queue full", refused)
            }
            _ if !self.has_room() => _ = self.go(Que3, "finds no worker waiting", refused),
            Queue::HandOff | Queue::FairHandOff => {
                let rule = if kind == Queue::HandOff { Que3 } else { Que4 };
                self.go(rule, "hands {t} to a waiting worker", accepted)
                    .writes(Effect::HandOff(entry.task));
            }
            Queue::Unbounded | Queue::Bounded(_) => insert(self, Adm2, queue.len()),
            Queue::Lifo => insert(self, Que7, 0),
            Queue::Priority => {
                insert(
                    self,
                    Que8,
                    queue.partition_point(|other| other.priority >= entry.priority),
                );
            }
            // Its due time was fixed during the call, perhaps before those of tasks queued since.
            Queue::Delay => {
                for ahead_of in 0..=queue.len().min(self.me.overtaken_by.into()) {
                    insert(self, Que9, queue.len() - ahead_of);
                }
            }
        }
        for step in &mut self.out[first..] {
            step.passes(Point::AfterOffer).next.overtaken_by = 0;
        }
    }

    /// WRK-11: the thread's task goes in first, room or no room.
    pub(super) fn restoration(&self) -> Effect {
        let entry = self.entry();
        let index = match self.machine.config.queue {
            Queue::Priority => self
                .shared
                .queue
                .partition_point(|other| other.priority > entry.priority),
            _ => 0,
        };
        Effect::Insert { index, entry }
    }

    /// Adds a step for each task that a worker could take, and says whether one is surely due.
    pub(super) fn take(&mut self) -> bool {
        let queue = &self.shared.queue;
        let rule = match self.machine.config.queue {
            _ if queue.is_empty() => return false,
            Queue::Delay => return self.take_due(),
            Queue::Lifo => Que7,
            Queue::Priority => Que8,
            _ => Que1,
        };
        self.take_at(rule, 0, Pace::Prompt);
        true
    }

    /// Tasks with equal delays are in order. When a periodic task is next due is not known.
    fn take_due(&mut self) -> bool {
        let mut offered = [false; Span::ALL.len()];
        let mut surely_due = false;
        for (index, entry) in self.shared.queue.iter().enumerate() {
            let Some(pace) = Pace::of_time_out(entry.due) else {
                continue;
            };
            let periodic =
                entry.due == Span::Short && self.machine.task(entry.task).period.is_some();
            if periodic || !std::mem::replace(&mut offered[entry.due as usize], true) {
                self.take_at(Que9, index, pace);
                surely_due |= pace == Pace::Prompt;
            }
        }
        surely_due
    }

    fn take_at(&mut self, rule: Rule, index: usize, pace: Pace) {
        let task = self.shared.queue[index].task;
        let step = self
            .go(rule, "takes {t}", Run::Lock)
            .about(task)
            .writes(Effect::Take(index));
        step.paced(pace).passes(Point::AfterTake).next.task = task;
    }

    fn position(&self, task: TaskId) -> Option<usize> {
        self.shared
            .queue
            .iter()
            .rposition(|entry| entry.task == task)
    }

    pub(super) fn remove(&mut self, why: Remove) {
        let index = self.position(self.me.task);
        let found = index.is_some();
        let (rule, next): (Rule, Pc) = match why {
            Remove::ForClient => (Que6, Pc::Return(Que6, Reply::Bool(found))),
            Remove::ToReject { .. } if found => (Adm3, Reject::Decide(Cause::Closed).into()),
            Remove::ToCancel { .. } if found => (Sch7, Handling::Withdraw.into()),
            Remove::ToReject { count } | Remove::ToCancel { count } => {
                (Adm3, Admit::Rescue { count }.into())
            }
            Remove::ToGiveBack if found => (Adm7, Pc::status(Adm7, Status::NoThread)),
            Remove::ToGiveBack => (Adm7, admission::QUEUED),
            Remove::Cancelled => (Sch6, Pc::Return(Sch6, Reply::Bool(true))),
            Remove::EndSeries if found => (Sch5, Run::Resolve(Handle::Cancelled).into()),
            Remove::EndSeries => (Sch5, Repeat::Prestart.into()),
        };
        let mark = (why == Remove::ForClient).then_some(Handle::HandedBack);
        let says = if found {
            "removes {t} from the queue"
        } else {
            "finds {t} gone from the queue"
        };
        self.go(rule, says, Terminate::Look)
            .writes(index.map(|index| Effect::Unqueue(index, mark)))
            .then(next)
            .passes(Point::AfterRemove);
        if !found && why == Remove::Cancelled {
            self.go(rule, says, next);
        }
    }

    /// Whether the sweep may, and whether it must, remove this entry.
    fn qualifies(&self, chaff: Chaff, entry: &Entry) -> (bool, bool) {
        let cancelled = self.is_cancelled(entry.task);
        match chaff {
            Chaff::Cancelled => (cancelled, cancelled),
            Chaff::EndedByShutdown => {
                let (may, must) = self.is_ended_by_shutdown(entry);
                (
                    may || cancelled,
                    must || cancelled && self.sweeps_cancelled(),
                )
            }
        }
    }

    pub(super) fn sweep(&mut self, at: Sweep) {
        let (Sweep::Look(chaff) | Sweep::Remove(chaff)) = at;
        let (rule, done, mark): (Rule, Pc, _) = match chaff {
            Chaff::Cancelled => (Hnd5, Pc::status(Hnd5, Status::Ok), None),
            Chaff::EndedByShutdown => (Sch5, Shut::Revive.into(), Some(Handle::Doomed)),
        };
        let queue = &self.shared.queue;
        let Some(wanted) = &self.me.list else {
            let must_go = queue.iter().filter(|entry| self.qualifies(chaff, entry).1);
            let mut tasks: Vec<_> = must_go.map(|entry| entry.task).collect();
            tasks.sort_unstable();
            self.go(rule, "looks through the queue", Sweep::Remove(chaff))
                .next
                .list = Some(Arc::new(tasks));
            return;
        };
        let mut finished = true;
        for (index, entry) in queue.iter().enumerate() {
            if self.qualifies(chaff, entry).0 {
                self.go(rule, "removes {t} from the queue", at)
                    .about(entry.task)
                    .writes(Effect::Unqueue(index, mark));
            }
            finished &= wanted.binary_search(&entry.task).is_err();
            // Only a heap is gone through out of order.
            if !finished && !matches!(self.machine.config.queue, Queue::Delay | Queue::Priority) {
                break;
            }
        }
        let handles = self.shared.handles.iter();
        for (&task, _) in handles.filter(|(_, handle)| Some(**handle) == mark) {
            self.go(rule, "cancels {t}", at)
                .about(task)
                .writes(Effect::Resolve(task, Handle::Cancelled));
            finished = false;
        }
        if finished {
            self.go(rule, "has been through the queue", Terminate::Look)
                .then(done)
                .next
                .list = None;
        }
    }
}
