//! Scenarios that each aim at one rule, a call at a time.

use super::{MORE_READINGS, Script};
use crate::spec::{Misuse, Op, Policy, Queue, Scenario, Step, Task};

/// Title, pool and steps, one call at a time.
const RULES: &[(&str, &str, &str)] = &[
    (
        "Core workers, then the queue, then overflow workers, then the policy",
        "2 3, bounded 2",
        "execute t1 gated, look, execute t2 gated, look, execute t3 gated, execute t4, look, \
         execute t5 gated, look, execute t6, release t1, look",
    ),
    (
        "Below the core size an idle worker is passed over",
        "2 3",
        "execute t1, look, execute t2, look, execute t3",
    ),
    (
        "With core size 0 a rescue worker serves the queue",
        "0 2",
        "execute t1 gated, look, execute t2, look",
    ),
    (
        "A hand-off queue uses a waiting worker, or else grows",
        "0 2, hand_off",
        "execute t1, look, execute t2 gated, look, execute t3 gated, look, execute t4",
    ),
    (
        "Spare workers retire, and the largest size is remembered",
        "1 3, hand_off, short",
        "execute t1 gated, execute t2 gated, execute t3 gated, look, release all, expire, look, \
         execute t4 gated, execute t5 gated, rest, largest",
    ),
    (
        "With no keep-alive spare workers leave at once",
        "1 2, hand_off, zero",
        "execute t1 gated, execute t2",
    ),
    (
        "Core workers may time out",
        "2 2, short, core_timeout",
        "execute t1, execute t2, expire, look, execute t3",
    ),
    (
        "Being woken is not timing out",
        "2 3, hand_off",
        "execute t1 gated, execute t2 gated, execute t3 gated, release all, look, set_core 1, look, \
         set_core_timeout true, look, set_keep_alive short, expire, look",
    ),
    (
        "Core time-out can be turned on and off",
        "1 1, short",
        "execute t1, expire, look, set_core_timeout true; core_timeout, expire, look, \
         set_core_timeout false; core_timeout, execute t2",
    ),
    (
        "Lowering the core size sheds workers",
        "3 3, short",
        "prestart_all, look, set_core 1; core_size",
    ),
    (
        "Lowering the maximum size sheds workers at once",
        "1 3, hand_off",
        "execute t1 gated, execute t2 gated, execute t3 gated, release t1, release t2, look, \
         set_max 2; max_size, look, set_max 1, look",
    ),
    (
        "Workers above the maximum size leave a backlog",
        "1 3, bounded 1",
        "execute t1 gated, rest, execute t2 gated, execute t3 gated, execute t4 gated, set_max 1, \
         release t1, look, release t3, look",
    ),
    (
        "Raising the core size starts workers for the backlog alone",
        "1 8",
        "execute t1 gated, execute t2 gated, execute t3 gated, execute t4 gated, \
         set_core 3, look, set_core 8, look, release t1, rest, release t2, rest, release t3, rest",
    ),
    (
        "Overflow workers count towards a raised core size",
        "1 4, bounded 2",
        "execute t1 gated, execute t2 gated, execute t3 gated, execute t4 gated, set_core 3, look",
    ),
    (
        "Raising the core size with no backlog starts none",
        "1 3",
        "execute t1 gated, set_core 3, look",
    ),
    (
        "Sizes and times are validated",
        "1 2, zero",
        "set_core 3; set_max 0; set_core_timeout true; set_core 2; set_max 1; set_max 2, \
         set_core 0; set_max 0; core_size; max_size; core_timeout; has_keep_alive zero, \
         set_keep_alive zero; set_keep_alive long; has_keep_alive long; set_core_timeout true; set_keep_alive zero, \
         set_keep_alive short; has_keep_alive short; has_keep_alive long",
    ),
    (
        "Both sizes are set at once",
        "1 1",
        "set_sizes 3 2; set_sizes 2 3; core_size; max_size",
    ),
    (
        "Core workers are started ahead of work",
        "3 4",
        "prestart, look, prestart_all, look, prestart; prestart_all, shutdown, rest, prestart",
    ),
    (
        "A crashed worker is replaced",
        "1 1",
        "execute t1 gated fails, execute t2 gated, release t1, look",
    ),
    (
        "A crashed spare worker is replaced",
        "1 2, hand_off",
        "execute t1 gated, execute t2 fails, look",
    ),
    (
        "A crash after shutdown leaves no backlog",
        "1 1",
        "execute t1 gated fails, execute t2, shutdown, look",
    ),
    (
        "A crash after shutdown_now is not replaced",
        "1 1",
        "execute t1 gated fails, rest, shutdown_now, look",
    ),
    (
        "Hooks fail",
        "1 1",
        "execute t1 before_fails, look, execute t2 after_fails, look, execute t3",
    ),
    (
        "A refused thread frees its slot",
        "1 2, hand_off",
        "fail factory, execute t1 gated, look, execute t2 gated",
    ),
    (
        "A thread that the system will not start leaves no trace",
        "1 2, hand_off",
        "fail spawn, prestart, look, execute t1 gated, fail spawn, execute t2, look",
    ),
    (
        "A factory that panics frees the slot",
        "1 1",
        "fail factory_panic, prestart, look, execute t1",
    ),
    (
        "Shutdown finishes the backlog, in order and undisturbed",
        "2 2",
        "execute t1 gated interruptible, execute t2 gated, execute t3, execute t4, rest, shutdown, \
         look, is_shutdown; is_terminating; is_terminated; await_termination short, execute t5",
    ),
    (
        "shutdown_now drains and interrupts, and shutdown does not undo it",
        "2 2",
        "execute t1 gated interruptible, execute t2 gated, execute t3, execute t4, rest, \
         shutdown_now, look, shutdown; is_terminating; is_terminated; await_termination zero, \
         execute t5; prestart",
    ),
    (
        "shutdown_now follows shutdown",
        "1 1",
        "execute t1 gated, execute t2, rest, shutdown; shutdown_now",
    ),
    (
        "An unused pool terminates at shutdown",
        "1 1",
        "shutdown, rest, is_terminated",
    ),
    (
        "An unused pool terminates at shutdown_now",
        "1 1",
        "shutdown_now, rest, is_terminated",
    ),
    (
        "Idle workers leave at shutdown_now",
        "2 2",
        "execute t1, execute t2, rest, shutdown_now",
    ),
    (
        "Idle workers leave at shutdown_now, whichever of them a single wake-up would find",
        "6 6",
        "execute t1 gated; execute t2 gated; execute t3 gated; execute t4; execute t5; execute t6, \
         rest, shutdown_now",
    ),
    (
        "Idle workers leave at shutdown, whichever of them a single wake-up would find",
        "6 6",
        "execute t1 gated; execute t2 gated; execute t3 gated; execute t4; execute t5; execute t6, \
         rest, shutdown",
    ),
    (
        "Termination wakes every waiter",
        "1 1",
        "execute t1 gated, c1: await_termination long &, rest, c2: await_termination long &, rest, \
         shutdown, expire, release t1",
    ),
    (
        "A panic in the terminated hook of an unused pool",
        "1 1",
        "fail terminated_hook, c1: await_termination long &, rest, shutdown, rest, is_terminated",
    ),
    (
        "A panic in the terminated hook of the last worker",
        "1 1",
        "fail terminated_hook, execute t1 gated, rest, shutdown_now, release t1",
    ),
    (
        "A task that changes the pool's settings is not interrupted",
        "2 3, hand_off",
        "execute t1 gated, execute t2 gated, execute t3 gated, release t2, \
         c1 in t1: set_core 1; set_max 2; set_keep_alive short; set_core_timeout true, look",
    ),
    (
        "A task that shuts the pool down is not interrupted, and the pool waits for it",
        "2 2",
        "execute t1 gated, execute t2, c1 in t1: shutdown; is_terminated, look",
    ),
    (
        "A task that stops the pool is interrupted",
        "1 1",
        "execute t1 gated, execute t2, c1 in t1: shutdown_now; is_terminated, look",
    ),
    (
        "A task submits tasks, and is counted as active",
        "2 3, bounded 1",
        "execute t1 gated, c1 in t1: execute t2 gated, c1 in t1: execute t3; execute t4 gated, \
         c1 in t1: execute t5; active; pool_size; total",
    ),
    (
        "A queued task can be removed",
        "1 1",
        "execute t1 gated, execute t2, execute t3, rest, remove t2; remove t2; remove t1, look",
    ),
    (
        "Cancelled tasks keep their places until they are purged",
        "1 1",
        "submit t1 gated, submit t2, submit t3, submit t4, rest, cancel t2; cancel t4; cancel t2, \
         look, purge, look, poll t2; poll t3",
    ),
    (
        "Cancelling a running task does not interrupt the next",
        "1 1",
        "submit t1 gated interruptible, submit t2 gated interruptible, rest, cancel t1; join t1, look",
    ),
    (
        "A handle has its task's result or panic",
        "1 1",
        "submit t1 gated, submit t2 fails, poll t1, release t1, join t1; join t2, look",
    ),
    (
        "A LIFO queue",
        "1 1, lifo",
        "execute t1 gated, execute t2, execute t3, execute t4",
    ),
    (
        "A priority queue is stable among equals",
        "1 1, priority",
        "execute t1 gated, execute t2, submit t3 priority=2, execute t4 priority=2, execute t5 priority=-1",
    ),
    (
        "A fair hand-off queue",
        "2 2, fair_hand_off",
        "execute t1, rest, execute t2, rest, execute t3 gated",
    ),
    (
        "A submission waits for room",
        "1 1, bounded 1",
        "execute t1 gated, execute t2, execute t3 block=short, c1: execute t4 block=long &, rest",
    ),
    (
        "A delayed task waits until it is due",
        "1 1, scheduled",
        "submit t1 delay=long, submit t2 delay=short, expire, poll t1; poll t2; cancel t1; poll t1, shutdown_now",
    ),
    (
        "A scheduled pool of core size 0 has one worker while it has tasks",
        "0 1, scheduled",
        "submit t1 gated, submit t2, look",
    ),
    (
        "A periodic task repeats until it is cancelled",
        "2 2, scheduled",
        "submit t1 gated period=short, expire, release t1, expire, poll t1; cancel t1, release t1",
    ),
    (
        "A panic ends a periodic task",
        "1 1, scheduled",
        "submit t1 fails period=short fixed_delay, expire, poll t1",
    ),
    (
        "Shutdown cancels periodic tasks and keeps delayed ones",
        "1 1, scheduled",
        "submit t1 period=long, submit t2 delay=long, rest, shutdown, look, poll t1; poll t2; submit t3, shutdown_now",
    ),
    (
        "Shutdown starts no worker for the tasks that it cancels",
        "2 2, scheduled",
        "submit t1 delay=long period=long, rest, shutdown",
    ),
    (
        "Shutdown can cancel delayed tasks and keep periodic ones",
        "1 1, scheduled, cancel_delayed, keep_periodic",
        "submit t1 period=long fixed_delay, submit t2 delay=long, rest, shutdown, look, poll t1; poll t2, shutdown_now",
    ),
];

