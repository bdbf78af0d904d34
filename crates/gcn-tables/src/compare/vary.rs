//! Makes varied words from LLVM's opcodes, and varied lines from LLVM's text.

use fastrand::Rng;

use crate::probe::Opcode;

/// Room for the longest instruction.
pub(super) type Word = [u8; 20];

const LITERALS: &[u32] = &[
    0,
    1,
    64,
    65,
    0x3c00,
    0x3f80,
    0xffff,
    0x1234,
    0x3c00_3c00,
    0x3f80_0000,
    0x3ff0_0000,
    0x8000_0000,
    0xffff_fff0,
    u32::MAX,
];

const OPERANDS: &str = "v1 v2 v127 v128 v255 v256 v1.l v2.h v200.h v[2:3] v[1:2] v[4:6] v[4:7] v[5:8] v[8:15] v[255:256] \
    [v2,v3] [v4,v9] [v1] [s2,s3] v[7] a1 acc2 a[2:3] a[4:7] a[0:15] s1 s2 s101 s102 s103 s105 s106 s[2:3] s[1:2] s[4:7] s[2:5] \
    s[8:15] s[100:103] ttmp1 ttmp13 ttmp[2:3] ttmp[4:7] vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 null off flat_scratch \
    flat_scratch_lo xnack_mask xnack_mask_hi tba tma_lo scc src_scc vccz src_execz lds_direct src_shared_base private_limit \
    src_pops_exiting_wave_id src_flat_scratch_base_lo src_flat_scratch_base_hi 0 1 -1 64 65 -16 -17 255 256 0x3c00 0x3f80 \
    0xffff 0xfff0 0x10000 -32768 -32769 0x3c003c00 0x3f800000 0x3ff00000 0x7fffffff 0x80000000 0xffffffff 0x100000000 \
    0x3ff0000000000000 0x4008000000000000 0x123456789a -0x80000000 0xfffff 0x100000 0.0 -0.0 0.5 -4.0 1.5 0.1 1e10 1e-7 1e40 \
    65520.0 0x1.8p1 0.15915494 0.15915494309189532 lit(1) lit(1.0) lit(-1) lit(0x1234) lit64(1) lit64(1.0) -v1 |v2| -|v3| \
    abs(v1) neg(v2) sext(v1) -s1 |s2| -v[2:3] -|s[2:3]| -v1.h neg(1) neg(1.0) |-2.0| -|1.5| abs(0x1234) sext(-1)";

const MODIFIERS: &str = "clamp noclamp mul:1 mul:2 div:2 mul:3 high gds glc slc dlc scc sc0 sc1 nt nv noglc tfe lwe lds d16 a16 \
    da r128 unorm offen idxen addr64 done compr vm row_en offset:0 offset:1 offset:-1 offset:2047 offset:2048 offset:4095 \
    offset:4096 offset:-4096 offset:65535 offset:0x7fffff offset:0x800000 offset0:3 offset1:256 offset:swizzle(SWAP,2) \
    op_sel:[1,0] op_sel:[0,1,0] op_sel:[0,0,1] op_sel:[0,0,0,1] op_sel_hi:[0,1] op_sel_hi:[1,0,1] neg_lo:[1,0,0] neg_lo:[0,0,1] \
    neg_hi:[0,1,0] neg:[1,0,1] cbsz:2 abid:3 blgp:4 byte_sel:2 index_key:1 bitop3:5 scale_sel:2 dst_sel:WORD_1 \
    dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:WORD_0 row_shl:1 row_shr:0 row_mirror wave_shl:1 row_bcast:31 row_share:3 \
    row_newbcast:3 row_xmask:2 quad_perm:[3,2,1,0] dpp8:[7,6,5,4,3,2,1,0] row_mask:3 bank_mask:16 bound_ctrl:0 fi:1 dmask:0 \
    dmask:3 dmask:15 dim:2D dim:SQ_RSRC_IMG_3D th:TH_LOAD_NT th:TH_LOAD_LU th:TH_LOAD_BYPASS th:TH_STORE_WB th:TH_STORE_NT_WB \
    th:TH_ATOMIC_RETURN th:TH_ATOMIC_CASCADE_RT th:TH_DEFAULT scope:SCOPE_CU scope:SCOPE_SYS scale_offset format:22 \
    format:[BUF_FMT_32_FLOAT] format:[BUF_NUM_FORMAT_SINT,BUF_DATA_FORMAT_16] wait_exp:2 matrix_a_reuse matrix_a_fmt:MATRIX_FMT_FP4";

/// Spellings that LLVM takes and never prints, and their near misses, one to a line.
pub(super) const SPELLINGS: &str = include_str!("spellings.s");

pub(super) fn random_word(rng: &mut Rng) -> Word {
    std::array::from_fn(|_| rng.u8(..))
}

