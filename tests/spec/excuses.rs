//! Where each guarantee ends: twins that lie on either side of one of its conditions.
//!
//! The good twin need not be a run of the machine, since a pool of any design may show it.

use poolspec::spec::Rule::{self, *};
use poolspec::spec::{Profile, Verdict, check};

use crate::kit::{broken, history, twins};

const ONE: &str = "core = 1, max = 1";
const TWO: &str = "core = 2, max = 2";
const BOUNDED: &str = "core = 1, max = 1, queue = 'bounded 1'";
const DISCARDING: &str = "core = 1, max = 1, queue = 'bounded 1', policy = 'discard'";
const EVICTING: &str = "core = 1, max = 1, queue = 'bounded 1', policy = 'discard_oldest'";
const DELAYING: &str = "core = 1, max = 1, queue = 'delay'";
const SCHEDULED: &str = "core = 1, max = 1, queue = 'delay', scheduled = true";
const CANCELLING: &str =
    "core = 1, max = 1, queue = 'delay', scheduled = true, cancel_delayed = true";
const KEEPING: &str = "core = 1, max = 1, queue = 'delay', scheduled = true, keep_periodic = true";

fn tell_apart(cases: &[(Rule, &str, &str)]) {
    for &(rule, pool, text) in cases {
        let (good, bad) = twins(pool, text);
        let verdicts = [good, bad].map(|twin| broken(&twin, Profile::Guarantees));
        assert_eq!(verdicts, [None, Some(rule)], "{pool}: {text}");
    }
}

