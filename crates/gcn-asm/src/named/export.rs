//! The target and the sources of an export.

use crate::error::{Error, ErrorKind};
use crate::isa::Generation::*;
use crate::key::Key;
use crate::parse::Cursor;
use crate::words::Field;
use crate::{Instruction, Isa, Register, RegisterFile, Text};

/// Each target's name, its first value and how many it has. A lone one has no number.
const TARGETS: [(&str, u32, u32); 7] = [
    ("mrt", 0, 8),
    ("mrtz", 8, 1),
    ("null", 9, 1),
    ("pos", 12, 5),
    ("prim", 20, 1),
    ("dual_src_blend", 21, 2),
    ("param", 32, 32),
];

pub(super) fn has_target(target: u32, isa: Isa) -> bool {
    match target {
        0..=8 | 12..=15 => true,
        9 | 32.. => isa.generation < Gfx11,
        16 | 20 => isa.generation >= Gfx10,
        21 | 22 => isa.generation >= Gfx11,
        _ => false,
    }
}

pub(crate) fn print_target(target: u32, text: &mut Text) {
    if let Some(&(name, first, count)) = TARGETS.iter().rfind(|(_, first, _)| *first <= target) {
        text.str(name);
        if count > 1 {
            text.decimal(target - first);
        }
    }
}

pub(super) fn parse_target(word: &str, cursor: &mut Cursor) -> Result<u32, Error> {
    let target =
        TARGETS.iter().find_map(|&(name, first, count)| match word.strip_prefix(name)? {
            "" => (count == 1).then_some(first),
            number => number
                .parse()
                .ok()
                .filter(|&index| count > 1 && index < count)
                .map(|index: u32| first + index),
        });
    let target = target.filter(|&target| has_target(target, cursor.isa));
    let target = target.ok_or_else(|| cursor.at_word(ErrorKind::UnknownName("export target")))?;
    cursor.skip(word);
    Ok(target)
}

/// The bit that enables a source, and the field of its register. Compressed sources come in pairs.
pub(crate) fn source_fields(instruction: &Instruction, source: u8) -> (Field, Field) {
    let register = source >> instruction.modifier(Key::Compr);
    (Field::bit(source), Field(32 + 8 * register, 8))
}

pub(crate) fn source(instruction: &Instruction, source: u8) -> Option<Register> {
    let (enabled, register) = source_fields(instruction, source);
    let register = Register::new(RegisterFile::Vector, instruction.words.get(register) as u16, 1);
    (instruction.words.get(enabled) != 0).then_some(register)
}
