//! A MessagePack cursor that borrows its strings and builds no tree.

use core::fmt;

use byteorder::{BigEndian, ByteOrder};
use rmp::Marker;

use crate::{Error, ErrorKind, Input};

/// A scalar, or the header of an array or map whose items follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// No value.
    Nil,
    /// True or false.
    Bool(bool),
    /// An integer from zero up, however it was encoded.
    Unsigned(u64),
    /// An integer below zero.
    Negative(i64),
    /// A number with a fraction.
    Float(f64),
    /// Text, not checked to be UTF-8.
    Str(&'a [u8]),
    /// Bytes. Those of an extension start with its type.
    Binary(&'a [u8]),
    /// This many values follow.
    Array(u32),
    /// This many pairs of a key and a value follow.
    Map(u32),
}

/// A position in MessagePack data. Copy it to come back to that position.
#[derive(Clone, Copy, Default)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// Where the data ends in the file, so that a step updates only `rest`.
    end: u64,
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({} bytes at {:#x})", self.rest.len(), self.offset())
    }
}

impl<'a> Reader<'a> {
    /// Starts at the first byte of `input`.
    pub fn new(input: impl Into<Input<'a>>) -> Self {
        let input = input.into();
        Self { rest: input.bytes(), end: input.offset_of(input.len()) }
    }

    /// Where the next token lies in the file.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    /// An error about the next token.
    #[cold]
    pub fn error(&self, kind: ErrorKind) -> Error {
        Error::new(self.offset(), kind)
    }

    /// Reads the next token.
    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>, Error> {
        Ok(match Marker::from_u8(self.take(1)?[0]) {
            Marker::FixStr(len) => Token::Str(self.take(len.into())?),
            Marker::FixPos(value) => Token::Unsigned(value.into()),
            Marker::FixMap(len) => Token::Map(len.into()),
            Marker::FixArray(len) => Token::Array(len.into()),
            Marker::FixNeg(value) => Token::Negative(value.into()),
            Marker::Null => Token::Nil,
            Marker::False => Token::Bool(false),
            Marker::True => Token::Bool(true),
            Marker::U8 => Token::Unsigned(self.integer(1)?),
            Marker::U16 => Token::Unsigned(self.integer(2)?),
            Marker::U32 => Token::Unsigned(self.integer(4)?),
            Marker::U64 => Token::Unsigned(self.integer(8)?),
            Marker::I8 => self.signed(1)?,
            Marker::I16 => self.signed(2)?,
            Marker::I32 => self.signed(4)?,
            Marker::I64 => self.signed(8)?,
            Marker::F32 => Token::Float(BigEndian::read_f32(self.take(4)?).into()),
            Marker::F64 => Token::Float(BigEndian::read_f64(self.take(8)?)),
            Marker::Str8 => Token::Str(self.counted(1, 0)?),
            Marker::Str16 => Token::Str(self.counted(2, 0)?),
            Marker::Str32 => Token::Str(self.counted(4, 0)?),
            Marker::Bin8 => Token::Binary(self.counted(1, 0)?),
            Marker::Bin16 => Token::Binary(self.counted(2, 0)?),
            Marker::Bin32 => Token::Binary(self.counted(4, 0)?),
            Marker::Ext8 => Token::Binary(self.counted(1, 1)?),
            Marker::Ext16 => Token::Binary(self.counted(2, 1)?),
            Marker::Ext32 => Token::Binary(self.counted(4, 1)?),
            Marker::FixExt1 => Token::Binary(self.take(2)?),
            Marker::FixExt2 => Token::Binary(self.take(3)?),
            Marker::FixExt4 => Token::Binary(self.take(5)?),
            Marker::FixExt8 => Token::Binary(self.take(9)?),
            Marker::FixExt16 => Token::Binary(self.take(17)?),
            Marker::Array16 => Token::Array(self.integer(2)? as u32),
            Marker::Array32 => Token::Array(self.integer(4)? as u32),
            Marker::Map16 => Token::Map(self.integer(2)? as u32),
            Marker::Map32 => Token::Map(self.integer(4)? as u32),
            Marker::Reserved => {
                let kind = ErrorKind::Invalid { what: "MessagePack marker", value: 0xc1 };
                return Err(Error::new(self.offset() - 1, kind));
            }
        })
    }

    /// Passes over one value, however deep it nests.
    #[inline]
    pub fn skip(&mut self) -> Result<(), Error> {
        let mut reader = *self;
        let mut pending = 1_u64;
        while pending > 0 {
            pending -= 1;
            match reader.token()? {
                Token::Array(len) => pending = pending.saturating_add(len.into()),
                Token::Map(len) => pending = pending.saturating_add(2 * u64::from(len)),
                _ => {}
            }
        }
        *self = reader;
        Ok(())
    }

    /// Reads a string.
    #[inline(always)]
    pub fn str(&mut self, what: &'static str) -> Result<&'a [u8], Error> {
        self.expect(what, "a string", |token| match token {
            Token::Str(text) => Some(text),
            _ => None,
        })
    }

    /// Reads an integer that fits in `T`.
    #[inline]
    pub fn unsigned<T: TryFrom<u64>>(&mut self, what: &'static str) -> Result<T, Error> {
        self.expect(what, "an unsigned integer in range", |token| match token {
            Token::Unsigned(value) => T::try_from(value).ok(),
            _ => None,
        })
    }

    /// Reads a boolean, or an integer that stands for one.
    #[inline]
    pub fn flag(&mut self, what: &'static str) -> Result<bool, Error> {
        self.expect(what, "a boolean", |token| match token {
            Token::Bool(value) => Some(value),
            Token::Unsigned(value) => Some(value != 0),
            _ => None,
        })
    }

    /// Reads the header of an array, and returns its length.
    #[inline]
    pub fn array(&mut self, what: &'static str) -> Result<u32, Error> {
        self.expect(what, "an array", |token| match token {
            Token::Array(len) => Some(len),
            _ => None,
        })
    }

    /// Reads the header of a map, and returns how many pairs it has.
    #[inline]
    pub fn map(&mut self, what: &'static str) -> Result<u32, Error> {
        self.expect(what, "a map", |token| match token {
            Token::Map(len) => Some(len),
            _ => None,
        })
    }

    /// The value of `key` in the map at this position.
    pub fn find(mut self, key: &str, what: &'static str) -> Result<Option<Self>, Error> {
        for _ in 0..self.map(what)? {
            if self.str("map key")? == key.as_bytes() {
                return Ok(Some(self));
            }
            self.skip()?;
        }
        Ok(None)
    }

    /// The value of `key` in the map at this position, which must have it.
    pub fn require(self, key: &'static str, what: &'static str) -> Result<Self, Error> {
        self.find(key, what)?.ok_or_else(|| self.error(ErrorKind::Missing { what: key }))
    }

    #[inline(always)]
    fn expect<T>(
        &mut self,
        what: &'static str,
        expected: &'static str,
        convert: impl FnOnce(Token<'a>) -> Option<T>,
    ) -> Result<T, Error> {
        let offset = self.offset();
        convert(self.token()?)
            .ok_or_else(|| Error::new(offset, ErrorKind::WrongType { what, expected }))
    }

    #[inline(always)]
    fn take(&mut self, len: u64) -> Result<&'a [u8], Error> {
        let have = self.rest.len() as u64;
        if len > have {
            return Err(Error::out_of_bounds(self.offset(), have, 0, len, "MessagePack value"));
        }
        let (taken, rest) = self.rest.split_at(len as usize);
        self.rest = rest;
        Ok(taken)
    }

    #[inline(always)]
    fn integer(&mut self, width: usize) -> Result<u64, Error> {
        Ok(BigEndian::read_uint(self.take(width as u64)?, width))
    }

    #[inline(always)]
    fn signed(&mut self, width: usize) -> Result<Token<'a>, Error> {
        let value = BigEndian::read_int(self.take(width as u64)?, width);
        Ok(u64::try_from(value).map_or(Token::Negative(value), Token::Unsigned))
    }

    /// Bytes after a length of `width` bytes that leaves `extra` of them out.
    #[inline(always)]
    fn counted(&mut self, width: usize, extra: u64) -> Result<&'a [u8], Error> {
        let len = self.integer(width)?;
        self.take(len + extra)
    }
}
