//! One scenario's traffic with an adapter, recorded and checked against the protocol.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::Error;
use super::protocol::{ClientCalls, Command, Message};
use super::stopwatch::Stopwatch;
use super::target::Link;
use crate::spec::{Call, Event, Lane, Outcome, Status, TaskId, Thread};

/// Real scenarios stay under a thousand events, and a few for each call.
const MAX_EVENTS: usize = 50_000;
const MAX_EVENTS_A_CALL: usize = 50;

/// The calls that a client has been given and has not finished.
#[derive(Default)]
struct Client {
    calls: VecDeque<Call>,
    has_begun: bool,
    within: Option<TaskId>,
}

pub(super) struct Session<'a> {
    link: &'a mut Link,
    timeout: Duration,
    max_events: usize,
    /// Commands go out together, just before the next wait for an answer.
    outbox: Vec<Command>,
    clients: BTreeMap<u32, Client>,
    accepted: FxHashSet<TaskId>,
    pub events: Vec<Event>,
    pub stopwatch: Stopwatch,
    /// The index of each return that is not the expected one, with that expectation.
    pub surprises: Vec<(usize, Outcome)>,
}

impl<'a> Session<'a> {
    pub fn new(link: &'a mut Link, timeout: Duration, stopwatch: Stopwatch) -> Self {
        Self {
            link,
            timeout,
            max_events: MAX_EVENTS,
            outbox: Vec::new(),
            clients: BTreeMap::new(),
            accepted: FxHashSet::default(),
            events: Vec::new(),
            stopwatch,
            surprises: Vec::new(),
        }
    }

    pub fn send(&mut self, command: Command) {
        self.outbox.push(command);
    }

    /// Starts the lanes together, without the calls that cannot be made: those of a client that is
    /// still blocked, those of a task that is not at its gate, and those about a task that the pool
    /// has not accepted.
    pub fn start(&mut self, lanes: &[Lane]) {
        let mut started = Vec::new();
        for lane in lanes {
            if self.is_busy(lane.client) || lane.within.is_some_and(|task| !self.can_call(task)) {
                continue;
            }
            let mut own = Vec::new();
            let mut calls = lane.calls.clone();
            calls.retain(|call| {
                own.extend(call.op.submitted().map(|task| task.id));
                call.op
                    .target()
                    .is_none_or(|task| self.accepted.contains(&task) || own.contains(&task))
            });
            if !calls.is_empty() {
                self.max_events += MAX_EVENTS_A_CALL * calls.len();
                let thread = Thread::Client(lane.client);
                started.push(ClientCalls {
                    thread,
                    within: lane.within,
                    calls: calls.iter().map(|call| call.op).collect(),
                });
                self.clients.insert(
                    lane.client,
                    Client {
                        calls: calls.into(),
                        has_begun: false,
                        within: lane.within,
                    },
                );
            }
        }
        if !started.is_empty() {
            self.send(Command::Calls { lanes: started });
        }
    }

    /// Whether the task waits at its gate, on a worker, with no other call to make.
    fn can_call(&self, host: TaskId) -> bool {
        let unreleased_runs = self.events.iter().map(|event| match *event {
            Event::Start {
                thread: Thread::Worker(_),
                task,
                ..
            } if task == host => 1,
            Event::Release { task } if task == host => -1,
            _ => 0,
        });
        let is_calling = |client: &Client| client.within == Some(host) && !client.calls.is_empty();
        unreleased_runs.sum::<i32>() > 0 && !self.clients.values().any(is_calling)
    }

    pub fn is_busy(&self, client: u32) -> bool {
        self.clients
            .get(&client)
            .is_some_and(|client| !client.calls.is_empty())
    }

    pub const fn is_flooded(&self) -> bool {
        self.events.len() >= self.max_events
    }

    pub fn is_any_busy(&self) -> bool {
        self.clients.keys().any(|&client| self.is_busy(client))
    }

