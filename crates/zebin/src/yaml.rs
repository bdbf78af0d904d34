//! YAML as a tree that borrows its text.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use gpubin_bytes::{Input, limits};
use granit_parser::{Event, Parser, StrInput};

use crate::limits::{ANY_RATIO_VALUES, MAX_LIST_LENGTH, MIN_BYTES_PER_VALUE};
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
    ///
    /// # Errors
    ///
    /// If it is not YAML, has an alias, or is past a [limit](crate::limits).
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        if input.is_empty() {
            return Ok(Self::Map(Vec::new()));
        }
        let text = str::from_utf8(input.bytes()).map_err(|error| {
            Error::new(input.offset_of(error.valid_up_to() as u64), ErrorKind::BadYaml)
        })?;
        let parser = Parser::new_from_str(text.trim_end_matches('\0'));
        let mut reader = Reader { input, parser, offset: input.offset(), values: 0 };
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
    /// How many keys and values have been read.
    values: u64,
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
            let node = match event {
                Event::Scalar { value, .. } => Node::Scalar(value, self.offset),
                Event::SequenceStart { .. } => self.list(depth + 1)?,
                Event::MappingStart { .. } => self.map(depth + 1)?,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
                // The driver knows no aliases, and they could make a small text a huge tree.
                Event::Alias { .. } | Event::StreamEnd { .. } => return Err(self.error()),
                _ => continue,
            };
            self.values += 1;
            let limit =
                ANY_RATIO_VALUES + (self.offset - self.input.offset()) / MIN_BYTES_PER_VALUE;
            limits::check(self.values, limit, "count of values in .ze_info", self.offset)?;
            return Ok(Some(node));
        }
    }

    fn list(&mut self, depth: u64) -> Result<Node<'a>, Error> {
        let mut items = Vec::new();
        while let Some(item) = self.node(depth)? {
            items.push(item);
            let length = items.len() as u64;
            limits::check(length, MAX_LIST_LENGTH, "length of a list in .ze_info", self.offset)?;
        }
        Ok(Node::List(items))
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
