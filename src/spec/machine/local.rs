//! What one thread knows: where it is in the algorithm, and what it has read.

use std::hash::Hash;
use std::mem::discriminant;
use std::sync::Arc;

use super::admission::Admit;
use super::fetching::Fetch;
use super::handles::Handling;
use super::lifecycle::Terminate;
use super::queues::{Remove, Sweep};
use super::reconfiguration::Set;
use super::rejection::{Reject, Round};
use super::running::Run;
use super::scheduling::Repeat;
use super::shutdown::Shut;
use super::starting::{Add, Purpose};
use super::statistics::Ask;
use super::workers::Life;
use super::{Effect, Machine, Reply, RunState};
use crate::spec::{Point, Queue, Rule, Status, Task, TaskId};

macro_rules! places {
    ($($chapter:ident),+) => {
        /// A place in the algorithm, with the values that are still needed there.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Pc {
            /// A client between calls.
            Idle,
            /// A worker whose thread has ended.
            Gone,
            Return(Rule, Reply),
            Add(Add, Purpose),
            $($chapter($chapter),)+
        }

        $(impl From<$chapter> for Pc {
            fn from(at: $chapter) -> Self {
                Self::$chapter(at)
            }
        })+
    };
}

places!(
    Admit, Reject, Fetch, Run, Life, Remove, Sweep, Terminate, Shut, Set, Ask, Handling, Repeat
);

/// The start of `add_worker`.
impl From<Purpose> for Pc {
    fn from(purpose: Purpose) -> Self {
        Self::Add(Add::Gate, purpose)
    }
}

impl Pc {
    pub(super) const fn status(rule: Rule, status: Status) -> Self {
        Self::Return(rule, Reply::Status(status))
    }

    /// Equal for the places of one function, when it is called for one purpose.
    pub fn chapter(self) -> impl Hash {
        let (purpose, rule) = match self {
            Self::Add(_, purpose) => (Some(discriminant(&purpose)), None),
            Self::Return(rule, _) => (None, Some(rule)),
            _ => (None, None),
        };
        (discriminant(&self), purpose, rule)
    }

