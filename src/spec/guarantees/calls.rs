//! What calls and their results say.

use super::{Judgement, Ledger, Pending, Progress, Record, Stage, Threads, require};
use crate::spec::Rule::{Gua2, Gua3, Gua4, Gua8, Gua10, Gua12};
use crate::spec::{Op, Outcome, Queue, Status, TaskId};

impl Ledger {
    pub(super) fn call(&mut self, client: u32, op: Op) {
        let prompts = match op {
            Op::Shutdown | Op::AwaitTermination { .. } => true,
            _ => op.submitted().is_some() && self.shutdown == Progress::Uncalled,
        };
        if prompts && self.threads == Threads::FailedBeforeRest {
            self.threads = Threads::PromptedSince;
        }
        let mut overdue = false;
        match op {
            Op::Execute(task) | Op::Submit(task) => {
                let record = Record {
                    task,
                    has_handle: matches!(op, Op::Submit(_)),
                    stage: Stage::Unstarted,
                    late: self.shutdown == Progress::Returned,
                    doubtful: false,
                    cancel_called: false,
                    result: None,
                    must_be_resolved: false,
                    turn: (self.accepted, 0),
                };
                self.tasks.insert(task.id, record);
            }
            Op::Cancel { task } | Op::Poll { task } | Op::Join { task } => {
                if let Some(record) = self.tasks.get_mut(&task) {
                    record.cancel_called |= matches!(op, Op::Cancel { .. });
                    overdue = record.must_be_resolved || record.result.is_some();
                }
            }
            Op::Shutdown | Op::ShutdownNow => self.shut(op, Progress::Called),
            Op::IsTerminated | Op::AwaitTermination { .. } => overdue = self.must_be_terminated,
            Op::SetCore { size } => self.core.begin(client, size),
            Op::SetMax { size } => self.max.begin(client, size),
            Op::SetSizes { core, max } => {
                self.core.begin(client, core);
                self.max.begin(client, max);
            }
            Op::SetPolicy { policy } => self.note_policy(policy),
            _ => {}
        }
        let call = Pending {
            op,
            overdue,
            may_panic: false,
        };
        self.calls.insert(client, call);
    }

    fn shut(&mut self, op: Op, progress: Progress) {
        self.shutdown = self.shutdown.max(progress);
        if op == Op::ShutdownNow {
            self.stop = self.stop.max(progress);
        }
    }

    pub(super) fn answer(&mut self, client: u32, result: &Outcome) -> Judgement {
        let Some(Pending {
            op,
            overdue,
            may_panic,
        }) = self.calls.remove(&client)
        else {
            return Ok(());
        };
        match (op, result) {
            // What the call loses with its result is missed at the next rest.
            (_, Outcome::Status(Status::Panicked)) if may_panic => {}
            (Op::Execute(task) | Op::Submit(task), &Outcome::Status(status)) => {
                self.submitted(task.id, status)?;
            }
            (Op::Cancel { task }, Outcome::Bool(true)) => {
                require!(
                    !overdue,
                    Gua10,
                    "t{task} is cancelled after its handle was resolved"
                );
                self.resolved(task, Status::Cancelled)?;
            }
            (Op::Poll { task }, Outcome::Status(Status::Pending)) => {
                require!(
                    !overdue,
                    Gua10,
                    "t{task} is settled, and its handle is still pending"
                );
            }
            (Op::Poll { task } | Op::Join { task }, &Outcome::Status(status)) => {
                self.resolved(task, status)?
            }
            (Op::Remove { task }, Outcome::Bool(true)) => self.settle(task, Stage::HandedBack)?,
            (Op::Shutdown, Outcome::Status(Status::Ok)) => self.shut(op, Progress::Returned),
            (Op::ShutdownNow, Outcome::Tasks(drained)) => {
                self.shut(op, Progress::Returned);
                drained
                    .iter()
                    .try_for_each(|&task| self.settle(task, Stage::HandedBack))?;
            }
            (Op::IsTerminated | Op::AwaitTermination { .. }, Outcome::Bool(true)) => {
                self.terminate()?
            }
            (Op::IsTerminated | Op::AwaitTermination { .. }, Outcome::Bool(false)) => {
                require!(
                    !overdue,
                    Gua4,
                    "the pool has nothing left to do, and has not terminated"
                );
            }
            (Op::PoolSize | Op::Largest, &Outcome::Count(workers)) => {
                self.allows_workers(workers)?
            }
            (
                Op::SetCore { .. } | Op::SetMax { .. } | Op::SetSizes { .. },
                Outcome::Status(status),
            ) => {
                self.core.end(client, *status != Status::Invalid);
                self.max.end(client, *status != Status::Invalid);
                let (core, max) = (self.core.least(), self.max.most());
                require!(
                    core <= max,
                    Gua8,
                    "the core size is {core}, and the maximum is {max}"
                );
            }
            (Op::Execute(_) | Op::Submit(_) | Op::Shutdown | Op::ShutdownNow, _) => {
                require!(false, Gua12, "{op} returns {result}, which it never does");
            }
            _ => {}
        }
        Ok(())
    }

