//! Reads `PTM.txt`.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use patchtoken::raw::{KernelHeader, ProgramHeader, TokenHeader};
use patchtoken::write::TokenBuilder;
use patchtoken::{MAGIC, TokenKind};
use zerocopy::{FromBytes, IntoBytes};

use super::{KERNEL_FIELDS, PROGRAM_FIELDS};
use crate::Error;
use crate::names::TOKENS;
use crate::text::{Line, Lines, split_word};

pub(super) struct ProgramText<'a> {
    /// The header as it is written. Its sizes may be out of date.
    pub(super) header: ProgramHeader,
    pub(super) tokens: Vec<TokenBuilder<'a>>,
    pub(super) kernels: Vec<KernelText<'a>>,
}

pub(super) struct KernelText<'a> {
    /// The header as it is written. Its sizes and its checksum may be out of date.
    pub(super) header: KernelHeader,
    pub(super) name: &'a [u8],
    pub(super) name_line: Line<'a>,
    pub(super) tokens: Vec<TokenBuilder<'a>>,
}

pub(super) fn program<'a>(
    text: &'a [u8],
    warnings: &mut Vec<String>,
) -> Result<ProgramText<'a>, Error> {
    let mut parser = Parser { lines: Lines::new(TOKENS, text), warnings };
    parser.lines.expect("ProgramBinaryHeader:")?;
    let header = parser.header(&PROGRAM_FIELDS)?;
    let (tokens, mut is_kernel_next) = parser.tokens()?;
    let mut kernels = Vec::new();
    while is_kernel_next {
        parser.lines.expect("KernelBinaryHeader:")?;
        let header = parser.header(&KERNEL_FIELDS)?;
        let name_line = parser.lines.next_or_end();
        let name = name_line.after("KernelName").filter(|name| !name.contains(&0));
        let name = name.ok_or_else(|| name_line.expected("`KernelName` and a name"))?;
        let tokens;
        (tokens, is_kernel_next) = parser.tokens()?;
        kernels.push(KernelText { header, name, name_line, tokens });
    }
    Ok(ProgramText { header, tokens, kernels })
}

struct Parser<'a, 'w> {
    lines: Lines<'a>,
    warnings: &'w mut Vec<String>,
}

struct Field<'a> {
    width: usize,
    name: &'a [u8],
    value: u64,
}

impl<'a> Field<'a> {
    /// The field in a line, or `None` if the line does not start with a width.
    fn of(line: Line<'a>) -> Result<Option<Self>, Error> {
        let (&[width @ (b'1' | b'2' | b'4' | b'8')], rest) = split_word(line.text) else {
            return Ok(None);
        };
        let (width, (name, value)) = (usize::from(width - b'0'), split_word(rest));
        Ok(Some(Self { width, name, value: line.number(value, name, 8 * width)? }))
    }

    fn is(&self, name: &str, width: usize) -> bool {
        self.width == width && self.name.eq_ignore_ascii_case(name.as_bytes())
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.value.to_le_bytes()[..self.width]);
    }
}

/// A token whose lines are still being read.
struct OpenToken<'a> {
    kind: TokenKind,
    size: u64,
    size_line: Line<'a>,
    data: Vec<u8>,
}

