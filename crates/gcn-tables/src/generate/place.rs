//! Describes an operand that holds a register or a constant.

use std::fmt::Write;

use anyhow::{Context, Result, bail};

use super::encoding::Encoding;
use super::form::{Subject, run};
use crate::probe::{Class, Operand};

/// LLVM 22's operand types that are not constants of some width.
pub(super) const BRANCH: u32 = 4;
pub(super) const BARRIER: u32 = 37;
const SOURCE_MODIFIERS: u32 = 45;
const SDWA_COMPARE_RESULT: u32 = 46;

/// The type of constant that an operand type takes, and in which ways.
pub(super) fn constants(kind: u32) -> Result<Option<(&'static str, &'static str)>> {
    const ANY: &[&str] = &[
        "I32", "I64", "I16", "F32", "F64", "Bf16", "F16", "Bf16x2", "F16x2", "F16Splat", "I16x2",
        "F16x2", "I32x2", "I32x2",
    ];
    const INLINE: &[&str] =
        &["I16", "I32", "I64", "Bf16", "F16", "F32", "F64", "I16x2", "Bf16x2", "F16x2", "I32"];
    let index = kind as usize;
    Ok(Some(match kind {
        0..=2 | BRANCH | SOURCE_MODIFIERS | SDWA_COMPARE_RESULT => return Ok(None),
        24 => ("F16x2", "LITERAL"),
        13..=26 => (ANY[index - 13], "INLINE | LITERAL"),
        27..=BARRIER => (INLINE[index - 27], "INLINE"),
        38..=40 => (["F32", "F16", "F64"][index - 38], "LITERAL"),
        41..=43 => (["I32", "F32", "F64"][index - 41], "INLINE"),
        _ => bail!("unknown operand type {kind}"),
    }))
}

/// The kinds of register in a class, as the tables spell them.
fn registers(class: &Class, eight_bits: bool) -> Vec<&'static str> {
    let vector = class.has("VGPR0") || class.has("AGPR0");
    let kinds = [
        ("VGPR", class.has("VGPR0")),
        ("AGPR", class.has("AGPR0")),
        ("EVEN", vector && !class.has("VGPR1") && !class.has("AGPR1")),
        ("LOW", class.has("VGPR0") && !class.has("VGPR128")),
        ("SGPR", class.has("SGPR0")),
        ("PAIRS", class.has_prefix("VCC")),
        ("M0", class.has("M0")),
        ("EXEC", class.has("EXEC") || class.has("EXEC_LO")),
        ("EXEC_HI", class.has("EXEC_HI")),
        ("NULL", class.has_prefix("SGPR_NULL")),
        ("STATUS", eight_bits && class.has("SRC_SCC")),
        ("APERTURE", eight_bits && class.has_prefix("SRC_SHARED_BASE")),
        ("SCRATCH_BASE", eight_bits && class.has_prefix("SRC_FLAT_SCRATCH_BASE")),
        ("LDS_DIRECT", class.has("LDS_DIRECT")),
    ];
    kinds.into_iter().filter_map(|(name, present)| present.then_some(name)).collect()
}

/// An operand's description as the tables spell it.
pub(super) struct Place {
    /// The token of the text that shows it.
    pub(super) token: usize,
    pub(super) text: String,
    /// The bits that it owns.
    pub(super) bits: u128,
}

