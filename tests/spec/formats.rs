//! Files of version 1 open in every release, and a mistake in one gets its line and cause.

use poolspec::spec::{Explorer, History, Hole, Profile, Scenario, Span, Verdict, check};

const SCENARIO: &str = include_str!("fixtures/scenario-v1.toml");
const COUNTEREXAMPLE: &str = include_str!("fixtures/counterexample-v1.toml");
const HISTORY: &str = include_str!("fixtures/history-v1.jsonl");

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))
}

#[test]
fn a_scenario_of_version_1_means_what_it_did() {
    let scenario: Scenario = SCENARIO.parse().unwrap();
    let exploration = Explorer::new(Profile::Strict).explore(&scenario);
    assert!(exploration.holds(), "{:#?}", exploration.counterexamples);
    let shouted = SCENARIO
        .replace("execute t1 gated", "Execute  T1 GATED")
        .replace("caller_runs", "Caller-Runs");
    for text in [scenario.to_string(), as_saved_on_windows(SCENARIO), shouted] {
        assert_eq!(text.parse().as_ref(), Ok(&scenario));
    }
}

#[test]
fn a_history_of_version_1_means_what_it_did() {
    let history = History::read(HISTORY.as_bytes()).unwrap();
    assert_eq!(check(&history, Profile::Strict).unwrap(), Verdict::Valid);
    let mut written = Vec::new();
    history.write(&mut written).unwrap();
    for bytes in [written, as_saved_on_windows(HISTORY).into_bytes()] {
        assert_eq!(History::read(&bytes[..]).unwrap(), history);
    }
}

#[test]
fn a_counterexample_of_version_1_means_what_it_did() {
    let saved: Scenario = COUNTEREXAMPLE.parse().unwrap();
    let verdict = check(saved.history.as_ref().unwrap(), Profile::Jdk).unwrap();
    assert!(
        matches!(&verdict, Verdict::KnownHole { holes, .. } if *holes == [Hole::H01]),
        "{verdict}"
    );
    assert_eq!(saved.to_string().parse(), Ok(saved));
}

#[test]
fn a_mistake_in_a_scenario_gets_its_line_and_cause() {
    let cases = [
        ("version = 1", "version = 2", 1, "version 2 is unknown"),
        ("version = 1", "", 1, "missing field `version`"),
        ("title", "tilte", 2, "unknown field `tilte`"),
        ("ADM-4", "ADM-X", 3, "\"ADM-X\" is not a rule"),
        ("core = 1", "core = 3", 4, "core must not be above max"),
        ("core = 1", "core = -1", 4, "-1"),
        (
            "bounded 2",
            "bounded",
            4,
            "is not a queue: expected bounded N",
        ),
        (
            "bounded 2",
            "bounded 0",
            4,
            "hand_off is the queue that holds none",
        ),
        (
            "h1 factory",
            "h1 fatcory",
            6,
            "is not a place to hold a thread",
        ),
        ("execute t1", "exeucte t1", 7, "\"exeucte\" is not a call"),
        ("gated", "gatde", 7, "\"gatde\" is not an option of a task"),
        ("-> started", "-> begun", 7, "\"begun\" is not a result"),
        ("reach h1", "reach h2", 8, "h2 is not set"),
        ("submit t2", "submit t1", 9, "t1 is submitted twice"),
        ("priority=1", "delay=long", 9, "a delay needs"),
        ("wait c1", "wait", 11, "expected `wait CLIENT`"),
        ("release t1", "release t2", 13, "t2 is not gated"),
        ("join t2", "join t1", 14, "t1 has no handle"),
        ("c2: is", "c1: is", 17, "c1 has two lanes"),
    ];
    for (right, wrong, line, cause) in cases {
        let error = SCENARIO
            .replacen(right, wrong, 1)
            .parse::<Scenario>()
            .unwrap_err();
        assert!(
            error.line == line && error.cause.contains(cause),
            "{wrong}: {error}"
        );
    }
    let idle = "version = 1\nsteps = ['rest']\npool = { core = 1, max = 1 }";
    assert_eq!(
        idle.parse::<Scenario>().unwrap_err().to_string(),
        "line 2: the steps make no call"
    );
}

#[test]
fn a_task_may_make_only_the_calls_that_cannot_wait() {
    let parse = |policy: &str, host: &str, call: &str| {
        let pool = format!("pool = {{ core = 1, max = 1, policy = '{policy}' }}");
        let steps = format!("steps = ['execute t1 {host}', 'c1 in t1: {call}']");
        format!("version = 1\n{pool}\n{steps}").parse::<Scenario>()
    };
    let good = parse("abort", "gated", "execute t2; shutdown").unwrap();
    assert_eq!(good.steps[1].lanes()[0].within, Some(1));
    assert_eq!(good.to_string().parse(), Ok(good));
    for (policy, host, call, cause) in [
        ("abort", "", "shutdown", "must be gated"),
        ("abort", "gated interruptible", "shutdown", "must be gated"),
        ("abort", "gated", "await_termination zero", "may wait"),
        ("abort", "gated", "execute t2 block=short", "may wait"),
        (
            "abort",
            "gated",
            "execute t2; set_policy caller_runs",
            "may wait",
        ),
        ("caller_runs", "gated", "execute t2", "may wait"),
    ] {
        let error = parse(policy, host, call).unwrap_err();
        assert!(error.cause.contains(cause), "{call}: {error}");
    }
}

#[test]
fn a_timed_scenario_keeps_its_span() {
    let timed = |span| {
        SCENARIO
            .replace("pool =", &format!("timed = '{span}'\npool ="))
            .parse::<Scenario>()
    };
    let long = timed("long").unwrap();
    assert_eq!(long.timed, Some(Span::Long));
    assert_eq!(long.to_string().parse(), Ok(long));
    assert_eq!(
        timed("zero").unwrap_err().to_string(),
        "line 4: only short or long can be timed"
    );
}

#[test]
fn a_mistake_in_a_history_gets_its_line_and_cause() {
    let cases = [
        ("\"execute\"", "\"run\"", "line 2: unknown variant `run`"),
        ("\"w0\"", "\"x0\"", "line 7: \"x0\" is not a thread"),
        ("{\"event\":\"quiet\"}", "{\"event\":", "line 15: EOF"),
        (
            ",\"task\":1,\"gated\"",
            ",\"gated\"",
            "event 1: the task has no id",
        ),
        (
            "\"version\":1",
            "\"version\":2",
            "header: version 2 is unknown",
        ),
        (
            "\"hooks\",",
            "",
            "event 7: the header's \"reports\" does not list \"hooks\"",
        ),
    ];
    for (right, wrong, start) in cases {
        let read = History::read(HISTORY.replacen(right, wrong, 1).as_bytes());
        let error = read
            .and_then(|history| check(&history, Profile::Strict))
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn no_start_of_a_history_passes() {
    for length in 0..HISTORY.trim_end().len() {
        let read = History::read(&HISTORY.as_bytes()[..length]);
        assert!(
            read.and_then(|history| check(&history, Profile::Guarantees))
                .is_err(),
            "{length}"
        );
    }
}
