//! One line of a scenario's script.

use std::fmt;
use std::str::FromStr;

use crate::spec::history::{Point, Thread};
use crate::spec::task::{TaskId, parse_task_list, task_id, task_list};
use crate::spec::words::{joined, number, numbered, serde_as_text, words};
use crate::spec::{Op, Outcome};

/// Names a hold: `h1`, `h2`, ...
pub type HoldId = u32;

/// A call, and what it should return: `execute t1 gated -> started`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The call.
    pub op: Op,
    /// The result expected under the `strict` profile.
    pub expect: Option<Outcome>,
}

/// Calls that one client makes in turn: `c1: execute t1; shutdown`. With no name it is `c0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    /// The client's number.
    pub client: u32,
    /// `c1 in t1: ...`: the calls come from inside this task, as it waits at its gate. They are
    /// recorded, and judged, as the client's.
    pub within: Option<TaskId>,
    /// Its calls.
    pub calls: Vec<Call>,
}

words! {
    /// A way for the next attempt to create a thread, or for the terminated hook, to fail.
    Fault, "a fault" {
        /// The factory gives no thread.
        Factory = "factory",
        /// The factory panics.
        FactoryPanic = "factory_panic",
        /// The factory gives a thread, and the system will not start it.
        Spawn = "spawn",
        /// The new thread's start-up code panics.
        ThreadStart = "thread_start",
        /// The terminated hook panics.
        TerminatedHook = "terminated_hook",
    }
}

words! {
    /// Something that is true of some of the tasks.
    Fact, "something to expect" {
        /// Exactly these have started, in any order.
        Started = "started",
        /// Exactly these have started, in this order.
        Order = "order",
        /// Exactly these have started and not finished.
        Running = "running",
        /// Exactly these have finished.
        Finished = "finished",
        /// Exactly these were interrupted when they finished.
        Interrupted = "interrupted",
        /// Exactly these were reported dropped.
        Dropped = "dropped",
    }
}

/// What the driver of a scenario does next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// `LANE | LANE ... [&]`: the clients, once their earlier calls have returned, start together.
    /// The driver waits for them all, unless the line ends in `&`.
    Calls { lanes: Vec<Lane>, wait: bool },
    /// `wait c1`: waits until that client's calls have returned.
    Wait { client: u32 },
    /// `release t1`: opens the task's gate for one run.
    Release { task: TaskId },
    /// `hold h1 POINT [THREAD] [skip=N]`: after N arrivals, the next thread to reach the point
    /// stops there. If a thread is named, only it counts; workers are numbered from `w0` in the
    /// order of their creation.
    Hold {
        id: HoldId,
        point: Point,
        thread: Option<Thread>,
        skip: u32,
    },
    /// `reach h1`: waits until a thread has stopped at the hold, or the pool is at rest.
    Reach { id: HoldId },
    /// `resume h1`: lets the held thread go on. If there is none, the hold is withdrawn.
    Resume { id: HoldId },
    /// `fail FAULT`: one more attempt to create a thread fails in that way, or the hook does.
    Fail(Fault),
    /// `rest`: waits until nothing more happens.
    Rest,
    /// `expire`: the same, after every short time has run out.
    Expire,
    /// `expect FACT [t1 t2]`: rests, then checks the fact.
    Expect { fact: Fact, tasks: Vec<TaskId> },
}

impl Step {
    /// One call by `client`, which the driver waits for.
    pub fn call(client: u32, op: Op) -> Self {
        let calls = vec![Call { op, expect: None }];
        Self::Calls {
            lanes: vec![Lane {
                client,
                within: None,
                calls,
            }],
            wait: true,
        }
    }

    /// A [`Step::Hold`].
    pub const fn hold(id: HoldId, point: Point, thread: Option<Thread>, skip: u32) -> Self {
        Self::Hold {
            id,
            point,
            thread,
            skip,
        }
    }

