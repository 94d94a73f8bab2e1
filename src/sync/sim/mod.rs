//! Parking and a virtual clock, for backends that run under a model checker.
//!
//! Neither loom nor shuttle ever times a wait out, and loom's own `unpark` loses tokens. So the
//! tokens and the clock are kept here, and the checker is asked only to block, wake and switch.
//! You need this module only to write a backend for another checker.
//!
//! A timed wait expires in one of two ways:
//!
//! - **At once**, if it was chosen by [`expire_early`]. The clock jumps to its deadline. The checker
//!   can then delay the thread for as long as it likes, which gives every later expiry too.
//! - **Last**, when no other thread can run.

mod atomic;
mod waits;

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use atomic::Word;
pub use waits::Waits;

use super::Time;

/// What a simulation needs from the scheduler under it.
pub trait Checker: Sized + 'static {
    /// Something shared. The order in which threads visit it matters to the checker.
    type Point: Default + Send + Sync;
    /// Names a thread for [`Checker::wake`].
    type Handle: Send;
    /// After so many yields in a row with no backend operation between them, a thread takes it
    /// that no other can run.
    const PATIENCE: u32;

    /// The calling thread's own state.
    fn local() -> Rc<Local<Self>>;
    /// A step at which the checker may switch threads.
    fn visit(point: &Self::Point);
    /// Starts a thread.
    fn start(name: Option<String>, body: Box<dyn FnOnce() + Send>);
    /// The calling thread.
    fn handle() -> Self::Handle;
    /// Blocks until woken. May return early.
    fn block();
    /// Wakes a thread that is in [`Checker::block`], or about to be with no visit before it.
    fn wake(thread: Self::Handle);
    /// Lets other threads run.
    fn yield_now();
}

/// What the threads of one execution share.
pub struct World<C: Checker> {
    clock: C::Point,
    state: Mutex<State<C>>,
}

struct State<C: Checker> {
    waits: Waits,
    tokens: Vec<Arc<C::Point>>,
    blocked: Vec<(usize, C::Handle)>,
    /// Every thread but the first was started by [`spawn`], and blocks only in the backend.
    closed: bool,
    /// Some wait may expire while other threads run.
    early: bool,
    timed_waits: u32,
}

impl<C: Checker> Default for World<C> {
    fn default() -> Self {
        Self {
            clock: C::Point::default(),
            state: Mutex::new(State {
                waits: Waits::default(),
                tokens: Vec::new(),
                blocked: Vec::new(),
                closed: false,
                early: false,
                timed_waits: 0,
            }),
        }
    }
}

impl<C: Checker> fmt::Debug for World<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").finish_non_exhaustive()
    }
}

impl<C: Checker> World<C> {
    /// Never held across a call that may switch threads.
    fn state(&self) -> MutexGuard<'_, State<C>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many timed waits have begun.
    pub fn timed_waits(&self) -> u32 {
        self.state().timed_waits
    }

    fn add_thread(&self) -> usize {
        let mut state = self.state();
        state.tokens.push(Arc::default());
        state.waits.add_thread()
    }

    fn visit_token(&self, thread: usize) {
        let token = Arc::clone(&self.state().tokens[thread]);
        C::visit(&token);
        note_step();
    }

    fn visit_clock(&self) {
        let state = self.state();
        // Otherwise the clock moves only while no thread runs, so that nothing races with it.
        let races = state.early || !state.closed;
        drop(state);
        if races {
            C::visit(&self.clock);
            note_step();
        }
    }

    /// Applies `change`, then wakes the threads that have something to do.
    fn update<T>(&self, change: impl FnOnce(&mut State<C>) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        let alive = !state.closed || state.waits.pass_idle_time();
        let (ready, blocked): (Vec<_>, _) = std::mem::take(&mut state.blocked)
            .into_iter()
            .partition(|&(thread, _)| state.waits.can_run(thread) || state.keeps_time(thread));
        state.blocked = blocked;
        drop(state);
        assert!(alive, "deadlock: every thread waits, with no deadline");
        ready.into_iter().for_each(|(_, handle)| C::wake(handle));
        result
    }

    fn wait_to_run(&self, thread: usize) {
        let mut idle_yields = 0;
        loop {
            let mut state = self.state();
            state.blocked.retain(|&(other, _)| other != thread);
            if state.waits.can_run(thread) {
                return;
            }
            if !state.keeps_time(thread) {
                state.blocked.push((thread, C::handle()));
                drop(state);
                C::block();
                continue;
            }
            let next = state.waits.next_deadline();
            drop(state);
            if let Some((deadline, _)) = next.filter(|_| idle_yields == C::PATIENCE) {
                self.update(|state| state.waits.advance(deadline));
                continue;
            }
            let steps = STEPS.get();
            C::yield_now();
            idle_yields = if STEPS.get() == steps {
                idle_yields + 1
            } else {
                0
            };
        }
    }
}

