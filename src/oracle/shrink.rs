//! Makes a failing scenario as small as it can be while it still fails.

use crate::spec::{Config, Lane, Op, Policy, Queue, Scenario, Span, Step, Task};

/// Tries smaller scenarios until `still_fails` accepts none of them.
pub(super) fn shrink<E>(
    mut scenario: Scenario,
    mut still_fails: impl FnMut(&Scenario) -> Result<bool, E>,
) -> Result<Scenario, E> {
    let (mut next, mut misses) = (0, 0);
    let mut candidates = smaller(&scenario);
    // Going on from the last success, not from the start, keeps the number of runs near linear.
    while misses < candidates.len() {
        next %= candidates.len();
        if still_fails(&candidates[next])? {
            scenario = candidates.swap_remove(next);
            candidates = smaller(&scenario);
            misses = 0;
        } else {
            next += 1;
            misses += 1;
        }
    }
    Ok(scenario)
}

/// The scenario with a rest after each call that a lone client makes and the script waits for.
pub(super) fn unhurried(scenario: &Scenario) -> Scenario {
    let slowly = |step: &Step| match step {
        Step::Calls { lanes, wait: true } if lanes.len() == 1 => (lanes[0].calls.iter())
            .map(|call| {
                vec![Lane {
                    calls: vec![call.clone()],
                    ..lanes[0]
                }]
            })
            .flat_map(|lanes| [Step::Calls { lanes, wait: true }, Step::Rest])
            .collect(),
        _ => vec![step.clone()],
    };
    let steps = scenario.steps.iter().flat_map(slowly).collect();
    Scenario {
        timed: scenario.timed,
        ..Scenario::new(scenario.pool, steps)
    }
}

/// Every valid scenario that is one simplification away, the boldest first.
fn smaller(scenario: &Scenario) -> Vec<Scenario> {
    let mut candidates = Vec::new();
    let mut offer = |change: &dyn Fn(&mut Scenario)| {
        let mut candidate = scenario.clone();
        change(&mut candidate);
        tidy(&mut candidate);
        let is_valid = candidate.pool.validate().is_ok() && candidate.validate().is_ok();
        if is_valid && candidate != *scenario && candidate.calls().next().is_some() {
            candidates.push(candidate);
        }
    };
    let length = scenario.steps.len();
    for kept in [length / 2, length * 3 / 4] {
        offer(&|it| it.steps.truncate(kept));
    }
    for index in (0..length)
        .rev()
        .filter(|&index| !sets_an_order(&scenario.steps, index))
    {
        offer(&|it| drop(it.steps.remove(index)));
    }
    for (index, step) in scenario.steps.iter().enumerate() {
        for (lane, calls) in step.lanes().iter().map(|lane| &lane.calls).enumerate() {
            for (position, call) in calls.iter().enumerate() {
                let removal = (calls.len() > 1 || step.lanes().len() > 1).then_some(None);
                for replacement in removal.into_iter().chain(simpler_calls(call.op).map(Some)) {
                    offer(&|it| {
                        if let Step::Calls { lanes, .. } = &mut it.steps[index] {
                            match replacement {
                                Some(op) => lanes[lane].calls[position].op = op,
                                None => drop(lanes[lane].calls.remove(position)),
                            }
                        }
                    });
                }
            }
        }
    }
    offer(&|it| {
        for step in &mut it.steps {
            if let Step::Calls { lanes, .. } = step {
                lanes.iter_mut().for_each(|lane| lane.within = None);
            }
        }
    });
    offer(&|it| it.timed = None);
    for pool in simpler_pools(scenario.pool) {
        offer(&|it| it.pool = pool);
    }
    candidates
}

/// Without a wait between two steps, a failure that came every time would come only by luck.
/// A resumption goes only with its hold.
fn sets_an_order(steps: &[Step], index: usize) -> bool {
    let rests = |step: &Step| matches!(step, Step::Rest | Step::Expire);
    let waits =
        rests(&steps[index]) || matches!(steps[index], Step::Reach { .. } | Step::Wait { .. });
    let is_only_rest = |neighbour: Option<&Step>| neighbour.is_some_and(|step| !rests(step));
    matches!(steps[index], Step::Resume { .. })
        || waits && is_only_rest(steps[..index].last()) && is_only_rest(steps.get(index + 1))
}

fn simpler_calls(op: Op) -> impl Iterator<Item = Op> {
    let plainer = op.submitted().into_iter().flat_map(|&task| {
        [
            Task {
                gated: false,
                interruptible: false,
                ..task
            },
            Task {
                interruptible: false,
                ..task
            },
            Task {
                fails: false,
                ..task
            },
            Task {
                before_fails: false,
                after_fails: false,
                ..task
            },
            Task {
                priority: 0,
                ..task
            },
        ]
    });
    let rebuild = if matches!(op, Op::Submit(_)) {
        Op::Submit
    } else {
        Op::Execute
    };
    let simpler: Vec<Op> = plainer.map(rebuild).collect();
    simpler.into_iter().filter(move |simpler| *simpler != op)
}

fn simpler_pools(pool: Config) -> [Config; 6] {
    [
        Config {
            policy: Policy::Abort,
            ..pool
        },
        Config {
            queue: Queue::Unbounded,
            ..pool
        },
        Config {
            core_timeout: false,
            ..pool
        },
        Config {
            keep_alive: Span::Long,
            ..pool
        },
        Config {
            max: pool.max - 1,
            ..pool
        },
        Config {
            core: pool.core.saturating_sub(1),
            max: pool.max - 1,
            ..pool
        },
    ]
}

/// Drops whatever refers to a task, hold or client that the scenario no longer has.
pub(super) fn tidy(scenario: &mut Scenario) {
    let (mut tasks, mut holds, mut clients) = (Vec::<Task>::new(), Vec::new(), Vec::new());
    scenario.steps.retain_mut(|step| match step {
        Step::Calls { lanes, .. } => {
            lanes.retain_mut(|lane| {
                lane.calls.retain(|call| {
                    tasks.extend(call.op.submitted());
                    call.op
                        .target()
                        .is_none_or(|id| tasks.iter().any(|task| task.id == id))
                });
                let is_known = |id| tasks.iter().any(|task| task.id == id);
                !lane.calls.is_empty() && lane.within.is_none_or(is_known)
            });
            clients.extend(lanes.iter().map(|lane| lane.client));
            !lanes.is_empty()
        }
        Step::Wait { client } => clients.contains(client),
        Step::Release { task: id } => tasks.iter().any(|task| task.id == *id && task.gated),
        Step::Hold { id, .. } => {
            holds.push(*id);
            true
        }
        Step::Reach { id } | Step::Resume { id } => holds.contains(id),
        _ => true,
    });
}
