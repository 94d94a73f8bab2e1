//! What calls that overlap say about a size.

use std::collections::BTreeMap;

/// The values that one size may have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Size {
    /// Set by calls that have returned, oldest first, and not surely overwritten.
    set: Vec<u32>,
    /// By client: the value being set, and how many of `set` it will overwrite.
    setting: BTreeMap<u32, (u32, usize)>,
    highest_set: u32,
}

impl Size {
    pub fn new(value: u32) -> Self {
        Self {
            set: vec![value],
            setting: BTreeMap::new(),
            highest_set: value,
        }
    }

    pub fn begin(&mut self, client: u32, value: u32) {
        self.setting.insert(client, (value, self.set.len()));
    }

    pub fn end(&mut self, client: u32, succeeded: bool) {
        if let Some((value, overwritten)) = self.setting.remove(&client).filter(|_| succeeded) {
            self.set.drain(..overwritten);
            self.set.push(value);
            self.highest_set = self.highest_set.max(value);
            for (_, older) in self.setting.values_mut() {
                *older = older.saturating_sub(overwritten);
            }
        }
    }

    fn values(&self) -> impl Iterator<Item = u32> {
        self.set
            .iter()
            .copied()
            .chain(self.setting.values().map(|&(value, _)| value))
    }

    pub fn least(&self) -> u32 {
        self.values().min().unwrap_or_default()
    }

    pub fn most(&self) -> u32 {
        self.values().max().unwrap_or_default()
    }

    /// The most that it has ever been.
    pub fn peak(&self) -> u32 {
        self.highest_set.max(self.most())
    }
}
