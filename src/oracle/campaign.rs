//! What `conform` and `replay` run, in which order, and the tally that they keep.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::driver::{Pace, Run};
use super::generate::{
    Windows, another_order, deterministic, forced_races, is_beyond_the_jdk, restrict, timed,
};
use super::judge::{Judge, Suspicion, has_burst};
use super::racer::{Lap, News, Racer};
use super::summary::{Finding, Summary};
use super::{Abilities, Error, Oracle};
use crate::spec::{self, History, Profile, Scenario, Step, Verdict};

/// How many scenarios the other adapters may run while a failure is being looked into.
const LAPS_AHEAD: usize = 32;
/// How long `replay` looks for the order of a recorded failure.
const REPLAY_SEARCH: Duration = Duration::from_secs(5);

pub(super) struct Campaign<'a> {
    oracle: &'a Oracle,
    judge: Judge<'a>,
    progress: &'a mut dyn FnMut(&Summary),
    rng: Rng,
    began: Instant,
    summary: Summary,
}

impl<'a> Campaign<'a> {
    pub fn new(oracle: &'a Oracle, progress: &'a mut dyn FnMut(&Summary)) -> Result<Self, Error> {
        let judge = Judge::new(oracle)?;
        let mut summary = Summary::new(&judge.hello.name, oracle.profile);
        summary.seed = Some(oracle.seed);
        summary
            .expected_failures
            .clone_from(&oracle.expected_failures);
        Ok(Self {
            oracle,
            judge,
            progress,
            rng: Rng::with_seed(oracle.seed),
            began: Instant::now(),
            summary,
        })
    }

    pub fn conform(mut self) -> Result<Summary, Error> {
        let can = self.judge.hello.can.clone();
        self.summary.lacking = can.lacks(&Abilities::all());
        for (stage, scenarios) in [
            ("examples", spec::examples()),
            ("forced races", forced_races()),
            ("rules", deterministic()),
        ] {
            for scenario in scenarios {
                // These run whatever the budget, though a pool that has failed gets only the races.
                let is_late =
                    self.is_out_of_time() && self.summary.has_failed() && stage != "forced races";
                if !self.should_stop() && !is_late {
                    self.try_if_able(stage, scenario, &can)?;
                }
            }
        }

        for scenario in timed() {
            if self.may_go_on() {
                self.try_if_able("timing", scenario, &can)?;
            }
        }

        if self.may_go_on() {
            self.race(&can)?;
        }
        self.summary.is_complete = !self.summary.has_failed();
        if self.summary.tasks_run == 0 && self.summary.findings.is_empty() {
            return Err(Error::NothingTested);
        }
        Ok(self.summary)
    }

    /// Spends the rest of the budget on race windows and random scenarios.
    ///
    /// A scenario is mostly waiting for answers, so further adapters run on other threads. Only
    /// this thread looks into a failure, and the others soon wait for it.
    fn race(&mut self, can: &Abilities) -> Result<(), Error> {
        let oracle = self.oracle;
        let windows = Windows::new(oracle.profile, can, &mut self.rng);
        self.summary.windows = (0, windows.count());
        let news = &News::default();
        thread::scope(|scope| {
            let (sender, laps) = mpsc::sync_channel(LAPS_AHEAD);
            for _ in 1..oracle.jobs {
                let racer = Racer::new(&windows, can, self.rng.fork());
                let sender = sender.clone();
                scope.spawn(move || racer.go_alongside(oracle, news, &sender));
            }
            drop(sender);
            let mut racer = Racer::new(&windows, can, self.rng.fork());
            while self.may_go_on() {
                news.has_failed.store(self.has_finding(), SeqCst);
                let own = || racer.lap(&mut self.judge, news);
                let lap = laps.try_recv().ok().unwrap_or_else(own)?;
                self.tally_lap(lap)?;
            }
            news.is_over.store(true, SeqCst);
            laps.iter().try_for_each(|lap| self.tally_lap(lap?))
        })
    }

    fn tally_lap(&mut self, lap: Option<Lap>) -> Result<(), Error> {
        let Some(lap) = lap.filter(|_| !self.should_stop()) else {
            return Ok(());
        };
        self.summary.windows.0 += lap.windows;
        self.tally(lap.stage, &lap.scenario, lap.run)
    }

