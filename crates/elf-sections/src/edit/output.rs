//! Lays the edited file out, and writes its headers.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::mem::take;
use core::ops::Range;

use gpubin_bytes::Pieces;

use super::Editor;
use super::layout::{Block, Moves, Part, loaded_end};
use crate::file::EXTENDED;
use crate::symbol::FIRST_RESERVED_INDEX;
use crate::{Error, ErrorKind, Header};

/// A block in its new place.
struct Placed<'a> {
    part: Part,
    /// The bytes before it that belong to no block.
    gap: &'a [u8],
    gap_at: u64,
    at: u64,
    data: Cow<'a, [u8]>,
}

impl<'a> Editor<'a> {
    /// The edited file, which borrows all that did not change.
    ///
    /// # Errors
    ///
    /// If a loaded section has grown, if a removed one is still needed,
    /// or if a value does not fit an ELF32 file.
    pub fn finish(mut self) -> Result<Pieces<'a>, Error> {
        let mut header = Header { flags: self.flags, ..*self.elf.header() };
        self.renumber(&mut header)?;
        self.add_filled_sections();
        let (mut placed, moves) = self.place()?;
        self.move_sections(&placed, &moves);
        for block in &placed {
            match block.part {
                Part::SectionTable => header.sections_offset = block.at,
                Part::SegmentTable => header.segments_offset = block.at,
                _ => {}
            }
        }
        for block in &mut placed {
            let written = match block.part {
                Part::FileHeader => header.put(block.data.to_mut()),
                Part::SectionTable => self.put_sections(block.data.to_mut()),
                Part::SegmentTable => self.put_segments(block.data.to_mut(), &moves),
                _ => Ok(()),
            };
            written.map_err(|kind| Error::new(self.elf.input().offset(), kind))?;
        }

