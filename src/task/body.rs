//! What a job does, and where that is kept.
//!
//! Memory allocated by a submitter and freed by a worker makes the two fight over the allocator,
//! which costs more than all the rest of a task's trip. So a small body lies in the job itself, and
//! a medium one in a box that is used again. Which box a body gets has no effect on what any thread
//! does, so this goes around the backend.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};
use std::thread::LocalKey;

use super::Token;

/// `run` takes `&mut self` because a body cannot be moved out of its place, but it uses up all that
/// the user put in: no user code runs when the body is dropped afterwards.
pub(super) trait Body: Send {
    fn run(&mut self, token: &Token<'_>);
    fn cancel(&self) {}
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl<F: FnOnce(&Token<'_>) + Send> Body for Option<F> {
    fn run(&mut self, token: &Token<'_>) {
        if let Some(work) = self.take() {
            work(token);
        }
    }
}

/// `WORDS` words of space, one of which says what the others hold.
pub(super) type Place<const WORDS: usize> = stack_dst::ValueU<dyn Body, WORDS>;

#[inline]
pub(super) fn store<T: Body + 'static>(body: T) -> Place<4> {
    if fits::<T, 4>() {
        place(body)
    } else if fits::<T, 8>() {
        place(SMALL.lend(body))
    } else if fits::<T, 20>() {
        place(MEDIUM.lend(body))
    } else {
        place(Box::new(body))
    }
}

const fn fits<T, const WORDS: usize>() -> bool {
    size_of::<T>() < size_of::<[usize; WORDS]>() && align_of::<T>() <= align_of::<usize>()
}

#[inline]
fn place<const WORDS: usize>(body: impl Body + 'static) -> Place<WORDS> {
    (Place::new_stable(body, |body| body).ok()).expect("the size was checked")
}

impl<T: Body> Body for Box<T> {
    fn run(&mut self, token: &Token<'_>) {
        T::run(self, token);
    }
    fn cancel(&self) {
        T::cancel(self);
    }
    fn is_cancelled(&self) -> bool {
        T::is_cancelled(self)
    }
}

/// Boxes change threads in bundles of this many.
const BUNDLE: usize = 64;
/// Bundles beyond this many are freed, so the boxes at rest take a megabyte at most.
const MOST_BUNDLES: usize = 64;

type Bundle<const WORDS: usize> = Vec<Box<Place<WORDS>>>;

/// The spare boxes of one size.
struct Spares<const WORDS: usize> {
    at_hand: &'static LocalKey<RefCell<Bundle<WORDS>>>,
    shared: Mutex<Vec<Bundle<WORDS>>>,
    /// Makes a body that covers a whole box.
    filler: fn() -> Place<WORDS>,
}

thread_local! {
    static SMALL_AT_HAND: RefCell<Bundle<8>> = const { RefCell::new(Vec::new()) };
    static MEDIUM_AT_HAND: RefCell<Bundle<20>> = const { RefCell::new(Vec::new()) };
}
static SMALL: Spares<8> = Spares::new(&SMALL_AT_HAND, || place(Blank([0_usize; 7])));
static MEDIUM: Spares<20> = Spares::new(&MEDIUM_AT_HAND, || place(Blank([0_usize; 19])));

/// What a spare box holds.
struct Blank<T>(T);

impl<T: Send> Body for Blank<T> {
    fn run(&mut self, _: &Token<'_>) {}
}

impl<const WORDS: usize> Spares<WORDS> {
    const fn new(
        at_hand: &'static LocalKey<RefCell<Bundle<WORDS>>>,
        filler: fn() -> Place<WORDS>,
    ) -> Self {
        let shared = Mutex::new(Vec::new());
        Self {
            at_hand,
            shared,
            filler,
        }
    }

    fn lend(&'static self, body: impl Body + 'static) -> Lent<WORDS> {
        let spare = self.at_hand.try_with(|at_hand| {
            let mut at_hand = at_hand.borrow_mut();
            if at_hand.is_empty()
                && let Some(bundle) = self.shared().pop()
            {
                *at_hand = bundle;
                // Written to together, their cache lines come in the time of one.
                at_hand
                    .iter_mut()
                    .for_each(|spare| **spare = (self.filler)());
            }
            at_hand.pop()
        });
        let boxed = match spare {
            Ok(Some(mut boxed)) => {
                *boxed = place(body);
                boxed
            }
            _ => Box::new(place(body)),
        };
        Lent(Some(boxed), self)
    }

    fn take_back(&self, mut boxed: Box<Place<WORDS>>) {
        *boxed = place(Blank(()));
        _ = self.at_hand.try_with(|at_hand| {
            let mut at_hand = at_hand.borrow_mut();
            if at_hand.len() == BUNDLE {
                let bundle = std::mem::replace(&mut *at_hand, Vec::with_capacity(BUNDLE));
                let mut shared = self.shared();
                if shared.len() < MOST_BUNDLES {
                    shared.push(bundle);
                }
            }
            at_hand.push(boxed);
        });
    }

    fn shared(&self) -> std::sync::MutexGuard<'_, Vec<Bundle<WORDS>>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Lent<const WORDS: usize>(Option<Box<Place<WORDS>>>, &'static Spares<WORDS>);

impl<const WORDS: usize> Body for Lent<WORDS> {
    fn run(&mut self, token: &Token<'_>) {
        self.0.iter_mut().for_each(|body| body.run(token));
    }
    fn cancel(&self) {
        self.0.iter().for_each(|body| body.cancel());
    }
    fn is_cancelled(&self) -> bool {
        self.0.iter().any(|body| body.is_cancelled())
    }
}

impl<const WORDS: usize> Drop for Lent<WORDS> {
    fn drop(&mut self) {
        if let Some(boxed) = self.0.take() {
            self.1.take_back(boxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    thread_local!(static AT_HAND: RefCell<Bundle<8>> = const { RefCell::new(Vec::new()) });
    static SPARES: Spares<8> = Spares::new(&AT_HAND, || place(Blank(())));

    #[test]
    fn boxes_are_used_again_and_only_so_many_are_kept() {
        let kept = || AT_HAND.with_borrow(Vec::len) + SPARES.shared().iter().flatten().count();
        let lend = |count| Vec::from_iter((0..count).map(|_| SPARES.lend(Blank(()))));
        let most = (MOST_BUNDLES + 1) * BUNDLE;
        drop(lend(2 * most));
        assert_eq!((kept(), SPARES.shared().len()), (most, MOST_BUNDLES));
        let _in_use = lend(BUNDLE + 1);
        assert_eq!(kept(), most - BUNDLE - 1);
    }
}
