use gpubin_bytes::{Input, open_enum};

use crate::Error;
use crate::raw::{Ehdr32, Ehdr64};
use crate::table::{Decode, Layout, decode};

/// The first bytes of an ELF file.
pub const MAGIC: [u8; 4] = *b"\x7fELF";

/// The width of a file's addresses and offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// 32 bits.
    Elf32,
    /// 64 bits.
    Elf64,
}

#[cfg(feature = "write")]
impl Class {
    /// The size of an address.
    pub(crate) fn word_size(self) -> u64 {
        match self {
            Self::Elf32 => 4,
            Self::Elf64 => 8,
        }
    }
}

/// A file's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endian {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

impl Endian {
    #[inline]
    pub(crate) fn read_u32(self, bytes: [u8; 4]) -> u32 {
        match self {
            Self::Little => u32::from_le_bytes(bytes),
            Self::Big => u32::from_be_bytes(bytes),
        }
    }
}

open_enum! {
    /// `e_type`.
    pub struct FileType(u16) {
        NONE = 0,
        REL = 1,
        EXEC = 2,
        DYN = 3,
        CORE = 4,
    }
}

open_enum! {
    /// `e_machine`.
    pub struct Machine(u16) {
        NONE = 0,
        I386 = 3,
        PPC64 = 21,
        S390 = 22,
        ARM = 40,
        X86_64 = 62,
        AARCH64 = 183,
        CUDA = 190,
        INTELGT = 205,
        AMDGPU = 224,
        RISCV = 243,
    }
}

/// The file header, as it is stored: the counts do not follow extended numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// `EI_CLASS`.
    pub class: Class,
    /// `EI_DATA`.
    pub endian: Endian,
    /// `EI_OSABI`.
    pub os_abi: u8,
    /// `EI_ABIVERSION`.
    pub abi_version: u8,
    /// `e_type`.
    pub kind: FileType,
    /// `e_machine`.
    pub machine: Machine,
    /// `e_version`.
    pub version: u32,
    /// `e_entry`.
    pub entry: u64,
    /// `e_flags`.
    pub flags: u32,
    /// `e_phoff`.
    pub segments_offset: u64,
    /// `e_phentsize`.
    pub segment_header_size: u16,
    /// `e_phnum`.
    pub segment_count: u16,
    /// `e_shoff`.
    pub sections_offset: u64,
    /// `e_shentsize`.
    pub section_header_size: u16,
    /// `e_shnum`.
    pub section_count: u16,
    /// `e_shstrndx`.
    pub section_names_index: u16,
}

decode!(Header, Ehdr32, Ehdr64, |raw, layout| Self {
    class: layout.class,
    endian: layout.endian,
    os_abi: raw.e_ident[7],
    abi_version: raw.e_ident[8],
    kind: FileType(raw.e_type.get()),
    machine: Machine(raw.e_machine.get()),
    version: raw.e_version.get(),
    entry: raw.e_entry.get().into(),
    flags: raw.e_flags.get(),
    segments_offset: raw.e_phoff.get().into(),
    segment_header_size: raw.e_phentsize.get(),
    segment_count: raw.e_phnum.get(),
    sections_offset: raw.e_shoff.get().into(),
    section_header_size: raw.e_shentsize.get(),
    section_count: raw.e_shnum.get(),
    section_names_index: raw.e_shstrndx.get(),
});

impl Header {
    /// Reads the header. It needs only the first 64 bytes of the file.
    #[inline]
    pub fn parse<'a>(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        const WHAT: &str = "ELF header";
        let input = input.into();
        input.expect_magic(&MAGIC, "an ELF file")?;
        let ident: &[u8; 16] = input.record(0, WHAT)?;
        let class = match ident[4] {
            1 => Class::Elf32,
            2 => Class::Elf64,
            other => return Err(input.invalid(4, "ELF class", other).into()),
        };
        let endian = match ident[5] {
            1 => Endian::Little,
            2 => Endian::Big,
            other => return Err(input.invalid(5, "ELF byte order", other).into()),
        };
        Layout { class, endian }.read(input, 0, WHAT)
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout {
        Layout { class: self.class, endian: self.endian }
    }
}

impl Layout {
    /// The one record at `at`.
    #[inline(always)]
    pub(crate) fn read<T: Decode>(
        self,
        input: Input<'_>,
        at: u64,
        what: &'static str,
    ) -> Result<T, Error> {
        T::decode(self, input.skip(at).bytes()).ok_or_else(|| {
            let need = T::size(self.class);
            gpubin_bytes::Error::out_of_bounds(input.offset(), input.len(), at, need, what).into()
        })
    }
}
