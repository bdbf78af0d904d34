//! The little about NVIDIA's instructions that it takes to follow them through an edit.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use crate::Sm;

/// The special registers `SR_CTAID.X`, `.Y` and `.Z`.
pub(super) const CTAID: RangeInclusive<u8> = 0x25..=CTAID_Z;
pub(super) const CTAID_Z: u8 = 0x27;

/// An instruction without the bits that schedule it.
pub(super) type Instruction = u128;

/// A family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Isa {
    /// `sm_50` to `sm_62`: a scheduling word and then three instructions, of 8 bytes each.
    Maxwell,
    /// From `sm_70`: 16 bytes, with the scheduling in the top 23 bits.
    Volta,
}

impl Isa {
    pub(super) fn of(sm: Sm) -> Option<Self> {
        match sm.number {
            ..50 => None,
            50..70 => Some(Self::Maxwell),
            70.. => Some(Self::Volta),
        }
    }

    /// The bytes of one instruction.
    pub(super) fn width(self) -> u64 {
        match self {
            Self::Maxwell => 8,
            Self::Volta => 16,
        }
    }

    /// A section of code has a multiple of this many bytes.
    pub(super) fn size_multiple(self) -> u32 {
        8 * self.width() as u32
    }

    pub(super) fn instructions(self, code: &[u8]) -> Vec<Instruction> {
        match self {
            Self::Maxwell => {
                let words = code.as_chunks().0.chunks(4).flat_map(|group| &group[1..]);
                words.map(|&word| u64::from_le_bytes(word).into()).collect()
            }
            Self::Volta => {
                code.as_chunks().0.iter().map(|&it| u128::from_le_bytes(it) << 23 >> 23).collect()
            }
        }
    }

    /// The instruction that the byte `offset` lies in or, in a scheduling word, the next one.
    pub(super) fn index(self, offset: u64) -> usize {
        let word = offset / self.width();
        let index = match self {
            Self::Maxwell => word / 4 * 3 + (word % 4).saturating_sub(1),
            Self::Volta => word,
        };
        usize::try_from(index).unwrap_or(usize::MAX)
    }

    pub(super) fn offset(self, index: usize) -> u64 {
        let scheduling_words = if self == Self::Maxwell { index / 3 + 1 } else { 0 };
        (index + scheduling_words) as u64 * self.width()
    }

    /// The bits that tell kinds of instruction apart. Maxwell has operands in some lower ones.
    pub(super) fn opcode(self, instruction: Instruction) -> u16 {
        match self {
            Self::Maxwell => (instruction >> 52) as u16,
            Self::Volta => instruction as u16 & 0xfff,
        }
    }

    /// Whether it is a `NOP`, or zeros.
    pub(super) fn is_padding(self, instruction: Instruction) -> bool {
        instruction == 0
            || matches!(
                (self, self.opcode(instruction)),
                (Self::Maxwell, 0x50b) | (Self::Volta, 0x918)
            )
    }

    pub(super) fn is_exit(self, instruction: Instruction) -> bool {
        matches!((self, self.opcode(instruction)), (Self::Maxwell, 0xe30) | (Self::Volta, 0x94d))
    }

    /// The special register that an `S2R` or an `S2UR` reads.
    pub(super) fn special_register(self, instruction: Instruction) -> Option<u8> {
        match self {
            Self::Maxwell => (instruction >> 48 == 0xf0c8).then_some((instruction >> 20) as u8),
            Self::Volta => matches!(self.opcode(instruction), 0x919 | 0x9c3)
                .then_some((instruction >> 72) as u8),
        }
    }

    /// The offsets of the instructions that `is_wanted` picks.
    pub(super) fn find(
        self,
        code: &[Instruction],
        is_wanted: impl Fn(Instruction) -> bool,
    ) -> Vec<u32> {
        (0..code.len())
            .filter(|&index| is_wanted(code[index]))
            .map(|index| self.offset(index) as u32)
            .collect()
    }
}
