//! Records the test vectors of `gcn-asm`: what LLVM says, so that the tests need no LLVM.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use fastrand::Rng;

use super::conformance::representatives;
use super::hex;
use super::judge::{Read, disassemble};
use super::vary::{self, Editor};
use crate::llvm::{Assembled, Listed, Target};
use crate::probe::{Opcode, Probe};

const HEADER: &str = "# Recorded from LLVM 22 by `cargo xtask gcn vectors`. Do not edit.\n";
/// How many variations of an opcode are tried for one that LLVM reads and assembles back.
const TRIES: usize = 12;
/// How many changed lines are recorded for each target, and how many refusals for each reason.
const EDITS: usize = 150;
const REFUSALS: usize = 2;

/// For each opcode, an instance whose text and bytes LLVM turns into one another.
fn instances(
    probe: &Probe,
    target: Target,
    opcodes: &[Opcode],
    rng: &mut Rng,
) -> Result<Vec<Listed>> {
    let isa = target.isa()?;
    let tries = opcodes
        .iter()
        .flat_map(|opcode| (0..TRIES).map(move |round| (opcode, u32::from(round < 2))));
    let words: Vec<_> = tries.map(|(opcode, wildness)| vary::word(opcode, wildness, rng)).collect();
    let mut lines = Vec::new();
    for (index, (word, read)) in words.iter().zip(disassemble(probe, target, &words)?).enumerate() {
        let fallback = || opcodes[index / TRIES].sample();
        lines.push(match read {
            _ if index % TRIES == TRIES - 1 => fallback(),
            Read::Instruction(listed) if !super::differences::has_note(&listed.text) => listed.text,
            // Our text only suggests operands: what is recorded is llvm-mc's answer to it.
            Read::Unknown => isa.decode(word).map_or_else(fallback, |it| it.to_string()),
            _ => fallback(),
        });
    }
    let answers = target.assemble(&lines)?;
    let padded =
        |listed: &Listed| std::array::from_fn(|at| listed.bytes.get(at).copied().unwrap_or(0));
    let words: Vec<_> =
        answers.iter().map(|answer| answer.as_ref().map_or([0; 20], padded)).collect();
    let stable = |(answer, read): (Assembled, Read)| match (answer, read) {
        (Ok(assembled), Read::Instruction(read)) if assembled == read => Some(read),
        // An image's address may be written longer than any disassembler could know.
        (Ok(assembled), Read::Unknown) if !target.has_disassembler() => {
            let prints =
                || isa.decode(&assembled.bytes).is_some_and(|it| it.to_string() == assembled.text);
            (!assembled.text.starts_with("image_") || prints()).then_some(assembled)
        }
        _ => None,
    };
    let stable: Vec<_> =
        answers.into_iter().zip(disassemble(probe, target, &words)?).map(stable).collect();
    let name = |text: &str| {
        crate::generate::strip_suffix(text.split(' ').next().unwrap_or_default()).to_owned()
    };
    let pick = |(tries, opcode): (&[Option<Listed>], &Opcode)| {
        let mut tries =
            tries.iter().flatten().filter(|listed| name(&listed.text) == name(&opcode.tokens[0]));
        // LLVM takes some forms of these that we refuse on purpose.
        let is_disputed =
            |text: &str| ["v_dual_dot2acc", "cmpswap", "f8f6f4"].iter().any(|it| text.contains(it));
        tries
            .find(|listed| {
                !is_disputed(&listed.text)
                    || isa.parse(&listed.text).is_ok_and(|it| *it.encode() == listed.bytes)
            })
            .cloned()
    };
    Ok(stable.chunks(TRIES).zip(opcodes).filter_map(pick).collect())
}

pub(super) fn run() -> Result<()> {
    let probe = Probe::build()?;
    let (mut both_ways, mut accepted, mut refused) =
        (HEADER.to_owned(), HEADER.to_owned(), HEADER.to_owned());
    let mut covered = BTreeSet::new();
    let editor = Editor::new();
    for target in representatives(&probe)? {
        eprintln!("recording {target}");
        let mut rng = Rng::with_seed(target.processor.machine().into());
        let mut opcodes = probe.describe(target)?;
        let samples: Vec<_> = opcodes.iter().map(Opcode::sample).collect();
        let answers = target.assemble(&samples)?;
        let mut present = answers
            .iter()
            .map(|answer| !answer.as_ref().is_err_and(|it| crate::generate::is_missing(it)));
        // An opcode is recorded for the first target that has it. The widths of an image are one.
        opcodes.retain(|opcode| {
            let image = opcode.tokens[0].starts_with("image_") && !opcode.name.contains("BVH");
            let identity = if image {
                format!("{}{}", opcode.tokens[0], target.processor.version().major)
            } else {
                opcode.name.clone()
            };
            present.next() == Some(true)
                && (covered.insert(identity) || image && opcode.name.contains("_V1_V2"))
        });
        for file in [&mut both_ways, &mut accepted, &mut refused] {
            writeln!(file, "[{target}]")?;
        }
        for listed in instances(&probe, target, &opcodes, &mut rng)? {
            writeln!(both_ways, "{}\t{}", hex(&listed.bytes), listed.text)?;
        }

        let valid: Vec<_> = answers.iter().flatten().collect();
        let edited: Vec<_> = (0..40 * EDITS)
            .map(|_| editor.edit(&valid[rng.usize(..valid.len())].text, &mut rng))
            .collect();
        let edited: Vec<_> = vary::SPELLINGS.lines().map(str::to_owned).chain(edited).collect();
        let isa = target.isa()?;
        let (mut kept, mut reasons) = (0, BTreeMap::<_, usize>::new());
        // Lines on which we differ on purpose are left to `conformance`, which knows why.
        for (line, answer) in edited.iter().zip(target.assemble(&edited)?) {
            match (answer, isa.parse(line)) {
                (Ok(listed), Ok(ours))
                    if kept < EDITS && listed.text != *line && *ours.encode() == listed.bytes =>
                {
                    kept += 1;
                    writeln!(accepted, "{}\t{line}", hex(&listed.bytes))?;
                }
                (Err(reason), Err(ours)) => {
                    let count =
                        reasons.entry((reason.clone(), ours.kind().to_string())).or_default();
                    *count += 1;
                    if *count <= REFUSALS {
                        writeln!(refused, "{reason}\t{line}")?;
                    }
                }
                _ => {}
            }
        }
    }
    let folder = crate::in_gcn_asm("tests/vectors");
    std::fs::create_dir_all(&folder)?;
    for (name, text) in
        [("opcodes.txt", both_ways), ("spellings.txt", accepted), ("refusals.txt", refused)]
    {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}
