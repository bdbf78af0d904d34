//! Bits of a hardware register: `hwreg(HW_REG_MODE, 4, 2)` or `{id: 1, offset: 4, size: 2}`.

use crate::error::Error;
use crate::isa::Generation;
use crate::parse::Cursor;
use crate::table::Topic;
use crate::{Isa, Text};

pub(super) fn print(bits: u32, isa: Isa, text: &mut Text) {
    let (id, offset, size) = (bits & 63, bits >> 6 & 31, (bits >> 11) + 1);
    text.str("hwreg(");
    match isa.name_of(Topic::Hwreg, id) {
        Some(name) => text.str(name),
        None => text.decimal(id),
    };
    if (offset, size) != (0, 32) {
        text.str(", ").decimal(offset).str(", ").decimal(size);
    }
    text.str(")");
}

fn id(cursor: &mut Cursor) -> Result<u32, Error> {
    let isa = cursor.isa;
    // gfx10 numbered one name and gfx12 put `WAVE_` into many. Each takes the old ones too.
    let old = |name: &str| {
        if name == "HW_REG_HW_ID" && isa.generation == Generation::Gfx10 {
            return isa.value_of(Topic::Hwreg, "HW_REG_HW_ID1");
        }
        let renamed = |id: &u32| {
            isa.name_of(Topic::Hwreg, *id).and_then(|it| it.strip_prefix("HW_REG_WAVE_"))
                == name.strip_prefix("HW_REG_")
        };
        (0..64).find(renamed)
    };
    cursor.name_or_number(
        "HW_REG_",
        |name| isa.value_of(Topic::Hwreg, name).or_else(|| old(name)),
        63,
        "hardware register",
    )
}

pub(super) fn parse(cursor: &mut Cursor) -> Result<Option<u32>, Error> {
    let (mut register, mut offset, mut size) = (0, 0, 32);
    if cursor.call("hwreg") {
        register = id(cursor)?;
        if cursor.eat(b',') {
            offset = cursor.unsigned(31)?;
            cursor.expect(b',', "`,` and a size")?;
            size = cursor.within(1, 32)? as u32;
        }
        cursor.expect(b')', "`)`")?;
    } else if cursor.eat(b'{') {
        while !cursor.eat(b'}') {
            let field = cursor.one_of("", &["id", "offset", "size"], "field")?;
            cursor.expect(b':', "`:`")?;
            match field {
                0 => register = id(cursor)?,
                1 => offset = cursor.unsigned(31)?,
                _ => size = cursor.within(1, 32)? as u32,
            }
            cursor.eat(b',');
        }
    } else {
        return Ok(None);
    }
    Ok(Some(register | offset << 6 | (size - 1) << 11))
}
