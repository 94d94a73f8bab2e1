//! Seeded random scenarios: walks of one call at a time, bursts, and races with two holds.

use fastrand::Rng;

use super::orders::force_an_order;
use super::windows::Windows;
use super::{MORE_READINGS, Script, is_beyond_the_jdk};
use crate::oracle::ability::Abilities;
use crate::spec::{Call, Config, Lane, Op, Policy, Queue, Scenario, Span, Step, Task};

/// A random scenario. It may ask for more than `can`, and is then to be restricted.
pub(in crate::oracle) fn random(can: &Abilities, windows: &Windows, rng: &mut Rng) -> Scenario {
    let kind = rng.u8(..8);
    if kind < 2
        && can.has("hold:any")
        && let Some(scenario) = windows.two_holds(rng)
    {
        return scenario;
    }
    if kind == 0 && can.has("elastic") {
        return retirements().titled("Tasks arrive as the only worker retires");
    }
    let script = Script::on(pool(can, rng));
    let mut walk = Walk {
        rng,
        can,
        script,
        tasks: Vec::new(),
        clients: 0,
    };
    (0..walk.rng.u8(0..6)).for_each(|_| walk.step());
    let title = if kind < 5 {
        (0..walk.rng.u8(3..10)).for_each(|_| walk.step());
        "A random walk"
    } else {
        walk.burst();
        "A burst"
    };
    let scenario = walk.script.wind_down().titled(title);
    if kind == 7 && can.has("hold:any") {
        force_an_order(&scenario, can, rng)
    } else {
        scenario
    }
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn pool(can: &Abilities, rng: &mut Rng) -> Config {
    use Queue::{Bounded, FairHandOff, HandOff, Lifo, Priority, Unbounded};
    let core = rng.u32(0..3);
    let mut pool = Config::new(core.max(1), core.max(1));
    if rng.u8(..10) == 0 && can.has("scheduled") {
        let has_policies = can.has("after_shutdown");
        let [cancel_delayed, keep_periodic] = [(); 2].map(|()| has_policies && rng.bool());
        return Config {
            cancel_delayed,
            keep_periodic,
            ..Config::scheduled(core)
        };
    }
    let mut change = |edit: &mut dyn FnMut(&mut Config)| {
        let mut edited = pool;
        edit(&mut edited);
        if edited.validate().is_ok() && can.can_build(&edited) && !is_beyond_the_jdk(&edited) {
            pool = edited;
        }
    };
    change(&mut |pool| (pool.core, pool.max) = (core, core + rng.u32(0..3)));
    let queues = [
        Unbounded,
        Unbounded,
        Bounded(1),
        Bounded(1),
        Bounded(2),
        HandOff,
        FairHandOff,
        Lifo,
        Priority,
    ];
    change(&mut |pool| pool.queue = pick(rng, &queues));
    change(&mut |pool| pool.policy = pick(rng, Policy::ALL));
    if can.has("elastic") {
        change(&mut |pool| {
            pool.keep_alive = pick(rng, &[Span::Zero, Span::Short, Span::Long, Span::Long])
        });
    }
    change(&mut |pool| pool.core_timeout = rng.u8(..5) == 0);
    pool
}

struct Walk<'a> {
    rng: &'a mut Rng,
    can: &'a Abilities,
    script: Script,
    /// The submissions so far.
    tasks: Vec<Op>,
    clients: u32,
}

