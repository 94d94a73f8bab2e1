//! A search of every interleaving, with no bound on preemptions. `docs/models.md` says why it loses
//! no behaviour.
//!
//! A thread is a function of what its steps have told it. So each execution under loom teaches us
//! part of a graph for each thread, and the interleavings of those graphs can be searched without
//! running any code. Where the search comes to a thread that would learn something new, it has
//! loom run the real code along that very schedule. It ends when there is no such place left.

mod graph;
mod moves;
mod search;
mod state;
mod steer;

use std::fmt;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Default)]
pub struct Complete {
    pub states: usize,
    pub executions: usize,
    pub elapsed: Duration,
}

impl fmt::Display for Complete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (states, executions) = (self.states, self.executions);
        let seconds = self.elapsed.as_secs_f64();
        write!(
            f,
            "no bound: {states} states, {executions} executions, {seconds:.2} s"
        )
    }
}

impl std::ops::AddAssign for Complete {
    fn add_assign(&mut self, other: Self) {
        self.states += other.states;
        self.executions += other.executions;
        self.elapsed += other.elapsed;
    }
}

/// Runs `model` until each thread has been seen to do all that it can do in any interleaving.
/// Without `merge`, the executor's `remember_only` is ignored.
pub fn search(model: fn(), merge: bool) -> Complete {
    let start = Instant::now();
    let mut search = search::Search::new(model, merge);
    let states = std::iter::repeat_with(|| search.pass()).flatten().next();
    Complete {
        states: states.expect("passes go on until one finishes"),
        executions: search.executions(),
        elapsed: start.elapsed(),
    }
}
