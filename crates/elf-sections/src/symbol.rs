use gpubin_bytes::{Input, open_enum};

use crate::file::EXTENDED;
use crate::raw::{Sym32, Sym64};
use crate::table::{Layout, Table, decode};
use crate::{Budget, Elf, Error, FileType, Section, SectionType};

/// `SHN_LORESERVE`: indices from here up name no section.
pub(crate) const FIRST_RESERVED_INDEX: u16 = 0xff00;
/// `SHN_COMMON`.
const COMMON: u16 = 0xfff2;

/// Whether a symbol's section is `word`, its entry among the extended indices, and not `section`.
///
/// NVIDIA's `ptxas` gives every symbol such an entry, and does not escape the one index that is also
/// `SHN_COMMON`. Only a variable that other files can see, in an unlinked file, can be common. Any
/// type but `FUNC` may be a variable's, since `ptxas` has one of its own.
#[inline]
pub(crate) fn is_extended(
    section: u16,
    word: u32,
    (binding, kind): (Binding, SymbolType),
    file: FileType,
) -> bool {
    let may_be_common =
        file == FileType::REL && binding != Binding::LOCAL && kind != SymbolType::FUNC;
    section == EXTENDED || (section == COMMON && word == COMMON.into() && !may_be_common)
}

open_enum! {
    /// The low half of `st_info`. Values from 10 up belong to the system or the processor.
    pub struct SymbolType(u8) {
        NOTYPE = 0,
        OBJECT = 1,
        FUNC = 2,
        SECTION = 3,
        FILE = 4,
        COMMON = 5,
        TLS = 6,
    }
}

open_enum! {
    /// The high half of `st_info`: a symbol's linkage.
    pub struct Binding(u8) {
        LOCAL = 0,
        GLOBAL = 1,
        WEAK = 2,
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    name_offset: u32,
    info: u8,
    other: u8,
    section: u16,
    value: u64,
    size: u64,
}

decode!(Entry, Sym32, Sym64, |raw, _| Self {
    name_offset: raw.st_name.get(),
    info: raw.st_info,
    other: raw.st_other,
    section: raw.st_shndx.get(),
    value: raw.st_value.get().into(),
    size: raw.st_size.get().into(),
});

#[cfg(feature = "write")]
impl Section<'_> {
    /// How far apart its entries are, if it is a symbol table.
    pub(crate) fn symbol_stride(&self) -> u64 {
        Table::<Entry>::stride(self.layout, self.header.entry_size)
    }
}

/// A symbol table, with its names and its extended section indices.
#[derive(Clone, Copy, Debug)]
pub struct SymbolTable<'a> {
    entries: Table<'a, Entry>,
    names: Input<'a>,
    extended_indices: &'a [[u8; 4]],
    file_type: FileType,
}

impl<'a> SymbolTable<'a> {
    /// Reads `section` of `elf` as a symbol table, whatever its type. That takes a pass over the
    /// section headers.
    pub fn parse(elf: &Elf<'a>, section: &Section<'a>) -> Result<Self, Error> {
        let header = section.header();
        let entries =
            Table::filling(section.data()?, section.layout, header.entry_size, "symbol table")?;
        let extension = elf.sections().find(|other| {
            other.header.kind == SectionType::SYMTAB_SHNDX && other.header.link == section.index
        });
        let extended_indices = match extension {
            Some(extension) => extension.data()?.bytes().as_chunks().0,
            None => &[],
        };
        let names = elf.section(header.link)?.data()?;
        Ok(Self { entries, names, extended_indices, file_type: elf.header().kind })
    }

    pub(crate) fn empty(layout: Layout) -> Self {
        let (entries, names) = (Table::empty(layout), Input::default());
        Self { entries, names, extended_indices: &[], file_type: FileType(0) }
    }

    /// How many symbols there are, the null symbol included.
    pub fn len(&self) -> u32 {
        self.entries.len()
    }

