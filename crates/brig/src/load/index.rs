//! Lookup by name.

use alloc::vec::Vec;
use core::ops::Deref;

use crate::executable::without_sigil;

/// Something with a name that starts with a sigil.
pub(super) trait Named {
    fn stored_name(&self) -> &[u8];

    /// Whether another of the same name is found in its place.
    fn gives_way(&self) -> bool {
        false
    }
}

/// Items in file order, which can also be found by name.
#[derive(Clone, Debug)]
pub(super) struct Indexed<T> {
    items: Vec<T>,
    by_name: Vec<usize>,
}

impl<T: Named> Indexed<T> {
    pub(super) fn new(items: Vec<T>) -> Self {
        let mut by_name: Vec<_> = (0..items.len()).collect();
        by_name.sort_by_key(|&it| (without_sigil(items[it].stored_name()), items[it].gives_way()));
        Self { items, by_name }
    }

    /// The place of the first item with this name, which may leave out the sigil.
    pub(super) fn position(&self, name: &[u8]) -> Option<usize> {
        let stored = |index: usize| self.items[index].stored_name();
        let bare = without_sigil(name);
        let first = self.by_name.partition_point(|&index| without_sigil(stored(index)) < bare);
        let index = *self.by_name.get(first)?;
        (stored(index) == name || without_sigil(stored(index)) == name).then_some(index)
    }

    pub(super) fn named(&self, name: &[u8]) -> Option<&T> {
        self.position(name).map(|index| &self.items[index])
    }
}

impl<T> Deref for Indexed<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}
