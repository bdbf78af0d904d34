//! The one list of the places where `gcn-asm` parts from LLVM on purpose. `docs/gcn-asm.md` gives
//! the reasons.

use gcn_asm::{Error, ErrorKind, Instruction, Isa};

use super::vary::tokens;
use crate::llvm::{Assembled, CRASH, Listed};

pub(super) const NOTED: &str = "LLVM prints a note in place of an invalid operand";

const DUAL_LDS_DIRECT: &str = "llvm-mc takes src_lds_direct in a dual instruction";
const AMBIGUOUS_SCC: &str = "scc is both a register and a cache policy";
const ANOTHER_SPELLING: &str =
    "llvm-mc refuses one spelling of a constant that the operand can hold";
const FOLDS_A_MODIFIER: &str =
    "llvm-mc folds a modifier into a constant where the operand has none";
const DROPS_SEXT: &str = "llvm-mc drops or refuses sext() where only SDWA has it";
const NO_SUCH_BIT: &str = "llvm-mc takes noclamp or noglc for an encoding that has no such bit";
pub(super) const OLDER_LLVM: &str =
    "LLVM 19 differs for gfx940 or gfx941, and LLVM 22 for gfx942 decides";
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
        Some(_) if has("f8f6f4") && of_theirs.is_err() => {
            "LLVM narrows neither matrix when one has an unknown format"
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

impl Case<'_> {
    fn has(&self, part: &str) -> bool {
        self.line.contains(part)
    }

    fn has_any(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.has(part))
    }

    fn extends_a_constant(&self) -> bool {
        tokens(self.line).iter().any(|token| token.strip_prefix("sext(").is_some_and(is_number))
    }

    /// Why the two disagree, if that is known.
    pub(super) fn reason(&self) -> Option<&'static str> {
        let on_gfx125 = self.isa.processor().is_gfx125();
        match (self.ours, self.theirs) {
            (_, Err(reason)) if reason == CRASH => Some(CRASH),
            _ if on_gfx125 && self.has("v_dual_dot2acc") => {
                Some("llvm-mc checks the wrong banks of v_dual_dot2acc on gfx125x")
            }
            _ if self.extends_a_constant() => Some(DROPS_SEXT),
            (_, Ok(theirs))
                if self.has_any(&["|lit(", "abs(lit("])
                    && theirs.text.matches("lit(").count() < self.line.matches("lit(").count() =>
            {
                Some("llvm-mc drops lit() inside |...|")
            }
            (Ok(ours), Ok(theirs)) => self.other_bytes(ours, theirs, on_gfx125),
            (Ok(ours), Err(reason)) => self.only_llvm_refuses(ours, reason),
            (Err(ours), Ok(theirs)) => self.only_we_refuse(ours, theirs),
            (Err(_), Err(_)) => None,
        }
    }

    fn other_bytes(
        &self,
        ours: Instruction,
        theirs: &Listed,
        on_gfx125: bool,
    ) -> Option<&'static str> {
        Some(match () {
            () if on_gfx125 && self.has("lit(") && theirs.bytes.len() == ours.size() + 4 => {
                "llvm-mc widens lit() to 64 bits on gfx125x"
            }
            () if self.has("s_setreg_imm32") && tokens(self.line).pop().is_some_and(is_float) => {
                CUTS_A_FLOAT
            }
            () if self.has("noclamp") && self.confirmed => NO_SUCH_BIT,
            () => return None,
        })
    }

    fn only_llvm_refuses(&self, ours: Instruction, reason: &str) -> Option<&'static str> {
        let text = ours.to_string();
        let says = |starts: &[&str]| starts.iter().any(|start| reason.starts_with(start));
        let is_invalid = says(&["invalid operand for", "literal operands"]);
        let is_unreadable = says(&["failed parsing", "not a valid"]);
        let adds_halves =
            !self.has_any(&[".l", ".h"]) && (text.contains(".l") || text.contains(".h"));
        let prints_it =
            (says(&["op_sel operand conflicts"]) && self.has("v_fmac_f16") && self.has("0,1]"))
                || (says(&["scope and th"]) && self.has("TH_ATOMIC_NT_RETURN"))
                || (is_invalid && self.has("_f64") && self.has_any(&["|0x", "neg(0x", "abs(0x"]))
                || (is_unreadable
                    && self.has("lit")
                    && self.has_any(&["v_pk_fmac_f16", "v_dot2c", "v_dot2acc"]))
                || (is_unreadable
                    && text.contains("8_sdwa")
                    && self.has("_cvt_")
                    && self.has_any(&["sext(", "mul:", "div:"]));
        let is_16_bit_integer =
            self.has_any(&["_i16", "_u16", "_b16", "ldexp_f16", "class_f16", "v_align"]);
        Some(match () {
            () if prints_it => "llvm-mc refuses a valid modifier that LLVM itself prints",
            () if self.has(LAST_TRAP_TRIPLE) => NO_LAST_TRAP_TRIPLE,
            () if says(&["scc modifier"]) && self.line.starts_with("s_") => AMBIGUOUS_SCC,
            () if is_invalid && self.has("0.15915494") && is_16_bit_integer => ANOTHER_SPELLING,
            () if is_invalid && self.has("bf16") && tokens(self.line).into_iter().any(is_float) => {
                ANOTHER_SPELLING
            }
            // It chooses the short encoding by folding, and then finds that the result does not fit.
            () if is_invalid && self.has("::") && self.has("neg(-") && ours.size() == 12 => {
                FOLDS_A_MODIFIER
            }
            () if !self.confirmed => return None,
            () if is_invalid && self.line.matches(" 0x").count() > text.matches(" 0x").count() => {
                ANOTHER_SPELLING
            }
            () if is_unreadable
                && self.has("v_cmp")
                && !self.has("vcc")
                && self.has_any(&["neg(", "abs(", "|", "lit("])
                && !text.contains("dpp")
                && text.contains("_e32") =>
            {
                ANOTHER_SPELLING
            }
            () if self.has("op_sel") && adds_halves => {
                "llvm-mc lacks op_sel on some plain 16-bit registers"
            }
            () => return None,
        })
    }

    fn only_we_refuse(&self, ours: Error, theirs: &Listed) -> Option<&'static str> {
        use ErrorKind::*;
        let culprit = &self.line[ours.span()];
        let is_modified = self.has_any(&[&format!("({culprit})"), &format!("|{culprit}|")]);
        let meaning = self.isa.decode(&theirs.bytes).map(|it| it.to_string());
        Some(match ours.kind() {
            _ if self.has("::") && self.has("lds_direct") => DUAL_LDS_DIRECT,
            _ if meaning.as_ref() != Some(&theirs.text) => {
                "llvm-mc emits bytes that do not mean what it echoes"
            }
            _ if culprit == "scc" && theirs.text.contains("src_scc") => AMBIGUOUS_SCC,
            OutOfRange | WrongOperand if is_float(culprit) => CUTS_A_FLOAT,
            OutOfRange if !tokens(&theirs.text).contains(&culprit) => {
                "llvm-mc drops the part of a value that does not fit"
            }
            WrongOperand if self.has("barrier") && !theirs.text.contains(culprit) => {
                "llvm-mc takes a register for the number of a barrier"
            }
            WrongModifier if self.has("sext(") && !theirs.text.contains("sext(") => DROPS_SEXT,
            WrongModifier | LiteralNotAllowed
                if self.has_any(&["::", "v_pk_fmac_f16"])
                    && is_number(culprit)
                    && is_modified
                    && !self.has("lit(") =>
            {
                FOLDS_A_MODIFIER
            }
            WrongModifier
                if self.has("v_pk_fmac_f16")
                    && culprit.starts_with("op_sel")
                    && !theirs.text.contains("op_sel") =>
            {
                "llvm-mc drops op_sel from v_pk_fmac_f16"
            }
            WrongModifier if self.has("v_pk_fmac_f16_sdwa") && !theirs.text.contains('|') => {
                "llvm-mc drops source modifiers from the SDWA form of v_pk_fmac_f16"
            }
            UnknownName("message" | "operation") if !theirs.text.contains(culprit) => {
                "llvm-mc takes the names of messages that gfx11 dropped"
            }
            WrongModifier if matches!(culprit, "noclamp" | "noglc") => NO_SUCH_BIT,
            WrongModifier | WrongOperand
                if self.has_any(&["lit(", "lit64("]) && is_number(culprit) =>
            {
                "llvm-mc ignores lit() on an immediate"
            }
            Conflict if self.has("compr") => {
                "llvm-mc ignores the second register of a compressed pair"
            }
            Restricted(rule) if rule.contains("data of the atomic") && self.has("tfe") => {
                "llvm-mc counts the tfe of an image atomic as its data"
            }
            Restricted(rule) if rule.contains("overlap the result") && self.has("f8f6f4") => {
                "llvm-mc lets an f8f6f4 matrix overlap its result in part"
            }
            _ => return None,
        })
    }
}
