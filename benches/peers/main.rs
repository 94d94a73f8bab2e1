//! Runs poolspec and its peers in turn on the same work. See `docs/performance.md`.

mod measure;
mod pools;
mod report;
mod workloads;

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use clap::{Parser, Subcommand};

use report::{Row, Samples};
use workloads::{Kind, Load, Workload};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OURS: &str = "poolspec";
const JDK: &str = "JDK";
/// Shown for scale. They are not pools, so no ratio is taken against them.
const LIMITS: [&str; 2] = ["channel", "inline"];

#[derive(Parser)]
struct Options {
    /// Run only the workloads whose name contains one of these.
    filters: Vec<String>,
    /// Who takes part.
    #[arg(long, value_delimiter = ',')]
    #[arg(default_value = "poolspec,JDK,rayon,tokio,threadpool,rusty_pool,\
                           scheduled-thread-pool,channel,inline")]
    contenders: Vec<String>,
    /// Samples for each contender and workload.
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Multiply the number of tasks by this.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The JVM to run the JDK's executor on.
    #[arg(long, default_value = "java")]
    java: PathBuf,
    /// Draw the ratios in this SVG file.
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Passed by `cargo bench`. Under `cargo test` nothing is measured.
    #[arg(long, hide = true)]
    bench: bool,
    #[command(subcommand)]
    sample: Option<Sample>,
}

#[derive(Subcommand)]
enum Sample {
    /// Take one sample in this process and print it.
    Sample {
        contender: String,
        kind: Kind,
        #[command(flatten)]
        load: Load,
    },
}

/// One JVM serves every sample, so that its compiler stays warm.
struct Jvm(ChildStdin, BufReader<ChildStdout>);

impl Jvm {
    fn start(java: &PathBuf) -> Result<Self> {
        let mut child = Command::new(java)
            .args([
                "-XX:+UseParallelGC",
                "-Xms2g",
                "-Xmx2g",
                "-XX:+AlwaysPreTouch",
            ])
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/benches/peers/Jdk.java"
            ))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot run {}: {error}", java.display()))?;
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let mut jvm = Self(input, BufReader::new(output));
        eprintln!("JDK {}", jvm.answer()?);
        Ok(jvm)
    }

    fn ask(&mut self, request: &[String]) -> Result<String> {
        writeln!(self.0, "{}", request.join(" "))?;
        self.answer()
    }

    fn answer(&mut self) -> Result<String> {
        let line = (&mut self.1).lines().next().ok_or("the JVM has ended")?;
        Ok(line?)
    }
}

fn sample_in_child(contender: &str, request: &[String]) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    let command = command.args(["sample", contender]).args(request);
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{contender} failed on {request:?}").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn run(workload: Workload, options: &Options, jvm: &mut Option<Jvm>) -> Result<Row> {
    let Load {
        submitters,
        workers,
        tasks,
    } = workload.load;
    let tasks = match workload.kind {
        Kind::Nested => ((tasks as f64 * options.scale) as u64).next_power_of_two(),
        _ => (tasks as f64 * options.scale / 2.0).ceil() as u64 * 2,
    };
    let request = format!("{:?} {submitters} {workers} {tasks}", workload.kind);
    let request: Vec<_> = request.split(' ').map(String::from).collect();
    let mut values = vec![Vec::new(); options.contenders.len()];
    if let Some(jvm) = jvm {
        (0..2).try_for_each(|_warm_up| jvm.ask(&request).map(drop))?;
    }
    // Memory does not vary from run to run, and takes long to measure.
    let is_memory = workload.unit == workloads::Unit::Bytes;
    for _ in 0..if is_memory { 1 } else { options.rounds } {
        for (contender, values) in options.contenders.iter().zip(&mut values) {
            let answer = match jvm {
                Some(jvm) if contender == JDK => jvm.ask(&request)?,
                _ => sample_in_child(contender, &request)?,
            };
            if !answer.is_empty() {
                values.push(answer.parse()?);
            }
        }
    }
    values.iter_mut().for_each(|it| it.sort_by(f64::total_cmp));
    let samples = (options.contenders.iter().cloned().zip(values))
        .filter(|(_, values)| !values.is_empty())
        .map(|(contender, values)| Samples { contender, values })
        .collect();
    Ok(Row { workload, samples })
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(Sample::Sample {
        contender,
        kind,
        load,
    }) = options.sample
    {
        if workloads::needs_warm_up(kind) {
            measure::sample(&contender, kind, load);
        }
        measure::sample(&contender, kind, load).inspect(|value| print!("{value}"));
        return Ok(());
    }
    if !options.bench {
        return Ok(());
    }
    let with_jdk = options.contenders.iter().any(|name| name == JDK);
    let mut jvm = with_jdk.then(|| Jvm::start(&options.java)).transpose()?;
    let wanted = |workload: &Workload| {
        let mut filters = options.filters.iter();
        options.filters.is_empty() || filters.any(|part| workload.name.contains(part))
    };
    report::print_header(&options.contenders);
    let mut rows = Vec::new();
    for workload in workloads::all().into_iter().filter(wanted) {
        let row = run(workload, &options, &mut jvm)?;
        row.print(&options.contenders);
        rows.push(row);
    }
    report::print_summary(&rows);
    if let Some(path) = options.chart {
        std::fs::write(path, report::chart(&rows))?;
    }
    Ok(())
}
