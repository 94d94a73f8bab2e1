//! The states of rest from which races begin, and the actions that can be taken in each.

use rustc_hash::FxHashSet;

use super::IsPossible;
use super::stepper::{HELD, RIVAL, Stepper, Threads};
use crate::spec::machine::{Detail, Machine};
use crate::spec::{Config, Op, Policy, Queue, Repairs, Scenario, Span, Step, TaskId};

/// Enough for three workers, or for two and a backlog.
const MAX_TASKS: usize = 3;
/// The kind of rival that only keeps the main lock for a while.
pub(super) const LOCK: &str = "lock";

/// The simplest come first, and are preferred.
pub(super) fn pools() -> Vec<Config> {
    use Queue::{Bounded, HandOff, Unbounded};
    let pool = |(core, max), queue, keep_alive| Config {
        queue,
        keep_alive,
        ..Config::new(core, max)
    };
    let mut pools = Vec::new();
    for (queue, sizes) in [
        (Unbounded, &[(1, 1), (2, 2), (1, 2), (0, 1), (3, 3)][..]),
        (Bounded(1), &[(1, 1), (1, 2)]),
        (HandOff, &[(1, 2), (0, 2)]),
    ] {
        for &(core, max) in sizes {
            pools.push(pool((core, max), queue, Span::Long));
            pools.extend((core < max).then(|| pool((core, max), queue, Span::Zero)));
        }
    }
    pools.extend([(1, 1), (2, 2)].map(|sizes| Config {
        core_timeout: true,
        ..pool(sizes, Unbounded, Span::Short)
    }));
    pools.extend(
        [Policy::CallerRuns, Policy::DiscardOldest].map(|policy| Config {
            policy,
            ..pool((1, 1), Bounded(1), Span::Long)
        }),
    );
    pools.extend([pool((1, 1), Unbounded, Span::Short), Config::scheduled(1)]);
    pools
}

/// What a client, or whoever opens the gates, does in a race.
pub(super) struct Action {
    pub kind: &'static str,
    pub steps: Vec<Step>,
}

impl Action {
    /// Its steps, less the gates that `other` has opened.
    pub fn apart_from(&self, other: &Self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| !other.steps.contains(step))
    }
}

pub(super) struct Situation {
    pub script: Scenario,
    /// Those that can be held, and the rivals.
    pub actions: [Vec<Action>; 2],
    machine: Machine,
    threads: Threads,
}

/// Each distinct state of rest that a few tasks, and then perhaps one more step, lead to.
pub(super) fn reachable(
    pool: Config,
    repairs: Repairs,
    is_possible: IsPossible<'_>,
) -> Vec<Situation> {
    let mut seen = FxHashSet::default();
    let mut situations = Vec::new();
    let mut add = |situations: &mut Vec<_>, steps: Vec<Step>| {
        if steps.iter().all(|step| is_possible(&pool, step)) {
            let situation = Situation::new(Scenario::new(pool, steps), repairs, is_possible);
            if seen.insert(situation.stepper().outline()) {
                situations.push(situation);
            }
        }
    };
    add(&mut situations, Vec::new());
    let mut next = 0;
    while let Some(script) = situations.get(next).map(|it| it.script.clone()) {
        next += 1;
        let tasks = script.steps.len();
        let is_open = script
            .calls()
            .filter_map(|call| call.op.submitted())
            .count()
            == tasks;
        let submissions =
            ["gated", "", "gated fails"].map(|options| format!("execute t{} {options}", tasks + 1));
        let with_handle = [format!("submit t{} gated interruptible", tasks + 1)];
        let periodic = [format!("submit t{} gated period=long", tasks + 1)];
        let endings = ["shutdown", "fail factory", "set_core 1; set_max 1"].map(str::to_owned);
        let further = (submissions.iter().filter(|_| tasks < MAX_TASKS))
            .chain(with_handle.iter().filter(|_| pool.max == 1 && tasks < 2))
            .chain(periodic.iter().filter(|_| pool.scheduled && tasks == 0))
            .chain(&endings[..if pool.scheduled { 1 } else { endings.len() }]);
        for step in further.filter(|_| is_open) {
            add(&mut situations, [&script.steps[..], &parse(step)].concat());
        }
    }
    situations
}

fn parse(steps: &str) -> Vec<Step> {
    let parsed = steps.split(',').map(str::parse);
    parsed
        .collect::<Result<_, _>>()
        .expect("these steps are well formed")
}