pub(super) fn scenario(title: &str, pool: &str, steps: &str) -> Scenario {
    Script::new(pool).then(steps).wind_down().titled(title)
}

/// A hand-off queue is the shortest way past the core size. For a pool that has none, a bounded
/// queue is filled once the core workers have their tasks.
fn on_a_full_queue(mut scenario: Scenario) -> Scenario {
    let filler = Step::call(0, Op::Execute(Task::new(99)));
    scenario.steps.insert(scenario.pool.core as usize, filler);
    scenario.pool.queue = Queue::Bounded(1);
    scenario.title += ", with a full queue";
    scenario
}

/// The scenarios with no hold and no burst.
pub(in crate::oracle) fn deterministic() -> Vec<Scenario> {
    let rules = RULES
        .iter()
        .map(|(title, pool, steps)| scenario(title, pool, steps));
    let on_hand_off = rules.clone().filter(|it| it.pool.queue == Queue::HandOff);
    let rules = rules.chain(on_hand_off.map(on_a_full_queue));
    let policies = Policy::ALL.iter().flat_map(|policy| {
        let fill = "execute t1 gated, rest, execute t2, execute t3";
        let refuse = format!("execute t4, look, shutdown, execute t5, rest, {MORE_READINGS}");
        [
            scenario(
                &format!("The {policy} policy, when full and after shutdown"),
                &format!("1 1, bounded 2, {policy}"),
                &format!("{fill}, {refuse}"),
            ),
            scenario(
                &format!("The {policy} policy is set on a live pool"),
                "1 1, bounded 2",
                &format!("{fill}, set_policy {policy}, {refuse}"),
            ),
        ]
    });
    let misuses: Vec<_> = Misuse::ALL
        .iter()
        .map(|misuse| format!("misuse {misuse}"))
        .collect();
    let misuses = scenario("Bad arguments are refused", "1 1", &misuses.join("; "));
    rules.chain(policies).chain([misuses]).collect()
}
