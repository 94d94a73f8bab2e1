//! What a run of the oracle found.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};

use super::Error;
use crate::spec::{
    Checker, Event, History, Hole, Profile, Report, Rule, Scenario, TraceStep, Verdict, Violation,
};

/// A few histories in thousands may be too ambiguous to judge without that spoiling the rest.
const UNDECIDED_SHARE: usize = 200;

/// The oracle's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// Nothing failed but what was expected to.
    Holds,
    /// Something failed, or an expected failure did not.
    Violation,
    /// Nothing failed, but too much could not be judged.
    Undecided,
}

/// A failure or a known hole, with its evidence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The JDK's hole that explains it, or else the rule that it breaks.
    pub name: String,
    /// Whether the profile lets it pass.
    pub is_known_hole: bool,
    /// The first event that is wrong.
    pub violation: Violation,
    /// The smallest scenario found that shows it, with the history of that run.
    #[serde(serialize_with = "as_text")]
    pub scenario: Scenario,
    /// The machine's explanation of the history, as far as there is one.
    pub witness: Vec<TraceStep>,
}

fn as_text<S: Serializer>(scenario: &Scenario, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scenario)
}

impl Finding {
    /// `None` if the history breaks nothing.
    pub(super) fn new(
        name: &str,
        scenario: &Scenario,
        history: History,
        profile: Profile,
    ) -> Result<Option<Self>, Error> {
        let checker = Checker {
            witness: true,
            ..Checker::new(profile)
        };
        let Report {
            verdict, witness, ..
        } = checker.check(&history.header, &history.events)?;
        let is_known_hole = verdict.passes();
        let (Verdict::Invalid(violation) | Verdict::KnownHole { violation, .. }) = verdict else {
            return Ok(None);
        };
        Ok(Some(Self {
            name: name.to_owned(),
            is_known_hole,
            witness,
            ..Self::unmet(scenario, history, violation)
        }))
    }

    pub(super) fn unmet(scenario: &Scenario, history: History, violation: Violation) -> Self {
        Self {
            name: violation.rule.to_string(),
            is_known_hole: false,
            violation,
            scenario: Scenario {
                history: Some(history),
                ..scenario.clone()
            },
            witness: Vec::new(),
        }
    }

    /// What was seen, in order.
    pub fn events(&self) -> &[Event] {
        self.scenario
            .history
            .as_ref()
            .map_or(&[], |history| &history.events)
    }
}

/// One kind of scenario.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// Such as `examples` or `random`.
    pub name: &'static str,
    /// How many were run.
    pub ran: usize,
    /// How many need something that the adapter cannot do.
    pub skipped: usize,
}

/// Everything that a run found. `Display` writes it for a terminal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// What the adapter calls its pool.
    pub target: String,
    /// The standard that it was held to.
    pub profile: Profile,
    /// The seed of the random scenarios.
    pub seed: Option<u64>,
    /// The time since the adapter's greeting.
    pub seconds: f64,
    /// What was run.
    pub stages: Vec<Stage>,
    /// How many times a task started.
    pub tasks_run: usize,
    /// How many of the machine's race windows were forced, and how many the adapter can reach.
    pub windows: (usize, usize),
    /// For each rule, the number of passing histories that the machine used it to explain.
    pub coverage: BTreeMap<Rule, usize>,
    /// The abilities that the adapter lacks, and that were therefore not tested.
    pub lacking: Vec<String>,
    /// One for each name.
    pub findings: Vec<Finding>,
    /// The scenarios that could not be judged, and why.
    pub undecided: Vec<String>,
    /// How many runs seemed to fail, and passed when they were repeated with more care.
    pub dismissed: usize,
    /// The names of the failures that do not count.
    pub expected_failures: BTreeSet<String>,
    /// Whether every stage had its turn, so that an expected failure should have shown.
    pub is_complete: bool,
    /// After `replay`, the first run. After `conform`, the first that could not be judged.
    #[serde(skip)]
    pub history: Option<History>,
}

impl Summary {
    pub(super) fn new(target: &str, profile: Profile) -> Self {
        Self {
            target: target.to_owned(),
            profile,
            seed: None,
            seconds: 0.0,
            stages: Vec::new(),
            tasks_run: 0,
            windows: (0, 0),
            coverage: BTreeMap::new(),
            lacking: Vec::new(),
            findings: Vec::new(),
            undecided: Vec::new(),
            dismissed: 0,
            expected_failures: BTreeSet::new(),
            is_complete: false,
            history: None,
        }
    }

