//! From the YAML of `.amdgpu_metadata` to a note of MessagePack.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use gpubin_bytes::limits::MAX_METADATA_DEPTH;
use granit_parser::{Event, Parser, StrInput};
use rmp::encode::{self, ByteBuf};

use super::schema;
use crate::object::{NOTE_METADATA, OWNER};

/// What is wrong with metadata, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct MetadataError {
    /// The offset in the YAML.
    pub offset: usize,
    /// The cause.
    pub message: String,
}

/// Keys are sorted, by type in this order and then by value.
#[derive(PartialEq, PartialOrd)]
pub(super) enum Value<'a> {
    Signed(i64),
    Unsigned(u64),
    Nil,
    Bool(bool),
    Float(f64),
    Text(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Map(Vec<(Node<'a>, Node<'a>)>),
}

#[derive(PartialEq, PartialOrd)]
pub(super) struct Node<'a> {
    pub(super) value: Value<'a>,
    offset: usize,
}

impl Node<'_> {
    pub(super) fn error(&self, message: impl ToString) -> MetadataError {
        MetadataError { offset: self.offset, message: message.to_string() }
    }
}

/// Checks YAML metadata of code object version 3 or later, and makes the whole note from it.
///
/// As in LLVM, a scalar that reads as a number or a truth value is one even in quotes; the tag
/// `!str` keeps it a string.
pub fn metadata_note(yaml: &str) -> Result<Vec<u8>, MetadataError> {
    let mut reader = Reader { parser: Parser::new_from_str(yaml), offset: 0 };
    let root = reader.node(0)?.ok_or_else(|| reader.error("the metadata is empty"))?;
    if let Some(second) = reader.node(0)? {
        return Err(second.error("the metadata has a second document"));
    }
    schema::check(&root)?;
    let (mut packed, mut note) = (ByteBuf::new(), Vec::new());
    pack(&root.value, &mut packed);
    elf_sections::write::note(&mut note, OWNER, NOTE_METADATA, packed.as_slice());
    Ok(note)
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Where the last event starts.
    offset: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, message: impl ToString) -> MetadataError {
        MetadataError { offset: self.offset, message: message.to_string() }
    }

    /// The next node, or `None` at the end of its collection.
    fn node(&mut self, depth: u64) -> Result<Option<Node<'a>>, MetadataError> {
        if depth > MAX_METADATA_DEPTH {
            let message = format!("the metadata is nested more than {MAX_METADATA_DEPTH} deep");
            return Err(self.error(message));
        }
        loop {
            let (event, span) = match self.parser.next() {
                None => return Ok(None),
                Some(Ok(next)) => next,
                Some(Err(error)) => {
                    self.offset = error.marker().byte_offset().unwrap_or(self.offset);
                    return Err(self.error(format!("invalid YAML: {}", error.info())));
                }
            };
            self.offset = span.byte_range().map_or(self.offset, |range| range.start);
            let offset = self.offset;
            let value = match event {
                Event::Scalar { value, tag, .. } => {
                    scalar(value, tag.as_deref().map(|tag| tag.suffix()))
                        .ok_or_else(|| self.error("the value does not have the type of its tag"))?
                }
                Event::SequenceStart { .. } => Value::List(self.nodes(depth)?),
                Event::MappingStart { .. } => self.map(depth)?,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    return Ok(None);
                }
                Event::Alias { .. } | Event::UnresolvedAlias { .. } => {
                    return Err(self.error("metadata cannot have aliases"));
                }
                _ => continue,
            };
            return Ok(Some(Node { value, offset }));
        }
    }

    fn nodes(&mut self, depth: u64) -> Result<Vec<Node<'a>>, MetadataError> {
        core::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn map(&mut self, depth: u64) -> Result<Value<'a>, MetadataError> {
        let mut nodes = self.nodes(depth)?.into_iter();
        let mut pairs: Vec<_> = core::iter::from_fn(|| nodes.next().zip(nodes.next())).collect();
        let is_bad =
            |key: &&Node| matches!(key.value, Value::Float(_) | Value::List(_) | Value::Map(_));
        if let Some(key) = pairs.iter().map(|pair| &pair.0).find(is_bad) {
            return Err(key.error("a key must be a string or an integer"));
        }
        pairs.sort_by(|one, other| one.0.partial_cmp(&other.0).expect("only floats have no order"));
        match pairs.windows(2).find(|pairs| pairs[0].0.value == pairs[1].0.value) {
            Some(pairs) => Err(pairs[1].0.error("this key is given twice")),
            None => Ok(Value::Map(pairs)),
        }
    }
}

fn integer(text: &str) -> Option<Value<'static>> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (radix, skip) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'o', ..] => (8, 2),
        [b'0', _, ..] => (8, 1),
        [b'0'..=b'9', ..] => (10, 0),
        _ => return None,
    };
    let magnitude = u64::from_str_radix(&digits[skip..], radix).ok()?;
    match digits.len() == text.len() {
        true => Some(Value::Unsigned(magnitude)),
        false => 0i64.checked_sub_unsigned(magnitude).map(Value::Signed),
    }
}

fn scalar<'a>(text: Cow<'a, str>, tag: Option<&str>) -> Option<Value<'a>> {
    let truth = || text.parse().ok().map(Value::Bool);
    let float = || text.parse().ok().map(Value::Float);
    match tag {
        None => Some(integer(&text).or_else(truth).or_else(float).unwrap_or(Value::Text(text))),
        Some("str") => Some(Value::Text(text)),
        Some("int") => integer(&text),
        Some("bool") => truth(),
        Some("float") => float(),
        Some("nil") => Some(Value::Nil),
        Some(_) => None,
    }
}

fn pack(value: &Value, out: &mut ByteBuf) {
    // Writing to memory cannot fail.
    let _ = match *value {
        Value::Signed(number) => encode::write_sint(out, number).is_ok(),
        Value::Unsigned(number) => encode::write_uint(out, number).is_ok(),
        Value::Nil => encode::write_nil(out).is_ok(),
        Value::Bool(truth) => encode::write_bool(out, truth).is_ok(),
        // LLVM takes the short form for any number in its range, though digits are lost.
        Value::Float(number) if (number as f32).is_normal() => {
            encode::write_f32(out, number as f32).is_ok()
        }
        Value::Float(number) => encode::write_f64(out, number).is_ok(),
        Value::Text(ref text) => encode::write_str(out, text).is_ok(),
        Value::List(ref nodes) => encode::write_array_len(out, nodes.len() as u32).is_ok(),
        Value::Map(ref pairs) => encode::write_map_len(out, pairs.len() as u32).is_ok(),
    };
    match value {
        Value::List(nodes) => nodes.iter().for_each(|node| pack(&node.value, out)),
        Value::Map(pairs) => {
            pairs.iter().flat_map(|(key, node)| [key, node]).for_each(|node| pack(&node.value, out))
        }
        _ => {}
    }
}
