//! Runs the machine along one schedule: each thread in turn goes on for as long as it can.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::situation::Action;
use crate::spec::machine::{self, Effect, Local, Machine, Pace, Pc, RunState, Shared, Signal};
use crate::spec::{Creation, Op, Point, Step, TaskId, Thread};

/// The clients of a race, as indices among the threads. The workers follow, in order of creation.
pub(super) const HELD: usize = 0;
pub(super) const RIVAL: usize = 1;
const CLIENTS: usize = 2;

/// Names a step of the algorithm, together with what it is part of.
pub(super) type Site = u64;

#[derive(Clone)]
pub(super) struct Threads {
    shared: Shared,
    locals: Vec<Local>,
    /// The calls that each client has still to make, the next last.
    calls: [Vec<Op>; CLIENTS],
    released: Vec<TaskId>,
    factory_fails: bool,
    held: Option<usize>,
    /// A task has gone to one of several idle workers, and a real pool may have chosen another.
    had_choice: bool,
}

#[derive(Clone)]
pub(super) struct Stepper<'a> {
    machine: &'a Machine,
    now: Threads,
    /// The steps taken so far, each with its thread.
    pub trace: Vec<(usize, Site)>,
}

/// What lies between two of a thread's accesses to the shared state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Gap {
    pub after: Site,
    /// The next access, if no rival comes.
    pub before: Option<Site>,
    state: RunState,
    has_idle_worker: bool,
}

/// A place where a thread can be held.
pub(super) struct Place<'a> {
    pub thread: usize,
    pub gap: Gap,
    pub hold: (Point, u32),
    /// The thread is held there, and all others are at rest.
    pub stopped: Stepper<'a>,
}

