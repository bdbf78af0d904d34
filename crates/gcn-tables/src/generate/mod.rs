//! Derives the tables of `gcn-asm` from LLVM.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use gfx_target::Processor;

use self::form::Row;
pub(crate) use self::form::strip_suffix;
use self::names::Name;
use crate::llvm::{self, Target};
use crate::probe::{Opcode, Probe};

mod emit;
#[allow(unreachable_pub)]
#[path = "../../../gcn-asm/src/encoding.rs"]
mod encoding;
mod form;
#[allow(dead_code)]
#[path = "../../../gcn-asm/src/key.rs"]
mod key;
mod modifier;
mod names;
mod place;
mod traits;

/// Processors that have the same instructions, and one bit in their family's tables.
struct Set {
    processors: Vec<Processor>,
    /// The rows in wave32 and in wave64.
    rows: [BTreeSet<Row>; 2],
    names: BTreeSet<Name>,
    aliases: BTreeMap<String, String>,
}

/// The index of a processor's layouts and tables.
fn family(processor: Processor) -> usize {
    match processor.version().major {
        6 | 7 => 0,
        8 | 9 => 1,
        major => usize::from(major) - 8,
    }
}

/// Whether `llvm-mc` refused a line because the processor lacks the instruction.
pub(crate) fn is_missing(reason: &str) -> bool {
    reason.starts_with("invalid instruction")
        || reason.starts_with("instruction not supported")
        || reason.contains("variant of this")
        || reason.contains("not valid for this GPU")
        || reason.contains("agpr loads and stores")
}

/// The rows of a target, and a line of text for each.
fn rows(probe: &Probe, target: Target) -> Result<(BTreeSet<Row>, Vec<String>)> {
    let opcodes = probe.describe(target)?;
    let lines: Vec<_> = opcodes.iter().map(Opcode::sample).collect();
    let (mut rows, mut samples) = (BTreeSet::new(), Vec::new());
    for ((opcode, line), answer) in opcodes.iter().zip(&lines).zip(target.assemble(&lines)?) {
        let image = line.starts_with("image_") && !line.contains("bvh");
        let present = match &answer {
            // Without a disassembler, the probe offers the opcodes of both gfx6 and gfx7.
            Ok(listed) if family(target.processor) == 0 && !image => {
                listed.bytes[..4] == opcode.bytes[..4]
            }
            // The disassembler of gfx10 also reads some encodings of gfx9.
            Ok(_) => family(target.processor) < 2 || !opcode.name.ends_with("_vi"),
            Err(reason) => !(is_missing(reason) || (image && family(target.processor) == 0)),
        };
        // An image's other widths and its scattered addresses fold into the same row.
        let folded = image && (opcode.name.contains("_nsa") || opcode.name.contains("NORTN"));
        // So do a matrix's narrower formats.
        let folded = folded || (opcode.name.contains("F8F6F4") && !opcode.name.contains("_f8_f8"));
        // 64-bit DPP decodes on every processor, but only some have it.
        let wide_dpp = opcode.name.contains("_dpp")
            && answer.as_ref().is_err_and(|it| it.starts_with("invalid operand"));
        // gfx125x has dual opcodes of its own, and its disassembler falls back on those of gfx12.
        let foreign = target.processor.is_gfx125()
            && opcode.name.starts_with("V_DUAL")
            && opcode.name.ends_with("_gfx12");
        if present && !folded && !wide_dpp && !foreign {
            rows.extend(
                form::rows(opcode, target)
                    .with_context(|| format!("{} on {target}", opcode.name))?,
            );
            samples.push(line.clone());
        }
    }
    Ok((rows, samples))
}

fn sets() -> Result<Vec<Set>> {
    llvm::require_22("llvm-mc")?;
    let probe = Probe::build()?;
    let candidates = names::candidates()?;
    let mut sets: Vec<(_, Set)> = Vec::new();
    for processor in llvm::processors() {
        let target = Target::usual(processor).in_llvm_22();
        let names = names::names(target)?;
        let identity = (processor.version().major, probe.list(target)?, names.clone());
        if let Some((_, set)) = sets.iter_mut().find(|(other, _)| *other == identity) {
            set.processors.push(processor);
            continue;
        }
        eprintln!("describing {processor}");
        let mut set = Set {
            processors: vec![processor],
            rows: Default::default(),
            names,
            aliases: BTreeMap::new(),
        };
        for wave in Target::all(target.processor) {
            let (rows, samples) = rows(&probe, wave)?;
            set.rows[usize::from(wave.wave64)] = rows;
            if wave == target {
                set.aliases = names::aliases(target, &candidates, &samples)?;
            }
        }
        sets.push((identity, set));
    }
    Ok(sets.into_iter().map(|(_, set)| set).collect())
}

pub(crate) fn run(check: bool) -> Result<()> {
    for (name, text) in emit::files(&sets()?)? {
        let path = crate::in_gcn_asm("src/tables").join(&name);
        let fresh = fs::read_to_string(&path).is_ok_and(|committed| committed == text);
        ensure!(fresh || !check, "{name} is stale: run `cargo xtask gcn tables`");
        if !fresh {
            fs::write(path, text)?;
        }
    }
    Ok(())
}
