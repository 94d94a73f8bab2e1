//! Judging histories against the machine.

use poolspec::spec::Rule::{self, *};
use poolspec::spec::{Checker, Event, HistoryError, Profile, Verdict, check};

use crate::kit::{broken, history, twins};

const ONE: &str = "core = 1, max = 1";
const GROWING: &str = "core = 1, max = 2, queue = 'bounded 1'";

/// Faults that break no guarantee.
#[rustfmt::skip]
const CASES: [(Rule, &str, &str); 20] = [
    (Adm2, GROWING, "c0 execute t1 -> ok, w0 runs t1, c0 execute t2 -> ok, {w0/w1} runs t2"),
    (Adm5, GROWING, "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, c0 execute t3 -> ok, release t1, w0 finishes t1, w0 runs t2, {w1/w0} runs t3"),
    (Adm2, GROWING, "c0 execute t1 -> started, c0 execute t2 -> {queued/started}"),
    (Adm1, "core = 2, max = 2", "c0 execute t1 -> started, w0 runs t1, rest, c0 execute t2 -> {started/queued}"),
    (Adm5, GROWING, "c0 execute t1 gated -> ok, c0 execute t2 -> ok, c0 execute t3 -> {started/rejected}"),
    (Que1, "core = 1, max = 2", "c0 execute t1 -> ok, c0 execute t2 -> ok, c0 execute t3 -> ok, w0 runs t1, w0 runs {t2/t3}"),
    (Que7, "core = 1, max = 1, queue = 'lifo'", "c0 execute t1 -> ok, c0 execute t2 -> ok, c0 execute t3 -> ok, w0 runs t1, w0 runs {t3/t2}"),
    (Que8, "core = 1, max = 1, queue = 'priority'", "c0 execute t1 -> ok, c0 execute t2 -> ok, c0 execute t3 priority=1 -> ok, w0 runs t1, w0 runs {t3/t2}"),
    (Que4, "core = 2, max = 2, queue = 'fair_hand_off'", "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, w1 runs t2, rest, release t1, w0 finishes t1, rest, c0 execute t3 -> ok, {w1/w0} runs t3"),
    (Rej4, "core = 1, max = 1, queue = 'bounded 1', policy = 'discard_oldest'", "c0 execute t1 gated -> ok, c0 execute t2 -> ok, c0 execute t3, c0 drops {t2/t3}"),
    (Wrk7, ONE, "c0 execute t1 -> ok, w0 runs t1, {c0 shutdown -> ok, /}w0 exits"),
    (Wrk7, ONE, "c0 execute t1 -> ok, w0 starts t1, w0 {finishes t1/exits}"),
    (Wrk10, ONE, "c0 execute t1, c0 factory, c0 -> ok, w0 starts t1, w0 {fails/finishes} t1, w0 factory"),
    (Que1, ONE, "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, c1 queue, c0 execute t3 -> ok, c1 -> {[t2 t3]/[t3 t2]}"),
    (Adm2, "core = 1, max = 1, queue = 'bounded 1'", "c0 execute t1 gated -> ok, w0 starts t1, c1 execute t3, {c0 execute t2 -> ok, /}c1 -> rejected"),
    (Stat1, "core = 0, max = 1, keep_alive = 'short'", "c0 execute t1 -> ok, w0 runs t1, {rest/expire}, c0 pool_size -> 1"),
    (Stat1, ONE, "c0 execute t1 -> ok, w0 starts t1, w0 fails t1, rest, c0 pool_size -> {1/0}"),
    (Stat2, ONE, "c0 execute t1 -> ok, w0 runs t1, {c0 queued -> 0/rest}, c0 completed -> 0"),
    (Shut2, ONE, "c0 execute t1 gated -> ok, c0 execute t2 -> ok, c0 execute t3 -> ok, c0 shutdown_now -> {[t2 t3]/[t3 t2]}"),
    (Shut3, ONE, "c0 execute t1 gated -> ok, w0 starts t1, c0 {shutdown -> ok/shutdown_now -> []}, release t1, w0 finishes t1 uninterrupted"),
];

#[test]
fn a_departure_from_the_algorithm_is_caught_at_its_event() {
    for (rule, pool, text) in CASES {
        let (good, bad) = twins(pool, text);
        assert_eq!(broken(&bad, Profile::Guarantees), None, "{text}");
        for profile in [Profile::Strict, Profile::Jdk] {
            assert_eq!(broken(&good, profile), None, "{text}");
            let Verdict::Invalid(violation) = check(&bad, profile).unwrap() else {
                panic!("{profile}: {text}")
            };
            assert_eq!(violation.rule, rule, "{text}: {violation}");
            assert!(
                violation.index + 3 >= bad.events.len(),
                "{text}: {violation}"
            );
        }
    }
}