impl Subject<'_> {
    /// `None` for an operand that the text does not show.
    pub(super) fn place(&self, index: usize) -> Result<Option<Place>> {
        let operand = &self.opcode.operands[index];
        let Some(class) = &operand.class else { return Ok(None) };
        let numbered = ["VGPR32", "AGPR32", "SGPR32"].iter().find_map(|label| operand.trial(label));
        let Some(numbered) = numbered else { return Ok(None) };
        let Some((token, _)) = numbered.token else { return Ok(None) };
        let changed = |label| operand.trial(label).map_or(&[][..], |trial| &trial.bits);
        // Register 32 sets bit 5 of the number, wherever the field starts.
        let origin = *numbered.bits.first().context("a register with no bits")? as i32 - 5;
        let touches = |label, bit| changed(label).contains(&((origin + bit) as u32));

        let vector = class.has("VGPR0") || class.has("AGPR0");
        let constants = constants(operand.kind)?;
        let to_scalar = if class.has("SGPR0") { "SGPR0" } else { "zero" };
        // The result of a comparison, or the lanes that a carry or a selection reads.
        let lane_mask = self.encoding == Encoding::Vop3
            && !vector
            && constants.is_none()
            && (origin == 50 || (origin == 0 && self.mnemonic.starts_with("v_cmp")));
        let lane_mask = lane_mask || (self.encoding == Encoding::Vopd3 && !vector);
        let mut select = changed("AGPR0").first().copied();
        let (mut coding, mut low, mut width) = ("scalar", origin, 7);
        if operand.kind == SDWA_COMPARE_RESULT {
            (coding, select) = ("sdwa_result", Some(47));
        } else if vector && self.is_sdwa() && class.has("SGPR0") && !changed("SGPR0").is_empty() {
            (coding, width, select) = ("sdwa_source", 8, Some(changed("SGPR0")[0]));
        } else if vector && touches(to_scalar, 8) && !self.is_sdwa() {
            (coding, width) = ("source", 9);
        } else if self.encoding == Encoding::Vopd && origin == 48 {
            (coding, low) = ("second_result", 49);
        } else if vector {
            (coding, width) = ("vector", 8);
        } else if lane_mask
            || ["zero", "SRC_SCC", "SRC_SHARED_BASE"].iter().any(|label| touches(label, 7))
        {
            width = 8;
        } else {
            let dropped = match (self.encoding, origin) {
                (Encoding::Smem, -1 | 8) => 1,
                (Encoding::Mubuf | Encoding::Mtbuf | Encoding::Mimg, 46 | 51 | 56) => 2,
                _ => 0,
            };
            (low, width) = (origin + dropped, 7 - dropped);
        }

        let eight_bits = width >= 8 && coding != "vector";
        let mut accepts = registers(class, eight_bits);
        if coding == "vector" {
            accepts.retain(|kind| ["VGPR", "AGPR", "EVEN", "LOW"].contains(kind));
        }
        if self.is_sdwa() || self.major >= 11 || self.target.processor.has_unified_agprs() {
            accepts.retain(|&kind| kind != "LDS_DIRECT");
        }
        let mut constants = constants.filter(|_| eight_bits);
        if lane_mask {
            // Whatever the class says, the assembler takes any scalar register here.
            accepts = vec![if class.bits == 64 { "SCALAR64" } else { "SCALAR32" }, "HARDWARE"];
        } else if constants.is_some() && class.bits == 64 && class.has("SGPR0") {
            // `src_scc` and its kin are in no class of pairs, yet serve as 64-bit sources.
            accepts.retain(|kind| !["APERTURE", "SCRATCH_BASE"].contains(kind));
            accepts.push("HARDWARE");
        }
        // Only a source takes the 64-bit apertures in place of a single register.
        if constants.is_none() && class.bits == 32 {
            accepts.retain(|&kind| kind != "APERTURE");
        }
        // These classes have no `null` of their own, but LLVM takes it.
        if matches!(class.bits, 96 | 512) && class.has("SGPR0") {
            accepts.push("NULL");
        }
        // Not every class of a processor that aligns its tuples says so.
        let aligns = self.target.processor.has_unified_agprs() || self.target.processor.is_gfx125();
        let exempt = self.mnemonic.contains("b96") && self.mnemonic.contains("_tr");
        if vector && class.bits > 32 && aligns && !exempt && !accepts.contains(&"EVEN") {
            accepts.push("EVEN");
        }
        if self.mnemonic.contains("_mix") {
            constants = constants.map(|(kind, _)| (kind, "INLINE | LITERAL"));
        }
        let long = self.opcode.bytes.len() > 4;
        let takes_literal =
            !long || (self.major >= 10 && !self.is_sdwa() && !self.is_dpp()) || self.has_constant();
        accepts.extend(constants.map(|(_, ways)| if takes_literal { ways } else { "INLINE" }));
        let accepts =
            accepts.join(" | ").replace("SGPR | PAIRS | M0 | EXEC | EXEC_HI | NULL", "SCALAR32");
        let accepts = accepts.replace("SGPR | PAIRS | EXEC | NULL", "SCALAR64");
        let accepts = accepts.replace("STATUS | APERTURE | SCRATCH_BASE", "HARDWARE");

        // Where a lone register must be even, LLVM gives it the class of a pair.
        let printed = &self.opcode.tokens[token];
        let dwords = if printed == "v0" || printed == "a0" { 1 } else { class.bits.div_ceil(32) };
        let mut text = format!("{coding}(Field({low}, {width}), {dwords}, {accepts})");
        let mut bits = run(low as u32, width as u32);
        if let Some((kind, _)) = constants {
            write!(text, ".of({kind})")?;
        }
        // Some results take their half from `op_sel` alone.
        let by_op_sel = (printed.ends_with(".l") && index == 0).then_some(14);
        let half = changed("VGPR0H").first().copied().or(by_op_sel);
        let modifiers = index.checked_sub(1).map(|before| &self.opcode.operands[before]);
        let modifier = |mark| modifiers.and_then(|it| source_modifier(it, token, mark));
        let extras = [
            ("select", select),
            ("half", half),
            ("neg", modifier("-")),
            ("abs", modifier("|")),
            ("sext", modifier("sext(")),
        ];
        for (name, bit) in extras {
            if let Some(bit) = bit {
                write!(text, ".{name}({bit})")?;
                bits |= 1 << bit;
            }
        }
        if self.mnemonic.ends_with("f8f6f4") && matches!(token, 2 | 3) {
            let keys =
                if self.major == 9 { ["Cbsz", "Blgp"] } else { ["MatrixAFmt", "MatrixBFmt"] };
            write!(text, ".sized_by({})", keys[token - 2])?;
        }
        let tied = self.opcode.operands.iter().any(|other| other.tied_to == Some(index));
        // LLVM ties a DPP result to its old value only to keep the lanes that are masked off.
        let accumulates =
            !self.is_dpp() || self.mnemonic.contains("mac_") || self.mnemonic.contains("c_f32");
        if index < self.opcode.outputs {
            text += if tied && accumulates { ".updated()" } else { ".written()" };
        } else if token == 1 && self.mnemonic.starts_with("v_movrel") {
            // LLVM lists an indexed result among the inputs.
            text += ".written()";
        } else if operand.tied_to.is_some() {
            text += ".updated()";
        }
        Ok(Some(Place { token, text, bits }))
    }
}

/// The bit that puts `mark` in front of a token.
fn source_modifier(operand: &Operand, token: usize, mark: &str) -> Option<u32> {
    let marks = |(at, text): &(usize, String)| *at == token && text.starts_with(mark);
    let trial = operand.trials.iter().find(|trial| trial.token.as_ref().is_some_and(marks))?;
    trial.bits.first().copied().filter(|_| operand.kind == SOURCE_MODIFIERS)
}
