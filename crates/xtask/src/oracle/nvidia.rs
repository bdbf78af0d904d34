//! `cuobjdump`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags};

use super::{Extracted, Kernel};
use crate::tool::{self, command};

pub(crate) const MACHINE: u16 = 190;
pub(super) const MAGIC: &[u8] = b"\x50\xed\x55\xba";

/// Runs CUDA 13's `cuobjdump` or, for the architectures that it has dropped, CUDA 12's.
fn cuobjdump(args: &[&str], input: &Path, folder: &Path) -> Result<String> {
    let run = |program| tool::text(command(program, args).arg(input).current_dir(folder));
    run("cuobjdump").or_else(|newer| run("cuobjdump-12").context(newer))
}

/// Extracts the cubins and the PTX of a section. Each fatbin goes to the tool as a file of its own,
/// since it reads no DLL.
pub(super) fn fatbins(mut section: &[u8], folder: &Path) -> Result<Vec<Extracted>> {
    let mut joined = Vec::new();
    while let Some(at) = section.iter().position(|&byte| byte != 0) {
        let size = u64::from_le_bytes(*section[at + 8..].first_chunk().context("cut short")?);
        let (fatbin, rest) = section[at..].split_at(16 + size as usize);
        joined.extend_from_slice(fatbin);
        section = rest;
    }
    let input = folder.join("all.fatbin");
    fs::write(&input, joined)?;
    let mut images = Vec::new();
    for (list, extract) in [("-lelf", "-xelf"), ("-lptx", "-xptx")] {
        // Extracting fails if there is nothing to extract.
        if cuobjdump(&[list], &input, folder)?.is_empty() {
            continue;
        }
        for line in cuobjdump(&[extract, "all"], &input, folder)?.lines() {
            let name =
                line.split_once(": ").and_then(|it| it.1.split(' ').next()).context("no name")?;
            let target = name.rsplit('.').nth(1).context("no target")?.into();
            images.push(Extracted { file: folder.join(name), target });
        }
    }
    Ok(images)
}

/// The kernels that `cuobjdump -res-usage` shows, with the sizes of their sections.
pub(super) fn kernels(image: &Path) -> Result<Vec<Kernel>> {
    let bytes = tool::map(image)?;
    let elf = object::File::parse(&*bytes)?;
    // The tool lists device functions too, which only the symbols tell apart.
    let is_entry = |it: &object::Symbol<'_, '_>| matches!(it.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & 0x10 != 0);
    let mut sizes = HashMap::new();
    for symbol in elf.symbols().filter(|it| it.kind() == object::SymbolKind::Text).filter(is_entry)
    {
        if let Some(section) = symbol.section_index() {
            sizes.insert(symbol.name()?, elf.section_by_index(section)?.size());
        }
    }
    if sizes.is_empty() {
        return Ok(Vec::new());
    }
    let text = cuobjdump(&["-res-usage"], &image.canonicalize()?, Path::new("."))?;
    let functions = text.split(" Function ").skip(1).filter_map(|part| part.split_once(":\n"));
    let kernels = functions.filter_map(|(name, usage)| {
        let field =
            |key| usage.split_whitespace().find_map(|it| it.strip_prefix(key)?.parse().ok());
        Some(Kernel {
            name: name.into(),
            code_size: Some(*sizes.get(name)?),
            registers: field("REG:"),
            shared_bytes: field("SHARED:"),
            scratch_bytes: field("STACK:"),
            ..Kernel::default()
        })
    });
    Ok(kernels.collect())
}

/// What `cuobjdump -elf` shows of one function.
#[derive(Debug, Default, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Attributes {
    /// Those that are not parameters. The tool has no name for some.
    pub(crate) names: Vec<Option<String>>,
    /// Ordinal, offset and size.
    pub(crate) parameters: Vec<[u64; 3]>,
    pub(crate) param_bytes: u64,
    pub(crate) spill_instructions: u64,
}

pub(crate) fn attributes(image: &Path) -> Result<BTreeMap<String, Attributes>> {
    let text = cuobjdump(&["-elf"], &image.canonicalize()?, Path::new("."))?;
    let mut functions = BTreeMap::new();
    for part in text.split("\n.nv.info.").skip(1) {
        let (name, body) = part.split_once('\n').context("no body")?;
        let mut it = Attributes::default();
        for record in body.split("\n.").next().unwrap_or(body).split("Attribute:\t").skip(1) {
            let number = |label: &str| {
                let digits =
                    record.split_once(label)?.1.split_once("0x")?.1.split_whitespace().next()?;
                u64::from_str_radix(digits, 16).ok()
            };
            let name = record.lines().next().and_then(|name| name.trim().strip_prefix("EIATTR_"));
            match (name, [number("Ordinal"), number("Offset"), number("Size")]) {
                (Some("KPARAM_INFO" | "KPARAM_INFO_V2"), [Some(a), Some(b), Some(c)]) => {
                    it.parameters.push([a, b, c])
                }
                _ => it.names.push(name.map(Into::into)),
            }
            if name == Some("CBANK_PARAM_SIZE") {
                it.param_bytes = number("Value").context("no size")?;
            }
            it.spill_instructions += record.matches("SpillRefill").count() as u64;
        }
        it.parameters.sort_unstable();
        functions.insert(name.trim().into(), it);
    }
    Ok(functions)
}
