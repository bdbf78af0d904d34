//! Walking the code for the places that it refers to.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::SymbolType;

use super::counter::Counters;
use super::jump::Sums;
use super::plan::USUAL_SPAN;
use super::references::Slots;
use super::{Contents, Mark, Place, S_NOP_0, Source, SourceError, Span};
use crate::Isa;

/// The state of the walk through one section.
struct Walk<'w> {
    section: usize,
    address: u64,
    slots: &'w Slots,
    counters: Counters,
    sums: Sums,
    /// For each dword, whether a statement starts there.
    starts: Vec<bool>,
}

impl Walk<'_> {
    fn note_start(&mut self, address: u64) {
        self.starts[((address - self.address) / 4) as usize] = true;
    }

    fn is_start(&self, address: u64) -> bool {
        let offset = address - self.address;
        offset.is_multiple_of(4) && self.starts[(offset / 4) as usize]
    }
}

impl Source<'_> {
    /// `boundaries` are the sorted marks that are known before any code is read.
    pub(super) fn plan_code(
        &mut self,
        boundaries: &[(Place, Mark)],
        slots: &Slots,
    ) -> Result<(), SourceError> {
        let waves: BTreeMap<_, _> =
            self.kernels.iter().map(|it| (it.entry, !it.descriptor.fields.is_wave32())).collect();
        let mut walks = BTreeMap::new();
        for section in 0..self.layout.sections.len() {
            let own = &self.layout.sections[section];
            if !own.is_code() {
                continue;
            }
            let (address, end) = (own.header.address, own.end());
            let starts = alloc::vec![false; own.bytes.len() / 4 + 1];
            let mut walk = Walk {
                section,
                address,
                slots,
                counters: Counters::default(),
                sums: Sums::default(),
                starts,
            };
            let (mut at, mut isa) = (address, self.isa);
            while at < end {
                let first = boundaries.partition_point(|it| it.0 < (section, at));
                let (here, later) = boundaries[first..]
                    .split_at(boundaries[first..].partition_point(|it| it.0 == (section, at)));
                let stop = later.first().filter(|it| it.0.0 == section).map_or(end, |it| it.0.1);
                let symbol =
                    self.layout.symbol_before(section, at).map(|it| &self.layout.symbols[it]);
                if symbol.is_some_and(|it| it.address == at && it.kind == SymbolType::FUNC) {
                    isa = self.isa;
                }
                isa = waves.get(&at).map_or(isa, |&is_wave64| isa.with_wave64(is_wave64));
                let is_data =
                    symbol.is_some_and(|it| it.kind == SymbolType::OBJECT && at < it.end());
                let is_between =
                    here.last().is_some_and(|it| matches!(it.1, Mark::SymbolEnd(_) | Mark::Filler));
                let padding = self.padding(section, at..stop).filter(|_| is_between);
                let contents = match padding {
                    _ if is_data => Contents::Data,
                    Some(word) => Contents::Padding(word),
                    None => Contents::Code(isa),
                };
                self.plan_region(&mut walk, at..stop, contents)?;
                at = stop;
            }
            walk.counters.finish()?;
            walk.note_start(end);
            walks.insert(section, walk);
        }
        let is_inside_instruction = |&(section, at): &Place| {
            let symbol = self.layout.symbol_before(section, at).map(|it| &self.layout.symbols[it]);
            walks.get(&section).is_some_and(|walk: &Walk<'_>| !walk.is_start(at))
                && symbol.is_none_or(|it| it.address != at)
        };
        match self.marks.iter().find(|it| it.1 == Mark::Label && is_inside_instruction(&it.0)) {
            Some(&((_, to), _)) => Err(SourceError::InsideInstruction(to)),
            None => Ok(()),
        }
    }

    /// The word that fills `range`, if it is one that tools pad code with.
    fn padding(&self, section: usize, range: Range<u64>) -> Option<u32> {
        let bytes = self.layout.sections[section].bytes_at(range.start, range.end)?;
        let (words @ [first, ..], []) = bytes.as_chunks::<4>() else { return None };
        let word = u32::from_le_bytes(*first);
        let is_filler = matches!(word, 0 | S_NOP_0)
            || self.isa.decode(first).is_some_and(|it| it.mnemonic() == "s_code_end");
        (is_filler && words.iter().all(|it| it == first)).then_some(word)
    }

    fn plan_region(
        &mut self,
        walk: &mut Walk<'_>,
        range: Range<u64>,
        contents: Contents,
    ) -> Result<(), SourceError> {
        let mut at = range.start;
        while at < range.end {
            let start = at;
            walk.note_start(at);
            at = match contents {
                Contents::Code(isa) => self.walk_code(walk, isa, at..range.end)?,
                Contents::Data => range.end.min(at + USUAL_SPAN),
                _ => range.end,
            };
            self.spans.push(Span { section: walk.section, range: start..at, contents });
        }
        Ok(())
    }

    /// Reads one span's worth of `range`, and returns where it ends.
    fn walk_code(
        &mut self,
        walk: &mut Walk<'_>,
        isa: Isa,
        range: Range<u64>,
    ) -> Result<u64, SourceError> {
        let section = &self.layout.sections[walk.section];
        let (whole, bytes) =
            (walk.address..=section.end(), section.bytes_at(range.start, range.end));
        let (mut rest, mut at) = (bytes.unwrap_or_default(), range.start);
        while at < range.end.min(range.start + USUAL_SPAN) {
            walk.note_start(at);
            let instruction = isa.decode(rest);
            match &instruction {
                None => walk.counters.stop()?,
                Some(instruction) => {
                    if let Some(to) = instruction.branch_target(at) {
                        if instruction.warning().is_some() {
                            return Err(SourceError::Misaligned(at));
                        }
                        if !whole.contains(&to) {
                            return Err(SourceError::Target { from: at, to });
                        }
                        self.marks.push(((walk.section, to), Mark::Label));
                    }
                    let computed = walk.counters.follow(instruction, at)?;
                    walk.sums.follow(instruction, at, computed.is_some())?;
                    if let Some(computed) = computed {
                        self.refer_from_code(walk.section, computed, walk.slots)?;
                    }
                }
            }
            let size = instruction.map_or(rest.len().min(4), |it| it.size());
            (rest, at) = (&rest[size..], at + size as u64);
        }
        Ok(at)
    }
}