    /// Records one event, if it comes within `limit`.
    pub fn listen(&mut self, limit: Duration) -> Result<bool, Error> {
        match self.receive(limit)? {
            None => Ok(false),
            Some(Message::Event(event)) => self.record(event).map(|()| true),
            Some(_) => Err(self.broken("it answered a command that it was not given")),
        }
    }

    /// Records events until the adapter has done what it was told and believes that the pool has
    /// stopped. Returns whether the pool is idle, if the adapter can tell.
    pub fn sync(&mut self, expire: bool) -> Result<Option<bool>, Error> {
        let began = Instant::now();
        loop {
            self.send(Command::Sync { expire });
            let idle = self.answer("sync", |message| match message {
                Message::Synced { idle } => Some(*idle),
                _ => None,
            })?;
            // Nothing in the pool can keep a client from beginning a call. The adapter need not
            // flush that event, so it is asked again.
            let mut clients = self.clients.iter();
            let Some((number, _)) = clients.find(|(_, it)| !it.calls.is_empty() && !it.has_begun)
            else {
                return Ok(idle);
            };
            if began.elapsed() > self.timeout {
                return Err(self.broken(format!(
                    "c{number} did not make its call within {:?}",
                    self.timeout
                )));
            }
            self.listen(Duration::from_millis(1))?;
        }
    }

    pub fn end(&mut self) -> Result<(), Error> {
        self.send(Command::End);
        self.answer("end", |message| {
            matches!(message, Message::Event(Event::End)).then_some(())
        })?;
        self.events.push(Event::End);
        Ok(())
    }

    pub fn broken(&self, cause: impl Into<String>) -> Error {
        self.link.broken(cause)
    }

    fn receive(&mut self, limit: Duration) -> Result<Option<Message>, Error> {
        if !self.outbox.is_empty() {
            self.link.send(self.outbox.drain(..));
        }
        self.link.receive(limit)
    }

    fn answer<T>(&mut self, to: &str, is_it: impl Fn(&Message) -> Option<T>) -> Result<T, Error> {
        let began = Instant::now();
        loop {
            let message = self.receive(self.timeout.saturating_sub(began.elapsed()))?;
            if let Some(answer) = message.as_ref().and_then(&is_it) {
                return Ok(answer);
            }
            match message {
                Some(Message::Event(event)) => self.record(event)?,
                Some(_) => return Err(self.broken(format!("it gave the wrong answer to \"{to}\""))),
                None => {
                    return Err(self.broken(format!(
                        "it did not answer \"{to}\" within {:?}",
                        self.timeout
                    )));
                }
            }
        }
    }

    fn record(&mut self, event: Event) -> Result<(), Error> {
        if self.is_flooded() {
            return Err(self.broken(format!(
                "it reported over {} events in one scenario, and the pool has not come to rest",
                self.max_events
            )));
        }
        let client = match event.thread() {
            Some(Thread::Client(number)) => self.clients.get_mut(&number),
            _ => None,
        };
        match (&event, client) {
            (Event::Call { op, .. }, Some(client))
                if !client.has_begun && client.calls.front().is_some_and(|call| call.op == *op) =>
            {
                client.has_begun = true;
            }
            (Event::Return { result, .. }, Some(client)) if client.has_begun => {
                client.has_begun = false;
                let call = client.calls.pop_front().expect("it has begun");
                if result.agrees_with(&Status::Ok.into()) {
                    self.accepted
                        .extend(call.op.submitted().map(|task| task.id));
                }
                let unmet = call.expect.filter(|expected| !expected.agrees_with(result));
                self.surprises
                    .extend(unmet.map(|expected| (self.events.len(), expected)));
            }
            (
                Event::Call { .. }
                | Event::Return { .. }
                | Event::Release { .. }
                | Event::Quiet { .. }
                | Event::End,
                _,
            ) => {
                return Err(
                    self.broken(format!("it reported \"{event}\", which nothing asked for"))
                );
            }
            _ => {}
        }
        self.stopwatch.note_arrival(self.events.len());
        self.events.push(event);
        Ok(())
    }
}
