//! A state of the search.
//!
//! A step that only reads changes nothing for other threads. So a node does not choose when each
//! read happened: it keeps, for each thread, every state that its reads could have led to. Only
//! writes and events are moves.
//!
//! A worker's counters are treated in the same way, though it writes them: a statistic is checked
//! against the least that they can be when its call begins, and the most when it returns.

use std::rc::Rc;

use super::search::Search;
use super::store::hash;
use super::witness::Trail;
use crate::spec::machine::{Counts, Effect, Local, Pc, Pool, Step};
use crate::spec::{Point, Queue, Thread};

#[derive(Clone)]
pub(super) struct Guess {
    pub local: Local,
    pub trail: Trail,
}

#[derive(Clone)]
pub(super) struct Actor {
    pub serial: u32,
    /// None for a worker that has not yet been matched with one of the history.
    pub name: Option<Thread>,
    pub next_event: usize,
    pub held: Option<Point>,
    pub guesses: Rc<Vec<Guess>>,
    pub hash: u64,
    /// The outlines of the queue that, with the pool as it is, lead to no further guess.
    outlines_read: u8,
}

impl Actor {
    pub fn set(&mut self, guesses: Vec<Guess>) {
        self.hash = guesses
            .iter()
            .fold(0, |sum, guess| sum ^ hash(&guess.local));
        self.guesses = Rc::new(guesses);
    }

    fn push(&mut self, guess: Guess) {
        self.hash ^= hash(&guess.local);
        self.outlines_read = 0;
        Rc::make_mut(&mut self.guesses).push(guess);
    }
}

#[derive(Clone)]
pub(super) struct Node {
    /// How many events have been explained.
    pub position: usize,
    pub pool: Pool,
    pub actors: Vec<Actor>,
    pub serials: u32,
    pub trail: Trail,
}

impl Node {
    pub fn find(&self, thread: Thread) -> Option<usize> {
        self.actors
            .iter()
            .position(|actor| actor.name == Some(thread))
    }

    /// The pool, with each worker's counters at the bound that `pick` gives.
    pub fn counted(&self, pick: fn(i32, i32) -> i32) -> Pool {
        let mut pool = self.pool;
        for (tally, count) in pool.tallies.counts.iter_mut().enumerate() {
            let of = |actor: &Actor| {
                actor
                    .guesses
                    .iter()
                    .map(|guess| guess.trail.counts[tally])
                    .reduce(pick)
            };
            *count += self.trail.counts[tally] + self.actors.iter().filter_map(of).sum::<i32>();
        }
        pool
    }

    /// Equal for nodes that differ only in the order of their actors.
    pub fn fingerprint(&self, store: u64) -> u64 {
        let actors = self
            .actors
            .iter()
            .map(|actor| hash((actor.name, actor.held, actor.hash)));
        // Who has passed over a cancelled task shows only in the counters, if there are any.
        let is_counting = self.pool.tallies.counts != Counts::default();
        let pool = if is_counting {
            self.counted(i32::min)
        } else {
            self.pool
        };
        hash((
            self.position,
            pool,
            store,
            actors.fold(0, u64::wrapping_add),
        ))
    }

    pub fn add(&mut self, name: Option<Thread>, next_event: usize, local: Local) -> usize {
        let mut actor = Actor {
            serial: self.serials,
            name,
            next_event,
            held: None,
            guesses: Rc::default(),
            hash: 0,
            outlines_read: 0,
        };
        actor.set(vec![Guess {
            local,
            trail: Trail::default(),
        }]);
        self.serials += 1;
        self.actors.push(actor);
        self.actors.len() - 1
    }
}

