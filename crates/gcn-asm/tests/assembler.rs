//! Whole programs, against what llvm-mc and ld.lld made of `fixtures/programs`.

use std::collections::BTreeSet;

use elf_sections::{Elf, SectionType};
use gcn_asm::{AssembleError, Assembler, Diagnostic, Emit, Included, Options};
use gpubin_testkit::{damaged_fixtures, fixture, programs, seeded};
use proptest::prelude::*;

const END_GFX9: [u8; 4] = [0x00, 0x00, 0x81, 0xbf];
const END_GFX11: [u8; 4] = [0x00, 0x00, 0xb0, 0xbf];

fn source(name: &str) -> String {
    String::from_utf8(fixture(&format!("programs/{name}.s"))).unwrap()
}

fn build(source: &str, emit: Emit) -> Result<Vec<u8>, AssembleError> {
    Ok(Assembler::default().build(source, Options { emit, ..Options::default() })?.bytes)
}

fn errors(source: &str) -> Vec<Diagnostic> {
    let mut include =
        |name: &str, _: &str| Ok(Included { name: name.into(), bytes: source.into() });
    let options = Options { name: "a.s", include: Some(&mut include), ..Options::default() };
    match Assembler::new("gfx1100").unwrap().build(source, options) {
        Err(AssembleError::Source(diagnostics)) => diagnostics,
        other => panic!("{source}: {other:?}"),
    }
}

#[test]
fn the_language_gives_the_bytes_of_llvm_mc_however_it_is_saved() {
    let clean = source("language");
    let saved = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{}", clean.trim_end()),
        clean.replace("  ", "\t").replace("s_endpgm", "S_ENDPGM").replace(".long", ".LONG"),
        clean,
    ];
    for text in saved {
        assert_eq!(build(&text, Emit::Raw).unwrap(), fixture("programs/language.bin"));
    }
}

/// The header, the named symbols, the relocations and the loaded bytes of a file.
fn facts(file: &[u8]) -> BTreeSet<String> {
    let elf = Elf::parse(file).unwrap();
    let header = elf.header();
    let mut facts =
        BTreeSet::from([format!("{:?}", (header.kind, header.abi_version, header.flags))]);
    let (all, dynamic) = (elf.symbols().unwrap(), elf.dynamic_symbols().unwrap());
    for (table, symbols) in [("symtab", all), ("dynsym", dynamic)] {
        for it in symbols
            .iter()
            .filter(|it| it.name().unwrap().first().is_some_and(u8::is_ascii_lowercase))
        {
            let name = it.name().unwrap().escape_ascii();
            facts.insert(format!(
                "{table} {name} {:?}",
                (it.value(), it.size(), it.kind(), it.binding(), it.other())
            ));
        }
    }
    for section in elf.sections() {
        let (name, header) = (str::from_utf8(section.name().unwrap()).unwrap(), section.header());
        if header.kind == SectionType::RELA {
            facts.extend(
                section
                    .relocations()
                    .unwrap()
                    .map(|it| format!("{name} {:?}", (it.offset, it.kind, it.addend))),
            );
        } else if [".text", ".rodata", ".data", ".note", ".dynamic", ".got"].contains(&name)
            || name.starts_with(".debug_")
        {
            facts.insert(format!(
                "{name} {} {:x?}",
                header.address,
                section.data().unwrap().bytes()
            ));
        }
    }
    facts
}

#[test]
fn objects_are_those_of_llvm_mc_and_ld_lld() {
    for (emit, name) in [(Emit::Object, "kernel.o"), (Emit::Hsaco, "kernel.hsaco")] {
        let ours = build(&source("kernel"), emit).unwrap();
        assert_eq!(facts(&ours), facts(&fixture(&format!("programs/{name}"))));
    }
}

#[test]
fn debug_tables_and_unused_names_are_those_of_llvm_mc() {
    let ours = build(&source("debug"), Emit::Object).unwrap();
    assert_eq!(facts(&ours), facts(&fixture("programs/debug.o")));
}

#[test]
fn call_frames_with_rules_are_left_out_with_a_warning() {
    let text = source("debug").replace(".cfi_endproc", ".cfi_undefined 16\n.cfi_endproc");
    let built = Assembler::default().build(&text, Options::default()).unwrap();
    assert!(built.warnings[0].message.contains("no call frames"));
    let elf = Elf::parse(&built.bytes).unwrap();
    assert!(elf.section_by_name(".debug_frame").is_none());
    assert!(elf.section_by_name(".debug_line").is_some());
}

#[test]
fn a_symbol_from_the_caller_cannot_be_given_another_value() {
    let options = Options { symbols: &[("SIZE", 1)], ..Options::default() };
    let error = Assembler::new("gfx900").unwrap().build("SIZE = 2", options).unwrap_err();
    assert!(error.to_string().contains("`SIZE` is already defined"), "{error}");
}

