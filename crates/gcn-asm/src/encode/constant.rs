//! Chooses between an inline constant and a literal, and puts either into its bits.

use super::Builder;
use crate::SourceModifiers;
use crate::constant::Type;
use crate::error::ErrorKind;
use crate::form::{Form, Variant};
use crate::isa::Generation;
use crate::parse::{Argument, Fixup, FixupKind, Forced, Statement, Written};
use crate::place::{Place, accepts};
use crate::register::{LITERAL32, LITERAL64};
use crate::table::Row;
use crate::words::NONE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Literal {
    Narrow(u32),
    Wide(u64),
}

/// Whether a number fits this many bits, with a sign or without.
fn fits(value: i64, bits: u32) -> bool {
    bits == 64 || (-(1 << (bits - 1))..1 << bits).contains(&value)
}

/// Whether it is the short encoding of an operation whose long one has `neg` and `abs`.
fn folds(form: &Form, statement: &Statement) -> bool {
    let negates = |row: &Row| {
        row.form().variant == Variant::E64 && row.form().places().any(|it| it.neg != NONE)
    };
    form.variant == Variant::E32 && statement.rows_of_any_variant().any(negates)
}

impl Builder {
    pub(super) fn constant(
        &mut self,
        form: &Form,
        place: &Place,
        argument: &Argument,
        statement: &Statement,
    ) -> Result<(), ErrorKind> {
        if place.accepts & (accepts::INLINE | accepts::LITERAL) == 0 {
            return Err(ErrorKind::WrongOperand);
        }
        let (kind, generation) = (place.kind, self.instruction.isa.generation);
        let can_be_wide = generation == Generation::Gfx125 && kind.bits() == 64 && form.dwords == 1;
        let (mut bits, sign) = match argument.value {
            Written::Integer(value) if !fits(value, kind.bits()) => {
                return Err(ErrorKind::OutOfRange);
            }
            Written::Integer(value)
                if matches!(kind, Type::F16x2 | Type::Bf16x2 | Type::F16Splat) =>
            {
                (value as u64, 15)
            }
            Written::Integer(value) => (value as u64, kind.bits() - 1),
            Written::Float(value) => kind.float_bits(value)?,
            Written::Unknown => return self.unknown_literal(form, place, argument, can_be_wide),
            _ => return Err(ErrorKind::WrongOperand),
        };
        let is_float = matches!(argument.value, Written::Float(_));

        // A short encoding has no bits for `neg` and `abs`, so they change the constant instead.
        let mut modifiers = argument.modifiers;
        let is_double_integer = kind == Type::F64 && !is_float;
        if modifiers != SourceModifiers::default()
            && !kind.is_integer()
            && !is_double_integer
            && folds(form, statement)
        {
            bits = bits & !(u64::from(modifiers.abs) << sign) ^ u64::from(modifiers.neg) << sign;
            modifiers = SourceModifiers { sext: modifiers.sext, ..SourceModifiers::default() };
        }
        self.source_modifiers(place, modifiers)?;

        let may_be_inline = argument.forced == Forced::No && place.accepts & accepts::INLINE != 0;
        let inline = |bits| kind.inline(bits, generation).filter(|_| may_be_inline);
        if let Some(code) = inline(bits) {
            return self.code(place, code);
        }
        let wants_wide = argument.forced == Forced::Literal64 || place.is_wide_literal(0);
        let literal = match kind {
            _ if wants_wide && !can_be_wide => return Err(ErrorKind::LiteralNotAllowed),
            // A short integer is the high half of a double.
            Type::F64
                if !is_float && argument.forced != Forced::Literal64 && fits(bits as i64, 32) =>
            {
                match inline(bits << 32) {
                    Some(code) => return self.code(place, code),
                    _ if wants_wide => Literal::Wide(bits << 32),
                    _ => Literal::Narrow(bits as u32),
                }
            }
            Type::I16 | Type::I64 if is_float => return Err(ErrorKind::OutOfRange),
            _ if wants_wide => Literal::Wide(bits),
            Type::F64 if bits as u32 != 0 && can_be_wide && argument.forced == Forced::No => {
                Literal::Wide(bits)
            }
            Type::F64 if is_float || (bits as u32 == 0 && generation == Generation::Gfx125) => {
                Literal::Narrow((bits >> 32) as u32)
            }
            Type::I64 if can_be_wide && bits >> 31 != 0 && argument.forced == Forced::No => {
                Literal::Wide(bits)
            }
            Type::I64 | Type::F64 if !fits(bits as i64, 32) => return Err(ErrorKind::OutOfRange),
            Type::F16 | Type::Bf16 if place.field.1 != 0 => Literal::Narrow(bits as u32 & 0xffff),
            _ => Literal::Narrow(bits as u32),
        };
        self.literal(place, literal)
    }

    fn unknown_literal(
        &mut self,
        form: &Form,
        place: &Place,
        argument: &Argument,
        wide: bool,
    ) -> Result<(), ErrorKind> {
        // Two unknown values cannot be shown to be the same.
        if self.literal.is_some() {
            return Err(ErrorKind::TooManyLiterals);
        }
        self.source_modifiers(place, argument.modifiers)?;
        let (literal, kind) = match wide && argument.forced != Forced::Literal32 {
            true => (Literal::Wide(0), FixupKind::Literal64),
            false => (Literal::Narrow(0), FixupKind::Literal32),
        };
        self.literal(place, literal)?;
        self.fixup =
            Some(Fixup { kind, offset: 4 * usize::from(form.dwords), span: argument.span.range() });
        Ok(())
    }

    fn literal(&mut self, place: &Place, literal: Literal) -> Result<(), ErrorKind> {
        if place.accepts & accepts::LITERAL == 0 {
            return Err(ErrorKind::LiteralNotAllowed);
        }
        if self
            .literal
            .replace(literal)
            .is_some_and(|other| other != literal || self.fixup.is_some())
        {
            return Err(ErrorKind::TooManyLiterals);
        }
        let is_wide = matches!(literal, Literal::Wide(_)) && place.field.1 != 0;
        self.code(place, if is_wide { LITERAL64 } else { LITERAL32 })
    }

    #[inline]
    pub(super) fn append_literal(&mut self) {
        let words = match self.literal {
            None => return,
            Some(Literal::Narrow(word)) => &[word][..],
            Some(Literal::Wide(value)) => &[value as u32, (value >> 32) as u32],
        };
        for &word in words {
            self.instruction.words.0[usize::from(self.instruction.dwords)] = word;
            self.instruction.dwords += 1;
        }
    }
}
