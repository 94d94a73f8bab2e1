//! How a scenario's steps become a history: where the rests go, and what an expectation means.

use std::time::Duration;

use poolspec::oracle::{Oracle, Summary, Target};
use poolspec::spec::Event;

use crate::{ONE, scenario_text};

fn replay(pool: &str, steps: &str) -> Summary {
    let steps: Vec<_> = steps.split(", ").collect();
    let text = scenario_text(pool, &steps);
    let oracle = Oracle {
        patience: Duration::from_millis(250),
        ..Oracle::new(Target::this_crate())
    };
    oracle.replay(&text.parse().unwrap()).unwrap()
}

/// The calls, rests, holds and exits of a run that passes.
fn outline(pool: &str, steps: &str) -> String {
    let summary = replay(pool, steps);
    summary.assert_holds();
    let word = |event: &Event| match event {
        Event::Call { op, .. } => op.to_string().split(' ').next().map(str::to_owned),
        Event::Quiet { expired: false } => Some("rest".to_owned()),
        Event::Quiet { expired: true } => Some("expire".to_owned()),
        Event::Held { .. } => Some("held".to_owned()),
        Event::Resumed { .. } => Some("resumed".to_owned()),
        Event::ThreadExit { .. } => Some("exit".to_owned()),
        _ => None,
    };
    let words: Vec<_> = summary
        .history
        .unwrap()
        .events
        .iter()
        .filter_map(word)
        .collect();
    words.join(" ")
}

#[test]
fn a_rest_is_recorded_once_and_never_beside_a_hold() {
    assert_eq!(
        outline(ONE, "execute t1, rest, rest"),
        "execute rest expire"
    );
    assert_eq!(
        outline(
            ONE,
            "hold h1 thread_start, execute t1, reach h1, rest, is_shutdown"
        ),
        "execute held is_shutdown resumed rest expire"
    );
}

#[test]
fn an_expiry_and_a_hold_that_needs_one_are_waited_for() {
    let pool = "core = 0, max = 1, keep_alive = 'short'";
    assert_eq!(outline(pool, "execute t1, expire"), "execute exit expire");
    let steps = "hold h1 before_hook, execute t1 delay=short, reach h1, is_shutdown";
    let history = outline("core = 1, max = 1, queue = 'delay'", steps);
    assert_eq!(history, "execute held is_shutdown resumed rest expire");
}

#[test]
fn a_blocked_client_is_left_behind_and_makes_no_further_call() {
    let steps = "c1: await_termination long, c1: is_shutdown, shutdown";
    assert_eq!(
        outline(ONE, steps),
        "await_termination expire shutdown expire"
    );
}

#[test]
fn each_kind_of_expectation_can_be_met_and_missed() {
    let pool = "core = 1, max = 1, queue = 'bounded 2', policy = 'discard_oldest'";
    let steps = "submit t9 gated interruptible, rest, execute t1; execute t5; execute t2 gated, \
        cancel t9";
    for (fact, tasks, others) in [
        ("started", "[t9 t5 t2]", "[t5 t9]"),
        ("order", "[t9 t5 t2]", "[t2 t5 t9]"),
        ("running", "[t2]", "[t2 t5]"),
        ("finished", "[t5 t9]", "[t9]"),
        ("interrupted", "[t9]", "[]"),
        ("dropped", "[t1]", "[t5]"),
    ] {
        replay(pool, &format!("{steps}, expect {fact} {tasks}")).assert_holds();
        let missed = replay(pool, &format!("{steps}, expect {fact} {others}"));
        assert!(
            missed
                .to_string()
                .contains(&format!("allowed: {fact} {others}")),
            "{missed}"
        );
    }
}

#[test]
fn the_first_expectation_that_is_missed_is_the_one_reported() {
    for (steps, seen) in [
        (
            "execute t1; is_shutdown -> true, expect started []",
            "returns false",
        ),
        (
            "execute t1, expect started [], expect finished []",
            "started [t1]",
        ),
    ] {
        let summary = replay(ONE, steps).to_string();
        assert!(summary.contains(&format!("seen:    {seen}")), "{summary}");
    }
}
