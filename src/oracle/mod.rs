//! Drives a thread pool written in any language, and judges it against the specification.
//!
//! ```
//! use std::time::Duration;
//! use poolspec::oracle::{Oracle, Target};
//!
//! let oracle = Oracle { budget: Duration::from_millis(100), ..Oracle::new(Target::this_crate()) };
//! oracle.conform()?.assert_holds();
//! # Ok::<(), poolspec::oracle::Error>(())
//! ```
//!
//! For a Rust pool of your own, implement [`Subject`] and use [`Target::in_process`].

mod ability;
mod campaign;
mod driver;
mod generate;
mod harness;
mod judge;
mod process;
mod protocol;
mod racer;
mod report;
mod session;
mod shrink;
mod stopwatch;
mod summary;
mod target;
mod this_crate;
mod vectors;

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

pub use ability::Abilities;
pub use harness::{NewThread, Probe, Subject};
pub use process::kill_adapters_and_exit;
pub use protocol::{Hello, PROTOCOL_VERSION};
pub use summary::{Conclusion, Finding, Stage, Summary, parse_expected_failures};
pub use target::Target;
pub use vectors::vectors;

use crate::spec::{HistoryError, Profile, Scenario};
use campaign::Campaign;

/// Enough to force every race window well within the default budget.
const USUAL_JOBS: usize = 4;

/// A pool, and how to judge it.
#[derive(Clone, Debug)]
pub struct Oracle {
    /// The pool.
    pub target: Target,
    /// The standard to hold it to. The default is `strict`.
    pub profile: Profile,
    /// Seeds the random scenarios. The default is 0.
    pub seed: u64,
    /// How long to go on for. The fixed scenarios run in any case. The default is 30 seconds.
    pub budget: Duration,
    /// How long a pool must do nothing before that counts as a stall. The default is 1 second.
    pub patience: Duration,
    /// How long the adapter may take to start, or to answer. The default is 20 seconds.
    pub timeout: Duration,
    /// How long to spend on shrinking each failure. The default is 3 seconds.
    pub shrink_time: Duration,
    /// How many adapters run races at once. The default is one for each core, and at most 4.
    pub jobs: usize,
    /// Whether to stop at the first failure.
    pub fail_fast: bool,
    /// The rules and holes whose failures do not count. Each must still fail.
    pub expected_failures: BTreeSet<String>,
}

impl Oracle {
    /// An oracle for `target`, with the defaults.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            profile: Profile::Strict,
            seed: 0,
            budget: Duration::from_secs(30),
            patience: Duration::from_secs(1),
            timeout: Duration::from_secs(20),
            shrink_time: Duration::from_secs(3),
            jobs: thread::available_parallelism().map_or(1, |cores| cores.get().min(USUAL_JOBS)),
            fail_fast: false,
            expected_failures: BTreeSet::new(),
        }
    }

    /// Runs the specification's examples, the directed scenarios, and then race windows and random
    /// scenarios until the budget is spent.
    ///
    /// # Errors
    /// The adapter is broken, or can do too little to test anything.
    pub fn conform(&self) -> Result<Summary, Error> {
        self.conform_with_progress(|_| {})
    }

    /// The same as [`conform`](Self::conform), showing `progress` the tally after each scenario.
    ///
    /// # Errors
    /// As for `conform`.
    pub fn conform_with_progress(
        &self,
        mut progress: impl FnMut(&Summary),
    ) -> Result<Summary, Error> {
        Campaign::new(self, &mut progress)?.conform()
    }

    /// Runs one scenario. Under `strict`, its expected results are checked too.
    ///
    /// # Errors
    /// The adapter is broken, or cannot do what the scenario asks.
    pub fn replay(&self, scenario: &Scenario) -> Result<Summary, Error> {
        Campaign::new(self, &mut |_| {})?.replay(scenario)
    }
}

/// Why there is no verdict. None of these says anything about the pool.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The adapter is missing, has crashed or hung, or does not keep to the protocol.
    #[error("the adapter is broken: {cause}{}", report::stderr_note(stderr))]
    Adapter {
        /// What it did.
        cause: String,
        /// The end of its standard error.
        stderr: String,
    },
    /// The scenario needs these abilities.
    #[error("the scenario needs what the adapter does not declare: {}", .0.join(", "))]
    Unable(Vec<String>),
    /// The scenario makes no sense.
    #[error("{0}")]
    Scenario(String),
    /// No task ever ran.
    #[error("nothing was tested: no task ran. An adapter needs at least the ability \"execute\"")]
    NothingTested,
    /// A recorded history is not one.
    #[error(transparent)]
    History(#[from] HistoryError),
    /// An embedded adapter could not be written out.
    #[error("cannot write the adapter to a temporary folder: {0}")]
    Io(#[from] std::io::Error),
}
