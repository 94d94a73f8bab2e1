//! `poolspec explore` and `poolspec explain`, as a user runs them.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::kit::scenario;

struct Folder(TempDir);

impl Folder {
    /// An empty folder but for `race.toml`.
    fn with(steps: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(
            folder.path().join("race.toml"),
            scenario("core = 1, max = 1", steps).to_string(),
        )
        .unwrap();
        Self(folder)
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32, says: &[&str]) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_poolspec"));
        let output = command
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{text}");
        assert!(!text.contains('\x1b'), "{text}");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        says.iter()
            .for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
    }
}

const H01: &str = "c1: execute t1 | c2: execute t2; shutdown";

#[test]
fn a_counterexample_is_shown_and_saved_for_the_other_commands() {
    let folder = Folder::with(H01);
    folder.run("explore race.toml", 0, &["Every guarantee holds"]);
    assert!(!folder.0.path().join("poolspec-failures").exists());
    folder.run(
        "explore --without honour_slot --out off race.toml",
        1,
        &["Found: H01."],
    );
    folder.run(
        "explore --profile jdk race.toml",
        1,
        &["== H01 ==", "Rule c1 c2 State", "backs out"],
    );

    let saved = "poolspec-failures/H01.toml";
    folder.run(
        &format!("explain {saved}"),
        1,
        &["backs out", "Under jdk: known hole H01"],
    );
    folder.run(&format!("check {saved}"), 1, &["seen: c1 returns rejected"]);
    folder.run(&format!("check --profile jdk {saved}"), 0, &["H01"]);
    folder.run(&format!("replay {saved}"), 0, &[]);
}

#[test]
fn explain_shows_steps_alternatives_and_results() {
    let says = [
        "WRK-2 reserves a slot RUNNING count=1",
        "execute t1 started, or queued, or rejected",
    ];
    Folder::with(H01).run("explain race.toml", 0, &says);
    let says = ["WRK-10 reads ctl RUNNING count=0 core=0 max=1 queue=[] or WRK-10 sees no backlog"];
    Folder::with("set_sizes 0 1; set_keep_alive short; execute t1").run(
        "explain race.toml",
        0,
        &says,
    );
    Folder::with("execute t1 -> queued").run(
        "explain race.toml",
        1,
        &["but it can return started"],
    );
}

#[test]
fn a_search_cut_short_is_undecided() {
    let folder = Folder::with(H01);
    folder.run("explore --max-states 50 race.toml", 3, &["cut short"]);
    folder.run("explain --max-states 50 race.toml", 3, &["--max-states"]);
}

#[test]
fn a_shard_is_part_of_the_sweep() {
    Folder::with(H01).run(
        "explore --shard 2/400 --random 1 --seed 7",
        0,
        &["of 2 scenarios"],
    );
}

#[test]
fn bad_input_names_its_cause() {
    let folder = Folder::with(H01);
    fs::write(
        folder.0.path().join("bad.toml"),
        "version = 1\nsteps = ['jump']\npool = { core = 1, max = 1 }",
    )
    .unwrap();
    for command in ["explore", "explain"] {
        folder.run(
            &format!("{command} bad.toml"),
            2,
            &["bad.toml: line 2: \"jump\" is not a call"],
        );
        folder.run(&format!("{command} missing.toml"), 2, &["missing.toml"]);
        folder.run(
            &format!("{command} --profile guarantees race.toml"),
            2,
            &["strict, jdk"],
        );
    }
    folder.run("explore --shard 3/2", 2, &["I from 1 to N"]);
    folder.run("explore --shard 99999/99999", 2, &["no scenario"]);
    folder.run("check race.toml", 2, &["holds no history"]);
}
