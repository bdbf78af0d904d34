//! The operand of `s_delay_alu`: `instid0(VALU_DEP_1) | instskip(NEXT)`.

use crate::Text;
use crate::error::{Error, ErrorKind};
use crate::parse::Cursor;

const DEPENDENCIES: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// Each field's name, shift, mask and values.
const FIELDS: [(&str, u32, u32, &[&str]); 3] =
    [("instid0", 0, 15, DEPENDENCIES), ("instskip", 4, 7, SKIPS), ("instid1", 7, 15, DEPENDENCIES)];

pub(super) fn print(bits: u32, text: &mut Text) {
    let value = |shift, mask| (bits >> shift & mask) as usize;
    let named = FIELDS
        .iter()
        .all(|&(_, shift, mask, names): &(_, u32, u32, &[_])| value(shift, mask) < names.len());
    if bits & 0x7ff == 0 {
        text.str("0");
        return;
    }
    if !named {
        return crate::constant::print_number(bits, crate::isa::Generation::Gfx11, text);
    }
    for (field, shift, mask, names) in FIELDS {
        if value(shift, mask) != 0 {
            text.str(field).str("(").str(names[value(shift, mask)]).str(") | ");
        }
    }
    text.truncate(text.len() - 3);
}

pub(super) fn parse(cursor: &mut Cursor) -> Result<Option<u32>, Error> {
    if cursor.function().is_none() {
        return Ok(None);
    }
    let mut bits = 0;
    loop {
        let field = FIELDS.iter().find(|field| cursor.call(field.0));
        let Some(&(_, shift, mask, names)) = field else {
            return Err(cursor.at_word(ErrorKind::UnknownName("delay")));
        };
        if bits >> shift & mask != 0 {
            return Err(cursor.at_word(ErrorKind::Duplicate));
        }
        bits |= cursor.one_of("", names, "delay")? << shift;
        cursor.expect(b')', "`)`")?;
        if !cursor.eat(b'|') {
            return Ok(Some(bits));
        }
    }
}
