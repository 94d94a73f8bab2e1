//! The backend of loom's threads.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::ops::DerefMut;
use std::rc::Rc;
use std::sync::Arc;

use super::sim::{self, Checker, Local, Word, World};
use super::{Backend, Mutex, Time};

/// Runs a pool on loom's threads, inside [`Check::run`](super::Check::run) or `loom::model`.
///
/// It works beside loom's own atomics, mutexes and threads. Loom allows five threads in an
/// execution, counting the first and those that have ended, and every one must end.
///
/// Plain loom finishes only the smallest use of a pool without a preemption bound, so set one.
///
/// The clock is virtual. Under plain `loom::model` a timed wait expires only when no other thread
/// can run; [`Check`](super::Check) also tries expiring it early.
///
/// Loom runs all threads on one real thread, so `std::thread::panicking()` is true in all of them
/// while one unwinds, and a lock released at that time is poisoned. A task that panics on purpose
/// should therefore own nothing whose destructor synchronises.
///
/// ```
/// use poolspec::{Builder, Loom, sync::Check};
///
/// Check::new().preemptions(2).run(|| {
///     let pool = Builder::<Loom>::new().core_size(1).build().unwrap();
///     assert_eq!(pool.submit(|| 6 * 7).unwrap().join().unwrap(), 42);
/// });
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Loom;

/// In machine words, as loom takes it. The default, an eighth of this, is too small for a panic.
const STACK_WORDS: usize = 0x8000;

impl Backend for Loom {
    type Mutex<T: Send> = loom::sync::Mutex<T>;
    type AtomicU32 = Word<Self, u32>;
    type AtomicU64 = Word<Self, u64>;

    sim::simulated_threads!();
}

impl<T: Send> Mutex<T> for loom::sync::Mutex<T> {
    fn new(value: T) -> Self {
        Self::new(value)
    }

    fn lock(&self) -> impl DerefMut<Target = T> {
        let guard = self.lock().expect("loom reports poison by panicking");
        sim::note_step();
        guard
    }
}

impl Checker for Loom {
    /// Locked and at once unlocked: one step that conflicts with every other on the same point.
    type Point = loom::sync::Mutex<()>;
    type Handle = loom::thread::Thread;
    /// Each yield lets another thread take a step, if any can, and usually run until it blocks.
    const PATIENCE: u32 = 16;

    fn local() -> Rc<Local<Self>> {
        loom::thread_local!(static LOCAL: Rc<Local<Loom>> = Local::new(world()));
        LOCAL.with(Rc::clone)
    }

    fn visit(point: &Self::Point) {
        drop(point.lock());
    }

    fn start(name: Option<String>, body: Box<dyn FnOnce() + Send>) {
        let mut builder = loom::thread::Builder::new().stack_size(STACK_WORDS);
        if let Some(name) = name {
            builder = builder.name(name);
        }
        builder.spawn(body).expect("loom's spawn cannot fail");
    }

    fn handle() -> Self::Handle {
        loom::thread::current()
    }

    fn block() {
        loom::thread::park();
    }

    fn wake(thread: Self::Handle) {
        thread.unpark();
    }

    fn yield_now() {
        loom::thread::yield_now();
    }
}

/// The world of the current execution.
///
/// Loom drops a `lazy_static` when the first thread ends, though others may still need it. So the
/// world is kept outside loom, and replaced when the execution's id changes.
fn world() -> Arc<World<Loom>> {
    thread_local! {
        static LATEST: RefCell<Option<(ExecutionId, Arc<World<Loom>>)>> = const { RefCell::new(None) };
    }
    let mut execution = ExecutionId::default();
    loom::thread::current().id().hash(&mut execution);
    LATEST.with_borrow_mut(|latest| {
        latest.take_if(|(id, _)| *id != execution);
        Arc::clone(&latest.get_or_insert_with(|| (execution, Arc::default())).1)
    })
}

/// Loom shows an execution's id only as the first field that a thread's id hashes.
#[derive(Default, PartialEq)]
struct ExecutionId(Option<Vec<u8>>);

impl Hasher for ExecutionId {
    fn write(&mut self, field: &[u8]) {
        self.0.get_or_insert_with(|| field.to_vec());
    }

    fn finish(&self) -> u64 {
        0
    }
}
