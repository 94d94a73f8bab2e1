//! The oracle, on pools and adapters that need nothing but Rust and a shell.

#[cfg(unix)]
mod broken_adapters;
mod commands;
mod driving;
mod judging;
mod readers;
mod seeded;
mod seeded_bugs;
#[cfg(unix)]
mod waiting;

use std::path::Path;
use std::process::{Command, Output};

const ONE: &str = "core = 1, max = 1";

/// The text of a scenario. `pool` is the inside of a TOML table.
fn scenario_text(pool: &str, steps: &[&str]) -> String {
    format!("version = 1\npool = {{ {pool} }}\nsteps = {steps:?}")
}

/// The command, set to run in `folder`.
fn poolspec(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_poolspec"));
    command.current_dir(folder).args(arguments);
    command
}

/// Checks the exit status, and returns both outputs together.
#[track_caller]
fn exits(status: i32, command: &mut Command) -> String {
    let Output {
        status: actual,
        stdout,
        stderr,
    } = command.output().unwrap();
    let text = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert_eq!(actual.code(), Some(status), "{text}");
    text
}
