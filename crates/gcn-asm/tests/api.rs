//! The typed view, the errors and the hooks. The bytes and texts here are those of LLVM 22.

use gcn_asm::{
    Access, Class, Constant, Encoding, Error, ErrorKind, Evaluated, Evaluator, Fixup, FixupKind,
    Instruction, Isa, Numbers, Operand, SourceModifiers, Text, VgprBanks,
};
use gfx_target::Processor;

fn isa(name: &str) -> Isa {
    Processor::from_name(name).and_then(Isa::new).unwrap()
}

fn decode(isa: Isa, words: &[u32]) -> Instruction {
    isa.decode(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap()
}

fn registers(name: &str, text: &str) -> Vec<(String, Access)> {
    let instruction = isa(name).parse(text).unwrap();
    let explicit = instruction.operands().filter_map(|operand| match operand {
        Operand::Register { register, access, .. } => Some((register, access)),
        _ => None,
    });
    explicit
        .chain(instruction.implicit_registers())
        .map(|(register, access)| (register.to_string(), access))
        .collect()
}

#[test]
fn a_processor_newer_than_the_tables_has_no_instruction_set() {
    assert_eq!(Processor::from_name("gfx1310").map(Isa::new), Some(None));
    assert_eq!(isa("gfx941").processor().name(), "gfx941");
}

#[test]
fn the_wave_size_changes_lane_masks_where_there_is_a_choice() {
    let compare = [0x7d94_0300];
    assert_eq!(
        decode(isa("gfx900").with_wave64(false), &compare).to_string(),
        "v_cmp_eq_u32_e32 vcc, v0, v1"
    );
    let compare = [0x7c94_0300];
    assert_eq!(decode(isa("gfx1100"), &compare).to_string(), "v_cmp_eq_u32_e32 vcc_lo, v0, v1");
    assert_eq!(
        decode(isa("gfx1100").with_wave64(true), &compare).to_string(),
        "v_cmp_eq_u32_e32 vcc, v0, v1"
    );
    assert!(!isa("gfx1250").with_wave64(true).is_wave64());
}

#[test]
fn operands_say_what_is_read_and_written() {
    use Access::*;
    let check = |name, text, expected: &[(&str, Access)]| {
        let expected: Vec<_> =
            expected.iter().map(|&(name, access)| (name.to_owned(), access)).collect();
        assert_eq!(registers(name, text), expected, "{text}");
    };
    check(
        "gfx942",
        "v_fmac_f32 v1, s2, v3",
        &[("v1", ReadWrite), ("s2", Read), ("v3", Read), ("exec", Read)],
    );
    check("gfx942", "s_addc_u32 s0, s1, 4", &[("s0", Write), ("s1", Read), ("src_scc", ReadWrite)]);
    check("gfx942", "ds_write_b64 v1, a[2:3]", &[("v1", Read), ("a[2:3]", Read), ("exec", Read)]);
    check(
        "gfx1100",
        "v_add_co_ci_u32 v0, vcc_lo, 1, v2, vcc_lo",
        &[
            ("v0", Write),
            ("vcc_lo", Write),
            ("v2", Read),
            ("vcc_lo", Read),
            ("vcc_lo", ReadWrite),
            ("exec_lo", Read),
        ],
    );
    check(
        "gfx1100",
        "image_load v[0:1], [v4, v9], s[8:15] dmask:3 dim:2D",
        &[("v[0:1]", Write), ("v4", Read), ("v9", Read), ("s[8:15]", Read), ("exec_lo", Read)],
    );
}

#[test]
fn constants_and_modifiers_are_typed() {
    let fma = isa("gfx1100").parse("v_fma_f32 v0, -|0.5|, 0x12345, -7 clamp").unwrap();
    let plain = SourceModifiers::default();
    let expected = [
        Operand::Constant {
            constant: Constant::Float(0.5),
            modifiers: SourceModifiers { neg: true, abs: true, sext: false },
        },
        Operand::Constant { constant: Constant::Literal(0x12345), modifiers: plain },
        Operand::Constant { constant: Constant::Integer(-7), modifiers: plain },
        Operand::Modifier { name: "clamp", value: 1 },
    ];
    assert_eq!(fma.operands().skip(1).collect::<Vec<_>>(), expected);
    assert_eq!(
        (fma.mnemonic(), fma.encoding(), fma.class(), fma.size()),
        ("v_fma_f32", Encoding::Vop3, Class::VectorAlu, 12)
    );
}

#[test]
fn a_branch_counts_from_the_next_instruction() {
    let target = |text| isa("gfx942").parse(text).unwrap().branch_target(0x1000);
    assert_eq!(target("s_branch 65535"), Some(0x1000));
    assert_eq!(target("s_cbranch_execz 3"), Some(0x1010));
    assert_eq!(target("s_call_b64 s[0:1], -2"), Some(0xffc));
    assert_eq!(target("s_setpc_b64 s[0:1]"), None);
}

#[test]
fn the_decoder_goes_on_after_bytes_that_it_cannot_read() {
    let code = [0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0x81, 0xbf, 0x01];
    let items = isa("gfx900")
        .decoder(&code)
        .map(|item| item.map(|it| it.mnemonic()).map_err(|it| (it.offset, it.bytes.len())));
    assert_eq!(items.collect::<Vec<_>>(), [Err((0, 4)), Ok("s_endpgm"), Err((8, 1))]);
}

#[test]
fn a_misaligned_tuple_decodes_with_a_warning() {
    let moved = decode(isa("gfx900"), &[0xbe81_0102]);
    assert_eq!(moved.to_string(), "s_mov_b64 s[0:1], s[2:3]");
    assert_eq!(
        moved.warning().unwrap().to_string(),
        "Warning: SGPR_64: scalar reg isn't aligned 1"
    );
    assert!(decode(isa("gfx900"), &[0xbe80_0102]).warning().is_none());
}

#[test]
fn the_constant_of_fmaak_is_never_taken_for_an_inline_code() {
    assert_eq!(
        decode(isa("gfx1100"), &[0x5a00_0000, 0xf2]).to_string(),
        "v_fmaak_f32 v0, s0, v0, 0xf2"
    );
}

#[test]
fn banks_of_vgprs_last_until_a_branch() {
    let (mut banks, mut text) = (VgprBanks::default(), Text::new());
    let mut list = |line| {
        banks.print(&isa("gfx1250").parse(line).unwrap(), &mut text);
        text.as_str().to_owned()
    };
    list("s_set_vgpr_msb 0x42");
    assert_eq!(list("v_add_f32 v0, v1, v2"), "v_add_f32_e32 v0 /*v256*/, v1 /*v513*/, v2");
    list("s_branch 0");
    assert_eq!(list("v_add_f32 v0, v1, v2"), "v_add_f32_e32 v0, v1, v2");
}

#[test]
fn an_error_gives_the_reason_and_the_place() {
    use ErrorKind::*;
    let cases = [
        ("gfx900", "v_frob v0", UnknownMnemonic, "v_frob"),
        (
            "gfx1100",
            "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            Unsupported,
            "v_mfma_f32_4x4x1f32",
        ),
        ("gfx900", "s_mov_b64 s[1:2], 0", Misaligned(2), "s[1:2]"),
        ("gfx90a", "v_add_f64 v[0:1], v[3:4], 0", Misaligned(2), "v[3:4]"),
        ("gfx900", "s_mov_b64 s0, 0", WrongWidth { dwords: 2 }, "s0"),
        ("gfx900", "s_mov_b32 s102, 0", NoSuchRegister, "s102"),
        ("gfx900", "s_mov_b32 v0, 0", WrongOperand, "v0"),
        ("gfx900", "s_mov_b32 s0", TooFewOperands, ""),
        ("gfx900", "s_mov_b32 s0, s1, s2", TooManyOperands, "s2"),
        ("gfx900", "s_add_u32 s0, 100, 200", TooManyLiterals, "200"),
        ("gfx900", "v_fma_f32 v0, v1, v2, 100", LiteralNotAllowed, "100"),
        ("gfx1100", "v_fma_f32 v0, s1, s2, s3", ConstantBus(2), "s3"),
        ("gfx900", "v_add_f16 v0, 65520.0, v1", OutOfRange, "65520.0"),
        ("gfx900", "s_waitcnt vmcnt(64)", OutOfRange, "64"),
        (
            "gfx900",
            "s_getreg_b32 s0, hwreg(HW_REG_NONE)",
            UnknownName("hardware register"),
            "HW_REG_NONE",
        ),
        ("gfx900", "v_add_f32 v0, v1, v2 mul:2 clamp", Order("omod"), "clamp"),
        ("gfx900", "ds_read_b32 v0, v1 glc", WrongModifier, "glc"),
        ("gfx900", "ds_read_b32 v0, v1 gds gds", Duplicate, "gds"),
        ("gfx900", "s_branch label", Expected("a register or a number"), "label"),
        // llvm-mc takes these two, and drops what does not fit.
        ("gfx900", "buffer_load_dword v0, off, s[0:3], 0 offset:4096", OutOfRange, "offset:4096"),
        ("gfx900", "s_add_u32 s0, lit(1), 200", TooManyLiterals, "200"),
    ];
    for (name, text, kind, culprit) in cases {
        let error = isa(name).parse(text).unwrap_err();
        assert_eq!((error.kind(), &text[error.span()]), (kind, culprit), "{text}");
    }
}

#[test]
fn a_half_rounds_in_one_step() {
    // Just above the tie between 0x3c00 and 0x3c01: rounding through a single would give the first.
    assert_eq!(
        isa("gfx900").parse("v_add_f16 v0, 0x1.0020000001p0, v1").unwrap().words(),
        [0x3e00_02ff, 0x3c01]
    );
}

/// Knows `base`, and takes any other name for a later label.
struct Symbols;

impl Evaluator for Symbols {
    fn evaluate(&mut self, text: &str, in_bars: bool) -> Result<Evaluated, Error> {
        match text.bytes().take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'_').count() {
            0 => Numbers.evaluate(text, in_bars),
            length => Ok(Evaluated { value: text.starts_with("base").then_some(4), length }),
        }
    }
}