#[test]
fn preloaded_arguments_count_as_sgprs() {
    let text = "k: .amdhsa_kernel k
        .amdhsa_next_free_vgpr 4
        .amdhsa_next_free_sgpr 0
        .amdhsa_accum_offset 4
        .amdhsa_user_sgpr_kernarg_preload_length 3
        .end_amdhsa_kernel";
    let descriptor = Assembler::new("gfx942").unwrap().assemble(text).unwrap();
    assert_eq!(descriptor[48..56], [0x40, 0x00, 0xac, 0x00, 0x86, 0x00, 0x00, 0x00]);
}

#[test]
fn an_assembler_is_made_from_a_name_or_a_version_and_no_call_changes_it() {
    fn is_shared(_: &(impl Send + Sync)) {}
    for assembler in [
        Assembler::new("GFX942"),
        Assembler::from_kfd_version(0x09_0402),
        Assembler::from_kfd_version(90402),
    ] {
        let assembler = assembler.unwrap();
        is_shared(&assembler);
        assert_eq!(
            assembler.with_target("gfx1100").unwrap().assemble("s_endpgm").unwrap(),
            END_GFX11
        );
        assert_eq!(assembler.assemble("s_endpgm").unwrap(), END_GFX9);
        assert_eq!(assembler.assemble(" \n; nothing\n"), Err(AssembleError::Empty));
    }
    for name in ["gfx999", "gfx1100:xnack+", "sm_90"] {
        assert_eq!(Assembler::new(name).err(), Some(AssembleError::UnknownTarget(name.into())));
    }
}

#[test]
fn a_buffer_that_is_too_small_stays_as_it_was() {
    let (assembler, mut buffer) = (Assembler::new("gfx900").unwrap(), [7; 6]);
    let error = assembler.assemble_into("s_nop 0\ns_endpgm", &mut buffer);
    assert_eq!(
        (error, buffer),
        (Err(AssembleError::BufferTooSmall { needed: 8, available: 6 }), [7; 6])
    );
    assert_eq!(assembler.assemble_into("s_endpgm", &mut buffer), Ok(4));
    assert_eq!(buffer[..4], END_GFX9);
}

#[test]
fn each_error_names_its_place_its_expansions_and_a_cure() {
    let text = ".macro inner to\n  v_mov_b32 \\to, 0\n.endm\n.rept 1\n  inner s1\n.endr\nv_mov_b23 v0, 0\nv_mfma_f32_4x4x1f32\n";
    let [operand, typo, foreign] = &errors(text)[..] else { panic!("three errors") };
    let places: Vec<_> =
        operand.locations.iter().map(|at| (at.line, &at.text[at.span.clone()])).collect();
    assert_eq!(places, [(2, "s1"), (5, "inner"), (4, ".rept")]);
    assert_eq!(
        typo.to_string(),
        "a.s:7:1: error: unknown instruction `v_mov_b23`\n  help: did you mean `v_mov_b32`?"
    );
    assert_eq!(foreign.message, "gfx1100 has no `v_mfma_f32_4x4x1f32`");
    assert!(foreign.help.as_ref().unwrap().contains("gfx908"));
}

#[test]
fn what_would_be_a_wrong_number_or_a_runaway_is_refused() {
    for (text, cause) in [
        ("s_mov_b32 s0, missing", "`missing` is not defined"),
        (".extern far\ns_mov_b32 s0, far@rel32@lo", "`far` is not defined"),
        (".globl far\ns_mov_b32 s0, far@gotpcrel32@lo", "`far` is not defined"),
        (".long 0\n.org 2", "at 4 already"),
        (".loc 1 1", "no `.file` before this"),
        (".file 2 \"a\"\n.file 2 \"b\"", "another file has this number"),
        (".file 2 \"a\"", "no `.file` has the number 1"),
        ("s_branch 1f", "`1f` is not defined"),
        ("s_mov_b32 s0, late\nlate = 5", "the symbol is a number"),
        ("here: .long here", "not known until the code is loaded"),
        ("s_branch far\n.zero 131072\nfar:", "cannot reach"),
        (".byte 256", "does not fit in 8 bits"),
        (".long 1 / 0", "divides by zero"),
        ("a = b\nb = a\n.long a", "defined by itself"),
        ("a:\na:", "already defined"),
        (".if 1", "no `.endif`"),
        (".bss\n.long 1", "only zeros"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"", "but the target is gfx1100"),
        (
            "k:\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.end_amdhsa_kernel",
            "next_free_sgpr` is missing",
        ),
        (
            ".amdgpu_metadata\namdhsa.version: [1, 2]\n.end_amdgpu_metadata",
            "`amdhsa.kernels` is missing",
        ),
        (".macro m\nm\n.endm\nm", "limit of 20"),
        (".include \"a.s\"", "limit of 100"),
        (".rept 1 << 40\n.endr", "expands past the limit"),
        (".rept 1000\n.rept 1000\n.long x, x, x, x\n.endr\n.endr", "expands past the limit"),
        (".fill 1 << 40, 4", "output is past the limit"),
    ] {
        let message = &errors(text)[0].message;
        assert!(message.contains(cause), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn damaged_programs_give_a_file_or_an_error(text in damaged_fixtures(&["programs/debug.s", "programs/kernel.s", "programs/language.s"])) {
        programs::assemble(&text.0);
    }
}
