//! Turns a race into a script whose holds make it happen.

use super::driver::Label;
use super::graph::Graph;
use super::telling::Cue;
use super::world::{Mode, World};
use super::{Counterexample, Explorer, Flaw};
use crate::spec::{Call, Event, HoldId, Lane, Point, Rule, Scenario, Step, Thread};

/// Races that holds can reach at all are reached in far fewer.
const MAX_STATES: usize = 200_000;

pub(super) fn force(
    scenario: &Scenario,
    explorer: &Explorer,
    guarantee: Rule,
) -> Option<(Scenario, Counterexample)> {
    if scenario
        .steps
        .iter()
        .any(|step| matches!(step, Step::Hold { .. }))
    {
        return None;
    }
    let mut graph = Graph::new(World::new(scenario, explorer.repairs, Mode::Puppet));
    graph.search(MAX_STATES, Some(guarantee), &|_| {});
    let found = graph
        .flaws()
        .find(|found| found.complaint.0 == Flaw::Broken(guarantee))?;
    let mut script = Writer::default();
    graph
        .retrace_flaw(&found)
        .cues
        .into_iter()
        .for_each(|cue| script.follow(cue));
    script.flush();
    script
        .steps
        .extend(script.held.iter().map(|&(_, id)| Step::Resume { id }));
    Some((
        Scenario {
            steps: script.steps,
            ..scenario.clone()
        },
        graph.counterexample(&found),
    ))
}

#[derive(Default)]
struct Writer {
    steps: Vec<Step>,
    /// The latest action. It waits here, since the holds that it leads to must be set before it.
    action: Option<Step>,
    /// Who has come where since that action.
    arrivals: Vec<(Thread, Point)>,
    /// Where threads are stopped by that action.
    reached: Vec<HoldId>,
    held: Vec<(Thread, HoldId)>,
    holds: HoldId,
    /// A short time has run out since that action.
    timed: bool,
}

impl Writer {
    fn follow(&mut self, cue: Cue) {
        match cue {
            // A short time may run out unasked, so it counts as part of the action before.
            Cue::Timed => self.timed = true,
            Cue::Step(
                step @ (Step::Release { .. } | Step::Fail(_) | Step::Rest | Step::Expire),
            ) => self.act(step),
            Cue::Label(Label::Event(Event::Call {
                thread: Thread::Client(client),
                op,
            })) => {
                let lanes = vec![Lane {
                    client,
                    within: None,
                    calls: vec![Call { op, expect: None }],
                }];
                self.act(Step::Calls { lanes, wait: false });
            }
            Cue::Label(Label::Resume { thread, .. }) => {
                let index = self.held.iter().position(|&(held, _)| held == thread);
                let (_, id) = self.held.remove(index.expect("only a held thread resumes"));
                self.act(Step::Resume { id });
            }
            Cue::Label(Label::Arrive {
                thread,
                point,
                hold,
            }) => {
                if hold.is_some() {
                    self.holds += 1;
                    let skip = self
                        .arrivals
                        .iter()
                        .filter(|&&earlier| earlier == (thread, point))
                        .count() as u32;
                    self.steps.push(Step::Hold {
                        id: self.holds,
                        point,
                        thread: Some(thread),
                        skip,
                    });
                    self.held.push((thread, self.holds));
                    self.reached.push(self.holds);
                }
                self.arrivals.push((thread, point));
            }
            Cue::Step(_) | Cue::Label(_) => {}
        }
    }

    fn act(&mut self, next: Step) {
        self.flush();
        self.action = Some(next);
    }

    /// Writes the latest action, and waits for all that it sets going.
    fn flush(&mut self) {
        let Some(action) = self.action.take() else {
            return;
        };
        let wait = if std::mem::take(&mut self.timed) {
            Step::Expire
        } else {
            Step::Rest
        };
        self.steps.push(action);
        self.steps.push(wait);
        self.steps
            .extend(self.reached.drain(..).map(|id| Step::Reach { id }));
        self.steps.dedup();
        self.arrivals.clear();
    }
}
