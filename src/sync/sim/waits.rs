use crate::sync::Time;

/// Which threads are parked, and the virtual clock that their deadlines are on.
///
/// This is plain data with no threads of its own. Threads are numbered from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Waits {
    now: Time,
    /// The lowest bit says whether the next timed wait expires at once.
    early: u64,
    threads: Vec<Waiter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Waiter {
    unparked: bool,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State {
    Running,
    Parked { deadline: Time },
    Resting { until: Time },
    Finished,
}

impl Waits {
    /// Adds a running thread and gives its number.
    pub fn add_thread(&mut self) -> usize {
        self.threads.push(Waiter {
            unparked: false,
            state: State::Running,
        });
        self.threads.len() - 1
    }

    /// The time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Moves the clock to `time`, unless that is in the past.
    pub fn advance(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    /// Makes the n-th timed wait from now expire at once if bit n of `waits` is set.
    pub fn expire_early(&mut self, waits: u64) {
        self.early = waits;
    }

    /// `thread` starts to wait for an unpark or for `deadline`.
    pub fn park(&mut self, thread: usize, deadline: Time) {
        if self.now < deadline && deadline < Time::NEVER {
            if self.early & 1 == 1 {
                self.now = deadline;
            }
            self.early >>= 1;
        }
        self.threads[thread].state = State::Parked { deadline };
    }

    /// Ends the current park of `thread`, or else its next one.
    pub fn unpark(&mut self, thread: usize) {
        let waiter = &mut self.threads[thread];
        waiter.unparked = waiter.state != State::Finished;
    }

    /// `thread` starts to wait until no other can run and no deadline up to `until` is left.
    pub fn rest(&mut self, thread: usize, until: Time) {
        self.threads[thread].state = State::Resting { until };
    }

    /// `thread` has ended.
    pub fn finish(&mut self, thread: usize) {
        self.threads[thread] = Waiter {
            unparked: false,
            state: State::Finished,
        };
    }

    /// Whether `thread` is running, or its wait is over.
    pub fn can_run(&self, thread: usize) -> bool {
        let Waiter { unparked, state } = self.threads[thread];
        match state {
            State::Running => true,
            State::Parked { deadline } => unparked || self.now >= deadline,
            State::Resting { .. } | State::Finished => false,
        }
    }

    /// `thread` returns from its park.
    pub fn resume(&mut self, thread: usize) {
        let waiter = &mut self.threads[thread];
        waiter.unparked = false;
        waiter.state = State::Running;
    }

    /// The earliest deadline of a parked thread, and that thread.
    pub fn next_deadline(&self) -> Option<(Time, usize)> {
        let deadline = |(thread, waiter): (usize, &Waiter)| match waiter.state {
            State::Parked { deadline } if deadline < Time::NEVER => Some((deadline, thread)),
            _ => None,
        };
        self.threads.iter().enumerate().filter_map(deadline).min()
    }

    /// If no thread can run, lets time pass until one can. Returns false on a deadlock.
    #[must_use]
    pub fn pass_idle_time(&mut self) -> bool {
        if (0..self.threads.len()).any(|thread| self.can_run(thread)) {
            return true;
        }
        let resting = |(thread, waiter): (usize, &Waiter)| match waiter.state {
            State::Resting { until } => Some((until, thread)),
            _ => None,
        };
        let resting = self.threads.iter().enumerate().find_map(resting);
        let limit = resting.map_or(Time::NEVER, |(until, _)| until);
        match (self.next_deadline(), resting) {
            (Some((deadline, _)), _) if deadline <= limit => self.advance(deadline),
            (_, Some((until, thread))) => {
                self.advance(until);
                self.threads[thread].state = State::Running;
            }
            _ => return self.threads.iter().all(|w| w.state == State::Finished),
        }
        true
    }
}
