//! Puts first a few items that between them have all the features that any item has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashSet};

/// A feature of a lower rank outweighs any number of those of a higher one.
const RANKS: usize = 3;

/// A rank and a hash.
type Feature = (usize, u64);

pub(super) struct Cover<T> {
    items: Vec<(Vec<Feature>, Option<T>)>,
    offered: FxHashSet<u64>,
}

impl<T> Default for Cover<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            offered: FxHashSet::default(),
        }
    }
}

impl<T> Cover<T> {
    /// Keeps the item, unless an earlier one has the same features.
    pub fn offer<F: Hash>(
        &mut self,
        features: impl Iterator<Item = (usize, F)>,
        item: impl FnOnce() -> T,
    ) {
        let hashed = features.map(|(rank, feature)| (rank, FxBuildHasher.hash_one(feature)));
        let mut features: Vec<Feature> = hashed.collect();
        features.sort_unstable();
        features.dedup();
        if self.offered.insert(FxBuildHasher.hash_one(&features)) {
            self.items.push((features, Some(item())));
        }
    }

    /// Each item, with the number of features that no item before it has. The choice is greedy.
    pub fn order(mut self) -> impl Iterator<Item = (T, usize)> {
        let mut covered = FxHashSet::<Feature>::default();
        let unknown = |index| ([usize::MAX; RANKS], Reverse(index));
        let mut best: BinaryHeap<_> = (0..self.items.len()).map(unknown).collect();
        std::iter::from_fn(move || {
            // A gain only falls, so an item whose gain is up to date at the top is the best.
            loop {
                let (claimed, Reverse(index)) = best.pop()?;
                let (features, item) = &mut self.items[index];
                features.retain(|feature| !covered.contains(feature));
                let mut gain = [0; RANKS];
                features.iter().for_each(|&(rank, _)| gain[rank] += 1);
                if gain == claimed {
                    covered.extend(features.iter());
                    return item.take().map(|item| (item, features.len()));
                }
                best.push((gain, Reverse(index)));
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weightiest_gain_goes_first_and_twins_are_dropped() {
        let mut cover = Cover::default();
        for (name, features) in [
            ("part", &[(1, 'a'), (1, 'b')][..]),
            ("many", &[(1, 'a'), (1, 'b'), (1, 'c')]),
            ("twin", &[(1, 'c'), (1, 'b'), (1, 'a')]),
            ("weighty", &[(0, 'd'), (1, 'c')]),
        ] {
            cover.offer(features.iter().copied(), || name);
        }
        let order: Vec<_> = cover.order().collect();
        assert_eq!(order, [("weighty", 2), ("part", 2), ("many", 0)]);
    }
}
