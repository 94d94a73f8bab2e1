//! The small configurations that `poolspec explore` goes through when it is given no scenario.

use crate::spec::{Config, Policy, Queue, Scenario, Span};

const SIZES: [(u32, u32); 8] = [
    (0, 1),
    (1, 1),
    (0, 2),
    (1, 2),
    (2, 2),
    (0, 3),
    (1, 3),
    (2, 3),
];

const SHUTDOWNS: [&str; 3] = [
    "c4: shutdown",
    "c4: shutdown_now",
    "c4: shutdown | c5: shutdown_now",
];

/// The scenarios of a sweep. Each unit of `width` above 1 adds a task to most of them; the heaviest
/// get their first at width 3.
pub fn sweep(width: u32) -> Vec<Scenario> {
    let mut sweep = Sweep {
        width,
        scenarios: Vec::new(),
    };
    sweep.admission();
    sweep.saturation();
    sweep.setters();
    sweep.crashes();
    sweep.three_submitters();
    sweep.thread_failures();
    sweep.handles();
    sweep.back_pressure();
    sweep.timers();
    sweep.scenarios
}

struct Sweep {
    width: u32,
    scenarios: Vec<Scenario>,
}

/// Every pool of these sizes and queues, whose spare workers may time out at any moment.
fn pools(sizes: &[(u32, u32)], queues: &[Queue]) -> Vec<Config> {
    let with_queues = |&(core, max)| {
        queues.iter().map(move |&queue| Config {
            queue,
            keep_alive: Span::Short,
            ..Config::new(core, max)
        })
    };
    sizes.iter().flat_map(with_queues).collect()
}

/// Whether `step` races a plain shutdown with a backlog so widely that one more task, which gives
/// some 50 times the states, would leave the search unfinished.
fn is_heavy(pool: Config, step: &str) -> bool {
    let is_wide = match step.split('|').count() {
        ..3 => pool.core == 0,
        3 => pool.scheduled || (pool.core, pool.max) != (1, 1),
        _ => true,
    };
    is_wide && !pool.queue.is_hand_off() && step.split(' ').any(|word| word == "shutdown")
}

impl Sweep {
    /// In `steps`, `+` stands for the further submissions of a wider sweep.
    fn add(&mut self, family: &str, pool: Config, steps: &[&str]) {
        let lag = u32::from(steps.iter().any(|step| is_heavy(pool, step)));
        let more: String = (1..self.width.saturating_sub(lag))
            .map(|extra| format!("; execute t{}", 10 + extra))
            .collect();
        let parse = |step: &&str| {
            step.replace('+', &more)
                .parse()
                .expect("the sweep's steps are well formed")
        };
        let title = format!("{family}: {pool}");
        self.scenarios.push(Scenario {
            title,
            ..Scenario::new(pool, steps.iter().map(parse).collect())
        });
    }

    fn against(
        &mut self,
        family: &str,
        pool: Config,
        before: &[&str],
        submitters: &str,
        rivals: &[&str],
    ) {
        for rival in rivals {
            self.add(
                family,
                pool,
                &[before, &[&format!("{submitters} | {rival}")]].concat(),
            );
        }
    }

    fn admission(&mut self) {
        use Queue::{Bounded, FairHandOff, HandOff, Lifo, Priority, Unbounded};
        let two = "c1: execute t1+ | c2: execute t2 priority=1";
        for pool in pools(
            &SIZES,
            &[Unbounded, Bounded(1), HandOff, FairHandOff, Lifo, Priority],
        ) {
            self.against("admission", pool, &[], two, &SHUTDOWNS[..2]);
            let is_cheap = pool.queue.is_hand_off() || pool.queue.is_fifo() && pool.core > 0;
            if is_cheap || self.width > 1 {
                self.against("admission", self.tamed(pool), &[], two, &SHUTDOWNS[2..]);
            }
        }
        for pool in pools(&SIZES[..5], &[Unbounded, Bounded(1)]) {
            let pool = Config {
                core_timeout: true,
                ..pool
            };
            self.against("core time-out", pool, &[], two, &SHUTDOWNS[..2]);
            self.add(
                "core time-out",
                pool,
                &["execute t1 gated; execute t2; execute t3+"],
            );
            self.add(
                "core time-out",
                pool,
                &["execute t1; execute t2; execute t3+"],
            );
        }
    }

    /// The narrowest sweep leaves time-outs out of its largest scenarios.
    fn tamed(&self, pool: Config) -> Config {
        let keep_alive = if self.width == 1 {
            Span::Long
        } else {
            pool.keep_alive
        };
        Config { keep_alive, ..pool }
    }

