//! Random use from several threads, with every task and thread accounted for.
//!
//! `POOLSPEC_SOAK` sets the seconds that it goes on for.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use fastrand::Rng;
use poolspec::{Job, JoinError, Policy, Queue, TaskHandle, TaskId, ThreadPool, ThreadSpec};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
struct Ledger {
    ran: Mutex<Vec<TaskId>>,
    /// Refused, removed, returned by `shutdown_now`, or reported as discarded.
    unrun: Mutex<Vec<TaskId>>,
    closures_dropped: AtomicU64,
    threads_started: AtomicU64,
    threads_ended: AtomicU64,
    terminated: AtomicU64,
}

fn count(counter: &AtomicU64) {
    counter.fetch_add(1, SeqCst);
}

fn fail() {
    resume_unwind(Box::new("failed on purpose"));
}

struct Witness(Arc<Ledger>, fn(&Ledger) -> &AtomicU64);

impl Drop for Witness {
    fn drop(&mut self) {
        count(self.1(&self.0));
    }
}

fn policy(rng: &mut Rng) -> Policy {
    [
        Policy::Abort,
        Policy::CallerRuns,
        Policy::Discard,
        Policy::DiscardOldest,
    ][rng.usize(..4)]
    .clone()
}

fn build(rng: &mut Rng, ledger: &Arc<Ledger>) -> ThreadPool {
    let queue = match rng.u8(..6) {
        0 => Queue::unbounded(),
        1 => Queue::bounded(rng.usize(1..100)),
        2 => Queue::hand_off(),
        3 => Queue::fair_hand_off(),
        4 => Queue::bounded_lifo(8),
        _ => Queue::bounded_priority(8),
    };
    let [for_threads, for_discards, for_end] = [(); 3].map(|()| ledger.clone());
    let luck = Mutex::new(rng.fork());
    let factory = move || {
        let luck = luck.lock().unwrap().u8(..10);
        if luck == 0 {
            return Err(io::Error::other("refused on purpose"));
        }
        let ledger = for_threads.clone();
        Ok(ThreadSpec::new().on_start(move || {
            thread_local!(static END: std::cell::OnceCell<Witness> = const { std::cell::OnceCell::new() });
            count(&ledger.threads_started);
            END.with(|end| _ = end.set(Witness(ledger, |it| &it.threads_ended)));
            (luck == 1).then(fail);
        }))
    };
    ThreadPool::builder()
        .core_size(rng.usize(..3))
        .max_size(rng.usize(3..9))
        .keep_alive(Duration::from_micros(rng.u64(1..500)))
        .queue(queue)
        .policy(policy(rng))
        .thread_factory(factory)
        .on_discard(move |id| for_discards.unrun.lock().unwrap().push(id))
        .on_terminated(move || count(&for_end.terminated))
        .build()
        .unwrap()
}

/// What a client knows of a task that it made.
struct Receipt {
    id: TaskId,
    handle: Option<TaskHandle<()>>,
    cancelled: bool,
}

fn submit(pool: &ThreadPool, rng: &mut Rng, ledger: &Arc<Ledger>) -> Receipt {
    let (own_id, panics) = (Arc::new(OnceLock::new()), rng.u8(..50) == 0);
    let (id, witness) = (
        own_id.clone(),
        Witness(ledger.clone(), |it| &it.closures_dropped),
    );
    let work = move || {
        let witness = witness;
        witness.0.ran.lock().unwrap().push(*id.get().unwrap());
        panics.then(fail);
    };
    let (job, handle) = match rng.bool() {
        true => (Job::new(work), None),
        false => {
            let (job, handle) = pool.prepare(|_| work());
            (job, Some(handle))
        }
    };
    let (id, job) = (
        *own_id.get_or_init(|| job.id()),
        job.with_priority(rng.i32(0..3)),
    );
    let waits = rng.u8(..8) == 0;
    // A task that runs on the caller panics there.
    let admitted = catch_unwind(AssertUnwindSafe(|| match waits {
        true => pool.execute_timeout(job, Duration::from_micros(50)),
        false => pool.execute(job),
    }));
    if matches!(admitted, Ok(Err(_))) || (rng.u8(..20) == 0 && pool.remove(id).is_some()) {
        ledger.unrun.lock().unwrap().push(id);
    }
    let cancelled = rng.u8(..5) == 0 && handle.as_ref().is_some_and(TaskHandle::cancel);
    Receipt {
        id,
        handle,
        cancelled,
    }
}

