//! `poolspec explain`, and the tables that it shares with `explore`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use comfy_table::{Table, presets};
use poolspec::spec::{
    Checker, Counterexample, Explained, Exploration, Explorer, Flaw, History, Profile, Rule,
    Scenario, TraceStep, Verdict,
};

use super::judging::print;
use super::{Exit, Result, in_file, profile_parser, read_scenario};

#[derive(clap::Args)]
pub struct Args {
    /// The machine to run
    #[arg(long, default_value_t, value_parser = profile_parser(&[Profile::Strict, Profile::Jdk]))]
    profile: Profile,
    /// Stop looking for other results at this many states
    #[arg(long, default_value_t = 2_000_000, value_name = "COUNT")]
    max_states: usize,
    /// A scenario, a saved failure or a counterexample; - is standard input
    scenario: PathBuf,
}

pub fn run(args: &Args) -> Result<Exit> {
    let scenario = read_scenario(&args.scenario)?;
    let title: String = scenario
        .title
        .chars()
        .map(|it| if it.is_control() { ' ' } else { it })
        .collect();
    print(format_args!(
        "{}",
        format!("{title}\nPool: {}\n\n", scenario.pool).trim_start()
    ))?;
    if let Some(history) = &scenario.history {
        return recorded_run(args, history);
    }
    let explorer = Explorer {
        max_states: args.max_states,
        ..Explorer::new(args.profile)
    };
    let run = explorer.explain(&scenario);
    print(format_args!("{}\n\n", steps(&run)))?;
    print(legend(run.iter().map(|it| &it.step)))?;

    let exploration = explorer.explore(&scenario);
    print(format_args!("{}\n\n", results(&scenario, &exploration)))?;
    for counterexample in &exploration.counterexamples {
        print(format_args!(
            "{}\n\n{}\n\n",
            headline(counterexample),
            lanes(&counterexample.trace)
        ))?;
    }
    let states = exploration.states;
    if !exploration.counterexamples.is_empty() {
        Ok(Exit::Violation)
    } else if exploration.complete {
        print(format_args!(
            "Every guarantee and expectation holds, in all {states} states.\n"
        ))
        .map(|()| Exit::Holds)
    } else {
        print(format_args!(
            "There may be other results: the search stopped at {states} states, at its limit of memory or --max-states.\n"
        ))?;
        Ok(Exit::Undecided)
    }
}

/// A file that holds a run is about that run. If the profile has no such run, `jdk` may.
fn recorded_run(args: &Args, History { header, events }: &History) -> Result<Exit> {
    let check = |profile| {
        let checker = Checker {
            witness: true,
            ..Checker::new(profile)
        };
        checker
            .check(header, events)
            .map_err(|error| in_file(&args.scenario, error))
    };
    let (asked, jdk) = (check(args.profile)?, check(Profile::Jdk)?);
    let witness = if !asked.verdict.passes() && jdk.verdict.passes() {
        &jdk.witness
    } else {
        &asked.witness
    };
    let run: Vec<_> = witness
        .iter()
        .map(|step| Explained {
            step: step.clone(),
            alternatives: Vec::new(),
        })
        .collect();
    print(format_args!(
        "{}\n\n{}",
        steps(&run),
        legend(witness.iter())
    ))?;
    if args.profile != Profile::Jdk {
        print(format_args!("Under {}: {}\n", args.profile, asked.verdict))?;
    }
    print(format_args!("Under jdk: {}\n", jdk.verdict))?;
    Ok(match asked.verdict {
        Verdict::Valid | Verdict::KnownHole { .. } => Exit::Holds,
        Verdict::Invalid(_) => Exit::Violation,
        Verdict::Undecided { .. } => Exit::Undecided,
    })
}

fn table(
    header: impl IntoIterator<Item = impl ToString>,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let header: Vec<_> = header.into_iter().map(|name| name.to_string()).collect();
    Table::new()
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows)
        .trim_fmt()
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn steps(run: &[Explained]) -> String {
    let rows =
        run.iter()
            .zip(1..)
            .flat_map(|(Explained { step, alternatives }, number): (_, usize)| {
                let row = vec![
                    number.to_string(),
                    text(step.thread),
                    text(step.rule),
                    step.action.clone(),
                    step.state.clone(),
                ];
                let instead = |(rule, action): &(Rule, String)| {
                    vec![
                        String::new(),
                        "or".to_owned(),
                        rule.to_string(),
                        action.clone(),
                    ]
                };
                [row].into_iter().chain(alternatives.iter().map(instead))
            });
    table(["", "Thread", "Rule", "Step", "State after it"], rows)
}

fn legend<'a>(steps: impl Iterator<Item = &'a TraceStep>) -> String {
    let rules: BTreeSet<_> = steps.filter_map(|step| step.rule).collect();
    table(
        ["Rule", "In short"],
        rules
            .iter()
            .map(|rule| vec![rule.to_string(), rule.summary().to_owned()]),
    ) + "\n\n"
}

fn results(scenario: &Scenario, exploration: &Exploration) -> String {
    let rows = scenario
        .calls()
        .zip(&exploration.results)
        .map(|(call, results)| {
            let results: Vec<_> = results.iter().map(ToString::to_string).collect();
            let results = if results.is_empty() {
                "(it never returns)".to_owned()
            } else {
                results.join(", or ")
            };
            vec![call.op.to_string(), results]
        });
    table(["Call", "Returns, in any order of the threads"], rows)
}

pub fn headline(Counterexample { flaw, what, .. }: &Counterexample) -> String {
    match flaw {
        Flaw::Broken(rule) => format!("Breaks {rule} ({}): {what}.", rule.summary()),
        Flaw::Livelock => format!("Never comes to rest, against {}: {what}.", Rule::Gua12),
        Flaw::Unexpected(step) => format!("Step {} says {what}.", step + 1),
        Flaw::Stuck(step) => format!("At step {}, {what}.", step + 1),
    }
}

/// A run with a column for each thread. The state is shown where it changes.
pub fn lanes(trace: &[TraceStep]) -> String {
    let threads: BTreeSet<_> = trace.iter().filter_map(|step| step.thread).collect();
    let mut shown = "";
    let rows = trace.iter().map(|step| {
        let cells = threads
            .iter()
            .map(|&thread| text((step.thread == Some(thread)).then_some(&step.action)));
        let has_changed = std::mem::replace(&mut shown, &step.state) != step.state;
        let state = match step.thread {
            Some(_) => text(has_changed.then_some(&step.state)),
            None => format!("({})", step.action),
        };
        [text(step.rule)]
            .into_iter()
            .chain(cells)
            .chain([state])
            .collect()
    });
    let names = threads.iter().map(ToString::to_string);
    table(
        ["Rule".to_owned()]
            .into_iter()
            .chain(names)
            .chain(["State".to_owned()]),
        rows,
    )
}
