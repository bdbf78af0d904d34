//! Operands and modifiers that have a small language of their own. Each module prints and parses
//! one of them.

use crate::constant::print_number;
use crate::error::Error;
use crate::parse::Cursor;
use crate::words::Field;
use crate::{Immediate, Instruction, Isa, Text};

mod counters;
mod delay;
pub(crate) mod dpp;
pub(crate) mod export;
pub(crate) mod format;
pub(crate) mod hint;
pub(crate) mod hwreg;
mod message;
mod small;
pub(crate) mod swizzle;

pub(crate) use hint::Traffic;

pub(crate) fn print(kind: Immediate, field: Field, instruction: &Instruction, text: &mut Text) {
    let (isa, value) = (instruction.isa, instruction.words.get(field));
    match kind {
        Immediate::Number => print_number(value, isa.generation, text),
        Immediate::Hex | Immediate::Unsigned | Immediate::Offset => _ = text.hex(value.into()),
        Immediate::SignedOffset => _ = text.signed_hex(field.signed(value)),
        Immediate::Branch | Immediate::EndCode => _ = text.decimal(value),
        Immediate::Waitcnt => counters::waitcnt(isa).print(value, text),
        Immediate::Depctr => counters::depctr(isa).print(value, text),
        Immediate::Delay => delay::print(value, text),
        Immediate::Hwreg => hwreg::print(value, isa, text),
        Immediate::Message => message::print(value, isa, text),
        Immediate::GprIndex => small::print_gpr_index(value, text),
        Immediate::Version => small::print_version(value, text),
        Immediate::ExportTarget => export::print_target(value, text),
        Immediate::Attribute => small::print_attribute(attribute(field, value), text),
        Immediate::InterpSlot => {
            _ = text.str(small::INTERP_SLOTS.get(value as usize).unwrap_or(&""));
        }
    }
}

/// The attribute times 4 plus the channel, from a field's bits. The long encoding, which has the
/// field in its second word, keeps the channel on top.
pub(crate) fn attribute(field: Field, bits: u32) -> u32 {
    (bits as u8).rotate_left(if field.0 < 32 { 0 } else { 2 }).into()
}

/// Whether the value of an immediate has a spelling.
pub(crate) fn is_valid(kind: Immediate, value: u32, isa: Isa) -> bool {
    match kind {
        Immediate::ExportTarget => export::has_target(value, isa),
        Immediate::InterpSlot => (value as usize) < small::INTERP_SLOTS.len(),
        _ => true,
    }
}

/// Whether the immediate can only be given by name.
pub(crate) fn needs_name(kind: Immediate) -> bool {
    matches!(kind, Immediate::ExportTarget | Immediate::Attribute | Immediate::InterpSlot)
}

/// Parses an immediate of this kind, if the word at the cursor begins one.
pub(crate) fn parse(
    kind: Immediate,
    word: &str,
    cursor: &mut Cursor,
) -> Result<Option<u32>, Error> {
    match kind {
        Immediate::Waitcnt => counters::waitcnt(cursor.isa).parse(cursor),
        Immediate::Depctr => counters::depctr(cursor.isa).parse(cursor),
        Immediate::Delay => delay::parse(cursor),
        Immediate::Hwreg => hwreg::parse(cursor),
        Immediate::Message => message::parse(cursor),
        Immediate::GprIndex => small::parse_gpr_index(cursor),
        Immediate::Version => small::parse_version(cursor),
        Immediate::ExportTarget => export::parse_target(word, cursor).map(Some),
        Immediate::Attribute => small::parse_attribute(word, cursor).map(Some),
        Immediate::InterpSlot => cursor.one_of("", &small::INTERP_SLOTS, "parameter").map(Some),
        _ => Ok(None),
    }
}
