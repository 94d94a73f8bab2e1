//! For a history that has no explanation: which event is to blame, and what was allowed instead.

use std::mem::discriminant;

use super::node::Node;
use super::search::{Found, Search};
use super::{Case, Checker};
use crate::spec::machine::{Pace, Reply, Signal};
use crate::spec::{Event, Queue, Report, Rule, TaskId, Thread, Verdict, Violation};

/// How many states are looked at for what was allowed.
const SURVEYED: usize = 2_000;
const MAX_ALLOWED: usize = 8;

/// Something that could have been seen.
struct Allowed {
    rule: Rule,
    text: String,
    is_same_kind: bool,
}

impl Checker {
    pub(super) fn diagnose(&self, case: Case<'_>, reached: usize) -> Report {
        let index = self.first_unexplained(case, reached);
        let event = &case.events[index];
        let case = case.first(index + 1);

        let mut report = None;
        let mut allowed = Vec::new();
        let mut surveyed = 0;
        let checker = Self {
            budget: self.budget.min(25 * SURVEYED),
            ..*self
        };
        Search::of_prefix(case, index, self.profile.into(), &checker).each_end(|search, node| {
            report.get_or_insert_with(|| search.report(node));
            search.store.shared.pool = node.counted(i32::max);
            search.survey(node, event, &mut allowed);
            surveyed += 1;
            surveyed < SURVEYED
        });

        let who = event
            .thread()
            .map_or(String::new(), |thread| format!("{thread} "));
        let (rule, seen) = match case.first_breach().filter(|breach| breach.index == index) {
            Some(breach) => (breach.rule, breach.seen),
            None => (
                blame(event, &allowed, case.header.pool.queue),
                format!("{who}{event}"),
            ),
        };
        allowed.sort_by_key(|it| !it.is_same_kind);
        let mut allowed: Vec<_> = allowed
            .into_iter()
            .map(|it| it.text)
            .take(MAX_ALLOWED)
            .collect();
        if allowed.is_empty() {
            let nothing = if who.is_empty() {
                "more steps by the pool"
            } else {
                "nothing from this thread"
            };
            allowed.push(nothing.to_owned());
        }
        let verdict = Verdict::Invalid(Violation {
            index,
            rule,
            allowed,
            seen,
        });
        match report {
            Some(report) => Report { verdict, ..report },
            None => verdict.into(),
        }
    }

    /// The search looks ahead, so it may have given up before the event that is to blame. That is
    /// the last of the shortest start of the history that has no explanation either.
    fn first_unexplained(&self, case: Case<'_>, reached: usize) -> usize {
        let checker = Self {
            witness: false,
            ..*self
        };
        let (mut good, mut bad, mut stride) = (reached, case.events.len(), 1);
        while good + 1 < bad {
            let length = (good + stride).min(good.midpoint(bad));
            match Search::find(case.first(length), self.profile.into(), &checker) {
                Found::Nothing { .. } => bad = length,
                _ => (good, stride) = (length, stride * 2),
            }
        }
        bad - 1
    }
}

