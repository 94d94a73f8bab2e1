//! A pool and a script to drive it: the one input of every command, and the form of every example.

mod names;
mod step;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use names::Names;
pub(crate) use names::suits;
pub use step::{Call, Fact, Fault, HoldId, Lane, Step};

use super::config::{Config, Span};
use super::history::{FORMAT_VERSION, History};
use super::rule::Rule;

/// A pool and a script to drive it, written in TOML.
///
/// ```
/// let scenario: poolspec::spec::Scenario = r#"
///     version = 1
///     title = "The queue fills before the pool grows"
///     rules = ["ADM-2", "ADM-5"]
///     pool = { core = 1, max = 2, queue = "bounded 1" }
///     steps = [
///         "execute t1 gated -> started",
///         "execute t2 -> queued",
///         "execute t3 gated -> started",
///         "expect running [t1 t3]",
///         "c1: execute t4 | c2: shutdown",
///     ]
/// "#.parse()?;
/// assert_eq!(scenario.steps.len(), 5);
/// # Ok::<(), poolspec::spec::ScenarioError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scenario {
    /// What it shows.
    pub title: String,
    /// The rules that it is an example of.
    pub rules: Vec<Rule>,
    /// The pool.
    pub pool: Config,
    /// The span that a real pool is timed on. The machine takes no notice.
    ///
    /// With `long`, that is a fraction of a second, and the history ends before it is up. With
    /// `short`, that is twice the oracle's patience, so a pool that overshoots it has stalled.
    pub timed: Option<Span>,
    /// The script.
    pub steps: Vec<Step>,
    /// In a saved failure or counterexample, the run that went wrong.
    pub history: Option<History>,
}

/// A mistake in a scenario.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ScenarioError {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// Read first, so that a later format is reported as that and not as a mistake.
#[derive(Deserialize)]
struct Versioned {
    version: Spanned<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    title: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Rule>,
    timed: Option<Spanned<Span>>,
    steps: Spanned<Vec<Spanned<String>>>,
    history: Option<Spanned<String>>,
    pool: Spanned<Config>,
}

impl Scenario {
    /// The longest text that is read as a scenario.
    pub const MAX_BYTES: usize = 16 << 20;

    /// A scenario with no title.
    pub const fn new(pool: Config, steps: Vec<Step>) -> Self {
        Self {
            title: String::new(),
            rules: Vec::new(),
            pool,
            timed: None,
            steps,
            history: None,
        }
    }

    /// Every call of the script.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.steps
            .iter()
            .flat_map(Step::lanes)
            .flat_map(|lane| &lane.calls)
    }

    /// The same, to be changed.
    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        let lanes = self.steps.iter_mut().flat_map(|step| match step {
            Step::Calls { lanes, .. } => &mut lanes[..],
            _ => &mut [],
        });
        lanes.flat_map(|lane| &mut lane.calls)
    }

    /// Checks that the script makes sense for the pool, as parsing does.
    ///
    /// # Errors
    /// Gives the index of the first step that does not, and the cause.
    pub fn validate(&self) -> Result<(), (usize, String)> {
        let mut names = Names::new(self);
        for (index, step) in self.steps.iter().enumerate() {
            names
                .step(&self.pool, step)
                .map_err(|cause| (index, cause))?;
        }
        Ok(())
    }
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(text: &str) -> Result<Self, ScenarioError> {
        let at = |offset: usize, cause: String| {
            let line = 1 + text
                .bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count();
            ScenarioError { line, cause }
        };
        let from_toml = |error: toml::de::Error| {
            at(
                error.span().map_or(0, |span| span.start),
                error.message().to_owned(),
            )
        };
        if text.len() > Self::MAX_BYTES {
            return Err(at(
                0,
                format!("a scenario is at most {} bytes", Self::MAX_BYTES),
            ));
        }
        let Versioned { version } = toml::from_str(text).map_err(from_toml)?;
        if *version.get_ref() != FORMAT_VERSION {
            let cause =
                format!("version {version} is unknown: this release reads {FORMAT_VERSION}");
            return Err(at(version.span().start, cause));
        }
        let file: File = toml::from_str(text).map_err(from_toml)?;
        let pool = *file.pool.get_ref();
        pool.validate()
            .map_err(|cause| at(file.pool.span().start, cause))?;

        if let Some(zero) = file.timed.as_ref().filter(|it| *it.get_ref() == Span::Zero) {
            let cause = "only short or long can be timed".to_owned();
            return Err(at(zero.span().start, cause));
        }

        let lines = file.steps.get_ref();
        let steps = lines
            .iter()
            .map(|line| {
                line.get_ref()
                    .parse()
                    .map_err(|cause| at(line.span().start, cause))
            })
            .collect::<Result<_, _>>()?;
        let history = file.history.map(|history| {
            History::read(history.get_ref().as_bytes())
                .map_err(|error| at(history.span().start, format!("in the history, {error}")))
        });
        let history = history.transpose()?;
        let scenario = Self {
            title: file.title,
            rules: file.rules,
            pool,
            timed: file.timed.map(Spanned::into_inner),
            steps,
            history,
        };
        scenario
            .validate()
            .map_err(|(index, cause)| at(lines[index].span().start, cause))?;
        if scenario.calls().next().is_none() {
            return Err(at(
                file.steps.span().start,
                "the steps make no call".to_owned(),
            ));
        }
        Ok(scenario)
    }
}

/// Writes the TOML that [`FromStr`] reads.
impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn anywhere<T>(value: T) -> Spanned<T> {
            Spanned::new(0..0, value)
        }
        let history = self.history.as_ref().map(|history| {
            let mut lines = Vec::new();
            history
                .write(&mut lines)
                .expect("writing to memory cannot fail");
            anywhere(String::from_utf8(lines).expect("JSON is UTF-8"))
        });
        let file = File {
            version: FORMAT_VERSION,
            title: self.title.clone(),
            rules: self.rules.clone(),
            timed: self.timed.map(anywhere),
            steps: anywhere(
                self.steps
                    .iter()
                    .map(|step| anywhere(step.to_string()))
                    .collect(),
            ),
            history,
            pool: anywhere(self.pool),
        };
        f.write_str(&toml::to_string_pretty(&file).map_err(|_| fmt::Error)?)
    }
}
