//! What is measured, and how much of it.

use clap::{Args, ValueEnum};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Kind {
    Tiny,
    Fat,
    Nested,
    MedianTrip,
    SlowTrip,
    Handles,
    BackPressure,
    HandOff,
    FewPriorities,
    ManyPriorities,
    Timers,
    Lateness,
    Work1us,
    Work10us,
    Work1ms,
    Lifecycle,
    Idle,
    Trickle,
    MemoryQueued,
    MemoryAfter,
}

#[derive(Clone, Copy, Args)]
pub struct Load {
    pub submitters: usize,
    pub workers: usize,
    pub tasks: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    MillionsPerSecond,
    Percent,
    Micros,
    Bytes,
}

impl Unit {
    pub fn more_is_better(self) -> bool {
        matches!(self, Self::MillionsPerSecond | Self::Percent)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::MillionsPerSecond => "M/s",
            Self::Percent => "%",
            Self::Micros => "µs",
            Self::Bytes => "B",
        }
    }
}

/// The JVM is warmed up on the workload, so the allocator of a Rust contender is too.
pub fn needs_warm_up(kind: Kind) -> bool {
    use Kind::*;
    !matches!(
        kind,
        Lateness | Work1us | Work10us | Work1ms | Idle | Trickle | MemoryQueued | MemoryAfter
    )
}

pub struct Workload {
    pub name: String,
    pub kind: Kind,
    pub load: Load,
    pub unit: Unit,
}

pub fn all() -> Vec<Workload> {
    use Kind::*;
    use Unit::*;

    let grid = [1, 4, 16].map(|submitters| [1, 2, 8, 64].map(|workers| (submitters, workers)));
    let corners = [(1, 2), (4, 8)];
    let rate = MillionsPerSecond;
    #[rustfmt::skip]
    let table: [(_, _, &[_], _, _); _] = [
        ("tiny", Tiny, grid.as_flattened(), 500_000, rate),
        ("128-byte captures", Fat, &corners, 500_000, rate),
        ("tasks submit tasks", Nested, &[(1, 2), (1, 8)], 1 << 19, rate),
        ("round trip, median", MedianTrip, &[(1, 2)], 5_000, Micros),
        ("round trip, 99th percentile", SlowTrip, &[(1, 2)], 5_000, Micros),
        ("handles", Handles, &[(1, 2)], 100_000, rate),
        ("back-pressure", BackPressure, &corners, 500_000, rate),
        ("hand-off", HandOff, &[(1, 1), (4, 1)], 50_000, rate),
        ("8 priorities", FewPriorities, &[(1, 2)], 500_000, rate),
        ("distinct priorities", ManyPriorities, &[(1, 2)], 500_000, rate),
        ("100,000 timers", Timers, &[(1, 2)], 100_000, rate),
        ("1,000,000 timers", Timers, &[(1, 2)], 1_000_000, rate),
        ("timer lateness", Lateness, &[(1, 2)], 200, Micros),
        ("1 µs tasks, use of cores", Work1us, &[(1, 2)], 200_000, Percent),
        ("10 µs tasks, use of cores", Work10us, &[(1, 2)], 20_000, Percent),
        ("1 ms tasks, use of cores", Work1ms, &[(1, 2)], 200, Percent),
        ("create, run, terminate", Lifecycle, &[(1, 1)], 500, Micros),
        ("idle, CPU each ms", Idle, &[(1, 2)], 200, Micros),
        ("a task each ms, CPU", Trickle, &[(1, 2)], 200, Micros),
        ("memory a queued task", MemoryQueued, &[(1, 1)], 10_000_000, Bytes),
        ("memory a task afterwards", MemoryAfter, &[(1, 1)], 10_000_000, Bytes),
    ];
    let mut workloads = Vec::new();
    for (name, kind, shapes, tasks, unit) in table {
        for &(submitters, workers) in shapes {
            let name = match (shapes.len(), kind) {
                (1, _) => name.to_owned(),
                (_, HandOff) => format!("{name} {submitters}→any"),
                _ => format!("{name} {submitters}→{workers}"),
            };
            let load = Load {
                submitters,
                workers,
                tasks,
            };
            workloads.push(Workload {
                name,
                kind,
                load,
                unit,
            });
        }
    }
    workloads
}
