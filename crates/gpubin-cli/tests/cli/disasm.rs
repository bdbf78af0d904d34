//! `gpubin disasm`, against what `llvm-objdump -d` printed for the fixtures.

use std::fs;

use gpubin_testkit::{fixture, fixtures, patched, position};
use snapbox::cmd::Command;

use crate::gpubin;

fn disasm(args: &str) -> Command {
    gpubin(&format!("disasm {args}"))
}

fn stdout(command: Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

fn recorded(name: &str) -> String {
    String::from_utf8(fixture(&format!("listings/{name}.txt"))).unwrap()
}

#[test]
fn listings_are_those_of_llvm_objdump() {
    let files: Vec<_> =
        fs::read_dir(fixtures().join("listings")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(files.len(), 6);
    for file in files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let expected = format!("\namd/{name}:\tfile format elf64-amdgpu\n{}", recorded(name));
        assert_eq!(stdout(disasm(&format!("amd/{name}"))), expected);
    }
}

#[test]
fn an_image_in_a_compressed_bundle_lists_as_it_does_alone() {
    let heading = "\namd/v3.ccob: image 0 (gfx1100):\tfile format elf64-amdgpu\n";
    assert_eq!(
        stdout(disasm("amd/v3.ccob -t rx7900xtx")),
        heading.to_owned() + &recorded("gfx1100.hsaco")
    );
}

#[test]
fn one_kernel_can_be_chosen() {
    let whole = recorded("gfx1100.hsaco");
    // `unreachable` is empty and has the address of `crowded`, so LLVM gives that code its name.
    let crowded = whole.split("\n\n").find(|part| part.contains("<unreachable>:")).unwrap();
    let listing = stdout(disasm("amd/gfx1100.hsaco -k demo::crowded"));
    let expected = crowded.replace("unreachable", "_ZN4demo7crowdedEPVf");
    assert_eq!(listing.split_once(".text:\n\n").unwrap().1.trim_end(), expected.trim_end());
    assert!(stdout(disasm("amd/gfx1100.hsaco -k unreachable")).ends_with(" <unreachable>:\n"));
    disasm("amd/gfx1100.hsaco -k nothing").assert().code(1).stdout_eq("");
}

#[test]
fn raw_words_list_the_same_however_they_are_cut_and_shared() {
    // `v_mov_b32 v0, 0xbf810000`, whose literal alone would be `s_endpgm`, and a bad word.
    let words = [0x7e00_02ff_u32, 0xbf81_0000, 0xffff_ffff].map(u32::to_le_bytes).concat();
    let code = [&words.repeat(30_000)[..], &[7]].concat();
    let mut expected = String::new();
    for at in (0..30_000 * 12).step_by(12) {
        expected +=
            &format!("\t{:59}// {at:012X}: 7E0002FF BF810000\n", "v_mov_b32_e32 v0, 0xbf810000");
        expected += &format!("\t{:59}// {:012X}: FFFFFFFF\n", ".long 0xffffffff", at + 8);
    }
    expected += &format!("\t{:59}// {:012X}: 07\n", ".byte 0x07", code.len() - 1);
    for threads in [1, 5] {
        assert!(
            stdout(disasm(&format!("--raw -t gfx900 -j{threads} -")).stdin(code.clone()))
                == expected
        );
    }
    disasm("--raw -t h100 -")
        .assert()
        .code(2)
        .stderr_eq("[..]instruction set of sm_90 is not known\n");
}

#[test]
fn raw_words_take_a_wave_size() {
    let compare = 0x7d84_0280_u32.to_le_bytes();
    assert!(
        stdout(disasm("--raw -t gfx1030 -").stdin(&compare[..]))
            .starts_with("\tv_cmp_eq_u32_e32 vcc_lo, 0, v1 ")
    );
    assert!(
        stdout(disasm("--raw -t gfx1030 --wave64 -").stdin(&compare[..]))
            .starts_with("\tv_cmp_eq_u32_e32 vcc, 0, v1 ")
    );
}

#[test]
fn colour_adds_nothing_but_colour() {
    let coloured =
        stdout(disasm("amd/listing.hsaco").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"));
    assert!(coloured.contains("\x1b["));
    assert_eq!(
        anstream::adapter::strip_str(&coloured).to_string(),
        stdout(disasm("amd/listing.hsaco"))
    );
}

#[test]
fn a_symbols_name_stays_text() {
    let file = fixture("amd/listing.o");
    let listing =
        stdout(disasm("-").stdin(patched(&file, position(&file, b"looping"), b"z\x1b[2J\n")));
    assert!(listing.contains(r"<z\x1b[2J\ng>:"), "{listing}");
}

#[test]
fn an_unknown_processor_is_an_error_that_spares_the_other_images() {
    let bundle = patched(&fixture("amd/plain.hipfb"), 0x1000 + 0x30, [0x50]);
    let assert = disasm("-")
        .stdin(bundle)
        .assert()
        .code(2)
        .stderr_eq("[..]image 0 [..]does not know the instruction set[..]\n");
    assert.stdout_eq("\n-: image 1 (gfx90a:xnack-):[..]\n...\n");
}

#[test]
fn ptx_is_printed_as_it_is_and_sass_needs_nvdisasm() {
    assert_eq!(stdout(disasm("nvidia/kernels.ptx")).as_bytes(), fixture("nvidia/kernels.ptx"));
    let assert = disasm("nvidia/zstd.fatbin").env("PATH", "").assert().code(2);
    assert
        .stderr_eq("[..]needs `nvdisasm` on PATH: install [..]\n")
        .stdout_eq("// nvidia/zstd.fatbin: image 2 (compute_75)\n...\n");
}

#[cfg(unix)]
#[test]
fn nvdisasm_is_given_the_cubin_and_the_chosen_functions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let stand_in = folder.path().join("nvdisasm");
    fs::write(&stand_in, "#!/bin/sh\n[ $# = 3 ] || { echo refused >&2; exit 3; }\necho $1 $2 $(/usr/bin/wc -c < $3)\n").unwrap();
    fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();
    let run = |args| disasm(args).env("PATH", folder.path()).assert();
    // `readelf -s` has `swap` as symbol 10.
    run("nvidia/sm_35.cubin -k swap").success().stdout_eq("// nvidia/sm_35.cubin\n-fun 10 2776\n");
    run("nvidia/sm_35.cubin").code(2).stderr_eq("[..]nvdisasm failed [..]: refused\n");
}

#[test]
fn a_function_that_is_no_kernel_can_be_chosen() {
    let source = ".type helper,@function\nhelper: s_nop 7";
    let object = gpubin("asm - -t gfx900 -o -").stdin(source).assert().success();
    let listing = stdout(disasm("- -k helper").stdin(object.get_output().stdout.clone()));
    assert!(listing.contains("<helper>:\n\ts_nop 7"), "{listing}");
}
