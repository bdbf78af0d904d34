//! The sections that are being filled, and the directives that choose one.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::{SectionFlags, SectionType};
use hsaco::write::{MAX_SECTIONS, Section};

use super::MAX_OUTPUT;
use super::diagnostic::{Fault, Result};
use super::line::Line;
use super::run::Run;
use super::symbols::Position;

pub(super) const TEXT: usize = 0;

const CONSTANT: SectionFlags = SectionFlags::ALLOC;
const CODE: SectionFlags = CONSTANT.union(SectionFlags::EXECINSTR);
const VARIABLE: SectionFlags = CONSTANT.union(SectionFlags::WRITE);

/// What a name, or a name that starts so, implies.
const KNOWN: [(&str, SectionType, SectionFlags); 7] = [
    (".text", SectionType::PROGBITS, CODE),
    (".rodata", SectionType::PROGBITS, CONSTANT),
    (".data", SectionType::PROGBITS, VARIABLE),
    (".bss", SectionType::NOBITS, VARIABLE),
    (".init_array", SectionType::INIT_ARRAY, VARIABLE),
    (".fini_array", SectionType::FINI_ARRAY, VARIABLE),
    (".note", SectionType::NOTE, SectionFlags::empty()),
];

pub(super) struct Sections {
    pub(super) all: Vec<Section>,
    /// The index of each name, group and `unique` number.
    by_key: hashbrown::HashMap<(String, Option<usize>, Option<i64>), usize>,
    pub(super) current: usize,
    previous: usize,
    stack: Vec<(usize, usize)>,
    /// The size of all of them, with what their alignment may add.
    size: usize,
}

/// An empty section with the type and flags that its name implies.
pub(super) fn implied(name: &str) -> Section {
    let is_it = |known: &str| {
        name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let known = KNOWN.into_iter().find(|known| is_it(known.0));
    let (_, kind, flags) = known.unwrap_or(("", SectionType::PROGBITS, SectionFlags::empty()));
    let (data, relocations) = Default::default();
    Section {
        name: name.to_string(),
        kind,
        flags,
        alignment: 1,
        entry_size: 0,
        group: None,
        data,
        relocations,
    }
}

impl Sections {
    pub(super) fn new() -> Self {
        let all = alloc::vec![Section { alignment: 4, ..implied(".text") }];
        Self {
            all,
            by_key: Default::default(),
            current: TEXT,
            previous: TEXT,
            stack: Vec::new(),
            size: 0,
        }
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        (self.current, self.all[self.current].data.len() as u64)
    }

    /// The index of a section, which is added if it is new.
    pub(super) fn index(
        &mut self,
        section: Section,
        unique: Option<i64>,
        span: &Range<usize>,
    ) -> Result<usize> {
        if (&*section.name, section.group, unique) == (".text", None, None) {
            return Ok(TEXT);
        }
        let index = *self
            .by_key
            .entry((section.name.clone(), section.group, unique))
            .or_insert(self.all.len());
        if index == MAX_SECTIONS {
            return Err(Fault::new(
                span.clone(),
                format!("the source is past the limit of {MAX_SECTIONS} sections"),
            )
            .fatal());
        } else if index == self.all.len() {
            self.all.push(section);
        }
        Ok(index)
    }

    pub(super) fn switch(&mut self, index: usize) {
        self.previous = core::mem::replace(&mut self.current, index);
    }

    #[inline]
    pub(super) fn grow(&mut self, size: usize, span: &Range<usize>) -> Result {
        self.size = self.size.saturating_add(size);
        if self.size > MAX_OUTPUT {
            return Err(Fault::new(
                span.clone(),
                format!("the output is past the limit of {} MiB", MAX_OUTPUT >> 20),
            )
            .fatal());
        }
        Ok(())
    }

    #[inline]
    pub(super) fn append(&mut self, bytes: &[u8], span: &Range<usize>) -> Result {
        self.grow(bytes.len(), span)?;
        let section = &mut self.all[self.current];
        if section.kind == SectionType::NOBITS && bytes.iter().any(|&byte| byte != 0) {
            return Err(self.only_zeros(span));
        }
        section.data.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn repeat(&mut self, pattern: &[u8], count: u64, span: &Range<usize>) -> Result {
        if count == 0 || pattern.is_empty() {
            return Ok(());
        }
        let size = usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(pattern.len());
        self.grow(size - pattern.len(), span)?;
        self.append(pattern, span)?;
        let data = &mut self.all[self.current].data;
        let start = data.len() - pattern.len();
        while data.len() < start + size {
            data.extend_from_within(start..data.len().min(2 * start + size - data.len()));
        }
        Ok(())
    }

    pub(super) fn only_zeros(&self, span: &Range<usize>) -> Fault {
        Fault::new(span.clone(), format!("`{}` can hold only zeros", self.all[self.current].name))
    }

    /// Runs `write` in a section that the source did not choose.
    pub(super) fn aside<T>(
        &mut self,
        section: Section,
        span: &Range<usize>,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let index = self.index(section, None, span)?;
        let outer = core::mem::replace(&mut self.current, index);
        let result = write(self);
        self.current = outer;
        result
    }

    /// Raises the section's alignment, and returns how many bytes are missing to reach it.
    pub(super) fn align(&mut self, alignment: u64, span: &Range<usize>) -> Result<u64> {
        let section = &mut self.all[self.current];
        let (size, raised) =
            (section.data.len() as u64, alignment.saturating_sub(section.alignment));
        section.alignment += raised;
        self.grow(usize::try_from(raised).unwrap_or(usize::MAX), span)?;
        Ok(size.next_multiple_of(alignment) - size)
    }

    pub(super) fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    pub(super) fn pop(&mut self) -> Option<()> {
        self.stack.pop().map(|outer| (self.current, self.previous) = outer)
    }

    pub(super) fn go_back(&mut self) {
        self.switch(self.previous);
    }
}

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
            let before = *line;
            for letter in line.string()? {
                section.flags |= flag(&before, letter)?;
            }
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
