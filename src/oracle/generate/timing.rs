//! Scenarios in which each of a pool's times is measured.

use super::Script;
use crate::spec::{Scenario, Span};

/// Title, pool and steps, with `SPAN` for the span that is timed.
const USES_OF_TIME: &[(&str, &str, &str)] = &[
    (
        "A spare worker stays for the keep-alive time",
        "0 1, SPAN",
        "execute t1, expire, pool_size",
    ),
    (
        "A core worker stays for a keep-alive time that is set later",
        "1 1, zero",
        "execute t1, rest, set_keep_alive SPAN; set_core_timeout true, expire, pool_size",
    ),
    (
        "A wait for termination lasts its time",
        "1 1",
        "execute t1 gated; shutdown, await_termination SPAN &, expire",
    ),
    (
        "A wait for room lasts its time",
        "1 1, bounded 1",
        "execute t1 gated; execute t2, execute t3 block=SPAN &, expire",
    ),
    (
        "A worker that takes a due task leaves another to wait for the next",
        "2 2, scheduled",
        "submit t1; submit t2, rest, submit t3 gated delay=SPAN; submit t4 delay=SPAN, expire",
    ),
    (
        "A delay and a period last their time",
        "2 2, scheduled",
        "submit t1 delay=SPAN; submit t2 gated period=SPAN fixed_delay, rest, release t2, expire",
    ),
];

/// Each use of time, once to see that it does not run out early and once that it is not late.
pub(in crate::oracle) fn timed() -> impl Iterator<Item = Scenario> {
    [Span::Long, Span::Short].into_iter().flat_map(|span| {
        USES_OF_TIME.iter().map(move |(title, pool, steps)| {
            let [pool, steps] = [pool, steps].map(|text| text.replace("SPAN", span.as_str()));
            Scenario {
                timed: Some(span),
                ..Script::new(&pool).then(&steps).titled(title)
            }
        })
    })
}
