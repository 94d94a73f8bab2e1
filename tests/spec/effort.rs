//! How many states the checker needs for long histories. Its shortcuts change no verdict, so only
//! these counts show whether they work.

use std::collections::HashMap;

use poolspec::spec::{Checker, Event, Explorer, History, Op, Profile, Status, Thread, Verdict};

use crate::kit::scenario;

/// A run of the machine in which four clients submit 20 tasks each, every third with `options`.
fn long_run(pool: &str, options: &str) -> History {
    let lane = |client: usize| {
        let call = |task: usize| format!("execute t{task} {}", [options, "", ""][task % 3]);
        let calls: Vec<_> = (client..=80).step_by(4).map(call).collect();
        format!("c{client}: {}", calls.join("; "))
    };
    let steps = format!("{}, shutdown, expire", [1, 2, 3, 4].map(lane).join(" | "));
    Explorer::new(Profile::Strict).random_run(&scenario(pool, &steps), 1)
}

/// The run as the plainest recorder would have it: no optional event, and no detail in a result.
fn plainly(mut run: History) -> History {
    run.header.reports.clear();
    run.events.retain_mut(|event| match event {
        Event::Return { result, .. } => {
            if result.agrees_with(&Status::Ok.into()) {
                *result = Status::Ok.into();
            }
            true
        }
        Event::Call { .. } | Event::Start { .. } | Event::Finish { .. } => true,
        _ => event.thread().is_none(),
    });
    run
}

/// The run, cut off while its queue is long.
fn first_half(mut run: History) -> History {
    run.events.truncate(run.events.len() / 2);
    run.events.push(Event::End);
    run
}

/// The states needed for each run: in full, plainly, and for the first half of that. A change to
/// the machine gives other runs, and so other counts.
#[rustfmt::skip]
const CEILINGS: &[(&str, &str, [usize; 3])] = &[
    ("core = 4, max = 4", "", [349, 253, 136]),
    ("core = 4, max = 4, queue = 'lifo'", "", [349, 253, 6623]),
    ("core = 3, max = 3, queue = 'priority'", "priority=1", [260, 251, 138]),
    ("core = 2, max = 2, queue = 'delay'", "delay=short", [257, 249, 135]),
    ("core = 2, max = 3, queue = 'bounded 2'", "fails", [626, 755, 351]),
    ("core = 1, max = 3, queue = 'bounded 2', policy = 'caller_runs'", "", [273, 203, 117]),
    ("core = 2, max = 2, queue = 'bounded 2', policy = 'discard_oldest'", "", [917, 243, 116]),
    ("core = 3, max = 3, queue = 'hand_off'", "", [235, 217, 102]),
    ("core = 0, max = 3, queue = 'hand_off', keep_alive = 'zero'", "", [286, 234, 109]),
    ("core = 1, max = 3, queue = 'bounded 1', keep_alive = 'short'", "", [264, 312, 194]),
];

fn states(run: History) -> usize {
    let checker = Checker {
        budget: 10_000,
        ..Checker::new(Profile::Strict)
    };
    let report = checker.check(&run.header, &run.events).unwrap();
    assert_eq!(report.verdict, Verdict::Valid, "{}", run.header.pool);
    report.states
}

#[test]
fn a_long_history_needs_few_states() {
    for &(pool, options, ceilings) in CEILINGS {
        let run = long_run(pool, options);
        let plain = plainly(run.clone());
        let states = [run, plain.clone(), first_half(plain)].map(states);
        let is_within = (0..3).all(|nth| states[nth] <= ceilings[nth]);
        assert!(is_within, "{pool}: {states:?}");
    }
}

/// The run, retold so that some calls are made by clients that lose the processor for long, both
/// before the call has an effect and after.
fn with_stalled_callers(mut run: History) -> History {
    const STALL: usize = 20;
    let mut stalled = HashMap::new();
    let mut time_of = |(event, time): (&mut Event, usize)| match event {
        Event::Call {
            thread,
            op: Op::Execute(task),
        } if task.id % 7 == 0 && task.id < 60 => {
            stalled.insert(*thread, Thread::Client(10 + task.id));
            *thread = stalled[thread];
            time - STALL
        }
        Event::Return { thread, .. } if stalled.contains_key(thread) => {
            *thread = stalled.remove(thread).unwrap();
            time + STALL
        }
        _ => time,
    };
    let times: Vec<_> = run
        .events
        .iter_mut()
        .zip(STALL..)
        .map(&mut time_of)
        .collect();
    let mut timed: Vec<_> = times.into_iter().zip(run.events).collect();
    timed.sort_by_key(|&(time, _)| time);
    run.events = timed.into_iter().map(|(_, event)| event).collect();
    run
}

#[test]
fn so_does_one_with_stalled_callers_and_tasks_that_never_run() {
    for (policy, ceiling) in [("discard", 149), ("discard_oldest", 336)] {
        let pool = format!("core = 1, max = 1, queue = 'bounded 6', policy = '{policy}'");
        let states = states(with_stalled_callers(plainly(long_run(&pool, ""))));
        assert!(states <= ceiling, "{policy}: {states}");
    }
}
