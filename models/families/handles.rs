//! A handle resolves once and wakes its waiter, whatever becomes of the task.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use poolspec::sync::{Backend, Time};
use poolspec::{Completions, InvokeError, JoinError};

use crate::harness::prelude::*;
use crate::harness::probe::Probe;
use crate::harness::stage::panic_if;

family![
    JOIN_AS_THE_TASK_PANICS,
    AWAIT_AS_THE_TASK_ENDS,
    CANCEL_AS_THE_TASK_STARTS,
    TWO_CANCELLERS_AND_A_SLEEPING_TASK,
    JOIN_AGAINST_SHUTDOWN_NOW,
    PURGE_THE_LAST_TASK_AFTER_SHUTDOWN,
    INVOKE_ALL,
    INVOKE_ALL_TIMES_OUT,
    INVOKE_ANY,
    INVOKE_ANY_AGAINST_SHUTDOWN_NOW,
    RESULTS_IN_ORDER_OF_COMPLETION,
    JOIN_WAKES_AFTER_ITS_DEADLINE,
    COLLECT_AS_THE_TASK_ENDS,
];

/// The panic goes to the handle, and the worker lives on.
const JOIN_AS_THE_TASK_PANICS: Model = Model {
    rules: &["HND-1"],
    run: || {
        pool(1, 1).start();
        submit(T1.panicking());
        let end = race([|| join(T1)]);
        assert!(end.returned(Op::Join { task: 1 }, Status::Panicked));
        assert_eq!(end.threads(), 1);
        reached("the joiner is woken", took(Branch::WorkerWoke));
    },
    tiny: true,
    ..MODEL
};

struct Unpark(usize);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        Probe::unpark(&self.0);
    }
}

const AWAIT_AS_THE_TASK_ENDS: Model = Model {
    rules: &["HND-1"],
    run: || {
        pool(1, 1).start();
        race([|| {
            let mut future = pin!(beyond_the_machine().submit(|| 42).unwrap());
            let waker = Waker::from(Arc::new(Unpark(Probe::current())));
            loop {
                match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(answer) => break assert_eq!(answer.unwrap(), 42),
                    Poll::Pending => Probe::park(Time::NEVER),
                };
            }
        }]);
        reached("the waker is called", took(Branch::WorkerWoke));
    },
    tiny: true,
    ..MODEL
};

/// The joiner is told whichever came first, the result or the cancellation.
const CANCEL_AS_THE_TASK_STARTS: Model = Model {
    rules: &["HND-1", "HND-2"],
    run: || {
        pool(1, 1).start();
        submit(T1);
        let end = race([|| join(T1), || cancel(T1)]);
        let told = if end.cancelled(T1) {
            Status::Cancelled
        } else {
            Status::Done
        };
        assert!(end.returned(Op::Join { task: 1 }, told));
        reached("it never runs", !end.ran(T1));
        reached(
            "it is cancelled as it runs",
            end.ran(T1) && end.cancelled(T1),
        );
        reached("it is too late", !end.cancelled(T1));
    },
    ..MODEL
};

const TWO_CANCELLERS_AND_A_SLEEPING_TASK: Model = Model {
    rules: &["HND-3"],
    run: || {
        pool(1, 1).start();
        submit(T1.sleeping());
        let end = race([|| cancel(T1), || cancel(T1)]);
        assert!(end.cancelled(T1) && end.returned(Op::Cancel { task: 1 }, Outcome::Bool(false)));
        assert_eq!(end.ran(T1), end.interrupted(T1));
        reached("the task is woken", took(Branch::ClientWoke));
    },
    ..MODEL
};

/// P02. A drained task that is dropped resolves its handle.
const JOIN_AGAINST_SHUTDOWN_NOW: Model = Model {
    rules: &["HND-4", "SHUT-2"],
    run: || {
        pool(1, 1).start();
        execute(T1);
        submit(T2);
        let end = race([|| join(T2), shutdown_now]);
        assert_eq!(
            end.returned(Op::Join { task: 2 }, Status::Done),
            end.ran(T2)
        );
        reached("the task is drained", end.handed_back(T2));
    },
    ..MODEL
};