    /// The hold that comes just before the step here.
    pub fn point(self) -> Option<Point> {
        Some(match self {
            Self::Add(Add::Factory, _) => Point::Factory,
            Self::Life(Life::Born) => Point::ThreadStart,
            Self::Admit(Admit::Offer) | Self::Repeat(Repeat::Offer) => Point::BeforeOffer,
            Self::Fetch(Fetch::Take(_)) => Point::BeforeTake,
            Self::Reject(Reject::Evict) => Point::BeforePoll,
            Self::Remove(_) => Point::BeforeRemove,
            Self::Add(Add::Backlog(_), _)
            | Self::Fetch(Fetch::Backlog(_) | Fetch::Spare(_))
            | Self::Life(Life::Backlog { .. })
            | Self::Set(Set::Backlog { .. })
            | Self::Terminate(Terminate::Backlog(_)) => Point::BeforeIsEmpty,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Local {
    pub pc: Pc,
    /// Where `try_terminate`, or the dropping of a task, goes on to.
    pub resume: Pc,
    /// The task that it is submitting, running or asking about.
    pub task: TaskId,
    pub is_worker: bool,
    /// It is in the set of workers.
    pub registered: bool,
    /// It has been told to look at the pool again since it last did.
    pub woken: bool,
    pub round: Round,
    /// How many tasks have entered a delay queue since its own task's due time was fixed.
    pub overtaken_by: u8,
    /// The hold that comes just after its last step.
    pub passed: Option<Point>,
    /// The tasks that it will return, or has still to remove.
    pub list: Option<Arc<Vec<TaskId>>>,
}

impl Local {
    pub(super) const NO_TASK: TaskId = Task::unnamed();

    pub fn client(pc: Pc, task: Option<TaskId>) -> Self {
        Self {
            pc,
            resume: Pc::Idle,
            task: task.unwrap_or(Self::NO_TASK),
            is_worker: false,
            registered: false,
            woken: false,
            round: Round::First,
            overtaken_by: 0,
            passed: None,
            list: None,
        }
    }

    /// A thread that has just been started.
    pub fn worker(first: Option<TaskId>) -> Self {
        Self {
            is_worker: true,
            registered: true,
            ..Self::client(Life::Born.into(), first)
        }
    }

    /// Whether the thread can be held at `point` now. Pools differ in when they ask whether the
    /// queue is empty, so that is possible anywhere.
    pub fn is_at(&self, point: Point) -> bool {
        let is_placed = !matches!(
            point,
            Point::BeforeIsEmpty | Point::AfterIsEmpty | Point::Any
        );
        // A pool whose queue does not block polls it again and again as it waits.
        let polls_again =
            point == Point::BeforeTake && matches!(self.pc, Pc::Fetch(Fetch::Wait(_)));
        !is_placed || polls_again || self.passed == Some(point) || self.pc.point() == Some(point)
    }

    /// Whether it is submitting a task and has not yet placed it.
    pub const fn is_admitting(&self) -> bool {
        match self.pc {
            Pc::Admit(Admit::Begin | Admit::Core(_) | Admit::Backlog { .. } | Admit::Offer) => true,
            Pc::Reject(_) => matches!(self.round, Round::Evicted),
            _ => false,
        }
    }

    /// Whether its next step reads more of the queue than whether it is empty or full.
    pub const fn reads_entries(&self) -> bool {
        matches!(
            self.pc,
            Pc::Remove(_) | Pc::Sweep(_) | Pc::Set(_) | Pc::Ask(Ask::Queue)
        )
    }

    /// Whether its next write takes it off a hand-off queue, or out of the set of workers.
    pub const fn is_withdrawing(&self) -> bool {
        matches!(
            self.pc,
            Pc::Fetch(Fetch::Enlisted { .. }) | Pc::Life(Life::Deregister { .. })
        )
    }

    pub const fn reads_counters(&self) -> bool {
        matches!(self.pc, Pc::Ask(Ask::Sum { .. }))
    }

    /// Whether it has just reserved a slot for a worker that will begin with its task.
    pub const fn has_slot_for_task(&self) -> bool {
        matches!(self.pc, Pc::Add(Add::Factory, purpose) if purpose.has_first_task())
    }

    /// Whether it could be the one thread that `effect` picks.
    pub fn can_receive(&self, effect: Effect) -> bool {
        match effect {
            Effect::WakeOne => self.registered,
            Effect::HandOff(_) => matches!(self.pc, Pc::Fetch(Fetch::Enlisted { rank: 0, .. })),
            _ => false,
        }
    }

    /// What another thread's write does to this thread. `picked`: it is the one that was picked.
    pub fn feel(&mut self, machine: &Machine, effect: Effect, picked: bool) {
        let wakes = match effect {
            Effect::WakeAll | Effect::Advance(RunState::Shutdown | RunState::Stop) => true,
            Effect::WakeOne => picked,
            _ => false,
        };
        match (effect, &mut self.pc) {
            (_, Pc::Fetch(at)) if wakes => self.woken = at.has_looked() && machine.detail.wake_ups,
            (Effect::HandOff(task), _) if picked => {
                (self.pc, self.task, self.woken) = (Run::Lock.into(), task, false);
                self.passed = machine.detail.holds.then_some(Point::AfterTake);
            }
            (Effect::HandOff(_), Pc::Fetch(Fetch::Enlisted { rank, .. })) => {
                *rank = rank.saturating_sub(1);
            }
            (Effect::Delist { rank: gone }, Pc::Fetch(Fetch::Enlisted { rank, .. })) => {
                *rank -= u32::from(*rank > gone);
            }
            (Effect::Insert { .. }, Pc::Admit(_)) if machine.config.queue == Queue::Delay => {
                self.overtaken_by = self.overtaken_by.saturating_add(self.is_admitting().into());
            }
            _ => {}
        }
    }
}

impl Effect {
    /// Whether it changes nothing but the queue's tasks, or the workers that wait on it.
    pub const fn moves_only_tasks(self) -> bool {
        matches!(
            self,
            Self::Insert { .. }
                | Self::Take(_)
                | Self::Unqueue(_, None)
                | Self::HandOff(_)
                | Self::Enlist
                | Self::Delist { .. }
        )
    }

    /// Whether [`Local::feel`] may change some thread.
    pub fn is_felt(self, machine: &Machine) -> bool {
        match self {
            Self::WakeAll | Self::WakeOne | Self::Advance(_) => true,
            Self::HandOff(_) | Self::Delist { .. } => true,
            Self::Insert { .. } => machine.config.queue == Queue::Delay,
            _ => false,
        }
    }

    /// Whether it may pick no thread, when `candidates` threads can receive it.
    pub fn may_pick_none(self, registered: u32, candidates: usize) -> bool {
        match self {
            // It may light on a worker whose thread is not running.
            Self::WakeOne => candidates == 0 || registered as usize > candidates,
            Self::HandOff(_) => false,
            _ => true,
        }
    }
}
