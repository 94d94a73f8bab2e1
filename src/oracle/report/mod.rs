//! A summary as text, as one HTML page, as JSON and as JUnit XML.

mod lanes;

use std::fmt::{self, Write};

use comfy_table::{Table, presets};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

use super::{Conclusion, Finding, Summary};
use crate::spec::{FORMAT_VERSION, Hole, Profile, Rule, Span};
use lanes::Lanes;

/// Text from an adapter, with nothing in it that a terminal would obey.
pub(super) fn printable(text: &str) -> String {
    let is_safe = |c: char| !c.is_control() || c == '\n' || c == '\t';
    text.chars()
        .map(|c| if is_safe(c) { c } else { '\u{fffd}' })
        .collect()
}

pub(super) fn stderr_note(stderr: &str) -> String {
    if stderr.is_empty() {
        return String::new();
    }
    format!(
        "\nThe end of its standard error:\n{}",
        printable(&stderr.replace("\r\n", "\n"))
    )
}

fn table() -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table
}

/// A finding, ready for any of the formats.
#[derive(Serialize)]
struct Shown<'a> {
    name: &'a str,
    standing: &'static str,
    heading: String,
    title: &'a str,
    pool: String,
    steps: Vec<String>,
    seen: &'a str,
    allowed: &'a [String],
    lanes: Lanes,
    text: String,
}

impl<'a> Shown<'a> {
    fn new(summary: &Summary, finding: &'a Finding) -> Self {
        let Finding {
            name,
            violation,
            scenario,
            ..
        } = finding;
        let standing = match (finding.is_known_hole, summary.counts(finding)) {
            (true, _) => "known hole",
            (false, true) => "FAILED",
            (false, false) => "expected failure",
        };
        let rule = format!("{}: {}", violation.rule, violation.rule.summary());
        let is_hole = name.split(' ').all(|name| name.parse::<Hole>().is_ok());
        let mut shown = Self {
            name,
            standing,
            heading: if is_hole {
                format!("{name}, which breaks {rule}")
            } else {
                rule
            },
            title: &scenario.title,
            pool: match scenario.timed {
                Some(Span::Long) => format!("{}; timed: a long time runs out early", scenario.pool),
                Some(_) => format!("{}; timed: a short time runs out late", scenario.pool),
                None => scenario.pool.to_string(),
            },
            steps: scenario.steps.iter().map(ToString::to_string).collect(),
            seen: &violation.seen,
            // All that a broken guarantee allows is itself, and the heading has that.
            allowed: violation
                .allowed
                .strip_suffix(&[violation.rule.summary().to_owned()])
                .unwrap_or(&violation.allowed),
            lanes: Lanes::new(finding),
            text: String::new(),
        };
        shown.text = printable(&shown.to_string());
        shown
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}", self.standing, self.heading)?;
        writeln!(f, "  pool:    {}", self.pool)?;
        if !self.steps.is_empty() {
            writeln!(f, "  steps:   {}", self.steps.join("\n           "))?;
        }
        writeln!(f, "  seen:    {}", self.seen)?;
        if !self.allowed.is_empty() {
            writeln!(f, "  allowed: {}", self.allowed.join("\n       or: "))?;
        }

        let mut table = table();
        table.set_header(
            [""].into_iter()
                .chain(self.lanes.names.iter().map(String::as_str)),
        );
        for row in &self.lanes.rows {
            let Some(number) = row.event else { continue };
            let mut cells = vec![String::new(); self.lanes.names.len() + 1];
            cells[0] = format!("{}{number:>3}", if row.is_wrong { ">" } else { " " });
            cells[row.lane + 1].clone_from(&row.action);
            table.add_row(cells);
        }
        writeln!(f, "\n{}", table.trim_fmt())
    }
}

impl Summary {
    /// The answer in one line.
    pub fn verdict(&self) -> String {
        let failed = self.findings.iter().filter(|finding| self.counts(finding));
        let mut reasons: Vec<String> = failed.map(|finding| finding.name.clone()).collect();
        let stale = self.stale_expectations().into_iter();
        reasons.extend(stale.map(|name| format!("{name} was expected to fail and did not")));
        let answer = match self.conclusion() {
            Conclusion::Holds => "holds".to_owned(),
            Conclusion::Violation => format!("is violated: {}", reasons.join(", ")),
            Conclusion::Undecided => "is undecided".to_owned(),
        };
        printable(&format!(
            "{}: the {} profile {answer}",
            self.target, self.profile
        ))
    }

