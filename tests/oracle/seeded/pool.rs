//! A pool that behaves as Doug Lea's does, holes included, unless a bug is switched on.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Duration;

use poolspec::oracle::Probe;
use poolspec::spec::{Point, Policy, TaskId};

use super::bugs::Bug::{self, *};
use super::queue::{Queue, Waited};

// The state is the high half of `ctl`, and the number of workers the low half.
pub const SHUTDOWN: u32 = 1 << 16;
pub const STOP: u32 = 2 << 16;
pub const TIDYING: u32 = 3 << 16;
pub const TERMINATED: u32 = 4 << 16;

fn count(ctl: u32) -> u32 {
    ctl & 0xffff
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub core: u32,
    pub max: u32,
    pub keep_alive: Duration,
    pub core_timeout: bool,
    pub policy: Policy,
}

#[derive(Default)]
pub struct Worker {
    /// Set while it runs a task, and until it has started. Only an idle worker may be woken.
    pub busy: Mutex<bool>,
    thread: OnceLock<ThreadId>,
    interrupt: AtomicBool,
    pub completed: AtomicU32,
}

#[derive(Default)]
pub struct Roster {
    pub workers: Vec<Arc<Worker>>,
    pub largest: usize,
    pub completed: u32,
}

pub struct Pool {
    pub bug: Option<Bug>,
    pub probe: Probe,
    pub queue: Queue,
    pub ctl: AtomicU32,
    pub settings: Mutex<Settings>,
    pub roster: Mutex<Roster>,
}

