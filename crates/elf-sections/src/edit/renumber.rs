//! Mends every section index in a file that loses sections.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::Editor;
use crate::file::EXTENDED;
use crate::symbol::{FIRST_RESERVED_INDEX, is_extended};
use crate::write::SymbolEntry;
use crate::{Binding, Endian, Error, ErrorKind, Header, SectionType};

/// `SHN_ABS`.
const ABSOLUTE: u16 = 0xfff1;

/// The new index of each section, or `None` for one that is removed.
struct Indices(Vec<Option<u32>>);

impl Indices {
    /// An index past the table names no section, and stays as it is.
    fn get(&self, old: u32) -> Option<u32> {
        *self.0.get(old as usize).unwrap_or(&Some(old))
    }
}

/// The removed section that each blanked symbol lay in, by table and symbol.
type Blanked = BTreeMap<(u32, u32), u32>;

impl Editor<'_> {
    pub(super) fn renumber(&mut self, header: &mut Header) -> Result<(), Error> {
        let indices = Indices(self.new_indices());
        let kept: Vec<u32> =
            (0..).zip(&indices.0).filter_map(|(old, new)| new.and(Some(old))).collect();
        if kept.len() == self.sections.len() {
            return Ok(());
        }
        let of_kind = |kinds: &[SectionType]| -> Vec<u32> {
            let is_wanted =
                |index: &u32| kinds.contains(&self.sections[*index as usize].standard.kind);
            kept.iter().copied().filter(is_wanted).collect()
        };
        let tables = of_kind(&[SectionType::SYMTAB, SectionType::DYNSYM]);
        let users = of_kind(&[SectionType::REL, SectionType::RELA]);
        let groups = of_kind(&[SectionType::GROUP]);
        let extensions = of_kind(&[SectionType::SYMTAB_SHNDX]);
        self.refuse_shared(&[tables.as_slice(), &users, &groups, &extensions].concat())?;
        let extensions: BTreeMap<_, _> = extensions.iter().map(|&it| (self.link(it), it)).collect();

        let mut blanked = Blanked::new();
        for table in tables {
            self.renumber_symbols(table, extensions.get(&table).copied(), &indices, &mut blanked)?;
        }
        for user in users {
            for relocation in self.relocations(user)? {
                if let Some(&index) = blanked.get(&(self.link(user), relocation.symbol)) {
                    return Err(self.still_used(index, user));
                }
            }
        }
        for group in groups {
            // The first word holds flags.
            let mut words = self.words(group)?.into_iter();
            let members = words.next().into_iter().chain(words.filter_map(|old| indices.get(old)));
            self.set_words(group, members)?;
        }
        for &user in &kept[1..] {
            let slot = &self.sections[user as usize];
            let needed = |old| indices.get(old).ok_or_else(|| self.still_used(old, user));
            let (link, info) = (needed(slot.header.link)?, slot.header.info);
            let info = if slot.info_is_section() { needed(info)? } else { info };
            let header = &mut self.sections[user as usize].header;
            (header.link, header.info) = (link, info);
        }
        let names = match header.section_names_index {
            EXTENDED => self.link(0),
            index => index.into(),
        };
        let names = indices.get(names).ok_or_else(|| self.still_used(names, 0))?;
        self.set_counts(header, kept.len() as u32, names);
        Ok(())
    }

    /// Tables that share their bytes would be renumbered, or read, once for each.
    fn refuse_shared(&self, tables: &[u32]) -> Result<(), Error> {
        let mut tables: Vec<_> =
            tables.iter().map(|&it| (it as usize, self.sections[it as usize].standard)).collect();
        tables.retain(|(_, header)| header.size != 0);
        tables.sort_by_key(|(_, header)| header.offset);
        match tables.array_windows().find(|[(_, a), (_, b)]| b.offset - a.offset < a.size) {
            Some([_, (index, _)]) => {
                Err(self.error_at(*index, ErrorKind::Overlap { what: "the table" }))
            }
            None => Ok(()),
        }
    }

    fn renumber_symbols(
        &mut self,
        table: u32,
        extension: Option<u32>,
        indices: &Indices,
        blanked: &mut Blanked,
    ) -> Result<(), Error> {
        let mut extended = extension.map_or(Ok(Vec::new()), |index| self.words(index))?;
        let file_type = self.elf.header().kind;
        self.edit_symbols(table, |index, symbol| {
            let word = extended.get_mut(index as usize);
            let in_word = word.as_deref().copied();
            let info = (symbol.binding, symbol.kind);
            let in_word = in_word.filter(|&it| is_extended(symbol.section, it, info, file_type));
            let old = match (in_word, symbol.section) {
                (Some(word), _) => word,
                (None, FIRST_RESERVED_INDEX..) => return,
                (None, section) => section.into(),
            };
            let new = indices.get(old);
            symbol.section = if in_word.is_some() { EXTENDED } else { new.unwrap_or(0) as u16 };
            // A word that only repeats the symbol's own field must go on doing so.
            if let Some(word) = word.filter(|word| **word != 0) {
                *word = new.unwrap_or(0);
            }
            if new.is_none() {
                blanked.insert((table, index), old);
                *symbol = match symbol.binding {
                    Binding::LOCAL => SymbolEntry::NULL,
                    // A linker would look for an undefined one elsewhere.
                    _ => SymbolEntry { section: ABSOLUTE, value: 0, size: 0, ..*symbol },
                };
            }
        })?;
        extension.map_or(Ok(()), |index| self.set_words(index, extended))
    }

    fn link(&self, index: u32) -> u32 {
        self.sections[index as usize].header.link
    }

    fn still_used(&self, index: u32, user: u32) -> Error {
        self.error_at(index as usize, ErrorKind::StillUsed { index, user })
    }

    fn words(&self, index: u32) -> Result<Vec<u32>, Error> {
        let endian = self.elf.header().endian;
        Ok(self.data(index)?.as_chunks().0.iter().map(|&word| endian.read_u32(word)).collect())
    }

    fn set_words(&mut self, index: u32, words: impl IntoIterator<Item = u32>) -> Result<(), Error> {
        let write = match self.elf.header().endian {
            Endian::Little => u32::to_le_bytes,
            Endian::Big => u32::to_be_bytes,
        };
        self.replace(index, words.into_iter().flat_map(write).collect::<Vec<_>>())
    }
}
