//! Makes room for more program headers right behind their table.

use alloc::vec::Vec;
use core::ops::Range;

use super::{Splice, contains, file_range, overlaps, stored_range};
use crate::{FileType, SectionFlags, SectionHeader, SectionType, SegmentHeader, SegmentType};

/// `SHT_GNU_verdef`, `SHT_GNU_verneed` and `SHT_GNU_versym`.
const VERSION_TYPES: Range<u32> = 0x6fff_fffd..0x7000_0000;
/// No linker puts more sections than this before the relocations.
const MAX_MOVED: usize = 32;
/// A copy up to this size costs less than moving more sections would.
const NEGLIGIBLE: u64 = 256;

/// How the sections behind the table give way. Ranges are offsets in the input.
#[derive(Clone, Debug, Default)]
pub(super) struct Headroom {
    /// The table, and all that is rewritten behind it.
    pub(super) span: Range<u64>,
    /// The sections that move up by `slide`. So notes stay in the first page, where core dumps
    /// look for the build id.
    pub(super) slid: Range<u64>,
    pub(super) slide: u64,
    /// The sections that those push out, and that need a place elsewhere.
    pub(super) evicted: Range<u64>,
    /// What any move of theirs must be a multiple of.
    pub(super) alignment: u64,
}

impl Splice<'_> {
    /// The cheapest way to a table of `count` entries, if there is one.
    pub(super) fn headroom(&self, count: usize) -> Option<Headroom> {
        if count <= self.segments.len() {
            return Some(Headroom {
                span: self.segment_table(),
                alignment: 1,
                ..Headroom::default()
            });
        }
        // patchelf adds a segment to a library, and gives each note its own. It overwrites what is in
        // the way unless the section headers are in the order of the file, as they no longer are.
        let notes = self
            .sections
            .iter()
            .filter(|it| it.kind == SectionType::NOTE && it.flags.contains(SectionFlags::ALLOC));
        let note_segments = self.segments.iter().filter(|it| it.kind == SegmentType::NOTE);
        let spare = 1 + notes.count().saturating_sub(note_segments.count());
        let spare = if self.elf.header().kind == FileType::DYN { spare } else { 0 };
        self.clear_room_for(count + spare).or_else(|| self.clear_room_for(count))
    }

    fn clear_room_for(&self, count: usize) -> Option<Headroom> {
        let table = self.segment_table();
        let needed = super::table(table.start, count, self.elf.header().segment_header_size).end;
        let (run, limit) = self.movable_run()?;
        let alignment = run.iter().map(|section| section.alignment).fold(1, u64::max);
        let start = |index: usize| run.get(index).map_or(limit, |section| section.offset);
        let span = |sections: &[SectionHeader]| match (sections.first(), sections.last()) {
            (Some(first), Some(last)) => first.offset..last.offset + last.size,
            _ => 0..0,
        };
        let slide = needed.saturating_sub(start(0)).next_multiple_of(alignment);

        let choices = (0..=run.len()).flat_map(|end| (0..=end).map(move |first| (first, end)));
        let ways = choices.filter_map(|(first, end)| {
            let (slid, evicted) = (span(&run[..first]), span(&run[first..end]));
            let taken = if slid.is_empty() { needed } else { slid.end + slide };
            if taken > start(end) || self.divides_segment(&slid) || self.divides_segment(&evicted) {
                return None;
            }
            let attachment = run[first..end].iter().filter_map(|it| self.attachment(it)).max();
            let cost = (attachment.unwrap_or(0), (evicted.end - evicted.start).max(NEGLIGIBLE));
            let span = table.start..taken.max(evicted.end);
            Some((cost, Headroom { span, slid, slide, evicted, alignment }))
        });
        ways.min_by_key(|(cost, _)| *cost).map(|(_, way)| way)
    }

    /// The sections behind the table that may move, and where the first that may not starts.
    fn movable_run(&self) -> Option<(Vec<SectionHeader>, u64)> {
        let table = self.segment_table();
        let loads = self.segments.iter().filter(|segment| segment.kind == SegmentType::LOAD);
        let mut limit = loads.map(file_range).find(|load| contains(load, &table))?.end;
        if self.section_table().end > table.start {
            limit = limit.min(self.section_table().start);
        }
        let mut behind: Vec<_> = (self.sections.iter().enumerate().skip(1))
            .filter(|(_, section)| stored_range(section).is_some_and(|it| it.end > table.start))
            .collect();
        behind.sort_by_key(|(_, section)| section.offset);

        let (mut run, mut end) = (Vec::new(), table.end);
        for (index, section) in behind {
            if section.offset < end {
                return None;
            }
            end = section.offset + section.size;
            let is_changed = self.changes.iter().any(|change| change.index == index);
            if end > limit
                || run.len() == MAX_MOVED
                || is_changed
                || self.attachment(section).is_none()
            {
                return Some((run, limit.min(section.offset)));
            }
            run.push(*section);
        }
        Some((run, limit))
    }

    /// How much tools count on finding a section near the start. `None` if it cannot move at all.
    fn attachment(&self, section: &SectionHeader) -> Option<u8> {
        let is_interpreter =
            |it: &SegmentHeader| it.kind == SegmentType::INTERP && it.offset == section.offset;
        match section.kind {
            SectionType::HASH | SectionType::GNU_HASH => Some(0),
            kind if VERSION_TYPES.contains(&kind.0) => Some(0),
            SectionType::DYNSYM => Some(1),
            SectionType::NOTE => Some(2),
            // patchelf rebuilds a program from its start up to the strings, wherever those are.
            SectionType::STRTAB => Some(3),
            _ => self.segments.iter().any(is_interpreter).then_some(2),
        }
    }

    /// Whether moving `range` would tear apart a segment, such as one of several notes.
    fn divides_segment(&self, range: &Range<u64>) -> bool {
        let others = self.segments.iter().filter(|segment| segment.kind != SegmentType::LOAD);
        others.map(file_range).any(|other| overlaps(&other, range) && !contains(range, &other))
    }
}
