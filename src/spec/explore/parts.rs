//! A few thousand distinct parts make up millions of states. So each part is numbered, a state is a
//! list of numbers, and what a part does is worked out once.

use std::hash::Hash;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::chain::Actor;
use super::driver::{Complaint, Label};
use super::world::World;
use crate::spec::machine::{Effect, Local, Pace, Pc, RunState};
use crate::spec::{Event, Outcome, Rule, Thread};

pub(super) type Table<T> = IndexSet<T, FxBuildHasher>;

pub(super) fn number<T: Hash + Eq>(table: &mut Table<T>, value: T) -> u32 {
    table.insert_full(value).0 as u32
}

/// A chain, by the numbers of its parts.
pub(super) struct Move {
    pub labels: u32,
    pub shared: u32,
    pub actor: Option<u32>,
    pub spawned: Option<u32>,
    pub effect: Option<Effect>,
    pub pace: Pace,
    pub is_cued: bool,
    pub is_repetition: bool,
    pub rules: Vec<Rule>,
    pub result: Option<(usize, Outcome)>,
    pub taken: std::cell::Cell<bool>,
}

pub(super) struct Moves {
    pub all: Vec<Move>,
    pub urgent: bool,
}

pub(super) type Reaction = Option<(u32, Option<Rc<[Complaint]>>)>;

impl World<'_> {
    pub fn moves(&mut self, shared: u32, actor: u32) -> Rc<Moves> {
        if let Some(moves) = self.moves.get(&(shared, actor)) {
            return Rc::clone(moves);
        }
        let ((before, workers), mover) = (
            self.shareds[shared as usize].clone(),
            self.actors[actor as usize].clone(),
        );
        let mut all = Vec::new();
        for chain in self.chains(&before, &mover) {
            let labels: Vec<_> = chain
                .links
                .iter()
                .filter_map(|link| link.label.clone())
                .collect();
            let result = labels.iter().find_map(|label| match label {
                Label::Event(Event::Return { result, .. }) => Some(result.clone()),
                _ => None,
            });
            let spawned = match chain.effect {
                Some(Effect::Spawn { first, .. }) => {
                    let unborn = Actor::new(Thread::Worker(workers), Local::client(Pc::Idle, None));
                    Some(self.placed(unborn, Local::worker(first)))
                }
                _ => None,
            };
            let may_repeat =
                before.pool.ctl.state == RunState::Running || self.machine.config.keep_periodic;
            let is_periodic =
                |index: usize| self.machine.task(before.queue[index].task).period.is_some();
            all.push(Move {
                is_repetition: may_repeat
                    && matches!(chain.effect, Some(Effect::Take(index)) if is_periodic(index)),
                is_cued: chain.is_cued(),
                rules: chain
                    .links
                    .iter()
                    .filter_map(|link| Some(link.step.as_ref()?.rule))
                    .collect(),
                result: self.latest_call(&chain.actor).zip(result),
                labels: if labels.is_empty() {
                    u32::MAX
                } else {
                    number(&mut self.labels, labels)
                },
                shared: number(
                    &mut self.shareds,
                    (
                        chain.shared,
                        workers + u32::from(spawned.is_some() && self.names_workers),
                    ),
                ),
                actor: (!self.is_over(&chain.actor)).then(|| number(&mut self.actors, chain.actor)),
                spawned: spawned.map(|worker| number(&mut self.actors, worker)),
                effect: chain.effect,
                pace: chain.pace,
                taken: false.into(),
            });
        }
        let moves = Rc::new(Moves {
            all,
            urgent: self.is_urgent(&before, &mover),
        });
        self.moves.insert((shared, actor), Rc::clone(&moves));
        moves
    }

    pub fn react(&mut self, driver: u32, labels: u32) -> Reaction {
        let Self {
            reactions,
            drivers,
            script,
            ..
        } = self;
        let Some(seen) = self.labels.get_index(labels as usize) else {
            return Some((driver, None));
        };
        let reaction = reactions.entry((driver, labels)).or_insert_with(|| {
            let (mut driver, mut complaints) = (drivers[driver as usize].clone(), Vec::new());
            let possible = seen
                .iter()
                .all(|label| driver.accept(script, label, &mut complaints));
            possible.then(|| {
                (
                    number(drivers, driver),
                    (!complaints.is_empty()).then(|| complaints.into()),
                )
            })
        });
        reaction.clone()
    }

    pub fn feel(&mut self, actor: u32, effect: Effect, picked: bool) -> u32 {
        if let Some(&changed) = self.feelings.get(&(actor, effect, picked)) {
            return changed;
        }
        let before = self.actors[actor as usize].clone();
        let mut local = before.local.clone();
        local.feel(&self.machine, effect, picked);
        let after = self.placed(before, local);
        let changed = number(&mut self.actors, after);
        self.feelings.insert((actor, effect, picked), changed);
        changed
    }
}
