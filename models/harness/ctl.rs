//! Checks every write to the control word, which is the first 32-bit atomic that a pool creates.

use std::mem;

use super::ledger::{self, Branch, ledger};
use super::runtime::Access;

const COUNT_BITS: u32 = 29;
const RUNNING: u64 = 0;
const SHUTDOWN: u64 = 1;
const STOP: u64 = 2;
const TIDYING: u64 = 3;
const TERMINATED: u64 = 4;

/// Says whether a new 32-bit atomic is the control word.
pub fn claim() -> bool {
    mem::take(&mut ledger().expects_ctl)
}

fn unpack(word: u64) -> (u64, u64) {
    (word >> COUNT_BITS, word & ((1 << COUNT_BITS) - 1))
}

pub fn watch(access: Access, found: u64) {
    let (state, count) = unpack(found);
    if let Access::Swap { current, new } = access
        && current != found
    {
        return ledger::note_branch(match (unpack(current), unpack(new)) {
            ((from, _), (to, _)) if from != to => Branch::AdvanceRetry,
            _ if new < current => Branch::RetireRetry,
            ((from, _), _) if from == state => Branch::InnerRetry,
            _ => Branch::OuterRetry,
        });
    }
    let (next_state, next_count) = unpack(access.apply(found));
    let limit = u64::from(ledger().worker_limit);
    let legal = match (state, next_state) {
        _ if state == next_state && next_count > count => {
            state <= SHUTDOWN && next_count == count + 1 && next_count <= limit
        }
        _ if state == next_state => next_count + 1 == count,
        (RUNNING, SHUTDOWN | STOP) | (SHUTDOWN, STOP) => next_count == count,
        (SHUTDOWN | STOP, TIDYING) | (TIDYING, TERMINATED) => count == 0 && next_count == 0,
        _ => false,
    };
    assert!(
        legal,
        "ctl went from state {state} with {count} workers to state {next_state} with {next_count} \
         (at most {limit} are allowed)"
    );
}
