//! The controls of DPP: `quad_perm:[0,1,2,3]`, `row_shl:1` and the rest.

use crate::error::{Error, ErrorKind};
use crate::form::{Form, traits};
use crate::isa::Generation::*;
use crate::parse::Cursor;
use crate::{Isa, Text};

struct Control {
    name: &'static str,
    /// The code of its least argument.
    first: u32,
    /// Its least and greatest argument, if it takes one.
    arguments: Option<(u32, u32)>,
    exists: fn(Isa) -> bool,
}

const fn control(
    name: &'static str,
    first: u32,
    least: u32,
    most: u32,
    exists: fn(Isa) -> bool,
) -> Control {
    Control { name, first, arguments: Some((least, most)), exists }
}

const BROADCAST: u32 = 0x150;

const CONTROLS: [Control; 14] = {
    let always: fn(Isa) -> bool = |_| true;
    let old: fn(Isa) -> bool = |isa| isa.generation < Gfx10;
    let new: fn(Isa) -> bool = |isa| isa.generation >= Gfx10;
    [
        control("row_shl", 0x101, 1, 15, always),
        control("row_shr", 0x111, 1, 15, always),
        control("row_ror", 0x121, 1, 15, always),
        control("wave_shl", 0x130, 1, 1, old),
        control("wave_rol", 0x134, 1, 1, old),
        control("wave_shr", 0x138, 1, 1, old),
        control("wave_ror", 0x13c, 1, 1, old),
        Control { name: "row_mirror", first: 0x140, arguments: None, exists: always },
        Control { name: "row_half_mirror", first: 0x141, arguments: None, exists: always },
        control("row_bcast", 0x142, 15, 15, old),
        control("row_bcast", 0x143, 31, 31, old),
        control("row_newbcast", BROADCAST, 0, 15, Isa::is_cdna2),
        control("row_share", BROADCAST, 0, 15, new),
        control("row_xmask", 0x160, 0, 15, new),
    ]
};

fn find(code: u32, isa: Isa) -> Option<&'static Control> {
    CONTROLS.iter().find(|control| {
        let (least, most) = control.arguments.unwrap_or_default();
        (control.first..=control.first + most - least).contains(&code) && (control.exists)(isa)
    })
}

pub(crate) fn is_valid(code: u32, isa: Isa, form: &Form) -> bool {
    match form.is(traits::WIDE_DPP) {
        true => code & !15 == BROADCAST,
        false => code < 0x100 || find(code, isa).is_some(),
    }
}

pub(crate) fn print(code: u32, isa: Isa, text: &mut Text) {
    let Some(control) = find(code, isa) else {
        text.str("quad_perm:").list(code, 4, 2);
        return;
    };
    text.str(control.name);
    if let Some((least, _)) = control.arguments {
        text.str(":").decimal(code - control.first + least);
    }
}

pub(crate) fn is_control(word: &str) -> bool {
    word == "quad_perm" || CONTROLS.iter().any(|control| control.name == word)
}

/// Parses the control that begins with `word`.
pub(crate) fn parse(word: &str, cursor: &mut Cursor) -> Result<u32, Error> {
    let (isa, start) = (cursor.isa, cursor.position());
    let unknown = cursor.at_word(ErrorKind::UnknownName("DPP control"));
    cursor.skip(word);
    if word == "quad_perm" {
        cursor.expect(b':', "`:`")?;
        return cursor.list(4..=4, 2);
    }
    let mut named =
        CONTROLS.iter().filter(|control| control.name == word && (control.exists)(isa)).peekable();
    let first = named.peek().ok_or(unknown)?;
    if first.arguments.is_none() {
        return Ok(first.first);
    }
    cursor.expect(b':', "`:`")?;
    let argument = cursor.unsigned(31)?;
    let code = named.find_map(|control| {
        let (least, most) = control.arguments?;
        (least..=most).contains(&argument).then(|| control.first + argument - least)
    });
    code.ok_or_else(|| cursor.since(start).error(ErrorKind::OutOfRange))
}
