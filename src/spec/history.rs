//! What was seen of one run of a pool, and its file format.
//!
//! A history is JSON Lines: a [`Header`], then one [`Event`] a line, the last being `end`.

use std::fmt;
use std::io::{self, BufRead, Read, Write};
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::config::Config;
use super::words::{is_default, numbered, serde_as_text, words};
use super::{Op, Outcome, TaskId};

/// The version of the scenario and history formats that this release writes.
pub const FORMAT_VERSION: u32 = 1;

const MAX_LINE_BYTES: u64 = 16 << 20;

/// A thread: `c0`, `c1`, ... for clients and `w0`, `w1`, ... for the pool's own.
///
/// The numbers are only names, but a worker's is never used again. A call made from inside a task
/// or a hook is recorded under a client name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Thread {
    /// A thread that calls the pool, one call at a time.
    Client(u32),
    /// A thread that the pool created.
    Worker(u32),
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client(number) => write!(f, "c{number}"),
            Self::Worker(number) => write!(f, "w{number}"),
        }
    }
}

impl FromStr for Thread {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.starts_with(['w', 'W']) {
            numbered('w', "a worker", text).map(Self::Worker)
        } else {
            numbered('c', "a thread", text).map(Self::Client)
        }
    }
}

serde_as_text!(Thread);

words! {
    /// A kind of event that a source may leave out. It reports all of that kind, or none.
    Reported, "an optional event" {
        /// [`Event::Factory`]. Calls that fail are reported in any case.
        Factory = "factory",
        /// [`Event::ThreadStart`]. A start that fails is reported in any case.
        ThreadStart = "thread_start",
        /// [`Event::ThreadExit`].
        ThreadExit = "thread_exit",
        /// [`Event::Before`] and [`Event::After`]. A hook that fails is reported in any case.
        Hooks = "hooks",
        /// [`Event::Terminated`]. A hook that fails is reported in any case.
        Terminated = "terminated",
        /// [`Event::Dropped`].
        Dropped = "dropped",
    }
}

words! {
    /// A place where a thread can be held.
    Point, "a place to hold a thread" {
        /// In the thread factory, before its `factory` event.
        Factory = "factory",
        /// On a new thread, before its `thread_start` event.
        ThreadStart = "thread_start",
        /// In the before hook, after its event.
        BeforeHook = "before_hook",
        /// In the after hook, after its event.
        AfterHook = "after_hook",
        /// In the terminated hook, after its event.
        TerminatedHook = "terminated_hook",
        /// Before an offer to the queue.
        BeforeOffer = "before_offer",
        /// After an offer, whether or not it succeeded.
        AfterOffer = "after_offer",
        /// Before a worker waits for a task, with or without a time-out.
        BeforeTake = "before_take",
        /// After a worker has got a task from the queue.
        AfterTake = "after_take",
        /// After a worker's wait has timed out.
        Expired = "expired",
        /// Before discard-oldest polls the queue.
        BeforePoll = "before_poll",
        /// After it has.
        AfterPoll = "after_poll",
        /// Before a task is removed from the queue.
        BeforeRemove = "before_remove",
        /// After the attempt.
        AfterRemove = "after_remove",
        /// Before the pool asks whether the queue is empty.
        BeforeIsEmpty = "before_is_empty",
        /// After it has.
        AfterIsEmpty = "after_is_empty",
        /// Any of these, or any other place where the adapter can stop a thread. It may have a lock.
        Any = "any",
    }
}

words! {
    /// How a call of the thread factory ended.
    #[derive(Default)]
    Creation, "a result of the factory" {
        /// It gave a thread.
        #[default]
        Ok = "ok",
        /// It gave none: an error in Rust, null in Java.
        Refused = "refused",
        /// It panicked or threw.
        Panicked = "panicked",
    }
}

/// The first line of a history.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Header {
    /// The format's version.
    pub version: u32,
    /// How the pool was built.
    pub pool: Config,
    /// The optional events that the source reports.
    #[serde(default)]
    pub reports: Vec<Reported>,
}

impl Header {
    /// A header of the current version.
    pub fn new(pool: Config, reports: &[Reported]) -> Self {
        Self {
            version: FORMAT_VERSION,
            pool,
            reports: reports.to_vec(),
        }
    }
}

