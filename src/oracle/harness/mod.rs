//! The plumbing of an adapter for a Rust pool: client threads, gates, holds and the event log.

mod probe;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

pub use probe::{NewThread, Probe};

use super::protocol::{ClientCalls, Command, Hello, Message};
use crate::spec::{Config, Event, Op, Outcome, Reported, Status, Thread};

/// Clients spin this long for each other, so that a burst really starts at one moment.
const SPINS: u64 = 100_000;

/// One Rust pool under test. Its tasks, hooks and thread factory report through a [`Probe`].
pub trait Subject: Send + Sync + 'static {
    /// Makes one call on the pool. Only the calls declared in the [`Hello`] arrive. A panic is
    /// reported as the result `panicked`.
    fn call(&self, op: Op) -> Outcome;

    /// Ends the pool's threads after a scenario, if dropping it does not. Nothing is judged.
    fn dispose(&self) {}
}

pub(super) type Build = Arc<dyn Fn(&Config, Probe) -> Arc<dyn Subject> + Send + Sync>;

/// A client's calls, ready to be made.
type Errand = Box<dyn FnOnce() + Send>;

pub(super) struct Harness {
    build: Build,
    messages: Sender<Message>,
    /// Without this, a thread that has not yet run is invisible, and the pool may only seem idle.
    sees_new_threads: bool,
    run: Option<Run>,
}

struct Run {
    probe: Probe,
    subject: Arc<dyn Subject>,
    clients: HashMap<Thread, Sender<Errand>>,
}

impl Harness {
    pub fn new(hello: &Hello, build: Build, messages: Sender<Message>) -> Self {
        let _ = messages.send(Message::Hello(hello.clone()));
        let sees_new_threads = hello.reports.contains(&Reported::Factory);
        Self {
            build,
            messages,
            sees_new_threads,
            run: None,
        }
    }

    fn end(&mut self) {
        if let Some(run) = self.run.take() {
            run.probe.end();
            // A broken pool may never finish ending, so nobody waits for this.
            thread::spawn(move || run.subject.dispose());
        }
    }

    pub fn perform(&mut self, command: Command) {
        match (command, &mut self.run) {
            (
                Command::New {
                    pool,
                    holds,
                    lengths,
                    ..
                },
                _,
            ) => {
                let probe = Probe::new(self.messages.clone(), !holds.is_empty(), lengths);
                let subject = (self.build)(&pool, probe.clone());
                self.run = Some(Run {
                    probe,
                    subject,
                    clients: HashMap::new(),
                });
            }
            (Command::End, _) | (_, None) => self.end(),
            (Command::Calls { lanes }, Some(run)) => run.start(lanes),
            (Command::Release { task }, Some(run)) => run.probe.release(task),
            (Command::Hold(hold), Some(run)) => run.probe.hold(hold),
            (Command::Resume { id }, Some(run)) => run.probe.resume(id),
            (Command::Fail { fault }, Some(run)) => run.probe.fail(fault),
            (Command::Sync { expire }, Some(run)) => {
                let idle = run.probe.settle(expire).filter(|_| self.sees_new_threads);
                let _ = self.messages.send(Message::Synced { idle });
            }
        }
    }
}

impl Run {
    fn start(&mut self, lanes: Vec<ClientCalls>) {
        let absent = Arc::new(AtomicUsize::new(lanes.len()));
        for ClientCalls {
            thread,
            within,
            calls,
        } in lanes
        {
            let (probe, subject) = (self.probe.clone(), Arc::clone(&self.subject));
            let absent = Arc::clone(&absent);
            let errand = Box::new(move || serve(calls, &absent, &probe, &*subject));
            match within {
                Some(task) => self.probe.call_within(task, thread, errand),
                None => drop(self.client(thread).send(errand)),
            }
        }
    }

    fn client(&mut self, name: Thread) -> &Sender<Errand> {
        self.clients.entry(name).or_insert_with(|| {
            let (client, errands) = mpsc::channel::<Errand>();
            let probe = self.probe.clone();
            let arrival = probe.expect_thread(name);
            thread::spawn(move || {
                probe.adopt(arrival);
                errands.iter().for_each(|errand| errand());
            });
            client
        })
    }
}

/// `absent` counts the clients that start with this one and have yet to arrive.
fn serve(calls: Vec<Op>, absent: &AtomicUsize, probe: &Probe, subject: &dyn Subject) {
    absent.fetch_sub(1, SeqCst);
    for spins in (0..).take_while(|_| absent.load(SeqCst) > 0) {
        if spins > SPINS {
            thread::sleep(Duration::from_micros(10));
        }
    }
    for op in calls {
        probe.calling(op);
        let result = catch_unwind(AssertUnwindSafe(|| subject.call(op)));
        probe.report(|thread| Event::Return {
            thread,
            result: result.unwrap_or(Status::Panicked.into()),
        });
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.end();
    }
}
