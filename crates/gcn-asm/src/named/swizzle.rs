//! The pattern of `ds_swizzle_b32`: `swizzle(SWAP,16)`.

use crate::error::{Error, ErrorKind};
use crate::isa::Generation::Gfx9;
use crate::parse::Cursor;
use crate::{Isa, Text};

const QUAD_PERM: u32 = 0x8000;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;
const MODES: [&str; 7] =
    ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "ROTATE", "FFT"];

/// What happens to each bit of a lane's number, and its bits in the and, or and xor masks.
const BIT_RULES: [(u8, u32); 4] = [(b'0', 0), (b'1', 1 << 5), (b'p', 1), (b'i', 1 | 1 << 10)];

pub(crate) fn print(bits: u32, isa: Isa, text: &mut Text) {
    let (and, or, xor) = (bits & 31, bits >> 5 & 31, bits >> 10 & 31);
    let group = 32 - and;
    let mut call = |mode: &str, arguments: &[u32]| {
        text.str("swizzle(").str(mode);
        arguments.iter().for_each(|&argument| _ = text.str(",").decimal(argument));
        text.str(")");
    };
    match bits {
        FFT.. if isa.generation >= Gfx9 => call("FFT", &[and]),
        ROTATE..FFT if isa.generation >= Gfx9 => call("ROTATE", &[xor & 1, or]),
        QUAD_PERM..0x8100 => call("QUAD_PERM", &[0, 2, 4, 6].map(|shift| bits >> shift & 3)),
        _ if bits >= QUAD_PERM => _ = text.decimal(bits),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => call("SWAP", &[xor]),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            call("REVERSE", &[xor + 1]);
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            call("BROADCAST", &[group, or]);
        }
        _ => {
            let (from_clear, from_set) = (or ^ xor, (and | or) ^ xor);
            let rule =
                |bit: u32| b"0pi1"[(2 * (from_clear >> bit & 1) + (from_set >> bit & 1)) as usize];
            text.str("swizzle(BITMASK_PERM,\"").keep(&[4, 3, 2, 1, 0].map(rule), 5).str("\")");
        }
    }
}

fn argument(cursor: &mut Cursor, most: u32) -> Result<u32, Error> {
    cursor.expect(b',', "`,`")?;
    cursor.unsigned(most)
}

fn group_size(cursor: &mut Cursor, least: u32, most: u32) -> Result<u32, Error> {
    let start = cursor.position();
    let size =
        Some(argument(cursor, most)?).filter(|&size| size >= least && size.is_power_of_two());
    size.ok_or_else(|| cursor.since(start).error(ErrorKind::OutOfRange))
}

fn bitmask(cursor: &mut Cursor) -> Result<u32, Error> {
    cursor.expect(b',', "`,`")?;
    cursor.expect(b'"', "a mask in quotes")?;
    let rules = cursor.word();
    let bits = rules.bytes().try_fold(0, |bits: u32, rule| {
        Some(bits << 1 | BIT_RULES.iter().find(|it| it.0 == rule)?.1)
    });
    let bits = bits
        .filter(|_| rules.len() == 5)
        .ok_or_else(|| cursor.at_word(ErrorKind::Expected("five of 0, 1, p and i")))?;
    cursor.skip(rules);
    cursor.expect(b'"', "`\"`")?;
    Ok(bits)
}

/// Parses what follows `swizzle(`.
pub(crate) fn parse(cursor: &mut Cursor) -> Result<u32, Error> {
    let modes = &MODES[..if cursor.isa.generation >= Gfx9 { 7 } else { 5 }];
    let bits = match modes[cursor.one_of("", modes, "swizzle mode")? as usize] {
        "QUAD_PERM" => (0..4)
            .try_fold(QUAD_PERM, |bits, lane| Ok(bits | argument(cursor, 3)? << (2 * lane)))?,
        "BITMASK_PERM" => bitmask(cursor)?,
        "BROADCAST" => {
            let size = group_size(cursor, 2, 32)?;
            (32 - size) | argument(cursor, size - 1)? << 5
        }
        "SWAP" => 31 | group_size(cursor, 1, 16)? << 10,
        "REVERSE" => 31 | (group_size(cursor, 2, 32)? - 1) << 10,
        "ROTATE" => ROTATE | argument(cursor, 1)? << 10 | argument(cursor, 31)? << 5,
        _ => FFT | argument(cursor, 31)?,
    };
    cursor.expect(b')', "`)`")?;
    Ok(bits)
}
