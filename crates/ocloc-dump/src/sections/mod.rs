//! The dump of a zebin: `sections.txt`, and a file for each section.

mod dump;
mod list;
mod rebuild;
mod relocations;
mod symbols;

use alloc::format;

pub(crate) use dump::dump;
use elf_sections::{Elf, Section, SectionType};
pub(crate) use rebuild::rebuild;

use crate::code::CodeFiles;
use crate::names::Stems;

/// What a section's file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Code,
    Symbols,
    Relocations,
    Bytes,
}

impl Role {
    fn of(name: &[u8], kind: SectionType) -> Self {
        match kind {
            SectionType::PROGBITS if name.starts_with(b".text.") || name == b".text" => Self::Code,
            SectionType::SYMTAB => Self::Symbols,
            SectionType::REL | SectionType::RELA => Self::Relocations,
            _ => Self::Bytes,
        }
    }
}

/// The sections that have a file. String tables have none, because the names are in the text.
fn listed<'a>(elf: &Elf<'a>) -> impl Iterator<Item = Section<'a>> + use<'a> {
    elf.sections().skip(1).filter(|section| section.header().kind != SectionType::STRTAB)
}

fn stems() -> Stems {
    Stems::standing_alone(".asm")
}

fn code_files(stem: &str) -> CodeFiles {
    CodeFiles { text: format!("{stem}.asm"), bytes: stem.into() }
}
