//! Judges a history: is it a trace of the machine, and does it keep the guarantees?

mod diagnosis;
mod foresight;
mod form;
mod haste;
mod moves;
mod node;
mod pruning;
mod search;
mod store;
mod witness;

use super::guarantees::Ledger;
use super::{
    Event, Header, History, HistoryError, Hole, Op, Profile, Repair, Repairs, Report, Verdict,
    Violation,
};
use search::{Found, Search};

/// Judges histories against one profile.
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    /// The standard to hold them to.
    pub profile: Profile,
    /// Whether to fill in [`Report::witness`].
    pub witness: bool,
    /// How many states a search may visit, beyond a few for each event, before it answers
    /// "undecided". Its memory is bounded whatever this is.
    pub budget: usize,
}

/// A history, or the start of one, without its `end`.
#[derive(Clone, Copy)]
struct Case<'a> {
    header: &'a Header,
    events: &'a [Event],
}

impl Case<'_> {
    fn first(self, count: usize) -> Self {
        Self {
            events: &self.events[..count],
            ..self
        }
    }

    fn first_breach(self) -> Option<Violation> {
        let mut ledger = Ledger::new(self.header);
        self.events.iter().enumerate().find_map(|(index, event)| {
            let breach = ledger.observe(event).err()?;
            let allowed = vec![breach.rule.summary().to_owned()];
            Some(Violation {
                index,
                rule: breach.rule,
                allowed,
                seen: breach.what,
            })
        })
    }
}

impl Checker {
    /// A checker with the default budget that builds no witness.
    pub const fn new(profile: Profile) -> Self {
        Self {
            profile,
            witness: false,
            budget: 1_000_000,
        }
    }

    /// Judges `events`, the last of which must be [`Event::End`].
    ///
    /// # Errors
    /// The history is empty, truncated or malformed.
    pub fn check(&self, header: &Header, events: &[Event]) -> Result<Report, HistoryError> {
        let case = Case {
            header,
            events: form::validate(header, events)?,
        };
        if self.profile == Profile::Guarantees {
            return Ok(case
                .first_breach()
                .map_or(Verdict::Valid, Verdict::Invalid)
                .into());
        }
        Ok(match Search::find(case, self.profile.into(), self) {
            Found::Run(report) if self.profile == Profile::Jdk => Report {
                verdict: self.known_hole(case).unwrap_or(Verdict::Valid),
                ..report
            },
            Found::Run(report) => report,
            Found::Nothing { reached } => self.diagnose(case, reached),
            // Every run of the strict machine keeps the guarantees.
            Found::TooMuch { reached } => match case.first_breach() {
                Some(violation) if self.profile == Profile::Strict => Verdict::Invalid(violation),
                _ => {
                    let reason =
                        "there are too many ways to explain what came before it".to_owned();
                    Verdict::Undecided {
                        index: reached,
                        reason,
                    }
                }
            }
            .into(),
        })
    }

    /// For a trace of the `jdk` machine: the guarantee that it breaks, and the holes to blame.
    fn known_hole(&self, case: Case<'_>) -> Option<Verdict> {
        let violation = case.first_breach()?;
        let holes = self.holes(case.first(violation.index + 1));
        (!holes.is_empty()).then_some(Verdict::KnownHole { holes, violation })
    }

    /// The holes that a run of the machine, ending in `end`, cannot do without.
    pub(crate) fn holes_in(&self, History { header, events }: &History) -> Vec<Hole> {
        self.holes(Case { header, events }.first(events.len() - 1))
    }

    /// Makes each repair in turn, and keeps it unless the history then has no explanation.
    fn holes(&self, case: Case<'_>) -> Vec<Hole> {
        let checker = Self {
            witness: false,
            ..*self
        };
        let mut repairs = Repairs::OPTIONAL;
        let mut holes = Vec::new();
        for &repair in Repair::ALL {
            match Search::find(case, repairs.with(repair), &checker) {
                Found::Run(_) => repairs = repairs.with(repair),
                _ => holes.push(Hole::of(repair, case.events)),
            }
        }
        holes
    }
}

impl Hole {
    /// The hole that `events` fell into for want of `repair`.
    pub fn of(repair: Repair, events: &[Event]) -> Self {
        let raises_core = |event: &Event| {
            matches!(
                event,
                Event::Call {
                    op: Op::SetCore { .. } | Op::SetSizes { .. },
                    ..
                }
            )
        };
        let crashes = |event: &Event| {
            matches!(
                event,
                Event::Finish { failed: true, .. }
                    | Event::Before { failed: true, .. }
                    | Event::After { failed: true, .. }
            )
        };
        match repair.hole() {
            Self::H04 if events.iter().any(raises_core) => Self::H05,
            Self::H08 if events.iter().any(crashes) => Self::H10,
            hole => hole,
        }
    }
}

impl From<Verdict> for Report {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            rules: Default::default(),
            states: 0,
            witness: Vec::new(),
        }
    }
}

/// Judges a history with the default [`Checker`].
///
/// # Errors
/// The history is empty, truncated or malformed.
pub fn check(history: &History, profile: Profile) -> Result<Verdict, HistoryError> {
    Ok(Checker::new(profile)
        .check(&history.header, &history.events)?
        .verdict)
}
