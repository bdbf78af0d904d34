//! New code, and the symbols, relocations and debug information that point into it.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use elf_sections::{FileType, Relocation, Section, SectionType, SymbolType};

use super::moves::Moves;
use super::{Change, Job, Patch, PatchError};
use crate::is_debug_section;

const FRAMES: &[u8] = b".debug_frame";

fn is_mercury(section: &Section<'_>) -> bool {
    section.name_starts_with(b".nv.merc.") || section.name_starts_with(b".nv.capmerc.")
}

impl<'a> Job<'a> {
    /// Puts the new code in, if there is any, and returns where the old instructions went.
    pub(super) fn set_code(&mut self, patch: &Patch<'a>) -> Result<Option<Moves>, PatchError> {
        let old = self.kernel.function().code().bytes();
        let Some(new) = patch.code.filter(|&new| new != old) else { return Ok(None) };
        let (size, multiple) = (new.len() as u64, self.isa.size_multiple());
        if !u32::try_from(size).is_ok_and(|size| size != 0 && size.is_multiple_of(multiple)) {
            return Err(PatchError::CodeSize { size, multiple });
        }
        // Tables that share their bytes would each be read, and moved, again.
        let own = self.cubin.elf().sections().filter(|it| !is_mercury(it));
        let stored = own.flat_map(|it| self.editor.data(it.index())).map(|data| data.len() as u64);
        if stored.fold(0, u64::saturating_add) > self.cubin.elf().input().len() {
            return Err(PatchError::Overlap);
        }
        self.editor.replace(self.text, new)?;
        self.changes.push(Change::Code { old: old.len() as u64, new: size });
        if self.capsule().is_some() {
            if self.cubin.elf().header().kind == FileType::REL {
                return Err(PatchError::NotLinked);
            }
            if !patch.may_drop_mercury {
                return Err(PatchError::StaleMercury);
            }
            self.editor.remove(is_mercury);
            self.changes.push(Change::MercuryRemoved);
        }

        let moves = Moves::new(self.isa, old, new);
        self.move_relocations(&moves)?;
        self.move_symbols(&moves)?;
        if !moves.is_in_place || new.len() < old.len() {
            self.void_debug_information()?;
        }
        Ok(Some(moves))
    }

    fn move_symbols(&mut self, moves: &Moves) -> Result<(), PatchError> {
        let Some(table) = self.cubin.elf().section_by_type(SectionType::SYMTAB) else {
            return Ok(());
        };
        let label = |offset| moves.label(offset).ok_or(PatchError::StaleSymbol(offset));
        let (mut places, mut callees) = (Vec::new(), 0);
        for symbol in
            self.cubin.symbols()?.iter().filter(|it| it.section_index() == Some(self.text))
        {
            let (start, end) =
                (label(symbol.value())?, label(symbol.value().saturating_add(symbol.size()))?);
            let size = end.checked_sub(start).ok_or(PatchError::StaleSymbol(symbol.value()))?;
            let is_callee = symbol.kind() == SymbolType::FUNC && symbol.value() != 0;
            callees += usize::from(is_callee && (start, size) != (symbol.value(), symbol.size()));
            places.push((symbol.index(), start, size));
        }
        let mut places = places.into_iter().peekable();
        self.editor.edit_symbols(table.index(), |index, symbol| {
            if let Some((_, start, size)) = places.next_if(|place| place.0 == index) {
                (symbol.value, symbol.size) = (start, size);
            }
        })?;
        self.changes.extend((callees != 0).then_some(Change::Callees(callees)));
        Ok(())
    }

    /// The sections of relocations, each with the section that it applies to. Mercury's have a
    /// type of their own.
    fn relocation_tables(&self) -> Vec<(u32, Section<'a>)> {
        let elf = self.cubin.elf();
        let tables = elf
            .sections()
            .filter(|it| matches!(it.header().kind, SectionType::REL | SectionType::RELA));
        tables.filter_map(|it| Some((it.index(), elf.section(it.header().info).ok()?))).collect()
    }

    fn move_relocations(&mut self, moves: &Moves) -> Result<(), PatchError> {
        let (symbols, mut count) = (self.cubin.symbols()?, 0);
        for (table, target) in
            self.relocation_tables().into_iter().filter(|it| !is_debug_section(&it.1))
        {
            let old = self.editor.relocations(table)?;
            let mut new = old.clone();
            for Relocation { offset, symbol, addend, .. } in &mut new {
                if target.index() == self.text {
                    *offset = moves
                        .same_instruction(*offset)
                        .ok_or(PatchError::StaleRelocation(*offset))?;
                }
                let symbol = symbols.get(*symbol)?;
                if let Some(addend) = addend
                    && symbol.section_index() == Some(self.text)
                {
                    let label =
                        |offset| moves.label(offset).ok_or(PatchError::StaleRelocation(offset));
                    let place = label(symbol.value().wrapping_add_signed(*addend))?;
                    *addend = place as i64 - label(symbol.value())? as i64;
                }
            }
            let moved = old.iter().zip(&new).filter(|(old, new)| old != new).count();
            if moved != 0 {
                let mut new = new.into_iter();
                self.editor.edit_relocations(table, |it| *it = new.next().unwrap_or(*it))?;
                count += moved;
            }
        }
        self.changes.extend((count != 0).then_some(Change::Relocations(count)));
        Ok(())
    }

    /// Every cubin has call frames, of which only the kernel's own go. Line tables and the rest are
    /// one piece for all functions.
    fn void_debug_information(&mut self) -> Result<(), PatchError> {
        let mut sections = self.cubin.elf().sections();
        if sections.any(|it| is_debug_section(&it) && !it.is_named(FRAMES) && !is_mercury(&it)) {
            self.editor.remove(is_debug_section);
            self.changes.push(Change::DebugRemoved);
            return Ok(());
        }
        let Some(frames) = self.cubin.elf().section_by_name(FRAMES) else { return Ok(()) };
        let (symbols, mut into_kernel) = (self.cubin.symbols()?, BTreeSet::new());
        for (table, _) in
            self.relocation_tables().into_iter().filter(|it| it.1.index() == frames.index())
        {
            for relocation in self.editor.relocations(table)? {
                if symbols.get(relocation.symbol)?.section_index() == Some(self.text) {
                    into_kernel.insert(relocation.offset);
                }
            }
        }
        let address_size = self.cubin.address_bits() as usize / 8;
        let data = self.editor.data_mut(frames.index())?;
        let starts: Vec<_> =
            frame_starts(data).filter(|&at| into_kernel.contains(&(at as u64))).collect();
        for &at in &starts {
            // The length of the code that the entry describes follows its address.
            data.iter_mut().skip(at + address_size).take(address_size).for_each(|byte| *byte = 0);
        }
        self.changes.extend((!starts.is_empty()).then_some(Change::FramesVoided));
        Ok(())
    }
}

/// For each entry of `.debug_frame`, where the address of its code would lie.
fn frame_starts(data: &[u8]) -> impl Iterator<Item = usize> {
    let mut at = 0;
    core::iter::from_fn(move || {
        let rest = data.get(at..)?;
        // DWARF's 64-bit format has a wider length, and a wider pointer to the common entry.
        let (body, length, pointer_size) = match u32::from_le_bytes(*rest.first_chunk()?) {
            u32::MAX => (at + 12, u64::from_le_bytes(*rest[4..].first_chunk()?), 8),
            length => (at + 4, length.into(), 4),
        };
        at = body.checked_add(usize::try_from(length).ok()?)?;
        Some(body + pointer_size)
    })
}
