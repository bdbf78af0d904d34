//! How many values one instruction can read at once: over the constant bus, and from each bank.

use super::span_of;
use crate::error::{Error, ErrorKind};
use crate::form::{Form, Slot, traits};
use crate::isa::Generation::*;
use crate::parse::Statement;
use crate::place::{Value, accepts};
use crate::tables::mnemonics::Mnemonic::*;
use crate::{Access, Constant, Encoding, Instruction, Register, RegisterFile, Special};

pub(super) fn constant_bus(
    instruction: &Instruction,
    statements: &[&Statement],
) -> Result<(), Error> {
    let (generation, form) = (instruction.isa.generation, instruction.form());
    let limit = if generation < Gfx10 || form.is(traits::WIDE_SHIFT) { 1 } else { 2 };
    // A literal is `Err` with its width: one that is read at two widths counts twice.
    let mut carried: [Option<Result<Register, bool>>; 2] = [None; 2];
    let mut carry = |value| {
        let room = carried[..limit].iter_mut().find(|room| room.is_none_or(|it| it == value));
        room.map(|room| *room = Some(value)).is_some()
    };
    let special = |special, count| Register::new(RegisterFile::Special(special), 0, count);
    let writes_lane = instruction.first.mnemonic == v_writelane_b32;
    for form in instruction.forms() {
        if form.is(traits::READS_VCC) {
            carry(Ok(special(Special::Vcc, 2)));
        } else if form.is(traits::READS_M0) {
            carry(Ok(special(Special::M0, 1)));
        }
    }
    for (form, statement) in instruction.forms().zip(statements) {
        for (index, slot) in form.operands().iter().enumerate() {
            let Slot::Value(place) = slot else { continue };
            if place.accepts & (accepts::SGPR | accepts::LITERAL) == 0
                || place.access != Access::Read
            {
                continue;
            }
            let fits = match place.value(instruction) {
                Value::Register(register) => match register.file {
                    RegisterFile::Vector | RegisterFile::Accumulator => true,
                    RegisterFile::Special(Special::Null | Special::LdsDirect) => true,
                    RegisterFile::Special(Special::M0) if writes_lane && index == 2 => true,
                    _ => carry(Ok(register)),
                },
                Value::Constant(Constant::Literal(_) | Constant::Literal64(_)) => {
                    carry(Err(place.dwords > 1))
                }
                Value::Constant(_) => true,
            };
            if !fits {
                return Err(
                    span_of(form, statement, index).error(ErrorKind::ConstantBus(limit as u8))
                );
            }
        }
    }
    Ok(())
}

/// The two halves of a dual instruction must read each source from different banks of VGPRs.
pub(crate) fn banks(instruction: &Instruction, statement: &Statement) -> Result<(), Error> {
    let Some(second) = instruction.second else { return Ok(()) };
    let generation = instruction.isa.generation;
    let long = instruction.encoding() == Encoding::Vopd3;
    let vgpr = |form: &Form, index: usize| {
        // An accumulation reads its result as its third source.
        let accumulator =
            form.places().next().filter(|it| index == 3 && it.access == Access::ReadWrite);
        match accumulator.or(form.places().nth(index))?.value(instruction) {
            Value::Register(register) if register.file == RegisterFile::Vector => Some(register),
            _ => None,
        }
    };
    let moves = generation >= Gfx12
        && [instruction.first, second].iter().all(|it| it.mnemonic == v_dual_mov_b32);
    for index in 0..4 {
        let (Some(x), Some(y)) = (vgpr(instruction.form(), index), vgpr(second.form(), index))
        else {
            continue;
        };
        let count = if index == 3 && !long { 2 } else { 4 };
        let banks = |it: Register| {
            (u32::from(it.first)..it.end()).fold(0, |banks, number| banks | 1 << (number % count))
        };
        let (clash, reason) = match index {
            0 => (x.overlaps(y), "the two results must differ"),
            _ => (
                banks(x) & banks(y) != 0 && !moves && !(generation == Gfx125 && x == y),
                "the two operations must read this source from different banks of VGPRs",
            ),
        };
        if clash {
            return Err(
                span_of(second.form(), statement, index).error(ErrorKind::Restricted(reason))
            );
        }
    }
    Ok(())
}
