use core::ops::Range;

use gpubin_bytes::{Input, UntilError, limits};

use crate::{EntryId, Error, ErrorKind, raw};

/// The most entries in a bundle whose payloads are not in the order of its table. Each of those is
/// compared with all others. The HIP runtime reads about 70.
const MAX_UNORDERED_ENTRIES: u64 = 128;

/// A plain offload bundle whose table has been checked.
///
/// Each entry's place is checked apart, so a damaged entry does not hide the others.
#[derive(Clone, Copy, Debug)]
pub struct Bundle<'a> {
    input: Input<'a>,
    /// How many bytes the entries may lie in. More than `input` has, if that is only the table.
    room: u64,
    count: u32,
    table_end: u64,
    size: u64,
    /// Payloads in the order of the table, as all tools write them, cannot overlap.
    is_ascending: bool,
}

impl<'a> Bundle<'a> {
    /// The first bytes of a bundle.
    pub const MAGIC: &'static [u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";

    /// Reads the bundle at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        Self::parse_start(input, input.len())
    }

    /// Reads a bundle of at most `room` bytes from its start, which must hold the table.
    pub(crate) fn parse_start(input: Input<'a>, room: u64) -> Result<Self, Error> {
        input.expect_magic(Self::MAGIC, "an offload bundle")?;
        let count = input.record::<raw::BundleHeader>(0, "bundle header")?.entry_count.get();
        limits::check(
            count,
            limits::MAX_BUNDLE_ENTRIES,
            "bundle entry count",
            input.offset_of(24),
        )?;
        let table_end = size_of::<raw::BundleHeader>() as u64;
        let mut bundle =
            Self { input, room, count: count as u32, table_end, size: 0, is_ascending: true };
        for entry in bundle.read_table() {
            let entry = entry?;
            bundle.table_end = entry.next;
            if let Some(range) = entry.in_bounds() {
                bundle.is_ascending &= range.start >= bundle.size;
                bundle.size = bundle.size.max(range.end);
            }
        }
        if !bundle.is_ascending {
            let what = "entry count of a bundle whose payloads are out of order";
            limits::check(count, MAX_UNORDERED_ENTRIES, what, input.offset_of(24))?;
        }
        bundle.size = bundle.size.max(bundle.table_end);
        Ok(bundle)
    }

    /// Its length: where its last payload ends, or else its table.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its bytes, from the magic to its end.
    pub fn input(&self) -> Input<'a> {
        self.input.take(self.size)
    }

    /// The entries in the order of the table, the host's included.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'a>> + Clone + use<'a> {
        // `parse` has read the same table, so there is no error to lose.
        self.read_table().map_while(Result::ok)
    }

    fn read_table(&self) -> impl Iterator<Item = Result<Entry<'a>, Error>> + Clone + use<'a> {
        let bundle = *self;
        let mut indices = 0..self.count;
        let mut at = size_of::<raw::BundleHeader>() as u64;
        UntilError::new(move || {
            let Some(index) = indices.next() else { return Ok(None) };
            let raw: &raw::BundleEntry = bundle.input.record(at, "bundle entry")?;
            let id_at = at + size_of_val(raw) as u64;
            let (length, field) = (raw.id_length.get(), bundle.input.offset_of(id_at - 8));
            limits::check(length, limits::MAX_ENTRY_ID_LENGTH, "entry id length", field)?;
            let id = bundle.input.slice(id_at, length, "entry id")?;
            at = id_at + length;
            Ok(Some(Entry { bundle, index, raw, id: EntryId(id.bytes()), next: at }))
        })
    }
}

/// One entry of a bundle.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    bundle: Bundle<'a>,
    index: u32,
    raw: &'a raw::BundleEntry,
    id: EntryId<'a>,
    next: u64,
}

impl<'a> Entry<'a> {
    /// Its id.
    pub fn id(&self) -> EntryId<'a> {
        self.id
    }

    /// Its header, unchecked.
    pub fn raw(&self) -> &'a raw::BundleEntry {
        self.raw
    }

    /// Where its payload lies, counted from the bundle's magic.
    ///
    /// # Errors
    ///
    /// If that is past the end, or overlaps the table or another payload.
    pub fn range(&self) -> Result<Range<u64>, Error> {
        let Bundle { input, room, table_end, is_ascending, .. } = self.bundle;
        let (at, size, index) = (self.raw.offset.get(), self.raw.size.get(), self.index);
        if size == 0 {
            return Ok(0..0);
        }
        let range = self.in_bounds().ok_or_else(|| {
            gpubin_bytes::Error::out_of_bounds(input.offset(), room, at, size, "entry payload")
        })?;
        if at < table_end {
            return Err(Error::new(input.offset_of(at), ErrorKind::OverlapsTable { index }));
        }
        if !is_ascending && let Some(other) = self.bundle.entries().find(|e| self.intrudes_on(e)) {
            let kind = ErrorKind::OverlapsEntry { index, other: other.index };
            return Err(Error::new(input.offset_of(at), kind));
        }
        Ok(range)
    }

    /// Its payload: a code object, bitcode or SPIR-V. The host's is usually empty.
    pub fn payload(&self) -> Result<Input<'a>, Error> {
        let range = self.range()?;
        Ok(self.bundle.input.slice(range.start, range.end - range.start, "entry payload")?)
    }

    /// Its range, if that is not empty and fits.
    fn in_bounds(&self) -> Option<Range<u64>> {
        let start = self.raw.offset.get();
        let end = start.checked_add(self.raw.size.get())?;
        (start < end && end <= self.bundle.room).then_some(start..end)
    }

    /// Whether this entry overlaps `other` and is the likelier of the two to be the damaged one.
    fn intrudes_on(&self, other: &Self) -> bool {
        let (Some(own), Some(theirs)) = (self.in_bounds(), other.in_bounds()) else { return false };
        if own.end <= theirs.start
            || theirs.end <= own.start
            || theirs.start < self.bundle.table_end
        {
            return false;
        }
        if own.start == theirs.start {
            return self.index > other.index;
        }
        // If both start alike, both offsets are right and the earlier one is too long.
        let magic = |at| self.bundle.input.skip(at).take(4).bytes();
        (magic(own.start) == magic(theirs.start)) == (own.start < theirs.start)
    }
}
