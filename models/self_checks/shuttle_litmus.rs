//! What the `Shuttle` backend adds to shuttle.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use poolspec::sync::{Backend, Time};
use poolspec::{Builder, Shuttle};
use shuttle::scheduler::RandomScheduler;
use shuttle::sync::atomic::AtomicU32;

use super::{failure, tests};

tests![
    a_wait_times_out_last_or_at_random,
    a_pool_works_in_plain_shuttle
];

const MINUTE: Duration = Duration::from_secs(60);

fn a_wait_times_out_last_or_at_random() {
    let outcomes = |set_up: fn()| {
        let found = Arc::new(Mutex::new(BTreeSet::new()));
        let sink = Arc::clone(&found);
        let scheduler = RandomScheduler::new_from_seed(1, 100);
        shuttle::Runner::new(scheduler, shuttle::Config::new()).run(move || {
            assert_eq!(Shuttle::now(), Time::ZERO);
            set_up();
            let me = Shuttle::current();
            shuttle::thread::spawn(move || Shuttle::unpark(&me));
            let expired = Shuttle::park(Time::ZERO + MINUTE);
            sink.lock().unwrap().insert(expired);
            assert!(Shuttle::park(Time::ZERO + MINUTE));
        });
        Vec::from_iter(found.lock().unwrap().clone())
    };
    assert_eq!(outcomes(|| {}), [false]);
    assert_eq!(outcomes(Shuttle::expire_at_random), [false, true]);

    let shuttles = failure(|| {
        let wait = || {
            let (lock, signal) = (shuttle::sync::Mutex::new(()), shuttle::sync::Condvar::new());
            drop(signal.wait_timeout(lock.lock().unwrap(), MINUTE));
        };
        shuttle::check_random(wait, 1);
    });
    assert!(
        shuttles.contains("deadlock"),
        "shuttle now times a wait out"
    );
}

fn a_pool_works_in_plain_shuttle() {
    let model = || {
        let pool = Builder::<Shuttle>::new().core_size(4).build().unwrap();
        let count = Arc::new(AtomicU32::new(0));
        let submitter = |_| {
            let (pool, count) = (pool.clone(), Arc::clone(&count));
            shuttle::thread::spawn(move || pool.execute(move || _ = count.fetch_add(1, SeqCst)))
        };
        for submitter in [(); 4].map(submitter) {
            submitter.join().unwrap().unwrap();
        }
        pool.shutdown();
        assert!(pool.await_termination(MINUTE));
        assert_eq!(count.load(SeqCst), 4);
    };
    shuttle::check_random(model, 100);
    shuttle::check_pct(model, 100, 3);
}
