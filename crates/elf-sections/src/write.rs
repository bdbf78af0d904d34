//! Writes ELF64 files in little-endian order, which is what every GPU uses.

use alloc::vec::Vec;

use zerocopy::{IntoBytes, LittleEndian as Le};

use crate::raw::{Ehdr64, Nhdr, Phdr64, Rela64, Shdr64, Sym64};
use crate::{
    Binding, FileType, MAGIC, Machine, SectionFlags, SectionHeader, SectionType, SegmentHeader,
    SymbolType,
};

/// The size of a symbol, and of a relocation with an addend.
pub const ENTRY_SIZE: u64 = 24;
/// The most sections that a [`Builder`] takes. It does not write extended numbering.
pub const MAX_SECTIONS: usize = 0xfef0;

/// The fields of the file header that the layout does not decide.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are those of `Header`")]
pub struct Identity {
    pub os_abi: u8,
    pub abi_version: u8,
    pub kind: FileType,
    pub machine: Machine,
    pub flags: u32,
}

/// A string table.
#[derive(Clone, Debug)]
pub struct Strings(Vec<u8>);

impl Default for Strings {
    fn default() -> Self {
        Self([0].into())
    }
}

impl Strings {
    /// Adds a string, and returns its offset.
    pub fn add(&mut self, text: &str) -> u32 {
        if text.is_empty() {
            return 0;
        }
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(0);
        offset
    }

    /// The table.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// An entry of a symbol table.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the specification documents the fields")]
pub struct SymbolEntry {
    pub name_offset: u32,
    pub kind: SymbolType,
    pub binding: Binding,
    pub other: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl SymbolEntry {
    /// The first entry of every table.
    pub const NULL: Self = Self {
        name_offset: 0,
        kind: SymbolType::NOTYPE,
        binding: Binding::LOCAL,
        other: 0,
        section: 0,
        value: 0,
        size: 0,
    };

    /// Appends it to a table.
    pub fn write(&self, table: &mut Vec<u8>) {
        let raw = Sym64::<Le> {
            st_name: self.name_offset.into(),
            st_info: self.binding.0 << 4 | self.kind.0,
            st_other: self.other,
            st_shndx: self.section.into(),
            st_value: self.value.into(),
            st_size: self.size.into(),
        };
        table.extend_from_slice(raw.as_bytes());
    }
}

/// Appends a relocation to a `RELA` table.
pub fn relocation(table: &mut Vec<u8>, offset: u64, kind: u32, symbol: u32, addend: i64) {
    let raw = Rela64::<Le> {
        r_offset: offset.into(),
        r_info: (u64::from(symbol) << 32 | u64::from(kind)).into(),
        r_addend: addend.into(),
    };
    table.extend_from_slice(raw.as_bytes());
}

/// Appends a note that is aligned to 4 bytes.
pub fn note(section: &mut Vec<u8>, owner: &[u8], kind: u32, description: &[u8]) {
    let raw = Nhdr::<Le> {
        n_namesz: (owner.len() as u32 + 1).into(),
        n_descsz: (description.len() as u32).into(),
        n_type: kind.into(),
    };
    for (part, terminator) in [(raw.as_bytes(), 0), (owner, 1), (description, 0)] {
        section.extend_from_slice(part);
        section.resize((section.len() + terminator).next_multiple_of(4), 0);
    }
}

impl SectionHeader {
    /// A header for [`Builder::section`], with every other field zero.
    pub fn new(kind: SectionType, flags: SectionFlags, alignment: u64) -> Self {
        Self {
            name_offset: 0,
            kind,
            flags,
            address: 0,
            offset: 0,
            size: 0,
            link: 0,
            info: 0,
            alignment,
            entry_size: 0,
        }
    }
}

/// Lays out a file, section after section.
///
/// ```
/// use elf_sections::write::{Builder, Identity};
/// use elf_sections::{Elf, FileType, Machine, SectionFlags, SectionHeader, SectionType};
///
/// let mut builder = Builder::new(0);
/// let header = SectionHeader::new(SectionType::PROGBITS, SectionFlags::ALLOC, 4);
/// builder.section(".rodata", header, b"data");
/// let (kind, machine) = (FileType::REL, Machine::AMDGPU);
/// let file = builder.finish(Identity { os_abi: 0, abi_version: 0, kind, machine, flags: 0 }, &[]);
/// let section = Elf::parse(&file)?.sections().nth(1).unwrap();
/// assert_eq!((section.name()?, section.data()?.bytes()), (&b".rodata"[..], &b"data"[..]));
/// # Ok::<(), elf_sections::Error>(())
/// ```
#[derive(Debug)]
pub struct Builder {
    file: Vec<u8>,
    segment_count: usize,
    headers: Vec<SectionHeader>,
    names: Strings,
}

impl Builder {
    /// Starts a file with room for this many program headers.
    pub fn new(segment_count: u16) -> Self {
        let segment_count = usize::from(segment_count);
        let size = size_of::<Ehdr64<Le>>() + segment_count * size_of::<Phdr64<Le>>();
        let null = SectionHeader::new(SectionType::NULL, SectionFlags::empty(), 0);
        let file = alloc::vec![0; size];
        Self { file, segment_count, headers: [null].into(), names: Strings::default() }
    }

