//! Takes a scenario's steps on a live pool, and decides when the pool is at rest.
//!
//! A `quiet` event claims that nothing more will happen, which no observer can be sure of. So each
//! one is a guess, unless it has outlasted the full patience, and a violation is certain only if it
//! stands without the guesses.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Error;
use super::protocol::{Command, Hold};
use super::session::Session;
use crate::spec::{
    Checker, Event, Fact, Header, History, HoldId, Op, Report, Rule, Scenario, Span, Step, TaskId,
    Verdict, Violation,
};

/// How long a call may take before the driver asks whether it is blocked.
const USUAL_CALL: Duration = Duration::from_millis(2);
/// A pool whose threads are still runnable may only be short of CPU, and gets this much more time.
const BUSY_FACTOR: u32 = 4;

/// How long the driver waits before it believes that a pool is at rest.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The silence before a rest that the profile allows.
    pub dwell: Duration,
    /// The silence before a rest that it does not: a stall.
    pub patience: Duration,
    /// The silence that makes a rest certain.
    pub proof: Duration,
    /// Whether the adapter's word that the pool is idle is enough for a guess. That is fast, and
    /// suits a scenario whose failure would come again.
    pub is_trusting: bool,
}

/// A scenario that has been run and judged.
pub(super) struct Run {
    pub history: History,
    pub report: Report,
    /// Whether a violation stands on certain rests alone.
    pub is_certain: bool,
    /// The first of the scenario's own expectations that was not met.
    pub unmet: Option<Violation>,
    /// How many times a thread stopped at a hold.
    pub holds_reached: usize,
    /// Whether the pool's threads were still running at the last look.
    pub is_spinning: bool,
}

pub(super) struct Driver<'a> {
    session: Session<'a>,
    scenario: &'a Scenario,
    header: Header,
    checker: Checker,
    pace: Pace,
    has_short_times: bool,
    /// The holds that are set, each with the number of events before it.
    holds: BTreeMap<HoldId, usize>,
    guesses: Vec<usize>,
    /// The history has broken a rule, so there is nothing more to wait for.
    is_doomed: bool,
    is_spinning: bool,
    unmet: Option<(usize, String, String)>,
}

impl<'a> Driver<'a> {
    pub fn new(
        session: Session<'a>,
        scenario: &'a Scenario,
        header: Header,
        checker: Checker,
        pace: Pace,
    ) -> Self {
        Self {
            session,
            scenario,
            header,
            checker,
            pace,
            has_short_times: has_short_times(scenario),
            holds: BTreeMap::new(),
            guesses: Vec::new(),
            is_doomed: false,
            is_spinning: false,
            unmet: None,
        }
    }

    pub fn run(mut self) -> Result<Run, Error> {
        match self.take_all() {
            Ok(()) => self.judge(),
            // A pool can flood too, say by replacing a worker for ever. That is its own failure.
            Err(flood) if self.session.is_flooded() => {
                self.session.events.push(Event::End);
                self.is_spinning = true;
                self.judge().ok().filter(|run| run.is_certain).ok_or(flood)
            }
            Err(error) => Err(error),
        }
    }

    fn take_all(&mut self) -> Result<(), Error> {
        let Scenario { pool, steps, .. } = self.scenario;
        let (mut holds, mut faults) = (Vec::new(), Vec::new());
        for step in steps {
            match step {
                Step::Hold { point, .. } => holds.push(*point),
                Step::Fail(fault) => faults.push(*fault),
                _ => {}
            }
        }
        self.session.send(Command::New {
            pool: *pool,
            holds,
            faults,
            lengths: self.session.stopwatch.lengths,
        });
        for step in steps {
            self.take(step)?;
        }
        // From a standstill and one at a time, so that the ending is the same in every run.
        if !self.holds.is_empty() {
            self.rest(false)?;
        }
        while let Some((id, _)) = self.holds.pop_first() {
            self.session.send(Command::Resume { id });
            self.rest(false)?;
        }
        self.rest(true)?;
        self.session.end()
    }

