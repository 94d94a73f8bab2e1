//! Times the checker on long histories, recorded from the real executor on 4 clients and 4 workers.
//!
//! `cargo bench --bench check [-- EVENTS... WORD...]`, where the words pick among the pools.
//! The time includes reading the JSON Lines.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use poolspec::ThreadPool;
use poolspec::spec::{
    self, Config, Event, Header, History, Op, Outcome, Profile, Span, Status, Task, Thread,
};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const THREADS: u32 = 4;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<(Vec<Event>, Vec<std::thread::ThreadId>)>>);

impl Log {
    fn push(&self, event: Event) {
        self.0.lock().unwrap().0.push(event);
    }

    fn worker(&self) -> Thread {
        let me = std::thread::current().id();
        let known = &mut self.0.lock().unwrap().1;
        let number = known.iter().position(|&id| id == me).unwrap_or_else(|| {
            known.push(me);
            known.len() - 1
        });
        Thread::Worker(number as u32)
    }

    fn call(&self, client: u32, op: Op, call: impl FnOnce() -> Outcome) {
        let thread = Thread::Client(client);
        self.push(Event::Call { thread, op });
        let result = call();
        self.push(Event::Return { thread, result });
    }

    fn execute(&self, pool: &ThreadPool, client: u32, task: u32) {
        let log = self.clone();
        let work = move || {
            let is_worker = std::thread::current().name().is_some();
            let thread = if is_worker {
                log.worker()
            } else {
                Thread::Client(client)
            };
            log.push(Event::Start {
                thread,
                task,
                interrupted: None,
            });
            log.push(Event::Finish {
                thread,
                task,
                failed: false,
                interrupted: None,
            });
        };
        self.call(client, Op::Execute(Task::new(task)), || {
            match pool.execute(work) {
                Ok(_) => Status::Ok.into(),
                Err(_) => {
                    std::thread::yield_now();
                    Status::Rejected.into()
                }
            }
        });
    }
}

fn build(config: Config) -> ThreadPool {
    let keep_alive = if config.keep_alive == Span::Long {
        Duration::MAX
    } else {
        Duration::from_micros(50)
    };
    let sized = ThreadPool::builder()
        .core_size(config.core as usize)
        .max_size(config.max as usize);
    sized
        .queue(config.queue.into())
        .policy(config.policy.into())
        .keep_alive(keep_alive)
        .build()
        .unwrap()
}

fn record(config: Config, events: usize) -> History {
    let (pool, log) = (build(config), Log::default());
    std::thread::scope(|scope| {
        for client in 0..THREADS {
            let (pool, log) = (&pool, &log);
            scope.spawn(move || {
                let tasks = (client..).step_by(THREADS as usize);
                for task in tasks.take_while(|&task| {
                    (task as usize) < events / 4 || log.0.lock().unwrap().0.len() < events * 3 / 4
                }) {
                    log.execute(pool, client, task);
                }
            });
        }
    });
    log.call(0, Op::Shutdown, || {
        pool.shutdown();
        Status::Ok.into()
    });
    let wait = Op::AwaitTermination {
        timeout: Span::Long,
    };
    log.call(0, wait, || {
        Outcome::Bool(pool.await_termination(Duration::MAX))
    });
    log.push(Event::Quiet { expired: false });
    log.push(Event::End);
    let events = std::mem::take(&mut log.0.lock().unwrap().0);
    History {
        header: Header::new(config, &[]),
        events,
    }
}

fn main() {
    use spec::Policy::{Abort, CallerRuns, Discard, DiscardOldest};
    use spec::Queue::{Bounded, HandOff, Lifo, Unbounded};
    let mut sizes: Vec<usize> = std::env::args()
        .filter_map(|arg| arg.parse().ok())
        .collect();
    if sizes.is_empty() {
        sizes = vec![100_000, 1_000_000];
    }
    let words = || {
        std::env::args()
            .skip(1)
            .filter(|arg| arg.starts_with(char::is_alphabetic))
    };
    let is_wanted = |pool: &str| words().all(|word| pool.contains(&word));
    let pools = [
        (THREADS, Unbounded, Abort, Span::Long),
        (THREADS, Bounded(8), Abort, Span::Long),
        (THREADS, Bounded(1000), Abort, Span::Long),
        (2, Bounded(64), CallerRuns, Span::Long),
        (THREADS, Bounded(64), Discard, Span::Long),
        (THREADS, Bounded(64), DiscardOldest, Span::Long),
        (THREADS, HandOff, Abort, Span::Long),
        (THREADS, Lifo, Abort, Span::Long),
        (1, Bounded(8), Abort, Span::Short),
    ];
    for (core, queue, policy, keep_alive) in pools {
        let config = Config {
            queue,
            policy,
            keep_alive,
            ..Config::new(core, THREADS)
        };
        for &size in sizes.iter().filter(|_| is_wanted(&config.to_string())) {
            let file = tempfile::NamedTempFile::new().unwrap();
            record(config, size)
                .write(std::io::BufWriter::new(file.as_file()))
                .unwrap();
            MEMORY.reset_peak_usage();
            let began = Instant::now();
            let history = History::read(std::io::BufReader::new(file.reopen().unwrap())).unwrap();
            let verdict = spec::check(&history, Profile::Strict).unwrap();
            let (events, seconds, megabytes) = (
                history.events.len(),
                began.elapsed().as_secs_f64(),
                MEMORY.peak_usage_as_mb(),
            );
            println!("{config}: {events} events, {seconds:.2} s, {megabytes:.0} MB, {verdict}");
        }
    }
}
