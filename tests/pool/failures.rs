//! Threads that cannot be made, or that fail as they start.

use std::io;
use std::thread;
use std::time::Duration;

use poolspec::{Admission, Builder, Cause, JoinError, Policy, Queue, ThreadPool, ThreadSpec};

use crate::clock::{self, Manual};
use crate::kit::*;

fn flaky(core: usize, max: usize, queue: Queue) -> (ThreadPool, Refusals) {
    let refusals = Refusals::default();
    let builder = sized(core, max, queue).thread_factory(refusals.factory());
    (builder.build().unwrap(), refusals)
}

/// A pool with a queued task, whose only worker crashed and could not be replaced.
fn stranded() -> (ThreadPool, Refusals, Log) {
    let (pool, refusals) = flaky(1, 1, Queue::unbounded());
    let (gate, log) = (Gate::default(), Log::new());
    let pass = gate.passer();
    pool.execute(move || (pass(), fail()).1).unwrap();
    pool.execute(log.task("stranded")).unwrap();
    refusals.set(1);
    gate.open();
    eventually(|| refusals.left() == 0 && pool.stats().worker_count == 0);
    (pool, refusals, log)
}

/// A pool whose threads panic in their start-up code, each after passing the gate.
fn stumbling(queue: Queue, times: usize) -> (ThreadPool, Gate) {
    let (gate, refusals) = (Gate::default(), Refusals::default());
    refusals.set(times);
    let held = gate.clone();
    let factory = move || {
        let (pass, stumbles) = (held.passer(), refusals.take());
        Ok(ThreadSpec::new().on_start(move || _ = (pass(), stumbles.then(fail))))
    };
    (
        sized(1, 1, queue).thread_factory(factory).build().unwrap(),
        gate,
    )
}

#[test]
fn f03_with_no_thread_the_task_comes_back_and_never_runs() {
    for (core, policy) in [(0, Policy::Abort), (1, Policy::Discard)] {
        let ((pool, refusals), log) = (flaky(core, 1, Queue::unbounded()), Log::new());
        pool.set_policy(policy);
        refusals.set(usize::MAX);
        let rejected = pool.execute(log.task("refused")).unwrap_err();
        let cause = "task rejected: no thread could be started: no threads today";
        assert_eq!(rejected.to_string(), cause);
        assert!(matches!(
            pool.execute_blocking(|| ()).unwrap_err().cause(),
            Cause::NoThread(_)
        ));
        refusals.set(0);
        pool.execute(log.task("accepted")).unwrap();
        finish(&pool);
        assert_eq!(log.entries(), ["accepted"]);
    }
}

#[test]
fn a_task_that_gets_no_thread_waits_for_a_worker_that_exists() {
    let (pool, refusals) = flaky(2, 2, Queue::unbounded());
    let gate = occupy(&pool);
    refusals.set(usize::MAX);
    let handle = pool.submit(|| 1).unwrap();
    gate.open();
    assert_eq!(handle.join().unwrap(), 1);
}

#[test]
fn f05_a_full_pool_that_cannot_grow_asks_its_policy() {
    let (pool, refusals) = flaky(0, 4, Queue::hand_off());
    refusals.set(usize::MAX);
    assert!(matches!(
        pool.execute(|| ()).unwrap_err().cause(),
        Cause::NoThread(_)
    ));
    pool.set_policy(Policy::CallerRuns);
    assert_eq!(pool.execute(|| ()).unwrap(), Admission::RanOnCaller);
}

#[test]
fn f07_a_thread_that_the_system_refuses_gives_the_task_back() {
    let factories: [fn() -> io::Result<ThreadSpec>; 3] = [
        || Ok(ThreadSpec::new().stack_size(isize::MAX as usize / 2)),
        || Ok(ThreadSpec::new().name("a\0")),
        || Ok((fail(), ThreadSpec::new()).1),
    ];
    for factory in factories {
        let pool = ThreadPool::builder()
            .thread_factory(factory)
            .build()
            .unwrap();
        let (job, handle) = pool.prepare(|_| 1);
        let rejected = pool.execute(job).unwrap_err();
        assert!(matches!(rejected.cause(), Cause::NoThread(_)));
        assert_eq!((pool.stats().worker_count, pool.stats().total), (0, 0));
        rejected.into_job().run();
        assert_eq!(handle.join().unwrap(), 1);
    }
}

#[test]
fn f04_a_stranded_backlog_runs_first_at_the_next_submission() {
    let (pool, _, log) = stranded();
    pool.submit(log.task("next")).unwrap().join().unwrap();
    assert_eq!(log.entries(), ["stranded", "next"]);
}

#[test]
fn f01_a_stranded_backlog_gets_a_worker_at_shutdown() {
    let (pool, _, log) = stranded();
    pool.shutdown();
    eventually(|| pool.is_terminated());
    assert_eq!(log.entries(), ["stranded"]);
}

