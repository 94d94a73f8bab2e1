//! Arguments and printing.

mod check;
mod conform;
mod explain;
mod explore;
mod judging;
mod replay;
mod vectors;

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use poolspec::spec::{Profile, Scenario};

/// The specification of a thread pool after Java's ThreadPoolExecutor, and an oracle for it.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str =
    "Exit status: 0 holds; 1 a violation; 2 bad usage, bad input or a broken adapter; 3 undecided.";

#[derive(Subcommand)]
enum Command {
    /// Check the guarantees in every state of the machine
    Explore(explore::Args),
    /// Show each step of a scenario, the rule behind it and the state after it
    Explain(explain::Args),
    /// Drive a pool through many scenarios, and show the smallest case of each failure
    Conform(conform::Args),
    /// Run a scenario, a saved failure or a counterexample on a pool
    Replay(replay::Args),
    /// Judge a history that was recorded elsewhere
    Check(check::Args),
    /// Print the deterministic conformance cases, with their allowed results, as JSON
    Vectors(vectors::Args),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

/// How a command that could do its work ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Holds = 0,
    Violation = 1,
    Undecided = 3,
}

/// An error is bad usage, bad input or a broken adapter.
type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Explore(args) => explore::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Conform(args) => conform::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Vectors(args) => vectors::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    match result {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "poolspec", &mut script);
    judging::print(String::from_utf8(script)?).map(|()| Exit::Holds)
}

/// Parses `--profile`, which may be any of `profiles`.
fn profile_parser(profiles: &[Profile]) -> impl TypedValueParser<Value = Profile> + use<> {
    PossibleValuesParser::new(profiles.iter().map(|profile| profile.as_str()))
        .try_map(|name| name.parse::<Profile>())
}

/// Opens a file, or standard input for `-`.
fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(
        File::open(path).map_err(|error| in_file(path, error))?,
    ))
}

fn in_file(path: &Path, error: impl std::fmt::Display) -> Box<dyn Error> {
    format!("{}: {error}", path.display()).into()
}

fn read_scenario(path: &Path) -> Result<Scenario> {
    let input = open(path)?.take(Scenario::MAX_BYTES as u64 + 1);
    let text = io::read_to_string(input).map_err(|error| in_file(path, error))?;
    text.parse().map_err(|error| in_file(path, error))
}
