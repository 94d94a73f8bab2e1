//! Judges a history.

use super::{Event, Header, History, HistoryError, Profile, Report, Verdict};

/// Judges histories against one profile.
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    /// The standard to hold them to.
    pub profile: Profile,
    /// Whether to fill in [`Report::witness`].
    pub witness: bool,
    /// How many dead ends the search may meet before it answers "undecided".
    pub budget: usize,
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
    pub fn check(&self, _header: &Header, _events: &[Event]) -> Result<Report, HistoryError> {
        let verdict = Verdict::Undecided {
            index: 0,
            reason: "there is no machine yet".into(),
        };
        Ok(Report {
            verdict,
            rules: Default::default(),
            witness: Vec::new(),
        })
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
