//! Real code: each instruction must print as LLVM prints it, and assemble as llvm-mc does.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gfx_target::Processor;
use hsaco::CodeObject;

use super::judge::{BATCH, Judge, Verdict};
use super::vary::Word;
use crate::llvm::Target;
use crate::probe::Probe;

pub(super) fn run(files: &[PathBuf]) -> Result<()> {
    let mut verdict = Verdict::default();
    // Real code repeats itself, so each distinct instruction is compared once.
    let mut seen = HashSet::new();
    let mut pending = BTreeMap::new();
    let probe = Probe::build()?;
    let mut total = 0u64;
    for path in files {
        let (target, code) = read(path).with_context(|| path.display().to_string())?;
        let isa = target.isa()?;
        let words = &mut pending.entry(target.to_string()).or_insert((target, Vec::new())).1;
        let mut decoder = isa.decoder(&code);
        while let (offset, Some(item)) = (decoder.offset(), decoder.next()) {
            // What follows an instruction is no part of it, but may be part of what we cannot read.
            let bytes = &code[offset..code.len().min(offset + item.map_or(20, |it| it.size()))];
            let word: Word = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
            words.extend(seen.insert((isa, word)).then_some(word));
            total += 1;
        }
    }
    for (target, words) in pending.into_values() {
        for batch in words.chunks(BATCH) {
            Judge { target, isa: target.isa()?, verdict: &mut verdict }.words(&probe, batch)?;
        }
    }
    println!("{total:>11} instructions in {} files, {} of them distinct", files.len(), seen.len());
    verdict.conclude()
}

fn read(path: &Path) -> Result<(Target, Vec<u8>)> {
    let file = std::fs::read(path)?;
    let object = CodeObject::parse(&file)?;
    let processor = Processor::from_machine(object.machine()).context("an unknown processor")?;
    let mut code = Vec::new();
    for section in object.elf().sections().filter(|section| section.name_starts_with(b".text")) {
        code.extend_from_slice(section.data()?.bytes());
    }
    Ok((Target::usual(processor), code))
}
