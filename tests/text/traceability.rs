//! Builds `spec/traceability.md`. Run with `POOLSPEC_BLESS=1` to write it anew.

use std::collections::BTreeSet;

use poolspec::spec::{Rule, examples};
use regex::Regex;

use crate::{files, pages};

const INTRODUCTION: &str = "# From rule to code

Where each rule is cited in the executor, which steps of the machine carry it, which models are about
it, and how many of the examples show it. The guarantees have no row: they are stated once, in
`src/spec/guarantees/`, and checked on every history and in every state.

`tests/text` generates this page, and fails if a cell is empty. To renew it, run
`POOLSPEC_BLESS=1 cargo test --test text`.

| Rule | Executor | Machine | Models | Examples |
|---|---|---|---|--:|
";

/// These rules add no step to the machine: each is made of the steps of others.
const DERIVED: [(Rule, &str); 6] = [
    (Rule::Que10, "QUE-1, QUE-2, QUE-6"),
    (Rule::Rej5, "REJ-1"),
    (Rule::Shut7, "SHUT-1, SHUT-5"),
    (Rule::Hnd6, "HND-1, HND-2, HND-3"),
    (Rule::Hnd7, "HND-1, HND-2, HND-3"),
    (Rule::Hnd8, "HND-1"),
];

fn ids(text: &str) -> BTreeSet<&str> {
    thread_local! {
        static ID: Regex =
            Regex::new(r"\b(LIFE|ADM|WRK|QUE|REJ|SHUT|CFG|STAT|HND|SCH|GUA)-\d+\b").unwrap();
    }
    ID.with(|id| id.find_iter(text).map(|it| it.as_str()).collect())
}

fn cell(rule: Rule, what: &str, entries: impl Iterator<Item = String>) -> String {
    let entries: Vec<_> = entries.collect();
    assert!(!entries.is_empty(), "{rule} has no {what}");
    entries.join(", ")
}

fn link(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap().trim_end_matches(".rs");
    format!("[{name}](../{path})")
}

#[test]
fn every_id_that_is_cited_is_a_rule() {
    let code = ["src", "models", "tests", "examples"].map(|folder| files(folder, "rs"));
    for (path, text) in code.into_iter().flatten().chain(pages()) {
        for id in ids(&text) {
            assert!(id.parse::<Rule>().is_ok(), "{path} cites {id}");
        }
    }
}

#[test]
fn every_rule_has_its_text_code_steps_model_and_example() {
    let layers = ["src/pool", "src/queue", "src/task", "src/scheduled"];
    let executor: Vec<_> = layers.iter().flat_map(|it| files(it, "rs")).collect();
    let (machine, families) = (files("src/spec/machine", "rs"), files("models", "rs"));
    let (pages, examples) = (pages(), examples());
    let model = Regex::new(r"const (\w+): Model = Model \{\s*rules: &\[([^\]]*)\]").unwrap();
    let models: Vec<_> = (families
        .iter()
        .flat_map(|(_, text)| model.captures_iter(text)))
    .collect();

    let mut table = INTRODUCTION.to_owned();
    for &rule in Rule::ALL {
        let id = rule.to_string();
        let heading = format!("\n### {id}\n\n**");
        let chapters = pages.iter().filter(|(_, text)| text.contains(&heading));
        let chapter = cell(
            rule,
            "text",
            chapters.map(|(path, _)| path.replace("spec/", "")),
        );
        let shown = examples
            .iter()
            .filter(|it| it.rules.contains(&rule))
            .count();
        assert!(shown > 0, "{rule} has no example");
        if rule.is_guarantee() {
            continue;
        }
        let variant = Regex::new(&format!(r"\b{rule:?}\b")).unwrap();
        let code = executor.iter().filter(|(_, text)| ids(text).contains(&*id));
        let steps = machine
            .iter()
            .filter(|(_, text)| variant.is_match(text) || ids(text).contains(&*id));
        let made_of = DERIVED.iter().filter(|(derived, _)| *derived == rule);
        let about = models.iter().filter(|it| ids(&it[2]).contains(&*id));
        table += &format!(
            "| [{id}]({chapter}#{}) | {} | {} | {} | {shown} |\n",
            id.to_lowercase(),
            cell(rule, "code", code.map(|(path, _)| link(path))),
            cell(
                rule,
                "step",
                steps
                    .map(|(path, _)| link(path))
                    .chain(made_of.map(|(_, others)| format!("those of {others}")))
            ),
            cell(
                rule,
                "model",
                about.map(|it| format!("`{}`", it[1].to_lowercase()))
            ),
        );
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/spec/traceability.md");
    if std::env::var_os("POOLSPEC_BLESS").is_some() {
        std::fs::write(path, &table).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(
        stored.lines().eq(table.lines()),
        "stale: run POOLSPEC_BLESS=1 cargo test --test text"
    );
}
