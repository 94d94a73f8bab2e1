use std::thread;
use std::time::Duration;

use poolspec::{Admission, Builder, Cause, Queue, Rejected, TaskHandle, ThreadPool};

use crate::clock::{self, Manual};
use crate::kit::*;

type Pool = ThreadPool<Manual>;
type Blocked = TaskHandle<Result<Admission, Rejected>, Manual>;

/// A full pool, and a submitter that is asleep waiting for room in it.
fn blocked(queue: Queue, timeout: Duration) -> (Pool, Gate, Blocked) {
    let pool = Builder::new().core_size(1).queue(queue).build().unwrap();
    let gate = occupy(&pool);
    while pool.submit(|| ()).is_ok() {}
    let (submitter, inner) = (Builder::new().build().unwrap(), pool.clone());
    let outcome = submitter
        .submit(move || inner.execute_timeout(|| (), timeout))
        .unwrap();
    submitter.detach();
    clock::await_parked(1, (timeout < Duration::MAX).then_some(timeout.as_secs()));
    (pool, gate, outcome)
}

#[test]
fn a_blocked_submitter_goes_on_when_a_worker_makes_room() {
    for queue in [Queue::bounded(1), Queue::hand_off()] {
        let (_pool, gate, outcome) = blocked(queue, Duration::MAX);
        gate.open();
        assert!(matches!(outcome.join().unwrap(), Ok(Admission::Queued(_))));
    }
}

#[test]
fn a_blocked_submitter_goes_on_when_a_task_is_removed_or_the_pool_may_grow() {
    let ways: [fn(&Pool); 2] = [
        |pool| drop(pool.remove(pool.queued()[0])),
        |pool| pool.set_max_size(2).unwrap(),
    ];
    for make_room in ways {
        let (pool, gate, outcome) = blocked(Queue::bounded(1), Duration::MAX);
        make_room(&pool);
        assert!(outcome.join().unwrap().is_ok());
        gate.open();
    }
}

#[test]
fn purging_wakes_a_blocked_submitter() {
    let [pool, other] = [(); 2].map(|()| {
        Builder::<Manual>::new()
            .core_size(1)
            .queue(Queue::bounded(1))
            .build()
            .unwrap()
    });
    let (gate, inner) = (occupy(&pool), pool.clone());
    pool.submit(|| ()).unwrap().cancel();
    let submitter = other
        .submit(move || inner.execute_blocking(|| ()).is_ok())
        .unwrap();
    clock::await_parked(1, None);
    assert_eq!(pool.purge(), 1);
    eventually(|| submitter.is_finished());
    assert!(submitter.join().unwrap());
    gate.open();
}

#[test]
fn either_shutdown_wakes_a_blocked_submitter_with_an_error() {
    let ways: [fn(&Pool); 2] = [Pool::shutdown, |pool| drop(pool.shutdown_now())];
    for shut_down in ways {
        let (pool, gate, outcome) = blocked(Queue::hand_off(), Duration::MAX);
        shut_down(&pool);
        assert!(matches!(
            outcome.join().unwrap().unwrap_err().cause(),
            Cause::Shutdown
        ));
        gate.open();
    }
}

#[test]
fn a_blocked_submitter_gets_its_task_back_at_the_deadline() {
    let (_pool, gate, outcome) = blocked(Queue::bounded(1), 2 * SECOND);
    clock::advance(2);
    assert!(matches!(
        outcome.join().unwrap().unwrap_err().cause(),
        Cause::TimedOut
    ));
    gate.open();
}

#[test]
fn a_task_that_would_block_on_its_own_pool_runs_the_new_task_itself() {
    let pool = pool(1, 1, Queue::hand_off());
    let inner = pool.clone();
    let nested = pool
        .submit(move || inner.execute_blocking(|| ()).unwrap())
        .unwrap();
    assert_eq!(nested.join().unwrap(), Admission::RanOnCaller);
}

#[test]
fn many_submitters_squeeze_through_a_small_queue() {
    for (queue, capacity) in [(Queue::bounded(2), 2), (Queue::fair_hand_off(), 0)] {
        let pool = pool(2, 3, queue);
        let submit = |n| {
            assert!(pool.stats().queued <= capacity);
            pool.submit_blocking(move || n).unwrap()
        };
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    let handles: Vec<_> = (0..300).map(submit).collect();
                    assert!(handles.into_iter().map(|it| it.join().unwrap()).eq(0..300));
                });
            }
        });
    }
}

#[test]
fn shutdown_now_reaches_a_task_that_a_worker_runs_on_the_spot() {
    let pool = Builder::<Manual>::new()
        .core_size(1)
        .queue(Queue::hand_off())
        .build()
        .unwrap();
    let (job, nested) = pool.prepare(|token| token.sleep(Duration::MAX));
    let inner = pool.clone();
    pool.execute(move || drop(inner.execute_blocking(job)))
        .unwrap();
    clock::await_parked(1, None);
    pool.shutdown_now();
    eventually(|| nested.is_finished());
    assert!(nested.join().unwrap().is_err());
}

#[test]
fn a_wake_up_that_brings_no_room_does_not_end_a_timed_wait() {
    let (pool, gate, outcome) = blocked(Queue::bounded(1), 2 * SECOND);
    pool.allow_core_timeout(true).unwrap();
    clock::await_parked(1, Some(2));
    gate.open();
    assert!(outcome.join().unwrap().is_ok());
}
