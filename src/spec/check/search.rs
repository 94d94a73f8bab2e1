//! The depth-first search for a run of the machine that explains a history.
//!
//! It is lazy: a hidden write is made only when the next event cannot be explained without one.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::foresight::Foresight;
use super::haste::Haste;
use super::moves::Write;
use super::node::{Guess, Node};
use super::store::Store;
use super::witness::{Trail, Trails};
use super::{Case, Checker};
use crate::spec::machine::{Detail, Machine, Pace, Step};
use crate::spec::{Event, Op, Point, Repairs, Report, Thread, Verdict};

/// States that each event adds to the budget.
const STATES_PER_EVENT: usize = 20;
/// How many choices the search can go back on.
const MAX_FRAMES: usize = 30_000;
/// How many visited states it remembers.
const MAX_REMEMBERED: usize = 1 << 20;
/// How many steps it keeps for a witness.
const MAX_TRAIL: usize = 8 << 20;
/// States that one event may use, however small the budget.
const LEAST_PATIENCE: usize = 40_000;

pub(super) enum Found {
    Run(Report),
    /// There is none. Some run explains the first `reached` events.
    Nothing {
        reached: usize,
    },
    TooMuch {
        reached: usize,
    },
}

enum Move {
    /// This actor accounts for the next event.
    Observe(usize),
    Rest {
        expired: bool,
    },
    Write(Box<Write>),
}

/// Which moves a frame has been given. Most need only the first few, and listing the rest is dear.
#[derive(Clone, Copy)]
enum Breadth {
    Event,
    /// Also the writes that threads are bound to make, if their next events come no later than this.
    Until(usize),
    All,
}

/// A node with the moves from it that have not been tried, the best last.
struct Frame {
    node: Node,
    mark: usize,
    moves: Vec<Move>,
    breadth: Breadth,
}

pub(super) struct Search<'a> {
    pub machine: Machine,
    pub events: &'a [Event],
    pub foresight: Foresight,
    pub store: Store,
    pub trails: Trails,
    pub spare_steps: Vec<Step>,
    pub spare_guesses: Vec<Guess>,
    pub haste: Haste,
    frames: VecDeque<Frame>,
    visited: FxHashSet<u64>,
    /// How many states it has visited, how many it may, and how many it may spend on one event.
    states: usize,
    budget: usize,
    patience: usize,
    /// The most events that it has explained, and `states` when it first did.
    reached: usize,
    reached_after: usize,
    /// Some choices have been given up, so finding nothing proves nothing.
    partial: bool,
}

impl<'a> Search<'a> {
    /// Looks for a run in haste, and then in full if haste has left any out.
    pub fn find(case: Case<'a>, repairs: Repairs, checker: &Checker) -> Found {
        let search = |haste| Self {
            haste,
            ..Self::of_prefix(case, case.events.len(), repairs, checker)
        };
        let mut hasty = search(Haste::Allowed);
        match hasty.run() {
            Found::Run(report) => Found::Run(report),
            found if hasty.haste == Haste::Allowed => found,
            _ => {
                drop(hasty);
                search(Haste::Forbidden).run()
            }
        }
    }

    /// Searches the first `length` events, with a machine fit for them all.
    pub fn of_prefix(case: Case<'a>, length: usize, repairs: Repairs, checker: &Checker) -> Self {
        let calls = case.events.iter().filter_map(|event| match event {
            Event::Call { op, .. } => Some(op),
            _ => None,
        });
        let machine = Machine::new(
            case.header.pool,
            repairs,
            detail(case.events),
            &case.header.reports,
            calls,
        );
        let events = &case.events[..length];
        Self {
            store: Store::new(&machine),
            machine,
            events,
            foresight: Foresight::new(events),
            trails: Trails::new(checker.witness),
            spare_steps: Vec::new(),
            spare_guesses: Vec::new(),
            haste: Haste::Forbidden,
            frames: VecDeque::new(),
            visited: FxHashSet::default(),
            budget: checker.budget.saturating_add(STATES_PER_EVENT * length),
            patience: checker.budget.saturating_add(LEAST_PATIENCE),
            states: 0,
            reached: 0,
            reached_after: 0,
            partial: false,
        }
    }

