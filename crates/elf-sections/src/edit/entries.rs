//! Changes the entries of symbol and relocation tables.

use alloc::vec::Vec;

use gpubin_bytes::Input;

use super::Editor;
use super::fields::{Field, with_raw};
use crate::raw::{Rel32, Rel64, Rela32, Rela64, Sym32, Sym64};
use crate::table::Layout;
use crate::write::SymbolEntry;
use crate::{Binding, Class, Error, ErrorKind, Relocation, Section, SymbolType};

impl Editor<'_> {
    /// Lets `change` see and alter each entry of the symbol table in section `table`.
    pub fn edit_symbols(
        &mut self,
        table: u32,
        mut change: impl FnMut(u32, &mut SymbolEntry),
    ) -> Result<(), Error> {
        let layout = self.elf.header().layout();
        let stride = self.elf.section(table)?.symbol_stride().try_into().unwrap_or(usize::MAX);
        let mut entries = self.data_mut(table)?.chunks_mut(stride).zip(0..);
        let done = entries
            .try_for_each(|(bytes, index)| edit_symbol(layout, bytes, |it| change(index, it)));
        done.map_err(|kind| self.error_at(table as usize, kind))
    }

    /// The relocations in a section, with the edits so far and as the dialect has them.
    pub fn relocations(&self, index: u32) -> Result<Vec<Relocation>, Error> {
        let (section, data) = (self.elf.section(index)?, self.data(index)?);
        let mut header = self.sections[index as usize].standard;
        let file = Input::at(data, self.elf.input().offset_of(header.offset));
        (header.offset, header.size) = (0, file.len());
        Ok(Section { header, file, ..section }.relocations()?.collect())
    }

    /// Lets `change` see and alter each relocation in a section.
    pub fn edit_relocations(
        &mut self,
        index: u32,
        mut change: impl FnMut(&mut Relocation),
    ) -> Result<(), Error> {
        let (layout, relocations) = (self.elf.header().layout(), self.relocations(index)?);
        let Some(stride) = self.data(index)?.len().checked_div(relocations.len()) else {
            return Ok(());
        };
        let mut entries = self.data_mut(index)?.chunks_mut(stride).zip(relocations);
        let done = entries.try_for_each(|(bytes, mut relocation)| {
            change(&mut relocation);
            put_relocation(layout, bytes, relocation)
        });
        done.map_err(|kind| self.error_at(index as usize, kind))
    }
}

#[allow(clippy::useless_conversion, reason = "a conversion widens only the 32-bit fields")]
fn edit_symbol(
    layout: Layout,
    bytes: &mut [u8],
    change: impl FnOnce(&mut SymbolEntry),
) -> Result<(), ErrorKind> {
    with_raw!(layout, bytes, Sym32, Sym64, |raw| {
        let mut entry = SymbolEntry {
            name_offset: raw.st_name.get(),
            kind: SymbolType(raw.st_info & 0xf),
            binding: Binding(raw.st_info >> 4),
            other: raw.st_other,
            section: raw.st_shndx.get(),
            value: raw.st_value.get().into(),
            size: raw.st_size.get().into(),
        };
        change(&mut entry);
        raw.st_name.set(entry.name_offset);
        raw.st_info = entry.binding.0 << 4 | entry.kind.0;
        raw.st_other = entry.other;
        raw.st_shndx.set(entry.section);
        raw.st_value.put(entry.value)?;
        raw.st_size.put(entry.size)
    })
}

fn put_relocation(layout: Layout, bytes: &mut [u8], entry: Relocation) -> Result<(), ErrorKind> {
    let kind_bits = if layout.class == Class::Elf32 { 8 } else { 32 };
    if u64::from(entry.kind) >> kind_bits != 0 {
        return Err(ErrorKind::TooWide { value: entry.kind.into() });
    }
    with_raw!(layout, bytes, Rel32, Rel64, |raw| {
        raw.r_offset.put(entry.offset)?;
        raw.r_info.put(u64::from(entry.symbol) << kind_bits | u64::from(entry.kind))?;
    });
    let Some(addend) = entry.addend else { return Ok(()) };
    with_raw!(layout, bytes, Rela32, Rela64, |raw| raw.r_addend.put(addend))
}
