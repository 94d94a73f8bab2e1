//! Tasks, hooks, queues and destructors that panic or call back into the pool.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use poolspec::{JoinError, Policy, Queue, RunState, ThreadPool, ThreadSpec};

use crate::kit::*;

fn thread_of(pool: &ThreadPool) -> thread::ThreadId {
    pool.submit(|| thread::current().id())
        .unwrap()
        .join()
        .unwrap()
}

#[test]
fn a_panic_ends_the_worker_of_an_executed_task_but_not_of_a_submitted_one() {
    let pool = ThreadPool::single().unwrap();
    let first = thread_of(&pool);
    assert!(pool.submit(fail).unwrap().join().is_err());
    assert_eq!(thread_of(&pool), first);
    pool.execute(fail).unwrap();
    assert_ne!(thread_of(&pool), first);
    eventually(|| pool.stats().completed == 5);
}

#[test]
fn hooks_surround_each_task_and_see_its_id_and_panic() {
    let log = Log::new();
    let (before, after) = (log.clone(), log.clone());
    let pool = sized(1, 1, Queue::unbounded())
        .before_execute(move |id| before.add((id, "before")))
        .after_execute(move |id, panic| {
            after.add((
                id,
                panic.map_or("after", |it| it.downcast_ref::<&str>().unwrap()),
            ));
        })
        .build()
        .unwrap();
    let [good, bad] = [poolspec::Job::new(|| ()), poolspec::Job::new(fail)].map(|job| {
        let id = job.id();
        pool.execute(job).map(|_| id).unwrap()
    });
    finish(&pool);
    let failed = "failed on purpose";
    assert_eq!(
        log.entries(),
        [
            (good, "before"),
            (good, "after"),
            (bad, "before"),
            (bad, failed)
        ]
    );
}

#[test]
fn p06_a_panicking_before_hook_resolves_the_handle() {
    let log = Log::new();
    let (after, discarded) = (log.task("after"), log.task("discarded"));
    let builder = ThreadPool::builder().before_execute(|_| fail());
    let builder = builder
        .after_execute(move |_, _| after())
        .on_discard(move |_| discarded());
    let pool = builder.build().unwrap();
    assert!(matches!(
        pool.submit(|| ()).unwrap().join(),
        Err(JoinError::Dropped)
    ));
    finish(&pool);
    assert_eq!(log.entries(), ["discarded"]);
}

#[test]
fn a_panicking_after_hook_runs_once_and_ends_the_worker() {
    let log = Log::new();
    let after = log.task("after");
    let builder = sized(1, 1, Queue::unbounded()).after_execute(move |_, _| (after(), fail()).1);
    let pool = builder.build().unwrap();
    assert_ne!(thread_of(&pool), thread_of(&pool));
    finish(&pool);
    assert_eq!(log.entries().len(), 2);
}

#[test]
fn p13_shutdown_now_returns_its_tasks_although_the_terminated_hook_panics() {
    let stumble = || Ok(ThreadSpec::new().on_start(fail));
    let pool = ThreadPool::builder()
        .thread_factory(stumble)
        .on_terminated(fail)
        .build()
        .unwrap();
    pool.execute(|| ()).unwrap();
    eventually(|| pool.stats().queued == 1);
    assert_eq!(pool.shutdown_now().len(), 1);
    assert!(pool.await_termination(PATIENCE));
}

#[test]
fn the_terminated_hook_may_call_the_pool() {
    let (slot, seen) = (Arc::new(Mutex::new(None::<ThreadPool>)), Log::new());
    let (mine, log) = (slot.clone(), seen.clone());
    let hook = move || {
        let pool = mine.lock().unwrap().take().unwrap();
        pool.shutdown_now();
        let refused = pool.execute(|| ()).is_err();
        log.add((
            pool.stats().state,
            refused,
            pool.await_termination(Duration::MAX),
        ));
    };
    let pool = ThreadPool::builder().on_terminated(hook).build().unwrap();
    *slot.lock().unwrap() = Some(pool.clone());
    finish(&pool);
    assert_eq!(seen.entries(), [(RunState::Tidying, true, false)]);
}

#[test]
fn the_destructor_of_an_evicted_or_purged_task_may_call_the_pool_and_panic() {
    let pool = sized(1, 1, Queue::bounded(1))
        .policy(Policy::DiscardOldest)
        .build()
        .unwrap();
    let (gate, log) = (occupy(&pool), Log::new());
    let nasty = || {
        let (pool, log) = (pool.clone(), log.clone());
        carrying(OnDrop(move || {
            (log.add(pool.stats().queued + pool.purge()), fail()).1
        }))
    };
    let evicted = pool.submit(nasty()).unwrap();
    pool.submit(nasty()).unwrap().cancel();
    assert_eq!((pool.purge(), log.entries()), (1, vec![0, 0]));
    assert!(matches!(evicted.join(), Err(JoinError::Dropped)));
    gate.open();
}

#[test]
fn a_panic_whose_payload_panics_when_dropped_loses_no_worker() {
    let pool = ThreadPool::single().unwrap();
    let dropped = Log::new();
    let note = dropped.task("dropped");
    pool.execute(|| resume_unwind(Box::new(OnDrop(move || (note(), fail()).1))))
        .unwrap();
    assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
    assert_eq!(dropped.entries(), ["dropped"]);
}

#[test]
fn a_queue_that_panics_in_poll_is_asked_again() {
    let refusals = Refusals::default();
    refusals.set(12);
    let queue = spied(9, move |name| {
        _ = (name == "poll" && refusals.take()).then(fail)
    });
    let pool = pool(0, 1, queue);
    assert_eq!(
        pool.submit(|| 1)
            .unwrap()
            .join_timeout(PATIENCE)
            .unwrap()
            .unwrap(),
        1
    );
}

#[test]
fn another_pools_terminated_hook_may_drop_the_pool_that_it_runs_on() {
    let (outer, gate) = (ThreadPool::single().unwrap(), Gate::default());
    let last = Mutex::new(Some(outer.clone()));
    let hook = move || drop(last.lock().unwrap().take());
    let inner = ThreadPool::builder().on_terminated(hook).build().unwrap();
    let pass = gate.passer();
    let handle = outer.submit(move || (pass(), inner.shutdown()).1).unwrap();
    drop(outer);
    gate.open();
    assert!(handle.join_timeout(PATIENCE).is_ok());
}
