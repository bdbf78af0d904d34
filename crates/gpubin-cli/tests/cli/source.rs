//! `gpubin disasm --source`, on code objects that LLVM made from known source.

use gpubin_testkit::{fixture, patched, position};
use snapbox::cmd::Command;

use crate::gpubin;

/// From `src/references.s`.
const REFERENCES: &str = "source/references.hsaco";
/// From `src/branches.s`.
const BRANCHES: &str = "source/branches.hsaco";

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

fn branches_with<B: AsRef<[u8]>>(old: B, new: B) -> Vec<u8> {
    let file = fixture(BRANCHES);
    patched(&file, position(&file, old.as_ref()), new)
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
fn long_branches_come_back_as_distances_between_labels() {
    let source = source_of(&fixture(BRANCHES));
    // The addresses are those that `llvm-objdump -d` shows.
    for expected in [
        "\ts_add_i32 s10, .L_148c-.L_1418-4, 4\n",
        "\ts_add_i32 s14, .L_1400-.L_1430-4, 4\n",
        "\ts_add_i32 s18, .L_1400-.L_144c-4, 4\n",
        "\ts_sub_u32 s20, s20, .L_147c-.L_1400\n",
        "\t.extern supplied\n",
        // Nothing but alignment stands before the second entry.
        "\ts_branch .L_1400\n\n\t.p2align 8\ntop:\n",
    ] {
        assert_has(&source, expected);
    }
}

#[test]
fn removing_an_instruction_moves_the_distances_with_it() {
    let file = fixture(BRANCHES);
    let edited = assembled(&source_of(&file).replace("\ts_setpc_b64 s[12:13]\n", ""));
    let run = gpubin("disasm -").stdin(edited).assert().success();
    // 4 less than the 0x70 and 0x7c of the original.
    for expected in ["s_add_i32 s10, 0x6c, 4", "s_sub_u32 s20, s20, 0x78"] {
        assert_has(str::from_utf8(&run.get_output().stdout).unwrap(), expected);
    }
}

#[test]
fn local_symbols_of_one_name_are_numbered() {
    let source = source_of(&references_with(b"helper", b"walker"));
    assert_has(&source, "\nwalker.copy1:\n\ts_setpc_b64");
    assert_has(&source, "\ts_add_u32 s2, s2, walker.copy1@rel32@lo");
    assert_has(&source, "\t.amdhsa_kernel walker\n");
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
    let words = |both: [u32; 2]| both.map(word).concat();
    for (file, expected) in [
        // `s_add_u32 s0, s0, LITERAL` becomes `s_sub_u32`.
        (references_with(&word(0x8000_ff00), &word(0x8080_ff00)), "read at address 0x1700"),
        // The loop starts one word earlier, at a literal.
        (references_with(&word(0xbf85_fffe), &word(0xbf85_fffd)), "0x1738, which is inside"),
        (references_with(&word(0xbf85_fffe), &word(0xbf85_1000)), "0x1740 refers to 0x5744"),
        (references_with(b"helper", b"a\n.end"), r"`a\n.end` has a name"),
        (references_with(b"counter", b"walker\0"), "`walker` is defined more than once"),
        // The branch of the loop becomes `s_addc_u32 s7, s7, 0`, and the next word a jump there.
        (
            references_with(&words([0xbf85_fffe, 0xbe86_1f00]), &words([0x8207_8007, 0xbe80_2006])),
            "0x1744 goes to a computed",
        ),
        // A backward branch loses its `s_abs_i32`, and a forward one gets a negative distance.
        (branches_with(word(0xbe8e_300e), word(0xbf80_0000)), "read at address 0x142c"),
        (
            branches_with(words([0x810a_84ff, 0x70]), words([0x810a_84ff, !0xf])),
            "read at address 0x1414",
        ),
        (fixture("amd/v3.hsaco"), "version 4 or later"),
        (fixture("amd/listing.o"), "link it first"),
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
    for name in [REFERENCES, BRANCHES, "amd/gfx1100.hsaco", "amd/v4.hsaco", "amd/wave64.hsaco"] {
        let file = fixture(name);
        assert!(words(&file).len() > 20);
        assert_eq!(words(&assembled(&source_of(&file))), words(&file), "{name}");
    }
}
