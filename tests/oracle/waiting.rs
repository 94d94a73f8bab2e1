//! How long the oracle waits before it believes in a rest, with adapters whose word is no good.

use std::time::{Duration, Instant};

use poolspec::oracle::{Oracle, Summary, Target};
use poolspec::spec::{Event, Profile};

use crate::{ONE, scenario_text};

const PATIENCE: Duration = Duration::from_millis(200);

/// What an adapter may add to `synced`.
const CLAIMS: [&str; 3] = ["", r#","idle":true"#, r#","idle":false"#];

/// It accepts each task, and reports its run just before the answer to the `$1`th sync after that.
const ADAPTER: &str = r#"
say() { echo "{\"event\":\"$1\"$2}"; }
say hello ',"protocol":1,"name":"x","can":["execute","hold:factory"]'
while read -r line; do case $line in
    *'"new"'*) task=0;;
    *'"calls"'*) task=$((task + 1)) syncs=0
        say call ',"thread":"c0","op":"execute","task":'$task
        say return ',"thread":"c0","result":"ok"';;
    *'"sync"'*) syncs=$((syncs + 1))
        if [ $syncs = $1 ]; then for event in start finish; do
            say $event ',"thread":"w0","task":'$task
        done; fi
        say synced "$2";;
    *'"end"'*) say end;;
esac; done"#;

fn replay(late_by: &str, claim: &str, steps: &[&str]) -> Summary {
    let oracle = Oracle {
        profile: Profile::Guarantees,
        patience: PATIENCE,
        shrink_time: Duration::ZERO,
        ..Oracle::new(Target::command("sh", ["-c", ADAPTER, "sh", late_by, claim]))
    };
    let text = scenario_text(ONE, steps);
    oracle.replay(&text.parse().unwrap()).unwrap()
}

fn rests(summary: &Summary) -> usize {
    let events = &summary.history.as_ref().unwrap().events;
    events
        .iter()
        .filter(|it| matches!(it, Event::Quiet { .. }))
        .count()
}

#[test]
fn a_late_pool_is_asked_again_and_not_suspected() {
    for claim in CLAIMS {
        let summary = replay(
            "2",
            claim,
            &["execute t1 &", "rest", "execute t2 &", "rest"],
        );
        summary.assert_holds();
        assert_eq!(summary.dismissed, 0, "{claim}");
    }
}

#[test]
fn a_stall_takes_the_whole_patience_and_four_times_that_if_threads_are_runnable() {
    for (claim, factor) in CLAIMS.into_iter().zip([1, 1, 4]) {
        let began = Instant::now();
        let summary = replay("never", claim, &["execute t1 &"]);
        assert!(summary.finding("GUA-2").is_some(), "{summary}");
        assert!(began.elapsed() >= PATIENCE * factor);
    }
}

#[test]
fn a_pool_that_never_stands_still_is_not_said_to_rest_and_does_not_hang_the_run() {
    let steps = ["hold h1 factory", "execute t1 &", "reach h1", "resume h1"];
    let rests = CLAIMS.map(|claim| rests(&replay("1", claim, &steps)));
    assert_eq!(rests, [1, 1, 0]);
}
