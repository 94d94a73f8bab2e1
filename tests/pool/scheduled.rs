use std::time::Duration;

use poolspec::{AfterShutdown, Builder, Cadence, Cause, Job, JoinError, ScheduledPool};

use crate::clock::{self, Manual};
use crate::kit::*;

type Timer = ScheduledPool<Manual>;

fn timer_with(size: usize, run_delayed: bool, continue_periodic: bool) -> Timer {
    let after_shutdown = AfterShutdown {
        run_delayed,
        continue_periodic,
    };
    Timer::with(Builder::new().core_size(size), after_shutdown).unwrap()
}

fn timer(size: usize) -> Timer {
    Timer::with(Builder::new().core_size(size), AfterShutdown::default()).unwrap()
}

fn stamp(log: &Log<u64>) -> impl Fn() + Send + use<> {
    let log = log.clone();
    move || log.add(clock::now())
}

/// Waits until one worker sleeps until `second`, and moves the clock there.
#[track_caller]
fn run_to(second: u64) {
    clock::await_parked(1, Some(second));
    clock::advance(second - clock::now());
}

fn is_cancelled<T: Send + 'static>(handle: poolspec::TaskHandle<T, Manual>) -> bool {
    matches!(handle.join(), Err(JoinError::Cancelled))
}

#[test]
fn tasks_run_when_due_and_one_worker_keeps_the_time() {
    let timer = timer(3);
    let [early, late, middle] =
        [10, 30, 20].map(|it| timer.schedule(it * SECOND, clock::now).unwrap());
    assert_eq!(timer.queued(), [early.id(), middle.id(), late.id()]);
    for (handle, second) in [(early, 10), (middle, 20), (late, 30)] {
        run_to(second);
        assert_eq!(handle.join().unwrap(), second);
    }
    clock::await_parked(3, None);
}

#[test]
fn tasks_due_together_keep_their_order() {
    let (timer, log) = (timer(1), Log::new());
    (0..100).for_each(|n| _ = timer.schedule(SECOND, log.task(n)).unwrap());
    run_to(1);
    drop(timer);
    assert!(log.entries().into_iter().eq(0..100));
}

#[test]
fn s08_a_fixed_rate_catches_up_and_a_fixed_delay_does_not() {
    let cases: [(_, &[u64], _); 2] = [
        (Cadence::FixedRate(10 * SECOND), &[5, 30, 30], 35),
        (Cadence::FixedDelay(10 * SECOND), &[5], 40),
    ];
    for (cadence, runs, next) in cases {
        // A thread for each case gives each its own clock.
        let case = move || {
            let (timer, log, gate) = (timer(2), Log::new(), Gate::default());
            let (stamp, pass) = (stamp(&log), gate.passer());
            let work = move || (stamp(), pass()).1;
            match cadence {
                Cadence::FixedRate(it) => timer.schedule_at_fixed_rate(5 * SECOND, it, work),
                Cadence::FixedDelay(it) => timer.schedule_with_fixed_delay(5 * SECOND, it, work),
            }
            .unwrap();
            run_to(5);
            gate.reached();
            clock::advance(25);
            assert_eq!(log.entries(), [5], "no run overlaps another");
            gate.open();
            clock::await_parked(1, Some(next));
            assert_eq!(log.entries(), runs);
        };
        std::thread::spawn(case).join().unwrap();
    }
}

#[test]
fn s07_a_panic_ends_a_periodic_task_and_reaches_its_handle() {
    let timer = timer(1);
    let handle = timer
        .schedule_at_fixed_rate(Duration::ZERO, SECOND, fail)
        .unwrap();
    assert!(matches!(handle.join(), Err(JoinError::Panicked(_))));
    assert_eq!(timer.stats().queued, 0);
}

#[test]
fn a_zero_period_is_refused_and_the_task_given_back_runs_once() {
    let (timer, log) = (timer(1), Log::new());
    let rejected = timer
        .schedule_with_fixed_delay(SECOND, Duration::ZERO, stamp(&log))
        .unwrap_err();
    assert!(matches!(rejected.cause(), Cause::ZeroPeriod));
    rejected.into_job().run();
    assert_eq!((log.entries().len(), timer.stats().total), (1, 0));
}

