//! What an adapter says that it can do, and what a scenario needs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::spec::{Config, Fault, Lane, Op, Point, Policy, Queue, Scenario, Span, Step, Task};

/// The abilities that are not a policy, a fault or a hold. `spec/protocol.md` defines them.
const WORDS: &str = "execute submit cancel poll join remove purge shutdown shutdown_now \
    await_termination prestart prestart_all set_core set_max set_sizes set_keep_alive \
    set_core_timeout set_policy is_shutdown is_terminated is_terminating has_keep_alive \
    core_timeout misuse core_size max_size pool_size largest active completed total queued queue \
    clients elastic huge timed scheduled after_shutdown scheduled_in_full \
    task:gated task:interruptible task:fails task:hook_fails task:block task:delay task:calls \
    queue:bounded queue:hand_off queue:fair_hand_off queue:lifo queue:priority queue:delay";

/// All that a scheduled pool is asked, unless it declares `scheduled_in_full`.
const SCHEDULED_CALLS: &str = "execute submit cancel poll join shutdown shutdown_now \
    await_termination set_core is_shutdown is_terminating is_terminated \
    pool_size largest active completed total queued queue";

const READINGS: &str = "poll await_termination is_shutdown is_terminating is_terminated \
    has_keep_alive core_timeout core_size max_size pool_size largest active completed total \
    queued queue";

/// A pool may start all its threads at once, so a larger one is built only on request.
const MAX_ORDINARY_SIZE: u32 = 1024;

/// A set of words such as `shutdown_now`, `queue:bounded` or `hold:factory`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Abilities(BTreeSet<String>);

impl Abilities {
    /// Every ability that the protocol defines.
    pub fn all() -> Self {
        let words = WORDS.split_whitespace().map(str::to_owned);
        let policies = Policy::ALL.iter().flat_map(|&policy| policy_needs(policy));
        let faults = Fault::ALL.iter().map(|fault| format!("fault:{fault}"));
        let holds = Point::ALL.iter().map(|point| format!("hold:{point}"));
        Self(words.chain(policies).chain(faults).chain(holds).collect())
    }

    /// The words, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Those of `wanted` that are not here.
    pub(super) fn lacks(&self, wanted: &Self) -> Vec<String> {
        wanted.0.difference(&self.0).cloned().collect()
    }

    /// Whether `scenario` can be run, if need be without its readings and its shutdown.
    pub(super) fn suffice_for(&self, scenario: &Scenario) -> bool {
        let is_dispensable =
            |word: &String| word == "shutdown" || READINGS.split_whitespace().any(|it| it == word);
        self.lacks(&Self::needed_by(scenario))
            .iter()
            .all(is_dispensable)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    pub(super) fn can_build(&self, pool: &Config) -> bool {
        pool_needs(pool).iter().all(|word| self.has(word))
    }

    pub(super) fn can_call(&self, pool: &Config, op: &Op) -> bool {
        op_needs(pool, op).iter().all(|word| self.has(word))
    }

    pub(super) fn can_run(&self, lane: &Lane) -> bool {
        lane_needs(lane).iter().all(|word| self.has(word))
    }

    pub(super) fn can_take(&self, pool: &Config, step: &Step) -> bool {
        step_needs(pool, step).iter().all(|word| self.has(word))
    }

    /// What it takes to run `scenario`.
    pub fn needed_by(scenario: &Scenario) -> Self {
        let steps = scenario
            .steps
            .iter()
            .flat_map(|step| step_needs(&scenario.pool, step));
        let timed = those_needed([(scenario.timed.is_some(), "timed")]);
        Self(
            steps
                .chain(pool_needs(&scenario.pool))
                .chain(timed)
                .collect(),
        )
    }
}

impl TryFrom<Vec<String>> for Abilities {
    type Error = String;

    fn try_from(words: Vec<String>) -> Result<Self, String> {
        let abilities = Self(words.into_iter().collect());
        match Self::all().lacks(&abilities).first() {
            Some(unknown) => {
                let known = Self::all().iter().collect::<Vec<_>>().join(", ");
                Err(format!("{unknown:?} is not an ability: expected {known}"))
            }
            None => Ok(abilities),
        }
    }
}

fn first_word(value: &impl ToString) -> String {
    let mut text = value.to_string();
    text.truncate(text.find(' ').unwrap_or(text.len()));
    text
}

fn those_needed<const N: usize>(words: [(bool, &str); N]) -> Vec<String> {
    let needed = words.into_iter().filter(|(needed, _)| *needed);
    needed.map(|(_, word)| word.to_owned()).collect()
}

fn policy_needs(policy: Policy) -> Vec<String> {
    those_needed([(policy != Policy::Abort, &format!("policy:{policy}"))])
}

fn pool_needs(pool: &Config) -> Vec<String> {
    let has_own_queue = pool.queue != Queue::Unbounded && !pool.scheduled;
    let mut needs = those_needed([
        (pool.core != pool.max && !pool.scheduled, "elastic"),
        (pool.max > MAX_ORDINARY_SIZE, "huge"),
        (pool.core_timeout, "set_core_timeout"),
        (pool.scheduled, "scheduled"),
        (
            pool.scheduled && pool.policy != Policy::Abort,
            "scheduled_in_full",
        ),
        (pool.cancel_delayed || pool.keep_periodic, "after_shutdown"),
        (has_own_queue, &format!("queue:{}", first_word(&pool.queue))),
    ]);
    needs.extend(policy_needs(pool.policy));
    needs
}

fn task_needs(task: &Task) -> Vec<String> {
    those_needed([
        (task.gated, "task:gated"),
        (task.interruptible, "task:interruptible"),
        (task.fails, "task:fails"),
        (task.before_fails || task.after_fails, "task:hook_fails"),
        (task.block.is_some(), "task:block"),
        (task.delay != Span::Zero, "task:delay"),
    ])
}

fn op_needs(pool: &Config, op: &Op) -> Vec<String> {
    let mut needs = match op {
        Op::Execute(task) | Op::Submit(task) => task_needs(task),
        Op::SetPolicy { policy } => policy_needs(*policy),
        _ => Vec::new(),
    };
    let name = first_word(op);
    let is_unusual = pool.scheduled && !SCHEDULED_CALLS.split_whitespace().any(|call| call == name);
    needs.extend(those_needed([
        (true, &name),
        (is_unusual, "scheduled_in_full"),
    ]));
    needs
}

fn lane_needs(lane: &Lane) -> Vec<String> {
    those_needed([
        (lane.client != 0, "clients"),
        (lane.within.is_some(), "task:calls"),
    ])
}

fn step_needs(pool: &Config, step: &Step) -> Vec<String> {
    match step {
        Step::Calls { lanes, .. } => {
            let mut needs: Vec<_> = lanes.iter().flat_map(lane_needs).collect();
            let calls = lanes.iter().flat_map(|lane| &lane.calls);
            needs.extend(calls.flat_map(|call| op_needs(pool, &call.op)));
            needs
        }
        Step::Hold { point, .. } => vec![format!("hold:{point}")],
        Step::Fail(fault) => vec![format!("fault:{fault}")],
        _ => Vec::new(),
    }
}
