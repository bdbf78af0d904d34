//! Writes the planned file: headers, redirected pointers and symbols, and the pieces between them.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::take;
use core::ops::Range;

use gpubin_bytes::Pieces;

use super::layout::{Plan, Spot};
use super::{Move, Splice, Spliced, contains, file_range, stored_range};
use crate::{Endian, Error, ErrorKind, Header, SectionHeader, SectionType};
use crate::{SegmentHeader, SegmentType, SymbolTable};

/// `DT_HASH`, `DT_STRTAB`, `DT_SYMTAB`, `DT_GNU_HASH`, `DT_VERSYM`, `DT_VERDEF` and `DT_VERNEED`.
const TABLE_TAGS: [u64; 7] = [4, 5, 6, 0x6fff_fef5, 0x6fff_fff0, 0x6fff_fffc, 0x6fff_fffe];

impl<'a> Splice<'a> {
    /// The new file.
    ///
    /// # Errors
    ///
    /// If a new segment finds no room for its header, or a table of symbols or relocations is
    /// damaged.
    pub fn finish(mut self) -> Result<Spliced<'a>, Error> {
        let mut plan = self.plan()?;
        self.move_small_segments(&mut plan);
        let sections = self.new_sections(&plan);
        let mut patches = Patches::new();
        self.redirect(&sections, &mut patches)?;
        let at = self.elf.input().offset();
        let segment_table = self
            .put_headers(&plan, &sections, &mut patches)
            .map_err(|kind| Error::new(at, kind))?;
        let file = self.assemble(&plan, segment_table, &patches)?;
        Ok(Spliced { file, lacks_headroom: plan.lacks_headroom })
    }

    /// Where a part of the input is, if it gave way to the program headers.
    fn displaced(plan: &Plan, range: &Range<u64>, address: u64) -> Option<Spot> {
        let room = &plan.headroom;
        if range.is_empty() {
            None
        } else if contains(&room.slid, range) {
            Some(Spot {
                offset: plan.shifted(range.start) + room.slide,
                address: address + room.slide,
            })
        } else {
            let into = range.start.wrapping_sub(room.evicted.start);
            contains(&room.evicted, range).then(|| Spot {
                offset: plan.annex.offset + into,
                address: plan.annex.address + into,
            })
        }
    }

    /// Updates the segments that only describe: the table itself, notes and the interpreter.
    fn move_small_segments(&self, plan: &mut Plan) {
        let table_size =
            plan.segments.len() as u64 * u64::from(self.elf.header().segment_header_size);
        let is_small = |segment: &&SegmentHeader| segment.kind != SegmentType::LOAD;
        let moved: Vec<_> = (self.segments.iter().filter(is_small))
            .map(|old| Self::displaced(plan, &file_range(old), old.address))
            .collect();
        let small = plan.segments.iter_mut().filter(|segment| is_small(&&**segment));
        for (segment, moved) in small.zip(moved) {
            if segment.kind == SegmentType::PHDR {
                (segment.file_size, segment.memory_size) = (table_size, table_size);
            } else if let Some(Spot { offset, address }) = moved {
                (segment.offset, segment.address, segment.physical_address) =
                    (offset, address, address);
            }
        }
    }

    fn new_sections(&self, plan: &Plan) -> Vec<SectionHeader> {
        let mut sections = self.sections.clone();
        for section in sections.iter_mut().skip(1) {
            let displaced =
                stored_range(section).and_then(|it| Self::displaced(plan, &it, section.address));
            let spot = displaced
                .unwrap_or(Spot { offset: plan.shifted(section.offset), address: section.address });
            (section.offset, section.address) = (spot.offset, spot.address);
        }
        for (change, spot) in self.changes.iter().zip(&plan.spots) {
            let section = &mut sections[change.index];
            (section.offset, section.address, section.size) =
                (spot.offset, spot.address, change.contents.len());
        }
        sections
    }

    /// Makes pointers, symbols and `.dynamic` follow what has moved.
    fn redirect(&self, sections: &[SectionHeader], patches: &mut Patches) -> Result<(), Error> {
        let change = |index: usize| self.changes.iter().find(|change| change.index == index);
        let has_moved = |&index: &usize| sections[index].address != self.sections[index].address;
        let moved: Vec<_> =
            (1..sections.len()).filter(|it| has_moved(it) || change(*it).is_some()).collect();
        let base = |index: usize| {
            self.base(index)
                .wrapping_add(sections[index].address.wrapping_sub(self.sections[index].address))
        };
        let follow = |index: usize, place: u64, is_end: bool| match change(index) {
            Some(change) if place == self.sections[index].size && !is_end => change.contents.len(),
            Some(change) => follow(&change.moves, place, is_end).min(change.contents.len()),
            None => place,
        };
        let mut put = |at: u64, value: u64| patches.insert(at, self.word_bytes(value));

        for pointer in self.pointers(&moved)? {
            let index = pointer.section;
            if pointer.target > self.sections[index].size {
                continue;
            }
            let target = follow(index, pointer.target, false);
            if let Some(addend) = pointer.addend {
                let from =
                    addend.symbol.map_or(base(index).wrapping_neg(), |it| follow(index, it, false));
                put(addend.at, target.wrapping_sub(from));
            }
            if let Some(word) = pointer.word {
                put(word, base(index).wrapping_add(target));
            }
        }

        let word_size = self.word_size();
        for kind in [SectionType::SYMTAB, SectionType::DYNSYM] {
            let Some(table) = self.elf.section_by_type(kind) else { continue };
            for symbol in SymbolTable::parse(&self.elf, &table)?.iter() {
                let index = symbol.section_index().map(|index| index as usize);
                let Some(index) = index.filter(|index| moved.contains(index)) else { continue };
                let start = symbol.value().wrapping_sub(self.base(index));
                // A linker gives symbols such as `__ehdr_start` a section in which they do not lie.
                if start > self.sections[index].size {
                    continue;
                }
                // In both classes, the value and the size are the second and the third word.
                let at = table.header.offset + u64::from(symbol.index()) * table.symbol_stride();
                let new_start = follow(index, start, false);
                put(at + word_size, base(index).wrapping_add(new_start));
                if symbol.size() > 0 {
                    let end = follow(index, start.saturating_add(symbol.size()), true);
                    put(at + 2 * word_size, end.saturating_sub(new_start));
                }
            }
        }

        let dynamic = self.segments.iter().find(|segment| segment.kind == SegmentType::DYNAMIC);
        for at in dynamic.map(file_range).unwrap_or_default().step_by(2 * word_size as usize) {
            let (Some(tag), Some(address)) = (self.read_word(at), self.read_word(at + word_size))
            else {
                break;
            };
            let table = moved.iter().find(|&&index| self.sections[index].address == address);
            if let Some(&index) = table.filter(|_| TABLE_TAGS.contains(&tag)) {
                put(at + word_size, sections[index].address);
            }
        }
        Ok(())
    }

    fn word_bytes(&self, value: u64) -> Vec<u8> {
        let size = self.word_size() as usize;
        match self.elf.header().endian {
            Endian::Little => value.to_le_bytes()[..size].into(),
            Endian::Big => value.to_be_bytes()[8 - size..].into(),
        }
    }

    /// Patches the file header and the section table, and returns the program headers.
    fn put_headers(
        &self,
        plan: &Plan,
        sections: &[SectionHeader],
        patches: &mut Patches,
    ) -> Result<Vec<u8>, ErrorKind> {
        let (old, layout) = (self.elf.header(), self.elf.header().layout());
        let header = Header {
            segments_offset: plan.shifted(old.segments_offset.min(self.elf.input().len())),
            segment_count: plan.segments.len() as u16,
            sections_offset: plan.shifted(old.sections_offset.min(self.elf.input().len())),
            ..*old
        };
        let mut bytes = self.bytes(self.parts().next().unwrap_or_default()).to_vec();
        header.put(&mut bytes)?;
        patches.insert(0, bytes);

        let mut table = self.bytes(self.section_table()).to_vec();
        let entries = table.chunks_mut(old.section_header_size.max(1).into());
        sections.iter().zip(entries).try_for_each(|(section, entry)| section.put(layout, entry))?;
        patches.entry(self.section_table().start).or_insert(table);

        let stride = usize::from(old.segment_header_size.max(1));
        let mut table = alloc::vec![0; plan.segments.len() * stride];
        let mut entries = plan.segments.iter().zip(table.chunks_mut(stride));
        entries.try_for_each(|(segment, entry)| segment.put(layout, entry))?;
        Ok(table)
    }

    fn assemble(
        &mut self,
        plan: &Plan,
        segment_table: Vec<u8>,
        patches: &Patches,
    ) -> Result<Pieces<'a>, Error> {
        let room = &plan.headroom;
        let contents: Vec<_> =
            self.changes.iter_mut().map(|change| take(&mut change.contents)).collect();
        let copy = |range: Range<u64>| self.patched(range, patches);
        let mut placed = alloc::vec![
            (plan.shifted(room.span.start), Pieces::from(segment_table)),
            (plan.shifted(room.slid.start) + room.slide, copy(room.slid.clone())),
            (plan.annex.offset, copy(room.evicted.clone())),
        ];
        placed.extend(plan.spots.iter().map(|spot| spot.offset).zip(contents));
        for (change, Range { start, .. }) in
            self.changes.iter().zip(plan.stretches.iter().map(|it| it.old.clone()))
        {
            placed.push((plan.shifted(start), copy(start..start + change.leaves.unwrap_or(0))));
        }

        let file_end = self.elf.input().len();
        let mut rewritten: Vec<_> = plan.stretches.iter().map(|it| it.old.clone()).collect();
        rewritten.extend([room.span.clone(), file_end..file_end]);
        rewritten.sort_by_key(|range| range.start);
        let mut start = 0;
        for range in rewritten {
            placed.push((plan.shifted(start), copy(start..range.start)));
            start = start.max(range.end);
        }

        placed.retain(|(_, pieces)| !pieces.is_empty());
        placed.sort_by_key(|(offset, _)| *offset);
        let mut file = Pieces::new();
        for (offset, pieces) in placed {
            if offset < file.len() {
                let kind = ErrorKind::Overlap { what: "a table of headers" };
                return Err(Error::new(self.elf.input().offset(), kind));
            }
            file.pad_to(offset);
            file.append(pieces);
        }
        file.pad_to(plan.shifted(file_end));
        Ok(file)
    }

    /// A range of the input, with the patches that lie in it.
    fn patched(&self, range: Range<u64>, patches: &Patches) -> Pieces<'a> {
        let (mut pieces, mut at) = (Pieces::new(), range.start);
        for (&start, bytes) in patches.range(range.start..range.end.max(range.start)) {
            let end = start + bytes.len() as u64;
            if start >= at && end <= range.end && self.bytes(start..end) != bytes.as_slice() {
                pieces.push(self.bytes(at..start));
                pieces.push(bytes.clone());
                at = end;
            }
        }
        pieces.push(self.bytes(at..range.end));
        pieces
    }

    fn bytes(&self, range: Range<u64>) -> &'a [u8] {
        self.elf.input().take(range.end).skip(range.start).bytes()
    }
}

/// New bytes for places in the input.
type Patches = BTreeMap<u64, Vec<u8>>;

/// Where a place in a section went. Where two parts meet, `is_end` picks the earlier one.
fn follow(moves: &[Move], place: u64, is_end: bool) -> u64 {
    let before =
        moves.partition_point(|it| it.old.start < place || it.old.start == place && !is_end);
    match moves[..before].last() {
        None => place,
        Some(part) if place >= part.old.end => part.new.end,
        Some(part) => part.new.start.saturating_add(place - part.old.start).min(part.new.end),
    }
}
