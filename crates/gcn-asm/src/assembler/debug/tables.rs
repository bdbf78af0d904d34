//! The bytes of `.debug_line` and `.debug_frame`, with the choices that LLVM makes.

use alloc::vec::Vec;

use hashbrown::HashMap;
use hsaco::write::Section;

use super::{Debug, File, Position, Row, Table};
use crate::assembler::data::leb128;

const INSTRUCTION_UNIT: u64 = 4;
const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
/// How many operands each standard opcode has. The special opcodes follow them.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u64 = OPERAND_COUNTS.len() as u64 + 1;
/// How far `CONST_ADD_PC` goes.
const CONSTANT_STEP: u64 = (255 - OPCODE_BASE) / LINE_RANGE;

// `DW_LNS_*`.
const EXTENDED: u8 = 0;
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STMT: u8 = 6;
const SET_BASIC_BLOCK: u8 = 7;
const CONST_ADD_PC: u8 = 8;
const SET_PROLOGUE_END: u8 = 10;
const SET_EPILOGUE_BEGIN: u8 = 11;
const SET_ISA: u8 = 12;
// `DW_LNE_*`.
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
const SET_DISCRIMINATOR: u8 = 4;
// A `DW_LNCT_*`, and its form.
const PATH: &[u8] = &[1, 0x1f];
const FOLDER_INDEX: &[u8] = &[2, 0x0f];
const MD5: &[u8] = &[5, 0x1e];
const LLVM_SOURCE: &[u8] = &[0x81, 0x40, 0x1f];

/// Version 4, addresses of 8 bytes, both factors 4, the return address in register 16, no rule.
const COMMON_FRAME: [u8; 12] = [0xff, 0xff, 0xff, 0xff, 4, 0, 8, 0, 4, 4, 16, 0];

impl Table {
    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn number(&mut self, value: u64) {
        self.bytes.extend(leb128(value as i64, false));
    }

    fn operation(&mut self, opcode: u8, operand: u64) {
        self.put(&[opcode]);
        self.number(operand);
    }

    fn text(&mut self, text: &[u8]) {
        self.put(text);
        self.put(&[0]);
    }

    fn address(&mut self, size: usize, target: Position) {
        self.addresses.push((self.bytes.len(), size, target));
        self.put(&[0; 8][..size]);
    }

    /// Writes something after its length.
    fn sized(&mut self, write: impl FnOnce(&mut Self)) {
        let at = self.bytes.len();
        self.put(&[0; 4]);
        write(self);
        let length = (self.bytes.len() - at - 4) as u32;
        self.bytes[at..][..4].copy_from_slice(&length.to_le_bytes());
    }

    /// The rows of one section, which has `size` bytes.
    fn sequence(&mut self, rows: &[(Position, Row)], size: u64) {
        let (mut last, mut unit) = (Row { file: 1, line: 1, ..Row::default() }, None);
        for &(position, row) in rows {
            for (opcode, old, new) in
                [(SET_FILE, last.file, row.file), (SET_COLUMN, last.column, row.column)]
            {
                if old != new {
                    self.operation(opcode, new.into());
                }
            }
            if row.discriminator != 0 {
                self.operation(
                    EXTENDED,
                    1 + leb128(row.discriminator.into(), false).count() as u64,
                );
                self.operation(SET_DISCRIMINATOR, row.discriminator.into());
            }
            if row.isa != last.isa {
                self.operation(SET_ISA, row.isa.into());
            }
            let flags = [
                (NEGATE_STMT, row.is_in_expression != last.is_in_expression),
                (SET_BASIC_BLOCK, row.starts_block),
                (SET_PROLOGUE_END, row.ends_prologue),
                (SET_EPILOGUE_BEGIN, row.starts_epilogue),
            ];
            self.bytes.extend(flags.into_iter().filter(|it| it.1).map(|it| it.0));
            if unit.is_none() {
                self.put(&[EXTENDED, 9, SET_ADDRESS]);
                self.address(8, position);
            }
            let here = position.1 / INSTRUCTION_UNIT;
            self.advance(i64::from(row.line) - i64::from(last.line), here - unit.unwrap_or(here));
            (last, unit) = (row, Some(here));
        }
        match size / INSTRUCTION_UNIT - unit.unwrap_or(0) {
            0 => {}
            CONSTANT_STEP => self.put(&[CONST_ADD_PC]),
            units => self.operation(ADVANCE_PC, units),
        }
        self.put(&[EXTENDED, 1, END_SEQUENCE]);
    }

    /// Moves on by some lines and units of code, and adds a row.
    fn advance(&mut self, lines: i64, units: u64) {
        let is_near = (LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
        if !is_near {
            self.put(&[ADVANCE_LINE]);
            self.bytes.extend(leb128(lines, true));
        }
        let lines = if is_near { lines } else { 0 };
        let in_place = OPCODE_BASE + (lines - LINE_BASE) as u64;
        let special = |units: u64| u8::try_from(in_place + units * LINE_RANGE).ok();
        if (lines, units) == (0, 0) {
            self.put(&[COPY]);
        } else if let Some(opcode) = special(units) {
            self.put(&[opcode]);
        } else if let Some(opcode) = units.checked_sub(CONSTANT_STEP).and_then(special) {
            self.put(&[CONST_ADD_PC, opcode]);
        } else {
            self.operation(ADVANCE_PC, units);
            self.put(&[if is_near { in_place as u8 } else { COPY }]);
        }
    }
}

/// The folders of a line table, and each file with its name and the index of its folder.
struct Names<'a> {
    /// The first is where the compiler ran.
    folders: Vec<&'a [u8]>,
    files: Vec<(&'a File, &'a [u8], u64)>,
}

