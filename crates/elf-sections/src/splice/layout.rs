//! Decides where everything goes: which bytes are cut, and which segments are split or added.

use alloc::vec::Vec;
use core::ops::Range;

use super::headroom::Headroom;
use super::{Change, Splice, contains, file_range};
use crate::{Error, ErrorKind, SegmentFlags, SegmentHeader, SegmentType};

const SMALLEST_PAGE: u64 = 4096;

/// What surrounds a section in the input.
pub(super) struct Site {
    /// The section and the padding behind it.
    span: Range<u64>,
    /// What the length of `span` may change by, for all that follows to stay aligned.
    step: u64,
    pub(super) segment: Option<SegmentHeader>,
    /// Whether its segment goes on behind `span`, and so must be split for a cut.
    is_inner: bool,
    pub(super) room: u64,
}

/// A stretch of the input that has another length in the output.
pub(super) struct Stretch {
    pub(super) old: Range<u64>,
    pub(super) len: u64,
}

impl Stretch {
    fn is_cut(&self) -> bool {
        self.len < self.old.end - self.old.start
    }
}

/// A place in the output.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub(super) offset: u64,
    pub(super) address: u64,
}

pub(super) struct Plan {
    /// One for each change.
    pub(super) stretches: Vec<Stretch>,
    /// For each change, where its contents go.
    pub(super) spots: Vec<Spot>,
    pub(super) segments: Vec<SegmentHeader>,
    pub(super) headroom: Headroom,
    /// Where the evicted sections go.
    pub(super) annex: Spot,
    pub(super) lacks_headroom: bool,
}

impl Plan {
    /// Where a byte of the input lies in the output, if only the stretches move it.
    pub(super) fn shifted(&self, offset: u64) -> u64 {
        let (mut old, mut new) = (0, 0);
        for stretch in self.stretches.iter().take_while(|it| it.old.start < offset) {
            new += stretch.old.start - old;
            if offset < stretch.old.end {
                return new + (offset - stretch.old.start).min(stretch.len);
            }
            (old, new) = (stretch.old.end, new + stretch.len);
        }
        new + (offset - old)
    }
}

impl Change<'_> {
    /// How many bytes it has at the section's old place.
    fn len_at_home(&self) -> u64 {
        self.leaves.unwrap_or(self.contents.len())
    }
}

