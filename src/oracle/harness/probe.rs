//! What a Rust pool's tasks, hooks, queue and thread factory call, to be seen and to be held.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::Errand;
use crate::oracle::process::lock;
use crate::oracle::protocol::{Hold, Lengths, Message};
use crate::spec::{Creation, Event, Fault, HoldId, Op, Point, Span, Task, TaskId, Thread};

/// How long `sync` waits for the threads to stop before it answers that they have not.
const SETTLE_LIMIT: Duration = Duration::from_millis(100);

/// Reports what happens in one pool to the oracle. Clones are cheap and share everything.
#[derive(Clone)]
pub struct Probe(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    /// Each [`NewThread`] has a clone.
    unborn: Arc<()>,
    has_holds: bool,
    lengths: Lengths,
}

#[derive(Default)]
struct State {
    /// `None` once the scenario has ended.
    messages: Option<Sender<Message>>,
    events: usize,
    threads: HashMap<ThreadId, (Thread, Option<PathBuf>)>,
    workers: u32,
    tasks: HashMap<TaskId, Task>,
    releases: HashMap<TaskId, u32>,
    armed: Vec<Hold>,
    occupied: Vec<HoldId>,
    faults: VecDeque<Fault>,
    terminated_hook_fails: bool,
    /// The calls that a task is to make at its gate, and the client whose name it takes for them.
    errands: HashMap<TaskId, (Thread, Errand)>,
}

/// Leave to create one thread. Hand it to [`Probe::thread_started`] on that thread, or drop it.
#[derive(Debug)]
pub struct NewThread {
    name: Thread,
    start_fails: bool,
    _unborn: Arc<()>,
}

fn panic_quietly() -> ! {
    resume_unwind(Box::new("the scenario asks for this panic"))
}

impl State {
    fn next_worker(&mut self) -> Thread {
        self.workers += 1;
        Thread::Worker(self.workers - 1)
    }

    fn enrol(&mut self, name: Thread) {
        let stat = std::fs::read_link("/proc/thread-self").ok();
        let stat = stat.map(|thread| Path::new("/proc").join(thread).join("stat"));
        self.threads.insert(thread::current().id(), (name, stat));
    }

    fn me(&mut self) -> Thread {
        let id = thread::current().id();
        if !self.threads.contains_key(&id) {
            let name = self.next_worker();
            self.enrol(name);
        }
        self.threads[&id].0
    }

    /// Returns the thread's old name.
    fn rename(&mut self, name: Thread) -> Thread {
        let old = self.me();
        self.enrol(name);
        old
    }

    fn take_release(&mut self, task: TaskId) -> bool {
        let releases = self.releases.entry(task).or_default();
        releases
            .checked_sub(1)
            .map(|left| *releases = left)
            .is_some()
    }

    fn report(&mut self, event: impl FnOnce(Thread) -> Event) {
        let event = event(self.me());
        self.events += 1;
        if let Some(messages) = &self.messages {
            let _ = messages.send(Message::Event(event));
        }
    }
}

impl Probe {
    /// The body of a task: it waits at its gate, if it has one. Returns false if the task is to
    /// fail, which the caller then makes it do. A pool that cannot interrupt passes `|| None`.
    pub fn run(&self, task: TaskId, interrupted: impl Fn() -> Option<bool>) -> bool {
        let mut state = self.state();
        let Task {
            gated,
            interruptible,
            fails,
            ..
        } = state.tasks[&task];
        state.report(|thread| Event::Start {
            thread,
            task,
            interrupted: interrupted(),
        });
        if gated {
            state = self.wait_at_gate(state, task, || interruptible && interrupted() == Some(true));
        }
        state.report(|thread| Event::Finish {
            thread,
            task,
            failed: fails,
            interrupted: interrupted(),
        });
        !fails
    }

    /// Panics without printing anything, unless `ok`.
    pub fn fail_unless(ok: bool) {
        if !ok {
            panic_quietly();
        }
    }

    /// Call from the before hook. Returns false if the hook is to fail.
    pub fn before_hook(&self, task: TaskId) -> bool {
        let failed = self.state().tasks[&task].before_fails;
        self.report(|thread| Event::Before {
            thread,
            task,
            failed,
        });
        self.pause(Point::BeforeHook);
        !failed
    }

