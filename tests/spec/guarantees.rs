//! Each guarantee is seen to fail, on a history that differs in one place from a good one.

use std::collections::BTreeSet;

use poolspec::spec::Rule::{self, *};
use poolspec::spec::{Profile, check};

use crate::kit::{broken, history, twins};

const ONE: &str = "core = 1, max = 1";
const TWO: &str = "core = 2, max = 2";

#[rustfmt::skip]
const CASES: [(Rule, &str, &str); 27] = [
    (Gua1, ONE, "c0 execute t1 -> ok, w0 runs t1, {rest/w0 runs t1}"),
    (Gua1, ONE, "c1 shutdown, c0 execute t1 -> {ok/rejected}, w0 runs t1"),
    (Gua1, ONE, "c0 prestart -> true, c0 execute t1 -> ok, c0 shutdown_now -> {[]/[t1]}, w0 runs t1"),
    (Gua1, ONE, "c0 execute t1 gated -> ok, w0 starts t1, c0 submit t2 -> ok, c0 cancel t2 -> true, rest, release t1, w0 finishes t1, {rest/w0 runs t2}"),
    (Gua2, ONE, "c0 execute t1 -> ok, {w0 runs t1, /}rest"),
    (Gua2, ONE, "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, c0 shutdown_now -> {[t2]/[]}, rest"),
    (Gua2, ONE, "c0 execute t1 -> ok, {w0 runs t1/c0 drops t1}"),
    (Gua3, ONE, "c0 shutdown -> ok, c0 execute t1 -> {rejected/ok}"),
    (Gua3, ONE, "c0 execute t1 -> {ok/rejected}"),
    (Gua4, ONE, "c0 shutdown -> ok, rest, c0 is_terminated -> {true/false}"),
    (Gua4, ONE, "c0 shutdown -> ok, c0 await_termination long{ -> true/}, rest"),
    (Gua5, ONE, "c0 shutdown, c0 terminated, {c0 -> ok/c0 terminated}"),
    (Gua5, ONE, "c0 is_terminated -> {false/true}"),
    (Gua5, ONE, "c0 execute t1 -> ok, w0 starts t1, c0 shutdown -> ok, c0 is_terminated -> {false/true}"),
    (Gua5, ONE, "c0 execute t1 -> ok, c0 shutdown -> ok, c0 is_terminated -> {false/true}"),
    (Gua6, TWO, "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, {w1 runs t2, /}rest"),
    (Gua7, ONE, "c0 execute t1 -> ok, c0 pool_size -> {1/2}"),
    (Gua7, ONE, "c0 execute t1 -> ok, c0 execute t2 -> ok, w0 starts t1, {w0 finishes t1/w1 starts t2}"),
    (Gua8, "core = 1, max = 2", "c0 set_core 2, c1 set_max 1 -> ok, c0 -> {invalid/ok}"),
    (Gua9, ONE, "c0 execute t1 -> ok, c0 execute t2 -> ok, w0 runs {t1/t2}"),
    (Gua10, ONE, "c0 submit t1 -> ok, w0 starts t1, w0 fails t1, c0 join t1 -> {panicked/done}"),
    (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, rest, c0 poll t1 -> {done/pending}"),
    (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, c0 join t1 -> done, c0 cancel t1 -> {false/true}"),
    (Gua11, ONE, "c0 execute t1 -> ok, c0 {shutdown_now -> []/shutdown -> ok}, w0 starts t1 interrupted"),
    (Gua12, ONE, "c0 shutdown, c0 terminated{ panicking/}, c0 -> panicked"),
    (Gua12, ONE, "c0 shutdown, c1 shutdown, c0 terminated panicking, {c0/c1} -> panicked"),
    (Gua12, ONE, "c0 shutdown{ -> ok/}, rest"),
];

#[test]
fn every_guarantee_can_fail() {
    for (rule, pool, text) in CASES {
        let (good, bad) = twins(pool, text);
        assert_eq!(broken(&bad, Profile::Guarantees), Some(rule), "{text}");
        assert!(!check(&bad, Profile::Strict).unwrap().passes(), "{text}");
        for &profile in Profile::ALL {
            assert_eq!(broken(&good, profile), None, "{profile}: {text}");
        }
    }
    let guarantees = Rule::ALL.iter().copied().filter(|rule| rule.is_guarantee());
    assert_eq!(
        BTreeSet::from(CASES.map(|case| case.0)),
        guarantees.collect()
    );
}

#[test]
fn overlapping_submissions_have_no_order() {
    let overlap = "c0 execute t1, c1 execute t2, c0 -> ok, c1 -> ok, w0 runs t2, w0 runs t1, rest";
    assert_eq!(broken(&history(ONE, overlap), Profile::Guarantees), None);
}

#[test]
fn a_discard_that_is_not_reported_is_no_loss() {
    let events = "c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, release t1, w0 finishes t1, rest";
    let with = |policy| {
        history(
            &format!("{ONE}, queue = 'hand_off', policy = '{policy}'"),
            events,
        )
    };
    assert_eq!(broken(&with("discard"), Profile::Guarantees), None);
    assert_eq!(broken(&with("abort"), Profile::Guarantees), Some(Gua2));
}