    fn run(&mut self) -> Found {
        let mut report = None;
        self.each_end(|search, node| {
            report = Some(search.report(node));
            false
        });
        let reached = self.reached;
        match report {
            Some(report) => Found::Run(report),
            None if self.partial => Found::TooMuch { reached },
            None => Found::Nothing { reached },
        }
    }

    /// Calls `visit`, for as long as it returns true, on each node that explains every event.
    pub fn each_end(&mut self, mut visit: impl FnMut(&mut Self, &Node) -> bool) {
        let pool = self.store.shared.pool;
        let mut next = Some(Node {
            position: 0,
            pool,
            actors: Vec::new(),
            serials: 0,
            trail: Trail::default(),
        });
        while let Some(mut node) = next {
            self.follow(&mut node);
            self.hurry(&mut node);
            if node.position > self.reached {
                (self.reached, self.reached_after) = (node.position, self.states);
            }
            if self.visited.insert(node.fingerprint(self.store.hash)) {
                if node.position == self.events.len() && !visit(self, &node) {
                    return;
                }
                self.push(node);
            }
            if self.is_spent() {
                self.partial = true;
                return;
            }
            self.states += 1;
            next = self.next_node();
        }
    }

    fn is_spent(&self) -> bool {
        self.states
            >= self
                .budget
                .min(self.reached_after.saturating_add(self.patience))
            || self.trails.len() > MAX_TRAIL
    }

    pub fn report(&mut self, node: &Node) -> Report {
        let tips = node.actors.iter().map(|actor| actor.guesses[0].trail);
        let trail = tips.fold(node.trail, |trail, tip| self.trails.join(trail, tip));
        let workers = self.events.iter().filter_map(|event| match event.thread() {
            Some(Thread::Worker(number)) => Some(number.saturating_add(1)),
            _ => None,
        });
        let witness = self.trails.tell(trail, workers.max().unwrap_or(0));
        Report {
            verdict: Verdict::Valid,
            rules: trail.rules().collect(),
            states: self.states,
            witness,
        }
    }

    /// Goes past the events that leave no choice. A hidden step can always wait until after them.
    fn follow(&mut self, node: &mut Node) {
        while let Some(event) = self.events.get(node.position) {
            match *event {
                Event::Call { thread, ref op } => {
                    let mut local = self.machine.call(op, &node.pool);
                    if local.reads_counters() {
                        local = self.machine.call(op, &node.counted(i32::min));
                    }
                    let index = node.add(
                        Some(thread),
                        self.foresight.next_own_event(node.position),
                        local,
                    );
                    node.trail =
                        self.trails
                            .event(node.trail, node.position, event, &self.store.shared);
                    node.position += 1;
                    self.read(&mut node.actors[index], node.position);
                }
                Event::Resumed { thread } => {
                    let actor = node.find(thread).expect("a held thread is kept");
                    node.actors[actor].held = None;
                    node.actors[actor].next_event = self.foresight.next_own_event(node.position);
                    self.pass(node);
                }
                Event::Release { .. } => self.pass(node),
                Event::Quiet { .. }
                    if node
                        .actors
                        .iter()
                        .any(|actor| actor.held.is_some_and(may_hold_lock)) =>
                {
                    self.pass(node);
                }
                _ => {
                    let actor = event.thread().and_then(|thread| node.find(thread));
                    let actor = actor.filter(|&actor| self.can_only_show(node, actor));
                    if !actor.is_some_and(|actor| self.observe(node, actor, event)) {
                        return;
                    }
                }
            }
        }
    }

    fn can_only_show(&mut self, node: &Node, actor: usize) -> bool {
        let [guess] = &node.actors[actor].guesses[..] else {
            return false;
        };
        let mut steps = std::mem::take(&mut self.spare_steps);
        steps.clear();
        self.machine
            .steps(&self.store.shared, &guess.local, &mut steps);
        let only = !steps.is_empty() && steps.iter().all(|step| step.signal.is_some());
        self.spare_steps = steps;
        only
    }

