//! Every race window of one preemption: in each situation, an action is stopped at each place where
//! it can be held, while each rival action runs to its end.

use fastrand::Rng;

use super::Script;
use crate::oracle::ability::Abilities;
use crate::spec::Scenario;

/// No action passes more places than this.
const MAX_SKIP: u32 = 40;

// Actions. `t0` stands for a new task.
const EXECUTE: &str = "execute t0 gated";
const SHUTDOWN: &str = "shutdown";
const STOP: &str = "shutdown_now";
const RELEASE: &str = "release t1";
const RELEASE_ALL: &str = "release all";
const RAISE: &str = "pool_size; set_core 2";
const LAST_TASK: &str = "execute t0; shutdown";

/// The actions that matter in every situation.
pub(super) const ACTIONS: &[&str] = &[EXECUTE, SHUTDOWN, STOP, RELEASE];
const MORE_RIVALS: &[&str] = &[LAST_TASK, RELEASE_ALL];

/// A state of interest: the pool, the steps that bring it there, the actions that matter there
/// besides the usual ones, and the held and rival actions that the algorithm's own checks guard
/// against there. Those pairs run first, in case the budget does not cover the rest.
type Situation = (
    &'static str,
    &'static str,
    &'static [&'static str],
    &'static [(&'static str, &'static str)],
);

#[rustfmt::skip]
pub(super) const SITUATIONS: &[Situation] = &[
    ("1 1", "", &["prestart"],
        &[(EXECUTE, EXECUTE), (EXECUTE, SHUTDOWN), (EXECUTE, STOP), (SHUTDOWN, EXECUTE), (SHUTDOWN, STOP),
          ("prestart", STOP)]),
    ("1 2", "", &["prestart"], &[(EXECUTE, EXECUTE), ("prestart", EXECUTE)]),
    ("1 1", "execute t1", &[],
        &[(EXECUTE, SHUTDOWN), (EXECUTE, STOP), (SHUTDOWN, EXECUTE), (STOP, EXECUTE)]),
    ("1 1", "execute t1 gated, execute t2 gated interruptible", &["remove t2"],
        &[(RELEASE, SHUTDOWN), (RELEASE, STOP), (STOP, RELEASE), (STOP, EXECUTE), (EXECUTE, STOP)]),
    ("1 1", "execute t1 gated fails", &[], &[(RELEASE, SHUTDOWN), (RELEASE, LAST_TASK), (SHUTDOWN, RELEASE)]),
    ("1 1", "execute t1 gated fails, execute t2", &[], &[(RELEASE, SHUTDOWN), (RELEASE, STOP), (STOP, RELEASE)]),
    ("1 1", "execute t1 gated, shutdown", &[], &[(RELEASE, SHUTDOWN), (EXECUTE, RELEASE), (STOP, RELEASE)]),
    ("1 1", "fail factory", &[], &[(EXECUTE, SHUTDOWN)]),
    ("2 2", "", &[], &[(EXECUTE, EXECUTE)]),
    ("2 2", "execute t1, execute t2", &[], &[(SHUTDOWN, EXECUTE)]),
    ("2 2", "execute t1 gated", &["prestart"], &[(EXECUTE, SHUTDOWN)]),
    ("2 2", "execute t1 gated fails, execute t2 gated fails", &[], &[(RELEASE, RELEASE_ALL)]),
    ("2 2", "execute t1 gated, execute t2 gated, shutdown", &[], &[(RELEASE, RELEASE_ALL)]),
    ("2 2", "execute t1 gated fails, execute t2 gated, execute t3, shutdown", &["remove t3"], &[]),
    ("1 3", "execute t1 gated, execute t2", &["set_core 3", "set_max 1"], &[(STOP, "set_core 3")]),
    ("2 2, short", "execute t1 gated, execute t2", &["set_core 1", "set_core_timeout true"], &[]),
    ("2 2", "execute t1 gated, execute t2 gated, set_core 1; set_max 1", &[], &[(RELEASE, RELEASE_ALL)]),
    ("0 1, zero", "", &[], &[(EXECUTE, EXECUTE), (EXECUTE, SHUTDOWN)]),
    ("0 1, zero", "execute t1 gated", &[], &[(RELEASE, EXECUTE), (EXECUTE, RELEASE), (RELEASE, SHUTDOWN)]),
    ("2 2, short, core_timeout", "execute t1 gated, execute t2 gated", &[], &[]),
    ("1 2, bounded 1", "execute t1 gated, rest, execute t2", &[], &[(EXECUTE, EXECUTE), (EXECUTE, SHUTDOWN)]),
    ("1 2, bounded 1, zero", "execute t1 gated, rest, execute t2, execute t3 gated", &[], &[]),
    ("1 2, hand_off, zero", "execute t1 gated, execute t2 gated", &[RAISE],
        &[(RELEASE, RELEASE_ALL), (RELEASE, RAISE)]),
    ("0 2, hand_off, zero", "execute t1 gated", &[], &[(RELEASE, EXECUTE), (EXECUTE, RELEASE)]),
    ("1 1, bounded 1, caller_runs", "execute t1 gated, rest, execute t2", &[], &[]),
    ("1 1, bounded 1, discard_oldest", "execute t1 gated, rest, execute t2", &[], &[]),
    ("1 1", "submit t1 gated interruptible, submit t2", &["cancel t1", "cancel t2; purge"], &[]),
    ("1 1, scheduled", "", &[], &[(EXECUTE, SHUTDOWN)]),
];