    /// Each rule of the machine, with the number of passing histories that used it.
    fn rules(&self) -> Vec<(Rule, &'static str, usize)> {
        let is_shown = self.profile != Profile::Guarantees && self.scenarios() > 1;
        let rules = Rule::ALL
            .iter()
            .filter(|rule| is_shown && !rule.is_guarantee());
        rules
            .map(|&rule| {
                (
                    rule,
                    rule.summary(),
                    self.coverage.get(&rule).copied().unwrap_or(0),
                )
            })
            .collect()
    }

    /// What was run, and what was not.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for stage in &self.stages {
            let mut note = format!("{}: {} run", stage.name, stage.ran);
            if stage.skipped > 0 {
                let _ = write!(note, ", {} skipped", stage.skipped);
            }
            if stage.name == "race windows" {
                let _ = write!(
                    note,
                    ", forcing {} of the machine's {}",
                    self.windows.0, self.windows.1
                );
            }
            notes.push(note);
        }
        if let Some(seed) = self.seed.filter(|_| self.scenarios() > 1) {
            notes.push(format!(
                "in all: {} scenarios in {:.1} s, seed {seed}",
                self.scenarios(),
                self.seconds
            ));
        }
        if !self.lacking.is_empty() {
            notes.push(format!(
                "not tested, as the adapter does not declare them: {}",
                self.lacking.join(" ")
            ));
        }
        notes.extend(
            self.undecided
                .iter()
                .map(|reason| printable(&format!("not judged: {reason}"))),
        );
        notes
    }

    /// One page that needs no other file, with a lane for each thread and the machine's state.
    pub fn to_html(&self) -> String {
        self.render("report.html", include_str!("report.html"))
    }

    /// JUnit XML, with a test case for each finding.
    pub fn to_junit(&self) -> String {
        // The name makes the template engine escape, and HTML's escapes are also XML's.
        self.render("junit.html", include_str!("junit.xml"))
    }

    /// JSON: the format's `version`, the `conclusion`, and the fields of this type.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct File<'a> {
            version: u32,
            conclusion: Conclusion,
            #[serde(flatten)]
            summary: &'a Summary,
        }
        let file = File {
            version: FORMAT_VERSION,
            conclusion: self.conclusion(),
            summary: self,
        };
        serde_json::to_string_pretty(&file).expect("a summary is plain data")
    }

    fn render(&self, name: &str, template: &str) -> String {
        let findings: Vec<_> = self
            .findings
            .iter()
            .map(|finding| Shown::new(self, finding))
            .collect();
        let values = context! {
            target => printable(&self.target),
            profile => self.profile.as_str(),
            seconds => self.seconds,
            conclusion => Serde(self.conclusion()),
            verdict => self.verdict(),
            notes => Serde(self.notes()),
            rules => Serde(self.rules()),
            stale => Serde(self.stale_expectations()),
            findings => Serde(findings),
        };
        Environment::new()
            .render_named_str(name, template, values)
            .expect("the template is tested")
    }
}

/// What matters most comes last: coverage, known holes in a line each, failures, the verdict.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (full, brief): (Vec<_>, Vec<_>) = self
            .findings
            .iter()
            .partition(|finding| self.counts(finding) || self.scenarios() <= 1);
        let rules = self.rules();
        if !rules.is_empty() {
            let mut table = table();
            for row in rules.chunks(6) {
                table.add_row(
                    row.iter()
                        .map(|(rule, _, uses)| format!("{rule:<7}{uses:>6} ")),
                );
            }
            writeln!(
                f,
                "Passing scenarios that used each rule:\n{}\n",
                table.trim_fmt()
            )?;
        }
        self.notes()
            .iter()
            .try_for_each(|note| writeln!(f, "{note}"))?;
        for finding in brief {
            let Shown {
                standing, heading, ..
            } = Shown::new(self, finding);
            writeln!(f, "{standing} {heading}")?;
        }
        for finding in full {
            write!(f, "\n{}", Shown::new(self, finding).text)?;
        }
        write!(f, "\n{}", self.verdict())
    }
}
