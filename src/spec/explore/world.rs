//! The machine and its driver as one transition system.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Flaw;
use super::chain::Actor;
use super::driver::{Calm, Complaint, Driver, Label, Script, complaint};
use super::parts::{Move, Moves, Reaction, Table, number};
use crate::spec::machine::{Detail, Effect, Local, Machine, Pace, Pc, Shared};
use crate::spec::{
    Event, Fact, Fault, Header, HoldId, Outcome, Point, Repairs, Reported, Rule, Scenario, Step,
    Thread,
};

const HOOK_FAULT: Step = Step::Fail(Fault::TerminatedHook);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Free,
    /// Keeps apart the states that differ in the order in which tasks started.
    EveryOrder,
    /// Any thread may be held at any point, but calls and resumptions wait for the pool to rest.
    /// Those are the runs that a script can steer a real pool into.
    Puppet,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub shared: u32,
    pub driver: u32,
    /// Sorted, so that it does not matter which worker is which.
    pub actors: SmallVec<[u32; 6]>,
}

/// Who moves, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Driver(Calm),
    /// The indices of the actor, of its chain, and of the actor that its write picks.
    Actor {
        actor: usize,
        chain: usize,
        target: Option<usize>,
    },
}

pub(super) struct Transition {
    pub to: State,
    pub choice: Choice,
    pub pace: Pace,
    /// It begins another run of a periodic task, which may go on for ever.
    pub is_repetition: bool,
    pub complaints: Option<Rc<[Complaint]>>,
    pub is_cued: bool,
}

