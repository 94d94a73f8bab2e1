//! Runs race windows and random scenarios on one adapter. Several racers share the windows.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::SyncSender;

use fastrand::Rng;

use super::driver::Run;
use super::generate::{Forcing, Windows, random, restrict};
use super::judge::Judge;
use super::{Abilities, Error, Oracle};
use crate::spec::Scenario;

/// Race windows get this many turns for each random scenario, until they have all been forced.
const WINDOWS_A_ROUND: usize = 7;

/// A scenario that has been run, and has yet to be counted.
pub(super) struct Lap {
    pub stage: &'static str,
    pub scenario: Scenario,
    pub run: Run,
    /// How many windows it finishes forcing.
    pub windows: usize,
}

/// What the thread that keeps the tally tells the racers.
#[derive(Default)]
pub(super) struct News {
    pub has_failed: AtomicBool,
    pub is_over: AtomicBool,
}

pub(super) struct Racer<'a> {
    windows: &'a Windows,
    can: &'a Abilities,
    forcing: Option<Forcing<'a>>,
    rng: Rng,
    turn: usize,
}

impl<'a> Racer<'a> {
    pub fn new(windows: &'a Windows, can: &'a Abilities, rng: Rng) -> Self {
        Self {
            windows,
            can,
            forcing: None,
            rng,
            turn: 0,
        }
    }

    /// Starts an adapter of its own, and sends laps for as long as they are wanted.
    pub fn go_alongside(
        mut self,
        oracle: &Oracle,
        news: &News,
        laps: &SyncSender<Result<Option<Lap>, Error>>,
    ) {
        let mut judge = match Judge::new(oracle) {
            Ok(judge) => judge,
            Err(error) => return drop(laps.send(Err(as_second_copy(error)))),
        };
        while !news.is_over.load(SeqCst) {
            let lap = self.lap(&mut judge, news);
            let is_broken = lap.is_err();
            if laps.send(lap).is_err() || is_broken {
                return;
            }
        }
    }

    /// Runs the next scenario, unless the adapter can do none of it.
    pub fn lap(&mut self, judge: &mut Judge<'_>, news: &News) -> Result<Option<Lap>, Error> {
        self.turn += 1;
        self.forcing = self.forcing.take().or_else(|| self.windows.claim());
        let is_needed = self.forcing.is_some_and(|it| it.windows() > 0);
        let round = if is_needed { WINDOWS_A_ROUND + 1 } else { 2 };
        let forcing = self.forcing.filter(|_| !self.turn.is_multiple_of(round));
        let (stage, scenario) = match forcing {
            Some(forcing) => ("race windows", forcing.scenario()),
            None => ("random", random(self.can, self.windows, &mut self.rng)),
        };
        let Some(scenario) = restrict(scenario, self.can) else {
            return Ok(None);
        };
        let run = judge.first_run(&scenario, news.has_failed.load(SeqCst))?;
        let mut windows = 0;
        if let Some(forcing) = forcing {
            self.forcing = forcing.next(run.holds_reached > 0);
            windows = self.forcing.map_or(forcing.windows(), |_| 0);
        }
        Ok(Some(Lap {
            stage,
            scenario,
            run,
            windows,
        }))
    }
}

fn as_second_copy(mut error: Error) -> Error {
    if let Error::Adapter { cause, .. } = &mut error {
        cause.push_str("; this was a second copy, and `--jobs 1` runs only one");
    }
    error
}
