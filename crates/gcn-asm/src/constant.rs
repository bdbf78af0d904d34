//! Constants: which values go inline for each type of operand, and how they are written.

use crate::error::ErrorKind;
use crate::isa::Generation;
use crate::text::{Padded, Text};

/// A constant source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// An integer from -16 to 64, held in the operand's own field.
    Integer(i8),
    /// One of ±0.5, ±1, ±2, ±4 and 1/2π, held in the operand's own field.
    Float(f64),
    /// The word after the instruction. For a double it is the high half.
    Literal(u32),
    /// The two words after the instruction, on gfx125x.
    Literal64(u64),
}

/// What an operand takes its constants to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    I16,
    I32,
    I64,
    Bf16,
    F16,
    F32,
    F64,
    I16x2,
    I32x2,
    Bf16x2,
    F16x2,
    /// Two halves, both of which an inline constant fills.
    F16Splat,
}

const ZERO: u32 = 128;
const FIRST_FLOAT: u32 = 240;
const INVERSE_TAU: usize = 8;
const FLOATS: [f64; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
static FLOAT_TEXT: [Padded<16>; 9] = [
    Padded::new("0.5"),
    Padded::new("-0.5"),
    Padded::new("1.0"),
    Padded::new("-1.0"),
    Padded::new("2.0"),
    Padded::new("-2.0"),
    Padded::new("4.0"),
    Padded::new("-4.0"),
    Padded::new("0.15915494"),
];
const SINGLES: [u32; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
const HALVES: [u32; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];

impl Constant {
    /// The inline constant with this code.
    #[inline]
    pub(crate) fn inline(code: u32) -> Self {
        match code {
            ..=192 => Self::Integer(code.wrapping_sub(ZERO) as i8),
            193..FIRST_FLOAT => Self::Integer((192 - code as i32) as i8),
            _ => Self::Float(FLOATS[(code - FIRST_FLOAT) as usize % FLOATS.len()]),
        }
    }

    /// Prints it. `choice` is the generation, if the operand could have held an inline constant.
    #[inline]
    pub(crate) fn print(self, kind: Type, choice: Option<Generation>, text: &mut Text) {
        let inline = |word| kind.inline(kind.literal_value(word), choice?.max(Generation::Gfx8));
        match self {
            Self::Integer(value) => _ = text.signed(value.into()),
            Self::Float(value) => {
                let index = FLOATS.iter().position(|&it| it == value).unwrap_or(0);
                if kind == Type::I16 {
                    text.hex(HALVES[index].into());
                    return;
                }
                text.padded(&FLOAT_TEXT[index]);
                if index == INVERSE_TAU && kind.bits() == 64 {
                    text.str("309189532");
                }
            }
            Self::Literal(word) if let Some(code) = inline(word) => match kind {
                // LLVM marks no double as a literal.
                Type::F64 => Self::inline(code).print(kind, None, text),
                _ => _ = text.str("lit(").hex(word.into()).str(")"),
            },
            Self::Literal(word) if choice.is_some() && matches!(kind, Type::I16 | Type::F16) => {
                _ = text.hex(u64::from(word & 0xffff));
            }
            Self::Literal(word) => _ = text.hex(word.into()),
            Self::Literal64(value) if value >> 32 == 0 => {
                _ = text.str("lit64(").hex(value).str(")");
            }
            Self::Literal64(value) if kind == Type::F64 && value as u32 == 0 => {
                _ = text.hex(value >> 32);
            }
            Self::Literal64(value) => _ = text.hex(value),
        }
    }
}

/// Prints a 32-bit immediate as the inline constant that it equals, or else in hex.
pub(crate) fn print_number(value: u32, generation: Generation, text: &mut Text) {
    let constant = Type::I32
        .inline(value.into(), generation)
        .map_or(Constant::Literal(value), Constant::inline);
    constant.print(Type::I32, None, text);
}

impl Type {
    /// The width of the value that a token gives.
    #[inline]
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::I64 | Self::F64 => 64,
            _ => 32,
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64 | Self::I16x2)
    }

    /// The value that a 32-bit literal gives the operand.
    #[inline]
    pub(crate) fn literal_value(self, word: u32) -> u64 {
        if self == Self::F64 { u64::from(word) << 32 } else { word.into() }
    }

    /// The code of the inline constant that has these bits at the operand's width.
    #[inline]
    pub(crate) fn inline(self, bits: u64, generation: Generation) -> Option<u32> {
        let word = bits as u32;
        let (integer, word) = match self {
            Self::I64 | Self::F64 => (bits as i64, word),
            Self::F16 | Self::Bf16 => ((word as i16).into(), word & 0xffff),
            Self::F16Splat if generation >= Generation::Gfx11 && word >> 16 == word & 0xffff => {
                ((word as i16).into(), word & 0xffff)
            }
            // A lone half is no float here, though a small integer is itself.
            Self::F16Splat if generation >= Generation::Gfx11 => ((word as i32).into(), 0),
            _ => ((word as i32).into(), word),
        };
        let float = match (integer, self) {
            (0..=64, _) => return Some(ZERO + integer as u32),
            (-16..0, _) => return Some((192 - integer) as u32),
            (_, Self::I64 | Self::F64) => FLOATS.iter().position(|it| it.to_bits() == bits),
            (_, Self::F16 | Self::F16x2 | Self::F16Splat) => {
                HALVES.iter().position(|&it| it == word)
            }
            (_, Self::Bf16 | Self::Bf16x2) => SINGLES.iter().position(|it| it >> 16 == word),
            _ => SINGLES.iter().position(|&it| it == word),
        };
        let float =
            float.filter(|&index| index != INVERSE_TAU || generation >= Generation::Gfx8)?;
        Some(FIRST_FLOAT + float as u32)
    }

    /// The bits of a float token for this type, and which of them is the sign.
    pub(crate) fn float_bits(self, value: f64) -> Result<(u64, u32), ErrorKind> {
        let (exponent, fraction) = match self {
            Self::I64 | Self::F64 => return Ok((value.to_bits(), 63)),
            Self::F16 | Self::F16x2 | Self::F16Splat => (5, 10),
            // The inline 1/2π is cut short and not rounded.
            Self::Bf16 | Self::Bf16x2 if value == 0.15915494 => {
                return Ok(((SINGLES[INVERSE_TAU] >> 16).into(), 15));
            }
            Self::Bf16 | Self::Bf16x2 => (8, 7),
            _ => (8, 23),
        };
        Ok((narrow(value, exponent, fraction).ok_or(ErrorKind::OutOfRange)?, exponent + fraction))
    }
}

/// Rounds a double to a narrower format, to nearest even, in one step. `None` means that it
/// overflows, or is tiny and loses bits.
fn narrow(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let bits = value.to_bits();
    let sign = bits >> 63 << (exponent_bits + fraction_bits);
    if value == 0.0 {
        return Some(sign);
    }
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = (bits >> 52 & 0x7ff) as i64 - 1023 + bias;
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    let dropped = i64::from(52 - fraction_bits) + (1 - exponent).max(0);
    if dropped > 53 {
        return None;
    }
    let (kept, rest, half) =
        (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1));
    let rounded = kept + u64::from(rest > half || (rest == half && kept & 1 == 1));
    // The significand's leading one adds the last 1 to the exponent.
    let magnitude = (((exponent - 1).max(0) as u64) << fraction_bits) + rounded;
    let underflows = magnitude >> fraction_bits == 0 && rest != 0;
    (magnitude >> fraction_bits < (1 << exponent_bits) - 1 && !underflows)
        .then_some(sign | magnitude)
}
