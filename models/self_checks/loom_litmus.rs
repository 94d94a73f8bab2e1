//! Each of loom's traps, beside what the `Loom` backend does about it. If an upgrade of loom changes
//! either half, the backend needs another look.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, panic};

use loom::sync::atomic::AtomicU32;
use loom::thread;
use poolspec::sync::{Atomic, Backend, Check, Time};
use poolspec::{AfterShutdown, Builder, Loom, ScheduledPool};

use super::{failure, tests};

tests![
    a_load_races_with_a_compare_exchange,
    stores_are_not_buffered,
    a_search_that_is_cut_short_fails,
    loom_variables_are_ignored,
    a_wait_times_out_early_or_last,
    an_unpark_is_never_lost,
    an_unpark_does_not_break_into_a_lock,
    each_thread_has_its_own_employer,
    a_panicking_task_poisons_nothing,
    a_deadlock_is_a_panic,
    the_clock_starts_anew_and_outlives_the_first_thread,
    a_pool_works_in_plain_loom,
    a_pool_orders_a_task_and_its_join,
    a_pool_works_beside_looms_own_threads,
    a_scheduled_pool_works_in_plain_loom,
];

type Word = <Loom as Backend>::AtomicU32;

const MINUTE: Duration = Duration::from_secs(60);

fn outcomes<T: Ord + Send + 'static>(model: fn() -> T) -> Vec<T> {
    let found = Arc::new(Mutex::new(BTreeSet::new()));
    let sink = Arc::clone(&found);
    Check::new().unbounded().run(move || {
        let outcome = model();
        sink.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut *found.lock().unwrap())
        .into_iter()
        .collect()
}

/// Runs `theirs` on a new thread and `ours` on this one.
fn both<S: 'static, T: 'static>(shared: S, ours: fn(&S) -> T, theirs: fn(&S) -> T) -> (T, T) {
    let shared = std::rc::Rc::new(shared);
    let copy = shared.clone();
    let other = thread::spawn(move || theirs(&copy));
    (ours(&shared), other.join().unwrap())
}

fn a_load_races_with_a_compare_exchange() {
    let looms = outcomes(|| {
        let increment = |x: &AtomicU32| {
            x.compare_exchange(x.load(SeqCst), 1, SeqCst, SeqCst)
                .unwrap()
        };
        both(AtomicU32::new(0), |x| x.load(SeqCst), increment).0
    });
    assert_eq!(looms, [0], "loom now sees the new value by itself");
    let ours = outcomes(|| {
        let increment = |x: &Word| x.compare_exchange(x.load(), 1).unwrap();
        both(Word::new(0), Word::load, increment).0
    });
    assert_eq!(ours, [0, 1]);
}

fn stores_are_not_buffered() {
    fn looms<const MINE: usize>(flags: &[AtomicU32; 2]) -> u32 {
        flags[MINE].store(1, SeqCst);
        flags[1 - MINE].load(SeqCst)
    }
    fn ours<const MINE: usize>(flags: &[Word; 2]) -> u32 {
        flags[MINE].store(1);
        flags[1 - MINE].load()
    }
    let looms = outcomes(|| both([0, 0].map(AtomicU32::new), looms::<0>, looms::<1>));
    assert!(looms.contains(&(0, 0)), "loom's SeqCst is now sequential");
    let ours = outcomes(|| both([0, 0].map(Word::new), ours::<0>, ours::<1>));
    assert_eq!(ours, [(0, 1), (1, 0), (1, 1)]);
}

fn two_additions() -> (u32, u32) {
    both(Word::new(0), |x| x.fetch_add(1), |x| x.fetch_add(1))
}

fn a_search_that_is_cut_short_fails() {
    let mut plain = loom::model::Builder::new();
    (plain.max_permutations, plain.checkpoint_interval) = (Some(2), 1);
    plain.check(|| assert_eq!(two_additions(), (0, 1)));

    let needed = Check::new().run(|| _ = two_additions()).executions;
    let within = |limit| Check::new().max_executions(limit);
    assert!(within(needed).try_run(|| _ = two_additions()).is_ok());
    assert!(failure(|| within(needed - 1).run(|| _ = two_additions())).contains("cut short"));
}

