use alloc::borrow::Cow;
use alloc::vec::Vec;

use gpubin_bytes::{Pieces, limits};
use zerocopy::IntoBytes;

use crate::{Bundle, EntryId, Error, raw};

/// A plain bundle in the making. Payloads are written in the order of the table.
#[derive(Clone, Debug)]
pub struct BundleWriter<'a> {
    alignment: u64,
    /// `None` for an entry that is dropped.
    entries: Vec<Option<(Cow<'a, [u8]>, Pieces<'a>)>>,
    /// The bundle that was read, until it is edited. Its layout need not be one that Clang writes.
    unedited: Option<&'a [u8]>,
}

impl<'a> BundleWriter<'a> {
    /// The alignment of payloads in the bundles of HIP programs.
    pub const HIP_ALIGNMENT: u64 = 4096;

    /// An empty bundle, whose payloads will start at multiples of `alignment`.
    pub fn new(alignment: u64) -> Self {
        Self { alignment: alignment.max(1), entries: Vec::new(), unedited: None }
    }

    /// An empty bundle with the alignment that `bundle` has. Only the table of that is read.
    pub fn aligned_like(bundle: &Bundle<'_>) -> Self {
        const MAX_ALIGNMENT: u64 = 1 << 16;
        // Empty payloads can lie anywhere, and must not pad a tiny bundle out.
        let limit = bundle.size().clamp(Self::HIP_ALIGNMENT, MAX_ALIGNMENT).next_power_of_two();
        match bundle.entries().fold(0, |bits, entry| bits | entry.raw().offset.get()) {
            0 => Self::new(1),
            bits => Self::new(1 << (bits | limit).trailing_zeros()),
        }
    }

    /// The entries of `bundle`, and its alignment. With no edit, it writes the same bytes.
    pub fn from_bundle(bundle: &Bundle<'a>) -> Result<Self, Error> {
        let mut writer = Self::aligned_like(bundle);
        for entry in bundle.entries() {
            writer.push(entry.id().0, entry.payload()?.bytes());
        }
        Ok(Self { unedited: Some(bundle.input().bytes()), ..writer })
    }

    /// Adds an entry at the end. Its index is the number of entries that were added before it.
    pub fn push(&mut self, id: impl Into<Cow<'a, [u8]>>, payload: impl Into<Pieces<'a>>) {
        self.entries.push(Some((id.into(), payload.into())));
        self.unedited = None;
    }

    /// Drops each entry for whose index and id `is_wanted` is false. No index changes.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(usize, EntryId<'_>) -> bool) {
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if entry.take_if(|(id, _)| !is_wanted(index, EntryId(id))).is_some() {
                self.unedited = None;
            }
        }
    }

    /// Gives an entry a new payload, unless it was dropped.
    ///
    /// # Panics
    ///
    /// If there never was an entry with this index.
    pub fn replace(&mut self, index: usize, payload: impl Into<Pieces<'a>>) {
        if let Some((_, old)) = &mut self.entries[index] {
            *old = payload.into();
            self.unedited = None;
        }
    }

    /// The bundle.
    ///
    /// # Errors
    ///
    /// If the table is past the [`limits`].
    pub fn finish(self) -> Result<Pieces<'a>, Error> {
        if let Some(bytes) = self.unedited {
            return Ok(bytes.into());
        }
        let entries: Vec<_> = self.entries.into_iter().flatten().collect();
        let count = entries.len() as u64;
        limits::check(count, limits::MAX_BUNDLE_ENTRIES, "bundle entry count", 24)?;
        let header = raw::BundleHeader { magic: *Bundle::MAGIC, entry_count: count.into() };
        let mut table = header.as_bytes().to_vec();
        let rows = entries.iter().map(|(id, _)| size_of::<raw::BundleEntry>() + id.len());
        let mut end = (table.len() + rows.sum::<usize>()) as u64;
        for (id, payload) in &entries {
            let (offset, id_length) = (end.next_multiple_of(self.alignment), id.len() as u64);
            limits::check(
                id_length,
                limits::MAX_ENTRY_ID_LENGTH,
                "entry id length",
                table.len() as u64,
            )?;
            let row = raw::BundleEntry {
                offset: offset.into(),
                size: payload.len().into(),
                id_length: id_length.into(),
            };
            table.extend_from_slice(row.as_bytes());
            table.extend_from_slice(id);
            end = offset + payload.len();
        }
        let mut bundle = Pieces::from(table);
        for (_, payload) in entries {
            bundle.pad_to(bundle.len().next_multiple_of(self.alignment));
            bundle.append(payload);
        }
        Ok(bundle)
    }
}
