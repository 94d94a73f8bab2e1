//! `poolspec conform`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use poolspec::oracle::{Conclusion, Oracle, Summary, parse_expected_failures};

use super::judging::{ReportArgs, TargetArgs, print, time, write, write_history};
use super::{Exit, Result, in_file, open};

const MAX_EXPECTED_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  poolspec conform
  poolspec conform --profile jdk jdk
  poolspec conform --profile guarantees --budget 5min -- ./my-adapter")]
pub struct Args {
    #[command(flatten)]
    reports: ReportArgs,
    /// Seeds the random scenarios
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How long to go on for; the fixed scenarios run in any case
    #[arg(long, default_value = "30s", value_name = "TIME", value_parser = time)]
    budget: Duration,
    /// How long to spend on shrinking each failure
    #[arg(long, default_value = "3s", value_name = "TIME", value_parser = time)]
    shrink_time: Duration,
    /// How many adapters run races at once [default: one for each core, and at most 4]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// The rules and holes whose failures do not count, one a line; each must still fail
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// Where to save each failure for `replay`, and a page that shows them
    #[arg(long, default_value = "poolspec-failures", value_name = "FOLDER")]
    out: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut oracle = Oracle {
        seed: args.seed,
        budget: args.budget,
        shrink_time: args.shrink_time,
        fail_fast: args.fail_fast,
        ..args.target.oracle(args.reports.profile)?
    };
    oracle.jobs = args.jobs.map_or(oracle.jobs, usize::from);
    if let Some(path) = &args.expected_failures {
        let text = io::read_to_string(open(path)?.take(MAX_EXPECTED_BYTES))
            .map_err(|error| in_file(path, error))?;
        oracle.expected_failures =
            parse_expected_failures(&text).map_err(|error| in_file(path, error))?;
    }

    let bar = ProgressBar::new(args.budget.as_millis() as u64)
        .with_style(ProgressStyle::with_template(
            "{bar:30} {elapsed} {wide_msg}",
        )?)
        .with_finish(ProgressFinish::AndClear);
    let summary = oracle.conform_with_progress(move |so_far| {
        bar.set_position((so_far.seconds * 1000.0) as u64);
        bar.set_message(format!(
            "{} scenarios, {} findings",
            so_far.scenarios(),
            so_far.findings.len()
        ));
    })?;

    let exit = args.reports.finish(&summary)?;
    // The verdict stands even in a folder that cannot be written to.
    if let Err(error) = save_failures(&summary, &args.out) {
        eprintln!("warning: the failures were not saved: {error}");
    }
    Ok(exit)
}

fn save_failures(summary: &Summary, folder: &Path) -> Result<()> {
    if let Some(history) = summary
        .history
        .as_ref()
        .filter(|_| summary.conclusion() == Conclusion::Undecided)
    {
        write_history(&folder.join("undecided.jsonl"), history)?;
    }
    let mut failures = summary
        .findings
        .iter()
        .filter(|finding| summary.counts(finding))
        .peekable();
    if failures.peek().is_none() {
        return Ok(());
    }
    for failure in failures {
        let path = folder.join(&failure.name).with_extension("toml");
        write(&path, failure.scenario.to_string())?;
        print(format_args!(
            "saved for `poolspec replay`: {}\n",
            path.display()
        ))?;
    }
    let page = folder.join("report.html");
    write(&page, summary.to_html())?;
    print(format_args!("step by step: {}\n", page.display()))
}