/// It runs again in a process that has them set.
fn loom_variables_are_ignored() {
    let limits = [
        ("LOOM_MAX_PERMUTATIONS", "1"),
        ("LOOM_MAX_DURATION", "0"),
        ("LOOM_MAX_PREEMPTIONS", "0"),
        ("LOOM_CHECKPOINT_INTERVAL", "1"),
    ];
    if env::var_os(limits[0].0).is_none() {
        let again = Command::new(env::current_exe().unwrap())
            .envs(limits)
            .status();
        return assert!(again.unwrap().success());
    }
    loom::model(|| panic!("plain loom runs no execution at all, and passes"));
    assert_eq!(outcomes(two_additions), [(0, 1), (1, 0)]);
}

fn a_wait_times_out_early_or_last() {
    let looms = failure(|| {
        loom::model(|| {
            let (lock, signal) = (loom::sync::Mutex::new(()), loom::sync::Condvar::new());
            drop(signal.wait_timeout(lock.lock().unwrap(), MINUTE));
        });
    });
    assert!(looms.contains("deadlock"), "loom now times a wait out");

    assert_eq!(outcomes(|| Loom::park(Time::after::<Loom>(MINUTE))), [true]);
    let against_an_unpark = outcomes(|| {
        let wait = |_: &usize| Loom::park(Time::after::<Loom>(MINUTE)).then(Loom::now);
        let unpark = |waiter: &usize| {
            Loom::unpark(waiter);
            None
        };
        both(Loom::current(), wait, unpark).0
    });
    assert_eq!(against_an_unpark, [None, Some(Time::ZERO + MINUTE)]);
}

/// Loom forgets a thread's token when that thread next waits for a lock.
fn an_unpark_is_never_lost() {
    fn race(unpark: impl FnOnce() + 'static, park: fn()) {
        let lock = Arc::new(loom::sync::Mutex::new(()));
        let theirs = Arc::clone(&lock);
        unpark();
        thread::spawn(move || drop(theirs.lock()));
        drop(lock.lock());
        park();
    }
    let looms = failure(|| loom::model(|| race(|| thread::current().unpark(), thread::park)));
    assert!(looms.contains("deadlock"), "loom now keeps the token");
    loom::model(|| {
        race(
            || Loom::unpark(&Loom::current()),
            || _ = Loom::park(Time::NEVER),
        )
    });
}

/// Loom's own `unpark` wakes a thread that is waiting for a lock.
fn an_unpark_does_not_break_into_a_lock() {
    fn race(unpark: impl FnOnce() + 'static) {
        let shared = Arc::new((loom::sync::Mutex::new(()), Word::new(0)));
        let theirs = Arc::clone(&shared);
        thread::spawn(move || {
            let _held = theirs.0.lock();
            theirs.1.load();
            unpark();
            thread::yield_now();
        });
        shared.1.load();
        drop(shared.0.lock());
    }
    let looms = failure(|| {
        loom::model(|| {
            let me = thread::current();
            race(move || me.unpark());
        });
    });
    assert!(looms.contains("able to acquire lock"), "{looms}");
    loom::model(|| {
        let me = Loom::current();
        race(move || Loom::unpark(&me));
    });
}

