//! The executable specification: the machine, the guarantees, scenarios and histories.
//!
//! Nothing here imports the executor. The two state the algorithm separately, so that each can
//! catch the other's mistakes.

mod check;
mod config;
mod examples;
mod explore;
mod guarantees;
mod history;
mod machine;
mod op;
mod outcome;
mod races;
mod rule;
mod scenario;
mod task;
mod verdict;
mod words;

pub use check::{Checker, check};
pub use config::{Config, Policy, Queue, Span};
pub use examples::examples;
pub use explore::{Counterexample, Explained, Exploration, Explorer, Flaw, random_race, sweep};
pub use history::{
    Creation, Event, FORMAT_VERSION, Header, History, HistoryError, Point, Reported, Thread,
};
pub use machine::{Repair, Repairs};
pub use op::{Misuse, Op};
pub use outcome::{Outcome, Status};
pub use races::{IsPossible, Race, races};
pub use rule::Rule;
pub use scenario::{Call, Fact, Fault, HoldId, Lane, Scenario, ScenarioError, Step};
pub use task::{Task, TaskId};
pub use verdict::{Hole, Profile, Report, TraceStep, Verdict, Violation};
