//! `poolspec explore`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use poolspec::spec::{
    Counterexample, Explorer, Flaw, Hole, Op, Profile, Repair, Repairs, Rule, Scenario,
    random_race, sweep,
};
use rayon::prelude::*;

use super::explain::{headline, lanes};
use super::judging::{print, write};
use super::{Exit, Result, profile_parser, read_scenario};

/// How many runs into one flaw are tried for one that holds can force.
const TRIED_FOR_FORCING: usize = 12;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  poolspec explore --profile jdk\n  poolspec explore --without honour_slot race.toml"
)]
pub struct Args {
    /// The machine to explore
    #[arg(long, default_value_t, value_parser = profile_parser(&[Profile::Strict, Profile::Jdk]))]
    profile: Profile,
    /// Switch a repair off, to see what it is for
    #[arg(long, value_name = "REPAIR")]
    without: Vec<Repair>,
    /// A scenario file; - is standard input. With none, a sweep of small configurations
    scenario: Option<PathBuf>,
    /// Widen the sweep: each unit adds a task, and many times the states
    #[arg(long, default_value_t = 1, conflicts_with = "scenario", value_parser = clap::value_parser!(u32).range(1..=8))]
    width: u32,
    /// Add this many random races to the sweep
    #[arg(long, default_value_t = 0, value_name = "COUNT", conflicts_with = "scenario", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    random: u32,
    /// Choose the random races
    #[arg(long, default_value_t = 0, requires = "random")]
    seed: u64,
    /// Do only part I of N, counting from 1
    #[arg(long, default_value = "1/1", value_name = "I/N", conflicts_with = "scenario", value_parser = shard)]
    shard: (usize, usize),
    /// Give up on a scenario, undecided, at this many states; each takes about 100 bytes
    #[arg(long, default_value_t = Explorer::new(Profile::Strict).max_states, value_name = "COUNT")]
    max_states: usize,
    /// Print the number of states of each scenario
    #[arg(long, short)]
    verbose: bool,
    /// Where to save counterexamples
    #[arg(long, default_value = "poolspec-failures", value_name = "FOLDER")]
    out: PathBuf,
}

fn shard(text: &str) -> std::result::Result<(usize, usize), String> {
    let parts = text
        .split_once('/')
        .and_then(|(part, of)| Some((part.parse().ok()?, of.parse().ok()?)));
    parts
        .filter(|(part, of)| (1..=*of).contains(part))
        .ok_or_else(|| "expected I/N, with I from 1 to N".into())
}

/// A counterexample, and where it was found.
struct Finding<'a> {
    scenario: &'a Scenario,
    explorer: Explorer,
    counterexample: Counterexample,
    holes: Vec<Hole>,
}

impl Finding<'_> {
    fn name(&self) -> String {
        let holes: Vec<_> = self.holes.iter().map(Hole::to_string).collect();
        match self.counterexample.flaw {
            _ if !holes.is_empty() => holes.join("+"),
            Flaw::Broken(rule) => rule.to_string(),
            Flaw::Livelock => "livelock".to_owned(),
            Flaw::Unexpected(step) => format!("unexpected-at-step-{}", step + 1),
            Flaw::Stuck(step) => format!("stuck-at-step-{}", step + 1),
        }
    }

    fn forced(&self) -> Option<Scenario> {
        let Flaw::Broken(guarantee) = self.counterexample.flaw else {
            return None;
        };
        let (script, run) = self.explorer.force(self.scenario, guarantee)?;
        (run.holes() == self.holes).then_some(script)
    }
}

impl Args {
    fn scenarios(&self) -> Result<Vec<Scenario>> {
        if let Some(path) = &self.scenario {
            return Ok(vec![read_scenario(path)?]);
        }
        let seeds = (0..u64::from(self.random)).map(|index| (self.seed << 32).wrapping_add(index));
        let all = sweep(self.width).into_iter().chain(seeds.map(random_race));
        let part: Vec<_> = all.skip(self.shard.0 - 1).step_by(self.shard.1).collect();
        if part.is_empty() {
            return Err("that shard has no scenario".into());
        }
        Ok(part)
    }

    /// The `jdk` machine holds the JDK as it is, whose runs are the ones to show if it has any.
    fn explorers(&self) -> Vec<Explorer> {
        let unrepaired = (self.profile == Profile::Jdk).then_some(Repairs::NONE);
        let repairs = self
            .without
            .iter()
            .fold(Repairs::from(self.profile), |repairs, &off| {
                repairs.without(off)
            });
        let explorer = |repairs| Explorer {
            repairs,
            max_states: self.max_states,
            orders: false,
        };
        unrepaired
            .into_iter()
            .chain([repairs])
            .map(explorer)
            .collect()
    }
}

