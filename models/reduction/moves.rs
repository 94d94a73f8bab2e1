//! A move is a thread's step, with those that it then takes before any other thread is tried.

use std::hash::Hash;
use std::ops::Index;
use std::rc::Rc;

use loom::MAX_THREADS;
use rustc_hash::FxHashMap;

use super::graph::{GONE, Graph, Node, Phase};
use super::state::{Shared, Step};
use super::steer;

/// Gives equal values the same number.
pub struct Table<T> {
    values: Vec<Rc<T>>,
    numbers: FxHashMap<Rc<T>, u32>,
}

impl<T: Eq + Hash> Table<T> {
    /// `first` is number 0.
    pub fn new(first: T) -> Self {
        let mut table = Self {
            values: Vec::new(),
            numbers: FxHashMap::default(),
        };
        table.number(first);
        table
    }

    pub fn number(&mut self, value: T) -> u32 {
        self.numbers.get(&value).copied().unwrap_or_else(|| {
            let (value, number) = (Rc::new(value), self.values.len() as u32);
            self.values.push(Rc::clone(&value));
            self.numbers.insert(value, number);
            number
        })
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// What a move does that other threads could notice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Effect {
    pub shared: u32,
    /// The first nodes of the threads that it starts.
    pub children: [Node; MAX_THREADS],
}

#[derive(Clone, Copy)]
pub enum Move {
    Blocked,
    /// It leaves the shared state as it found it.
    Silent(Node),
    Loud(Effect, Node),
}

pub struct Moves {
    pub graph: Graph,
    pub shared: Table<Shared>,
    known: FxHashMap<(u32, Node), Move>,
}

impl Moves {
    pub fn new() -> Self {
        Self {
            graph: Graph::new(),
            shared: Table::new(Shared::new()),
            known: FxHashMap::default(),
        }
    }

    pub fn begin_pass(&mut self) {
        self.graph.begin_pass();
        self.known.clear();
    }

    /// The thread's move from `node`, if the graph has all of it.
    pub fn get(&mut self, shared: u32, thread: usize, node: Node) -> Option<Move> {
        if node == GONE || !self.shared[shared].allows(thread, self.graph.step(node)) {
            return Some(Move::Blocked);
        }
        self.known.get(&(shared, node)).copied().or_else(|| {
            let found = self.follow(shared, thread, node)?;
            self.known.insert((shared, node), found);
            Some(found)
        })
    }

    fn follow(&mut self, before: u32, thread: usize, mut node: Node) -> Option<Move> {
        let mut shared = self.shared[before].clone();
        let mut children = [GONE; MAX_THREADS];
        let mut phase = Phase::Fresh;
        for _ in 0..steer::MAX_STEPS {
            let (from, step) = (node, self.graph.step(node));
            let learnt = self.graph.take(&mut shared, thread, step, &mut phase);
            node = match step {
                Step::Finish => GONE,
                _ => self.graph.next(from, learnt)?,
            };
            if step == Step::Spawn {
                children[learnt as usize] = self.graph.child(from, learnt);
            }
            if node == GONE
                || !self
                    .graph
                    .goes_on(&shared, thread, self.graph.step(node), phase)
            {
                return Some(match self.shared.number(shared) {
                    shared if shared == before => Move::Silent(node),
                    shared => Move::Loud(Effect { shared, children }, node),
                });
            }
        }
        // An endless loop, which the execution will report.
        None
    }
}