    fn submitted(&mut self, task: TaskId, status: Status) -> Judgement {
        let record = *self.record(task)?;
        let has_run = matches!(record.stage, Stage::Ran { .. });
        if matches!(
            status,
            Status::Rejected | Status::Discarded | Status::TimedOut | Status::NoThread
        ) {
            let can_fill = matches!(
                self.config.queue,
                Queue::Bounded(_) | Queue::HandOff | Queue::FairHandOff
            );
            let has_cause = can_fill
                || self.shutdown != Progress::Uncalled
                || self.threads != Threads::NeverFailed;
            require!(
                has_cause,
                Gua3,
                "t{task} is turned away by a running pool with room for it"
            );
        }
        match status {
            Status::Rejected | Status::TimedOut | Status::NoThread => {
                self.settle(task, Stage::Refused)?
            }
            Status::Discarded => {
                require!(
                    self.may_discard,
                    Gua2,
                    "t{task} is dropped, and not by a policy that drops"
                );
                if record.stage != Stage::Dropped {
                    self.settle(task, Stage::Dropped)?;
                }
            }
            Status::RanOnCaller | Status::Panicked if has_run => {}
            Status::Ok | Status::Started | Status::Queued if record.stage != Stage::Unstarted => {}
            Status::Ok | Status::Started | Status::Queued => {
                let doubtful = status == Status::Ok && self.may_discard && !self.reports_drops;
                require!(
                    doubtful || !record.late,
                    Gua3,
                    "t{task} is accepted after shutdown"
                );
                let turn = self.accepted;
                self.accepted += u32::from(self.promises_order());
                self.tasks.insert(
                    task,
                    Record {
                        doubtful,
                        turn: (record.turn.0, turn),
                        ..record
                    },
                );
                self.waiting.insert((turn, task));
            }
            _ => require!(
                false,
                Gua12,
                "the submission of t{task} ends in \"{status}\", with no run"
            ),
        }
        Ok(())
    }

    fn resolved(&mut self, task: TaskId, status: Status) -> Judgement {
        let record = *self.record(task)?;
        let unrun = !matches!(record.stage, Stage::Running | Stage::Ran { .. })
            || record.task.period.is_some();
        let is_true = match status {
            Status::Done => record.stage == Stage::Ran { failed: false },
            Status::Panicked => record.stage == Stage::Ran { failed: true },
            Status::Cancelled => record.cancel_called || unrun,
            Status::Dropped => unrun,
            _ => false,
        };
        let stage = record.stage.name();
        require!(
            is_true,
            Gua10,
            "the handle of t{task} says {status}, but the task is {stage}"
        );
        if let Some(earlier) = self.record(task)?.result.replace(status) {
            require!(
                earlier == status,
                Gua10,
                "the handle of t{task} says {status}, and once said {earlier}"
            );
        }
        self.newly_settled.insert(task);
        Ok(())
    }
}