impl Search<'_> {
    /// The steps from `local` that the history does not rule out whatever their kind.
    pub fn steps(&self, local: &Local, position: usize, out: &mut Vec<Step>) {
        out.clear();
        self.machine.steps(&self.store.shared, local, out);
        out.retain(|step| {
            let gated = step.needs_release && !self.foresight.is_released(local.task, position);
            !gated
                && step
                    .condemns()
                    .is_none_or(|task| self.foresight.run(task).is_none())
        });
    }

    /// Adds to a thread's guesses all that reading the shared state, as it is now, leads to.
    pub fn read(&mut self, actor: &mut Actor, position: usize) {
        actor.outlines_read = 0;
        self.read_on(actor, position, 0);
    }

    /// The same after another thread's write, leaving out the reads that cannot lead anywhere new.
    pub fn read_after(&mut self, effect: Effect, actor: &mut Actor, position: usize) {
        let sees_only_outline = effect.moves_only_tasks()
            && self.machine.config.queue != Queue::Delay
            && !actor
                .guesses
                .iter()
                .any(|guess| guess.local.reads_entries());
        if !sees_only_outline {
            actor.outlines_read = 0;
        }
        if actor.outlines_read & self.outline() == 0 {
            self.read_on(actor, position, actor.guesses.len());
        }
    }

    /// A bit for all that most steps read of the queue: whether it is empty, and whether it has room.
    fn outline(&self) -> u8 {
        let shared = &self.store.shared;
        match (
            shared.queue.is_empty(),
            shared.has_room(self.machine.config.queue),
        ) {
            (false, false) => 1,
            (false, true) => 2,
            (true, false) => 4,
            (true, true) => 8,
        }
    }

    /// The first `old` guesses have been read before, which is enough for the private ones.
    fn read_on(&mut self, actor: &mut Actor, position: usize, old: usize) {
        if actor.held.is_some() {
            return;
        }
        let mut steps = std::mem::take(&mut self.spare_steps);
        let mut open = std::mem::take(&mut self.spare_guesses);
        let mut next = 0;
        loop {
            let passing = open.pop();
            let Some(guess) = passing.as_ref().or_else(|| actor.guesses.get(next)) else {
                break;
            };
            next += usize::from(passing.is_none());
            if passing.is_none() && next <= old && self.machine.is_private(&guess.local) {
                continue;
            }
            self.steps(&guess.local, position, &mut steps);
            let from = guess.trail;
            for step in steps.drain(..).filter(|step| {
                matches!(step.effect, None | Some(Effect::Count(_))) && step.signal.is_none()
            }) {
                if actor.guesses.iter().any(|guess| guess.local == step.next) {
                    continue;
                }
                let trail = self.trails.step(
                    from,
                    (actor.serial, actor.name),
                    &step,
                    &self.store.shared,
                    None,
                );
                let guess = Guess {
                    local: step.next,
                    trail,
                };
                if self.passes_through(&guess.local) {
                    open.push(guess);
                } else {
                    actor.push(guess);
                }
            }
        }
        (self.spare_steps, self.spare_guesses) = (steps, open);
        actor.outlines_read |= self.outline();
    }

    /// Whether nothing is lost by forgetting this state for the ones that follow it.
    fn passes_through(&self, local: &Local) -> bool {
        !self.machine.detail.holds
            && self.machine.is_private(local)
            && !self.machine.may_show(local)
    }

    /// The thread has taken a step that others can tell, and so is surely in one of these states.
    pub fn commit(&mut self, node: &mut Node, index: usize, mut guesses: Vec<Guess>) {
        if let [guess] = &mut guesses[..] {
            let mut steps = std::mem::take(&mut self.spare_steps);
            while self.passes_through(&guess.local) {
                self.steps(&guess.local, node.position, &mut steps);
                let [step] = &steps[..] else { break };
                let who = (node.actors[index].serial, node.actors[index].name);
                guess.trail = self
                    .trails
                    .step(guess.trail, who, step, &self.store.shared, None);
                guess.local = step.next.clone();
            }
            self.spare_steps = steps;
        }
        node.actors[index].set(guesses);
        self.read(&mut node.actors[index], node.position);
    }

    /// Forgets the threads that are surely between calls, or have surely ended.
    pub fn retire(&mut self, node: &mut Node) {
        let is_over = |actor: &mut Actor| {
            actor.held.is_none()
                && actor
                    .guesses
                    .iter()
                    .all(|guess| matches!(guess.local.pc, Pc::Idle | Pc::Gone))
        };
        for actor in node.actors.extract_if(.., is_over) {
            node.trail = self.trails.join(node.trail, actor.guesses[0].trail);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_have_one_hash_however_they_were_added() {
        let guesses = [1, 2].map(|task| Guess {
            local: Local::worker(Some(task)),
            trail: Trail::default(),
        });
        let mut one_by_one = Actor {
            serial: 0,
            name: None,
            next_event: 0,
            held: None,
            guesses: Rc::default(),
            hash: 0,
            outlines_read: 0,
        };
        let mut at_once = one_by_one.clone();
        at_once.set(guesses.to_vec());
        for guess in guesses.into_iter().rev() {
            one_by_one.push(guess);
        }
        assert_eq!(one_by_one.hash, at_once.hash);
    }
}
