//! The breadth-first search, whose first path to a flaw is a shortest one.

use std::collections::{BTreeMap, BTreeSet};

use super::driver::{Calm, Complaint};
use super::parts::Table;
use super::telling::Teller;
use super::world::{Choice, Mode, State, Transition, World};
use super::{Counterexample, Flaw};
use crate::spec::machine::Pace;
use crate::spec::{Fact, Rule, TaskId};

const MAX_BYTES_OF_PARTS: usize = 1 << 30;
const STATES_PER_REPORT: usize = 1 << 14;

/// What follows the path to a state, and shows the flaw.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Move,
    Rest(Calm),
    PoolSize,
}

#[derive(Clone)]
pub(super) struct Found {
    pub complaint: Complaint,
    pub state: u32,
    pub ending: Ending,
}

pub(super) struct Graph<'a> {
    pub world: World<'a>,
    pub states: Table<State>,
    parents: Vec<u32>,
    /// The ends of the moves that threads are bound to make, state by state.
    edges: Vec<u32>,
    first_edges: Vec<usize>,
    found: BTreeMap<Flaw, Found>,
    pub orders: BTreeSet<Vec<TaskId>>,
}

impl Transition {
    /// A run that has broken a guarantee is followed no further.
    pub fn is_fatal(&self) -> bool {
        let complaints = self.complaints.as_deref().unwrap_or_default();
        complaints
            .iter()
            .any(|(flaw, _)| matches!(flaw, Flaw::Broken(_)))
    }

    /// Whether it could be part of a cycle that keeps the pool from rest.
    pub fn is_restless(&self) -> bool {
        self.pace != Pace::Optional && !self.is_repetition && !self.is_fatal()
    }
}

impl<'a> Graph<'a> {
    pub fn new(mut world: World<'a>) -> Self {
        let states = Table::from_iter([world.initial().sorted()]);
        let (found, orders) = Default::default();
        Self {
            world,
            states,
            parents: vec![0],
            edges: Vec::new(),
            first_edges: vec![0],
            found,
            orders,
        }
    }

    /// Searches until it has found `goal`, or else all states. Says whether it has seen them all.
    pub fn search(
        &mut self,
        max_states: usize,
        goal: Option<Rule>,
        progress: &dyn Fn(usize),
    ) -> bool {
        let mut transitions = Vec::new();
        let mut index = 0;
        while let Some(state) = self.states.get_index(index).cloned() {
            if self.states.len() > max_states
                || self.world.bytes() > MAX_BYTES_OF_PARTS
                || goal.is_some_and(|goal| self.found.contains_key(&Flaw::Broken(goal)))
            {
                return false;
            }
            let calm = self.world.transitions(&state, &mut transitions);
            self.judge(index as u32, &state, calm, &transitions);
            for transition in transitions
                .drain(..)
                .filter(|transition| !transition.is_fatal())
            {
                let is_restless = transition.is_restless();
                let (to, is_new) = self.states.insert_full(transition.to.sorted());
                self.parents.extend(is_new.then_some(index as u32));
                self.edges.extend(is_restless.then_some(to as u32));
            }
            self.first_edges.push(self.edges.len());
            index += 1;
            if index % STATES_PER_REPORT == 0 {
                progress(STATES_PER_REPORT);
            }
        }
        progress(index % STATES_PER_REPORT);
        true
    }

    fn judge(&mut self, index: u32, state: &State, calm: Calm, transitions: &[Transition]) {
        let mut note = |complaint: Complaint, ending| {
            self.found.entry(complaint.0).or_insert(Found {
                complaint,
                state: index,
                ending,
            });
        };
        for complaints in transitions
            .iter()
            .filter_map(|transition| transition.complaints.as_deref())
        {
            complaints
                .iter()
                .for_each(|complaint| note(complaint.clone(), Ending::Move));
        }
        let can_ask = self.world.mode != Mode::Puppet || transitions.iter().all(|it| it.is_cued);
        if let Some(complaint) = self.world.size_complaint(state).filter(|_| can_ask) {
            note(complaint, Ending::PoolSize);
        }
        if calm == Calm::Moving {
            return;
        }
        let is_last =
            calm == Calm::Expired && transitions.iter().all(|it| it.pace == Pace::Optional);
        let complaint = self.world.rest_complaint(state, calm);
        match complaint.or_else(|| is_last.then(|| self.world.stuck_complaint(state))?) {
            Some(complaint) => note(complaint, Ending::Rest(calm)),
            None if is_last && self.world.mode == Mode::EveryOrder => {
                self.orders
                    .insert(self.world.drivers[state.driver as usize].facts[&Fact::Order].clone());
            }
            None => {}
        }
    }

    pub fn edges(&self, state: u32) -> &[u32] {
        &self.edges[self.first_edges[state as usize]..self.first_edges[state as usize + 1]]
    }

    pub fn flaws(&self) -> impl Iterator<Item = Found> + use<> {
        self.found.clone().into_values()
    }

    /// The states from the first, which is left out, to this one.
    pub fn path(&self, state: u32) -> Vec<u32> {
        let ancestors =
            std::iter::successors(Some(state), |&state| Some(self.parents[state as usize]));
        let mut path: Vec<_> = ancestors.take_while(|&state| state != 0).collect();
        path.reverse();
        path
    }

    /// Runs along `path` again, this time with the workers told apart.
    pub fn retrace(&mut self, path: &[u32]) -> Teller {
        let mut teller = Teller::new(&mut self.world);
        for &next in path {
            let arrives = |it: &Transition| {
                !it.is_fatal() && it.to.clone().sorted() == self.states[next as usize]
            };
            teller.take_first(&mut self.world, arrives);
        }
        teller
    }

    pub fn retrace_flaw(&mut self, found: &Found) -> Teller {
        let mut teller = self.retrace(&self.path(found.state));
        match found.ending {
            Ending::Move => {
                let complains = |it: &Transition| {
                    it.complaints
                        .as_deref()
                        .is_some_and(|all| all.contains(&found.complaint))
                };
                teller.take_first(&mut self.world, complains);
            }
            Ending::Rest(calm) => teller.rest(&self.world, calm),
            Ending::PoolSize => teller.ask_pool_size(&self.world),
        }
        teller
    }

    pub fn counterexample(&mut self, found: &Found) -> Counterexample {
        self.retrace_flaw(found)
            .counterexample(&self.world, found.complaint.clone())
    }
}

impl Choice {
    /// Names the mover in a way that holds from state to state. The driver has none.
    pub fn mover(self, state: &State) -> Option<u32> {
        match self {
            Self::Driver(_) => None,
            Self::Actor { actor, .. } => Some(state.actors[actor]),
        }
    }
}
