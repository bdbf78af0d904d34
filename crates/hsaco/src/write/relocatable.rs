//! The object file that a linker takes.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use alloc::{format, vec};

use elf_sections::write::{self, Builder, ENTRY_SIZE, Strings, SymbolEntry};
use elf_sections::{Binding, FileType, SectionFlags, SectionHeader, SectionType, SymbolType};

use super::{Definition, Module, Relocation};

const COMDAT: u32 = 1;

impl Module {
    /// Writes a relocatable object.
    pub fn relocatable(&self) -> Vec<u8> {
        // The order is: groups, sections, relocations, symbols.
        let mut groups = BTreeMap::<usize, Vec<u32>>::new();
        for signature in self.sections.iter().filter_map(|section| section.group) {
            groups.insert(signature, vec![COMDAT]);
        }
        let first = 1 + groups.len();
        let relocated = || (first..).zip(&self.sections).filter(|it| !it.1.relocations.is_empty());
        let first_relocations = first + self.sections.len();
        let link = (first_relocations + relocated().count()) as u32;
        let members = (first..).zip(&self.sections);
        for (index, section) in members.chain((first_relocations..).zip(relocated().map(|it| it.1)))
        {
            if let Some(group) = section.group.and_then(|signature| groups.get_mut(&signature)) {
                group.push(index as u32);
            }
        }
        let table = self.symbol_table(first);

        let mut builder = Builder::new(0);
        for (&signature, words) in &groups {
            let header = SectionHeader::new(SectionType::GROUP, SectionFlags::empty(), 4);
            let header =
                SectionHeader { link, info: table.of_symbol[signature], entry_size: 4, ..header };
            let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            builder.section(".group", header, &bytes);
        }
        let in_group =
            |group: Option<_>| group.map_or(SectionFlags::empty(), |_| SectionFlags::GROUP);
        for section in &self.sections {
            let flags = section.flags | in_group(section.group);
            let header = SectionHeader::new(section.kind, flags, section.alignment);
            let (size, entry_size) = (section.data.len() as u64, section.entry_size);
            builder.section(
                &section.name,
                SectionHeader { size, entry_size, ..header },
                &section.data,
            );
        }
        for (index, section) in relocated() {
            let mut bytes = Vec::new();
            for it in &section.relocations {
                let (symbol, offset) = match self.as_section(it) {
                    Some((section, offset)) => (table.of_section[section], offset as i64),
                    None => (it.symbol.map_or(0, |symbol| table.of_symbol[symbol]), 0),
                };
                write::relocation(
                    &mut bytes,
                    it.offset,
                    it.kind as u32,
                    symbol,
                    it.addend.wrapping_add(offset),
                );
            }
            let flags = SectionFlags::INFO_LINK | in_group(section.group);
            let header = SectionHeader::new(SectionType::RELA, flags, 8);
            let header =
                SectionHeader { link, info: index as u32, entry_size: ENTRY_SIZE, ..header };
            builder.section(&format!(".rela{}", section.name), header, &bytes);
        }
        table.entries.add_to(&mut builder);
        builder.finish(self.identity(FileType::REL), &[])
    }

    /// The section and offset to name in place of a local symbol. A linker needs the symbol itself
    /// to make a GOT slot, or to find a place inside a string that it merges.
    fn as_section(&self, relocation: &Relocation) -> Option<(usize, u64)> {
        let symbol = &self.symbols[relocation.symbol?];
        let Definition::Section(section, offset) = symbol.definition else { return None };
        let is_merged =
            self.sections[section].flags.contains(SectionFlags::MERGE) && relocation.addend != 0;
        (symbol.binding == Binding::LOCAL && !relocation.kind.uses_got() && !is_merged)
            .then_some((section, offset))
    }

    /// `first` is the index in the file of the module's first section.
    fn symbol_table(&self, first: usize) -> Indexed {
        let mut is_written: Vec<_> = self.symbols.iter().map(|it| !it.is_temporary()).collect();
        let mut of_section = vec![0; self.sections.len()];
        let mut entries = Entries::default();
        for section in &self.sections {
            section.group.into_iter().for_each(|signature| is_written[signature] = true);
            for relocation in &section.relocations {
                match (self.as_section(relocation), relocation.symbol) {
                    (Some((index, _)), _) if of_section[index] == 0 => {
                        let (kind, section) = (SymbolType::SECTION, (first + index) as u16);
                        of_section[index] =
                            entries.add("", SymbolEntry { kind, section, ..SymbolEntry::NULL });
                    }
                    (None, Some(symbol)) => is_written[symbol] = true,
                    _ => {}
                }
            }
        }
        let mut order: Vec<_> = (0..self.symbols.len()).filter(|&it| is_written[it]).collect();
        order.sort_by_key(|&it| self.symbols[it].binding != Binding::LOCAL);
        let mut of_symbol = vec![0; self.symbols.len()];
        for index in order {
            let symbol = &self.symbols[index];
            of_symbol[index] =
                entries.add(&symbol.name, symbol.entry(0, |it| ((first + it) as u16, 0)));
        }
        Indexed { entries, of_section, of_symbol }
    }
}

/// A symbol table, and where each section and symbol of the module is in it.
struct Indexed {
    entries: Entries,
    of_section: Vec<u32>,
    of_symbol: Vec<u32>,
}

/// `.symtab` and `.strtab`. Local symbols must come first.
#[derive(Default)]
pub(super) struct Entries {
    entries: Vec<SymbolEntry>,
    names: Strings,
}

impl Entries {
    pub(super) fn add(&mut self, name: &str, entry: SymbolEntry) -> u32 {
        self.entries.push(SymbolEntry { name_offset: self.names.add(name), ..entry });
        self.entries.len() as u32
    }

    pub(super) fn add_to(&self, builder: &mut Builder) {
        let mut bytes = Vec::new();
        [SymbolEntry::NULL].iter().chain(&self.entries).for_each(|entry| entry.write(&mut bytes));
        let info = 1 + self.entries.partition_point(|entry| entry.binding == Binding::LOCAL) as u32;
        let header = SectionHeader::new(SectionType::SYMTAB, SectionFlags::empty(), 8);
        let table = builder.section(
            ".symtab",
            SectionHeader { info, entry_size: ENTRY_SIZE, ..header },
            &bytes,
        );
        let header = SectionHeader::new(SectionType::STRTAB, SectionFlags::empty(), 1);
        builder.header(table).link = builder.section(".strtab", header, self.names.bytes()).into();
    }
}