fn client(pool: &ThreadPool, mut rng: Rng, ledger: &Arc<Ledger>) -> Vec<Receipt> {
    let mut receipts = Vec::new();
    for _ in 0..rng.usize(1..3000) {
        match rng.u16(..4000) {
            0 => pool.shutdown(),
            1 => {
                let unrun = pool.shutdown_now();
                ledger
                    .unrun
                    .lock()
                    .unwrap()
                    .extend(unrun.iter().map(Job::id));
            }
            2..40 => _ = pool.set_sizes(rng.usize(..4), rng.usize(..9)),
            40..60 => _ = pool.allow_core_timeout(rng.bool()),
            60..80 => pool.set_policy(policy(&mut rng)),
            80..100 => _ = pool.purge(),
            100..120 => assert!(pool.stats().largest <= 8),
            _ => receipts.push(submit(pool, &mut rng, ledger)),
        }
    }
    receipts
}

/// One pool from start to end. Gives the number of tasks.
fn round(seed: u64) -> usize {
    let (mut rng, ledger) = (Rng::with_seed(seed), Arc::<Ledger>::default());
    let pool = build(&mut rng, &ledger);
    let receipts: Vec<_> = thread::scope(|scope| {
        let clients = [(); 4]
            .map(|()| rng.fork())
            .map(|rng| scope.spawn(|| client(&pool, rng, &ledger)));
        clients
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    pool.shutdown();
    assert!(pool.await_termination(PATIENCE), "seed {seed}: {pool:?}");
    assert_eq!(
        (ledger.terminated.load(SeqCst), pool.stats().queued),
        (1, 0)
    );

    let tasks = receipts.len();
    let mut fates = HashMap::new();
    for (ids, ran) in [(&ledger.ran, true), (&ledger.unrun, false)] {
        for &id in ids.lock().unwrap().iter() {
            assert!(
                fates.insert(id, ran).is_none(),
                "seed {seed}: {id} ended twice"
            );
        }
    }
    for Receipt {
        id,
        handle,
        cancelled,
    } in receipts
    {
        let ran = fates.get(&id).copied();
        assert!(ran.is_some() || cancelled, "seed {seed}: {id} was lost");
        match handle.map(|handle| handle.try_join().expect("every handle resolves")) {
            Some(Ok(()) | Err(JoinError::Panicked(_))) => assert_eq!(ran, Some(true)),
            Some(Err(JoinError::Dropped)) => assert_eq!(ran, Some(false)),
            Some(Err(JoinError::Cancelled)) => assert!(cancelled),
            None => {}
        }
    }
    assert_eq!(ledger.closures_dropped.load(SeqCst), tasks as u64);
    let began = Instant::now();
    while ledger.threads_ended.load(SeqCst) < ledger.threads_started.load(SeqCst) {
        assert!(began.elapsed() < PATIENCE, "seed {seed}: a thread leaked");
        thread::yield_now();
    }
    tasks
}

#[test]
fn every_task_ends_exactly_once_and_no_thread_leaks() {
    let seconds = std::env::var("POOLSPEC_SOAK").map_or(1, |text| text.parse().unwrap());
    let (began, mut pools, mut tasks) = (Instant::now(), 0, 0);
    while pools < 10 || began.elapsed().as_secs() < seconds {
        tasks += round(pools);
        pools += 1;
    }
    println!("{tasks} tasks in {pools} pools");
}
