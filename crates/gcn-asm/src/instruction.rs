//! One instruction.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::Deref;

use crate::form::{Form, Slot};
use crate::key::Key;
use crate::table::Row;
use crate::tables::forms::{FORMS, FormId};
use crate::tables::mnemonics::{Mnemonic, TEXT};
use crate::words::Words;
use crate::{Constant, Encoding, Immediate, Isa};

/// The most words that an instruction has.
pub(crate) const MAX_DWORDS: usize = 5;

/// What kind of work an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Arithmetic and moves in scalar registers.
    ScalarAlu,
    /// Loads, stores and atomics through the scalar cache.
    ScalarMemory,
    /// Arithmetic and moves in vector registers.
    VectorAlu,
    /// Matrix multiplication: MFMA and WMMA.
    Matrix,
    /// Buffer, flat, global and scratch memory.
    VectorMemory,
    /// The local or global data share.
    DataShare,
    /// Images, rays and tensors.
    Image,
    /// Interpolation of attributes.
    Interpolation,
    /// An export.
    Export,
    /// A jump that is always taken.
    Branch,
    /// A jump that may be taken.
    ConditionalBranch,
    /// A jump that saves where to return.
    Call,
    /// The end of the program.
    End,
    /// A wait, a delay or `s_nop`.
    Wait,
    /// A barrier of the workgroup.
    Barrier,
    /// Other program control, such as messages and priorities.
    Control,
}

/// What the words of an instruction, or of one half of a dual instruction, were found to be.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) mnemonic: Mnemonic,
    form: FormId,
}

impl Operation {
    #[inline]
    pub(crate) fn of(row: &Row) -> Self {
        Self { mnemonic: row.1, form: row.2 }
    }

    #[inline]
    pub(crate) fn form(self) -> &'static Form {
        &FORMS[self.form as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        TEXT[self.mnemonic as usize].as_str()
    }
}

/// One instruction of one instruction set.
///
/// It keeps the words that it came from, with any bits that the hardware ignores, and reads its
/// operands from them on request. Two instructions are equal when their words and instruction
/// sets are.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) words: Words,
    pub(crate) isa: Isa,
    pub(crate) first: Operation,
    pub(crate) second: Option<Operation>,
    pub(crate) dwords: u8,
}

/// The bytes of an instruction. It dereferences to a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    bytes: [u8; 4 * MAX_DWORDS],
    size: u8,
}

impl Deref for Encoded {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.size.into()]
    }
}

impl Instruction {
    /// Its length in bytes, from 4 to 20.
    #[inline]
    pub fn size(&self) -> usize {
        4 * usize::from(self.dwords)
    }

    /// Its words.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words.0[..usize::from(self.dwords) % 8]
    }

    /// Its bytes.
    #[inline]
    pub fn encode(&self) -> Encoded {
        let mut bytes = [0; 4 * MAX_DWORDS];
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(self.words.0) {
            *chunk = word.to_le_bytes();
        }
        Encoded { bytes, size: 4 * self.dwords }
    }

    /// The instruction set that it belongs to.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// Its name without a suffix such as `_e32`. A dual instruction gives that of its first half.
    pub fn mnemonic(&self) -> &'static str {
        self.first.name()
    }

    /// The name of the second half of a dual instruction.
    pub fn second_mnemonic(&self) -> Option<&'static str> {
        self.second.map(Operation::name)
    }

    /// The layout of its words.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.form().encoding
    }

    /// What kind of work it does.
    #[inline]
    pub fn class(&self) -> Class {
        self.form().class
    }

    /// Where it jumps or calls to when it lies at `address`, if its own bits say so.
    #[inline]
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        let Some(&Slot::Immediate(Immediate::Branch, field)) = self.form().operands().last() else {
            return None;
        };
        let distance = 4 * i64::from(field.signed(self.words.get(field)));
        Some(address.wrapping_add(self.size() as u64).wrapping_add_signed(distance))
    }

    #[inline]
    pub(crate) fn form(&self) -> &'static Form {
        self.first.form()
    }

    /// Its form, or those of its two halves.
    #[inline]
    pub(crate) fn forms(&self) -> impl Iterator<Item = &'static Form> + Clone + use<> {
        [Some(self.first), self.second].into_iter().flatten().map(Operation::form)
    }

    /// The value of a modifier, which is 0 if the instruction does not have it.
    pub(crate) fn modifier(&self, key: Key) -> i32 {
        self.form().modifier(key, &self.words)
    }

    #[inline]
    pub(crate) fn literal_constant(&self, wide: bool) -> Constant {
        let word = |index| self.words.0[(usize::from(self.form().dwords) + index) % 8];
        match wide {
            true => Constant::Literal64(u64::from(word(1)) << 32 | u64::from(word(0))),
            false => Constant::Literal(word(0)),
        }
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        (self.isa, self.words()) == (other.isa, other.words())
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.isa, self.words()).hash(state);
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} {:08x?}", self.words())
    }
}