fn each_thread_has_its_own_employer() {
    thread_local!(static STDS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
    let stds = outcomes(|| {
        STDS.set(0);
        both((), |()| STDS.replace(1), |()| STDS.replace(1))
    });
    assert_eq!(stds, [(0, 1)], "std's thread-locals are now apart");
    let employ = |(): &()| Loom::replace_employer(1);
    loom::model(move || assert_eq!(both((), employ, employ), (0, 0)));
}

fn a_panicking_task_poisons_nothing() {
    let looms = failure(|| {
        loom::model(|| {
            let lock = loom::sync::Mutex::new(());
            failure(|| {
                lock.lock()
                    .map(|_held| panic::resume_unwind(Box::new(())))
                    .is_ok()
            });
            drop(lock.lock());
        });
    });
    assert!(
        looms.contains("PoisonError"),
        "loom's lock now returns the poison"
    );
    Check::new().preemptions(2).run(|| {
        let pool = Builder::<Loom>::new().core_size(1).build().unwrap();
        pool.execute(|| panic::resume_unwind(Box::new(()))).unwrap();
        assert_eq!(pool.submit(|| 42).unwrap().join().unwrap(), 42);
    });
}

/// With loom's own `Arc` in the executor, this would abort the process.
fn a_deadlock_is_a_panic() {
    let message = failure(|| {
        loom::model(|| {
            let pool = Builder::<Loom>::new().core_size(1).build().unwrap();
            pool.prestart_core_thread();
            std::mem::forget(pool);
        });
    });
    assert!(message.contains("deadlock"), "{message}");
}

/// This pins how the backend tells one execution from the next.
fn the_clock_starts_anew_and_outlives_the_first_thread() {
    let search = Check::new().run(|| {
        assert_eq!(Loom::now(), Time::ZERO);
        two_additions();
        Loom::park(Time::ZERO + MINUTE);
        thread::spawn(|| assert_eq!(Loom::now(), Time::ZERO + MINUTE));
    });
    assert!(search.executions > 1);
}

fn bounded_plain_loom(model: fn()) {
    let mut plain = loom::model::Builder::new();
    plain.preemption_bound = Some(2);
    plain.check(model);
}

/// With no bound, so it is kept small: the task owns the last handle, and nobody waits.
fn a_pool_works_in_plain_loom() {
    loom::model(|| {
        let pool = Builder::<Loom>::new().core_size(1).build().unwrap();
        let (last, count) = (pool.clone(), Arc::new(AtomicU32::new(0)));
        let theirs = Arc::clone(&count);
        let task = move || (theirs.fetch_add(1, SeqCst), last.shutdown_now().len());
        let handle = pool.submit(task).unwrap();
        drop(pool);
        let first = count.fetch_add(1, SeqCst);
        assert_eq!(handle.join().unwrap(), (1 - first, 0));
    });
}

/// Loom's cell fails on an access that is not ordered after the one before.
fn a_pool_orders_a_task_and_its_join() {
    bounded_plain_loom(|| {
        let pool = Builder::<Loom>::new().core_size(1).build().unwrap();
        let mut cell = loom::cell::Cell::new(1);
        cell = pool
            .submit(move || loom::cell::Cell::new(cell.get() + 1))
            .unwrap()
            .join()
            .unwrap();
        assert_eq!(cell.get(), 2);
        pool.shutdown_now();
    });
}

fn a_pool_works_beside_looms_own_threads() {
    bounded_plain_loom(|| {
        let pool = Builder::<Loom>::new().core_size(1).build().unwrap();
        let count = Arc::new(loom::sync::Mutex::new(0));
        let (their_pool, their_count) = (pool.clone(), Arc::clone(&count));
        let task = move || *their_count.lock().unwrap() += 1;
        let submitter = thread::spawn(move || their_pool.execute(task).is_ok());
        pool.shutdown();
        assert!(pool.await_termination(MINUTE));
        let accepted = submitter.join().unwrap();
        assert_eq!(*count.lock().unwrap(), i32::from(accepted));
    });
}

fn a_scheduled_pool_works_in_plain_loom() {
    bounded_plain_loom(|| {
        let pool = Builder::<Loom>::new().core_size(1);
        let timer = ScheduledPool::with(pool, AfterShutdown::default()).unwrap();
        let ran_at = timer.schedule(MINUTE, Loom::now).unwrap().join().unwrap();
        assert_eq!(ran_at, Time::ZERO + MINUTE);
    });
}
