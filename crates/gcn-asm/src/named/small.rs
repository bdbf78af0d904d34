//! The immediates that need few words: `gpr_idx(SRC0,DST)`, `attr3.y`, `p10` and versions.

use crate::Text;
use crate::error::{Error, ErrorKind};
use crate::parse::Cursor;

pub(super) const INTERP_SLOTS: [&str; 3] = ["p10", "p20", "p0"];
const INDEXED: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
const VERSIONS: [(&str, u32); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

pub(super) fn print_gpr_index(bits: u32, text: &mut Text) {
    if bits > 15 {
        text.hex(bits.into());
        return;
    }
    text.str("gpr_idx(");
    for (bit, name) in INDEXED.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0) {
        text.str(name).keep(b",", usize::from(bits >> bit > 1));
    }
    text.str(")");
}

pub(super) fn parse_gpr_index(cursor: &mut Cursor) -> Result<Option<u32>, Error> {
    if !cursor.call("gpr_idx") {
        return Ok(None);
    }
    let mut bits = 0;
    while !cursor.eat(b')') {
        if bits != 0 {
            cursor.expect(b',', "`,` or `)`")?;
        }
        let duplicate = cursor.at_word(ErrorKind::Duplicate);
        let bit = 1 << cursor.one_of("", &INDEXED, "index mode")?;
        if bits & bit != 0 {
            return Err(duplicate);
        }
        bits |= bit;
    }
    Ok(Some(bits))
}

pub(super) fn print_attribute(bits: u32, text: &mut Text) {
    let (attribute, channel) = (bits >> 2, bits & 3);
    text.str("attr").decimal(attribute).str(".").str(CHANNELS[channel as usize]);
}

pub(super) fn parse_attribute(word: &str, cursor: &mut Cursor) -> Result<u32, Error> {
    let parts = word.strip_prefix("attr").and_then(|rest| rest.split_once('.'));
    let parts = parts.and_then(|(number, channel)| {
        Some((number.parse::<u32>().ok()?, CHANNELS.iter().position(|it| *it == channel)?))
    });
    match parts {
        Some((attribute @ ..=32, channel)) => {
            cursor.skip(word);
            Ok(attribute << 2 | channel as u32)
        }
        Some(_) => Err(cursor.at_word(ErrorKind::OutOfRange)),
        None => Err(cursor.at_word(ErrorKind::Expected("an attribute such as `attr0.x`"))),
    }
}

pub(super) fn print_version(bits: u32, text: &mut Text) {
    if bits & 0x1f00 != 0 {
        text.hex(bits.into());
        return;
    }
    let flags = VERSIONS.iter().filter(|(_, flag)| bits & flag > 255);
    let nested = flags.clone().count().saturating_sub(1);
    text.keep(b"((", nested);
    match VERSIONS.iter().find(|(_, version)| *version == bits & 255) {
        Some((name, _)) => text.str(name),
        None => text.decimal(bits & 255),
    };
    for (index, (name, _)) in flags.enumerate() {
        text.str("|").str(name).keep(b")", usize::from(index < nested));
    }
}

/// The names are predefined symbols to LLVM. Joined by `|`, they parse here with no evaluator.
pub(super) fn parse_version(cursor: &mut Cursor) -> Result<Option<u32>, Error> {
    if !cursor.rest().contains("UC_VERSION_") {
        return Ok(None);
    }
    let find = |name: &str| Some(VERSIONS.iter().find(|(it, _)| *it == name)?.1);
    let (mut bits, mut depth) = (0, 0usize);
    while cursor.eat(b'(') {
        depth += 1;
    }
    loop {
        bits |= cursor.name_or_number("UC_VERSION_", find, 0xffff, "version")?;
        while depth > 0 && cursor.eat(b')') {
            depth -= 1;
        }
        if !cursor.eat(b'|') {
            return if depth == 0 {
                Ok(Some(bits))
            } else {
                Err(cursor.at_word(ErrorKind::Expected("`)`")))
            };
        }
    }
}
