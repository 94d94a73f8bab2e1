use std::thread;

use poolspec::{Builder, Cause, Job, Queue, ThreadPool};

use crate::clock::{self, Manual};
use crate::kit::*;

#[test]
fn priorities_work_with_handles_and_equals_keep_their_order() {
    let (pool, log) = (pool(1, 1, Queue::priority()), Log::new());
    let gate = occupy(&pool);
    for (priority, name) in [
        (0, "c"),
        (i32::MAX, "a"),
        (0, "d"),
        (i32::MIN, "e"),
        (5, "b"),
    ] {
        pool.submit_with_priority(priority, log.task(name)).unwrap();
    }
    gate.open();
    finish(&pool);
    assert_eq!(log.entries(), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_fair_hand_off_picks_the_longest_waiter_and_an_unfair_one_the_shortest() {
    for (queue, picked) in [(Queue::fair_hand_off(), "w-1"), (Queue::hand_off(), "w-2")] {
        let builder = Builder::<Manual>::new().core_size(2).thread_name("w");
        let pool = builder.queue(queue).build().unwrap();
        for waiting in 1..=2 {
            pool.prestart_core_thread();
            clock::await_parked(waiting, None);
        }
        let name = pool.submit(|| thread::current().name().unwrap().to_owned());
        assert_eq!(name.unwrap().join().unwrap(), picked);
    }
}

#[test]
fn a_delayed_task_needs_a_delay_queue() {
    for queue in [Queue::unbounded(), spied(1, |_| ())] {
        let rejected = pool(1, 1, queue).execute_after(SECOND, || ()).unwrap_err();
        assert!(matches!(rejected.cause(), Cause::NoDelayQueue));
    }
}

#[test]
fn a_delayed_task_that_is_removed_and_offered_again_keeps_only_its_new_time() {
    let builder = Builder::<Manual>::new().core_size(1).queue(Queue::delay());
    let (pool, log) = (builder.build().unwrap(), Log::new());
    let times = log.clone();
    let id = pool
        .execute_after(SECOND, move || times.add(clock::now()))
        .unwrap();
    pool.execute_after(5 * SECOND, pool.remove(id).unwrap())
        .unwrap();
    clock::advance(1);
    clock::await_parked(1, Some(5));
    assert_eq!(
        pool.submit(|| "not held up").unwrap().join().unwrap(),
        "not held up"
    );
    clock::advance(4);
    eventually(|| log.entries() == [5]);
}

#[test]
fn a_task_is_removed_only_from_its_own_pool_and_only_once() {
    let pools = [(); 2].map(|()| ThreadPool::single().unwrap());
    let gates = pools.each_ref().map(occupy);
    let ids = pools
        .each_ref()
        .map(|pool| pool.submit(|| ()).unwrap().id());
    assert!(pools[0].remove(ids[1]).is_none());
    assert_eq!(pools[0].remove(ids[0]).as_ref().map(Job::id), Some(ids[0]));
    assert!(pools[0].remove(ids[0]).is_none());
    gates.iter().for_each(Gate::open);
}

#[test]
fn ids_from_different_threads_never_collide() {
    let many = || {
        (0..70_000)
            .map(|_| Job::new(|| ()).id())
            .collect::<Vec<_>>()
    };
    let threads = [(); 3].map(|()| thread::spawn(many));
    let ids = threads
        .into_iter()
        .flat_map(|thread| thread.join().unwrap());
    assert_eq!(ids.collect::<std::collections::HashSet<_>>().len(), 210_000);
}

#[test]
fn each_submitters_tasks_run_in_order_through_a_long_backlog() {
    let (pool, log) = (ThreadPool::single().unwrap(), Log::new());
    thread::scope(|scope| {
        for submitter in 0..4 {
            let (pool, log) = (&pool, &log);
            let submit = move |n| _ = pool.execute(log.task((submitter, n))).unwrap();
            scope.spawn(move || (0..30_000).for_each(submit));
        }
    });
    finish(&pool);
    for submitter in 0..4 {
        let own = log
            .entries()
            .into_iter()
            .filter(|entry| entry.0 == submitter);
        assert!(own.map(|entry| entry.1).eq(0..30_000));
    }
}

#[test]
fn a_stack_runs_the_newest_task_first() {
    let (pool, log) = (pool(1, 1, Queue::lifo()), Log::new());
    let gate = occupy(&pool);
    (1..=3).for_each(|n| _ = pool.execute(log.task(n)).unwrap());
    gate.open();
    finish(&pool);
    assert_eq!(log.entries(), [3, 2, 1]);
}

#[test]
fn a_worker_that_takes_one_of_two_tasks_wakes_another_for_the_second() {
    let pool = Builder::<Manual>::new().core_size(2).build().unwrap();
    pool.prestart_all_core_threads();
    for _ in 0..20 {
        clock::await_parked(2, None);
        let gates = [(); 2].map(|()| Gate::default());
        gates
            .iter()
            .for_each(|gate| _ = pool.execute(gate.passer()).unwrap());
        gates.iter().for_each(Gate::reached);
        gates.iter().for_each(Gate::open);
    }
}

#[test]
fn a_pending_task_keeps_the_floor_of_workers_and_no_more() {
    let made = Log::new();
    let note = made.task("thread");
    let builder = Builder::<Manual>::new()
        .core_size(3)
        .allow_core_timeout(true);
    let builder = builder.thread_factory(move || Ok((note(), poolspec::ThreadSpec::new()).1));
    let pool = builder
        .keep_alive(2 * SECOND)
        .queue(Queue::delay())
        .build()
        .unwrap();
    let pending = pool.execute_after(60 * SECOND, || ()).unwrap();
    pool.clone().detach();
    pool.prestart_all_core_threads();
    pool.set_core_size(2).unwrap();
    clock::await_parked(3, Some(2));
    clock::advance(2);
    clock::await_parked(2, Some(4));
    eventually(|| pool.stats().pool_size == 2);
    clock::advance(2);
    clock::await_parked(2, Some(6));
    assert_eq!(made.entries().len(), 3);
    pool.remove(pending).unwrap();
}
