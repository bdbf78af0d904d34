//! A message: `sendmsg(MSG_GS, GS_OP_EMIT, 1)`.

use crate::error::{Error, ErrorKind};
use crate::isa::Generation::*;
use crate::parse::Cursor;
use crate::table::Topic;
use crate::{Isa, Text};

const GS: u32 = 2;
const GS_DONE: u32 = 3;
const SYSTEM: u32 = 15;

/// The names of a message's operations by number. An empty one is not valid.
fn operations(id: u32, isa: Isa) -> &'static [&'static str] {
    const GEOMETRY: [&str; 4] = ["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT"];
    const ECC: &str = "SYSMSG_OP_ECC_ERR_INTERRUPT";
    const READ: &str = "SYSMSG_OP_REG_RD";
    const TRACE: &str = "SYSMSG_OP_TTRACE_PC";
    match id {
        _ if isa.generation >= Gfx11 => &[],
        GS => &["", GEOMETRY[1], GEOMETRY[2], GEOMETRY[3]],
        GS_DONE => &GEOMETRY,
        SYSTEM if isa.generation < Gfx9 => &["", ECC, READ, "SYSMSG_OP_HOST_TRAP_ACK", TRACE],
        SYSTEM => &["", ECC, READ, "", TRACE],
        _ => &[],
    }
}

fn has_stream(id: u32, operation: u32) -> bool {
    matches!(id, GS | GS_DONE) && operation != 0
}

/// Whether the operation and the stream are ones that the message takes.
fn is_consistent(id: u32, operation: u32, stream: u32, isa: Isa) -> bool {
    let known = match operations(id, isa) {
        [] => operation == 0,
        names => names.get(operation as usize).is_some_and(|name| !name.is_empty()),
    };
    known && (stream == 0 || has_stream(id, operation))
}

pub(super) fn print(bits: u32, isa: Isa, text: &mut Text) {
    let (id, operation, stream) = match isa.generation >= Gfx11 {
        true => (bits & 255, 0, 0),
        false => (bits & 15, bits >> 4 & 7, bits >> 8 & 3),
    };
    match isa.name_of(Topic::Message, id) {
        Some(name) if is_consistent(id, operation, stream, isa) => {
            text.str("sendmsg(").str(name);
            if let Some(name) = operations(id, isa).get(operation as usize) {
                text.str(", ").str(name);
            }
            if has_stream(id, operation) {
                text.str(", ").decimal(stream);
            }
            text.str(")")
        }
        _ if bits != id | operation << 4 | stream << 8 => text.decimal(bits),
        _ => text
            .str("sendmsg(")
            .decimal(id)
            .str(", ")
            .decimal(operation)
            .str(", ")
            .decimal(stream)
            .str(")"),
    };
}

pub(super) fn parse(cursor: &mut Cursor) -> Result<Option<u32>, Error> {
    let (isa, start) = (cursor.isa, cursor.position());
    if !cursor.call("sendmsg") {
        return Ok(None);
    }
    let by_name = cursor.word().starts_with("MSG_");
    let last = if isa.generation >= Gfx11 { 255 } else { 15 };
    let id = cursor.name_or_number(
        "MSG_",
        |name| isa.value_of(Topic::Message, name),
        last,
        "message",
    )?;
    let (mut operation, mut stream) = (None, None);
    if cursor.eat(b',') {
        let find = |name: &str| Some(operations(id, isa).iter().position(|it| *it == name)? as u32);
        let prefix = if cursor.word().starts_with("GS_") { "GS_OP_" } else { "SYSMSG_OP_" };
        operation = Some(cursor.name_or_number(prefix, find, 7, "operation")?);
        stream = cursor.eat(b',').then(|| cursor.unsigned(3)).transpose()?;
    }
    cursor.expect(b')', "`)`")?;
    let complete = operation.is_some() != operations(id, isa).is_empty();
    let (operation, has_a_stream) = (operation.unwrap_or(0), stream.is_some());
    let fits = complete && is_consistent(id, operation, u32::from(has_a_stream), isa);
    if by_name && !fits {
        return Err(cursor
            .since(start)
            .error(ErrorKind::Restricted("the message does not take this operation or stream")));
    }
    Ok(Some(id | operation << 4 | stream.unwrap_or(0) << 8))
}
