//! The text of the symbol table. It has no sizes, so they come from the frame or are worked out.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

use elf_sections::edit::Editor;
use elf_sections::write::SymbolEntry;
use elf_sections::{Binding, Class, Elf, SymbolType};
use hashbrown::HashMap;

use super::list::{Entry, NO_NAME, shown};
use crate::names::printable;
use crate::text::{self, Line, Lines};
use crate::{Error, ErrorKind};

const HEADINGS: &str = "Id, Name, Section, Value, Type, Visibility, Binding";
const VISIBILITY: u8 = 3;
/// `SHN_LORESERVE`.
const FIRST_RESERVED_INDEX: u32 = 0xff00;

/// One line of the text.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Row {
    name: String,
    section: String,
    value: u64,
    kind: SymbolType,
    visibility: u8,
    binding: Binding,
}

/// The symbols of a file, each with its size.
pub(super) fn rows(elf: &Elf<'_>) -> Result<Vec<(Row, u64)>, Error> {
    let rows = elf.symbols()?.iter().map(|symbol| {
        let section = match symbol.section_index() {
            Some(index) => elf.section(index)?.name()?,
            None => b"",
        };
        let row = Row {
            name: shown(symbol.name()?),
            section: shown(section),
            value: symbol.value(),
            kind: symbol.kind(),
            visibility: symbol.other() & VISIBILITY,
            binding: symbol.binding(),
        };
        Ok((row, symbol.size()))
    });
    rows.collect()
}

/// For each section's name, where its last symbol ends.
pub(super) fn ends(rows: &[(Row, u64)]) -> HashMap<&[u8], u64> {
    let mut ends = HashMap::new();
    for (row, size) in rows {
        let end = ends.entry(row.section.as_bytes()).or_insert(0);
        *end = row.value.saturating_add(*size).max(*end);
    }
    ends
}

pub(super) fn print(rows: &[(Row, u64)]) -> Vec<u8> {
    let mut text = format!("{HEADINGS}\n");
    for (id, (Row { name, section, value, kind, visibility, binding }, _)) in
        rows.iter().enumerate()
    {
        let (kind, binding) = (kind.0, binding.0);
        _ = writeln!(text, "{id}, {name}, {section}, {value}, {kind}, {visibility}, {binding}");
    }
    text.into_bytes()
}

pub(super) fn entry_size(class: Class) -> u64 {
    if class == Class::Elf32 { 16 } else { 24 }
}

/// What a section of the rebuilt file means for the symbols in it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) index: u32,
    /// Where its instructions, or its data, end.
    pub(super) end: u64,
    /// Where its last symbol ended in the original, and how far its instructions' end has moved.
    pub(super) old_end: u64,
    pub(super) growth: i64,
}

pub(super) struct Symbols<'a> {
    /// The symbols of the frame.
    pub(super) old: &'a [(Row, u64)],
    /// Whether the editor's table is the frame's, so that an unchanged entry can stay as it is.
    pub(super) is_in_frame: bool,
    pub(super) places: HashMap<&'a [u8], Place>,
}

