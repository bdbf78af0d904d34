//! The one list of the places where `gcn-asm` parts from LLVM on purpose. `docs/gcn-asm.md` gives
//! the reasons.

use gcn_asm::{Error, Instruction};

use super::vary::tokens;
use crate::llvm::{Assembled, CRASH, Listed, Target};

pub(super) const NOTED: &str = "LLVM prints a note in place of an invalid operand";

pub(super) fn has_note(text: &str) -> bool {
    text.contains("/*") || text.contains("invalid") || text.contains("Invalid")
}

/// Why a word prints otherwise. `returns` says that LLVM's text assembles back to the word.
pub(super) fn in_printing(
    theirs: &Listed,
    ours: Option<&Listed>,
    returns: bool,
) -> Option<&'static str> {
    match ours {
        _ if returns => None,
        None => Some("LLVM decodes a word that its own text does not give back"),
        Some(ours)
            if ["fmaak", "fmamk", "madak", "madmk"].iter().any(|it| theirs.text.contains(it))
                && ours.bytes == theirs.bytes =>
        {
            Some("LLVM misprints the constant of v_fmaak and its kin")
        }
        Some(_) => None,
    }
}

/// Whether llvm-mc's echo of a line differs from it only as its disassembler's text would too.
pub(super) fn in_echo(theirs: &Listed, ours: &Listed) -> bool {
    let _ = (theirs, ours);
    false
}

/// A line on which the two assemblers disagree.
pub(super) struct Case<'a> {
    pub(super) target: Target,
    pub(super) line: &'a str,
    pub(super) ours: Result<Instruction, Error>,
    pub(super) theirs: &'a Assembled,
    /// Whether llvm-mc gives our bytes for our own spelling of the instruction.
    pub(super) confirmed: bool,
}

pub(super) fn in_assembling(case: &Case) -> Option<&'static str> {
    let _ = case.target;
    match (case.ours, case.theirs) {
        (_, Err(reason)) if reason == CRASH => Some("llvm-mc crashes"),
        (Ok(ours), Err(reason))
            if case.confirmed
                && (reason.starts_with("not a valid operand")
                    || reason.starts_with("invalid operand for")) =>
        {
            let text = ours.to_string();
            let _ = tokens(case.line);
            let _ = text;
            None
        }
        _ => None,
    }
}
