//! The reusable model of a queue passes the pool's own queues and fails broken ones.

use loom::sync::Mutex;
use poolspec::queue::{Delay, Fifo, Lifo, Polled, Priority, TaskQueue, check_contract};
use poolspec::{Job, Loom};

use super::{failure, tests};

tests![fifo, lifo, priority, delay, broken_queues_fail];

fn fifo() {
    println!("{}", check_contract(|| Fifo::<Loom>::new(2)));
}

fn lifo() {
    println!("{}", check_contract(|| Lifo::<Loom>::new(2)));
}

fn priority() {
    println!("{}", check_contract(|| Priority::<Loom>::new(2)));
}

fn delay() {
    println!("{}", check_contract(Delay::<Loom>::default));
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    CountsOutsideTheLock,
    PicksOutsideTheLock,
    DropsWhenFull,
    ShowsBackwards,
}

/// A FIFO with room for one task more than a race starts with.
struct Flawed(Mutex<Vec<Job>>, Flaw);

impl TaskQueue for Flawed {
    fn offer(&self, job: Job) -> Result<(), Job> {
        let counted = (self.1 == Flaw::CountsOutsideTheLock).then(|| self.len());
        let mut jobs = self.0.lock().unwrap();
        match counted.unwrap_or(jobs.len()) {
            ..3 => jobs.push(job),
            _ if self.1 == Flaw::DropsWhenFull => {}
            _ => return Err(job),
        }
        Ok(())
    }

    fn poll(&self) -> Polled {
        let mut jobs = self.0.lock().unwrap();
        (!jobs.is_empty()).then(|| jobs.remove(0)).into()
    }

    fn extract(&self, select: &mut dyn FnMut(&Job) -> bool) -> Vec<Job> {
        let mut jobs = self.0.lock().unwrap();
        let mut all = std::mem::take(&mut *jobs);
        if self.1 == Flaw::PicksOutsideTheLock {
            drop(jobs);
            jobs = self.0.lock().unwrap();
        }
        if self.1 == Flaw::ShowsBackwards {
            all.iter().rev().for_each(|job| _ = select(job));
        }
        let selected = all.extract_if(.., |job| select(job)).collect();
        jobs.splice(..0, all);
        selected
    }

    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

fn broken_queues_fail() {
    let check = |flaw| check_contract(move || Flawed(Mutex::default(), flaw));
    check(Flaw::None);
    for (flaw, complaint) in [
        (Flaw::CountsOutsideTheLock, "not atomic"),
        (Flaw::PicksOutsideTheLock, "not atomic"),
        (Flaw::DropsWhenFull, "lost a task"),
        (Flaw::ShowsBackwards, "another order"),
    ] {
        let message = failure(|| check(flaw));
        assert!(message.contains(complaint), "{message}");
    }
}