impl<C: Checker> State<C> {
    /// Among threads that the backend cannot see, only yielding tells whether one can run.
    /// The thread with the earliest deadline does that.
    fn keeps_time(&self, thread: usize) -> bool {
        !self.closed && self.waits.next_deadline().is_some_and(|(_, t)| t == thread)
    }
}

thread_local! {
    /// A checker runs all the threads of a model on one real thread, so they share this count.
    static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// Records that some thread has made progress.
pub(super) fn note_step() {
    STEPS.set(STEPS.get() + 1);
}

/// What a checker keeps for each thread.
pub struct Local<C: Checker> {
    world: Arc<World<C>>,
    number: OnceCell<usize>,
    employer: Cell<u64>,
}

impl<C: Checker> Local<C> {
    /// The state of a thread that is new to `world`.
    pub fn new(world: Arc<World<C>>) -> Rc<Self> {
        Rc::new(Self {
            world,
            number: OnceCell::new(),
            employer: Cell::new(0),
        })
    }

    /// The world that the thread is in.
    pub fn world(&self) -> &Arc<World<C>> {
        &self.world
    }

    fn number(&self) -> usize {
        *self.number.get_or_init(|| self.world.add_thread())
    }
}

/// Starts a thread.
pub fn spawn<C: Checker>(name: Option<String>, body: impl FnOnce() + Send + 'static) {
    let number = C::local().world.add_thread();
    let thread = move || {
        let local = C::local();
        local.number.get_or_init(|| number);
        body();
        local.world.update(|state| state.waits.finish(number));
    };
    C::start(name, Box::new(thread));
}

/// The calling thread's number.
pub fn current<C: Checker>() -> usize {
    C::local().number()
}

/// See [`Backend::park`](super::Backend::park). This one never returns early.
pub fn park<C: Checker>(deadline: Time) -> bool {
    let local = C::local();
    let (world, me) = (&local.world, local.number());
    let timed = deadline < Time::NEVER;
    if timed {
        world.visit_clock();
    }
    world.update(|state| {
        state.timed_waits += u32::from(timed);
        state.waits.park(me, deadline);
    });
    world.wait_to_run(me);
    // The token is taken here, so a second unpark may come before this and be lost, or after.
    world.visit_token(me);
    world.update(|state| state.waits.resume(me));
    timed && now::<C>() >= deadline
}

/// See [`Backend::unpark`](super::Backend::unpark).
pub fn unpark<C: Checker>(thread: usize) {
    let world = &C::local().world;
    world.visit_token(thread);
    world.update(|state| state.waits.unpark(thread));
}

/// The time on the virtual clock.
pub fn now<C: Checker>() -> Time {
    let world = &C::local().world;
    world.visit_clock();
    world.state().waits.now()
}

/// See [`Backend::replace_employer`](super::Backend::replace_employer).
pub fn replace_employer<C: Checker>(pool: u64) -> u64 {
    C::local().employer.replace(pool)
}

/// Makes the n-th timed wait from now expire at once if bit n of `waits` is set.
pub fn expire_early<C: Checker>(waits: u64) {
    C::local().world.update(|state| {
        state.early = waits != 0;
        state.timed_waits = 0;
        state.waits.expire_early(waits);
    });
}

/// Promises that every other thread of this execution will come from [`spawn`], and that threads
/// will wait for one another only through the backend. It is then known exactly when none can run.
pub fn close<C: Checker>() {
    let local = C::local();
    local.number();
    local.world.state().closed = true;
}

/// Moves the clock to `time`. The waits that this ends race with what the caller does next.
/// No other thread may be running.
pub fn advance<C: Checker>(time: Time) {
    C::local().world.update(|state| state.waits.advance(time));
}

/// Waits until the clock is at `until` and no other thread can run, and gives the next deadline.
/// The world must be [closed](close).
pub fn rest<C: Checker>(until: Time) -> Option<Time> {
    let local = C::local();
    let (world, me) = (&local.world, local.number());
    world.update(|state| state.waits.rest(me, until));
    world.wait_to_run(me);
    let next = world.state().waits.next_deadline();
    next.map(|(deadline, _)| deadline)
}

/// The items of `Backend` that are the same for every [`Checker`].
#[cfg(any(feature = "loom", feature = "shuttle"))]
macro_rules! simulated_threads {
    () => {
        type Thread = usize;

        fn spawn<T: Send + 'static>(
            name: Option<String>,
            _stack_size: Option<usize>,
            payload: T,
            body: fn(T),
        ) -> Result<(), (std::io::Error, T)> {
            sim::spawn::<Self>(name, move || body(payload));
            Ok(())
        }

        fn current() -> usize {
            sim::current::<Self>()
        }

        fn park(deadline: Time) -> bool {
            sim::park::<Self>(deadline)
        }

        fn unpark(thread: &usize) {
            sim::unpark::<Self>(*thread);
        }

        fn now() -> Time {
            sim::now::<Self>()
        }

        fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
            attempt()
        }

        fn replace_employer(pool: u64) -> u64 {
            sim::replace_employer::<Self>(pool)
        }
    };
}
#[cfg(any(feature = "loom", feature = "shuttle"))]
pub(super) use simulated_threads;
