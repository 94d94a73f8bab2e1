//! Whatever is done to a stored file, its reader gives a verdict or an error and never panics.

use poolspec::oracle::{Abilities, Conclusion, Summary, parse_expected_failures};
use poolspec::spec::{History, Profile, Scenario};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

pub const HISTORY: &str = include_str!("fixtures/history-v1.jsonl");
pub const FAILURE: &str = include_str!("fixtures/failure-v1.toml");

/// `text` with a few of its pieces removed, repeated, moved or replaced by others of them.
fn mangled(text: &'static str, ends_piece: fn(char) -> bool) -> impl Strategy<Value = String> {
    prop::collection::vec((0..4, any::<Index>(), any::<Index>()), 1..4).prop_map(move |edits| {
        let mut pieces: Vec<&str> = text.split_inclusive(ends_piece).collect();
        for (kind, here, there) in edits {
            let (here, there) = (here.index(pieces.len()), there.index(pieces.len()));
            match kind {
                0 => drop(pieces.remove(here)),
                1 => pieces.insert(here, pieces[there]),
                2 => pieces.swap(here, there),
                _ => pieces[here] = pieces[there],
            }
        }
        pieces.concat()
    })
}

fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let renumbered = (
        any::<Index>(),
        prop::sample::select(&["0", "1", "7", "4294967295"][..]),
    )
        .prop_map(move |(index, number)| {
            let digits: Vec<_> = text.match_indices(|c: char| c.is_ascii_digit()).collect();
            let (at, _) = *index.get(&digits);
            [&text[..at], number, &text[at + 1..]].concat()
        });
    prop_oneof![
        mangled(text, |c| c == '\n'),
        mangled(text, |c| !c.is_alphanumeric()),
        renumbered
    ]
}

fn judge(bytes: &[u8], profile: Profile) -> Option<Summary> {
    Summary::of_history("a file", History::read(bytes).ok()?, profile).ok()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_history_is_judged_or_refused(text in damaged(HISTORY), profile in prop::sample::select(Profile::ALL)) {
        if let Some(summary) = judge(text.as_bytes(), profile) {
            prop_assert_eq!(summary.to_html().contains("class=\"wrong\""), !summary.findings.is_empty());
        }
    }

    #[test]
    fn random_bytes_are_no_history(bytes in any::<Vec<u8>>()) {
        prop_assert!(judge(&bytes, Profile::Strict).is_none());
    }

    #[test]
    fn a_damaged_failure_is_refused_or_can_be_saved_again(text in damaged(FAILURE)) {
        if let Ok(scenario) = text.parse::<Scenario>() {
            prop_assert_eq!(scenario.to_string().parse(), Ok(scenario));
        }
    }

    #[test]
    fn expected_failures_are_names_or_an_error_with_a_line(text in damaged("H01 # why\nADM-3\n\nGUA-6\nWRK-10\n")) {
        match parse_expected_failures(&text) {
            Ok(names) => prop_assert!(names.iter().all(|name| text.contains(name))),
            Err(error) => prop_assert!(error.starts_with("line ")),
        }
    }
}

#[test]
fn no_proper_prefix_of_a_history_passes() {
    let whole = HISTORY.trim_end().as_bytes();
    assert_eq!(
        judge(whole, Profile::Strict).unwrap().conclusion(),
        Conclusion::Holds
    );
    for length in 0..whole.len() {
        assert!(
            judge(&whole[..length], Profile::Strict).is_none(),
            "{length} bytes"
        );
    }
}

#[test]
fn expected_failures_may_be_typed_in_any_way() {
    let names = parse_expected_failures("\u{feff}# known\r\n h01  # since 2.0\r\n\r\nadm-3\r\n");
    assert_eq!(
        names.unwrap(),
        ["ADM-3".to_owned(), "H01".to_owned()].into()
    );
}

#[test]
fn the_schema_and_the_chapter_name_every_ability() {
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../../spec/protocol.schema.json")).unwrap();
    let listed: Abilities =
        serde_json::from_value(schema["$defs"]["ability"]["enum"].clone()).unwrap();
    assert_eq!(listed, Abilities::all());
    for word in listed.iter().map(|word| word.trim_start_matches("hold:")) {
        assert!(
            include_str!("../../spec/protocol.md").contains(&format!("`{word}`")),
            "{word}"
        );
    }
}
