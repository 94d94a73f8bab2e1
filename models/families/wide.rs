//! The same races with 8 to 16 threads, which is more than loom allows.

use poolspec::spec::Task;

use crate::harness::prelude::*;

family![
    MANY_SUBMITTERS_AGAINST_BOTH_SHUTDOWNS,
    CRASHES_AND_TIME_OUTS,
    RESIZING_UNDER_LOAD,
    BACK_PRESSURE_THROUGH_A_HAND_OFF,
    SIXTEEN_THREADS,
];

/// Tasks `N` and `N + 1`.
fn twice<const N: u32>(submit: fn(Task)) {
    submit(task(N));
    submit(task(N + 1));
}

fn two<const N: u32>() {
    twice::<N>(execute);
}

fn blocked<const N: u32>() {
    twice::<N>(|task| execute(task.blocking(Long)));
}

const MANY_SUBMITTERS_AGAINST_BOTH_SHUTDOWNS: Model = Model {
    rules: &["ADM-3", "WRK-2", "LIFE-4", "SHUT-2"],
    run: || {
        pool(2, 4).queue(Bounded(2)).start();
        let then_shutdown = || {
            two::<9>();
            shutdown();
        };
        let then_stop = || {
            two::<11>();
            shutdown_now();
        };
        let end = race([
            two::<1>,
            two::<3>,
            two::<5>,
            two::<7>,
            then_shutdown,
            then_stop,
        ]);
        assert!(end.is_terminated());
        reached("the pool grows to its maximum", end.stats().largest == 4);
        reached("the inner retry", took(Branch::InnerRetry));
    },
    wide: true,
    ..MODEL
};

const CRASHES_AND_TIME_OUTS: Model = Model {
    rules: &["WRK-7", "WRK-9", "WRK-10", "ADM-4"],
    run: || {
        pool(4, 4).core_timeout().start();
        let crash = || twice::<7>(|task| execute(task.panicking()));
        let end = race([two::<1>, two::<3>, two::<5>, crash]);
        assert_eq!(end.stats().completed, 8);
        assert_eq!(let_time_pass().workers(), 0);
        reached("a worker is replaced", took(Branch::WorkerAddedWorker));
    },
    early_timeouts: 4,
    wide: true,
    ..MODEL
};

const RESIZING_UNDER_LOAD: Model = Model {
    rules: &["CFG-1", "CFG-2", "CFG-3", "WRK-8"],
    run: || {
        pool(2, 2).worker_limit(4).start();
        let grow = || _ = call(Op::SetSizes { core: 4, max: 4 });
        let shrink = || _ = call(Op::SetSizes { core: 1, max: 1 });
        let end = race([two::<1>, two::<3>, two::<5>, grow, shrink]);
        assert_eq!(end.stats().completed, 6);
        reached(
            "the pool grows and shrinks",
            end.stats().largest > end.workers(),
        );
    },
    wide: true,
    ..MODEL
};

const BACK_PRESSURE_THROUGH_A_HAND_OFF: Model = Model {
    rules: &["ADM-8", "QUE-3", "QUE-5"],
    run: || {
        pool(1, 3).queue(HandOff).start();
        let end = race([
            blocked::<1>,
            blocked::<3>,
            blocked::<5>,
            blocked::<7>,
            blocked::<9>,
        ]);
        assert_eq!(end.stats().completed, 10);
        reached("a worker wakes a submitter", took(Branch::WorkerWoke));
    },
    wide: true,
    ..MODEL
};

/// Eight workers and eight clients.
const SIXTEEN_THREADS: Model = Model {
    rules: &["QUE-5", "SHUT-4", "SHUT-5"],
    run: || {
        pool(8, 8).start();
        call(Op::PrestartAll);
        let then_shutdown = || {
            two::<1>();
            shutdown();
        };
        let one: [fn(); 5] = [two::<3>, two::<5>, two::<7>, two::<9>, two::<11>];
        let [a, b, c, d, e] = one;
        let end = race([
            then_shutdown,
            a,
            b,
            c,
            d,
            e,
            await_termination,
            await_termination,
        ]);
        assert!(end.is_terminated());
        reached("one worker wakes another", took(Branch::WorkerWoke));
    },
    wide: true,
    ..MODEL
};