impl Situation {
    fn new(script: Scenario, repairs: Repairs, is_possible: IsPossible<'_>) -> Self {
        let machine_for = |more: &[&Action]| {
            let steps = script
                .steps
                .iter()
                .chain(more.iter().flat_map(|it| &it.steps));
            let calls = steps.flat_map(Step::lanes).flat_map(|lane| &lane.calls);
            // Without the setters, a read of the settings is private: no hold can come before one.
            let ops = calls
                .map(|call| &call.op)
                .filter(|op| op.submitted().is_some() || op.target().is_some());
            let detail = Detail {
                holds: true,
                wake_ups: true,
                ..Detail::default()
            };
            Machine::new(script.pool, repairs, detail, &[], ops)
        };
        let machine = machine_for(&[]);
        let at_rest = script
            .steps
            .iter()
            .fold(Stepper::new(&machine), |stepper, step| {
                stepper
                    .beginning(&Action {
                        kind: "",
                        steps: vec![step.clone()],
                    })
                    .settled()
            });
        let actions = [HELD, RIVAL].map(|role| {
            let mut actions = actions(&script, &at_rest, role);
            actions.retain(|it| it.steps.iter().all(|step| is_possible(&script.pool, step)));
            actions
        });
        Self {
            machine: machine_for(&actions.iter().flatten().collect::<Vec<_>>()),
            threads: at_rest.into_threads(),
            actions,
            script,
        }
    }

    pub fn stepper(&self) -> Stepper<'_> {
        Stepper::resuming(&self.machine, self.threads.clone())
    }
}

fn actions(script: &Scenario, at_rest: &Stepper<'_>, role: usize) -> Vec<Action> {
    let client = role + 1;
    let has_handle = |&task: &TaskId| {
        script
            .calls()
            .any(|call| matches!(call.op, Op::Submit(it) if it.id == task))
    };
    let (running, queued) = (at_rest.running(), at_rest.queued());
    let mut calls = vec![
        ("execute", format!("execute t{client}0 gated")),
        ("shutdown", "shutdown".to_owned()),
        ("shutdown_now", "shutdown_now".to_owned()),
    ];
    if role == RIVAL {
        calls.push(("last task", format!("execute t{client}0; shutdown")));
    }
    calls.extend(
        running
            .iter()
            .copied()
            .find(has_handle)
            .map(|task| ("cancel", format!("cancel t{task}"))),
    );
    calls.extend(queued.last().map(|task| match has_handle(task) {
        true => ("purge", format!("cancel t{task}; purge")),
        false => ("remove", format!("remove t{task}")),
    }));
    if !script.pool.scheduled {
        let (core, max) = at_rest.sizes();
        calls.extend((role == HELD).then(|| ("prestart", "prestart".to_owned())));
        // One call each, since a second would make up for a wake-up that the first has lost.
        let sheds = match script.pool.keep_alive {
            Span::Long => (at_rest.workers() > core).then_some("set_keep_alive short"),
            Span::Short => (!script.pool.core_timeout).then_some("set_core_timeout true"),
            Span::Zero => (core > 0).then_some("set_core 0"),
        };
        calls.extend(
            sheds
                .filter(|_| role == HELD)
                .map(|call| ("shed", call.to_owned())),
        );
        calls.extend((core < max).then(|| ("raise core", format!("set_core {max}"))));
        calls.extend((max > 1).then(|| ("lower sizes", "set_core 1; set_max 1".to_owned())));
    }
    let calls = calls
        .into_iter()
        .map(|(kind, calls)| (kind, format!("c{client}: {calls} &")));

    let releases: Vec<_> = running
        .iter()
        .map(|task| format!("release t{task}"))
        .collect();
    let all = (role == RIVAL && releases.len() > 1).then(|| releases.join(","));
    let releases = releases
        .into_iter()
        .chain(all)
        .map(|steps| ("release", steps));
    // A reading that is stopped halfway has the main lock, which the held thread then finds taken.
    let locking = (role == RIVAL).then(|| (LOCK, "hold h2 any c2, c2: pool_size &".to_owned()));
    calls
        .chain(releases)
        .chain(locking)
        .map(|(kind, steps)| Action {
            kind,
            steps: parse(&steps),
        })
        .collect()
}
