//! One sample of one workload. `Jdk.java` does the same for the JDK.
//!
//! Each sample has a process to itself, so pools are leaked rather than torn down.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use crossbeam_utils::CachePadded;
use poolspec::{Job, Queue, ScheduledPool, ThreadPool};
use scheduled_thread_pool::ScheduledThreadPool;

use crate::pools::{Channel, Inline, Pool};
use crate::workloads::{Kind, Load};

const BOUNDED_CAPACITY: usize = 1024;

/// Striped, like Java's `LongAdder`, so that counting is not what the workers contend on.
static DONE: [CachePadded<AtomicU64>; 128] = [const { CachePadded::new(AtomicU64::new(0)) }; 128];
static THREADS: AtomicUsize = AtomicUsize::new(0);
thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % DONE.len());

fn tick(payload: u64) {
    black_box(payload);
    DONE[STRIPE.with(|stripe| *stripe)].fetch_add(1, Relaxed);
}

fn ticks() -> u64 {
    DONE.iter().map(|stripe| stripe.load(Relaxed)).sum()
}

/// Millions of tasks a second, from calling `start` until `tasks` more have ticked.
fn rate(tasks: u64, start: impl FnOnce()) -> f64 {
    let (goal, began) = (ticks() + tasks, Instant::now());
    start();
    while ticks() < goal {
        thread::sleep(Duration::from_micros(100));
    }
    tasks as f64 / micros(began.elapsed())
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

fn throughput(load: Load, submit: impl Fn(u64) + Sync) -> f64 {
    let each = load.tasks / load.submitters as u64;
    let start = Barrier::new(load.submitters + 1);
    thread::scope(|scope| {
        for _ in 0..load.submitters {
            scope.spawn(|| {
                start.wait();
                (0..each).for_each(&submit);
            });
        }
        rate(each * load.submitters as u64, || _ = start.wait())
    })
}

fn tree(pool: &'static impl Pool, depth: u32) {
    pool.spawn(move || {
        if depth > 1 {
            tree(pool, depth - 1);
            tree(pool, depth - 1);
        }
        tick(0);
    });
}

fn scatter(n: u64) -> u64 {
    n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 33
}

/// Work that takes about a microsecond for each unit.
fn burn(micros: u64) -> u64 {
    (0..micros * 500).fold(1, |x: u64, n| black_box(x ^ x >> 7).wrapping_mul(n | 1))
}

/// The time that plain threads take to share the work, as a percentage of the pool's.
fn efficiency(load: Load, pool: &impl Pool, micros: u64) -> f64 {
    let each = load.tasks / load.workers as u64;
    let share = move || (0..each).for_each(|_| tick(burn(micros)));
    let perfect = || {
        rate(load.tasks, || {
            (0..load.workers).for_each(|_| _ = thread::spawn(share))
        })
    };
    let before = perfect();
    let pooled = throughput(load, |_| pool.spawn(move || tick(burn(micros))));
    100.0 * pooled / before.midpoint(perfect())
}

fn resident_bytes() -> f64 {
    memory_stats::memory_stats().unwrap().physical_mem as f64
}

/// Bytes a task while all are queued, and again after all have run.
fn memory(load: Load, pool: &impl Pool) -> (f64, f64) {
    let (release, gate) = mpsc::channel::<()>();
    pool.spawn(move || _ = gate.recv());
    let base = resident_bytes();
    let per_task = || (resident_bytes() - base).max(0.0) / load.tasks as f64;
    (0..load.tasks).for_each(|n| pool.spawn(move || tick(n)));
    let queued = per_task();
    rate(load.tasks, || drop(release));
    (queued, per_task())
}

/// Microseconds of processor time in each of `load.tasks` milliseconds.
fn cpu_use(load: Load, each_millisecond: impl Fn()) -> f64 {
    thread::sleep(Duration::from_millis(50));
    let began = ProcessTime::now();
    each_millisecond();
    micros(began.elapsed()) / load.tasks as f64
}

fn round_trips(load: Load, pool: &impl Pool) -> Vec<f64> {
    let trip = |n| {
        let began = Instant::now();
        assert_eq!(pool.round_trip(move || n), n);
        micros(began.elapsed())
    };
    (0..load.tasks).map(trip).collect()
}

fn any_pool<P: Pool>(kind: Kind, load: Load) -> Option<f64> {
    if kind == Kind::Lifecycle {
        let began = Instant::now();
        for n in 0..load.tasks {
            let pool = P::new(load.workers);
            pool.round_trip(move || n);
            pool.terminate();
        }
        return Some(micros(began.elapsed()) / load.tasks as f64);
    }
    let pool: &P = Box::leak(Box::new(P::new(load.workers)));
    let tiny = |n| pool.spawn(move || tick(n));
    rate(10_000, || (0..10_000).for_each(tiny));
    Some(match kind {
        Kind::Tiny => throughput(load, tiny),
        Kind::Fat => throughput(load, |n| {
            let captured = black_box([n; 16]);
            pool.spawn(move || tick(captured.iter().sum()));
        }),
        Kind::Nested => rate(load.tasks - 1, || tree(pool, load.tasks.ilog2())),
        Kind::MedianTrip => quantile(round_trips(load, pool), 0.5),
        Kind::SlowTrip => quantile(round_trips(load, pool), 0.99),
        Kind::Handles => {
            let began = Instant::now();
            let joins: Vec<_> = (0..load.tasks).map(|n| pool.submit(move || n)).collect();
            assert!(joins.into_iter().map(|join| join()).eq(0..load.tasks));
            load.tasks as f64 / micros(began.elapsed())
        }
        Kind::Work1us => efficiency(load, pool, 1),
        Kind::Work10us => efficiency(load, pool, 10),
        Kind::Work1ms => efficiency(load, pool, 1000),
        Kind::Idle => cpu_use(load, || thread::sleep(Duration::from_millis(load.tasks))),
        Kind::Trickle => cpu_use(load, || {
            for n in 0..load.tasks {
                tiny(n);
                thread::sleep(Duration::from_millis(1));
            }
        }),
        Kind::MemoryQueued => memory(load, pool).0,
        Kind::MemoryAfter => memory(load, pool).1,
        _ => return None,
    })
}

/// Millions of timers scheduled and cancelled a second.
fn timers<H>(load: Load, schedule: impl Fn(Duration) -> H, cancel: impl Fn(H)) -> f64 {
    let began = Instant::now();
    let delay = |n| Duration::from_secs(3600) + Duration::from_micros(scatter(n));
    let handles: Vec<_> = (0..load.tasks).map(delay).map(schedule).collect();
    handles.into_iter().for_each(cancel);
    load.tasks as f64 / micros(began.elapsed())
}

fn lateness(load: Load, schedule: impl Fn(Duration, Box<dyn FnOnce() + Send>)) -> f64 {
    let (sender, late) = mpsc::channel();
    for n in 0..load.tasks {
        let delay = Duration::from_millis(10 + n);
        let (due, sender) = (Instant::now() + delay, sender.clone());
        schedule(
            delay,
            Box::new(move || sender.send(micros(due.elapsed())).unwrap()),
        );
    }
    drop(sender);
    quantile(late.iter().collect(), 0.5)
}

fn ours(kind: Kind, load: Load) -> Option<f64> {
    let on = |queue| {
        let builder = ThreadPool::builder().core_size(load.workers);
        builder.queue(queue).build().unwrap()
    };
    let by_priority = |levels| {
        let pool = on(Queue::priority());
        let job = |n| Job::new(move || tick(n)).with_priority((scatter(n) % levels) as i32);
        throughput(load, |n| _ = pool.execute(job(n)).unwrap())
    };
    let timer = || ScheduledPool::new(load.workers).unwrap();
    Some(match kind {
        Kind::BackPressure => {
            let pool = on(Queue::bounded(BOUNDED_CAPACITY));
            throughput(load, |n| {
                _ = pool.execute_blocking(move || tick(n)).unwrap()
            })
        }
        Kind::HandOff => {
            let pool = ThreadPool::cached().unwrap();
            throughput(load, |n| pool.spawn(move || tick(n)))
        }
        Kind::FewPriorities => by_priority(8),
        Kind::ManyPriorities => by_priority(u64::MAX),
        Kind::Timers => {
            let timer = timer();
            let schedule = |delay| timer.schedule(delay, || tick(0)).unwrap();
            timers(load, schedule, |handle| assert!(handle.cancel()))
        }
        Kind::Lateness => {
            let timer = timer();
            lateness(load, |delay, task| _ = timer.schedule(delay, task).unwrap())
        }
        _ => return any_pool::<ThreadPool>(kind, load),
    })
}

fn scheduled_thread_pool(kind: Kind, load: Load) -> Option<f64> {
    let timer = ScheduledThreadPool::new(load.workers);
    let schedule = |delay| timer.execute_after(delay, || tick(0));
    let sample = match kind {
        Kind::Timers => timers(load, schedule, |handle| handle.cancel()),
        Kind::Lateness => lateness(load, |delay, task| _ = timer.execute_after(delay, task)),
        _ => return None,
    };
    Some(sample)
}

fn channel(kind: Kind, load: Load) -> Option<f64> {
    if kind != Kind::BackPressure {
        return any_pool::<Channel>(kind, load);
    }
    let pool = Channel::with(load.workers, crossbeam_channel::bounded(BOUNDED_CAPACITY));
    Some(throughput(load, |n| pool.spawn(move || tick(n))))
}

/// `None` if the contender cannot do this workload.
pub fn sample(contender: &str, kind: Kind, load: Load) -> Option<f64> {
    match contender {
        "poolspec" => ours(kind, load),
        "rayon" => any_pool::<rayon::ThreadPool>(kind, load),
        "tokio" => any_pool::<tokio::runtime::Runtime>(kind, load),
        "threadpool" => any_pool::<threadpool::ThreadPool>(kind, load),
        "rusty_pool" => any_pool::<rusty_pool::ThreadPool>(kind, load),
        "scheduled-thread-pool" => scheduled_thread_pool(kind, load),
        "channel" => channel(kind, load),
        "inline" if matches!(kind, Kind::Tiny | Kind::Fat) => any_pool::<Inline>(kind, load),
        _ => None,
    }
}
