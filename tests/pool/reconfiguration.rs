use std::time::Duration;

use poolspec::{Builder, ConfigError, Queue, ThreadPool};

use crate::clock::{self, Manual};
use crate::kit::*;

fn idle_pool(size: usize) -> ThreadPool<Manual> {
    let builder = Builder::new().core_size(size).keep_alive(10 * SECOND);
    let pool = builder.build().unwrap();
    pool.prestart_all_core_threads();
    clock::await_parked(size, None);
    pool
}

#[test]
fn raising_the_core_size_starts_a_worker_for_each_queued_task() {
    let pool = pool(1, 9, Queue::unbounded());
    let gates = [(); 3].map(|()| Gate::default());
    gates
        .iter()
        .for_each(|gate| _ = pool.execute(gate.passer()).unwrap());
    pool.set_core_size(9).unwrap();
    gates.iter().for_each(Gate::reached);
    assert_eq!(pool.stats().pool_size, 3);
    gates.iter().for_each(Gate::open);
}

#[test]
fn lowering_the_core_size_sheds_workers_after_keep_alive() {
    let pool = idle_pool(3);
    pool.set_core_size(1).unwrap();
    clock::await_parked(3, Some(10));
    assert_eq!(pool.stats().pool_size, 3);
    clock::advance(10);
    eventually(|| pool.stats().pool_size == 1);
}

#[test]
fn lowering_the_maximum_sheds_workers_at_once() {
    let pool = idle_pool(3);
    pool.set_sizes(1, 2).unwrap();
    eventually(|| pool.stats().pool_size == 2);
    clock::await_parked(2, Some(10));
}

#[test]
fn core_workers_time_out_once_allowed_and_heed_a_shorter_keep_alive() {
    let pool = idle_pool(2);
    pool.allow_core_timeout(true).unwrap();
    assert!(pool.allows_core_timeout());
    clock::await_parked(2, Some(10));
    pool.set_keep_alive(4 * SECOND).unwrap();
    clock::await_parked(2, Some(4));
    clock::advance(4);
    eventually(|| pool.stats().pool_size == 0);
    assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
}

#[test]
fn a_change_that_is_no_change_leaves_idle_time_counting() {
    let pool = idle_pool(2);
    pool.set_core_size(1).unwrap();
    clock::await_parked(2, Some(10));
    clock::advance(5);
    pool.set_core_size(1).unwrap();
    pool.set_keep_alive(10 * SECOND).unwrap();
    clock::await_parked(2, Some(10));
    clock::advance(5);
    eventually(|| pool.stats().pool_size == 1);
}

#[test]
fn a_refused_change_changes_nothing() {
    let pool = pool(2, 4, Queue::unbounded());
    let above = |core, max| Err(ConfigError::CoreAboveMax { core, max });
    assert_eq!(pool.set_core_size(5), above(5, 4));
    assert_eq!(pool.set_max_size(1), above(2, 1));
    assert_eq!(pool.set_sizes(0, 0), Err(ConfigError::ZeroMaxSize));
    assert_eq!((pool.core_size(), pool.max_size()), (2, 4));

    let hasty = Err(ConfigError::CoreTimeoutWithoutKeepAlive);
    pool.set_keep_alive(Duration::ZERO).unwrap();
    assert_eq!(pool.allow_core_timeout(true), hasty);
    pool.set_keep_alive(Duration::MAX).unwrap();
    pool.allow_core_timeout(true).unwrap();
    assert_eq!(pool.set_keep_alive(Duration::ZERO), hasty);
    assert_eq!(pool.keep_alive(), Duration::MAX);
}
