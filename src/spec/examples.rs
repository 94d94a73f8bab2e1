//! The examples in the specification's text, which are also the first conformance cases.

use super::Scenario;

macro_rules! chapters {
    ($($name:literal)+) => {
        [$(($name, include_str!(concat!("../../spec/", $name, ".md")))),+]
    };
}

const CHAPTERS: [(&str, &str); 12] = chapters! {
    "README" "lifecycle" "admission" "workers" "queues" "rejection" "shutdown" "reconfiguration"
    "handles" "scheduling" "holes" "scenarios"
};

/// Every `toml` block in the chapters. One with no title is named after its first rule.
///
/// # Panics
/// If a block is not a scenario, which the tests rule out.
pub fn examples() -> Vec<Scenario> {
    let blocks = CHAPTERS.iter().flat_map(|&(chapter, text)| {
        let opened = text.split("```toml").skip(1);
        opened.filter_map(move |rest| Some((chapter, rest.split_once("```")?.0)))
    });
    let parse = |(chapter, block): (&str, &str)| {
        let mut example: Scenario =
            (block.parse()).unwrap_or_else(|error| panic!("{chapter}.md: {error}\n{block}"));
        if let (true, Some(rule)) = (example.title.is_empty(), example.rules.first()) {
            example.title = format!("{rule}: {}", rule.summary());
        }
        example
    };
    blocks.map(parse).collect()
}
