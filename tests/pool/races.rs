//! The JDK's races on real threads: forced where a gate can do it, and else run many times.
//! `models/` searches them exhaustively.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use poolspec::{Admission, Builder, Job, Policy, Queue, ThreadPool};

use crate::clock::{self, Manual};
use crate::kit::*;

#[test]
fn h01_a_slot_reserved_before_shutdown_still_gets_its_worker() {
    let gate = Gate::default();
    let builder = sized(1, 1, Queue::unbounded()).thread_factory(gated_factory(&gate));
    let pool = builder.build().unwrap();
    thread::scope(|scope| {
        let first = scope.spawn(|| pool.execute(|| ()));
        gate.reached();
        let second = pool.submit(|| 2).unwrap();
        pool.shutdown();
        gate.open();
        assert_eq!(first.join().unwrap().unwrap(), Admission::Started);
        assert_eq!(second.join().unwrap(), 2);
    });
    assert!(pool.await_termination(PATIENCE));
}

/// Set `POOLSPEC_ROUNDS` for a longer run.
#[test]
fn h01_two_submitters_against_shutdown_strand_nothing() {
    let rounds = std::env::var("POOLSPEC_ROUNDS").map_or(2000, |text| text.parse().unwrap());
    let (ran, accepted) = (Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
    let submit = |pool: &ThreadPool| {
        let ran = ran.clone();
        let admitted = pool.execute(move || _ = ran.fetch_add(1, SeqCst)).is_ok();
        accepted.fetch_add(admitted.into(), SeqCst);
    };
    for round in 0..rounds {
        let (pool, ready) = (ThreadPool::single().unwrap(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| (ready.store(true, SeqCst), submit(&pool)));
            // A yield would usually let the rival finish; a bounded spin keeps the two abreast.
            _ = (0..100_000).any(|_| ready.load(SeqCst));
            submit(&pool);
            pool.shutdown();
        });
        assert!(pool.await_termination(PATIENCE), "round {round} hung");
        assert_eq!(ran.load(SeqCst), accepted.load(SeqCst), "round {round}");
    }
}

#[test]
fn h02_evicting_the_last_task_after_shutdown_terminates_the_pool() {
    let (evict, poll) = (Gate::default(), Gate::default());
    let (at_evict, at_poll) = (evict.passer(), poll.passer());
    let queue = spied(1, move |operation| match operation {
        "evict" => at_evict(),
        "poll" => at_poll(),
        _ => (),
    });
    let pool = sized(1, 1, queue)
        .policy(Policy::DiscardOldest)
        .build()
        .unwrap();
    let busy = occupy(&pool);
    let old = pool.submit(|| ()).unwrap();
    thread::scope(|scope| {
        let new = scope.spawn(|| pool.execute(|| ()));
        evict.reached();
        pool.shutdown();
        busy.open();
        poll.reached();
        evict.open();
        assert_eq!(new.join().unwrap().unwrap(), Admission::Discarded);
    });
    poll.open();
    assert!(pool.await_termination(PATIENCE) && old.join().is_err());
}

#[test]
fn h04_a_task_queued_as_a_worker_times_out_does_not_wait_behind_a_busy_one() {
    let (queue, offer) = held_at("offer", usize::MAX);
    let builder = Builder::<Manual>::new()
        .core_size(2)
        .allow_core_timeout(true);
    let pool = builder.queue(queue).build().unwrap();
    let busy = occupy(&pool);
    pool.execute(|| ()).unwrap();
    clock::await_parked(1, Some(60));
    let (other, inner) = (Builder::<Manual>::new().build().unwrap(), pool.clone());
    let late = other.submit(move || inner.submit(|| 1).unwrap()).unwrap();
    offer.reached();
    clock::advance(60);
    eventually(|| pool.stats().worker_count == 1);
    offer.open();
    assert_eq!(late.join().unwrap().join().unwrap(), 1);
    busy.open();
}

#[test]
fn h05_a_task_queued_as_the_core_size_rises_gets_a_worker() {
    let (queue, offer) = held_at("offer", usize::MAX);
    let pool = pool(1, 2, queue);
    let busy = occupy(&pool);
    thread::scope(|scope| {
        let late = scope.spawn(|| pool.submit(|| 1).unwrap());
        offer.reached();
        pool.set_core_size(2).unwrap();
        offer.open();
        assert_eq!(
            late.join()
                .unwrap()
                .join_timeout(PATIENCE)
                .unwrap()
                .unwrap(),
            1
        );
    });
    busy.open();
}

#[test]
fn h06_of_two_identical_tasks_the_one_that_is_refused_comes_back() {
    let (gate, offers) = (Gate::default(), AtomicUsize::new(0));
    let pass = gate.passer();
    let second_offer = move |name: &str| name == "offer" && offers.fetch_add(1, SeqCst) == 1;
    let pool = pool(
        1,
        1,
        spied(9, move |name| _ = second_offer(name).then(&pass)),
    );
    let busy = occupy(&pool);
    let [first, second] = [(); 2].map(|()| Job::new(|| ()));
    let ids = (first.id(), second.id());
    pool.execute(first).unwrap();
    thread::scope(|scope| {
        let late = scope.spawn(|| pool.execute(second));
        gate.reached();
        pool.shutdown();
        gate.open();
        assert_eq!(late.join().unwrap().unwrap_err().into_job().id(), ids.1);
    });
    assert_eq!(pool.queued(), [ids.0]);
    busy.open();
}

#[test]
fn h08_h10_h11_one_thread_keeps_order_and_size_through_panics_and_time_outs() {
    let builder = sized(1, 1, Queue::unbounded()).allow_core_timeout(true);
    let pool = builder.keep_alive(Duration::from_nanos(1)).build().unwrap();
    let (sender, order) = mpsc::channel();
    for n in 0..3000 {
        let sender = sender.clone();
        pool.execute(move || _ = (sender.send(n), (n % 7 == 0).then(fail)))
            .unwrap();
        if n % 3 == 0 {
            eventually(|| pool.stats().queued == 0);
        }
    }
    finish(&pool);
    assert!(order.try_iter().eq(0..3000));
    assert_eq!(pool.stats().largest, 1);
}

#[test]
fn h12_racing_setters_never_both_succeed() {
    let pool = pool(1, 4, Queue::unbounded());
    for _ in 0..500 {
        pool.set_sizes(1, 4).unwrap();
        thread::scope(|scope| {
            let raise = scope.spawn(|| pool.set_core_size(4).is_ok());
            assert_ne!(pool.set_max_size(2).is_ok(), raise.join().unwrap());
        });
        assert!(pool.core_size() <= pool.max_size());
    }
}

#[test]
fn a_slot_reserved_before_shutdown_now_gets_no_worker() {
    let gate = Gate::default();
    let builder = sized(1, 1, Queue::unbounded()).thread_factory(gated_factory(&gate));
    let pool = builder.build().unwrap();
    thread::scope(|scope| {
        let first = scope.spawn(|| pool.execute(|| ()));
        gate.reached();
        assert!(pool.shutdown_now().is_empty() && !pool.is_terminated());
        gate.open();
        assert!(first.join().unwrap().is_err());
    });
    assert!(pool.is_terminated());
}
