//! What opening one container yields. The walk decides when, and on which thread, to go on.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use gpubin_bytes::{Buffer, Compression, Payload, limits};

use crate::containers::Magics;
use crate::error::Fault;
use crate::quota::cost_of_item;
use crate::region::{Frame, Region};
use crate::{Error, ErrorKind, Format, Image, Place, Unit, Vendor};

/// What a thread keeps from one container to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) buffer: Buffer,
    pub(crate) magics: Magics,
}

pub(crate) enum Item<'a> {
    /// The next file starts, and with it the count of images and containers.
    File(Arc<Place>),
    /// What the task that yielded the following items adds to the file's expansion.
    Cost(u64),
    /// The next bundle or fatbin starts.
    Container,
    Mark(Arc<Place>, Mark),
    Unit(Unit<'a>),
    Error(Error),
    Task(Task<'a>),
}

/// What only a survey needs to know of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// A file or a member starts, whether or not it has GPU code.
    Start,
    /// A container for this vendor's images has none, as after pruning.
    Empty(Vendor),
}

type Open<'a> = dyn FnOnce(&mut Scratch, &mut Found<'a>) + Send + 'a;

/// A part of the tree that has not been opened yet.
pub(crate) struct Task<'a> {
    /// The bytes that it may inflate, which live as long as the items that it yields.
    #[cfg_attr(not(feature = "threads"), expect(dead_code))]
    pub(crate) inflates: u64,
    /// The bytes that it looks through, if that is known.
    #[cfg_attr(not(feature = "threads"), expect(dead_code))]
    pub(crate) size: u64,
    /// Whether it opens the next file, as opposed to a part of this one.
    pub(crate) is_file: bool,
    open: Box<Open<'a>>,
}

impl<'a> Task<'a> {
    #[cfg(feature = "paths")]
    pub(crate) fn file(open: impl FnOnce(&mut Scratch, &mut Found<'a>) + Send + 'a) -> Self {
        Self { inflates: 0, size: 0, is_file: true, open: Box::new(open) }
    }

    pub(crate) fn run(self, scratch: &mut Scratch) -> Vec<Item<'a>> {
        let mut found = Found::default();
        (self.open)(scratch, &mut found);
        let Found { mut items, cost } = found;
        if cost > 0 {
            let is_start =
                |item: &&Item<'_>| matches!(item, Item::File(_) | Item::Mark(_, Mark::Start));
            items.insert(items.iter().take_while(is_start).count(), Item::Cost(cost));
        }
        items
    }
}

/// An image as its container describes it.
pub(crate) struct Leaf {
    pub(crate) vendor: Option<Vendor>,
    pub(crate) format: Format,
    pub(crate) target: Option<String>,
    pub(crate) label: Option<String>,
    pub(crate) options: Option<String>,
    pub(crate) ptx_version: Option<(u16, u16)>,
    pub(crate) in_container: bool,
    pub(crate) is_beside_cubin: bool,
    /// How many bytes at the end of the payload are not the image's.
    pub(crate) padding: u64,
    pub(crate) hash: Option<offload_bundle::Hash>,
}

impl Leaf {
    /// An image outside any bundle or fatbin.
    pub(crate) fn bare(vendor: Option<Vendor>, format: Format, target: Option<String>) -> Self {
        Self {
            vendor,
            format,
            target,
            label: None,
            options: None,
            ptx_version: None,
            in_container: false,
            is_beside_cubin: false,
            padding: 0,
            hash: None,
        }
    }
}

/// Items in the order of the file.
#[derive(Default)]
pub(crate) struct Found<'a> {
    pub(crate) items: Vec<Item<'a>>,
    cost: u64,
}

impl<'a> Found<'a> {
    /// Counts bytes that have been inflated, or will be, towards the file's expansion.
    pub(crate) fn inflates(&mut self, size: u64) {
        self.cost = self.cost.saturating_add(size);
    }

