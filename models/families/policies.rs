//! Every policy against shutdown, and submission that waits for room.

use poolspec::Admission;
use poolspec::spec::{Policy, Task};

use crate::harness::prelude::*;
use crate::harness::stage::await_release;

family![
    ABORT_AGAINST_SHUTDOWN,
    CALLER_RUNS_AGAINST_SHUTDOWN,
    DISCARD_AGAINST_SHUTDOWN,
    DISCARD_OLDEST_AGAINST_SHUTDOWN,
    DISCARD_OLDEST_AFTER_SHUTDOWN,
    DISCARD_OLDEST_WITH_NO_WORKER_LEFT,
    TWO_SUBMITTERS_DISCARD_THE_OLDEST,
    DISCARD_OLDEST_WITH_NOTHING_TO_EVICT,
    CUSTOM_POLICY_CALLS_THE_POOL,
    POLICY_CHANGES_UNDER_A_SUBMITTER,
    BLOCKED_UNTIL_THERE_IS_ROOM,
    BLOCKED_UNTIL_A_WORKER_WAITS,
    BLOCKED_UNTIL_A_WORKER_LEAVES,
    BLOCKED_UNTIL_A_START_FAILS,
    BLOCKED_UNTIL_A_PURGE,
    BLOCKED_UNTIL_SHUTDOWN,
    BLOCKED_UNTIL_THE_TIME_OUT,
    BLOCKED_FOR_NO_TIME,
    A_TASK_IS_NEVER_BLOCKED_BY_ITS_OWN_POOL,
    BLOCKED_AS_THE_WORKER_LIES_DOWN,
    BLOCKED_UNTIL_AN_EVICTION,
    BLOCKED_UNTIL_THE_POOL_MAY_GROW,
    BLOCKED_UNTIL_SHUTDOWN_NOW,
];

/// The only worker is held in `T1`, and `T2` fills the queue.
fn full_pool(policy: Policy) {
    pool(1, 1).queue(Bounded(1)).policy(policy).start();
    execute(T1.held());
    submit(T2);
    settle();
}

fn shutdown_and_release() {
    shutdown();
    release(T1);
}

const ABORT_AGAINST_SHUTDOWN: Model = Model {
    rules: &["REJ-1", "ADM-5"],
    run: || {
        full_pool(Policy::Abort);
        let end = race([|| execute(T3), shutdown_and_release]);
        assert!(end.is_terminated() && end.ran(T2));
        reached("the task is refused", end.admission(T3) == Status::Rejected);
    },
    ..MODEL
};

/// P02. After shutdown the task comes back, and is not lost.
const CALLER_RUNS_AGAINST_SHUTDOWN: Model = Model {
    rules: &["REJ-2"],
    run: || {
        full_pool(CallerRuns);
        let admission = race([|| execute(T3), shutdown]).admission(T3);
        assert!(matches!(admission, Status::RanOnCaller | Status::Rejected));
        reached("the caller runs it", admission == Status::RanOnCaller);
        reached("it comes back", admission == Status::Rejected);
    },
    tiny: true,
    ..MODEL
};

/// A task that the recheck takes back goes to the policy too.
const DISCARD_AGAINST_SHUTDOWN: Model = Model {
    rules: &["REJ-3", "HND-4"],
    run: || {
        pool(1, 1).policy(Discard).watched().start();
        execute(T1.held());
        settle();
        let end = race([|| submit(T2), shutdown]);
        assert_eq!(end.dropped(T2), end.admission(T2) == Status::Discarded);
        reached("it is taken back and dropped", took(Branch::TakenBack));
    },
    tiny: true,
    ..MODEL
};

/// The policy evicts the task that the worker has stayed for.
const DISCARD_OLDEST_AGAINST_SHUTDOWN: Model = Model {
    rules: &["REJ-4", "LIFE-3", "HND-4"],
    run: || {
        full_pool(DiscardOldest);
        let end = race([|| execute(T3), shutdown_and_release]);
        assert!(end.is_terminated());
        reached("both tasks are dropped", end.dropped(T2) && end.dropped(T3));
    },
    ..MODEL
};

/// A task that can no longer be accepted must not cost an accepted one its place.
const DISCARD_OLDEST_AFTER_SHUTDOWN: Model = Model {
    rules: &["REJ-4", "SHUT-1"],
    run: || {
        full_pool(DiscardOldest);
        shutdown();
        let end = race([|| execute(T3), || release(T1)]);
        assert!(end.ran(T2) && end.dropped(T3));
        reached("the worker ends the pool", took(Branch::WorkerTerminated));
    },
    ..MODEL
};