/// The worker goes to sleep for a task that the purge then takes away.
const PURGE_THE_LAST_TASK_AFTER_SHUTDOWN: Model = Model {
    rules: &["HND-5", "HND-2"],
    run: || {
        pool(1, 1).queue(Delay).start();
        submit(T2.after(Long));
        cancel(T2);
        shutdown();
        let end = race([|| _ = call(Op::Purge)]);
        assert!(end.is_terminated() && !end.ran(T2));
        reached("the purge wakes the worker", took(Branch::ClientWoke));
    },
    ..MODEL
};

/// Gives its number, or panics if that is 0.
fn work(number: u32) -> impl FnOnce() -> u32 {
    move || {
        panic_if(number == 0);
        number
    }
}

const INVOKE_ALL: Model = Model {
    rules: &["HND-6"],
    run: || {
        pool(2, 2).start();
        race([|| {
            let results = beyond_the_machine().invoke_all([0, 1].map(work)).unwrap();
            assert!(matches!(results[..], [Err(JoinError::Panicked(_)), Ok(1)]));
        }]);
        reached("the caller waits", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// What has not finished by the deadline is cancelled.
const INVOKE_ALL_TIMES_OUT: Model = Model {
    rules: &["HND-6"],
    run: || {
        pool(1, 1).start();
        race([|| {
            let results = beyond_the_machine().invoke_all_timeout([1, 2].map(work), TICK);
            let results = results.unwrap();
            assert!(matches!(results[0], Ok(1) | Err(JoinError::Cancelled)));
            assert!(matches!(results[1], Ok(2) | Err(JoinError::Cancelled)));
            reached(
                "only one is in time",
                results[0].is_ok() && results[1].is_err(),
            );
        }]);
    },
    early_timeouts: 1,
    ..MODEL
};

/// A failure that comes first does not end the wait.
const INVOKE_ANY: Model = Model {
    rules: &["HND-7"],
    run: || {
        pool(2, 2).start();
        race([|| {
            assert_eq!(
                beyond_the_machine().invoke_any([0, 1].map(work)).unwrap(),
                1
            )
        }]);
        reached("the caller waits", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// S04. The caller does not wait for a task that has been drained.
const INVOKE_ANY_AGAINST_SHUTDOWN_NOW: Model = Model {
    rules: &["HND-7", "HND-4"],
    run: || {
        pool(1, 1).start();
        execute(T1.sleeping());
        settle();
        let invoke = || {
            let result = beyond_the_machine().invoke_any([work(1)]);
            let drained = matches!(result, Err(InvokeError::AllFailed(JoinError::Dropped)));
            reached("the task is drained", drained);
        };
        assert!(race([invoke, || drop(beyond_the_machine().shutdown_now())]).is_terminated());
    },
    ..MODEL
};

const RESULTS_IN_ORDER_OF_COMPLETION: Model = Model {
    rules: &["HND-8"],
    run: || {
        pool(2, 2).start();
        race([|| {
            let results = beyond_the_machine().submit_all([1, 2].map(work)).unwrap();
            let order: Vec<_> = results.map(|(index, it)| (index, it.unwrap())).collect();
            assert!(matches!(order[..], [(0, 1), (1, 2)] | [(1, 2), (0, 1)]));
            reached("the second comes first", order[0].0 == 1);
        }]);
    },
    ..MODEL
};

/// The result comes before the deadline, but the joiner may not run again until after it.
const JOIN_WAKES_AFTER_ITS_DEADLINE: Model = Model {
    rules: &["HND-1"],
    run: || {
        pool(1, 1).start();
        race([|| {
            let handle = beyond_the_machine().submit(work(1)).unwrap();
            beyond_the_machine().execute(|| tick(1)).unwrap();
            assert!(matches!(handle.join_timeout(TICK), Ok(Ok(1))));
        }]);
        reached("the joiner is woken", took(Branch::WorkerWoke));
    },
    ..MODEL
};

/// The handle may be resolved already when it joins the set.
const COLLECT_AS_THE_TASK_ENDS: Model = Model {
    rules: &["HND-8"],
    run: || {
        pool(1, 1).start();
        race([|| {
            let handle = beyond_the_machine().submit(work(1)).unwrap();
            reached("the result is there first", handle.is_finished());
            let mut results = Completions::from_iter([handle]);
            assert!(matches!(results.next(), Some((0, Ok(1)))));
        }]);
    },
    ..MODEL
};
