//! `poolspec vectors`.

use poolspec::oracle::vectors;
use poolspec::spec::Profile;

use super::judging::print;
use super::{Exit, Result, profile_parser};

#[derive(clap::Args)]
pub struct Args {
    /// The machine that says which results are allowed
    #[arg(long, default_value_t, value_parser = profile_parser(&[Profile::Strict, Profile::Jdk]))]
    profile: Profile,
}

pub fn run(args: &Args) -> Result<Exit> {
    print(format_args!("{:#}\n", vectors(args.profile))).map(|()| Exit::Holds)
}
