//! The control word takes only legal edges, and the terminated hook runs exactly once.

use std::time::Duration;

use poolspec::RunState;

use crate::harness::prelude::*;

family![
    TWO_SHUTDOWNS,
    BOTH_SHUTDOWNS_WITH_AN_IDLE_WORKER,
    BOTH_SHUTDOWNS_WITH_A_STRANDED_BACKLOG,
    SHUTDOWN_AS_A_WORKER_STARTS,
    SHUTDOWN_AS_A_WORKER_RETIRES,
    TWO_WORKERS_LEAVE_TOGETHER,
    SHUTDOWN_NOW_AS_THE_BACKLOG_DRAINS,
    AWAIT_AGAINST_THE_LAST_EXIT,
    A_SPOILT_TRY_AT_TIDYING,
    THE_HOOK_AWAITS_TERMINATION,
];

/// With no worker, either caller may terminate the pool. The hook may call the pool.
const TWO_SHUTDOWNS: Model = Model {
    rules: &["LIFE-2", "LIFE-3", "LIFE-4"],
    run: || {
        let in_hook = || assert_eq!(call(Op::IsTerminated), Outcome::Bool(false));
        pool(1, 1).in_terminated_hook(in_hook).start();
        let end = race([shutdown, shutdown_now]);
        assert!(end.is_terminated());
        reached("a change of state is retried", took(Branch::AdvanceRetry));
    },
    ..MODEL
};

const BOTH_SHUTDOWNS_WITH_AN_IDLE_WORKER: Model = Model {
    rules: &["LIFE-2", "LIFE-3", "LIFE-4", "SHUT-1", "WRK-6"],
    run: || {
        pool(1, 1).start();
        prestart();
        settle();
        let end = race([shutdown, shutdown_now]);
        assert!(end.is_terminated());
        reached(
            "a client terminates the pool",
            took(Branch::ClientTerminated),
        );
        reached("the worker terminates it", took(Branch::WorkerTerminated));
    },
    ..MODEL
};

fn sees_no_backlog() {
    assert_eq!(call(Op::Queue), Outcome::Tasks(Vec::new()));
}

/// One caller may find the pool stopped, with no worker, before the other has drained the queue.
const BOTH_SHUTDOWNS_WITH_A_STRANDED_BACKLOG: Model = Model {
    rules: &["LIFE-3", "SHUT-2"],
    run: || {
        pool(1, 1).in_terminated_hook(sees_no_backlog).start();
        execute(T1.held().panicking());
        execute(T2);
        fail_threads(Fault::Factory, 9);
        release(T1);
        settle();
        let end = race([shutdown_now, shutdown]);
        assert!(end.is_terminated() && end.handed_back(T2));
        reached("both try to tidy up", took(Branch::AdvanceRetry));
    },
    ..MODEL
};

/// The count changes between the read and the write that advance the state.
const SHUTDOWN_AS_A_WORKER_STARTS: Model = Model {
    rules: &["LIFE-1", "LIFE-2", "WRK-12"],
    run: || {
        pool(1, 1).start();
        let end = race([shutdown, prestart]);
        assert!(end.is_terminated());
        reached("the change of state is retried", took(Branch::AdvanceRetry));
    },
    ..MODEL
};

const SHUTDOWN_AS_A_WORKER_RETIRES: Model = Model {
    rules: &["LIFE-1", "LIFE-3", "WRK-7"],
    run: || {
        pool(1, 1).core_timeout().start();
        prestart();
        settle();
        tick(1);
        let end = race([shutdown]);
        assert!(end.is_terminated());
        reached("the change of state is retried", took(Branch::AdvanceRetry));
        reached("the retirement is retried", took(Branch::RetireRetry));
    },
    ..MODEL
};

/// Both workers may find the count at 0, and only one may run the hook.
const TWO_WORKERS_LEAVE_TOGETHER: Model = Model {
    rules: &["LIFE-3", "LIFE-4", "WRK-6"],
    run: || {
        pool(2, 2).start();
        call(Op::PrestartAll);
        settle();
        let end = race([shutdown]);
        assert!(end.is_terminated());
        reached("a second try at tidying fails", took(Branch::AdvanceRetry));
    },
    ..MODEL
};

/// SHUTDOWN becomes STOP, or has become TIDYING already. The hook must not see a backlog.
const SHUTDOWN_NOW_AS_THE_BACKLOG_DRAINS: Model = Model {
    rules: &["LIFE-2", "LIFE-3", "SHUT-2"],
    run: || {
        pool(1, 1).in_terminated_hook(sees_no_backlog).start();
        execute(T1.held());
        execute(T2);
        execute(T3);
        shutdown();
        settle();
        let end = race([shutdown_now, || release(T1)]);
        assert!(end.is_terminated());
        assert!(end.ran(T2) || !end.ran(T3));
        let in_order = end.returned(Op::ShutdownNow, Outcome::Tasks(vec![2, 3]));
        assert!(end.ran(T2) || in_order);
        reached("the backlog is split", end.ran(T2) && end.handed_back(T3));
    },
    ..MODEL
};

/// A waiter is woken by termination, and not before the hook has returned.
const AWAIT_AGAINST_THE_LAST_EXIT: Model = Model {
    rules: &["SHUT-5", "LIFE-4"],
    run: || {
        pool(1, 1).start();
        execute(T1.held());
        shutdown();
        settle();
        let wait = || {
            await_termination();
            assert_eq!(call(Op::IsTerminated), Outcome::Bool(true));
        };
        race([wait, || release(T1)]);
        reached(
            "the worker terminates the pool",
            took(Branch::WorkerTerminated),
        );
    },
    ..MODEL
};

/// A caller whose try at tidying is spoilt by the other's change of state tries again.
const A_SPOILT_TRY_AT_TIDYING: Model = Model {
    rules: &["LIFE-3"],
    run: || {
        pool(1, 1).start();
        let shutdown_and_look = || {
            shutdown();
            assert!(beyond_the_machine().state() >= RunState::Tidying);
        };
        race([shutdown_and_look, shutdown_now]);
        reached("a change of state is retried", took(Branch::AdvanceRetry));
    },
    ..MODEL
};

/// V06. The hook's own wait returns at once, and the other client's does not.
const THE_HOOK_AWAITS_TERMINATION: Model = Model {
    rules: &["SHUT-5", "LIFE-4"],
    run: || {
        let wait = || assert!(!beyond_the_machine().await_termination(Duration::MAX));
        pool(1, 1).in_terminated_hook(wait).start();
        assert!(race([shutdown, await_termination]).is_terminated());
        reached("the client waits", took(Branch::ClientWoke));
    },
    ..MODEL
};
