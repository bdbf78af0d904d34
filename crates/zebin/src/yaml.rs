//! YAML as a tree that borrows its text.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use gpubin_bytes::{Input, limits};
use granit_parser::{Event, Parser, StrInput};

use crate::{Error, ErrorKind};

/// A value in `.ze_info`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node<'a> {
    /// A number, a flag or a name, with its offset in the file.
    Scalar(Cow<'a, str>, u64),
    /// A list.
    List(Vec<Node<'a>>),
    /// Keys and their values, in the order of the text.
    Map(Vec<(Cow<'a, str>, Node<'a>)>),
}

impl<'a> Node<'a> {
    /// Reads the first document of a text. No text at all is an empty map.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        if input.is_empty() {
            return Ok(Self::Map(Vec::new()));
        }
        let text = str::from_utf8(input.bytes()).map_err(|error| {
            Error::new(input.offset_of(error.valid_up_to() as u64), ErrorKind::BadYaml)
        })?;
        let parser = Parser::new_from_str(text.trim_end_matches('\0'));
        let mut reader = Reader { input, parser, offset: input.offset() };
        reader.node(0)?.ok_or_else(|| reader.error())
    }

    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// Where its first scalar is in the file.
    pub(crate) fn offset(&self) -> Option<u64> {
        match self {
            Self::Scalar(_, offset) => Some(*offset),
            Self::List(items) => items.iter().find_map(Self::offset),
            Self::Map(entries) => entries.iter().find_map(|entry| entry.1.offset()),
        }
    }
}

struct Reader<'a> {
    input: Input<'a>,
    parser: Parser<'a, StrInput<'a>>,
    /// Where the last event starts in the file.
    offset: u64,
}

impl<'a> Reader<'a> {
    /// The next value, or `None` at the end of a list or a map.
    fn node(&mut self, depth: u64) -> Result<Option<Node<'a>>, Error> {
        limits::check(depth, limits::MAX_METADATA_DEPTH, "depth of .ze_info", self.offset)?;
        loop {
            let (event, span) =
                self.parser.next().and_then(Result::ok).ok_or_else(|| self.error())?;
            if let Some(range) = span.byte_range() {
                self.offset = self.input.offset_of(range.start as u64);
            }
            return match event {
                Event::Scalar { value, .. } => Ok(Some(Node::Scalar(value, self.offset))),
                Event::SequenceStart { .. } => self.list(depth + 1).map(Some),
                Event::MappingStart { .. } => self.map(depth + 1).map(Some),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => Ok(None),
                // The driver knows no aliases, and they could make a small text a huge tree.
                Event::Alias { .. } | Event::StreamEnd { .. } => Err(self.error()),
                _ => continue,
            };
        }
    }

    fn list(&mut self, depth: u64) -> Result<Node<'a>, Error> {
        let items = core::iter::from_fn(|| self.node(depth).transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn map(&mut self, depth: u64) -> Result<Node<'a>, Error> {
        let mut entries = Vec::new();
        while let Some(key) = self.node(depth)? {
            match (key, self.node(depth)?) {
                (Node::Scalar(key, _), Some(value)) => entries.push((key, value)),
                _ => return Err(self.error()),
            }
        }
        Ok(Node::Map(entries))
    }

    fn error(&self) -> Error {
        Error::new(self.offset, ErrorKind::BadYaml)
    }
}
