//! Cutting the sections into spans, at their symbols and descriptors.

use alloc::vec::Vec;

use elf_sections::{Elf, SymbolType};

use super::descriptor::Descriptor;
use super::layout::Home;
use super::{
    Contents, KERNEL_ALIGNMENT, Kernel, Mark, S_NOP_0, Source, SourceError, Span, Spelling,
};
use crate::descriptor;

/// No span of code or stored data is much longer than this.
pub(super) const USUAL_SPAN: u64 = 16 << 10;
const PROTECTED: u8 = 3;

impl Source<'_> {
    pub(super) fn plan(&mut self, elf: &Elf<'_>) -> Result<(), SourceError> {
        self.find_kernels()?;
        self.mark_symbols();
        let slots = self.read_relocations(elf)?;
        self.marks.sort_unstable();
        // Code comes first, because it puts labels in the data.
        let boundaries = self.marks.clone();
        self.plan_code(&boundaries, &slots)?;
        self.marks.sort_unstable();
        self.marks.dedup();
        self.references.sort_by_key(|it| it.0);
        // A long branch with a path for each sign is found twice.
        self.references.dedup_by(|one, other| {
            one.0 == other.0 && matches!(one.1.spelling, Spelling::After(_))
        });
        for section in 0..self.layout.sections.len() {
            let (start, end) =
                (self.layout.sections[section].header.address, self.layout.sections[section].end());
            self.spans.push(Span { section, range: start..start, contents: Contents::Opening });
            self.spans.push(Span { section, range: end..end, contents: Contents::Closing });
            if !self.layout.sections[section].is_code() {
                self.plan_data(section, start, end)?;
            }
        }
        self.spans.sort_by_key(|it| (it.section, it.range.start, it.range.end));
        Ok(())
    }

    fn find_kernels(&mut self) -> Result<(), SourceError> {
        for (index, symbol) in self.layout.symbols.iter().enumerate() {
            let Home::Section(section) = symbol.home else { continue };
            if symbol.kind != SymbolType::OBJECT || !symbol.name.text.ends_with(".kd") {
                continue;
            }
            let section = &self.layout.sections[section];
            let bytes = section.bytes_at(symbol.address, section.end());
            let descriptor = bytes.filter(|_| !section.is_code()).and_then(Descriptor::new);
            let name = symbol.name.text.as_bytes();
            let descriptor = descriptor
                .ok_or_else(|| SourceError::symbol(name, "is no descriptor in a data section"))?;
            let entry = symbol
                .address
                .wrapping_add_signed(descriptor.fields.kernel_code_entry_byte_offset.get());
            self.kernels.push(Kernel { symbol: index, descriptor, entry, function: None });
        }
        let is_wave64 = self.kernels.iter().all(|it| !it.descriptor.fields.is_wave32());
        self.isa = self.isa.with_wave64(is_wave64 && !self.kernels.is_empty());
        (0..self.kernels.len()).try_for_each(|index| self.plan_kernel(index))
    }

    fn plan_kernel(&mut self, index: usize) -> Result<(), SourceError> {
        let Kernel { symbol, descriptor, entry, .. } = self.kernels[index];
        let own = self.layout.symbols[symbol].clone();
        let section = self.layout.section_at(entry).filter(|&it| {
            let section = &self.layout.sections[it];
            section.is_code() && (entry - section.header.address).is_multiple_of(KERNEL_ALIGNMENT)
        });
        let name = own.name.text.as_bytes();
        let section =
            section.ok_or_else(|| SourceError::symbol(name, "has no aligned entry in the code"))?;
        self.marks.push(((section, entry), Mark::Entry));
        // Firmware that preloads arguments skips the code that would load them.
        let second_entry = entry + KERNEL_ALIGNMENT;
        let header =
            self.layout.sections[section].bytes_at(entry, second_entry).unwrap_or_default();
        let words = header.as_chunks().0.iter().rev();
        let filler = 4 * words.take_while(|&&it| it == S_NOP_0.to_le_bytes()).count() as u64;
        if !descriptor.fields.preloaded_dwords().is_empty()
            && (8..KERNEL_ALIGNMENT).contains(&filler)
        {
            self.marks.push(((section, second_entry - filler), Mark::Filler));
            self.marks.push(((section, second_entry), Mark::Entry));
        }

        // The directive gives the descriptor the attributes that its function has so far, and
        // then makes a function of default visibility protected.
        let function = self.layout.symbol_named(&name[..name.len() - ".kd".len()]).filter(|&it| {
            let it = &self.layout.symbols[it];
            let is_made_protected =
                (own.visibility, it.visibility) == (0, PROTECTED) && own.address < entry;
            (it.home, it.address, it.binding) == (Home::Section(section), entry, own.binding)
                && (is_made_protected || (it.visibility != 0 && it.visibility == own.visibility))
        });
        let has_keys = own.size == descriptor::SIZE as u64
            && own.name.copy == 0
            && descriptor.keys(self.isa, self.target.xnack).is_some();
        self.kernels[index].function = function.filter(|_| has_keys);
        if self.kernels[index].function.is_none() {
            self.refer_to_entry(own.address + descriptor::ENTRY_OFFSET as u64, entry)?;
        }
        Ok(())
    }

    fn mark_symbols(&mut self) {
        for (index, symbol) in self.layout.symbols.iter().enumerate() {
            let Home::Section(section) = symbol.home else { continue };
            if self.directive_of(index).is_some() {
                continue;
            }
            self.marks.push(((section, symbol.address), Mark::Symbol(index)));
            if symbol.size > 0 {
                self.marks.push(((section, symbol.end()), Mark::SymbolEnd(index)));
            }
        }
    }

    /// The kernel whose `.amdhsa_kernel` defines this symbol.
    fn directive_of(&self, symbol: usize) -> Option<usize> {
        let kernel = self.kernels.binary_search_by_key(&symbol, |it| it.symbol).ok();
        kernel.filter(|&it| self.kernels[it].function.is_some())
    }

    fn plan_data(&mut self, section: usize, start: u64, end: u64) -> Result<(), SourceError> {
        let first = self.references.partition_point(|it| it.0 < start);
        let addresses = self.references[first..].iter().take_while(|it| it.0 < end);
        let mut items: Vec<_> = addresses.map(|it| (it.0..it.0 + 8, Contents::Address)).collect();
        let home = |it: &Kernel<'_>| self.layout.symbols[it.symbol].home;
        let first = self.kernels.partition_point(|it| home(it) < Home::Section(section));
        for (index, kernel) in self.kernels.iter().enumerate().skip(first) {
            let symbol = &self.layout.symbols[kernel.symbol];
            if symbol.home != Home::Section(section) {
                break;
            }
            items.extend(
                kernel
                    .function
                    .map(|_| (symbol.address..symbol.end(), Contents::Descriptor(index))),
            );
        }
        items.push((end..end, Contents::Closing));
        items.sort_by_key(|it| it.0.start);

        let is_stored = !self.layout.sections[section].bytes.is_empty();
        let mut at = start;
        for (range, contents) in items {
            if range.start < at || self.next_mark((section, range.start)) < range.end {
                let name = self.layout.sections[section].name.text.as_bytes();
                return Err(SourceError::section(
                    name,
                    "has an address or a descriptor that overlaps something",
                ));
            }
            while at < range.start {
                let most = if is_stored { at + USUAL_SPAN } else { u64::MAX };
                let stop = self.next_mark((section, at)).min(range.start).min(most);
                self.spans.push(Span { section, range: at..stop, contents: Contents::Data });
                at = stop;
            }
            at = range.end;
            if !range.is_empty() {
                self.spans.push(Span { section, range, contents });
            }
        }
        Ok(())
    }

    /// The address of the first mark of the section after `place`.
    fn next_mark(&self, place: super::Place) -> u64 {
        let next = self.marks.get(self.marks.partition_point(|it| it.0 <= place));
        next.filter(|it| it.0.0 == place.0).map_or(u64::MAX, |it| it.0.1)
    }
}
