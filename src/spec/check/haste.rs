//! What the first search leaves out, as it seldom matters and can swamp the search.
//!
//! Above all, a worker that the history never shows again may take its last few steps at any later
//! moment. In haste it takes them at once.

use super::moves::Write;
use super::node::{Actor, Node};
use super::search::Search;
use crate::spec::machine::{Effect, Pace, Pc};
use crate::spec::{Policy, Queue, TaskId};

/// How many queued tasks an early offer is checked against.
const MAX_AHEAD: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Haste {
    Forbidden,
    Allowed,
    /// Some runs have been left out, so to find none proves nothing.
    Used,
}

impl Search<'_> {
    pub fn hurry(&mut self, node: &mut Node) {
        if self.haste == Haste::Forbidden {
            return;
        }
        for index in 0..node.actors.len() {
            let actor = &node.actors[index];
            if actor.name.is_none() || actor.next_event < self.events.len() {
                continue;
            }
            if actor.guesses[0].local.is_withdrawing() {
                self.withdraw(node, index);
            }
            let actor = &mut node.actors[index];
            if let Some(gone) = actor.guesses.iter().find(|it| it.local.pc == Pc::Gone) {
                actor.set(vec![gone.clone()]);
                self.haste = Haste::Used;
            }
        }
        self.retire(node);
    }

    /// Whether haste leaves the write out.
    pub fn passes_over(&mut self, node: &Node, write: &Write) -> bool {
        let actor = &node.actors[write.actor];
        let runs_again = |name| self.foresight.runs_again(name, node.position);
        let is_far_fetched = match write.step.effect {
            _ if self.haste == Haste::Forbidden => false,
            // A worker stops waiting, only to wait again.
            Some(Effect::Delist { .. }) => {
                !actor.guesses[0].local.woken && actor.name.is_some_and(runs_again)
            }
            Some(Effect::Insert { entry, .. }) => match node.pool.settings.policy {
                // The policy would explain why the task never runs, and the queue would not.
                Policy::Discard => {
                    self.is_never_taken(node, entry.task)
                        && self.foresight.soonest_taken(node.position).is_some()
                }
                Policy::DiscardOldest => self.overfills(node, actor, entry.task),
                Policy::Abort | Policy::CallerRuns => false,
            },
            _ => false,
        };
        if is_far_fetched {
            self.haste = Haste::Used;
        }
        is_far_fetched
    }

    /// Whether, if the submitter queues its task now, one that runs would be evicted instead.
    fn overfills(&self, node: &Node, submitter: &Actor, task: TaskId) -> bool {
        let Queue::Bounded(capacity) = self.machine.config.queue else {
            return false;
        };
        let is_placed = |actor: &&Actor| {
            let local = &actor.guesses[0].local;
            !local.is_worker && (!local.is_admitting() || local.task == task)
        };
        let is_evicted = |(behind, task): (usize, TaskId)| {
            self.foresight.run(task).is_some_and(|run| {
                let taken = run.earliest as usize;
                let placed = node.actors.iter().filter(is_placed);
                let placed = placed.filter(|actor| actor.next_event < taken).count();
                behind + self.foresight.queued_between(node.position, taken)
                    >= placed + capacity as usize
            })
        };
        // Those ahead have allowed for the task already, unless it could have waited.
        let could_wait = submitter.next_event > node.position;
        let queued = self.store.shared.queue.iter().rev().map(|entry| entry.task);
        let ahead = queued.take(if could_wait { MAX_AHEAD } else { 0 });
        [task].into_iter().chain(ahead).enumerate().any(is_evicted)
    }

    fn withdraw(&mut self, node: &mut Node, index: usize) {
        let mut writes = Vec::new();
        self.writes(node, index, &mut writes);
        if let Some(write) = writes.into_iter().find(|it| it.step.pace != Pace::Optional) {
            self.write(node, write);
            self.haste = Haste::Used;
        }
    }
}
