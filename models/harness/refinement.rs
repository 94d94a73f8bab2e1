//! Checks that each distinct history is a trace of the `strict` machine.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use poolspec::spec::{Checker, History, Profile, Verdict};

use super::ledger::Step;
use super::report;

/// Histories go to the judge this many at a time.
const BATCH: usize = 256;

/// The states that the judge may visit for one history of a wide model.
const WIDE_BUDGET: usize = 2_000;

/// Judging takes a wide model far longer than running, so it stops after this many executions of
/// each search.
const WIDE_EXECUTIONS: usize = 1_000;

/// Each history, with the execution that it came from and any steps that were noted.
type Batch = Vec<Case>;
type Case = (String, History, Vec<Step>);

/// The judge has a real thread of its own, since a checker's threads have small stacks.
pub struct Refinement {
    wide: bool,
    seen: HashSet<u64>,
    digest: RandomState,
    batch: Batch,
    sender: SyncSender<Batch>,
    judge: JoinHandle<usize>,
}

impl Refinement {
    /// A wide model's history can have too many explanations to try, and may be left undecided.
    pub fn start(wide: bool) -> Self {
        let (sender, batches) = mpsc::sync_channel::<Batch>(0);
        Self {
            wide,
            seen: HashSet::new(),
            digest: RandomState::new(),
            batch: Vec::new(),
            sender,
            judge: thread::spawn(move || {
                batches
                    .iter()
                    .flatten()
                    .filter(|it| !is_valid(it, wide))
                    .count()
            }),
        }
    }

    /// Whether it wants the history of this execution of a search, counting from 1.
    pub fn takes(&self, execution: usize) -> bool {
        !self.wide || execution <= WIDE_EXECUTIONS
    }

    pub fn add(&mut self, history: History, steps: Vec<Step>, position: impl FnOnce() -> String) {
        if self.seen.insert(self.digest.hash_one(&history)) {
            self.batch.push((position(), history, steps));
        }
        if self.batch.len() == BATCH {
            let batch = std::mem::take(&mut self.batch);
            self.sender.send(batch).expect("the judge is running");
        }
    }

    /// Waits for the last verdict, and says what they were.
    pub fn finish(self) -> String {
        self.sender.send(self.batch).expect("the judge is running");
        drop(self.sender);
        let undecided = self.judge.join().expect("the judge does not unwind");
        let valid = format!(
            "{} histories refine the machine",
            self.seen.len() - undecided
        );
        match undecided {
            0 => valid,
            _ => format!("{valid}, {undecided} are undecided"),
        }
    }
}

/// False if it is undecided. An invalid history fails the model.
fn is_valid((position, history, steps): &Case, wide: bool) -> bool {
    let mut checker = Checker::new(Profile::Strict);
    if wide {
        checker.budget = WIDE_BUDGET;
    }
    let report = checker.check(&history.header, &history.events);
    let cause = match report.map(|report| report.verdict) {
        Ok(Verdict::Valid) => return true,
        Ok(Verdict::Undecided { .. }) if wide => return false,
        Ok(verdict) => format!("not a trace of the machine: {verdict}"),
        Err(error) => format!("not a history: {error}"),
    };
    report::fail(position, cause, &history.events, steps)
}
