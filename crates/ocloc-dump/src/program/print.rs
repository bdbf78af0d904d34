//! Writes `PTM.txt`.

use alloc::vec::Vec;

use patchtoken::{Error, Kernel, Program, Token, TokenKind};
use zerocopy::IntoBytes;

use super::{KERNEL_FIELDS, PROGRAM_FIELDS};

/// The tokens with fields that even `ocloc disasm -patch` leaves as bytes.
const NEVER_NAMED: [TokenKind; 4] = [
    TokenKind::CONSTANT_MEMORY_OBJECT_KERNEL_ARGUMENT,
    TokenKind::DATA_PARAMETER_STREAM,
    TokenKind::MEDIA_VFE_STATE_SLOT1,
    TokenKind::GLOBAL_HOST_ACCESS_TABLE,
];

/// For each byte: a space and its digits, then how many of these three count.
const HEX: [([u8; 3], u8); 256] = {
    const DIGITS: &[u8] = b"0123456789abcdef";
    let mut table = [([0; 3], 0); 256];
    let mut byte = 0;
    while byte < table.len() {
        let (high, low) = (DIGITS[byte >> 4], DIGITS[byte & 0xf]);
        table[byte] = if byte < 16 { ([b' ', low, 0], 2) } else { ([b' ', high, low], 3) };
        byte += 1;
    }
    table
};

pub(super) fn program(program: &Program<'_>, name_tokens: bool) -> Result<Vec<u8>, Error> {
    let mut printer = Printer { text: Vec::new(), name_tokens };
    printer.line(&["ProgramBinaryHeader:"]);
    printer.header(&PROGRAM_FIELDS, program.header().as_bytes());
    program.tokens().try_for_each(|token| token.map(|token| printer.token(&token)))?;
    Ok(printer.text)
}

pub(super) fn kernel(
    index: usize,
    name: &str,
    kernel: &Kernel<'_>,
    name_tokens: bool,
) -> Result<Vec<u8>, Error> {
    let text = Vec::with_capacity((kernel.header().tokens_size.get() as usize).saturating_mul(4));
    let mut printer = Printer { text, name_tokens };
    printer.line(&["Kernel #", itoa::Buffer::new().format(index)]);
    printer.line(&["KernelBinaryHeader:"]);
    printer.header(&KERNEL_FIELDS, kernel.header().as_bytes());
    printer.line(&["\tKernelName ", name]);
    kernel.tokens().try_for_each(|token| token.map(|token| printer.token(&token)))?;
    Ok(printer.text)
}

struct Printer {
    text: Vec<u8>,
    name_tokens: bool,
}

impl Printer {
    fn header(&mut self, fields: &[(&str, usize)], mut bytes: &[u8]) {
        for &(name, width) in fields {
            let mut value = [0; 8];
            value[..width].copy_from_slice(&bytes[..width]);
            bytes = &bytes[width..];
            self.field(width, name, u64::from_le_bytes(value));
        }
    }

    fn token(&mut self, token: &Token<'_>) {
        let kind = token.kind();
        let is_named = kind.inline_size_offset().is_some()
            || (self.name_tokens && !kind.layout().is_empty() && !NEVER_NAMED.contains(&kind));
        let name = kind.name().filter(|_| is_named);
        match name {
            Some(name) => self.line(&["PATCH_TOKEN_", name, ":"]),
            None => self.line(&["Unidentified PatchToken:"]),
        }
        self.field(4, "Token", kind.0.into());
        self.field(4, "Size", token.size().into());
        if name.is_some() {
            token.fields().for_each(|field| self.field(field.width, field.name, field.value));
            self.hex(token.tail().bytes());
        } else {
            self.hex(token.data());
        }
    }

    fn field(&mut self, width: usize, name: &str, value: u64) {
        let (mut width_digits, mut digits) = (itoa::Buffer::new(), itoa::Buffer::new());
        self.line(&["\t", width_digits.format(width), " ", name, " ", digits.format(value)]);
    }

    fn hex(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        self.text.extend_from_slice(b"\tHex");
        let mut end = self.text.len();
        self.text.resize(end + 3 * bytes.len(), 0);
        for &byte in bytes {
            let (digits, length) = HEX[usize::from(byte)];
            self.text[end..end + 3].copy_from_slice(&digits);
            end += usize::from(length);
        }
        self.text.truncate(end);
        self.text.push(b'\n');
    }

    #[inline]
    fn line(&mut self, parts: &[&str]) {
        parts.iter().for_each(|part| self.text.extend_from_slice(part.as_bytes()));
        self.text.push(b'\n');
    }
}
