//! The directives that put data or padding into a section.

use alloc::format;
use core::ops::Range;

use elf_sections::{SectionFlags, SectionType};

use super::diagnostic::{Fault, Result};
use super::expression::float;
use super::line::Line;
use super::run::Run;
use super::source::Site;
use super::symbols::{Position, Value};
use crate::S_NOP_0;

/// What LLVM writes for `nan`.
const NAN: (f64, f32) = (f64::from_bits(u64::MAX >> 1), f32::from_bits(u32::MAX >> 1));

/// What a value goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Branch,
    /// An instruction's literal, with its size.
    Literal(usize),
    Data(usize),
}

/// A field whose value is worked out at the end.
pub(super) struct Fixup {
    pub(super) field: Field,
    pub(super) position: Position,
    pub(super) value: Value,
    pub(super) site: Site,
}

/// The low `size` bytes, if they hold the value with or without a sign.
pub(super) fn narrow(value: i64, size: usize, span: &Range<usize>) -> Result<[u8; 8]> {
    let bits = 8 * size as u32;
    match bits == 64 || (-1 << (bits - 1)..1 << bits).contains(&value) {
        true => Ok(value.to_le_bytes()),
        false => Err(Fault::new(
            span.clone(),
            format!("the value is {value}, which does not fit in {bits} bits"),
        )),
    }
}

/// The bytes of a number, seven bits at a time.
pub(super) fn leb128(value: i64, is_signed: bool) -> impl Iterator<Item = u8> {
    let (all, last) = match is_signed {
        true => (i128::from(value), -64..64),
        false => (i128::from(value as u64), 0..128),
    };
    let has_more = move |rest: &i128| !last.contains(rest);
    let rests = core::iter::successors(Some((all, has_more(&all))), move |&(rest, more)| {
        more.then(|| (rest >> 7, has_more(&(rest >> 7))))
    });
    rests.map(|(rest, more)| rest as u8 & 0x7f | u8::from(more) << 7)
}

impl Run<'_, '_> {
    /// Reads items with commas between them.
    #[inline]
    pub(super) fn each<'t>(
        &mut self,
        line: &mut Line<'t>,
        mut item: impl FnMut(&mut Self, &mut Line<'t>) -> Result,
    ) -> Result {
        let mut is_due = !line.is_done();
        while is_due {
            item(self, line)?;
            is_due = line.eat(b',');
        }
        Ok(())
    }

    /// Notes a field that is `offset` bytes into what is appended next.
    pub(super) fn defer(
        &mut self,
        field: Field,
        offset: usize,
        value: Value,
        span: Range<usize>,
    ) -> Result {
        let (section, start) = self.sections.position();
        if self.sections.all[section].kind == SectionType::NOBITS {
            return Err(self.sections.only_zeros(&span));
        }
        let position = (section, start + offset as u64);
        self.fixups.push(Fixup { field, position, value, site: self.frames.keep(span) });
        Ok(())
    }

    pub(super) fn integers(&mut self, line: &mut Line, size: usize) -> Result {
        self.note_code();
        self.each(line, |run, line| {
            let start = line.at;
            let (value, span) = (run.expression(line)?, line.since(start));
            let bytes = match value {
                Value::Known(value) => narrow(value, size, &span)?,
                Value::Late(_) => {
                    run.defer(Field::Data(size), 0, value, span.clone()).and(Ok([0; 8]))?
                }
            };
            run.sections.append(&bytes[..size], &span)
        })
    }

    pub(super) fn floats(&mut self, line: &mut Line, is_double: bool) -> Result {
        self.each(line, |run, line| {
            let start = line.at;
            let is_negative = !line.eat(b'+') && line.eat(b'-');
            let before = *line;
            let double = float(line).ok_or_else(|| line.expected("a decimal number"))?;
            // Rounding the double again could give another float.
            let single = before.rest()[..line.since(before.at).len()].parse().unwrap_or(f32::NAN);
            let (double, single) = if double.is_nan() { NAN } else { (double, single) };
            let (double, single) = if is_negative { (-double, -single) } else { (double, single) };
            let bytes = if is_double { &double.to_le_bytes()[..] } else { &single.to_le_bytes() };
            run.sections.append(bytes, &line.since(start))
        })
    }

    pub(super) fn strings(
        &mut self,
        line: &mut Line,
        terminator: &[u8],
        span: &Range<usize>,
    ) -> Result {
        self.each(line, |run, line| {
            run.sections.append(&line.string()?, span)?;
            while terminator.is_empty() && line.peek(0) == b'"' {
                run.sections.append(&line.string()?, span)?;
            }
            run.sections.append(terminator, span)
        })
    }

