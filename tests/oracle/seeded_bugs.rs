//! The oracle passes the seeded pool as it is, and catches each bug in it.

use std::time::Duration;

use poolspec::oracle::{Conclusion, Oracle, Summary};
use poolspec::spec::{Explorer, Hole, Profile, Scenario};

use crate::seeded::{Bug, PLAIN, RACES, target};

pub fn oracle(bug: Option<Bug>) -> Oracle {
    Oracle {
        profile: Profile::Jdk,
        fail_fast: true,
        ..Oracle::new(target(bug))
    }
}

pub fn conform(oracle: Oracle) -> Summary {
    oracle.conform().unwrap()
}

#[test]
fn the_pool_without_a_bug_passes_with_its_holes_reported() {
    let summary = conform(Oracle {
        budget: Duration::from_secs(2),
        ..oracle(None)
    });
    summary.assert_holds();
    for hole in ["H01", "H02"] {
        assert!(
            summary.finding(hole).is_some_and(|it| it.is_known_hole),
            "{summary}"
        );
    }
}

#[test]
fn a_failure_is_shrunk_and_fails_again_only_on_the_broken_pool() {
    let broken = oracle(Some(Bug::ShutdownNowReversesQueue));
    let summary = conform(broken.clone());
    let saved: Scenario = summary
        .findings
        .last()
        .unwrap()
        .scenario
        .to_string()
        .parse()
        .unwrap();
    // One task to occupy each worker, two to be drained, and the draining.
    assert!(
        saved.calls().count() <= saved.pool.max as usize + 3,
        "{summary}"
    );
    assert_eq!(
        broken.replay(&saved).unwrap().conclusion(),
        Conclusion::Violation
    );
    let repaired = Oracle {
        budget: Duration::from_millis(200),
        ..oracle(None)
    };
    repaired.replay(&saved).unwrap().assert_holds();
}

#[test]
fn replay_finds_the_order_of_a_counterexample_that_has_no_holds() {
    let race = "version = 1
        pool = { core = 1, max = 1 }
        steps = ['c1: execute t1 | c2: execute t2; shutdown']";
    let mut race: Scenario = race.parse().unwrap();
    let found = Explorer::new(Profile::Jdk).explore(&race).counterexamples;
    let stranding = found.into_iter().find(|it| it.holes() == [Hole::H01]);
    race.history = stranding.map(|it| it.history);
    let summary = oracle(None).replay(&race).unwrap();
    assert!(summary.finding("H01").is_some(), "{summary}");
}

#[test]
fn another_bug_with_the_symptom_of_a_known_hole_fails() {
    let summary = conform(oracle(Some(Bug::NoWakeOne)));
    assert_eq!(summary.conclusion(), Conclusion::Violation, "{summary}");
}

#[test]
fn expected_failures_pass_until_they_stop_failing() {
    let quick = |bug| Oracle {
        budget: Duration::from_millis(1),
        fail_fast: false,
        ..oracle(bug)
    };
    let bug = Some(Bug::ShutdownNowReversesQueue);
    let name = conform(oracle(bug)).findings.pop().unwrap().name;
    let expecting = |bug| {
        conform(Oracle {
            expected_failures: [name.clone()].into(),
            ..quick(bug)
        })
    };
    expecting(bug).assert_holds();
    let repaired = expecting(None);
    assert_eq!(repaired.stale_expectations(), [&name]);
    assert_eq!(repaired.conclusion(), Conclusion::Violation);
}

#[test]
#[ignore = "takes a minute or two; add --nocapture to see the table"]
fn every_seeded_bug_is_caught() {
    let mut missed = Vec::new();
    for (kind, bugs) in [("race", RACES), ("plain", PLAIN)] {
        for &bug in bugs {
            let summary = conform(oracle(Some(bug)));
            let failure = summary
                .findings
                .iter()
                .find(|finding| summary.counts(finding));
            let (name, steps) =
                failure.map_or(("MISSED", 0), |it| (&it.name, it.scenario.steps.len()));
            let (scenarios, seconds) = (summary.scenarios(), summary.seconds);
            let bug = format!("{bug:?}");
            println!(
                "{bug:<28} {kind:<5} {name:<7} scenario {scenarios:>5}, {seconds:>4.1} s, shrunk to {steps} steps"
            );
            missed.extend(failure.is_none().then_some(bug));
        }
    }
    assert!(missed.is_empty(), "{missed:?}");
}
