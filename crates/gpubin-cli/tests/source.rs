//! `gpubin disasm --source`, on code objects that LLVM made from known source.

use gpubin_testkit::{fixture, fixtures, patched, position};
use snapbox::cmd::{Command, cargo_bin};

/// From `src/references.s`.
const REFERENCES: &str = "source/references.hsaco";

fn gpubin(args: &str) -> Command {
    Command::new(cargo_bin!("gpubin")).current_dir(fixtures()).args(args.split_whitespace())
}

fn source_of(file: &[u8]) -> String {
    let run = gpubin("disasm --source -").stdin(file).assert().success();
    String::from_utf8(run.get_output().stdout.clone()).unwrap()
}

/// The message of a run that fails and prints nothing.
fn refusal(command: Command) -> String {
    let run = command.assert().failure().stdout_eq("");
    String::from_utf8(run.get_output().stderr.clone()).unwrap()
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in:\n{text}");
}

/// The fixture with `old` replaced everywhere.
fn references_with(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut file = fixture(REFERENCES);
    file = patched(&file, position(&file, old), new);
    while let Some(at) = file.windows(old.len()).position(|it| it == old) {
        file = patched(&file, at, new);
    }
    file
}

#[test]
fn addresses_come_back_as_the_symbols_that_they_were_made_from() {
    let source = source_of(&fixture(REFERENCES));
    // The addresses are those that `llvm-objdump -d` shows.
    for expected in [
        "\ts_getpc_b64 s[0:1]\n.L_1704:\n\ts_add_u32 s0, s0, table@rel32@lo+8+(.+4-.L_1704)\n",
        "\ts_addc_u32 s1, s1, table@rel32@hi+8+(.+4-.L_1704)\n",
        "\ts_add_u32 s2, s2, helper@rel32@lo+(.+4-.L_1718)\n",
        "\ts_addc_u32 s5, s5, counter@gotpcrel32@hi+(.+4-.L_171c)\n",
        ".L_173c:\n\ts_swappc_b64 s[30:31], s[2:3]\n\ts_cbranch_scc1 .L_173c\n",
        "\ts_add_u32 s6, s6, .L_1764@rel32@lo+(.+4-.L_1748)\n",
        ".L_1764:\n\ts_endpgm\n",
        "pointers:\n\t.quad helper\n\t.quad table+4\n\t.quad counter+2\n\t.quad pointers-80\n",
        "counter:\n\t.zero 4\n",
    ] {
        assert_has(&source, expected);
    }
}

#[test]
fn bits_that_text_would_lose_stay_words() {
    let source = source_of(&fixture(REFERENCES));
    assert_has(&source, "\t.long 0xd4d20000, 0x00020300 ; v_cmpx_eq_u32_e64 v0, v1\n");
}

#[test]
fn a_descriptor_is_keys_unless_a_reserved_bit_is_set() {
    let file = fixture(REFERENCES);
    let source = source_of(&file);
    assert_has(&source, "\t.amdhsa_kernel walker\n\t\t.amdhsa_group_segment_fixed_size 192\n");
    assert_has(&source, "\t\t.amdhsa_next_free_vgpr 24\n");

    let table = position(&file, &[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4]);
    let source = source_of(&patched(&file, table - 64 + 12, [1]));
    let start = "walker.kd:\n\t.long 0x000000c0, 0x00000000, 0x00000000, 0x00000001\n";
    assert_has(&source, &format!("{start}\t.quad walker@rel64+16\n"));
}

#[test]
fn metadata_is_yaml_unless_that_would_pack_differently() {
    assert_has(&source_of(&fixture(REFERENCES)), "\n    .name: !str 'true'\n");
    let unsorted = source_of(&references_with(b".sgpr_count", b".zgpr_count"));
    assert_has(&unsorted, "\t.section .note,\"a\",@note\n");
    assert!(!unsorted.contains(".amdgpu_metadata"));
}

#[test]
fn the_first_lines_give_the_flags() {
    let source = source_of(&fixture("amd/v5.hsaco"));
    assert_has(&source, "-mcpu=gfx942 -mattr=+sramecc -mattr=-xnack ");
    assert_has(&source, "\t.amdhsa_code_object_version 5\n");
    assert_has(&source_of(&fixture("amd/wave64.hsaco")), "--target gfx1201 --wave64 ");
}

#[test]
fn what_an_edit_could_break_is_refused() {
    let word = u32::to_le_bytes;
    for (file, expected) in [
        // `s_add_u32 s0, s0, LITERAL` becomes `s_sub_u32`.
        (references_with(&word(0x8000_ff00), &word(0x8080_ff00)), "read at address 0x1700"),
        // The loop starts one word earlier, at a literal.
        (references_with(&word(0xbf85_fffe), &word(0xbf85_fffd)), "0x1738, which is inside"),
        (references_with(&word(0xbf85_fffe), &word(0xbf85_1000)), "0x1740 refers to 0x5744"),
        (references_with(b"helper", b"a\n.end"), r"`a\n.end` has a name"),
        (references_with(b"helper", b"walker"), "`walker` is defined more than once"),
        (fixture("amd/v3.hsaco"), "version 4 or later"),
        (fixture("amd/listing.o"), "only a linked code object"),
    ] {
        assert_has(&refusal(gpubin("disasm --source -").stdin(file)), expected);
    }
}

#[test]
fn a_name_that_could_be_misread_is_quoted_and_no_operand() {
    let source = source_of(&references_with(b"helper", b"a;b, c"));
    assert_has(&source, "\n\"a;b, c\":\n.L_1600:\n");
    assert_has(&source, "\ts_add_u32 s2, s2, .L_1600@rel32@lo");
    assert_has(&source_of(&references_with(b"helper", b"vcc_lo")), "\t.quad .L_1600\n");
}

#[test]
fn one_of_several_images_must_be_picked() {
    let message = refusal(gpubin("disasm --source amd/plain.hipfb"));
    assert_has(&message, "2 are selected: pick one with --image or --target");
    let run = gpubin("disasm --source amd/plain.hipfb --target gfx1100").assert().success();
    assert_has(str::from_utf8(&run.get_output().stdout).unwrap(), "amdhsa--gfx1100\"\n");
}

/// What `gpubin asm` makes of `source`.
fn assembled(source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.s", "out.hsaco"].map(|name| folder.path().join(name));
    std::fs::write(&input, source).unwrap();
    let flags = source.split_once("asm FILE ").unwrap().1.split_once(" -o").unwrap().0;
    gpubin(&format!("asm {flags}")).arg(&input).arg("-o").arg(&output).assert().success();
    std::fs::read(output).unwrap()
}

#[test]
fn the_assembler_gives_back_the_code_that_llvm_made() {
    // The words of each instruction, without its address.
    let words = |file: &[u8]| -> Vec<String> {
        let run = gpubin("disasm -").stdin(file).assert().success();
        let lines = str::from_utf8(&run.get_output().stdout).unwrap().lines();
        lines.filter_map(|line| Some(line.split_once("// ")?.1.split_once(':')?.1.into())).collect()
    };
    for name in [REFERENCES, "amd/gfx1100.hsaco", "amd/v4.hsaco", "amd/wave64.hsaco"] {
        let file = fixture(name);
        assert!(words(&file).len() > 20);
        assert_eq!(words(&assembled(&source_of(&file))), words(&file), "{name}");
    }
}
