//! Kernels, functions and signatures, with their arguments and bodies.

use gpubin_bytes::{Input, UntilError};

use crate::walk::Scope;
use crate::{
    CodeOffset, Entries, Entry, Error, Item, Kind, Modifier, Module, Operand, OperandOffset,
    Problem, RegisterClass, Section, raw,
};

/// A kernel, a function, an indirect function or a signature, defined or only declared.
#[derive(Clone, Copy, Debug)]
pub struct Executable<'a> {
    pub(crate) module: Module<'a>,
    offset: CodeOffset,
    first_output: CodeOffset,
    kind: Kind,
    name: &'a [u8],
    raw: &'a raw::Executable,
}

/// How many registers of each class a body needs: one more than the highest that it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// `$c`, of 1 bit.
    pub control: u32,
    /// `$s`, of 32 bits.
    pub single: u32,
    /// `$d`, of 64 bits.
    pub double: u32,
    /// `$q`, of 128 bits.
    pub quad: u32,
}

impl<'a> Module<'a> {
    /// The executable at `at`, such as the target of a call.
    pub fn executable(&self, at: CodeOffset) -> Result<Executable<'a>, Error> {
        let entry = self.entry(at)?;
        let Item::Executable(raw) = entry.item() else {
            return Err(self.wrong_entry(&entry, "a kernel, a function or a signature"));
        };
        Executable::check_links(&self.code, &entry, raw)?;
        let (name, first_output, kind) = (self.data(raw.name())?, entry.end(), entry.kind());
        Ok(Executable { module: *self, offset: at, first_output, kind, name, raw })
    }
}

impl<'a> Executable<'a> {
    /// Checks that inputs, body and next entry follow in this order, so that no walk can cycle.
    pub(crate) fn check_links(
        code: &Section<'_>,
        entry: &Entry<'_>,
        raw: &raw::Executable,
    ) -> Result<(), Error> {
        let links = [
            ("the offset of the first input", raw.first_input()),
            ("the offset of the body", raw.first_body_entry()),
            ("the offset of the next module entry", raw.next_module_entry()),
        ];
        let mut last = entry.end().0;
        for (what, CodeOffset(target)) in links {
            if !(last..=code.end()).contains(&target) {
                return Err(code.error(entry.offset().0, Problem::BadLink { what, target }));
            }
            code.check_offset(target)?;
            last = target;
        }
        Ok(())
    }

    /// Where its directive is.
    pub fn offset(&self) -> CodeOffset {
        self.offset
    }

    /// [`Kind::KERNEL`], [`Kind::FUNCTION`], [`Kind::INDIRECT_FUNCTION`] or [`Kind::SIGNATURE`].
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its name as it is stored, with the `&`.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Its name without the `&`.
    pub fn bare_name(&self) -> &'a [u8] {
        without_sigil(self.name)
    }

    /// The fields of its directive.
    pub fn raw(&self) -> &'a raw::Executable {
        self.raw
    }

    /// Whether it is defined here, and is not a signature.
    pub fn has_body(&self) -> bool {
        self.raw.modifier().contains(Modifier::DEFINITION) && self.kind != Kind::SIGNATURE
    }

    /// Its output arguments, each with the place of its directive.
    pub fn outputs(&self) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        self.arguments(self.first_output, self.raw.first_input(), self.raw.output_count())
    }

    /// Its input arguments, each with the place of its directive.
    pub fn inputs(&self) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        self.arguments(self.raw.first_input(), self.raw.first_body_entry(), self.raw.input_count())
    }

    fn arguments(
        &self,
        start: CodeOffset,
        end: CodeOffset,
        count: u16,
    ) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        let code = self.module.code;
        let mut entries = Entries::new(code, start, end, Scope::Flat);
        let next = move || {
            let missing = || code.error(end.0, Problem::missing("an argument"));
            let entry = entries.next().ok_or_else(missing)??;
            match entry.item() {
                Item::Variable(variable) => Ok(Some((entry.offset(), variable))),
                _ => Err(code.wrong_kind(entry.offset().0, "an argument", entry.kind())),
            }
        };
        UntilError::new(next).take(count.into())
    }

    /// The directives and instructions of its body. Arg blocks must be closed and may not nest.
    pub fn body(&self) -> Entries<'a> {
        let (start, end) = (self.raw.first_body_entry(), self.raw.next_module_entry());
        Entries::new(self.module.code, start, end, Scope::Body)
    }

    /// The bytes of its body in the code section. They refer to the other two sections.
    pub fn code(&self) -> Input<'a> {
        let (start, end) = (self.raw.first_body_entry(), self.raw.next_module_entry());
        self.module.code.input.take(end.0.into()).skip(start.0.into())
    }

    /// Counts its registers, by reading every operand of its body.
    pub fn registers(&self) -> Result<Registers, Error> {
        let (module, mut registers) = (&self.module, Registers::default());
        for entry in self.body() {
            let Item::Instruction(instruction) = entry?.item() else { continue };
            for at in module.short_list(instruction.operands())?.iter() {
                match module.operand(at)? {
                    Operand::Vector(vector) => {
                        for at in module.short_list(vector.elements())?.iter() {
                            registers.count(module, module.vector_element(at)?)?;
                        }
                    }
                    operand => registers.count(module, operand)?,
                }
            }
        }
        Ok(registers)
    }
}

/// A formal argument, or why it cannot be read.
type Argument<'a> = Result<(CodeOffset, &'a raw::Variable), Error>;

impl<'a> Module<'a> {
    /// An element of a vector, which is never a list, so that vectors cannot form a cycle.
    #[inline(always)]
    pub(crate) fn vector_element(&self, at: OperandOffset) -> Result<Operand<'a>, Error> {
        match self.operand(at)? {
            scalar @ (Operand::Register(_) | Operand::ConstantBytes(_) | Operand::Wavesize) => {
                Ok(scalar)
            }
            other => Err(self.operands.wrong_kind(at.0, "a register or a number", other.kind())),
        }
    }
}

impl Registers {
    /// The 32-bit slots that `$s`, `$d` and `$q` take together, of which HSAIL allows 2,048.
    pub fn slots(&self) -> u32 {
        self.single + 2 * self.double + 4 * self.quad
    }

    #[inline(always)]
    fn count(&mut self, module: &Module<'_>, operand: Operand<'_>) -> Result<(), Error> {
        let register = match operand {
            Operand::Register(register) => register,
            Operand::Address(address) => match address.register().present() {
                Some(at) => module.register(at)?,
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        let count = match register.class() {
            RegisterClass::CONTROL => &mut self.control,
            RegisterClass::SINGLE => &mut self.single,
            RegisterClass::DOUBLE => &mut self.double,
            RegisterClass::QUAD => &mut self.quad,
            _ => return Ok(()),
        };
        *count = (*count).max(u32::from(register.number()) + 1);
        Ok(())
    }
}

/// A name without the `&`, `%` or `@` that tells its scope.
pub(crate) fn without_sigil(name: &[u8]) -> &[u8] {
    match name {
        [b'&' | b'%' | b'@', rest @ ..] => rest,
        _ => name,
    }
}
