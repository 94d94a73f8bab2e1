//! Each repair is needed, and enough.

use std::collections::BTreeSet;

use poolspec::spec::Rule::{self, *};
use poolspec::spec::{Explorer, Flaw, Hole, Profile, Repair, Repairs, Verdict, check};

use crate::kit::scenario;

const ONE: &str = "core = 1, max = 1";
const TIMER: &str = "core = 1, max = 1, queue = 'delay', scheduled = true";

#[rustfmt::skip]
const CASES: [(Repair, Hole, Rule, &str, &str); 17] = [
    (Repair::HonourSlot, Hole::H01, Gua2, ONE, "c1: execute t1 | c2: execute t2; shutdown"),
    (Repair::TerminateAfterEviction, Hole::H02, Gua4, "core = 1, max = 1, queue = 'bounded 1', policy = 'discard_oldest'", "execute t1; execute t2, c1: execute t3 | c2: shutdown"),
    (Repair::RecheckScheduled, Hole::H03, Gua2, TIMER, "c1: submit t1 | c2: shutdown"),
    (Repair::KeepFloor, Hole::H04, Gua6, "core = 2, max = 2, keep_alive = 'short', core_timeout = true", "execute t1 gated; execute t2; execute t3"),
    (Repair::KeepFloor, Hole::H05, Gua6, "core = 1, max = 2", "execute t1 gated, c1: execute t2 | c2: set_core 2"),
    (Repair::NoOvertaking, Hole::H10, Gua9, ONE, "execute t1 fails; execute t2; execute t3"),
    (Repair::NoOvertaking, Hole::H08, Gua9, "core = 1, max = 1, keep_alive = 'short', core_timeout = true", "execute t1; execute t2; execute t3"),
    (Repair::RemoveCancelled, Hole::H09, Gua4, TIMER, "submit t1 delay=long; shutdown; cancel t1"),
    (Repair::CountedSize, Hole::H11, Gua7, ONE, "execute t1 fails; execute t2"),
    (Repair::AtomicSettings, Hole::H12, Gua8, "core = 1, max = 2", "c1: set_core 2 | c2: set_max 1"),
    (Repair::RecheckCancelled, Hole::H13, Gua4, "core = 1, max = 1, queue = 'delay', scheduled = true, keep_periodic = true", "submit t1 period=long; shutdown; cancel t1"),
    (Repair::Revive, Hole::F01, Gua2, ONE, "execute t1 gated fails; execute t2, fail factory, release t1, rest, shutdown"),
    (Repair::GiveBack, Hole::F03, Gua1, "core = 0, max = 1", "fail factory_panic, execute t1; execute t2"),
    (Repair::SurviveStartUp, Hole::F06, Gua2, ONE, "fail thread_start, execute t1, rest, shutdown"),
    (Repair::StopEvicting, Hole::P01, Gua12, "core = 1, max = 1, queue = 'hand_off', policy = 'discard_oldest'", "execute t1 gated; execute t2"),
    (Repair::ReportDrops, Hole::P02, Gua2, "core = 1, max = 1, policy = 'caller_runs'", "shutdown; execute t1"),
    (Repair::ContainHookPanic, Hole::P13, Gua2, ONE, "fail terminated_hook, execute t1; execute t2; shutdown_now"),
];

fn without(repair: Repair) -> Explorer {
    Explorer {
        repairs: Repairs::ALL.without(repair),
        ..Explorer::new(Profile::Strict)
    }
}

#[test]
fn each_repair_switched_off_breaks_a_guarantee() {
    for (repair, hole, guarantee, pool, steps) in CASES {
        let scenario = scenario(pool, steps);
        let repaired = Explorer::new(Profile::Strict).explore(&scenario);
        assert!(repaired.holds(), "{hole}: {:#?}", repaired.counterexamples);

        let found = without(repair).explore(&scenario).counterexamples;
        let flaws: Vec<_> = found.iter().map(|it| it.flaw).collect();
        let run = found.iter().find(|it| it.flaw == Flaw::Broken(guarantee));
        let run = run.unwrap_or_else(|| panic!("{hole}: only {flaws:?}"));
        assert_eq!(run.holes(), [hole]);
        let history = &run.history;

        assert!(
            matches!(
                check(history, Profile::Strict).unwrap(),
                Verdict::Invalid(_)
            ),
            "{hole}"
        );
        assert!(
            matches!(
                check(history, Profile::Guarantees).unwrap(),
                Verdict::Invalid(_)
            ),
            "{hole}"
        );
        match check(history, Profile::Jdk).unwrap() {
            Verdict::KnownHole { holes, violation } => {
                assert_eq!((holes, violation.rule), (vec![hole], guarantee))
            }
            other => panic!("{hole}: {other}"),
        }
    }
    assert_eq!(
        BTreeSet::from(CASES.map(|case| case.0)),
        Repair::ALL.iter().copied().collect()
    );
    assert_eq!(
        BTreeSet::from(CASES.map(|case| case.1)),
        Hole::ALL.iter().copied().collect()
    );
}

#[test]
fn a_forcing_script_steers_only_the_unrepaired_pool_into_its_hole() {
    for (repair, hole, guarantee, pool, steps) in [CASES[0], CASES[1], CASES[3], CASES[4]] {
        let jdk = Explorer {
            repairs: Repairs::NONE,
            ..without(repair)
        };
        let (script, _) = jdk
            .force(&scenario(pool, steps), guarantee)
            .expect("holds reach it");
        assert_eq!(script.validate(), Ok(()));
        let falls_in = |&seed: &u64| {
            let verdict = check(&jdk.random_run(&script, seed), Profile::Jdk).unwrap();
            matches!(verdict, Verdict::KnownHole { holes, .. } if holes.contains(&hole))
        };
        // A needless wake-up, which the machine allows, can still save the pool.
        let falls = (0..20).filter(falls_in).count();
        assert!(
            falls >= if hole == Hole::H02 { 5 } else { 20 },
            "{falls} of 20 for {script}"
        );
        assert!(
            Explorer::new(Profile::Strict).explore(&script).holds(),
            "{script}"
        );
    }
}
