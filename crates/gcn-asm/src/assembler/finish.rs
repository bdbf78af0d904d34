//! After the last line: fills the fields that waited, and writes the output.

use alloc::string::ToString;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::mem::take;

use elf_sections::Binding;
use hsaco::write::{
    self, Definition, LinkError, LinkErrorKind, Module, Relocation, RelocationKind,
};

use super::data::{Field, Fixup, narrow};
use super::diagnostic::{Fault, Result};
use super::run::Run;
use super::sections::TEXT;
use super::source::Site;
use super::symbols::{Meaning, Node, Sum, Unknown};
use super::{Emit, Target};

impl Run<'_, '_> {
    /// The output, which means nothing if an error is reported.
    pub(super) fn finish(&mut self) -> Vec<u8> {
        let Ok(target) = self.target(&(0..0)).map_err(|fault| self.report(0, fault)) else {
            return Vec::new();
        };
        self.sections.add_unstored();
        for descriptor in take(&mut self.descriptors) {
            if !self.has_enough_errors()
                && let Err(fault) = self.write_descriptor(&descriptor, target)
            {
                self.report(descriptor.site.frame, fault);
            }
        }
        if let Err(fault) = self.write_debug_sections() {
            self.report(0, fault);
        }
        for (index, section) in self.sections.all.iter().enumerate() {
            self.symbols.define_section(&section.name, index);
        }
        // The site of each relocation of each section.
        let mut sites = vec![Vec::new(); self.sections.all.len()];
        for fixup in take(&mut self.fixups) {
            match self.settle(&fixup) {
                Ok(None) => {}
                Ok(Some(relocation)) => {
                    self.sections.all[fixup.position.0].relocations.push(relocation);
                    sites[fixup.position.0].push(fixup.site);
                }
                Err(fault) => self.report(fixup.site.frame, fault),
            }
            if self.has_enough_errors() {
                return Vec::new();
            }
        }
        let (module, origins) = self.module(target);
        let result = match self.options.emit {
            _ if self.errors > 0 => return Vec::new(),
            Emit::Raw => module.bare(TEXT),
            Emit::Object => Ok(module.relocatable()),
            Emit::Hsaco => {
                module.loadable_with_imports(|it| self.symbols.all[origins[it]].is_import)
            }
        };
        result.unwrap_or_else(|errors| {
            for LinkError { section, relocation, kind } in errors {
                let symbol = module.sections[section].relocations[relocation].symbol;
                if !self.has_enough_errors() {
                    self.report_link_error(
                        kind,
                        symbol.map(|it| origins[it]),
                        &sites[section][relocation],
                    );
                }
            }
            Vec::new()
        })
    }

    fn report_link_error(&mut self, kind: LinkErrorKind, symbol: Option<usize>, site: &Site) {
        let fault = Fault::new(site.span.clone(), kind.to_string());
        let fault = match (kind, symbol) {
            (LinkErrorKind::Undefined, Some(symbol)) => {
                self.symbols.explain(Unknown::Undefined(symbol), site.span.clone())
            }
            (LinkErrorKind::RelativeToNumber, _) => {
                fault.help(Some("define the symbol before this line".into()))
            }
            (LinkErrorKind::NeedsLoader, _) => fault.help(Some(
                "add `@rel32@lo` and `@rel32@hi` to the result of `s_getpc_b64`".into(),
            )),
            _ => fault,
        };
        self.report(site.frame, fault);
    }

    fn is_local(&self, symbol: usize) -> bool {
        self.symbols.all[symbol].binding.is_none_or(|it| it == Binding::LOCAL)
    }

    /// Fills a field, or returns the relocation that leaves it to the link.
    fn settle(&mut self, fixup: &Fixup) -> Result<Option<Relocation>> {
        let (span, (section, offset)) = (&fixup.site.span, fixup.position);
        let sum =
            self.symbols.sum(fixup.value).map_err(|why| self.symbols.explain(why, span.clone()))?;
        let in_section =
            |symbol| self.symbols.position(symbol).filter(|it| it.0 == section).map(|it| it.1);
        let distance_to = |place: u64| place.wrapping_sub(offset) as i64;
        let (size, mut is_relative) = match fixup.field {
            Field::Branch => (2, true),
            Field::Literal(size) => (size, self.symbols.is_relative(fixup.value)),
            Field::Data(size) => (size, false),
        };
        let mut addend = sum.offset;
        let unknown = || {
            self.symbols
                .explain(self.symbols.absolute(sum).err().unwrap_or(Unknown::Address), span.clone())
        };
        if let Some(minus) = sum.minus {
            // The distance from another place in this section is a distance from the field, and more.
            let place = in_section(minus)
                .filter(|_| !is_relative && sum.plus.is_some())
                .ok_or_else(unknown)?;
            (addend, is_relative) = (addend.wrapping_sub(distance_to(place)), true);
        }
        let kind = match (sum, fixup.field, size, is_relative) {
            (Sum { plus: None, .. }, _, _, false) => {
                let bytes = narrow(addend, size, span)?;
                self.sections.all[section].data[offset as usize..][..size]
                    .copy_from_slice(&bytes[..size]);
                return Ok(None);
            }
            (Sum { specifier: Some(kind), .. }, ..)
                if kind.size() <= size && fixup.field != Field::Branch =>
            {
                kind
            }
            (Sum { specifier: None, .. }, Field::Branch, ..) => RelocationKind::Rel16,
            (Sum { specifier: None, .. }, _, 4, true) => RelocationKind::Rel32,
            (Sum { specifier: None, .. }, _, 8, true) => RelocationKind::Rel64,
            (Sum { specifier: None, .. }, _, 4, false) => RelocationKind::Abs32,
            (Sum { specifier: None, .. }, _, 8, false) => RelocationKind::Abs64,
            (Sum { specifier: None, .. }, ..) => return Err(unknown()),
            _ => {
                return Err(Fault::new(
                    span.clone(),
                    format!("this relocation does not fit a field of {size} bytes"),
                ));
            }
        };
        if let Some(symbol) = sum.plus {
            let is_temporary = self.symbols.is_temporary(symbol);
            if matches!(self.symbols.all[symbol].meaning, Meaning::Undefined)
                && (is_temporary || kind == RelocationKind::Rel16)
            {
                return Err(unknown());
            }
            if is_relative
                && sum.specifier.is_none()
                && self.is_local(symbol)
                && let Some(place) = in_section(symbol)
            {
                let distance = addend.wrapping_add(distance_to(place));
                let field = &mut self.sections.all[section].data[offset as usize..];
                let too_far = |_| {
                    Fault::new(
                        span.clone(),
                        format!("the operand cannot reach a target that is {distance} bytes away"),
                    )
                };
                return kind.apply(distance, field).map_err(too_far).and(Ok(None));
            }
        }
        // LLVM leaves a branch pointing at itself until it is linked.
        let _ = kind.apply(0, &mut self.sections.all[section].data[offset as usize..]);
        Ok(Some(Relocation { offset, kind, symbol: sum.plus, addend }))
    }

