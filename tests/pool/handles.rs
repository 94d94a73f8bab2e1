use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use poolspec::{
    Builder, Completions, Interrupted, InvokeError, JoinError, Queue, ThreadPool, Token,
};

use crate::clock::{self, Manual};
use crate::kit::*;

type Work = Box<dyn FnOnce() -> u32 + Send>;

fn after(gate: &Gate, value: u32) -> Work {
    let pass = gate.passer();
    Box::new(move || (pass(), value).1)
}

#[test]
fn the_public_types_cross_threads_and_the_errors_box() {
    fn shared<T: Send + Sync>() {}
    fn error<T: std::error::Error + Send + Sync + 'static>() {}
    shared::<(
        ThreadPool,
        poolspec::ScheduledPool,
        poolspec::TaskHandle<std::cell::Cell<u8>>,
    )>();
    fn unwind_safe<T: std::panic::UnwindSafe>() {}
    unwind_safe::<(&ThreadPool, &poolspec::ScheduledPool)>();
    let _diverging_closures_compile = |pool: &ThreadPool| pool.execute(|| panic!());
    error::<poolspec::Rejected>();
    error::<InvokeError>();
    let boxed: Box<dyn std::error::Error + Send + Sync> = JoinError::Cancelled.into();
    assert_eq!(boxed.to_string(), "the task was cancelled");
}

#[test]
fn a_handle_comes_back_until_the_result_is_there() {
    let (pool, gate) = (ThreadPool::single().unwrap(), Gate::default());
    let handle = pool.submit(after(&gate, 7)).unwrap();
    assert!(!handle.is_finished());
    let handle = handle.try_join().unwrap_err();
    let handle = handle.join_timeout(Duration::ZERO).unwrap_err();
    gate.open();
    eventually(|| handle.is_finished());
    assert!(!handle.cancel());
    assert_eq!(handle.try_join().unwrap().unwrap(), 7);
}

#[test]
fn a_panic_arrives_with_its_message_and_payload() {
    let pool = ThreadPool::single().unwrap();
    let caught = |payload: Box<dyn std::any::Any + Send>| {
        let task = || std::panic::resume_unwind(payload);
        pool.submit::<()>(task).unwrap().join().unwrap_err()
    };
    assert_eq!(caught(Box::new("a")).to_string(), "the task panicked: a");
    assert_eq!(
        caught(Box::new("b".to_owned())).to_string(),
        "the task panicked: b"
    );
    let JoinError::Panicked(panic) = caught(Box::new(3_u8)) else {
        unreachable!()
    };
    assert_eq!(panic.message(), None);
    assert_eq!(panic.into_payload().downcast_ref(), Some(&3_u8));
}

#[test]
fn a_cancelled_task_never_runs_and_keeps_its_place_until_purged() {
    let (pool, log) = (pool(1, 1, Queue::bounded(2)), Log::new());
    let gate = occupy(&pool);
    let [purged, reached] = ["purged", "reached"].map(|name| pool.submit(log.task(name)).unwrap());
    assert!(purged.cancel() && !purged.cancel());
    assert!(pool.execute(|| ()).is_err());
    assert_eq!(pool.purge(), 1);
    pool.execute(log.task("next")).unwrap();
    assert!(reached.canceller().cancel());
    assert!(matches!(reached.join(), Err(JoinError::Cancelled)));
    gate.open();
    finish(&pool);
    assert_eq!(log.entries(), ["next"]);
}

#[test]
fn cancelling_ends_the_sleep_of_that_task_alone() {
    let (pool, log) = (
        Builder::<Manual>::new().core_size(1).build().unwrap(),
        Log::new(),
    );
    let seen = log.clone();
    let running = pool
        .submit_with_token(move |token| seen.add(token.sleep(SECOND)))
        .unwrap();
    let next = pool
        .submit_with_token(|token| token.is_interrupted())
        .unwrap();
    clock::await_parked(1, Some(1));
    assert!(running.cancel());
    assert!(matches!(running.join(), Err(JoinError::Cancelled)));
    assert!(!next.join().unwrap());
    assert_eq!(log.entries(), [Err(Interrupted)]);
}

