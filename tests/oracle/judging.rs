//! What becomes of a suspicion, on a pool that is wrong in just the runs that a test chooses.

use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use poolspec::oracle::{Conclusion, Hello, Oracle, Subject, Summary, Target};
use poolspec::spec::{Op, Outcome, Profile, Rule, Scenario, Status};

use crate::{ONE, scenario_text};

const NEVER: Duration = Duration::from_secs(3600);

/// A wrong answer breaks GUA-5, whatever the timing.
const EARLY: &[&str] = &["is_terminated"];
/// A wrong answer breaks GUA-4, but only if the pool really was at rest.
const LATE: &[&str] = &["shutdown", "rest", "is_terminated"];

/// A pool that takes no tasks.
struct Empty {
    lies: bool,
    is_shut_down: AtomicBool,
}

impl Subject for Empty {
    fn call(&self, op: Op) -> Outcome {
        match op {
            Op::Shutdown => {
                self.is_shut_down.store(true, SeqCst);
                Status::Ok.into()
            }
            Op::IsTerminated => Outcome::Bool(self.is_shut_down.load(SeqCst) != self.lies),
            _ => Outcome::Count(0),
        }
    }
}

/// An oracle whose pool lies in the `wrong` runs, counted from 0, and the number of runs so far.
fn lying_in(
    wrong: impl RangeBounds<usize> + Send + Sync + 'static,
    patience: Duration,
) -> (Oracle, impl Fn() -> usize) {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&runs);
    let hello = Hello::new("empty", "shutdown is_terminated pool_size clients", &[]);
    let target = Target::in_process(hello, move |_, _| Empty {
        lies: wrong.contains(&counter.fetch_add(1, SeqCst)),
        is_shut_down: false.into(),
    });
    let oracle = Oracle {
        profile: Profile::Guarantees,
        patience,
        shrink_time: NEVER,
        ..Oracle::new(target)
    };
    (oracle, move || runs.load(SeqCst))
}

fn scenario(steps: &[&str]) -> Scenario {
    scenario_text(ONE, steps).parse().unwrap()
}

#[track_caller]
fn assert_finds(summary: &Summary, name: &str, steps: &[&str]) {
    let [finding] = &summary.findings[..] else {
        panic!("{summary}");
    };
    assert_eq!(finding.name, name);
    assert_eq!(finding.scenario.steps, scenario(steps).steps);
}

#[test]
fn a_stall_that_does_not_come_again_is_dismissed() {
    let burst = ["c1: shutdown | c2: pool_size", "rest", "is_terminated"];
    for (steps, chances) in [(LATE, 1), (&burst, 5)] {
        let (oracle, runs) = lying_in(..1, NEVER);
        let summary = oracle.replay(&scenario(steps)).unwrap();
        assert_eq!((summary.dismissed, runs()), (1, 1 + chances));
        summary.assert_holds();
    }
}

#[test]
fn a_stall_that_full_patience_does_not_show_is_undecided() {
    // It lies in the first run, the careful one, and the first try at a proof.
    let (mut oracle, _) = lying_in(..3, Duration::from_secs(1));
    oracle.shrink_time = Duration::ZERO;
    let summary = oracle.replay(&scenario(LATE)).unwrap();
    assert_eq!(summary.conclusion(), Conclusion::Undecided, "{summary}");
}

#[test]
fn a_stall_that_outlasts_the_patience_is_confirmed_and_shrunk() {
    let (oracle, _) = lying_in(.., Duration::from_millis(50));
    let padded = scenario(&[LATE, &["pool_size"]].concat());
    assert_finds(&oracle.replay(&padded).unwrap(), "GUA-4", LATE);
}

#[test]
fn a_certain_failure_counts_though_it_never_comes_again() {
    let (oracle, _) = lying_in(..1, Duration::from_millis(1));
    let steps = ["pool_size", "is_terminated"];
    assert_finds(&oracle.replay(&scenario(&steps)).unwrap(), "GUA-5", &steps);
}

#[test]
fn a_failure_is_given_several_chances_to_come_again_and_a_burst_more() {
    let runs = |steps| {
        let (mut oracle, runs) = lying_in(..1, Duration::from_millis(1));
        oracle.shrink_time = Duration::ZERO;
        oracle.replay(&scenario(steps)).unwrap();
        runs()
    };
    // The first run, then those at the normal pace, then one with full patience.
    assert_eq!(runs(EARLY), 1 + 5 + 1);
    assert_eq!(runs(&["c1: is_terminated | c2: pool_size"]), 1 + 25 + 1);
}

#[test]
fn one_more_run_proves_a_certain_failure() {
    let (mut oracle, runs) = lying_in(.., Duration::from_millis(1));
    oracle.shrink_time = Duration::ZERO;
    assert_finds(&oracle.replay(&scenario(EARLY)).unwrap(), "GUA-5", EARLY);
    assert_eq!(runs(), 2);
}

#[test]
fn a_steady_failure_is_shrunk_only_into_one_that_also_fails_unhurried() {
    // The first run, one to show that it is steady, two for a candidate, and one to prove that.
    for (wrong, left) in [(..4, 2), (..5, 1)] {
        let steps = ["is_terminated", "is_terminated"];
        let (oracle, _) = lying_in(wrong, Duration::from_millis(1));
        let summary = oracle.replay(&scenario(&steps)).unwrap();
        assert_eq!(summary.findings[0].scenario.steps.len(), left);
    }
}

#[test]
fn a_failure_on_any_of_the_adapters_counts() {
    let (first, hello) = (
        thread::current().id(),
        Hello::new("empty", "is_terminated", &[]),
    );
    let target = Target::in_process(hello, move |_, _| Empty {
        lies: thread::current().id() != first,
        is_shut_down: false.into(),
    });
    let oracle = Oracle {
        profile: Profile::Guarantees,
        patience: Duration::from_millis(1),
        budget: Duration::from_secs(60),
        jobs: 2,
        fail_fast: true,
        ..Oracle::new(target)
    };
    let summary = oracle.conform().unwrap();
    assert!(summary.finding("GUA-5").is_some(), "{summary}");
}

#[test]
fn shrinking_drops_expectations_and_stops_when_its_time_is_up() {
    let (mut oracle, _) = lying_in(.., NEVER);
    let example = Scenario {
        rules: vec![Rule::Gua7],
        ..scenario(&["pool_size -> 0", "is_terminated", "expect started []"])
    };
    assert_finds(&oracle.replay(&example).unwrap(), "GUA-5", EARLY);

    oracle.shrink_time = Duration::ZERO;
    let summary = oracle.replay(&example).unwrap();
    assert_finds(&summary, "GUA-5", &["pool_size", "is_terminated", "rest"]);
    assert_eq!(summary.findings[0].scenario.rules, []);
}

#[test]
fn a_hole_is_named_by_the_machines_and_passes_only_as_the_jdk() {
    let stranding = scenario(&[
        "hold h1 factory c1",
        "c1: execute t1 &",
        "reach h1",
        "execute t2",
        "shutdown",
        "resume h1",
    ]);
    for (profile, name, passes) in [
        (Profile::Jdk, "H01", true),
        (Profile::Strict, "H01", false),
        (Profile::Guarantees, "GUA-2", false),
    ] {
        let oracle = Oracle {
            profile,
            patience: Duration::from_millis(200),
            shrink_time: Duration::ZERO,
            ..Oracle::new(crate::seeded::target(None))
        };
        let summary = oracle.replay(&stranding).unwrap();
        let is_known_hole = summary.finding(name).map(|it| it.is_known_hole);
        assert_eq!(is_known_hole, Some(passes), "{profile}: {summary}");
    }
}
