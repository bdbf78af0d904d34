//! The one list of the places where `gcn-asm` parts from LLVM on purpose. `docs/gcn-asm.md` gives
//! the reasons.

use gcn_asm::{Error, ErrorKind, Instruction, Isa};

use super::vary::tokens;
use crate::llvm::{Assembled, CRASH, Listed};

pub(super) const NOTED: &str = "LLVM prints a note in place of an invalid operand";

const DUAL_LDS_DIRECT: &str = "llvm-mc takes src_lds_direct in a dual instruction";
const CUTS_A_FLOAT: &str = "llvm-mc cuts a float down to an integer field";

const LAST_TRAP_TRIPLE: &str = "ttmp[12:14]";
const NO_LAST_TRAP_TRIPLE: &str = "LLVM lacks ttmp[12:14]";

fn is_number(token: &str) -> bool {
    token.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit())
}

fn is_float(token: &str) -> bool {
    is_number(token) && (token.contains('.') || (token.contains('e') && !token.contains('x')))
}

/// Why a word decodes only with us.
pub(super) fn in_decoding(ours: &Listed) -> Option<&'static str> {
    ours.text.contains(LAST_TRAP_TRIPLE).then_some(NO_LAST_TRAP_TRIPLE)
}

pub(super) fn has_note(text: &str) -> bool {
    text.contains("/*") || text.contains("invalid") || text.contains("Invalid")
}

