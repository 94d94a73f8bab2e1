//! How a model describes its pool and its tasks.

use std::time::Duration;

use poolspec::spec::{Config, Policy, Queue, Span, Task};

/// The length of every short time.
pub const TICK: Duration = Duration::from_secs(1);

pub fn duration(span: Span) -> Duration {
    match span {
        Span::Zero => Duration::ZERO,
        Span::Short => TICK,
        Span::Long => Duration::MAX,
    }
}

pub const T1: Task = task(1);
pub const T2: Task = task(2);
pub const T3: Task = task(3);
pub const T4: Task = task(4);

/// Only the tasks numbered below this have a gate.
pub const GATES: usize = 5;

/// A task that returns at once.
pub const fn task(id: u32) -> Task {
    Task {
        id,
        gated: false,
        interruptible: false,
        fails: false,
        before_fails: false,
        after_fails: false,
        priority: 0,
        delay: Span::Zero,
        period: None,
        fixed_delay: false,
        block: None,
    }
}

/// Changes what a task does, or how it is submitted.
pub trait Behaviour: Sized {
    fn with(self, change: impl FnOnce(&mut Task)) -> Self;

    /// It waits for `release`.
    fn held(self) -> Self {
        self.with(|task| task.gated = true)
    }
    /// It sleeps on its token until it is interrupted.
    fn sleeping(self) -> Self {
        self.held().with(|task| task.interruptible = true)
    }
    fn panicking(self) -> Self {
        self.with(|task| task.fails = true)
    }
    fn priority(self, priority: i16) -> Self {
        self.with(|task| task.priority = priority)
    }
    fn after(self, delay: Span) -> Self {
        self.with(|task| task.delay = delay)
    }
    /// It repeats at a fixed rate of one a tick.
    fn periodic(self) -> Self {
        self.with(|task| task.period = Some(Span::Short))
    }
    /// Its submission waits this long for room.
    fn blocking(self, span: Span) -> Self {
        self.with(|task| task.block = Some(span))
    }
}

impl Behaviour for Task {
    fn with(mut self, change: impl FnOnce(&mut Task)) -> Self {
        change(&mut self);
        self
    }
}

#[derive(Clone, Copy)]
#[must_use = "nothing happens until `start`"]
pub struct Setup {
    pub config: Config,
    /// The most workers that the control word may ever count.
    pub worker_limit: u32,
    pub ordered: bool,
    pub watched: bool,
    pub in_task: fn(u32),
    pub in_terminated_hook: fn(),
    pub in_discard_hook: fn(),
    pub in_policy: Option<fn()>,
}

pub fn pool(core: u32, max: u32) -> Setup {
    Setup {
        config: Config::new(core, max),
        worker_limit: max,
        ordered: false,
        watched: false,
        in_task: |_| {},
        in_terminated_hook: || {},
        in_discard_hook: || {},
        in_policy: None,
    }
}

pub fn scheduled_pool(core: u32) -> Setup {
    pool(core, core.max(1)).with(|config| *config = Config::scheduled(core))
}

impl Setup {
    pub fn with(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    pub fn queue(self, queue: Queue) -> Self {
        self.with(|config| config.queue = queue)
    }

    pub fn policy(self, policy: Policy) -> Self {
        self.with(|config| config.policy = policy)
    }

    /// Spare workers retire after a tick.
    pub fn short_keep_alive(self) -> Self {
        self.with(|config| config.keep_alive = Span::Short)
    }

    /// Every worker retires after a tick.
    pub fn core_timeout(self) -> Self {
        self.short_keep_alive()
            .with(|config| config.core_timeout = true)
    }

    /// Replaces the maximum size as the most workers that there may ever be.
    pub fn worker_limit(mut self, limit: u32) -> Self {
        self.worker_limit = limit;
        self
    }

    /// Tasks note the order in which they begin.
    pub fn ordered(mut self) -> Self {
        self.ordered = true;
        self
    }

    /// The queue is a custom one, around the usual FIFO, that notes each removal.
    pub fn watched(mut self) -> Self {
        self.watched = true;
        self
    }

    /// Each task calls this with its number.
    pub fn in_task(mut self, action: fn(u32)) -> Self {
        self.in_task = action;
        self
    }

    pub fn in_terminated_hook(mut self, action: fn()) -> Self {
        self.in_terminated_hook = action;
        self
    }

    pub fn in_discard_hook(mut self, action: fn()) -> Self {
        self.in_discard_hook = action;
        self
    }

    /// The policy is a custom one, which does this and then gives the task back.
    pub fn in_policy(mut self, action: fn()) -> Self {
        self.in_policy = Some(action);
        self
    }

    pub fn start(self) {
        super::stage::build(self);
    }
}
