//! Holds a pool to the lengths of its times, though the machine has no clock.
//!
//! A time that runs out early breaks the machine's rule that `long` never does. One that runs out
//! late is a stall. So a timed scenario needs only to give one of the spans a length to suit.

use std::time::{Duration, Instant};

use super::protocol::Lengths;
use crate::spec::{Event, Span};

const TIMED_LONG_MS: u64 = 200;
/// The script goes on from an `expire` this long after the start, to take its last readings.
const ALMOST_LONG: Duration = Duration::from_millis(160);
/// Nothing is judged after this. The margin is for a pool whose timers are coarse.
const HORIZON: Duration = Duration::from_millis(180);

pub(super) struct Stopwatch {
    timed: Option<Span>,
    pub lengths: Lengths,
    /// Before the pool was built, and so before any of its times began.
    began: Instant,
    /// The index of the first event that came after the horizon.
    first_late: Option<usize>,
}

impl Stopwatch {
    pub fn start(timed: Option<Span>, patience: Duration) -> Self {
        let mut lengths = Lengths::USUAL;
        match timed {
            Some(Span::Long) => lengths.long_ms = TIMED_LONG_MS,
            Some(Span::Short) => lengths.short_ms += 2 * patience.as_millis() as u64,
            Some(Span::Zero) | None => {}
        }
        Self {
            timed,
            lengths,
            began: Instant::now(),
            first_late: None,
        }
    }

    /// The silence in which a short time runs out, if that is too long for the adapter to wait.
    pub fn slow_short(&self) -> Option<Duration> {
        (self.timed == Some(Span::Short)).then(|| self.lengths.of(Span::Short))
    }

    /// Whether there is still time to see a long time run out early.
    pub fn is_watching(&self) -> bool {
        self.timed == Some(Span::Long) && self.began.elapsed() < ALMOST_LONG
    }

    pub fn note_arrival(&mut self, index: usize) {
        if self.timed == Some(Span::Long) && self.began.elapsed() > HORIZON {
            self.first_late.get_or_insert(index);
        }
    }

    /// Ends the history before the events that may have come of a long time running out.
    pub fn cut(&self, events: &mut Vec<Event>) {
        // No history is without a call, and the first cannot be the pool's doing.
        let first_call = events
            .iter()
            .position(|event| matches!(event, Event::Call { .. }));
        if let Some((late, call)) = self.first_late.zip(first_call) {
            events.truncate(late.max(call + 1));
            events.push(Event::End);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::{Op, Thread};

    /// How many of three events are left, when those from `first_late` on come after the horizon.
    fn kept(timed: Span, first_late: usize) -> usize {
        let thread = Thread::Client(0);
        let call = Event::Call {
            thread,
            op: Op::Shutdown,
        };
        let exit = Event::ThreadExit { thread };
        let mut events = vec![call, exit.clone(), exit, Event::End];
        let mut stopwatch = Stopwatch::start(Some(timed), Duration::ZERO);
        for index in 0..3 {
            stopwatch.began = match index < first_late {
                true => Instant::now() + Duration::from_secs(3600),
                false => Instant::now() - 2 * HORIZON,
            };
            stopwatch.note_arrival(index);
        }
        stopwatch.cut(&mut events);
        assert_eq!(events.pop(), Some(Event::End));
        events.len()
    }

    #[test]
    fn a_timed_short_outlasts_the_patience_twice_over_and_a_timed_long_is_watched() {
        let [short, mut long, untimed] = [Some(Span::Short), Some(Span::Long), None]
            .map(|timed| Stopwatch::start(timed, Duration::from_millis(50)));
        assert_eq!(short.slow_short(), Some(Duration::from_millis(102)));
        assert_eq!((long.slow_short(), untimed.slow_short()), (None, None));
        assert!(!short.is_watching() && !untimed.is_watching());
        long.began = Instant::now() + Duration::from_secs(3600);
        assert!(long.is_watching());
        long.began = Instant::now() - HORIZON;
        assert!(!long.is_watching());
    }

    #[test]
    fn only_what_comes_before_a_long_time_can_be_up_is_judged() {
        assert_eq!(
            [0, 1, 2, 3].map(|late| kept(Span::Long, late)),
            [1, 1, 2, 3]
        );
        assert_eq!(kept(Span::Short, 0), 3);
    }
}