    /// The string table that holds the names.
    pub fn names(&self) -> Input<'a> {
        self.names
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The symbol with this index.
    #[inline]
    pub fn get(&self, index: u32) -> Result<Symbol<'a>, Error> {
        Ok(self.view(index, self.entries.require(index, "symbol")?))
    }

    /// The symbols, in the order of the table.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Symbol<'a>> + Clone + use<'a> {
        let table = *self;
        self.entries.iter().map(move |(index, entry)| table.view(index, entry))
    }

    #[inline]
    fn view(&self, index: u32, entry: Entry) -> Symbol<'a> {
        let mut symbol = Symbol { index, section: entry.section.into(), entry, names: self.names };
        if entry.section >= FIRST_RESERVED_INDEX {
            let extended = self.extended_indices.get(index as usize);
            let word = extended.map_or(0, |&bytes| self.entries.layout.endian.read_u32(bytes));
            let info = (symbol.binding(), symbol.kind());
            symbol.section =
                if is_extended(entry.section, word, info, self.file_type) { word } else { 0 };
        }
        symbol
    }
}

/// One symbol. Its name is checked when it is asked for.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    index: u32,
    section: u32,
    entry: Entry,
    names: Input<'a>,
}

impl<'a> Symbol<'a> {
    /// Its index in the table.
    #[inline]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Its name.
    #[inline(always)]
    pub fn name(&self) -> Result<&'a [u8], Error> {
        Ok(self.names.c_str(self.entry.name_offset.into(), "symbol name")?)
    }

    /// Its name, whose length is taken from `budget`: see [`Elf::name_budget`].
    #[inline]
    pub fn name_within(&self, budget: &mut Budget) -> Result<&'a [u8], Error> {
        let name = self.name()?;
        budget.spend(name.len() as u64, self.names.offset_of(self.entry.name_offset.into()))?;
        Ok(name)
    }

    /// `st_name`: where its name starts in the string table.
    #[inline]
    pub fn name_offset(&self) -> u32 {
        self.entry.name_offset
    }

    /// Whether it has exactly this name.
    #[inline]
    pub fn is_named(&self, name: &[u8]) -> bool {
        self.names.has_c_str(self.entry.name_offset.into(), name)
    }

    /// `st_value`: an address or, in a relocatable file, an offset in its section.
    #[inline]
    pub fn value(&self) -> u64 {
        self.entry.value
    }

    /// `st_size`.
    #[inline]
    pub fn size(&self) -> u64 {
        self.entry.size
    }

    /// What it names.
    #[inline]
    pub fn kind(&self) -> SymbolType {
        SymbolType(self.entry.info & 0xf)
    }

    /// Its linkage.
    #[inline]
    pub fn binding(&self) -> Binding {
        Binding(self.entry.info >> 4)
    }

    /// `st_other`: the visibility in the low two bits, and the processor's flags above.
    #[inline]
    pub fn other(&self) -> u8 {
        self.entry.other
    }

    /// The index of its section. An undefined, absolute or common symbol has none.
    #[inline]
    pub fn section_index(&self) -> Option<u32> {
        (self.section != 0).then_some(self.section)
    }

    /// Whether another file must define it.
    #[inline]
    pub fn is_undefined(&self) -> bool {
        self.entry.section == 0
    }

    /// The bytes of its section from the symbol on. There are none if it has no section.
    #[inline]
    pub fn data_onwards(&self, elf: &Elf<'a>) -> Result<Input<'a>, Error> {
        let section = elf.section(self.section)?;
        let start = match elf.header().kind {
            FileType::REL => self.value(),
            _ => self.value().wrapping_sub(section.header.address),
        };
        Ok(section.data()?.tail(start, "symbol")?)
    }

    /// The bytes that it covers.
    #[inline]
    pub fn data(&self, elf: &Elf<'a>) -> Result<Input<'a>, Error> {
        Ok(self.data_onwards(elf)?.slice(0, self.size(), "symbol")?)
    }
}
