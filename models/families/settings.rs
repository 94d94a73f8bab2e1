//! Each setter against the workers and against shutdown; statistics; waiting and dropping.

use crate::harness::prelude::*;

family![
    TWO_SIZE_SETTERS,
    TWO_TIME_SETTERS,
    RAISE_CORE_AGAINST_EXECUTE,
    RAISE_CORE_AGAINST_SHUTDOWN,
    LOWER_MAX_AS_TWO_WORKERS_FINISH,
    LOWER_MAX_AGAINST_SHUTDOWN,
    SHORTEN_KEEP_ALIVE,
    ALLOW_CORE_TIMEOUT,
    TIME_SETTERS_AGAINST_SHUTDOWN,
    STATISTICS_AS_A_WORKER_IS_REPLACED,
    AWAIT_TIMES_OUT,
    SHUTDOWN_REVIVES_A_BACKLOG,
    AWAIT_REVIVES_A_BACKLOG,
    DROP_WAITS_FOR_THE_BACKLOG,
    DROP_WITH_NO_THREAD_TO_BE_HAD,
    A_TASK_STOPS_ITS_OWN_POOL,
    RAISE_CORE_AS_THE_BACKLOG_GOES,
    STATISTICS_AS_A_WORKER_LEAVES,
];

fn set_core(size: u32) {
    call(Op::SetCore { size });
}

fn set_max(size: u32) {
    call(Op::SetMax { size });
}

/// H12. Each change is valid alone, and the two together are not.
const TWO_SIZE_SETTERS: Model = Model {
    rules: &["CFG-1"],
    run: || {
        pool(1, 3).start();
        let end = race([|| set_core(3), || set_max(2)]);
        let core_won = end.returned(Op::SetCore { size: 3 }, Status::Ok);
        assert_ne!(core_won, end.returned(Op::SetMax { size: 2 }, Status::Ok));
        reached("the core size wins", core_won);
        reached("the maximum wins", !core_won);
    },
    tiny: true,
    ..MODEL
};

/// Core time-out needs a keep-alive time above zero.
const TWO_TIME_SETTERS: Model = Model {
    rules: &["CFG-4", "CFG-5"],
    run: || {
        const ZERO: Op = Op::SetKeepAlive { keep_alive: Zero };
        const ALLOW: Op = Op::SetCoreTimeout { allow: true };
        pool(1, 1).start();
        let end = race([|| _ = call(ZERO), || _ = call(ALLOW)]);
        assert_ne!(
            end.returned(ZERO, Status::Ok),
            end.returned(ALLOW, Status::Ok)
        );
        reached("the second setter wins", end.returned(ALLOW, Status::Ok));
    },
    tiny: true,
    ..MODEL
};

/// H05. The setter sees an empty queue, and the submitter has seen the old size.
const RAISE_CORE_AGAINST_EXECUTE: Model = Model {
    rules: &["CFG-2", "ADM-4"],
    run: || {
        pool(1, 2).start();
        execute(T1.held());
        settle();
        let end = race([|| execute(T2), || set_core(2)]);
        assert!(end.ran(T2));
        reached("the task is queued", end.admission(T2) == Status::Queued);
        reached("both add a worker", took(Branch::InnerRetry));
    },
    ..MODEL
};

const RAISE_CORE_AGAINST_SHUTDOWN: Model = Model {
    rules: &["CFG-2", "WRK-1"],
    run: || {
        pool(1, 2).start();
        execute(T1.held());
        execute(T2);
        settle();
        let end = race([|| set_core(2), shutdown]);
        assert!(end.ran(T2));
        reached(
            "the new worker meets the shutdown",
            took(Branch::OuterRetry),
        );
    },
    ..MODEL
};

/// Exactly one leaves, whether it is busy, on its way to sleep or asleep.
const LOWER_MAX_AS_TWO_WORKERS_FINISH: Model = Model {
    rules: &["CFG-3", "WRK-8"],
    run: || {
        pool(2, 2).start();
        execute(T1);
        execute(T2);
        let end = race([|| _ = call(Op::SetSizes { core: 1, max: 1 })]);
        assert_eq!((end.workers(), end.threads()), (1, 2));
        reached("both try to leave", took(Branch::RetireRetry));
        reached("a sleeper is woken", took(Branch::ClientWoke));
    },
    ..MODEL
};

const LOWER_MAX_AGAINST_SHUTDOWN: Model = Model {
    rules: &["CFG-3", "WRK-8"],
    run: || {
        pool(1, 2).queue(HandOff).start();
        execute(T1.held());
        execute(T2);
        settle();
        let end = race([|| set_max(1), shutdown]);
        assert_eq!(end.workers(), 1);
        reached("the shedding meets the shutdown", took(Branch::RetireRetry));
    },
    ..MODEL
};

/// The worker may have read the old time and not yet be asleep.
const SHORTEN_KEEP_ALIVE: Model = Model {
    rules: &["CFG-4"],
    run: || {
        pool(0, 1).start();
        execute(T1);
        race([|| _ = call(Op::SetKeepAlive { keep_alive: Short })]);
        assert_eq!(let_time_pass().workers(), 0);
        reached("the worker is woken", took(Branch::ClientWoke));
    },
    ..MODEL
};

const ALLOW_CORE_TIMEOUT: Model = Model {
    rules: &["CFG-5"],
    run: || {
        pool(1, 1).short_keep_alive().start();
        prestart();
        race([|| _ = call(Op::SetCoreTimeout { allow: true })]);
        assert_eq!(let_time_pass().workers(), 0);
        reached("the worker is woken", took(Branch::ClientWoke));
    },
    ..MODEL
};

