//! Counting what macros, repetitions and included files add to a source, in text, time and memory.

use alloc::format;
use core::ops::Range;

use super::diagnostic::{Fault, Result};
use super::run::{Flow, Run};
use crate::limits::{MAX_EXPANSION, MAX_NESTING};

/// What an expansion counts for besides its text, so that many small ones reach the limit soon.
pub(super) const COST_OF_EXPANSION: usize = 128;
/// Opening a file takes as long as reading many lines.
pub(super) const COST_OF_FILE: usize = 64 * COST_OF_EXPANSION;
/// What reading takes besides the bytes: a statement, a line that is blank or skipped, and a term.
pub(super) const COST_OF_STATEMENT: usize = 40;
pub(super) const COST_OF_LINE: usize = 2;
pub(super) const COST_OF_TERM: usize = 4;
/// What a thing counts for that stays in memory, such as a part of a value that waits for a symbol.
pub(super) const COST_OF_RECORD: usize = 64;

#[derive(Default)]
pub(super) struct Expansion {
    depth: usize,
    /// What counts towards [`MAX_EXPANSION`] so far.
    pub(super) size: usize,
    /// How many records that covers.
    records: usize,
}

impl Expansion {
    /// How much more may be added.
    pub(super) fn room(&self) -> usize {
        MAX_EXPANSION - self.size
    }
}

#[cold]
pub(super) fn too_large(span: &Range<usize>) -> Fault {
    let message = format!("the source expands past the limit of {} MiB", MAX_EXPANSION >> 20);
    Fault::new(span.clone(), message).fatal()
}

impl Run<'_, '_> {
    /// Counts text that the source did not spell out.
    pub(super) fn charge(&mut self, bytes: usize, span: &Range<usize>) -> Result {
        self.foresee(bytes, span).map(|()| self.expansion.size += bytes)
    }

    /// Refuses at once what would pass the limit later.
    pub(super) fn foresee(&self, bytes: usize, span: &Range<usize>) -> Result {
        if bytes > self.expansion.room() { Err(too_large(span)) } else { Ok(()) }
    }

    /// Inside an expansion, counts one step of reading, and the records made since the last.
    #[inline]
    pub(super) fn charge_step(&mut self, cost: usize, span: &Range<usize>) -> Result {
        if self.expansion.depth == 0 {
            return Ok(());
        }
        let added = self.count_records() - self.expansion.records;
        self.expansion.records += added;
        self.charge(added.saturating_mul(COST_OF_RECORD).saturating_add(cost), span)
    }

    /// Calls `read` one level deeper.
    pub(super) fn nested(&mut self, span: &Range<usize>, read: impl FnOnce(&mut Self)) -> Result {
        if self.expansion.depth == MAX_NESTING {
            let message =
                format!("files, macros and repetitions are nested past the limit of {MAX_NESTING}");
            return Err(Fault::new(span.clone(), message).fatal());
        }
        if self.expansion.depth == 0 {
            self.expansion.records = self.count_records();
        }
        self.expansion.depth += 1;
        read(self);
        let result = if self.flow == Flow::End { Ok(()) } else { self.charge_step(0, span) };
        self.expansion.depth -= 1;
        result
    }

    fn count_records(&self) -> usize {
        self.symbols.count_records() + self.fixups.len() + self.debug.count_records()
    }
}
