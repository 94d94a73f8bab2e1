//! The scenarios that `conform` runs.

mod directed;
mod forced;
mod orders;
mod random;
mod timing;
mod windows;

pub(super) use directed::deterministic;
pub(super) use forced::forced_races;
pub(super) use orders::another_order;
pub(super) use random::random;
pub(super) use timing::timed;
pub(super) use windows::{Forcing, Windows};

use super::ability::Abilities;
use super::shrink::tidy;
use crate::spec::{Config, Policy, Scenario, Step};

/// The readings that show a pool's state at rest.
const READINGS: &str = "pool_size; active; queue; completed";
/// The rest of them.
const MORE_READINGS: &str = "largest; total; queued; is_shutdown; is_terminating; is_terminated";

/// A scenario being written.
#[derive(Clone)]
struct Script(Scenario);

impl Script {
    /// `pool` is `CORE MAX`, and then any queue, policy, keep-alive and flags, with commas between.
    fn new(pool: &str) -> Self {
        let mut parts = pool.split(", ");
        let sizes = parts
            .next()
            .and_then(|sizes| sizes.split_once(' '))
            .expect("two sizes");
        let [core, max] = [sizes.0, sizes.1].map(|size| size.parse().expect("a size"));
        let mut pool = Config::new(core, max);
        for part in parts {
            match part {
                "core_timeout" => pool.core_timeout = true,
                "scheduled" => pool = Config::scheduled(core),
                "cancel_delayed" => pool.cancel_delayed = true,
                "keep_periodic" => pool.keep_periodic = true,
                _ => (part.parse().map(|queue| pool.queue = queue))
                    .or_else(|_| part.parse().map(|policy| pool.policy = policy))
                    .or_else(|_| part.parse().map(|span| pool.keep_alive = span))
                    .expect("a setting"),
            }
        }
        Self::on(pool)
    }

    fn on(pool: Config) -> Self {
        Self(Scenario::new(pool, Vec::new()))
    }

    /// Adds steps, written with commas between them. `look` takes the readings at rest, and
    /// `release all` opens the gate of every task so far.
    fn then(&mut self, steps: &str) -> &mut Self {
        for step in steps
            .split(',')
            .map(str::trim)
            .filter(|step| !step.is_empty())
        {
            match step {
                "look" => drop(self.then("rest").then(READINGS)),
                "release all" => {
                    let releases = self
                        .unreleased()
                        .into_iter()
                        .map(|task| Step::Release { task });
                    self.0.steps.extend(releases);
                }
                _ => self.0.steps.push(
                    step.parse()
                        .unwrap_or_else(|cause| panic!("{step}: {cause}")),
                ),
            }
        }
        self
    }

    fn unreleased(&self) -> Vec<u32> {
        let tasks = self.0.calls().filter_map(|call| call.op.submitted());
        let gated = tasks.filter(|task| task.gated).map(|task| task.id);
        gated
            .filter(|&task| !self.0.steps.contains(&Step::Release { task }))
            .collect()
    }

    /// Lets everything finish and shuts the pool down, looking at it before and after. An earlier
    /// shutdown is judged before this one can make up for it.
    fn wind_down(&mut self) -> &mut Self {
        self.then(&format!(
            "expire, {READINGS}, release all, expire, {READINGS}; {MORE_READINGS}; shutdown, \
             expire, pool_size; await_termination zero"
        ))
    }

    /// The same with fewer readings, for scenarios that are run by the thousand.
    fn wind_down_briefly(&mut self) -> &mut Self {
        self.then("expire, pool_size; is_shutdown");
        if !self.unreleased().is_empty() {
            self.then("release all, expire");
        }
        self.then("completed; largest; shutdown &")
    }

    fn titled(&self, title: &str) -> Scenario {
        Scenario {
            title: title.to_owned(),
            ..self.0.clone()
        }
    }
}

/// Takes out of a scenario whatever the adapter cannot do. `None` if that leaves nothing to run.
pub(super) fn restrict(mut scenario: Scenario, can: &Abilities) -> Option<Scenario> {
    let pool = scenario.pool;
    scenario.steps.retain_mut(|step| {
        if let Step::Calls { lanes, .. } = step {
            lanes.retain(|lane| can.can_run(lane));
            lanes
                .iter_mut()
                .for_each(|lane| lane.calls.retain(|call| can.can_call(&pool, &call.op)));
        }
        can.can_take(&pool, step)
    });
    tidy(&mut scenario);
    (can.can_build(&pool) && scenario.calls().next().is_some()).then_some(scenario)
}

/// The `jdk` machine does not follow P01, in which discard-oldest recurses on a hand-off queue
/// until the stack runs out.
pub(super) fn is_beyond_the_jdk(pool: &Config) -> bool {
    pool.queue.is_hand_off() && pool.policy == Policy::DiscardOldest
}
