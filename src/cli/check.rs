//! `poolspec check`.

use std::io::BufReader;
use std::path::PathBuf;

use poolspec::oracle::Summary;
use poolspec::spec::History;

use super::judging::ReportArgs;
use super::{Exit, Result, in_file, open, read_scenario};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reports: ReportArgs,
    /// A history in JSON Lines, or a saved .toml that holds one; - is standard input
    file: PathBuf,
}

pub fn run(Args { reports, file }: &Args) -> Result<Exit> {
    let history = if file
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("toml"))
    {
        let saved = read_scenario(file)?.history;
        saved.ok_or_else(|| in_file(file, "this scenario holds no history: replay runs it"))?
    } else {
        History::read(BufReader::new(open(file)?)).map_err(|error| in_file(file, error))?
    };
    let summary = Summary::of_history(&file.to_string_lossy(), history, reports.profile);
    reports.finish(&summary.map_err(|error| in_file(file, error))?)
}
