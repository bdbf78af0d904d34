//! Turning addresses into symbols and labels.

use alloc::collections::BTreeMap;

use elf_sections::{Elf, SectionFlags, SectionType};

use super::counter::{Computed, Form};
use super::layout::Home;
use super::{Anchor, Mark, Place, Reference, Source, SourceError, Spelling};
use crate::descriptor::ENTRY_OFFSET;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// The symbol of each slot of the global offset table, by the slot's address.
pub(super) type Slots = BTreeMap<u64, usize>;

impl Source<'_> {
    /// What to call `to`. In data that is the object around it, since an edit may move objects.
    fn anchor(&mut self, from: u64, to: u64) -> Result<(Anchor, i64), SourceError> {
        let Some(section) = self.layout.section_at(to) else {
            let edge = self.layout.data_near(to).ok_or(SourceError::Target { from, to })?;
            let (anchor, addend) = self.anchor(from, edge)?;
            return Ok((anchor, addend + to.wrapping_sub(edge) as i64));
        };
        let is_code = self.layout.sections[section].is_code();
        let around = self.layout.symbol_before(section, to).filter(|&it| {
            let symbol = &self.layout.symbols[it];
            symbol.address == to || (!is_code && to < symbol.end())
        });
        let start = around.map_or(to, |it| self.layout.symbols[it].address);
        let named = around.filter(|&it| {
            self.layout.symbols[it].is_bound_here() && self.layout.symbols[it].name.can_be_operand()
        });
        let anchor = named.map_or_else(|| self.label_at((section, start)), Anchor::Symbol);
        Ok((anchor, (to - start) as i64))
    }

    pub(super) fn refer_to_entry(&mut self, from: u64, entry: u64) -> Result<(), SourceError> {
        let (anchor, _) = self.anchor(from, entry)?;
        let addend = ENTRY_OFFSET as i64;
        self.references
            .push((from, Reference { anchor, addend, spelling: Spelling::Data("@rel64") }));
        Ok(())
    }

    pub(super) fn refer_from_code(
        &mut self,
        section: usize,
        Computed { base, target, at, form }: Computed,
        slots: &Slots,
    ) -> Result<(), SourceError> {
        let slot = slots.get(&target);
        // A linker may put another section on either side, and at any distance.
        let is_near = slot.is_none() && self.layout.section_at(target) == Some(section);
        if !is_near && !matches!(form, Form::Halves(_) | Form::Whole) {
            return Err(SourceError::ProgramCounter(base - 4));
        }
        let (anchor, addend) = match (slot, form) {
            (Some(&symbol), _) => (Anchor::Symbol(symbol), 0),
            (None, Form::Backward) => (self.label_at((section, target)), 0),
            (None, Form::Held(added)) => (self.label_at((section, target)), -added),
            (None, _) => self.anchor(at, target)?,
        };
        let [lower, upper, whole] = match slot {
            Some(_) => ["@gotpcrel32@lo", "@gotpcrel32@hi", "@gotpcrel"],
            None => ["@rel32@lo", "@rel32@hi", "@rel64"],
        }
        .map(|specifier| Spelling::Relative(specifier, base));
        let mut refer =
            |at, spelling| self.references.push((at, Reference { anchor, addend, spelling }));
        match form {
            Form::Halves(high) => {
                refer(at, lower);
                refer(high, upper);
            }
            Form::Low => refer(at, lower),
            Form::Whole => refer(at, whole),
            Form::Backward => refer(at, Spelling::Before(base)),
            Form::Held(_) => refer(at, Spelling::After(base)),
        }
        self.label_at((section, base));
        Ok(())
    }

    fn label_at(&mut self, place: Place) -> Anchor {
        self.marks.push((place, Mark::Label));
        Anchor::Label(place)
    }

    /// Notes the addresses that the loader writes into data, and returns those that it writes
    /// into the global offset table.
    pub(super) fn read_relocations(&mut self, elf: &Elf<'_>) -> Result<Slots, SourceError> {
        let mut slots = Slots::new();
        let mut tables = elf.sections().filter(|it| {
            it.header().kind == SectionType::RELA && it.header().flags.contains(SectionFlags::ALLOC)
        });
        let Some(table) = tables.next() else { return Ok(slots) };
        if let Some(other) = tables.next() {
            return Err(SourceError::section(other.name()?, "is a second table of relocations"));
        }
        let got = elf.section_by_name(".got").map(|it| *it.header());
        let dynamic = elf.dynamic_symbols()?;
        for relocation in table.relocations()? {
            let (from, addend) = (relocation.offset, relocation.addend.unwrap_or(0));
            let refuse = || SourceError::Relocation(from);
            let is_slot = got.is_some_and(|it| from.wrapping_sub(it.address) < it.size);
            let (anchor, addend) = match relocation.kind {
                R_AMDGPU_RELATIVE64 => self.anchor(from, addend as u64)?,
                R_AMDGPU_ABS64 => {
                    let name = dynamic.get(relocation.symbol)?.name()?;
                    let index = self.layout.symbol_named(name).ok_or_else(refuse)?;
                    let symbol = &self.layout.symbols[index];
                    let is_code = matches!(symbol.home, Home::Section(it) if self.layout.sections[it].is_code());
                    // A distance into code would not survive an edit.
                    if (is_code && addend != 0) || !symbol.name.can_be_operand() {
                        return Err(refuse());
                    }
                    (Anchor::Symbol(index), addend)
                }
                _ => return Err(refuse()),
            };
            let section = self.layout.section_at(from).map(|it| &self.layout.sections[it]);
            let is_data =
                section.is_some_and(|it| !it.is_code() && it.bytes_at(from, from + 8).is_some());
            match (anchor, addend) {
                (Anchor::Symbol(symbol), 0) if is_slot => drop(slots.insert(from, symbol)),
                _ if is_data => self
                    .references
                    .push((from, Reference { anchor, addend, spelling: Spelling::Data("") })),
                _ => return Err(refuse()),
            }
        }
        Ok(slots)
    }
}
