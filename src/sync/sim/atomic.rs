use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::{Checker, note_step};
use crate::sync::Atomic;

/// An atomic whose every operation is one visit to a point, so that all of them are in one order.
///
/// Loom's own atomics will not do: it skips interleavings of a load with another thread's load and
/// compare-exchange, and it lets sequentially consistent loads return stale values.
pub struct Word<C: Checker, T> {
    point: C::Point,
    value: AtomicU64,
    width: PhantomData<T>,
}

impl<C: Checker, T> Word<C, T> {
    fn visit(&self) -> &AtomicU64 {
        C::visit(&self.point);
        note_step();
        &self.value
    }
}

macro_rules! atomic {
    ($int:ty) => {
        // Only the low bits count, so a narrow integer wraps as it should.
        impl<C: Checker> Atomic<$int> for Word<C, $int> {
            fn new(value: $int) -> Self {
                Self {
                    point: C::Point::default(),
                    value: AtomicU64::new(value.into()),
                    width: PhantomData,
                }
            }
            fn load(&self) -> $int {
                self.visit().load(SeqCst) as $int
            }
            fn store(&self, value: $int) {
                self.visit().store(value.into(), SeqCst);
            }
            fn compare_exchange(&self, current: $int, new: $int) -> Result<$int, $int> {
                let swap = |found| (found as $int == current).then_some(new.into());
                let result = self.visit().fetch_update(SeqCst, SeqCst, swap);
                result.map(|old| old as $int).map_err(|found| found as $int)
            }
            fn fetch_add(&self, amount: $int) -> $int {
                self.visit().fetch_add(amount.into(), SeqCst) as $int
            }
            fn fetch_sub(&self, amount: $int) -> $int {
                self.visit().fetch_sub(amount.into(), SeqCst) as $int
            }
        }
    };
}

atomic!(u32);
atomic!(u64);
