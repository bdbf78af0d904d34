//! The small things that can be read at a position in an instruction.

use core::ops::{Deref, DerefMut, RangeInclusive};

use super::Evaluator;
use crate::Isa;
use crate::error::{Error, ErrorKind, Span};
use crate::line::Line;

/// A line, with what the operands in it are read for.
pub(crate) struct Cursor<'a, 'e> {
    pub(crate) isa: Isa,
    line: Line<'a>,
    pub(super) evaluator: &'e mut dyn Evaluator,
}

impl<'a> Deref for Cursor<'a, '_> {
    type Target = Line<'a>;

    #[inline]
    fn deref(&self) -> &Line<'a> {
        &self.line
    }
}

impl DerefMut for Cursor<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.line
    }
}

impl<'a, 'e> Cursor<'a, 'e> {
    #[inline]
    pub(super) fn new(isa: Isa, text: &'a str, evaluator: &'e mut dyn Evaluator) -> Self {
        Self { isa, line: Line::new(text, 0), evaluator }
    }

    /// The first byte after the next `length` that is not a space.
    #[inline]
    pub(super) fn after(&self, length: usize) -> u8 {
        (length..)
            .map(|ahead| self.peek(ahead))
            .find(|byte| !byte.is_ascii_whitespace())
            .unwrap_or(0)
    }

    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.at
    }

    /// What has been read since `start`.
    #[inline]
    pub(crate) fn since(&self, start: usize) -> Span {
        self.line.since(start).into()
    }

    #[inline]
    pub(crate) fn skip(&mut self, word: &str) {
        self.advance(word.len());
    }

    /// An error about the word at the cursor.
    #[cold]
    pub(crate) fn at_word(&self, kind: ErrorKind) -> Error {
        let next = self.rest().chars().next().map_or(0, char::len_utf8);
        Error::new(kind, self.at..self.at + self.word().len().max(next))
    }

    #[inline]
    pub(crate) fn expect(&mut self, byte: u8, what: &'static str) -> Result<(), Error> {
        if self.eat(byte) { Ok(()) } else { Err(self.at_word(ErrorKind::Expected(what))) }
    }

    /// The word at the cursor, if `(` follows it.
    #[inline]
    pub(crate) fn function(&self) -> Option<&'a str> {
        Some(self.word()).filter(|word| !word.is_empty() && self.after(word.len()) == b'(')
    }

    /// Skips the name of a function and its `(`.
    #[inline]
    pub(crate) fn enter(&mut self, name: &str) {
        self.skip(name);
        self.advance(1);
    }

    /// Enters the function with this name, if it is at the cursor.
    #[inline]
    pub(crate) fn call(&mut self, name: &str) -> bool {
        let found = self.rest().starts_with(name) && self.after(name.len()) == b'(';
        if found {
            self.enter(name);
        }
        found
    }

    /// The index of the word at the cursor, less a prefix, among `names`.
    pub(crate) fn one_of(
        &mut self,
        prefix: &str,
        names: &[&str],
        what: &'static str,
    ) -> Result<u32, Error> {
        let word = self.word();
        let index = names.iter().position(|name| word.strip_prefix(prefix) == Some(name));
        let index = index.ok_or_else(|| self.at_word(ErrorKind::UnknownName(what)))?;
        self.skip(word);
        Ok(index as u32)
    }

    /// A name that begins with `prefix`, or else a number up to `most`.
    pub(crate) fn name_or_number(
        &mut self,
        prefix: &str,
        find: impl Fn(&str) -> Option<u32>,
        most: u32,
        what: &'static str,
    ) -> Result<u32, Error> {
        let word = self.word();
        if !word.starts_with(prefix) {
            return self.unsigned(most);
        }
        if let Some(value) = find(word) {
            self.skip(word);
            return Ok(value);
        }
        // The caller may have a symbol of that name.
        let unknown = self.at_word(ErrorKind::UnknownName(what));
        self.unsigned(most).map_err(|_| unknown)
    }

    /// An expression, whose value may not be known yet.
    #[inline]
    pub(super) fn expression(&mut self, in_bars: bool) -> Result<Option<i64>, Error> {
        let rest = self.rest();
        let found =
            self.evaluator.evaluate(rest, in_bars).map_err(|error| error.shifted(self.at))?;
        if found.length == 0 || !rest.is_char_boundary(found.length) {
            return Err(self.at_word(ErrorKind::Expression));
        }
        self.advance(found.length);
        Ok(found.value)
    }

    #[inline]
    pub(crate) fn within(&mut self, least: i64, most: i64) -> Result<i64, Error> {
        let start = self.at;
        match self.expression(false)? {
            Some(value) if (least..=most).contains(&value) => Ok(value),
            Some(_) => Err(self.since(start).error(ErrorKind::OutOfRange)),
            None => Err(self.since(start).error(ErrorKind::Unresolved)),
        }
    }

    #[inline]
    pub(crate) fn unsigned(&mut self, most: u32) -> Result<u32, Error> {
        Ok(self.within(0, most.into())? as u32)
    }

    /// Reads `[1,0,3]`, and packs the elements at `bits` bits each, the first lowest.
    pub(crate) fn list(&mut self, count: RangeInclusive<u32>, bits: u32) -> Result<u32, Error> {
        self.expect(b'[', "`[`")?;
        let (mut packed, mut found) = (0, 0);
        loop {
            packed |= self.unsigned((1 << bits) - 1)? << (found * bits);
            found += 1;
            if found == *count.end() || (count.contains(&found) && self.peek(0) == b']') {
                return self.expect(b']', "`]`").map(|()| packed);
            }
            self.expect(b',', "`,`")?;
        }
    }
}
