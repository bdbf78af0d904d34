//! A modifier as it is written, before any form is chosen.

use super::Cursor;
use crate::error::{Error, ErrorKind, Span};
use crate::isa::Generation;
use crate::key::{Key, Style};
use crate::named::{dpp, format, hint, swizzle};

#[derive(Clone, Copy)]
pub(crate) struct Given<'a> {
    pub(crate) key: Key,
    pub(crate) value: i64,
    /// The name of a temporal hint, `swizzle` for a pattern, or the first part of a split format.
    pub(crate) word: &'a str,
    pub(crate) span: Span,
}

impl<'a> Cursor<'a, '_> {
    /// Parses the modifier that begins with `word`, if it begins one.
    pub(super) fn modifier(&mut self, word: &'a str) -> Result<Option<Given<'a>>, Error> {
        let start = self.position();
        let has_value = self.after(word.len()) == b':'
            && !self.rest()[word.len()..].trim_ascii_start().starts_with("::");
        let is_flag = |key: &Key| key.spelling().1 == Style::Flag;
        let mut inner = "";
        let (key, value) = match Key::from_name(word) {
            Some(key) if is_flag(&key) => {
                self.skip(word);
                (key, 1)
            }
            Some(Key::Omod | Key::DppCtrl) => return Ok(None),
            Some(key) if has_value => {
                self.enter(word);
                (key, self.value_of(key, &mut inner)?)
            }
            _ if dpp::is_control(word) => (Key::DppCtrl, dpp::parse(word, self)?.into()),
            _ if has_value => match word {
                "dfmt" | "nfmt" => {
                    inner = word;
                    (Key::Format, format::parse_split(self)?.into())
                }
                "mul" | "div" => (Key::Omod, self.output_modifier(word)?),
                _ => return Err(self.at_word(ErrorKind::WrongModifier)),
            },
            _ => {
                let Some(key) = word.strip_prefix("no").and_then(Key::from_name).filter(is_flag)
                else {
                    return Ok(None);
                };
                self.skip(word);
                (key, 0)
            }
        };
        Ok(Some(Given { key, value, word: inner, span: self.since(start) }))
    }

    fn output_modifier(&mut self, word: &str) -> Result<i64, Error> {
        let start = self.position();
        self.enter(word);
        match (word, self.unsigned(4)?) {
            (_, 1) => Ok(0),
            ("mul", 2) => Ok(1),
            ("mul", 4) => Ok(2),
            ("div", 2) => Ok(3),
            _ => Err(self.since(start).error(ErrorKind::OutOfRange)),
        }
    }

    /// Parses what follows the colon.
    fn value_of(&mut self, key: Key, word: &mut &'a str) -> Result<i64, Error> {
        let (name, style, _) = *key.spelling();
        Ok(i64::from(match (key, style) {
            (Key::Th, _) => return hint::parse(self).map(|hint| *word = hint).map(|()| 0),
            (Key::Offset, _) if self.call("swizzle") => {
                *word = "swizzle";
                swizzle::parse(self)?
            }
            (Key::Dpp8, _) => self.list(8..=8, 3)?,
            (Key::Format, _) => format::parse(self)?,
            // Old sources write 0 for what is now 1, so before gfx11 both set the bit.
            (Key::BoundCtrl, _) if self.isa.generation < Generation::Gfx11 => self.unsigned(1)? | 1,
            (_, Style::List) => self.list(1..=4, 1)?,
            (Key::Dim, Style::Names(_, names)) if !self.word().starts_with("SQ_") => {
                self.one_of("", names, name)?
            }
            (_, Style::Names(prefix, names)) => self.one_of(prefix, names, name)?,
            (_, Style::NamesOrNumber(prefix, names)) if self.word().starts_with(prefix) => {
                self.one_of(prefix, names, name)?
            }
            (_, Style::NamesOrNumber(_, names)) => self.unsigned(names.len() as u32 - 1)?,
            _ => return self.within(i32::MIN.into(), i32::MAX.into()),
        }))
    }
}