const TIME_SETTERS_AGAINST_SHUTDOWN: Model = Model {
    rules: &["CFG-4", "CFG-5"],
    run: || {
        pool(1, 1).start();
        prestart();
        settle();
        let setters = || {
            call(Op::SetCoreTimeout { allow: true });
            call(Op::SetKeepAlive { keep_alive: Short });
        };
        assert!(race([setters, shutdown]).is_terminated());
        reached(
            "the worker retires into the shutdown",
            took(Branch::RetireRetry),
        );
    },
    early_timeouts: 1,
    ..MODEL
};

/// H11. The successor registers before the crashed worker has been struck off.
const STATISTICS_AS_A_WORKER_IS_REPLACED: Model = Model {
    rules: &["STAT-1", "STAT-2"],
    run: || {
        pool(1, 1).start();
        execute(T1.panicking());
        let look = || {
            execute(T2);
            assert!(call(Op::PoolSize) <= Outcome::Count(1));
            assert!(call(Op::Completed) <= Outcome::Count(2));
        };
        let end = race([look]);
        assert_eq!((end.stats().largest, end.stats().total), (1, 2));
        reached(
            "the submitter takes the slot",
            end.admission(T2) == Status::Started,
        );
    },
    ..MODEL
};

const AWAIT_TIMES_OUT: Model = Model {
    rules: &["SHUT-5"],
    run: || {
        const WAIT: Op = Op::AwaitTermination { timeout: Short };
        pool(1, 1).start();
        execute(T1);
        shutdown();
        let end = race([|| _ = call(WAIT)]);
        reached(
            "the time runs out",
            end.returned(WAIT, Outcome::Bool(false)),
        );
        reached(
            "the pool is in time",
            end.returned(WAIT, Outcome::Bool(true)),
        );
    },
    early_timeouts: 1,
    ..MODEL
};

/// The only worker has crashed and could not be replaced.
fn strand_a_task() {
    pool(1, 1).start();
    execute(T1.held().panicking());
    execute(T2);
    settle();
    fail_threads(Fault::Factory, 1);
}

/// F01.
const SHUTDOWN_REVIVES_A_BACKLOG: Model = Model {
    rules: &["SHUT-6"],
    run: || {
        strand_a_task();
        release(T1);
        assert_eq!(settle().workers(), 0);
        let end = race([shutdown, || remove(T2)]);
        assert!(end.is_terminated());
        reached("the task gets a worker", end.ran(T2));
    },
    ..MODEL
};

/// F02. The replacement fails after the shutdown, so only the waiter is left to try again.
const AWAIT_REVIVES_A_BACKLOG: Model = Model {
    rules: &["SHUT-6", "SHUT-5"],
    run: || {
        strand_a_task();
        shutdown();
        release(T1);
        assert!(race([await_termination]).ran(T2));
        reached("the waiter adds a worker", took(Branch::ClientAddedWorker));
    },
    ..MODEL
};

const DROP_WAITS_FOR_THE_BACKLOG: Model = Model {
    rules: &["SHUT-7"],
    run: || {
        pool(1, 1).start();
        execute(T1);
        execute(T2);
        let end = race([drop_pool]);
        assert!(end.is_terminated() && end.ran(T1) && end.ran(T2));
        reached("the dropper waits", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// F04. The thread that drops the pool does the work itself.
const DROP_WITH_NO_THREAD_TO_BE_HAD: Model = Model {
    rules: &["SHUT-7", "SHUT-6"],
    run: || {
        strand_a_task();
        fail_threads(Fault::Factory, 9);
        beyond_the_machine();
        release(T1);
        let end = race([drop_pool]);
        assert!(end.ran(T2) && end.threads() == 1);
        reached(
            "the dropper terminates the pool",
            took(Branch::ClientTerminated),
        );
    },
    ..MODEL
};

/// V06. A task may shut its pool down, and its wait for termination returns.
const A_TASK_STOPS_ITS_OWN_POOL: Model = Model {
    rules: &["SHUT-5", "SHUT-1"],
    run: || {
        let stop = |_| {
            shutdown();
            assert!(!beyond_the_machine().await_termination(std::time::Duration::MAX));
        };
        pool(1, 1).in_task(stop).start();
        execute(T1);
        assert!(race([await_termination]).is_terminated());
        reached("the client waits", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// The machine is the judge: once the backlog has gone, the setter starts no further worker.
const RAISE_CORE_AS_THE_BACKLOG_GOES: Model = Model {
    rules: &["CFG-2"],
    run: || {
        pool(1, 3).start();
        execute(T1.held());
        execute(T2.held());
        execute(T3.held());
        settle();
        let remove_both = || {
            remove(T2);
            remove(T3);
        };
        let end = race([|| set_core(3), remove_both]);
        reached("it stops after one worker", end.workers() == 2);
        reached("it starts two", end.workers() == 3);
    },
    ..MODEL
};

/// A leaving worker's tasks are counted once, neither twice nor not at all.
const STATISTICS_AS_A_WORKER_LEAVES: Model = Model {
    rules: &["STAT-2"],
    run: || {
        pool(1, 1).start();
        execute(T1);
        settle();
        shutdown();
        let end = race([|| {
            assert_eq!(call(Op::Completed), Outcome::Count(1));
            call(Op::PoolSize);
        }]);
        let sees = |size| end.returned(Op::PoolSize, Outcome::Count(size));
        reached("the worker is still there", sees(1));
        reached("it has left", sees(0));
    },
    ..MODEL
};
