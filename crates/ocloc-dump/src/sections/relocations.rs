//! The text of a table of relocations.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

use elf_sections::edit::Editor;
use elf_sections::{Class, Relocation, Section, SectionType};

use super::list::Entry;
use crate::Error;
use crate::text::{self, Line, Lines};

fn headings(kind: SectionType) -> &'static str {
    match kind {
        SectionType::RELA => "Offset, Type, SymbolIdx, Addend",
        _ => "Offset, Type, SymbolIdx",
    }
}

pub(super) fn print(section: &Section<'_>) -> Result<Vec<u8>, Error> {
    let mut text = String::from(headings(section.header().kind)) + "\n";
    for Relocation { offset, symbol, kind, addend } in section.relocations()? {
        _ = match addend {
            Some(addend) => writeln!(text, "{offset}, {kind}, {symbol}, {addend}"),
            None => writeln!(text, "{offset}, {kind}, {symbol}"),
        };
    }
    Ok(text.into_bytes())
}

/// Makes the section at `index` say what `file` says.
pub(super) fn apply(
    entry: &Entry<'_>,
    file: &[u8],
    index: u32,
    symbol_count: usize,
    editor: &mut Editor<'_>,
) -> Result<(), Error> {
    let class = editor.elf().header().class;
    let text = text::decode(file);
    let mut lines = Lines::new(&entry.stem, &text);
    lines.expect(headings(entry.kind))?;
    let rows = lines.map(|line| parse(line, entry.kind, class, symbol_count));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    if rows == editor.relocations(index)? {
        return Ok(());
    }
    let stride = entry_size(entry.kind, class);
    if ![0, stride].contains(&editor.header_mut(index)?.entry_size) {
        return Err(entry.line.expected("a table with entries of the usual size"));
    }
    editor.replace(index, alloc::vec![0; rows.len() * stride as usize])?;
    let mut rows = rows.into_iter();
    Ok(editor.edit_relocations(index, |it| *it = rows.next().unwrap_or(*it))?)
}

pub(super) fn entry_size(kind: SectionType, class: Class) -> u64 {
    let word = if class == Class::Elf32 { 4 } else { 8 };
    if kind == SectionType::RELA { 3 * word } else { 2 * word }
}

fn parse(
    line: Line<'_>,
    table: SectionType,
    class: Class,
    symbol_count: usize,
) -> Result<Relocation, Error> {
    let (bits, kind_bits) = if class == Class::Elf32 { (32, 8) } else { (64, 32) };
    let [offset, kind, symbol, addend] = line.columns(headings(table))?;
    let symbol = line.number(symbol, b"SymbolIdx", bits - kind_bits)?;
    if symbol >= symbol_count as u64 {
        return Err(line.expected(format!("the index of one of the {symbol_count} symbols")));
    }
    let addend = match table {
        SectionType::RELA => {
            let value = str::from_utf8(addend).ok().and_then(|text| text.parse::<i64>().ok());
            let value = value.filter(|&value| bits == 64 || i32::try_from(value).is_ok());
            Some(value.ok_or_else(|| line.expected(format!("an addend of {bits} bits")))?)
        }
        _ => None,
    };
    Ok(Relocation {
        offset: line.number(offset, b"Offset", bits)?,
        kind: line.number(kind, b"Type", kind_bits)? as u32,
        symbol: symbol as u32,
        addend,
    })
}
