//! The messages between the oracle and an adapter. `spec/protocol.md` describes them.

use serde::{Deserialize, Serialize};
use std::time::Duration;

use super::ability::Abilities;
use crate::spec::{Config, Event, Fault, HoldId, Op, Point, Reported, Span, TaskId, Thread};

/// The version of the protocol that this release speaks.
pub const PROTOCOL_VERSION: u32 = 1;

/// The real lengths of the spans in one scenario.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Lengths {
    pub short_ms: u64,
    pub long_ms: u64,
}

impl Lengths {
    /// Those of every scenario that is not timed.
    pub const USUAL: Self = Self {
        short_ms: 2,
        // Cut down to 32 bits of nanoseconds, this turns negative, where a round hour would not.
        long_ms: 3_602_000,
    };

    pub const fn of(self, span: Span) -> Duration {
        Duration::from_millis(match span {
            Span::Zero => 0,
            Span::Short => self.short_ms,
            Span::Long => self.long_ms,
        })
    }
}

/// An adapter's first message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// The protocol's version.
    pub protocol: u32,
    /// What to call the pool in reports. It has no bearing on the verdict.
    pub name: String,
    /// What the pool and its adapter can do.
    pub can: Abilities,
    /// The optional events that the adapter reports.
    #[serde(default)]
    pub reports: Vec<Reported>,
}

impl Hello {
    /// A greeting in the current version. `can` is a list of abilities with spaces between them.
    ///
    /// # Panics
    /// If a word of `can` is not an ability.
    pub fn new(name: &str, can: &str, reports: &[Reported]) -> Self {
        let can: Vec<String> = can.split_whitespace().map(str::to_owned).collect();
        Self {
            protocol: PROTOCOL_VERSION,
            name: name.to_owned(),
            can: can.try_into().unwrap_or_else(|cause| panic!("{cause}")),
            reports: reports.to_vec(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ClientCalls {
    pub thread: Thread,
    #[serde(rename = "in", default, skip_serializing_if = "Option::is_none")]
    pub within: Option<TaskId>,
    pub calls: Vec<Op>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Hold {
    pub id: HoldId,
    pub point: Point,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<Thread>,
    pub skip: u32,
}

/// From the oracle to the adapter.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(super) enum Command {
    New {
        pool: Config,
        holds: Vec<Point>,
        faults: Vec<Fault>,
        #[serde(flatten)]
        lengths: Lengths,
    },
    Calls {
        lanes: Vec<ClientCalls>,
    },
    Release {
        task: TaskId,
    },
    Hold(Hold),
    Resume {
        id: HoldId,
    },
    Fail {
        fault: Fault,
    },
    Sync {
        expire: bool,
    },
    End,
}

/// From the adapter to the oracle.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Message {
    Hello(Hello),
    Synced {
        #[serde(skip_serializing_if = "Option::is_none")]
        idle: Option<bool>,
    },
    #[serde(untagged)]
    Event(Event),
}

impl Message {
    pub fn parse(line: &str) -> Result<Self, String> {
        /// Read first, so that an error names the fault and not merely "no variant matches".
        #[derive(Deserialize)]
        struct Envelope {
            event: String,
            protocol: Option<u32>,
            idle: Option<bool>,
        }

        let parsed = serde_json::from_str(line).and_then(|envelope: Envelope| {
            match (envelope.event.as_str(), envelope.protocol) {
                ("hello", Some(version)) if version != PROTOCOL_VERSION => {
                    Err(serde::de::Error::custom(format!(
                        "protocol {version} is unknown: this release speaks {PROTOCOL_VERSION}"
                    )))
                }
                ("hello", _) => serde_json::from_str(line).map(Self::Hello),
                ("synced", _) => Ok(Self::Synced {
                    idle: envelope.idle,
                }),
                _ => serde_json::from_str(line).map(Self::Event),
            }
        });
        parsed.map_err(|error| {
            let start: String = line.chars().take(200).collect();
            let error = error.to_string().replace(" at line 1 column", " at column");
            super::report::printable(&format!(
                "a line is not a message: {error}\nThe line: {start}"
            ))
        })
    }
}
