use elf_sections::Budget;
use gpubin_bytes::{Compression, Input, Payload, open_enum};

use crate::{Error, Sm, Suffix, raw};

pub(crate) const HEADER_SIZE: u64 = size_of::<raw::EntryHeader>() as u64;
pub(crate) const ENTRY_VERSION: u16 = 0x0101;

open_enum! {
    /// What an entry of a fatbin holds.
    pub struct EntryKind(u16) {
        PTX = 0x1,
        CUBIN = 0x2,
        /// The text format that came before ELF cubins.
        OLD_CUBIN = 0x4,
        LTO_IR = 0x8,
        /// An ELF file with code that the driver must still finalize.
        MERCURY = 0x10,
        INDEX = 0x20,
        RELOCATABLE_PTX = 0x40,
        TILE_IR = 0x80,
        /// Several entries in one stream.
        CONCATENATED = 0x100,
    }
}

bitflags::bitflags! {
    /// An entry's flags. Bits without a name are kept.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct EntryFlags: u64 {
        /// Built for a 64-bit host.
        const ADDRESS_64 = 0x1;
        /// A debug build.
        const DEBUG = 0x2;
        /// Built from CUDA.
        const CUDA = 0x4;
        /// Built from OpenCL.
        const OPENCL = 0x8;
        /// Built for Linux.
        const LINUX = 0x10;
        /// Built for macOS.
        const MACOS = 0x20;
        /// Built for Windows.
        const WINDOWS = 0x40;
        /// The payload is a zlib stream.
        const ZLIB = 0x1000;
        /// The payload is one LZ4 block.
        const LZ4 = 0x2000;
        /// The payload is compressed by a method that is not public.
        const UNKNOWN_CODEC = 0x4000;
        /// The payload is one zstd frame.
        const ZSTD = 0x8000;
        /// The payload is scrambled, as LTO-IR is.
        const SCRAMBLED = 0x1_0000;
        /// The architecture has the suffix `a`.
        const ARCHITECTURE_SPECIFIC = 0x10_0000;
        /// The architecture has the suffix `f`.
        const FAMILY_SPECIFIC = 0x20_0000;
    }
}

