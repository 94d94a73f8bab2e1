//! A failure: the cause, the events thread by thread, and the command that replays it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Mutex;
use std::{panic, process};

use poolspec::spec::{Event, Thread};

use super::ledger::{LEDGER, Step};
use super::runner;

const COLUMN: usize = 26;

static REPLAY: Mutex<String> = Mutex::new(String::new());

/// From now on any panic fails the model, even one that the pool would catch.
///
/// The process ends there and then, since unwinding through a checker's threads can hang or abort.
pub fn fail_on_panic(replay: &str) {
    replay.clone_into(&mut REPLAY.lock().unwrap());
    panic::set_hook(Box::new(|panic| {
        let cause = panic.payload().downcast_ref::<&str>().copied();
        let cause = cause.or(panic.payload().downcast_ref::<String>().map(String::as_str));
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        let cause = format!("{} ({place})", cause.unwrap_or("a panic"));
        // On real threads another may hold the ledger for a moment; this one may hold it too.
        let ledger = (0..1000).find_map(|_| {
            std::thread::yield_now();
            LEDGER.try_lock().ok()
        });
        let (events, steps) =
            (ledger.as_ref()).map_or((&[][..], &[][..]), |it| (&it.events, &it.steps));
        fail(&runner::position(), cause, events, steps)
    }));
}

pub fn fail(position: &str, cause: impl Display, events: &[Event], steps: &[Step]) -> ! {
    let replay = REPLAY.lock().unwrap();
    println!(
        "FAILED at {position}: {}\n",
        cause.to_string().replace('\n', ";")
    );
    let threads: BTreeSet<_> = events.iter().filter_map(Event::thread).collect();
    let row = |number: &dyn Display, thread: Option<Thread>, text: &dyn Display| {
        let column = threads.iter().position(|&other| Some(other) == thread);
        let indent = column.unwrap_or(0) * COLUMN;
        println!("{number:>4}  {:indent$}{text}", "");
    };
    let heads = threads
        .iter()
        .map(|it| format!("{:COLUMN$}", it.to_string()));
    row(&"", None, &heads.collect::<String>().trim_end());
    for index in 0..=events.len() {
        for (_, thread, step) in steps.iter().filter(|step| step.0 == index) {
            row(&"", Some(*thread), &format_args!(". {step}"));
        }
        match events.get(index).map(|event| (event, event.thread())) {
            Some((event, None)) => row(&(index + 1), None, &format_args!("-- {event} --")),
            Some((event, thread)) => row(&(index + 1), thread, event),
            None => {}
        }
    }
    println!("\nTo replay it, with every step:\n    {replay}");
    process::exit(1)
}
