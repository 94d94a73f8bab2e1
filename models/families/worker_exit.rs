//! A crashed worker is replaced, the last worker leaves no backlog, and the pool never comes to
//! rest below its minimum.

use crate::harness::prelude::*;

family![
    CRASH_AGAINST_EXECUTE,
    CRASH_ABOVE_THE_CORE_SIZE,
    CRASH_WITH_A_BACKLOG_AGAINST_SHUTDOWN,
    CRASH_AGAINST_SHUTDOWN_NOW,
    HOOKS_CRASH_THE_WORKER,
    KEEP_ALIVE_AGAINST_EXECUTE,
    KEEP_ALIVE_KEEPS_THE_ORDER,
    KEEP_ALIVE_BESIDE_A_BUSY_WORKER,
    TWO_WORKERS_TIME_OUT_TOGETHER,
    CORE_TIMEOUT_ENDS_AS_THE_WORKER_RETIRES,
    CORE_SIZE_CHANGES_AS_THE_WORKER_RETIRES,
    A_BACKLOG_KEEPS_THE_CORE_WORKERS,
];

/// H10. A new task must not start a worker of its own and overtake the queued one.
const CRASH_AGAINST_EXECUTE: Model = Model {
    rules: &["WRK-9", "ADM-6", "QUE-1"],
    run: || {
        pool(1, 1).ordered().start();
        execute(T1.held().panicking());
        execute(T2);
        settle();
        let end = race([|| {
            release(T1);
            execute(T3);
        }]);
        assert_eq!((end.order(), end.workers()), (vec![1, 2, 3], 1));
        reached(
            "the crashed worker adds its successor",
            took(Branch::WorkerAddedWorker),
        );
        reached(
            "the submitter races it for the slot",
            took(Branch::InnerRetry),
        );
    },
    ..MODEL
};

/// A crash is replaced even where the minimum does not call for it.
const CRASH_ABOVE_THE_CORE_SIZE: Model = Model {
    rules: &["WRK-9", "STAT-1"],
    run: || {
        pool(0, 1).queue(HandOff).start();
        execute(T1.held().panicking());
        settle();
        let end = race([|| release(T1), || execute(T2)]);
        assert_eq!((end.workers(), end.threads()), (1, 2));
        reached(
            "the submitter takes the free slot",
            end.admission(T2) == Status::Started,
        );
        reached(
            "the successor is handed the task",
            end.admission(T2) == Status::Queued,
        );
    },
    ..MODEL
};

const CRASH_WITH_A_BACKLOG_AGAINST_SHUTDOWN: Model = Model {
    rules: &["WRK-9", "WRK-1", "SHUT-1"],
    run: || {
        pool(1, 1).start();
        execute(T1.held().panicking());
        execute(T2);
        settle();
        let end = race([|| release(T1), shutdown]);
        assert!(end.is_terminated() && end.ran(T2));
        reached(
            "the replacement meets the shutdown",
            took(Branch::OuterRetry),
        );
    },
    ..MODEL
};

const CRASH_AGAINST_SHUTDOWN_NOW: Model = Model {
    rules: &["WRK-9", "WRK-1", "SHUT-2"],
    run: || {
        pool(1, 1).start();
        execute(T1.held().panicking());
        execute(T2);
        settle();
        let end = race([|| release(T1), shutdown_now]);
        assert!(end.is_terminated());
        reached("the worker is replaced in time", end.ran(T2));
        reached("it is not replaced", end.threads() == 1);
    },
    ..MODEL
};

/// A task whose before hook panics is dropped, and its handle says so (P06).
const HOOKS_CRASH_THE_WORKER: Model = Model {
    rules: &["WRK-5", "WRK-9", "HND-4"],
    run: || {
        pool(1, 1).start();
        execute(T1.held().with(|task| task.after_fails = true));
        submit(T2.with(|task| task.before_fails = true));
        settle();
        let end = race([|| release(T1), shutdown]);
        assert!(end.is_terminated() && end.dropped(T2));
        reached("both crashes are replaced", end.threads() == 3);
    },
    ..MODEL
};

