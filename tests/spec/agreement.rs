//! The explorer and the checker search the machine in different ways, each with its own shortcuts.
//! They must agree on what it can do.

use poolspec::spec::{
    Event, Explorer, History, Outcome, Profile, Reported, Scenario, Status, Thread, Verdict, check,
    examples, random_race, sweep,
};

/// The same run, from a source that reports as little as it may.
fn bare(history: &History) -> History {
    let mut bare = history.clone();
    bare.header
        .reports
        .retain(|&kind| kind == Reported::Factory);
    bare.events.retain(|event| {
        !matches!(
            event,
            Event::ThreadStart { failed: false, .. }
                | Event::Before { failed: false, .. }
                | Event::After { failed: false, .. }
                | Event::ThreadExit { .. }
                | Event::Terminated { failed: false, .. }
                | Event::Dropped { .. }
        )
    });
    bare
}

/// The same run, with each call recorded earlier and each return later, as a slow recorder might.
fn blurred(history: &History, seed: u64) -> History {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut events = history.events.clone();
    for _ in 0..events.len() * 4 {
        let index = random.usize(1..events.len());
        let (first, second) = (&events[index - 1], &events[index]);
        let widens = matches!(first, Event::Return { .. })
            || matches!(second, Event::Call { op, .. } if op.target().is_none());
        if widens
            && first
                .thread()
                .zip(second.thread())
                .is_some_and(|(one, other)| one != other)
        {
            events.swap(index - 1, index);
        }
    }
    History {
        events,
        header: history.header.clone(),
    }
}

#[test]
fn the_checker_accepts_every_run_of_the_machine() {
    let scenarios = sweep(2)
        .into_iter()
        .chain(examples())
        .chain((0..500).map(random_race));
    for (mut scenario, seed) in scenarios.zip(0..) {
        if seed % 2 == 0 {
            let last = scenario.steps.len() - 1;
            scenario.steps.insert(
                last,
                "c8: total; active; completed; queued &".parse().unwrap(),
            );
            scenario.steps.extend(
                ["rest", "c9: completed; total; largest"].map(|step| step.parse().unwrap()),
            );
        }
        for profile in [Profile::Strict, Profile::Jdk] {
            let run = Explorer::new(profile).random_run(&scenario, seed);
            for history in [
                bare(&run),
                blurred(&run, seed),
                blurred(&bare(&run), seed),
                run,
            ] {
                let verdict = check(&history, profile).unwrap();
                let saved = Scenario {
                    history: Some(history.clone()),
                    ..scenario.clone()
                };
                assert!(verdict.passes(), "{profile}: {verdict}\n{saved}");
                if profile == Profile::Strict {
                    assert_eq!(
                        check(&history, Profile::Guarantees).unwrap(),
                        Verdict::Valid,
                        "{saved}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_checker_accepts_no_result_that_no_run_gives() {
    use Status::{Discarded, Invalid, Queued, RanOnCaller, Rejected, Started, TimedOut};
    let statuses = [
        Started,
        Queued,
        RanOnCaller,
        Discarded,
        Rejected,
        TimedOut,
        Invalid,
    ]
    .map(Outcome::from);
    let others = [
        Outcome::Bool(false),
        Outcome::Bool(true),
        Outcome::Tasks(vec![]),
        Outcome::Tasks(vec![1]),
    ];
    let mut tried = 0;
    for seed in 0..60 {
        let (scenario, explorer) = (
            random_race(seed),
            Explorer {
                max_states: 20_000,
                ..Explorer::new(Profile::Strict)
            },
        );
        let exploration = explorer.explore(&scenario);
        if !exploration.complete {
            continue;
        }
        let run = explorer.random_run(&scenario, seed);
        let lanes = scenario.steps.iter().flat_map(|step| step.lanes());
        let calls = lanes
            .flat_map(|lane| (0..lane.calls.len()).map(|nth| (Thread::Client(lane.client), nth)));
        for ((client, nth), possible) in calls.zip(&exploration.results) {
            let is_return = |&index: &usize| matches!(run.events[index], Event::Return { thread, .. } if thread == client);
            let Some(index) = (0..run.events.len()).filter(is_return).nth(nth) else {
                continue;
            };
            for result in statuses
                .iter()
                .chain(&others)
                .filter(|result| !possible.contains(result))
            {
                let mut wrong = run.clone();
                wrong.events[index] = Event::Return {
                    thread: client,
                    result: result.clone(),
                };
                match check(&wrong, Profile::Strict).unwrap() {
                    Verdict::Invalid(violation) => {
                        assert!(violation.index >= index, "{scenario}{violation}")
                    }
                    other => panic!("{scenario}{client} returns {result}: {other}"),
                }
                tried += 1;
            }
        }
    }
    assert!(tried > 1000, "{tried}");
}