    fn saturation(&mut self) {
        for pool in pools(&SIZES[..5], &[Queue::Bounded(1), Queue::HandOff]) {
            for &policy in Policy::ALL {
                let pool = Config {
                    policy,
                    ..self.tamed(pool)
                };
                let two = "c1: execute t1+ | c2: execute t2";
                self.against("saturation", pool, &[], two, &SHUTDOWNS[..2]);
                // Three tasks are enough to fill a worker and the queue, and leave one over.
                if pool.core > 0 || self.width > 1 {
                    self.against(
                        "saturation",
                        pool,
                        &["execute t1; execute t2"],
                        "c1: execute t3+",
                        &SHUTDOWNS[..2],
                    );
                }
            }
        }
    }

    fn setters(&mut self) {
        let two = "c1: execute t1 gated | c2: execute t2+";
        for pool in pools(
            &SIZES,
            &[Queue::Unbounded, Queue::Bounded(1), Queue::HandOff],
        ) {
            let Config { core, max, .. } = pool;
            let rivals = [
                format!("c4: set_core {}", core + 1),
                format!("c4: set_core {}", core.saturating_sub(1)),
                format!("c4: set_max {}", max - 1),
                format!("c4: set_sizes {max} {}", max + 1),
                "c4: set_core_timeout true".to_owned(),
                "c4: prestart_all".to_owned(),
            ];
            self.against(
                "setter",
                pool,
                &[],
                two,
                &rivals.each_ref().map(String::as_str),
            );
            let patient = Config {
                keep_alive: Span::Long,
                ..pool
            };
            let rivals = ["c4: set_keep_alive short", "c4: set_policy discard_oldest"];
            self.against("setter", patient, &[], two, &rivals);
        }
        for pool in pools(&[(1, 2)], &[Queue::Unbounded]) {
            self.add(
                "two setters",
                pool,
                &["c1: execute t1+ | c4: set_core 2 | c5: set_max 1"],
            );
            self.add(
                "two setters",
                pool,
                &["c1: execute t1; shutdown | c4: set_core 2 | c5: set_core 0"],
            );
        }
        if self.width > 1 {
            // A retiring worker may read one core size, and add its successor under another.
            for pool in pools(&SIZES[..1], &[Queue::Unbounded, Queue::Bounded(1)]) {
                let there_and_back = "set_core 1; execute t2+; set_core 0";
                self.add("two setters", pool, &["execute t1", there_and_back]);
            }
        }
    }

    fn crashes(&mut self) {
        for pool in pools(
            &SIZES[..5],
            &[Queue::Unbounded, Queue::Bounded(1), Queue::HandOff],
        ) {
            self.against(
                "crash",
                pool,
                &[],
                "c1: execute t1 fails | c2: execute t2+",
                &SHUTDOWNS[..2],
            );
            let patient = Config {
                keep_alive: Span::Long,
                ..pool
            };
            self.add(
                "crash",
                patient,
                &["execute t1 fails; execute t2; execute t3+"],
            );
            self.add(
                "crash",
                patient,
                &["c1: execute t1 before_fails | c2: execute t2 after_fails; shutdown"],
            );
        }
        let (fault, two) = (["fail terminated_hook"], "c1: execute t1; execute t2+");
        self.against("crash", Config::new(1, 1), &fault, two, &SHUTDOWNS[..2]);
    }

    fn three_submitters(&mut self) {
        let three = "c1: execute t1+ | c2: execute t2 | c3: execute t3";
        for pool in pools(&[(1, 1), (1, 2)], &[Queue::Bounded(1), Queue::HandOff]) {
            let skipped = usize::from(self.width == 1 && !pool.queue.is_hand_off());
            self.against(
                "three submitters",
                self.tamed(pool),
                &[],
                three,
                &SHUTDOWNS[skipped..2],
            );
            self.add("three submitters", pool, &[three]);
        }
    }

    fn thread_failures(&mut self) {
        for pool in pools(
            &SIZES[..4],
            &[Queue::Unbounded, Queue::Bounded(1), Queue::HandOff],
        ) {
            for fault in ["fail factory", "fail factory_panic", "fail thread_start"] {
                let (two, end) = (
                    "c1: execute t1+ | c2: execute t2",
                    "shutdown; await_termination long",
                );
                self.add("no thread", pool, &[fault, two, "rest", end]);
                self.add(
                    "no thread",
                    pool,
                    &[fault, &format!("{two}; shutdown"), "rest", end],
                );
            }
        }
    }

