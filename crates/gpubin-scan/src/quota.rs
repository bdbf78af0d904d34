//! Limits on sums. A file may keep to every single limit, and still hold a million such things.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::sync::Arc;
use core::cell::RefCell;

use gpubin_bytes::{Budget, Input, limits};

use crate::{Error, Image, Place, Value};

/// What one image, member or error at `place` counts for. Its names are held and printed with it.
pub(crate) fn cost_of_item(place: &Place) -> u64 {
    const COPIES_OF_NAMES: u64 = 16;
    let names = [&place.member, &place.section].into_iter().flatten().map(String::len);
    limits::ITEM_SIZE + COPIES_OF_NAMES * names.sum::<usize>() as u64
}

/// What a walk has found in one file so far.
pub(crate) struct FileQuota {
    file: Arc<Place>,
    pub(crate) expansion: u64,
    targets: BTreeSet<String>,
}

impl FileQuota {
    pub(crate) fn new(file: Arc<Place>) -> Self {
        Self { file, expansion: 0, targets: BTreeSet::new() }
    }

    pub(crate) fn expand(&mut self, cost: u64) -> Result<(), Error> {
        self.expansion = self.expansion.saturating_add(cost);
        limits::check_expansion(self.expansion, self.file.file_size).map_err(|it| self.refusal(it))
    }

    pub(crate) fn add_targets(&mut self, images: &[Image]) -> Result<(), Error> {
        for target in images.iter().filter_map(|image| image.target.as_ref()) {
            if !self.targets.contains(target) {
                self.targets.insert(target.clone());
            }
        }
        limits::check(self.targets.len() as u64, limits::MAX_TARGETS, "the count of targets", 0)
            .map_err(|error| self.refusal(error))
    }

    fn refusal(&self, error: gpubin_bytes::Error) -> Error {
        Error::at(self.file.clone(), error)
    }
}

/// The names among an image's details. Its tables can point at the same long one again and again.
pub(crate) struct ShownNames {
    offset: u64,
    budget: RefCell<Budget>,
}

impl ShownNames {
    pub(crate) fn of(image: Input<'_>) -> Self {
        let limit = image.len().saturating_mul(limits::MAX_REUSE_IN_DETAILS);
        let budget = Budget::disjoint(limit, "the total length of the names").into();
        Self { offset: image.offset(), budget }
    }

    pub(crate) fn text(&self, name: &[u8]) -> Result<Value, gpubin_bytes::Error> {
        self.budget.borrow_mut().take(name, self.offset).map(Value::from)
    }
}
