//! The search of every state.

use poolspec::spec::{Explorer, Flaw, Profile, Repair, Repairs, Scenario, random_race, sweep};

use crate::kit::scenario;

fn flaws(explorer: Explorer, scenario: &Scenario) -> Vec<Flaw> {
    let exploration = explorer.explore(scenario);
    assert!(exploration.complete);
    exploration
        .counterexamples
        .iter()
        .map(|it| it.flaw)
        .collect()
}

fn strict() -> Explorer {
    Explorer::new(Profile::Strict)
}

#[test]
fn an_expectation_must_hold_in_every_run() {
    let flaws = |steps| flaws(strict(), &scenario("core = 1, max = 1", steps));
    assert_eq!(
        flaws("shutdown, execute t1 -> rejected, expect started []"),
        []
    );
    assert_eq!(
        flaws("c1: shutdown | c2: execute t1 -> rejected"),
        [Flaw::Unexpected(0)]
    );
    assert_eq!(flaws("execute t1; execute t2, expect order [t1 t2]"), []);
    assert_eq!(
        flaws("c1: execute t1 | c2: execute t2, expect order [t1 t2]"),
        [Flaw::Unexpected(1)]
    );
}

#[test]
fn a_script_that_cannot_finish_is_reported() {
    let stuck = scenario(
        "core = 1, max = 1",
        "execute t1 gated, shutdown, await_termination long",
    );
    assert_eq!(flaws(strict(), &stuck), [Flaw::Stuck(2)]);
}

#[test]
fn only_a_fair_cycle_is_a_livelock() {
    let pool = "core = 1, max = 1, queue = 'hand_off', policy = 'discard_oldest'";
    let retrying = Explorer {
        repairs: Repairs::ALL.without(Repair::StopEvicting),
        ..strict()
    };
    // The submitter spins in both. In the second, a worker that gets its turn ends that.
    assert!(
        flaws(retrying, &scenario(pool, "execute t1 gated; execute t2")).contains(&Flaw::Livelock)
    );
    assert!(!flaws(retrying, &scenario(pool, "execute t1; execute t2")).contains(&Flaw::Livelock));
}

#[test]
fn a_search_cut_short_does_not_hold() {
    let race = scenario("core = 1, max = 1", "c1: execute t1 | c2: shutdown");
    assert!(strict().explore(&race).holds());
    let cut = Explorer {
        max_states: 10,
        ..strict()
    }
    .explore(&race);
    assert!(!cut.holds() && cut.counterexamples.is_empty());
}

#[test]
fn results_and_orders_are_those_of_every_run() {
    let race = scenario(
        "core = 1, max = 1, queue = 'bounded 1'",
        "c1: execute t1 | c2: execute t2",
    );
    let exploration = Explorer {
        orders: true,
        ..strict()
    }
    .explore(&race);
    let results: Vec<_> = exploration.results[0]
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(results, ["started", "queued"]);
    assert_eq!(exploration.orders, [vec![1, 2], vec![2, 1]].into());
}

#[test]
fn symmetry_saves_states_and_loses_no_result() {
    let race = "execute t1; execute t2, c1: execute t3; pool_size | c2: shutdown_now";
    // A hold that names a worker tells workers apart, though no thread ever comes to it.
    let [symmetric, named] = ["", " w7"].map(|name| {
        strict().explore(&scenario(
            "core = 2, max = 2",
            &format!("hold h1 before_poll{name}, {race}"),
        ))
    });
    assert!(symmetric.holds() && named.holds() && symmetric.states < named.states);
    assert_eq!(symmetric.results, named.results);
}

#[test]
fn the_sweeps_are_made_of_valid_scenarios() {
    for scenario in sweep(1)
        .into_iter()
        .chain(sweep(2))
        .chain((0..200).map(random_race))
    {
        assert_eq!(scenario.to_string().parse(), Ok(scenario));
    }
}
