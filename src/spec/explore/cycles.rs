//! Liveness on cycles: can a fair scheduler keep the pool busy for ever with nothing to show?
//!
//! Fair means that a thread which is bound to move, and stays so, does move, and that spurious
//! wake-ups come to an end.

use std::collections::{BTreeSet, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::{Counterexample, Flaw};

use crate::spec::machine::Pace;

impl Graph<'_> {
    pub fn fair_cycle(&mut self) -> Option<Counterexample> {
        let component = self
            .components()
            .into_iter()
            .find(|component| self.is_fair(component))?;
        let entry = *component.iter().min()?;
        let mut path = self.path(entry);
        let cycle = self.cycle(entry, &component);
        let what = format!("the last {} moves can repeat for ever", cycle.len());
        path.extend(cycle);
        Some(
            self.retrace(&path)
                .counterexample(&self.world, (Flaw::Livelock, what)),
        )
    }

    /// The strongly connected components that have a cycle, the nearest first.
    fn components(&self) -> Vec<FxHashSet<u32>> {
        // Most graphs have none, which peeling off the states that nothing leads to shows cheaply.
        let states = 0..self.states.len() as u32;
        let mut entering = vec![0_u32; self.states.len()];
        states
            .clone()
            .flat_map(|state| self.edges(state))
            .for_each(|&to| entering[to as usize] += 1);
        let mut sources: Vec<_> = states
            .clone()
            .filter(|&state| entering[state as usize] == 0)
            .collect();
        while let Some(state) = sources.pop() {
            for &to in self.edges(state) {
                entering[to as usize] -= 1;
                sources.extend((entering[to as usize] == 0).then_some(to));
            }
        }
        let left = states.filter(|&state| entering[state as usize] > 0);
        let graph = DiGraph::<(), ()>::from_edges(
            left.flat_map(|from| self.edges(from).iter().map(move |&to| (from, to))),
        );
        let has_cycle =
            |nodes: &Vec<NodeIndex>| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]);
        let mut components: Vec<_> = kosaraju_scc(&graph).into_iter().filter(has_cycle).collect();
        components.sort_by_cached_key(|nodes| nodes.iter().min().copied());
        components
            .into_iter()
            .map(|nodes| nodes.iter().map(|node| node.index() as u32).collect())
            .collect()
    }

    /// False if some thread is bound to move in each of its states, and every move of it leads out.
    fn is_fair(&mut self, component: &FxHashSet<u32>) -> bool {
        let mut always_ready: Option<BTreeSet<_>> = None;
        let mut moving = BTreeSet::new();
        let mut transitions = Vec::new();
        for &index in component {
            let state = &self.states[index as usize];
            self.world.transitions(state, &mut transitions);
            let mut ready = BTreeSet::new();
            for transition in transitions.drain(..).filter(|it| it.pace != Pace::Optional) {
                let (mover, is_restless) =
                    (transition.choice.mover(state), transition.is_restless());
                ready.insert(mover);
                let to = self.states.get_index_of(&transition.to.sorted());
                if is_restless && to.is_some_and(|to| component.contains(&(to as u32))) {
                    moving.insert(mover);
                }
            }
            always_ready =
                Some(always_ready.map_or_else(|| ready.clone(), |always| &always & &ready));
        }
        always_ready.is_none_or(|ready| ready.is_subset(&moving))
    }

    /// A shortest way round from `entry` and back to it.
    fn cycle(&self, entry: u32, component: &FxHashSet<u32>) -> Vec<u32> {
        let mut parents = FxHashMap::default();
        let mut open = VecDeque::from([entry]);
        while let Some(from) = open.pop_front() {
            for &to in self.edges(from).iter().filter(|to| component.contains(to)) {
                parents.entry(to).or_insert_with(|| {
                    open.push_back(to);
                    from
                });
            }
        }
        let before = |state: &u32| Some(parents[state]).filter(|&parent| parent != entry);
        let mut cycle: Vec<_> = std::iter::successors(Some(entry), before).collect();
        cycle.reverse();
        cycle
    }
}
