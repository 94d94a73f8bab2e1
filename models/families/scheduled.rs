//! The scheduled pool, on the virtual clock.

use std::time::Duration;

use crate::harness::prelude::*;

family![
    NEVER_BEFORE_ITS_TIME,
    SCHEDULE_AGAINST_SHUTDOWN,
    SHUTDOWN_CANCELS_WHAT_IS_NOT_DUE,
    CANCEL_THE_LAST_TASK_AGAINST_SHUTDOWN,
    CANCEL_AS_A_PERIODIC_TASK_IS_QUEUED_AGAIN,
    SHUTDOWN_AS_A_PERIODIC_TASK_IS_QUEUED_AGAIN,
    FIXED_RATE_CATCHES_UP_WITHOUT_OVERLAP,
    FIXED_DELAY_COUNTS_FROM_THE_END,
    A_PANIC_ENDS_A_PERIODIC_TASK,
    SHUTDOWN_AS_A_PERIODIC_TASK_IS_TAKEN,
    A_PERIODIC_TASK_ENDS_AFTER_SHUTDOWN,
    A_PERIODIC_TASK_ADDS_A_WORKER,
];

/// The worker of a pool with no core size must outstay its keep-alive time.
const NEVER_BEFORE_ITS_TIME: Model = Model {
    rules: &["SCH-1"],
    run: || {
        scheduled_pool(0).short_keep_alive().start();
        let end = race([|| {
            submit(T1.after(Short));
            join(T1);
        }]);
        assert!(matches!(end.times(T1)[..], [time] if time >= TICK));
        assert_eq!(let_time_pass().workers(), 0);
        reached("the joiner waits", took(Branch::WorkerWoke));
    },
    early_timeouts: 2,
    ..MODEL
};

/// H03. With no worker, the pool may terminate just before the task goes in.
const SCHEDULE_AGAINST_SHUTDOWN: Model = Model {
    rules: &["SCH-7", "SCH-5"],
    run: || {
        scheduled_pool(1).start();
        race([|| submit(T1.after(Short)), shutdown]);
        let end = let_time_pass();
        assert!(end.is_terminated());
        assert_eq!(end.ran(T1), end.admission(T1) == Status::Queued);
        reached("it runs after the shutdown", end.ran(T1));
        reached("it is refused", !end.ran(T1));
    },
    ..MODEL
};

const SHUTDOWN_CANCELS_WHAT_IS_NOT_DUE: Model = Model {
    rules: &["SCH-5"],
    run: || {
        scheduled_pool(1)
            .with(|pool| pool.cancel_delayed = true)
            .start();
        submit(T1);
        submit(T2.after(Long));
        let end = race([shutdown]);
        assert!(end.is_terminated() && end.ran(T1) && !end.ran(T2));
        reached("the worker is woken", took(Branch::ClientWoke));
    },
    ..MODEL
};

/// H09, S03. The pool does not wait for a task that has been cancelled.
const CANCEL_THE_LAST_TASK_AGAINST_SHUTDOWN: Model = Model {
    rules: &["SCH-6"],
    run: || {
        scheduled_pool(1).start();
        submit(T1.after(Long));
        settle();
        assert!(race([|| cancel(T1), shutdown]).is_terminated());
        reached(
            "the worker terminates the pool",
            took(Branch::WorkerTerminated),
        );
    },
    ..MODEL
};

/// H13. The cancellation looks for the task while it is out of the queue.
const CANCEL_AS_A_PERIODIC_TASK_IS_QUEUED_AGAIN: Model = Model {
    rules: &["SCH-6"],
    run: || {
        scheduled_pool(1)
            .with(|pool| pool.keep_periodic = true)
            .start();
        submit(T1.periodic());
        shutdown();
        let end = race([|| cancel(T1)]);
        assert!(end.is_terminated());
        reached("it has run", end.ran(T1));
    },
    ..MODEL
};

const SHUTDOWN_AS_A_PERIODIC_TASK_IS_QUEUED_AGAIN: Model = Model {
    rules: &["SCH-5"],
    run: || {
        scheduled_pool(1).start();
        submit(T1.periodic());
        let end = race([shutdown]);
        assert!(end.is_terminated());
        reached("it has run", end.ran(T1));
    },
    ..MODEL
};

/// The next run is due as soon as the first ends, and a second worker is there to take it.
const FIXED_RATE_CATCHES_UP_WITHOUT_OVERLAP: Model = Model {
    rules: &["SCH-2", "SCH-4"],
    run: || {
        scheduled_pool(2).start();
        submit(T1.periodic());
        submit(T2);
        settle();
        tick(2);
        let end = race([|| {}]);
        assert_eq!(end.times(T1), [Duration::ZERO, 2 * TICK, 2 * TICK]);
        reached("the second worker is woken", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// The same, but a late run puts the next one back.
const FIXED_DELAY_COUNTS_FROM_THE_END: Model = Model {
    rules: &["SCH-3"],
    run: || {
        scheduled_pool(1).start();
        submit(T1.periodic().with(|task| task.fixed_delay = true));
        settle();
        tick(2);
        let end = race([|| submit(T2)]);
        assert_eq!(end.times(T1), [Duration::ZERO, 2 * TICK]);
        tick(1);
        assert_eq!(settle().runs(T1), 3);
        reached("another task runs in between", end.ran(T2));
    },
    ..MODEL
};

const A_PANIC_ENDS_A_PERIODIC_TASK: Model = Model {
    rules: &["SCH-4"],
    run: || {
        scheduled_pool(1).start();
        submit(T1.periodic().panicking());
        let end = race([|| join(T1), || cancel(T1)]);
        assert!(end.queue.is_empty() && let_time_pass().runs(T1) <= 1);
        reached("the handle has the panic", !end.cancelled(T1));
    },
    ..MODEL
};

/// The worker may get to the task after the state has changed and before the queue is swept.
const SHUTDOWN_AS_A_PERIODIC_TASK_IS_TAKEN: Model = Model {
    rules: &["SCH-5"],
    run: || {
        scheduled_pool(1).start();
        submit(T1.held());
        submit(T2.periodic());
        settle();
        let release_if_shut_down = || {
            if call(Op::IsShutdown) == Outcome::Bool(true) {
                release(T1);
            }
        };
        let end = race([shutdown, release_if_shut_down]);
        assert!(!end.ran(T2));
        reached("the worker takes the task", end.stats().completed == 2);
    },
    ..MODEL
};

/// A run that ends after the shutdown does not put the task back, even for a moment.
const A_PERIODIC_TASK_ENDS_AFTER_SHUTDOWN: Model = Model {
    rules: &["SCH-5"],
    run: || {
        scheduled_pool(1).start();
        submit(T1.periodic().held());
        settle();
        shutdown();
        let look = || assert_eq!(call(Op::Queued), Outcome::Count(0));
        assert!(race([look, || release(T1)]).is_terminated());
        reached("the worker ends the pool", took(Branch::WorkerTerminated));
    },
    ..MODEL
};

/// Queueing a task again is a submission, so below the core size it adds a worker.
const A_PERIODIC_TASK_ADDS_A_WORKER: Model = Model {
    rules: &["SCH-4"],
    run: || {
        scheduled_pool(2).start();
        assert_eq!(race([|| submit(T1.periodic())]).workers(), 2);
        reached("the worker adds one", took(Branch::WorkerAddedWorker));
    },
    ..MODEL
};
