//! What the models stand on.

pub mod calls;
pub mod checkers;
mod ctl;
pub mod ledger;
#[cfg(feature = "loom")]
pub mod loom_searches;
pub mod probe;
mod refinement;
pub mod report;
pub mod rest;
pub mod runner;
pub mod runtime;
pub mod setup;
pub mod stage;

use std::str::FromStr;
use std::sync::LazyLock;

/// All that a model needs.
pub mod prelude {
    pub use poolspec::spec::Policy::{CallerRuns, Discard, DiscardOldest};
    pub use poolspec::spec::Queue::{Bounded, Delay, FairHandOff, HandOff, Lifo, Priority};
    pub use poolspec::spec::Span::{Long, Short, Zero};
    pub use poolspec::spec::{Op, Outcome, Status};

    pub use super::calls::{
        await_termination, beyond_the_machine, call, cancel, drop_pool, execute, join, prestart,
        remove, shutdown, shutdown_now, submit,
    };
    pub use super::ledger::Branch;
    pub use super::rest::{let_time_pass, race, settle, tick, took};
    pub use super::runner::reached;
    pub use super::setup::{Behaviour, T1, T2, T3, T4, TICK, pool, scheduled_pool, task};
    pub use super::stage::{Fault, fail_threads, release};
    pub use super::{MODEL, Model};
}

/// A race, and what must hold however it goes.
pub struct Model {
    /// The rules of the specification that it is about.
    pub rules: &'static [&'static str],
    pub run: fn(),
    /// Each of the first so many timed waits of the race is tried both ways: expiring at once, and
    /// expiring only when nothing else can happen.
    pub early_timeouts: u32,
    /// Plain loom finishes it with no bound, and must then agree with the reduction.
    #[cfg_attr(not(feature = "loom"), expect(dead_code))]
    pub tiny: bool,
    /// It has more threads than loom allows.
    pub wide: bool,
}

/// The defaults.
pub const MODEL: Model = Model {
    rules: &[],
    run: || {},
    early_timeouts: 0,
    tiny: false,
    wide: false,
};

/// Set by the environment variables `MODEL_STEPS`, `MODEL_DEEP` and so on.
#[cfg_attr(not(all(feature = "loom", feature = "shuttle")), expect(dead_code))]
pub struct Options {
    /// A failure shows each step too.
    pub steps: bool,
    pub deep: bool,
    /// The loom searches to run.
    pub searches: Vec<String>,
    /// A search with at most so many states is repeated without `remember_only`.
    pub unhinted_states: usize,
    /// Shuttle's seed, and its schedules for each model.
    pub seed: u64,
    pub schedules: usize,
}

pub fn options() -> &'static Options {
    static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
        let searches = variable("MODEL_SEARCHES", "2,3,none".to_owned());
        Options {
            steps: variable("MODEL_STEPS", 0) != 0,
            deep: variable("MODEL_DEEP", 0) != 0,
            searches: searches.split(',').map(str::to_owned).collect(),
            unhinted_states: variable("MODEL_UNHINTED_STATES", 250_000),
            seed: variable("MODEL_SEED", 1),
            schedules: variable("MODEL_SCHEDULES", 600),
        }
    });
    &OPTIONS
}

pub fn variable<T: FromStr>(name: &str, default: T) -> T {
    std::env::var(name).map_or(default, |text| {
        (text.trim().parse().ok()).unwrap_or_else(|| panic!("{name}={text} is not a valid setting"))
    })
}
