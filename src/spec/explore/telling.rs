//! Follows one run, and puts it into words and events.

use rustc_hash::FxHashSet;

use super::chain::{Chain, Link};
use super::driver::{Calm, Complaint, Label};
use super::world::{Choice, State, Transition, World};
use super::{Counterexample, Explained};
use crate::spec::machine::{Effect, Pace, Shared};
use crate::spec::{Event, History, Op, Outcome, Queue, Rule, Step, Thread, TraceStep};

/// What a script would have to do, or to know, to bring a run about.
pub(super) enum Cue {
    Step(Step),
    Label(Label),
    /// A short time runs out.
    Timed,
}

pub(super) struct Teller {
    state: State,
    /// The name of each of the state's actors.
    names: Vec<Thread>,
    workers: u32,
    steps: Vec<Explained>,
    events: Vec<Event>,
    pub cues: Vec<Cue>,
}

impl Teller {
    pub fn new(world: &mut World<'_>) -> Self {
        let state = world.initial();
        let names = state
            .actors
            .iter()
            .map(|&actor| world.actors[actor as usize].thread)
            .collect();
        Self {
            state,
            names,
            workers: 0,
            steps: Vec::new(),
            events: Vec::new(),
            cues: Vec::new(),
        }
    }

    pub fn take_first(&mut self, world: &mut World<'_>, wanted: impl Fn(&Transition) -> bool) {
        let mut transitions = Vec::new();
        world.transitions(&self.state, &mut transitions);
        let transition = transitions
            .iter()
            .find(|it| wanted(it))
            .expect("the search took this move");
        self.take(world, transition, &[]);
    }

    /// `others`: the indices of the same thread's chains that it could have taken instead.
    fn take(&mut self, world: &World<'_>, transition: &Transition, others: &[usize]) {
        let before = world.shared(&self.state);
        match transition.choice {
            Choice::Driver(calm) => {
                let mut driver = world.drivers[self.state.driver as usize].clone();
                let step = &world.script.scenario.steps[driver.step];
                match driver
                    .advance(&world.script, calm, &mut Vec::new())
                    .flatten()
                {
                    Some(event) => self.say(None, None, event.to_string(), before, Some(event)),
                    None if matches!(step, Step::Fail(_)) => {
                        self.say(None, None, step.to_string(), before, None)
                    }
                    None => {}
                }
                self.cues.push(Cue::Step(step.clone()));
            }
            Choice::Actor { actor, chain, .. } => {
                let chains = world.chains(before, &world.actors[self.state.actors[actor] as usize]);
                let others: Vec<_> = others.iter().map(|&other| &chains[other]).collect();
                let chain = &chains[chain];
                self.cues
                    .extend((chain.pace == Pace::Timed).then_some(Cue::Timed));
                self.tell(self.names[actor], before, chain, others);
                if world.is_over(&chain.actor) {
                    self.names.remove(actor);
                }
                if let Some(Effect::Spawn { .. }) = chain.effect {
                    self.names.push(Thread::Worker(self.workers));
                    self.workers += 1;
                }
            }
        }
        // In the order that the search had them, so that it offers the same moves.
        let mut actors: Vec<_> = transition
            .to
            .actors
            .iter()
            .copied()
            .zip(self.names.drain(..))
            .collect();
        actors.sort_unstable();
        self.names = actors.iter().map(|&(_, name)| name).collect();
        self.state = transition.to.clone().sorted();
    }

