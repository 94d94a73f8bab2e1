//! What is said of a history that has no explanation: the rule, and what was allowed instead.

use poolspec::spec::Rule::{self, *};
use poolspec::spec::{Profile, Verdict, check};

use crate::kit::history;

const ONE: &str = "core = 1, max = 1";
const TWO: &str = "core = 2, max = 2";
const EVICTING: &str = "core = 1, max = 1, queue = 'bounded 1', policy = 'discard_oldest'";
const NOTHING: &[&str] = &["nothing from this thread"];

#[rustfmt::skip]
const CASES: &[(&str, &str, Rule, &[&str])] = &[
    (ONE, "c0 execute t1 -> ok, rest", Gua2, &["a new worker starts t1"]),
    (TWO, "c0 execute t1 -> ok, w0 runs t1, c0 execute t2 -> ok, w0 runs t2", Adm1, &["a new worker starts t2"]),
    (TWO, "c0 execute t1 -> ok, w0 runs t1, c0 execute t2 -> ok, c1 shutdown, w0 runs t2", Adm1, &["a new worker starts t2"]),
    (ONE, "c0 execute t1 -> ok, w0 before t1, w0 runs t1, w0 after t1, w0 after t1", Wrk5, NOTHING),
    (ONE, "c0 execute t1 gated -> ok, w0 starts t1, w0 finishes t1 uninterrupted", Wrk5, NOTHING),
    (ONE, "c0 submit t1 gated -> ok, w0 starts t1, c0 cancel t1 -> true, release t1, w0 finishes t1 uninterrupted", Hnd3, &["w0 finishes t1, interrupted"]),
    (ONE, "c0 prestart -> true, w0 held thread_start, c0 shutdown, c0 terminated", Life3, &["c0 returns ok"]),
    (ONE, "c0 is_shutdown, c0 cannot_spawn", Wrk3, &["c0 returns false"]),
    (ONE, "c0 shutdown -> ok, c0 factory", Wrk2, NOTHING),
    (ONE, "c0 execute t1, c0 factory, c0 -> ok, w0 starts t1, w0 fails t1, w0 exits", Wrk10, &["w0 thread factory: ok"]),
    (EVICTING, "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, w0 drops t2", Rej4, NOTHING),
    (ONE, "c1 shutdown, c0 execute t1, c0 -> queued, c0 factory", Rej1, &["c0 returns rejected", "c0 thread factory: ok"]),
];

#[test]
fn a_violation_names_its_rule_and_lists_each_alternative_once() {
    for &(pool, events, rule, allowed) in CASES {
        let verdict = check(&history(pool, events), Profile::Strict).unwrap();
        let Verdict::Invalid(violation) = verdict else {
            panic!("{events}: {verdict}")
        };
        let said: Vec<_> = violation.allowed.iter().map(String::as_str).collect();
        assert_eq!((violation.rule, &said[..]), (rule, allowed), "{events}");
    }
}
