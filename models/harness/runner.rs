//! Runs one model under one checker. A process does this once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Instant;

use poolspec::Stats;
use poolspec::spec::{Event, History, Thread};

use super::checkers::THREADS;
use super::ledger::{self, Fact, ledger};
use super::refinement::Refinement;
use super::rest::{self, EARLY_TIMEOUTS, Rest};
use super::runtime::{self, runtime};
use super::{Model, options, report};

/// How a race ended: the facts in a fixed order, the queue and the figures.
pub type Outcome = (Vec<u32>, Vec<u32>, Option<Figures>);
type Figures = (poolspec::RunState, [usize; 5], [u64; 2]);

#[derive(Default)]
struct Run {
    model: Option<fn()>,
    /// The branches that the model is about, and whether some execution has reached each.
    branches: BTreeMap<&'static str, bool>,
    facts: HashMap<Fact, u32>,
    outcomes: HashSet<Outcome>,
    refinement: Option<Refinement>,
    unjudged: usize,
}

static RUN: LazyLock<Mutex<Run>> = LazyLock::new(Mutex::default);
static SEARCH: Mutex<String> = Mutex::new(String::new());
static EXECUTIONS: AtomicUsize = AtomicUsize::new(0);

fn run() -> MutexGuard<'static, Run> {
    RUN.lock().unwrap()
}

/// Names a branch that the model is about. The model fails unless some execution reaches it.
pub fn reached(branch: &'static str, here: bool) {
    *run().branches.entry(branch).or_default() |= here;
}

pub fn note_outcome(rest: &Rest) {
    let mut run = run();
    let mut number = |fact: &Fact| {
        let fresh = run.facts.len() as u32;
        *run.facts.entry(fact.clone()).or_insert(fresh)
    };
    let mut facts: Vec<_> = rest.facts.iter().map(&mut number).collect();
    facts.sort_unstable();
    let figures = rest
        .figures
        .as_ref()
        .map(|it: &Stats| rest::all_figures(it));
    run.outcomes.insert((facts, rest.queue.clone(), figures));
}

/// Spells an outcome out.
#[cfg(feature = "loom")]
pub fn describe((facts, queue, figures): &Outcome) -> String {
    let run = run();
    let fact = |number| run.facts.iter().find(|it| it.1 == number).map(|it| it.0);
    let facts: Vec<_> = facts.iter().filter_map(fact).collect();
    format!("{facts:?}, queue {queue:?}, {figures:?}")
}

pub fn position() -> String {
    let executions = EXECUTIONS.load(SeqCst);
    format!("{}, execution {executions}", SEARCH.lock().unwrap())
}

/// Runs `search` under this name, and gives the outcomes that it found.
pub fn search<T>(name: &str, search: impl FnOnce() -> T) -> (T, HashSet<Outcome>) {
    name.clone_into(&mut SEARCH.lock().unwrap());
    EXECUTIONS.store(0, SeqCst);
    let result = search();
    (result, mem::take(&mut run().outcomes))
}

/// Calls `search` for each choice of the timed waits that expire early.
#[cfg(feature = "loom")]
pub fn each_timing(model: &Model, mut search: impl FnMut()) {
    for early in 0..1 << model.early_timeouts {
        EARLY_TIMEOUTS.store(early, SeqCst);
        search();
    }
}

pub fn execute() {
    EXECUTIONS.fetch_add(1, SeqCst);
    runtime().begin_execution();
    ledger::introduce(Thread::Client);
    let model = run().model.expect("a model is being run");
    model();
    rest::tear_down();
    let mut ledger = mem::take(&mut *ledger());
    ledger.events.push(Event::End);
    let mut run = run();
    run.unjudged += usize::from(ledger.beyond_the_machine);
    if let (Some(header), Some(refinement)) = (ledger.header, &mut run.refinement)
        && !ledger.beyond_the_machine
        && refinement.takes(EXECUTIONS.load(SeqCst))
    {
        let events = ledger.events;
        refinement.add(History { header, events }, ledger.steps, position);
    }
}

/// Runs the searches, each of which gives a line of figures, and prints one line for the model.
pub fn check(model: &Model, searches: impl FnOnce() -> Vec<String>, must_reach: bool) {
    run().model = Some(model.run);
    run().refinement = Some(Refinement::start(model.wide));
    let mut figures = searches();
    let Run {
        refinement,
        unjudged,
        branches,
        ..
    } = mem::take(&mut *run());
    let histories = refinement.map(Refinement::finish).unwrap_or_default();
    figures.push(match unjudged {
        0 => histories,
        _ => "its calls are beyond the machine".to_owned(),
    });
    let missed: Vec<_> = branches.iter().filter(|it| !it.1).map(|it| it.0).collect();
    if branches.is_empty() || (must_reach && !missed.is_empty()) {
        let cause = format!(
            "the model names {} branches and never reaches {missed:?}",
            branches.len()
        );
        report::fail("the end of the search", cause, &[], &[]);
    }
    println!("{}", figures.join(" | "));
}

/// Gives the early time-outs of a random search, which takes each choice in turn.
fn next_timing(model_timeouts: u32) {
    let turn = EXECUTIONS.load(SeqCst) as u64;
    EARLY_TIMEOUTS.store(turn % (1 << model_timeouts), SeqCst);
}

fn timed(name: &str, executions: usize, run: impl FnOnce()) -> (String, HashSet<Outcome>) {
    let start = Instant::now();
    let ((), outcomes) = search(name, run);
    assert_eq!(
        EXECUTIONS.load(SeqCst),
        executions,
        "the search was cut short"
    );
    let seconds = start.elapsed().as_secs_f64();
    (
        format!("{name}: {executions} executions, {seconds:.2} s"),
        outcomes,
    )
}

pub fn on_threads(model: &Model) {
    let rounds = if options().deep { 2_000 } else { 24 };
    let rounds_on_threads = || {
        runtime::select(&THREADS);
        for _ in 0..rounds {
            next_timing(model.early_timeouts);
            execute();
        }
    };
    check(
        model,
        || vec![timed("real threads", rounds, rounds_on_threads).0],
        false,
    );
}

#[cfg(feature = "shuttle")]
pub fn on_shuttle(model: &Model) {
    let figures = || {
        shuttle_searches(model, options().schedules)
            .map(|it| it.0)
            .to_vec()
    };
    check(model, figures, model.wide);
}

/// Half of the schedules are random, and half are PCT's, with up to 4 changes of priority.
#[cfg(feature = "shuttle")]
pub fn shuttle_searches(model: &Model, schedules: usize) -> [(String, HashSet<Outcome>); 2] {
    use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};

    runtime::select(&super::checkers::SHUTTLE);
    let (seed, half, timeouts) = (options().seed, schedules.div_ceil(2), model.early_timeouts);
    let run = |name, scheduler: Box<dyn Scheduler + Send>| {
        let mut config = shuttle::Config::new();
        config.failure_persistence = shuttle::FailurePersistence::None;
        let runner = shuttle::Runner::new(scheduler, config);
        timed(name, half, || {
            runner.run(move || {
                next_timing(timeouts);
                execute();
            });
        })
    };
    [
        run(
            "random",
            Box::new(RandomScheduler::new_from_seed(seed, half)),
        ),
        run("PCT", Box::new(PctScheduler::new_from_seed(seed, 5, half))),
    ]
}
