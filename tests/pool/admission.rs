use std::thread;
use std::time::Duration;

use poolspec::{
    Admission, Builder, Cause, ConfigError, Job, Queue, RunState, ThreadPool, ThreadSpec,
};

use crate::clock::{self, Manual};
use crate::kit::*;

#[test]
fn a_pool_fills_its_core_then_its_queue_then_its_maximum() {
    let pool = pool(1, 2, Queue::bounded(1));
    let (first, overflow, log) = (occupy(&pool), Gate::default(), Log::new());
    let queued = Job::new(log.task("queued"));
    let id = queued.id();
    assert_eq!(pool.execute(queued).unwrap(), Admission::Queued(id));
    assert_eq!(pool.execute(overflow.passer()).unwrap(), Admission::Started);
    overflow.reached();
    assert!(
        log.entries().is_empty(),
        "the overflow task overtakes the queue"
    );

    let rejected = pool.execute(log.task("refused")).unwrap_err();
    assert!(matches!(rejected.cause(), Cause::Saturated));
    assert_eq!(format!("{rejected:?}"), "Rejected(Saturated)");
    rejected.into_job().run();

    let stats = pool.stats();
    assert_eq!(
        (stats.state, stats.worker_count, stats.pool_size),
        (RunState::Running, 2, 2)
    );
    assert_eq!(
        (stats.active, stats.queued, stats.completed, stats.total),
        (2, 1, 0, 3)
    );
    assert_eq!(pool.queued(), [id]);
    first.open();
    overflow.open();
    eventually(|| pool.stats().completed == 3);
    assert_eq!((pool.stats().active, pool.stats().total), (0, 3));
    finish(&pool);
    let stats = pool.stats();
    assert_eq!((stats.pool_size, stats.largest), (0, 2));
    eventually(|| pool.stats().completed == 3);
    assert_eq!(log.entries(), ["refused", "queued"]);
}

#[test]
fn below_the_core_size_a_worker_starts_although_another_is_idle() {
    let pool = ThreadPool::fixed(2).unwrap();
    pool.submit(|| ()).unwrap().join().unwrap();
    assert_eq!(pool.execute(|| ()).unwrap(), Admission::Started);
}

#[test]
fn an_unbounded_queue_keeps_a_pool_of_core_zero_at_one_worker() {
    let pool = pool(0, 8, Queue::unbounded());
    let gate = occupy(&pool);
    (0..5).for_each(|_| _ = pool.execute(|| ()).unwrap());
    assert_eq!((pool.stats().pool_size, pool.stats().queued), (1, 5));
    gate.open();
}

#[test]
fn the_cached_preset_starts_a_thread_for_each_waiting_task() {
    let pool = ThreadPool::cached().unwrap();
    let gates: Vec<_> = (0..20).map(|_| occupy(&pool)).collect();
    assert_eq!((pool.stats().pool_size, pool.stats().queued), (20, 0));
    assert_eq!((pool.core_size(), pool.keep_alive()), (0, 60 * SECOND));
    gates.iter().for_each(Gate::open);
}

#[test]
fn prestarting_stops_at_the_core_size() {
    let pool = pool(3, 5, Queue::unbounded());
    assert!(pool.prestart_core_thread());
    assert_eq!(pool.prestart_all_core_threads(), 2);
    assert!(!pool.prestart_core_thread());
    assert_eq!(pool.stats().pool_size, 3);
}

#[test]
fn spare_workers_retire_after_keep_alive_and_core_workers_stay() {
    let builder = Builder::<Manual>::new().core_size(1).max_size(3);
    let pool = builder
        .keep_alive(10 * SECOND)
        .queue(Queue::hand_off())
        .build()
        .unwrap();
    [(); 3].map(|()| occupy(&pool)).iter().for_each(Gate::open);
    clock::await_parked(3, Some(10));
    clock::advance(9);
    assert_eq!(pool.stats().pool_size, 3);
    clock::advance(1);
    clock::await_parked(1, None);
    eventually(|| pool.stats().pool_size == 1);
}