    /// Judges a history that was recorded elsewhere, and that came from `source`.
    ///
    /// # Errors
    /// The history is empty, truncated or malformed.
    pub fn of_history(source: &str, mut history: History, profile: Profile) -> Result<Self, Error> {
        /// A witness takes memory for every step, and nobody reads a longer one.
        const MAX_WITNESS: usize = 10_000;

        let report = Checker::new(profile).check(&history.header, &history.events)?;
        let mut summary = Self::new(source, profile);
        summary.count(&history, &report);
        let scenario = Scenario::new(history.header.pool, Vec::new());
        let (name, violation) = match &report.verdict {
            Verdict::Valid => return Ok(summary),
            Verdict::Undecided { .. } => {
                summary.undecided.push(report.verdict.to_string());
                return Ok(summary);
            }
            Verdict::KnownHole { holes, violation } => (
                holes
                    .iter()
                    .map(|hole| hole.as_str())
                    .collect::<Vec<_>>()
                    .join(" "),
                violation,
            ),
            Verdict::Invalid(violation) => (violation.rule.to_string(), violation),
        };
        if history.events.len() <= MAX_WITNESS {
            summary
                .findings
                .extend(Finding::new(&name, &scenario, history, profile)?);
        } else {
            history.events.truncate(violation.index + 1);
            let finding = Finding::unmet(&scenario, history, violation.clone());
            summary.findings.push(Finding {
                name,
                is_known_hole: report.verdict.passes(),
                ..finding
            });
        }
        Ok(summary)
    }

    pub(super) fn stage(&mut self, name: &'static str) -> &mut Stage {
        let index = self
            .stages
            .iter()
            .position(|stage| stage.name == name)
            .unwrap_or_else(|| {
                self.stages.push(Stage {
                    name,
                    ran: 0,
                    skipped: 0,
                });
                self.stages.len() - 1
            });
        &mut self.stages[index]
    }

    pub(super) fn count(&mut self, history: &History, report: &Report) {
        self.tasks_run += history
            .events
            .iter()
            .filter(|event| matches!(event, Event::Start { .. }))
            .count();
        for rule in report.rules.iter().filter(|_| report.verdict.passes()) {
            *self.coverage.entry(*rule).or_default() += 1;
        }
    }

    /// How many scenarios were run.
    pub fn scenarios(&self) -> usize {
        self.stages.iter().map(|stage| stage.ran).sum()
    }

    /// The finding of this name.
    pub fn finding(&self, name: &str) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.name == name)
    }

    /// Whether a finding counts against the pool.
    pub fn counts(&self, finding: &Finding) -> bool {
        !finding.is_known_hole && !self.expected_failures.contains(&finding.name)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.findings.iter().any(|finding| self.counts(finding))
    }

    /// The expected failures that did not fail.
    pub fn stale_expectations(&self) -> Vec<&str> {
        let names = self.expected_failures.iter().map(String::as_str);
        names
            .filter(|name| self.is_complete && self.finding(name).is_none_or(|it| it.is_known_hole))
            .collect()
    }

    /// The answer.
    pub fn conclusion(&self) -> Conclusion {
        if self.has_failed() || !self.stale_expectations().is_empty() {
            Conclusion::Violation
        } else if self.undecided.len() * UNDECIDED_SHARE > self.scenarios() {
            Conclusion::Undecided
        } else {
            Conclusion::Holds
        }
    }

    /// For a `#[test]`.
    ///
    /// # Panics
    /// With the whole report, unless the conclusion is [`Conclusion::Holds`].
    #[track_caller]
    pub fn assert_holds(&self) {
        assert!(self.conclusion() == Conclusion::Holds, "{self}");
    }
}

/// Reads a file of expected failures: a rule or hole on each line, with `#` for comments.
///
/// # Errors
/// Gives the first line that names neither.
pub fn parse_expected_failures(text: &str) -> Result<BTreeSet<String>, String> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let names = lines.map(|line| line.split('#').next().unwrap_or_default().trim());
    let parse = |(name, line): (&str, usize)| {
        (name.parse::<Rule>().map(|rule| rule.to_string()))
            .or_else(|_| name.parse::<Hole>().map(|hole| hole.to_string()))
            .map_err(|_| {
                format!(
                    "line {line}: {name:?} is neither a rule such as ADM-3 nor a hole such as H01"
                )
            })
    };
    names
        .zip(1..)
        .filter(|(name, _)| !name.is_empty())
        .map(parse)
        .collect()
}