impl Pool {
    pub fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    pub fn settings(&self) -> Settings {
        *self.settings.lock().unwrap()
    }

    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        self.probe.pause(Point::Any);
        self.roster.lock().unwrap()
    }

    pub fn load(&self) -> u32 {
        self.probe.pause(Point::Any);
        self.ctl.load(SeqCst)
    }

    /// Compare-and-swap, which `blind` turns into a store.
    fn replace(&self, old: u32, new: u32, blind: Bug) -> bool {
        self.probe.pause(Point::Any);
        let swap = |now| (now == old || self.has(blind)).then_some(new);
        self.ctl.fetch_update(SeqCst, SeqCst, swap).is_ok()
    }

    fn give_up_slot(&self) {
        self.probe.pause(Point::Any);
        self.ctl.fetch_sub(1, SeqCst);
    }

    /// Returns false if the task was refused.
    pub fn execute(self: &Arc<Self>, task: TaskId) -> bool {
        let mut ctl = self.load();
        let grow_first = self.has(GrowsBeforeQueueing);
        if count(ctl) < self.settings().core || grow_first {
            if self.add_worker(Some(task), !grow_first) {
                return true;
            }
            ctl = self.load();
        }
        if (ctl < SHUTDOWN || self.has(QueuesAfterShutdown)) && self.queue.offer(task) {
            let now = self.load();
            let recheck = !self.has(NoShutdownRecheck) && !self.has(QueuesAfterShutdown);
            if now >= SHUTDOWN
                && recheck
                && (self.remove(task) || self.has(RecheckRefusesTakenTask))
            {
                return self.reject(task);
            }
            let workers = count(if self.has(RescueTrustsStaleCount) {
                ctl
            } else {
                now
            });
            if workers == 0 && !self.has(NoRescueWorker) {
                self.add_worker(None, false);
            }
            return true;
        }
        self.add_worker(Some(task), self.has(NoOverflowWorker)) || self.reject(task)
    }

    fn reject(self: &Arc<Self>, task: TaskId) -> bool {
        match self.settings().policy {
            Policy::Abort => return false,
            Policy::CallerRuns if self.load() < SHUTDOWN || self.has(CallerRunsAfterShutdown) => {
                Probe::fail_unless(self.probe.run(task, || None));
            }
            Policy::DiscardOldest if self.load() < SHUTDOWN => {
                self.queue
                    .with(Point::BeforePoll, |tasks| match self.has(DiscardsNewest) {
                        true => tasks.pop_back(),
                        false => tasks.pop_front(),
                    });
                return self.execute(task);
            }
            _ => {}
        }
        true
    }

    pub fn remove(&self, task: TaskId) -> bool {
        let removed = self.queue.remove(task);
        if !self.has(RemoveForgetsTermination) {
            self.try_terminate();
        }
        removed
    }

    fn reserve_slot(&self, has_task: bool, within_core: bool) -> bool {
        loop {
            let ctl = self.load();
            if ctl >= STOP || (ctl >= SHUTDOWN && (has_task || self.queue.is_empty())) {
                return false;
            }
            let settings = self.settings();
            let bound = if within_core {
                settings.core
            } else {
                settings.max
            };
            if count(ctl) >= bound + u32::from(self.has(BoundOffByOne)) {
                return false;
            }
            if self.replace(ctl, ctl + 1, ReserveWithoutCompare) {
                return true;
            }
            if self.has(ReserveIgnoresBound) {
                self.ctl.fetch_add(1, SeqCst);
                return true;
            }
        }
    }

    pub fn add_worker(self: &Arc<Self>, first: Option<TaskId>, within_core: bool) -> bool {
        if !self.reserve_slot(first.is_some(), within_core) {
            return false;
        }
        if let Some(thread) = self.probe.new_thread() {
            let mut roster = self.roster();
            let ctl = self.load();
            if ctl < SHUTDOWN || (ctl < STOP && first.is_none()) || self.has(NoCheckUnderLock) {
                let worker = Arc::new(Worker {
                    busy: Mutex::new(true),
                    ..Worker::default()
                });
                roster.workers.push(Arc::clone(&worker));
                if roster.workers.len() > roster.largest || self.has(LargestFalls) {
                    roster.largest = roster.workers.len();
                }
                drop(roster);
                let pool = Arc::clone(self);
                thread::spawn(move || {
                    pool.probe.thread_started(thread);
                    let crashed = !pool.work(&worker, first);
                    pool.leave(&worker, crashed);
                    pool.probe.thread_ended();
                });
                return true;
            }
        }
        if !self.has(RollbackKeepsCount) {
            self.give_up_slot();
        }
        if !self.has(RollbackForgetsTermination) {
            self.try_terminate();
        }
        false
    }

    /// Returns false if a task or a hook failed.
    fn work(&self, worker: &Worker, mut first: Option<TaskId>) -> bool {
        worker.thread.get_or_init(|| thread::current().id());
        *worker.busy.lock().unwrap() = false;
        while let Some(task) = first.take().or_else(|| self.next_task(worker)) {
            *worker.busy.lock().unwrap() = true;
            worker.interrupt.store(false, SeqCst);
            if self.load() >= STOP && !self.has(LateTaskNotInterrupted) {
                worker.interrupt.store(true, SeqCst);
            }
            let survived = self.probe.before_hook(task) && {
                let ok = self.probe.run(task, || Some(worker.interrupt.load(SeqCst)));
                let skips_hook = !ok && self.has(NoAfterHookOnFailure);
                let hook_ok = skips_hook || self.probe.after_hook(task, !ok);
                ok && hook_ok
            };
            worker.completed.fetch_add(1, SeqCst);
            *worker.busy.lock().unwrap() = false;
            if !survived {
                return false;
            }
        }
        true
    }

    fn next_task(&self, worker: &Worker) -> Option<TaskId> {
        let mut expired = self.has(RetiresWithoutWaiting);
        loop {
            let ctl = self.load();
            let abandon = self.has(ShutdownAbandonsQueue);
            if ctl >= STOP || (ctl >= SHUTDOWN && (abandon || self.queue.is_empty())) {
                self.give_up_slot();
                return None;
            }
            let settings = self.settings();
            let spare = count(ctl) + u32::from(self.has(CoreWorkersRetire)) > settings.core;
            let timed = (spare || settings.core_timeout) && !self.has(NeverRetires);
            let unwanted = count(ctl) > settings.max || (timed && expired);
            if unwanted && (count(ctl) > 1 || self.queue.is_empty()) {
                if self.replace(ctl, ctl - 1, RetireWithoutCompare) {
                    return None;
                }
                continue;
            }
            let limit = match self.bug {
                _ if !timed => Duration::from_secs(86_400),
                Some(KeepAliveHalved) => settings.keep_alive / 2,
                Some(KeepAliveDoubled) => settings.keep_alive * 2,
                _ => settings.keep_alive,
            };
            expired = match self.queue.wait(limit, &worker.interrupt) {
                Waited::Got(task) => return Some(task),
                Waited::Interrupted => false,
                Waited::Expired => {
                    self.probe.pause(Point::Expired);
                    true
                }
            };
        }
    }

    fn leave(self: &Arc<Self>, worker: &Arc<Worker>, crashed: bool) {
        if crashed {
            self.give_up_slot();
        }
        let mut roster = self.roster();
        roster.workers.retain(|other| !Arc::ptr_eq(other, worker));
        if !self.has(CompletedLostOnExit) {
            roster.completed += worker.completed.load(SeqCst);
        }
        drop(roster);
        self.try_terminate();

        let ctl = self.load();
        let wanted = if crashed {
            let too_late = ctl >= SHUTDOWN && self.has(CrashNotReplacedInShutdown);
            !too_late && !self.has(CrashNotReplaced)
        } else {
            let settings = self.settings();
            let kept = if settings.core_timeout {
                0
            } else {
                settings.core
            };
            let backlog = kept == 0 && !self.queue.is_empty() && !self.has(NoReplacementForBacklog);
            count(ctl) < kept.max(backlog.into())
        };
        if ctl < STOP && wanted {
            self.add_worker(None, false);
        }
    }

    pub fn wake_idle(&self, workers: &[Arc<Worker>]) {
        for worker in workers {
            let busy = worker.busy.lock().unwrap();
            let is_me = worker.thread.get() == Some(&thread::current().id());
            if !*busy
                || self.has(ShutdownInterruptsTasks)
                || is_me && self.has(TaskInterruptsItself)
            {
                self.queue.interrupt(&worker.interrupt);
            }
        }
    }

    fn try_terminate(&self) {
        loop {
            let ctl = self.load();
            if !(SHUTDOWN..TIDYING).contains(&ctl) || (ctl < STOP && !self.queue.is_empty()) {
                return;
            }
            let roster = self.roster();
            if count(ctl) > 0 {
                if !self.has(NoWakeOne) {
                    self.wake_idle(roster.workers.get(..1).unwrap_or_default());
                }
                return;
            }
            if self.replace(ctl, TIDYING, TidyWithoutCompare) {
                let returned = self.has(NoTerminatedHook) || self.probe.terminated_hook();
                if returned || !self.has(HookPanicStopsTermination) {
                    self.ctl.store(TERMINATED, SeqCst);
                }
                return;
            }
        }
    }

    fn advance(&self, state: u32) {
        loop {
            let ctl = self.load();
            let there = ctl >= state && !(self.has(StateGoesBack) && ctl < TIDYING);
            if there || self.replace(ctl, state | count(ctl), AdvanceWithoutCompare) {
                return;
            }
        }
    }

    pub fn shutdown(&self) {
        let roster = self.roster();
        if self.has(WakeBeforeAdvance) {
            self.wake_idle(&roster.workers);
            self.advance(SHUTDOWN);
        } else {
            self.advance(SHUTDOWN);
            self.wake_idle(&roster.workers);
        }
        drop(roster);
        self.try_terminate();
    }

    pub fn shutdown_now(&self) -> Vec<TaskId> {
        let roster = self.roster();
        self.advance(STOP);
        if self.has(ShutdownNowSparesTasks) {
            self.wake_idle(&roster.workers);
        } else {
            roster
                .workers
                .iter()
                .for_each(|worker| self.queue.interrupt(&worker.interrupt));
        }
        let mut unrun: Vec<_> = self
            .queue
            .with(Point::Any, |tasks| tasks.drain(..).collect());
        drop(roster);
        if self.has(ShutdownNowReversesQueue) {
            unrun.reverse();
        }
        self.try_terminate();
        unrun
    }

    pub fn set_core(self: &Arc<Self>, core: u32) -> bool {
        if core > self.settings().max && !self.has(CoreMayExceedMax) {
            return false;
        }
        let old = std::mem::replace(&mut self.settings.lock().unwrap().core, core);
        if count(self.load()) > core {
            self.wake_idle(&self.roster().workers);
        } else if !self.has(RaisingCoreStartsNothing) {
            for _ in (old..core).take(self.queue.snapshot().len()) {
                if !self.add_worker(None, true) || self.queue.is_empty() {
                    break;
                }
            }
        }
        true
    }

    pub fn set_max(&self, max: u32) -> bool {
        if max < self.settings().core.max(1) {
            return false;
        }
        self.settings.lock().unwrap().max = max;
        if count(self.load()) > max && !self.has(LoweringMaxWakesNobody) {
            self.wake_idle(&self.roster().workers);
        }
        true
    }
}