/// One image in a fatbin.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    raw: &'a raw::EntryHeader,
    /// The header with its strings.
    pub(crate) header: Input<'a>,
    body: Body<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Body<'a> {
    Padded(Input<'a>),
    MemberOf(Payload<'a>),
}

impl<'a> Entry<'a> {
    /// Reads the entry at the start of `input`, and returns it with its size.
    pub(crate) fn parse(input: Input<'a>) -> Result<(Self, u64), Error> {
        let raw: &raw::EntryHeader = input.record(0, "fatbin entry header")?;
        let (header_size, padded_size) = (u64::from(raw.header_size.get()), raw.padded_size.get());
        if header_size < HEADER_SIZE {
            return Err(input.invalid(4, "fatbin entry header size", header_size).into());
        }
        // An error names the entry's own offset, from which a search for the next one can start.
        let whole = input.slice(0, header_size.saturating_add(padded_size), "fatbin entry")?;
        let body = Body::Padded(whole.skip(header_size));
        Ok((Self { raw, header: whole.take(header_size), body }, whole.len()))
    }

    /// A header alone, for its strings.
    #[cfg(feature = "alloc")]
    pub(crate) fn of_header(header: Input<'a>) -> Result<Self, Error> {
        let raw = header.record(0, "fatbin entry header")?;
        Ok(Self { raw, header, body: Body::Padded(Input::default()) })
    }

    /// Whether `input` starts with what every known writer would make an entry.
    pub(crate) fn is_likely(input: Input<'a>) -> bool {
        input.bytes().get(2..4) == Some(&ENTRY_VERSION.to_le_bytes())
            && Self::parse(input).is_ok_and(|(entry, size)| {
                entry.kind().name().is_some() && size % 8 == 0 && entry.sm().number < 1000
            })
    }

    /// Its header.
    pub fn raw(&self) -> &'a raw::EntryHeader {
        self.raw
    }

    /// What it holds.
    pub fn kind(&self) -> EntryKind {
        EntryKind(self.raw.kind.get())
    }

    /// Its flags.
    pub fn flags(&self) -> EntryFlags {
        EntryFlags::from_bits_retain(self.raw.flags.get())
    }

    /// The architecture that it was built for.
    pub fn sm(&self) -> Sm {
        let suffix = match self.flags() {
            flags if flags.contains(EntryFlags::ARCHITECTURE_SPECIFIC) => {
                Some(Suffix::Architecture)
            }
            flags if flags.contains(EntryFlags::FAMILY_SPECIFIC) => Some(Suffix::Family),
            _ => None,
        };
        Sm { number: self.raw.sm.get(), suffix }
    }

    /// The major and minor version of its format: for PTX, the ISA version.
    pub fn version(&self) -> (u16, u16) {
        (self.raw.major_version.get(), self.raw.minor_version.get())
    }

    /// Its identifier, usually the source file's name. It is empty if there is none.
    pub fn identifier(&self) -> Result<&'a [u8], Error> {
        Ok(self.string(self.raw.identifier, "entry identifier")?.bytes())
    }

    /// The compiler options of PTX or LTO-IR. A cubin for `sm_100` and up has binary data here.
    pub fn options(&self) -> Result<&'a [u8], Error> {
        let Some(span) = self.options_span()? else { return Ok(b"") };
        Ok(self.string(span, "entry options")?.bytes())
    }

    /// Its contents. They may end in padding, and PTX ends in a NUL.
    ///
    /// A member of a concatenated entry shares a stream with the others: to read them all,
    /// inflate [`Payload::stream`] once.
    pub fn payload(&self) -> Result<Payload<'a>, Error> {
        let padded = match self.body {
            Body::Padded(padded) => padded,
            Body::MemberOf(group) => {
                let (at, size) = (self.raw.header_size.get().into(), self.raw.padded_size.get());
                return Ok(group.part(at, size, "member of a concatenated entry")?);
            }
        };
        let compression = match self.flags() {
            flags if flags.intersects(EntryFlags::SCRAMBLED | EntryFlags::UNKNOWN_CODEC) => {
                Compression::Opaque
            }
            flags if flags.contains(EntryFlags::ZSTD) => Compression::Zstd,
            flags if flags.contains(EntryFlags::LZ4) => Compression::Lz4,
            flags if flags.contains(EntryFlags::ZLIB) => Compression::Zlib,
            _ if self.raw.compressed_size.get() != 0 => Compression::Opaque,
            _ => return Ok(Payload::raw(padded)),
        };
        let stored = match self.raw.compressed_size.get() {
            0 => padded,
            size => padded.slice(0, size.into(), "compressed payload")?,
        };
        Ok(Payload::compressed(stored, compression, self.raw.inflated_size.get())?)
    }

    fn options_span(&self) -> Result<Option<raw::Span>, Error> {
        match self.raw.options_offset.get() {
            0 => Ok(None),
            at => Ok(Some(*self.header.record(at.into(), "entry options")?)),
        }
    }

    fn string(&self, span: raw::Span, what: &'static str) -> Result<Input<'a>, Error> {
        match span.length.get() {
            0 => Ok(Input::default()),
            length => Ok(self.header.slice(span.offset.get().into(), length.into(), what)?),
        }
    }
}

/// The members of a concatenated entry that are still to be read.
#[derive(Default)]
pub(crate) struct Members<'a> {
    /// The stream, and how much of it the members may still take.
    group: Option<(Payload<'a>, Budget)>,
    table: Input<'a>,
    remaining: u32,
}

impl<'a> Members<'a> {
    pub(crate) fn of(group: &Entry<'a>) -> Result<Self, Error> {
        let at = group.raw.options_offset.get().into();
        let raw: &raw::MemberTable = group.header.record(at, "member table")?;
        let table = group.header.slice(at, raw.size.get().into(), "member table")?;
        let table = table.skip(size_of_val(raw) as u64);
        let stream = group.payload()?;
        let budget = Budget::disjoint(stream.size(), "the total size of the members");
        Ok(Self { group: Some((stream, budget)), table, remaining: raw.count.get() })
    }

    pub(crate) fn is_done(&self) -> bool {
        self.remaining == 0
    }

    pub(crate) fn next(&mut self) -> Result<Option<Entry<'a>>, Error> {
        let (Some((group, budget)), 1..) = (&mut self.group, self.remaining) else {
            return Ok(None);
        };
        let raw = self.table.record(0, "member header")?;
        let member = Entry { raw, header: self.table, body: Body::MemberOf(*group) };
        budget.spend(member.payload().map_or(0, Payload::size), self.table.offset())?;
        // Its length is not stored: it ends with the last of its parts.
        let string_end = |span: raw::Span| match span.offset.get() {
            0 => 0,
            at => u64::from(at) + u64::from(span.length.get()) + 1,
        };
        let options_end = member.options_span()?.map_or(0, |span| {
            string_end(span).max(u64::from(raw.options_offset.get()) + size_of_val(&span) as u64)
        });
        let size = HEADER_SIZE.max(string_end(raw.identifier)).max(options_end).next_multiple_of(8);
        let header = self.table.take(size);
        self.table = self.table.skip(size);
        self.remaining -= 1;
        Ok(Some(Entry { header, ..member }))
    }
}
