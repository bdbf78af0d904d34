//! The symbols of a code object, by address, as a listing names places with them.

use alloc::borrow::Cow;
use alloc::string::ToString;
use alloc::vec::Vec;

use elf_sections::{Budget, Elf, FileType, SymbolType};

/// `STT_AMDGPU_HSA_KERNEL`.
pub(super) const V2_KERNEL: SymbolType = SymbolType(10);

/// A name that is safe to print.
pub(super) type Name<'a> = Cow<'a, [u8]>;

/// `name` as it is or, if a terminal could act on any of it, escaped.
pub(super) fn printable(name: &[u8]) -> Name<'_> {
    let is_plain = !name.iter().fold(false, |any, byte| any | !(b' '..=b'~').contains(byte));
    if is_plain
        || str::from_utf8(name)
            .is_ok_and(|text| text.chars().all(|it| it.is_alphanumeric() || it.is_ascii_graphic()))
    {
        return name.into();
    }
    name.escape_ascii().to_string().into_bytes().into()
}

#[derive(Clone, Debug)]
pub(super) struct Symbol<'a> {
    section: u32,
    pub(super) address: u64,
    pub(super) name: Name<'a>,
    pub(super) raw_name: &'a [u8],
    pub(super) kind: SymbolType,
    pub(super) size: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Symbols<'a> {
    /// Sorted by section, address and name. Of those at one address, the last names it.
    all: Vec<Symbol<'a>>,
    /// Those without a type, which stand as the operand of a branch. Sorted likewise.
    labels: Vec<Symbol<'a>>,
    /// The address and the index of each section, sorted. A relocatable file has none here, since
    /// all its sections start at 0.
    sections: Vec<(u64, u32)>,
    /// For each executable section with no symbol at its start: its own name. Sorted by section.
    starts: Vec<Symbol<'a>>,
    pub(super) longest_name: usize,
}

impl<'a> Symbols<'a> {
    pub(super) fn read(elf: &Elf<'a>, names: &mut Budget) -> Result<Self, hsaco::Error> {
        let is_relocatable = elf.header().kind == FileType::REL;
        let mut symbols = Self::default();
        for table in [elf.symbols()?, elf.dynamic_symbols()?] {
            for symbol in table.iter().filter(|symbol| symbol.kind() != SymbolType::SECTION) {
                let Some(section) = symbol.section_index() else { continue };
                let raw_name = symbol.name_within(names)?;
                if !raw_name.is_empty() {
                    let (address, kind, size) = (symbol.value(), symbol.kind(), symbol.size());
                    symbols.all.push(Symbol {
                        section,
                        address,
                        name: printable(raw_name),
                        raw_name,
                        kind,
                        size,
                    });
                }
            }
            if !symbols.all.is_empty() {
                break;
            }
        }
        symbols.all.sort_unstable_by_key(|it| (it.section, it.address, it.raw_name, it.kind));
        symbols.labels =
            symbols.all.iter().filter(|it| it.kind == SymbolType::NOTYPE).cloned().collect();
        symbols.longest_name = symbols.all.iter().map(|it| it.name.len()).max().unwrap_or(0);
        if !is_relocatable {
            symbols.sections = elf.sections().map(|it| (it.header().address, it.index())).collect();
            symbols.sections.sort_unstable();
        }
        Ok(symbols)
    }

    /// Lets a section's name stand for its start, if no symbol is there. Sections come in order.
    pub(super) fn name_start(&mut self, section: u32, address: u64, name: Name<'a>) {
        if last_up_to(&self.all, section, address).is_none_or(|it| it.address != address) {
            self.longest_name = self.longest_name.max(name.len());
            self.starts.push(Symbol {
                section,
                address,
                name,
                raw_name: b"",
                kind: SymbolType::FUNC,
                size: 0,
            });
        }
    }

    /// The symbols of a section, grouped by their offset in it.
    pub(super) fn in_section(
        &self,
        section: u32,
        address: u64,
        size: usize,
    ) -> impl Iterator<Item = (usize, &[Symbol<'a>])> {
        let groups = [&self.starts, &self.all].into_iter().flat_map(move |symbols| {
            let first = symbols.partition_point(|it| (it.section, it.address) < (section, address));
            let end = symbols.partition_point(|it| it.section <= section);
            symbols[first..end].chunk_by(|one, other| one.address == other.address)
        });
        groups.filter_map(move |group| {
            let offset = usize::try_from(group[0].address - address).ok()?;
            (offset < size).then_some((offset, group))
        })
    }

    /// The label at exactly this address.
    #[inline]
    pub(super) fn label_at(&self, section: u32, address: u64) -> Option<&Symbol<'a>> {
        let first = self.labels.partition_point(|it| (it.section, it.address) < (section, address));
        self.labels.get(first).filter(|it| (it.section, it.address) == (section, address))
    }

    /// The last symbol at or before `address`, for a branch in `section`.
    #[inline]
    pub(super) fn before(&self, section: u32, address: u64) -> Option<&Symbol<'a>> {
        let earlier = self.sections.partition_point(|it| it.0 <= address);
        let section = earlier.checked_sub(1).map_or(section, |at| self.sections[at].1);
        last_up_to(&self.all, section, address)
            .or_else(|| last_up_to(&self.starts, section, address))
    }
}

#[inline]
fn last_up_to<'s, 'a>(
    symbols: &'s [Symbol<'a>],
    section: u32,
    address: u64,
) -> Option<&'s Symbol<'a>> {
    let end = symbols.partition_point(|it| (it.section, it.address) <= (section, address));
    symbols[..end].last().filter(|it| it.section == section)
}