/// H02. The eviction leaves the pool with nothing in it, and no worker is there to notice.
const DISCARD_OLDEST_WITH_NO_WORKER_LEFT: Model = Model {
    rules: &["REJ-4", "LIFE-3"],
    run: || {
        pool(1, 1).queue(Bounded(1)).policy(DiscardOldest).start();
        execute(T1.held().panicking());
        execute(T2);
        fail_threads(Fault::Factory, 9);
        release(T1);
        settle();
        let end = race([|| execute(T3), shutdown]);
        reached(
            "the eviction ends the pool",
            end.dropped(T2) && end.dropped(T3),
        );
    },
    ..MODEL
};

/// The room that one makes may be taken by the other.
const TWO_SUBMITTERS_DISCARD_THE_OLDEST: Model = Model {
    rules: &["REJ-4", "QUE-2"],
    run: || {
        full_pool(DiscardOldest);
        let end = race([|| execute(T3), || execute(T4)]);
        assert!(end.dropped(T2) && end.dropped(T3) != end.dropped(T4));
        reached(
            "one evicts the other",
            end.admission(T3) == end.admission(T4),
        );
    },
    ..MODEL
};

/// P01. The loop ends though the queue never holds anything.
const DISCARD_OLDEST_WITH_NOTHING_TO_EVICT: Model = Model {
    rules: &["REJ-4", "QUE-3"],
    run: || {
        pool(1, 1).queue(HandOff).policy(DiscardOldest).start();
        execute(T1.held());
        settle();
        let end = race([|| execute(T2), || release(T1)]);
        reached("the new task is dropped", end.dropped(T2));
        reached("the worker comes in time", end.ran(T2));
    },
    ..MODEL
};

/// The handler runs with no lock held.
const CUSTOM_POLICY_CALLS_THE_POOL: Model = Model {
    rules: &["REJ-5"],
    run: || {
        let handler = || {
            call(Op::SetPolicy {
                policy: Policy::Abort,
            });
            shutdown_now();
        };
        pool(1, 1).queue(HandOff).in_policy(handler).start();
        execute(T1.sleeping());
        let end = race([|| execute(T2), shutdown]);
        assert!(end.is_terminated());
        reached("the handler stops the pool", end.interrupted(T1));
    },
    ..MODEL
};

const POLICY_CHANGES_UNDER_A_SUBMITTER: Model = Model {
    rules: &["CFG-6"],
    run: || {
        full_pool(CallerRuns);
        let change_then_submit = || {
            call(Op::SetPolicy { policy: Discard });
            execute(T4);
            shutdown();
        };
        let end = race([|| execute(T3), change_then_submit]);
        assert!(end.dropped(T4));
        reached("the old policy applies", end.ran(T3));
        reached("the new one applies", end.dropped(T3));
    },
    tiny: true,
    ..MODEL
};