#[test]
fn s03_cancelling_the_last_task_after_shutdown_terminates_the_pool() {
    let timer = timer(0);
    let handle = timer.schedule(3600 * SECOND, || ()).unwrap();
    assert!(!timer.is_shutdown());
    timer.shutdown();
    assert!(timer.is_shutdown() && !timer.is_terminated());
    clock::await_parked(1, Some(60));
    assert!(handle.canceller().cancel());
    assert_eq!(timer.stats().queued, 0);
    assert!(timer.await_termination(Duration::MAX) && timer.is_terminated());
}

#[test]
fn s04_shutdown_now_empties_the_queue_in_order_of_time_and_nothing_waits() {
    let timer = timer(1);
    let [late, early] = [9, 3].map(|it| timer.schedule(it * SECOND, || ()).unwrap().id());
    let periodic = timer
        .schedule_at_fixed_rate(20 * SECOND, SECOND, || unreachable!())
        .unwrap();
    timer
        .shutdown_now()
        .into_iter()
        .zip([early, late, periodic.id()])
        .for_each(|(job, id)| {
            assert_eq!(job.id(), id);
            Job::run(job);
        });
    assert!(timer.await_termination(Duration::MAX) && is_cancelled(periodic));
}

#[test]
fn h13_a_periodic_task_cancelled_as_it_runs_is_not_left_in_the_queue() {
    let (timer, gate) = (timer(1), Gate::default());
    let handle = timer
        .schedule_at_fixed_rate(Duration::ZERO, SECOND, gate.passer())
        .unwrap();
    gate.reached();
    assert!(handle.cancel());
    gate.open();
    eventually(|| timer.stats().completed == 1);
    assert_eq!(timer.stats().queued, 0);
}

#[test]
fn by_default_shutdown_keeps_delayed_tasks_and_cancels_periodic_ones() {
    let (timer, gate) = (timer(2), Gate::default());
    let delayed = timer.schedule(5 * SECOND, || 1).unwrap();
    let waiting = timer.schedule_at_fixed_rate(SECOND, SECOND, || ()).unwrap();
    let running = timer
        .schedule_at_fixed_rate(Duration::ZERO, SECOND, gate.passer())
        .unwrap();
    gate.reached();
    timer.shutdown();
    gate.open();
    assert!(is_cancelled(waiting) && is_cancelled(running));
    let h03 = timer.schedule(Duration::ZERO, || ()).unwrap_err();
    assert!(matches!(h03.cause(), Cause::Shutdown));
    clock::advance(5);
    assert_eq!(delayed.join().unwrap(), 1);
    assert!(timer.await_termination(Duration::MAX));
}

#[test]
fn with_delayed_tasks_off_shutdown_keeps_only_those_that_are_due() {
    let (timer, gate) = (timer_with(1, false, false), Gate::default());
    timer.schedule(Duration::ZERO, gate.passer()).unwrap();
    gate.reached();
    let [due, delayed] = [0, 1].map(|it| timer.schedule(it * SECOND, || 1).unwrap());
    timer.shutdown();
    gate.open();
    assert!(is_cancelled(delayed) && due.join().is_ok());
}

#[test]
fn periodic_tasks_may_outlive_shutdown_but_not_the_last_handle() {
    let (timer, log) = (timer_with(1, true, true), Log::new());
    let handle = timer
        .schedule_at_fixed_rate(SECOND, SECOND, stamp(&log))
        .unwrap();
    timer.shutdown();
    (1..=3).for_each(run_to);
    clock::await_parked(1, Some(4));
    drop(timer);
    assert!(is_cancelled(handle));
    assert_eq!(log.entries(), [1, 2, 3]);
}

