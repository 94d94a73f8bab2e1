//! Gets rid of the workers that a history never shows again.
//!
//! Each may take its last few steps at any later moment, and the combinations can swamp the search.
//! They seldom matter, so the first search takes those steps at once.

use super::moves::Write;
use super::node::Node;
use super::search::Search;
use crate::spec::machine::{Effect, Pace, Pc};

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

    /// Whether haste leaves the write out: a worker stops waiting, only to wait again.
    pub fn passes_over(&mut self, node: &Node, write: &Write) -> bool {
        let runs_again = |name| self.foresight.runs_again(name, node.position);
        let is_detour = self.haste != Haste::Forbidden
            && matches!(write.step.effect, Some(Effect::Delist { .. }))
            && !node.actors[write.actor].guesses[0].local.woken
            && node.actors[write.actor].name.is_some_and(runs_again);
        if is_detour {
            self.haste = Haste::Used;
        }
        is_detour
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
