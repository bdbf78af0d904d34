use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::Kernel;

/// The names of an image's kernels, in one allocation.
#[derive(Clone, Debug, Default)]
pub(super) struct Names(Arc<Packed>);

#[derive(Debug, Default)]
struct Packed {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Names {
    /// The names of `kernels`. The targets of one bundle mostly have the same, so they are shared
    /// with `self` if they can be, and else take its place.
    pub(super) fn next(&mut self, kernels: &[Kernel<'_>]) -> Self {
        let names = kernels.iter().map(|kernel| kernel.name);
        if !self.iter().eq(names.clone()) {
            let mut bytes = Vec::with_capacity(names.clone().map(<[u8]>::len).sum());
            let ends = names.map(|name| {
                bytes.extend_from_slice(name);
                bytes.len()
            });
            *self = Self(Arc::new(Packed { ends: ends.collect(), bytes }));
        }
        self.clone()
    }

    pub(super) fn get(&self, index: usize) -> &[u8] {
        let Packed { bytes, ends } = &*self.0;
        &bytes[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]]
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.0.ends.len()).map(|index| self.get(index))
    }
}