const BLOCKED_UNTIL_THERE_IS_ROOM: Model = Model {
    rules: &["ADM-8"],
    run: || {
        full_pool(Discard);
        release(T1);
        let end = race([|| execute(T3.blocking(Long))]);
        assert!(end.ran(T3));
        reached("the worker wakes the submitter", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// In a hand-off queue, room is a waiting worker.
const BLOCKED_UNTIL_A_WORKER_WAITS: Model = Model {
    rules: &["ADM-8", "QUE-3"],
    run: || {
        pool(1, 1).queue(HandOff).start();
        execute(T1);
        let end = race([|| execute(T2.blocking(Long))]);
        assert!(end.ran(T2));
        reached("the worker wakes the submitter", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// The only worker is no longer waiting and has not yet left. Its slot is the room.
const BLOCKED_UNTIL_A_WORKER_LEAVES: Model = Model {
    rules: &["ADM-8", "WRK-7"],
    run: || {
        pool(0, 1).queue(HandOff).short_keep_alive().start();
        execute(T1);
        settle();
        tick(1);
        assert!(race([|| execute(T2.blocking(Long))]).ran(T2));
        reached("the leaver wakes the submitter", took(Branch::WorkerWoke));
    },
    ..MODEL
};

const BLOCKED_UNTIL_A_START_FAILS: Model = Model {
    rules: &["ADM-8", "WRK-4"],
    run: || {
        pool(1, 1).queue(HandOff).start();
        fail_threads(Fault::Factory, 1);
        let end = race([prestart, || execute(T1.held().blocking(Long))]);
        assert_ne!(end.admission(T1), Status::Rejected);
        reached("the rollback wakes the submitter", took(Branch::ClientWoke));
    },
    ..MODEL
};

const BLOCKED_UNTIL_A_PURGE: Model = Model {
    rules: &["ADM-8", "HND-5"],
    run: || {
        full_pool(Discard);
        cancel(T2);
        let end = race([|| execute(T3.blocking(Long)), || _ = call(Op::Purge)]);
        assert_eq!(end.queue, [3]);
        reached("the purge wakes the submitter", took(Branch::ClientWoke));
    },
    ..MODEL
};

const BLOCKED_UNTIL_SHUTDOWN: Model = Model {
    rules: &["ADM-8", "SHUT-1"],
    run: || {
        full_pool(Discard);
        let end = race([|| execute(T3.blocking(Long)), shutdown]);
        assert_eq!(end.admission(T3), Status::Rejected);
        reached("the shutdown wakes the submitter", took(Branch::ClientWoke));
    },
    ..MODEL
};

fn pass_through_the_queue(task: Task) {
    if call(Op::Execute(task)) == Status::Queued.into() {
        remove(task);
    }
}

/// Room for one comes as `hasty` gives up on `T3`, and a patient submitter waits behind it.
fn two_wait_for_one_place(hasty: fn()) {
    pool(1, 1).queue(Bounded(1)).start();
    execute(T1.held());
    execute(T2);
    settle();
    let patient = || pass_through_the_queue(T4.blocking(Long));
    let end = race([hasty, patient, || remove(T2)]);
    reached("the time runs out", end.admission(T3) == Status::TimedOut);
    reached("room comes in time", end.handed_back(T3));
}

/// The notification may reach a submitter that is giving up. It must pass it on.
const BLOCKED_UNTIL_THE_TIME_OUT: Model = Model {
    rules: &["ADM-8"],
    run: || two_wait_for_one_place(|| pass_through_the_queue(T3.blocking(Short))),
    early_timeouts: 1,
    ..MODEL
};

/// A submitter that takes a notification after its deadline must use it.
const BLOCKED_FOR_NO_TIME: Model = Model {
    rules: &["ADM-8"],
    run: || two_wait_for_one_place(|| pass_through_the_queue(T3.blocking(Zero))),
    ..MODEL
};

/// Only this task's own worker could make room, so the new task runs on the spot.
const A_TASK_IS_NEVER_BLOCKED_BY_ITS_OWN_POOL: Model = Model {
    rules: &["ADM-8"],
    run: || {
        let submit_more = |task| {
            if task == T1.id {
                let admission = beyond_the_machine().execute_blocking(|| {}).unwrap();
                reached("it runs on the spot", admission == Admission::RanOnCaller);
            }
        };
        pool(1, 1).queue(Bounded(1)).in_task(submit_more).start();
        execute(T1);
        assert_eq!(race([|| execute(T2)]).stats().active, 0);
    },
    ..MODEL
};

/// The worker may find the first task only in its last look before sleeping.
const BLOCKED_AS_THE_WORKER_LIES_DOWN: Model = Model {
    rules: &["ADM-8", "QUE-5"],
    run: || {
        pool(1, 1).queue(Bounded(1)).start();
        prestart();
        let end = race([|| {
            execute(T1.held());
            execute(T2.blocking(Long));
        }]);
        assert_eq!(end.queue, [2]);
        reached("the worker wakes the submitter", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// The evicted task's place is free for as long as the discard hook takes.
const BLOCKED_UNTIL_AN_EVICTION: Model = Model {
    rules: &["ADM-8", "REJ-4"],
    run: || {
        let setup = pool(1, 1).queue(Bounded(1)).policy(DiscardOldest);
        setup.in_discard_hook(|| await_release(T2)).start();
        execute(T1.held());
        execute(T2.held());
        settle();
        let then_release = || {
            execute(T4.blocking(Long));
            release(T2);
        };
        let end = race([|| execute(T3), then_release]);
        assert!(end.dropped(T4) && end.queue == [3]);
        reached("one client wakes the other", took(Branch::ClientWoke));
    },
    ..MODEL
};

/// The only worker is held, and there is no queue to make room in.
fn blocked_beside_a_busy_worker(rival: fn()) -> Status {
    pool(1, 1).queue(HandOff).worker_limit(2).start();
    execute(T1.held());
    settle();
    let end = race([|| execute(T2.held().blocking(Long)), rival]);
    reached("the rival wakes the submitter", took(Branch::ClientWoke));
    end.admission(T2)
}

const BLOCKED_UNTIL_THE_POOL_MAY_GROW: Model = Model {
    rules: &["ADM-8", "CFG-3"],
    run: || {
        let grow = || _ = call(Op::SetMax { size: 2 });
        assert_eq!(blocked_beside_a_busy_worker(grow), Status::Started);
    },
    ..MODEL
};

const BLOCKED_UNTIL_SHUTDOWN_NOW: Model = Model {
    rules: &["ADM-8", "SHUT-2"],
    run: || assert_eq!(blocked_beside_a_busy_worker(shutdown_now), Status::Rejected),
    ..MODEL
};
