//! The calls that a client can make.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::config::{Policy, Span};
use super::task::{Task, TaskId, task_id};
use super::words::{joined, number, words};

/// A call on the pool. In a scenario it is the name in snake case, then the fields in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the fields are the arguments of the call")]
pub enum Op {
    /// Submits a task with no handle. Returns a [`Status`](super::Status).
    Execute(Task),
    /// Submits a task with a handle; on a scheduled pool, schedules it. Returns a [`Status`](super::Status).
    Submit(Task),
    /// Cancels through the handle, with an interrupt. Returns whether this call did it.
    Cancel { task: TaskId },
    /// Looks at the handle: `pending`, `done`, `panicked`, `cancelled` or `dropped`.
    Poll { task: TaskId },
    /// Waits until the handle is no longer pending, then returns as `Poll` does.
    Join { task: TaskId },
    /// Takes a task out of the queue, and returns whether it was there.
    Remove { task: TaskId },
    /// Takes cancelled tasks out of the queue. Returns `ok`.
    Purge,
    /// Returns `ok`.
    Shutdown,
    /// Returns the tasks that it drained.
    ShutdownNow,
    /// Returns whether the pool has terminated.
    AwaitTermination { timeout: Span },
    /// Starts a core worker, and returns whether it did.
    Prestart,
    /// Starts all core workers, and returns how many it started.
    PrestartAll,
    /// Returns `ok` or `invalid`, as every setter does.
    SetCore { size: u32 },
    /// Sets the maximum size.
    SetMax { size: u32 },
    /// Sets both sizes at once.
    SetSizes { core: u32, max: u32 },
    /// Sets the keep-alive time.
    SetKeepAlive { keep_alive: Span },
    /// Lets core workers retire, or not.
    SetCoreTimeout { allow: bool },
    /// Sets the rejection policy.
    SetPolicy { policy: Policy },
    /// Returns whether either shutdown has begun.
    IsShutdown,
    /// Returns whether the pool has terminated.
    IsTerminated,
    /// Returns whether the pool is shut down and not yet terminated.
    IsTerminating,
    /// Returns whether this is the keep-alive time.
    HasKeepAlive { keep_alive: Span },
    /// Returns whether core workers may retire.
    CoreTimeout,
    /// Passes an argument that no pool may accept. Returns `invalid`, and changes nothing.
    Misuse { misuse: Misuse },
    /// Returns the core size.
    CoreSize,
    /// Returns the maximum size.
    MaxSize,
    /// Returns the number of workers.
    PoolSize,
    /// Returns the most workers there have been at once.
    Largest,
    /// Returns the number of workers that are running a task.
    Active,
    /// Returns the number of tasks that workers have finished.
    Completed,
    /// Returns completed + active + queued.
    Total,
    /// Returns the length of the queue.
    Queued,
    /// Returns the queued tasks: in order for a FIFO queue, else in any order.
    Queue,
}

impl Op {
    const BARE: [(Self, &str); 18] = [
        (Self::Purge, "purge"),
        (Self::Shutdown, "shutdown"),
        (Self::ShutdownNow, "shutdown_now"),
        (Self::Prestart, "prestart"),
        (Self::PrestartAll, "prestart_all"),
        (Self::IsShutdown, "is_shutdown"),
        (Self::IsTerminated, "is_terminated"),
        (Self::IsTerminating, "is_terminating"),
        (Self::CoreTimeout, "core_timeout"),
        (Self::CoreSize, "core_size"),
        (Self::MaxSize, "max_size"),
        (Self::PoolSize, "pool_size"),
        (Self::Largest, "largest"),
        (Self::Active, "active"),
        (Self::Completed, "completed"),
        (Self::Total, "total"),
        (Self::Queued, "queued"),
        (Self::Queue, "queue"),
    ];

    const WITH_ARGUMENTS: [&str; 15] = [
        "execute TASK [OPTION...]",
        "submit TASK [OPTION...]",
        "cancel TASK",
        "poll TASK",
        "join TASK",
        "remove TASK",
        "await_termination zero|short|long",
        "set_core N",
        "set_max N",
        "set_sizes CORE MAX",
        "set_keep_alive zero|short|long",
        "set_core_timeout true|false",
        "set_policy POLICY",
        "has_keep_alive zero|short|long",
        "misuse MISUSE",
    ];

    /// The task that this call submits, if it submits one.
    pub const fn submitted(&self) -> Option<&Task> {
        match self {
            Self::Execute(task) | Self::Submit(task) => Some(task),
            _ => None,
        }
    }

    /// The task, submitted earlier, that this call is about.
    pub const fn target(&self) -> Option<TaskId> {
        match *self {
            Self::Cancel { task }
            | Self::Poll { task }
            | Self::Join { task }
            | Self::Remove { task } => Some(task),
            _ => None,
        }
    }

