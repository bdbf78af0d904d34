//! Writes ELF64 files in little-endian order, which is what every GPU uses.

use alloc::vec::Vec;

use zerocopy::{IntoBytes, LittleEndian as Le};

use crate::raw::{Ehdr64, Nhdr, Phdr64, Rela64, Shdr64, Sym64};
use crate::table::{Decode, Layout};
use crate::{
    Binding, Class, Endian, ErrorKind, FileType, Header, Machine, SectionFlags, SectionHeader,
    SectionType, SegmentHeader, SymbolType,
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

impl Identity {
    /// The header of a file without segments, whose last section has the names.
    pub(crate) fn header(self, layout: Layout, sections_offset: u64, names_index: u16) -> Header {
        let Self { os_abi, abi_version, kind, machine, flags } = self;
        Header {
            class: layout.class,
            endian: layout.endian,
            os_abi,
            abi_version,
            kind,
            machine,
            version: 1,
            entry: 0,
            flags,
            segments_offset: 0,
            segment_header_size: 0,
            segment_count: 0,
            sections_offset,
            section_header_size: SectionHeader::size(layout.class) as u16,
            section_count: names_index + 1,
            section_names_index: names_index,
        }
    }
}

impl From<&Header> for Identity {
    fn from(header: &Header) -> Self {
        let &Header { os_abi, abi_version, kind, machine, flags, .. } = header;
        Self { os_abi, abi_version, kind, machine, flags }
    }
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
    ///
    /// # Panics
    ///
    /// If the table already has 4 GiB.
    pub fn add(&mut self, text: &str) -> u32 {
        if text.is_empty() {
            return 0;
        }
        let offset = u32::try_from(self.0.len()).expect("a string table has less than 4 GiB");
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
    ///
    /// # Panics
    ///
    /// If the file would not fit the address space.
    pub fn pad_to(&mut self, offset: u64) {
        let offset = usize::try_from(offset).expect("the file fits the address space");
        self.file.resize(self.file.len().max(offset), 0);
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
        let layout = Layout { class: Class::Elf64, endian: Endian::Little };
        let if_segments = |size: u64| if segments.is_empty() { 0 } else { size };
        let header = Header {
            segments_offset: if_segments(Header::size(layout.class)),
            segment_header_size: if_segments(SegmentHeader::size(layout.class)) as u16,
            segment_count: segments.len() as u16,
            ..identity.header(layout, self.offset(), names_index)
        };
        self.put_headers(&header, segments).expect("ELF64 holds any value");
        self.file
    }

    fn put_headers(
        &mut self,
        header: &Header,
        segments: &[SegmentHeader],
    ) -> Result<(), ErrorKind> {
        let (layout, sections_at) = (header.layout(), self.file.len());
        header.put_new(&mut self.file)?;
        let entries = self.file[size_of::<Ehdr64<Le>>()..].chunks_mut(size_of::<Phdr64<Le>>());
        segments.iter().zip(entries).try_for_each(|(it, entry)| it.put(layout, entry))?;
        self.file.resize(sections_at + self.headers.len() * size_of::<Shdr64<Le>>(), 0);
        let entries = self.file[sections_at..].chunks_mut(size_of::<Shdr64<Le>>());
        self.headers.iter().zip(entries).try_for_each(|(it, entry)| it.put(layout, entry))
    }
}
