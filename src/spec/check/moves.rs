//! The moves of the search: a hidden write, or an event of the history.

use super::node::{Actor, Guess, Node};
use super::search::Search;
use super::witness::Trail;
use crate::spec::machine::{Effect, Local, Pace, Step};
use crate::spec::{Event, Thread};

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
                    step.next.has_slot_for_task() && self.never_has_slot(node, step.next.task);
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

    pub fn write(&mut self, node: &mut Node, write: Write) {
        let Write {
            actor: index,
            trail,
            step,
            target,
            runner,
        } = write;
        let effect = step.effect.expect("a write has an effect");
        self.store.apply(&self.machine, effect);
        node.pool = self.store.shared.pool;

        let mut getter = target.unwrap_or(index);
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

        for (other, actor) in node.actors.iter_mut().enumerate() {
            if other == index {
                continue;
            }
            let is_changed =
                effect.is_felt(&self.machine) && self.feel(actor, effect, target == Some(other));
            if is_changed || other == getter {
                self.read(actor, node.position);
            } else {
                self.read_after(effect, actor, node.position);
            }
        }
    }

    /// Returns whether the write has changed the thread.
    fn feel(&self, actor: &mut Actor, effect: Effect, picked: bool) -> bool {
        let felt = |guess: &Guess| {
            let mut guess = guess.clone();
            guess.local.feel(&self.machine, effect, picked);
            guess
        };
        if actor
            .guesses
            .iter()
            .all(|guess| felt(guess).local == guess.local)
        {
            return false;
        }
        let mut guesses: Vec<Guess> = Vec::new();
        for guess in actor.guesses.iter().map(felt) {
            if guesses.iter().all(|known| known.local != guess.local) {
                guesses.push(guess);
            }
        }
        actor.set(guesses);
        true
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
