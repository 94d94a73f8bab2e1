//! Visits every state of the machine that a scenario can reach, and checks the guarantees in each.

mod chain;
mod cycles;
mod driver;
mod forcing;
mod graph;
mod parts;
mod sweep;
mod telling;
mod world;

use std::collections::BTreeSet;

pub use sweep::{random_race, sweep};

use super::{Checker, History, Hole, Outcome, Profile, Repairs, Rule, Scenario, TaskId, TraceStep};
use graph::Graph;
use world::{Mode, World};

/// Searches the runs of a scenario, with no bound on preemptions.
#[derive(Clone, Copy, Debug)]
pub struct Explorer {
    /// The machine to run.
    pub repairs: Repairs,
    /// It stops, incomplete, at this many states, each of about 100 bytes; or sooner, if the script
    /// is so long that their parts take a gigabyte.
    pub max_states: usize,
    /// Whether to fill in [`Exploration::orders`], which takes more states.
    pub orders: bool,
}

/// What can go wrong in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flaw {
    /// A guarantee is broken.
    Broken(Rule),
    /// A fair scheduler can keep the pool busy for ever, against GUA-12.
    Livelock,
    /// The step of the script with this index expects something that need not happen.
    Unexpected(usize),
    /// The step of the script with this index waits for ever.
    Stuck(usize),
}

/// A shortest run with some flaw.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// Its kind.
    pub flaw: Flaw,
    /// What goes wrong, in a sentence.
    pub what: String,
    /// Its steps. Those of a run that never ends go once round its cycle.
    pub trace: Vec<TraceStep>,
    /// What an observer would have recorded.
    pub history: History,
}

impl Counterexample {
    /// The holes without which the machine has no such history.
    pub fn holes(&self) -> Vec<Hole> {
        Checker::new(Profile::Jdk).holes_in(&self.history)
    }
}

/// The result of a search.
#[derive(Clone, Debug, Default)]
pub struct Exploration {
    /// How many states it visited, counting as one those that differ only in which worker is which.
    pub states: usize,
    /// Whether it visited them all. If not, the absence of a counterexample proves nothing.
    pub complete: bool,
    /// One for each flaw that it found.
    pub counterexamples: Vec<Counterexample>,
    /// What each call can return, in the order of [`Scenario::calls`].
    pub results: Vec<BTreeSet<Outcome>>,
    /// The orders in which tasks can start, over the runs that come to rest with the script done.
    pub orders: BTreeSet<Vec<TaskId>>,
    /// The rules of the steps that some run takes.
    pub rules: BTreeSet<Rule>,
}

impl Exploration {
    /// Whether every run was seen, and none has a flaw.
    pub const fn holds(&self) -> bool {
        self.complete && self.counterexamples.is_empty()
    }
}

/// A step of one run, with the steps that its thread could have taken instead.
#[derive(Clone, Debug)]
pub struct Explained {
    /// The step that was taken.
    pub step: TraceStep,
    /// The rule and the action of each alternative.
    pub alternatives: Vec<(Rule, String)>,
}

impl Explorer {
    /// An explorer of the profile's machine that uses at most about 4 GB.
    pub fn new(profile: Profile) -> Self {
        Self {
            repairs: profile.into(),
            max_states: 40_000_000,
            orders: false,
        }
    }

    /// Checks the guarantees and the scenario's expectations in every run.
    ///
    /// Liveness is checked twice over: in each state where no thread is bound to move, and on each
    /// cycle that a fair scheduler could go round for ever.
    pub fn explore(&self, scenario: &Scenario) -> Exploration {
        self.explore_with_progress(scenario, &|_| {})
    }

    /// The same, and now and then tells `progress` how many more states it has visited.
    pub fn explore_with_progress(
        &self,
        scenario: &Scenario,
        progress: &dyn Fn(usize),
    ) -> Exploration {
        let mode = if self.orders {
            Mode::EveryOrder
        } else {
            Mode::Free
        };
        let mut graph = Graph::new(World::new(scenario, self.repairs, mode));
        let complete = graph.search(self.max_states, None, progress);
        let mut counterexamples: Vec<_> = graph
            .flaws()
            .map(|found| graph.counterexample(&found))
            .collect();
        if complete {
            counterexamples.extend(graph.fair_cycle());
        }
        Exploration {
            states: graph.states.len(),
            complete,
            counterexamples,
            results: graph.world.results,
            orders: graph.orders,
            rules: graph.world.rules,
        }
    }

    /// One run of the scenario, in which each thread goes on for as long as it can.
    pub fn explain(&self, scenario: &Scenario) -> Vec<Explained> {
        World::new(scenario, self.repairs, Mode::Free).plain_run()
    }

    /// What would be recorded of one run of the scenario, chosen at random.
    pub fn random_run(&self, scenario: &Scenario, seed: u64) -> History {
        World::new(scenario, self.repairs, Mode::EveryOrder).random_run(seed)
    }

    /// A scenario whose holds steer a real pool into breaking `guarantee`, as some run of
    /// `scenario` does, and that run. None if the race has no window that a hold can reach.
    pub fn force(
        &self,
        scenario: &Scenario,
        guarantee: Rule,
    ) -> Option<(Scenario, Counterexample)> {
        forcing::force(scenario, self, guarantee)
    }
}
