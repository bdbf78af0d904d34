//! For each processor: every opcode with varied operands, random words, and changed lines.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;
use gcn_asm::Isa;

use super::judge::{BATCH, Judge, Verdict};
use super::vary::{self, Editor};
use crate::llvm::{self, Target};
use crate::probe::{Opcode, Probe};

/// How much to try for each target.
struct Effort {
    variations: u32,
    random_words: usize,
    edits: usize,
    /// Whether to flip each bit of each opcode, and try each operand in each kind of place.
    sweeps: bool,
}

/// The first processor of each instruction set that LLVM 22 knows.
pub(super) fn representatives(probe: &Probe) -> Result<Vec<Target>> {
    let mut seen = BTreeSet::new();
    let mut targets = Vec::new();
    for target in llvm::processors().map(Target::usual).filter(|target| !target.is_retired()) {
        if seen.insert((target.processor.version().major, probe.list(target)?)) {
            targets.extend(Target::all(target.processor));
        }
    }
    Ok(targets)
}

pub(super) fn run(quick: bool, only: &[String]) -> Result<()> {
    llvm::require_22("llvm-objdump")?;
    let probe = Probe::build()?;
    let representatives = representatives(&probe)?;
    let chosen = llvm::processors()
        .filter(|it| only.is_empty() || only.iter().any(|name| name == it.name()));
    let targets = if quick && only.is_empty() {
        representatives.clone()
    } else {
        chosen.flat_map(Target::all).collect()
    };
    let mut verdict = Verdict::default();
    for target in targets {
        eprintln!("comparing {target}");
        let (usual, first) =
            (target == Target::usual(target.processor), representatives.contains(&target));
        let (variations, random_words, edits) = match (quick, usual, first) {
            (true, true, _) => (3, 20_000, 20_000),
            (true, false, _) => (1, 5_000, 5_000),
            (false, true, true) => (12, 1_000_000, 50_000),
            (false, true, false) => (3, 1_000_000, 5_000),
            (false, false, _) => (2, 20_000, 5_000),
        };
        let effort = Effort { variations, random_words, edits, sweeps: !quick && usual && first };
        compare(&probe, &mut Judge { target, isa: target.isa()?, verdict: &mut verdict }, &effort)?;
    }
    verdict.conclude()
}

fn compare(probe: &Probe, judge: &mut Judge, effort: &Effort) -> Result<()> {
    let target = judge.target;
    let mut rng =
        Rng::with_seed(u64::from(target.processor.machine()) << 1 | u64::from(target.wave64));
    let opcodes = probe.describe(target)?;
    let samples: Vec<_> = opcodes.iter().map(Opcode::sample).collect();
    judge.lines(&samples)?;
    judge.lines(&vary::SPELLINGS.lines().collect::<Vec<_>>())?;

    let rounds = (0..effort.variations)
        .flat_map(|round| opcodes.iter().map(move |opcode| (opcode, round % 4)));
    let varied: Vec<_> =
        rounds.map(|(opcode, wildness)| vary::word(opcode, wildness, &mut rng)).collect();
    let valid = judge.words(probe, &varied)?;
    anyhow::ensure!(valid.len() * 10 > varied.len(), "too few varied words of {target} are valid");

    if target.has_disassembler() {
        judge.listing(probe, &varied[..varied.len().min(3 * opcodes.len())], &mut rng)?;
    }

    if effort.sweeps {
        let flipped: Vec<_> = opcodes.iter().flat_map(vary::each_bit_flipped).collect();
        flipped.chunks(BATCH).try_for_each(|batch| judge.words(probe, batch).map(drop))?;
    }
    for start in (0..effort.random_words).step_by(BATCH) {
        let count = BATCH.min(effort.random_words - start);
        judge.words(probe, &(0..count).map(|_| vary::random_word(&mut rng)).collect::<Vec<_>>())?;
    }

    let editor = Editor::new();
    let edited: Vec<_> = (0..effort.edits)
        .map(|_| editor.edit(&valid[rng.usize(..valid.len())], &mut rng))
        .collect();
    judge.lines(&edited)?;
    if effort.sweeps {
        let mut shapes = BTreeSet::new();
        let distinct =
            opcodes.iter().zip(&samples).filter(|(opcode, _)| shapes.insert(shape(opcode)));
        judge.lines(&distinct.flat_map(|(_, line)| editor.sweep(line)).collect::<Vec<_>>())?;
    }
    judge.lines(&foreign(judge.isa, &valid, &mut rng))?;
    Ok(())
}

/// What tells kinds of operand list apart: the length, and the types and sizes of the registers.
fn shape(opcode: &Opcode) -> (usize, u8, BTreeSet<(u32, u32)>) {
    let registers =
        opcode.operands.iter().filter_map(|it| Some((it.kind, it.class.as_ref()?.bits.min(96))));
    (opcode.bytes.len(), opcode.bytes[3] >> 4, registers.collect())
}

/// The mnemonics of other processors, which are aliases here or nothing, each with the operands of
/// some instructions that end as it does.
fn foreign(isa: Isa, valid: &[String], rng: &mut Rng) -> Vec<String> {
    let mut names: BTreeSet<_> =
        llvm::processors().filter_map(Isa::new).flat_map(Isa::mnemonics).collect();
    isa.mnemonics().for_each(|own| _ = names.remove(own));
    let mut lines = Vec::new();
    for name in names {
        let tries = if isa.has_mnemonic(name) { 40 } else { 1 };
        let start = rng.usize(..valid.len());
        let kin = valid[start..]
            .iter()
            .chain(&valid[..start])
            .filter(|line| line.starts_with(&name[..2]));
        let operands = kin
            .filter_map(|line| line.split_once(' '))
            .map(|(_, operands)| format!("{name} {operands}"));
        let mut candidates = operands.take(tries * tries).peekable();
        let first = candidates.peek().cloned();
        lines.extend(candidates.find(|line| isa.parse(line).is_ok()).or(first));
    }
    lines
}