impl Script {
    /// Begins an action on `client`, or opens gates, with `t0` renamed to a task of that client.
    pub(super) fn begin(&mut self, action: &str, client: u32) -> &mut Self {
        if action.starts_with("release") {
            return self.then(action);
        }
        self.then(&format!(
            "c{client}: {} &",
            action.replace("t0", &format!("t{client}0"))
        ))
    }

    /// Begins an action, and holds it (or the worker that it releases) after `skip` places.
    pub(super) fn begin_and_hold(&mut self, action: &str, client: u32, skip: u32) -> &mut Self {
        self.then(&format!("hold h{client} any skip={skip}"));
        self.begin(action, client).then(&format!("reach h{client}"))
    }

    pub(super) fn can_begin(&self, action: &str) -> bool {
        match action {
            RELEASE => self.unreleased().contains(&1),
            RELEASE_ALL => self.unreleased().len() > 1,
            _ => true,
        }
    }
}

struct Race {
    situation: Script,
    held: &'static str,
    rival: &'static str,
    skip: u32,
    is_guarded: bool,
}

impl Race {
    fn script(&self) -> Script {
        let mut script = self.situation.clone();
        script.begin_and_hold(self.held, 1, self.skip);
        if [SHUTDOWN, STOP].contains(&self.held) {
            // Shows how far the held call has got, which leaves fewer ways to explain the rest.
            script.then("is_shutdown");
        }
        script.begin(self.rival, 2).then("expire, resume h1");
        script
    }
}

/// The races that are still to be run, in a seeded order.
pub(in crate::oracle) struct Windows {
    races: Vec<Race>,
    total: usize,
}

impl Windows {
    pub fn new(can: &Abilities, rng: &mut Rng) -> Self {
        let mut races = Vec::new();
        for (pool, steps, own, guarded) in SITUATIONS {
            let mut situation = Script::new(pool);
            situation.then(steps).then("expire");
            let actions = || {
                ACTIONS
                    .iter()
                    .chain(*own)
                    .filter(|it| situation.can_begin(it))
            };
            for held in actions() {
                let rivals =
                    actions().chain(MORE_RIVALS.iter().filter(|it| situation.can_begin(it)));
                for rival in rivals.filter(|rival| *rival != held || !held.starts_with("release")) {
                    races.push(Race {
                        situation: situation.clone(),
                        held,
                        rival,
                        skip: 0,
                        is_guarded: guarded.contains(&(held, rival)),
                    });
                }
            }
        }
        races.retain(|race| can.suffice_for(&race.script().0));
        rng.shuffle(&mut races);
        races.sort_by_key(|race| race.is_guarded);
        Self {
            total: races.len(),
            races,
        }
    }

    pub fn current(&self) -> Option<Scenario> {
        let race = self.races.last()?;
        let title = format!("\"{}\" is held while \"{}\" runs", race.held, race.rival);
        Some(
            race.script()
                .wind_down_briefly()
                .titled(&title.replace(" t0", "")),
        )
    }

    /// Moves the hold one place on, or, once it is past the last, goes to the next race.
    pub fn advance(&mut self, was_reached: bool) {
        self.races.pop_if(|race| {
            race.skip += 1;
            !was_reached || race.skip > MAX_SKIP
        });
    }

    /// How many pairs of actions have been run at every place, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        (self.total - self.races.len(), self.total)
    }
}