    fn push(&mut self, node: Node) {
        let mut moves = Vec::new();
        match self.events.get(node.position) {
            Some(&Event::Quiet { expired }) => moves.push(Move::Rest { expired }),
            Some(event) => {
                let thread = event.thread().expect("other events leave no choice");
                let unmatched = self.is_unmatched(&node, thread);
                let actors = node.actors.iter().enumerate().rev();
                let meant =
                    actors.filter(|(_, actor)| actor.name.map_or(unmatched, |name| name == thread));
                moves.extend(meant.map(|(actor, _)| Move::Observe(actor)));
            }
            None => {}
        }
        self.frames.push_back(Frame {
            node,
            mark: self.store.mark(),
            moves,
            breadth: Breadth::Event,
        });
        if self.frames.len() > MAX_FRAMES {
            self.frames.pop_front();
            self.store.forget_before(self.frames[0].mark);
            self.partial = true;
        }
        if self.visited.len() > MAX_REMEMBERED {
            self.visited.clear();
        }
    }

    /// Adds more writes. Those that are bound to happen, and are needed soonest, go first.
    fn widen(&mut self, frame: &mut Frame) {
        let node = &frame.node;
        let next_events = node.actors.iter().map(|actor| actor.next_event);
        let turn = match frame.breadth {
            Breadth::Until(done) => next_events.filter(|&event| event > done).min(),
            _ => next_events.min(),
        };
        frame.breadth = turn.map_or(Breadth::All, Breadth::Until);
        let mut writes = Vec::new();
        for (index, actor) in node.actors.iter().enumerate() {
            if turn.is_none_or(|turn| actor.next_event == turn) {
                self.writes(node, index, &mut writes);
            }
        }
        writes.retain(|write| !self.passes_over(node, write));
        let is_unlikely =
            |write: &Write| write.step.pace == Pace::Optional || self.jumps_ahead(node, write);
        writes.retain(|write| is_unlikely(write) == turn.is_none());
        writes.sort_by_key(|write| (node.actors[write.actor].next_event, write.step.pace));
        frame
            .moves
            .extend(writes.into_iter().rev().map(Box::new).map(Move::Write));
    }

    fn next_node(&mut self) -> Option<Node> {
        loop {
            let mut frame = self.frames.pop_back()?;
            self.store.undo_to(frame.mark);
            self.store.shared.pool = frame.node.pool;
            while frame.moves.is_empty() && !matches!(frame.breadth, Breadth::All) {
                self.widen(&mut frame);
            }
            let Some(choice) = frame.moves.pop() else {
                continue;
            };
            let mut node = frame.node.clone();
            self.frames.push_back(frame);
            let events = self.events;
            let moved = match choice {
                Move::Observe(actor) => {
                    let event = &events[node.position];
                    self.observe(&mut node, actor, event)
                }
                Move::Rest { expired } => self.rest(&mut node, expired),
                Move::Write(write) => {
                    self.write(&mut node, *write);
                    true
                }
            };
            if moved {
                return Some(node);
            }
        }
    }
}

const fn may_hold_lock(point: Point) -> bool {
    !matches!(
        point,
        Point::Factory | Point::ThreadStart | Point::BeforeHook | Point::AfterHook
    )
}

fn detail(events: &[Event]) -> Detail {
    let mut detail = Detail::default();
    let mut may_interrupt = false;
    for event in events {
        match event {
            Event::Held { .. } => detail.holds = true,
            Event::Quiet { .. } => detail.wake_ups = true,
            Event::Before { failed: true, .. }
            | Event::After { failed: true, .. }
            | Event::Terminated { failed: true, .. } => detail.hook_failures = true,
            Event::SpawnFailed { .. } => detail.spawn_failures = true,
            Event::Call {
                op: Op::ShutdownNow | Op::Cancel { .. },
                ..
            } => may_interrupt = true,
            Event::Start {
                interrupted: Some(false),
                ..
            }
            | Event::Finish {
                interrupted: Some(false),
                ..
            } => {
                detail.interrupts |= may_interrupt;
            }
            _ => {}
        }
    }
    detail
}
