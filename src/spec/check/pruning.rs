//! Rules out the writes that [`Foresight`](super::foresight::Foresight) shows to lead nowhere.

use super::foresight::Run;
use super::moves::Write;
use super::node::Node;
use super::search::Search;
use crate::spec::machine::{Effect, Entry};
use crate::spec::{Event, Policy, Queue, TaskId, Thread};

/// How many queued tasks on each side an offer is compared with.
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
                    None => self.runner(node, None, task),
                };
            }
            Effect::Insert { index, entry } => {
                !self.foresight.is_never_queued(entry.task) && self.is_in_order(node, index, entry)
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

    /// Whether no worker can get the task from now on.
    pub fn is_never_taken(&self, node: &Node, task: TaskId) -> bool {
        let would_show =
            self.foresight.rests_again(node.position) && !self.machine.may_be_skipped(task);
        self.foresight.is_never_queued(task) || would_show && self.foresight.run(task).is_none()
    }

    /// Whether a slot reserved for the task would surely make it a first task, which it is not.
    pub fn never_has_slot(&self, node: &Node, task: TaskId) -> bool {
        let is_not_first = self.is_never_taken(node, task)
            || self.foresight.run(task).is_some_and(|run| !run.is_first);
        is_not_first && self.foresight.is_undisturbed(task)
    }

    fn runner(&self, node: &Node, taker: Option<Thread>, task: TaskId) -> Option<Option<Thread>> {
        if self.machine.task(task).period.is_some() {
            return Some(None);
        }
        let Some(run) = self.foresight.run(task) else {
            let goes_on = taker.is_some_and(|it| self.foresight.runs_again(it, node.position));
            let would_show = goes_on && !self.machine.may_be_skipped(task);
            return (!would_show && !self.is_never_taken(node, task)).then_some(None);
        };
        let is_runner = taker.map_or_else(
            || self.is_unmatched(node, run.runner),
            |taker| taker == run.runner,
        );
        (is_runner && node.position >= run.earliest as usize).then_some(Some(run.runner))
    }

    /// Whether it queues a task so that it would be taken before one that starts sooner.
    pub fn jumps_ahead(&self, node: &Node, write: &Write) -> bool {
        let Some(Effect::Insert { index, entry }) = write.step.effect else {
            return false;
        };
        let run = self.foresight.run(entry.task);
        if self.machine.config.queue == Queue::Delay {
            let mut ahead = self
                .store
                .shared
                .queue
                .range(..index)
                .rev()
                .take(NEIGHBOURS);
            let never_runs =
                |other: &Entry| other.due == entry.due && self.foresight.run(other.task).is_none();
            return run.is_some() && ahead.any(never_runs);
        }
        let may_be_evicted = self.machine.config.policy == Policy::DiscardOldest;
        let is_sooner = |other: Run| run.map_or(!may_be_evicted, |run| other.latest < run.latest);
        self.would_follow(node, entry).any(is_sooner)
    }

    /// The runs of the tasks being submitted that would, if they were queued, come after `entry`.
    fn would_follow(&self, node: &Node, entry: Entry) -> impl Iterator<Item = Run> {
        let kind = self.machine.config.queue;
        let follows = move |task| match kind {
            Queue::Unbounded | Queue::Bounded(_) => true,
            Queue::Priority => self.machine.task(task).priority == entry.priority,
            _ => false,
        };
        let others = self.being_submitted(node).map(|(task, run, _)| (task, run));
        others
            .filter(move |&(task, _)| follows(task))
            .map(|(_, run)| run)
    }

    /// Each task that a worker will run and that has no place yet, with its submitter's next event.
    fn being_submitted(&self, node: &Node) -> impl Iterator<Item = (TaskId, Run, usize)> {
        node.actors.iter().filter_map(|actor| {
            let local = Some(&actor.guesses[0].local).filter(|local| local.is_admitting())?;
            let run = self.foresight.run(local.task)?;
            matches!(run.runner, Thread::Worker(_)).then_some((local.task, run, actor.next_event))
        })
    }

    /// Whether `entry` can go in at `index` now, given the order in which tasks are taken.
    fn is_in_order(&self, node: &Node, index: usize, entry: Entry) -> bool {
        let Some(run) = self
            .foresight
            .run(entry.task)
            .filter(|_| !self.foresight.has_restarts)
        else {
            return true;
        };
        let can_precede = |one: Run, other: Run| one.earliest <= other.latest;
        // Only tasks that wait equally long, and only once, leave a delay queue in order.
        let is_in_line = |other: &Entry| {
            other.due == entry.due && self.machine.task(other.task).period.is_none()
        };
        let run_of = |other: &Entry| {
            self.foresight
                .run(other.task)
                .filter(|_| is_in_line(other) && is_in_line(&entry))
        };
        let queue = &self.store.shared.queue;
        let mut ahead = queue
            .range(..index)
            .rev()
            .take(NEIGHBOURS)
            .filter_map(run_of);
        let mut behind = queue.range(index..).take(NEIGHBOURS).filter_map(run_of);

        let mut following = self.would_follow(node, entry).filter(Run::is_from_queue);
        let is_fifo = self.machine.config.queue.is_fifo();
        let to_come = self
            .foresight
            .soonest_taken(node.position)
            .filter(|_| is_fifo);
        let lands_on_it = |&(_, other, next_event): &(_, Run, usize)| {
            self.machine.config.queue == Queue::Lifo
                && !other.is_first
                && next_event < run.earliest as usize
                && matches!(self.events[next_event], Event::Return { .. })
        };
        let mut landing = self.being_submitted(node).filter(lands_on_it);

        ahead.all(|other| can_precede(other, run))
            && behind.all(|other| can_precede(run, other))
            && following.all(|other| can_precede(run, other))
            && to_come.is_none_or(|latest| run.earliest <= latest)
            && landing.all(|(_, other, _)| can_precede(other, run))
    }
}
