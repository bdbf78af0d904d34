//! Lines, and the directives on them.

use super::{Printer, Result};
use crate::{
    CodeOffset, Entry, Error, Executable, Item, Kind, Linkage, Modifier, Operand, OperandOffset,
    Round, Segment, Type, raw,
};

impl<'a> Printer<'a, '_> {
    /// Prints an entry on lines of its own.
    #[inline(always)]
    pub(super) fn entry(&mut self, entry: &Entry<'a>) -> Result {
        self.at = entry.offset();
        match entry.item() {
            Item::Padding => return Ok(()),
            Item::Instruction(instruction) => {
                self.text.indent(self.indent);
                self.instruction(instruction)?;
            }
            _ => self.directive(entry)?,
        }
        self.text.push("\n");
        self.flush_if_full()
    }

    fn directive(&mut self, entry: &Entry<'a>) -> Result {
        let (module, kind) = (&self.module, entry.kind());
        self.indent -= usize::from(kind == Kind::ARG_BLOCK_END);
        let text = self
            .text
            .push_if(matches!(kind, Kind::LABEL | Kind::KERNEL | Kind::FUNCTION), "\n")
            .indent(if kind == Kind::LABEL { 0 } else { self.indent });
        self.indent += usize::from(kind == Kind::ARG_BLOCK_START);
        match entry.item() {
            Item::ArgBlockStart => _ = text.push("{"),
            Item::ArgBlockEnd => _ = text.push("}"),
            Item::Comment(it) => _ = text.comment(module.data(it.text())?),
            Item::Label(it) => _ = text.name(module.data(it.text())?).push(":"),
            Item::Extension(it) => {
                text.push("extension ").quoted(module.data(it.text())?).push(";");
            }
            Item::Control(it) => self.control(it)?,
            Item::Executable(_) => self.executable(&module.executable(entry.offset())?)?,
            Item::Fbarrier(it) => self.fbarrier(it)?,
            Item::Loc(it) => self.loc(it)?,
            Item::Module(it) => self.module_directive(it)?,
            Item::Pragma(it) => self.pragma(it)?,
            Item::Variable(it) => self.variable(it)?,
            Item::Instruction(_) | Item::Padding | Item::Unknown => _ = text.unknown("Kind", &kind),
        }
        Ok(())
    }

    fn module_directive(&mut self, it: &raw::ModuleDirective) -> Result {
        let text = self.text.push("module ").name(self.module.data(it.name())?);
        text.push(":").decimal(it.major()).push(":").decimal(it.minor());
        text.push(":").word(it.profile()).push(":").word(it.machine_model()).push(":$");
        text.push_if(it.default_round() == Round::DEFAULT, "default");
        text.word(it.default_round()).push(";");
        Ok(())
    }

    fn loc(&mut self, it: &raw::Loc) -> Result {
        let text = self.text.push("loc ").decimal(it.line());
        if it.column() != 1 {
            text.push(" ").decimal(it.column());
        }
        text.push(" ").quoted(self.module.data(it.file())?).push(";");
        Ok(())
    }

    fn control(&mut self, it: &raw::ControlDirective) -> Result {
        let operands = self.module.operand_list(it.operands())?;
        self.text.word(it.control()).push_if(!operands.is_empty(), " ");
        self.join(operands.iter(), ", ", Self::control_operand)?;
        self.text.push(";");
        Ok(())
    }

    fn pragma(&mut self, it: &raw::Pragma) -> Result {
        self.text.push("pragma ");
        self.join(self.module.operand_list(it.operands())?.iter(), ", ", |printer, at| {
            printer.typed_operand(at, &[Type::U64, Type::F16, Type::F32, Type::F64])
        })?;
        self.text.push(";");
        Ok(())
    }

    fn fbarrier(&mut self, it: &raw::Fbarrier) -> Result {
        self.linkage(it.modifier(), it.linkage());
        self.text.push("fbarrier ").name(self.module.data(it.name())?).push(";");
        Ok(())
    }

    fn linkage(&mut self, modifier: Modifier, linkage: Linkage) {
        self.text.push_if(!modifier.contains(Modifier::DEFINITION), "decl ").qualifier(linkage);
    }

    fn executable(&mut self, executable: &Executable<'a>) -> Result {
        let raw = executable.raw();
        self.linkage(raw.modifier(), raw.linkage());
        self.text.push(match executable.kind() {
            Kind::KERNEL => "kernel ",
            Kind::FUNCTION => "function ",
            Kind::INDIRECT_FUNCTION => "indirect function ",
            _ => "signature ",
        });
        self.text.name(executable.name());
        if executable.kind() != Kind::KERNEL {
            self.arguments(executable.outputs(), raw.output_count())?;
        }
        self.arguments(executable.inputs(), raw.input_count())?;
        if executable.has_body() {
            self.text.push("\n{\n");
            self.indent += 1;
            for entry in executable.body() {
                self.entry(&entry?)?;
            }
            self.indent -= 1;
            self.text.push("}");
        }
        self.text.push(";");
        Ok(())
    }

    fn arguments(
        &mut self,
        arguments: impl Iterator<Item = core::result::Result<(CodeOffset, &'a raw::Variable), Error>>,
        count: u16,
    ) -> Result {
        self.text.push("(");
        self.join(arguments, ",", |printer, argument| {
            printer.text.push_if(count > 1, "\n\t");
            printer.declarator(argument?.1)
        })?;
        self.text.push(")");
        Ok(())
    }

    fn variable(&mut self, it: &raw::Variable) -> Result {
        self.declarator(it)?;
        if let Some(at) = it.initialiser().present() {
            self.text.push(" = ");
            self.initialiser(at)?;
        }
        self.text.push(";");
        Ok(())
    }

    fn initialiser(&mut self, at: OperandOffset) -> Result {
        match self.module.operand(at)? {
            Operand::ConstantBytes(_)
            | Operand::ConstantImage(_)
            | Operand::ConstantList(_)
            | Operand::ConstantSampler(_) => self.operand(at),
            other => Err(self.module.operands.wrong_kind(at.0, "a constant", other.kind()).into()),
        }
    }

    /// A variable up to its initialiser.
    fn declarator(&mut self, it: &raw::Variable) -> Result {
        self.linkage(it.modifier(), it.linkage());
        let (text, name) = (&mut self.text, self.module.data(it.name())?);
        if it.segment() != Segment::READONLY {
            text.qualifier(it.allocation());
        }
        if it.align().bytes() != it.ty().element_size() {
            text.align("", it.align(), " ");
        }
        text.push_if(it.modifier().contains(Modifier::CONST), "const ");
        text.word(it.segment()).suffix(it.ty().element()).push_if(!name.is_empty(), " ").name(name);
        match (it.ty().is_array(), it.dim()) {
            (false, _) => text,
            (true, 0) => text.push("[]"),
            (true, length) => text.push("[").decimal(length).push("]"),
        };
        Ok(())
    }
}
