//! A state of the search, and the moves from it.
//!
//! A step that only reads changes nothing for other threads. So a node does not choose when each
//! read happened: it keeps, for each thread, every state that its reads could have led to. Only
//! writes and events are moves.
//!
//! A worker's counters are treated in the same way, though it writes them: a statistic is checked
//! against the least that they can be when its call begins, and the most when it returns.

use std::rc::Rc;

use super::foresight::Run;
use super::search::Search;
use super::store::hash;
use super::witness::Trail;
use crate::spec::machine::{Effect, Entry, Local, Pace, Pc, Pool, Step};
use crate::spec::{Event, Point, Queue, TaskId, Thread};

/// How many of the newest queued tasks an offer is compared with.
const NEIGHBOURS: usize = 16;

#[derive(Clone)]
pub(super) struct Guess {
    pub local: Local,
    pub trail: Trail,
}

#[derive(Clone)]
pub(super) struct Actor {
    pub serial: u32,
    /// None for a worker that has not yet been matched with one of the history.
    pub name: Option<Thread>,
    pub next_event: usize,
    pub held: Option<Point>,
    pub guesses: Rc<Vec<Guess>>,
    pub hash: u64,
}

impl Actor {
    pub fn set(&mut self, guesses: Vec<Guess>) {
        self.hash = guesses
            .iter()
            .fold(0, |sum, guess| sum ^ hash(&guess.local));
        self.guesses = Rc::new(guesses);
    }
}

#[derive(Clone)]
pub(super) struct Node {
    /// How many events have been explained.
    pub position: usize,
    pub pool: Pool,
    pub actors: Vec<Actor>,
    pub serials: u32,
    pub trail: Trail,
}

impl Node {
    pub fn find(&self, thread: Thread) -> Option<usize> {
        self.actors
            .iter()
            .position(|actor| actor.name == Some(thread))
    }

    /// The pool, with each worker's counters at the bound that `pick` gives.
    pub fn counted(&self, pick: fn(i32, i32) -> i32) -> Pool {
        let mut pool = self.pool;
        for (tally, count) in pool.tallies.counts.iter_mut().enumerate() {
            let of = |actor: &Actor| {
                actor
                    .guesses
                    .iter()
                    .map(|guess| guess.trail.counts[tally])
                    .reduce(pick)
            };
            *count += self.trail.counts[tally] + self.actors.iter().filter_map(of).sum::<i32>();
        }
        pool
    }

    /// Equal for nodes that differ only in the order of their actors.
    pub fn fingerprint(&self, store: u64) -> u64 {
        let actors = self
            .actors
            .iter()
            .map(|actor| hash((actor.name, actor.held, actor.hash)));
        hash((
            self.position,
            self.pool,
            store,
            actors.fold(0, u64::wrapping_add),
        ))
    }

    pub fn add(&mut self, name: Option<Thread>, next_event: usize, local: Local) -> usize {
        let mut actor = Actor {
            serial: self.serials,
            name,
            next_event,
            held: None,
            guesses: Rc::default(),
            hash: 0,
        };
        actor.set(vec![Guess {
            local,
            trail: Trail::default(),
        }]);
        self.serials += 1;
        self.actors.push(actor);
        self.actors.len() - 1
    }
}

/// One thread's write.
pub(super) struct Write {
    pub actor: usize,
    pub trail: Trail,
    pub step: Step,
    /// The thread that the write picks.
    pub target: Option<usize>,
    /// The name of the worker that gets a task by it, if the history shows that.
    pub runner: Option<Thread>,
}