    /// How much of the file is laid out.
    pub fn offset(&self) -> u64 {
        self.file.len() as u64
    }

    /// Adds zeros up to an offset.
    pub fn pad_to(&mut self, offset: u64) {
        self.file.resize(self.file.len().max(offset as usize), 0);
    }

    /// Adds a section and returns its index. The header's name and offset are filled in, and so is
    /// its size unless it is `NOBITS`.
    ///
    /// # Panics
    ///
    /// After [`MAX_SECTIONS`].
    pub fn section(&mut self, name: &str, mut header: SectionHeader, data: &[u8]) -> u16 {
        assert!(self.headers.len() <= MAX_SECTIONS + 1, "too many sections");
        if header.kind != SectionType::NOBITS {
            self.pad_to(self.offset().next_multiple_of(header.alignment.max(1)));
            header.size = data.len() as u64;
        }
        (header.name_offset, header.offset) = (self.names.add(name), self.offset());
        if header.kind != SectionType::NOBITS {
            self.file.extend_from_slice(data);
        }
        self.headers.push(header);
        (self.headers.len() - 1) as u16
    }

    /// The header of a section that was added.
    pub fn header(&mut self, index: u16) -> &mut SectionHeader {
        &mut self.headers[usize::from(index)]
    }

    /// The bytes of a section that was added, to fill in what depends on later ones.
    pub fn data(&mut self, index: u16) -> &mut [u8] {
        let header = self.headers[usize::from(index)];
        let size = if header.kind == SectionType::NOBITS { 0 } else { header.size };
        &mut self.file[header.offset as usize..][..size as usize]
    }

    /// Adds the section names and all headers.
    ///
    /// # Panics
    ///
    /// If the number of segments is not the one given to [`new`](Self::new).
    pub fn finish(mut self, identity: Identity, segments: &[SegmentHeader]) -> Vec<u8> {
        assert_eq!(segments.len(), self.segment_count, "the room for segments is fixed");
        let own_name = self.names.add(".shstrtab");
        let names = core::mem::take(&mut self.names);
        let header = SectionHeader::new(SectionType::STRTAB, SectionFlags::empty(), 1);
        let names_index = self.section("", header, names.bytes());
        self.header(names_index).name_offset = own_name;

        self.pad_to(self.offset().next_multiple_of(8));
        let mut e_ident = [0; 16];
        e_ident[..4].copy_from_slice(&MAGIC);
        e_ident[4..9].copy_from_slice(&[2, 1, 1, identity.os_abi, identity.abi_version]);
        let if_segments = |size: usize| if segments.is_empty() { 0 } else { size as u16 };
        let header = Ehdr64::<Le> {
            e_ident,
            e_type: identity.kind.0.into(),
            e_machine: identity.machine.0.into(),
            e_version: 1.into(),
            e_entry: 0.into(),
            e_phoff: u64::from(if_segments(size_of::<Ehdr64<Le>>())).into(),
            e_shoff: self.offset().into(),
            e_flags: identity.flags.into(),
            e_ehsize: (size_of::<Ehdr64<Le>>() as u16).into(),
            e_phentsize: if_segments(size_of::<Phdr64<Le>>()).into(),
            e_phnum: (segments.len() as u16).into(),
            e_shentsize: (size_of::<Shdr64<Le>>() as u16).into(),
            e_shnum: (self.headers.len() as u16).into(),
            e_shstrndx: names_index.into(),
        };
        let segments: Vec<_> = segments.iter().map(raw_segment).collect();
        let start = [header.as_bytes(), segments.as_bytes()].concat();
        self.file[..start.len()].copy_from_slice(&start);
        for header in &self.headers {
            self.file.extend_from_slice(raw_section(header).as_bytes());
        }
        self.file
    }
}

fn raw_segment(header: &SegmentHeader) -> Phdr64<Le> {
    Phdr64 {
        p_type: header.kind.0.into(),
        p_flags: header.flags.bits().into(),
        p_offset: header.offset.into(),
        p_vaddr: header.address.into(),
        p_paddr: header.physical_address.into(),
        p_filesz: header.file_size.into(),
        p_memsz: header.memory_size.into(),
        p_align: header.alignment.into(),
    }
}

fn raw_section(header: &SectionHeader) -> Shdr64<Le> {
    Shdr64 {
        sh_name: header.name_offset.into(),
        sh_type: header.kind.0.into(),
        sh_flags: header.flags.bits().into(),
        sh_addr: header.address.into(),
        sh_offset: header.offset.into(),
        sh_size: header.size.into(),
        sh_link: header.link.into(),
        sh_info: header.info.into(),
        sh_addralign: header.alignment.into(),
        sh_entsize: header.entry_size.into(),
    }
}
