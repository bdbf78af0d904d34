//! What pruning would save.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::{Format, Gpu, Image, compare_targets};

/// Each GPU takes a pass over the containers. No library is built for half as many.
const MAX_GPUS: usize = 128;

/// About how much smaller the input would be with only one GPU's code of that GPU's vendor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saving {
    /// The GPU.
    pub gpu: Gpu,
    /// The bytes that would go.
    pub bytes: u64,
}

/// Images, each with what it takes up in the input.
type Container = Vec<(Image, u64)>;

/// A library has thousands of containers, but few lists of targets.
#[derive(Default)]
pub(super) struct Containers {
    /// One container of each kind, with the sizes of all of that kind.
    kinds: HashMap<Vec<(Format, Option<String>)>, Container>,
    open: Container,
}

impl Containers {
    pub(super) fn add(&mut self, image: &Image, stored: u64) {
        if self.open.last().is_some_and(|(last, _)| !last.shares_container(image)) {
            self.close();
        }
        if image.is_registered() {
            self.open.push((image.clone(), stored));
        }
    }

    fn close(&mut self) {
        let images = core::mem::take(&mut self.open);
        let kind = images.iter().map(|(image, _)| (image.format, image.target.clone())).collect();
        let add = |sums: &mut Container| {
            sums.iter_mut().zip(&images).for_each(|(sum, image)| sum.1 += image.1);
        };
        self.kinds.entry(kind).and_modify(add).or_insert(images);
    }

    pub(super) fn savings(mut self) -> Vec<Saving> {
        self.close();
        let gpu_of = |image: &Image| Gpu::of_target(image.target.as_deref()?);
        let mut gpus: Vec<_> =
            self.kinds.values().flatten().filter_map(|it| gpu_of(&it.0)).collect();
        gpus.sort_by(|one, other| compare_targets(&one.to_string(), &other.to_string()));
        gpus.dedup();
        gpus.truncate(MAX_GPUS);
        let saving = |gpu: Gpu| {
            let dropped = |container: &Container| -> u64 {
                let needed = gpu.needs(container.iter().map(|(image, _)| image));
                let is_dropped = |(index, (image, _)): &(usize, &(Image, u64))| {
                    image.vendor == Some(gpu.vendor()) && needed.binary_search(index).is_err()
                };
                container.iter().enumerate().filter(is_dropped).map(|(_, (_, size))| size).sum()
            };
            Saving { bytes: self.kinds.values().map(dropped).sum(), gpu }
        };
        gpus.into_iter().map(saving).collect()
    }
}
