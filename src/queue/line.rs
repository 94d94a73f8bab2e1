//! What the built-in queues do to a line of tasks.

use std::collections::VecDeque;
use std::mem;

use crate::task::{Job, TaskId};

/// An empty line keeps room for this many tasks, and gives the rest of its memory back.
pub(super) const SPARE: usize = 1 << 14;

/// Looks from both ends at once, since the oldest and newest tasks are the usual targets.
pub(super) fn remove(line: &mut VecDeque<Job>, id: TaskId) -> Option<Job> {
    let len = line.len();
    let mut inwards = (0..len.div_ceil(2)).flat_map(|step| [len - 1 - step, step]);
    let place = inwards.find(|&place| line[place].id() == id)?;
    line.remove(place)
}

pub(super) fn extract(line: &mut VecDeque<Job>, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
    let mut jobs = Vec::from(mem::take(line));
    let selected = jobs.extract_if(.., |job| select(job)).collect();
    jobs.shrink_to(SPARE);
    *line = jobs.into();
    selected
}
