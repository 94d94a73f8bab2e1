//! An adapter that misbehaves gives status 2 and the cause, and does not outlive the run.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::Command;

use crate::{ONE, exits, poolspec, scenario_text};

const HELLO: &str = r#"echo '{"event":"hello","protocol":1,"name":"x","can":["execute"]}'"#;
const ANSWERS: &str = r#"while read line; do case $line in
    *'"sync"'*) echo '{"event":"synced"}';; *'"end"'*) echo '{"event":"end"}';; esac; done"#;

fn conform(folder: &Path, timeout: &str, script: &str) -> Command {
    let script = script.replace("HELLO", HELLO).replace("ANSWERS", ANSWERS);
    poolspec(
        folder,
        &[
            "conform",
            "--budget",
            "100ms",
            "--timeout",
            timeout,
            "--",
            "sh",
            "-c",
            &script,
        ],
    )
}

#[track_caller]
fn replay(status: i32, steps: &[&str], script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.toml"), scenario_text(ONE, steps)).unwrap();
    let arguments = ["replay", "s.toml", "--", "sh", "-c", script];
    exits(status, &mut poolspec(folder.path(), &arguments))
}

#[track_caller]
fn is_refused(timeout: &str, script: &str, cause: &str) -> String {
    let text = exits(
        2,
        &mut conform(tempfile::tempdir().unwrap().path(), timeout, script),
    );
    assert!(text.contains(cause), "{text}");
    text
}

#[test]
fn a_missing_adapter_is_named() {
    let text = exits(
        2,
        &mut poolspec(Path::new("."), &["conform", "--", "./no-such-adapter"]),
    );
    assert!(text.contains("cannot run \"./no-such-adapter\""), "{text}");
}

#[test]
fn a_crash_shows_the_status_and_the_end_of_standard_error() {
    let script = r"HELLO; seq 5000 >&2; printf 'last \033[2Jwords' >&2; exit 7";
    let text = is_refused("20s", script, "exit status: 7");
    assert!(
        text.contains("5000\nlast \u{fffd}[2Jwords") && text.len() < 3000,
        "{text}"
    );
}

#[test]
fn an_adapter_that_gives_up_has_been_told_of_the_holds_and_faults_to_come() {
    let steps = ["fail spawn", "hold h1 factory", "execute t1"];
    let hello = HELLO.replace("]", r#","fault:spawn","hold:factory"]"#);
    let text = replay(2, &steps, &format!("{hello}; head -n 1 >&2"));
    assert!(
        text.contains(r#""holds":["factory"],"faults":["spawn"]"#),
        "{text}"
    );
}

#[test]
fn a_hang_is_timed_out() {
    is_refused("200ms", "sleep 100", "did not say \"hello\"");
    is_refused("1s", "HELLO; sleep 100", "did not answer \"sync\"");
}

#[test]
fn garbage_is_quoted() {
    is_refused(
        "20s",
        "echo starting up; sleep 100",
        "The line: starting up",
    );
    is_refused("20s", r"printf '\377\n'; sleep 100", "not UTF-8");
    is_refused(
        "20s",
        r#"echo '{"event":"end"}'; sleep 100"#,
        "not \"hello\"",
    );
    is_refused(
        "20s",
        r#"echo '{"event":"hello","protocol":2}'"#,
        "protocol 2 is unknown",
    );
    is_refused(
        "20s",
        &HELLO.replace("execute", "exekute"),
        "\"exekute\" is not an ability",
    );
    is_refused(
        "20s",
        r#"HELLO; echo '{"event":"start"}'; sleep 100"#,
        "missing field `thread`",
    );
}

#[test]
fn a_flood_is_cut_off() {
    is_refused("20s", "cat /dev/zero", "bytes or more");
    is_refused("200ms", "yes ''", "did not say \"hello\"");
    is_refused(
        "20s",
        r#"HELLO; yes '{"event":"thread_exit","thread":"w0"}'"#,
        "events in one scenario",
    );
}

#[test]
fn a_flood_that_breaks_a_rule_is_the_failure_of_the_pool() {
    let runs_for_ever = r#"read line
        echo '{"event":"call","thread":"c0","op":"execute","task":1}'
        yes '{"event":"start","thread":"w0","task":1}
            {"event":"finish","thread":"w0","task":1}'"#;
    let text = replay(1, &["execute t1"], &format!("{HELLO}; {runs_for_ever}"));
    assert!(text.contains("FAILED GUA-1") && text.len() < 5000, "{text}");
}

#[test]
fn an_adapter_that_tests_nothing_does_not_pass() {
    is_refused(
        "20s",
        &format!("{}; ANSWERS", HELLO.replace("\"execute\"", "")),
        "nothing was tested",
    );
    is_refused("1s", "HELLO; ANSWERS", "did not make its call");
}

#[test]
fn a_second_adapter_that_cannot_start_is_reported_with_the_way_out() {
    let hello = HELLO.replace("\"execute\"", "");
    let script = format!("mkdir taken || exit 9; {hello}; {ANSWERS}");
    let arguments = ["conform", "--jobs", "2", "--", "sh", "-c", &script];
    let folder = tempfile::tempdir().unwrap();
    let text = exits(2, &mut poolspec(folder.path(), &arguments));
    assert!(
        text.contains("exit status: 9") && text.contains("--jobs 1"),
        "{text}"
    );
}

/// The adapter's own child keeps a pipe open, which ends only when that child does.
#[test]
fn nothing_survives_a_failure_or_a_signal() {
    for signal in [None, Some("-INT"), Some("-TERM")] {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        exits(0, Command::new("mkfifo").arg(&pipe));
        let ending = if signal.is_some() {
            ""
        } else {
            "echo garbage;"
        };
        let script =
            format!("trap '' INT TERM; exec 3>pipe; sleep 1000 & echo up >&3; {ending} wait");
        let mut command = conform(folder.path(), "1000s", &script);
        let mut oracle = command.stderr(std::process::Stdio::null()).spawn().unwrap();

        let mut pipe = BufReader::new(std::fs::File::open(pipe).unwrap());
        pipe.read_line(&mut String::new()).unwrap();
        if let Some(signal) = signal {
            exits(
                0,
                Command::new("sh").args(["-c", &format!("kill {signal} {}", oracle.id())]),
            );
        }
        assert_eq!(pipe.read_to_end(&mut Vec::new()).unwrap(), 0);
        assert_eq!(
            oracle.wait().unwrap().code(),
            Some(if signal.is_some() { 130 } else { 2 })
        );
    }
}
