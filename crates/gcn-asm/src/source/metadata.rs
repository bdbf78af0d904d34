//! The metadata note as YAML, where an assembler packs that to the same bytes.

use core::fmt::{self, Write};

use hsaco::msgpack::{Reader, Token};

const DEEPEST: usize = 16;
/// Plain words that YAML takes for something other than a string.
const KEYWORDS: &str = "true false y n yes no on off null nan inf infinity .inf .nan";

/// Whether [`write`] succeeds.
pub(super) fn is_exact(note: &[u8]) -> bool {
    struct Nowhere;
    impl Write for Nowhere {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            Ok(())
        }
    }
    write(note, &mut Nowhere).is_ok()
}

/// Fails on keys out of order, on encodings that are not the shortest, and on awkward strings.
pub(super) fn write(note: &[u8], out: &mut impl Write) -> fmt::Result {
    let mut yaml = Yaml { note, reader: Reader::new(note), out };
    let Token::Map(count @ 1..) = yaml.token()? else { return Err(fmt::Error) };
    yaml.out.write_str("\n\t.amdgpu_metadata\n---\n")?;
    yaml.map(count, 0)?;
    require(yaml.reader.offset() == note.len() as u64)?;
    yaml.out.write_str("...\n\t.end_amdgpu_metadata\n")
}

fn require(holds: bool) -> fmt::Result {
    if holds { Ok(()) } else { Err(fmt::Error) }
}

fn is_plain(text: &str) -> bool {
    text.strip_prefix('.')
        .unwrap_or(text)
        .starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(&byte))
        && !KEYWORDS.split(' ').any(|word| text.eq_ignore_ascii_case(word))
}

struct Yaml<'a, W> {
    note: &'a [u8],
    reader: Reader<'a>,
    out: &'a mut W,
}

impl<'a, W: Write> Yaml<'a, W> {
    fn token(&mut self) -> Result<Token<'a>, fmt::Error> {
        let marker = self.note.get(self.reader.offset() as usize).copied();
        let token = self.reader.token().map_err(|_| fmt::Error)?;
        let least = match marker.ok_or(fmt::Error)? {
            0xdc | 0xde => 16,
            0xd9 => 32,
            0xcc => 128,
            0xcd | 0xda => 1 << 8,
            0xce | 0xdb | 0xdd | 0xdf => 1 << 16,
            0xcf => 1 << 32,
            0xd0..=0xd3 => return Err(fmt::Error),
            _ => 0,
        };
        require(match token {
            Token::Unsigned(value) => value >= least,
            Token::Str(text) => text.len() as u64 >= least,
            Token::Array(count) | Token::Map(count) => u64::from(count) >= least,
            _ => true,
        })?;
        Ok(token)
    }

    fn indent(&mut self, depth: usize) -> fmt::Result {
        (0..depth).try_for_each(|_| self.out.write_str("  "))
    }

    /// The line is already indented for the first key.
    fn map(&mut self, count: u32, depth: usize) -> fmt::Result {
        let mut last = "";
        for index in 0..count {
            let Token::Str(key) = self.token()? else { return Err(fmt::Error) };
            let key = str::from_utf8(key).map_err(|_| fmt::Error)?;
            require(key > last && is_plain(key) && !key.starts_with(".end_amdgpu_metadata"))?;
            last = key;
            self.indent(if index == 0 { 0 } else { depth })?;
            write!(self.out, "{key}:")?;
            self.value(depth + 1, false)?;
        }
        Ok(())
    }

    fn value(&mut self, depth: usize, is_item: bool) -> fmt::Result {
        require(depth <= DEEPEST)?;
        match self.token()? {
            Token::Bool(value) => writeln!(self.out, " {value}"),
            Token::Unsigned(value) => writeln!(self.out, " {value}"),
            Token::Str(text) => self.string(str::from_utf8(text).map_err(|_| fmt::Error)?),
            Token::Array(0) => self.out.write_str(" []\n"),
            Token::Array(count) => {
                self.out.write_char('\n')?;
                (0..count).try_for_each(|_| {
                    self.indent(depth)?;
                    self.out.write_char('-')?;
                    self.value(depth + 1, true)
                })
            }
            Token::Map(count @ 1..) => {
                self.out.write_char(if is_item { ' ' } else { '\n' })?;
                self.indent(if is_item { 0 } else { depth })?;
                self.map(count, depth)
            }
            _ => Err(fmt::Error),
        }
    }

    fn string(&mut self, text: &str) -> fmt::Result {
        if is_plain(text) {
            return writeln!(self.out, " {text}");
        }
        // The assembler's lexer sees the text first, so nothing may look like a comment or a quote.
        require(text.bytes().all(|it| (b' '..=b'~').contains(&it) && !b"'\"\\;#/".contains(&it)))?;
        writeln!(self.out, " !str '{text}'")
    }
}
