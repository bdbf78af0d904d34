//! Resizes sections of a host file, even in the middle of a loaded segment.
//!
//! ```
//! use elf_sections::{Elf, splice::Splice};
//!
//! # let path = "../../fixtures/amd/mixed.so";
//! let file = std::fs::read(path)?;
//! let elf = Elf::parse(&file)?;
//! let section = elf.section_by_name(".hip_fatbin").unwrap();
//! let mut splice = Splice::new(elf)?;
//! splice.replace(section.index(), b"short".as_slice().into(), Vec::new())?;
//! let smaller = splice.finish()?.file.to_vec();
//!
//! assert!(file.len() - smaller.len() > section.header().size as usize - 8192);
//! let address = |elf: Elf| elf.section_by_name(".eh_frame").unwrap().header().address;
//! assert_eq!(address(Elf::parse(&smaller)?), address(elf));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Linked code reaches its data by distances that no relocation records, so code and data keep
//! their addresses and only file offsets change. The segment is split in two around the freed
//! bytes, and those leave the file in a multiple of its alignment.
//!
//! A split takes one more program header. GNU `strip` breaks a file whose program headers were
//! moved, so their table grows where it is, and what lies right behind it gives way: notes and the
//! dynamic loader's own tables, to which only headers and `.dynamic` refer.

mod headroom;
mod layout;
mod output;
mod pointers;

use alloc::vec::Vec;
use core::ops::Range;

use gpubin_bytes::{Pieces, limits};

use crate::table::Decode;
use crate::{
    Elf, Error, ErrorKind, Header, SectionHeader, SectionType, SegmentHeader, SegmentType,
};

/// Sums of a few addresses below this cannot overflow.
const MAX_ADDRESS: u64 = 1 << 60;
/// Padding grows with the alignment. Linkers ask for 2 MiB at most.
const MAX_ALIGNMENT: u64 = 1 << 26;
/// Each takes a pass over the headers and the relocations.
const MAX_CHANGES: u64 = 16;
/// Planning compares each with the sections that may move. Linkers write about a dozen.
const MAX_SEGMENTS: u64 = 1 << 10;

/// Where a part of a section went. Both ranges count from the section's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// Where it was.
    pub old: Range<u64>,
    /// Where it is.
    pub new: Range<u64>,
}

/// The changes to one object, shared library or executable.
#[derive(Clone, Debug)]
pub struct Splice<'a> {
    elf: Elf<'a>,
    sections: Vec<SectionHeader>,
    segments: Vec<SegmentHeader>,
    /// The loaded segments that have bytes in the file, by address.
    mapped: Vec<SegmentHeader>,
    /// In the order of the file.
    changes: Vec<Change<'a>>,
    /// The addresses of the words that hold an address without any relocation.
    declared: Vec<u64>,
}

#[derive(Clone, Debug)]
struct Change<'a> {
    index: usize,
    contents: Pieces<'a>,
    moves: Vec<Move>,
    /// If it goes to a new segment, how many of its old bytes stay behind.
    leaves: Option<u64>,
}

/// The result of a [`Splice`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spliced<'a> {
    /// The new file, which borrows all that did not change.
    pub file: Pieces<'a>,
    /// Whether freed bytes are only zeroed, for want of room for another program header.
    pub lacks_headroom: bool,
}

impl<'a> Splice<'a> {
    /// Starts to edit `elf`.
    ///
    /// # Errors
    ///
    /// If a section or a segment lies outside the file or is aligned to more than 64 MiB, or if
    /// there are more than 1,024 segments.
    pub fn new(elf: Elf<'a>) -> Result<Self, Error> {
        let at = elf.input().offset();
        let check = |address: u64, size: u64, alignment: u64| {
            limits::check(address.max(size), MAX_ADDRESS, "an address", at)?;
            limits::check(alignment, MAX_ALIGNMENT, "an alignment", at)?;
            match alignment.count_ones() {
                0 | 1 => Ok(()),
                _ => Err(elf.input().invalid(0, "an alignment", alignment)),
            }
        };
        for section in elf.sections().skip(1) {
            let header = section.header();
            section.data()?;
            check(header.address.max(header.offset), header.size, header.alignment)?;
        }
        for segment in elf.segments() {
            let header = segment.header();
            segment.data()?;
            check(header.address.max(header.offset), header.memory_size, header.alignment)?;
        }
        let sections = elf.sections().map(|section| section.header).collect();
        let segments: Vec<_> = elf.segments().map(|segment| segment.header).collect();
        limits::check(segments.len() as u64, MAX_SEGMENTS, "the count of segments", at)?;
        let mut mapped = segments.clone();
        mapped.retain(|segment| segment.kind == SegmentType::LOAD && segment.file_size > 0);
        mapped.sort_by_key(|segment| segment.address);
        Ok(Self { elf, sections, segments, mapped, changes: Vec::new(), declared: Vec::new() })
    }

