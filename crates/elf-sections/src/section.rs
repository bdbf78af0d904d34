use gpubin_bytes::{Input, open_enum};

use crate::raw::{Shdr32, Shdr64};
use crate::table::{Layout, decode};
use crate::{Error, Note, Relocation, note, relocation};

open_enum! {
    /// `sh_type`.
    pub struct SectionType(u32) {
        NULL = 0,
        PROGBITS = 1,
        SYMTAB = 2,
        STRTAB = 3,
        RELA = 4,
        HASH = 5,
        DYNAMIC = 6,
        NOTE = 7,
        NOBITS = 8,
        REL = 9,
        DYNSYM = 11,
        INIT_ARRAY = 14,
        FINI_ARRAY = 15,
        GROUP = 17,
        SYMTAB_SHNDX = 18,
        RELR = 19,
        LLVM_OFFLOADING = 0x6fff_4c0b,
        GNU_HASH = 0x6fff_fff6,
    }
}

bitflags::bitflags! {
    /// `sh_flags`. Bits without a name are kept.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SectionFlags: u64 {
        /// Writable at run time.
        const WRITE = 0x1;
        /// In memory at run time.
        const ALLOC = 0x2;
        /// Holds instructions.
        const EXECINSTR = 0x4;
        /// Equal entries may be merged.
        const MERGE = 0x10;
        /// Holds NUL-terminated strings.
        const STRINGS = 0x20;
        /// `sh_info` is a section's index.
        const INFO_LINK = 0x40;
        /// A member of a group.
        const GROUP = 0x200;
        /// Thread-local.
        const TLS = 0x400;
        /// Starts with a compression header.
        const COMPRESSED = 0x800;
        /// Dropped by the linker.
        const EXCLUDE = 0x8000_0000;
    }
}

/// An entry of the section header table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionHeader {
    /// `sh_name`: where the name starts in the table of section names.
    pub name_offset: u32,
    /// `sh_type`.
    pub kind: SectionType,
    /// `sh_flags`.
    pub flags: SectionFlags,
    /// `sh_addr`.
    pub address: u64,
    /// `sh_offset`.
    pub offset: u64,
    /// `sh_size`.
    pub size: u64,
    /// `sh_link`.
    pub link: u32,
    /// `sh_info`.
    pub info: u32,
    /// `sh_addralign`.
    pub alignment: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
}

decode!(SectionHeader, Shdr32, Shdr64, |raw, _| Self {
    name_offset: raw.sh_name.get(),
    kind: SectionType(raw.sh_type.get()),
    flags: SectionFlags::from_bits_retain(raw.sh_flags.get().into()),
    address: raw.sh_addr.get().into(),
    offset: raw.sh_offset.get().into(),
    size: raw.sh_size.get().into(),
    link: raw.sh_link.get(),
    info: raw.sh_info.get(),
    alignment: raw.sh_addralign.get().into(),
    entry_size: raw.sh_entsize.get().into(),
});

/// One section. Its name and contents are checked when they are asked for.
#[derive(Clone, Copy, Debug)]
pub struct Section<'a> {
    pub(crate) index: u32,
    pub(crate) header: SectionHeader,
    pub(crate) file: Input<'a>,
    pub(crate) names: Option<Input<'a>>,
    pub(crate) layout: Layout,
}

impl<'a> Section<'a> {
    /// Its index in the table.
    #[inline]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Its header.
    #[inline]
    pub fn header(&self) -> &SectionHeader {
        &self.header
    }

    /// Its name, which is empty if the file names no sections.
    #[inline(always)]
    pub fn name(&self) -> Result<&'a [u8], Error> {
        let Some(names) = self.names else { return Ok(b"") };
        Ok(names.c_str(self.header.name_offset.into(), "section name")?)
    }

    /// Its name, whose length is taken from `budget`: see [`Elf::name_budget`](crate::Elf::name_budget).
    pub fn name_within(&self, budget: &mut crate::Budget) -> Result<&'a [u8], Error> {
        let at = self.names.unwrap_or_default().offset_of(self.header.name_offset.into());
        Ok(budget.take(self.name()?, at)?)
    }

    /// Whether its name starts with `prefix`. This does not look for the name's end.
    #[inline]
    pub fn name_starts_with(&self, prefix: &[u8]) -> bool {
        let names = self.names.unwrap_or_default();
        names.skip(self.header.name_offset.into()).bytes().starts_with(prefix)
    }

    /// Whether it has exactly this name.
    #[inline]
    pub fn is_named(&self, name: &[u8]) -> bool {
        self.names.unwrap_or_default().has_c_str(self.header.name_offset.into(), name)
    }

    /// Whether its name is that of a DWARF section.
    pub fn is_debug(&self) -> bool {
        self.name_starts_with(b".debug_") || self.name_starts_with(b".zdebug_")
    }

    /// Its contents, which are empty for the types that take no room in the file.
    #[inline]
    pub fn data(&self) -> Result<Input<'a>, Error> {
        let SectionHeader { kind, offset, size, .. } = self.header;
        if size == 0 || kind == SectionType::NOBITS || kind == SectionType::NULL {
            return Ok(self.file.skip(offset).take(0));
        }
        Ok(self.file.slice(offset, size, "section")?)
    }

    /// Its notes. There are none unless its type is `NOTE`.
    pub fn notes(&self) -> impl Iterator<Item = Result<Note<'a>, Error>> + Clone + use<'a> {
        let data =
            if self.header.kind == SectionType::NOTE { self.data() } else { Ok(Input::default()) };
        note::notes(data, self.layout, self.header.alignment)
    }

    /// Its relocations. There are none unless its type is `REL` or `RELA`.
    pub fn relocations(&self) -> Result<impl Iterator<Item = Relocation> + use<'a>, Error> {
        relocation::relocations(self)
    }
}
