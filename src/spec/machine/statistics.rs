//! Statistics and the other calls that only read.
//!
//! A pool adds up its workers' counters one by one while they change. So a statistic may be anything
//! from the least to the most that such a scan could give, and is exact if nothing moves meanwhile.

use std::sync::Arc;

use super::{Effect, Machine, Pc, Pool, Repair, Reply, RunState, Turn};
use crate::spec::Rule::{Cfg1, Cfg4, Cfg5, Life2, Que1, Stat1, Stat2};
use crate::spec::{Op, Span, Status};

/// Something that the pool counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tally {
    Registered,
    /// From its registration until this, a worker may pass for active.
    Booted,
    Began,
    Completed,
    Ended,
    Queued,
    Unqueued,
}

/// How often each [`Tally`] has been counted.
pub(crate) type Counts = [i32; 7];

/// Counters that only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tallies {
    pub counts: Counts,
    /// The least and the most that the largest pool size can be.
    largest: (u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sum {
    Active,
    Completed,
    Queued,
    Total,
}

impl Sum {
    /// What has been added to it and taken from it: surely, and possibly.
    fn flows(self, tallies: &Tallies) -> [(i32, i32); 2] {
        let [
            registered,
            booted,
            began,
            completed,
            ended,
            queued,
            unqueued,
        ] = tallies.counts;
        match self {
            Self::Active => [(began, ended), (began + registered, ended + booted)],
            Self::Completed => [(completed, 0); 2],
            Self::Queued => [(queued, unqueued); 2],
            Self::Total => {
                let (added, taken) = (completed + began + queued, ended + unqueued);
                [(added, taken), (added + registered, taken + booted)]
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ask {
    IsShutdown,
    IsTerminating,
    IsTerminated,
    HasKeepAlive(Span),
    CoreTimeout,
    Misuse,
    CoreSize,
    MaxSize,
    PoolSize,
    Largest,
    Queue,
    /// With what had surely been added, and possibly been taken, when the call began.
    Sum {
        sum: Sum,
        added: i32,
        taken: i32,
    },
}

impl Ask {
    pub(super) fn begin(op: &Op, pool: &Pool) -> Self {
        let sum = match op {
            Op::IsShutdown => return Self::IsShutdown,
            Op::IsTerminated => return Self::IsTerminated,
            Op::IsTerminating => return Self::IsTerminating,
            Op::HasKeepAlive { keep_alive } => return Self::HasKeepAlive(*keep_alive),
            Op::CoreTimeout => return Self::CoreTimeout,
            Op::Misuse { .. } => return Self::Misuse,
            Op::CoreSize => return Self::CoreSize,
            Op::MaxSize => return Self::MaxSize,
            Op::PoolSize => return Self::PoolSize,
            Op::Largest => return Self::Largest,
            Op::Queue => return Self::Queue,
            Op::Active => Sum::Active,
            Op::Completed => Sum::Completed,
            Op::Queued => Sum::Queued,
            Op::Total => Sum::Total,
            _ => unreachable!("{op} does more than read"),
        };
        let [(added, _), (_, taken)] = sum.flows(&pool.tallies);
        Self::Sum { sum, added, taken }
    }
}

pub(super) const fn needs_tallies(op: &Op) -> bool {
    matches!(
        op,
        Op::Largest | Op::Active | Op::Completed | Op::Queued | Op::Total
    )
}

impl Pool {
    /// The least and the most that the pool size can be given as.
    pub fn size(&self, machine: &Machine) -> (u32, u32) {
        let counted = self.registered.min(self.ctl.count);
        let uncounted = machine.repairs.may_omit(Repair::CountedSize);
        let most = if uncounted && self.ctl.state < RunState::Tidying {
            self.registered
        } else {
            counted
        };
        (self.registered - self.leaving, most)
    }

    /// Counts a write that has just been made, when the queue had `queued` tasks.
    pub(super) fn tally(&mut self, machine: &Machine, effect: Effect, queued: usize) {
        let (tally, amount) = match effect {
            Effect::Register
            | Effect::Spawn {
                registered: false, ..
            } => {
                let (size, largest) = (self.size(machine), self.tallies.largest);
                self.tallies.largest = (largest.0.max(size.0), largest.1.max(size.1));
                (Tally::Registered, 1)
            }
            Effect::RollBack {
                registered: true, ..
            } => (Tally::Booted, 1),
            Effect::Insert { .. } => (Tally::Queued, 1),
            Effect::Take(_) | Effect::Unqueue(..) => (Tally::Unqueued, 1),
            Effect::Drain { .. } => (Tally::Unqueued, queued as i32),
            Effect::Count(tally) => (tally, 1),
            _ => return,
        };
        self.tallies.counts[tally as usize] += amount;
    }
}

impl Turn<'_> {
    /// The write that counts something, if any call will read it.
    pub(super) fn count(&self, tally: Tally) -> Option<Effect> {
        self.machine.has_statistics.then_some(Effect::Count(tally))
    }

    pub(super) fn ask(&mut self, at: Ask) {
        let Pool {
            ctl,
            settings,
            tallies,
            ..
        } = *self.pool;
        let between = |(least, most)| Reply::Between(least, most);
        let (rule, reply) = match at {
            Ask::IsShutdown => (Life2, Reply::Bool(!ctl.is_running())),
            Ask::IsTerminated => (Life2, Reply::Bool(ctl.state == RunState::Terminated)),
            Ask::IsTerminating => (
                Life2,
                Reply::Bool(!ctl.is_running() && ctl.state != RunState::Terminated),
            ),
            Ask::HasKeepAlive(span) => (Cfg4, Reply::Bool(settings.keep_alive == span)),
            Ask::CoreTimeout => (Cfg5, Reply::Bool(settings.core_timeout)),
            Ask::Misuse => (Cfg1, Reply::Status(Status::Invalid)),
            Ask::CoreSize => (Cfg1, between((settings.core, settings.core))),
            Ask::MaxSize if self.machine.config.scheduled => {
                (Cfg1, between((settings.floor(), settings.max)))
            }
            Ask::MaxSize => (Cfg1, between((settings.max, settings.max))),
            Ask::PoolSize => (Stat1, between(self.pool.size(self.machine))),
            Ask::Largest => (Stat1, between(tallies.largest)),
            Ask::Queue => {
                let ordered = self.machine.config.queue.is_fifo();
                let tasks = Arc::new(self.shared.queued().collect());
                let next = Pc::Return(Que1, Reply::List { ordered });
                self.go(Que1, "reads the queue", next).next.list = Some(tasks);
                return;
            }
            Ask::Sum { sum, added, taken } => {
                let [(_, taken_by_now), (added_by_now, _)] = sum.flows(&tallies);
                let clamp = |number: i32| number.max(0).cast_unsigned();
                return self.reply(
                    Stat2,
                    between((clamp(added - taken_by_now), clamp(added_by_now - taken))),
                );
            }
        };
        self.go(rule, "reads the answer", Pc::Return(rule, reply));
    }
}
