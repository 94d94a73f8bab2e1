//! A worker's life, from its first task to its exit.

use std::sync::Arc;
use std::time::Duration;

use super::add_worker::Bound;
use super::roster::Worker;
use super::{Admission, Core, RunState};
use crate::queue::{Listener, Taken};
use crate::sync::{Backend, Mutex};
use crate::task::{Interrupt, Job, Token};

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    /// `get_task` let the worker go, and has freed its slot.
    Retired,
    /// A task or a hook panicked.
    Crashed,
}

impl<B: Backend> Core<B> {
    /// WRK-5.
    pub(super) fn run_worker(self: &Arc<Self>, worker: &Worker<B>, first: Option<Job>) {
        let token = Token::new::<B>(Some(&**self));
        let mut listener = Listener::default();
        let mut survived = first.is_none_or(|job| self.run_task(worker, job, &token));
        while survived && let Some(job) = self.get_task(&mut listener) {
            survived = self.run_task(worker, job, &token);
        }
        let exit = if survived {
            Exit::Retired
        } else {
            Exit::Crashed
        };
        self.process_worker_exit(worker, exit);
    }

    #[inline(always)]
    fn run_task(&self, worker: &Worker<B>, job: Job, token: &Token<'_>) -> bool {
        worker.toggle_active();
        let survived = self.hooks.run_between(job, token);
        worker.toggle_active();
        survived
    }

    /// Runs a task that the pool had no place for. On one of the pool's own threads it holds a
    /// worker up, and so must see `shutdown_now` as that worker's task does.
    pub(super) fn run_on_caller(&self, mut job: Job) -> Admission {
        let stop = self.is_own_thread().then_some(self as &dyn Interrupt);
        job.run_with(&Token::new::<B>(stop));
        Admission::RanOnCaller
    }

    /// The worker's next task. Gives `None`, with the worker's slot freed, if:
    /// - the pool has stopped, or has shut down and has no backlog (WRK-6);
    /// - there are more workers than the maximum (WRK-8);
    /// - it has been idle for the keep-alive time, and the pool can spare it (WRK-7).
    #[inline(always)]
    fn get_task(&self, listener: &mut Listener) -> Option<Job> {
        let mut timed_out = false;
        loop {
            let ctl = self.ctl.load();
            if !ctl.is_running() && (ctl.state() >= RunState::Stop || self.queue.is_empty()) {
                self.ctl.free_slot();
                return None;
            }

            let sizes = self.settings.sizes();
            let may_time_out = sizes.core_timeout || ctl.count() > sizes.core;
            // A backlog keeps `floor` workers, not just one (repair H04 and S09).
            let spare = || ctl.count() > sizes.floor() || self.queue.is_empty();
            if ctl.count() > sizes.max || (may_time_out && timed_out && spare()) {
                // Only if the count is unchanged, or too many would leave on the same grounds.
                match self.ctl.try_free_slot(ctl) {
                    Ok(()) => return None,
                    Err(_) => continue,
                }
            }

            if let Some(job) = self.queue.poll() {
                return Some(job);
            }
            let keep_alive = if may_time_out {
                self.settings.keep_alive()
            } else {
                Duration::MAX
            };
            match self.queue.take(listener, keep_alive) {
                Taken::Job(job) => return Some(job),
                Taken::TimedOut => timed_out = true,
                Taken::Alerted => timed_out = false,
            }
        }
    }

    fn process_worker_exit(self: &Arc<Self>, worker: &Worker<B>, exit: Exit) {
        if exit == Exit::Crashed {
            self.ctl.free_slot();
        }
        self.main.lock().strike(worker);
        self.try_terminate();
        self.queue.room.notify_all();

        // `add_worker` declines if the pool has stopped, or already has as many as the bound.
        let bound = if exit == Exit::Crashed {
            Bound::Max // WRK-9
        } else if !self.queue.is_empty() {
            Bound::Floor // WRK-10, repair H04: a task may have come as this worker left.
        } else if !self.settings.sizes().core_timeout {
            Bound::Core // WRK-10
        } else {
            return;
        };
        _ = self.add_worker(bound);
    }
}

/// How a running task sees `shutdown_now` (SHUT-3).
impl<B: Backend> Interrupt for Core<B> {
    fn is_raised(&self) -> bool {
        self.ctl.load().state() >= RunState::Stop
    }

    fn watch(&self) {
        self.main.lock().wake_at_stop();
    }
}
