//! The lines of a text, and the tokens of directives.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use super::diagnostic::{Fault, Result};
pub(super) use crate::line::Line;
use crate::line::is_word;

/// The lines of a part of a text.
pub(super) struct Lines<'t> {
    text: &'t str,
    pub(super) at: usize,
}

impl<'t> Lines<'t> {
    pub(super) fn new(text: &'t str, range: Range<usize>) -> Self {
        Self { text: &text[..range.end], at: range.start }
    }

    pub(super) fn text(&self, range: Range<usize>) -> &'t str {
        &self.text[range]
    }
}

impl<'t> Iterator for Lines<'t> {
    type Item = Line<'t>;

    #[inline]
    fn next(&mut self) -> Option<Line<'t>> {
        let rest = self.text.as_bytes().get(self.at..).filter(|rest| !rest.is_empty())?;
        let end = self.at + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let line = Line::new(&self.text[..end], self.at);
        self.at = end + 1;
        Some(line)
    }
}

/// The length of the string or character constant at the start of `bytes`, or 1 if there is none.
///
/// A quote that is not closed reaches up to the last escaped one, so that the rest of the line is
/// not searched again from each.
pub(super) fn quoted_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'\'', b'\\', 0..0x80, b'\'', ..] => 4,
        [b'\'', 0..0x80, b'\'', ..] => 3,
        [b'"', ..] => {
            let (mut at, mut unclosed) = (1, 1);
            while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'\n') {
                if bytes[at..].starts_with(b"\\\"") {
                    unclosed = at + 1;
                }
                at += if byte == b'\\' { 2 } else { 1 };
                if byte == b'"' {
                    return at;
                }
            }
            unclosed
        }
        _ => 1,
    }
}

impl<'t> Line<'t> {
    /// Whether a space stands before the token.
    pub(super) fn follows_space(&self) -> bool {
        self.end < self.at
    }

    #[inline]
    pub(super) fn take_word(&mut self) -> &'t str {
        let word = self.word();
        self.advance(word.len());
        word
    }

    /// The next word, string, character constant or other character.
    pub(super) fn take_token(&mut self) -> &'t str {
        let rest = self.rest();
        let length = self.word().len().max(quoted_length(rest.as_bytes()));
        let token = &rest[..rest.ceil_char_boundary(length)];
        self.advance(token.len());
        token
    }

    /// The text up to the comment, or up to `stop`, without the spaces at its end.
    pub(super) fn take_until(&mut self, stop: Option<u8>) -> &'t str {
        let start = self.at;
        while !self.is_done() && Some(self.peek(0)) != stop {
            self.take_token();
        }
        &self.text[self.since(start)]
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Fault {
        let mut after = *self;
        after.take_token();
        Fault::new(after.since(self.at), format!("expected {what}"))
    }

    pub(super) fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(byte)))) }
    }

    #[inline]
    pub(super) fn finish(&self) -> Result {
        if self.is_done() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The name of a symbol, which may be in quotes.
    pub(super) fn name(&mut self) -> Result<&'t str> {
        let before = *self;
        let token = self.take_token();
        match token.as_bytes() {
            [b'"', _, .., b'"'] => Ok(&token[1..token.len() - 1]),
            &[first, ..] if is_word(first) && !first.is_ascii_digit() => Ok(token),
            _ => Err(before.expected("a name")),
        }
    }

    /// The bytes of a string in quotes.
    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        let before = *self;
        let [b'"', inner @ .., b'"'] = self.take_token().as_bytes() else {
            return Err(before.expected("a string in quotes"));
        };
        unescape(inner)
            .ok_or_else(|| Fault::new(self.since(before.at), "the string has an invalid escape"))
    }
}

pub(super) fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    let number = |digits: &[u8], radix, most| {
        let digits = digits.iter().take(most).map_while(|&it| char::from(it).to_digit(radix));
        digits.fold((0u32, 0), |(value, count), digit| {
            (value.wrapping_mul(radix).wrapping_add(digit), count + 1)
        })
    };
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes),
            [b'\\', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
                let (value, count) = number(&rest[2..], 16, usize::MAX);
                (value as u8, 2 + count)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let (value, count) = number(&rest[1..], 8, 3);
                (value.try_into().ok()?, 1 + count)
            }
            [b'\\', letter, ..] => {
                (b"\x08\x0c\n\r\t\"'\\"[memchr::memchr(letter, b"bfnrt\"'\\")?], 2)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
