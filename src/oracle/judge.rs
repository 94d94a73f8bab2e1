//! Runs scenarios on one adapter, and turns a suspicion into a confirmed and shrunk finding.

use std::time::{Duration, Instant};

use super::driver::{Driver, Pace, Run};
use super::session::Session;
use super::shrink::{shrink, unhurried};
use super::stopwatch::Stopwatch;
use super::summary::Finding;
use super::target::Link;
use super::{Error, Hello, Oracle};
use crate::spec::{Checker, Header, History, Hole, Profile, Scenario, Span, Step, Verdict, check};

/// One ambiguous history must not use up the time of a thousand others.
const SEARCH_BUDGET: usize = 200_000;
/// Enough silence to tell most stalls from slowness. It proves nothing.
const GLANCE: Duration = Duration::from_millis(20);
/// How often a scenario is run before a failure that needs luck is given up.
const TRIES: usize = 5;

/// What became of a run that seemed to fail.
pub(super) enum Suspicion {
    Confirmed(Box<Finding>),
    /// It failed only because a rest was declared too soon.
    Dismissed,
    /// It failed again, but not with full patience.
    Unproven,
}

pub(super) struct Judge<'a> {
    oracle: &'a Oracle,
    link: Link,
    pub hello: Hello,
}

impl<'a> Judge<'a> {
    pub fn new(oracle: &'a Oracle) -> Result<Self, Error> {
        let (link, hello) = oracle.target.connect(oracle.timeout)?;
        Ok(Self {
            oracle,
            link,
            hello,
        })
    }

    fn pace(&self, dwell: Duration, patience: Duration) -> Pace {
        Pace {
            dwell,
            patience,
            proof: self.oracle.patience,
            is_trusting: false,
        }
    }

    /// Takes rests on trust, and gives a stall the time to prove itself.
    fn normal(&self) -> Pace {
        self.pace(Duration::ZERO, self.oracle.patience)
    }

    /// Proves nothing about rests.
    pub fn hasty(&self) -> Pace {
        self.pace(Duration::ZERO, GLANCE)
    }

    /// Seldom mistakes a rest.
    pub fn careful(&self) -> Pace {
        self.pace(GLANCE / 2, GLANCE * 2)
    }

    /// Proves every rest.
    pub fn patient(&self) -> Pace {
        self.pace(self.oracle.patience, self.oracle.patience)
    }

    /// Runs a scenario that is not yet under suspicion.
    pub fn first_run(&mut self, scenario: &Scenario, has_failed: bool) -> Result<Run, Error> {
        // A pool that is known to stall would spend the budget on proving the same stall again.
        // And a timed `short` grows with the patience.
        let pace = if has_failed || scenario.timed == Some(Span::Short) {
            self.hasty()
        } else {
            self.normal()
        };
        let is_trusting = !has_burst(scenario);
        self.run(
            scenario,
            Pace {
                is_trusting,
                ..pace
            },
        )
    }

    pub fn run(&mut self, scenario: &Scenario, pace: Pace) -> Result<Run, Error> {
        let stopwatch = Stopwatch::start(scenario.timed, pace.patience);
        let session = Session::new(&mut self.link, self.oracle.timeout, stopwatch);
        let checker = Checker {
            budget: SEARCH_BUDGET,
            ..Checker::new(self.oracle.profile)
        };
        let header = Header::new(scenario.pool, &self.hello.reports);
        let run = Driver::new(session, scenario, header, checker, pace).run()?;
        if run.is_spinning && run.is_certain {
            // Its threads may never end, and would slow every later scenario.
            self.link = self.oracle.target.connect(self.oracle.timeout)?.0;
        }
        Ok(run)
    }

    /// What a failure or known hole is called: the JDK's holes that explain it, or else the rule.
    pub fn names(&self, history: &History, verdict: &Verdict) -> Vec<String> {
        let as_jdk = match verdict {
            Verdict::Invalid(_) if self.oracle.profile == Profile::Strict => {
                check(history, Profile::Jdk).ok()
            }
            _ => None,
        };
        match (as_jdk.as_ref().unwrap_or(verdict), verdict) {
            (Verdict::KnownHole { holes, .. }, _) => {
                holes.iter().map(ToString::to_string).collect()
            }
            (_, Verdict::Invalid(violation)) => vec![violation.rule.to_string()],
            _ => Vec::new(),
        }
    }

