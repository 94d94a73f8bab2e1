//! How a real thread waits for a moment, without the cost of going to sleep. All of this only
//! passes time, so none of it can change what a thread does next.
//!
//! Yielding is best while tasks stream through the pool, since the core goes to the thread that is
//! being waited for. On a machine that is busy with other work it gives away a whole time slice, a
//! thousand times what sleeping would cost. So a thread yields only once it has waited several
//! times in quick succession, and stops for a good while when a yield turns out slow.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, LocalKey};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::{Backend, Std, Time};

/// The nanoseconds before each look. Together they are about what a sleep and a wake-up cost.
const PAUSES: [u64; 8] = [250, 500, 750, 1000, 1000, 1000, 1000, 1000];

/// After a yield this slow, the thread does not yield for this many times as long.
const SLOW: Duration = Duration::from_micros(500);
const PENALTY: u32 = 32;

/// How often a thread has lately had to wait for one kind of thing.
#[derive(Clone, Copy, Default)]
struct Streak {
    last: Time,
    length: u32,
}

impl Streak {
    const LONG: u32 = 4;

    /// Tells `wait` whether it is one of several, each within `gap` microseconds of the last.
    fn extend<T>(key: &'static LocalKey<Cell<Self>>, gap: u64, wait: impl FnOnce(bool) -> T) -> T {
        let Self { last, length } = key.get();
        let length = match Std::now().since(last) < Duration::from_micros(gap) {
            true => (length + 1).min(2 * Self::LONG),
            false => length / 2,
        };
        let result = wait(length >= Self::LONG);
        let last = Std::now();
        key.set(Self { last, length });
        result
    }
}

thread_local! {
    static WAITS: Cell<Streak> = Cell::default();
    static COLLISIONS: Cell<Streak> = Cell::default();
    static HAND_OFFS: Cell<Streak> = Cell::default();
    static NO_YIELD_BEFORE: Cell<Time> = const { Cell::new(Time::ZERO) };
}

/// Spins for `nanos`, or until `done`.
fn pause(nanos: u64, done: impl Fn() -> bool) {
    let until = Std::now() + Duration::from_nanos(nanos);
    while !done() && Std::now() < until {
        std::hint::spin_loop();
    }
}

pub(super) fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    Streak::extend(&WAITS, 100, |streaming| {
        PAUSES.into_iter().find_map(|nanos| {
            let began = Std::now();
            if streaming && began >= NO_YIELD_BEFORE.get() {
                thread::yield_now();
                let took = Std::now().since(began);
                if took > SLOW {
                    NO_YIELD_BEFORE.set(began + took * PENALTY);
                }
            } else {
                pause(nanos, || false);
            }
            attempt()
        })
    })
}

/// Two threads that take turns at a lock pass its cache line to and fro, and together do less than
/// one would alone. So the loser steps aside. In a crowd it yields however long that takes, since
/// its core is better used by a thread at the other end of the queue.
#[cold]
pub(super) fn lock_contended<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    Streak::extend(&COLLISIONS, 10, |crowded| {
        let step_aside = |nanos| {
            match crowded {
                true => thread::yield_now(),
                false => pause(nanos, || false),
            }
            mutex.try_lock().ok()
        };
        PAUSES.into_iter().find_map(step_aside).unwrap_or_else(|| {
            let locked = mutex.lock();
            mutex.clear_poison();
            locked.unwrap_or_else(PoisonError::into_inner)
        })
    })
}

/// A hint that a worker has come back to wait since the last hand-off. In a stream of short tasks
/// it pays to linger for that, rather than wake or start another worker.
#[derive(Default)]
pub(crate) struct Standby(CachePadded<AtomicBool>);

impl Standby {
    pub fn report(&self) {
        self.0.store(true, SeqCst);
    }

    pub fn linger(&self) {
        Streak::extend(&HAND_OFFS, 100, |streaming| {
            if streaming {
                pause(2500, || self.0.load(SeqCst));
            }
        });
        self.0.store(false, SeqCst);
    }
}