    /// Call from the after hook, saying whether it was handed a panic. Returns false if the hook
    /// is to fail.
    pub fn after_hook(&self, task: TaskId, error: bool) -> bool {
        let failed = self.state().tasks[&task].after_fails;
        self.report(|thread| Event::After {
            thread,
            task,
            error,
            failed,
        });
        self.pause(Point::AfterHook);
        !failed
    }

    /// Call from the terminated hook. Returns false if the hook is to fail.
    pub fn terminated_hook(&self) -> bool {
        let failed = self.state().terminated_hook_fails;
        self.report(|thread| Event::Terminated { thread, failed });
        self.pause(Point::TerminatedHook);
        !failed
    }

    /// Call when the pool says that it has dropped a task unrun.
    pub fn dropped(&self, task: TaskId) {
        self.report(|thread| Event::Dropped { thread, task });
    }

    /// Call from the thread factory. `None` means that it is to give no thread.
    ///
    /// # Panics
    /// If the scenario says `fail factory_panic`.
    pub fn new_thread(&self) -> Option<NewThread> {
        self.pause(Point::Factory);
        let mut state = self.state();
        state.messages.as_ref()?;
        let fault = state.faults.pop_front();
        let result = match fault {
            Some(Fault::Factory) => Creation::Refused,
            Some(Fault::FactoryPanic) => Creation::Panicked,
            _ => Creation::Ok,
        };
        state.report(|thread| Event::Factory { thread, result });
        if result == Creation::Panicked {
            // A poisoned lock would end every later wait at its first wake-up.
            drop(state);
            panic_quietly();
        }
        (result == Creation::Ok).then(|| NewThread {
            start_fails: fault == Some(Fault::ThreadStart),
            ..self.expect_thread(state.next_worker())
        })
    }

    /// Call first thing on a new thread.
    ///
    /// # Panics
    /// If the scenario says `fail thread_start`.
    pub fn thread_started(&self, thread: NewThread) {
        let failed = thread.start_fails;
        self.adopt(thread);
        self.pause(Point::ThreadStart);
        self.report(|thread| Event::ThreadStart { thread, failed });
        Self::fail_unless(!failed);
    }

    /// Call last thing on a worker's thread.
    pub fn thread_ended(&self) {
        self.report(|thread| Event::ThreadExit { thread });
    }

    /// The real length of a span in this scenario.
    pub fn duration(&self, span: Span) -> Duration {
        self.0.lengths.of(span)
    }

    /// Whether the scenario has holds. If not, there is no need to wrap the queue.
    pub fn has_holds(&self) -> bool {
        self.0.has_holds
    }

    /// Lets the oracle hold the calling thread here. Use [`Point::Any`] for a place with no name.
    pub fn pause(&self, point: Point) {
        if !self.has_holds() {
            return;
        }
        let mut state = self.state();
        let me = state.me();
        let found = state.armed.iter_mut().position(|hold| {
            let applies = [point, Point::Any].contains(&hold.point)
                && hold.thread.is_none_or(|named| named == me);
            applies
                && hold
                    .skip
                    .checked_sub(1)
                    .map(|left| hold.skip = left)
                    .is_none()
        });
        if let Some(index) = found {
            let id = state.armed.remove(index).id;
            state.occupied.push(id);
            state.report(|thread| Event::Held { thread, point });
            let mut state = self.wait_until(state, |state| !state.occupied.contains(&id));
            state.report(|thread| Event::Resumed { thread });
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    fn wait_at_gate<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        task: TaskId,
        is_interrupted: impl Fn() -> bool,
    ) -> MutexGuard<'a, State> {
        loop {
            state = self.wait_until(state, |state| {
                state.errands.contains_key(&task) || state.take_release(task) || is_interrupted()
            });
            let Some((client, errand)) = state.errands.remove(&task) else {
                return state;
            };
            let worker = state.rename(client);
            drop(state);
            errand();
            state = self.state();
            state.rename(worker);
        }
    }

