//! The sections that are being filled.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::{SectionFlags, SectionType};
use hsaco::write::Section;

use super::diagnostic::{Fault, Result};
use super::symbols::Position;
use crate::limits::{MAX_FILL, MAX_OUTPUT, MAX_SECTIONS};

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
    /// How much of that is filler in the file.
    filled: usize,
    /// For each section, the zeros of `@nobits` that are only counted until the source is read.
    unstored: Vec<usize>,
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
            filled: 0,
            unstored: alloc::vec![0],
        }
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        (self.current, (self.all[self.current].data.len() + self.unstored[self.current]) as u64)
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
            self.unstored.push(0);
        }
        Ok(index)
    }

    pub(super) fn switch(&mut self, index: usize) {
        self.previous = core::mem::replace(&mut self.current, index);
    }

    #[inline]
    fn grow(&mut self, size: usize, span: &Range<usize>) -> Result {
        self.size = self.size.saturating_add(size);
        if self.size > MAX_OUTPUT { Err(too_large("output", MAX_OUTPUT, span)) } else { Ok(()) }
    }

    /// Counts bytes of the file that the source does not spell out.
    fn grow_filler(&mut self, size: usize, span: &Range<usize>) -> Result {
        self.grow(size, span)?;
        self.filled += size;
        if self.filled > MAX_FILL { Err(too_large("filler", MAX_FILL, span)) } else { Ok(()) }
    }

    /// Gives each `@nobits` section its size. Fresh zeros take no memory while nothing reads them.
    pub(super) fn add_unstored(&mut self) {
        for (section, count) in self.all.iter_mut().zip(&mut self.unstored) {
            if *count > 0 {
                section.data = alloc::vec![0; section.data.len() + core::mem::take(count)];
            }
        }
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
        if self.all[self.current].kind == SectionType::NOBITS {
            self.append(pattern, span)?;
            self.grow(size - pattern.len(), span)?;
            self.unstored[self.current] += size - pattern.len();
            return Ok(());
        }
        self.grow_filler(size, span)?;
        let data = &mut self.all[self.current].data;
        let start = data.len();
        data.reserve(size);
        data.extend_from_slice(pattern);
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
        let (_, size) = self.position();
        let section = &mut self.all[self.current];
        let raised = alignment.saturating_sub(section.alignment);
        section.alignment += raised;
        self.grow_filler(usize::try_from(raised).unwrap_or(usize::MAX), span)?;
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

#[cold]
fn too_large(what: &str, limit: usize, span: &Range<usize>) -> Fault {
    Fault::new(span.clone(), format!("the {what} is past the limit of {} MiB", limit >> 20)).fatal()
}
