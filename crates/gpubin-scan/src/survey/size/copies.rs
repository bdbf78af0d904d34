//! Images that are there more than once.

use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::region::Region;
use crate::{Image, Unit};

/// A smaller file is read at once, so that a folder does not keep thousands of files mapped.
const LARGE_FILE: u64 = 1 << 20;

/// Images with the same bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Copies {
    /// The images, in file order.
    pub images: Vec<Image>,
    /// What all but the first take up in the input.
    pub wasted: u64,
}

pub(super) enum Fingerprint<'a> {
    Hash(u64),
    /// Bytes of a mapped file, which are read only if another image has the same size.
    Unread(Region<'a>),
}

impl<'a> Fingerprint<'a> {
    pub(super) fn of(bytes: &[u8], hasher: &DefaultHashBuilder) -> Self {
        Self::Hash(hasher.hash_one(bytes))
    }

    /// For the one image of a unit. It is not inflated: equal streams hold equal bytes.
    pub(super) fn of_unit(unit: &Unit<'a>, hasher: &DefaultHashBuilder) -> Self {
        match unit.place().stream {
            None if unit.place().file_size >= LARGE_FILE => Self::Unread(unit.region().clone()),
            _ => Self::of(unit.stored().bytes(), hasher),
        }
    }
}

/// An image, its fingerprint, and what it takes up in the input.
type Candidate<'a> = (Image, Fingerprint<'a>, u64);

#[derive(Default)]
pub(super) struct Candidates<'a>(HashMap<(Option<String>, u64), Vec<Candidate<'a>>>);

impl<'a> Candidates<'a> {
    pub(super) fn add(&mut self, image: Image, fingerprint: Fingerprint<'a>, stored: u64) {
        let alike = self.0.entry((image.target.clone(), image.size)).or_default();
        alike.push((image, fingerprint, stored));
    }

    pub(super) fn copies(self, hasher: &DefaultHashBuilder) -> Vec<Copies> {
        let mut all = Vec::new();
        for alike in self.0.into_values().filter(|alike| alike.len() > 1) {
            let mut by_hash = HashMap::<u64, Copies>::new();
            for (image, fingerprint, stored) in alike {
                let hash = match fingerprint {
                    Fingerprint::Hash(hash) => hash,
                    Fingerprint::Unread(region) => hasher.hash_one(region.input().bytes()),
                };
                let copies =
                    by_hash.entry(hash).or_insert(Copies { images: Vec::new(), wasted: 0 });
                copies.wasted += if copies.images.is_empty() { 0 } else { stored };
                copies.images.push(image);
            }
            all.extend(by_hash.into_values().filter(|copies| copies.images.len() > 1));
        }
        all.sort_by_key(|it| (Reverse(it.wasted), it.images[0].place.file, it.images[0].id));
        all
    }
}