#[test]
fn s10_endless_delays_hide_no_task_and_hold_up_no_drop() {
    let timer = timer(1);
    let never = timer.schedule(Duration::MAX, || ()).unwrap();
    let once = timer
        .schedule_with_fixed_delay(Duration::ZERO, Duration::MAX, || ())
        .unwrap();
    let rate = timer
        .schedule_at_fixed_rate(SECOND, Duration::MAX, || ())
        .unwrap();
    let due = timer.schedule(2 * SECOND, || 1).unwrap();
    clock::advance(2);
    assert_eq!(due.join().unwrap(), 1);
    drop(timer);
    assert!(is_cancelled(never) && is_cancelled(once) && is_cancelled(rate));
}

#[test]
fn s05_at_core_size_zero_the_worker_sleeps_and_afterwards_retires() {
    let builder = Builder::new().core_size(0).keep_alive(Duration::ZERO);
    let timer = Timer::with(builder, AfterShutdown::default()).unwrap();
    let handle = timer.schedule(3 * SECOND, clock::now).unwrap();
    (1..=3).for_each(run_to);
    assert_eq!(handle.join().unwrap(), 3);
    eventually(|| timer.stats().pool_size == 0);
}

#[test]
fn s09_a_due_task_is_not_starved_by_core_time_out() {
    let builder = Builder::new()
        .core_size(2)
        .keep_alive(2 * SECOND)
        .allow_core_timeout(true);
    let (timer, gate) = (
        Timer::with(builder, AfterShutdown::default()).unwrap(),
        Gate::default(),
    );
    timer.schedule(Duration::ZERO, gate.passer()).unwrap();
    gate.reached();
    let handle = timer.schedule(5 * SECOND, clock::now).unwrap();
    [2, 4, 5].into_iter().for_each(run_to);
    assert_eq!((handle.join().unwrap(), timer.stats().largest), (5, 2));
    gate.open();
}

#[test]
fn a_scheduled_pool_can_be_resized_and_detached() {
    let (timer, gate) = (timer(0), Gate::default());
    timer.schedule(Duration::ZERO, gate.passer()).unwrap();
    gate.reached();
    let behind = timer.schedule(Duration::ZERO, || 1).unwrap();
    timer.set_core_size(2).unwrap();
    assert_eq!(behind.join().unwrap(), 1);
    let later = timer.schedule(SECOND, || 2).unwrap();
    timer.detach();
    gate.open();
    clock::advance(1);
    assert_eq!(later.join().unwrap(), 2);
}

#[test]
fn on_the_real_clock_a_task_is_never_early() {
    let (timer, delay) = (ScheduledPool::new(0).unwrap(), Duration::from_millis(3));
    let began = std::time::Instant::now();
    assert!(
        timer
            .schedule(delay, move || began.elapsed())
            .unwrap()
            .join()
            .unwrap()
            >= delay
    );
}

#[test]
fn an_earlier_task_wakes_the_worker_that_sleeps_for_a_later_one() {
    let timer = timer(1);
    let late = timer.schedule(30 * SECOND, || ()).unwrap();
    clock::await_parked(1, Some(30));
    let early = timer.schedule(10 * SECOND, clock::now).unwrap();
    run_to(10);
    assert_eq!(early.join().unwrap(), 10);
    late.cancel();
}

#[test]
fn shutdown_cancels_a_periodic_task_of_any_size() {
    fn check<const WORDS: usize>() {
        let (timer, cargo) = (timer(1), [0_usize; WORDS]);
        let work = move || _ = std::hint::black_box(&cargo);
        let handle = timer.schedule_at_fixed_rate(SECOND, SECOND, work).unwrap();
        timer.shutdown();
        assert!(is_cancelled(handle));
    }
    check::<0>();
    check::<40>();
}

#[test]
fn a_periodic_task_that_queues_again_gets_the_workers_that_it_is_due() {
    let (timer, gate) = (timer(1), Gate::default());
    timer
        .schedule_at_fixed_rate(Duration::ZERO, SECOND, gate.passer())
        .unwrap();
    gate.reached();
    timer.set_core_size(2).unwrap();
    gate.open();
    eventually(|| timer.stats().pool_size == 2);
}
