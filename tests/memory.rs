//! What a burst takes and gives back. One test, since the allocator is the whole process's.

use std::sync::mpsc;
use std::time::Duration;

use poolspec::{ScheduledPool, ThreadPool};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const TASKS: usize = 1_000_000;
/// The buffers that an idle pool keeps for reuse.
const RESERVE: usize = 2 << 20;

fn settles_at(bytes: usize) -> bool {
    let began = std::time::Instant::now();
    while HEAP.current_usage() > bytes && began.elapsed() < Duration::from_secs(30) {
        std::thread::yield_now();
    }
    HEAP.current_usage() <= bytes
}

#[test]
fn a_queued_task_takes_at_most_64_bytes_and_bursts_are_given_back() {
    let (pool, timer) = (
        ThreadPool::single().unwrap(),
        ScheduledPool::new(1).unwrap(),
    );
    let (release, gate) = mpsc::channel::<()>();
    pool.execute(move || _ = gate.recv()).unwrap();
    let base = HEAP.current_usage();

    (0..TASKS).for_each(|n| _ = pool.execute(move || _ = std::hint::black_box(n)).unwrap());
    assert!(HEAP.current_usage() - base <= 64 * TASKS);
    drop(release);
    assert!(settles_at(base + RESERVE), "after tasks");

    let hours = |n| Duration::from_secs(3600 + n as u64 * 7919 % 100_000);
    let timers: Vec<_> = (0..TASKS)
        .map(|n| timer.schedule(hours(n), || ()).unwrap())
        .collect();
    assert!(timers.into_iter().all(|handle| handle.cancel()));
    assert!(settles_at(base + RESERVE), "after timers");
}
