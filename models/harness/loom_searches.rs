//! The searches under loom: the plain bounded ones first, then the reduction, checked against them.

use std::collections::HashSet;
use std::time::Duration;

use poolspec::sync::Check;

use super::checkers::{LOOM, loom_focus};
use super::runner::{self, Outcome, each_timing, execute, search};
use super::{Model, options, runtime};
use crate::reduction::{self, Complete};

type Found = (String, HashSet<Outcome>);

pub fn on_loom(model: &Model) {
    let wanted = |search: &str| options().searches.iter().any(|it| it == search);
    let searches = || {
        // A small search finds the shallowest bugs, and most of the atomics that are written.
        plain(model, Some(1));
        let mut found = Vec::new();
        let bounds = options().searches.iter().filter(|it| *it != "none");
        for bound in bounds {
            let bound = bound
                .parse()
                .expect("MODEL_SEARCHES has numbers and `none`");
            found.push(plain(model, Some(bound)));
        }
        if wanted("none") {
            let complete = reduced(model, true);
            cross_check(model, &found, &complete.1);
            found.push(complete);
        }
        found.into_iter().map(|(figures, _)| figures).collect()
    };
    runner::check(model, searches, wanted("3") && wanted("none"));
}

fn plain(model: &Model, bound: Option<u8>) -> Found {
    runtime::select(&LOOM);
    let check = Check::new().early_timeouts(0).max_executions(usize::MAX);
    let check = bound.map_or(check.unbounded(), |bound| check.preemptions(bound));
    let name = bound.map_or("plain, no bound".to_owned(), |bound| {
        format!("bound {bound}")
    });
    let ((executions, elapsed), outcomes) = search(&name, || {
        loom_focus::until_stable(|| {
            let (mut executions, mut elapsed) = (0, Duration::ZERO);
            each_timing(model, || {
                let search = check.run(execute);
                executions += search.executions;
                elapsed += search.elapsed;
            });
            (executions, elapsed)
        })
    });
    let seconds = elapsed.as_secs_f64();
    (
        format!("{name}: {executions} executions, {seconds:.2} s"),
        outcomes,
    )
}

fn reduced(model: &Model, merge: bool) -> Found {
    let mut total = Complete::default();
    let all = || each_timing(model, || total += reduction::search(execute, merge));
    let ((), outcomes) = search("no bound", all);
    (format!("{total}, {} outcomes", outcomes.len()), outcomes)
}

/// The reduction must find all that any other search finds, and no more than a complete one does.
fn cross_check(model: &Model, bounded: &[Found], complete: &HashSet<Outcome>) {
    let contains = |all: &HashSet<Outcome>, some: &HashSet<Outcome>, problem: &str| {
        if let Some(outcome) = some.difference(all).next() {
            panic!("{problem}: {}", runner::describe(outcome));
        }
    };
    let misses = |(figures, outcomes): &Found| {
        contains(
            complete,
            outcomes,
            &format!("the reduction misses an outcome of [{figures}]"),
        );
    };
    bounded.iter().for_each(misses);
    #[cfg(feature = "shuttle")]
    runner::shuttle_searches(model, options().schedules / 2)
        .iter()
        .for_each(misses);
    if model.tiny {
        for found in [plain(model, None), reduced(model, false)] {
            misses(&found);
            contains(
                &found.1,
                complete,
                &format!("[{}] misses an outcome", found.0),
            );
        }
    }
}
