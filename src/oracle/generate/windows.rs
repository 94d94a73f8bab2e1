//! Forces the machine's races: a thread is stopped at each of its places in turn while a rival runs.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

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

/// The races, which are handed out in order.
pub(in crate::oracle) struct Windows {
    races: Vec<Race>,
    claimed: AtomicUsize,
}

/// A race, and the place at which its thread is to be held next.
#[derive(Clone, Copy)]
pub(in crate::oracle) struct Forcing<'a> {
    race: &'a Race,
    place: usize,
}

impl Forcing<'_> {
    pub fn scenario(self) -> Scenario {
        let race = self.race;
        let (point, skip) = match race.places.last() {
            Some((Point::Any, _)) => (Point::Any, self.place as u32),
            _ => race.places[self.place],
        };
        let mut script = Script::situated(race);
        script.hold(Step::hold(1, point, race.thread, skip), &race.held);
        // These show how far the held thread has got, which leaves fewer ways to explain the rest.
        script.then("is_shutdown; is_terminated; pool_size; completed");
        script.0.steps.extend_from_slice(&race.rival);
        script.then("expire, pool_size; largest, resume h1");
        script.lift_holds_of(&race.rival).wind_down_briefly();
        script.titled(&format!(
            "\"{}\" is held while \"{}\" runs",
            name(&race.held),
            name(&race.rival)
        ))
    }

    /// The same race at the next place, unless the hold is past the last.
    pub fn next(self, was_reached: bool) -> Option<Self> {
        let place = self.place + 1;
        let has_more = match self.race.places.last() {
            Some((Point::Any, _)) => was_reached && place <= MAX_SKIP,
            _ => place < self.race.places.len(),
        };
        has_more.then_some(Self { place, ..self })
    }

    pub const fn windows(self) -> usize {
        self.race.windows
    }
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
            claimed: AtomicUsize::new(0),
        }
    }

    pub fn count(&self) -> usize {
        self.races.iter().map(|race| race.windows).sum()
    }

    /// The first race that nobody has begun.
    pub fn claim(&self) -> Option<Forcing<'_>> {
        let race = self.races.get(self.claimed.fetch_add(1, SeqCst))?;
        Some(Forcing { race, place: 0 })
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
                // The rival has the main lock, so these wait for it behind the thread that was held.
                self.then("expire, c4: completed &, c5: total &, rest");
                self.0.steps.push(Step::Resume { id });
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
