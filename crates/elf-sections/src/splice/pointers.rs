//! Finds what points into a section: relocations, packed relocations and declared words.

use alloc::vec::Vec;

use gpubin_bytes::limits;

use super::{Splice, file_range};
use crate::{Budget, Endian, Error, FileType, Machine, Relocation, Section, SectionFlags};
use crate::{SectionType, SymbolTable, SymbolType};

/// Reading one takes a pass over the section headers. A linker writes two at most.
const MAX_SYMBOL_TABLES: u64 = 16;

/// One reference to a section.
pub(super) struct Pointer {
    pub(super) section: usize,
    /// Where it leads, counted from the section's start.
    pub(super) target: u64,
    pub(super) addend: Option<Addend>,
    /// Where in the file a word holds its address.
    pub(super) word: Option<u64>,
    /// Whether it only records what a link has done (`--emit-relocs`), so that no one follows it.
    is_record: bool,
}

pub(super) struct Addend {
    /// Where in the file it is.
    pub(super) at: u64,
    /// Where in the section its symbol lies. Without one, the addend is an address.
    pub(super) symbol: Option<u64>,
}

impl Splice<'_> {
    /// The places in a section, counted from its start, to which pointers lead that can be
    /// redirected. They ascend, and a reference that cannot be followed is past the section's end.
    ///
    /// Linked code may also reach a place by its distance, which leaves no trace.
    pub fn targets(&self, index: u32) -> Result<Vec<u64>, Error> {
        self.elf.section(index)?;
        let pointers = self.pointers(&[index as usize])?;
        let followed = pointers.iter().filter(|pointer| !pointer.is_record);
        let mut targets: Vec<_> = followed.map(|pointer| pointer.target).collect();
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    }

    /// Says that the word at `address` is a pointer. An executable that is not position-independent
    /// has no relocation to say so.
    pub fn declare_pointer(&mut self, address: u64) {
        self.declared.push(address);
    }

    /// The size of an address.
    pub fn word_size(&self) -> u64 {
        self.elf.header().class.word_size()
    }

    /// The word that the file holds for `address`, before any relocation.
    pub fn word_at(&self, address: u64) -> Option<u64> {
        self.read_word(self.offset_of_word(address)?)
    }

    pub(super) fn read_word(&self, offset: u64) -> Option<u64> {
        let bytes = self.elf.input().slice(offset, self.word_size(), "word").ok()?.bytes().iter();
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        Some(match self.elf.header().endian {
            Endian::Little => bytes.rev().fold(0, append),
            Endian::Big => bytes.fold(0, append),
        })
    }

    fn offset_of_word(&self, address: u64) -> Option<u64> {
        let after = self.mapped.partition_point(|load| load.address <= address);
        let load = self.mapped[..after].last()?;
        let offset = load.offset.checked_add(address - load.address)?;
        (offset.checked_add(self.word_size())? <= file_range(load).end).then_some(offset)
    }

    /// What a symbol's value, or a pointer, is at the start of a section.
    pub(super) fn base(&self, index: usize) -> u64 {
        if self.elf.header().kind == FileType::REL { 0 } else { self.sections[index].address }
    }

    /// The pointers into any of `sections`.
    pub(super) fn pointers(&self, sections: &[usize]) -> Result<Vec<Pointer>, Error> {
        let mut finder = Finder { splice: self, sections, symbols: Vec::new(), found: Vec::new() };
        let size = self.elf.input().len();
        let mut tables = Budget::disjoint(size, "the total size of the relocation tables");
        let mut words = Budget::disjoint(size, "the total size of the relocated words");
        for section in self.elf.sections() {
            let kind = section.header.kind;
            if !matches!(kind, SectionType::REL | SectionType::RELA | SectionType::RELR) {
                continue;
            }
            tables.spend(section.header.size, section.data()?.offset())?;
            match kind {
                SectionType::RELR => finder.add_packed(&section, &mut words)?,
                _ => finder.add_relocations(&section)?,
            }
        }
        self.declared.iter().for_each(|&address| finder.add_word(address));
        Ok(finder.found)
    }
}