#[test]
fn a_violation_says_what_was_allowed_and_how_the_pool_got_there() {
    let run = history(
        GROWING,
        "c0 execute t1 -> started, c0 execute t2 -> started, w0 runs t1",
    );
    let checker = Checker {
        witness: true,
        ..Checker::new(Profile::Strict)
    };
    let report = checker.check(&run.header, &run.events).unwrap();
    let Verdict::Invalid(violation) = report.verdict else {
        panic!("{}", report.verdict)
    };
    assert_eq!(
        (violation.index, violation.seen.as_str()),
        (3, "c0 returns started")
    );
    assert_eq!(violation.allowed, ["c0 returns queued"]);
    assert_eq!(
        report
            .witness
            .iter()
            .filter_map(|step| step.event)
            .collect::<Vec<_>>(),
        [0, 1, 2]
    );
    assert_eq!(
        report.witness.last().unwrap().state,
        "RUNNING count=1 core=1 max=2 queue=[]"
    );
    assert!(report.rules.contains(&Wrk2) && !report.rules.contains(&Adm5));
}

#[test]
fn a_statistic_is_allowed_as_one_value_or_as_a_range() {
    for (pause, allowed) in [("rest,", "c0 returns 1"), ("", "c0 returns 0 to 1")] {
        let events = format!("c0 execute t1 -> ok, w0 runs t1, {pause} c0 completed -> 2");
        let verdict = check(&history(ONE, &events), Profile::Strict).unwrap();
        let Verdict::Invalid(violation) = verdict else {
            panic!("{verdict}")
        };
        assert_eq!(violation.allowed, [allowed]);
    }
}

#[test]
fn the_symptom_of_a_hole_without_its_cause_fails() {
    let hole = "c1 execute t1, c2 execute t2 -> ok, c2 shutdown -> ok, c1 -> rejected, rest";
    assert!(matches!(
        check(&history(ONE, hole), Profile::Jdk).unwrap(),
        Verdict::KnownHole { .. }
    ));
    let other_bug = "c2 execute t2 -> ok, c2 shutdown -> ok, c1 execute t1 -> rejected, rest";
    assert!(matches!(
        check(&history(ONE, other_bug), Profile::Jdk).unwrap(),
        Verdict::Invalid(_)
    ));
}

#[test]
fn a_hold_pins_a_thread_to_its_place() {
    let text = "c0 prestart -> true, c1 execute t1, c1 held {after_offer/before_offer}, w0 runs t1";
    let (after, before) = twins(ONE, text);
    assert_eq!(
        (
            broken(&after, Profile::Strict),
            broken(&before, Profile::Strict)
        ),
        (None, Some(Que1))
    );
}

#[test]
fn a_rest_says_nothing_while_a_held_thread_may_have_a_lock() {
    let text = "c0 execute t1 -> ok, c0 execute t2 -> ok, w0 runs t1, \
                w0 held {before_take/after_hook}, rest";
    let (in_queue, in_hook) = twins("core = 2, max = 2", text);
    assert_eq!(broken(&in_queue, Profile::Strict), None);
    assert!(broken(&in_hook, Profile::Strict).is_some());
}

#[test]
fn the_system_may_refuse_to_start_a_thread() {
    let run = history(ONE, "c0 execute t1, c0 cannot_spawn");
    assert_eq!(broken(&run, Profile::Strict), None);
}

#[test]
fn a_rule_that_two_calls_use_is_reported() {
    let events = "c0 execute t1 -> started, c0 execute t2 -> started";
    let run = history("core = 2, max = 2", events);
    let report = Checker::new(Profile::Strict).check(&run.header, &run.events);
    assert!(report.unwrap().rules.contains(&Adm1));
}

#[test]
fn a_witness_names_a_worker_that_no_event_does() {
    let events = "c0 execute t1 -> ok, w0 runs t1, c0 prestart -> true, rest";
    let run = history("core = 2, max = 2", events);
    let checker = Checker {
        witness: true,
        ..Checker::new(Profile::Strict)
    };
    let witness = checker.check(&run.header, &run.events).unwrap().witness;
    assert!(witness.iter().any(|it| it.thread == "w1".parse().ok()));
}

#[test]
fn a_worker_that_is_woken_may_still_act_on_what_it_saw_before() {
    let pool = "core = 1, max = 1, keep_alive = 'short', core_timeout = true";
    let events = "c0 execute t1, c0 factory, c0 -> ok, w0 runs t1, c0 execute t2 -> ok, \
        c0 set_core_timeout false -> ok, c0 set_core_timeout true -> ok, c0 prestart -> false, \
        c0 prestart, c0 factory, c0 -> true, w0 exits, w1 runs t2, rest";
    assert_eq!(broken(&history(pool, events), Profile::Strict), None);
}

#[test]
fn a_cancelled_timer_may_or_may_not_have_been_counted() {
    let pool = "core = 1, max = 1, queue = 'delay', scheduled = true";
    for (completed, rule) in [(0, None), (1, None), (2, Some(Stat2))] {
        let events =
            format!("c0 submit t1 -> ok, c0 cancel t1 -> true, rest, c0 completed -> {completed}");
        assert_eq!(broken(&history(pool, &events), Profile::Strict), rule);
    }
}

