//! The user's callbacks. None runs under a lock, and no panic gets past them.

use std::any::Any;

use crate::task::unwind::{catch, contain, dispose};
use crate::task::{Job, TaskId, Token};

type TaskHook = Box<dyn Fn(TaskId) + Send + Sync>;
type AfterHook = Box<dyn Fn(TaskId, Option<&(dyn Any + Send)>) + Send + Sync>;

#[derive(Default)]
pub(super) struct Hooks {
    pub before: Option<TaskHook>,
    pub after: Option<AfterHook>,
    pub discarded: Option<TaskHook>,
    pub terminated: Option<Box<dyn Fn() + Send + Sync>>,
}

impl Hooks {
    /// Runs a task between its hooks, and says whether none of the three panicked (WRK-5).
    #[inline(always)]
    pub fn run_between(&self, mut job: Job, token: &Token<'_>) -> bool {
        let id = job.id();
        if let Some(before) = &self.before
            && contain(|| before(id)).is_none()
        {
            self.discard(job); // repair P06
            return false;
        }
        let panic = catch(|| job.run_with(token)).err();
        let after_returned = (self.after.as_ref())
            .is_none_or(|after| contain(|| after(id, panic.as_deref())).is_some());
        panic.map(dispose).is_none() && after_returned
    }

    /// Drops a task that will never run, which resolves its handle, and reports it (HND-4).
    #[cold]
    pub fn discard(&self, job: Job) {
        let id = job.id();
        job.dispose();
        if let Some(discarded) = &self.discarded {
            contain(|| discarded(id));
        }
    }

    /// A panic must not keep `shutdown_now` from returning its tasks (repair P13).
    pub fn terminated(&self) {
        self.terminated.as_ref().map(contain);
    }
}
