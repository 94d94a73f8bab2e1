//! Visits every combination of the threads' nodes and the shared state.
//!
//! Silent moves of different threads cannot affect each other, so they are never interleaved. A
//! state here has a set of nodes for each thread, and stands for every choice of one from each.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use loom::MAX_THREADS;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{FIRST, GONE, Graph, Node};
use super::moves::{Effect, Move, Moves, Table};
use super::steer;

/// Random executions before the search, which find most of the contended objects.
const WARM_UP: usize = 20;

/// A search that has more states than this fails. They take about 50 bytes each.
const MAX_STATES: usize = 100_000_000;

/// The number of a set of nodes.
type Set = u32;

/// The set that has only [`GONE`].
const NOBODY: Set = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    shared: u32,
    threads: [Set; MAX_THREADS],
}

/// All that a thread can do from a set of nodes while the shared state stays as it is.
struct Reach {
    /// Where it can be after silent moves.
    nodes: Set,
    /// Each effect that it can then have, with where it can be afterwards.
    loud: Vec<(Effect, Set)>,
    /// A node at which it cannot move.
    blocked: Option<Node>,
}

/// The way to a state: each state before it as it was entered, with who left it and how.
type Way = Vec<(State, usize, Effect)>;

/// The node that each thread has to get to.
type Goal = [Option<Node>; MAX_THREADS];

pub struct Search {
    model: fn(),
    merge: bool,
    moves: Moves,
    sets: Table<BTreeSet<Node>>,
    reaches: FxHashMap<(u32, Set), Rc<Reach>>,
    way: Way,
    executions: usize,
}

impl Search {
    pub fn new(model: fn(), merge: bool) -> Self {
        let mut search = Self {
            model,
            merge,
            moves: Moves::new(),
            sets: Table::new([GONE].into()),
            reaches: FxHashMap::default(),
            way: Vec::new(),
            executions: 0,
        };
        (0..WARM_UP).for_each(|_| search.execute(&[]));
        search
    }

    pub fn executions(&self) -> usize {
        self.executions
    }

    /// Visits every state, depth first, and counts them. Gives up if the graph goes stale.
    pub fn pass(&mut self) -> Option<usize> {
        self.moves.begin_pass();
        self.reaches.clear();
        let mut threads = [NOBODY; MAX_THREADS];
        threads[0] = self.sets.number([FIRST].into());
        let mut seen = FxHashSet::default();
        // Each with the length of the way to its parent, and the last leg.
        let mut pending = vec![(State { shared: 0, threads }, None)];
        while let Some((entered, leg)) = pending.pop() {
            self.way.truncate(leg.map_or(0, |(length, _)| length));
            self.way.extend(leg.map(|(_, leg)| leg));
            let reaches: [_; MAX_THREADS] = std::array::from_fn(|it| self.reach(entered, it));
            if self.moves.graph.is_stale() {
                return None;
            }
            let threads = reaches.each_ref().map(|reach| reach.nodes);
            if !seen.insert(State { threads, ..entered }) {
                continue;
            }
            assert!(seen.len() < MAX_STATES, "the search was cut short");
            let blocked = reaches.each_ref().map(|reach| reach.blocked);
            if !blocked.contains(&None) && threads != [NOBODY; MAX_THREADS] {
                let schedule = self.schedule(entered, blocked);
                self.execute(&schedule);
                unreachable!("that execution deadlocks");
            }
            for (thread, reach) in reaches.iter().enumerate() {
                for &(effect, nodes) in &reach.loud {
                    let mut next = State {
                        shared: effect.shared,
                        threads,
                    };
                    next.threads[thread] = nodes;
                    for (set, child) in next.threads.iter_mut().zip(effect.children) {
                        if child != GONE {
                            *set = self.sets.number([child].into());
                        }
                    }
                    pending.push((next, Some((self.way.len(), (entered, thread, effect)))));
                }
            }
        }
        Some(seen.len())
    }