    fn wait_until<'a>(
        &self,
        state: MutexGuard<'a, State>,
        mut ready: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        let waiting = |state: &mut State| state.messages.is_some() && !ready(state);
        self.0
            .changed
            .wait_while(state, waiting)
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// The harness's side.
impl Probe {
    pub(super) fn new(messages: Sender<Message>, has_holds: bool, lengths: Lengths) -> Self {
        let state = Mutex::new(State {
            messages: Some(messages),
            ..State::default()
        });
        Self(Arc::new(Shared {
            state,
            changed: Condvar::new(),
            unborn: Arc::default(),
            has_holds,
            lengths,
        }))
    }

    pub(super) fn expect_thread(&self, name: Thread) -> NewThread {
        NewThread {
            name,
            start_fails: false,
            _unborn: Arc::clone(&self.0.unborn),
        }
    }

    pub(super) fn adopt(&self, thread: NewThread) {
        self.state().enrol(thread.name);
    }

    pub(super) fn report(&self, event: impl FnOnce(Thread) -> Event) {
        self.state().report(event);
    }

    pub(super) fn calling(&self, op: Op) {
        let mut state = self.state();
        state
            .tasks
            .extend(op.submitted().map(|task| (task.id, *task)));
        state.report(|thread| Event::Call { thread, op });
    }

    pub(super) fn call_within(&self, task: TaskId, client: Thread, errand: Errand) {
        self.state().errands.insert(task, (client, errand));
        self.0.changed.notify_all();
    }

    pub(super) fn release(&self, task: TaskId) {
        *self.state().releases.entry(task).or_default() += 1;
        self.0.changed.notify_all();
    }

    pub(super) fn hold(&self, hold: Hold) {
        self.state().armed.push(hold);
    }

    pub(super) fn resume(&self, id: HoldId) {
        let mut state = self.state();
        state.armed.retain(|hold| hold.id != id);
        state.occupied.retain(|&hold| hold != id);
        self.0.changed.notify_all();
    }

    pub(super) fn fail(&self, fault: Fault) {
        match fault {
            Fault::TerminatedHook => self.state().terminated_hook_fails = true,
            _ => self.state().faults.push_back(fault),
        }
    }

    pub(super) fn end(&self) {
        if let Some(messages) = self.state().messages.take() {
            let _ = messages.send(Message::Event(Event::End));
        }
        self.0.changed.notify_all();
    }

    /// Waits for every thread to sleep. Says whether they did, if the system can tell.
    pub(super) fn settle(&self, expire: bool) -> Option<bool> {
        let began = Instant::now();
        let mut calm = 0;
        while calm < 2 + u8::from(expire) && began.elapsed() < SETTLE_LIMIT {
            let events = self.state().events;
            match calm {
                // A gated task looks for an interrupt only when it is woken.
                1 => self.0.changed.notify_all(),
                2 => thread::sleep(self.duration(Span::Short) * 5 / 4),
                _ => {}
            }
            // On a busy machine a yield would give away a whole time slice.
            while !self.all_asleep()? && began.elapsed() < SETTLE_LIMIT {
                thread::sleep(Duration::from_micros(10));
            }
            calm = if self.state().events == events {
                calm + 1
            } else {
                0
            };
        }
        Some(began.elapsed() < SETTLE_LIMIT)
    }

    /// Linux shows a thread as runnable from the moment it is woken. Elsewhere this is `None`.
    fn all_asleep(&self) -> Option<bool> {
        let state = self.state();
        // A held thread may be the one that is to start the new one.
        let awaited = Arc::strong_count(&self.0.unborn) > 1 && state.occupied.is_empty();
        let files: Option<Vec<_>> = state
            .threads
            .values()
            .map(|(_, stat)| stat.clone())
            .collect();
        drop(state);
        let is_awake = |file: &PathBuf| {
            let stat = std::fs::read_to_string(file).unwrap_or_default();
            stat.rsplit_once(") ")
                .is_some_and(|(_name, rest)| !rest.starts_with('S'))
        };
        Some(!awaited && !files?.iter().any(is_awake))
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Probe").finish_non_exhaustive()
    }
}