#[test]
fn threads_get_their_name_stack_and_callbacks() {
    let name = || thread::current().name().map(String::from);
    let builder = ThreadPool::builder().core_size(2).thread_name("io");
    let pool = builder.stack_size(64 << 20).build().unwrap();
    assert_eq!(pool.submit(name).unwrap().join().unwrap().unwrap(), "io-1");
    assert_eq!(pool.submit(name).unwrap().join().unwrap().unwrap(), "io-2");
    let needs_a_deep_stack = || {
        let mut frame = [0_u8; 8 << 20];
        std::hint::black_box(&mut frame).fill(1);
        frame[0]
    };
    assert_eq!(pool.submit(needs_a_deep_stack).unwrap().join().unwrap(), 1);

    let log = Log::new();
    let logged = log.clone();
    let spec = move || {
        ThreadSpec::new()
            .name("mine")
            .on_start(logged.task("start"))
            .on_stop(logged.task("stop"))
    };
    let pool = ThreadPool::builder()
        .thread_factory(move || Ok(spec()))
        .build()
        .unwrap();
    assert_eq!(pool.submit(name).unwrap().join().unwrap().unwrap(), "mine");
    assert_eq!(log.entries(), ["start"]);
    drop(pool);
    eventually(|| log.entries() == ["start", "stop"]);
}

#[test]
fn a_bad_configuration_names_its_cause() {
    let error = |builder: Builder| builder.build().unwrap_err();
    let new = ThreadPool::builder;
    assert_eq!(ThreadPool::fixed(0).unwrap_err(), ConfigError::ZeroMaxSize);
    assert_eq!(
        error(new().core_size(3).max_size(2)).to_string(),
        "the core size (3) must not exceed the maximum size (2)"
    );
    let hasty = new().keep_alive(Duration::ZERO).allow_core_timeout(true);
    assert_eq!(error(hasty), ConfigError::CoreTimeoutWithoutKeepAlive);
    for queue in [Queue::bounded, Queue::bounded_lifo, Queue::bounded_priority] {
        assert_eq!(error(new().queue(queue(0))), ConfigError::ZeroCapacity);
    }
    assert_eq!(
        error(new().thread_name("a\0")),
        ConfigError::NulInThreadName
    );
}

#[test]
fn each_size_has_a_default_that_fits_the_other() {
    let sizes = |builder: Builder| builder.build().map(|it| (it.core_size(), it.max_size()));
    let processors = thread::available_parallelism().unwrap().get();
    assert_eq!(sizes(ThreadPool::builder()), Ok((processors, processors)));
    assert_eq!(sizes(ThreadPool::builder().core_size(7)), Ok((7, 7)));
    assert_eq!(sizes(ThreadPool::builder().max_size(1)), Ok((1, 1)));
}

#[test]
fn h07_sizes_beyond_the_count_bits_work() {
    for size in [(1 << 29) - 1, 1 << 29, 1 << 30, usize::MAX] {
        let pool = ThreadPool::fixed(size).unwrap();
        assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
        assert_eq!(pool.max_size(), size.min(i32::MAX as usize));
        assert!(!pool.allows_core_timeout());
    }
}

#[test]
fn closures_of_every_size_and_alignment_run_once_and_are_dropped_once() {
    fn check<T: Send + PartialEq + Copy + 'static>(value: T) {
        let (pool, token) = (ThreadPool::single().unwrap(), std::sync::Arc::new(()));
        for _ in 0..300 {
            let task = || {
                let token = token.clone();
                move || (drop(token), value).1
            };
            assert!(pool.submit(task()).unwrap().join().unwrap() == value);
            let run = task();
            let (job, handle) = pool.prepare(|_| run());
            assert!(!job.is_cancelled() && handle.cancel() && job.is_cancelled());
        }
        assert_eq!(std::sync::Arc::strong_count(&token), 1);
    }
    check(());
    check([1_usize; 1]);
    check([2_usize; 2]);
    check([3_usize; 5]);
    check([4_usize; 6]);
    check([5_usize; 17]);
    check([6_usize; 18]);
    check(7_u128);
}

#[test]
fn a_slot_whose_thread_is_being_made_is_counted_but_is_no_worker_yet() {
    let (gate, made) = (Gate::default(), Refusals::default());
    made.set(1);
    let pass = gate.passer();
    let factory = move || Ok(((!made.take()).then(&pass), ThreadSpec::new()).1);
    let pool = sized(1, 1, Queue::unbounded())
        .thread_factory(factory)
        .build()
        .unwrap();
    pool.execute(fail).unwrap();
    gate.reached();
    let stats = pool.stats();
    assert_eq!(
        (stats.worker_count, stats.pool_size, stats.completed),
        (1, 0, 1)
    );
    gate.open();
}
