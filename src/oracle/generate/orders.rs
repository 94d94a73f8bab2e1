//! Rewrites a scenario so that holds force one of the orders in which its threads might run.

use fastrand::Rng;

use super::random::pick;
use super::{Script, restrict};
use crate::oracle::ability::Abilities;
use crate::oracle::judge::{has_burst, without_expectations};
use crate::spec::{Lane, Op, Point, Scenario, Span, Step, Thread};

/// `None` if neither a burst nor a hold can make one run differ from the next.
pub(in crate::oracle) fn another_order(
    scenario: &Scenario,
    can: &Abilities,
    rng: &mut Rng,
) -> Option<Scenario> {
    let scenario = with_long_periods(without_expectations(scenario));
    match (has_burst(&scenario), can.has("hold:any"), rng.u8(..6)) {
        (true, _, 0) => Some(scenario),
        (true, _, 1) | (true, false, _) => Some(force_an_order(&scenario, can, rng)),
        (_, true, _) => restrict(hold_at_random(&scenario, rng), can),
        (false, false, _) => None,
    }
}

/// An order is forced with rests, and a task that repeats freely would never allow one.
fn with_long_periods(mut scenario: Scenario) -> Scenario {
    for call in scenario.calls_mut() {
        if let Op::Execute(task) | Op::Submit(task) = &mut call.op
            && !task.gated
        {
            task.period = task.period.and(Some(Span::Long));
        }
    }
    scenario
}

/// Early places are the likeliest to be reached.
pub(super) fn skip(rng: &mut Rng) -> u32 {
    let most = pick(rng, &[4, 8, 16]);
    rng.u32(..most)
}

/// Makes the calls one at a time, and in place of the scenario's own holds sets one or two anywhere.
fn hold_at_random(scenario: &Scenario, rng: &mut Rng) -> Scenario {
    let mut actions = Vec::new();
    for step in &scenario.steps {
        match step {
            Step::Calls { lanes, .. } => actions.extend(in_turn(lanes.clone(), rng)),
            Step::Release { .. } | Step::Fail(_) => actions.push(step.clone()),
            _ => {}
        }
    }
    for id in 1..=rng.u32(1..=2) {
        let from = rng.usize(..actions.len());
        let client = actions[from]
            .lanes()
            .first()
            .map(|lane| Thread::Client(lane.client));
        let thread = pick(rng, &[client, Some(Thread::Worker(0))]);
        actions.insert(rng.usize(from + 1..=actions.len()), Step::Resume { id });
        actions.insert(from, Step::hold(id, Point::Any, thread, skip(rng)));
    }
    let mut script = Script(Scenario {
        steps: Vec::new(),
        ..scenario.clone()
    });
    for action in actions {
        let moves_threads = !matches!(action, Step::Hold { .. } | Step::Fail(_));
        script.0.steps.push(action);
        script.0.steps.extend(moves_threads.then_some(Step::Expire));
    }
    script.then("c9: largest");
    script.0
}

/// A step for each call, with the lanes merged at random.
fn in_turn(mut lanes: Vec<Lane>, rng: &mut Rng) -> Vec<Step> {
    let mut steps = Vec::new();
    while let Some(lane) = rng.choice(&mut lanes) {
        let calls = vec![lane.calls.remove(0)];
        steps.push(Step::Calls {
            lanes: vec![Lane { calls, ..*lane }],
            wait: false,
        });
        lanes.retain(|lane| !lane.calls.is_empty());
    }
    steps
}

/// Turns each burst into one of its orders: the lanes start in turn, and some are held on the way
/// until all have started.
pub(super) fn force_an_order(scenario: &Scenario, can: &Abilities, rng: &mut Rng) -> Scenario {
    let points: Vec<Point> = Point::ALL
        .iter()
        .copied()
        .filter(|point| can.has(&format!("hold:{point}")))
        .collect();
    let mut forced = Scenario {
        steps: Vec::new(),
        ..scenario.clone()
    };
    let used = scenario.steps.iter().filter_map(|step| match step {
        Step::Hold { id, .. } => Some(*id),
        _ => None,
    });
    let mut id = used.max().unwrap_or(0);
    for step in &scenario.steps {
        let mut lanes = step.lanes().to_vec();
        if lanes.len() < 2 || points.is_empty() {
            forced.steps.push(step.clone());
            continue;
        }
        rng.shuffle(&mut lanes);
        let mut resumptions = Vec::new();
        for lane in lanes {
            if resumptions.is_empty() || rng.u8(..3) == 0 {
                id = id.wrapping_add(1);
                let is_fine = points.contains(&Point::Any);
                let (point, skip) = if is_fine {
                    (Point::Any, skip(rng))
                } else {
                    (pick(rng, &points), 0)
                };
                let thread = (is_fine && rng.bool()).then_some(Thread::Client(lane.client));
                forced.steps.push(Step::hold(id, point, thread, skip));
                resumptions.push([Step::Resume { id }, Step::Rest]);
            }
            forced.steps.extend([
                Step::Calls {
                    lanes: vec![lane],
                    wait: false,
                },
                Step::Expire,
            ]);
        }
        rng.shuffle(&mut resumptions);
        forced.steps.extend(resumptions.into_iter().flatten());
    }
    // A lane may be about a task that another lane submits, and now come before it.
    if forced.validate().is_ok() {
        forced
    } else {
        scenario.clone()
    }
}