        let mut file = Pieces::new();
        for block in placed {
            file.pad_to(block.gap_at);
            file.push(block.gap);
            file.pad_to(block.at);
            file.push(block.data);
        }
        if let Some((old, new)) = moves.0.last() {
            file.pad_to(new.end);
            file.push(self.elf.input().skip(old.end).bytes());
        }
        Ok(file)
    }

    /// Makes a block for each section that was empty and is not now, as near its offset as can be.
    fn add_filled_sections(&mut self) {
        let (mut added, file_size) = (Vec::new(), self.elf.input().len());
        for (index, slot) in self.sections.iter().enumerate() {
            if slot.standard.size == 0 && !slot.data.is_empty() && !slot.is_removed {
                let wanted = slot.standard.offset.clamp(1, file_size);
                let before = self.blocks.partition_point(|block| block.old.start < wanted);
                let at = wanted.max(self.blocks[before - 1].old.end);
                added.push(Block::of_section(index, slot, at..at));
            }
        }
        self.blocks.extend(added);
        self.blocks.sort_by_key(|block| (block.old.start, block.old.end));
    }

    fn place(&mut self) -> Result<(Vec<Placed<'a>>, Moves), Error> {
        let (loaded_end, is_kept) = (loaded_end(&self.elf), self.kept_blocks());
        let (mut placed, mut moves) = (Vec::new(), Moves::default());
        let (mut old_end, mut new_end) = (0, 0);
        for (Block { part, old, alignment }, is_kept) in
            take(&mut self.blocks).into_iter().zip(is_kept)
        {
            let data = if is_kept { self.take_contents(part, &old) } else { Cow::default() };
            let gap = without_padding(self.bytes(old_end..old.start), alignment);
            let mut at = new_end + gap.len() as u64;
            if is_kept || old.start < loaded_end {
                let phase = if old.is_empty() { 0 } else { old.start };
                at += phase.wrapping_sub(at) % alignment;
            }
            let mut new = at..at + data.len() as u64;
            if old.start < loaded_end {
                if let Part::Section(index) = part
                    && new.end > old.end
                {
                    return Err(self.error_at(index, ErrorKind::Loaded { index: index as u32 }));
                }
                new.end = old.end;
            }
            placed.push(Placed { part, gap, gap_at: new_end, at, data });
            (old_end, new_end) = (old.end, new.end);
            moves.0.push((old, new));
        }
        Ok((placed, moves))
    }

    /// For each block, whether anything still needs it.
    fn kept_blocks(&self) -> Vec<bool> {
        let is_table = |block: &Block| !matches!(block.part, Part::Section(_) | Part::Tangle);
        let mut is_kept: Vec<_> =
            self.blocks.iter().map(|it| is_table(it) || it.old.is_empty()).collect();
        let kept = self.sections.iter().filter(|slot| !slot.is_removed);
        kept.filter_map(|slot| self.block_of(slot)).for_each(|block| is_kept[block] = true);
        is_kept
    }

    fn take_contents(&mut self, part: Part, old: &Range<u64>) -> Cow<'a, [u8]> {
        match part {
            Part::Section(index) => take(&mut self.sections[index].data),
            Part::SectionTable => {
                let entries =
                    self.bytes(old.clone()).chunks(self.elf.header().section_header_size.into());
                let kept = entries.zip(&self.sections).filter(|(_, slot)| !slot.is_removed);
                kept.map(|(entry, _)| entry).collect::<Vec<_>>().concat().into()
            }
            _ => self.bytes(old.clone()).into(),
        }
    }

    fn bytes(&self, range: Range<u64>) -> &'a [u8] {
        self.elf.input().take(range.end).skip(range.start).bytes()
    }

    fn move_sections(&mut self, placed: &[Placed<'_>], moves: &Moves) {
        for slot in self.sections.iter_mut().skip(1) {
            slot.header.offset = moves.start(slot.standard.offset);
            if slot.is_stored() {
                slot.header.size = slot.standard.size;
            }
        }
        for block in placed {
            if let Part::Section(index) = block.part {
                let header = &mut self.sections[index].header;
                (header.offset, header.size) = (block.at, block.data.len() as u64);
            }
        }
        for index in 0..self.sections.len() {
            let owner = self.sections[self.sections[index].owner].header;
            let header = &mut self.sections[index].header;
            (header.offset, header.size) = (owner.offset, owner.size);
        }
    }

    fn put_sections(&self, table: &mut [u8]) -> Result<(), ErrorKind> {
        let header = self.elf.header();
        let kept = self.sections.iter().filter(|slot| !slot.is_removed);
        kept.zip(table.chunks_mut(header.section_header_size.into()))
            .try_for_each(|(slot, entry)| slot.header.put(header.layout(), entry))
    }

    fn put_segments(&self, table: &mut [u8], moves: &Moves) -> Result<(), ErrorKind> {
        let entries = table.chunks_mut(self.elf.header().segment_header_size.into());
        self.elf.segments().zip(entries).try_for_each(|(segment, entry)| {
            let (old, mut new) = (segment.header, segment.header);
            new.offset = moves.start(old.offset);
            if let Some(end) = old.offset.checked_add(old.file_size).filter(|&end| end > old.offset)
            {
                new.file_size = moves.end(end).saturating_sub(new.offset);
            }
            if let Some(unstored) = old.memory_size.checked_sub(old.file_size) {
                new.memory_size = new.file_size.saturating_add(unstored);
            }
            new.put(segment.layout, entry)
        })
    }

    /// Sets the count and the index of the names, with extended numbering where they need it.
    pub(super) fn set_counts(&mut self, header: &mut Header, count: u32, names: u32) {
        let short = |value| u16::try_from(value).ok().filter(|&it| it < FIRST_RESERVED_INDEX);
        let first = &mut self.sections[0].header;
        (header.section_count, first.size) = short(count).map_or((0, count.into()), |it| (it, 0));
        (header.section_names_index, first.link) =
            short(names).map_or((EXTENDED, names), |it| (it, 0));
    }
}

/// A gap without the zeros at its end that only align the next block.
fn without_padding(gap: &[u8], alignment: u64) -> &[u8] {
    let padding = gap
        .iter()
        .rev()
        .zip(0..gap.len() as u64 % alignment)
        .take_while(|&(&byte, _)| byte == 0)
        .count();
    &gap[..gap.len() - padding]
}