    fn take(&mut self, step: &Step) -> Result<(), Error> {
        match *step {
            Step::Calls { ref lanes, wait } => {
                let clients: Vec<u32> = lanes.iter().map(|lane| lane.client).collect();
                self.wait_for(&clients)?;
                if lanes.iter().any(|lane| lane.within.is_some()) {
                    self.rest(false)?;
                }
                self.session.start(lanes);
                if wait {
                    self.wait_for(&clients)?;
                }
            }
            Step::Wait { client } => self.wait_for(&[client])?,
            Step::Release { task } => {
                self.session.events.push(Event::Release { task });
                self.session.send(Command::Release { task });
            }
            Step::Hold {
                id,
                point,
                thread,
                skip,
            } => {
                self.holds.insert(id, self.session.events.len());
                self.session.send(Command::Hold(Hold {
                    id,
                    point,
                    thread,
                    skip,
                }));
            }
            Step::Reach { id } => {
                for expire in [false, true] {
                    if holds_reached(&self.session.events[self.holds[&id]..]) == 0 {
                        self.rest(expire)?;
                    }
                }
            }
            Step::Resume { id } => {
                self.holds.remove(&id);
                self.session.send(Command::Resume { id });
            }
            Step::Fail(fault) => self.session.send(Command::Fail { fault }),
            Step::Rest => self.rest(false)?,
            Step::Expire => self.rest(true)?,
            Step::Expect { fact, ref tasks } => {
                self.rest(false)?;
                self.expect(fact, tasks);
            }
        }
        Ok(())
    }

    /// Waits until the clients have returned, or are blocked.
    fn wait_for(&mut self, clients: &[u32]) -> Result<(), Error> {
        let is_busy = |session: &Session<'_>| clients.iter().any(|&client| session.is_busy(client));
        while self.holds.is_empty() && is_busy(&self.session) && self.session.listen(USUAL_CALL)? {}
        if is_busy(&self.session) {
            // A slow call may return to a pool that never rests, such as one with a periodic task.
            let is_free = self.holds.is_empty();
            self.rest_unless(is_free, |session| is_free && !is_busy(session))?;
        }
        Ok(())
    }

    fn rest(&mut self, expired: bool) -> Result<(), Error> {
        self.rest_unless(expired, |_| false)
    }

