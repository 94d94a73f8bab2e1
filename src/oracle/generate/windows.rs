//! Forces the machine's races: a thread is stopped at each of its places in turn while a rival runs.

use fastrand::Rng;

use super::Script;
use super::orders::skip;
use super::random::pick;
use crate::oracle::ability::Abilities;
use crate::spec::{self, Point, Profile, Race, Repairs, Scenario, Step};

/// No action passes more places than this.
const MAX_SKIP: usize = 40;

const THIRD_ACTIONS: &[&str] = &[
    "",
    "c3: execute t30 &",
    "c3: shutdown &",
    "c3: shutdown_now &",
    "release all",
];

/// The races, and how far the run through them has got.
pub(in crate::oracle) struct Windows {
    races: Vec<Race>,
    done: usize,
    place: usize,
}

impl Windows {
    pub fn new(profile: Profile, can: &Abilities, rng: &mut Rng) -> Self {
        let repairs = match profile {
            Profile::Jdk => Repairs::NONE,
            Profile::Strict | Profile::Guarantees => Repairs::ALL,
        };
        let mut races = spec::races(repairs, &|pool, step| {
            can.can_build(pool) && can.can_take(pool, step)
        });
        let needed = races.partition_point(|race| race.windows > 0);
        rng.shuffle(&mut races[needed..]);
        Self {
            races,
            done: 0,
            place: 0,
        }
    }

    pub fn current(&self) -> Option<Scenario> {
        let race = self.races.get(self.done)?;
        let (point, skip) = match race.places.last()? {
            (Point::Any, _) => (Point::Any, self.place as u32),
            _ => race.places[self.place],
        };
        let mut script = Script::situated(race);
        script.hold(Step::hold(1, point, race.thread, skip), &race.held);
        // These show how far the held thread has got, which leaves fewer ways to explain the rest.
        script.then("is_shutdown; is_terminated; pool_size");
        script.0.steps.extend_from_slice(&race.rival);
        script.then("expire, resume h1");
        script.lift_holds_of(&race.rival).wind_down_briefly();
        Some(script.titled(&format!(
            "\"{}\" is held while \"{}\" runs",
            name(&race.held),
            name(&race.rival)
        )))
    }

    /// Moves the hold one place on, or, once it is past the last, goes to the next race.
    pub fn advance(&mut self, was_reached: bool) {
        let places = &self.races[self.done].places;
        self.place += 1;
        let is_over = match places.last() {
            Some((Point::Any, _)) => !was_reached || self.place > MAX_SKIP,
            _ => self.place == places.len(),
        };
        if is_over {
            (self.done, self.place) = (self.done + 1, 0);
        }
    }

    /// How many of the machine's windows have been forced, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let windows = |races: &[Race]| races.iter().map(|race| race.windows).sum();
        (windows(&self.races[..self.done]), windows(&self.races))
    }

    /// Adds to some race a second hold, on its rival or further along the same thread, and perhaps
    /// a third action.
    pub fn two_holds(&self, rng: &mut Rng) -> Option<Scenario> {
        let race = rng.choice(&self.races)?;
        let mut script = Script::situated(race);
        script.hold(
            Step::hold(1, Point::Any, race.thread, skip(rng)),
            &race.held,
        );
        let third = pick(rng, THIRD_ACTIONS);
        if rng.bool() {
            script.hold(Step::hold(3, Point::Any, None, skip(rng)), &race.rival);
            let order = [
                "resume h1, expire, resume h3",
                "resume h3, expire, resume h1",
            ];
            script.then(third).then("expire").then(pick(rng, &order));
        } else {
            script.0.steps.extend_from_slice(&race.rival);
            script.then("expire");
            script.hold(
                Step::hold(3, Point::Any, race.thread, skip(rng)),
                &[Step::Resume { id: 1 }],
            );
            script.then(third).then("expire, resume h3");
        }
        Some(
            script
                .lift_holds_of(&race.rival)
                .wind_down_briefly()
                .titled("Two holds in one race"),
        )
    }
}

fn name(action: &[Step]) -> String {
    let steps: Vec<_> = action.iter().map(ToString::to_string).collect();
    steps.join(", ").replace(" &", "")
}

impl Script {
    fn situated(race: &Race) -> Self {
        let mut script = Self::on(race.situation.pool);
        for step in &race.situation.steps {
            script.0.steps.extend([step.clone(), Step::Expire]);
        }
        script
    }

    fn lift_holds_of(&mut self, action: &[Step]) -> &mut Self {
        for step in action {
            if let Step::Hold { id, .. } = *step {
                self.0.steps.extend([Step::Expire, Step::Resume { id }]);
            }
        }
        self
    }

    fn hold(&mut self, hold: Step, action: &[Step]) {
        let Step::Hold { id, .. } = hold else {
            unreachable!("it is a hold")
        };
        self.0
            .steps
            .extend([&[hold], action, &[Step::Reach { id }]].concat());
    }
}