/// The submitter counts on a worker that has already decided to leave.
const KEEP_ALIVE_AGAINST_EXECUTE: Model = Model {
    rules: &["WRK-7", "WRK-10", "ADM-4"],
    run: || {
        pool(0, 1).short_keep_alive().start();
        execute(T1);
        settle();
        tick(1);
        let end = race([|| execute(T2)]);
        assert!(end.ran(T2));
        assert_eq!(let_time_pass().workers(), 0);
        reached("the worker stays for the task", end.threads() == 1);
        reached(
            "it leaves, and adds a successor",
            took(Branch::WorkerAddedWorker),
        );
    },
    ..MODEL
};

/// H08. The only worker retires with one task queued, and a second arrives.
const KEEP_ALIVE_KEEPS_THE_ORDER: Model = Model {
    rules: &["WRK-7", "ADM-6", "CFG-5"],
    run: || {
        pool(1, 1).core_timeout().ordered().start();
        prestart();
        settle();
        tick(1);
        let end = race([|| {
            execute(T1);
            execute(T2);
        }]);
        assert_eq!(end.order(), [1, 2]);
        reached(
            "the worker leaves a backlog",
            took(Branch::WorkerAddedWorker),
        );
    },
    ..MODEL
};

/// H04. The task must not wait for the busy worker while the pool is below its core size.
const KEEP_ALIVE_BESIDE_A_BUSY_WORKER: Model = Model {
    rules: &["WRK-7", "WRK-10", "ADM-4"],
    run: || {
        pool(2, 2).core_timeout().start();
        execute(T1.held());
        prestart();
        settle();
        tick(1);
        let end = race([|| execute(T2)]);
        assert!(end.ran(T2));
        reached(
            "the worker leaves, and adds a successor",
            took(Branch::WorkerAddedWorker),
        );
    },
    ..MODEL
};

/// Only one of them is spare.
const TWO_WORKERS_TIME_OUT_TOGETHER: Model = Model {
    rules: &["WRK-7", "WRK-10"],
    run: || {
        pool(1, 2).queue(HandOff).short_keep_alive().start();
        execute(T1.held());
        execute(T2.held());
        release(T1);
        release(T2);
        settle();
        tick(1);
        let end = race([|| {}]);
        assert_eq!((end.workers(), end.threads()), (1, 2));
        reached("both try to retire", took(Branch::RetireRetry));
    },
    ..MODEL
};

/// The worker has decided to retire when it becomes one that the pool must keep.
const CORE_TIMEOUT_ENDS_AS_THE_WORKER_RETIRES: Model = Model {
    rules: &["WRK-10", "CFG-5"],
    run: || {
        pool(1, 1).core_timeout().start();
        prestart();
        settle();
        tick(1);
        let end = race([|| {
            call(Op::SetCoreTimeout { allow: false });
            call(Op::PoolSize);
        }]);
        assert!(end.workers() == 1 || end.returned(Op::PoolSize, Outcome::Count(0)));
        reached("it adds a successor", took(Branch::WorkerAddedWorker));
    },
    ..MODEL
};

/// A successor that is added only for the core size may be declined, so the backlog comes first.
const CORE_SIZE_CHANGES_AS_THE_WORKER_RETIRES: Model = Model {
    rules: &["WRK-10", "CFG-2"],
    run: || {
        pool(0, 1).short_keep_alive().start();
        execute(T1);
        settle();
        tick(1);
        let end = race([|| {
            call(Op::SetCore { size: 1 });
            execute(T2);
            call(Op::SetCore { size: 0 });
        }]);
        assert!(end.ran(T2));
        reached("it adds a successor", took(Branch::WorkerAddedWorker));
    },
    ..MODEL
};

/// S09. While a task is pending, neither worker is spare, so no thread is replaced.
const A_BACKLOG_KEEPS_THE_CORE_WORKERS: Model = Model {
    rules: &["WRK-7"],
    run: || {
        pool(2, 2).queue(Delay).core_timeout().start();
        execute(T1.after(Long));
        prestart();
        settle();
        tick(1);
        let end = race([|| {}]);
        assert_eq!((end.workers(), end.threads()), (2, 2));
        reached("one worker wakes the other", took(Branch::WorkerWoke));
    },
    ..MODEL
};
