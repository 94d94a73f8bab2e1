//! Races that are written out, each with the holds that force it.

use super::directed::scenario;
use crate::spec::Scenario;

/// Title, pool and steps. Most need holds only at named points.
const RACES: &[(&str, &str, &str)] = &[
    (
        "A worker is being added for one task as another is queued and the pool shuts down",
        "1 1",
        "hold h1 factory c1, c1: execute t1 &, reach h1, execute t2, shutdown, resume h1",
    ),
    (
        "Discard-oldest empties the queue just after shutdown",
        "1 1, bounded 1, discard_oldest",
        "execute t1 gated, execute t2, rest, hold h1 before_poll c1, c1: execute t3 &, reach h1, \
         shutdown, hold h2 before_take w0, release t1, reach h2, resume h1, wait c1, resume h2",
    ),
    (
        "A worker retires as a task is queued behind a busy one",
        "2 2, short, core_timeout",
        "execute t1 gated, hold h1 expired w1, execute t2, reach h1, execute t3, resume h1",
    ),
    (
        "The core size is raised as a task is queued",
        "1 2",
        "execute t1 gated, hold h1 before_offer c1, c1: execute t2 &, reach h1, set_core 2, resume h1",
    ),
    (
        "The last worker retires as a task is queued",
        "0 1, short",
        "hold h1 after_is_empty w0, execute t1, reach h1, execute t2, resume h1",
    ),
    (
        "A task is queued just after the last worker has timed out",
        "0 1, short",
        "hold h1 expired w0, execute t1, reach h1, execute t2, resume h1",
    ),
    (
        "The last worker retires just before a task is queued",
        "0 1, zero",
        "execute t1 gated, rest, hold h1 before_offer c1, c1: execute t2 &, reach h1, release t1, expire, resume h1",
    ),
    (
        "A task is queued just after shutdown, and the worker takes it",
        "1 1",
        "execute t1 gated, hold h1 after_offer c1, c1: execute t2 &, reach h1, shutdown, release t1, rest, resume h1",
    ),
    (
        "A task is queued in a pool that has just terminated",
        "1 1",
        "execute t1, rest, hold h1 before_offer c1, c1: execute t2 &, reach h1, shutdown, rest, resume h1",
    ),
    (
        "A worker backs out at shutdown, and its task is not queued instead",
        "2 2",
        "execute t1 gated, hold h1 factory c1, c1: execute t2 &, reach h1, shutdown, \
         hold h2 after_offer c1, resume h1, rest, release t1, rest, resume h2",
    ),
    (
        "Two submitters both see room for a core worker",
        "1 2",
        "hold h1 any c1, c1: execute t1 gated &, reach h1, execute t2 gated, resume h1",
    ),
    (
        "Two submitters both see room for a core worker, and the first is about to take it",
        "1 2",
        "hold h1 any c1 skip=1, c1: execute t1 gated &, reach h1, execute t2 gated, resume h1",
    ),
    (
        "A submitter takes the last core slot from under a prestart",
        "1 2",
        "hold h1 any c1, c1: prestart &, reach h1, execute t1 gated, resume h1",
    ),
    (
        "A worker that has no thread yet is not in the pool",
        "1 1",
        "hold h1 factory c1, c1: execute t1 &, reach h1, pool_size; largest; active, resume h1",
    ),
    (
        "Two workers are above a lowered maximum, and the one that loses the race tries again",
        "1 3, hand_off",
        "execute t1 gated, execute t2 gated, execute t3 gated, release t2, release t3, rest, \
         hold h1 any w1, hold h2 any w2, set_max 1, rest, resume h2, rest, resume h1",
    ),
    (
        "The backlog goes as workers are being started for a raised core size",
        "1 3",
        "execute t1 gated, execute t2, execute t3, hold h1 factory c1, c1: set_core 3 &, reach h1, \
         release t1, rest, resume h1",
    ),
    (
        "A worker is replaced as the active workers are being counted",
        "2 2",
        "execute t1 gated fails, execute t2 gated, rest, hold h1 any c1, c1: active &, reach h1, \
         release t1, rest, resume h1",
    ),
    (
        "A worker is replaced as the tasks are being counted",
        "2 2",
        "execute t1 gated fails, execute t2 gated, rest, hold h1 any c1, c1: total &, reach h1, \
         release t1, rest, resume h1",
    ),
    (
        "A worker whose wait ran out in vain is woken, and waits afresh",
        "1 1, short, core_timeout",
        "hold h1 expired w0, execute t1, reach h1, set_core_timeout false, resume h1, rest, \
         set_keep_alive long; set_core_timeout true, look",
    ),
    (
        "Two workers see the last task after shutdown, and one gets it",
        "2 2",
        "execute t1 gated, execute t2 gated, execute t3, shutdown, hold h1 before_take w0, \
         release t1, reach h1, release t2, rest, resume h1",
    ),
    (
        "The queue is emptied behind the back of the last worker after shutdown",
        "1 1",
        "execute t1 gated, execute t2, shutdown, hold h1 before_take w0, release t1, reach h1, \
         remove t2, resume h1",
    ),
    (
        "The queue is purged behind the back of the last worker after shutdown",
        "1 1",
        "execute t1 gated, submit t2, cancel t2, shutdown, hold h1 before_take w0, release t1, \
         reach h1, purge, resume h1",
    ),
    (
        "A task is taken back behind the back of the last worker after shutdown",
        "1 1",
        "execute t1 gated, hold h1 after_offer c1, c1: execute t2 &, reach h1, shutdown, \
         hold h2 before_take w0, release t1, reach h2, resume h1, wait c1, resume h2",
    ),
    (
        "A first task starts after shutdown_now",
        "1 1",
        "hold h1 thread_start, execute t1 gated interruptible, reach h1, shutdown_now, resume h1",
    ),
    (
        "The terminated hook panics in shutdown_now, which has drained a task",
        "0 1, zero",
        "fail terminated_hook, hold h1 after_is_empty w0, execute t1, reach h1, execute t2, \
         hold h2 before_is_empty w0, resume h1, rest, shutdown_now, resume h2",
    ),
    (
        "The pool terminates just as a wait for that begins",
        "1 1",
        "hold h1 any c1, c1: await_termination long &, reach h1, c2: shutdown &, rest, resume h1",
    ),
    (
        "The pool is tidying up",
        "1 1",
        "execute t1 gated, shutdown, hold h1 terminated_hook, release t1, reach h1, \
         c1: is_terminated; is_terminating; is_shutdown, c2: await_termination zero &, rest, resume h1",
    ),
];

/// A wake-up that is lost shows only if the single one at termination then finds a busy worker.
/// Which it finds is up to the pool, so here there are enough of both kinds.
fn slow_shutdown(skip: u32) -> Scenario {
    let steps = format!(
        "execute t1 gated; execute t2 gated; execute t3 gated; execute t4; execute t5; execute t6, \
         rest, hold h1 any c1 skip={skip}, c1: shutdown &, reach h1, rest, resume h1"
    );
    scenario(
        "Shutdown is slow, and half of the workers are idle",
        "6 6",
        &steps,
    )
}

/// The races that need no luck, among them the JDK's known holes.
pub(in crate::oracle) fn forced_races() -> Vec<Scenario> {
    RACES
        .iter()
        .map(|(title, pool, steps)| scenario(title, pool, steps))
        .chain((0..10).map(slow_shutdown))
        .collect()
}
