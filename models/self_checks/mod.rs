//! Tests of the checkers, the backends and the reduction, on which the models' results rest.

#[cfg(feature = "loom")]
mod loom_litmus;
#[cfg(feature = "loom")]
mod queue_contract;
#[cfg(feature = "loom")]
mod random_programs;
#[cfg(feature = "shuttle")]
mod shuttle_litmus;

use std::collections::BTreeSet;
use std::fs;

use poolspec::spec::Rule;

use crate::families;

pub type Tests = &'static [(&'static str, fn())];

/// Lists a file's tests under their names.
macro_rules! tests {
    ($($test:ident),+ $(,)?) => {
        pub const TESTS: crate::self_checks::Tests = &[$((stringify!($test), $test)),+];
    };
}
#[cfg(any(feature = "loom", feature = "shuttle"))]
use tests;

pub const GROUPS: &[(&str, Tests)] = &[
    ("suite", TESTS),
    #[cfg(feature = "loom")]
    ("loom_litmus", loom_litmus::TESTS),
    #[cfg(feature = "loom")]
    ("queue_contract", queue_contract::TESTS),
    #[cfg(feature = "loom")]
    ("reduction", random_programs::TESTS),
    #[cfg(feature = "shuttle")]
    ("shuttle_litmus", shuttle_litmus::TESTS),
];

tests![every_rule_has_a_model, every_model_has_a_seeded_bug];

fn every_rule_has_a_model() {
    let mut cited = BTreeSet::new();
    for (name, model) in families::all() {
        assert!(!model.rules.is_empty(), "{name} cites no rule");
        let rules = model.rules.iter().map(|id| id.parse::<Rule>().unwrap());
        cited.extend(rules.filter(|_| !model.wide));
    }
    // The guarantees are checked in every model.
    let lacks_one = |rule: &&Rule| !rule.is_guarantee() && !cited.contains(rule);
    let uncited: Vec<_> = Rule::ALL.iter().filter(lacks_one).collect();
    assert!(uncited.is_empty(), "no loom model cites {uncited:?}");
}

/// `models/seeded-bugs` checks that each model then fails on the bug that names it.
fn every_model_has_a_seeded_bug() {
    let bugs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/models/bugs")).unwrap();
    let patches: String = bugs
        .map(|bug| fs::read_to_string(bug.unwrap().path()).unwrap())
        .collect();
    let catcher = |line: &str| {
        let (group, name) = line.strip_prefix("Caught-by: ")?.split_once("::")?;
        (group != "queue_contract").then(|| name.to_owned())
    };
    let named: BTreeSet<_> = patches.lines().filter_map(catcher).collect();
    let models: BTreeSet<_> = families::all().map(|(name, _)| name).collect();
    let odd: Vec<_> = named.symmetric_difference(&models).collect();
    assert!(
        odd.is_empty(),
        "models with no bug, or names of no model: {odd:?}"
    );
}

/// The message of the panic that `test` must end in.
#[cfg(any(feature = "loom", feature = "shuttle"))]
fn failure<T>(test: impl FnOnce() -> T) -> String {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test));
    let panic = result.err().expect("it should have failed");
    let literal = panic.downcast_ref::<&str>().map(ToString::to_string);
    literal
        .or(panic.downcast_ref().cloned())
        .unwrap_or_default()
}
