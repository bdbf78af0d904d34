//! The shape of an instruction. This one description drives decoding, printing, parsing and
//! encoding.

use crate::image::Address;
use crate::key::Key;
use crate::named::Traffic;
use crate::operand::Immediate;
use crate::place::Place;
use crate::tables::forms::SLOTS;
use crate::words::{Field, Words};
use crate::{Class, Encoding};

/// Which of an operation's encodings a form is. Each of the first five has its own suffix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variant {
    /// The shortest encoding, and the only one of whatever is not a vector operation.
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
    /// The halves of a dual instruction.
    First,
    Second,
}

impl Variant {
    pub(crate) const fn is_extended(self) -> bool {
        matches!(self, Self::Sdwa | Self::Dpp | Self::E64Dpp)
    }
}

pub(crate) mod traits {
    pub(crate) const READS_VCC: u16 = 1 << 0;
    pub(crate) const READS_EXEC: u16 = 1 << 1;
    pub(crate) const READS_SCC: u16 = 1 << 2;
    pub(crate) const READS_M0: u16 = 1 << 3;
    pub(crate) const WRITES_VCC: u16 = 1 << 4;
    pub(crate) const WRITES_EXEC: u16 = 1 << 5;
    pub(crate) const WRITES_SCC: u16 = 1 << 6;
    pub(crate) const WRITES_M0: u16 = 1 << 7;
    /// Its text has its variant's suffix.
    pub(crate) const SUFFIXED: u16 = 1 << 8;
    /// Decoding must look at more than its registers.
    pub(crate) const IRREGULAR: u16 = 1 << 9;
    /// It swaps its sources, as `v_subrev_f32` does.
    pub(crate) const REVERSED: u16 = 1 << 10;
    /// A 64-bit shift, which always has the constant bus of gfx9.
    pub(crate) const WIDE_SHIFT: u16 = 1 << 11;
    pub(crate) const DOT: u16 = 1 << 12;
    /// An image operation that returns four values whatever its `dmask`.
    pub(crate) const GATHER: u16 = 1 << 13;
    /// A 64-bit operation, whose DPP can only broadcast.
    pub(crate) const WIDE_DPP: u16 = 1 << 14;
    /// LLVM may print a second space after the mnemonic.
    pub(crate) const STRAY_SPACE: u16 = 1 << 15;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OffsetKind {
    Unsigned,
    Signed,
    /// Beside a register in scalar memory: signed, in hex, and always printed.
    Scalar,
    Swizzle,
}

/// One operand or modifier: what it is and which bits hold it.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// A register or a constant.
    Value(Place),
    /// The word `off`.
    Off,
    Immediate(Immediate, Field),
    /// One of the four sources of an export.
    Export(u8),
    Address(&'static Address),
    Modifier(Key, Field),
    /// A modifier whose bits are scattered, and its default.
    Bits(Key, &'static [u8], u8),
    /// A flag that the form's fixed bits set.
    Word(Key),
    Offset(OffsetKind, Field),
    /// The temporal hint, `th`.
    Hint(Traffic, Field),
    /// The `fi` of DPP8: 1 for off and 2 for on.
    Dpp8Fi(Field),
}

impl Slot {
    /// The key of a modifier.
    #[inline]
    pub(crate) fn key(&self) -> Option<Key> {
        match *self {
            Self::Modifier(key, _) | Self::Bits(key, ..) | Self::Word(key) => Some(key),
            Self::Offset(..) => Some(Key::Offset),
            Self::Hint(..) => Some(Key::Th),
            Self::Dpp8Fi(_) => Some(Key::Fi),
            _ => None,
        }
    }

    /// The value of a modifier.
    #[inline]
    pub(crate) fn modifier(&self, words: &Words) -> Option<(Key, i32)> {
        let value = match *self {
            Self::Offset(OffsetKind::Signed | OffsetKind::Scalar, field) => {
                field.signed(words.get(field))
            }
            Self::Modifier(_, field) | Self::Offset(_, field) | Self::Hint(_, field) => {
                words.get(field) as i32
            }
            Self::Bits(_, positions, _) => words.gather(positions) as i32,
            Self::Dpp8Fi(field) => words.get(field) as i32 - 1,
            _ => 1,
        };
        Some((self.key()?, value))
    }
}

/// A run of [`SLOTS`]. Unlike a slice it has no pointer, which a program would relocate at each start.
#[derive(Clone, Copy)]
pub(crate) struct SlotList {
    pub(crate) start: u16,
    pub(crate) count: u8,
}

impl SlotList {
    #[inline]
    const fn get(self) -> &'static [Slot] {
        SLOTS.split_at(self.start as usize).1.split_at(self.count as usize).0
    }
}

pub(crate) struct Form {
    pub(crate) encoding: Encoding,
    pub(crate) variant: Variant,
    pub(crate) class: Class,
    /// Its length without a literal or scattered addresses.
    pub(crate) dwords: u8,
    pub(crate) traits: u16,
    /// In the order of the text.
    pub(crate) operands: SlotList,
    pub(crate) modifiers: SlotList,
    /// The bits outside its opcode and slots, as the assembler writes them.
    pub(crate) fixed: u128,
    /// Which of those bits decoding compares.
    pub(crate) mask: u128,
}

impl Form {
    #[inline]
    pub(crate) const fn operands(&self) -> &'static [Slot] {
        self.operands.get()
    }

    #[inline]
    pub(crate) const fn modifiers(&self) -> &'static [Slot] {
        self.modifiers.get()
    }

    #[inline]
    pub(crate) fn is(&self, traits: u16) -> bool {
        self.traits & traits != 0
    }

    #[inline]
    pub(crate) fn fits(&self, words: &Words) -> bool {
        (words.head() ^ self.fixed) & self.mask == 0
    }

    /// The value of a modifier, which is 0 if the form does not have it.
    pub(crate) fn modifier(&self, key: Key, words: &Words) -> i32 {
        let slot = self.modifiers().iter().find(|slot| slot.key() == Some(key));
        slot.and_then(|slot| slot.modifier(words)).map_or(0, |(_, value)| value)
    }

    /// The operands that are registers or constants.
    #[inline]
    pub(crate) fn places(&self) -> impl Iterator<Item = &'static Place> + Clone {
        self.operands().iter().filter_map(|slot| match slot {
            Slot::Value(place) => Some(place),
            _ => None,
        })
    }
}
