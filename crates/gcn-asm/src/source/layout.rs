//! The sections and symbols that the source defines, apart from those that a linker makes.

use alloc::vec::Vec;

use elf_sections::{Binding, Budget, Elf, SectionFlags, SectionHeader, SectionType, SymbolType};

use super::SourceError;
use super::name::{COPY, Name};

/// Half of the least distance between two segments.
const NEAR: u64 = 2048;

#[derive(Clone, Debug)]
pub(super) struct Section<'a> {
    index: u32,
    pub(super) name: Name<'a>,
    /// Its type as `.section` spells it.
    pub(super) kind: &'static str,
    pub(super) header: SectionHeader,
    /// Empty for `.bss`.
    pub(super) bytes: &'a [u8],
}

impl<'a> Section<'a> {
    pub(super) fn end(&self) -> u64 {
        self.header.address + self.header.size
    }

    pub(super) fn is_code(&self) -> bool {
        self.header.flags.contains(SectionFlags::EXECINSTR) && !self.bytes.is_empty()
    }

    pub(super) fn bytes_at(&self, start: u64, end: u64) -> Option<&'a [u8]> {
        let offset = |at: u64| usize::try_from(at.checked_sub(self.header.address)?).ok();
        self.bytes.get(offset(start)?..offset(end)?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Home {
    Undefined,
    Absolute,
    /// An index into the layout's sections.
    Section(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Symbol<'a> {
    pub(super) name: Name<'a>,
    pub(super) home: Home,
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) kind: SymbolType,
    pub(super) binding: Binding,
    pub(super) visibility: u8,
}

impl Symbol<'_> {
    pub(super) fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    /// Whether a linker lets code refer to it directly.
    pub(super) fn is_bound_here(&self) -> bool {
        self.binding == Binding::LOCAL || self.visibility != 0
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layout<'a> {
    /// Sorted by address, and without overlap.
    pub(super) sections: Vec<Section<'a>>,
    /// Sorted by home, address and size.
    pub(super) symbols: Vec<Symbol<'a>>,
    /// Indices into `symbols`, sorted by name. Copies are not among them.
    by_name: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub(super) fn read(elf: &Elf<'a>, keeps_notes: bool) -> Result<Self, SourceError> {
        let mut names = elf.name_budget();
        let sections = sections(elf, keeps_notes, &mut names)?;
        let mut symbols = symbols(elf, &sections, &mut names)?;
        let by_name = name_copies(&mut symbols)?;
        Ok(Self { sections, symbols, by_name })
    }

    pub(super) fn symbol_named(&self, name: &[u8]) -> Option<usize> {
        let key = |&it: &usize| self.symbols[it].name.text.as_bytes();
        Some(self.by_name[self.by_name.binary_search_by_key(&name, key).ok()?])
    }

    /// The section that holds `address`, or else ends there.
    pub(super) fn section_at(&self, address: u64) -> Option<usize> {
        let at = self.sections.partition_point(|it| it.header.address <= address).checked_sub(1)?;
        (address <= self.sections[at].end()).then_some(at)
    }

    /// The nearest end of the only data section that is close to `address`. A compiler folds
    /// `table[i - 20]` into an address that lies before the table.
    pub(super) fn data_near(&self, address: u64) -> Option<u64> {
        let after = self.sections.partition_point(|it| it.header.address <= address);
        let before = after.checked_sub(1).map(|at| (&self.sections[at], self.sections[at].end()));
        let after = self.sections.get(after).map(|it| (it, it.header.address));
        let mut near = before
            .into_iter()
            .chain(after)
            .filter(|(section, edge)| section.kind != "note" && edge.abs_diff(address) < NEAR);
        let (section, edge) = near.next()?;
        (!section.is_code() && near.next().is_none()).then_some(edge)
    }

    /// The largest of the last symbols of a section that start at or before `address`.
    pub(super) fn symbol_before(&self, section: usize, address: u64) -> Option<usize> {
        let home = Home::Section(section);
        let after = self.symbols.partition_point(|it| (it.home, it.address) <= (home, address));
        after.checked_sub(1).filter(|&it| self.symbols[it].home == home)
    }
}

/// Numbers the local symbols whose name is taken, as linking several objects leaves them. Returns
/// the indices of the others, sorted by name.
fn name_copies(symbols: &mut [Symbol<'_>]) -> Result<Vec<usize>, SourceError> {
    let mut by_name: Vec<_> = (0..symbols.len()).collect();
    by_name
        .sort_unstable_by_key(|&it| (symbols[it].name, symbols[it].binding == Binding::LOCAL, it));
    let suffix = |it: &Symbol<'_>| it.name.text.rsplit_once(COPY)?.1.parse::<u32>().ok();
    let taken = symbols.iter().filter_map(suffix).max().unwrap_or(0);
    for pair in by_name.windows(2) {
        let (earlier, symbol) = (symbols[pair[0]].name, &mut symbols[pair[1]]);
        if earlier.text == symbol.name.text {
            let copy =
                earlier.copy.max(taken).checked_add(1).filter(|_| symbol.binding == Binding::LOCAL);
            symbol.name.copy = copy.ok_or_else(|| {
                SourceError::symbol(earlier.text.as_bytes(), "is defined more than once")
            })?;
        }
    }
    by_name.retain(|&it| symbols[it].name.copy == 0);
    Ok(by_name)
}

fn sections<'a>(
    elf: &Elf<'a>,
    keeps_notes: bool,
    names: &mut Budget,
) -> Result<Vec<Section<'a>>, SourceError> {
    use SectionType as Type;
    let (mut sections, mut stored) = (Vec::new(), 0);
    for section in elf.sections().filter(|it| it.header().flags.contains(SectionFlags::ALLOC)) {
        let (header, name) = (*section.header(), section.name_within(names)?);
        let refuse = |why| SourceError::section(name, why);
        let is_dropped =
            matches!(name, b".got" | b".relro_padding" | b".eh_frame" | b".eh_frame_hdr");
        let kind = match header.kind {
            _ if is_dropped => continue,
            Type::DYNSYM | Type::STRTAB | Type::HASH | Type::GNU_HASH => continue,
            Type::DYNAMIC | Type::RELA => continue,
            Type::NOTE if !keeps_notes => continue,
            Type::NOTE => "note",
            Type::PROGBITS => "progbits",
            Type::NOBITS => "nobits",
            Type::INIT_ARRAY => "init_array",
            Type::FINI_ARRAY => "fini_array",
            _ => return Err(refuse("is of a type that has no source form")),
        };
        let bytes = section.data()?.bytes();
        stored += bytes.len();
        if stored > elf.input().bytes().len() {
            return Err(refuse("overlaps another"));
        }
        if header.address.checked_add(header.size).is_none_or(|end| end >> 48 != 0)
            || !header.alignment.max(1).is_power_of_two()
        {
            return Err(refuse("has an impossible address or alignment"));
        }
        let name = Name::new(name).ok_or_else(|| refuse("has a name that source cannot hold"))?;
        sections.push(Section { index: section.index(), name, kind, header, bytes });
    }
    sections.sort_by_key(|it| it.name);
    if let Some(pair) = sections.windows(2).find(|it| it[0].name == it[1].name) {
        return Err(SourceError::section(pair[0].name.text.as_bytes(), "occurs more than once"));
    }
    sections.sort_by_key(|it| (it.header.address, it.header.size));
    match sections.windows(2).find(|it| it[0].end() > it[1].header.address) {
        Some(pair) => Err(SourceError::section(pair[0].name.text.as_bytes(), "overlaps another")),
        None => Ok(sections),
    }
}

fn symbols<'a>(
    elf: &Elf<'a>,
    sections: &[Section<'a>],
    names: &mut Budget,
) -> Result<Vec<Symbol<'a>>, SourceError> {
    let mut by_index: Vec<_> = sections.iter().zip(0..).map(|(it, at)| (it.index, at)).collect();
    by_index.sort_unstable();
    let table = elf.symbols()?;
    let table = if table.is_empty() { elf.dynamic_symbols()? } else { table };
    let mut symbols = Vec::new();
    for symbol in table.iter() {
        let (name, kind, binding) = (symbol.name_within(names)?, symbol.kind(), symbol.binding());
        let refuse = |why| SourceError::symbol(name, why);
        // LLVM keeps a `.L` name only where a relocation needed it.
        let is_label = name.starts_with(b".L") && binding == Binding::LOCAL;
        if name.is_empty() || is_label || matches!(kind, SymbolType::SECTION | SymbolType::FILE) {
            continue;
        }
        let home = match symbol.section_index() {
            None if symbol.is_undefined() => Home::Undefined,
            None => Home::Absolute,
            Some(index) => match by_index.binary_search_by_key(&index, |it| it.0) {
                Ok(at) => Home::Section(by_index[at].1),
                Err(_) if binding == Binding::LOCAL => continue,
                Err(_) => return Err(refuse("lies in a section that has no source form")),
            },
        };
        if !matches!(kind, SymbolType::NOTYPE | SymbolType::OBJECT | SymbolType::FUNC)
            || !matches!(binding, Binding::LOCAL | Binding::GLOBAL | Binding::WEAK)
        {
            return Err(refuse("has a type or binding that has no source form"));
        }
        let name = Name::new(name).ok_or_else(|| refuse("has a name that source cannot hold"))?;
        let (address, size, visibility) = (symbol.value(), symbol.size(), symbol.other() & 3);
        let symbol = Symbol { name, home, address, size, kind, binding, visibility };
        if let Home::Section(at) = home
            && (address < sections[at].header.address || symbol.end() > sections[at].end())
        {
            return Err(refuse("lies outside its section"));
        }
        symbols.push(symbol);
    }
    symbols.sort_by_key(|it| (it.home, it.address, it.size));
    Ok(symbols)
}
