//! Everything around the pool: the script, its gates, holds and faults, and the ledger.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Flaw;
use crate::spec::guarantees::{Breach, Ledger};
use crate::spec::task::task_list;
use crate::spec::{
    Call, Creation, Event, Fact, Fault, Header, HoldId, Point, Scenario, Step, TaskId, Thread,
};

/// What the driver sees of a thread's step, and may refuse.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Label {
    Event(Event),
    /// The thread needs this task's gate to be open.
    Gate(TaskId),
    /// The thread comes to a point, and is stopped by that hold or by none.
    Arrive {
        thread: Thread,
        point: Point,
        hold: Option<HoldId>,
    },
    Resume {
        thread: Thread,
        hold: HoldId,
    },
}

/// The hold that the script does not set, and which can stop any thread anywhere.
pub(super) const ANY_HOLD: HoldId = HoldId::MAX;

/// Something wrong with a step, and the words for it.
pub(super) type Complaint = (Flaw, String);

pub(super) fn complaint(breach: Breach) -> Complaint {
    (Flaw::Broken(breach.rule), breach.what)
}

/// A call of the script.
pub(super) struct Planned<'a> {
    pub call: &'a Call,
    /// Its index in [`Scenario::calls`].
    pub index: usize,
    pub step: usize,
}

/// The script, arranged by client.
pub(super) struct Script<'a> {
    pub scenario: &'a Scenario,
    pub calls: BTreeMap<u32, Vec<Planned<'a>>>,
    /// The facts that something asks about.
    pub facts: BTreeSet<Fact>,
}

impl<'a> Script<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let mut script = Self {
            scenario,
            calls: BTreeMap::new(),
            facts: BTreeSet::new(),
        };
        let mut index = 0;
        for (number, step) in scenario.steps.iter().enumerate() {
            for lane in step.lanes() {
                for call in &lane.calls {
                    script.calls.entry(lane.client).or_default().push(Planned {
                        call,
                        index,
                        step: number,
                    });
                    index += 1;
                }
            }
            if let Step::Expect { fact, .. } = step {
                script.facts.insert(*fact);
            }
        }
        script
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Hold {
    Set {
        point: Point,
        thread: Option<Thread>,
        skip: u32,
    },
    Holding,
    Resumed,
}

/// How still the pool is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Calm {
    Moving,
    /// Nothing will happen until a short time runs out.
    AtRest,
    Expired,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Driver {
    /// The index of the script's current step.
    pub step: usize,
    /// It has started that step's calls, and waits for them.
    issued: bool,
    /// By client: how many of its calls have returned.
    returned: BTreeMap<u32, usize>,
    open_gates: BTreeMap<TaskId, u32>,
    holds: BTreeMap<HoldId, Hold>,
    factory_faults: VecDeque<Creation>,
    start_faults: u32,
    hook_fails: bool,
    pub facts: BTreeMap<Fact, Vec<TaskId>>,
    pub ledger: Ledger,
}

impl Driver {
    pub fn new(script: &Script<'_>, header: &Header) -> Self {
        Self {
            step: 0,
            issued: false,
            returned: script.calls.keys().map(|&client| (client, 0)).collect(),
            open_gates: BTreeMap::new(),
            holds: BTreeMap::new(),
            factory_faults: VecDeque::new(),
            start_faults: 0,
            hook_fails: false,
            facts: script
                .facts
                .iter()
                .map(|&fact| (fact, Vec::new()))
                .collect(),
            ledger: Ledger::new(header),
        }
    }

