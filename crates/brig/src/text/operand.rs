//! Operands.

use super::{Printer, Result};
use crate::{MachineModel, Operand, OperandOffset, RegisterClass, Segment, raw};

impl Printer<'_, '_> {
    #[inline(always)]
    pub(super) fn operand(&mut self, at: OperandOffset) -> Result {
        match self.module.operand(at)? {
            Operand::Address(it) => self.address(it)?,
            Operand::Align(it) => _ = self.text.align("", it.align(), ""),
            Operand::CodeList(it) => self.names("(", it, ")")?,
            Operand::CodeRef(it) => _ = self.text.name(self.module.name(it.target())?),
            Operand::ConstantBytes(it) => self.constant(it)?,
            Operand::ConstantImage(it) => self.text.image(it),
            Operand::ConstantList(it) => self.constant_list(at, it)?,
            Operand::ConstantSampler(it) => self.text.sampler(it),
            Operand::Register(it) => self.register(it),
            Operand::String(it) => _ = self.text.quoted(self.module.data(it.text())?),
            Operand::Vector(it) => self.vector(it)?,
            Operand::Wavesize => _ = self.text.push("WAVESIZE"),
            Operand::Unknown(kind) => _ = self.text.unknown("Kind", &kind),
        }
        Ok(())
    }

    #[inline(always)]
    fn register(&mut self, register: &raw::Register) {
        self.text.word(register.class()).decimal(register.number());
    }

    fn vector(&mut self, vector: &raw::Vector) -> Result {
        self.text.push("(");
        self.join(self.module.short_list(vector.elements())?.iter(), ", ", |printer, at| {
            printer.module.vector_element(at)?;
            printer.operand(at)
        })?;
        self.text.push(")");
        Ok(())
    }

    /// The names of a list of directives, in brackets.
    pub(super) fn names(&mut self, open: &str, list: &raw::CodeList, close: &str) -> Result {
        self.text.push(open);
        self.join(self.module.code_list(list.elements())?.iter(), ", ", |printer, at| {
            printer.text.name(printer.module.name(at)?);
            Ok(())
        })?;
        self.text.push(close);
        Ok(())
    }

    fn address(&mut self, address: &raw::Address) -> Result {
        let module = &self.module;
        let variable = address.variable().present().map(|at| module.variable(at)).transpose()?;
        let register = address.register().present().map(|at| module.register(at)).transpose()?;
        let is_narrow = match (register, variable) {
            (Some(register), _) => register.class() == RegisterClass::SINGLE,
            (None, Some(variable)) => self.has_narrow_addresses(variable.segment()),
            (None, None) => false,
        };
        let stored = address.offset();
        let offset = if is_narrow { i64::from(stored as i32) } else { stored as i64 };

        if let Some(variable) = variable {
            self.text.push("[").name(module.data(variable.name())?).push("]");
        }
        if let Some(register) = register {
            self.text.push("[");
            self.register(register);
            if offset != 0 {
                self.text.push_if(offset > 0, "+").decimal(offset);
            }
            self.text.push("]");
        } else if variable.is_some() && offset < 0 {
            self.text.push("[").decimal(offset).push("]");
        } else if variable.is_none() || offset > 0 {
            self.text.push("[").decimal(stored).push("]");
        }
        Ok(())
    }

    fn has_narrow_addresses(&self, segment: Segment) -> bool {
        self.model != MachineModel::LARGE
            || !matches!(
                segment,
                Segment::FLAT | Segment::GLOBAL | Segment::READONLY | Segment::KERNARG
            )
    }
}