impl<'a> Parser<'a, '_> {
    fn field(&mut self, name: &str, width: usize) -> Result<(Field<'a>, Line<'a>), Error> {
        let line = self.lines.next_or_end();
        let field = Field::of(line)?.filter(|field| field.is(name, width));
        Ok((field.ok_or_else(|| line.expected(format!("`{width} {name}` and a number")))?, line))
    }

    fn header<T: FromBytes + IntoBytes>(&mut self, fields: &[(&str, usize)]) -> Result<T, Error> {
        let mut bytes = Vec::with_capacity(size_of::<T>());
        for &(name, width) in fields {
            let (field, line) = self.field(name, width)?;
            field.write(&mut bytes);
            if name == "Magic" && bytes != MAGIC {
                return Err(line.expected(format!("`4 Magic {}`", u32::from_le_bytes(MAGIC))));
            }
        }
        let mut header = T::new_zeroed();
        header.as_mut_bytes().copy_from_slice(&bytes);
        Ok(header)
    }

    /// Reads a list of tokens, and tells whether a kernel follows it.
    fn tokens(&mut self) -> Result<(Vec<TokenBuilder<'a>>, bool), Error> {
        const IN_A_TOKEN: &str = "a field such as `4 Offset 16`, `Hex`, a token or `Kernel #`";
        let mut tokens = Vec::new();
        let mut open: Option<OpenToken<'a>> = None;
        loop {
            let line = self.lines.next_or_end();
            let field = Field::of(line)?;
            match (&mut open, &field, line.after("Hex")) {
                (Some(token), _, Some(digits)) => hex(digits, line, &mut token.data)?,
                (Some(token), Some(field), _) if !field.is("Token", 4) => {
                    field.write(&mut token.data)
                }
                _ => {
                    let expected =
                        if open.is_some() { IN_A_TOKEN } else { "a token or `Kernel #`" };
                    tokens.extend(open.take().map(|token| self.close(token)));
                    let kind = match field {
                        // As for ocloc, a token's heading is optional.
                        Some(field) if field.is("Token", 4) => field.value,
                        _ if is_token_heading(line) => self.field("Token", 4)?.0.value,
                        _ if line.text.is_empty() => return Ok((tokens, false)),
                        _ if is_kernel_heading(line) => return Ok((tokens, true)),
                        _ => return Err(line.expected(expected)),
                    };
                    let (size, size_line) = self.field("Size", 4)?;
                    let (kind, size) = (TokenKind(kind as u32), size.value);
                    open = Some(OpenToken { kind, size, size_line, data: Vec::new() });
                }
            }
        }
    }

    /// A token is as long as its lines make it. Where it has inline data, that takes up the change.
    fn close(&mut self, token: OpenToken<'a>) -> TokenBuilder<'a> {
        const HEADER_SIZE: usize = size_of::<TokenHeader>();
        let OpenToken { kind, size, size_line, mut data } = token;
        let declared = (size as usize).saturating_sub(HEADER_SIZE);
        let mut inline_data = Vec::new();
        let inline_size = kind.inline_size(&data);
        if let Some((at, _)) = kind.inline_size_offset().zip(inline_size) {
            let fields_end = at + 4;
            let is_possible = (fields_end..=data.len()).contains(&declared);
            inline_data = data.split_off(if is_possible { declared } else { fields_end });
        }
        let sizes = [
            ("Size", size, HEADER_SIZE + data.len()),
            ("InlineDataSize", inline_size.unwrap_or(0).into(), inline_data.len()),
        ];
        for (field, written, actual) in sizes {
            if written != actual as u64 {
                self.warnings.push(format!(
                    "{TOKENS}:{}: the token's {field} becomes {actual}, not {written}, to fit its data",
                    size_line.number
                ));
            }
        }
        TokenBuilder { kind, data: data.into(), inline_data: inline_data.into() }
    }
}

fn is_token_heading(line: Line<'_>) -> bool {
    const NAMED: &[u8] = b"PATCH_TOKEN_";
    let is_named = |name: &[u8]| {
        name.get(..NAMED.len()).is_some_and(|start| start.eq_ignore_ascii_case(NAMED))
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    line.after("Unidentified").is_some_and(|rest| rest.eq_ignore_ascii_case(b"PatchToken:"))
        || line.text.strip_suffix(b":").is_some_and(is_named)
}

fn is_kernel_heading(line: Line<'_>) -> bool {
    let number = line.after("Kernel").and_then(|rest| rest.strip_prefix(b"#"));
    number.is_some_and(|number| number.iter().all(u8::is_ascii_digit))
}

/// Appends the bytes of a `Hex` line.
fn hex(digits: &[u8], line: Line<'_>, data: &mut Vec<u8>) -> Result<(), Error> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|value| value as u8);
    data.reserve(digits.len().div_ceil(2));
    for word in digits.split(u8::is_ascii_whitespace) {
        let byte = match *word {
            [] => continue,
            [low] | [b'0', b'x' | b'X', low] => digit(low),
            [high, low] | [b'0', b'x' | b'X', high, low] => {
                digit(high).zip(digit(low)).map(|(high, low)| high << 4 | low)
            }
            _ => None,
        };
        let wrong = || Line { text: word, ..line }.expected("a byte in hexadecimal, from 0 to ff");
        data.push(byte.ok_or_else(wrong)?);
    }
    Ok(())
}
