//! Resolves relocations, to make a loadable object or bare code.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use elf_sections::write::{self, SymbolEntry};
use elf_sections::{Binding, FileType, SectionFlags};

use super::dynamic::{Counts, Dynamic, GOT};
use super::layout::Layout;
use super::relocatable::Entries;
use super::{Definition, LinkError, LinkErrorKind, Module, Relocation, RelocationKind, Visibility};

const R_RELATIVE64: u32 = 13;

/// Who fills a field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filler {
    Linker,
    /// The loader, which adds its base address.
    Base,
    /// The loader, which looks up this symbol.
    Lookup(usize),
}

impl Module {
    /// The bytes of one section, for code that is copied to any address and refers to nothing else.
    pub fn bare(&self, section: usize) -> Result<Vec<u8>, Vec<LinkError>> {
        let mut data = self.sections[section].data.clone();
        let mut errors = Vec::new();
        for (index, it) in self.sections[section].relocations.iter().enumerate() {
            let value = match self.definition(it.symbol) {
                Definition::Undefined | Definition::Lds(_) => Err(LinkErrorKind::Undefined),
                _ if it.kind.uses_got() => Err(LinkErrorKind::NeedsLoader),
                Definition::Absolute(_) if it.kind.is_relative() => {
                    Err(LinkErrorKind::RelativeToNumber)
                }
                Definition::Absolute(value) => Ok(value),
                Definition::Section(other, _) if other != section => Err(LinkErrorKind::Elsewhere),
                Definition::Section(_, offset) if it.kind.is_relative() => {
                    Ok(offset.wrapping_sub(it.offset))
                }
                Definition::Section(..) => Err(LinkErrorKind::NeedsLoader),
            };
            let field = &mut data[it.offset as usize..];
            let result = value
                .and_then(|value| it.kind.apply(it.addend.wrapping_add_unsigned(value), field));
            errors.extend(result.err().map(|kind| LinkError { section, relocation: index, kind }));
        }
        if errors.is_empty() { Ok(data) } else { Err(errors) }
    }

    /// Writes an object that the runtime loads, as `ld.lld -shared` would from this module alone.
    /// A reference to an undefined symbol is an error unless the symbol is weak.
    pub fn loadable(&self) -> Result<Vec<u8>, Vec<LinkError>> {
        self.loadable_with_imports(|_| false)
    }