    /// The most bytes that a section can take without going to another address.
    pub fn room(&self, index: u32) -> Result<u64, Error> {
        Ok(self.site(self.check_changeable(index)?).room)
    }

    /// Gives a section new contents at its old address. Its symbols, and the pointers into it,
    /// follow `moves`, which must ascend.
    ///
    /// # Errors
    ///
    /// If the contents are larger than its [`room`](Self::room), or it overlaps another part of the
    /// file.
    pub fn replace(
        &mut self,
        index: u32,
        contents: Pieces<'a>,
        moves: Vec<Move>,
    ) -> Result<(), Error> {
        if contents.len() > self.room(index)? {
            return Err(self.error_at(index as usize, ErrorKind::Loaded { index }));
        }
        self.add(Change { index: index as usize, contents, moves, leaves: None })
    }

    /// Like [`replace`](Self::replace), but the section goes to a new segment after all others, so
    /// it can have any size. The first `leaves` of its old bytes also stay at their address.
    pub fn relocate(
        &mut self,
        index: u32,
        contents: Pieces<'a>,
        moves: Vec<Move>,
        leaves: u64,
    ) -> Result<(), Error> {
        let index = self.check_changeable(index)?;
        let leaves = self.site(index).segment.map(|_| leaves.min(self.sections[index].size));
        self.add(Change { index, contents, moves, leaves })
    }

    fn add(&mut self, change: Change<'a>) -> Result<(), Error> {
        self.changes.retain(|earlier| earlier.index != change.index);
        let (count, at) = (self.changes.len() as u64 + 1, self.elf.input().offset());
        limits::check(count, MAX_CHANGES, "the count of changed sections", at)?;
        self.changes.push(change);
        self.changes.sort_by_key(|change| self.sections[change.index].offset);
        Ok(())
    }

    fn check_changeable(&self, index: u32) -> Result<usize, Error> {
        let header = self.elf.section(index)?.header;
        let Some(own) = stored_range(&header).filter(|_| index != 0) else {
            return Err(self.error_at(index as usize, ErrorKind::NotStored { index }));
        };
        let is_within_load = |segment: &&SegmentHeader| {
            segment.kind == SegmentType::LOAD
                && contains(&file_range(segment), &own)
                && segment.memory_size >= segment.file_size
                && header.address == segment.address + (own.start - segment.offset)
        };
        let load = self.segments.iter().find(is_within_load);
        let others =
            self.segments.iter().filter(|it| load.is_none_or(|load| !core::ptr::eq(*it, load)));
        let parts = self.parts().chain(others.map(file_range));
        if parts.filter(|part| overlaps(part, &own)).count() > 1 {
            return Err(self.error_at(index as usize, ErrorKind::Overlap { what: "the section" }));
        }
        Ok(index as usize)
    }

    /// What takes room in the file: the header, both tables and the sections.
    fn parts(&self) -> impl Iterator<Item = Range<u64>> {
        let header = 0..Header::size(self.elf.header().class);
        let sections = self.sections.iter().skip(1).filter_map(stored_range);
        [header, self.segment_table(), self.section_table()].into_iter().chain(sections)
    }

    fn segment_table(&self) -> Range<u64> {
        let header = self.elf.header();
        table(header.segments_offset, self.segments.len(), header.segment_header_size)
    }

    fn section_table(&self) -> Range<u64> {
        let header = self.elf.header();
        table(header.sections_offset, self.sections.len(), header.section_header_size)
    }

    fn error_at(&self, index: usize, kind: ErrorKind) -> Error {
        Error::new(self.elf.input().offset_of(self.sections[index].offset), kind)
    }
}

fn table(offset: u64, count: usize, stride: u16) -> Range<u64> {
    if count == 0 { 0..0 } else { offset..offset + count as u64 * u64::from(stride) }
}

fn stored_range(section: &SectionHeader) -> Option<Range<u64>> {
    let is_stored = !matches!(section.kind, SectionType::NULL | SectionType::NOBITS);
    (is_stored && section.size > 0)
        .then(|| section.offset..section.offset.saturating_add(section.size))
}

fn file_range(segment: &SegmentHeader) -> Range<u64> {
    segment.offset..segment.offset + segment.file_size
}

fn contains(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn overlaps(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}
