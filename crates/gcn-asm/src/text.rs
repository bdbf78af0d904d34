//! A line of text on the stack.

use core::fmt;

/// More than the longest instruction, and a power of two.
const CAPACITY: usize = 512;
const LONGEST_PIECE: usize = 48;

/// A short string at a fixed width, so that copying it takes a move or two. Its last byte is its
/// length.
#[derive(Clone, Copy)]
pub(crate) struct Padded<const N: usize>([u8; N]);

impl<const N: usize> Padded<N> {
    pub(crate) const fn new(text: &str) -> Self {
        assert!(text.len() < N && N <= LONGEST_PIECE);
        let mut bytes = [0; N];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        bytes[N - 1] = text.len() as u8;
        Self(bytes)
    }

    fn as_bytes(&self) -> &[u8] {
        &self.0[..usize::from(self.0[N - 1])]
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    pub(crate) fn is(&self, text: &str) -> bool {
        self.as_bytes() == text.as_bytes()
    }
}

static DECIMALS: [Padded<4>; 512] = {
    let mut table = [Padded([0; 4]); 512];
    let mut value = 0;
    while value < table.len() {
        let (hundreds, tens, ones) =
            ((value / 100) as u8, (value / 10 % 10) as u8, (value % 10) as u8);
        table[value].0 = match value {
            0..10 => [b'0' + ones, 0, 0, 1],
            10..100 => [b'0' + tens, b'0' + ones, 0, 2],
            _ => [b'0' + hundreds, b'0' + tens, b'0' + ones, 3],
        };
        value += 1;
    }
    table
};

/// The text of one instruction, in a buffer that can be used again.
///
/// [`Instruction::print`](crate::Instruction::print) fills it. For a caller that wants bytes, this
/// is the fastest way to print.
#[derive(Clone)]
pub struct Text {
    bytes: [u8; CAPACITY + LONGEST_PIECE],
    length: usize,
}

impl Text {
    /// An empty buffer.
    #[inline]
    pub const fn new() -> Self {
        Self { bytes: [0; CAPACITY + LONGEST_PIECE], length: 0 }
    }

    /// The text, which is ASCII.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length % CAPACITY]
    }

    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    #[inline]
    pub(crate) fn truncate(&mut self, length: usize) {
        self.length = length;
    }

    /// Copies all of `bytes`, and keeps the first `length`.
    #[inline(always)]
    pub(crate) fn keep(&mut self, bytes: &[u8], length: usize) -> &mut Self {
        let at = self.length % CAPACITY;
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        self.length = at + length;
        self
    }

    /// Appends one of the crate's own strings, none of which exceeds [`LONGEST_PIECE`].
    #[inline(always)]
    pub(crate) fn str(&mut self, text: &str) -> &mut Self {
        self.keep(text.as_bytes(), text.len())
    }

    #[inline(always)]
    pub(crate) fn padded<const N: usize>(&mut self, text: &Padded<N>) -> &mut Self {
        self.keep(&text.0, usize::from(text.0[N - 1]))
    }

    #[inline(always)]
    pub(crate) fn decimal(&mut self, value: u32) -> &mut Self {
        match DECIMALS.get(value as usize) {
            Some(digits) => self.padded(digits),
            None => self.long_decimal(value),
        }
    }

    fn long_decimal(&mut self, value: u32) -> &mut Self {
        let pair = [b'0' + (value / 10 % 10) as u8, b'0' + (value % 10) as u8];
        self.decimal(value / 100).keep(&pair, 2)
    }

    #[inline]
    pub(crate) fn signed(&mut self, value: i32) -> &mut Self {
        self.keep(b"-", usize::from(value < 0)).decimal(value.unsigned_abs())
    }

    #[inline]
    pub(crate) fn hex(&mut self, value: u64) -> &mut Self {
        self.str("0x");
        match (value >> 32) as u32 {
            0 => self.hex_digits(value as u32, (value as u32 | 1).ilog2() / 4 + 1),
            high => self.hex_digits(high, high.ilog2() / 4 + 1).hex_digits(value as u32, 8),
        }
    }

    pub(crate) fn signed_hex(&mut self, value: i32) -> &mut Self {
        self.keep(b"-", usize::from(value < 0)).hex(value.unsigned_abs().into())
    }

    /// Spreads the nibbles over the bytes of one word, and turns all into digits at once.
    #[inline]
    fn hex_digits(&mut self, value: u32, count: u32) -> &mut Self {
        const ONES: u64 = u64::MAX / 255;
        let mut nibbles = u64::from(value << (32 - 4 * count));
        nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
        nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
        nibbles = (nibbles | nibbles << 4) & (ONES * 0x0f);
        let letters = (nibbles + ONES * 6) >> 4 & ONES;
        let digits = nibbles + ONES * u64::from(b'0') + letters * u64::from(b'a' - b'0' - 10);
        self.keep(&digits.to_be_bytes(), count as usize)
    }

    /// Appends `[1,0,3]`: `count` elements of `bits` bits each, the lowest first.
    pub(crate) fn list(&mut self, value: u32, count: u32, bits: u32) -> &mut Self {
        self.str("[");
        for index in 0..count {
            self.decimal(value >> (index * bits) & ((1 << bits) - 1)).str(",");
        }
        self.length -= 1;
        self.str("]")
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