    fn reach(&mut self, state: State, thread: usize) -> Rc<Reach> {
        let (shared, set) = (state.shared, state.threads[thread]);
        if let Some(reach) = self.reaches.get(&(shared, set)) {
            return Rc::clone(reach);
        }
        let mut unexplored: Vec<_> = self.sets[set].iter().copied().collect();
        let mut nodes = BTreeSet::new();
        let mut loud = BTreeMap::<_, BTreeSet<_>>::new();
        let mut blocked = None;
        while let Some(node) = unexplored.pop() {
            if nodes.insert(node) {
                match self.learn(state, thread, node) {
                    Move::Blocked => blocked = Some(node),
                    Move::Silent(next) => unexplored.push(next),
                    Move::Loud(effect, next) => _ = loud.entry(effect).or_default().insert(next),
                }
            }
        }
        let reach = Rc::new(Reach {
            nodes: self.sets.number(nodes),
            loud: Vec::from_iter(
                loud.into_iter()
                    .map(|(to, set)| (to, self.sets.number(set))),
            ),
            blocked,
        });
        self.reaches.insert((shared, set), Rc::clone(&reach));
        reach
    }

    /// The thread's move from `node`. If the graph lacks it, the real code is run to it.
    fn learn(&mut self, state: State, thread: usize, node: Node) -> Move {
        self.moves
            .get(state.shared, thread, node)
            .unwrap_or_else(|| {
                let mut goal = [None; MAX_THREADS];
                goal[thread] = Some(node);
                let mut schedule = self.schedule(state, goal);
                schedule.push(thread);
                self.execute(&schedule);
                let found = self.moves.get(state.shared, thread, node);
                found.expect("the execution made this move")
            })
    }

    /// One order of moves that follows the way to `state` and ends at `goal`, found backwards.
    fn schedule(&mut self, state: State, mut goal: Goal) -> Vec<usize> {
        let mut backwards = Vec::new();
        self.undo_silent_moves(state, &mut goal, &mut backwards);
        for (state, thread, effect) in self.way.clone().into_iter().rev() {
            let nodes = self.reaches[&(state.shared, state.threads[thread])].nodes;
            let leads_on = |node: &Node| match self.moves.get(state.shared, thread, *node) {
                Some(Move::Loud(other, next)) => {
                    other == effect && goal[thread].is_none_or(|wanted| wanted == next)
                }
                _ => false,
            };
            let source = self.sets[nodes].iter().copied().find(leads_on);
            goal[thread] = Some(source.expect("some node had this effect"));
            for (wanted, child) in goal.iter_mut().zip(effect.children) {
                wanted.take_if(|_| child != GONE);
            }
            backwards.push(thread);
            self.undo_silent_moves(state, &mut goal, &mut backwards);
        }
        backwards.reverse();
        backwards
    }

    fn undo_silent_moves(&mut self, state: State, goal: &mut Goal, backwards: &mut Vec<usize>) {
        for (thread, wanted) in goal.iter_mut().enumerate() {
            let Some(target) = *wanted else { continue };
            let mut distance_from = |start| {
                let (mut node, mut passed) = (start, BTreeSet::new());
                while node != target {
                    match self.moves.get(state.shared, thread, node) {
                        Some(Move::Silent(next)) if passed.insert(node) => node = next,
                        _ => return None,
                    }
                }
                Some((start, passed.len()))
            };
            let starts = self.sets[state.threads[thread]].iter().copied();
            let (start, moves) = { starts }
                .find_map(&mut distance_from)
                .expect("it got there");
            *wanted = Some(start);
            backwards.extend(std::iter::repeat_n(thread, moves));
        }
    }

    fn execute(&mut self, schedule: &[usize]) {
        self.executions += 1;
        let graph = mem::replace(&mut self.moves.graph, Graph::new());
        // The first thread's first move is no choice.
        let (choices, seed) = (schedule.get(1..).unwrap_or(&[]), self.executions as u64);
        self.moves.graph = steer::execute(graph, choices, self.merge, seed, self.model);
    }
}
