//! Concurrent scenarios with their invariants, each written once and run under loom, under shuttle
//! and on real threads. See `docs/models.md`.

mod families;
mod harness;
#[cfg(feature = "loom")]
mod reduction;
mod self_checks;

use std::env;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

use harness::{Model, report, runner, variable};

/// Names the one test that this process is to run.
const CHILD: &str = "MODEL_CHILD";

struct Test {
    name: String,
    /// It prints its figures, or panics.
    run: Box<dyn Fn()>,
}

fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    let mut add = |checker: &str, takes: fn(&Model) -> bool, run: fn(&Model)| {
        for (name, model) in families::all().filter(|(_, model)| takes(model)) {
            let name = format!("{checker}::{name}");
            let replay = replay_command(&name);
            let run = Box::new(move || {
                report::fail_on_panic(&replay);
                run(model);
            });
            tests.push(Test { name, run });
        }
    };
    #[cfg(feature = "loom")]
    add("loom", |model| !model.wide, harness::loom_searches::on_loom);
    #[cfg(feature = "shuttle")]
    add("shuttle", |_| true, runner::on_shuttle);
    add("threads", |_| true, runner::on_threads);
    for (group, checks) in self_checks::GROUPS {
        tests.extend(checks.iter().map(|&(name, run)| Test {
            name: format!("{group}::{name}"),
            run: Box::new(run),
        }));
    }
    tests
}

/// Each test has a process of its own, so that a failure can end it from anywhere.
fn in_child(name: &str) -> Result<(), Failed> {
    let output = Command::new(env::current_exe()?)
        .env(CHILD, name)
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{text}{errors}({})", output.status).into());
    }
    if !text.is_empty() {
        println!("     {name}: {}", text.trim_end());
    }
    Ok(())
}

fn replay_command(name: &str) -> String {
    let is_setting = |(name, _): &(String, String)| {
        name.starts_with("MODEL_") && name != CHILD && name != "MODEL_STEPS"
    };
    let settings = env::vars().filter(is_setting);
    let settings: String = settings
        .map(|(name, value)| format!("{name}={value} "))
        .collect();
    let features = match (cfg!(feature = "loom"), cfg!(feature = "shuttle")) {
        (true, true) => "--all-features ",
        (true, false) => "--features loom ",
        (false, true) => "--features shuttle ",
        (false, false) => "",
    };
    format!("MODEL_STEPS=1 {settings}cargo test {features}--test models -- --exact {name}")
}

fn main() -> ExitCode {
    let tests = tests();
    if let Ok(name) = env::var(CHILD) {
        let test = tests.iter().find(|test| test.name == name);
        (test.expect("the parent names a test").run)();
        return ExitCode::SUCCESS;
    }
    let trial = |Test { name, .. }| Trial::test(name.clone(), move || in_child(&name));
    let (shard, shards) = (variable("MODEL_SHARD", 0), variable("MODEL_SHARDS", 1));
    let share = tests.into_iter().skip(shard).step_by(shards);
    let trials = share.map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