impl<'a> Names<'a> {
    fn of(debug: &'a Debug) -> Self {
        let root = debug.files.get(&0).map_or(&[][..], |it| &it.folder);
        let (mut folders, mut files) = (alloc::vec![root], Vec::new());
        let mut indices = HashMap::<&[u8], u64>::from_iter([(&[][..], 0)]);
        for (&number, file) in &debug.files {
            let (folder, name) = match memchr::memrchr(b'/', &file.name) {
                _ if !file.folder.is_empty() && file.folder != root => {
                    (&file.folder[..], &file.name[..])
                }
                Some(at) if number != 0 && at + 1 < file.name.len() => {
                    (&file.name[..at.max(1)], &file.name[at + 1..])
                }
                _ => (&[][..], &file.name[..]),
            };
            let index = *indices.entry(folder).or_insert_with(|| {
                folders.push(folder);
                folders.len() as u64 - 1
            });
            files.push((file, name, index));
        }
        Self { folders, files }
    }

    fn write_version_4(&self, table: &mut Table) {
        self.folders[1..].iter().for_each(|folder| table.text(folder));
        table.put(&[0]);
        for &(_, name, folder) in &self.files {
            table.text(name);
            table.number(folder);
            // Neither its time nor its size is known.
            table.put(&[0, 0]);
        }
        table.put(&[0]);
    }

    fn write_version_5(&self, table: &mut Table, strings: &mut Table, (section, start): Position) {
        let mut offsets = HashMap::new();
        let mut refer = |table: &mut Table, text: &'a [u8]| {
            let offset = *offsets.entry(text).or_insert_with(|| {
                let offset = strings.bytes.len() as u64;
                strings.text(text);
                offset
            });
            table.address(4, (section, start + offset));
        };
        table.put(&[1]);
        table.put(PATH);
        table.number(self.folders.len() as u64);
        self.folders.iter().for_each(|folder| refer(table, folder));

        let has_sums = self.files.iter().all(|it| it.0.md5.is_some());
        let has_sources = self.files.iter().any(|it| it.0.source.is_some());
        let columns = [
            Some(PATH),
            Some(FOLDER_INDEX),
            has_sums.then_some(MD5),
            has_sources.then_some(LLVM_SOURCE),
        ];
        table.number(columns.iter().flatten().count() as u64);
        columns.iter().flatten().for_each(|column| table.put(column));
        table.number(self.files.len() as u64);
        for &(file, name, folder) in &self.files {
            refer(table, name);
            table.number(folder);
            if let Some(sum) = file.md5.filter(|_| has_sums) {
                table.put(&sum.to_be_bytes());
            }
            if has_sources {
                refer(table, file.source.as_deref().unwrap_or_default());
            }
        }
    }
}

impl Debug {
    /// The line table, and its strings. With a place for those it is of version 5, else 4.
    pub(super) fn line_table(
        &mut self,
        strings_at: Option<Position>,
        sections: &[Section],
    ) -> (Table, Table) {
        let mut firsts = HashMap::new();
        for (index, ((section, _), _)) in self.rows.iter().enumerate() {
            firsts.entry(*section).or_insert(index);
        }
        self.rows.sort_by_key(|((section, _), _)| firsts[section]);

        let (mut table, mut strings, names) = (Table::default(), Table::default(), Names::of(self));
        table.sized(|table| {
            // The version, and from 5 the sizes of an address and of a segment.
            table.put(if strings_at.is_some() { &[5, 0, 8, 0] } else { &[4, 0] });
            table.sized(|table| {
                // One operation in an instruction, and a row is a statement by default.
                table.put(&[INSTRUCTION_UNIT as u8, 1, 1]);
                table.put(&[LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
                table.put(&OPERAND_COUNTS);
                match strings_at {
                    Some(start) => names.write_version_5(table, &mut strings, start),
                    None => names.write_version_4(table),
                }
            });
            for rows in self.rows.chunk_by(|one, other| one.0.0 == other.0.0) {
                let ((section, _), _) = rows[0];
                table.sequence(rows, sections[section].data.len() as u64);
            }
        });
        (table, strings)
    }

    /// `start` is where the table goes.
    pub(super) fn frame_table(&self, start: Position) -> Table {
        let mut table = Table::default();
        table.sized(|table| table.put(&COMMON_FRAME));
        for (function, size) in self.frames.iter().filter_map(|it| Some((it.0, it.1?))) {
            table.sized(|table| {
                table.address(4, start);
                table.address(8, function);
                table.put(&size.to_le_bytes());
            });
        }
        table
    }
}
