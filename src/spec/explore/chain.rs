//! A thread's move: one access to the shared state, with the private steps around it.
//!
//! No other thread can tell when a private step is taken, so the states between them are left out.

use super::driver::{ANY_HOLD, Label};
use super::world::{Mode, World};
use crate::spec::machine::{Effect, Local, Pace, Pc, Shared, Signal, Step};
use crate::spec::{Event, Fact, HoldId, Point, Thread};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Actor {
    /// Unless a hold names one, every worker is `w0`: that is the symmetry.
    pub thread: Thread,
    pub local: Local,
    /// How many calls a client has made.
    calls_made: usize,
    held: Option<HoldId>,
    /// The points that it has come to, and where it may still be held before it goes on.
    points: Vec<Point>,
}

impl Actor {
    pub const fn new(thread: Thread, local: Local) -> Self {
        Self {
            thread,
            local,
            calls_made: 0,
            held: None,
            points: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Link {
    pub step: Option<Step>,
    pub label: Option<Label>,
}

#[derive(Clone)]
pub(super) struct Chain {
    pub links: Vec<Link>,
    pub actor: Actor,
    pub shared: Shared,
    pub effect: Option<Effect>,
    pub pace: Pace,
}

impl Chain {
    fn label(mut self, label: Label) -> Self {
        self.links.push(Link {
            step: None,
            label: Some(label),
        });
        self
    }

    /// Whether the driver, and not the pool, decides when it begins.
    pub fn is_cued(&self) -> bool {
        matches!(
            self.links[0].label,
            Some(Label::Event(Event::Call { .. }) | Label::Resume { .. })
        )
    }
}

impl World<'_> {
    pub fn chains(&self, shared: &Shared, actor: &Actor) -> Vec<Chain> {
        let mut chain = Chain {
            links: Vec::new(),
            actor: actor.clone(),
            shared: shared.clone(),
            effect: None,
            pace: Pace::Prompt,
        };
        let mut out = Vec::new();
        let thread = actor.thread;
        if let Some(hold) = chain.actor.held.take() {
            self.go_on(chain.label(Label::Resume { thread, hold }), false, &mut out);
        } else if let (Pc::Idle, Thread::Client(client)) = (actor.local.pc, thread) {
            let op = self.script.calls[&client][actor.calls_made].call.op;
            chain.actor.calls_made += 1;
            chain.actor.local = self.machine.call(&op, &shared.pool);
            chain.actor.points = self.points(&chain.actor.local);
            // A call that begins later constrains more, so it begins with its first access.
            self.go_on(
                chain.label(Label::Event(Event::Call { thread, op })),
                true,
                &mut out,
            );
        } else {
            self.go_on(chain, true, &mut out);
        }
        out
    }

    /// Extends the chain in every way. `may_access`: it has not yet made its one access.
    fn go_on(&self, mut chain: Chain, may_access: bool, out: &mut Vec<Chain>) {
        if let Some(point) = chain.actor.points.pop() {
            let arrive = |hold| Label::Arrive {
                thread: chain.actor.thread,
                point,
                hold,
            };
            for hold in self.holds_at(point) {
                let mut stopped = chain.clone().label(arrive(Some(hold)));
                stopped.actor.held = Some(hold);
                out.push(stopped);
            }
            let label = arrive(None);
            return self.go_on(chain.label(label), may_access, out);
        }
        let steps = self.steps(&chain.shared, &chain.actor.local);
        let private = self.is_private(&chain.shared, &chain.actor.local, &steps);
        let is_bound_to = |step: &Step| step.pace == Pace::Prompt && !step.needs_release;
        let goes_on =
            private || may_access && (chain.links.is_empty() || steps.iter().all(is_bound_to));
        if steps.is_empty() || !goes_on {
            out.extend((!chain.links.is_empty()).then_some(chain));
            return;
        }
        // Private steps that come first are a move of their own, which no other thread's precedes.
        let may_access = may_access && private && !chain.links.is_empty() && chain.is_cued();
        for step in steps {
            let events = step
                .signal
                .map(|signal| signal.events(chain.actor.thread, &chain.actor.local));
            let labels: Vec<_> = match events {
                Some(events) => events.into_iter().map(Label::Event).map(Some).collect(),
                None => vec![
                    step.needs_release
                        .then_some(Label::Gate(chain.actor.local.task)),
                ],
            };
            for label in labels {
                let mut next = chain.clone();
                if let Some(effect) = step.effect {
                    next.shared.apply(&self.machine, effect, &mut |_, _| {});
                    next.effect = Some(effect);
                }
                next.pace = next.pace.max(step.pace);
                next.actor.points = self.points(&step.next);
                next.actor.local = Local {
                    passed: None,
                    ..step.next.clone()
                };
                next.links.push(Link {
                    step: Some(step.clone()),
                    label,
                });
                self.go_on(next, may_access, out);
            }
        }
    }

    /// The machine's steps, less those in which the task does other than it was told to.
    pub fn steps(&self, shared: &Shared, local: &Local) -> Vec<Step> {
        let mut steps = Vec::new();
        self.machine.steps(shared, local, &mut steps);
        steps.retain(|step| match step.signal {
            Some(Signal::Before { failed }) => failed == self.machine.task(local.task).before_fails,
            Some(Signal::Finish { failed, .. }) => failed == self.machine.task(local.task).fails,
            Some(Signal::After { failed, .. }) => {
                failed == self.machine.task(local.task).after_fails
            }
            _ => true,
        });
        steps
    }

    /// Private to the machine, and of no concern to the driver either.
    fn is_private(&self, shared: &Shared, local: &Local, steps: &[Step]) -> bool {
        let asks = |fact| self.script.facts.contains(&fact);
        let concerns_driver = |step: &Step| match step.signal {
            Some(Signal::Factory(_) | Signal::ThreadStart { .. }) => {
                self.machine.detail.thread_failures
            }
            Some(Signal::Terminated { failed }) => failed,
            Some(Signal::Start(_)) => asks(Fact::Order),
            Some(Signal::Finish { .. }) => asks(Fact::Interrupted),
            _ => false,
        };
        // A hold may be set just before a thread comes to it, or just after.
        let nears_hold =
            |step: &Step| self.mode != Mode::Puppet && !self.points(&step.next).is_empty();
        (self.machine.is_private(local) || self.machine.is_foregone(&shared.pool, local))
            && !steps
                .iter()
                .any(|step| concerns_driver(step) || nears_hold(step))
    }

    /// The points with holds that a thread comes to as it enters this state, the first last.
    pub fn points(&self, local: &Local) -> Vec<Point> {
        let anywhere = !matches!(local.pc, Pc::Idle | Pc::Gone) && self.mode != Mode::Puppet;
        let points = [
            anywhere.then_some(Point::Any),
            local.pc.point(),
            local.passed,
        ];
        points
            .into_iter()
            .flatten()
            .filter(|&point| self.holds_at(point).next().is_some())
            .collect()
    }

    fn holds_at(&self, point: Point) -> impl Iterator<Item = HoldId> {
        let set = self
            .holds
            .iter()
            .filter(move |(_, at)| *at == point)
            .map(|&(id, _)| id);
        set.chain((self.mode == Mode::Puppet).then_some(ANY_HOLD))
    }

    /// The actor, once something other than its own step has put it in the state `local`.
    pub fn placed(&self, actor: Actor, local: Local) -> Actor {
        let moved = local.pc.point() != actor.local.pc.point() || local.passed.is_some();
        let points = if moved {
            self.points(&local)
        } else {
            actor.points.clone()
        };
        Actor {
            local: Local {
                passed: None,
                ..local
            },
            points,
            ..actor
        }
    }

    /// Whether the actor will never move again.
    pub fn is_over(&self, actor: &Actor) -> bool {
        match (actor.local.pc, actor.thread) {
            (Pc::Idle, Thread::Client(client)) => {
                actor.calls_made == self.script.calls[&client].len()
            }
            (pc, _) => pc == Pc::Gone && actor.held.is_none(),
        }
    }

    /// The index in the script of the client's latest call.
    pub fn latest_call(&self, actor: &Actor) -> Option<usize> {
        let Thread::Client(client) = actor.thread else {
            return None;
        };
        Some(self.script.calls[&client][actor.calls_made.checked_sub(1)?].index)
    }

    /// Whether the actor has private steps to take, and nothing in the way.
    pub fn is_urgent(&self, shared: &Shared, actor: &Actor) -> bool {
        let is_free = actor.held.is_none() && actor.points.is_empty();
        is_free && self.is_private(shared, &actor.local, &self.steps(shared, &actor.local))
    }
}
