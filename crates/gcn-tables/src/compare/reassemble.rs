//! Real code: each instruction's text must assemble as it does with llvm-mc.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gfx_target::Processor;
use hsaco::CodeObject;

use super::judge::{Judge, Verdict};
use crate::llvm::Target;

pub(super) fn run(files: &[PathBuf]) -> Result<()> {
    let mut verdict = Verdict::default();
    // Real code repeats itself, so each distinct instruction is compared once.
    let mut seen = HashSet::new();
    let mut total = 0u64;
    for path in files {
        let (target, code) = read(path).with_context(|| path.display().to_string())?;
        let isa = target.isa()?;
        let instructions = isa.decoder(&code).flatten().inspect(|_| total += 1);
        let lines: Vec<_> =
            instructions.filter(|&it| seen.insert(it)).map(|it| it.to_string()).collect();
        if !lines.is_empty() {
            Judge { target, isa, verdict: &mut verdict }.lines(&lines)?;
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
