//! Reading the text files of a dump, as any editor may have saved them.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use core::char::{REPLACEMENT_CHARACTER, decode_utf16};
use core::num::IntErrorKind;

use crate::{Error, ErrorKind};

/// A file without its byte-order mark, and in UTF-8 if the mark says that it was UTF-16.
pub(crate) fn decode(file: &[u8]) -> Cow<'_, [u8]> {
    let (units, unit): (_, fn([u8; 2]) -> u16) = match file {
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.into(),
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        _ => return file.into(),
    };
    let characters = decode_utf16(units.as_chunks().0.iter().map(|&bytes| unit(bytes)));
    let text: String = characters.map(|it| it.unwrap_or(REPLACEMENT_CHARACTER)).collect();
    text.into_bytes().into()
}

/// A line that is not blank, without the white space around it.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub(crate) file: &'a str,
    pub(crate) number: usize,
    pub(crate) text: &'a [u8],
}

/// The lines of a decoded file.
pub(crate) struct Lines<'a> {
    file: &'a str,
    rest: &'a [u8],
    number: usize,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(file: &'a str, text: &'a [u8]) -> Self {
        Self { file, rest: text, number: 0 }
    }

    /// The next line or, at the end of the file, an empty one to complain about.
    pub(crate) fn next_or_end(&mut self) -> Line<'a> {
        self.next().unwrap_or(Line { file: self.file, number: self.number.max(1), text: b"" })
    }

    /// Reads a line that has these words.
    pub(crate) fn expect(&mut self, words: &str) -> Result<(), Error> {
        let line = self.next_or_end();
        if line.is(words) { Ok(()) } else { Err(line.expected(format!("`{words}`"))) }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        while !self.rest.is_empty() {
            let end = memchr::memchr(b'\n', self.rest).map_or(self.rest.len(), |at| at + 1);
            let text = self.rest.split_off(..end)?.trim_ascii();
            self.number += 1;
            if !text.is_empty() {
                return Some(Line { file: self.file, number: self.number, text });
            }
        }
        None
    }
}

/// The first word of `text`, and what follows the white space after it.
pub(crate) fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let end = text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len());
    (&text[..end], text[end..].trim_ascii_start())
}

impl<'a> Line<'a> {
    /// Whether it has these words, in any letter case and with any spacing.
    pub(crate) fn is(&self, words: &str) -> bool {
        fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
            text.iter().filter(|it| !it.is_ascii_whitespace()).map(u8::to_ascii_lowercase)
        }
        letters(self.text).eq(letters(words.as_bytes()))
    }

    /// What follows its first word, if that is `keyword` in any letter case.
    pub(crate) fn after(&self, keyword: &str) -> Option<&'a [u8]> {
        let (word, rest) = split_word(self.text);
        word.eq_ignore_ascii_case(keyword.as_bytes()).then_some(rest)
    }

    /// Its values, which commas separate: one for each of the comma-separated `headings`.
    pub(crate) fn columns<const N: usize>(&self, headings: &str) -> Result<[&'a [u8]; N], Error> {
        let mut columns = self.text.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
        if columns.clone().count() != headings.split(',').count() {
            return Err(self.expected(format!("values for `{headings}`")));
        }
        Ok(core::array::from_fn(|_| columns.next().unwrap_or_default()))
    }

    /// A number in it, decimal or with `0x`, for a field that has so many bits.
    pub(crate) fn number(&self, text: &[u8], field: &[u8], bits: usize) -> Result<u64, Error> {
        let (digits, radix) = match text {
            [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
            _ => (text, 10),
        };
        match u64::from_str_radix(str::from_utf8(digits).unwrap_or(""), radix) {
            Ok(value) if u128::from(value) >> bits == 0 => Ok(value),
            Err(error) if *error.kind() != IntErrorKind::PosOverflow => {
                let expected = format!("a number without a sign for {}", excerpt(field));
                Err(Line { text, ..*self }.expected(expected))
            }
            _ => {
                let (value, field) = (excerpt(text), excerpt(field));
                Err(self.error(ErrorKind::TooBig { value, field, bits }))
            }
        }
    }

    #[cold]
    pub(crate) fn expected(&self, expected: impl Into<String>) -> Error {
        let found = match self.text {
            b"" => "nothing".into(),
            text => format!("`{}`", excerpt(text)),
        };
        self.error(ErrorKind::Syntax { expected: expected.into(), found })
    }

    #[cold]
    pub(crate) fn missing(&self, file: impl Into<String>) -> Error {
        self.error(ErrorKind::MissingFile(file.into()))
    }

    #[cold]
    pub(crate) fn error(&self, kind: impl Into<ErrorKind>) -> Error {
        Error::from(kind.into()).in_file(self.file).in_line(Some(self.number))
    }
}

/// The start of a text, fit for a message.
fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let start = text[..text.len().min(LONGEST)].escape_ascii();
    format!("{start}{}", if text.len() > LONGEST { "..." } else { "" })
}
