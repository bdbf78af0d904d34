//! Puts the operands of a statement into their bits.

use super::Builder;
use super::modifier::fit;
use crate::error::ErrorKind;
use crate::form::{Form, Slot};
use crate::image::{self, Address};
use crate::isa::Generation::*;
use crate::key::Key;
use crate::named::{self, export};
use crate::parse::{Argument, Fixup, FixupKind, Forced, Statement, Written};
use crate::place::{A0, Place, Twist, V0, VCC, accepts, describe};
use crate::register::Code;
use crate::words::{Field, NONE};
use crate::{Encoding, Half, Immediate, Register, RegisterFile, SourceModifiers, Special};

impl Builder {
    #[inline]
    pub(super) fn operand(
        &mut self,
        form: &Form,
        slot: &Slot,
        argument: &Argument,
        statement: &Statement,
    ) -> Result<(), ErrorKind> {
        let list = statement.list.as_ref();
        if let Slot::Value(place) = slot {
            let register = match argument.value {
                Written::Register(register) => register,
                Written::List => list.and_then(|list| list.tuple).ok_or(ErrorKind::WrongOperand)?,
                _ => return self.constant(form, place, argument, statement),
            };
            self.register(place, register)?;
            return self.source_modifiers(place, argument.modifiers);
        }
        if argument.modifiers != SourceModifiers::default() || argument.forced != Forced::No {
            return Err(ErrorKind::WrongModifier);
        }
        match (*slot, argument.value) {
            (Slot::Off, Written::Off) => Ok(()),
            (Slot::Immediate(kind, field), _) => self.immediate(kind, field, argument),
            (Slot::Export(source), value) => self.export_source(source, value),
            (Slot::Address(address), Written::Register(register)) => {
                self.address(address, &[register])
            }
            (Slot::Address(address), Written::List) if self.instruction.isa.generation < Gfx10 => {
                self.address(address, list.and_then(|list| list.tuple).as_slice())
            }
            (Slot::Address(address), Written::List) => {
                self.address(address, list.map_or(&[], |list| list.pieces()))
            }
            _ => Err(ErrorKind::WrongOperand),
        }
    }

