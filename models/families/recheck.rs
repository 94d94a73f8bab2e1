//! Each task is run, refused or handed back, exactly one of these and once, and none is left in a
//! pool that has terminated.

use crate::harness::prelude::*;
use crate::harness::setup::Setup;

family![
    EXECUTE_AGAINST_SHUTDOWN,
    EXECUTE_AGAINST_SHUTDOWN_NOW,
    RESCUE_WORKER_AGAINST_SHUTDOWN,
    TWO_RESCUERS,
    TWO_SUBMITTERS_AGAINST_SHUTDOWN,
    TWO_SUBMITTERS_AND_TWO_SLOTS_AGAINST_SHUTDOWN,
    RECHECK_TAKES_BACK_ITS_OWN_TASK,
    SUBMIT_AFTER_SHUTDOWN,
    SCHEDULE_AFTER_SHUTDOWN,
    SHUTDOWN_DURING_A_FAILED_START,
];

/// The worker may have left by the time that the task goes in.
const EXECUTE_AGAINST_SHUTDOWN: Model = Model {
    rules: &["ADM-2", "ADM-3", "SHUT-1", "QUE-10"],
    run: || {
        pool(1, 1).watched().start();
        prestart();
        settle();
        let end = race([|| execute(T1), shutdown]);
        assert!(end.is_terminated());
        reached("the task runs", end.ran(T1));
        reached("the recheck takes it back", took(Branch::TakenBack));
    },
    ..MODEL
};

/// The task may go in after the queue has been drained.
const EXECUTE_AGAINST_SHUTDOWN_NOW: Model = Model {
    rules: &["ADM-3", "SHUT-2"],
    run: || {
        pool(1, 1).watched().start();
        prestart();
        settle();
        let end = race([|| execute(T1), shutdown_now]);
        assert!(end.is_terminated());
        reached("the task is drained", end.handed_back(T1));
        reached("the recheck takes it back", took(Branch::TakenBack));
    },
    ..MODEL
};

/// With a core size of 0 the task is queued with no worker to take it.
const RESCUE_WORKER_AGAINST_SHUTDOWN: Model = Model {
    rules: &["ADM-3", "ADM-4", "WRK-1"],
    run: || {
        pool(0, 1).watched().start();
        let end = race([|| execute(T1), shutdown]);
        assert!(end.is_terminated());
        reached("a rescue worker runs the task", end.ran(T1));
        reached("the rescue meets the shutdown", took(Branch::OuterRetry));
        reached("the recheck takes the task back", took(Branch::TakenBack));
    },
    ..MODEL
};

/// Both find no worker, and one is enough.
const TWO_RESCUERS: Model = Model {
    rules: &["ADM-4", "WRK-2"],
    run: || {
        pool(0, 2).worker_limit(1).start();
        let end = race([|| execute(T1), || execute(T2)]);
        assert!(end.ran(T1) && end.ran(T2));
        reached("both try to rescue", took(Branch::InnerRetry));
    },
    ..MODEL
};

/// H01. The first takes the slot. The second sees it, queues its task and shuts the pool down.
const TWO_SUBMITTERS_AGAINST_SHUTDOWN: Model = Model {
    rules: &["ADM-3", "WRK-3"],
    run: || {
        pool(1, 1).start();
        let then_shutdown = || {
            execute(T2);
            shutdown();
        };
        let end = race([|| execute(T1), then_shutdown]);
        assert!(end.is_terminated() && end.ran(T2));
        reached(
            "the second counts on the first",
            end.admission(T2) == Status::Queued,
        );
    },
    ..MODEL
};

const TWO_SUBMITTERS_AND_TWO_SLOTS_AGAINST_SHUTDOWN: Model = Model {
    rules: &["ADM-1", "WRK-1", "WRK-3", "SHUT-4"],
    run: || {
        pool(2, 2).start();
        let then_shutdown = || {
            execute(T2);
            shutdown();
        };
        let end = race([|| execute(T1), then_shutdown]);
        assert!(end.is_terminated() && end.ran(T2));
        reached("both get a worker", end.threads() == 2);
        reached("the first is refused", !end.ran(T1));
    },
    ..MODEL
};

/// H06. Two tasks of equal priority are queued, and the second is rolled back.
const RECHECK_TAKES_BACK_ITS_OWN_TASK: Model = Model {
    rules: &["ADM-3", "QUE-6"],
    run: || {
        pool(1, 1).queue(Priority).start();
        execute(T1.held());
        execute(T2);
        settle();
        let end = race([|| execute(T3), shutdown]);
        let refused = end.admission(T3) == Status::Rejected;
        assert_eq!(end.queue, if refused { &[2][..] } else { &[2, 3] });
        reached("the second is refused", refused);
    },
    tiny: true,
    ..MODEL
};

/// The worker that is still there must not get the chance to take the task.
fn submit_after_shutdown(setup: Setup) {
    setup.start();
    submit(T1.held());
    settle();
    shutdown();
    let end = race([|| submit(T2), || release(T1)]);
    assert_eq!(end.admission(T2), Status::Rejected);
    reached("the worker ends the pool", took(Branch::WorkerTerminated));
}

const SUBMIT_AFTER_SHUTDOWN: Model = Model {
    rules: &["ADM-2", "SHUT-1"],
    run: || submit_after_shutdown(pool(1, 1)),
    ..MODEL
};

const SCHEDULE_AFTER_SHUTDOWN: Model = Model {
    rules: &["SCH-7", "SHUT-1"],
    run: || submit_after_shutdown(scheduled_pool(1)),
    ..MODEL
};

/// The machine is the judge: a submitter whose factory fails after the shutdown must not queue.
const SHUTDOWN_DURING_A_FAILED_START: Model = Model {
    rules: &["ADM-1", "ADM-2", "WRK-4"],
    run: || {
        pool(2, 2).start();
        execute(T1.held());
        settle();
        fail_threads(Fault::Factory, 9);
        let shutdown_and_release = || {
            shutdown();
            release(T1);
        };
        let end = race([|| execute(T2), shutdown_and_release]);
        assert!(end.is_terminated());
        reached("the task is queued instead", end.ran(T2));
        reached("it is refused", !end.ran(T2));
    },
    ..MODEL
};
