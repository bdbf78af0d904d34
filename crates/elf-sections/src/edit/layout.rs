//! The parts of a file in the order of their offsets, and where each of them moves.

use alloc::vec::Vec;
use core::ops::Range;

use super::Slot;
use crate::table::Decode;
use crate::{Elf, Error, ErrorKind, Header, SectionFlags};

/// What a block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    FileHeader,
    SectionTable,
    SegmentTable,
    /// This section, and those with exactly its range.
    Section(usize),
    /// Sections that overlap in part. They move as one, and cannot change.
    Tangle,
}

/// A range of the input that moves as one.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub(super) part: Part,
    pub(super) old: Range<u64>,
    /// It moves by a multiple of this.
    pub(super) alignment: u64,
}

impl Block {
    pub(super) fn of_section(index: usize, slot: &Slot<'_>, old: Range<u64>) -> Self {
        // Some writers align sections without saying so.
        let declared = if slot.standard.alignment == 0 { 16 } else { slot.standard.alignment };
        Self::new(Part::Section(index), old, declared)
    }

    /// An alignment that the offset does not bear out counts for no more than the offset has.
    fn new(part: Part, old: Range<u64>, declared: u64) -> Self {
        const PAGE: u64 = 4096;
        let evidence = if old.is_empty() { PAGE } else { old.start };
        let alignment = 1 << (evidence | declared).trailing_zeros();
        Self { part, alignment: if old.start == 0 { 1 } else { alignment }, old }
    }
}

/// The blocks that have bytes. It also finds the sections that share their range.
pub(super) fn blocks(elf: &Elf<'_>, sections: &mut [Slot<'_>]) -> Result<Vec<Block>, Error> {
    let header = elf.header();
    let table = |part, at: u64, count: usize, stride: u16| {
        Block::new(part, at..at + count as u64 * u64::from(stride), header.class.word_size())
    };
    let segments = elf.segments().count();
    let mut all = alloc::vec![
        Block::new(Part::FileHeader, 0..Header::size(header.class), 1),
        table(
            Part::SectionTable,
            header.sections_offset,
            sections.len(),
            header.section_header_size
        ),
        table(Part::SegmentTable, header.segments_offset, segments, header.segment_header_size),
    ];
    all.extend(sections.iter().enumerate().map(|(index, slot)| {
        let at = slot.standard.offset;
        Block::of_section(index, slot, at..at + slot.data.len() as u64)
    }));
    all.retain(|block| !block.old.is_empty());
    all.sort_by_key(|block| (block.old.start, block.old.end));

    let mut blocks = Vec::<Block>::with_capacity(all.len());
    for block in all {
        let Some(last) = blocks.last_mut().filter(|last| block.old.start < last.old.end) else {
            blocks.push(block);
            continue;
        };
        match (last.part, block.part) {
            (Part::Section(owner), Part::Section(twin)) if last.old == block.old => {
                sections[twin].owner = owner;
            }
            (Part::Section(_) | Part::Tangle, Part::Section(_)) => last.part = Part::Tangle,
            _ => {
                let kind = ErrorKind::Overlap { what: "a table of headers" };
                return Err(Error::new(elf.input().offset_of(block.old.start), kind));
            }
        }
        last.old.end = last.old.end.max(block.old.end);
        last.alignment = last.alignment.max(block.alignment);
    }
    Ok(blocks)
}

/// Where the part of the file ends whose offsets are tied to addresses. It is 0 in an object, and
/// in a cubin, whose segments all have the address 0.
pub(super) fn loaded_end(elf: &Elf<'_>) -> u64 {
    let segments = elf.segments().map(|segment| segment.header);
    let is_linked = segments.clone().any(|it| it.address != 0)
        || elf
            .sections()
            .any(|it| it.header.flags.contains(SectionFlags::ALLOC) && it.header.address != 0);
    let stored = segments.filter(|it| is_linked && it.file_size != 0);
    stored.map(|it| it.offset.saturating_add(it.file_size)).max().unwrap_or(0)
}

/// The old and the new range of each block, in order. The first is the file header.
#[derive(Default)]
pub(super) struct Moves(pub(super) Vec<(Range<u64>, Range<u64>)>);

impl Moves {
    /// Where something that started at `offset` starts now.
    pub(super) fn start(&self, offset: u64) -> u64 {
        let next = self.0.partition_point(|(old, _)| old.start <= offset);
        let (old, new) = &self.0[next - 1];
        if offset < old.end {
            return new.end.min(new.start + (offset - old.start));
        }
        // It lies in a gap, and stays as far before the next block as it was.
        match self.0.get(next) {
            Some((old, after)) => after.start.saturating_sub(old.start - offset).max(new.end),
            None => new.end.saturating_add(offset - old.end),
        }
    }

    /// Where something that ended at `offset` ends now.
    pub(super) fn end(&self, offset: u64) -> u64 {
        let next = self.0.partition_point(|(old, _)| old.start < offset);
        match self.0[..next].last() {
            Some((old, new)) if old.end == offset => new.end,
            _ => self.start(offset),
        }
    }
}