/// One observation. Each is recorded by the thread that it is about, in one order for all threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Event {
    /// A client is about to make a call.
    Call {
        thread: Thread,
        #[serde(flatten)]
        op: Op,
    },
    /// The client's call has returned.
    Return { thread: Thread, result: Outcome },
    /// A task's body has begun. `interrupted` is what it saw, if it looked.
    Start {
        thread: Thread,
        task: TaskId,
        #[serde(default, skip_serializing_if = "is_default")]
        interrupted: Option<bool>,
    },
    /// A task's body, past its gate, is about to return or (`failed`) to panic.
    Finish {
        thread: Thread,
        task: TaskId,
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        interrupted: Option<bool>,
    },
    /// The before hook is running, and (`failed`) is about to panic.
    Before {
        thread: Thread,
        task: TaskId,
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
    },
    /// The after hook is running, was handed a panic (`error`), and (`failed`) is about to panic.
    After {
        thread: Thread,
        task: TaskId,
        #[serde(default, skip_serializing_if = "is_default")]
        error: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
    },
    /// The pool says that it has dropped a task unrun.
    Dropped { thread: Thread, task: TaskId },
    /// The terminated hook is running, and (`failed`) is about to panic.
    Terminated {
        thread: Thread,
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
    },
    /// The thread factory, called on `thread`, is about to return.
    Factory {
        thread: Thread,
        #[serde(default, skip_serializing_if = "is_default")]
        result: Creation,
    },
    /// The factory gave `thread` a new thread, but the system would not start it.
    SpawnFailed { thread: Thread },
    /// A new thread's start-up code is running, and (`failed`) is about to panic.
    ThreadStart {
        thread: Thread,
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
    },
    /// A worker's thread has left the pool's code for good.
    ThreadExit { thread: Thread },
    /// The thread has stopped at a hold.
    Held { thread: Thread, point: Point },
    /// The thread is about to go on from its hold.
    Resumed { thread: Thread },
    /// The task's gate is about to be opened, for one run.
    Release { task: TaskId },
    /// Nothing more will happen until the next call, release or resumption, or until a short time
    /// runs out. With `expired`, every short time has run out too. Liveness is judged here.
    ///
    /// While a thread is held at a queue operation or in the terminated hook it may have a lock,
    /// so nothing is concluded from this event.
    Quiet {
        #[serde(default, skip_serializing_if = "is_default")]
        expired: bool,
    },
    /// The history is complete. It says nothing about liveness.
    End,
}

/// Borrows an event's thread in the way that the event is borrowed.
macro_rules! thread_of {
    ($event:expr) => {
        match $event {
            Self::Call { thread, .. }
            | Self::Return { thread, .. }
            | Self::Start { thread, .. }
            | Self::Finish { thread, .. }
            | Self::Before { thread, .. }
            | Self::After { thread, .. }
            | Self::Dropped { thread, .. }
            | Self::Terminated { thread, .. }
            | Self::Factory { thread, .. }
            | Self::SpawnFailed { thread }
            | Self::ThreadStart { thread, .. }
            | Self::ThreadExit { thread }
            | Self::Held { thread, .. }
            | Self::Resumed { thread } => Some(thread),
            Self::Release { .. } | Self::Quiet { .. } | Self::End => None,
        }
    };
}

impl Event {
    /// The thread that the event is about.
    pub const fn thread(&self) -> Option<Thread> {
        thread_of!(self).copied()
    }

    /// Whether it shows that a thread could not be created, or died in its start-up code.
    pub(crate) const fn is_thread_failure(&self) -> bool {
        matches!(
            self,
            Self::Factory {
                result: Creation::Refused | Creation::Panicked,
                ..
            } | Self::SpawnFailed { .. }
                | Self::ThreadStart { failed: true, .. }
        )
    }

    /// The same event, about another thread.
    pub(crate) fn by(mut self, other: Thread) -> Self {
        if let Some(thread) = thread_of!(&mut self) {
            *thread = other;
        }
        self
    }
}