    fn misuse(name: &str) -> String {
        let first_word = |usage: &'static str| usage.split(' ').next().unwrap_or(usage);
        let usages = Self::WITH_ARGUMENTS
            .into_iter()
            .chain(Self::BARE.map(|(_, name)| name));
        match usages.clone().find(|usage| first_word(usage) == name) {
            Some(usage) => format!("wrong arguments: expected `{usage}`"),
            None => {
                format!(
                    "{name:?} is not a call: expected {}",
                    joined(usages.map(first_word), ", ")
                )
            }
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Execute(task) => write!(f, "execute {task}"),
            Self::Submit(task) => write!(f, "submit {task}"),
            Self::Cancel { task } => write!(f, "cancel t{task}"),
            Self::Poll { task } => write!(f, "poll t{task}"),
            Self::Join { task } => write!(f, "join t{task}"),
            Self::Remove { task } => write!(f, "remove t{task}"),
            Self::AwaitTermination { timeout } => write!(f, "await_termination {timeout}"),
            Self::SetCore { size } => write!(f, "set_core {size}"),
            Self::SetMax { size } => write!(f, "set_max {size}"),
            Self::SetSizes { core, max } => write!(f, "set_sizes {core} {max}"),
            Self::SetKeepAlive { keep_alive } => write!(f, "set_keep_alive {keep_alive}"),
            Self::SetCoreTimeout { allow } => write!(f, "set_core_timeout {allow}"),
            Self::SetPolicy { policy } => write!(f, "set_policy {policy}"),
            Self::HasKeepAlive { keep_alive } => write!(f, "has_keep_alive {keep_alive}"),
            Self::Misuse { misuse } => write!(f, "misuse {misuse}"),
            _ => {
                let bare = Self::BARE.iter().find(|(op, _)| op == self);
                f.write_str(bare.expect("every other call has no arguments").1)
            }
        }
    }
}

impl FromStr for Op {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split_whitespace().collect();
        let (name, arguments) = words.split_first().ok_or("a call is missing")?;
        let name = name.replace('-', "_");
        Ok(match (name.as_str(), arguments) {
            ("execute", [task, options @ ..]) => Self::Execute(Task::parse(task, options)?),
            ("submit", [task, options @ ..]) => Self::Submit(Task::parse(task, options)?),
            ("cancel", [task]) => Self::Cancel {
                task: task_id(task)?,
            },
            ("poll", [task]) => Self::Poll {
                task: task_id(task)?,
            },
            ("join", [task]) => Self::Join {
                task: task_id(task)?,
            },
            ("remove", [task]) => Self::Remove {
                task: task_id(task)?,
            },
            ("await_termination", [span]) => Self::AwaitTermination {
                timeout: span.parse()?,
            },
            ("set_core", [size]) => Self::SetCore {
                size: number(size)?,
            },
            ("set_max", [size]) => Self::SetMax {
                size: number(size)?,
            },
            ("set_sizes", [core, max]) => Self::SetSizes {
                core: number(core)?,
                max: number(max)?,
            },
            ("set_keep_alive", [span]) => Self::SetKeepAlive {
                keep_alive: span.parse()?,
            },
            ("set_core_timeout", ["true"]) => Self::SetCoreTimeout { allow: true },
            ("set_core_timeout", ["false"]) => Self::SetCoreTimeout { allow: false },
            ("set_policy", [policy]) => Self::SetPolicy {
                policy: policy.parse()?,
            },
            ("has_keep_alive", [span]) => Self::HasKeepAlive {
                keep_alive: span.parse()?,
            },
            ("misuse", [misuse]) => Self::Misuse {
                misuse: misuse.parse()?,
            },
            _ => match Self::BARE.iter().find(|(_, bare)| *bare == name) {
                Some(&(op, _)) if arguments.is_empty() => op,
                _ => return Err(Self::misuse(&name)),
            },
        })
    }
}

words! {
    /// A bad argument. The `new` ones go to the constructor of another pool.
    Misuse, "a misuse" {
        /// Submitting no task.
        NullTask = "null_task",
        /// Setting no policy.
        NullPolicy = "null_policy",
        /// Setting no thread factory.
        NullFactory = "null_factory",
        /// Setting a core size of -1.
        NegativeCore = "negative_core",
        /// Setting a keep-alive time of -1.
        NegativeKeepAlive = "negative_keep_alive",
        /// A core size of -1.
        NewNegativeCore = "new_negative_core",
        /// Both sizes 0.
        NewZeroMax = "new_zero_max",
        /// A core size of 2 and a maximum of 1.
        NewCoreAboveMax = "new_core_above_max",
        /// A keep-alive time of -1.
        NewNegativeKeepAlive = "new_negative_keep_alive",
        /// No queue.
        NewNullQueue = "new_null_queue",
    }
}
