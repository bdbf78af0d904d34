use gpubin_bytes::{Input, Record, UntilError};

use crate::payload::Payload;
use crate::raw::{RelocationEntry, SymbolEntry, TokenHeader};
use crate::{DataKind, Error, TokenKind};

const HEADER_SIZE: u64 = size_of::<TokenHeader>() as u64;

/// One patch token: something that the driver must know, or must patch before a launch.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    header: &'a TokenHeader,
    input: Input<'a>,
}

/// A number in a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Intel's name for it.
    pub name: &'static str,
    /// Its size in bytes.
    pub width: usize,
    /// Its value. `0xffffffff` stands for none.
    pub value: u64,
}

/// A part of a token, in the form in which it is best shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// A number.
    Number(u64),
    /// A name or other text.
    Text(&'a [u8]),
    /// Data, a table, or bytes whose meaning is not known.
    Bytes(&'a [u8]),
}

/// A function or a variable that a program defines or needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// 1 undefined, 2 a function, 3 a global variable, 4 a constant, 5 a sampler, 6 a kernel.
    pub kind: u32,
    /// Where it starts in the code or in its buffer.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// A place in a kernel's code that takes a symbol's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation<'a> {
    /// The symbol's name.
    pub symbol: &'a [u8],
    /// The value of a `zebin::RelocationKind`.
    pub kind: u32,
    /// Where the place is in the code.
    pub offset: u32,
}

pub(crate) fn tokens<'a>(
    mut rest: Input<'a>,
) -> impl Iterator<Item = Result<Token<'a>, Error>> + Clone + use<'a> {
    UntilError::new(move || {
        if rest.is_empty() {
            return Ok(None);
        }
        let token = Token::parse(rest)?;
        rest = rest.skip(token.input.len());
        Ok(Some(token))
    })
}

pub(crate) fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or(text)
}

impl<'a> Token<'a> {
    /// Reads the token at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let header: &TokenHeader = input.record(0, "token header")?;
        let size = u64::from(header.size.get());
        if size < HEADER_SIZE {
            return Err(input.invalid(4, "a token's size", size).into());
        }
        let mut token = Self { header, input: input.slice(0, size, "token")? };
        if let Some(inline_size) = token.kind().inline_size(token.data()) {
            input.slice(size, inline_size.into(), "token's inline data")?;
            token.input = input.take(size + u64::from(inline_size));
        }
        Ok(token)
    }

    /// What it is about.
    pub fn kind(&self) -> TokenKind {
        TokenKind(self.header.kind.get())
    }

    /// Its bytes, from its header to the end of its inline data.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The size that its header gives, which leaves out the inline data.
    pub fn size(&self) -> u32 {
        self.header.size.get()
    }

    /// The bytes that follow its header, without the inline data.
    pub fn data(&self) -> &'a [u8] {
        self.input.take(self.size().into()).skip(HEADER_SIZE).bytes()
    }

    /// The initial contents of a constant or global buffer, or a constructor's name.
    pub fn inline_data(&self) -> &'a [u8] {
        self.input.skip(self.size().into()).bytes()
    }

    /// Its fields as a struct.
    pub fn payload(&self) -> Payload {
        Payload::decode(self.kind(), self.data())
    }

    /// Its fields by name. A token from an older compiler may lack the last ones.
    pub fn fields(&self) -> impl Iterator<Item = Field> + Clone + use<'a> {
        let mut rest = self.data();
        self.kind().layout().iter().map_while(move |&(name, width)| {
            let bytes = rest.split_off(..width)?;
            let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
            Some(Field { name, width, value })
        })
    }

    /// All that follows its [`fields`](Self::fields): strings, a table, inline data or newer fields.
    pub fn tail(&self) -> Input<'a> {
        self.input.skip(HEADER_SIZE + self.fields().map(|field| field.width as u64).sum::<u64>())
    }

    /// The strings that follow its fields, each with a name. One that is cut short ends the list.
    pub fn strings(&self) -> impl Iterator<Item = (&'static str, &'a [u8])> + Clone + use<'a> {
        let has_strings = matches!(
            self.kind(),
            TokenKind::KERNEL_ARGUMENT_INFO | TokenKind::KERNEL_ATTRIBUTES_INFO | TokenKind::STRING
        );
        let mut rest = self.tail().bytes();
        // In these tokens, a string `X` has the length that the field `XSize` gives.
        self.fields()
            .filter(move |_| has_strings)
            .filter_map(|field| Some((field.name.strip_suffix("Size")?, field.value as usize)))
            .map_while(move |(name, size)| Some((name, until_nul(rest.split_off(..size)?))))
    }

    /// All of it, to be shown: its fields, then its strings or its remaining bytes.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, Value<'a>)> + use<'a> {
        let is_parameter = self.kind() == TokenKind::DATA_PARAMETER_BUFFER;
        let fields = self.fields().map(move |Field { name, value, .. }| {
            match DataKind(value as u32).name().filter(|_| is_parameter && name == "Type") {
                Some(kind) => (name, Value::Text(kind.as_bytes())),
                None => (name, Value::Number(value)),
            }
        });
        let tail = self.tail().bytes();
        let has_data = !tail.is_empty() && self.strings().next().is_none();
        fields
            .chain(self.strings().map(|(name, text)| (name, Value::Text(text))))
            .chain(has_data.then_some(("Data", Value::Bytes(tail))))
    }

    /// The entries of a `PROGRAM_SYMBOL_TABLE`. Other tokens have none.
    pub fn symbols(&self) -> Result<impl Iterator<Item = Symbol<'a>> + use<'a>, Error> {
        let entries = self.table::<SymbolEntry>(TokenKind::PROGRAM_SYMBOL_TABLE)?;
        Ok(entries.iter().map(|entry| Symbol {
            name: until_nul(&entry.name),
            kind: entry.kind.get(),
            offset: entry.offset.get(),
            size: entry.size.get(),
        }))
    }

    /// The entries of a `PROGRAM_RELOCATION_TABLE`. Other tokens have none.
    pub fn relocations(&self) -> Result<impl Iterator<Item = Relocation<'a>> + use<'a>, Error> {
        let entries = self.table::<RelocationEntry>(TokenKind::PROGRAM_RELOCATION_TABLE)?;
        Ok(entries.iter().map(|entry| Relocation {
            symbol: until_nul(&entry.symbol),
            kind: entry.kind.get(),
            offset: entry.offset.get(),
        }))
    }

    fn table<T: Record>(&self, kind: TokenKind) -> Result<&'a [T], Error> {
        let count = self.fields().next().filter(|_| self.kind() == kind);
        Ok(self.tail().records(0, count.map_or(0, |count| count.value), "token's table")?)
    }
}
