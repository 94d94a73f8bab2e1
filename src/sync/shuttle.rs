//! The backend of shuttle's threads.

use std::ops::DerefMut;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, PoisonError};

use shuttle::current::{TaskId, get_label_for_task, set_label_for_task};
use shuttle::rand::RngCore;

use super::sim::{self, Checker, Local, Word, World};
use super::{Backend, Mutex, Time};

/// Runs a pool on shuttle's threads, inside `shuttle::check_random`, `check_pct` and the like.
///
/// It works beside shuttle's own atomics, mutexes and threads. Every thread must end.
///
/// The clock is virtual. A timed wait expires only when no other thread can run, unless the
/// execution has called [`Shuttle::expire_at_random`].
///
/// ```
/// use poolspec::{Builder, Shuttle};
///
/// let model = || {
///     let pool = Builder::<Shuttle>::new().core_size(8).build().unwrap();
///     let squares = pool.invoke_all((0..8).map(|n| move || n * n)).unwrap();
///     assert_eq!(squares.into_iter().flatten().sum::<i32>(), 140);
/// };
/// shuttle::check_random(model, 100);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Shuttle;

impl Shuttle {
    /// Lets shuttle choose, for each of the next 64 timed waits, whether it expires at once.
    /// The choice is part of the schedule, and so is replayed with it.
    pub fn expire_at_random() {
        sim::expire_early::<Self>(shuttle::rand::thread_rng().next_u64());
    }
}

impl Backend for Shuttle {
    type Mutex<T: Send> = shuttle::sync::Mutex<T>;
    type AtomicU32 = Word<Self, u32>;
    type AtomicU64 = Word<Self, u64>;

    sim::simulated_threads!();
}

impl<T: Send> Mutex<T> for shuttle::sync::Mutex<T> {
    fn new(value: T) -> Self {
        Self::new(value)
    }

    fn lock(&self) -> impl DerefMut<Target = T> {
        let guard = self.lock().unwrap_or_else(PoisonError::into_inner);
        sim::note_step();
        guard
    }
}

impl Checker for Shuttle {
    type Point = shuttle::sync::atomic::AtomicBool;
    type Handle = shuttle::thread::Thread;
    /// A random scheduler may choose the yielding thread again, but hardly so many times in a row.
    const PATIENCE: u32 = 128;

    fn local() -> Rc<Local<Self>> {
        shuttle::thread_local!(static LOCAL: Rc<Local<Shuttle>> = Local::new(world()));
        LOCAL.with(Rc::clone)
    }

    fn visit(point: &Self::Point) {
        point.swap(true, SeqCst);
    }

    fn start(name: Option<String>, body: Box<dyn FnOnce() + Send>) {
        let mut builder = shuttle::thread::Builder::new();
        if let Some(name) = name {
            builder = builder.name(name);
        }
        builder.spawn(body).expect("shuttle's spawn cannot fail");
    }

    fn handle() -> Self::Handle {
        shuttle::thread::current()
    }

    fn block() {
        shuttle::thread::park();
    }

    fn wake(thread: Self::Handle) {
        thread.unpark();
    }

    fn yield_now() {
        shuttle::thread::yield_now();
    }
}

/// The world of the current execution. It is kept as a label on the first task, since shuttle's
/// `lazy_static` would synchronise the threads and print a warning.
fn world() -> Arc<World<Shuttle>> {
    let first = TaskId::from(0);
    get_label_for_task(first).unwrap_or_else(|| {
        let world = Arc::<World<Shuttle>>::default();
        set_label_for_task(first, Arc::clone(&world));
        world
    })
}