    fn handles(&mut self) {
        let rivals = [
            "c4: cancel t2; purge",
            "c4: remove t2",
            "c4: cancel t1; shutdown_now",
            "c4: join t2",
        ];
        for pool in pools(&[(1, 1), (1, 2)], &[Queue::Unbounded, Queue::Bounded(1)]) {
            let pool = Config {
                policy: Policy::DiscardOldest,
                ..pool
            };
            self.against(
                "handles",
                pool,
                &["submit t1; submit t2"],
                "c1: execute t3+; shutdown",
                &rivals,
            );
        }
    }

    fn back_pressure(&mut self) {
        let two = "c1: execute t2 block=long+ | c2: execute t3 block=short";
        for pool in pools(&SIZES[..3], &[Queue::Bounded(1), Queue::HandOff]) {
            self.against("back-pressure", self.tamed(pool), &[], two, &SHUTDOWNS[..2]);
        }
    }

    fn timers(&mut self) {
        for pool in pools(&SIZES[..5], &[Queue::Delay]) {
            self.against(
                "delay queue",
                pool,
                &[],
                "c1: execute t1 delay=short | c2: execute t2+",
                &SHUTDOWNS[..2],
            );
        }
        for core in 0..=self.width.min(2) {
            for (cancel_delayed, keep_periodic) in [(false, false), (true, true)] {
                let pool = Config {
                    cancel_delayed,
                    keep_periodic,
                    keep_alive: Span::Short,
                    ..Config::scheduled(core)
                };
                let two = "c1: submit t1+ | c2: submit t2 delay=short";
                self.against("scheduled", self.tamed(pool), &[], two, &SHUTDOWNS[..2]);
                for task in ["delay=long", "period=short", "period=long fixed_delay"] {
                    // After a plain shutdown each run sends the other worker away and then starts a
                    // new one. The leavers may linger, so there is no end to the states.
                    let is_endless = core > 1 && keep_periodic && task == "period=short";
                    self.against(
                        "scheduled",
                        pool,
                        &[&format!("submit t1 {task}")],
                        "c1: cancel t1",
                        &SHUTDOWNS[usize::from(is_endless)..2],
                    );
                }
            }
        }
    }
}

/// A race between two or three clients on a pool, both drawn at random.
pub fn random_race(seed: u64) -> Scenario {
    use Queue::{Bounded, FairHandOff, HandOff, Lifo, Priority, Unbounded};
    const QUEUES: [Queue; 7] = [
        Unbounded,
        Bounded(1),
        Bounded(2),
        HandOff,
        FairHandOff,
        Lifo,
        Priority,
    ];
    const OPTIONS: [&str; 8] = [
        "",
        "",
        "",
        "fails",
        "gated",
        "priority=1",
        "block=short",
        "after_fails",
    ];
    const CALLS: [&str; 16] = [
        "shutdown",
        "shutdown",
        "shutdown_now",
        "set_core 0",
        "set_core 2",
        "set_max 1",
        "set_max 3",
        "set_sizes 2 2",
        "set_core_timeout true",
        "set_keep_alive short",
        "set_policy discard_oldest",
        "prestart",
        "cancel t0",
        "remove t0",
        "purge",
        "await_termination short",
    ];
    fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
        choices[random.usize(..choices.len())]
    }
    let random = &mut fastrand::Rng::with_seed(seed);
    let (core, max) = pick(random, &SIZES);
    let pool = Config {
        queue: pick(random, &QUEUES),
        policy: pick(random, Policy::ALL),
        keep_alive: pick(random, &[Span::Short, Span::Long]),
        core_timeout: random.u8(..4) == 0,
        ..Config::new(core, max)
    };
    let mut lanes = vec![Vec::new(); random.usize(2..=3)];
    for task in 1..=4 {
        let call = match task {
            1 | 2 => format!("execute t{task} {}", pick(random, &OPTIONS)),
            _ => pick(random, &CALLS).to_owned(),
        };
        let lane = random.usize(..lanes.len());
        let place = random.usize(..=lanes[lane].len());
        lanes[lane].insert(place, call);
    }
    let lanes = lanes.iter().filter(|calls| !calls.is_empty()).zip(1..);
    let race: Vec<_> = lanes
        .map(|(calls, client)| format!("c{client}: {}", calls.join("; ")))
        .collect();
    let mut sweep = Sweep {
        width: 1,
        scenarios: Vec::new(),
    };
    sweep.add(
        &format!("random race {seed}"),
        pool,
        &["submit t0", &format!("{} &", race.join(" | "))],
    );
    sweep.scenarios.remove(0)
}
