//! What the rest of a history says about the choices that the search has now.
//!
//! Which worker takes a task, or which of two offers came first, may not show until a million
//! events later. Ruling out at once the choices that must fail is what keeps the search linear.
//! Nothing here rules out a choice that could succeed.

use rustc_hash::FxHashMap;

use crate::spec::{Event, Op, Outcome, Status, TaskId, Thread};

/// A task's first run.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub runner: Thread,
    /// The runner got the task when at least this many events had happened...
    pub earliest: u32,
    /// ...and at most this many.
    pub latest: u32,
    /// The runner had run no task before.
    pub is_first: bool,
}

impl Run {
    /// Whether the task surely went through the queue. A worker's first need not have.
    pub const fn is_from_queue(&self) -> bool {
        matches!(self.runner, Thread::Worker(_)) && !self.is_first
    }
}

#[derive(Clone, Copy, Default)]
struct Life {
    first_event: usize,
    /// One past its latest event, holds aside.
    reached: usize,
    /// One past the last event that begins a run.
    last_run: usize,
    /// The task whose before hook it has just run.
    hooked: Option<TaskId>,
    submitting: Option<TaskId>,
}

#[derive(Default)]
pub(super) struct Foresight {
    runs: FxHashMap<TaskId, Run>,
    lives: FxHashMap<Thread, Life>,
    /// For each event, the index of its thread's next.
    next_own: Vec<u32>,
    /// For each gated task: where it is released, and where it finishes.
    gates: FxHashMap<TaskId, (Vec<usize>, Vec<usize>)>,
    /// Tasks whose submission returned before any shutdown or thread failure, and whether they were refused.
    undisturbed: FxHashMap<TaskId, bool>,
    /// The index of the last rest at which no thread is held.
    last_free_rest: usize,
    /// For each position, the least [`Run::latest`] of the tasks yet to be submitted and queued.
    soonest_taken: Vec<u32>,
    /// The index and task of each return that says that a task was accepted.
    accepted: Vec<(u32, TaskId)>,
    /// A task may go from a thread that failed to start to the head of the queue.
    pub has_restarts: bool,
}

impl Foresight {
    pub fn new(events: &[Event]) -> Self {
        let mut this = Self {
            next_own: vec![u32::MAX; events.len()],
            soonest_taken: vec![u32::MAX; events.len() + 1],
            ..Self::default()
        };
        let (mut may_take_back, mut held) = (false, 0);
        for (index, event) in events.iter().enumerate() {
            may_take_back |= event.is_thread_failure();
            match *event {
                Event::Release { task } => this.gates.entry(task).or_default().0.push(index),
                Event::Finish { task, .. } => {
                    this.gates.entry(task).and_modify(|gate| gate.1.push(index));
                }
                Event::Held { .. } => held += 1,
                Event::Resumed { .. } => held -= 1,
                Event::Quiet { .. } if held == 0 => this.last_free_rest = index,
                Event::ThreadStart { failed: true, .. } => this.has_restarts = true,
                Event::Call {
                    op: Op::Shutdown | Op::ShutdownNow,
                    ..
                } => may_take_back = true,
                _ => {}
            }
            let Some(thread) = event.thread() else {
                continue;
            };
            let life = this.lives.entry(thread).or_insert(Life {
                first_event: index,
                ..Life::default()
            });
            match *event {
                Event::Before { task, .. } | Event::Start { task, .. }
                    if life.hooked != Some(task) =>
                {
                    let (earliest, latest) = (life.reached as u32, index as u32);
                    let run = Run {
                        runner: thread,
                        earliest,
                        latest,
                        is_first: life.last_run == 0,
                    };
                    this.runs.entry(task).or_insert(run);
                    life.last_run = index + 1;
                }
                Event::Call { op, .. } => life.submitting = op.submitted().map(|task| task.id),
                Event::Return { ref result, .. } if !may_take_back => {
                    let refused =
                        matches!(result, Outcome::Status(Status::Rejected | Status::TimedOut));
                    if let Some(task) = life.submitting {
                        this.undisturbed.insert(task, refused);
                        this.accepted
                            .extend((!refused).then_some((index as u32, task)));
                    }
                }
                _ => {}
            }
            if !matches!(event, Event::Held { .. } | Event::Resumed { .. }) {
                life.reached = index + 1;
                life.hooked = if let Event::Before { task, .. } = *event {
                    Some(task)
                } else {
                    None
                };
            }
        }
        let runs = &this.runs;
        this.accepted
            .retain(|(_, task)| runs.get(task).is_none_or(Run::is_from_queue));
        let mut later = FxHashMap::default();
        for (index, event) in events.iter().enumerate().rev() {
            let submitted = match event {
                Event::Call { op, .. } => op.submitted().and_then(|task| this.run(task.id)),
                _ => None,
            };
            let taken = submitted.filter(Run::is_from_queue).map(|run| run.latest);
            this.soonest_taken[index] =
                this.soonest_taken[index + 1].min(taken.unwrap_or(u32::MAX));
            if let Some(next) = event
                .thread()
                .and_then(|thread| later.insert(thread, index as u32))
            {
                this.next_own[index] = next;
            }
        }
        this
    }

