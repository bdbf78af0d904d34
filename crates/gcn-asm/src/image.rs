//! The widths of an image instruction's data and addresses, which follow from its modifiers.

use crate::form::traits;
use crate::isa::Generation::*;
use crate::key::Key;
use crate::words::Field;
use crate::{Encoding, Instruction, Register, RegisterFile, Text};

/// The most addresses that an instruction lists.
pub(crate) const MAX_PIECES: usize = 13;

/// What an image instruction needs in its address.
pub(crate) enum Address {
    /// A ray: registers of these widths.
    Pieces(&'static [u8]),
    Computed {
        /// An offset, a bias and a value to compare, a dword each.
        extra: u8,
        /// 0, 16 or 32.
        gradient_bits: u8,
        coordinates: bool,
        /// A level of detail or a clamp.
        level: bool,
        /// The width that is printed before gfx10, which does not encode one.
        least: u8,
    },
}

/// For each `dim`, how many coordinates it has and how many directions a gradient has.
const DIMENSIONS: [(u8, u8); 8] = [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)];

const THREE_DIMENSIONS: i32 = 2;

pub(crate) fn data_dwords(instruction: &Instruction) -> u8 {
    let isa = instruction.isa;
    let mut values = match instruction.form().is(traits::GATHER) {
        true => 4,
        false => instruction.modifier(Key::Dmask).count_ones().max(1) as u8,
    };
    // gfx8.0 keeps each 16-bit value in a dword of its own.
    if instruction.modifier(Key::D16) != 0 && isa.since(Gfx8, 1) {
        values = values.div_ceil(2);
    }
    values + instruction.modifier(Key::Tfe) as u8
}

/// The field that counts the further words of scattered addresses.
pub(crate) fn scatter_field(instruction: &Instruction) -> Field {
    match instruction.isa.generation {
        Gfx10 => Field(1, 2),
        Gfx11 => Field(0, 1),
        _ => Field(0, 0),
    }
}

/// The field of one of the addresses.
pub(crate) fn piece_field(instruction: &Instruction, index: usize) -> Field {
    let low = match (instruction.isa.generation >= Gfx12, index as u8) {
        (true, 4) => 56,
        (true, index) => 64 + 8 * index,
        (false, 0) => 32,
        (false, index) => 56 + 8 * index,
    };
    Field(low, 8)
}

/// The width of the tuple that holds this many dwords: there is none from 13 to 15.
pub(crate) fn tuple_dwords(dwords: u8) -> u8 {
    if dwords > 12 { 16 } else { dwords }
}

impl Address {
    pub(crate) fn extra_dwords(&self, instruction: &Instruction) -> u8 {
        match self {
            Self::Pieces(_) => 0,
            Self::Computed { .. } => instruction.words.get(scatter_field(instruction)) as u8,
        }
    }

    /// How many dwords the address has for a `dim`.
    pub(crate) fn dwords(&self, dim: i32, a16: bool) -> u8 {
        let Self::Computed { extra, gradient_bits, coordinates, level, .. } = *self else {
            return 0;
        };
        let (axes, directions) = DIMENSIONS[dim as usize % DIMENSIONS.len()];
        let values = axes * u8::from(coordinates) + u8::from(level);
        let gradients = match gradient_bits {
            0 => 0,
            16 => directions.next_multiple_of(2),
            _ => 2 * directions,
        };
        extra + gradients + if a16 { values.div_ceil(2) } else { values }
    }

    /// How many dwords the address can have for any `dim`. Without a sampler that is always four.
    pub(crate) fn most_dwords(&self, instruction: &Instruction) -> u8 {
        let has_sampler = instruction.form().operands().len() == 4;
        if has_sampler { tuple_dwords(self.dwords(THREE_DIMENSIONS, false)) } else { 4 }
    }

    /// The width of each register in the address, and then zeros.
    pub(crate) fn widths(&self, instruction: &Instruction) -> Option<[u8; MAX_PIECES]> {
        let mut widths = [0; MAX_PIECES];
        let generation = instruction.isa.generation;
        match *self {
            Self::Pieces(pieces) => widths[..pieces.len()].copy_from_slice(pieces),
            Self::Computed { least, .. } if generation < Gfx10 => widths[0] = least,
            Self::Computed { .. } => {
                let dwords = self
                    .dwords(instruction.modifier(Key::Dim), instruction.modifier(Key::A16) != 0);
                let room = match instruction.encoding() {
                    Encoding::Vimage => 5,
                    Encoding::Vsample => 4,
                    _ => 1 + 4 * self.extra_dwords(instruction),
                };
                let count = dwords.min(room);
                // On gfx10 only a lone address can be a tuple, and no word may be left unused.
                let most = self.most_dwords(instruction);
                let too_long = match generation {
                    Gfx10 => room > 1 && dwords > room.min(most),
                    _ => room == 5 && generation >= Gfx12 && dwords > most,
                };
                // From gfx12 the last address must be zero in an operation that never needs it.
                let unneeded = generation >= Gfx12 && count < room && most < room;
                let stray = unneeded
                    && instruction.words.get(piece_field(instruction, usize::from(room) - 1)) != 0;
                if too_long || stray || (generation < Gfx12 && room >= count + 4) {
                    return None;
                }
                widths[..count.into()].fill(1);
                widths[usize::from(count) - 1] = tuple_dwords(dwords + 1 - count);
            }
        }
        Some(widths)
    }

    /// `None` if they do not make an address.
    pub(crate) fn registers(
        &self,
        instruction: &Instruction,
    ) -> Option<impl Iterator<Item = Register> + Clone> {
        let widths = self.widths(instruction)?.into_iter().take_while(|&width| width != 0);
        let registers = widths.enumerate().map(|(index, width)| {
            let first = instruction.words.get(piece_field(instruction, index));
            Register::new(RegisterFile::Vector, first as u16, width)
        });
        registers.clone().all(|register| register.end() <= 256).then_some(registers)
    }

    pub(crate) fn print(&self, instruction: &Instruction, text: &mut Text) {
        let Some(registers) = self.registers(instruction) else { return };
        let brackets = usize::from(registers.clone().count() > 1);
        text.keep(b"[", brackets);
        for (index, register) in registers.enumerate() {
            register.print(text.keep(b", ", if index == 0 { 0 } else { 2 }));
        }
        text.keep(b"]", brackets);
    }
}
