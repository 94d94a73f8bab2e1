//! A finding's history laid out with a lane for each thread.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::oracle::Finding;
use crate::spec::{Rule, Thread};

/// How many events are shown, counting back from the wrong one.
const WINDOW: usize = 80;

#[derive(Serialize)]
pub(super) struct Row {
    /// Counted from 1. A step of the machine that nobody saw has none.
    pub event: Option<usize>,
    pub lane: usize,
    pub action: String,
    pub rule: Option<Rule>,
    pub state: String,
    pub is_wrong: bool,
}

#[derive(Serialize)]
pub(super) struct Lanes {
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

impl Lanes {
    pub fn new(finding: &Finding) -> Self {
        let wrong = finding.violation.index;
        let first = wrong.saturating_sub(WINDOW - 1);
        let mut witness = finding.witness.iter().peekable();
        let mut rows = Vec::new();
        for (index, event) in finding
            .events()
            .iter()
            .enumerate()
            .take(wrong + 1)
            .skip(first)
        {
            // The machine may have no step for an event, such as a hold.
            let explained = finding.witness.iter().any(|step| step.event == Some(index));
            let mut own = None;
            while let Some(step) = witness.next_if(|_| own.is_none() && explained) {
                match step.event {
                    Some(number) if number == index => own = Some(step),
                    Some(number) if number < first => rows.clear(),
                    _ => rows.push((step.thread, None, step.action.clone(), Some(step))),
                }
            }
            rows.push((event.thread(), Some(index), event.to_string(), own));
        }

        let threads: BTreeSet<Option<Thread>> = rows.iter().map(|row| row.0).collect();
        let rows = rows.into_iter().map(|(thread, index, action, step)| Row {
            event: index.map(|index| index + 1),
            lane: threads.range(..thread).count(),
            action,
            rule: step.and_then(|step| step.rule),
            state: step.map(|step| step.state.clone()).unwrap_or_default(),
            is_wrong: index == Some(wrong),
        });
        let name =
            |thread: &Option<Thread>| thread.map_or("oracle".to_owned(), |it| it.to_string());
        Self {
            rows: rows.collect(),
            names: threads.iter().map(name).collect(),
        }
    }
}
