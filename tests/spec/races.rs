//! The races that are derived from the machine.

use poolspec::spec::{Point, Queue, Race, Repairs, Scenario, Step, Thread, races};

fn text(steps: &[Step]) -> String {
    let steps: Vec<_> = steps.iter().map(ToString::to_string).collect();
    steps.join(", ")
}

/// The races of one plain thread, for a pool that can be held only at `points`.
fn of_one_thread(points: &[Point]) -> Vec<Race> {
    races(Repairs::NONE, &|pool, step| {
        let is_plain = (pool.core, pool.max, pool.queue) == (1, 1, Queue::Unbounded);
        match step {
            Step::Hold { point, .. } => points.contains(point),
            _ => is_plain && !pool.core_timeout && !matches!(step, Step::Fail(_)),
        }
    })
}

#[test]
fn every_race_is_a_valid_script_and_those_with_windows_come_first() {
    for repairs in [Repairs::NONE, Repairs::ALL] {
        let races = races(repairs, &|_, _| true);
        assert!(races.is_sorted_by_key(|race| race.windows == 0));
        let needed = races.iter().filter(|race| race.windows > 0);
        let places: usize = needed.map(|race| race.places.len()).sum();
        // They must fit in the default budget.
        assert!((5_000..7_000).contains(&places), "{places}");
        for race in races {
            let steps = [race.situation.steps, race.held, race.rival].concat();
            let script = Scenario::new(race.situation.pool, steps);
            assert_eq!(script.validate(), Ok(()), "{script}");
        }
    }
}

#[test]
fn the_window_of_h01_is_found_with_a_hold_in_the_factory_alone() {
    let races = of_one_thread(&[Point::Factory]);
    assert!(
        races
            .iter()
            .all(|race| race.places == [(Point::Factory, 0)])
    );
    let is_h01 = |race: &&Race| {
        race.situation.steps.is_empty()
            && text(&race.held) == "c1: execute t10 gated &"
            && text(&race.rival) == "c2: execute t20; shutdown &"
    };
    let race = races.iter().find(is_h01).expect("it is derived");
    assert_eq!(race.thread, Some(Thread::Client(1)));
    assert!(race.windows > 0);
}

#[test]
fn a_pool_that_cannot_be_held_has_no_races() {
    assert!(of_one_thread(&[]).is_empty());
}