pub fn run(args: &Args) -> Result<Exit> {
    let (scenarios, explorers) = (args.scenarios()?, args.explorers());
    let jobs: Vec<_> = scenarios
        .iter()
        .flat_map(|it| explorers.iter().map(move |&explorer| (it, explorer)))
        .filter(|(it, explorer)| explorer.repairs != Repairs::NONE || suits_jdk(it))
        .collect();
    let began = Instant::now();
    let style = ProgressStyle::with_template(
        "{spinner} {msg} searches done, {human_pos} states, {elapsed}",
    )?;
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(format!("0 of {}", jobs.len()));
    let done = std::sync::atomic::AtomicUsize::new(0);
    let search = |&(scenario, explorer): &(_, Explorer)| {
        let exploration =
            explorer.explore_with_progress(scenario, &|states| bar.inc(states as u64));
        let done = done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1;
        bar.set_message(format!("{done} of {}", jobs.len()));
        exploration
    };
    let explorations: Vec<_> = jobs.par_iter().with_max_len(1).map(search).collect();
    bar.finish_and_clear();

    let states: usize = explorations.iter().map(|it| it.states).sum();
    let largest = explorations
        .iter()
        .map(|it| it.states)
        .max()
        .unwrap_or_default();
    let mut unfinished = Vec::new();
    let mut kinds = BTreeMap::<String, Vec<Finding<'_>>>::new();
    for (&(scenario, explorer), exploration) in jobs.iter().zip(explorations) {
        if args.verbose {
            let steps: Vec<_> = scenario.steps.iter().map(ToString::to_string).collect();
            print(format_args!(
                "{:>10}  {:?}  {}\n",
                exploration.states,
                scenario.title,
                steps.join(", ")
            ))?;
        }
        unfinished.extend((!exploration.complete).then_some((scenario, exploration.states)));
        // A recursion with no end is seen both as a cycle and as the overflow of a stack.
        let overflows = exploration
            .counterexamples
            .iter()
            .any(|it| it.flaw == Flaw::Broken(Rule::Gua12));
        let distinct = exploration
            .counterexamples
            .into_iter()
            .filter(|it| !(overflows && it.flaw == Flaw::Livelock));
        for counterexample in distinct {
            let is_hole = matches!(counterexample.flaw, Flaw::Broken(_));
            let holes = if is_hole {
                counterexample.holes()
            } else {
                Vec::new()
            };
            let finding = Finding {
                scenario,
                explorer,
                counterexample,
                holes,
            };
            kinds.entry(finding.name()).or_default().push(finding);
        }
    }
    // Two holes in one run are no news if each has been seen alone.
    let alone: Vec<_> = kinds.keys().cloned().collect();
    kinds.retain(|name, _| {
        !name.contains('+')
            || !name
                .split('+')
                .all(|hole| alone.iter().any(|it| it == hole))
    });
    for (name, findings) in &mut kinds {
        findings.sort_by_key(|it| {
            (
                it.explorer.repairs != Repairs::NONE,
                it.counterexample.trace.len(),
            )
        });
        show(args, name, findings)?;
    }
    for &(scenario, states) in &unfinished {
        let states = HumanCount(states as u64);
        print(format_args!(
            "Undecided: {:?} is too large; the search stopped at {states} states.\n",
            scenario.title
        ))?;
    }

    let (states, largest) = (HumanCount(states as u64), HumanCount(largest as u64));
    let (count, seconds) = (scenarios.len(), began.elapsed().as_secs_f64());
    let scope = if count == 1 {
        String::new()
    } else {
        format!(" of {count} scenarios (the largest has {largest})")
    };
    print(format_args!(
        "Profile {}: {states} states{scope} in {seconds:.1} s, with no preemption bound.\n",
        args.profile
    ))?;
    let (exit, conclusion) = if !kinds.is_empty() {
        (
            Exit::Violation,
            format!(
                "Found: {}.",
                kinds.into_keys().collect::<Vec<_>>().join(", ")
            ),
        )
    } else if !unfinished.is_empty() {
        (
            Exit::Undecided,
            "The search was cut short, so nothing is proved.".to_owned(),
        )
    } else {
        (
            Exit::Holds,
            "Every guarantee holds in every state.".to_owned(),
        )
    };
    print(format_args!("{conclusion}\n")).map(|()| exit)
}

/// Whether the JDK has every call that the scenario makes.
fn suits_jdk(scenario: &Scenario) -> bool {
    let is_ours = |op: &Op| {
        matches!(op, Op::SetSizes { .. }) || op.submitted().is_some_and(|task| task.block.is_some())
    };
    !scenario.calls().any(|call| is_ours(&call.op))
}

/// Prints and saves the shortest of `findings` that holds can force, or else the shortest.
fn show(args: &Args, name: &str, findings: &[Finding<'_>]) -> Result<()> {
    let forced = findings
        .iter()
        .take(TRIED_FOR_FORCING)
        .find_map(|finding| Some((finding, finding.forced()?)));
    let how = if forced.is_some() {
        "its script steers a pool towards the race"
    } else {
        "no named hold reaches this race"
    };
    let (finding, script) = forced.unwrap_or_else(|| (&findings[0], findings[0].scenario.clone()));
    let Counterexample {
        flaw,
        what,
        trace,
        history,
    } = &finding.counterexample;
    let rules = if let Flaw::Broken(rule) = flaw {
        vec![*rule]
    } else {
        Vec::new()
    };
    let saved = Scenario {
        title: format!("{name}: {what}"),
        rules,
        history: Some(history.clone()),
        ..script
    };
    let path = args.out.join(format!("{name}.toml"));
    write(&path, saved.to_string())?;

    let steps: Vec<_> = finding
        .scenario
        .steps
        .iter()
        .map(ToString::to_string)
        .collect();
    let (headline, pool, steps) = (
        headline(&finding.counterexample),
        saved.pool,
        steps.join("\n        "),
    );
    print(format_args!(
        "== {name} ==\n{headline}\nPool:   {pool}\nScript: {steps}\n\n{}\n\n",
        lanes(trace)
    ))?;
    print(format_args!(
        "Saved as {} for explain, check and replay ({how}).\n\n",
        path.display()
    ))
}
