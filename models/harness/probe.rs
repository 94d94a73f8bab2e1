//! The backend that the models give to the executor. It passes each operation on to the selected
//! runtime, and watches what the executor does to its control word.

use std::fmt::Arguments;
use std::hash::{Hash, Hasher};
use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{self, MutexGuard, PoisonError};

use poolspec::spec::Thread;
use poolspec::sync::{Atomic, Backend, Mutex, Time};

use super::ledger::Branch;
use super::runtime::{Access, Content, Held, Lock, Word, runtime};
use super::{ctl, ledger, options, stage};

pub struct Probe;

#[track_caller]
fn trace(step: Arguments<'_>) {
    if options().steps {
        ledger::note_step(format!("{step} at {}", Location::caller()));
    }
}

impl Backend for Probe {
    type Mutex<T: Send> = ProbedMutex<T>;
    type AtomicU32 = ProbedAtomic<u32>;
    type AtomicU64 = ProbedAtomic<u64>;
    type Thread = usize;

    fn spawn<T: Send + 'static>(
        name: Option<String>,
        _stack_size: Option<usize>,
        payload: T,
        body: fn(T),
    ) -> Result<(), (io::Error, T)> {
        if stage::spawn_fails() {
            return Err((io::ErrorKind::WouldBlock.into(), payload));
        }
        let worker = move || {
            ledger::introduce(Thread::Worker);
            body(payload);
            stage::worker_exits();
        };
        runtime().spawn(name, Box::new(worker));
        Ok(())
    }

    fn current() -> usize {
        runtime().current()
    }

    #[track_caller]
    fn park(deadline: Time) -> bool {
        trace(format_args!("park"));
        runtime().park(deadline)
    }

    #[track_caller]
    fn unpark(thread: &usize) {
        runtime().unpark(*thread);
        ledger::note_branch_of(Branch::ClientWoke, Branch::WorkerWoke);
        trace(format_args!("unpark {thread}"));
    }

    fn now() -> Time {
        runtime().now()
    }

    fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        attempt()
    }

    fn replace_employer(pool: u64) -> u64 {
        runtime().replace_employer(pool)
    }

    #[track_caller]
    fn remember_only(live: impl Hash) {
        let place = Location::caller();
        runtime().remember_only(&|mut hasher| (place, &live).hash(&mut hasher));
    }
}

pub struct ProbedAtomic<T> {
    word: Box<dyn Word>,
    value: AtomicU64,
    is_ctl: bool,
    width: PhantomData<T>,
}

impl<T> ProbedAtomic<T> {
    #[track_caller]
    fn access(&self, access: Access) -> u64 {
        let predicted = self.word.visit(access);
        let update = |value| Some(access.apply(value));
        let (Ok(found) | Err(found)) = self.value.fetch_update(SeqCst, SeqCst, update);
        trace(format_args!("{access:x?} finds {found:x}"));
        assert!(predicted.is_none_or(|value| value == found));
        if self.is_ctl && access != Access::Load {
            ctl::watch(access, found);
        }
        found
    }
}

macro_rules! atomic {
    ($int:ty) => {
        impl Atomic<$int> for ProbedAtomic<$int> {
            fn new(value: $int) -> Self {
                Self {
                    word: runtime().word(value.into()),
                    value: AtomicU64::new(value.into()),
                    is_ctl: <$int>::BITS == 32 && ctl::claim(),
                    width: PhantomData,
                }
            }
            #[track_caller]
            fn load(&self) -> $int {
                self.access(Access::Load) as $int
            }
            #[track_caller]
            fn store(&self, value: $int) {
                self.access(Access::Store(value.into()));
            }
            #[track_caller]
            fn compare_exchange(&self, expected: $int, new: $int) -> Result<$int, $int> {
                let (current, new) = (expected.into(), new.into());
                let found = self.access(Access::Swap { current, new }) as $int;
                if found == expected {
                    Ok(found)
                } else {
                    Err(found)
                }
            }
            #[track_caller]
            fn fetch_add(&self, amount: $int) -> $int {
                let (amount, mask) = (amount.into(), <$int>::MAX.into());
                self.access(Access::Add { amount, mask }) as $int
            }
            #[track_caller]
            fn fetch_sub(&self, amount: $int) -> $int {
                self.fetch_add(amount.wrapping_neg())
            }
        }
    };
}

atomic!(u32);
atomic!(u64);

pub struct ProbedMutex<T> {
    lock: Box<dyn Lock>,
    value: sync::Mutex<T>,
    describe: Option<fn(&T, &mut dyn Hasher)>,
}

impl<T: Send> Mutex<T> for ProbedMutex<T> {
    fn new(value: T) -> Self {
        Self {
            lock: runtime().lock(Content::Opaque),
            value: sync::Mutex::new(value),
            describe: None,
        }
    }

    fn comparable(value: T) -> Self
    where
        T: Hash,
    {
        let describe: fn(&T, &mut dyn Hasher) = |value, mut hasher| value.hash(&mut hasher);
        let lock = runtime().lock(Content::Comparable(&|hasher| describe(&value, hasher)));
        Self {
            lock,
            value: sync::Mutex::new(value),
            describe: Some(describe),
        }
    }

    #[track_caller]
    fn lock(&self) -> impl DerefMut<Target = T> {
        let held = self.lock.acquire();
        trace(format_args!("lock"));
        Guard {
            value: self.value.lock().unwrap_or_else(PoisonError::into_inner),
            describe: self.describe,
            written: false,
            held,
        }
    }

    fn identify(&self, hasher: &mut impl Hasher) {
        self.lock.identify(hasher);
    }
}

/// The fields drop in order, so the value is given up before the runtime's lock.
struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    describe: Option<fn(&T, &mut dyn Hasher)>,
    written: bool,
    held: Box<dyn Held + 'a>,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.written = true;
        &mut self.value
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        let value = &*self.value;
        match self.describe {
            _ if !self.written => self.held.leave(Content::Unchanged),
            None => self.held.leave(Content::Opaque),
            Some(describe) => (self.held).leave(Content::Comparable(&|to| describe(value, to))),
        }
    }
}
