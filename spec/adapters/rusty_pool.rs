//! An adapter for the `rusty_pool` crate.
//!
//! ```text
//! cargo build --example rusty_pool
//! poolspec conform --profile guarantees -- target/debug/examples/rusty_pool
//! ```

use poolspec::oracle::{Hello, Probe, Subject, Target};
use poolspec::spec::{Config, Op, Outcome, Status};

struct Adapter {
    pool: rusty_pool::ThreadPool,
    probe: Probe,
}

impl Adapter {
    fn new(config: &Config, probe: Probe) -> Self {
        let (core, max) = (config.core as usize, config.max as usize);
        let pool = rusty_pool::ThreadPool::new(core, max, probe.duration(config.keep_alive));
        Self { pool, probe }
    }
}

impl Subject for Adapter {
    fn call(&self, op: Op) -> Outcome {
        match op {
            Op::Execute(task) => {
                let probe = self.probe.clone();
                let body = move || Probe::fail_unless(probe.run(task.id, || None));
                self.pool
                    .try_execute(body)
                    .map_or(Status::Rejected, |()| Status::Ok)
                    .into()
            }
            _ => unreachable!("{op} is not declared"),
        }
    }
}

fn main() -> std::io::Result<()> {
    let hello = Hello::new(
        "rusty_pool",
        "execute clients elastic timed task:gated task:fails task:calls",
        &[],
    );
    Target::in_process(hello, Adapter::new).serve()
}