impl<'a> Stepper<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let now = Threads {
            shared: Shared::new(machine),
            locals: vec![Local::client(Pc::Idle, None); CLIENTS],
            calls: Default::default(),
            released: Vec::new(),
            factory_fails: false,
            held: None,
            had_choice: false,
        };
        Self::resuming(machine, now)
    }

    pub const fn resuming(machine: &'a Machine, now: Threads) -> Self {
        Self {
            machine,
            now,
            trace: Vec::new(),
        }
    }

    pub fn into_threads(self) -> Threads {
        self.now
    }

    pub fn beginning(&self, action: &Action) -> Self {
        let mut next = self.clone();
        for step in &action.steps {
            match step {
                Step::Release { task } => next.now.released.push(*task),
                Step::Hold { .. } => {}
                Step::Fail(_) => next.now.factory_fails = true,
                _ => {
                    let lane = &step.lanes()[0];
                    let role = if lane.client == 2 { RIVAL } else { HELD };
                    next.now.calls[role] = lane.calls.iter().rev().map(|call| call.op).collect();
                }
            }
        }
        next
    }

    pub const fn resumed(mut self) -> Self {
        self.now.held = None;
        self
    }

    pub fn settled(mut self) -> Self {
        let (mut thread, mut unmoved, mut steps) = (0, 0, Vec::new());
        while unmoved < self.now.locals.len() {
            if self.step(thread, &mut steps) {
                unmoved = 0;
            } else {
                (thread, unmoved) = ((thread + 1) % self.now.locals.len(), unmoved + 1);
            }
        }
        self
    }

    /// Where `thread` can be stopped by holds at `points`, with an access between any two places.
    pub fn places(&self, thread: usize, points: &[Point]) -> Vec<Place<'a>> {
        let (mut run, mut steps) = (self.clone(), Vec::new());
        let (mut places, mut arrivals) = (Vec::<Place<'a>>::new(), Vec::new());
        let mut access = Some(Site::default());
        loop {
            let is_private = run
                .now
                .locals
                .get(thread)
                .is_none_or(|me| me.pc == Pc::Idle || self.machine.is_private(me));
            if !(thread < run.now.locals.len() && run.step(thread, &mut steps)) {
                let mut others = (0..run.now.locals.len()).filter(|&other| other != thread);
                if others.any(|other| run.step(other, &mut steps)) {
                    continue;
                }
                return places;
            }
            if !is_private {
                access = Some(run.last_step_of(thread));
                if let Some(latest) = places.last_mut() {
                    latest.gap.before = latest.gap.before.or(access);
                }
            }
            let me = &run.now.locals[thread];
            let anywhere = (!is_private).then_some(Point::Any);
            let reached = [anywhere, me.passed, me.pc.point()].into_iter().flatten();
            for point in reached.filter(|point| points.contains(point)) {
                let skip = arrivals.iter().filter(|&&earlier| earlier == point).count() as u32;
                arrivals.push(point);
                if let Some(after) = access.take() {
                    let mut stopped = run.clone();
                    stopped.now.held = Some(thread);
                    let stopped = stopped.settled();
                    let gap = Gap {
                        after,
                        before: None,
                        state: stopped.now.shared.pool.ctl.state,
                        has_idle_worker: self.now.locals.iter().any(is_idle),
                    };
                    places.push(Place {
                        thread,
                        gap,
                        hold: (point, skip),
                        stopped,
                    });
                }
            }
        }
    }

    pub fn last_step_of(&self, thread: usize) -> Site {
        let last = self.trace.iter().rfind(|&&(mover, _)| mover == thread);
        last.map_or(Site::default(), |&(_, step)| step)
    }

    fn step(&mut self, thread: usize, steps: &mut Vec<machine::Step>) -> bool {
        let (machine, now) = (self.machine, &mut self.now);
        if now.held == Some(thread) {
            return false;
        }
        if now.locals[thread].pc == Pc::Idle {
            let call = now.calls[thread]
                .pop()
                .map(|op| machine.call(&op, &now.shared.pool));
            return call.map(|local| now.locals[thread] = local).is_some();
        }
        let me = &now.locals[thread];
        steps.clear();
        machine.steps(&now.shared, me, steps);
        let is_scripted = |step: &machine::Step| match step.signal {
            Some(Signal::Finish { failed, .. }) => failed == machine.task(me.task).fails,
            Some(Signal::Factory(Creation::Refused)) => now.factory_fails,
            Some(signal) => !signal.is_fault(),
            None if me.pc.point() == Some(Point::Factory) => !now.factory_fails,
            None => !step.needs_release || now.released.contains(&me.task),
        };
        let Some(step) = steps
            .drain(..)
            .find(|step| step.pace != Pace::Optional && is_scripted(step))
        else {
            return false;
        };
        let site = (
            step.wording(),
            matches!(me.pc, Pc::Set(_)).then_some(step.rule),
            me.pc.chapter(),
            me.resume.chapter(),
            me.is_worker,
        );
        self.trace.push((thread, FxBuildHasher.hash_one(site)));
        now.factory_fails &= me.pc.point() != Some(Point::Factory);
        now.locals[thread] = step.next;
        step.effect
            .into_iter()
            .for_each(|effect| now.write(machine, thread, effect));
        true
    }

    pub fn threads(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.now.locals.len()).filter(|&thread| thread != RIVAL)
    }

    pub fn surely_named(&self, thread: usize) -> Option<Thread> {
        match thread.checked_sub(CLIENTS) {
            Some(worker) => (!self.now.had_choice).then_some(Thread::Worker(worker as u32)),
            None => Some(Thread::Client(1)),
        }
    }

    pub const fn sizes(&self) -> (u32, u32) {
        let settings = self.now.shared.pool.settings;
        (settings.core, settings.max)
    }

    pub const fn workers(&self) -> u32 {
        self.now.shared.pool.ctl.count
    }

    /// The tasks that wait at their gates on workers.
    pub fn running(&self) -> Vec<TaskId> {
        let busy = self
            .now
            .locals
            .iter()
            .filter(|it| it.is_worker && matches!(it.pc, Pc::Run(_)));
        busy.map(|worker| worker.task).collect()
    }

    pub fn queued(&self) -> Vec<TaskId> {
        self.now.shared.queued().collect()
    }

    /// Equal for states of rest that differ only in their past, or in the names of their tasks.
    pub fn outline(&self) -> impl Hash + Eq + use<> {
        let task = |id| self.machine.task(id);
        let mut running: Vec<_> = self
            .running()
            .into_iter()
            .map(task)
            .map(|it| (it.fails, it.interruptible, it.period.is_some()))
            .collect();
        running.sort_unstable();
        let queued: Vec<_> = self
            .now
            .shared
            .queued()
            .map(|id| task(id).interruptible)
            .collect();
        (
            self.now.shared.pool.ctl,
            self.sizes(),
            running,
            queued,
            self.now.factory_fails,
        )
    }
}

const fn is_idle(local: &Local) -> bool {
    matches!(local.pc, Pc::Fetch(_))
}

impl Threads {
    fn write(&mut self, machine: &Machine, writer: usize, effect: Effect) {
        self.shared.apply(machine, effect, &mut |_, _| {});
        if matches!(effect, Effect::Insert { .. } | Effect::HandOff(_)) {
            self.had_choice |= self.locals.iter().filter(|local| is_idle(local)).count() > 1;
        }
        let picked = self
            .locals
            .iter()
            .position(|local| is_idle(local) && local.can_receive(effect));
        for (other, local) in self
            .locals
            .iter_mut()
            .enumerate()
            .filter(|it| it.0 != writer)
        {
            local.feel(machine, effect, picked == Some(other));
        }
        if let Effect::Spawn { first, .. } = effect {
            self.locals.push(Local::worker(first));
        }
    }
}
