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
        let complete = wanted("none").then(|| cross_checked_reduction(model, &found));
        found
            .into_iter()
            .map(|(figures, _)| figures)
            .chain(complete)
            .collect()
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

fn reduced(model: &Model, merge: bool) -> (Complete, HashSet<Outcome>) {
    let mut total = Complete::default();
    let all = || each_timing(model, || total += reduction::search(execute, merge));
    let ((), outcomes) = search(if merge { "no bound" } else { "no hints" }, all);
    (total, outcomes)
}

/// The reduction must find all that any other search finds, and no more than a complete one does.
fn cross_checked_reduction(model: &Model, bounded: &[Found]) -> String {
    let (total, outcomes) = reduced(model, true);
    let mut figures = format!("{total}, {} outcomes", outcomes.len());
    let contains = |(name, other): &Found| {
        let missed: Vec<_> = other.difference(&outcomes).map(runner::describe).collect();
        assert!(
            missed.is_empty(),
            "[{name}] finds {missed:?}, and the reduction does not"
        );
    };
    bounded.iter().for_each(contains);

    let mut equals = |name: &str, other: HashSet<Outcome>| {
        let odd = other.symmetric_difference(&outcomes).map(runner::describe);
        let odd: Vec<_> = odd.collect();
        assert!(
            odd.is_empty(),
            "the reduction and the search {name} differ in {odd:?}"
        );
        figures = format!("{figures}, the same {name}");
    };
    if total.states <= options().unhinted_states {
        let (Complete { states, .. }, other) = reduced(model, false);
        equals(&format!("without hints ({states} states)"), other);
    }
    if model.tiny {
        equals("by plain loom", plain(model, None).1);
    }
    // Last, because shuttle's panic hook would report the unwinding that ends each loom thread.
    #[cfg(feature = "shuttle")]
    (runner::shuttle_searches(model, options().schedules / 2).iter()).for_each(contains);
    figures
}
