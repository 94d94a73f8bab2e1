//! The conformance cases that need no hold and no burst, with the results that the machine allows.

use serde_json::{Value, json};

use super::Abilities;
use super::generate::{deterministic, is_beyond_the_jdk};
use super::judge::{has_burst, without_expectations};
use super::protocol::Lengths;
use crate::spec::{self, Explorer, FORMAT_VERSION, Profile, Scenario, Step, Thread};

/// The cases as JSON, for a port that runs no Rust. `spec/oracle.md` describes the format.
///
/// `profile` is `strict` or `jdk`: the guarantees alone do not determine results.
pub fn vectors(profile: Profile) -> Value {
    let is_wanted = |scenario: &Scenario| {
        let has_holds = scenario
            .steps
            .iter()
            .any(|step| matches!(step, Step::Hold { .. }));
        !has_holds
            && !has_burst(scenario)
            && (profile != Profile::Jdk
                || !(is_beyond_the_jdk(&scenario.pool)
                    || Abilities::needed_by(scenario).has("huge")))
    };
    let scenarios = spec::examples()
        .into_iter()
        .chain(deterministic())
        .filter(is_wanted);
    let cases: Vec<Value> = scenarios
        .filter_map(|scenario| case(&scenario, profile))
        .collect();
    json!({
        "version": FORMAT_VERSION,
        "profile": profile,
        "short_ms": Lengths::USUAL.short_ms,
        "long_ms": Lengths::USUAL.long_ms,
        "cases": cases,
    })
}

/// `None` if the machine's runs of it are too many to list, or some of them never end.
fn case(scenario: &Scenario, profile: Profile) -> Option<Value> {
    const MAX_STATES: usize = 300_000;

    let explorer = Explorer {
        orders: true,
        max_states: MAX_STATES,
        ..Explorer::new(profile)
    };
    let found = explorer.explore(&without_expectations(scenario));
    let is_stuck = found
        .counterexamples
        .iter()
        .any(|it| matches!(it.flaw, spec::Flaw::Stuck(_)));
    if !found.complete || is_stuck {
        return None;
    }
    let mut results = found.results.iter();
    let steps = scenario.steps.iter().map(|step| match step {
        Step::Calls { lanes, wait } => {
            let calls = lanes[0].calls.iter().zip(&mut results);
            let calls: Vec<_> = calls
                .map(|(call, allowed)| json!({ "call": call.op, "allowed": allowed }))
                .collect();
            let (thread, host) = (Thread::Client(lanes[0].client), lanes[0].within);
            json!({ "do": "calls", "thread": thread, "in": host, "calls": calls, "wait": wait })
        }
        Step::Wait { client } => json!({ "do": "wait", "thread": Thread::Client(*client) }),
        Step::Release { task } => json!({ "do": "release", "task": task }),
        Step::Fail(fault) => json!({ "do": "fail", "fault": fault }),
        Step::Rest | Step::Expect { .. } => json!({ "do": "rest", "expire": false }),
        Step::Expire => json!({ "do": "rest", "expire": true }),
        Step::Hold { .. } | Step::Reach { .. } | Step::Resume { .. } => {
            unreachable!("it has no hold")
        }
    });
    Some(json!({
        "title": scenario.title,
        "rules": found.rules,
        "needs": Abilities::needed_by(scenario),
        "pool": scenario.pool,
        "steps": steps.collect::<Vec<_>>(),
        "start_orders": found.orders,
    }))
}
