//! The workers that have no task.
//!
//! An idle worker is *searching*, which means that it will look at the store again before it
//! sleeps, or *asleep* on the list. A submitter wakes a sleeper only if nobody is searching, so a
//! busy pool makes no system calls.
//!
//! No wake-up is lost (QUE-5). A submitter adds its task and then reads the census; a worker
//! changes the census and then looks at the store. So for each task one of these holds:
//! - The submitter saw no searcher and a sleeper, and turned one into a searcher.
//! - It saw a searcher. The last searcher to stop either goes to sleep, and looks once more after
//!   enlisting, or leaves, and wakes a sleeper if tasks remain.
//! - It saw neither. Every worker is busy, and looks before it sleeps.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::sync::{Atomic, Backend, Mutex, Waiter};
use crate::task::Job;

/// A worker on the list. Its mail is a task handed to it, or `None` for "look again".
pub(super) type Sleeper<B> = Arc<Waiter<B, Option<Job>>>;

/// Which sleeper to wake.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    Newest,
    Oldest,
}

/// A worker's memory of the last alert that it heeded.
#[derive(Default, Hash)]
pub(crate) struct Listener(u64);

/// The census counts searchers in its high half and sleepers in its low half.
const SEARCHER: u64 = 1 << 32;
const SLEEPER: u64 = 1;

pub(super) struct Idle<B: Backend> {
    census: CachePadded<B::AtomicU64>,
    list: CachePadded<B::Mutex<List<B>>>,
}

struct List<B: Backend> {
    sleepers: VecDeque<Sleeper<B>>,
    /// Counts the times that the pool's state or settings changed. This stands in for the JDK's
    /// interrupt of idle workers: nobody falls asleep on a decision older than the last alert.
    alerts: u64,
}

impl<B: Backend> Hash for List<B> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { sleepers, alerts } = self;
        (sleepers, alerts).hash(hasher);
    }
}

impl<B: Backend> Idle<B> {
    pub fn new() -> Self {
        Self {
            census: CachePadded::new(Atomic::new(0)),
            list: CachePadded::new(Mutex::comparable(List {
                sleepers: VecDeque::new(),
                alerts: 0,
            })),
        }
    }

    pub fn start_searching(&self) {
        self.census.fetch_add(SEARCHER);
    }

    /// Says whether that leaves sleepers with nobody searching.
    #[must_use]
    pub fn stop_searching(&self) -> bool {
        all_asleep(self.census.fetch_sub(SEARCHER) - SEARCHER)
    }

    /// Puts a searcher on the list, unless there has been an alert that it has not heeded.
    pub fn lie_down(&self, listener: &mut Listener) -> Option<Sleeper<B>> {
        let sleeper = Waiter::current();
        let mut list = self.list.lock();
        if listener.0 != list.alerts {
            listener.0 = list.alerts;
            return None;
        }
        list.sleepers.push_back(Arc::clone(&sleeper));
        self.census.fetch_sub(SEARCHER - SLEEPER);
        Some(sleeper)
    }

    /// Turns a sleeper that has had no mail back into a searcher. If someone has just done so,
    /// gives their mail.
    pub fn get_up(&self, sleeper: &Sleeper<B>) -> Option<Option<Job>> {
        let mut list = self.list.lock();
        if sleeper.leave(&mut list.sleepers) {
            self.census.fetch_add(SEARCHER - SLEEPER);
            return None;
        }
        sleeper.collect()
    }

    /// Makes sure that some idle worker, if there is any, will look at the store.
    #[inline]
    pub fn ensure_searcher(&self) {
        if all_asleep(self.census.load()) {
            _ = self.call(Pick::Newest, None);
        }
    }

    /// Wakes one sleeper with `mail`, or gives the mail back if there is none (QUE-3, QUE-4).
    pub fn call(&self, pick: Pick, mail: Option<Job>) -> Result<(), Option<Job>> {
        let sleeper = self.rouse(&mut self.list.lock(), pick, mail)?;
        sleeper.unpark();
        Ok(())
    }

    /// Wakes up to `most` sleepers, and keeps every worker from sleeping until it has looked at
    /// the pool again.
    pub fn alert(&self, most: usize) {
        let roused: Vec<_> = {
            let mut list = self.list.lock();
            list.alerts += 1;
            let rouse = |_| self.rouse(&mut list, Pick::Newest, None).ok();
            (0..most).map_while(rouse).collect()
        };
        roused.iter().for_each(|sleeper| sleeper.unpark());
    }

    fn rouse(
        &self,
        list: &mut List<B>,
        pick: Pick,
        mail: Option<Job>,
    ) -> Result<Sleeper<B>, Option<Job>> {
        let picked = match pick {
            Pick::Newest => list.sleepers.pop_back(),
            Pick::Oldest => list.sleepers.pop_front(),
        };
        let Some(sleeper) = picked else {
            return Err(mail);
        };
        self.census.fetch_add(SEARCHER - SLEEPER);
        sleeper.post(mail);
        Ok(sleeper)
    }
}

#[inline]
fn all_asleep(census: u64) -> bool {
    (SLEEPER..SEARCHER).contains(&census)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sync::Std;

    #[test]
    fn the_census_follows_each_worker() {
        let (idle, mut listener) = (Idle::<Std>::new(), Listener::default());
        let [first, second] = [(); 2].map(|()| {
            idle.start_searching();
            idle.lie_down(&mut listener).unwrap()
        });
        assert_eq!(Atomic::load(&*idle.census), 2 * SLEEPER);

        // One searcher is enough, however many tasks come.
        (0..2).for_each(|_| idle.ensure_searcher());
        assert!(second.collect().is_some() && first.collect().is_none());
        assert!(idle.stop_searching());

        assert!(idle.get_up(&first).is_none());
        assert!(!idle.stop_searching());
        assert_eq!(Atomic::load(&*idle.census), 0);
    }
}