    /// The client's call that is running or comes next, if the driver has given it the word.
    fn current<'a>(&self, script: &'a Script<'_>, client: u32) -> Option<&'a Planned<'a>> {
        let planned = script.calls[&client].get(self.returned[&client])?;
        (planned.step < self.step + usize::from(self.issued)).then_some(planned)
    }

    /// Takes the script's next step, if it can be taken, and returns the event that it makes.
    pub fn advance(
        &mut self,
        script: &Script<'_>,
        calm: Calm,
        complaints: &mut Vec<Complaint>,
    ) -> Option<Option<Event>> {
        let mut event = None;
        let step = script.scenario.steps.get(self.step)?;
        let is_ready = match step {
            Step::Calls { lanes, .. } => lanes
                .iter()
                .all(|lane| self.current(script, lane.client).is_none()),
            Step::Wait { client } => self.current(script, *client).is_none(),
            Step::Reach { id } => {
                self.holds.get(id) == Some(&Hold::Holding) || calm >= Calm::AtRest
            }
            Step::Rest | Step::Expect { .. } => calm >= Calm::AtRest,
            Step::Expire => calm == Calm::Expired,
            _ => true,
        };
        if !is_ready {
            return None;
        }
        match *step {
            Step::Calls { wait: true, .. } if !self.issued => {
                self.issued = true;
                return Some(None);
            }
            Step::Release { task } => {
                *self.open_gates.entry(task).or_default() += 1;
                event = Some(Event::Release { task });
            }
            Step::Hold {
                id,
                point,
                thread,
                skip,
            } => {
                _ = self.holds.insert(
                    id,
                    Hold::Set {
                        point,
                        thread,
                        skip,
                    },
                )
            }
            Step::Resume { id } => {
                if self.holds.remove(&id) == Some(Hold::Holding) {
                    self.holds.insert(id, Hold::Resumed);
                }
            }
            // Both end in the same rollback. Only the checker follows the registration before it.
            Step::Fail(Fault::Factory | Fault::Spawn) => {
                self.factory_faults.push_back(Creation::Refused)
            }
            Step::Fail(Fault::FactoryPanic) => self.factory_faults.push_back(Creation::Panicked),
            Step::Fail(Fault::ThreadStart) => self.start_faults += 1,
            Step::Fail(Fault::TerminatedHook) => self.hook_fails = true,
            Step::Rest | Step::Expire => {
                event = Some(Event::Quiet {
                    expired: *step == Step::Expire,
                })
            }
            Step::Expect { fact, ref tasks } => {
                event = Some(Event::Quiet { expired: false });
                let mut expected = tasks.clone();
                if fact != Fact::Order {
                    expected.sort_unstable();
                }
                if self.facts[&fact] != expected {
                    let what = format!("`{step}`, but it can be {}", task_list(&self.facts[&fact]));
                    complaints.push((Flaw::Unexpected(self.step), what));
                }
            }
            Step::Calls { .. } | Step::Wait { .. } | Step::Reach { .. } => {}
        }
        complaints.extend(
            event
                .iter()
                .filter_map(|event| self.ledger.observe(event).err())
                .map(complaint),
        );
        (self.step, self.issued) = (self.step + 1, false);
        Some(event)
    }

    /// Follows a thread's step. False if the step cannot be taken now.
    pub fn accept(
        &mut self,
        script: &Script<'_>,
        label: &Label,
        complaints: &mut Vec<Complaint>,
    ) -> bool {
        let possible = match *label {
            Label::Gate(task) => self.open_gates.contains_key(&task),
            Label::Arrive {
                thread,
                point,
                hold,
            } => self.arrive(thread, point, hold),
            Label::Resume { hold, .. } => {
                hold == ANY_HOLD || self.holds.remove(&hold) == Some(Hold::Resumed)
            }
            Label::Event(ref event) => self.see(script, event, complaints),
        };
        if possible && let Some(event) = label.event() {
            complaints.extend(self.ledger.observe(&event).err().map(complaint));
            self.ledger.forget_settled();
        }
        possible
    }

    fn arrive(&mut self, arriving: Thread, at: Point, stopped_by: Option<HoldId>) -> bool {
        let mut due = None;
        for (&id, hold) in &mut self.holds {
            if let Hold::Set {
                point,
                thread,
                skip,
            } = hold
                && *point == at
                && thread.is_none_or(|thread| thread == arriving)
            {
                // Each adapter counts these places in its own way, so any of them may be the one.
                if *skip == 0 || at == Point::Any {
                    due = due.or(Some(id));
                } else {
                    *skip -= 1;
                }
            }
        }
        if let Some(id) = stopped_by.filter(|_| stopped_by == due) {
            self.holds.insert(id, Hold::Holding);
        }
        stopped_by == due
            || stopped_by == Some(ANY_HOLD)
            || stopped_by.is_none() && at == Point::Any
    }

    fn see(&mut self, script: &Script<'_>, event: &Event, complaints: &mut Vec<Complaint>) -> bool {
        match *event {
            Event::Call {
                thread: Thread::Client(client),
                ..
            } => return self.current(script, client).is_some(),
            Event::Return {
                thread: Thread::Client(client),
                ref result,
            } => {
                let Planned { call, step, .. } =
                    self.current(script, client).expect("it has been called");
                if call
                    .expect
                    .as_ref()
                    .is_some_and(|expected| !expected.agrees_with(result))
                {
                    complaints.push((
                        Flaw::Unexpected(*step),
                        format!("`{call}`, but it can return {result}"),
                    ));
                }
                *self.returned.entry(client).or_default() += 1;
            }
            Event::Factory { result, .. } => {
                return self.factory_faults.pop_front().unwrap_or_default() == result;
            }
            Event::ThreadStart { failed, .. } => {
                let fails = self.start_faults > 0;
                self.start_faults -= u32::from(fails);
                return failed == fails;
            }
            Event::Terminated { failed, .. } => return failed == self.hook_fails,
            Event::Start { task, .. } => {
                self.facts
                    .entry(Fact::Order)
                    .and_modify(|order| order.push(task));
                self.note(Fact::Started, task);
                self.note(Fact::Running, task);
            }
            Event::Finish {
                task, interrupted, ..
            } => {
                if let Some(releases @ 2..) = self.open_gates.remove(&task) {
                    self.open_gates.insert(task, releases - 1);
                }
                self.facts
                    .entry(Fact::Running)
                    .and_modify(|running| running.retain(|&other| other != task));
                self.note(Fact::Finished, task);
                if interrupted == Some(true) {
                    self.note(Fact::Interrupted, task);
                }
            }
            Event::Dropped { task, .. } => self.note(Fact::Dropped, task),
            _ => {}
        }
        true
    }

    fn note(&mut self, fact: Fact, task: TaskId) {
        if let Some(tasks) = self.facts.get_mut(&fact)
            && let Err(index) = tasks.binary_search(&task)
        {
            tasks.insert(index, task);
        }
    }
}

impl Label {
    pub fn event(&self) -> Option<Event> {
        match *self {
            Self::Event(ref event) => Some(event.clone()),
            Self::Arrive {
                thread,
                point,
                hold,
            } => hold.map(|_| Event::Held { thread, point }),
            Self::Resume { thread, .. } => Some(Event::Resumed { thread }),
            Self::Gate(_) => None,
        }
    }
}
