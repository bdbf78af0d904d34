//! The text of instructions and of the addresses in them.

use core::fmt::{self, Write};

use super::Writer;
use crate::source::{Anchor, Mark, Place, Reference, Spelling};
use crate::{Instruction, Isa, Text};

impl Writer<'_> {
    pub(super) fn reference(&mut self, section: usize, reference: &Reference) -> fmt::Result {
        let (source, Reference { anchor, addend, spelling }) = (self.source, *reference);
        let label = |base| source.label((section, base));
        let name: &dyn fmt::Display = match anchor {
            Anchor::Symbol(at) => &source.layout.symbols[at].name,
            Anchor::Label(place) => &source.label(place),
        };
        match spelling {
            Spelling::Data(specifier) | Spelling::Relative(specifier, _) => {
                write!(self, "{name}{specifier}")?
            }
            Spelling::Before(base) => write!(self, "{}-{name}", label(base))?,
            Spelling::After(base) => write!(self, "{name}-{}", label(base))?,
        }
        if addend != 0 {
            write!(self, "{addend:+}")?;
        }
        match spelling {
            // The literal's distance from the base, which an edit between the two would change.
            Spelling::Relative(_, base) => write!(self, "+(.+4-{})", label(base)),
            _ => Ok(()),
        }
    }

    pub(super) fn code(
        &mut self,
        isa: Isa,
        (section, mut at): Place,
        mut rest: &[u8],
        mut marks: &[(Place, Mark)],
    ) -> fmt::Result {
        let (mut references, mut text) = (self.source.references_from(at), Text::new());
        while !rest.is_empty() {
            self.marks(&mut marks, (section, at))?;
            let instruction = isa.decode(rest);
            let size = instruction.map_or(rest.len().min(4), |it| it.size());
            if let Some(instruction) = &instruction {
                instruction.print(&mut text);
                let text = text.as_str();
                if let Some(((_, reference), later)) =
                    references.split_first().filter(|it| it.0.0 == at)
                {
                    references = later;
                    let (before, after) = match reference.spelling {
                        Spelling::After(_) => text.split_at(text.rfind(',').unwrap_or(text.len())),
                        _ => (text, ""),
                    };
                    write!(self, "\t{} ", without_last_operand(before))?;
                    self.reference(section, reference)?;
                    writeln!(self, "{after}")?;
                } else if let Some(target) = instruction.branch_target(at) {
                    let label = self.source.label((section, target));
                    writeln!(self, "\t{} {label}", without_last_operand(text))?;
                } else {
                    self.instruction(instruction, text)?;
                }
            } else {
                self.data(&rest[..size])?;
            }
            (rest, at) = (&rest[size..], at + size as u64);
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction, text: &str) -> fmt::Result {
        if self.source.isa.parse(text).is_ok_and(|it| it.words() == instruction.words()) {
            self.write_char('\t')?;
        } else {
            self.words(instruction.words().iter().copied())?;
            self.write_str(" ; ")?;
        }
        self.write_str(text)?;
        self.write_char('\n')
    }
}

fn without_last_operand(text: &str) -> &str {
    text.rsplit_once(' ').map_or(text, |it| it.0)
}