impl Search<'_> {
    /// Where admission would have put a task that `runner` is seen to begin, if not within its reach.
    fn other_place(&self, node: &Node, runner: Thread, task: TaskId) -> Option<Allowed> {
        let unnamed = || node.actors.iter().filter(|actor| actor.name.is_none());
        let (rule, text) = if !self.is_unmatched(node, runner) {
            unnamed().find(|actor| actor.guesses[0].local.task == task)?;
            let rule = if node.pool.ctl.count > node.pool.settings.core {
                Rule::Adm5
            } else {
                Rule::Adm1
            };
            (rule, format!("a new worker starts t{task}"))
        } else if unnamed().next().is_some() {
            return None;
        } else if self.store.shared.queued().any(|queued| queued == task) {
            (
                Rule::Adm2,
                format!("t{task} waits in the queue, with no new worker"),
            )
        } else {
            (Rule::Wrk2, "no new worker".to_owned())
        };
        Some(Allowed {
            rule,
            text,
            is_same_kind: false,
        })
    }

    /// Notes what the thread of `event`, or any thread if it has none, could show next.
    fn survey(&self, node: &Node, event: &Event, allowed: &mut Vec<Allowed>) {
        if let Event::Start { thread, task, .. } | Event::Before { thread, task, .. } = *event {
            allowed.extend(
                self.other_place(node, thread, task)
                    .filter(|it| allowed.iter().all(|known| known.text != it.text)),
            );
        }
        let mut steps = Vec::new();
        for actor in node.actors.iter().filter(|actor| actor.held.is_none()) {
            let is_meant = |thread| {
                actor
                    .name
                    .map_or(self.is_unmatched(node, thread), |name| name == thread)
            };
            if !event.thread().is_none_or(is_meant) {
                continue;
            }
            let thread = actor.name.or(event.thread());
            let who = thread.map_or("a new worker".to_owned(), |thread| thread.to_string());
            for guess in actor.guesses.iter() {
                self.steps(&guess.local, node.position, &mut steps);
                for step in steps.iter().filter(|step| step.pace != Pace::Optional) {
                    let Some(signal) = step.signal.filter(|signal| !signal.is_fault()) else {
                        continue;
                    };
                    let (text, is_same_kind) = match signal {
                        Signal::Return(Reply::Between(least, most)) if least < most => {
                            (format!("{who} returns {least} to {most}"), true)
                        }
                        _ => {
                            let could = signal.events(Thread::Worker(0), &guess.local);
                            let Some(could) = could.first() else { continue };
                            (
                                format!("{who} {could}"),
                                discriminant(could) == discriminant(event),
                            )
                        }
                    };
                    if allowed.iter().all(|known| known.text != text) {
                        allowed.push(Allowed {
                            rule: step.rule,
                            text,
                            is_same_kind,
                        });
                    }
                }
            }
        }
    }
}

/// The rule that would have had something else happen, or else the one that governs such events.
fn blame(event: &Event, allowed: &[Allowed], queue: Queue) -> Rule {
    let instead = allowed
        .iter()
        .find(|it| it.is_same_kind)
        .or(allowed.first())
        .map(|it| it.rule);
    let order = match queue {
        Queue::Unbounded | Queue::Bounded(_) => Rule::Que1,
        Queue::HandOff => Rule::Que3,
        Queue::FairHandOff => Rule::Que4,
        Queue::Lifo => Rule::Que7,
        Queue::Priority => Rule::Que8,
        Queue::Delay => Rule::Que9,
    };
    let is_about = |task| {
        allowed.iter().any(|it| {
            it.text
                .split([' ', ','])
                .any(|word| word == format!("t{task}"))
        })
    };
    let misplaced = [Rule::Adm2, Rule::Adm5, Rule::Adm1, Rule::Wrk2]
        .into_iter()
        .find(|&rule| allowed.iter().any(|it| it.rule == rule));
    if let (
        Event::Start {
            thread: Thread::Worker(_),
            ..
        }
        | Event::Before { .. },
        Some(rule),
    ) = (event, misplaced)
    {
        return rule;
    }
    match *event {
        Event::Start { task, .. } | Event::Before { task, .. } if !is_about(task) => order,
        Event::Start {
            interrupted: Some(_),
            ..
        }
        | Event::Finish {
            interrupted: Some(_),
            ..
        } if allowed.iter().any(|it| it.is_same_kind) => instead
            .filter(|&rule| rule == Rule::Hnd3)
            .unwrap_or(Rule::Shut3),
        Event::Start { .. } | Event::Finish { .. } | Event::Before { .. } | Event::After { .. } => {
            Rule::Wrk5
        }
        Event::Terminated { .. } => Rule::Life3,
        Event::ThreadStart { .. } | Event::SpawnFailed { .. } => Rule::Wrk3,
        Event::ThreadExit { .. } if instead == Some(Rule::Wrk3) => Rule::Wrk10,
        Event::ThreadExit { .. } => instead
            .filter(|&rule| rule == Rule::Life4)
            .unwrap_or(Rule::Wrk7),
        Event::Factory {
            thread: Thread::Worker(_),
            ..
        } => Rule::Wrk10,
        Event::Dropped { .. } => instead.unwrap_or(Rule::Rej4),
        Event::Factory { .. } => instead.unwrap_or(Rule::Wrk2),
        _ => instead.unwrap_or(Rule::Gua12),
    }
}
