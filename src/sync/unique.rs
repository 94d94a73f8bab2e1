//! Numbers that are never handed out twice.
//!
//! They are only ever compared for equality, so they cannot steer an interleaving and need not go
//! through a backend.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Each thread takes this many at once, to keep off a shared cache line.
const BLOCK: u64 = 1 << 16;

static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static LAST: Cell<u64> = const { Cell::new(0) };
}

/// A fresh number, never 0.
#[inline]
pub(crate) fn unique() -> u64 {
    let mut last = LAST.get();
    if last.is_multiple_of(BLOCK) {
        last = NEXT_BLOCK.fetch_add(BLOCK, SeqCst);
    }
    LAST.set(last + 1);
    last + 1
}
