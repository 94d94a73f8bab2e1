//! What `conform`, `replay` and `check` share: the target, the profile and the reports.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use poolspec::oracle::{Conclusion, Oracle, Summary, Target, kill_adapters_and_exit};
use poolspec::spec::{History, Profile};

use super::{Exit, Result, in_file, profile_parser};

/// The status of a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Embedded {
    /// This crate's executor
    #[default]
    #[value(name = "self")]
    ThisCrate,
    /// java.util.concurrent.ThreadPoolExecutor, on the java of PATH
    Jdk,
    /// concurrent.futures.ThreadPoolExecutor, on the python3 of PATH
    Python,
}

/// Adds a tip for whoever gives an adapter's command in place of a target.
#[derive(Clone)]
struct EmbeddedParser;

impl TypedValueParser for EmbeddedParser {
    type Value = Embedded;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> std::result::Result<Embedded, clap::Error> {
        EnumValueParser::new()
            .parse_ref(command, arg, value)
            .map_err(|mut error| {
                let tip = "for an adapter of your own, put its command after --".into();
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip]));
                error
            })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let targets = Embedded::value_variants().iter();
        Some(Box::new(targets.filter_map(ValueEnum::to_possible_value)))
    }
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The pool to judge [default: self]
    // A list, so that the first word of a command that lacks its `--` gets the tip.
    #[arg(ignore_case = true, value_parser = EmbeddedParser)]
    target: Vec<Embedded>,
    /// Any other adapter, and its arguments
    #[arg(last = true, conflicts_with = "target")]
    command: Vec<OsString>,
    /// How long a pool must do nothing before that counts as a stall
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = time)]
    patience: Duration,
    /// How long the adapter may take to start, or to answer
    #[arg(long, default_value = "20s", value_name = "TIME", value_parser = time)]
    timeout: Duration,
}

/// Parses a length of time such as `30s` or `5min`.
pub fn time(text: &str) -> std::result::Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    match humantime::parse_duration(text).map_err(|error| error.to_string())? {
        time if time.is_zero() || time > YEAR => {
            Err("it must be above zero and at most a year".into())
        }
        time => Ok(time),
    }
}

impl TargetArgs {
    pub fn oracle(&self, profile: Profile) -> Result<Oracle> {
        ctrlc::set_handler(|| kill_adapters_and_exit(INTERRUPTED))?;
        let embedded = match self.target[..] {
            [] => Embedded::default(),
            [one] => one,
            _ => return Err("name one target".into()),
        };
        let target = match (self.command.split_first(), embedded) {
            (Some((program, arguments)), _) => Target::command(program, arguments),
            (None, Embedded::ThisCrate) => Target::this_crate(),
            (None, Embedded::Jdk) => Target::jdk(),
            (None, Embedded::Python) => Target::python(),
        };
        Ok(Oracle {
            profile,
            patience: self.patience,
            timeout: self.timeout,
            ..Oracle::new(target)
        })
    }
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The standard to hold the pool to
    #[arg(long, default_value_t, value_parser = profile_parser(Profile::ALL))]
    pub profile: Profile,
    /// Write a page with a lane for each thread and the machine's state at each step
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl ReportArgs {
    /// Prints the summary, and writes the files that were asked for.
    pub fn finish(&self, summary: &Summary) -> Result<Exit> {
        print(format_args!("{summary}\n"))?;
        type Render = fn(&Summary) -> String;
        let formats: [(_, Render); 3] = [
            (&self.html, Summary::to_html),
            (&self.json, Summary::to_json),
            (&self.junit, Summary::to_junit),
        ];
        for (path, render) in formats {
            path.iter()
                .try_for_each(|path| write(path, render(summary)))?;
        }
        Ok(match summary.conclusion() {
            Conclusion::Holds => Exit::Holds,
            Conclusion::Violation => Exit::Violation,
            Conclusion::Undecided => Exit::Undecided,
        })
    }
}

/// Prints to standard output. A reader that has seen enough is no error.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    match write!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a file, and makes its folder if need be.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, contents))
        .map_err(|error| in_file(path, error))
}

pub fn write_history(path: &Path, history: &History) -> Result<()> {
    let mut lines = Vec::new();
    history.write(&mut lines)?;
    write(path, lines)
}