impl Splice<'_> {
    pub(super) fn site(&self, index: usize) -> Site {
        let (section, file) = (&self.sections[index], self.elf.input());
        let own = section.offset..section.offset + section.size;
        let segment = self.loads().find(|load| contains(&file_range(load), &own)).copied();
        let stored_segments = self.segments.iter().filter(|segment| segment.file_size > 0);
        let starts = self.parts().chain(stored_segments.map(file_range)).map(|part| part.start);
        let next = starts.filter(|&start| start >= own.end).fold(file.len(), u64::min);
        // Bytes that no header names may still mean something to the program.
        let end = next - file.take(next).skip(own.end).skip_zeros().len();

        let sections = self.sections.iter().skip(1).filter(|it| it.offset >= own.end);
        let segments = self.segments.iter().filter(|it| file_range(it).end >= own.end);
        let step = (sections.map(|it| it.alignment).chain(segments.map(|it| it.alignment)))
            .fold(if segment.is_some() { SMALLEST_PAGE } else { 8 }, u64::max);
        let step = if end == file.len() { 1 } else { step };
        let Some(load) = segment else {
            return Site { span: own.start..end, step, segment, is_inner: false, room: u64::MAX };
        };

        let load_end = file_range(&load).end;
        if load_end > end || load.memory_size > load.file_size {
            let span = own.start..end.min(load_end);
            let step = step.max(self.page_size());
            return Site { room: span.end - span.start, span, step, segment, is_inner: true };
        }
        let page = self.page_size();
        let later = self.loads().map(|it| it.address).filter(|&it| it > section.address).min();
        let room = later.map_or(u64::MAX, |it| (it - it % page).saturating_sub(section.address));
        Site { span: own.start..end, step, segment, is_inner: false, room: room.max(section.size) }
    }

    pub(super) fn loads(&self) -> impl Iterator<Item = &SegmentHeader> {
        self.segments.iter().filter(|segment| segment.kind == SegmentType::LOAD)
    }

    fn page_size(&self) -> u64 {
        self.loads().map(|load| load.alignment).fold(SMALLEST_PAGE, u64::max)
    }

    /// Splits as many segments as there is room for, and gives up the smallest cuts first.
    pub(super) fn plan(&self) -> Result<Plan, Error> {
        let sites: Vec<_> = self.changes.iter().map(|change| self.site(change.index)).collect();
        let free = |at: usize| sites[at].room.saturating_sub(self.changes[at].len_at_home());
        let mut splits: Vec<usize> = (0..sites.len())
            .filter(|&at| sites[at].is_inner && free(at) >= sites[at].step)
            .collect();
        splits.sort_by_key(|&at| core::cmp::Reverse(free(at)));
        let added = self.changes.iter().filter(|change| change.leaves.is_some()).count();

        let mut lacks_headroom = false;
        loop {
            match self.headroom(self.segments.len() + splits.len() + added) {
                Some(headroom) => {
                    if let Some(plan) = self.plan_with(&sites, &splits, headroom) {
                        return Ok(Plan { lacks_headroom, ..plan });
                    }
                }
                None => lacks_headroom = true,
            }
            if splits.pop().is_none() {
                let what = "room for another program header";
                let kind = ErrorKind::Read(gpubin_bytes::ErrorKind::Missing { what });
                return Err(Error::new(self.elf.input().offset_of(self.segment_table().end), kind));
            }
        }
    }

    /// Gives `None` if the evicted sections would take up all that the largest cut saves.
    fn plan_with(&self, sites: &[Site], splits: &[usize], headroom: Headroom) -> Option<Plan> {
        let evicted = headroom.evicted.end - headroom.evicted.start;
        let has_new_segment = self.changes.iter().any(|change| change.leaves.is_some());
        // They open the segment behind the cut. So the section ends its own segment, and can shrink
        // again without another header.
        let host = splits.first().copied().filter(|_| evicted > 0 && !has_new_segment);
        let reserved = host.map_or(0, |host| {
            let unaligned = sites[host].span.end.wrapping_sub(headroom.evicted.end);
            evicted + unaligned % headroom.alignment
        });

        let mut stretches = Vec::new();
        for (at, (site, change)) in sites.iter().zip(&self.changes).enumerate() {
            let old = site.span.end - site.span.start;
            let least = change.len_at_home() + if host == Some(at) { reserved } else { 0 };
            let len = match site.is_inner && !splits.contains(&at) {
                true => old,
                false => least + old.wrapping_sub(least) % site.step,
            };
            stretches.push(Stretch { old: site.span.clone(), len });
        }
        if host.is_some_and(|host| !stretches[host].is_cut()) {
            return None;
        }

        let (segments, spots, annex) = (self.segments.clone(), Vec::new(), Spot::default());
        let mut plan = Plan { stretches, spots, segments, headroom, annex, lacks_headroom: false };
        for (at, site) in sites.iter().enumerate() {
            let is_split = splits.contains(&at);
            if site.segment.is_some() && (is_split || !site.is_inner) {
                end_segment(&mut plan.segments, site, self.changes[at].len_at_home(), is_split);
            }
        }
        for at in 0..plan.segments.len() {
            plan.segments[at].offset = plan.shifted(plan.segments[at].offset);
        }
        if let Some(host) = host {
            let start = plan.shifted(sites[host].span.end);
            let is_behind =
                |it: &&mut SegmentHeader| it.kind == SegmentType::LOAD && it.offset == start;
            plan.annex = extend_down(plan.segments.iter_mut().find(is_behind)?, reserved);
        }
        plan.segments.retain(|it| it.kind != SegmentType::LOAD || it.memory_size > 0);
        self.place_contents(&mut plan);
        Some(plan)
    }

    /// Gives each change its spot, and adds a segment for each that is relocated.
    fn place_contents(&self, plan: &mut Plan) {
        let page = self.page_size();
        let mut file_end = plan.shifted(self.elf.input().len());
        let mut evicted = plan.headroom.evicted.clone();
        for change in &self.changes {
            let section = &self.sections[change.index];
            if change.leaves.is_none() {
                plan.spots
                    .push(Spot { offset: plan.shifted(section.offset), address: section.address });
                continue;
            }
            let evicted = core::mem::take(&mut evicted);
            let mut start =
                file_end + evicted.start.wrapping_sub(file_end) % plan.headroom.alignment;
            let offset =
                (start + evicted.end - evicted.start).next_multiple_of(section.alignment.max(1));
            if evicted.is_empty() {
                start = offset;
            }
            file_end = offset + change.contents.len();

            let is_load = |segment: &SegmentHeader| segment.kind == SegmentType::LOAD;
            let loads = plan.segments.iter().filter(|it| is_load(it)).chain(self.loads());
            let memory_end = loads.map(|it| it.address + it.memory_size).max().unwrap_or(0);
            let step = page.max(section.alignment).max(plan.headroom.alignment);
            let address = memory_end.next_multiple_of(step) + start % step;
            if !evicted.is_empty() {
                plan.annex = Spot { offset: start, address };
            }
            plan.spots.push(Spot { offset, address: address + (offset - start) });
            let flags = self.site(change.index).segment.map_or(SegmentFlags::READ, |it| it.flags);
            let segment = SegmentHeader {
                kind: SegmentType::LOAD,
                flags: flags - SegmentFlags::EXECUTE,
                offset: start,
                address,
                physical_address: address,
                file_size: file_end - start,
                memory_size: file_end - start,
                alignment: page,
            };
            // Loaders need the loaded segments in the order of their addresses.
            let at =
                plan.segments.iter().rposition(is_load).map_or(plan.segments.len(), |it| it + 1);
            plan.segments.insert(at, segment);
        }
    }
}

/// Ends the segment of `site` after `len` bytes of it. With `is_split`, the rest becomes another.
fn end_segment(segments: &mut Vec<SegmentHeader>, site: &Site, len: u64, is_split: bool) {
    let holds = |it: &SegmentHeader| {
        it.kind == SegmentType::LOAD && file_range(it).contains(&site.span.start)
    };
    // An earlier section that grew may reach over this one, as offsets are not yet shifted.
    let Some(at) = segments.iter().rposition(holds) else { return };
    let whole = segments[at];
    let size = site.span.start - whole.offset + len;
    segments[at] = SegmentHeader { file_size: size, memory_size: size, ..whole };
    if is_split {
        let skipped = site.span.end - whole.offset;
        let rest = SegmentHeader {
            offset: site.span.end,
            address: whole.address + skipped,
            physical_address: whole.physical_address.wrapping_add(skipped),
            file_size: whole.file_size.saturating_sub(skipped),
            memory_size: whole.memory_size.saturating_sub(skipped),
            ..whole
        };
        segments.insert(at + 1, rest);
    }
}

/// Lets a segment start `len` bytes earlier, and returns that start.
fn extend_down(segment: &mut SegmentHeader, len: u64) -> Spot {
    segment.offset -= len;
    segment.address = segment.address.saturating_sub(len);
    segment.physical_address = segment.physical_address.wrapping_sub(len);
    segment.file_size += len;
    segment.memory_size += len;
    Spot { offset: segment.offset, address: segment.address }
}
