//! `.file`, `.loc` and `.cfi_*`: what `clang -g` leaves to the assembler.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::SectionFlags;
use hsaco::write::Section;

use super::data::Field;
use super::diagnostic::{Fault, Result};
use super::line::Line;
use super::run::Run;
use super::sections::implied;
use super::symbols::Position;

mod tables;

#[derive(Default)]
pub(super) struct Debug {
    /// By number. A file 0 makes the tables those of DWARF 5, and not 4.
    files: BTreeMap<u32, File>,
    /// The last `.loc`, until code follows it.
    pending: Option<Row>,
    is_in_expression: bool,
    rows: Vec<(Position, Row)>,
    /// Where each function starts, and its size once it has ended.
    frames: Vec<(Position, Option<u64>)>,
    wants_debug_frame: bool,
    drops_frames: bool,
}

#[derive(Default)]
struct File {
    folder: Vec<u8>,
    name: Vec<u8>,
    md5: Option<u128>,
    source: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Default)]
struct Row {
    file: u32,
    line: u32,
    column: u32,
    isa: u32,
    discriminator: u32,
    /// The opposite of `is_stmt`.
    is_in_expression: bool,
    starts_block: bool,
    ends_prologue: bool,
    starts_epilogue: bool,
}

/// Bytes for a section, and the offset, size and target of each address in them.
#[derive(Default)]
struct Table {
    bytes: Vec<u8>,
    addresses: Vec<(usize, usize, Position)>,
}

impl Debug {
    pub(super) fn count_records(&self) -> usize {
        self.rows.len()
    }
}

impl Run<'_, '_> {
    fn unsigned(&mut self, line: &mut Line) -> Result<u32> {
        Ok(self.within(line, 0..=u32::MAX.into())? as u32)
    }

    /// `.file "name"`, or `.file number ["folder"] "name" [md5 sum] [source "text"]`.
    pub(super) fn source_file(&mut self, line: &mut Line) -> Result {
        if line.peek(0) == b'"' {
            return line.string().map(drop);
        }
        let start = line.at;
        let (number, span) = (self.unsigned(line)?, line.since(start));
        let mut file = File { name: line.string()?, ..File::default() };
        if line.peek(0) == b'"' {
            file.folder = core::mem::replace(&mut file.name, line.string()?);
        }
        while !line.is_done() {
            let before = *line;
            match line.take_word() {
                "md5" => {
                    let digits = line.word().strip_prefix("0x");
                    let sum = digits.and_then(|it| u128::from_str_radix(it, 16).ok());
                    file.md5 = Some(sum.ok_or_else(|| line.expected("128 bits in hex"))?);
                    line.take_word();
                }
                "source" => file.source = Some(line.string()?),
                _ => return Err(before.expected("`md5` or `source`")),
            }
        }
        if file.name.is_empty() || file.name.contains(&0) || file.folder.contains(&0) {
            return Err(Fault::new(span, "the name of this file is empty or has a zero byte"));
        }
        match self.debug.files.insert(number, file) {
            Some(_) => Err(Fault::new(span, "another file has this number")),
            None => Ok(()),
        }
    }

    /// `.loc file [line [column]] [flag...]`.
    pub(super) fn location(&mut self, line: &mut Line) -> Result {
        let start = line.at;
        let mut row = Row {
            file: self.unsigned(line)?,
            is_in_expression: self.debug.is_in_expression,
            ..Row::default()
        };
        if !self.debug.files.contains_key(&row.file) {
            return Err(Fault::new(line.since(start), "no `.file` before this has this number"));
        }
        for field in [&mut row.line, &mut row.column] {
            if line.peek(0).is_ascii_digit() {
                *field = self.unsigned(line)?;
            }
        }
        while !line.is_done() {
            let before = *line;
            match line.take_word() {
                "basic_block" => row.starts_block = true,
                "prologue_end" => row.ends_prologue = true,
                "epilogue_begin" => row.starts_epilogue = true,
                "is_stmt" => row.is_in_expression = self.within(line, 0..=1)? == 0,
                "isa" => row.isa = self.unsigned(line)?,
                "discriminator" => row.discriminator = self.unsigned(line)?,
                _ => return Err(before.expected("a flag, such as `is_stmt` or `prologue_end`")),
            }
        }
        self.note_code();
        (self.debug.pending, self.debug.is_in_expression) = (Some(row), row.is_in_expression);
        Ok(())
    }

    /// Gives the last `.loc` the address of what is appended next.
    #[inline]
    pub(super) fn note_code(&mut self) {
        if let Some(row) = self.debug.pending {
            self.debug.pending = None;
            self.debug.rows.push((self.sections.position(), row));
        }
    }

    /// Any `.cfi_` directive. Only the extent of a function is written.
    pub(super) fn call_frame(&mut self, name: &str, line: &mut Line, span: Range<usize>) -> Result {
        let (operands, here) = (line.take_until(None), self.sections.position());
        let debug = &mut self.debug;
        match (name, debug.frames.last_mut().filter(|it| it.1.is_none())) {
            (".cfi_sections", _) => debug.wants_debug_frame = operands == ".debug_frame",
            (".cfi_startproc", None) if debug.wants_debug_frame => debug.frames.push((here, None)),
            (".cfi_endproc", Some((start, size))) if start.0 == here.0 => {
                *size = Some(here.1 - start.1)
            }
            _ if debug.drops_frames => {}
            _ => {
                debug.drops_frames = true;
                self.warn(
                    span,
                    format!("this `{name}` is not followed, so no call frames are written"),
                );
            }
        }
        Ok(())
    }

    pub(super) fn write_debug_sections(&mut self) -> Result {
        let mut debug = core::mem::take(&mut self.debug);
        if !debug.frames.is_empty() && !debug.drops_frames {
            let start = self.end_of(implied(".debug_frame"))?;
            self.sections.all[start.0].alignment = self.sections.all[start.0].alignment.max(8);
            self.append_table(start, debug.frame_table(start))?;
        }
        if debug.files.is_empty() {
            return Ok(());
        }
        let numbers = debug.files.keys().filter(|&&it| it != 0);
        if let Some((missing, _)) =
            (1..).zip(numbers).find(|(expected, number)| expected != *number)
        {
            return Err(Fault::new(0..0, format!("no `.file` has the number {missing}")));
        }
        let flags = SectionFlags::MERGE | SectionFlags::STRINGS;
        let strings = Section { flags, entry_size: 1, ..implied(".debug_line_str") };
        let strings_at = debug.files.contains_key(&0).then(|| self.end_of(strings)).transpose()?;
        let (lines, strings) = debug.line_table(strings_at, &self.sections.all);
        let start = self.end_of(implied(".debug_line"))?;
        self.append_table(start, lines)?;
        strings_at.map_or(Ok(()), |start| self.append_table(start, strings))
    }

    fn end_of(&mut self, section: Section) -> Result<Position> {
        let index = self.sections.index(section, None, &(0..0))?;
        Ok((index, self.sections.all[index].data.len() as u64))
    }

    fn append_table(&mut self, (section, _): Position, table: Table) -> Result {
        self.sections.switch(section);
        for (offset, size, target) in table.addresses {
            let target = self.symbols.anonymous(target);
            self.defer(Field::Data(size), offset, target, 0..0)?;
        }
        self.sections.append(&table.bytes, &(0..0))
    }
}
