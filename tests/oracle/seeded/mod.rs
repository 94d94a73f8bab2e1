//! A JDK-style pool with bugs to switch on, and its adapter.

mod bugs;
mod pool;
mod queue;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use poolspec::oracle::{Hello, Probe, Subject, Target};
use poolspec::spec::{self, Config, Op, Outcome, Reported, Status};

pub use bugs::{Bug, PLAIN, RACES};
use pool::{Pool, SHUTDOWN, Settings, TERMINATED, TIDYING};
use queue::Queue;

const ABILITIES: &str = "execute remove shutdown shutdown_now prestart set_core set_max \
    is_shutdown is_terminated pool_size largest completed queue clients elastic timed \
    task:gated task:interruptible task:fails task:hook_fails task:calls queue:bounded \
    policy:caller_runs policy:discard policy:discard_oldest fault:factory fault:terminated_hook \
    hold:any hold:factory hold:thread_start hold:before_offer hold:before_take hold:before_poll \
    hold:expired";

pub fn target(bug: Option<Bug>) -> Target {
    use Reported::{Factory, Hooks, Terminated, ThreadExit, ThreadStart};
    let hello = Hello::new(
        "the seeded pool",
        ABILITIES,
        &[Factory, ThreadStart, ThreadExit, Hooks, Terminated],
    );
    Target::in_process(hello, move |config, probe| Adapter::new(bug, config, probe))
}

struct Adapter(Arc<Pool>);

impl Adapter {
    fn new(bug: Option<Bug>, config: &Config, probe: Probe) -> Self {
        let capacity = match config.queue {
            spec::Queue::Bounded(capacity) => capacity as usize,
            _ => usize::MAX,
        };
        let Config {
            core,
            max,
            core_timeout,
            policy,
            ..
        } = *config;
        Self(Arc::new(Pool {
            bug,
            queue: Queue::new(capacity, probe.clone()),
            probe: probe.clone(),
            ctl: 0.into(),
            settings: Mutex::new(Settings {
                core,
                max,
                core_timeout,
                policy,
                keep_alive: probe.duration(config.keep_alive),
            }),
            roster: Mutex::default(),
        }))
    }
}

impl Subject for Adapter {
    fn call(&self, op: Op) -> Outcome {
        let pool = &self.0;
        let ok_or = |ok, otherwise| if ok { Status::Ok } else { otherwise }.into();
        match op {
            Op::Execute(task) => ok_or(pool.execute(task.id), Status::Rejected),
            Op::Remove { task } => Outcome::Bool(pool.remove(task)),
            Op::Shutdown => {
                pool.shutdown();
                Status::Ok.into()
            }
            Op::ShutdownNow => Outcome::Tasks(pool.shutdown_now()),
            Op::Prestart => Outcome::Bool(pool.add_worker(None, true)),
            Op::SetCore { size } => ok_or(pool.set_core(size), Status::Invalid),
            Op::SetMax { size } => ok_or(pool.set_max(size), Status::Invalid),
            Op::IsShutdown => Outcome::Bool(pool.load() >= SHUTDOWN),
            Op::IsTerminated => Outcome::Bool(pool.load() >= TERMINATED),
            Op::PoolSize => {
                let roster = pool.roster();
                let is_over =
                    pool.load() >= TIDYING && !pool.has(Bug::LeaverCountedAfterTermination);
                Outcome::Count(if is_over {
                    0
                } else {
                    roster.workers.len() as u32
                })
            }
            Op::Largest => Outcome::Count(pool.roster().largest as u32),
            Op::Completed => {
                let roster = pool.roster();
                let live: u32 = roster
                    .workers
                    .iter()
                    .map(|worker| worker.completed.load(SeqCst))
                    .sum();
                Outcome::Count(roster.completed + live)
            }
            Op::Queue => Outcome::Tasks(pool.queue.snapshot()),
            _ => unreachable!("{op} is not declared"),
        }
    }

    fn dispose(&self) {
        self.0.shutdown_now();
    }
}