    /// The module, and for each of its symbols the index that the symbol has here.
    fn module(&mut self, target: Target) -> (Module, Vec<usize>) {
        let mut sections = take(&mut self.sections.all);
        let mut is_needed = vec![false; self.symbols.all.len()];
        for section in &sections {
            let named = section.relocations.iter().filter_map(|it| it.symbol).chain(section.group);
            named.for_each(|symbol| is_needed[symbol] = true);
        }
        let (mut symbols, mut origins, mut indices) =
            (Vec::new(), Vec::new(), vec![0; is_needed.len()]);
        for (index, is_needed) in is_needed.into_iter().enumerate() {
            let is_listed = self.options.emit != Emit::Raw && !self.symbols.is_temporary(index);
            if (is_needed || is_listed)
                && let Some(symbol) = self.symbol(index, is_needed)
            {
                indices[index] = symbols.len();
                symbols.push(symbol);
                origins.push(index);
            }
        }
        for section in &mut sections {
            let named = section
                .relocations
                .iter_mut()
                .filter_map(|it| it.symbol.as_mut())
                .chain(&mut section.group);
            named.for_each(|symbol| *symbol = indices[*symbol]);
        }
        let (processor, Target { xnack, sramecc, .. }) = (target.isa.processor(), target);
        if processor.is_generic() && self.version < 6 && self.options.emit != Emit::Raw {
            self.error_at(&Site::default(), format!("{processor} needs code object version 6"));
        }
        (Module { processor, xnack, sramecc, version: self.version, sections, symbols }, origins)
    }

    fn symbol(&mut self, index: usize, is_needed: bool) -> Option<write::Symbol> {
        let mut symbol = self.symbols.all[index].clone();
        let definition = match symbol.meaning {
            Meaning::Label((section, offset)) => Definition::Section(section, offset),
            Meaning::Lds(alignment) => Definition::Lds(alignment),
            Meaning::Undefined if is_needed || symbol.is_mentioned() => Definition::Undefined,
            Meaning::Undefined => return None,
            Meaning::Equal(_) => {
                let value = self.symbols.late(Node::Symbol(index, None));
                match self.symbols.sum(value) {
                    Ok(Sum { plus: None, minus: None, offset, .. }) => {
                        Definition::Absolute(offset as u64)
                    }
                    Ok(Sum { plus: Some(base), minus: None, offset, .. })
                        if let Some((section, start)) = self.symbols.position(base) =>
                    {
                        // An alias is like what it names, unless it says otherwise.
                        let base = &self.symbols.all[base];
                        symbol.size = symbol.size.or(base.size.clone());
                        symbol.kind = if symbol.kind.0 == 0 { base.kind } else { symbol.kind };
                        Definition::Section(section, start.wrapping_add_signed(offset))
                    }
                    _ if is_needed => Definition::Undefined,
                    _ => return None,
                }
            }
        };
        let size = symbol.size.map_or(0, |(size, site)| {
            self.symbols.number(size).unwrap_or_else(|why| {
                if !self.has_enough_errors() {
                    self.report(site.frame, self.symbols.explain(why, site.span));
                }
                0
            })
        });
        let binding = match symbol.binding {
            Some(Binding::WEAK) => Binding::WEAK,
            _ if definition == Definition::Undefined => Binding::GLOBAL,
            binding => binding.filter(|_| symbol.is_current).unwrap_or(Binding::LOCAL),
        };
        let (name, kind, visibility) = (symbol.name.to_string(), symbol.kind, symbol.visibility);
        Some(write::Symbol { name, definition, size: size as u64, kind, binding, visibility })
    }
}
