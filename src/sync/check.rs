//! Running loom so that success means a finished search.

use std::error::Error;
use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Loom;
use super::sim::{self, Checker, World};

/// Steps in one execution. Loom panics beyond this, taking the model to be in an endless loop.
const MAX_STEPS: usize = 10_000;

/// A loom search that either finishes or fails.
///
/// `loom::model` reports success when `LOOM_MAX_DURATION` or `LOOM_MAX_PERMUTATIONS` stops it, takes
/// its bound from the environment, and never lets a time-out race with anything. This ignores those
/// variables, states its bound, and also tries time-outs that expire early. So give a wait that
/// must not time out `Duration::MAX`.
///
/// ```
/// use loom::sync::atomic::{AtomicU32, Ordering::SeqCst};
/// use poolspec::sync::Check;
/// use std::sync::Arc;
///
/// let search = Check::new().preemptions(2).run(|| {
///     let count = Arc::new(AtomicU32::new(0));
///     let theirs = Arc::clone(&count);
///     let other = loom::thread::spawn(move || theirs.fetch_add(1, SeqCst));
///     count.fetch_add(1, SeqCst);
///     other.join().unwrap();
///     assert_eq!(count.load(SeqCst), 2);
/// });
/// assert!(search.executions > 1);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is checked until `run` is called"]
pub struct Check {
    preemptions: Option<u8>,
    early_timeouts: u32,
    max_executions: usize,
}

/// What a finished search covered.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Search {
    /// The most preemptions in any execution, or `None` for no bound.
    pub preemptions: Option<u8>,
    /// How many executions were run.
    pub executions: usize,
    /// How long they took.
    pub elapsed: Duration,
}

/// A search reached its limit of executions, and so proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CutShort {
    /// The limit.
    pub max_executions: usize,
}

impl Check {
    /// A search with at most 3 preemptions, 2 early time-outs and 10 million executions.
    pub const fn new() -> Self {
        Self {
            preemptions: Some(3),
            early_timeouts: 2,
            max_executions: 10_000_000,
        }
    }

    /// Explores the executions in which running threads are preempted at most so many times.
    pub const fn preemptions(mut self, bound: u8) -> Self {
        self.preemptions = Some(bound);
        self
    }

    /// Explores every interleaving. Only the smallest models finish.
    pub const fn unbounded(mut self) -> Self {
        self.preemptions = None;
        self
    }

    /// Tries each of the first `waits` timed waits of an execution both ways: expiring at once,
    /// and expiring only when no other thread can run. Each one may double the search.
    ///
    /// # Panics
    /// If `waits` is above 16.
    pub const fn early_timeouts(mut self, waits: u32) -> Self {
        assert!(waits <= 16, "at most 16 time-outs can expire early");
        self.early_timeouts = waits;
        self
    }

    /// Fails the search if it needs more executions than this.
    pub const fn max_executions(mut self, limit: usize) -> Self {
        self.max_executions = limit;
        self
    }

    /// Runs `model` once for each execution.
    ///
    /// # Panics
    /// If the model panics or deadlocks, or the search is cut short.
    pub fn run(self, model: impl Fn() + Send + Sync + 'static) -> Search {
        self.try_run(model).unwrap_or_else(|cut| panic!("{cut}"))
    }

    /// Like [`Check::run`], but a search that is cut short is an error.
    ///
    /// # Errors
    /// If the search needs more than [`Check::max_executions`].
    pub fn try_run(self, model: impl Fn() + Send + Sync + 'static) -> Result<Search, CutShort> {
        let start = Instant::now();
        let model = Arc::new(model);
        let tally = Arc::new(Tally::default());
        let mut early = 0;
        // A choice for a wait that no execution has reached would repeat an earlier search.
        while early < 1 << tally.timed_waits().min(self.early_timeouts) {
            let left = self.max_executions - tally.executions.load(SeqCst);
            let (model, counts) = (Arc::clone(&model), Arc::clone(&tally));
            self.builder(left).check(move || {
                counts.begin_execution();
                sim::expire_early::<Loom>(early);
                model();
            });
            if tally.executions.load(SeqCst) > self.max_executions {
                let max_executions = self.max_executions;
                return Err(CutShort { max_executions });
            }
            early += 1;
        }
        Ok(Search {
            preemptions: self.preemptions,
            executions: tally.executions.load(SeqCst),
            elapsed: start.elapsed(),
        })
    }

    /// Sets every field that a `LOOM_*` variable could use to narrow the search.
    fn builder(self, executions: usize) -> loom::model::Builder {
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = self.preemptions.map(usize::from);
        builder.max_branches = MAX_STEPS;
        builder.max_duration = None;
        builder.checkpoint_file = None;
        // Loom stops before execution number `max_permutations`, and looks only at checkpoints.
        // One execution past the limit tells a search that was stopped from one that just fitted.
        builder.max_permutations = Some(executions.saturating_add(2));
        builder.checkpoint_interval = executions.saturating_add(2);
        builder
    }
}

impl Default for Check {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Default)]
struct Tally {
    executions: AtomicUsize,
    most_timed_waits: AtomicU32,
    latest: Mutex<Option<Arc<World<Loom>>>>,
}

impl Tally {
    fn begin_execution(&self) {
        self.executions.fetch_add(1, SeqCst);
        self.timed_waits();
        *super::Mutex::lock(&self.latest) = Some(Arc::clone(Loom::local().world()));
    }

    /// The most timed waits in any execution that has ended.
    fn timed_waits(&self) -> u32 {
        if let Some(world) = super::Mutex::lock(&self.latest).take() {
            self.most_timed_waits.fetch_max(world.timed_waits(), SeqCst);
        }
        self.most_timed_waits.load(SeqCst)
    }
}

impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.preemptions {
            Some(bound) => write!(f, "bound {bound}")?,
            None => write!(f, "no bound")?,
        }
        let seconds = self.elapsed.as_secs_f64();
        write!(f, ": {} executions, {seconds:.2} s", self.executions)
    }
}

impl fmt::Display for CutShort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the search was cut short after {} executions: shrink the model, lower `preemptions` \
             or raise `max_executions`",
            self.max_executions
        )
    }
}

impl Error for CutShort {}