struct Finder<'s, 'a> {
    splice: &'s Splice<'a>,
    sections: &'s [usize],
    /// The symbol tables that have been used, each with its index.
    symbols: Vec<(u32, SymbolTable<'a>)>,
    found: Vec<Pointer>,
}

impl<'a> Finder<'_, 'a> {
    /// The section that holds `address`, and the place in it.
    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        self.sections.iter().find_map(|&index| {
            let section = &self.splice.sections[index];
            let target = address.wrapping_sub(section.address);
            (section.flags.contains(SectionFlags::ALLOC) && target < section.size)
                .then_some((index, target))
        })
    }

    fn add_word(&mut self, address: u64) {
        let word = self.splice.offset_of_word(address);
        let value = word.and_then(|word| self.splice.read_word(word));
        if let Some((section, target)) = value.and_then(|value| self.locate(value)) {
            self.found.push(Pointer { section, target, addend: None, word, is_record: false });
        }
    }

    /// An even entry is an address. An odd one is a bit for each of the words that come next.
    fn add_packed(&mut self, table: &Section<'a>, words: &mut Budget) -> Result<(), Error> {
        let (splice, size) = (self.splice, self.splice.word_size());
        let offsets = (0..table.header.size / size).map(|index| table.header.offset + index * size);
        let (at, mut next) = (table.data()?.offset(), 0_u64);
        for entry in offsets.filter_map(|offset| splice.read_word(offset)) {
            let (start, bits, count) =
                if entry & 1 == 0 { (entry, 1, 1) } else { (next, entry >> 1, size * 8 - 1) };
            for bit in (0..count).filter(|bit| bits >> bit & 1 == 1) {
                words.spend(size, at)?;
                self.add_word(start.wrapping_add(bit * size));
            }
            next = start.wrapping_add(count * size);
        }
        Ok(())
    }

    fn add_relocations(&mut self, table: &Section<'a>) -> Result<(), Error> {
        let (splice, word_size) = (self.splice, self.splice.word_size());
        let is_linked = splice.elf.header().kind != FileType::REL;
        let is_record = is_linked && !table.header.flags.contains(SectionFlags::ALLOC);
        let relative = relative_type(splice.elf.header().machine).filter(|_| is_linked);
        let stride = table.header.entry_size.max(3 * word_size);
        for (relocation, index) in table.relocations()?.zip(0..) {
            let place = match relocation.addend {
                _ if relocation.symbol != 0 => self.through_symbol(table, &relocation)?,
                Some(addend) if Some(relocation.kind) == relative => {
                    self.locate(addend as u64).map(|(section, target)| (section, target, None))
                }
                _ => None,
            };
            let Some((section, target, symbol)) = place else { continue };
            // The addend is the third word of an entry.
            let at = table.header.offset + index * stride + 2 * word_size;
            let addend = (symbol != Some(target)).then_some(Addend { at, symbol });
            // Some linkers leave a copy of the address at the relocated place.
            let address = splice.base(section).wrapping_add(target);
            let word = splice.offset_of_word(relocation.offset);
            let word = word.filter(|&word| splice.read_word(word) == Some(address));
            let addend = addend.filter(|_| relocation.addend.is_some());
            self.found.push(Pointer { section, target, addend, word, is_record });
        }
        Ok(())
    }

    fn symbol_table(&mut self, index: u32) -> Result<SymbolTable<'a>, Error> {
        if let Some(&(_, table)) = self.symbols.iter().find(|(known, _)| *known == index) {
            return Ok(table);
        }
        let (elf, count) = (&self.splice.elf, self.symbols.len() as u64 + 1);
        limits::check(
            count,
            MAX_SYMBOL_TABLES,
            "the count of symbol tables",
            elf.input().offset(),
        )?;
        let table = SymbolTable::parse(elf, &elf.section(index)?)?;
        self.symbols.push((index, table));
        Ok(table)
    }

    /// The section, the target and the symbol's own place, if the symbol is in one of the sections.
    fn through_symbol(
        &mut self,
        table: &Section<'a>,
        relocation: &Relocation,
    ) -> Result<Option<(usize, u64, Option<u64>)>, Error> {
        let symbol = self.symbol_table(table.header.link)?.get(relocation.symbol)?;
        let section = symbol.section_index().map(|index| index as usize);
        let Some(section) = section.filter(|index| self.sections.contains(index)) else {
            return Ok(None);
        };
        let own = symbol.value().wrapping_sub(self.splice.base(section));
        let target = match (relocation.addend, symbol.kind()) {
            (None, SymbolType::SECTION) => u64::MAX,
            (Some(addend), SymbolType::SECTION) | (Some(addend @ 1..), _) => {
                own.wrapping_add_signed(addend)
            }
            // What is taken off a named symbol only makes up for the length of an instruction.
            _ => own,
        };
        Ok(Some((section, target, Some(own))))
    }
}

/// The type of the relocation that adds the load address to its addend.
fn relative_type(machine: Machine) -> Option<u32> {
    const LOONGARCH: Machine = Machine(258);
    match machine {
        Machine::X86_64 => Some(8),
        Machine::AARCH64 => Some(1027),
        Machine::PPC64 => Some(22),
        Machine::S390 => Some(12),
        Machine::RISCV | LOONGARCH => Some(3),
        _ => None,
    }
}
