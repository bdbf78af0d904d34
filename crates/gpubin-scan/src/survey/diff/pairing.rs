//! Finding each kernel of one target again in the other build.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::hash::Hash;

use hashbrown::{HashMap, HashSet};

use super::{Change, Diff, Entry, Measure};
use crate::survey::mangled;

struct Pairing<'a> {
    old: Vec<Entry<'a>>,
    new: Vec<Entry<'a>>,
    pairs: Vec<(Entry<'a>, Entry<'a>)>,
}

pub(super) fn compare<'a>(old: Vec<Entry<'a>>, new: Vec<Entry<'a>>, diff: &mut Diff<'a>) {
    let mut pairing = Pairing { old, new, pairs: Vec::new() };
    // One name can be in many libraries and objects, so the surest matches are made first.
    pairing.pair_in_step();
    let in_step = pairing.pairs.len();
    pairing.pair_by(|it| (it.name(), library(it), measures(it)));
    pairing.pair_by(|it| (it.name(), library(it)));
    pairing.pair_by(|it| (mangled::stable(it.name()), library(it), measures(it)));
    pairing.pair_by(|it| (mangled::stable(it.name()), library(it)));
    pairing.pair_by(|it| (mangled::stable(it.name()), measures(it)));
    pairing.pair_by(|it| mangled::stable(it.name()));
    pairing.drop_spare_copies();

    diff.unchanged += in_step;
    for &(old, new) in &pairing.pairs[in_step..] {
        let change = Change::Changed(old, new);
        let is_changed = Measure::ALL.into_iter().any(|measure| change.worsening(measure) != 0);
        #[cfg(feature = "disasm")]
        let is_changed = is_changed || super::instructions::differ(old, new);
        diff.unchanged += usize::from(!is_changed);
        diff.changes.extend(is_changed.then_some(change));
    }
    diff.changes.extend(pairing.old.into_iter().map(Change::Removed));
    diff.changes.extend(pairing.new.into_iter().map(Change::Added));
}

impl<'a> Pairing<'a> {
    /// Pairs the kernels that are the same and in the same place, which takes no table.
    fn pair_in_step(&mut self) {
        let (old, new) = (core::mem::take(&mut self.old), core::mem::take(&mut self.new));
        for index in 0..old.len().max(new.len()) {
            match (old.get(index), new.get(index)) {
                (Some(old), Some(new))
                    if (old.name(), old.resources()) == (new.name(), new.resources())
                        && old.code() == new.code() =>
                {
                    self.pairs.push((*old, *new));
                }
                (old, new) => {
                    self.old.extend(old);
                    self.new.extend(new);
                }
            }
        }
    }

    /// Pairs the kernels that have equal keys, in file order.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&Entry<'a>) -> K) {
        if self.old.is_empty() || self.new.is_empty() {
            return;
        }
        let mut waiting = HashMap::<K, VecDeque<usize>>::with_capacity(self.old.len());
        for (index, entry) in self.old.iter().enumerate() {
            waiting.entry(key(entry)).or_default().push_back(index);
        }
        let mut old: Vec<_> = self.old.drain(..).map(Some).collect();
        self.new.retain(|new| {
            let index = waiting.get_mut(&key(new)).and_then(VecDeque::pop_front);
            let pair = index.and_then(|index| old[index].take()).map(|old| (old, *new));
            self.pairs.extend(pair);
            pair.is_none()
        });
        self.old.extend(old.into_iter().flatten());
    }

    /// A kernel that a library has in one object more or less has not come or gone.
    fn drop_spare_copies(&mut self) {
        if self.old.is_empty() && self.new.is_empty() {
            return;
        }
        let key = |entry: &Entry<'a>| (entry.name(), library(entry), measures(entry));
        let (old, new): (HashSet<_>, HashSet<_>) =
            self.pairs.iter().map(|(old, new)| (key(old), key(new))).unzip();
        self.old.retain(|entry| !old.contains(&key(entry)));
        self.new.retain(|entry| !new.contains(&key(entry)));
    }
}

fn measures(entry: &Entry<'_>) -> [Option<u64>; Measure::ALL.len()] {
    Measure::ALL.map(|measure| measure.of(entry.resources()))
}

/// The start of the file's name, which lasts when its folder, version or Python tag changes.
fn library<'a>(entry: &Entry<'a>) -> &'a str {
    let place = &entry.image().place;
    let path = place.library().unwrap_or(&place.path);
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.split(['.', '-']).next().unwrap_or(name)
}
