//! Real threads on a clock that only the test moves.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use poolspec::sync::{Backend, Std, Time};

use crate::kit::eventually;

type Thread = <Std as Backend>::Thread;

#[derive(Default)]
struct Clock {
    now: Time,
    parked: Vec<(Thread, Time)>,
}

thread_local! {
    /// Each test has its own clock, and the threads that it starts inherit it.
    static CLOCK: RefCell<Arc<Mutex<Clock>>> = RefCell::default();
}

fn with_clock<T>(action: impl FnOnce(&mut Clock) -> T) -> T {
    CLOCK.with_borrow(|clock| action(&mut clock.lock().unwrap()))
}

pub struct Manual;

/// The time in whole seconds.
pub fn now() -> u64 {
    Manual::now().since(Time::ZERO).as_secs()
}

pub fn advance(seconds: u64) {
    with_clock(|clock| {
        clock.now = clock.now + Duration::from_secs(seconds);
        let due = clock
            .parked
            .extract_if(.., |(_, until)| *until <= clock.now);
        due.for_each(|(thread, _)| Std::unpark(&thread));
    });
}

/// Waits until exactly `threads` threads are asleep until the given second, or for good if `None`.
#[track_caller]
pub fn await_parked(threads: usize, until: Option<u64>) {
    let until = until.map_or(Time::NEVER, |second| {
        Time::ZERO + Duration::from_secs(second)
    });
    let count = |clock: &mut Clock| clock.parked.iter().filter(|it| it.1 == until).count();
    eventually(|| with_clock(count) == threads);
}

impl Backend for Manual {
    type Mutex<T: Send> = <Std as Backend>::Mutex<T>;
    type AtomicU32 = <Std as Backend>::AtomicU32;
    type AtomicU64 = <Std as Backend>::AtomicU64;
    type Thread = Thread;

    fn spawn<T: Send + 'static>(
        name: Option<String>,
        stack_size: Option<usize>,
        payload: T,
        body: fn(T),
    ) -> Result<(), (io::Error, T)> {
        let inheritance = (CLOCK.with_borrow(Arc::clone), body, payload);
        Std::spawn(name, stack_size, inheritance, |(clock, body, payload)| {
            CLOCK.set(clock);
            body(payload);
        })
        .map_err(|(error, (_, _, payload))| (error, payload))
    }

    fn park(deadline: Time) -> bool {
        let me = Std::current();
        let early = with_clock(|clock| {
            (clock.now < deadline).then(|| clock.parked.push((me.clone(), deadline)))
        });
        early.map(|()| Std::park(Time::NEVER));
        with_clock(|clock| {
            clock.parked.retain(|(thread, _)| *thread != me);
            clock.now >= deadline
        })
    }

    fn unpark(thread: &Thread) {
        with_clock(|clock| clock.parked.retain(|(parked, _)| parked != thread));
        Std::unpark(thread);
    }

    fn now() -> Time {
        with_clock(|clock| clock.now)
    }

    fn current() -> Thread {
        Std::current()
    }

    fn spin<T>(attempt: impl FnMut() -> Option<T>) -> Option<T> {
        Std::spin(attempt)
    }

    fn replace_employer(pool: u64) -> u64 {
        Std::replace_employer(pool)
    }
}
