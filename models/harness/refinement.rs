//! Checks that each distinct history is a trace of the `strict` machine.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use poolspec::spec::{History, Profile, Verdict, check};

use super::report;

/// Histories go to the judge this many at a time.
const BATCH: usize = 256;

/// Each history, with the execution that it came from.
type Batch = Vec<(String, History)>;

/// The judge has a real thread of its own, since a checker's threads have small stacks.
pub struct Refinement {
    seen: HashSet<u64>,
    digest: RandomState,
    batch: Batch,
    sender: SyncSender<Batch>,
    judge: JoinHandle<()>,
}

impl Refinement {
    pub fn start() -> Self {
        let (sender, batches) = mpsc::sync_channel::<Batch>(0);
        Self {
            seen: HashSet::new(),
            digest: RandomState::new(),
            batch: Vec::new(),
            sender,
            judge: thread::spawn(|| batches.into_iter().flatten().for_each(judge)),
        }
    }

    pub fn add(&mut self, history: History, position: impl FnOnce() -> String) {
        if self.seen.insert(self.digest.hash_one(&history)) {
            self.batch.push((position(), history));
        }
        if self.batch.len() == BATCH {
            let batch = std::mem::take(&mut self.batch);
            self.sender.send(batch).expect("the judge is running");
        }
    }

    /// Waits for the last verdict, and says how many histories there were.
    pub fn finish(self) -> usize {
        self.sender.send(self.batch).expect("the judge is running");
        drop(self.sender);
        self.judge.join().expect("the judge does not unwind");
        self.seen.len()
    }
}

fn judge((position, history): (String, History)) {
    let cause = match check(&history, Profile::Strict) {
        Ok(Verdict::Valid) => return,
        Ok(verdict) => format!("not a trace of the machine: {verdict}"),
        Err(error) => format!("not a history: {error}"),
    };
    report::fail(&position, cause, &history.events, &[]);
}
