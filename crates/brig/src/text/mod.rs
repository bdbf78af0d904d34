//! HSAIL text, as `HSAILasm -disassemble` prints it.

mod buffer;
mod constant;
mod directive;
mod instruction;
mod operand;

use core::fmt;

use buffer::Buffer;

use crate::limits::Budget;
use crate::{CodeOffset, Error, Executable, MachineModel, Module, definitions};

/// Text is handed to the writer in pieces of about this size.
const PIECE: usize = 32 << 10;

/// Why text could not be written. The writer may have taken a part of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    /// The module is damaged, or its text is past the [limit](crate::limits).
    #[error(transparent)]
    Module(#[from] Error),
    /// The writer failed.
    #[error(transparent)]
    Write(#[from] fmt::Error),
}

type Result<T = ()> = core::result::Result<T, TextError>;

impl<'a> Module<'a> {
    /// Writes the whole module as HSAIL.
    ///
    /// The text is printable ASCII, tabs and line feeds, whatever the module holds. A number that
    /// BRIG 1.0 does not name is shown in a comment, such as `/*Opcode 0x9000*/`.
    ///
    /// # Errors
    ///
    /// If the module is damaged, its text is past the [limit](crate::limits), or `out` fails.
    pub fn write_hsail(&self, out: &mut impl fmt::Write) -> Result {
        definitions::check(self)?;
        let mut printer = Printer::new(self, out)?;
        for entry in self.top_level() {
            printer.entry(&entry?)?;
        }
        printer.flush()
    }

    /// Writes some of the module's kernels or functions, each as it stands in the whole text.
    pub fn write_executables(
        &self,
        executables: impl IntoIterator<Item = Executable<'a>>,
        out: &mut impl fmt::Write,
    ) -> Result {
        let mut printer = Printer::new(self, out)?;
        for executable in executables {
            printer.entry(&self.entry(executable.offset())?)?;
        }
        printer.flush()
    }

    /// Writes one instruction, with no indent and no line end, as a trace would show it.
    pub fn write_instruction(&self, at: CodeOffset, out: &mut impl fmt::Write) -> Result {
        let instruction = self.instruction(at)?;
        let mut printer = Printer::new(self, out)?;
        printer.at = at;
        printer.instruction(instruction)?;
        printer.flush()
    }
}

impl Executable<'_> {
    /// Writes this kernel or function as it stands in the text of its module.
    pub fn write_hsail(&self, out: &mut impl fmt::Write) -> Result {
        self.module.write_executables([*self], out)
    }
}

struct Printer<'a, 'w> {
    module: Module<'a>,
    model: MachineModel,
    text: Buffer,
    out: &'w mut dyn fmt::Write,
    budget: Budget,
    /// The entry that is being printed.
    at: CodeOffset,
    indent: usize,
    /// How many lists of constants are open.
    depth: u64,
}

impl<'a, 'w> Printer<'a, 'w> {
    fn new(module: &Module<'a>, out: &'w mut dyn fmt::Write) -> Result<Self> {
        Ok(Self {
            module: *module,
            model: module.directive()?.machine_model(),
            text: Buffer::default(),
            out,
            budget: Budget::new(module, "text"),
            at: CodeOffset(module.code.start),
            indent: 0,
            depth: 0,
        })
    }

    /// Prints `items` with `separator` between them. A list can be far longer than a piece.
    #[inline(always)]
    fn join<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut print: impl FnMut(&mut Self, T) -> Result,
    ) -> Result {
        for (index, item) in items.into_iter().enumerate() {
            self.text.push_if(index > 0, separator);
            print(self, item)?;
            self.flush_if_full()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn flush_if_full(&mut self) -> Result {
        if self.text.0.len() < PIECE { Ok(()) } else { self.flush() }
    }

    #[inline(never)]
    fn flush(&mut self) -> Result {
        let text = &mut self.text.0;
        self.budget.spend(text.len()).map_err(|it| self.module.code.error(self.at.0, it))?;
        self.out.write_str(text)?;
        text.clear();
        Ok(())
    }
}
