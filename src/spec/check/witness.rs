//! Remembers how each state was reached, so that one run can be told at the end.

use std::collections::BTreeMap;

use crate::spec::machine::{Counts, Effect, Shared, Step};
use crate::spec::{Event, Rule, Thread, TraceStep};

/// The steps that led to something, the rules that they used, and what they counted.
#[derive(Clone, Copy, Default)]
pub(super) struct Trail {
    rules: u128,
    pub counts: Counts,
    last: Option<u32>,
}

static_assertions::const_assert!(Rule::ALL.len() <= u128::BITS as usize);

enum Link {
    Step {
        before: Option<u32>,
        actor: Option<u32>,
        step: TraceStep,
    },
    Join(Option<u32>, Option<u32>),
}

/// Every step of every trail, in the order of their making. Empty unless a witness is wanted.
pub(super) struct Trails(Option<Vec<Link>>);

impl Trails {
    pub fn new(wanted: bool) -> Self {
        Self(wanted.then(Vec::new))
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, Vec::len)
    }

    fn push(&mut self, link: impl FnOnce() -> Link) -> Option<u32> {
        let links = self.0.as_mut()?;
        links.push(link());
        Some(links.len() as u32 - 1)
    }

    /// `actor`, which has the name `thread` if it has one yet, takes a step.
    pub fn step(
        &mut self,
        trail: Trail,
        (actor, thread): (u32, Option<Thread>),
        step: &Step,
        shared: &Shared,
        event: Option<(usize, &Event)>,
    ) -> Trail {
        let last = self.push(|| {
            let step = TraceStep {
                thread,
                rule: Some(step.rule),
                action: event.map_or_else(|| step.describe(), |(_, event)| event.to_string()),
                state: shared.to_string(),
                event: event.map(|(index, _)| index),
            };
            Link::Step {
                before: trail.last,
                actor: Some(actor),
                step,
            }
        });
        let mut counts = trail.counts;
        if let Some(Effect::Count(tally)) = step.effect {
            counts[tally as usize] += 1;
        }
        Trail {
            counts,
            rules: trail.rules | 1 << step.rule as u32,
            last,
        }
    }

    /// Something happens that is not a step of the pool.
    pub fn event(&mut self, trail: Trail, index: usize, event: &Event, shared: &Shared) -> Trail {
        let last = self.push(|| {
            let (action, state) = (event.to_string(), shared.to_string());
            let step = TraceStep {
                thread: event.thread(),
                rule: None,
                action,
                state,
                event: Some(index),
            };
            Link::Step {
                before: trail.last,
                actor: None,
                step,
            }
        });
        Trail { last, ..trail }
    }

    pub fn join(&mut self, one: Trail, other: Trail) -> Trail {
        Trail {
            rules: one.rules | other.rules,
            counts: std::array::from_fn(|tally| one.counts[tally] + other.counts[tally]),
            last: self.push(|| Link::Join(one.last, other.last)),
        }
    }

    /// The trail's steps in order. Workers that no event names are numbered from `spare`.
    pub fn tell(&self, trail: Trail, mut spare: u32) -> Vec<TraceStep> {
        let Some(links) = &self.0 else {
            return Vec::new();
        };
        let mut steps = BTreeMap::new();
        let mut open = Vec::from_iter(trail.last);
        while let Some(index) = open.pop() {
            match &links[index as usize] {
                Link::Step {
                    before,
                    actor,
                    step,
                } => {
                    steps.insert(index, (*actor, step.clone()));
                    open.extend(before);
                }
                Link::Join(one, other) => open.extend(one.iter().chain(other)),
            }
        }
        let mut names: BTreeMap<_, _> = steps
            .values()
            .filter_map(|(actor, step)| actor.zip(step.thread))
            .collect();
        let mut name = |actor| {
            *names.entry(actor).or_insert_with(|| {
                spare = spare.wrapping_add(1);
                Thread::Worker(spare.wrapping_sub(1))
            })
        };
        let named = |(actor, step): (Option<u32>, TraceStep)| TraceStep {
            thread: actor.map(&mut name).or(step.thread),
            ..step
        };
        steps.into_values().map(named).collect()
    }
}

impl Trail {
    pub fn rules(self) -> impl Iterator<Item = Rule> {
        Rule::ALL
            .iter()
            .copied()
            .filter(move |&rule| self.rules >> rule as u32 & 1 == 1)
    }
}
