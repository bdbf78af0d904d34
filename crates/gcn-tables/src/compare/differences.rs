//! The one list of the places where `gcn-asm` parts from LLVM on purpose. `docs/gcn-asm.md` gives
//! the reasons.

use gcn_asm::{Error, ErrorKind, Instruction, Isa};

use super::vary::tokens;
use crate::llvm::{Assembled, CRASH, Listed};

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
    pub(super) isa: Isa,
    pub(super) line: &'a str,
    pub(super) ours: Result<Instruction, Error>,
    pub(super) theirs: &'a Assembled,
    /// Whether llvm-mc gives our bytes for our own spelling of the instruction.
    pub(super) confirmed: bool,
}

pub(super) fn in_assembling(case: &Case) -> Option<&'static str> {
    let has = |part: &str| case.line.contains(part);
    let sext_of_constant = has("sext(-")
        || tokens(case.line).iter().any(|it| {
            it.strip_prefix("sext(").is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        });
    match (case.ours, case.theirs) {
        (_, Err(reason)) if reason == CRASH => Some("llvm-mc crashes"),
        (Ok(_), Err(reason))
            if reason.starts_with("op_sel operand conflicts")
                && has("v_fmac_f16")
                && has("0,1]") =>
        {
            Some("llvm-mc refuses the op_sel that LLVM prints for v_fmac_f16")
        }
        (_, Ok(_)) if sext_of_constant => Some("llvm-mc drops sext() from a constant"),
        (Ok(_), Ok(_)) if has("noclamp") && case.confirmed => {
            Some("llvm-mc takes the long encoding for noclamp")
        }
        (Err(ours), Ok(theirs)) => {
            let culprit = &case.line[ours.span()];
            let means = case.isa.decode(&theirs.bytes).map(|it| it.to_string());
            let is_float =
                culprit.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
                    && (culprit.contains('.') || (culprit.contains('e') && !culprit.contains('x')));
            match ours.kind() {
                _ if means.as_ref() != Some(&theirs.text) => {
                    Some("llvm-mc emits bytes that do not mean what it echoes")
                }
                ErrorKind::OutOfRange | ErrorKind::WrongOperand if is_float => {
                    Some("llvm-mc cuts a float down to an integer field")
                }
                ErrorKind::OutOfRange if !tokens(&theirs.text).contains(&culprit) => {
                    Some("llvm-mc drops the part of a value that does not fit")
                }
                ErrorKind::WrongModifier if has("lit(") || has("lit64(") => {
                    Some("llvm-mc ignores lit() on an immediate")
                }
                _ => None,
            }
        }
        _ => None,
    }
}
