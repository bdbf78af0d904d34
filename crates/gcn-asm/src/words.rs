//! The bits of one instruction.

/// The position of a bit that an instruction does not have. It always reads as 0.
pub(crate) const NONE: u8 = 255;

/// A run of bits inside one word: the lowest, counted from the start of the instruction, and how
/// many.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field(pub(crate) u8, pub(crate) u8);

impl Field {
    pub(crate) const fn bit(position: u8) -> Self {
        Self(position, 1)
    }

    /// The largest value that it holds.
    #[inline]
    pub(crate) const fn max(self) -> u32 {
        ((1u64 << (self.1 & 63)) - 1) as u32
    }

    /// Reads a value of the field as a signed number.
    #[inline]
    pub(crate) const fn signed(self, value: u32) -> i32 {
        let spare = 32 - self.1 as u32;
        (value << spare) as i32 >> spare
    }
}

/// Room for any position, so that no read needs a check. The last word is always zero; the others
/// may run past the end of the instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Words(pub(crate) [u32; 8]);

impl Words {
    #[inline]
    pub(crate) fn get(&self, field: Field) -> u32 {
        self.0[usize::from(field.0 >> 5)] >> (field.0 & 31) & field.max()
    }

    #[inline]
    pub(crate) fn bit(&self, position: u8) -> bool {
        self.get(Field::bit(position)) != 0
    }

    /// Gathers scattered bits, the first lowest.
    #[inline]
    pub(crate) fn gather(&self, positions: &[u8]) -> u32 {
        positions.iter().rev().fold(0, |value, &at| value << 1 | u32::from(self.bit(at)))
    }

    #[inline]
    pub(crate) fn set(&mut self, field: Field, value: u32) {
        let (word, shift) = (&mut self.0[usize::from(field.0 >> 5)], field.0 & 31);
        *word = *word & !(field.max() << shift) | (value & field.max()) << shift;
    }

    /// The first four words, which hold all fixed bits.
    #[inline]
    pub(crate) fn head(&self) -> u128 {
        self.0[..4].iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
    }

    #[inline]
    pub(crate) fn from_head(bits: u128) -> Self {
        Self(core::array::from_fn(
            |index| if index < 4 { (bits >> (32 * index)) as u32 } else { 0 },
        ))
    }
}
