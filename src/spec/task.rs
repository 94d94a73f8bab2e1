//! A task, as a scenario or a history describes it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::config::Span;
use super::words::{is_default, joined, number, numbered};

/// Names a task: `t3` in a scenario, `3` in JSON. No two submissions share one.
pub type TaskId = u32;

/// A task, and how it behaves when it is run.
///
/// In a scenario it is the name and then any options: `t1 gated fails priority=2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Its name.
    #[serde(rename = "task", default = "Task::unnamed")]
    pub id: TaskId,
    /// Each run waits for a `release` of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub gated: bool,
    /// An interrupt also ends the wait at the gate.
    #[serde(skip_serializing_if = "is_default")]
    pub interruptible: bool,
    /// It ends in a panic.
    #[serde(skip_serializing_if = "is_default")]
    pub fails: bool,
    /// The before hook panics on it.
    #[serde(skip_serializing_if = "is_default")]
    pub before_fails: bool,
    /// The after hook panics on it.
    #[serde(skip_serializing_if = "is_default")]
    pub after_fails: bool,
    /// In a priority queue, higher goes first.
    #[serde(skip_serializing_if = "is_default")]
    pub priority: i16,
    /// In a delay queue, how long after the call it is due. All short delays are equal.
    #[serde(skip_serializing_if = "is_default")]
    pub delay: Span,
    /// In a scheduled pool, it repeats with this period.
    #[serde(skip_serializing_if = "is_default")]
    pub period: Option<Span>,
    /// The period counts from the end of a run, not from when the run was due.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_delay: bool,
    /// The submission waits this long for room, and the policy is not used.
    #[serde(skip_serializing_if = "is_default")]
    pub block: Option<Span>,
}

impl Task {
    /// The one id that no task may have.
    pub(crate) const fn unnamed() -> TaskId {
        TaskId::MAX
    }

    /// A task that finishes at once.
    pub fn new(id: TaskId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    fn flags(&mut self) -> [(&'static str, &mut bool); 6] {
        [
            ("gated", &mut self.gated),
            ("interruptible", &mut self.interruptible),
            ("fails", &mut self.fails),
            ("before_fails", &mut self.before_fails),
            ("after_fails", &mut self.after_fails),
            ("fixed_delay", &mut self.fixed_delay),
        ]
    }

    pub(super) fn parse(name: &str, options: &[&str]) -> Result<Self, String> {
        let mut task = Self::new(task_id(name)?);
        for option in options {
            match option.split_once('=') {
                Some(("priority", value)) => task.priority = number(value)?,
                Some(("delay", value)) => task.delay = value.parse()?,
                Some(("period", value)) => task.period = Some(value.parse()?),
                Some(("block", value)) => task.block = Some(value.parse()?),
                _ => {
                    let names = task.flags().map(|(name, _)| name);
                    let index = names
                        .iter()
                        .position(|name| name == option)
                        .ok_or_else(|| {
                            let names = names.join(", ");
                            format!(
                                "{option:?} is not an option of a task: expected {names}, \
                             priority=N, delay=SPAN, period=SPAN, block=SPAN"
                            )
                        })?;
                    *task.flags()[index].1 = true;
                }
            }
        }
        Ok(task)
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.id)?;
        for (name, _) in { *self }.flags().iter().filter(|(_, on)| **on) {
            write!(f, " {name}")?;
        }
        if self.priority != 0 {
            write!(f, " priority={}", self.priority)?;
        }
        let delay = Some(self.delay).filter(|delay| *delay != Span::Zero);
        for (name, span) in [
            ("delay", delay),
            ("period", self.period),
            ("block", self.block),
        ] {
            if let Some(span) = span {
                write!(f, " {name}={span}")?;
            }
        }
        Ok(())
    }
}

pub(crate) fn task_id(text: &str) -> Result<TaskId, String> {
    numbered('t', "a task", text)
}

pub(crate) fn task_list(tasks: &[TaskId]) -> String {
    format!(
        "[{}]",
        joined(tasks.iter().map(|task| format!("t{task}")), " ")
    )
}

pub(crate) fn parse_task_list(text: &str) -> Result<Vec<TaskId>, String> {
    text.split([' ', ',', '[', ']'])
        .filter(|word| !word.is_empty())
        .map(task_id)
        .collect()
}
