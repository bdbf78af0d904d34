//! What opening one container yields. The walk decides when, and on which thread, to go on.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use gpubin_bytes::{Buffer, Compression, Payload};

use crate::containers::Magics;
use crate::error::Fault;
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
    File,
    /// The next bundle or fatbin starts.
    Container,
    /// A file or a member starts, whether or not it has GPU code.
    Extent(Arc<Place>),
    Unit(Unit<'a>),
    Error(Error),
    Task(Task<'a>),
}

type Open<'a> = dyn FnOnce(&mut Scratch, &mut Found<'a>) + Send + 'a;

/// A part of the tree that has not been opened yet.
pub(crate) struct Task<'a> {
    /// The bytes that it may inflate, which live as long as the items that it yields.
    #[cfg_attr(not(feature = "threads"), expect(dead_code))]
    pub(crate) inflates: u64,
    open: Box<Open<'a>>,
}

impl<'a> Task<'a> {
    pub(crate) fn new(
        inflates: u64,
        open: impl FnOnce(&mut Scratch, &mut Found<'a>) + Send + 'a,
    ) -> Self {
        Self { inflates, open: Box::new(open) }
    }

    pub(crate) fn run(self, scratch: &mut Scratch) -> Vec<Item<'a>> {
        let mut found = Found::default();
        (self.open)(scratch, &mut found);
        found.items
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
}

impl<'a> Found<'a> {
    pub(crate) fn container(&mut self) {
        self.items.push(Item::Container);
    }

    pub(crate) fn extent(&mut self, file: &Region<'_>) {
        self.items.push(Item::Extent(file.place.clone()));
    }

    pub(crate) fn error(&mut self, region: &Region<'_>, fault: impl Into<Fault>) {
        self.items.push(Item::Error(Error::at(region.place.clone(), fault)));
    }

    /// The value of `result`, or `None` once its error is recorded.
    pub(crate) fn check<T>(
        &mut self,
        region: &Region<'_>,
        result: Result<T, impl Into<Fault>>,
    ) -> Option<T> {
        result.map_err(|fault| self.error(region, fault)).ok()
    }

    pub(crate) fn notice(&mut self, region: &Region<'_>, kind: ErrorKind) {
        self.items.push(Item::Error(Error::new(region.place.clone(), kind)));
    }

    /// Leaves `open` for later, or for another thread. An error from it is recorded at `region`.
    pub(crate) fn task(
        &mut self,
        region: Region<'a>,
        inflates: u64,
        open: impl FnOnce(&Region<'a>, &mut Scratch, &mut Found<'a>) -> Result<(), Fault> + Send + 'a,
    ) {
        self.items.push(Item::Task(Task::new(inflates, move |scratch, found| {
            let result = open(&region, scratch, found);
            found.check(&region, result);
        })));
    }

    /// Records the image in `payload`, which lies in `region`.
    pub(crate) fn image(&mut self, region: &Region<'a>, payload: Payload<'_>, leaf: Leaf) {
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
            Some(Item::Unit(unit)) if !is_whole && unit.starts_at(stored) => unit.push(image),
            _ => self.items.push(Item::Unit(Unit::new(region, payload, leaf.hash, image))),
        }
    }
}