#[test]
#[rustfmt::skip]
fn a_task_is_settled_once() {
    tell_apart(&[
        (Gua1, ONE, "c0 execute t1 -> ok, {w0 starts t1, /}w0 finishes t1"),
        (Gua1, ONE, "c0 execute t1 -> ok, c0 remove t1 -> {false/true}, w0 runs t1"),
        (Gua1, ONE, "c0 execute t1 -> ok, w0 runs t1, c0 remove t1 -> {false/true}"),
        (Gua1, ONE, "c0 submit t1 -> ok, c0 cancel t1 -> true, {/rest, }w0 runs t1"),
        (Gua1, ONE, "c0 submit t1 -> ok, c0 cancel t1 -> true, rest, {c0 remove t1 -> true/w0 runs t1}"),
        (Gua1, DISCARDING, "c0 execute t1 -> {queued/discarded}, w0 runs t1"),
        (Gua1, DISCARDING, "c0 execute t1, {c0 drops t1/w0 runs t1}, c0 -> discarded"),
        (Gua1, DELAYING, "c0 submit t1 delay={short/zero} -> ok, c0 cancel t1 -> true, rest, w0 runs t1"),
        (Gua1, "core = 1, max = 1, queue = 'delay', scheduled = {false/true}", "c0 submit t1 delay=short -> ok, c0 cancel t1 -> true, rest, w0 runs t1"),
        (Gua1, SCHEDULED, "c0 submit t1 period=short -> ok, w0 starts t1, w0 {finishes/fails} t1, w0 runs t1"),
        (Sch1, SCHEDULED, "c0 submit t1 delay={short/long} -> ok, w0 runs t1"),
        (Sch1, SCHEDULED, "c0 submit t1 period=long -> ok, w0 runs t1{/, w0 runs t1}"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_task_is_lost_only_with_a_cause() {
    tell_apart(&[
        (Gua2, ONE, "c0 execute t1 before_fails -> ok, {w0 fails_before t1, /}rest"),
        (Gua2, ONE, "c0 submit t1 before_fails -> ok, {w0 fails_before t1, /}w0 drops t1"),
        (Gua2, ONE, "c0 execute t1, {c0 cannot_spawn, /}c0 drops t1"),
        (Gua2, ONE, "c0 submit t1 -> ok, c0 {cancel t1 -> true/poll t1 -> pending}, rest"),
        (Gua2, ONE, "c0 execute t1 -> ok, w0 held before_take, rest, w0 resumes{/, rest}"),
        (Gua2, BOUNDED, "c0 set_policy {discard/caller_runs} -> ok, c0 execute t1 -> discarded"),
        (Gua2, DISCARDING, "c0 execute t1 -> {ok/queued}, rest"),
        (Gua2, DISCARDING, "c0 execute t1 -> ok, rest{/, c0 execute t2, c0 drops t2}"),
        (Gua2, "core = 1, max = 1, policy = '{discard_oldest/discard}'", "c0 execute t1 -> queued, rest"),
        (Gua2, EVICTING, "c0 execute t1 -> queued, c0 execute t2, c0 drops t1, c0 -> queued, {w0 runs t2, /}rest"),
        (Gua2, SCHEDULED, "c0 submit t1 delay=short -> ok, {rest/expire}"),
        (Gua2, SCHEDULED, "c0 submit t1 delay={long/short} -> ok, expire"),
        (Gua2, SCHEDULED, "c0 submit t1 period=short -> ok, w0 runs t1, {rest/expire}"),
        (Gua2, SCHEDULED, "c0 submit t1 period=short -> ok, w0 starts t1, w0 {fails/finishes} t1, expire"),
        (Gua2, DELAYING, "c0 execute t1 delay=long -> ok, c0 shutdown_now -> {[t1]/[]}, rest"),
        (Gua3, ONE, "c0 execute t1, {c0 cannot_spawn, /}c0 -> no_thread"),
        (Gua3, "core = 1, max = 1, queue = '{bounded 1/lifo}'", "c0 execute t1 -> rejected"),
        (Gua3, DISCARDING, "c0 shutdown -> ok, c0 execute t1 -> ok{/, w0 runs t1}"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failed_start_excuses_a_pool_until_it_is_called_again() {
    tell_apart(&[
        (Gua2, ONE, "c0 execute t1, c0 cannot_spawn, c0 -> ok, rest, c0 {pool_size -> 0/shutdown -> ok}, rest"),
        (Gua2, ONE, "c0 execute t1, c0 cannot_spawn, c0 -> ok, {/rest, }c0 execute t2 -> ok, rest"),
        (Gua2, ONE, "c0 execute t1, c0 cannot_spawn, c0 -> ok, c0 shutdown -> ok, rest, c0 {execute t2 -> rejected/await_termination zero -> false}, rest"),
        (Gua5, ONE, "c0 execute t1, c0 cannot_spawn, c0 -> ok, c0 {shutdown_now -> []/shutdown -> ok}, c0 is_terminated -> true"),
        (Gua6, TWO, "c0 execute t1 gated -> ok, w0 starts t1, {c0 cannot_spawn, /}rest, c0 execute t2 -> ok, rest"),
        (Gua9, ONE, "c0 execute t1, {c0 cannot_spawn, /}c0 -> ok, c0 execute t2 -> ok, w0 runs t2"),
    ]);
}

#[test]
#[rustfmt::skip]
fn termination_comes_neither_early_nor_late() {
    tell_apart(&[
        (Gua5, ONE, "c0 execute t1 -> ok, c0 shutdown -> ok, c1 {remove t1/pool_size}, c0 is_terminated -> true"),
        (Gua5, DELAYING, "c0 execute t1 delay=long, c1 shutdown -> ok, c1 is_terminated -> true, c0 -> {rejected/ok}, rest"),
        (Gua5, ONE, "c0 execute t1, c1 shutdown -> ok, c1 is_terminated -> true, {c0/w0} runs t1"),
        (Gua5, "core = 1, max = 1, policy = '{discard_oldest/discard}'", "c0 execute t1 -> queued, c0 execute t2, c1 shutdown -> ok, c1 is_terminated -> true, c0 drops t1"),
        (Gua5, SCHEDULED, "c0 submit t1 delay=long -> ok, c0 {shutdown_now -> []/shutdown -> ok}, c0 is_terminated -> true"),
        (Gua5, CANCELLING, "c0 submit t1 delay={long/zero} -> ok, c0 shutdown -> ok, c0 is_terminated -> true"),
        (Gua5, "core = 1, max = 1, queue = 'delay', scheduled = true, keep_periodic = {false/true}", "c0 submit t1 period=long -> ok, c0 shutdown -> ok, c0 is_terminated -> true"),
        (Gua4, ONE, "c0 shutdown -> ok, {/rest, }c0 terminated"),
        (Gua4, ONE, "c0 execute t1 gated -> ok, w0 starts t1, c0 shutdown -> ok, {/w0 finishes t1, }rest, c0 is_terminated -> false"),
        (Gua4, SCHEDULED, "c0 submit t1 delay=long -> ok, c0 {shutdown -> ok/shutdown_now -> []}, rest, c0 is_terminated -> false"),
        (Gua4, SCHEDULED, "c0 submit t1 delay=long -> ok, c0 shutdown -> ok, {/c0 cancel t1 -> true, }rest, c0 is_terminated -> false"),
        (Gua4, KEEPING, "c0 submit t1 period=short -> ok, w0 runs t1, c0 shutdown -> ok, {/c0 cancel t1 -> true, }rest, c0 is_terminated -> false"),
        (Gua4, DELAYING, "c0 submit t1 delay=short -> ok, c0 cancel t1 -> true, c0 shutdown -> ok, {rest/expire}, c0 is_terminated -> false"),
        (Gua4, CANCELLING, "c0 submit t1 delay={short/long} -> ok, c0 shutdown -> ok, rest, c0 is_terminated -> false"),
        (Gua4, "core = 1, max = 1, queue = 'delay', scheduled = true, keep_periodic = {true/false}", "c0 submit t1 period=long -> ok, w0 runs t1, c0 shutdown -> ok, rest, c0 is_terminated -> false"),
    ]);
}

#[test]
#[rustfmt::skip]
fn sizes_and_order_bind_as_far_as_they_are_known() {
    tell_apart(&[
        (Gua6, "core = 1, max = 2", "c0 set_core 2 -> {invalid/ok}, c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, rest"),
        (Gua6, ONE, "c0 set_sizes {1/2} 2 -> ok, c0 execute t1 gated -> ok, w0 starts t1, c0 execute t2 -> ok, rest"),
        (Gua7, ONE, "c0 set_max 2 -> {ok/invalid}, c0 set_max 1 -> ok, c0 largest -> 2"),
        (Gua7, ONE, "c1 set_max 2, c0 pool_size -> {2/3}"),
        (Gua8, TWO, "c0 set_max 1 -> {invalid/ok}"),
        (Gua9, "core = 1, max = {2/1}", "c0 execute t1 -> ok, c0 execute t2 -> ok, w0 runs t2"),
        (Gua9, "core = 1, max = 1, queue = '{lifo/unbounded}'", "c0 execute t1 -> ok, c0 execute t2 -> ok, w0 runs t2"),
        (Gua9, ONE, "c0 execute t1 -> ok, c0 execute t2 -> ok, {c1 remove t1, /}w0 runs t2"),
        (Gua9, ONE, "c0 execute t1 -> ok, c0 execute t2 -> ok, {c0 set_max 2 -> ok, /}w0 runs t2"),
        (Gua9, ONE, "c0 execute t1 -> ok, w0 runs t1, c0 execute t2, {c1 execute t3, c0 -> ok/c0 -> ok, c1 execute t3}, w0 runs t3"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_handle_says_only_what_is_so() {
    tell_apart(&[
        (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, c0 join t1 -> {done/panicked}"),
        (Gua10, ONE, "c0 submit t1 -> ok, {/w0 runs t1, }c0 poll t1 -> dropped"),
        (Gua10, ONE, "c0 submit t1 -> ok, {/w0 runs t1, }c0 poll t1 -> cancelled"),
        (Gua10, ONE, "c0 submit t1 -> ok, w0 starts t1, {c1 cancel t1, /}c0 poll t1 -> cancelled"),
        (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, c0 poll t1 -> {done/queued}"),
        (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, {/rest, }c0 poll t1 -> pending"),
        (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, {/rest, }c0 cancel t1 -> true"),
        (Gua10, ONE, "c0 submit t1 -> ok, w0 runs t1, c0 poll t1 -> done, c0 poll t1 -> {done/pending}"),
        (Gua10, ONE, "c0 submit t1 -> ok, c0 cancel t1 -> true, w0 runs t1, c0 poll t1 -> {cancelled/done}"),
        (Gua10, ONE, "c0 submit t1 gated -> ok, w0 starts t1, c0 join t1, {/w0 finishes t1, }rest"),
        (Gua10, DISCARDING, "c0 submit t1 -> discarded, rest, c0 poll t1 -> {dropped/pending}"),
        (Gua10, SCHEDULED, "c0 submit t1 {period=short/} -> ok, w0 runs t1, c0 shutdown -> ok, c0 poll t1 -> cancelled"),
        (Gua10, SCHEDULED, "c0 submit t1 period=long -> ok, w0 starts t1, w0 {finishes/fails} t1, rest, c0 poll t1 -> pending"),
        (Gua11, ONE, "c0 submit t1 -> ok, {c0 cancel t1, /}w0 starts t1 interrupted"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_call_waits_only_for_a_reason() {
    tell_apart(&[
        (Gua12, ONE, "c0 await_termination {long/short}, expire"),
        (Gua12, ONE, "c0 await_termination {short/zero}, rest"),
        (Gua12, BOUNDED, "c0 execute t1 {block=long/}, rest"),
        (Gua12, BOUNDED, "c0 execute t1 block=long, {/c1 shutdown -> ok, }rest"),
        (Gua12, BOUNDED, "c0 execute t1 gated, c0 starts t1, {/c0 finishes t1, }rest"),
        (Gua12, BOUNDED, "c0 execute t1, {c0 runs t1, /}c0 -> ran_on_caller"),
        (Gua12, ONE, "c0 execute t1, w0 runs t1, c0 -> {ok/done}, rest"),
        (Gua12, ONE, "c0 shutdown -> {ok/panicked}"),
    ]);
}

#[test]
fn a_breach_says_what_became_of_the_task() {
    let events = "c0 execute t1 -> ok, c0 shutdown_now -> [t1], w0 runs t1";
    let verdict = check(&history(ONE, events), Profile::Guarantees).unwrap();
    let Verdict::Invalid(violation) = verdict else {
        panic!("{verdict}");
    };
    assert_eq!(violation.seen, "t1 is started, but was already handed back");
}
