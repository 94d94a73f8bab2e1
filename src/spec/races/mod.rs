//! Derives from the machine the races that are worth forcing on a real pool.
//!
//! In a race, one thread of an action is held while a rival action runs to its end. The machine
//! runs every such race in each of many small situations, and about a thousand are chosen that between
//! them open every *window*: each place where a thread can be held, with each rival, and each step
//! that then comes about and that neither order of the two actions has.

mod cover;
mod situation;
mod stepper;

use rustc_hash::FxHashSet;

use super::{Config, Point, Repairs, Scenario, Step, Thread};
use cover::Cover;
use situation::{Action, LOCK, Situation};
use stepper::{Gap, HELD, Place, RIVAL, Site};

/// Two actions, one of which is to be held at each of its places in turn.
#[derive(Clone, Debug)]
pub struct Race {
    /// The pool, and the steps that bring it to where the race begins.
    pub situation: Scenario,
    /// The action that is held. Its calls are `c1`'s.
    pub held: Vec<Step>,
    /// The thread to hold, unless the pool has a choice of workers.
    pub thread: Option<Thread>,
    /// Each place, as a hold's point and skip. A pool may have more or fewer of [`Point::Any`].
    pub places: Vec<(Point, u32)>,
    /// The action that runs meanwhile. Its calls are `c2`'s. It may set the hold `h2`, which is
    /// to be lifted last.
    pub rival: Vec<Step>,
    /// How many windows it opens that no race before it does.
    pub windows: usize,
}

/// What a rival does, from the most telling to the least.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Window {
    /// It brings about a step that neither order of the two actions has.
    Causes(Site),
    /// It runs while a thread is held in this gap.
    Meets(Gap),
    /// It has the main lock as a thread goes from one access to the next.
    Blocks(Site, Option<Site>),
    /// It brings about such a step, and the thread that was held ends up at the other.
    CausesAndLeaves(Site, Site),
    /// It brings about such a step while a thread is held after the other.
    CausesAfter(Site, Site),
}

impl Window {
    const fn rank(self) -> usize {
        match self {
            Self::Causes(_) => 0,
            Self::Meets(_) | Self::Blocks(..) | Self::CausesAndLeaves(..) => 1,
            Self::CausesAfter(..) => 2,
        }
    }
}

/// Whether a pool can be built so, and take that step.
pub type IsPossible<'a> = &'a dyn Fn(&Config, &Step) -> bool;

/// The possible races of the machine with these repairs.
///
/// Those that open windows come first, the most telling at the front. The rest open the same
/// windows in other combinations.
pub fn races(repairs: Repairs, is_possible: IsPossible<'_>) -> Vec<Race> {
    let mut cover = Cover::default();
    for pool in situation::pools() {
        let can_hold = |&point: &Point| is_possible(&pool, &Step::hold(1, point, None, 0));
        let points: Vec<Point> = Point::ALL.iter().copied().filter(can_hold).collect();
        for situation in situation::reachable(pool, repairs, is_possible) {
            offer_races(&situation, &points, &mut cover);
        }
    }
    let counted = |(race, windows)| Race { windows, ..race };
    cover.order().map(counted).collect()
}

fn offer_races(situation: &Situation, points: &[Point], cover: &mut Cover<Race>) {
    let start = situation.stepper();
    for held in &situation.actions[HELD] {
        let begun = start.beginning(held);
        let done = begun.clone().settled();
        let threads: Vec<_> = done
            .threads()
            .map(|it| (it, begun.places(it, points)))
            .collect();
        for rival in situation.actions[RIVAL]
            .iter()
            .filter(|rival| rival.apart_from(held).next().is_some())
        {
            let in_turn = done.beginning(rival).settled();
            let reversed = start.beginning(rival).settled().beginning(held).settled();
            let usual: FxHashSet<Site> = (in_turn.trace.into_iter().chain(reversed.trace))
                .map(|(_, step)| step)
                .collect();
            for (thread, places) in threads.iter().filter(|(_, places)| !places.is_empty()) {
                let opened = places
                    .iter()
                    .flat_map(|place| windows(place, rival, &usual));
                let ranked = opened.map(|window| (window.rank(), (rival.kind, window)));
                cover.offer(ranked, || Race {
                    situation: situation.script.clone(),
                    held: held.steps.clone(),
                    thread: done.surely_named(*thread),
                    places: places.iter().map(|place| place.hold).collect(),
                    rival: rival.apart_from(held).cloned().collect(),
                    windows: 0,
                });
            }
        }
    }
}

fn windows(place: &Place<'_>, rival: &Action, usual: &FxHashSet<Site>) -> Vec<Window> {
    // The machine has no locks, so it has nothing to say about what such a rival causes.
    if rival.kind == LOCK {
        return vec![Window::Blocks(place.gap.after, place.gap.before)];
    }
    let end = place.stopped.beginning(rival).settled().resumed().settled();
    let (after, last) = (place.gap.after, end.last_step_of(place.thread));
    let unusual = end
        .trace
        .iter()
        .map(|&(_, step)| step)
        .filter(|step| !usual.contains(step));
    let caused = |step| {
        [
            Window::Causes(step),
            Window::CausesAndLeaves(step, last),
            Window::CausesAfter(step, after),
        ]
    };
    unusual
        .flat_map(caused)
        .chain([Window::Meets(place.gap)])
        .collect()
}
