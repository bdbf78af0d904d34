//! Words, numbers and strings, as HSAIL spells them.

use alloc::string::String;
use core::fmt::Write;

use crate::macros::Tag;

/// Text that is not written out yet. It holds printable ASCII, tabs and line feeds alone.
#[derive(Default)]
pub(super) struct Buffer(pub(super) String);

impl Buffer {
    #[inline(always)]
    pub(super) fn push(&mut self, text: &str) -> &mut Self {
        self.0.push_str(text);
        self
    }

    #[inline(always)]
    pub(super) fn push_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.push(text) } else { self }
    }

    #[inline(always)]
    pub(super) fn indent(&mut self, level: usize) -> &mut Self {
        (0..level).for_each(|_| self.0.push('\t'));
        self
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.push(itoa::Buffer::new().format(value))
    }

    /// `value` in lower-case hexadecimal, with zeros in front up to `width` digits.
    pub(super) fn hex(&mut self, value: u64, width: usize) -> &mut Self {
        // A `String` takes any text.
        let _ = write!(self.0, "{value:0width$x}");
        self
    }

    /// The spelling of `tag`.
    #[inline(always)]
    pub(super) fn word<T: Tag>(&mut self, tag: T) -> &mut Self {
        match tag.spelling() {
            Some(word) => self.push(word),
            None => self.unknown(T::WHAT, &tag),
        }
    }

    /// `_` and the spelling of `tag`, unless it goes unsaid.
    #[inline(always)]
    pub(super) fn suffix(&mut self, tag: impl Tag) -> &mut Self {
        if tag.spelling() == Some("") { self } else { self.push("_").word(tag) }
    }

    /// The spelling of `tag` and a space, unless it goes unsaid.
    pub(super) fn qualifier(&mut self, tag: impl Tag) -> &mut Self {
        self.word(tag).push_if(tag.spelling() != Some(""), " ")
    }

    /// A value that has no spelling, as a comment.
    #[cold]
    pub(super) fn unknown(&mut self, what: &str, value: &dyn core::fmt::Display) -> &mut Self {
        let _ = write!(self.0, "/*{what} {value}*/");
        self
    }

    /// A name. Only a damaged one has bytes to escape.
    pub(super) fn name(&mut self, name: &[u8]) -> &mut Self {
        self.printable(name, |_| true, Self::escape)
    }

    pub(super) fn comment(&mut self, comment: &[u8]) -> &mut Self {
        self.printable(comment, |_| true, |buffer, _| buffer.push("."))
    }

    pub(super) fn quoted(&mut self, string: &[u8]) -> &mut Self {
        let is_plain = |byte| byte != b'"' && byte != b'\\';
        self.push("\"").printable(string, is_plain, Self::escape).push("\"")
    }

    fn printable(
        &mut self,
        bytes: &[u8],
        is_plain: impl Fn(u8) -> bool,
        replace: impl Fn(&mut Self, u8) -> &mut Self,
    ) -> &mut Self {
        let is_plain = |byte| matches!(byte, b' '..=b'~') & is_plain(byte);
        // With no early exit, this compiles to vector instructions.
        if bytes.iter().fold(true, |all, &byte| all & is_plain(byte)) {
            return self.push(str::from_utf8(bytes).unwrap_or_default());
        }
        for &byte in bytes {
            if is_plain(byte) { self.0.push(byte.into()) } else { _ = replace(self, byte) }
        }
        self
    }

    fn escape(&mut self, byte: u8) -> &mut Self {
        let escape = match byte {
            0x07 => "\\a",
            0x08 => "\\b",
            0x0c => "\\f",
            b'\n' => "\\n",
            b'\r' => "\\r",
            b'\t' => "\\t",
            b'"' => "\\\"",
            b'\\' => "\\\\",
            _ => return self.push("\\x").hex(byte.into(), 2),
        };
        self.push(escape)
    }
}
