use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use poolspec::{
    Builder, Cause, Interrupted, Job, JoinError, Queue, RunState, ThreadPool, ThreadSpec,
};

use crate::clock::{self, Manual};
use crate::kit::*;

#[test]
fn shutdown_runs_the_backlog_and_then_the_terminated_hook() {
    let (log, hook) = (Log::new(), Gate::default());
    let builder = sized(1, 1, Queue::unbounded()).on_terminated(hook.passer());
    let pool = builder.build().unwrap();
    let gate = occupy(&pool);
    pool.execute(log.task("queued")).unwrap();
    assert!(!pool.is_shutdown());
    pool.shutdown();
    assert!(matches!(
        pool.execute(|| ()).unwrap_err().cause(),
        Cause::Shutdown
    ));
    assert!(!pool.await_termination(Duration::ZERO));
    assert_eq!(pool.state(), RunState::Shutdown);
    gate.open();
    hook.reached();
    assert_eq!(
        (pool.state(), log.entries()),
        (RunState::Tidying, vec!["queued"])
    );
    assert!(pool.is_shutdown() && !pool.is_terminated());
    hook.open();
    assert!(pool.await_termination(Duration::MAX) && pool.is_terminated());
}

#[test]
fn shutdown_now_interrupts_and_returns_the_backlog_in_order() {
    let pool = Builder::<Manual>::new().core_size(1).build().unwrap();
    let sleeper = pool
        .submit_with_token(|token| token.sleep(Duration::MAX))
        .unwrap();
    clock::await_parked(1, None);
    let [ran, dropped] = [1, 2].map(|n| pool.submit(move || n).unwrap());
    let mut unrun = pool.shutdown_now();
    assert_eq!(
        unrun.iter().map(Job::id).collect::<Vec<_>>(),
        [ran.id(), dropped.id()]
    );
    assert_eq!(sleeper.join().unwrap(), Err(Interrupted));
    assert!(pool.await_termination(Duration::MAX));
    unrun.remove(0).run();
    drop(unrun);
    assert_eq!(ran.join().unwrap(), 1);
    assert!(matches!(dropped.join(), Err(JoinError::Dropped)));
}

#[test]
fn a_plain_shutdown_interrupts_nothing() {
    let pool = Builder::<Manual>::new().core_size(1).build().unwrap();
    let sleeper = pool
        .submit_with_token(|token| token.sleep(5 * SECOND))
        .unwrap();
    clock::await_parked(1, Some(5));
    pool.shutdown();
    clock::advance(5);
    assert_eq!(sleeper.join().unwrap(), Ok(()));
}

#[test]
fn a_first_task_that_starts_after_shutdown_now_starts_interrupted() {
    let gate = Gate::default();
    let held = gate.clone();
    let factory = move || Ok(ThreadSpec::new().on_start(held.passer()));
    let pool = ThreadPool::builder()
        .thread_factory(factory)
        .build()
        .unwrap();
    let handle = pool
        .submit_with_token(|token| token.is_interrupted())
        .unwrap();
    assert!(pool.shutdown_now().is_empty());
    gate.open();
    assert!(handle.join().unwrap());
}

#[test]
fn await_termination_gives_up_at_its_deadline() {
    let pool = Builder::<Manual>::new().core_size(1).build().unwrap();
    let other = Builder::<Manual>::new().core_size(1).build().unwrap();
    let waiter = other
        .submit(move || pool.await_termination(3 * SECOND))
        .unwrap();
    clock::await_parked(1, Some(3));
    clock::advance(3);
    assert!(!waiter.join().unwrap());
}

#[test]
fn only_dropping_the_last_handle_shuts_down_and_it_waits() {
    let (pool, log) = (ThreadPool::fixed(3).unwrap(), Log::new());
    drop(pool.clone());
    (0..1000).for_each(|n| _ = pool.execute(log.task(n)).unwrap());
    drop(pool);
    assert_eq!(log.entries().len(), 1000);
}

#[test]
fn a_detached_pool_finishes_by_itself() {
    let log = Log::new();
    let terminated = log.task("terminated");
    let pool = sized(1, 1, Queue::unbounded())
        .on_terminated(terminated)
        .build()
        .unwrap();
    let gate = occupy(&pool);
    pool.execute(log.task("queued")).unwrap();
    pool.detach();
    assert!(log.entries().is_empty());
    gate.open();
    eventually(|| log.entries() == ["queued", "terminated"]);
}

#[test]
fn v06_a_task_may_await_and_drop_its_own_pool() {
    let (sender, terminated) = mpsc::channel();
    let builder = ThreadPool::builder().on_terminated(move || sender.send(()).unwrap());
    let (pool, gate) = (builder.build().unwrap(), Gate::default());
    let (inner, pass) = (pool.clone(), gate.passer());
    let task = move || {
        pass();
        inner.await_termination(Duration::MAX)
    };
    let handle = pool.submit(task).unwrap();
    drop(pool);
    gate.open();
    assert!(!handle.join().unwrap());
    terminated.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn a_task_waits_for_a_pool_that_is_not_its_own() {
    let outer = ThreadPool::single().unwrap();
    let task = || {
        let (inner, log) = (ThreadPool::single().unwrap(), Log::new());
        (0..100).for_each(|n| _ = inner.execute(log.task(n)).unwrap());
        drop(inner);
        log.entries().len()
    };
    assert_eq!(outer.submit(task).unwrap().join().unwrap(), 100);
}

#[test]
fn every_waiter_sees_termination() {
    let pool = ThreadPool::fixed(8).unwrap();
    pool.prestart_all_core_threads();
    thread::scope(|scope| {
        let waiters = [(); 4].map(|()| scope.spawn(|| pool.await_termination(PATIENCE)));
        pool.shutdown();
        assert!(waiters.into_iter().all(|waiter| waiter.join().unwrap()));
    });
}

#[test]
fn a_pool_in_a_thread_local_finishes_its_tasks_as_the_thread_ends() {
    thread_local!(static POOL: ThreadPool = ThreadPool::single().unwrap());
    let log = Log::new();
    let tasks: Vec<_> = (0..100).map(|n| log.task(n)).collect();
    let submit = || POOL.with(|pool| tasks.into_iter().all(|task| pool.execute(task).is_ok()));
    assert!(thread::spawn(submit).join().unwrap());
    eventually(|| log.entries().len() == 100);
}
