//! Walks over the code and operand sections.

use core::iter::FusedIterator;

use gpubin_bytes::UntilError;

use crate::{
    CodeOffset, Entry, Error, Executable, Item, Module, Operand, OperandOffset, Problem, Section,
};

/// Entries of the code section, in order. It is finished after an error.
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    code: Section<'a>,
    at: u32,
    end: u32,
    scope: Scope,
}

/// Where a walk is, which decides what it may meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Every entry, with no regard to nesting.
    Flat,
    Module,
    Body,
    ArgBlock,
}

impl<'a> Entries<'a> {
    pub(crate) fn new(code: Section<'a>, start: CodeOffset, end: CodeOffset, scope: Scope) -> Self {
        Self { code, at: start.0, end: end.0, scope }
    }

    #[inline(always)]
    fn step(&mut self) -> Result<Entry<'a>, Error> {
        let entry = Entry::read(&self.code, self.at, self.end)?;
        self.at = entry.end().0;
        let place = match (self.scope, entry.item()) {
            (Scope::Module, Item::Executable(raw)) => {
                Executable::check_links(&self.code, &entry, raw)?;
                self.at = raw.next_module_entry().0;
                return Ok(entry);
            }
            (
                Scope::Module,
                Item::Label(_) | Item::Instruction(_) | Item::ArgBlockStart | Item::ArgBlockEnd,
            ) => "at module level",
            (Scope::Body | Scope::ArgBlock, Item::Executable(_) | Item::Module(_)) => "in a body",
            (Scope::Body, Item::ArgBlockEnd) => "outside an arg block",
            (Scope::ArgBlock, Item::ArgBlockStart) => "inside an arg block",
            (Scope::Body, Item::ArgBlockStart) => {
                self.scope = Scope::ArgBlock;
                return Ok(entry);
            }
            (Scope::ArgBlock, Item::ArgBlockEnd) => {
                self.scope = Scope::Body;
                return Ok(entry);
            }
            _ => return Ok(entry),
        };
        Err(self.code.error(entry.offset().0, Problem::Misplaced { kind: entry.kind(), place }))
    }

    fn finish(&mut self) {
        (self.at, self.scope) = (self.end, Scope::Flat);
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<Entry<'a>, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.at < self.end {
            return Some(match self.step() {
                Ok(entry) => Ok(entry),
                Err(error) => {
                    self.finish();
                    Err(error)
                }
            });
        }
        let is_open = self.scope == Scope::ArgBlock;
        self.finish();
        is_open.then(|| Err(self.code.error(self.end, Problem::missing("the end of an arg block"))))
    }
}

impl FusedIterator for Entries<'_> {}

impl<'a> Module<'a> {
    /// Every entry of the code section, those of arguments and bodies included.
    pub fn entries(&self) -> Entries<'a> {
        self.walk(Scope::Flat)
    }

    /// The entries at module level. A label or an instruction there is an error.
    pub fn top_level(&self) -> Entries<'a> {
        self.walk(Scope::Module)
    }

    fn walk(&self, scope: Scope) -> Entries<'a> {
        Entries::new(self.code, CodeOffset(self.code.start), CodeOffset(self.code.end()), scope)
    }

    /// The kernels, functions and signatures, declarations included.
    pub fn executables(&self) -> impl Iterator<Item = Result<Executable<'a>, Error>> + use<'a> {
        let module = *self;
        self.top_level().filter_map(move |entry| match entry {
            Ok(entry) => matches!(entry.item(), Item::Executable(_))
                .then(|| module.executable(entry.offset())),
            Err(error) => Some(Err(error)),
        })
    }

    /// Every entry of the operand section.
    pub fn operands(
        &self,
    ) -> impl Iterator<Item = Result<(OperandOffset, Operand<'a>), Error>> + use<'a> {
        let section = self.operands;
        let mut at = section.start;
        UntilError::new(move || {
            if at >= section.end() {
                return Ok(None);
            }
            let frame = section.frame(at, section.end())?;
            at += frame.bytes.len() as u32;
            Ok(Some((OperandOffset(frame.at), Operand::read(&section, frame)?)))
        })
    }
}
