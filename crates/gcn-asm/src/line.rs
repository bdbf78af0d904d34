//! A position in a line, for the parser of instructions and for the assembler.

use core::ops::Range;

static WORD_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
        byte += 1;
    }
    table
};

#[inline]
pub(crate) fn is_word(byte: u8) -> bool {
    WORD_BYTES[usize::from(byte)]
}

/// It rests on a token or on the end of the line. Positions count from the start of the text that
/// the line is part of.
#[derive(Clone, Copy)]
pub(crate) struct Line<'t> {
    /// The text up to the end of the line.
    pub(crate) text: &'t str,
    pub(crate) at: usize,
    /// Where the last token ended.
    pub(crate) end: usize,
}

impl<'t> Line<'t> {
    #[inline]
    pub(crate) fn new(text: &'t str, at: usize) -> Self {
        let mut line = Self { text, at, end: at };
        line.advance(0);
        line
    }

    #[inline]
    pub(crate) fn advance(&mut self, length: usize) {
        self.at += length;
        self.end = self.at;
        while self.peek(0).is_ascii_whitespace() {
            self.at += 1;
        }
    }

    /// A byte ahead, or 0 past the end.
    #[inline]
    pub(crate) fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'t str {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Whether nothing but a comment is left.
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.at >= self.text.len() || self.peek(0) == b';' || [self.peek(0), self.peek(1)] == *b"//"
    }

    /// What has been read since `start`.
    #[inline]
    pub(crate) fn since(&self, start: usize) -> Range<usize> {
        start..self.end.max(start)
    }

    /// The letters, digits and `_.$` ahead.
    #[inline]
    pub(crate) fn word(&self) -> &'t str {
        let rest = self.rest();
        &rest[..rest.bytes().take_while(|&byte| is_word(byte)).count()]
    }

    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek(0) == byte;
        if found {
            self.advance(1);
        }
        found
    }
}