pub(super) struct World<'a> {
    pub machine: Machine,
    pub header: Header,
    pub script: Script<'a>,
    pub mode: Mode,
    pub holds: Vec<(HoldId, Point)>,

    pub names_workers: bool,
    /// With the number of workers so far, if they are named.
    pub shareds: Table<(Shared, u32)>,
    pub drivers: Table<Driver>,
    pub actors: Table<Actor>,
    pub labels: Table<Vec<Label>>,
    pub moves: FxHashMap<(u32, u32), Rc<Moves>>,
    pub reactions: FxHashMap<(u32, u32), Reaction>,
    advances: FxHashMap<(u32, Calm), Reaction>,
    pub feelings: FxHashMap<(u32, Effect, bool), u32>,
    rests: FxHashMap<(u32, Calm), Option<Complaint>>,
    pub results: Vec<BTreeSet<Outcome>>,
    pub rules: BTreeSet<Rule>,
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario, repairs: Repairs, mode: Mode) -> Self {
        let mut script = Script::new(scenario);
        script
            .facts
            .extend((mode == Mode::EveryOrder).then_some(Fact::Order));
        let (mut holds, mut names_workers) = (Vec::new(), mode == Mode::Puppet);
        for step in &scenario.steps {
            if let Step::Hold {
                id, point, thread, ..
            } = *step
            {
                holds.push((id, point));
                names_workers |= matches!(thread, Some(Thread::Worker(_)));
            }
        }
        let ops = || scenario.calls().map(|call| &call.op);
        let detail = Detail {
            holds: !holds.is_empty() || mode == Mode::Puppet,
            wake_ups: true,
            thread_failures: scenario
                .steps
                .iter()
                .any(|step| matches!(step, Step::Fail(_)) && *step != HOOK_FAULT),
            hook_failures: scenario.steps.contains(&HOOK_FAULT)
                || ops()
                    .filter_map(|op| op.submitted())
                    .any(|task| task.before_fails || task.after_fails),
            ..Detail::default()
        };
        Self {
            machine: Machine::new(scenario.pool, repairs, detail, Reported::ALL, ops()),
            header: Header::new(scenario.pool, Reported::ALL),
            script,
            mode,
            holds,

            names_workers,
            shareds: Table::default(),
            drivers: Table::default(),
            actors: Table::default(),
            labels: Table::default(),
            moves: FxHashMap::default(),
            reactions: FxHashMap::default(),
            advances: FxHashMap::default(),
            feelings: FxHashMap::default(),
            rests: FxHashMap::default(),
            results: vec![BTreeSet::new(); ops().count()],
            rules: BTreeSet::new(),
        }
    }

    pub fn initial(&mut self) -> State {
        let client = |&client| Actor::new(Thread::Client(client), Local::client(Pc::Idle, None));
        let actors = self
            .script
            .calls
            .keys()
            .map(client)
            .map(|actor| number(&mut self.actors, actor))
            .collect();
        State {
            shared: number(&mut self.shareds, (Shared::new(&self.machine), 0)),
            driver: number(&mut self.drivers, Driver::new(&self.script, &self.header)),
            actors,
        }
    }

    /// Roughly how much memory the parts take. It outgrows the states' only with long scripts.
    pub fn bytes(&self) -> usize {
        let parts = self.shareds.len() + self.drivers.len();
        parts * (1_000 + 60 * self.results.len()) + self.moves.len() * 400
    }

    pub fn shared(&self, state: &State) -> &Shared {
        &self.shareds[state.shared as usize].0
    }

    /// Fills `out` with the transitions from `state`, and says how still the pool is there. Their
    /// actors keep their order, with a new worker last: [`State::sorted`] is for the caller.
    pub fn transitions(&mut self, state: &State, out: &mut Vec<Transition>) -> Calm {
        out.clear();
        let moves: SmallVec<[_; 8]> = state
            .actors
            .iter()
            .map(|&actor| self.moves(state.shared, actor))
            .collect();
        let urgent = moves.iter().position(|moves| moves.urgent);
        for (actor, moves) in moves.iter().enumerate() {
            let is_twin = actor > 0 && state.actors[actor - 1] == state.actors[actor];
            if urgent.map_or(!is_twin, |urgent| urgent == actor) {
                for (chain, step) in moves.all.iter().enumerate() {
                    self.take(state, actor, chain, step, out);
                }
            }
        }
        let puppet = self.mode == Mode::Puppet;
        if puppet {
            // No script can outrun a short time, so it runs out at once.
            out.iter_mut()
                .filter(|it| it.pace == Pace::Timed)
                .for_each(|it| it.pace = Pace::Prompt);
        }
        let soonest = out
            .iter()
            .filter(|it| !(puppet && it.is_cued))
            .map(|it| it.pace)
            .min();
        let calm = match soonest {
            Some(Pace::Prompt) => Calm::Moving,
            Some(Pace::Timed) => Calm::AtRest,
            Some(Pace::Optional) | None => Calm::Expired,
        };
        if puppet {
            let is_moving = calm == Calm::Moving;
            out.retain(|it| {
                it.pace != Pace::Optional && is_moving == (it.pace == Pace::Prompt && !it.is_cued)
            });
        }
        let has_cues = out.iter().any(|it| it.is_cued);
        if !(puppet && calm == Calm::Moving) {
            self.drive(
                state,
                if puppet && has_cues {
                    Calm::Moving
                } else {
                    calm
                },
                out,
            );
        }
        if puppet && has_cues {
            Calm::Moving
        } else {
            calm
        }
    }

    fn drive(&mut self, state: &State, calm: Calm, out: &mut Vec<Transition>) {
        let Self {
            advances,
            drivers,
            script,
            ..
        } = self;
        let advance = advances.entry((state.driver, calm)).or_insert_with(|| {
            let (mut driver, mut complaints) = (drivers[state.driver as usize].clone(), Vec::new());
            driver.advance(script, calm, &mut complaints)?;
            Some((
                number(drivers, driver),
                (!complaints.is_empty()).then(|| complaints.into()),
            ))
        });
        let Some((driver, complaints)) = advance.clone() else {
            return;
        };
        // These only let something happen, which can still happen as late as it likes.
        let step = &script.scenario.steps[drivers[state.driver as usize].step];
        if matches!(
            step,
            Step::Calls { .. } | Step::Wait { .. } | Step::Release { .. }
        ) && self.mode != Mode::Puppet
        {
            out.clear();
        }
        let (to, choice) = (
            State {
                driver,
                ..state.clone()
            },
            Choice::Driver(calm),
        );
        out.push(Transition {
            to,
            choice,
            pace: Pace::Prompt,
            is_repetition: false,
            complaints,
            is_cued: true,
        });
    }

    fn take(
        &mut self,
        state: &State,
        actor: usize,
        chain: usize,
        step: &Move,
        out: &mut Vec<Transition>,
    ) {
        let Some((driver, complaints)) = self.react(state.driver, step.labels) else {
            return;
        };
        if !step.taken.replace(true) {
            self.rules.extend(&step.rules);
            if let Some((call, result)) = &step.result {
                self.results[*call].insert(result.clone());
            }
        }
        let felt = step.effect.filter(|effect| effect.is_felt(&self.machine));
        let mut targets = SmallVec::<[Option<usize>; 6]>::new();
        if let Some(effect) = felt {
            let receives = |&other: &usize| {
                self.actors[state.actors[other] as usize]
                    .local
                    .can_receive(effect)
            };
            targets.extend(
                (0..state.actors.len())
                    .filter(|&other| other != actor)
                    .filter(receives)
                    .map(Some),
            );
        }
        if felt.is_none_or(|effect| {
            effect.may_pick_none(self.shared(state).pool.registered, targets.len())
        }) {
            targets.push(None);
        }
        for target in targets {
            let mut actors = SmallVec::new();
            for (other, &id) in state.actors.iter().enumerate() {
                match felt {
                    _ if other == actor => actors.extend(step.actor),
                    Some(effect) => actors.push(self.feel(id, effect, target == Some(other))),
                    None => actors.push(id),
                }
            }
            actors.extend(step.spawned);
            out.push(Transition {
                to: State {
                    shared: step.shared,
                    driver,
                    actors,
                },
                choice: Choice::Actor {
                    actor,
                    chain,
                    target,
                },
                pace: step.pace,
                is_repetition: step.is_repetition,
                complaints: complaints.clone(),
                is_cued: step.is_cued,
            });
        }
    }

    /// GUA-7, as a call for the pool size would find it here.
    pub fn size_complaint(&self, state: &State) -> Option<Complaint> {
        let (_, most) = self.shared(state).pool.size(&self.machine);
        self.drivers[state.driver as usize]
            .ledger
            .allows_workers(most)
            .err()
            .map(complaint)
    }

    /// Liveness, in a state where the pool is at rest.
    pub fn rest_complaint(&mut self, state: &State, calm: Calm) -> Option<Complaint> {
        let driver = &self.drivers[state.driver as usize];
        let judge = || {
            driver.ledger.clone().observe(&Event::Quiet {
                expired: calm == Calm::Expired,
            })
        };
        self.rests
            .entry((state.driver, calm))
            .or_insert_with(|| judge().err().map(complaint))
            .clone()
    }

    /// For a state in which nothing is bound to move: the step that the script has not finished.
    pub fn stuck_complaint(&self, state: &State) -> Option<Complaint> {
        let index = self.drivers[state.driver as usize].step;
        let step = self.script.scenario.steps.get(index)?;
        Some((
            Flaw::Stuck(index),
            format!("the script waits for ever at `{step}`"),
        ))
    }
}

impl State {
    pub fn sorted(mut self) -> Self {
        self.actors.sort_unstable();
        self
    }
}
