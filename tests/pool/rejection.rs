use std::thread;

use poolspec::{Admission, Cause, Job, JoinError, Policy, Queue, TaskId, ThreadPool};

use crate::kit::*;

/// One busy worker, and a log of what is discarded.
fn busy(queue: Queue, policy: Policy) -> (ThreadPool, Gate, Log<TaskId>) {
    let discarded = Log::new();
    let log = discarded.clone();
    let builder = sized(1, 1, queue).policy(policy);
    let pool = builder.on_discard(move |id| log.add(id)).build().unwrap();
    let gate = occupy(&pool);
    (pool, gate, discarded)
}

#[test]
fn p02_caller_runs_runs_on_the_caller_until_shutdown() {
    let (pool, gate, _) = busy(Queue::hand_off(), Policy::CallerRuns);
    let ran_on = pool.submit(|| thread::current().id()).unwrap();
    assert_eq!(ran_on.try_join().unwrap().unwrap(), thread::current().id());
    assert_eq!(pool.execute(|| ()).unwrap(), Admission::RanOnCaller);
    pool.shutdown();
    let rejected = pool.execute(|| unreachable!()).unwrap_err();
    assert_eq!(
        rejected.to_string(),
        "task rejected: the pool has shut down"
    );
    gate.open();
}

#[test]
fn p02_a_discarded_task_is_reported_and_resolves_its_handle() {
    let (pool, gate, discarded) = busy(Queue::hand_off(), Policy::Discard);
    let handle = pool.submit(|| ()).unwrap();
    assert_eq!(discarded.entries(), [handle.id()]);
    assert!(matches!(handle.join(), Err(JoinError::Dropped)));
    gate.open();
}

#[test]
fn p02_discard_oldest_evicts_the_head_until_shutdown() {
    let (pool, gate, discarded) = busy(Queue::bounded(2), Policy::DiscardOldest);
    let [old, kept, new] = [1, 2, 3].map(|n| pool.submit(move || n).unwrap());
    assert_eq!(discarded.entries(), [old.id()]);
    assert_eq!(pool.queued(), [kept.id(), new.id()]);
    assert!(matches!(old.join(), Err(JoinError::Dropped)));
    pool.shutdown();
    assert_eq!(pool.execute(|| ()).unwrap(), Admission::Discarded);
    gate.open();
    assert_eq!((kept.join().unwrap(), new.join().unwrap()), (2, 3));
}

#[test]
fn p01_discard_oldest_with_nothing_to_evict_drops_the_new_task() {
    let (pool, gate, discarded) = busy(Queue::hand_off(), Policy::DiscardOldest);
    assert_eq!(pool.execute(|| ()).unwrap(), Admission::Discarded);
    assert_eq!(discarded.entries().len(), 1);
    gate.open();
}

#[test]
fn discard_oldest_takes_the_oldest_of_a_stack_and_the_lowest_of_priorities() {
    for (queue, evicted) in [(Queue::bounded_lifo(3), 0), (Queue::bounded_priority(3), 1)] {
        let (pool, gate, discarded) = busy(queue, Policy::DiscardOldest);
        let jobs = [5, 1, 1, 9].map(|priority| Job::new(|| ()).with_priority(priority));
        let id = jobs[evicted].id();
        jobs.into_iter()
            .for_each(|job| _ = pool.execute(job).unwrap());
        assert_eq!(discarded.entries(), [id]);
        gate.open();
    }
}

#[test]
fn a_custom_policy_may_change_the_pool_and_be_replaced() {
    let grow = Policy::custom(|rejected, pool: &ThreadPool| {
        assert!(matches!(rejected.cause(), Cause::Saturated));
        pool.set_policy(Policy::Abort);
        pool.set_max_size(2).unwrap();
        pool.execute(rejected.into_job())
    });
    let (pool, first, _) = busy(Queue::hand_off(), grow);
    let second = occupy(&pool);
    assert!(pool.execute(|| ()).is_err());
    first.open();
    second.open();
}
