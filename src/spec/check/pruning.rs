//! Rules out the writes that [`Foresight`](super::foresight::Foresight) shows to lead nowhere.

use super::foresight::Run;
use super::node::Node;
use super::search::Search;
use crate::spec::machine::{Effect, Entry};
use crate::spec::{Event, Queue, TaskId, Thread};

/// How many of the newest queued tasks an offer is compared with.
const NEIGHBOURS: usize = 16;

impl Search<'_> {
    /// None if the rest of the history rules the write out; else the runner that it implies.
    pub fn foresee(
        &self,
        node: &Node,
        index: usize,
        target: Option<usize>,
        effect: Effect,
    ) -> Option<Option<Thread>> {
        let name = node.actors[index].name;
        let possible = match effect {
            Effect::Take(at) => return self.runner(node, name, self.store.shared.queue[at].task),
            Effect::HandOff(task) => return self.runner(node, node.actors[target?].name, task),
            Effect::Spawn {
                first: Some(task), ..
            } if !self.foresight.has_restarts => {
                return match self.foresight.run(task) {
                    Some(run) => (run.is_first && self.is_unmatched(node, run.runner))
                        .then_some(Some(run.runner)),
                    None => (!self.foresight.is_never_queued(task)).then_some(None),
                };
            }
            Effect::Insert { entry, .. } => {
                !self.foresight.is_never_queued(entry.task) && self.is_in_order(node, entry.task)
            }
            Effect::FreeSlot => {
                name.is_none_or(|name| !self.foresight.runs_again(name, node.position))
            }
            _ => true,
        };
        possible.then_some(None)
    }

    /// Whether this is a worker of the history that no actor has been matched with yet.
    pub fn is_unmatched(&self, node: &Node, thread: Thread) -> bool {
        matches!(thread, Thread::Worker(_))
            && self.foresight.first_event(thread) >= node.position
            && node.find(thread).is_none()
    }

    fn runner(&self, node: &Node, taker: Option<Thread>, task: TaskId) -> Option<Option<Thread>> {
        if self.machine.task(task).period.is_some() {
            return Some(None);
        }
        let Some(run) = self.foresight.run(task) else {
            let is_last =
                taker.is_none_or(|taker| !self.foresight.runs_again(taker, node.position));
            let unseen = is_last || self.machine.may_be_skipped(task);
            return (unseen && !self.foresight.is_never_queued(task)).then_some(None);
        };
        let is_runner = taker.map_or_else(
            || self.is_unmatched(node, run.runner),
            |taker| taker == run.runner,
        );
        (is_runner && node.position >= run.earliest as usize).then_some(Some(run.runner))
    }

    /// Whether the queue can be offered `task` now, given the order in which tasks are taken.
    fn is_in_order(&self, node: &Node, task: TaskId) -> bool {
        let Some(run) = self
            .foresight
            .run(task)
            .filter(|_| !self.foresight.has_restarts)
        else {
            return true;
        };
        let can_precede = |one: Run, other: Run| one.earliest <= other.latest;
        let queue = self.store.shared.queue.iter();
        let run_of = |entry: &Entry| self.foresight.run(entry.task);
        // The tasks that are surely still to be offered, with the next events of their submitters.
        let mut to_come = node.actors.iter().filter_map(|actor| {
            let local = Some(&actor.guesses[0].local).filter(|local| local.is_admitting())?;
            let run = self.foresight.run(local.task)?;
            let is_queued = !run.is_first && matches!(run.runner, Thread::Worker(_));
            is_queued.then_some((run, actor.next_event))
        });
        match self.machine.config.queue {
            Queue::Unbounded | Queue::Bounded(_) => {
                let mut newest = queue.rev().take(NEIGHBOURS).filter_map(run_of);
                newest.all(|older| can_precede(older, run))
                    && to_come.all(|(newer, _)| can_precede(run, newer))
            }
            Queue::Lifo => {
                let lands_on_it = |next_event: usize| {
                    next_event < run.earliest as usize
                        && matches!(self.events[next_event], Event::Return { .. })
                };
                let mut newest = queue.take(NEIGHBOURS).filter_map(run_of);
                newest.all(|older| can_precede(run, older))
                    && to_come.all(|(newer, next_event)| {
                        !lands_on_it(next_event) || can_precede(newer, run)
                    })
            }
            _ => true,
        }
    }
}
