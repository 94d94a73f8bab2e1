//! `conform`, `replay`, `check`, `vectors` and `completions`, as a user runs them.

use std::fs::{self, File};

use poolspec::oracle::Summary;
use poolspec::spec::{History, Profile, Scenario};
use serde_json::Value;
use tempfile::TempDir;

use crate::readers::{FAILURE, HISTORY};
use crate::{exits, poolspec};

const SCENARIO: &str = r#"
version = 1
pool = { core = 1, max = 1 }
steps = ["execute t1 gated -> started", "execute t2 -> queued", "expect running [t1]"]
"#;

struct Folder(TempDir);

impl Folder {
    fn with(name: &str, contents: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), contents).unwrap();
        Self(folder)
    }

    #[track_caller]
    fn exits(&self, status: i32, arguments: &str) -> String {
        exits(
            status,
            &mut poolspec(self.0.path(), &arguments.split(' ').collect::<Vec<_>>()),
        )
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn failed_history() -> History {
    FAILURE.parse::<Scenario>().unwrap().history.unwrap()
}

#[test]
fn the_executor_conforms() {
    let folder = Folder::with("unused", "");
    let text = folder.exits(
        0,
        "conform --budget 2s --json out/results.json --junit junit.xml",
    );
    assert!(text.ends_with("the strict profile holds\n"), "{text}");
    let results: Value = serde_json::from_str(&folder.read("out/results.json")).unwrap();
    assert_eq!(results["conclusion"], "holds");
    assert!(results["coverage"]["ADM-3"].as_u64() > Some(0), "{results}");
    assert!(folder.read("junit.xml").contains(r#"failures="0""#));
    assert!(!folder.0.path().join("poolspec-failures").exists());
}

#[test]
fn an_expected_failure_that_does_not_fail_is_an_error() {
    let text = Folder::with("expected", "H01")
        .exits(1, "conform --budget 1ms --expected-failures expected");
    assert!(
        text.contains("H01 was expected to fail and did not"),
        "{text}"
    );
    let text = Folder::with("expected", "\nH99").exits(2, "conform --expected-failures expected");
    assert!(text.contains("expected: line 2"), "{text}");
}

#[test]
fn replay_records_a_history_that_check_accepts() {
    let folder = Folder::with("scenario.toml", SCENARIO);
    folder.exits(0, "replay scenario.toml --history run.jsonl");
    let history = File::open(folder.0.path().join("run.jsonl")).unwrap();
    exits(0, poolspec(folder.0.path(), &["check", "-"]).stdin(history));
}

#[test]
fn replay_checks_the_expectations_of_a_scenario() {
    for (right, wrong) in [
        ("-> queued", "-> started"),
        ("running [t1]", "running [t2]"),
    ] {
        let folder = Folder::with("scenario.toml", &SCENARIO.replace(right, wrong));
        let text = folder.exits(1, "replay scenario.toml --patience 100ms");
        assert!(text.contains("as the scenario expects"), "{text}");
    }
}

#[test]
fn a_failure_saved_from_the_jdk_does_not_fail_on_the_executor() {
    let text = Folder::with("H01.toml", FAILURE).exits(0, "replay H01.toml self");
    // Its hold has forced the order, so no other is tried.
    assert!(!text.contains("other orders"), "{text}");
}

#[test]
fn check_tells_a_known_hole_from_a_violation() {
    let mut lines = Vec::new();
    failed_history().write(&mut lines).unwrap();
    let folder = Folder::with("run.jsonl", str::from_utf8(&lines).unwrap());
    let text = folder.exits(0, "check --profile jdk run.jsonl");
    assert!(text.contains("known hole H01"), "{text}");
    let text = folder.exits(1, "check run.jsonl --html page.html --junit junit.xml");
    assert!(text.contains("seen:") && text.contains("FAILED"), "{text}");
    assert!(folder.read("page.html").contains(r#"class="wrong""#));
    assert!(folder.read("junit.xml").contains(r#"failures="1""#));
}

#[test]
fn check_passes_no_empty_or_truncated_history() {
    let truncated = HISTORY.trim_end().rsplit_once('\n').unwrap().0;
    for (text, cause) in [("", "empty"), (truncated, "truncated"), ("{", "line 1")] {
        let message = Folder::with("run.jsonl", text).exits(2, "check run.jsonl");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_name_stays_text_in_every_report() {
    let summary = Summary::of_history("<b>\"\u{1b}[2J", failed_history(), Profile::Strict).unwrap();
    for report in [summary.to_html(), summary.to_junit()] {
        assert!(
            report.contains("&lt;b&gt;&quot;")
                && !report.contains(['\u{1b}'])
                && !report.contains("<b>")
        );
    }
    assert!(!summary.to_string().contains('\u{1b}'));
}

#[test]
fn completions_know_the_options() {
    assert!(
        Folder::with("unused", "")
            .exits(0, "completions bash")
            .contains("--expected-failures")
    );
}

#[test]
fn vectors_give_the_allowed_results() {
    let vectors: Value =
        serde_json::from_str(&Folder::with("unused", "").exits(0, "vectors")).unwrap();
    let cases = vectors["cases"].as_array().unwrap();
    let lifo = cases
        .iter()
        .find(|case| case["title"] == "A LIFO queue")
        .unwrap();
    assert_eq!(
        lifo["steps"][1]["calls"][0]["allowed"],
        serde_json::json!(["queued"])
    );
    assert_eq!(lifo["start_orders"], serde_json::json!([[1, 4, 3, 2]]));
    assert!(cases.len() > 100, "{}", cases.len());
}

#[test]
fn a_command_in_place_of_a_target_gets_a_tip() {
    for arguments in [
        "conform ./adapter.py",
        "conform python3 adapter.py",
        "conform python adapter.py",
    ] {
        let text = Folder::with("unused", "").exits(2, arguments);
        assert!(text.contains("put its command after --"), "{text}");
    }
}