#[test]
fn an_evaluator_gives_symbols_their_values() {
    let parse = |text| isa("gfx942").parse_with(text, &mut Symbols);
    let load = parse("ds_read_b64 v[base:5], v[base] offset:base").unwrap();
    assert_eq!(
        (load.instruction.to_string().as_str(), load.fixup),
        ("ds_read_b64 v[4:5], v4 offset:4", None)
    );

    let add = parse("s_add_u32 s0, s0, later").unwrap();
    assert_eq!(add.instruction.words(), [0x8000_ff00, 0]);
    assert_eq!(add.fixup, Some(Fixup { kind: FixupKind::Literal32, offset: 4, span: 18..23 }));

    let error = parse("v_mov_b32 v[later], 0").unwrap_err();
    assert_eq!((error.kind(), error.span()), (ErrorKind::Unresolved, 12..17));
}

#[test]
fn rare_spellings_give_the_words_of_llvm_mc() {
    for (name, text, words) in [
        ("gfx900", "image_sample v1, v[4:7], s[28:35], s[4:7]", [0xf080_0000, 0x0027_0104]),
        ("gfx700", "v_nop_e64", [0xd300_0000, 0]),
        ("gfx908", "v_accvgpr_write_b32 a0, lds_direct", [0xd3d9_4000, 0x1800_00fe]),
        ("gfx1010", "s_load_dwordx16 null, s[0:1], 0", [0xf410_1f40, 0xfa00_0000]),
    ] {
        assert_eq!(isa(name).parse(text).unwrap().words(), words);
    }
}
