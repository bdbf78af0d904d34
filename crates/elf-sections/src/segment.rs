use gpubin_bytes::{Input, open_enum};

use crate::raw::{Phdr32, Phdr64};
use crate::table::{Layout, decode};
use crate::{Error, Note, note};

open_enum! {
    /// `p_type`.
    pub struct SegmentType(u32) {
        NULL = 0,
        LOAD = 1,
        DYNAMIC = 2,
        INTERP = 3,
        NOTE = 4,
        PHDR = 6,
        TLS = 7,
        GNU_EH_FRAME = 0x6474_e550,
        GNU_STACK = 0x6474_e551,
        GNU_RELRO = 0x6474_e552,
        GNU_PROPERTY = 0x6474_e553,
    }
}

bitflags::bitflags! {
    /// `p_flags`. Bits without a name are kept.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SegmentFlags: u32 {
        /// Executable.
        const EXECUTE = 0x1;
        /// Writable.
        const WRITE = 0x2;
        /// Readable.
        const READ = 0x4;
    }
}

/// A program header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentHeader {
    /// `p_type`.
    pub kind: SegmentType,
    /// `p_flags`.
    pub flags: SegmentFlags,
    /// `p_offset`.
    pub offset: u64,
    /// `p_vaddr`.
    pub address: u64,
    /// `p_paddr`.
    pub physical_address: u64,
    /// `p_filesz`.
    pub file_size: u64,
    /// `p_memsz`.
    pub memory_size: u64,
    /// `p_align`.
    pub alignment: u64,
}

decode!(SegmentHeader, Phdr32, Phdr64, |raw, _| Self {
    kind: SegmentType(raw.p_type.get()),
    flags: SegmentFlags::from_bits_retain(raw.p_flags.get()),
    offset: raw.p_offset.get().into(),
    address: raw.p_vaddr.get().into(),
    physical_address: raw.p_paddr.get().into(),
    file_size: raw.p_filesz.get().into(),
    memory_size: raw.p_memsz.get().into(),
    alignment: raw.p_align.get().into(),
});

/// One segment. Its contents are checked when they are asked for.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    pub(crate) header: SegmentHeader,
    pub(crate) file: Input<'a>,
    pub(crate) layout: Layout,
}

impl<'a> Segment<'a> {
    /// Its program header.
    pub fn header(&self) -> &SegmentHeader {
        &self.header
    }

    /// The part of it that is stored in the file.
    pub fn data(&self) -> Result<Input<'a>, Error> {
        match self.header.file_size {
            0 => Ok(self.file.skip(self.header.offset).take(0)),
            size => Ok(self.file.slice(self.header.offset, size, "segment")?),
        }
    }

    /// Its notes. There are none unless its type is `NOTE`.
    pub fn notes(&self) -> impl Iterator<Item = Result<Note<'a>, Error>> + Clone + use<'a> {
        let data =
            if self.header.kind == SegmentType::NOTE { self.data() } else { Ok(Input::default()) };
        note::notes(data, self.layout, self.header.alignment)
    }
}