    /// As [`loadable`](Self::loadable), but leaves to the loader the undefined symbols for whose
    /// index `is_import` holds. Only a pointer or a slot of the global offset table can name one.
    pub fn loadable_with_imports(
        &self,
        is_import: impl Fn(usize) -> bool,
    ) -> Result<Vec<u8>, Vec<LinkError>> {
        let may_be_missing = |it: usize| {
            let symbol = &self.symbols[it];
            symbol.binding == Binding::WEAK
                || (symbol.visibility == Visibility::Default && is_import(it))
        };
        let mut errors = Vec::new();
        let (mut fields, mut slots, mut slot_of) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (section, contents) in self.sections.iter().enumerate() {
            for (relocation, it) in contents.relocations.iter().enumerate() {
                let is_loaded = contents.flags.contains(SectionFlags::ALLOC);
                match self.filler(it, is_loaded, it.symbol.is_some_and(may_be_missing)) {
                    Ok(filler) => fields.push((section, relocation, it, filler)),
                    Err(kind) => errors.push(LinkError { section, relocation, kind }),
                }
                if it.kind.uses_got() && !slot_of.contains_key(&it.symbol) {
                    slot_of.insert(it.symbol, slots.len() as u64);
                    slots.push(it.symbol);
                }
            }
        }
        let fillers =
            fields.iter().map(|it| it.3).chain(slots.iter().map(|&it| self.pointer_filler(it)));
        let counts = Counts {
            all: fillers.clone().filter(|&it| it != Filler::Linker).count(),
            relative: fillers.filter(|&it| it == Filler::Base).count(),
        };
        let dynamic = Dynamic::new(self);
        let mut layout = Layout::new(self, dynamic.reserve(counts, slots.len()));
        let got =
            layout.reserved.get(GOT).map_or((0, 0), |&it| (it, layout.builder.header(it).address));

        let positions: BTreeMap<_, _> = dynamic.symbols.iter().map(|it| it.0).zip(1..).collect();
        let mut for_loader = Vec::new();
        let mut fill =
            |layout: &mut Layout, (index, start): (u16, u64), it: &Relocation, filler| {
                let address = start + it.offset;
                let target = match it.kind.uses_got() {
                    true => got.1 + 8 * slot_of[&it.symbol],
                    false => it
                        .symbol
                        .map_or(0, |it| self.symbols[it].entry(0, |it| layout.places[it]).value),
                };
                let value = it.addend.wrapping_add_unsigned(target);
                match filler {
                    Filler::Base => for_loader.push((0, address, R_RELATIVE64, value)),
                    Filler::Lookup(symbol) => {
                        for_loader.push((positions[&symbol], address, it.kind as u32, it.addend))
                    }
                    Filler::Linker => {
                        let origin = if it.kind.is_relative() { address } else { 0 };
                        it.kind.apply(
                            value.wrapping_sub_unsigned(origin),
                            layout.bytes_at(index, address),
                        )?;
                    }
                }
                Ok(())
            };
        for (section, relocation, it, filler) in fields {
            let place = layout.places[section];
            let result = fill(&mut layout, place, it, filler);
            errors.extend(result.err().map(|kind| LinkError { section, relocation, kind }));
        }
        for (slot, symbol) in (0..).zip(slots) {
            let pointer =
                Relocation { offset: 8 * slot, kind: RelocationKind::Abs64, symbol, addend: 0 };
            fill(&mut layout, got, &pointer, self.pointer_filler(symbol))
                .expect("64 bits hold any address");
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        for_loader.sort_unstable();
        let mut table = Vec::new();
        for (symbol, address, kind, addend) in for_loader {
            write::relocation(&mut table, address, kind, symbol, addend);
        }
        dynamic.write(self, &mut layout, counts, &table);

        // The runtime finds kernels in `.symtab`.
        let mut symbols: Vec<_> = self.symbols.iter().filter(|it| !it.is_temporary()).collect();
        symbols.sort_by_key(|it| it.is_exported());
        let mut entries = Entries::default();
        for symbol in symbols {
            let binding = if symbol.is_exported() { symbol.binding } else { Binding::LOCAL };
            entries.add(
                &symbol.name,
                SymbolEntry { binding, ..symbol.entry(0, |it| layout.places[it]) },
            );
        }
        entries.add_to(&mut layout.builder);
        Ok(layout.builder.finish(self.identity(FileType::DYN), &layout.segments))
    }

    fn definition(&self, symbol: Option<usize>) -> Definition {
        symbol.map_or(Definition::Absolute(0), |it| self.symbols[it].definition)
    }

    fn filler(
        &self,
        it: &Relocation,
        is_loaded: bool,
        may_be_missing: bool,
    ) -> Result<Filler, LinkErrorKind> {
        let is_pointer = it.kind == RelocationKind::Abs64;
        let is_unloaded =
            |section: usize| !self.sections[section].flags.contains(SectionFlags::ALLOC);
        match self.definition(it.symbol) {
            Definition::Lds(_) => Err(LinkErrorKind::Undefined),
            Definition::Undefined if !may_be_missing || !(is_pointer || it.kind.uses_got()) => {
                Err(LinkErrorKind::Undefined)
            }
            Definition::Section(section, _) if is_loaded && is_unloaded(section) => {
                Err(LinkErrorKind::Elsewhere)
            }
            _ if !is_loaded || it.kind.uses_got() => Ok(Filler::Linker),
            _ if is_pointer => Ok(self.pointer_filler(it.symbol)),
            Definition::Absolute(_) if it.kind.is_relative() => {
                Err(LinkErrorKind::RelativeToNumber)
            }
            Definition::Section(..) if !it.kind.is_relative() => Err(LinkErrorKind::NeedsLoader),
            _ => Ok(Filler::Linker),
        }
    }

    /// Who fills in the whole address of a symbol.
    fn pointer_filler(&self, index: Option<usize>) -> Filler {
        let Some(index) = index else { return Filler::Linker };
        let symbol = &self.symbols[index];
        match symbol.definition {
            _ if symbol.is_exported() && symbol.visibility == Visibility::Default => {
                Filler::Lookup(index)
            }
            Definition::Section(..) => Filler::Base,
            _ => Filler::Linker,
        }
    }
}