    pub fn replay(mut self, scenario: &Scenario) -> Result<Summary, Error> {
        let can = self.judge.hello.can.clone();
        let lacking = can.lacks(&Abilities::needed_by(scenario));
        if !lacking.is_empty() {
            return Err(Error::Unable(lacking));
        }
        scenario
            .validate()
            .map_err(|(index, cause)| Error::Scenario(format!("step {}: {cause}", index + 1)))?;
        scenario.pool.validate().map_err(Error::Scenario)?;

        let run = self.judge.run(scenario, self.judge.careful())?;
        let has_surprise = run.unmet.is_some() && self.oracle.profile == Profile::Strict;
        let holds = scenario
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Hold { .. }));
        let is_forced = run.holds_reached >= holds.count().max(1) && !has_burst(scenario);
        self.summary.history = Some(run.history.clone());
        self.tally("replay", scenario, run)?;
        if has_surprise && self.summary.findings.is_empty() {
            let run = self.judge.run(scenario, self.judge.patient())?;
            let unmet = run
                .unmet
                .map(|unmet| Finding::unmet(scenario, run.history, unmet));
            self.summary.findings.extend(unmet);
        }
        if let Some(recorded) = scenario.history.as_ref().filter(|_| !is_forced) {
            self.look_for_order(scenario, recorded, &can)?;
        }
        Ok(self.summary)
    }

    /// Tries other orders of a script that does not force the failure that it has recorded.
    fn look_for_order(
        &mut self,
        scenario: &Scenario,
        recorded: &History,
        can: &Abilities,
    ) -> Result<(), Error> {
        let wanted = self
            .judge
            .names(recorded, &spec::check(recorded, self.oracle.profile)?);
        let mut time_left = REPLAY_SEARCH.min(self.oracle.budget);
        while !time_left.is_zero()
            && wanted
                .iter()
                .all(|name| self.summary.finding(name).is_none())
        {
            let Some(attempt) = another_order(scenario, can, &mut self.rng) else {
                break;
            };
            let began = Instant::now();
            let run = self.judge.run(
                &attempt,
                Pace {
                    is_trusting: true,
                    ..self.judge.hasty()
                },
            )?;
            time_left = time_left.saturating_sub(began.elapsed());
            self.tally("other orders", &attempt, run)?;
        }
        Ok(())
    }

    fn is_out_of_time(&self) -> bool {
        self.began.elapsed() >= self.oracle.budget
    }

    fn may_go_on(&self) -> bool {
        !self.should_stop() && !self.is_out_of_time()
    }

    fn should_stop(&self) -> bool {
        self.oracle.fail_fast && self.summary.has_failed()
    }

    /// Runs a scenario unless the adapter cannot do what it is about. Readings may be left out.
    fn try_if_able(
        &mut self,
        stage: &'static str,
        scenario: Scenario,
        can: &Abilities,
    ) -> Result<(), Error> {
        let is_modelled = self.oracle.profile != Profile::Jdk || !is_beyond_the_jdk(&scenario.pool);
        let is_able = is_modelled && can.suffice_for(&scenario);
        match restrict(scenario, can).filter(|_| is_able) {
            Some(scenario) => {
                let run = self.judge.first_run(&scenario, self.has_finding())?;
                self.tally(stage, &scenario, run)
            }
            None => {
                self.summary.stage(stage).skipped += 1;
                Ok(())
            }
        }
    }

    fn has_finding(&self) -> bool {
        self.summary.findings.iter().any(|it| !it.is_known_hole)
    }

    fn tally(&mut self, stage: &'static str, scenario: &Scenario, run: Run) -> Result<(), Error> {
        self.summary.stage(stage).ran += 1;
        self.summary.count(&run.history, &run.report);
        if let Verdict::Undecided { .. } = run.report.verdict {
            let reason = format!("{}: {}", scenario.title, run.report.verdict);
            self.summary.undecided.push(reason);
            self.summary
                .history
                .get_or_insert_with(|| run.history.clone());
        }
        let names = self.judge.names(&run.history, &run.report.verdict);
        if let Some(name) = names
            .iter()
            .find(|name| self.summary.finding(name).is_none())
        {
            match self.judge.investigate(scenario, name, run)? {
                Suspicion::Confirmed(finding) => self.summary.findings.push(*finding),
                Suspicion::Dismissed => self.summary.dismissed += 1,
                Suspicion::Unproven => {
                    let reason = format!(
                        "{}: {name} seemed broken, but not with full patience",
                        scenario.title
                    );
                    self.summary.undecided.push(reason);
                }
            }
        }
        self.summary.seconds = self.began.elapsed().as_secs_f64();
        (self.progress)(&self.summary);
        Ok(())
    }
}
