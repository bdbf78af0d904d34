//! `sections.txt`, and the empty zebin that it describes.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use elf_sections::compose::{NewSection, compose};
use elf_sections::write::Identity;
use elf_sections::{Class, Elf, FileType, Machine, SectionFlags, SectionHeader, SectionType};
use hashbrown::HashMap;

use super::{Role, listed, relocations, stems, symbols};
use crate::Error;
use crate::names::{SECTIONS, printable};
use crate::text::{Line, Lines};

const HEADINGS: &str = "Section name, Section type";
/// ocloc writes `UNDEF` for an empty name in the symbols, so the same does for a section.
pub(super) const NO_NAME: &str = "UNDEF";

pub(super) struct List<'a> {
    pub(super) class: Class,
    pub(super) entries: Vec<Entry<'a>>,
}

pub(super) struct Entry<'a> {
    pub(super) name: &'a [u8],
    pub(super) kind: SectionType,
    pub(super) stem: String,
    pub(super) line: Line<'a>,
}

impl Entry<'_> {
    pub(super) fn role(&self) -> Role {
        Role::of(self.name, self.kind)
    }
}

/// A name as the text files have it.
pub(super) fn shown(name: &[u8]) -> String {
    if name.is_empty() { NO_NAME.into() } else { printable(name) }
}

pub(super) fn print(elf: &Elf<'_>) -> Result<Vec<u8>, Error> {
    let bits = if elf.header().class == Class::Elf32 { 32 } else { 64 };
    let mut text = format!("ElfType {bits}b\n{HEADINGS}\n");
    for section in listed(elf) {
        let kind = section.header().kind.0;
        text.extend([&shown(section.name()?), ", ", itoa::Buffer::new().format(kind), "\n"]);
    }
    Ok(text.into_bytes())
}

impl<'a> List<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Result<Self, Error> {
        let mut lines = Lines::new(SECTIONS, text);
        let class = match lines.next_or_end() {
            line if line.is("ElfType 64b") => Class::Elf64,
            line if line.is("ElfType 32b") => Class::Elf32,
            line => return Err(line.expected("`ElfType 64b` or `ElfType 32b`")),
        };
        lines.expect(HEADINGS)?;
        let (mut stems, mut entries) = (stems(), Vec::new());
        let mut has_symbols = false;
        for line in lines {
            let [name, kind] = line.columns(HEADINGS)?;
            let kind = SectionType(line.number(kind, b"a section's type", 32)? as u32);
            if name.is_empty() || name.contains(&0) {
                return Err(line.expected("a section's name"));
            }
            if kind == SectionType::SYMTAB && core::mem::replace(&mut has_symbols, true) {
                return Err(line.expected("no second symbol table"));
            }
            entries.push(Entry { name, kind, stem: stems.next(name), line });
        }
        Ok(Self { class, entries })
    }

    /// For each entry, its index in `elf`, if that has exactly these sections.
    pub(super) fn indices_in(&self, elf: &Elf<'_>) -> Result<Option<Vec<u32>>, Error> {
        let sections: Vec<_> = listed(elf).collect();
        let mut is_same = elf.header().class == self.class && sections.len() == self.entries.len();
        for (section, entry) in sections.iter().zip(&self.entries) {
            is_same &= section.header().kind == entry.kind
                && shown(section.name()?).as_bytes() == entry.name;
        }
        Ok(is_same.then(|| sections.iter().map(|section| section.index()).collect()))
    }

    /// For each name, the index that it has among `indices`.
    pub(super) fn by_name(&self, indices: &[u32]) -> HashMap<&'a [u8], u32> {
        self.entries.iter().zip(indices).rev().map(|(entry, &index)| (entry.name, index)).collect()
    }

    /// A zebin with these sections, all empty, and their indices. Headers are taken from `frame`
    /// where it has the section, and are otherwise as the compiler writes them.
    pub(super) fn skeleton(&self, frame: Option<&Elf<'_>>) -> Result<(Vec<u8>, Vec<u32>), Error> {
        let indices: Vec<u32> = (1..).take(self.entries.len()).collect();
        let by_name = self.by_name(&indices);
        let symbols = self.entries.iter().position(|entry| entry.role() == Role::Symbols);
        let mut old = HashMap::new();
        for section in frame.into_iter().flat_map(listed) {
            let name = section.name()?;
            old.insert(
                (shown(name).into_bytes(), section.header().kind),
                (name, *section.header()),
            );
        }
        let mut sections = Vec::new();
        for entry in &self.entries {
            let old = old.get(&(entry.name.to_vec(), entry.kind)).copied();
            let (name, mut header) = old.unwrap_or((entry.name, usual_header(entry)));
            (header.link, header.info, header.entry_size) = match entry.role() {
                // The driver looks for the names of symbols among those of the sections.
                Role::Symbols => (indices.len() as u32 + 1, 0, symbols::entry_size(self.class)),
                Role::Relocations => {
                    let prefix = if entry.kind == SectionType::RELA { ".rela" } else { ".rel" };
                    let target = entry.name.strip_prefix(prefix.as_bytes());
                    let target =
                        target.and_then(|target| by_name.get(target)).ok_or_else(|| {
                            entry.line.expected(format!("`{prefix}` and the name of a section"))
                        })?;
                    let symbols = symbols.map_or(0, |position| indices[position]);
                    (symbols, *target, relocations::entry_size(entry.kind, self.class))
                }
                _ => (0, 0, header.entry_size),
            };
            header.alignment = header.alignment.min(8);
            sections.push(NewSection { name, header, data: &[] });
        }
        let file = compose(self.class, identity(frame), &sections);
        Ok((file.map_err(|error| Error::from(error).in_file(SECTIONS))?, indices))
    }
}

pub(super) fn identity(frame: Option<&Elf<'_>>) -> Identity {
    let (kind, machine) = (FileType::REL, Machine::INTELGT);
    let usual = Identity { os_abi: 0, abi_version: 1, kind, machine, flags: 0 };
    frame.map_or(usual, |frame| frame.header().into())
}

fn usual_header(entry: &Entry<'_>) -> SectionHeader {
    let starts =
        |prefixes: [&str; 2]| prefixes.iter().any(|it| entry.name.starts_with(it.as_bytes()));
    let flags = match entry.role() {
        Role::Code => SectionFlags::ALLOC | SectionFlags::EXECINSTR,
        _ if starts([".data.global", ".bss.global"]) => SectionFlags::ALLOC | SectionFlags::WRITE,
        _ if starts([".data.const", ".bss.const"]) => SectionFlags::ALLOC,
        _ => SectionFlags::empty(),
    };
    // A reader takes an alignment of 8 to mean that notes are padded to 8, which these are not.
    let alignment = if entry.kind == SectionType::NOTE { 4 } else { 8 };
    SectionHeader::new(entry.kind, flags, alignment)
}
