//! What a call returns.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::task::{TaskId, parse_task_list, task_list};
use super::words::words;

words! {
    /// A result that is one word.
    Status, "a result" {
        /// The call returned normally. For a submission, any of the next four, from a pool that
        /// does not say which.
        Ok = "ok",
        /// The task went to a new worker.
        Started = "started",
        /// The task went to the queue.
        Queued = "queued",
        /// The submitter ran the task.
        RanOnCaller = "ran_on_caller",
        /// The policy dropped the task.
        Discarded = "discarded",
        /// The submission failed because the pool is full or shut down. Also `no_thread`, from a
        /// pool that does not tell them apart.
        Rejected = "rejected",
        /// A blocking submission ran out of time.
        TimedOut = "timed_out",
        /// The call failed because a thread could not be created.
        NoThread = "no_thread",
        /// A setter refused its argument.
        Invalid = "invalid",
        /// The handle has no result yet.
        Pending = "pending",
        /// The handle has the task's value.
        Done = "done",
        /// The handle has the task's panic; or the submitter ran the task, and its panic came
        /// out of the call.
        Panicked = "panicked",
        /// The handle was cancelled. Also `dropped`, from a pool that does not tell them apart.
        Cancelled = "cancelled",
        /// The task was dropped unrun.
        Dropped = "dropped",
    }
}

/// What a call returned: `"ok"`, `true`, `3` or `[1, 2]` in JSON, where a scenario has `[t1 t2]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a result: a word such as \"ok\", a boolean, a count or a list of tasks"
)]
pub enum Outcome {
    /// A word.
    Status(Status),
    /// Yes or no.
    Bool(bool),
    /// A number.
    Count(u32),
    /// Some tasks.
    Tasks(Vec<TaskId>),
}

impl Outcome {
    /// Whether the two can describe one result, given that `ok` leaves the detail out.
    pub fn agrees_with(&self, other: &Self) -> bool {
        use Status::{Discarded, Ok, Queued, RanOnCaller, Started};
        match (self, other) {
            (Self::Status(Ok), Self::Status(detail)) | (Self::Status(detail), Self::Status(Ok)) => {
                matches!(detail, Ok | Started | Queued | RanOnCaller | Discarded)
            }
            _ => self == other,
        }
    }
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => status.fmt(f),
            Self::Bool(answer) => answer.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Tasks(tasks) => f.write_str(&task_list(tasks)),
        }
    }
}

impl FromStr for Outcome {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        if text.starts_with('[') {
            return parse_task_list(&text).map(Self::Tasks);
        }
        (text.parse().map(Self::Bool))
            .or_else(|_| text.parse().map(Self::Count))
            .or_else(|_| text.parse().map(Self::Status))
            .map_err(|cause| format!("{cause}, true, false, a number or a list such as [t1 t2]"))
    }
}
