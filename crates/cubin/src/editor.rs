//! What the ELF editor has to be told about cubins, and removing sections from one.

use elf_sections::edit::Editor;
use elf_sections::write::SymbolEntry;
use elf_sections::{Section, SectionFlags, SectionHeader, SectionType, SymbolType};
use gpubin_bytes::Pieces;

use crate::file::{BYTELESS_SECTIONS, SECTION_CAPSULE, info_is_section, is_debug_section};
use crate::{Cubin, Error};

const SECTION_MERCURY_RELA: SectionType = SectionType(0x7000_0082);
const SECTION_MERCURY_SYMTAB: SectionType = SectionType(0x7000_0085);

fn dialect(mut header: SectionHeader) -> SectionHeader {
    header.kind = match header.kind {
        SECTION_MERCURY_RELA => SectionType::RELA,
        SECTION_MERCURY_SYMTAB => SectionType::SYMTAB,
        kind if BYTELESS_SECTIONS.contains(&kind.0) => SectionType::NOBITS,
        kind => kind,
    };
    // Older toolchains leave the flag out.
    header.flags.set(SectionFlags::INFO_LINK, info_is_section(&header));
    header
}

impl<'a> Cubin<'a> {
    /// The cubin without its debug information, or `None` if it has none.
    ///
    /// That is the DWARF sections, `.debug_frame` among them, and NVIDIA's own: the PTX text and
    /// the tables of lines and registers. Code, attributes and symbol indices do not change.
    pub fn strip_debug(&self) -> Result<Option<Pieces<'a>>, Error> {
        if !self.elf().sections().any(|section| is_debug_section(&section)) {
            return Ok(None);
        }
        let mut editor = self.editor()?;
        editor.remove(is_debug_section);
        self.finish(editor).map(Some)
    }

    /// An ELF editor that knows the section types of cubins. To remove sections, which takes more
    /// than that, use [`strip_debug`](Self::strip_debug).
    pub fn editor(&self) -> Result<Editor<'a>, Error> {
        Ok(Editor::with_dialect(*self.elf(), dialect)?)
    }

    /// Mends the section indices that only cubins have, and writes the file.
    pub(crate) fn finish(&self, mut editor: Editor<'a>) -> Result<Pieces<'a>, Error> {
        let indices = editor.new_indices();
        if !indices.contains(&None) {
            return Ok(editor.finish()?);
        }
        let new_index = |old: u32| indices.get(old as usize).copied().flatten();
        let is_kept = |section: &Section<'_>| new_index(section.index()).is_some();
        let tables = self
            .elf()
            .sections()
            .filter(|it| dialect(*it.header()).kind == SectionType::SYMTAB && is_kept(it));
        // There is the usual one, and that of Mercury.
        for table in tables.take(2) {
            rehome_section_symbols(&mut editor, table.index(), |index| {
                new_index(index.into()).is_some()
            })?;
        }
        let capsules = self.elf().sections().filter(|it| it.header().kind == SECTION_CAPSULE);
        for capsule in capsules.filter(is_kept) {
            // Its bytes are gone if it shares them with a section that an edit has emptied.
            if let Some(new) = text_of_capsule(&capsule).and_then(new_index)
                && let Some(field) = editor.data_mut(capsule.index())?.first_chunk_mut()
            {
                *field = new.to_le_bytes();
            }
        }
        // From ABI 8, the top byte of the flags is the index of a note, capped at 255.
        let flags = self.elf().header().flags;
        let is_the_note = |it: &Section<'_>| {
            it.name_starts_with(b".note.nv.cu") && it.index().min(255) == flags >> 24
        };
        if self.abi() >= 8
            && let Some(new) =
                self.elf().sections().find(is_the_note).and_then(|it| new_index(it.index()))
        {
            editor.set_flags(flags & 0x00ff_ffff | new.min(255) << 24);
        }
        Ok(editor.finish()?)
    }
}

/// Makes the symbol of each removed section a copy of that of a kept one. The editor would blank
/// it, but no compiler writes a blank symbol, so a driver may take it for an undefined one.
fn rehome_section_symbols(
    editor: &mut Editor<'_>,
    table: u32,
    is_kept: impl Fn(u16) -> bool,
) -> Result<(), Error> {
    let is_of_section = |symbol: &SymbolEntry| {
        symbol.kind == SymbolType::SECTION && (1..0xff00).contains(&symbol.section)
    };
    let mut model = None;
    editor.edit_symbols(table, |_, symbol| {
        if is_of_section(symbol) && is_kept(symbol.section) {
            model.get_or_insert(*symbol);
        }
    })?;
    Ok(editor.edit_symbols(table, |_, symbol| {
        if is_of_section(symbol) && !is_kept(symbol.section) {
            *symbol = model.unwrap_or(*symbol);
        }
    })?)
}

/// The index of the section whose code a capsule is a copy of.
pub(crate) fn text_of_capsule(capsule: &Section<'_>) -> Option<u32> {
    Some(u32::from_le_bytes(*capsule.data().ok()?.bytes().first_chunk()?))
}