    /// Whether the walk will refuse the file, so that nothing more need be found in it.
    pub(crate) fn is_over_limit(&self, region: &Region<'_>) -> bool {
        limits::check_expansion(self.cost, region.place.file_size).is_err()
    }

    fn push(&mut self, region: &Region<'_>, item: Item<'a>) {
        self.inflates(cost_of_item(&region.place));
        if !self.is_over_limit(region) {
            self.items.push(item);
        }
    }

    pub(crate) fn container(&mut self) {
        self.items.push(Item::Container);
    }

    pub(crate) fn mark(&mut self, region: &Region<'_>, mark: Mark) {
        self.push(region, Item::Mark(region.place.clone(), mark));
    }

    pub(crate) fn error(&mut self, region: &Region<'_>, fault: impl Into<Fault>) {
        self.push(region, Item::Error(Error::at(region.place.clone(), fault)));
    }

    /// The value of `result`, or `None` once its error is recorded.
    pub(crate) fn check<T>(
        &mut self,
        region: &Region<'_>,
        result: Result<T, impl Into<Fault>>,
    ) -> Option<T> {
        result.map_err(|fault| self.error(region, fault)).ok()
    }

    /// Records an error or a notice that has no offset.
    pub(crate) fn report(&mut self, region: &Region<'_>, kind: ErrorKind) {
        self.push(region, Item::Error(Error::new(region.place.clone(), kind)));
    }

    /// Leaves `open` for later, or for another thread. An error from it is recorded at `region`.
    pub(crate) fn task(
        &mut self,
        region: Region<'a>,
        inflates: u64,
        open: impl FnOnce(&Region<'a>, &mut Scratch, &mut Found<'a>) -> Result<(), Fault> + Send + 'a,
    ) {
        let own = region.clone();
        let open = Box::new(move |scratch: &mut Scratch, found: &mut Found<'a>| {
            let result = open(&own, scratch, found);
            found.check(&own, result);
        });
        self.push(
            &region,
            Item::Task(Task { inflates, size: region.input().len(), is_file: false, open }),
        );
    }

    /// Records the image in `payload`, which lies in `region`.
    pub(crate) fn image(&mut self, region: &Region<'a>, payload: Payload<'_>, leaf: Leaf) {
        if self.is_over_limit(region) {
            return;
        }
        let (stored, stream_size) = (payload.stored(), payload.stream().size());
        let is_whole = payload.size() == stream_size;
        let size = payload.size().saturating_sub(leaf.padding);
        let own_size = match payload.compression() {
            None => size,
            Some(_) => Frame { stored: stored.len(), size: stream_size }.share_of(payload.size()),
        };
        let frame = region.place.frame;
        let image = Image {
            place: region.place.clone(),
            id: 0,
            container: leaf.in_container.then_some(0),
            vendor: leaf.vendor,
            format: leaf.format,
            target: leaf.target,
            offset: (is_whole && region.place.stream.is_none()).then_some(stored.offset()),
            size,
            stored_size: frame.map_or(own_size, |frame| frame.share_of(own_size)),
            size_in_file: region.place.in_file(own_size),
            compression: payload.compression().or(frame.and(Some(Compression::Zstd))),
            label: leaf.label,
            options: leaf.options,
            ptx_version: leaf.ptx_version,
            range: payload.range(),
            is_beside_cubin: leaf.is_beside_cubin,
        };
        let last = self.items.iter_mut().rev().find(|item| !matches!(item, Item::Error(_)));
        match last {
            Some(Item::Unit(unit)) if !is_whole && unit.starts_at(stored) => {
                unit.push(image);
                self.inflates(cost_of_item(&region.place));
            }
            _ => {
                let unit = Unit::new(region, payload, leaf.hash, image);
                self.inflates(if unit.is_compressed() { unit.size() } else { 0 });
                self.push(region, Item::Unit(unit));
            }
        }
    }
}
