//! Liveness: what must be true of a pool in which nothing more will happen.

use super::{Judgement, Ledger, Progress, Record, Stage, Threads, require};
use crate::spec::Rule::{Gua2, Gua4, Gua6, Gua10, Gua12};
use crate::spec::{Op, Span};

impl Ledger {
    pub(super) fn rest(&mut self, expired: bool) -> Judgement {
        self.close_handles()?;
        if matches!(
            self.threads,
            Threads::JustFailed | Threads::FailedBeforeRest
        ) {
            self.threads = Threads::FailedBeforeRest;
        } else {
            self.tasks_are_served(expired)?;
            self.must_be_terminated |= self.has_nothing_to_do(expired);
        }
        if self.terminated {
            self.terminate()?;
        }
        let hook_is_due = self.must_be_terminated && self.reports_termination;
        require!(
            !hook_is_due || self.hook_ran,
            Gua4,
            "the pool has nothing left to do, and never terminates"
        );
        self.calls
            .values()
            .try_for_each(|call| self.may_wait(call.op, expired))
    }

    fn close_handles(&mut self) -> Judgement {
        for task in std::mem::take(&mut self.newly_settled) {
            let lingers = !self.config.scheduled;
            let record = self.record(task)?;
            record.must_be_resolved = true;
            // A worker may have been just about to start it when it was cancelled. Now none is.
            let is_due = record.task.delay == Span::Zero;
            if record.stage == Stage::Unstarted && record.cancel_called && (is_due || !lingers) {
                self.settle(task, Stage::Cancelled)?;
            }
        }
        Ok(())
    }

    fn tasks_are_served(&self, expired: bool) -> Judgement {
        let busy = self.busy_workers;
        let floor = if self.threads == Threads::NeverFailed {
            self.core.least().max(1)
        } else {
            1
        };
        let stopped = self.stop == Progress::Returned;
        if busy >= floor.min(self.max.least().max(1)) && !stopped {
            return Ok(());
        }
        if let Some(record) = self
            .owed()
            .find(|record| stopped || record.is_runnable(expired))
        {
            let task = record.task.id;
            require!(
                busy > 0 && !stopped,
                Gua2,
                "t{task} was accepted, and is never run"
            );
            require!(false, Gua6, "t{task} waits with {busy} of {floor} workers");
        }
        Ok(())
    }

    fn has_nothing_to_do(&self, expired: bool) -> bool {
        let config = self.config;
        let may_come_due = |record: &Record| {
            let ended = match record.task.period {
                Some(_) => !config.keep_periodic,
                None => config.cancel_delayed && record.task.delay == Span::Long,
            };
            !(record.is_runnable(expired) || config.scheduled && (ended || record.result.is_some()))
        };
        let mut waiting = self.waiting.iter().map(|(_, task)| &self.tasks[task]);
        self.shutdown == Progress::Returned
            && self.busy_workers == 0
            && (self.stop == Progress::Returned || !waiting.any(may_come_due))
    }

    fn may_wait(&self, op: Op, expired: bool) -> Judgement {
        let outlasts = |span| span == Span::Long || span == Span::Short && !expired;
        let has_reason = match op {
            Op::AwaitTermination { timeout } => {
                require!(
                    !self.must_be_terminated,
                    Gua4,
                    "the pool has nothing left to do, and {op} still waits"
                );
                outlasts(timeout)
            }
            Op::Join { task } => {
                let resolved = self
                    .tasks
                    .get(&task)
                    .is_some_and(|record| record.must_be_resolved);
                require!(!resolved, Gua10, "t{task} is settled, and {op} still waits");
                true
            }
            Op::Execute(task) | Op::Submit(task) => {
                let waits_for_room =
                    task.block.is_some_and(outlasts) && self.shutdown == Progress::Uncalled;
                waits_for_room || self.tasks[&task.id].stage == Stage::Running
            }
            _ => false,
        };
        require!(has_reason, Gua12, "{op} never returns");
        Ok(())
    }
}

impl Record {
    fn is_runnable(&self, expired: bool) -> bool {
        let wait = self.task.period.filter(|_| self.stage != Stage::Unstarted);
        match wait.unwrap_or(self.task.delay) {
            Span::Zero => true,
            Span::Short => expired,
            Span::Long => false,
        }
    }
}