/// Four clients submit at once, `rounds` times, before any worker takes a task.
fn backlog(rounds: u32) -> String {
    let mut events = vec!["c0 prestart_all -> 4".to_owned()];
    let tasks = |round: u32| (0..4).map(move |client| (client, round * 4 + client));
    for round in 0..rounds {
        events.extend(tasks(round).map(|(client, task)| format!("c{client} execute t{task}")));
        events.extend(tasks(round).map(|(client, _)| format!("c{client} -> ok")));
    }
    let taken = (0..rounds).flat_map(|round| tasks(round).rev());
    events.extend(taken.map(|(_, task)| format!("w{} runs t{task}", task / 8 % 4)));
    events.join(",")
}

#[test]
fn a_long_backlog_needs_no_more_than_a_few_states_an_event() {
    let run = history("core = 4, max = 4", &backlog(3000));
    let frugal = Checker {
        budget: 0,
        ..Checker::new(Profile::Strict)
    };
    assert_eq!(
        frugal.check(&run.header, &run.events).unwrap().verdict,
        Verdict::Valid
    );
}

#[test]
fn what_the_budget_cannot_settle_is_undecided() {
    let calls: Vec<_> = (0..7)
        .map(|client| format!("c{client} execute t{client}"))
        .collect();
    let run = history(
        "core = 3, max = 3",
        &format!("{}, c9 queued -> 8", calls.join(",")),
    );
    let frugal = Checker {
        budget: 100,
        ..Checker::new(Profile::Strict)
    };
    let verdict = frugal.check(&run.header, &run.events).unwrap().verdict;
    assert!(
        matches!(verdict, Verdict::Undecided { index: 8, .. }) && !verdict.passes(),
        "{verdict}"
    );
}

#[test]
fn a_breach_past_the_budget_fails_unless_it_may_be_a_hole() {
    let calls = (0..7).map(|client| format!("c{client} execute t{client}, "));
    let events = calls.collect::<String>() + "c9 pool_size -> 8";
    let run = history("core = 3, max = 3", &events);
    let [strict, jdk] = [Profile::Strict, Profile::Jdk].map(|profile| {
        let frugal = Checker {
            budget: 100,
            ..Checker::new(profile)
        };
        frugal.check(&run.header, &run.events).unwrap().verdict
    });
    assert!(matches!(strict, Verdict::Invalid(it) if it.rule == Gua7));
    assert!(matches!(jdk, Verdict::Undecided { .. }), "{jdk}");
}

#[test]
fn an_optional_event_must_be_declared() {
    for (event, kind) in [
        ("c0 factory", "factory"),
        ("w0 exits", "thread_exit"),
        ("c0 terminated", "terminated"),
        ("c0 drops t1", "dropped"),
        ("w0 boots", "thread_start"),
        ("w0 before t1", "hooks"),
    ] {
        let mut run = history(ONE, &format!("c0 execute t1, {event}"));
        run.header.reports.clear();
        assert_eq!(
            check(&run, Profile::Strict).unwrap_err().to_string(),
            format!("event 2: the header's \"reports\" does not list \"{kind}\"")
        );
    }
}

#[test]
fn what_is_not_a_whole_history_gets_no_verdict() {
    for &profile in Profile::ALL {
        let mut run = history(ONE, "c0 shutdown -> ok");
        run.events.pop();
        assert!(matches!(check(&run, profile), Err(HistoryError::Truncated)));
        run.events = vec![Event::End];
        assert!(matches!(check(&run, profile), Err(HistoryError::Empty)));
    }
    let cases = [
        (
            "c0 shutdown, c0 shutdown",
            "event 2: c0 makes a call before its last has returned",
        ),
        (
            "c0 shutdown, c1 -> ok",
            "event 2: c1 returns, but has made no call",
        ),
        (
            "c0 execute t1, c1 execute t1",
            "event 2: task 1 is submitted twice",
        ),
        ("c0 cancel t1", "event 1: task 1 has not been submitted"),
        (
            "w0 shutdown",
            "event 1: w0 is a worker, and only clients make calls",
        ),
        (
            "c0 shutdown, c0 resumes",
            "event 2: c0 resumes, but is not held",
        ),
        (
            "c0 shutdown, c0 held any, c0 -> ok",
            "event 3: c0 is held, and has not resumed",
        ),
    ];
    for (events, message) in cases {
        assert_eq!(
            check(&history(ONE, events), Profile::Strict)
                .unwrap_err()
                .to_string(),
            message
        );
    }
}

#[test]
fn a_scrambled_history_gets_a_verdict_or_an_error() {
    use poolspec::spec::{Explorer, random_race};
    let mut verdicts = 0;
    for seed in 0..300 {
        let mut run = Explorer::new(Profile::Jdk).random_run(&random_race(seed), seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let (from, to) = (
            random.usize(..run.events.len() - 1),
            random.usize(..run.events.len() - 1),
        );
        match seed % 3 {
            0 => run.events.swap(from, to),
            1 => run.events[to] = run.events[from].clone(),
            _ => drop(run.events.remove(from)),
        }
        for &profile in Profile::ALL {
            let checker = Checker {
                witness: true,
                budget: 2000,
                profile,
            };
            verdicts += usize::from(checker.check(&run.header, &run.events).is_ok());
        }
    }
    assert!(verdicts > 300, "{verdicts}");
}