impl Search<'_> {
    /// The steps from `local` that the history does not rule out whatever their kind.
    pub fn steps(&self, local: &Local, position: usize, out: &mut Vec<Step>) {
        out.clear();
        self.machine.steps(&self.store.shared, local, out);
        out.retain(|step| {
            let gated = step.needs_release && !self.foresight.is_released(local.task, position);
            !gated
                && step
                    .condemns()
                    .is_none_or(|task| self.foresight.run(task).is_none())
        });
    }

    /// Adds to a thread's guesses all that reading the shared state, as it is now, leads to.
    pub fn read(&mut self, actor: &mut Actor, position: usize) {
        if actor.held.is_some() {
            return;
        }
        let mut steps = std::mem::take(&mut self.spare_steps);
        let mut open = std::mem::take(&mut self.spare_guesses);
        let mut next = 0;
        loop {
            let passing = open.pop();
            let Some(guess) = passing.as_ref().or_else(|| actor.guesses.get(next)) else {
                break;
            };
            next += usize::from(passing.is_none());
            self.steps(&guess.local, position, &mut steps);
            let from = guess.trail;
            for step in steps.drain(..).filter(|step| {
                matches!(step.effect, None | Some(Effect::Count(_))) && step.signal.is_none()
            }) {
                if actor.guesses.iter().any(|guess| guess.local == step.next) {
                    continue;
                }
                let trail = self.trails.step(
                    from,
                    (actor.serial, actor.name),
                    &step,
                    &self.store.shared,
                    None,
                );
                let guess = Guess {
                    local: step.next,
                    trail,
                };
                if self.passes_through(&guess.local) {
                    open.push(guess);
                } else {
                    actor.hash ^= hash(&guess.local);
                    Rc::make_mut(&mut actor.guesses).push(guess);
                }
            }
        }
        (self.spare_steps, self.spare_guesses) = (steps, open);
    }

    /// Whether nothing is lost by forgetting this state for the ones that follow it.
    fn passes_through(&self, local: &Local) -> bool {
        !self.machine.detail.holds
            && self.machine.is_private(local)
            && !self.machine.may_show(local)
    }

    /// The thread has taken a step that others can tell, and so is surely in one of these states.
    pub fn commit(&mut self, node: &mut Node, index: usize, mut guesses: Vec<Guess>) {
        if let [guess] = &mut guesses[..] {
            let mut steps = std::mem::take(&mut self.spare_steps);
            while self.passes_through(&guess.local) {
                self.steps(&guess.local, node.position, &mut steps);
                let [step] = &steps[..] else { break };
                let who = (node.actors[index].serial, node.actors[index].name);
                guess.trail = self
                    .trails
                    .step(guess.trail, who, step, &self.store.shared, None);
                guess.local = step.next.clone();
            }
            self.spare_steps = steps;
        }
        node.actors[index].set(guesses);
        self.read(&mut node.actors[index], node.position);
    }

    /// Forgets the threads that are surely between calls, or have surely ended.
    pub fn retire(&mut self, node: &mut Node) {
        let is_over = |actor: &mut Actor| {
            actor.held.is_none()
                && actor
                    .guesses
                    .iter()
                    .all(|guess| matches!(guess.local.pc, Pc::Idle | Pc::Gone))
        };
        for actor in node.actors.extract_if(.., is_over) {
            node.trail = self.trails.join(node.trail, actor.guesses[0].trail);
        }
    }

    pub fn writes(&mut self, node: &Node, index: usize, out: &mut Vec<Write>) {
        let actor = &node.actors[index];
        if actor.held.is_some() {
            return;
        }
        let first = out.len();
        let mut steps = std::mem::take(&mut self.spare_steps);
        for guess in actor.guesses.iter() {
            self.steps(&guess.local, node.position, &mut steps);
            for step in steps.drain(..) {
                let Some(effect) = step.effect.filter(|it| !matches!(it, Effect::Count(_))) else {
                    continue;
                };
                let is_known = |write: &Write| {
                    write.step.effect == step.effect && write.step.next == step.next
                };
                let is_in_vain =
                    step.next.has_slot_for_task() && self.foresight.never_has_slot(step.next.task);
                if is_in_vain || out[first..].iter().any(is_known) {
                    continue;
                }
                let mut add = |target, step| {
                    if let Some(runner) = self.foresee(node, index, target, effect) {
                        out.push(Write {
                            actor: index,
                            trail: guess.trail,
                            step,
                            target,
                            runner,
                        });
                    }
                };
                let mut candidates = 0;
                if matches!(effect, Effect::WakeOne | Effect::HandOff(_)) {
                    for (target, other) in node.actors.iter().enumerate() {
                        if target != index && other.guesses[0].local.can_receive(effect) {
                            candidates += 1;
                            add(Some(target), step.clone());
                        }
                    }
                }
                if effect.may_pick_none(node.pool.registered, candidates) {
                    add(None, step);
                }
            }
        }
        self.spare_steps = steps;
    }

    /// None if the rest of the history rules the write out; else the runner that it implies.
    fn foresee(
        &self,
        node: &Node,
        index: usize,
        target: Option<usize>,
        effect: Effect,
    ) -> Option<Option<Thread>> {
        let name = node.actors[index].name;
        let possible = match effect {
            Effect::Take(at) => return self.runner(node, name, self.store.shared.queue[at].task),
            Effect::HandOff(task) => return self.runner(node, node.actors[target?].name, task),
            Effect::Spawn {
                first: Some(task), ..
            } if !self.foresight.has_restarts => {
                return match self.foresight.run(task) {
                    Some(run) => (run.is_first && self.is_unmatched(node, run.runner))
                        .then_some(Some(run.runner)),
                    None => (!self.foresight.is_never_queued(task)).then_some(None),
                };
            }
            Effect::Insert { entry, .. } => {
                !self.foresight.is_never_queued(entry.task) && self.is_in_order(node, entry.task)
            }
            Effect::FreeSlot => {
                name.is_none_or(|name| !self.foresight.runs_again(name, node.position))
            }
            _ => true,
        };
        possible.then_some(None)
    }

    /// Whether this is a worker of the history that no actor has been matched with yet.
    pub fn is_unmatched(&self, node: &Node, thread: Thread) -> bool {
        matches!(thread, Thread::Worker(_))
            && self.foresight.first_event(thread) >= node.position
            && node.find(thread).is_none()
    }

    fn runner(&self, node: &Node, taker: Option<Thread>, task: TaskId) -> Option<Option<Thread>> {
        if self.machine.task(task).period.is_some() {
            return Some(None);
        }
        let Some(run) = self.foresight.run(task) else {
            let is_last =
                taker.is_none_or(|taker| !self.foresight.runs_again(taker, node.position));
            let unseen = is_last || self.machine.may_be_skipped(task);
            return (unseen && !self.foresight.is_never_queued(task)).then_some(None);
        };
        let is_runner = taker.map_or_else(
            || self.is_unmatched(node, run.runner),
            |taker| taker == run.runner,
        );
        (is_runner && node.position >= run.earliest as usize).then_some(Some(run.runner))
    }

    /// Whether the queue can be offered `task` now, given the order in which tasks are taken.
    fn is_in_order(&self, node: &Node, task: TaskId) -> bool {
        let Some(run) = self.foresight.run(task).filter(|_| !self.foresight.has_restarts) else {
            return true;
        };
        let can_precede = |one: Run, other: Run| one.earliest <= other.latest;
        let queue = self.store.shared.queue.iter();
        let run_of = |entry: &Entry| self.foresight.run(entry.task);
        // The tasks that are surely still to be offered, with the next events of their submitters.
        let mut to_come = node.actors.iter().filter_map(|actor| {
            let local = Some(&actor.guesses[0].local).filter(|local| local.is_admitting())?;
            let run = self.foresight.run(local.task)?;
            let is_queued = !run.is_first && matches!(run.runner, Thread::Worker(_));
            is_queued.then_some((run, actor.next_event))
        });
        match self.machine.config.queue {
            Queue::Unbounded | Queue::Bounded(_) => {
                let mut newest = queue.rev().take(NEIGHBOURS).filter_map(run_of);
                newest.all(|older| can_precede(older, run)) && to_come.all(|(newer, _)| can_precede(run, newer))
            }
            Queue::Lifo => {
                let lands_on_it = |next_event: usize| {
                    next_event < run.earliest as usize && matches!(self.events[next_event], Event::Return { .. })
                };
                let mut newest = queue.take(NEIGHBOURS).filter_map(run_of);
                newest.all(|older| can_precede(run, older))
                    && to_come.all(|(newer, next_event)| !lands_on_it(next_event) || can_precede(newer, run))
            }
            _ => true,
        }
    }

    pub fn write(&mut self, node: &mut Node, write: Write) {
        let Write {
            actor: index,
            trail,
            step,
            target,
            runner,
        } = write;
        let effect = step.effect.expect("a write has an effect");
        let before = self.outline();
        self.store.apply(&self.machine, effect);
        node.pool = self.store.shared.pool;

        let mut getter = target.unwrap_or(index);
        if effect.is_felt(&self.machine) {
            for (other, actor) in node
                .actors
                .iter_mut()
                .enumerate()
                .filter(|&(other, _)| other != index)
            {
                let mut guesses: Vec<Guess> = Vec::with_capacity(actor.guesses.len());
                for mut guess in actor.guesses.iter().cloned() {
                    guess
                        .local
                        .feel(&self.machine, effect, target == Some(other));
                    if guesses.iter().all(|known| known.local != guess.local) {
                        guesses.push(guess);
                    }
                }
                actor.set(guesses);
            }
        }
        if let Effect::Spawn { first, .. } = effect {
            getter = node.add(None, usize::MAX, Local::worker(first));
        }
        if let (Some(runner), None) = (runner, node.actors[getter].name) {
            node.actors[getter].name = Some(runner);
            node.actors[getter].next_event = self.foresight.first_event(runner);
        }
        let who = (node.actors[index].serial, node.actors[index].name);
        let trail = self
            .trails
            .step(trail, who, &step, &self.store.shared, None);
        self.commit(
            node,
            index,
            vec![Guess {
                local: step.next,
                trail,
            }],
        );

        let is_slight = matches!(effect, Effect::Insert { .. } | Effect::Take(_))
            && self.machine.config.queue != Queue::Delay
            && before == self.outline();
        for (other, actor) in node.actors.iter_mut().enumerate() {
            let cannot_tell = is_slight
                && !actor
                    .guesses
                    .iter()
                    .any(|guess| guess.local.reads_entries());
            if other != index && !cannot_tell {
                self.read(actor, node.position);
            }
        }
    }

    /// All that most steps read of the queue: whether it is empty, and whether it is full.
    fn outline(&self) -> (bool, bool) {
        let length = self.store.shared.queue.len();
        let is_full =
            matches!(self.machine.config.queue, Queue::Bounded(room) if length >= room as usize);
        (length == 0, is_full)
    }

    /// Tries to explain the next event as a step, or a hold, of this actor.
    pub fn observe(&mut self, node: &mut Node, index: usize, event: &Event) -> bool {
        let (position, actor) = (node.position, &node.actors[index]);
        let who = (actor.serial, event.thread());
        if actor.guesses[0].local.reads_counters() {
            self.store.shared.pool = node.counted(i32::max);
        }
        let mut guesses: Vec<Guess> = Vec::new();
        let mut steps = std::mem::take(&mut self.spare_steps);
        for guess in actor.guesses.iter() {
            if let Event::Held { point, .. } = *event {
                guesses.extend(guess.local.is_at(point).then(|| guess.clone()));
                continue;
            }
            self.steps(&guess.local, position, &mut steps);
            for step in steps.drain(..) {
                let explains = step
                    .signal
                    .is_some_and(|signal| signal.explains(event, &guess.local));
                if explains && guesses.iter().all(|known| known.local != step.next) {
                    let seen = Some((position, event));
                    let trail = self
                        .trails
                        .step(guess.trail, who, &step, &self.store.shared, seen);
                    guesses.push(Guess {
                        local: step.next,
                        trail,
                    });
                }
            }
        }
        self.spare_steps = steps;
        self.store.shared.pool = node.pool;
        if guesses.is_empty() {
            return false;
        }
        let actor = &mut node.actors[index];
        (actor.name, actor.next_event) = (event.thread(), self.foresight.next_own_event(position));
        if let Event::Held { point, .. } = *event {
            actor.held = Some(point);
            node.trail = self
                .trails
                .event(node.trail, position, event, &self.store.shared);
        }
        node.position += 1;
        self.commit(node, index, guesses);
        self.retire(node);
        true
    }

    /// Tries to explain that the pool is at rest.
    pub fn rest(&mut self, node: &mut Node, expired: bool) -> bool {
        let idle = if expired { Pace::Optional } else { Pace::Timed };
        let mut steps = std::mem::take(&mut self.spare_steps);
        let mut free = node.actors.iter_mut().filter(|actor| actor.held.is_none());
        let at_rest = free.all(|actor| {
            let mut guesses = actor.guesses.to_vec();
            guesses.retain(|guess| {
                self.steps(&guess.local, node.position, &mut steps);
                steps.iter().all(|step| step.pace >= idle)
            });
            actor.set(guesses);
            !actor.guesses.is_empty()
        });
        self.spare_steps = steps;
        if at_rest {
            self.retire(node);
            self.pass(node);
        }
        at_rest
    }

    /// Goes past an event that is no step of the pool's, and may let any thread read on.
    pub fn pass(&mut self, node: &mut Node) {
        let event = &self.events[node.position];
        node.trail = self
            .trails
            .event(node.trail, node.position, event, &self.store.shared);
        node.position += 1;
        node.actors
            .iter_mut()
            .for_each(|actor| self.read(actor, node.position));
    }
}
