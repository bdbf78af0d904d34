//! The facts about an opcode that are not in its operands.

use super::encoding::Encoding::*;
use super::form::Subject;

/// LLVM's flag for dot products.
const DOT: u64 = 1 << 55;

/// The variant of `gcn_asm::Class`.
pub(super) fn class(subject: &Subject) -> &'static str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| subject.mnemonic.starts_with(it));
    match subject.encoding {
        _ if starts(&["s_cbranch", "s_subvector_loop"]) => "ConditionalBranch",
        _ if starts(&["s_branch", "s_setpc", "s_set_pc", "s_add_pc", "s_rfe"]) => "Branch",
        _ if starts(&["s_call", "s_swappc", "s_swap_pc"]) => "Call",
        _ if starts(&["s_endpgm"]) => "End",
        _ if starts(&["s_wait", "s_delay_alu", "s_nop", "s_sleep"]) => "Wait",
        _ if starts(&["s_barrier"]) => "Barrier",
        _ if starts(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) => "Matrix",
        _ if starts(&["v_interp"]) => "Interpolation",
        Sopp => "Control",
        Sop1 | Sop2 | Sopc | Sopk => "ScalarAlu",
        Smem => "ScalarMemory",
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd | Vopd3 | Vintrp | Vinterp => "VectorAlu",
        Ds | Ldsdir => "DataShare",
        Mubuf | Mtbuf | Vbuffer | Flat => "VectorMemory",
        Mimg | Vimage | Vsample => "Image",
        Exp => "Export",
    }
}

/// The constants of `gcn_asm`'s `form::traits` that hold for it.
pub(super) fn traits(
    subject: &Subject,
    operands: &[String],
    modifiers: &[String],
) -> Vec<&'static str> {
    let name = subject.mnemonic;
    let has = |part| name.contains(part);
    let dual = matches!(subject.encoding, Vopd | Vopd3);
    let uses = |list: &[String], register| list.iter().any(|it| it.starts_with(register));
    let (reads, writes) = (&subject.opcode.reads, &subject.opcode.writes);
    let slots = || operands.iter().chain(modifiers);
    let irregular = ["Address", "sized_by", "Dpp", "Sel,", "Unused", "Export", "Interp"];
    let irregular =
        slots().any(|slot| irregular.iter().any(|it| slot.contains(it) && !slot.contains("OpSel")));
    let reads_vcc =
        if dual { subject.encoding == Vopd && has("cndmask") } else { uses(reads, "VCC") };
    // From gfx9 `m0` no longer bounds the local data share, though LLVM's opcodes still list it.
    let addressed_by_m0 = ["gws", "addtid", "append", "consume", "ordered"].into_iter().any(has);
    let unbounded = subject.encoding == Ds && subject.major >= 9 && !addressed_by_m0;
    let traits = [
        ("READS_VCC", reads_vcc),
        ("READS_EXEC", uses(reads, "EXEC")),
        ("READS_SCC", uses(reads, "SCC")),
        ("READS_M0", uses(reads, "M0") && !unbounded),
        ("WRITES_VCC", uses(writes, "VCC")),
        ("WRITES_EXEC", uses(writes, "EXEC")),
        ("WRITES_SCC", uses(writes, "SCC")),
        ("WRITES_M0", uses(writes, "M0")),
        ("IRREGULAR", irregular || dual),
        ("REVERSED", name.starts_with("v_") && (has("rev_") && !has("bfrev"))),
        ("WIDE_SHIFT", ["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"].contains(&name)),
        ("DOT", subject.opcode.flags & DOT != 0 && !dual),
        (
            "WIDE_DPP",
            subject.is_dpp()
                && !subject
                    .opcode
                    .tokens
                    .iter()
                    .any(|it| it.starts_with("quad_perm") || it.starts_with("dpp8")),
        ),
        ("STRAY_SPACE", (subject.encoding == Mimg && operands.len() == 4) || name == "tensor_stop"),
        ("GATHER", has("gather4") || (has("msaa") && subject.major >= 11)),
    ];
    traits.into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect()
}
