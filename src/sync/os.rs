//! The backend of real threads.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::io;
use std::ops::DerefMut;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{self, Arc, LazyLock};
use std::thread;
use std::time::Instant;

use super::{Atomic, Backend, Mutex, Time, backoff};

/// The operating system's threads and clock. This is the default backend.
#[derive(Clone, Copy, Debug)]
pub struct Std;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

thread_local! {
    static EMPLOYER: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Debug)]
pub struct Thread(thread::Thread);

impl PartialEq for Thread {
    fn eq(&self, other: &Self) -> bool {
        self.0.id() == other.0.id()
    }
}

impl Eq for Thread {}

impl Hash for Thread {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.id().hash(hasher);
    }
}

impl Backend for Std {
    type Mutex<T: Send> = sync::Mutex<T>;
    type AtomicU32 = AtomicU32;
    type AtomicU64 = AtomicU64;
    type Thread = Thread;

    fn spawn<T: Send + 'static>(
        name: Option<String>,
        stack_size: Option<usize>,
        payload: T,
        body: fn(T),
    ) -> Result<(), (io::Error, T)> {
        let mut builder = thread::Builder::new();
        if let Some(name) = name {
            if name.contains('\0') {
                let error = io::Error::other("the thread name contains a NUL character");
                return Err((error, payload));
            }
            builder = builder.name(name);
        }
        if let Some(bytes) = stack_size {
            builder = builder.stack_size(bytes);
        }
        // A failed spawn drops its closure, so the payload waits outside it.
        let ours = Arc::new(sync::Mutex::new(Some(payload)));
        let theirs = Arc::clone(&ours);
        let claim = |slot: &sync::Mutex<Option<T>>| {
            Mutex::lock(slot).take().expect("claimed by one side only")
        };
        match builder.spawn(move || body(claim(&theirs))) {
            Ok(_detached) => Ok(()),
            Err(error) => Err((error, claim(&ours))),
        }
    }

    fn current() -> Thread {
        Thread(thread::current())
    }

    fn park(deadline: Time) -> bool {
        if deadline == Time::NEVER {
            thread::park();
            return false;
        }
        thread::park_timeout(deadline.since(Self::now()));
        Self::now() >= deadline
    }

    fn unpark(thread: &Thread) {
        thread.0.unpark();
    }

    fn now() -> Time {
        Time::ZERO + EPOCH.elapsed()
    }

    #[inline]
    fn spin<T>(attempt: impl FnMut() -> Option<T>) -> Option<T> {
        backoff::spin(attempt)
    }

    fn replace_employer(pool: u64) -> u64 {
        EMPLOYER.replace(pool)
    }
}

impl<T: Send> Mutex<T> for sync::Mutex<T> {
    fn new(value: T) -> Self {
        Self::new(value)
    }

    #[inline]
    fn lock(&self) -> impl DerefMut<Target = T> {
        self.try_lock()
            .ok()
            .unwrap_or_else(|| backoff::lock_contended(self))
    }
}

macro_rules! sequentially_consistent {
    ($atomic:ty, $int:ty) => {
        impl Atomic<$int> for $atomic {
            fn new(value: $int) -> Self {
                Self::new(value)
            }
            #[inline]
            fn load(&self) -> $int {
                self.load(SeqCst)
            }
            #[inline]
            fn store(&self, value: $int) {
                self.store(value, SeqCst);
            }
            #[inline]
            fn compare_exchange(&self, current: $int, new: $int) -> Result<$int, $int> {
                self.compare_exchange(current, new, SeqCst, SeqCst)
            }
            #[inline]
            fn fetch_add(&self, amount: $int) -> $int {
                self.fetch_add(amount, SeqCst)
            }
            #[inline]
            fn fetch_sub(&self, amount: $int) -> $int {
                self.fetch_sub(amount, SeqCst)
            }
        }
    };
}

sequentially_consistent!(AtomicU32, u32);
sequentially_consistent!(AtomicU64, u64);