impl Walk<'_> {
    fn one_in(&mut self, odds: u8, ability: &str) -> bool {
        self.rng.u8(..odds) == 0 && self.can.has(ability)
    }

    fn submission(&mut self) -> Op {
        let pool = self.script.0.pool;
        let mut task = Task::new(self.tasks.len() as u32 + 1);
        // The caller would wait at the gate of a task that it was given to run.
        task.gated = !self.one_in(3, "task:gated") && self.can.has("task:gated");
        task.gated &= pool.policy != Policy::CallerRuns || task.id <= pool.core;
        task.interruptible = task.gated && self.one_in(3, "task:interruptible");
        task.fails = self.one_in(6, "task:fails");
        task.before_fails = !pool.scheduled && self.one_in(30, "task:hook_fails");
        task.after_fails = !pool.scheduled && self.one_in(30, "task:hook_fails");
        if pool.queue == Queue::Priority {
            task.priority = self.rng.i16(0..3);
        }
        if pool.scheduled && self.can.has("task:delay") {
            task.delay = pick(self.rng, Span::ALL);
            // Only a gate or a panic lets a task of short period come to rest.
            let period = if task.gated && !task.interruptible || task.fails {
                Span::Short
            } else {
                Span::Long
            };
            task.period = (self.rng.u8(..3) == 0).then_some(period);
            task.fixed_delay = task.period.is_some() && self.rng.bool();
        }
        if !pool.scheduled && self.one_in(12, "task:block") {
            task.block = Some(pick(self.rng, &[Span::Zero, Span::Short]));
        }
        let op = if pool.scheduled || self.one_in(3, "submit") {
            Op::Submit(task)
        } else {
            Op::Execute(task)
        };
        self.tasks.push(op);
        op
    }

    /// A call that may be about any of the first `known` tasks.
    fn call(&mut self, known: usize) -> Op {
        let earlier = self.rng.choice(&self.tasks[..known]).copied();
        let size = self.rng.u32(0..4);
        let span = pick(self.rng, Span::ALL);
        let policy = pick(self.rng, Policy::ALL);
        let op = match (self.rng.u8(..36), earlier) {
            (0 | 1, _) => Op::Shutdown,
            (2, _) => Op::ShutdownNow,
            (3 | 4, _) => Op::SetCore { size },
            (5 | 6, _) => Op::SetMax { size },
            (7, _) => Op::SetKeepAlive { keep_alive: span },
            (8, _) => Op::SetCoreTimeout { allow: size > 0 },
            (9, _) if !self.script.0.pool.queue.is_hand_off() && policy != Policy::CallerRuns => {
                Op::SetPolicy { policy }
            }
            (10, _) => pick(self.rng, &[Op::Prestart, Op::PrestartAll]),
            (11, _) => Op::AwaitTermination {
                timeout: Span::Zero,
            },
            (12, _) => Op::Purge,
            (13, Some(Op::Execute(task) | Op::Submit(task))) => Op::Remove { task: task.id },
            (14..18, Some(Op::Submit(task))) => Op::Cancel { task: task.id },
            (18..20, Some(Op::Submit(task))) => Op::Poll { task: task.id },
            (20, _) => pick(
                self.rng,
                &[Op::PoolSize, Op::Completed, Op::Largest, Op::IsTerminated],
            ),
            _ => return self.submission(),
        };
        let pool = self.script.0.pool;
        // Resizing a scheduled pool means different things in the JDK and in a pool with a maximum.
        let is_meaningful = !pool.scheduled
            || op.target().is_some()
            || matches!(op, Op::Shutdown | Op::ShutdownNow);
        if is_meaningful && self.can.can_call(&pool, &op) {
            op
        } else {
            self.submission()
        }
    }

    fn release(&mut self) {
        let task = self.rng.choice(self.script.unreleased());
        self.script
            .0
            .steps
            .extend(task.map(|task| Step::Release { task }));
    }

    fn step(&mut self) {
        match self.rng.u8(..24) {
            0..5 => self.release(),
            5 if !self.script.0.pool.scheduled => {
                self.script.then(pick(
                    self.rng,
                    &[
                        "fail factory",
                        "fail spawn",
                        "fail factory_panic",
                        "fail terminated_hook",
                    ],
                ));
            }
            6 => {
                self.clients += 1;
                self.script
                    .then(&format!("c{}: await_termination long &", 10 + self.clients));
            }
            _ => {
                let op = self.call(self.tasks.len());
                self.script.0.steps.push(Step::call(0, op));
                if self.one_in(6, "task:calls") {
                    self.move_last_call_into_a_task();
                }
            }
        }
        let pause = pick(
            self.rng,
            &[
                "rest",
                "rest",
                "rest",
                "look",
                "look",
                "expire",
                "expire, look",
            ],
        );
        self.script.then(pause);
        if self.rng.u8(..8) == 0 {
            self.script.then(MORE_READINGS);
        }
    }

    /// The call may then never be made, so it is not one that later steps can refer to.
    fn move_last_call_into_a_task(&mut self) {
        let mut moved = self.script.0.clone();
        if let Some(Step::Calls { lanes, .. }) = moved.steps.last_mut()
            && lanes[0].calls[0].op.submitted().is_none()
        {
            lanes[0].within = self.rng.choice(self.script.unreleased());
        }
        if moved.validate().is_ok() {
            self.script.0 = moved;
        }
    }

    fn burst(&mut self) {
        let known = self.tasks.len();
        (0..self.rng.u8(0..3)).for_each(|_| self.release());
        let clients = if self.can.has("clients") {
            1..self.rng.u32(3..5)
        } else {
            0..1
        };
        let lanes = clients.map(|client| {
            let calls = (0..self.rng.u8(1..4)).map(|_| Call {
                op: self.call(known),
                expect: None,
            });
            Lane {
                client,
                within: None,
                calls: calls.collect(),
            }
        });
        let lanes = lanes.collect();
        self.script.0.steps.push(Step::Calls { lanes, wait: true });
    }
}

/// For a pool that cannot be held: many chances for a task to arrive just as its worker gives up.
fn retirements() -> Script {
    let mut script = Script::new("0 1, zero");
    for task in (1..20).step_by(2) {
        let next = task + 1;
        script.then(&format!(
            "execute t{task} gated, rest, release t{task}, execute t{next}, expire"
        ));
    }
    script
}