/// The opcode with other operands and modifiers. At `wildness` 0 its registers are ordinary ones;
/// from 1 they are any, and from 2 some bits are flipped blindly.
pub(super) fn word(opcode: &Opcode, wildness: u32, rng: &mut Rng) -> Word {
    let mut word = random_word(rng);
    let length = opcode.bytes.len();
    word[..length].copy_from_slice(&opcode.bytes);
    if let (Some(tail), true) = (word.get_mut(length..length + 4), rng.bool()) {
        tail.copy_from_slice(&LITERALS[rng.usize(..LITERALS.len())].to_le_bytes());
    }
    let mut flip = |bit: u32| word[bit as usize / 8] ^= 1 << (bit % 8);
    for operand in opcode.operands.iter().filter(|operand| !operand.trials.is_empty()) {
        if operand.class.is_none() {
            let odds = if operand.trials.len() > 5 { 2 } else { 5 };
            let changes =
                operand.trials.iter().filter(|trial| trial.token.is_some() || wildness > 0);
            let skip = rng.u8(..4) == 0;
            changes
                .filter(|_| !skip && rng.u8(..odds) == 0)
                .flat_map(|trial| &trial.bits)
                .for_each(|&bit| flip(bit));
            continue;
        }
        let numbered = ["VGPR32", "AGPR32", "SGPR32"].iter().find_map(|label| operand.trial(label));
        let Some((numbered, &bit5)) = numbered.and_then(|it| Some((it, it.bits.first()?))) else {
            continue;
        };
        let other = &operand.trials[rng.usize(..operand.trials.len())];
        let is_source = operand.trial("zero").is_some();
        let mut number =
            rng.u32(..if numbered.label == "SGPR32" && !is_source { 128 } else { 256 });
        if wildness == 0 || rng.bool() {
            number &= if operand.class.as_ref().is_some_and(|class| class.bits > 32) {
                0x5c
            } else {
                0x5f
            };
        } else if is_source && rng.u8(..3) == 0 {
            number = 255;
        }
        if ["SGPR0", "AGPR0", "VGPR0H"].contains(&other.label.as_str()) || number == 255 {
            let other = operand.trial("SGPR0").filter(|_| number == 255).unwrap_or(other);
            other.bits.iter().for_each(|&bit| flip(bit));
        }
        (0..8)
            .filter(|bit| number >> bit & 1 == 1)
            .filter_map(|bit| (bit5 + bit).checked_sub(5))
            .for_each(&mut flip);
    }
    for _ in 1..wildness {
        flip(rng.u32(..8 * length as u32));
    }
    word
}

/// The opcode once for each of its bits, with that bit flipped.
pub(super) fn each_bit_flipped(opcode: &Opcode) -> impl Iterator<Item = Word> {
    (0..8 * opcode.bytes.len()).map(|bit| {
        let mut word: Word =
            std::array::from_fn(|at| opcode.bytes.get(at).copied().unwrap_or(0x41));
        word[bit / 8] ^= 1 << (bit % 8);
        word
    })
}

/// Cuts a line at the spaces and commas outside brackets.
pub(super) fn tokens(line: &str) -> Vec<&str> {
    let mut depth = 0;
    let cuts = |c: char| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth == 0 && matches!(c, ' ' | ',')
    };
    line.split(cuts).filter(|token| !token.is_empty()).collect()
}

/// Changes lines in one place.
pub(super) struct Editor {
    operands: Vec<&'static str>,
    modifiers: Vec<&'static str>,
}

impl Editor {
    pub(super) fn new() -> Self {
        let words = |list: &'static str| list.split_whitespace().collect();
        Self { operands: words(OPERANDS), modifiers: words(MODIFIERS) }
    }

    pub(super) fn edit(&self, line: &str, rng: &mut Rng) -> String {
        let mut tokens = tokens(line);
        let mnemonic = tokens.remove(0);
        let is_modifier = |token: &str| self.is_modifier(mnemonic, token);
        let operands = tokens.iter().take_while(|token| !is_modifier(token)).count();
        match rng.u8(..10) {
            0 => {}
            1 if !tokens.is_empty() => _ = tokens.remove(rng.usize(..tokens.len())),
            2..=6 if operands > 0 => {
                tokens[rng.usize(..operands)] = self.operands[rng.usize(..self.operands.len())];
            }
            _ => {
                let new = self.modifiers[rng.usize(..self.modifiers.len())];
                match tokens[operands..]
                    .iter()
                    .position(|it| it.split(':').next() == new.split(':').next())
                {
                    Some(same) => tokens[operands + same] = new,
                    None => tokens.insert(rng.usize(operands..=tokens.len()), new),
                }
            }
        }
        self.join(
            if rng.bool() { mnemonic } else { crate::generate::strip_suffix(mnemonic) },
            &tokens,
        )
    }

    /// The line with each of its operands replaced by each other operand in turn.
    pub(super) fn sweep(&self, line: &str) -> Vec<String> {
        let mut tokens = tokens(line);
        let mnemonic = crate::generate::strip_suffix(tokens.remove(0));
        let count = tokens
            .iter()
            .take_while(|token| !self.is_modifier(mnemonic, token) && **token != "::")
            .count();
        let replace = |at: usize, operand| {
            self.join(mnemonic, &[&tokens[..at], &[operand], &tokens[at + 1..]].concat())
        };
        (0..count)
            .flat_map(|at| self.operands.iter().map(move |&operand| replace(at, operand)))
            .collect()
    }

    fn is_modifier(&self, mnemonic: &str, token: &str) -> bool {
        match token.split_once(':') {
            Some((name, _)) => !name.is_empty() && !name.contains('['),
            None if token == "scc" => !matches!(&mnemonic[..2], "s_" | "v_"),
            None => self.modifiers.contains(&token),
        }
    }

    /// The commas keep `v1 -1` from being one expression.
    fn join(&self, mnemonic: &str, tokens: &[&str]) -> String {
        let (mut line, mut previous) = (mnemonic.to_owned(), "::");
        for &token in tokens {
            let is_first =
                previous == "::" || previous.starts_with("v_dual") || previous.starts_with("mrt");
            let is_counter =
                token.ends_with(')') && previous.ends_with(')') && mnemonic.starts_with("s_");
            let is_joint = token == "::" || token == "|" || previous == "|";
            line += if is_first || is_counter || is_joint || self.is_modifier(mnemonic, token) {
                " "
            } else {
                ", "
            };
            line += token;
            previous = token;
        }
        line
    }
}