#[test]
fn a_waiter_keeps_trying_to_give_a_stranded_backlog_a_worker() {
    let (pool, refusals, log) = stranded();
    refusals.set(4);
    pool.shutdown();
    assert!(!pool.await_termination(Duration::ZERO));
    assert!(pool.await_termination(PATIENCE));
    assert_eq!(log.entries(), ["stranded"]);
}

#[test]
fn shutdown_now_returns_a_stranded_backlog() {
    let (pool, _, _) = stranded();
    assert_eq!(pool.shutdown_now().len(), 1);
    assert!(pool.is_terminated());
}

#[test]
fn with_no_thread_to_be_had_the_last_drop_runs_the_backlog_itself() {
    let (pool, refusals, log) = stranded();
    refusals.set(usize::MAX);
    drop(pool);
    assert_eq!(log.entries(), ["stranded"]);
}

#[test]
fn f02_another_submitters_failed_thread_does_not_strand_my_task() {
    let (gate, refusals) = (Gate::default(), Refusals::default());
    let (pass, refuse) = (gate.passer(), refusals.factory());
    let builder = sized(1, 1, Queue::unbounded()).thread_factory(move || (pass(), refuse()).1);
    let pool = builder.build().unwrap();
    refusals.set(1);
    thread::scope(|scope| {
        scope.spawn(|| pool.execute(|| ()).unwrap());
        gate.reached();
        let mine = pool.submit(|| 1).unwrap();
        gate.open();
        assert_eq!(mine.join().unwrap(), 1);
    });
}

#[test]
fn f06_a_first_task_survives_its_threads_start_up_and_keeps_its_place() {
    for queue in [
        Queue::bounded(1),
        Queue::bounded_lifo(1),
        Queue::bounded_priority(1),
        Queue::delay(),
        spied(1, |_| ()),
    ] {
        let ((pool, gate), log) = (stumbling(queue, 1), Log::new());
        pool.execute(log.task("first")).unwrap();
        let second = pool.submit(log.task("second")).unwrap();
        gate.open();
        second.join().unwrap();
        assert_eq!(log.entries(), ["first", "second"]);
    }
}

#[test]
fn f06_also_where_the_queue_holds_nothing() {
    let (pool, gate) = stumbling(Queue::hand_off(), 1);
    gate.open();
    assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
}

#[test]
fn a_task_that_a_users_queue_will_not_take_back_still_counts_as_queued() {
    let (pool, gate) = stumbling(spied(2, |_| ()), usize::MAX);
    let ids = [(); 3].map(|()| pool.submit(|| ()).unwrap().id());
    gate.open();
    eventually(|| pool.stats().queued == 3);
    assert_eq!(pool.queued(), ids);
    assert!(
        ids.iter()
            .rev()
            .all(|&id| !pool.await_termination(Duration::ZERO) && pool.remove(id).is_some())
    );
    assert_eq!(pool.stats().queued, 0);
}

#[test]
fn f06_start_up_that_always_panics_leaves_the_task_for_shutdown_now() {
    let (pool, gate) = stumbling(Queue::unbounded(), usize::MAX);
    gate.open();
    pool.execute(|| ()).unwrap();
    eventually(|| pool.stats().queued == 1);
    assert_eq!(pool.shutdown_now().len(), 1);
    assert!(pool.await_termination(PATIENCE));
}

#[test]
fn a_start_up_panic_in_a_stopped_pool_resolves_the_handle() {
    let (pool, gate) = stumbling(Queue::unbounded(), 1);
    let handle = pool.submit(|| ()).unwrap();
    assert!(pool.shutdown_now().is_empty());
    gate.open();
    assert!(matches!(handle.join(), Err(JoinError::Dropped)));
}

#[test]
fn after_a_failure_waiting_starts_no_worker_that_nothing_needs() {
    let (pool, refusals) = flaky(1, 1, Queue::unbounded());
    refusals.set(1);
    assert!(!pool.prestart_core_thread() && !pool.await_termination(Duration::ZERO));
    assert_eq!(pool.stats().largest, 0);
}

#[test]
fn a_task_that_is_put_back_wakes_a_worker_that_has_gone_to_sleep() {
    let (start_up, first) = (Gate::default(), Refusals::default());
    first.set(1);
    let held = start_up.clone();
    let factory = move || {
        let (pass, stumbles) = (held.passer(), !first.take());
        Ok(ThreadSpec::new().on_start(move || _ = stumbles.then(|| (pass(), fail()))))
    };
    let builder = Builder::<Manual>::new()
        .core_size(1)
        .max_size(2)
        .keep_alive(Duration::MAX);
    let pool = builder
        .queue(Queue::hand_off())
        .thread_factory(factory)
        .build()
        .unwrap();
    let busy = occupy(&pool);
    let overflow = pool.submit(|| ()).unwrap();
    busy.open();
    clock::await_parked(1, None);
    start_up.open();
    eventually(|| overflow.is_finished());
    assert!(overflow.join().is_ok());
}
