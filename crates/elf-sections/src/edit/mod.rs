//! Changes the sections of a file, and keeps all else.
//!
//! ```
//! use elf_sections::{Elf, edit::Editor};
//!
//! # let path = "../../fixtures/amd/plain.o";
//! let file = std::fs::read(path)?;
//! let elf = Elf::parse(&file)?;
//! let mut editor = Editor::new(elf)?;
//! editor.replace(elf.section_by_name(".rodata.str1.1").unwrap().index(), b"edited\0".as_slice())?;
//! editor.remove(|section| section.is_debug());
//! let edited = editor.finish()?.to_vec();
//!
//! let strings = Elf::parse(&edited)?.section_by_name(".rodata.str1.1").unwrap();
//! assert_eq!(strings.data()?.bytes(), b"edited\0");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With no edit, the result is the input. After one, the parts of the file keep their order, their
//! alignment and the bytes between them; only padding grows or shrinks. No address changes: a
//! section in the loaded part of a linked file keeps its place, so it can shrink but not grow.

mod entries;
pub(crate) mod fields;
mod layout;
mod output;
mod renumber;

use alloc::borrow::Cow;
use alloc::vec::Vec;

use self::layout::{Block, Part};
use crate::{Elf, Error, ErrorKind, Section, SectionFlags, SectionHeader, SectionType};

/// Gives the standard header that a header with a processor's own type or rules stands for.
///
/// The editor looks at the result's type (`NOBITS`, `SYMTAB`, `RELA` and so on) and at its flag
/// `INFO_LINK`. The file keeps the header that it has.
pub type Dialect = fn(SectionHeader) -> SectionHeader;

/// The changes to one file. Sections are always named by the indices that they have in the input.
#[derive(Clone, Debug)]
pub struct Editor<'a> {
    elf: Elf<'a>,
    flags: u32,
    sections: Vec<Slot<'a>>,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
struct Slot<'a> {
    header: SectionHeader,
    /// The header in the input, through the dialect.
    standard: SectionHeader,
    /// The first of the sections with exactly this range, which holds the contents for them all.
    owner: usize,
    data: Cow<'a, [u8]>,
    is_removed: bool,
}

impl Slot<'_> {
    fn is_stored(&self) -> bool {
        !matches!(self.standard.kind, SectionType::NULL | SectionType::NOBITS)
    }

    fn holds_relocations(&self) -> bool {
        matches!(self.standard.kind, SectionType::REL | SectionType::RELA)
    }

    fn info_is_section(&self) -> bool {
        self.holds_relocations() || self.standard.flags.contains(SectionFlags::INFO_LINK)
    }
}

impl<'a> Editor<'a> {
    /// Starts to edit `elf`. Whatever follows the file in its input is kept at the end.
    ///
    /// # Errors
    ///
    /// If a section lies outside the file, or overlaps a table of headers.
    pub fn new(elf: Elf<'a>) -> Result<Self, Error> {
        Self::with_dialect(elf, |header| header)
    }

    /// Starts to edit a file whose processor has section types of its own.
    pub fn with_dialect(elf: Elf<'a>, dialect: Dialect) -> Result<Self, Error> {
        let mut sections = Vec::with_capacity(elf.section_count() as usize);
        for section in elf.sections() {
            let (header, owner) = (section.header, sections.len());
            let mut standard = dialect(header);
            if owner == 0 {
                standard.kind = SectionType::NULL;
            }
            let data = Section { header: standard, ..section }.data()?.bytes().into();
            sections.push(Slot { header, standard, owner, data, is_removed: false });
        }
        let blocks = layout::blocks(&elf, &mut sections)?;
        Ok(Self { elf, flags: elf.header().flags, sections, blocks })
    }

    /// The file as it was before any edit.
    pub fn elf(&self) -> &Elf<'a> {
        &self.elf
    }

    /// Sets `e_flags`.
    pub fn set_flags(&mut self, flags: u32) {
        self.flags = flags;
    }

    /// A section's header, to change its flags, `info` and the like. The layout decides its offset,
    /// and its size if it has bytes in the file.
    pub fn header_mut(&mut self, index: u32) -> Result<&mut SectionHeader, Error> {
        self.elf.section(index)?;
        Ok(&mut self.sections[index as usize].header)
    }

    /// A section's contents, with the edits so far.
    pub fn data(&self, index: u32) -> Result<&[u8], Error> {
        self.elf.section(index)?;
        Ok(&self.sections[self.sections[index as usize].owner].data)
    }

    /// A section's contents, to change them or their size.
    pub fn data_mut(&mut self, index: u32) -> Result<&mut Vec<u8>, Error> {
        Ok(self.change(index)?.to_mut())
    }

    /// Gives a section new contents of any size. So it does to each other section that has exactly
    /// the same range in the file. A section that overlaps another only in part cannot change.
    pub fn replace(&mut self, index: u32, data: impl Into<Cow<'a, [u8]>>) -> Result<(), Error> {
        *self.change(index)? = data.into();
        Ok(())
    }

    fn change(&mut self, index: u32) -> Result<&mut Cow<'a, [u8]>, Error> {
        self.elf.section(index)?;
        let slot = &self.sections[index as usize];
        if !slot.is_stored() {
            return Err(self.error_at(index as usize, ErrorKind::NotStored { index }));
        }
        if self.block_of(slot).is_some_and(|block| self.blocks[block].part == Part::Tangle) {
            return Err(self.error_at(index as usize, ErrorKind::Overlap { what: "the section" }));
        }
        let owner = slot.owner;
        Ok(&mut self.sections[owner].data)
    }

    /// Removes the sections that `is_unwanted` picks, with their relocations, and counts them all.
    ///
    /// Later sections get lower indices, in links, symbols and groups too. Symbols keep theirs,
    /// because sections of unknown types refer to them: one that lay in a removed section is blanked.
    pub fn remove(&mut self, mut is_unwanted: impl FnMut(&Section<'a>) -> bool) -> usize {
        let removed = |slots: &[Slot<'_>]| slots.iter().filter(|slot| slot.is_removed).count();
        let before = removed(&self.sections);
        for (section, slot) in self.elf.sections().zip(&mut self.sections).skip(1) {
            slot.is_removed |= is_unwanted(&section);
        }
        for index in 1..self.sections.len() {
            let slot = &self.sections[index];
            let target = self.sections.get(slot.header.info as usize);
            if slot.holds_relocations() && target.is_some_and(|target| target.is_removed) {
                self.sections[index].is_removed = true;
            }
        }
        removed(&self.sections) - before
    }

    /// For each section of the input, the index that it will have, unless it is removed.
    pub fn new_indices(&self) -> Vec<Option<u32>> {
        let mut next = 0..;
        self.sections.iter().map(|slot| if slot.is_removed { None } else { next.next() }).collect()
    }

    /// The index of the block with a section's bytes, if it has any in the input.
    fn block_of(&self, slot: &Slot<'_>) -> Option<usize> {
        let after = self.blocks.partition_point(|block| block.old.start <= slot.standard.offset);
        (slot.is_stored() && slot.standard.size != 0).then(|| after - 1)
    }

    /// An error about a section, placed at its header.
    fn error_at(&self, index: usize, kind: ErrorKind) -> Error {
        let header = self.elf.header();
        let at = header.sections_offset + index as u64 * u64::from(header.section_header_size);
        Error::new(self.elf.input().offset_of(at), kind)
    }
}