    pub(super) fn leb128s(
        &mut self,
        line: &mut Line,
        is_signed: bool,
        span: &Range<usize>,
    ) -> Result {
        self.each(line, |run, line| {
            leb128(run.integer(line)?, is_signed)
                .try_for_each(|byte| run.sections.append(&[byte], span))
        })
    }

    /// The value after the next comma, if there is one.
    fn optional(&mut self, line: &mut Line) -> Result<Option<i64>> {
        let is_given = line.eat(b',') && line.peek(0) != b',' && !line.is_done();
        is_given.then(|| self.integer(line)).transpose()
    }

    fn filler(&mut self, line: &mut Line, size: usize) -> Result<Option<[u8; 8]>> {
        let start = line.at;
        self.optional(line)?.map(|value| narrow(value, size, &line.since(start))).transpose()
    }

    /// `.zero`, `.skip` and `.space`.
    pub(super) fn skip(&mut self, line: &mut Line, span: &Range<usize>) -> Result {
        let count = self.within(line, 0..=i64::MAX)?;
        let filler = self.filler(line, 1)?.unwrap_or_default();
        self.sections.repeat(&filler[..1], count as u64, span)
    }

    /// `.org place[, filler]`, and `. = place`.
    pub(super) fn org(&mut self, line: &mut Line, span: &Range<usize>) -> Result {
        let (start, (section, here)) = (line.at, self.sections.position());
        let (value, operand) = (self.expression(line)?, line.since(start));
        let offset = self
            .symbols
            .offset_in(section, value)
            .map_err(|why| self.symbols.explain(why, operand.clone()))?;
        let count = offset.checked_sub_unsigned(here).filter(|&it| it >= 0);
        let count = count.ok_or_else(|| {
            Fault::new(operand, format!("the section is at {here} already, which is past {offset}"))
        })?;
        let filler = self.filler(line, 1)?.unwrap_or_default();
        self.sections.repeat(&filler[..1], count as u64, span)
    }

    /// `.fill count[, size[, value]]`, whose value has at most four bytes.
    pub(super) fn fill(&mut self, line: &mut Line, span: &Range<usize>) -> Result {
        let count = self.integer(line)?;
        if count < 0 {
            self.warn(span.clone(), format!("the count is {count}, so nothing is filled"));
        }
        let size = if line.eat(b',') { self.within(line, 0..=8)? as usize } else { 1 };
        let mut filler = self.filler(line, size.clamp(1, 4))?.unwrap_or_default();
        filler[4..].fill(0);
        self.sections.repeat(&filler[..size], count.max(0) as u64, span)
    }

    /// `alignment[, filler[, most bytes to add]]`, where the filler has `size` bytes.
    pub(super) fn align(
        &mut self,
        line: &mut Line,
        is_power: bool,
        size: usize,
        span: &Range<usize>,
    ) -> Result {
        let alignment =
            if is_power { 1 << self.within(line, 0..=31)? } else { self.alignment(line)? };
        let filler = self.filler(line, size)?;
        let most = self.optional(line)?.filter(|&most| most > 0);
        let missing = self.sections.align(alignment, span)?;
        let is_code =
            self.sections.all[self.sections.current].flags.contains(SectionFlags::EXECINSTR);
        match filler {
            _ if most.is_some_and(|most| missing > most as u64) => Ok(()),
            None if is_code => {
                self.sections.repeat(&[0], missing % 4, span)?;
                self.sections.repeat(&S_NOP_0.to_le_bytes(), missing / 4, span)
            }
            _ if missing % size as u64 != 0 => Err(Fault::new(
                span.clone(),
                format!("{missing} bytes cannot be filled {size} at a time"),
            )),
            _ => self.sections.repeat(
                &filler.unwrap_or_default()[..size],
                missing / size as u64,
                span,
            ),
        }
    }

    /// An alignment in bytes.
    pub(super) fn alignment(&mut self, line: &mut Line) -> Result<u64> {
        let start = line.at;
        let bytes = self.within(line, 0..=1 << 31)?.max(1) as u64;
        bytes
            .is_power_of_two()
            .then_some(bytes)
            .ok_or_else(|| Fault::new(line.since(start), "an alignment must be a power of two"))
    }

    /// `.incbin "file"[, skip[, count]]`.
    pub(super) fn incbin(&mut self, line: &mut Line, span: &Range<usize>) -> Result {
        let file = self.fetch(line)?;
        let skip = if line.eat(b',') { self.within(line, 0..=file.bytes.len() as i64)? } else { 0 };
        let rest = &file.bytes[skip as usize..];
        let count = if line.eat(b',') { self.within(line, 0..=i64::MAX)? } else { i64::MAX };
        self.sections.append(&rest[..count.min(rest.len() as i64) as usize], span)
    }
}
