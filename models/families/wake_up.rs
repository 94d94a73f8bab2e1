//! No wake-up is lost in any queue, and idle workers leave one after another.

use poolspec::spec::{Queue, Thread};

use crate::harness::ledger::me;
use crate::harness::prelude::*;

family![
    OFFER_AS_THE_WORKER_LIES_DOWN,
    OFFER_TO_A_LIFO_QUEUE,
    OFFER_TO_A_PRIORITY_QUEUE,
    OFFER_TO_A_DELAY_QUEUE,
    TWO_TASKS_FOR_TWO_SLEEPERS,
    TWO_TASKS_AS_TWO_WORKERS_LIE_DOWN,
    HAND_OFF_AGAINST_KEEP_ALIVE,
    HAND_OFF_AGAINST_SHUTDOWN,
    FAIR_HAND_OFF,
    IDLE_CASCADE,
    REMOVE_THE_LAST_TASK_AFTER_SHUTDOWN,
    SHUTDOWN_NOW_AS_A_TASK_FALLS_ASLEEP,
    A_TASK_IS_PUT_BACK_AS_THE_WORKER_LIES_DOWN,
    A_TASK_FALLS_DUE_AS_KEEP_ALIVE_ENDS,
];

fn offer_as_the_worker_lies_down(queue: Queue) {
    pool(1, 1).queue(queue).start();
    prestart();
    let end = race([|| execute(T1)]);
    assert!(end.ran(T1));
    reached("the worker is woken", took(Branch::ClientWoke));
    reached("it finds the task by itself", !took(Branch::ClientWoke));
}

const OFFER_AS_THE_WORKER_LIES_DOWN: Model = Model {
    rules: &["QUE-5", "QUE-1"],
    run: || offer_as_the_worker_lies_down(Queue::Unbounded),
    tiny: true,
    ..MODEL
};

const OFFER_TO_A_LIFO_QUEUE: Model = Model {
    rules: &["QUE-5", "QUE-7"],
    run: || offer_as_the_worker_lies_down(Lifo),
    tiny: true,
    ..MODEL
};

const OFFER_TO_A_PRIORITY_QUEUE: Model = Model {
    rules: &["QUE-5", "QUE-8"],
    run: || offer_as_the_worker_lies_down(Priority),
    ..MODEL
};

const OFFER_TO_A_DELAY_QUEUE: Model = Model {
    rules: &["QUE-5", "QUE-9"],
    run: || offer_as_the_worker_lies_down(Delay),
    ..MODEL
};