    /// The lanes of a step that makes calls.
    pub fn lanes(&self) -> &[Lane] {
        match self {
            Self::Calls { lanes, .. } => lanes,
            _ => &[],
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op.fmt(f)?;
        self.expect
            .iter()
            .try_for_each(|result| write!(f, " -> {result}"))
    }
}

impl FromStr for Call {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.split_once("->") {
            Some((op, result)) => Self {
                op: op.parse()?,
                expect: Some(result.parse()?),
            },
            None => Self {
                op: text.parse()?,
                expect: None,
            },
        })
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.client, self.within) {
            (0, None) => {}
            (client, None) => write!(f, "c{client}: ")?,
            (client, Some(task)) => write!(f, "c{client} in t{task}: ")?,
        }
        f.write_str(&joined(&self.calls, "; "))
    }
}

impl FromStr for Lane {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (client, calls) = text.split_once(':').unwrap_or(("c0", text));
        let calls = calls.split(';').map(str::parse).collect::<Result<_, _>>()?;
        let (client, within) = match client.split_whitespace().collect::<Vec<_>>()[..] {
            [client, "in", task] => (client, Some(task_id(task)?)),
            _ => (client.trim(), None),
        };
        Ok(Self {
            client: numbered('c', "a client", client)?,
            within,
            calls,
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Calls { lanes, wait } => {
                write!(
                    f,
                    "{}{}",
                    joined(lanes, " | "),
                    if *wait { "" } else { " &" }
                )
            }
            Self::Wait { client } => write!(f, "wait c{client}"),
            Self::Release { task } => write!(f, "release t{task}"),
            Self::Hold {
                id,
                point,
                thread,
                skip,
            } => {
                write!(f, "hold h{id} {point}")?;
                thread
                    .iter()
                    .try_for_each(|thread| write!(f, " {thread}"))?;
                if *skip > 0 {
                    write!(f, " skip={skip}")
                } else {
                    Ok(())
                }
            }
            Self::Reach { id } => write!(f, "reach h{id}"),
            Self::Resume { id } => write!(f, "resume h{id}"),
            Self::Fail(fault) => write!(f, "fail {fault}"),
            Self::Rest => f.write_str("rest"),
            Self::Expire => f.write_str("expire"),
            Self::Expect { fact, tasks } => write!(f, "expect {fact} {}", task_list(tasks)),
        }
    }
}

const USAGES: [&str; 9] = [
    "wait CLIENT",
    "release TASK",
    "hold HOLD POINT [THREAD] [skip=N]",
    "reach HOLD",
    "resume HOLD",
    "fail FAULT",
    "rest",
    "expire",
    "expect FACT [TASK...]",
];

impl FromStr for Step {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let hold = |name| numbered('h', "a hold", name);
        Ok(match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["wait", client] => Self::Wait {
                client: numbered('c', "a client", client)?,
            },
            ["release", task] => Self::Release {
                task: task_id(task)?,
            },
            ["hold", id, point, ref options @ ..] if options.len() <= 2 => {
                let (mut thread, mut skip) = (None, 0);
                for option in options {
                    match option.strip_prefix("skip=") {
                        Some(arrivals) => skip = number(arrivals)?,
                        None => thread = Some(option.parse()?),
                    }
                }
                Self::Hold {
                    id: hold(id)?,
                    point: point.parse()?,
                    thread,
                    skip,
                }
            }
            ["reach", id] => Self::Reach { id: hold(id)? },
            ["resume", id] => Self::Resume { id: hold(id)? },
            ["fail", fault] => Self::Fail(fault.parse()?),
            ["rest"] => Self::Rest,
            ["expire"] => Self::Expire,
            ["expect", fact, ref tasks @ ..] => Self::Expect {
                fact: fact.parse()?,
                tasks: parse_task_list(&tasks.join(" "))?,
            },
            ref words => {
                let is_meant = |usage: &&&str| usage.split(' ').next() == words.first().copied();
                if let Some(usage) = USAGES.iter().find(is_meant) {
                    return Err(format!("wrong arguments: expected `{usage}`"));
                }
                let lanes = text.strip_suffix('&').unwrap_or(&text).split('|');
                let lanes = lanes.map(str::parse).collect::<Result<_, _>>()?;
                Self::Calls {
                    lanes,
                    wait: !text.ends_with('&'),
                }
            }
        })
    }
}

serde_as_text!(Step);
