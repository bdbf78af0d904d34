//! The operands of `.section`.

use alloc::format;
use core::ops::Range;

use elf_sections::{SectionFlags, SectionType};

use super::diagnostic::{Fault, Result};
use super::line::Line;
use super::run::Run;
use super::sections::implied;

fn flag(line: &Line, letter: u8) -> Result<SectionFlags> {
    const RETAIN: SectionFlags = SectionFlags::from_bits_retain(0x20_0000);
    Ok(match letter {
        b'a' => SectionFlags::ALLOC,
        b'w' => SectionFlags::WRITE,
        b'x' => SectionFlags::EXECINSTR,
        b'M' => SectionFlags::MERGE,
        b'S' => SectionFlags::STRINGS,
        b'G' => SectionFlags::GROUP,
        b'e' => SectionFlags::EXCLUDE,
        b'R' => RETAIN,
        _ => return Err(line.expected("flags from `awxMSGeR`")),
    })
}

/// `"aw"`, or as Solaris writes it, `#alloc, #write`.
fn flags(line: &mut Line) -> Result<SectionFlags> {
    let (before, mut flags) = (*line, SectionFlags::empty());
    if line.peek(0) != b'#' {
        return line.string()?.into_iter().map(|letter| flag(&before, letter)).collect();
    }
    while line.eat(b'#') {
        flags |= match line.take_word() {
            "alloc" => SectionFlags::ALLOC,
            "write" => SectionFlags::WRITE,
            "execinstr" => SectionFlags::EXECINSTR,
            _ => return Err(before.expected("`#alloc`, `#write` or `#execinstr`")),
        };
        line.eat(b',');
    }
    Ok(flags)
}

/// The word of `@word`, `%word` or `"word"`.
pub(super) fn type_word<'t>(line: &mut Line<'t>) -> Result<&'t str> {
    let _ = line.eat(b'@') || line.eat(b'%') || line.eat(b'#');
    line.name()
}

impl Run<'_, '_> {
    /// `.section name[, "flags"[, @type[, entry size][, group, comdat][, unique, number]]]`.
    pub(super) fn section(&mut self, line: &mut Line, span: &Range<usize>) -> Result {
        let name = if line.peek(0) == b'"' { line.name()? } else { line.take_until(Some(b',')) };
        if name.is_empty() {
            return Err(line.expected("the name of a section"));
        }
        let (mut section, mut unique) = (implied(name), None);
        let has_flags = line.eat(b',');
        if has_flags {
            section.flags |= flags(line)?;
        }
        if line.eat(b',') {
            let before = *line;
            section.kind = match type_word(line)? {
                "progbits" => SectionType::PROGBITS,
                "nobits" => SectionType::NOBITS,
                "note" => SectionType::NOTE,
                "init_array" => SectionType::INIT_ARRAY,
                "fini_array" => SectionType::FINI_ARRAY,
                "llvm_offloading" => SectionType::LLVM_OFFLOADING,
                _ => return Err(before.expected("a type of section, such as `@progbits`")),
            };
        }
        if section.flags.contains(SectionFlags::MERGE) {
            line.expect(b',')?;
            section.entry_size = self.within(line, 1..=i64::from(u32::MAX))? as u64;
        }
        if section.flags.contains(SectionFlags::GROUP) {
            section.flags.remove(SectionFlags::GROUP);
            line.expect(b',')?;
            section.group = Some(self.symbols.refer(line.name()?));
            if !line.eat(b',') || line.take_word() != "comdat" {
                return Err(line.expected("`, comdat`"));
            }
        }
        if line.eat(b',') {
            if line.take_word() != "unique" || !line.eat(b',') {
                return Err(line.expected("`unique` and a number"));
            }
            unique = Some(self.integer(line)?);
        }
        let flags = section.flags;
        let index = self.sections.index(section, unique, span)?;
        if has_flags && self.sections.all[index].flags != flags {
            return Err(Fault::new(
                line.since(span.start),
                format!("`{name}` had other flags before"),
            ));
        }
        self.sections.switch(index);
        Ok(())
    }
}