    fn tell<'a>(
        &mut self,
        thread: Thread,
        mut shared: &'a Shared,
        chain: &'a Chain,
        mut others: Vec<&Chain>,
    ) {
        for (index, link) in chain.links.iter().enumerate() {
            self.cues.extend(link.label.clone().map(Cue::Label));
            if link.step.as_ref().is_some_and(|step| step.effect.is_some()) {
                shared = &chain.shared;
            }
            let Some(action) = link.action() else {
                continue;
            };
            let event = link
                .label
                .as_ref()
                .and_then(Label::event)
                .map(|event| event.by(thread));
            self.say(
                Some(thread),
                link.step.as_ref().map(|step| step.rule),
                action.clone(),
                shared,
                event,
            );

            let alternatives = &mut self.steps.last_mut().expect("just said").alternatives;
            others.retain(|other| {
                let Some(link) = other.links.get(index) else {
                    return false;
                };
                let instead = link.step.as_ref().map(|step| step.rule).zip(link.action());
                let instead = instead.filter(|(_, instead)| *instead != action);
                let diverges = instead.is_some();
                alternatives.extend(instead.filter(|instead| !alternatives.contains(instead)));
                !diverges
            });
        }
    }

    fn say(
        &mut self,
        thread: Option<Thread>,
        rule: Option<Rule>,
        action: String,
        shared: &Shared,
        event: Option<Event>,
    ) {
        let index = event.is_some().then_some(self.events.len());
        self.events.extend(event);
        let step = TraceStep {
            thread,
            rule,
            action,
            state: shared.to_string(),
            event: index,
        };
        self.steps.push(Explained {
            step,
            alternatives: Vec::new(),
        });
    }

    fn observe(&mut self, world: &World<'_>, event: Event) {
        self.say(
            event.thread(),
            None,
            event.to_string(),
            world.shared(&self.state),
            Some(event),
        );
    }

    pub fn rest(&mut self, world: &World<'_>, calm: Calm) {
        let has_timed = self.cues.iter().any(|cue| matches!(cue, Cue::Timed));
        let is_timeless = !has_timed && world.machine.config.queue != Queue::Delay;
        self.observe(
            world,
            Event::Quiet {
                expired: calm == Calm::Expired && !is_timeless,
            },
        );
    }

    pub fn ask_pool_size(&mut self, world: &World<'_>) {
        let thread = Thread::Client(
            world
                .script
                .calls
                .keys()
                .max()
                .map_or(0, |last| last.wrapping_add(1)),
        );
        let (_, most) = world.shared(&self.state).pool.size(&world.machine);
        let call = Event::Call {
            thread,
            op: Op::PoolSize,
        };
        self.cues.push(Cue::Label(Label::Event(call.clone())));
        self.observe(world, call);
        self.observe(
            world,
            Event::Return {
                thread,
                result: Outcome::Count(most),
            },
        );
    }

    fn history(&self, world: &World<'_>) -> History {
        let events = self.events.iter().cloned().chain([Event::End]).collect();
        History {
            header: world.header.clone(),
            events,
        }
    }

    pub fn counterexample(self, world: &World<'_>, (flaw, what): Complaint) -> Counterexample {
        let history = self.history(world);
        let trace = self.steps.into_iter().map(|it| it.step).collect();
        Counterexample {
            flaw,
            what,
            trace,
            history,
        }
    }
}

impl Link {
    fn action(&self) -> Option<String> {
        let event = self.label.as_ref().and_then(Label::event);
        event
            .map(|event| event.to_string())
            .or_else(|| Some(self.step.as_ref()?.describe()))
    }
}

/// Where a random run that has not ended is cut off.
const MAX_RANDOM_MOVES: usize = 2_000;

impl World<'_> {
    pub fn random_run(&mut self, seed: u64) -> History {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut teller = Teller::new(self);
        let mut transitions = Vec::new();
        for _ in 0..MAX_RANDOM_MOVES {
            let calm = self.transitions(&teller.state, &mut transitions);
            if transitions.iter().all(|it| it.pace == Pace::Optional) {
                teller.rest(self, calm);
                break;
            }
            teller.take(self, &transitions[random.usize(..transitions.len())], &[]);
        }
        teller.history(self)
    }

    pub fn plain_run(&mut self) -> Vec<Explained> {
        let mut teller = Teller::new(self);
        let mut visited = FxHashSet::default();
        let (mut transitions, mut last) = (Vec::new(), None);
        while visited.insert(teller.state.clone()) {
            self.transitions(&teller.state, &mut transitions);
            transitions.retain(|transition| transition.pace != Pace::Optional);
            let mover = |transition: &Transition| match transition.choice {
                Choice::Driver(_) => None,
                Choice::Actor { actor, .. } => Some(teller.names[actor]),
            };
            // The pool's own threads go before the next call, so that its cause is clear.
            let rank =
                |it: &&Transition| (it.pace, mover(it) != last, std::cmp::Reverse(mover(it)));
            let Some(chosen) = transitions.iter().min_by_key(rank) else {
                break;
            };
            last = mover(chosen);
            let others = transitions
                .iter()
                .filter(|other| mover(other) == last)
                .filter_map(|other| match other.choice {
                    Choice::Actor { chain, .. } => Some(chain),
                    Choice::Driver(_) => None,
                });
            let others: Vec<_> = others.collect();
            teller.take(self, chosen, &others);
        }
        teller.steps
    }
}