impl Symbols<'_> {
    /// Makes the table at `index` say what `file` says, and counts its entries.
    pub(super) fn apply(
        &self,
        entry: &Entry<'_>,
        file: &[u8],
        index: u32,
        editor: &mut Editor<'_>,
    ) -> Result<usize, Error> {
        let class = editor.elf().header().class;
        let text = text::decode(file);
        let mut lines = Lines::new(&entry.stem, &text);
        lines.expect(HEADINGS)?;
        let rows = lines.enumerate().map(|(id, line)| self.parse(id, line, class));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let sizes = self.sizes(&rows);

        let header = *editor.header_mut(index)?;
        let mut entries = Vec::with_capacity(rows.len());
        for (id, row) in rows.iter().enumerate() {
            let is_kept = self.is_in_frame && self.is_unchanged(id, row);
            entries.push(if is_kept {
                None
            } else {
                Some(self.entry(row, header.link, editor).map_err(|it| it.in_file(&entry.stem))?)
            });
        }
        if rows.len() != self.old.len() || entries.iter().any(Option::is_some) {
            let last_local = rows.iter().rposition(|row| row.binding == Binding::LOCAL);
            editor.header_mut(index)?.info = last_local.map_or(0, |last| last as u32 + 1);
            let stride = header.entry_size.max(entry_size(class));
            if stride != entry_size(class) {
                return Err(entry.line.expected("a symbol table with entries of the usual size"));
            }
            editor.data_mut(index)?.resize(rows.len() * stride as usize, 0);
        }
        let mut changes = entries.into_iter().zip(sizes);
        editor.edit_symbols(index, |_, symbol| {
            if let Some((entry, size)) = changes.next() {
                *symbol = SymbolEntry { size, ..entry.unwrap_or(*symbol) };
            }
        })?;
        Ok(rows.len())
    }

    fn is_unchanged(&self, id: usize, row: &Row) -> bool {
        self.old.get(id).is_some_and(|old| old.0 == *row)
    }

    fn place(&self, row: &Row) -> Option<&Place> {
        self.places.get(row.section.as_bytes())
    }

    fn parse(&self, id: usize, line: Line<'_>, class: Class) -> Result<Row, Error> {
        let [written_id, name, section, value, kind, visibility, binding] =
            line.columns(HEADINGS)?;
        if line.number(written_id, b"Id", 32)? != id as u64 {
            return Err(line.expected(format!("the symbol with the Id {id}")));
        }
        let row = Row {
            name: printable(name),
            section: printable(section),
            value: line.number(value, b"Value", if class == Class::Elf32 { 32 } else { 64 })?,
            kind: SymbolType(line.number(kind, b"Type", 4)? as u8),
            visibility: line.number(visibility, b"Visibility", 2)? as u8,
            binding: Binding(line.number(binding, b"Binding", 4)? as u8),
        };
        let is_kept = self.is_in_frame && self.is_unchanged(id, &row);
        if row.section != NO_NAME && self.place(&row).is_none() && !is_kept {
            return Err(Line { text: section, ..line }.expected("a section of sections.txt"));
        }
        Ok(row)
    }

    /// A row's entry, with its name added to the string table at `names`.
    fn entry(&self, row: &Row, names: u32, editor: &mut Editor<'_>) -> Result<SymbolEntry, Error> {
        let mut name_offset = 0;
        if row.name != NO_NAME {
            let names = editor.data_mut(names)?;
            name_offset = u32::try_from(names.len())
                .map_err(|_| ErrorKind::UnfitSymbol("its name would lie past 4 GiB"))?;
            names.extend(row.name.bytes().chain([0]));
        }
        let section = match self.place(row).map_or(0, |place| place.index) {
            index @ ..FIRST_RESERVED_INDEX => index as u16,
            _ => return Err(ErrorKind::UnfitSymbol("its section's index is over 65,279").into()),
        };
        let &Row { kind, binding, value, visibility: other, .. } = row;
        Ok(SymbolEntry { name_offset, kind, binding, other, section, value, size: 0 })
    }

    /// A symbol keeps its old size, and grows with the code if it reached the end. A new one
    /// reaches to the next global symbol or, like a kernel's own, to the end.
    fn sizes(&self, rows: &[Row]) -> Vec<u64> {
        let old: HashMap<_, _> =
            self.old.iter().map(|it| ((&it.0.name, &it.0.section), it)).collect();
        let globals = rows.iter().filter(|row| row.binding != Binding::LOCAL);
        let starts: BTreeSet<_> = globals.map(|row| (&row.section, row.value)).collect();
        let size = |(id, row): (usize, &Row)| {
            let same = self.old.get(id).filter(|old| old.0 == *row);
            match (same.or(old.get(&(&row.name, &row.section)).copied()), self.place(row)) {
                (Some((old, size)), Some(place))
                    if old.value.saturating_add(*size) == place.old_end =>
                {
                    let moved = old.value.wrapping_sub(row.value).cast_signed();
                    let growth = if *size == 0 { 0 } else { place.growth.saturating_add(moved) };
                    size.saturating_add_signed(growth)
                }
                (Some((_, size)), _) => *size,
                (None, Some(place))
                    if matches!(row.kind, SymbolType::FUNC | SymbolType::OBJECT) =>
                {
                    let later =
                        (&row.section, row.value.saturating_add(1))..=(&row.section, u64::MAX);
                    let next = starts.range(later).next().filter(|_| row.binding != Binding::LOCAL);
                    next.map_or(place.end, |next| next.1.min(place.end)).saturating_sub(row.value)
                }
                (None, _) => 0,
            }
        };
        rows.iter().enumerate().map(size).collect()
    }
}
