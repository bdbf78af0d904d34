//! The kinds of line in a listing, each in `llvm-objdump`'s columns.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt::{self, Write};

/// The width of an instruction's text, with the tab before it.
const TEXT_WIDTH: usize = 60;

static HEX_PAIRS: [[u8; 2]; 256] = {
    let (digits, mut pairs, mut byte) = (b"0123456789ABCDEF", [[0; 2]; 256], 0);
    while byte < pairs.len() {
        pairs[byte] = [digits[byte >> 4], digits[byte & 15]];
        byte += 1;
    }
    pairs
};

#[inline(always)]
fn upper_hex(value: u32) -> [[u8; 2]; 4] {
    value.to_be_bytes().map(|byte| HEX_PAIRS[usize::from(byte)])
}

/// An instruction with its address and words, without the end of the line.
#[inline(always)]
pub(super) fn instruction(text: &[u8], address: u64, words: &[u32], out: &mut Vec<u8>) {
    // The padding goes in first, so that every copy but the text's has a fixed size.
    let start = out.len();
    out.extend_from_slice(b"\t                                                           ");
    match out.get_mut(start + 1..start + 1 + text.len()) {
        Some(place) => place.copy_from_slice(text),
        None => {
            out.truncate(start + 1);
            out.extend_from_slice(text);
        }
    }
    comment(address, out);
    for &word in words {
        let mut field = [b' '; 9];
        field[1..].copy_from_slice(upper_hex(word).as_flattened());
        out.extend_from_slice(&field);
    }
}

#[inline(always)]
fn comment(address: u64, out: &mut Vec<u8>) {
    let Ok(address) = u32::try_from(address) else {
        return formatted(format_args!("// {address:012X}:"), out);
    };
    let mut field = *b"// 000000000000:";
    field[7..15].copy_from_slice(upper_hex(address).as_flattened());
    out.extend_from_slice(&field);
}

/// Where a branch goes.
pub(super) fn target(symbol: &[u8], distance: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(b" <");
    out.extend_from_slice(symbol);
    match distance {
        0 => out.push(b'>'),
        _ => formatted(format_args!("+{distance:#x}>"), out),
    }
}

pub(super) fn label(address: u64, name: &[u8], out: &mut Vec<u8>) {
    formatted(format_args!("\n{address:016x} <"), out);
    out.extend_from_slice(name);
    out.extend_from_slice(b">:\n");
}

/// A symbol as an operand.
pub(super) fn quoted(name: &[u8]) -> Cow<'_, [u8]> {
    if name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(byte)) {
        return name.into();
    }
    let escaped =
        name.iter().flat_map(|byte| (*byte == b'"').then_some(b'\\').into_iter().chain([*byte]));
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

/// A word that is no instruction, or the last bytes of a section that are less than a word.
pub(super) fn undecodable(address: u64, bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    let word = bytes.try_into().map(u32::from_le_bytes);
    if let Ok(word) = word {
        formatted(format_args!("\t.long {word:#010x}"), out);
    } else {
        for (byte, before) in bytes.iter().zip(["\t.byte", ",", ","]) {
            formatted(format_args!("{before} {byte:#04x}"), out);
        }
    }
    out.resize(start + TEXT_WIDTH, b' ');
    comment(address, out);
    match word {
        Ok(word) => formatted(format_args!(" {word:08X}"), out),
        Err(_) => bytes.iter().for_each(|byte| formatted(format_args!(" {byte:02X}"), out)),
    }
    out.push(b'\n');
}

/// Bytes that a symbol marks as data.
pub(super) fn data(address: u64, bytes: &[u8], out: &mut Vec<u8>) {
    for (row, offset) in bytes.chunks(8).zip((0..).step_by(8)) {
        formatted(format_args!("{:8x}:", address.wrapping_add(offset)), out);
        row.iter().for_each(|byte| formatted(format_args!(" {byte:02x}"), out));
        out.resize(out.len() + 3 * (8 - row.len()) + 9, b' ');
        out.extend(row.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte } else { b'.' }));
        out.push(b'\n');
    }
}

/// The header of a version 2 kernel, in the words of an LLVM that no longer reads it.
pub(super) fn v2_header(name: &[u8], bytes: &[u8], out: &mut Vec<u8>) {
    out.extend([b"; error decoding ", name, b": code object v2 is not supported\n"].concat());
    out.extend_from_slice(b"; decoding failed region as bytes\n");
    bytes.iter().for_each(|byte| formatted(format_args!("\t.byte\t 0x{byte:X}\n"), out));
}

pub(super) fn formatted(arguments: fmt::Arguments<'_>, out: &mut Vec<u8>) {
    struct Bytes<'a>(&'a mut Vec<u8>);
    impl Write for Bytes<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(text.as_bytes());
            Ok(())
        }
    }
    // Writing to a vector cannot fail.
    let _ = Bytes(out).write_fmt(arguments);
}