#[test]
fn a_handle_wakes_the_last_waker_that_polled_it() {
    struct Named(Log, &'static str);
    impl Wake for Named {
        fn wake(self: Arc<Self>) {
            self.0.add(self.1);
        }
    }
    let (pool, gate, woken) = (ThreadPool::single().unwrap(), Gate::default(), Log::new());
    let mut handle = pin!(pool.submit(after(&gate, 7)).unwrap());
    let mut poll = |name| {
        let waker = Waker::from(Arc::new(Named(woken.clone(), name)));
        handle.as_mut().poll(&mut Context::from_waker(&waker))
    };
    assert!(poll("old").is_pending() && poll("new").is_pending());
    gate.open();
    eventually(|| woken.entries() == ["new"]);
    assert!(matches!(poll("last"), Poll::Ready(Ok(7))));
}

#[test]
fn completions_come_in_the_order_that_tasks_finish() {
    let (pool, gates) = (
        ThreadPool::fixed(3).unwrap(),
        [(); 3].map(|()| Gate::default()),
    );
    let mut results = pool
        .submit_all((0..3).map(|n| after(&gates[n], n as u32 * 10)))
        .unwrap();
    assert!(results.next_timeout(Duration::ZERO).is_none());
    assert_eq!((results.len(), results.size_hint()), (3, (3, Some(3))));
    for n in [2, 0, 1] {
        gates[n].open();
        let (index, value) = results.next_timeout(PATIENCE).unwrap();
        assert_eq!((index, value.unwrap()), (n, n as u32 * 10));
    }
    assert!(results.next().is_none());

    let early = pool.submit(|| 5).unwrap();
    eventually(|| early.is_finished());
    assert!(matches!(
        Completions::from_iter([early]).next(),
        Some((0, Ok(5)))
    ));
}

#[test]
fn invoke_all_keeps_the_order_of_the_tasks_and_cancels_at_the_deadline() {
    let (pool, gate) = (
        Builder::<Manual>::new().core_size(2).build().unwrap(),
        Gate::default(),
    );
    let tasks: [Work; 3] = [after(&gate, 1), Box::new(|| 2), Box::new(|| (fail(), 3).1)];
    let (caller, inner) = (Builder::<Manual>::new().build().unwrap(), pool.clone());
    let results = caller
        .submit(move || inner.invoke_all_timeout(tasks, SECOND))
        .unwrap();
    eventually(|| pool.stats().completed == 2);
    clock::advance(1);
    let results = results.join().unwrap().unwrap();
    assert!(matches!(
        results[..],
        [
            Err(JoinError::Cancelled),
            Ok(2),
            Err(JoinError::Panicked(_))
        ]
    ));
    gate.open();
}

#[test]
fn a_refusal_in_invoke_all_cancels_the_tasks_before_it() {
    let (pool, log) = (pool(1, 1, Queue::bounded(1)), Log::new());
    let gate = occupy(&pool);
    let rejected = pool
        .invoke_all(["queued", "refused"].map(|name| log.task(name)))
        .unwrap_err();
    rejected.into_job().run();
    gate.open();
    finish(&pool);
    assert_eq!(log.entries(), ["refused"]);
}

#[test]
fn invoke_any_gives_the_first_value_and_interrupts_the_rest() {
    let pool = ThreadPool::fixed(3).unwrap();
    let attempt = |n| {
        move |token: &Token<'_>| match n {
            0 => (fail(), 0).1,
            1 => token.sleep(Duration::MAX).map_or(0, |()| 1),
            _ => n,
        }
    };
    assert_eq!(
        pool.invoke_any_with_token((0..3).map(attempt), PATIENCE)
            .unwrap(),
        2
    );
    eventually(|| pool.stats().completed == 3);
    assert!(matches!(
        pool.invoke_any([fail, fail]),
        Err(InvokeError::AllFailed(_))
    ));
    assert!(matches!(
        pool.invoke_any([fail; 0]),
        Err(InvokeError::NoTasks)
    ));
    let gate = Gate::default();
    let slow = pool.invoke_any_timeout([after(&gate, 1)], Duration::ZERO);
    assert!(matches!(slow, Err(InvokeError::TimedOut)));
    gate.open();
    pool.shutdown();
    assert!(matches!(
        pool.invoke_any([fail]),
        Err(InvokeError::Rejected(_))
    ));
}

#[test]
fn h09_invoke_any_does_not_wait_for_tasks_that_shutdown_now_took() {
    let pool = ThreadPool::single().unwrap();
    let gate = occupy(&pool);
    thread::scope(|scope| {
        let invoker = scope.spawn(|| pool.invoke_any([|| 1]));
        eventually(|| pool.stats().queued == 1);
        drop(pool.shutdown_now());
        let outcome = invoker.join().unwrap();
        assert!(matches!(
            outcome,
            Err(InvokeError::AllFailed(JoinError::Dropped))
        ));
    });
    gate.open();
}

#[test]
fn a_deadline_or_a_winner_also_ends_the_submitting() {
    let builder = Builder::<Manual>::new()
        .core_size(1)
        .queue(Queue::hand_off());
    let pool = builder
        .policy(poolspec::Policy::CallerRuns)
        .build()
        .unwrap();
    let gate = occupy(&pool);
    let takes_a_second = || (clock::advance(1), clock::now()).1;

    let results = pool
        .invoke_all_timeout([takes_a_second; 3], 2 * SECOND)
        .unwrap();
    assert!(matches!(
        results[..],
        [Ok(1), Ok(2), Err(JoinError::Cancelled)]
    ));
    assert_eq!(
        (pool.invoke_any([takes_a_second; 3]).unwrap(), clock::now()),
        (3, 3)
    );
    let failures = [move || (takes_a_second(), fail()).1; 9];
    assert!(matches!(
        pool.invoke_any_timeout(failures, 2 * SECOND),
        Err(InvokeError::TimedOut)
    ));
    assert_eq!(clock::now(), 5);
    gate.open();
}

#[test]
fn purge_leaves_the_tasks_that_have_no_handle() {
    let pool = ThreadPool::single().unwrap();
    let gate = occupy(&pool);
    pool.execute(|| ()).unwrap();
    assert_eq!(pool.purge(), 0);
    gate.open();
}

#[test]
fn ids_and_interruptions_can_be_shown() {
    let [first, second] = [(); 2].map(|()| poolspec::Job::new(|| ()).id().to_string());
    assert!(first.starts_with("task ") && first != second);
    assert!(Interrupted.to_string().contains("cancelled"));
}
