//! Each queue keeps its order and its capacity.

use crate::harness::calls::execute_in_two_ticks;
use crate::harness::prelude::*;

family![
    TWO_SUBMITTERS_FOR_THE_LAST_PLACE,
    A_PLACE_IS_FREED,
    THE_QUEUE_FILLS_BEFORE_THE_POOL_GROWS,
    LIFO_ORDER,
    PRIORITY_ORDER,
    AN_EARLIER_TASK_ARRIVES,
    TWO_DELAYS_FOR_TWO_WORKERS,
    TWO_WORKERS_SET_THE_ALARM,
];

const TWO_SUBMITTERS_FOR_THE_LAST_PLACE: Model = Model {
    rules: &["QUE-2", "REJ-1"],
    run: || {
        pool(1, 1).queue(Bounded(1)).start();
        execute(T1.held());
        settle();
        let end = race([|| execute(T2), || execute(T3)]);
        assert_eq!(end.queue.len(), 1);
        reached("the second submitter wins", end.queue == [3]);
    },
    tiny: true,
    ..MODEL
};

/// Once the worker has begun a task, its place is free, though the tail has not been told.
const A_PLACE_IS_FREED: Model = Model {
    rules: &["QUE-2", "QUE-1"],
    run: || {
        pool(1, 1).queue(Bounded(1)).start();
        execute(T1.held());
        execute(T2.held());
        settle();
        let end = race([|| release(T1), || execute(T3), || execute(T4)]);
        assert!(end.queue.len() <= 1);
        execute(task(5));
        assert_eq!(settle().queue.len(), 1);
        reached("a submitter gets the place", end.queue.len() == 1);
    },
    ..MODEL
};

/// Growing first would break no guarantee, so this asserts nothing: the machine is the judge.
const THE_QUEUE_FILLS_BEFORE_THE_POOL_GROWS: Model = Model {
    rules: &["ADM-2", "ADM-5"],
    run: || {
        pool(1, 2).queue(Bounded(1)).start();
        execute(T1.held());
        settle();
        let end = race([|| execute(T2), || execute(T3)]);
        reached("the pool grows", end.workers() == 2);
    },
    ..MODEL
};

const LIFO_ORDER: Model = Model {
    rules: &["QUE-7"],
    run: || {
        pool(1, 1).queue(Lifo).ordered().start();
        execute(T1.held());
        execute(T2);
        execute(T3);
        settle();
        let order = race([|| release(T1), || execute(T4)]).order();
        assert!(matches!(
            order[..],
            [1, 4, 3, 2] | [1, 3, 4, 2] | [1, 3, 2, 4]
        ));
        reached("the newest goes first", order[1] == 4);
    },
    ..MODEL
};

/// The newcomer goes ahead of a lower priority and behind its own.
const PRIORITY_ORDER: Model = Model {
    rules: &["QUE-8"],
    run: || {
        pool(1, 1).queue(Priority).ordered().start();
        execute(T1.held());
        execute(T2);
        submit(T3.priority(1));
        settle();
        let order = race([|| release(T1), || execute(T4.priority(1))]).order();
        assert!(matches!(order[..], [1, 3, 4, 2] | [1, 3, 2, 4]));
        reached("it overtakes", order[2] == 4);
    },
    ..MODEL
};

/// The worker is going to sleep until a task that is due later.
const AN_EARLIER_TASK_ARRIVES: Model = Model {
    rules: &["QUE-9", "QUE-5"],
    run: || {
        pool(1, 1).queue(Delay).start();
        execute(T1.after(Long));
        race([|| execute(T2.after(Short))]);
        let end = let_time_pass();
        assert_eq!((end.times(T2), end.ran(T1)), (vec![TICK], false));
        reached(
            "the worker is woken to set its alarm",
            took(Branch::ClientWoke),
        );
    },
    ..MODEL
};

/// One worker keeps the alarm. When it takes its task, the other must take over.
const TWO_DELAYS_FOR_TWO_WORKERS: Model = Model {
    rules: &["QUE-9", "QUE-5"],
    run: || {
        pool(2, 2).queue(Delay).start();
        execute(T1.held().after(Short));
        execute(T2.held().after(Short));
        race([|| {}]);
        let end = let_time_pass();
        assert_eq!([end.times(T1), end.times(T2)], [[TICK]; 2]);
        reached("one worker wakes the other", took(Branch::WorkerWoke));
    },
    early_timeouts: 1,
    ..MODEL
};

/// One worker sets the alarm for the later task while the other sets it for the earlier.
const TWO_WORKERS_SET_THE_ALARM: Model = Model {
    rules: &["QUE-9", "QUE-5"],
    run: || {
        pool(2, 2).queue(Delay).start();
        execute_in_two_ticks(T1);
        prestart();
        race([|| execute(T2.after(Short))]);
        assert_eq!(let_time_pass().times(T2), [TICK]);
        reached("a worker is woken", took(Branch::ClientWoke));
    },
    ..MODEL
};
