//! `poolspec explain`.

use std::path::PathBuf;

use poolspec::spec::Profile;

use super::{Exit, Result, profile_parser, read_scenario};

#[derive(clap::Args)]
pub struct Args {
    /// The machine to run
    #[arg(long, default_value_t, value_parser = profile_parser(&[Profile::Strict, Profile::Jdk]))]
    profile: Profile,
    /// A scenario file; - is standard input
    scenario: PathBuf,
}

pub fn run(args: &Args) -> Result<Exit> {
    print!("{}", read_scenario(&args.scenario)?);
    Ok(Exit::Undecided)
}
