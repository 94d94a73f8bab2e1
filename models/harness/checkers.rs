//! The runtimes of plain loom, shuttle and real threads.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use poolspec::sync::sim::{self, Checker, Local, World};
use poolspec::sync::{Backend, Mutex, Std, Time};

use super::runtime::{Access, Content, Held, Lock, Runtime, Word};

/// A checker's threads and points, with a backend's locks.
pub struct Simulated<C, B>(PhantomData<fn(C, B)>);

pub const THREADS: Simulated<Threads, Std> = Simulated(PhantomData);
#[cfg(feature = "loom")]
pub const LOOM: Simulated<poolspec::Loom, poolspec::Loom> = Simulated(PhantomData);
#[cfg(feature = "shuttle")]
pub const SHUTTLE: Simulated<poolspec::Shuttle, poolspec::Shuttle> = Simulated(PhantomData);

/// Lets a checker leave out steps that cannot matter to it.
pub trait Focus: Checker {
    fn begin_execution() {}
    fn set_racing(_racing: bool) {}
    /// A tag for a new atomic.
    fn tag() -> u64 {
        0
    }
    /// Whether the checker must be told of an access to the object with this tag.
    fn heeds(_tag: u64, _writes: bool) -> bool {
        true
    }
}

struct Point<C: Checker>(C::Point, u64);

impl<C: Focus> Word for Point<C> {
    fn visit(&self, access: Access) -> Option<u64> {
        if C::heeds(self.1, access != Access::Load) {
            C::visit(&self.0);
        }
        None
    }
}

struct RawLock<C, B: Backend>(B::Mutex<()>, PhantomData<fn(C)>);

struct Holding<G>(G);

impl<G> Held for Holding<G> {}

impl<C: Focus, B: Backend> Lock for RawLock<C, B> {
    fn acquire(&self) -> Box<dyn Held + '_> {
        Box::new(Holding(C::heeds(0, true).then(|| self.0.lock())))
    }
}

impl<C: Focus, B: Backend> Runtime for Simulated<C, B> {
    fn word(&self, _value: u64) -> Box<dyn Word> {
        Box::new(Point::<C>(C::Point::default(), C::tag()))
    }

    fn lock(&self, _content: Content<'_>) -> Box<dyn Lock> {
        Box::new(RawLock::<C, B>(Mutex::new(()), PhantomData))
    }

    fn spawn(&self, _worker: Option<String>, body: Box<dyn FnOnce() + Send>) {
        sim::spawn::<C>(None, body);
    }

    fn current(&self) -> usize {
        sim::current::<C>()
    }

    fn park(&self, deadline: Time) -> bool {
        sim::park::<C>(deadline)
    }

    fn unpark(&self, thread: usize) {
        sim::unpark::<C>(thread);
    }

    fn replace_employer(&self, pool: u64) -> u64 {
        sim::replace_employer::<C>(pool)
    }

    fn now(&self) -> Time {
        sim::now::<C>()
    }

    fn advance(&self, time: Time) {
        sim::advance::<C>(time);
    }

    fn rest(&self, until: Time) -> Option<Time> {
        sim::rest::<C>(until)
    }

    fn begin_execution(&self) {
        C::begin_execution();
        sim::close::<C>();
    }

    fn begin_race(&self, early_timeouts: u64) {
        sim::expire_early::<C>(early_timeouts);
        C::set_racing(true);
    }

    fn end_race(&self) {
        C::set_racing(false);
        sim::expire_early::<C>(0);
    }
}

#[cfg(feature = "shuttle")]
impl Focus for poolspec::Shuttle {}

/// Loom takes every two visits to a point as a race, so it is not told of those that cannot be one.
///
/// - Outside a race it never preempts, and no thread blocks with a lock held.
/// - Loads of an atomic that no race writes commute with everything. Which atomics those are is
///   learnt: a search that finds a new write has been too narrow, and is run again.
#[cfg(feature = "loom")]
pub mod loom_focus {
    use super::{Cell, Focus};

    thread_local! {
        static RACING: Cell<bool> = const { Cell::new(false) };
        /// A bit for each of the first 64 atomics made outside a race.
        static NEXT_TAG: Cell<u64> = const { Cell::new(1) };
        static HEEDED: Cell<u64> = const { Cell::new(0) };
        static WRITTEN: Cell<u64> = const { Cell::new(0) };
    }

    /// Repeats `search` until it has heeded every atomic that it wrote.
    pub fn until_stable<T>(mut search: impl FnMut() -> T) -> T {
        loop {
            HEEDED.set(WRITTEN.get());
            let result = search();
            if HEEDED.get() == WRITTEN.get() {
                return result;
            }
        }
    }

    impl Focus for poolspec::Loom {
        fn begin_execution() {
            NEXT_TAG.set(1);
            loom::stop_exploring();
        }

        fn set_racing(racing: bool) {
            RACING.set(racing);
            if racing {
                loom::explore();
            } else {
                loom::stop_exploring();
            }
        }

        fn tag() -> u64 {
            if RACING.get() {
                return 0;
            }
            NEXT_TAG.replace(NEXT_TAG.get() << 1)
        }

        fn heeds(tag: u64, writes: bool) -> bool {
            if RACING.get() && writes {
                WRITTEN.set(WRITTEN.get() | tag);
            }
            RACING.get() && (tag == 0 || HEEDED.get() & tag != 0)
        }
    }
}

/// The operating system's threads, on the virtual clock.
pub struct Threads;

thread_local! {
    static LOCAL: RefCell<Rc<Local<Threads>>> = RefCell::new(Local::new(Arc::default()));
    static NOISE: Cell<u64> = Cell::new(RandomState::new().hash_one(0));
}

impl Threads {
    fn join(world: Arc<World<Self>>) {
        LOCAL.set(Local::new(world));
    }
}

impl Focus for Threads {
    fn begin_execution() {
        Self::join(Arc::default());
    }
}

impl Checker for Threads {
    type Point = ();
    type Handle = thread::Thread;
    /// Unused, since a model's world is closed.
    const PATIENCE: u32 = u32::MAX;

    fn local() -> Rc<Local<Self>> {
        LOCAL.with_borrow(Rc::clone)
    }

    /// Yields now and then, or a client would be done before the next had started.
    fn visit((): &()) {
        NOISE.set(RandomState::new().hash_one(NOISE.get()));
        if NOISE.get().is_multiple_of(16) {
            thread::yield_now();
        }
    }

    fn start(_name: Option<String>, body: Box<dyn FnOnce() + Send>) {
        let world = Arc::clone(Self::local().world());
        thread::spawn(move || {
            Self::join(world);
            body();
        });
    }

    fn handle() -> thread::Thread {
        thread::current()
    }

    fn block() {
        thread::park();
    }

    fn wake(thread: thread::Thread) {
        thread.unpark();
    }

    fn yield_now() {
        thread::yield_now();
    }
}