/// Says what happened, leaving out the thread.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let panics = |failed: &bool| if *failed { ", panics" } else { "" };
        let saw = |interrupted: &Option<bool>| match interrupted {
            Some(true) => ", interrupted",
            Some(false) => ", not interrupted",
            None => "",
        };
        match self {
            Self::Call { op, .. } => write!(f, "calls {op}"),
            Self::Return { result, .. } => write!(f, "returns {result}"),
            Self::Start {
                task, interrupted, ..
            } => write!(f, "starts t{task}{}", saw(interrupted)),
            Self::Finish {
                task,
                failed,
                interrupted,
                ..
            } => {
                write!(f, "finishes t{task}{}{}", saw(interrupted), panics(failed))
            }
            Self::Before { task, failed, .. } => {
                write!(f, "before hook of t{task}{}", panics(failed))
            }
            Self::After {
                task,
                error,
                failed,
                ..
            } => {
                let handed = if *error { " with a panic" } else { "" };
                write!(f, "after hook of t{task}{handed}{}", panics(failed))
            }
            Self::Dropped { task, .. } => write!(f, "drops t{task}"),
            Self::Terminated { failed, .. } => write!(f, "terminated hook{}", panics(failed)),
            Self::Factory { result, .. } => write!(f, "thread factory: {result}"),
            Self::SpawnFailed { .. } => f.write_str("cannot start the new thread"),
            Self::ThreadStart { failed, .. } => write!(f, "thread starts{}", panics(failed)),
            Self::ThreadExit { .. } => f.write_str("thread exits"),
            Self::Held { point, .. } => write!(f, "held at {point}"),
            Self::Resumed { .. } => f.write_str("resumes"),
            Self::Release { task } => write!(f, "release t{task}"),
            Self::Quiet { expired: false } => f.write_str("at rest"),
            Self::Quiet { expired: true } => f.write_str("at rest, short times run out"),
            Self::End => f.write_str("end"),
        }
    }
}

/// Why some input is not a history. This says nothing about the pool.
#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A line is not what the format allows there.
    #[error("line {line}: {cause}")]
    Line {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The header cannot be right.
    #[error("header: {0}")]
    Header(String),
    /// No recorder could have written this event here, whatever the pool did.
    #[error("event {}: {cause}", index + 1)]
    Event {
        /// Counted from 0.
        index: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// There is nothing to judge.
    #[error("the history is empty: it has no call")]
    Empty,
    /// The `end` event is missing.
    #[error("the history is truncated: its last event is not \"end\"")]
    Truncated,
}

/// A whole history.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct History {
    /// The pool, and what its source reports.
    pub header: Header,
    /// What was seen, in order.
    pub events: Vec<Event>,
}

impl History {
    /// The most events that a history may have.
    pub const MAX_EVENTS: usize = 20_000_000;

    /// Reads JSON Lines. Blank lines and a byte order mark are skipped.
    ///
    /// # Errors
    /// Gives the first line that is not a header or an event.
    pub fn read(input: impl BufRead) -> Result<Self, HistoryError> {
        let mut lines = Lines {
            input,
            bytes: Vec::new(),
            number: 0,
        };
        let header = lines.next()?.ok_or(HistoryError::Empty)?;
        let mut events = Vec::new();
        while let Some(event) = lines.next()? {
            if events.len() == Self::MAX_EVENTS {
                return Err(lines.error(format!("more than {} events", Self::MAX_EVENTS)));
            }
            events.push(event);
        }
        Ok(Self { header, events })
    }

    /// Writes JSON Lines.
    ///
    /// # Errors
    /// Passes on those of `output`.
    pub fn write(&self, mut output: impl Write) -> io::Result<()> {
        serde_json::to_writer(&mut output, &self.header)?;
        for event in &self.events {
            writeln!(output)?;
            serde_json::to_writer(&mut output, event)?;
        }
        writeln!(output)
    }
}

struct Lines<R> {
    input: R,
    bytes: Vec<u8>,
    number: usize,
}

impl<R: BufRead> Lines<R> {
    fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, HistoryError> {
        loop {
            self.bytes.clear();
            self.number += 1;
            match self
                .input
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut self.bytes)?
            {
                0 => return Ok(None),
                length if length as u64 == MAX_LINE_BYTES => {
                    return Err(self.error(format!("longer than {MAX_LINE_BYTES} bytes")));
                }
                _ => {}
            }
            let text = str::from_utf8(&self.bytes).map_err(|_| self.error("not UTF-8".into()))?;
            let text = text.trim_start_matches('\u{feff}').trim();
            if !text.is_empty() {
                return serde_json::from_str(text).map(Some).map_err(|error| {
                    self.error(error.to_string().replace(" at line 1 column", " at column"))
                });
            }
        }
    }

    fn error(&self, cause: String) -> HistoryError {
        HistoryError::Line {
            line: self.number,
            cause,
        }
    }
}
