//! The end of a pool, and the other ways in which a task leaves the queue unrun.

use std::sync::Arc;
use std::time::Duration;

use super::add_worker::Bound;
use super::{Core, RunState, ThreadPool};
use crate::sync::{Atomic, Backend, Mutex, Time};
use crate::task::{Job, TaskId};

/// How long a waiter leaves between two tries at a thread that will not start.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

impl<B: Backend> ThreadPool<B> {
    /// Refuses new tasks from now on. Those already accepted still run. Does not wait (SHUT-1).
    pub fn shutdown(&self) {
        self.core().shutdown();
    }

    /// Refuses new tasks, interrupts the running ones through their [`Token`](crate::Token), and
    /// returns the queued ones in the order they would have run. Does not wait (SHUT-2, SHUT-3).
    pub fn shutdown_now(&self) -> Vec<Job> {
        let core = self.core();
        let unrun = {
            let roster = core.main.lock();
            core.ctl.advance(RunState::Stop);
            roster.wake_sleeping_tasks();
            core.queue.extract(|_| true)
        };
        core.wake_all_waiting();
        core.try_terminate();
        unrun
    }

    /// Waits until the pool has terminated or `timeout` has passed, and says whether it has
    /// terminated (SHUT-5). It does not shut the pool down.
    ///
    /// The pool cannot terminate while one of its own threads waits, so there it returns at once.
    pub fn await_termination(&self, timeout: Duration) -> bool {
        let deadline = Time::after::<B>(timeout);
        self.core().await_termination(deadline, || {})
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> RunState {
        self.core().ctl.load().state()
    }

    /// Whether the pool has stopped taking tasks.
    pub fn is_shutdown(&self) -> bool {
        self.state() != RunState::Running
    }

    /// Whether the pool has finished shutting down.
    pub fn is_terminated(&self) -> bool {
        self.core().is_terminated()
    }

    /// Drops this handle, and keeps whichever handle is dropped last from waiting. That drop still
    /// shuts the pool down, and the accepted tasks run for as long as the process lives (SHUT-7).
    pub fn detach(self) {
        self.owner.detached.store(1);
    }

    /// Takes a task out of the queue, if it is still there (QUE-6).
    pub fn remove(&self, id: TaskId) -> Option<Job> {
        self.core().remove(id)
    }

    /// Takes the cancelled tasks out of the queue, and says how many there were (HND-5).
    pub fn purge(&self) -> usize {
        let cancelled = self.core().queue.extract(Job::is_cancelled);
        self.core().try_terminate();
        cancelled.into_iter().map(Job::dispose).count()
    }
}

impl<B: Backend> Core<B> {
    pub(crate) fn shutdown(self: &Arc<Self>) {
        self.close();
        self.revive();
        self.try_terminate();
    }

    pub(crate) fn close(&self) {
        self.ctl.advance(RunState::Shutdown);
        self.wake_all_waiting();
    }

    pub(super) fn wake_all_waiting(&self) {
        self.queue.alert_all();
        self.queue.room.notify_all();
    }

    pub(crate) fn remove(&self, id: TaskId) -> Option<Job> {
        let removed = self.queue.remove(id);
        self.try_terminate();
        removed
    }

    /// Terminates the pool if nothing is left in it (LIFE-3). Every step that can make that true
    /// must call this afterwards: a worker leaving, or a task leaving the queue unrun.
    pub(crate) fn try_terminate(&self) {
        loop {
            let ctl = self.ctl.load();
            let drained = match ctl.state() {
                RunState::Shutdown => self.queue.is_empty(),
                state => state == RunState::Stop,
            };
            if !drained {
                return;
            }
            if ctl.count() > 0 {
                // SHUT-4: a worker may have gone to sleep for a task that another then took. Wake
                // one; it calls this as it leaves, and so wakes the next.
                return self.queue.alert_one();
            }
            // The lock keeps this from coming between a `shutdown_now` and its drain.
            let mut roster = self.main.lock();
            if self.ctl.try_begin_tidying(ctl).is_ok() {
                roster.tidier = Some(B::current());
                break;
            }
        }
        // LIFE-4. No lock is held, so the hook may call the pool.
        self.hooks.terminated();
        self.ctl.advance(RunState::Terminated);
        self.termination.notify_all();
    }

    fn is_terminated(&self) -> bool {
        self.ctl.load().state() == RunState::Terminated
    }

    /// While it waits, this also gives workers to a backlog that failed starts have left short
    /// (SHUT-6). After each such try that has not ended the wait, it calls `last_resort`.
    fn await_termination(self: &Arc<Self>, deadline: Time, last_resort: impl Fn()) -> bool {
        if self.is_own_thread() || self.is_in_terminated_hook() {
            return self.is_terminated(); // repair V06
        }
        let terminated = || self.is_terminated().then_some(true);
        let stranded = || {
            let start_has_failed = self.main.lock().start_has_failed;
            (start_has_failed && self.is_short_of_workers()).then_some(false)
        };
        while B::spin_until(deadline, terminated).is_none() {
            match (self.termination).wait_for(deadline, || terminated().or_else(stranded)) {
                Some(false) => self.revive(),
                ended => return ended.is_some(),
            }
            let pause = deadline.min(Time::after::<B>(RETRY_PAUSE));
            if self.termination.wait_for(pause, terminated).is_none() {
                if pause == deadline {
                    return false;
                }
                last_resort();
            }
        }
        true
    }

    /// Makes the calling thread the worker, if the backlog has none.
    fn work_off_backlog(self: &Arc<Self>) {
        if self.ctl.load().count() == 0
            && self.reserve_slot(Bound::Floor, false).is_ok()
            // With no handle left, nobody can stop the pool, so this does not fail.
            && let Some(worker) = self.register()
        {
            let employer = B::replace_employer(self.id);
            self.run_worker(&worker, None);
            B::replace_employer(employer);
        }
    }

    pub(super) fn is_own_thread(&self) -> bool {
        let employer = B::replace_employer(0);
        B::replace_employer(employer);
        employer == self.id
    }

    fn is_in_terminated_hook(&self) -> bool {
        self.ctl.load().state() == RunState::Tidying
            && self.main.lock().tidier == Some(B::current())
    }
}

/// What the handles share and the workers do not, so that it drops with the last handle (SHUT-7).
pub(super) struct Owner<B: Backend> {
    pub core: Arc<Core<B>>,
    pub detached: B::AtomicU32,
}

impl<B: Backend> Drop for Owner<B> {
    fn drop(&mut self) {
        let core = &self.core;
        if core.is_terminated() {
            return;
        }
        core.shutdown();
        if self.detached.load() == 0 {
            // If no thread can be had, waiting would hang and returning would lose tasks.
            core.await_termination(Time::NEVER, || core.work_off_backlog());
        }
    }
}