/// The second submitter sees a searcher and wakes nobody, so the searcher must.
const TWO_TASKS_FOR_TWO_SLEEPERS: Model = Model {
    rules: &["QUE-5"],
    run: || {
        pool(2, 2).start();
        call(Op::PrestartAll);
        settle();
        let end = race([|| execute(T1.held()), || execute(T2.held())]);
        assert!(end.ran(T1) && end.ran(T2));
        reached("one worker wakes the other", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// A worker may be on the list of sleepers, and be called, while it takes the other task.
const TWO_TASKS_AS_TWO_WORKERS_LIE_DOWN: Model = Model {
    rules: &["QUE-5", "WRK-12"],
    run: || {
        pool(2, 2).start();
        call(Op::PrestartAll);
        let end = race([|| {
            execute(T1.held());
            execute(T2.held());
        }]);
        assert!(end.ran(T1) && end.ran(T2));
        reached("one worker wakes the other", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// A task handed to a worker whose time has run out is still run.
const HAND_OFF_AGAINST_KEEP_ALIVE: Model = Model {
    rules: &["QUE-3", "WRK-7", "ADM-5", "STAT-1"],
    run: || {
        pool(0, 1).queue(HandOff).short_keep_alive().start();
        execute(T1);
        settle();
        tick(1);
        let admission = race([|| execute(T2)]).admission(T2);
        reached("it is handed over in time", admission == Status::Queued);
        reached("the worker is leaving", admission == Status::Rejected);
        reached("a new worker takes it", admission == Status::Started);
    },
    tiny: true,
    ..MODEL
};

/// The sleeper gets either the task or the alert, and then leaves.
const HAND_OFF_AGAINST_SHUTDOWN: Model = Model {
    rules: &["QUE-3", "SHUT-1"],
    run: || {
        pool(1, 1).queue(HandOff).start();
        prestart();
        let end = race([|| execute(T1), shutdown]);
        assert!(end.is_terminated());
        reached("the task is handed over", end.ran(T1));
    },
    ..MODEL
};

/// Whether or not the second worker is waiting yet, the first gets the task.
const FAIR_HAND_OFF: Model = Model {
    rules: &["QUE-4"],
    run: || {
        let on_the_first = |task| assert!(task != T3.id || me() == Thread::Worker(1));
        pool(2, 2).queue(FairHandOff).in_task(on_the_first).start();
        execute(T1);
        execute(T2.held());
        settle();
        let end = race([|| {
            release(T2);
            execute(T3);
        }]);
        reached(
            "the task is handed over",
            end.admission(T3) == Status::Queued,
        );
    },
    ..MODEL
};

/// Both workers stay after the shutdown for one task. The one that gets it must wake the other.
const IDLE_CASCADE: Model = Model {
    rules: &["SHUT-4", "WRK-6"],
    run: || {
        pool(2, 2).queue(Delay).start();
        call(Op::PrestartAll);
        execute(T1.after(Short));
        settle();
        race([shutdown]);
        assert!(let_time_pass().is_terminated());
        reached("the leaver wakes the sleeper", took(Branch::WorkerWoke));
    },
    early_timeouts: 1,
    ..MODEL
};

/// The worker goes to sleep for a task that the client then takes away.
const REMOVE_THE_LAST_TASK_AFTER_SHUTDOWN: Model = Model {
    rules: &["QUE-6", "SHUT-4"],
    run: || {
        pool(1, 1).queue(Delay).start();
        execute(T1.after(Short));
        shutdown();
        let end = race([|| remove(T1)]);
        assert!(end.is_terminated());
        reached("the remover wakes the worker", took(Branch::ClientWoke));
        reached("the worker gets the task", end.ran(T1));
    },
    early_timeouts: 1,
    ..MODEL
};

const SHUTDOWN_NOW_AS_A_TASK_FALLS_ASLEEP: Model = Model {
    rules: &["SHUT-3"],
    run: || {
        pool(1, 1).start();
        execute(T1.sleeping());
        let end = race([shutdown_now]);
        assert!(end.is_terminated() && end.interrupted(T1));
        reached("the task is woken", took(Branch::ClientWoke));
        reached("it starts interrupted", !took(Branch::ClientWoke));
    },
    tiny: true,
    ..MODEL
};

/// F06. The pool has enough workers, so the task that is put back depends on the sleeper.
const A_TASK_IS_PUT_BACK_AS_THE_WORKER_LIES_DOWN: Model = Model {
    rules: &["WRK-11", "QUE-5"],
    run: || {
        pool(1, 2).queue(HandOff).start();
        execute(T1.held());
        settle();
        fail_threads(Fault::StartUp, 1);
        execute(T2);
        assert!(race([|| release(T1)]).ran(T2));
        reached(
            "the failed thread wakes the worker",
            took(Branch::WorkerWoke),
        );
    },
    ..MODEL
};

/// The spare worker's time runs out just as the task falls due, and the other worker is busy.
const A_TASK_FALLS_DUE_AS_KEEP_ALIVE_ENDS: Model = Model {
    rules: &["WRK-7", "QUE-9"],
    run: || {
        pool(2, 2).queue(Delay).short_keep_alive().start();
        execute(T1.held());
        execute(T2.after(Short));
        call(Op::SetCore { size: 1 });
        settle();
        tick(1);
        let end = race([|| execute(T3)]);
        assert!(end.ran(T2));
        reached("the worker stays for both tasks", end.ran(T3));
    },
    ..MODEL
};
