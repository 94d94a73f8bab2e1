//! Checks that each step of a script refers only to what the steps before it have introduced.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Call, HoldId, Scenario, Step};
use crate::spec::{Config, Op, Policy, Queue, Span, Task, TaskId};

/// The tasks and holds that a script has introduced so far.
#[derive(Default)]
pub(super) struct Names {
    tasks: FxHashMap<TaskId, Op>,
    holds: FxHashSet<HoldId>,
    clients: FxHashSet<u32>,
    has_caller_runs: bool,
}

impl Names {
    pub fn new(scenario: &Scenario) -> Self {
        let policy = Policy::CallerRuns;
        let sets_it = |call: &Call| call.op == Op::SetPolicy { policy };
        Self {
            has_caller_runs: scenario.pool.policy == policy || scenario.calls().any(sets_it),
            ..Self::default()
        }
    }

    pub fn step(&mut self, pool: &Config, step: &Step) -> Result<(), String> {
        match step {
            Step::Calls { lanes, .. } => {
                let mut together = FxHashSet::default();
                for lane in lanes {
                    if !together.insert(lane.client) {
                        return Err(format!("c{} has two lanes in one step", lane.client));
                    }
                    self.clients.insert(lane.client);
                    if let Some(host) = lane.within {
                        self.within(host, &lane.calls)?;
                    }
                    lane.calls
                        .iter()
                        .try_for_each(|call| self.call(pool, call.op))?;
                }
            }
            Step::Wait { client } if !self.clients.contains(client) => {
                return Err(format!("c{client} has made no call"));
            }
            Step::Release { task } if !self.task(*task)?.submitted().is_some_and(|t| t.gated) => {
                return Err(format!("t{task} is not gated"));
            }
            Step::Hold { id, .. } if !self.holds.insert(*id) => {
                return Err(format!("h{id} is already set"));
            }
            Step::Reach { id } if !self.holds.contains(id) => {
                return Err(format!("h{id} is not set"));
            }
            Step::Resume { id } if !self.holds.remove(id) => {
                return Err(format!("h{id} is not set"));
            }
            Step::Expect { tasks, .. } => {
                tasks
                    .iter()
                    .try_for_each(|task| self.task(*task).map(drop))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Pools differ in what a wait, or a task run on the caller, means on one of their own threads.
    fn within(&self, host: TaskId, calls: &[Call]) -> Result<(), String> {
        let can_host = |task: &Task| task.gated && !task.interruptible;
        if !self.task(host)?.submitted().is_some_and(can_host) {
            return Err(format!(
                "to make calls, t{host} must be gated and not interruptible"
            ));
        }
        let may_wait = |op: &Op| match op {
            Op::Execute(task) | Op::Submit(task) => task.block.is_some() || self.has_caller_runs,
            _ => matches!(op, Op::AwaitTermination { .. } | Op::Join { .. }),
        };
        match calls.iter().map(|call| call.op).find(may_wait) {
            Some(op) => Err(format!(
                "`{op}` may wait, or run a task, so t{host} cannot call it"
            )),
            None => Ok(()),
        }
    }

    fn call(&mut self, pool: &Config, op: Op) -> Result<(), String> {
        if let Some(task) = op.submitted() {
            suits(pool, task)?;
            if self.tasks.insert(task.id, op).is_some() {
                return Err(format!("t{} is submitted twice", task.id));
            }
        }
        if let Some(task) = op.target() {
            let has_handle = matches!(self.task(task)?, Op::Submit(_));
            if !has_handle && !matches!(op, Op::Remove { .. }) {
                return Err(format!("t{task} has no handle: use submit, not execute"));
            }
        }
        Ok(())
    }

    fn task(&self, id: TaskId) -> Result<&Op, String> {
        self.tasks
            .get(&id)
            .ok_or_else(|| format!("t{id} has not been submitted"))
    }
}

/// Checks that the pool can be given this task.
pub(crate) fn suits(pool: &Config, task: &Task) -> Result<(), String> {
    let fault = if task.id == Task::unnamed() {
        "the task has no id"
    } else if task.delay != Span::Zero && pool.queue != Queue::Delay {
        "a delay needs queue = \"delay\""
    } else if task.period.is_some() && !pool.scheduled {
        "a period needs scheduled = true"
    } else if task.period == Some(Span::Zero) {
        "a period must be above zero"
    } else {
        return Ok(());
    };
    Err(fault.to_owned())
}