    fn rest_unless(
        &mut self,
        expired: bool,
        is_needless: impl Fn(&Session<'_>) -> bool,
    ) -> Result<(), Error> {
        let Pace {
            dwell,
            patience,
            proof,
            is_trusting,
        } = self.pace;
        while expired && self.session.stopwatch.is_watching() {
            self.session.listen(USUAL_CALL)?;
            self.session.sync(false)?;
        }
        let slow_short = self.session.stopwatch.slow_short();
        let expire = expired && self.has_short_times && slow_short.is_none();
        let running_out = slow_short.filter(|_| expired).unwrap_or_default();
        let began = Instant::now();
        // The number of events when the silence began, and when that was.
        let mut silence = (usize::MAX, began);
        let mut ruling = None;
        loop {
            // Only the time before a question counts, since events may wait in a buffer until then.
            let mut silent = silence.1.elapsed();
            let idle = self.session.sync(expire)?;
            if is_needless(&self.session) {
                return Ok(());
            }
            if silence.0 != self.session.events.len() {
                silence = (self.session.events.len(), Instant::now());
                (silent, ruling) = (Duration::ZERO, None);
            }
            self.is_spinning = idle == Some(false);
            if !self.holds.is_empty() {
                // A held thread may have a lock, so no rest is recorded: this only sets an order.
                let is_settled = match idle {
                    Some(idle) => idle || began.elapsed() > patience / 4,
                    None => !self.session.listen(USUAL_CALL / 4 + dwell / 4)?,
                };
                if is_settled {
                    return Ok(());
                }
                continue;
            }

            let is_routine = idle == Some(true) && is_trusting && !self.session.is_any_busy();
            let is_allowed = match ruling {
                _ if is_routine || self.is_doomed => true,
                Some(known) => known,
                None => *ruling.insert(self.allows_rest(expired)?),
            };
            let factor = if self.is_spinning { BUSY_FACTOR } else { 1 };
            let required = running_out
                + match (self.is_doomed, is_allowed, self.is_spinning) {
                    (true, ..) => Duration::ZERO,
                    (_, true, false) => dwell,
                    (_, true, true) => patience,
                    (_, false, _) => patience * factor,
                };
            if silent < required {
                // Asking again shows that the adapter still answers, and brings out buffered events.
                let so_far = silence.1.elapsed();
                let pause = if self.is_spinning {
                    Duration::ZERO
                } else {
                    required.saturating_sub(so_far).min(so_far)
                };
                self.session.listen(pause)?;
                continue;
            }
            self.is_doomed |= !is_allowed;
            let is_news = self.session.events.last() != Some(&Event::Quiet { expired });
            if (is_news && !self.is_spinning) || !is_allowed {
                if silent < running_out + proof * factor {
                    self.guesses.push(self.session.events.len());
                }
                self.session.events.push(Event::Quiet { expired });
            }
            return Ok(());
        }
    }

    /// Whether the pool may be at rest now. Notes it if the history is already past saving.
    fn allows_rest(&mut self, expired: bool) -> Result<bool, Error> {
        let length = self.session.events.len();
        if !self
            .session
            .events
            .iter()
            .any(|event| matches!(event, Event::Call { .. }))
        {
            return Ok(true);
        }
        self.session
            .events
            .extend([Event::Quiet { expired }, Event::End]);
        let report = self.check(&self.session.events);
        self.session.events.truncate(length);
        let Verdict::Invalid(violation) = report?.verdict else {
            return Ok(true);
        };
        self.is_doomed = violation.index < length;
        Ok(self.is_doomed)
    }

    fn check(&self, events: &[Event]) -> Result<Report, Error> {
        let report = self.checker.check(&self.header, events);
        report.map_err(|error| {
            self.session
                .broken(format!("its history is malformed: {error}"))
        })
    }

    fn expect(&mut self, fact: Fact, tasks: &[TaskId]) {
        let mut expected = tasks.to_vec();
        let mut seen = Vec::new();
        for event in &self.session.events {
            match (fact, event) {
                (Fact::Started | Fact::Order | Fact::Running, Event::Start { task, .. })
                | (Fact::Finished, Event::Finish { task, .. })
                | (
                    Fact::Interrupted,
                    Event::Finish {
                        task,
                        interrupted: Some(true),
                        ..
                    },
                )
                | (Fact::Dropped, Event::Dropped { task, .. }) => seen.push(*task),
                (Fact::Running, Event::Finish { task, .. }) => seen.retain(|it| it != task),
                _ => {}
            }
        }
        if fact != Fact::Order {
            for tasks in [&mut expected, &mut seen] {
                tasks.sort_unstable();
                tasks.dedup();
            }
        }
        if seen != expected && self.unmet.is_none() {
            let [expected, seen] = [expected, seen]
                .map(|tasks| format!("{fact} {}", crate::spec::Outcome::Tasks(tasks)));
            self.unmet = Some((self.session.events.len().saturating_sub(1), expected, seen));
        }
    }

    fn judge(mut self) -> Result<Run, Error> {
        let mut events = std::mem::take(&mut self.session.events);
        self.session.stopwatch.cut(&mut events);
        let is_judged = |index: usize| index + 1 < events.len();
        let report = self.check(&events)?;
        let is_certain = matches!(report.verdict, Verdict::Invalid(_)) && {
            let certain = events
                .iter()
                .enumerate()
                .filter(|(index, _)| !self.guesses.contains(index));
            let certain: Vec<Event> = certain.map(|(_, event)| event.clone()).collect();
            matches!(self.check(&certain)?.verdict, Verdict::Invalid(_))
        };
        let surprise = self.session.surprises.first().filter(|it| is_judged(it.0));
        let surprise = surprise.map(|(index, result)| {
            (
                *index,
                format!("returns {result}"),
                events[*index].to_string(),
            )
        });
        let unmet = surprise
            .into_iter()
            .chain(self.unmet.filter(|it| is_judged(it.0)))
            .min();
        let unmet = unmet.map(|(index, expected, seen)| Violation {
            index,
            rule: self.scenario.rules.first().copied().unwrap_or(Rule::Gua2),
            allowed: vec![format!("{expected}, as the scenario expects")],
            seen,
        });
        Ok(Run {
            holds_reached: holds_reached(&events),
            history: History {
                header: self.header,
                events,
            },
            report,
            is_certain,
            unmet,
            is_spinning: self.is_spinning,
        })
    }
}

fn holds_reached(events: &[Event]) -> usize {
    events
        .iter()
        .filter(|event| matches!(event, Event::Held { .. }))
        .count()
}

fn has_short_times(scenario: &Scenario) -> bool {
    let is_short = |op: Op| match op {
        Op::Execute(task) | Op::Submit(task) => {
            [Some(task.delay), task.period, task.block].contains(&Some(Span::Short))
        }
        Op::AwaitTermination { timeout: span } | Op::SetKeepAlive { keep_alive: span } => {
            span == Span::Short
        }
        _ => false,
    };
    scenario.pool.keep_alive == Span::Short || scenario.calls().any(|call| is_short(call.op))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_time_is_noticed_wherever_it_is() {
        for span in ["short", "long"] {
            for (keep_alive, step) in [
                (span, "shutdown".to_owned()),
                ("long", format!("execute t1 block={span}")),
                ("long", format!("await_termination {span}")),
                ("long", format!("set_keep_alive {span}")),
            ] {
                let pool = format!("{{ core = 1, max = 1, keep_alive = '{keep_alive}' }}");
                let scenario = format!("version = 1\npool = {pool}\nsteps = ['{step}']");
                assert_eq!(has_short_times(&scenario.parse().unwrap()), span == "short");
            }
        }
    }
}