    #[inline]
    pub(super) fn source_modifiers(
        &mut self,
        place: &Place,
        modifiers: SourceModifiers,
    ) -> Result<(), ErrorKind> {
        for (wanted, bit) in
            [(modifiers.neg, place.neg), (modifiers.abs, place.abs), (modifiers.sext, place.sext)]
        {
            match (wanted, bit) {
                (false, _) => {}
                (true, NONE) => return Err(ErrorKind::WrongModifier),
                (true, _) => self.put(Field::bit(bit), 1)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn register(&mut self, place: &Place, register: Register) -> Result<(), ErrorKind> {
        let isa = self.instruction.isa;
        let mut code = register.code(isa.generation).ok_or(ErrorKind::NoSuchRegister)?;
        let dwords = place.dwords(&self.instruction);
        let (kind, alignment) = match register.file {
            RegisterFile::Vector | RegisterFile::Accumulator => {
                let sized = place.sized_by == Some(Key::Dmask);
                let even = if sized {
                    dwords > 1 && isa.is_cdna2()
                } else {
                    place.accepts & accepts::EVEN != 0
                };
                (if code >= A0 { accepts::AGPR } else { accepts::VGPR }, 1 + u16::from(even))
            }
            RegisterFile::Special(Special::XnackMask) if !isa.has_xnack() => {
                return Err(ErrorKind::NoSuchRegister);
            }
            RegisterFile::Special(_) => (Code::of(isa.generation, code).kind, 1),
            _ => (accepts::SGPR, Register::scalar_alignment(dwords)),
        };
        let is_low = kind == accepts::VGPR && place.accepts & accepts::LOW != 0;
        let has_halves = kind == accepts::VGPR && place.half != NONE;
        if place.accepts & kind == 0
            || (is_low && register.first > 127)
            || (register.half.is_some() && !has_halves)
        {
            return Err(ErrorKind::WrongOperand);
        }
        if register.count != dwords
            && (register.count != 0 || !place.holds(code, dwords, isa.generation))
        {
            return Err(ErrorKind::WrongWidth { dwords });
        }
        if register.first & (alignment - 1) != 0 {
            return Err(ErrorKind::Misaligned(alignment as u8));
        }
        let named = register.half.is_some();
        if has_halves && self.names_halves.replace(named) == Some(!named) {
            return Err(ErrorKind::Restricted(
                "either all 16-bit VGPRs have `.l` or `.h`, or none",
            ));
        }
        match register.half.map(|half| u32::from(half == Half::High)) {
            Some(high) if is_low => code |= high << 7,
            Some(high) => self.put(Field::bit(place.half), high)?,
            None => {}
        }
        self.code(place, code)
    }

    /// The inverse of [`Place::code`].
    #[inline]
    pub(super) fn code(&mut self, place: &Place, code: u32) -> Result<(), ErrorKind> {
        let (plain, select) = match place.twist {
            Twist::None => (code, None),
            Twist::Accumulator if code >= V0 => (V0 + code % 256, Some(code >= A0)),
            Twist::OnlyAccumulator if code >= V0 => (V0 + code % 256, None),
            Twist::Accumulator | Twist::OnlyAccumulator => (code, None),
            Twist::SdwaSource => (V0 + code % 256, Some(code < V0)),
            Twist::SdwaResult => (if code == VCC { 0 } else { code }, Some(code != VCC)),
            Twist::SecondResult if self.instruction.words.bit(place.select) == (code & 1 == 1) => {
                return Err(ErrorKind::Restricted("one result must be even and the other odd"));
            }
            Twist::SecondResult => (code & !1, None),
        };
        let value = plain.wrapping_sub(place.base.into()) >> place.shift;
        if value > place.field.max() || u32::from(place.base) + (value << place.shift) != plain {
            return Err(ErrorKind::WrongOperand);
        }
        if let Some(select) = select {
            self.put(Field::bit(place.select), select.into())?;
        }
        self.put(place.field, value)
    }

    fn immediate(
        &mut self,
        kind: Immediate,
        field: Field,
        argument: &Argument,
    ) -> Result<(), ErrorKind> {
        let bits = match (kind, argument.value) {
            (Immediate::Attribute, Written::Named(bits)) if field.0 >= 32 => {
                (bits as u8).rotate_right(2).into()
            }
            (_, Written::Named(bits)) => fit(bits.into(), field, false)?,
            _ if named::needs_name(kind) => return Err(ErrorKind::WrongOperand),
            (Immediate::SignedOffset, Written::Integer(value)) => fit(value, field, true)?,
            (Immediate::GprIndex, Written::Integer(value)) => fit(value, Field(0, 4), false)?,
            (
                Immediate::Unsigned
                | Immediate::Offset
                | Immediate::EndCode
                | Immediate::Hwreg
                | Immediate::Message,
                Written::Integer(value),
            ) => fit(value, field, false)?,
            (_, Written::Integer(value)) => fit(value, field, value < 0)?,
            (Immediate::Number, Written::Float(value)) if field.1 == 32 => {
                crate::constant::Type::F32.float_bits(value)?.0 as u32
            }
            (_, Written::Unknown) => {
                let kind = match kind {
                    Immediate::Branch => FixupKind::Branch,
                    Immediate::Number if field.1 == 32 => FixupKind::Literal32,
                    _ => return Err(ErrorKind::Unresolved),
                };
                self.fixup = Some(Fixup {
                    kind,
                    offset: usize::from(field.0 / 8),
                    span: argument.span.range(),
                });
                0
            }
            _ => return Err(ErrorKind::WrongOperand),
        };
        self.put(field, bits)
    }

    fn export_source(&mut self, source: u8, value: Written) -> Result<(), ErrorKind> {
        let (enabled, field) = export::source_fields(&self.instruction, source);
        let compressed = self.instruction.modifier(Key::Compr) != 0;
        match value {
            Written::Off => Ok(()),
            Written::Register(register) => {
                self.register(&describe::vector(field, 1, accepts::VGPR), register)?;
                // The first of a compressed pair enables both, and the second only repeats it.
                match (compressed, source % 2) {
                    (true, 0) => self.put(Field(source, 2), 3),
                    (true, _) if self.instruction.words.get(enabled) == 0 => {
                        Err(ErrorKind::Conflict)
                    }
                    _ => self.put(enabled, 1),
                }
            }
            _ => Err(ErrorKind::WrongOperand),
        }
    }

    fn address(&mut self, address: &Address, registers: &[Register]) -> Result<(), ErrorKind> {
        const WRONG: ErrorKind = ErrorKind::Restricted(
            "the address does not have the size that the operation, `dim` and `a16` need",
        );
        let generation = self.instruction.isa.generation;
        let computed = matches!(address, Address::Computed { .. });
        if computed && self.instruction.encoding() == Encoding::Mimg {
            let (field, extra) =
                (image::scatter_field(&self.instruction), (registers.len() as u32 + 2) / 4);
            if extra > field.max() {
                return Err(WRONG);
            }
            self.put(field, extra)?;
            self.instruction.dwords += extra as u8;
        }
        let mut widths = address.widths(&self.instruction).ok_or(WRONG)?;
        if let ([only], 0) = (registers, widths[1]) {
            // A tuple may be longer than needed: before gfx10 no `dim` says how long it is, and
            // tuples of 5 to 7 came late to LLVM.
            let most = if generation < Gfx10 {
                address.most_dwords(&self.instruction).max(4)
            } else {
                widths[0]
            };
            let padded = only.count == 8 && (5..8).contains(&most);
            if padded || (widths[0]..=most).contains(&only.count) {
                widths[0] = only.count;
            }
        }
        if !registers
            .iter()
            .map(|register| register.count)
            .eq(widths.into_iter().take_while(|&width| width != 0))
        {
            return Err(WRONG);
        }
        registers.iter().enumerate().try_for_each(|(index, &register)| {
            let field = image::piece_field(&self.instruction, index);
            let even = register.count > 1 && self.instruction.isa.is_cdna2();
            let accepts = accepts::VGPR | if even { accepts::EVEN } else { 0 };
            self.register(&describe::vector(field, register.count, accepts), register)
        })
    }
}