    /// The run, if it shows what `name` stands for.
    fn attempt(
        &mut self,
        scenario: &Scenario,
        name: &str,
        pace: Pace,
    ) -> Result<Option<Run>, Error> {
        let needs_luck = has_burst(scenario) && pace.dwell < pace.proof;
        for _ in 0..if needs_luck { TRIES } else { 1 } {
            let run = self.run(scenario, pace)?;
            if self
                .names(&run.history, &run.report.verdict)
                .iter()
                .any(|it| it == name)
            {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn fails_unhurried(&mut self, scenario: &Scenario, name: &str) -> Result<bool, Error> {
        let run = self.attempt(&unhurried(scenario), name, self.hasty())?;
        Ok(run.is_some())
    }

    /// A run of `scenario` that is certain to show `name`, if one can be had.
    fn prove(&mut self, scenario: &Scenario, name: &str) -> Result<Option<Run>, Error> {
        // Even a forced race may depend on which of its workers the pool picks.
        for _ in 0..TRIES {
            match self.attempt(scenario, name, self.normal())? {
                Some(run) if run.is_certain => return Ok(Some(run)),
                Some(_) => break,
                None => {}
            }
        }
        let run = self.attempt(scenario, name, self.patient())?;
        Ok(run.filter(|run| run.is_certain))
    }

    pub fn investigate(
        &mut self,
        scenario: &Scenario,
        name: &str,
        run: Run,
    ) -> Result<Suspicion, Error> {
        let mut run = run;
        if !run.is_certain {
            match self.attempt(scenario, name, self.careful())? {
                Some(again) => run = again,
                None => return Ok(Suspicion::Dismissed),
            }
        }
        if run.report.verdict.passes() {
            return self.confirm(scenario, name, run);
        }

        // A failure that does not depend on haste must not be shrunk into one that does.
        let mut steadiness = None;
        let began = Instant::now();
        let small = shrink(without_expectations(scenario), |candidate| {
            if began.elapsed() >= self.oracle.shrink_time {
                return Ok::<_, Error>(false);
            }
            let is_steady = match steadiness {
                Some(known) => known,
                None => *steadiness.insert(self.fails_unhurried(scenario, name)?),
            };
            if is_steady && !self.fails_unhurried(candidate, name)? {
                return Ok(false);
            }
            Ok(match self.attempt(candidate, name, self.hasty())? {
                Some(run) => {
                    run.is_certain || self.attempt(candidate, name, self.hasty())?.is_some()
                }
                None => false,
            })
        })?;
        if let Some(proof) = self.prove(&small, name)? {
            return self.confirm(&small, name, proof);
        }
        match if run.is_certain {
            Some(run)
        } else {
            self.prove(scenario, name)?
        } {
            Some(proof) => self.confirm(scenario, name, proof),
            None => Ok(Suspicion::Unproven),
        }
    }

    fn confirm(&self, scenario: &Scenario, name: &str, run: Run) -> Result<Suspicion, Error> {
        // The JDK's machine follows a hole to the guarantee that it breaks, which says more than
        // the step where the strict machine parts from it.
        let profile = if name.parse::<Hole>().is_ok() {
            Profile::Jdk
        } else {
            self.oracle.profile
        };
        let is_known_hole = run.report.verdict.passes();
        Ok(match Finding::new(name, scenario, run.history, profile)? {
            Some(finding) => Suspicion::Confirmed(Box::new(Finding {
                is_known_hole,
                ..finding
            })),
            None => Suspicion::Unproven,
        })
    }
}

/// An example's expected results and rules would not hold for what is left of it.
pub(super) fn without_expectations(scenario: &Scenario) -> Scenario {
    let mut plain = Scenario {
        rules: Vec::new(),
        history: None,
        ..scenario.clone()
    };
    for step in &mut plain.steps {
        if matches!(step, Step::Expect { .. }) {
            *step = Step::Rest;
        }
    }
    plain.calls_mut().for_each(|call| call.expect = None);
    plain
}

/// Whether clients start together, so that no two runs need be alike.
pub(super) fn has_burst(scenario: &Scenario) -> bool {
    scenario.steps.iter().any(|step| step.lanes().len() > 1)
}
