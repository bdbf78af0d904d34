//! The hook through which an assembler gives symbols and expressions their values.

use core::ops::Range;

use crate::error::{Error, ErrorKind};
use crate::line::is_word;
use crate::{Instruction, Register};

/// The value of an expression, and how much of the text it took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluated {
    /// `None` if it is not known yet, as a later label is not.
    pub value: Option<i64>,
    /// Its length in bytes.
    pub length: usize,
}

/// Evaluates every integer in an instruction: constants, register numbers, offsets and counters.
pub trait Evaluator {
    /// Evaluates the longest expression at the start of `text`, which runs to the end of the line.
    ///
    /// `in_bars` says that it stands in `|...|`, where `|` is not an operator. The span of an error
    /// counts from the start of `text`.
    fn evaluate(&mut self, text: &str, in_bars: bool) -> Result<Evaluated, Error>;

    /// Is told of each numbered register, as it is written.
    fn saw_register(&mut self, _: Register) {}
}

/// The evaluator that knows only numbers: decimal, `0x`, `0b` and octal, after any of `-`, `+` and
/// `~`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers;

impl Evaluator for Numbers {
    #[inline]
    fn evaluate(&mut self, text: &str, _: bool) -> Result<Evaluated, Error> {
        let bytes = text.as_bytes();
        let start = bytes
            .iter()
            .take_while(|byte| matches!(byte, b'-' | b'+' | b'~' | b' ' | b'\t'))
            .count();
        let length = start + bytes[start..].iter().take_while(|&&byte| is_word(byte)).count();
        let (radix, prefix) = match bytes[start..length] {
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', _, ..] => (8, 1),
            _ => (10, 0),
        };
        let magnitude =
            u64::from_str_radix(&text[start + prefix..length], radix).map_err(|error| {
                let overflows = *error.kind() == core::num::IntErrorKind::PosOverflow;
                Error::new(
                    if overflows {
                        ErrorKind::OutOfRange
                    } else {
                        ErrorKind::Expected("a register or a number")
                    },
                    0..length,
                )
            })?;
        let value = bytes[..start].iter().rev().fold(magnitude as i64, |value, sign| match sign {
            b'-' => value.wrapping_neg(),
            b'~' => !value,
            _ => value,
        });
        Ok(Evaluated { value: Some(value), length })
    }
}

/// What kind of field waits for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixupKind {
    /// 16 bits: the signed distance in dwords from the next instruction.
    Branch,
    /// A literal of 32 bits.
    Literal32,
    /// A literal of 64 bits.
    Literal64,
}

/// A field that was left zero because the evaluator did not know its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// What goes there.
    pub kind: FixupKind,
    /// Where it starts in the instruction's bytes.
    pub offset: usize,
    /// Where the expression is in the text.
    pub span: Range<usize>,
}

/// An instruction, and the field that it still lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    /// The instruction.
    pub instruction: Instruction,
    /// The field that the caller must fill, if any.
    pub fixup: Option<Fixup>,
}
