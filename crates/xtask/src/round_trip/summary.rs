//! What a round trip must keep of a code object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::ElfFile64;
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionKind,
};

use super::INSERTED;
use super::places::{Line, MADE_BY_LINKER, Places};
use crate::product::Product;
use crate::tool;

/// `s_nop 0`, zero and `s_code_end`: the words whose number an edit may change.
const PADDING: [&str; 3] = ["BF800000", "00000000", "BF9F0000"];

/// A code object without its addresses.
#[derive(Default)]
pub(super) struct Summary {
    identity: String,
    /// The words of each instruction, or its text with what it refers to.
    pub(super) code: Vec<String>,
    /// The bytes of each data section, with zeros for the entry offsets of descriptors.
    data: BTreeMap<String, Vec<u8>>,
    symbols: BTreeSet<String>,
    /// What data refers to.
    references: BTreeSet<String>,
    /// What only an edit may change.
    pub(super) sizes: BTreeSet<String>,
    pub(super) inserted: usize,
}

impl Summary {
    pub(super) fn of(product: &Product, path: &Path) -> Result<Self> {
        let (bytes, listing) =
            (fs::read(path)?, tool::text(&mut product.command(&["disasm"], path))?);
        let file = ElfFile64::parse(&*bytes)?;
        let mut lines: Vec<_> = listing.lines().filter_map(Line::parse).collect();
        let inserted = lines.iter().filter(|it| it.words == INSERTED.1).count();
        lines.retain(|it| it.words != INSERTED.1 && !PADDING.contains(&it.words));
        let mut places = Places { file: &file, lines: &lines, loaded: BTreeMap::new() };
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let value = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let table = file.dynamic_symbol_table().context("no dynamic symbols")?;
                    format!("{}{:+}", table.symbol_by_index(index)?.name()?, relocation.addend())
                }
                _ => places.name(relocation.addend() as u64),
            };
            places.loaded.insert(address, value);
        }
        let mut summary =
            Self { identity: identity(&file), code: places.code(), inserted, ..Self::default() };
        let loaded =
            places.loaded.iter().map(|(&at, value)| format!("{}: {value}", places.name(at)));
        summary.references.extend(loaded.filter(|it| !it.starts_with("slot")));
        summary.add_sections(&file)?;
        summary.add_symbols(&places)?;
        Ok(summary)
    }

    fn add_sections(&mut self, file: &ElfFile64<'_>) -> Result<()> {
        for section in file.sections().filter(|it| it.address() != 0 && it.size() != 0) {
            let name = section.name()?;
            if !MADE_BY_LINKER.contains(&name) {
                self.sizes.insert(format!(
                    "{name}: {} aligned to {}",
                    section.size(),
                    section.align()
                ));
                if section.kind() != SectionKind::Text {
                    self.data.insert(name.to_owned(), section.data()?.to_vec());
                }
            }
        }
        Ok(())
    }

    fn add_symbols(&mut self, places: &Places<'_>) -> Result<()> {
        let file = places.file;
        let tables = file
            .symbols()
            .map(|it| ("all", it))
            .chain(file.dynamic_symbols().map(|it| ("dynamic", it)));
        for (table, symbol) in tables {
            let (name, address) = (symbol.name()?, symbol.address());
            // The source numbers local symbols that have one name.
            let name =
                name.rsplit_once(".copy").filter(|_| symbol.is_local()).map_or(name, |it| it.0);
            let is_marker =
                matches!(symbol.kind(), object::SymbolKind::File | object::SymbolKind::Section);
            // An assembler defines `.amdgcn.*` and its kin itself.
            if is_marker
                || name == "_DYNAMIC"
                || name.starts_with(".L")
                || name.starts_with(".amdgcn.")
            {
                continue;
            }
            let section = symbol.section_index().map(|it| file.section_by_index(it)).transpose()?;
            let [start, end] = [address, address + symbol.size()]
                .map(|it| if section.is_some() { places.name(it) } else { it.to_string() });
            let is_code = section.as_ref().is_some_and(|it| it.kind() == SectionKind::Text);
            let end = if is_code { end } else { symbol.size().to_string() };
            self.symbols.insert(format!("{table} {name}: {start} to {end}, {:?}", symbol.flags()));
            let offset = address - section.as_ref().map_or(0, |it| it.address());
            self.sizes.insert(format!("{name}: {} at {offset:#x}", symbol.size()));
            if let Some(section) = section.filter(|_| table == "dynamic" && name.ends_with(".kd")) {
                let data = self.data.get_mut(section.name()?);
                let field =
                    data.and_then(|it| it.get_mut(offset as usize + 16..)?.first_chunk_mut());
                let entry = address.wrapping_add(u64::from_le_bytes(std::mem::take(
                    field.context("a short descriptor")?,
                )));
                ensure!(entry.is_multiple_of(256), "the entry of {name} is not aligned");
                self.references.insert(format!("{name}: {}", places.name(entry)));
                // Firmware that preloads arguments starts 256 bytes later.
                let preloads =
                    section.data()?.get(offset as usize + 58).is_some_and(|it| it & 0x7f != 0);
                let text = file.sections().find_map(|it| it.data_range(entry + 248, 8).ok()?);
                if preloads && text == Some(&[0, 0, 0x80, 0xbf].repeat(2)) {
                    self.references
                        .insert(format!("{name}, preloaded: {}", places.name(entry + 256)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn compare(&self, other: &Self) -> Result<()> {
        same("header", [&self.identity], [&other.identity])?;
        same("instruction", &self.code, &other.code)?;
        same("section", self.data.keys(), other.data.keys())?;
        self.data.iter().try_for_each(|(name, bytes)| same(name, bytes, &other.data[name]))?;
        same("symbol", &self.symbols, &other.symbols)?;
        same("reference", &self.references, &other.references)
    }
}

/// Compilers differ on whether gfx1250 has xnack. "Unsupported" and "any" both run anywhere.
fn identity(file: &ElfFile64<'_>) -> String {
    const XNACK: u32 = 0x300;
    const XNACK_ANY: u32 = 0x100;
    let mut flags = file.flags();
    if let object::FileFlags::Elf { e_flags, .. } = &mut flags
        && e_flags.0 & XNACK == 0
    {
        e_flags.0 |= XNACK_ANY;
    }
    format!("{flags:?} {:?}", file.kind())
}

pub(super) fn same<I: IntoIterator<Item: PartialEq + Debug>>(
    what: &str,
    before: I,
    after: I,
) -> Result<()> {
    let (mut before, mut after, mut index) = (before.into_iter(), after.into_iter(), 0);
    loop {
        match (before.next(), after.next()) {
            (None, None) => return Ok(()),
            (before, after) if before == after => index += 1,
            (before, after) => bail!("{what} {index} was {before:?} and is {after:?}"),
        }
    }
}