/// Why a word prints otherwise, given what llvm-mc makes of each text.
pub(super) fn in_printing(
    theirs: &Listed,
    ours: Option<&Listed>,
    of_theirs: &Assembled,
    of_ours: &Assembled,
) -> Option<&'static str> {
    let has = |part: &str| theirs.text.contains(part);
    let returns = of_theirs.as_ref().is_ok_and(|listed| listed.bytes == theirs.bytes);
    Some(match ours {
        None if has("::") && has("lds_direct") => DUAL_LDS_DIRECT,
        _ if returns => return None,
        None => "LLVM decodes a word that its own text does not give back",
        Some(ours) if ours.bytes != theirs.bytes => return None,
        Some(_) if ["fmaak", "fmamk", "madak", "madmk"].into_iter().any(has) => {
            "LLVM misprints the constant of v_fmaak and its kin"
        }
        Some(ours) if ours.text.contains("neg(lit(") => {
            "LLVM prints a negated lit() that it cannot read"
        }
        Some(ours) if ours.text.contains("TH_ATOMIC_0x") => {
            "LLVM drops the return bit from a cascading hint"
        }
        Some(_) if has("image_") && of_theirs.is_err() => {
            "LLVM prints an image with widths that its modifiers contradict"
        }
        Some(_) if has("_dpp") && of_ours.is_ok() && of_ours != of_theirs => {
            "LLVM misprints a DPP instruction"
        }
        Some(_) => return None,
    })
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
        (Ok(_), Err(reason)) if reason.starts_with("scope and th") && has("NT_RETURN") => {
            Some("llvm-mc takes TH_ATOMIC_NT_RETURN for the bypass of a load")
        }
        (Ok(_), Err(reason))
            if reason.starts_with("invalid operand")
                && has("_f64")
                && (has("|0x") || has("neg(0x") || has("abs(0x")) =>
        {
            Some("llvm-mc refuses the modifiers that LLVM prints on a double's literal")
        }
        (Ok(_), Err(_))
            if case.confirmed
                && has("op_sel")
                && !has(".l")
                && !has(".h")
                && case.ours.is_ok_and(|it| {
                    [".l", ".h"].iter().any(|half| it.to_string().contains(half))
                }) =>
        {
            Some("llvm-mc lacks op_sel on some plain 16-bit registers")
        }
        _ if case.isa.processor().name().starts_with("gfx125") && has("v_dual_dot2acc") => {
            Some("llvm-mc checks the wrong banks of v_dual_dot2acc on gfx125x")
        }
        (_, Ok(_)) if has("::") && has("lds_direct") => Some(DUAL_LDS_DIRECT),
        (_, Ok(theirs))
            if (has("|lit(") || has("abs(lit("))
                && theirs.text.matches("lit(").count() < case.line.matches("lit(").count() =>
        {
            Some("llvm-mc drops lit() inside |...|")
        }
        (Ok(ours), Ok(theirs)) if has("lit(") && theirs.bytes.len() == ours.size() + 4 => {
            Some("llvm-mc widens lit() to 64 bits on gfx125x")
        }
        (Ok(_), Ok(_))
            if has("s_setreg_imm32") && tokens(case.line).last().is_some_and(|it| is_float(it)) =>
        {
            Some(CUTS_A_FLOAT)
        }
        (Ok(_), Err(reason))
            if reason.starts_with("failed parsing") && has("lit(") && has("v_pk_fmac_f16") =>
        {
            Some("llvm-mc refuses the lit() that LLVM prints for v_pk_fmac_f16")
        }
        (Ok(_), Err(reason))
            if reason.starts_with("not a valid")
                && has("_cvt_")
                && (has("sext(") || has("mul:") || has("div:"))
                && case.ours.is_ok_and(|it| it.to_string().contains("8_sdwa")) =>
        {
            Some("llvm-mc refuses the modifiers that LLVM prints for SDWA from 8-bit floats")
        }
        (Ok(_), Err(reason))
            if reason.starts_with("invalid operand")
                && has("0.15915494")
                && (has("_i16") || has("_u16") || has("_b16")) =>
        {
            Some("llvm-mc refuses the inline 1/2π for a 16-bit integer where no literal fits")
        }
        (Ok(_), Err(reason))
            if reason.starts_with("invalid operand")
                && has("bf16")
                && (has("0x3f80") || tokens(case.line).into_iter().any(is_float)) =>
        {
            Some("llvm-mc checks some bf16 constants as if they were f16")
        }
        (Ok(_), Err(_)) if has(LAST_TRAP_TRIPLE) => Some(NO_LAST_TRAP_TRIPLE),
        (_, Ok(_)) if sext_of_constant => Some("llvm-mc drops sext() from a constant"),
        (Ok(_), Ok(_)) if has("noclamp") && case.confirmed => {
            Some("llvm-mc takes the long encoding for noclamp")
        }
        (Err(ours), Ok(theirs)) => {
            let culprit = &case.line[ours.span()];
            let means = case.isa.decode(&theirs.bytes).map(|it| it.to_string());
            match ours.kind() {
                _ if means.as_ref() != Some(&theirs.text) => {
                    Some("llvm-mc emits bytes that do not mean what it echoes")
                }
                ErrorKind::OutOfRange | ErrorKind::WrongOperand if is_float(culprit) => {
                    Some(CUTS_A_FLOAT)
                }
                ErrorKind::OutOfRange if !tokens(&theirs.text).contains(&culprit) => {
                    Some("llvm-mc drops the part of a value that does not fit")
                }
                ErrorKind::WrongOperand if has("barrier") && !theirs.text.contains(culprit) => {
                    Some("llvm-mc takes a register for the number of a barrier")
                }
                ErrorKind::WrongModifier | ErrorKind::LiteralNotAllowed
                    if (has("::") || has("v_pk_fmac_f16"))
                        && is_number(culprit)
                        && [format!("({culprit})"), format!("|{culprit}|")]
                            .iter()
                            .any(|it| has(it)) =>
                {
                    Some("llvm-mc folds a modifier into a constant where the operand has none")
                }
                ErrorKind::Conflict if has("compr") => {
                    Some("llvm-mc ignores the second register of a compressed pair")
                }
                ErrorKind::Restricted(rule)
                    if rule.contains("data of the atomic") && has("tfe") =>
                {
                    Some("llvm-mc counts the tfe of an image atomic as its data")
                }
                ErrorKind::Restricted(rule)
                    if rule.contains("overlap the result") && has("f8f6f4") =>
                {
                    Some("llvm-mc does not check that an f8f6f4 matrix overlaps its result in part")
                }
                ErrorKind::WrongModifier if has("noclamp") || has("noglc") => {
                    Some("llvm-mc takes noclamp or noglc where there is no such bit")
                }
                ErrorKind::WrongModifier | ErrorKind::WrongOperand
                    if has("lit(") || has("lit64(") =>
                {
                    Some("llvm-mc ignores lit() on an immediate")
                }
                _ => None,
            }
        }
        _ => None,
    }
}
