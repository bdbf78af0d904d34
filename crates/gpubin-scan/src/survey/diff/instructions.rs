//! Comparing the instructions of AMD kernels, without what changes only because code has moved.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use gcn_asm::{Instruction, Isa, Operand, Register};
use gfx_target::TargetId;
use similar::{Algorithm, ChangeTag};

use super::{Change, Entry};
use crate::occupancy::Demand;

/// How many equal lines stand around those that differ.
const CONTEXT: usize = 3;

/// A stretch of instructions in which two builds of a kernel differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hunk {
    /// The number of its first line in the old listing and in the new one, from 1.
    pub starts: (usize, usize),
    /// Each line, after a `-`, a `+` or a space.
    pub lines: Vec<(char, String)>,
}

impl Change<'_> {
    /// How the instructions differ, if this is an AMD kernel of two inventories with code.
    pub fn hunks(&self) -> Vec<Hunk> {
        let Self::Changed(old, new) = *self else { return Vec::new() };
        let Some((old, new)) = lines(old).zip(lines(new)) else { return Vec::new() };
        let edits = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
        let hunk = |edits: Vec<similar::DiffOp>| {
            let changes = edits.iter().flat_map(|edit| edit.iter_changes(&old, &new));
            let lines = changes.map(|change| match change.tag() {
                ChangeTag::Equal => (' ', change.value()),
                ChangeTag::Delete => ('-', change.value()),
                ChangeTag::Insert => ('+', change.value()),
            });
            let starts = (edits[0].old_range().start + 1, edits[0].new_range().start + 1);
            Hunk { starts, lines: lines.collect() }
        };
        similar::group_diff_ops(edits, CONTEXT).into_iter().map(hunk).collect()
    }
}

pub(super) fn differ(old: Entry<'_>, new: Entry<'_>) -> bool {
    old.code() != new.code() && lines(old).zip(lines(new)).is_some_and(|(old, new)| old != new)
}

/// The instructions as text. Labels have no numbers, since one more would change all later ones.
fn lines(entry: Entry<'_>) -> Option<Vec<String>> {
    let isa = Isa::new(TargetId::parse(entry.image().target.as_deref()?).ok()?.processor()?)?;
    let isa = match entry.resources().demand {
        Some(Demand::Amd(demand)) => isa.with_wave64(demand.is_wave64()),
        _ => isa,
    };
    let mut decoder = isa.decoder(entry.code()?);
    let (mut texts, mut labels) = (Vec::new(), BTreeSet::new());
    // The halves of the program counter to which a distance is still to be added.
    let mut counters = Vec::new();
    loop {
        let address = decoder.offset() as u64;
        let text = match decoder.next() {
            None => break,
            Some(Err(undecodable)) => format!("  .byte {:?}", undecodable.bytes),
            Some(Ok(instruction)) => {
                let target = instruction.branch_target(address);
                labels.extend(target);
                let stand_in = match target {
                    Some(target) => Some(if target > address { "<ahead>" } else { "<back>" }),
                    None => adds_distance(&instruction, &mut counters).then_some("<address>"),
                };
                text_with(&instruction, stand_in)
            }
        };
        texts.push((address, text));
    }
    let with_label = |(address, text)| {
        labels.contains(&address).then(|| "<label>:".to_string()).into_iter().chain([text])
    };
    Some(texts.into_iter().flat_map(with_label).collect())
}

fn text_with(instruction: &Instruction, last_operand: Option<&str>) -> String {
    let text = instruction.to_string();
    match last_operand.zip(text.rsplit_once(' ')) {
        Some((operand, (start, _))) => format!("  {start} {operand}"),
        None => format!("  {text}"),
    }
}

/// Whether it adds a constant to the program counter, or to a half of it.
fn adds_distance(instruction: &Instruction, counters: &mut Vec<Register>) -> bool {
    let mut registers = instruction.operands().filter_map(|operand| match operand {
        Operand::Register { register, .. } => Some(register),
        _ => None,
    });
    let Some(written) = registers.next() else { return instruction.mnemonic() == "s_add_pc_i64" };
    let is_counter = counters.iter().any(|pair| pair.overlaps(written));
    match instruction.mnemonic() {
        "s_getpc_b64" | "s_get_pc_i64" if !is_counter => counters.push(written),
        "s_add_u32" | "s_add_co_u32" => return is_counter,
        "s_addc_u32" | "s_add_co_ci_u32" | "s_add_nc_u64" => {
            counters.retain(|pair| !pair.overlaps(written));
            return is_counter;
        }
        _ => {}
    }
    false
}