    pub fn run(&self, task: TaskId) -> Option<Run> {
        self.runs.get(&task).copied()
    }

    pub fn is_never_queued(&self, task: TaskId) -> bool {
        let on_caller = |run: Run| matches!(run.runner, Thread::Client(_));
        self.undisturbed.get(&task) == Some(&true) || self.run(task).is_some_and(on_caller)
    }

    /// Whether nothing can have made the pool go back on the task's admission.
    pub fn is_undisturbed(&self, task: TaskId) -> bool {
        !self.has_restarts && self.undisturbed.contains_key(&task)
    }

    pub fn first_event(&self, thread: Thread) -> usize {
        self.lives
            .get(&thread)
            .map_or(usize::MAX, |life| life.first_event)
    }

    pub fn next_own_event(&self, index: usize) -> usize {
        self.next_own[index] as usize
    }

    /// Whether the thread begins a run after `position` events.
    pub fn runs_again(&self, thread: Thread, position: usize) -> bool {
        self.lives
            .get(&thread)
            .is_some_and(|life| life.last_run > position)
    }

    /// Whether, after `position` events, every thread is seen to get as far as it can.
    pub const fn rests_again(&self, position: usize) -> bool {
        self.last_free_rest > position
    }

    /// How many submissions that return between two positions seem to have queued their tasks.
    pub fn queued_between(&self, from: usize, to: usize) -> usize {
        let before = |position| {
            self.accepted
                .partition_point(|it| (it.0 as usize) < position)
        };
        before(to).saturating_sub(before(from))
    }

    /// By when a worker has taken one of the tasks that are submitted after `position` events.
    pub fn soonest_taken(&self, position: usize) -> Option<u32> {
        Some(self.soonest_taken[position]).filter(|&latest| latest != u32::MAX)
    }

    /// Whether, after `position` events, the task has been released more often than it has run.
    pub fn is_released(&self, task: TaskId, position: usize) -> bool {
        let so_far = |indices: &[usize]| indices.partition_point(|&index| index < position);
        self.gates
            .get(&task)
            .is_some_and(|(releases, finishes)| so_far(releases) > so_far(finishes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Point;

    #[test]
    fn only_a_rest_with_no_thread_held_shows_that_every_thread_has_got_as_far_as_it_can() {
        let (thread, point) = (Thread::Worker(0), Point::Any);
        let rest = || Event::Quiet { expired: false };
        let (held, resumed) = (Event::Held { thread, point }, Event::Resumed { thread });
        let foresight = Foresight::new(&[held.clone(), resumed, rest(), held, rest()]);
        assert_eq!(
            [0, 1, 2, 3].map(|position| foresight.rests_again(position)),
            [true, true, false, false]
        );
    }
}
