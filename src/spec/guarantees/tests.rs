//! What the ledger forgets for the explorer's sake changes no verdict.

use super::{Breach, Ledger};
use crate::spec::{Config, Event, Header, Rule, TaskId, Thread};

const WORKER: Thread = Thread::Worker(0);

/// A call, with what happens before it returns.
fn call(op: &str, inside: &[Event], result: &str) -> Vec<Event> {
    let thread = Thread::Client(0);
    let (op, result) = (op.parse().unwrap(), result.parse().unwrap());
    [
        &[Event::Call { thread, op }],
        inside,
        &[Event::Return { thread, result }],
    ]
    .concat()
}

fn accept(op: &str) -> Vec<Event> {
    call(op, &[], "ok")
}

fn run(task: TaskId) -> Vec<Event> {
    let (thread, interrupted) = (WORKER, None);
    vec![
        Event::Start {
            thread,
            task,
            interrupted,
        },
        Event::Finish {
            thread,
            task,
            failed: false,
            interrupted,
        },
    ]
}

fn forgetful(parts: &[Vec<Event>]) -> Result<Ledger, Breach> {
    let mut ledger = Ledger::new(&Header::new(Config::new(1, 1), &[]));
    for event in parts.iter().flatten() {
        ledger.observe(event)?;
        ledger.forget_settled();
    }
    Ok(ledger)
}

#[test]
fn a_task_that_has_run_leaves_no_trace() {
    assert_eq!(forgetful(&[accept("execute t1"), run(1)]), forgetful(&[]));
}

#[test]
fn a_task_that_may_be_heard_of_again_is_kept() {
    let (thread, task, failed) = (WORKER, 1, true);
    let hook_fails = vec![
        Event::Before {
            thread,
            task,
            failed,
        },
        Event::Dropped { thread, task },
    ];
    forgetful(&[accept("execute t1 before_fails"), hook_fails]).unwrap();
    forgetful(&[accept("submit t1"), run(1), call("poll t1", &[], "done")]).unwrap();
    forgetful(&[accept("execute t1 period=short"), run(1), run(1)]).unwrap();
    forgetful(&[call("execute t1", &run(1), "ok")]).unwrap();
}

#[test]
fn a_second_run_and_a_run_out_of_turn_are_still_breaches() {
    let rule = |parts: &[Vec<Event>]| forgetful(parts).unwrap_err().rule;
    let [first, second] = ["execute t1", "execute t2"].map(accept);
    assert_eq!(rule(&[first.clone(), run(1), run(1)]), Rule::Gua1);
    assert_eq!(rule(&[first, second, run(2)]), Rule::Gua9);
}
