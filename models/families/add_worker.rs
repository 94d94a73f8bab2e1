//! The count never passes its bound, equals the workers at rest, and is rolled back on failure.

use crate::harness::prelude::*;

family![
    TWO_SUBMITTERS_FOR_ONE_SLOT,
    TWO_SUBMITTERS_FOR_TWO_SLOTS,
    TWO_SUBMITTERS_FOR_THE_OVERFLOW_SLOT,
    SHUTDOWN_BETWEEN_THE_GATE_AND_THE_SLOT,
    SHUTDOWN_NOW_BEFORE_THE_SECOND_CHECK,
    FACTORY_FAILS_AGAINST_SHUTDOWN,
    SPAWN_FAILS_BESIDE_A_SUBMITTER,
    NO_THREAD_AT_ALL,
    START_UP_PANICS_AGAINST_SHUTDOWN_NOW,
];

/// The loser of the slot queues its task, though the maximum size would allow a second worker.
const TWO_SUBMITTERS_FOR_ONE_SLOT: Model = Model {
    rules: &["WRK-2", "ADM-1", "ADM-2"],
    run: || {
        pool(1, 2).worker_limit(1).start();
        let end = race([|| execute(T1), || execute(T2)]);
        assert!(end.ran(T1) && end.ran(T2));
        assert_eq!(end.workers(), 1);
        reached("the inner retry", took(Branch::InnerRetry));
    },
    ..MODEL
};

/// The loser of the first slot tries again and takes the second.
const TWO_SUBMITTERS_FOR_TWO_SLOTS: Model = Model {
    rules: &["WRK-2", "WRK-3", "ADM-1", "STAT-1"],
    run: || {
        pool(2, 2).start();
        let end = race([|| execute(T1.held()), || execute(T2.held())]);
        assert_eq!([end.admission(T1), end.admission(T2)], [Status::Started; 2]);
        assert_eq!((end.workers(), end.stats().largest), (2, 2));
        reached("the inner retry", took(Branch::InnerRetry));
    },
    ..MODEL
};

const TWO_SUBMITTERS_FOR_THE_OVERFLOW_SLOT: Model = Model {
    rules: &["WRK-2", "ADM-5", "REJ-1"],
    run: || {
        pool(1, 2).queue(Bounded(1)).start();
        execute(T1.held());
        execute(T2);
        settle();
        let end = race([|| execute(T3.held()), || execute(T4.held())]);
        assert_ne!(end.ran(T3), end.ran(T4));
        assert_eq!((end.workers(), &end.queue[..]), (2, &[2][..]));
        reached("the inner retry", took(Branch::InnerRetry));
    },
    ..MODEL
};

const SHUTDOWN_BETWEEN_THE_GATE_AND_THE_SLOT: Model = Model {
    rules: &["WRK-1", "WRK-2"],
    run: || {
        pool(1, 1).start();
        let end = race([|| execute(T1), shutdown]);
        assert!(end.is_terminated());
        assert_eq!(end.ran(T1), end.admission(T1) == Status::Started);
        reached("the outer retry", took(Branch::OuterRetry));
    },
    ..MODEL
};

/// The slot is taken and the thread made, and then the pool stops.
const SHUTDOWN_NOW_BEFORE_THE_SECOND_CHECK: Model = Model {
    rules: &["WRK-3", "WRK-4", "SHUT-3"],
    run: || {
        pool(1, 1).start();
        let stop_and_look = || {
            shutdown_now();
            call(Op::Largest);
        };
        let end = race([|| execute(T1.sleeping()), stop_and_look]);
        assert_eq!(end.ran(T1), end.returned(Op::Largest, Outcome::Count(1)));
        assert!(end.is_terminated());
        assert_eq!(end.ran(T1), end.interrupted(T1));
        reached(
            "the rollback",
            took(Branch::ClientAddedWorker) && !end.ran(T1),
        );
    },
    ..MODEL
};

/// The shutdown sees a count of 1 and leaves termination to the rollback.
const FACTORY_FAILS_AGAINST_SHUTDOWN: Model = Model {
    rules: &["WRK-4", "LIFE-3"],
    run: || {
        pool(1, 1).start();
        fail_threads(Fault::Factory, 1);
        let end = race([prestart, shutdown]);
        assert!(end.is_terminated());
        reached("the shutdown meets the slot", took(Branch::AdvanceRetry));
    },
    tiny: true,
    ..MODEL
};

/// One submitter's worker is registered and then struck off, while the other counts on it.
const SPAWN_FAILS_BESIDE_A_SUBMITTER: Model = Model {
    rules: &["WRK-4", "ADM-4"],
    run: || {
        pool(1, 1).start();
        fail_threads(Fault::Spawn, 1);
        let end = race([|| execute(T1), || execute(T2)]);
        assert!(end.ran(T1) && end.ran(T2));
        let both_queued = [end.admission(T1), end.admission(T2)] == [Status::Queued; 2];
        reached("both tasks are queued for a rescue worker", both_queued);
    },
    ..MODEL
};

/// An error means that the task never runs. A task left queued gets a worker at shutdown (F03).
const NO_THREAD_AT_ALL: Model = Model {
    rules: &["ADM-7", "WRK-4", "SHUT-6"],
    run: || {
        pool(0, 1).start();
        fail_threads(Fault::Factory, 2);
        let end = race([|| execute(T1), || execute(T2)]);
        let refused = [T1, T2].map(|task| end.admission(task) == Status::NoThread);
        assert!(refused.contains(&true));
        reached("both tasks come back", refused == [true; 2]);
        reached("a task is left with no worker", !end.queue.is_empty());
    },
    ..MODEL
};

/// The first task goes back to the queue, unless the queue has been drained (F06).
const START_UP_PANICS_AGAINST_SHUTDOWN_NOW: Model = Model {
    rules: &["WRK-11"],
    run: || {
        pool(1, 1).start();
        fail_threads(Fault::StartUp, 1);
        let end = race([|| execute(T1), shutdown_now]);
        assert!(end.is_terminated());
        reached("a second worker runs the task", end.ran(T1));
        reached("the task is drained", end.handed_back(T1));
        reached("the task is dropped", end.dropped(T1));
    },
    ..MODEL
};
