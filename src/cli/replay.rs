//! `poolspec replay`.

use std::path::PathBuf;

use super::judging::{ReportArgs, TargetArgs, write_history};
use super::{Exit, Result, read_scenario};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  poolspec replay poolspec-failures/H01.toml jdk")]
pub struct Args {
    #[command(flatten)]
    reports: ReportArgs,
    /// A scenario, a failure saved by `conform` or a counterexample from `explore`; - is standard input
    file: PathBuf,
    /// Write the history of the run, for `check`
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let scenario = read_scenario(&args.file)?;
    let summary = args
        .target
        .oracle(args.reports.profile)?
        .replay(&scenario)?;
    if let (Some(path), Some(history)) = (&args.history, &summary.history) {
        write_history(path, history)?;
    }
    args.reports.finish(&summary)
}
