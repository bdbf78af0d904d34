//! The format of a typed buffer: `format:[BUF_FMT_32_FLOAT]`.

use crate::error::{Error, ErrorKind};
use crate::isa::Generation::Gfx10;
use crate::parse::Cursor;
use crate::table::Topic;
use crate::{Isa, Text};

/// Before gfx10 a format is a data format, and a number format above it.
pub(crate) const DEFAULT_DATA: u32 = 1;

pub(crate) fn print(bits: u32, isa: Isa, text: &mut Text) {
    let (data, number) = if isa.generation >= Gfx10 { (bits, 0) } else { (bits & 15, bits >> 4) };
    let data_name = isa.name_of(Topic::Format, data);
    let number_name = if number == 0 { Some("") } else { isa.name_of(Topic::NumberFormat, number) };
    let (Some(data_name), Some(number_name)) = (data_name, number_name) else {
        text.decimal(bits);
        return;
    };
    text.str("[");
    if data != DEFAULT_DATA {
        text.str(data_name).keep(b",", usize::from(number != 0));
    }
    text.str(number_name).str("]");
}

/// The format of gfx10 and later that has the names of a data and a number format.
fn unified(data: &str, number: &str, isa: Isa) -> Option<u32> {
    let same = |name: &str| {
        name.strip_prefix("BUF_FMT_").and_then(|rest| rest.strip_prefix(data)?.strip_prefix('_'))
            == Some(number)
    };
    (0..128).find(|&format| isa.name_of(Topic::Format, format).is_some_and(same))
}

/// Parses what follows `format:`.
pub(crate) fn parse(cursor: &mut Cursor) -> Result<u32, Error> {
    let (isa, start) = (cursor.isa, cursor.position());
    if !cursor.eat(b'[') {
        return cursor.unsigned(127);
    }
    let (mut data, mut number, mut whole) = (None, None, None);
    loop {
        let word = cursor.word();
        let slot = match word {
            _ if word.starts_with("BUF_DATA_FORMAT_") => &mut data,
            _ if word.starts_with("BUF_NUM_FORMAT_") => &mut number,
            _ => &mut whole,
        };
        if slot.replace(word).is_some() {
            return Err(cursor.at_word(ErrorKind::Duplicate));
        }
        cursor.skip(word);
        if !cursor.eat(b',') {
            break;
        }
    }
    cursor.expect(b']', "`]`")?;
    let (data_name, number_name) =
        (data.unwrap_or("BUF_DATA_FORMAT_8"), number.unwrap_or("BUF_NUM_FORMAT_UNORM"));
    let format = match whole {
        Some(name) => isa.value_of(Topic::Format, name).filter(|_| data.or(number).is_none()),
        None if isa.generation >= Gfx10 => unified(
            &data_name["BUF_DATA_FORMAT_".len()..],
            &number_name["BUF_NUM_FORMAT_".len()..],
            isa,
        ),
        None => {
            let parts = isa
                .value_of(Topic::Format, data_name)
                .zip(isa.value_of(Topic::NumberFormat, number_name));
            parts.map(|(data, number)| number << 4 | data)
        }
    };
    format.ok_or_else(|| cursor.since(start).error(ErrorKind::UnknownName("buffer format")))
}

/// Parses the old spelling, `dfmt:4, nfmt:7`, in which either may be left out.
pub(crate) fn parse_split(cursor: &mut Cursor) -> Result<u32, Error> {
    let mut parts = [None; 2];
    while let Some(part) = ["dfmt", "nfmt"].iter().position(|name| *name == cursor.word()) {
        if parts[part].is_some() || cursor.isa.generation >= Gfx10 {
            return Err(cursor.at_word(ErrorKind::WrongModifier));
        }
        cursor.skip("dfmt");
        cursor.expect(b':', "`:`")?;
        parts[part] = Some(cursor.unsigned(15 >> part)?);
        cursor.eat(b',');
    }
    Ok(parts[1].unwrap_or(0) << 4 | parts[0].unwrap_or(DEFAULT_DATA))
}
