//! `size`, `diff`, `check` and occupancy, run as a user runs them.

use std::fs;
use std::path::Path;

use gpubin_testkit::{build, fixture, fixtures, renamed};
use serde_json::{Value, json};
use snapbox::str;

use crate::{gpubin, gpubin_in, records};

/// A kernel's name, VGPRs, spills and instructions.
type Kernel<'a> = (&'a str, u32, u32, &'a str);

fn assemble(folder: &Path, file: &str, target: &str, kernels: &[Kernel<'_>]) {
    let (mut code, mut metadata) = (String::new(), String::new());
    for (name, vgprs, spills, body) in kernels {
        code += &format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\ns_endpgm\n\
             .size {name}, .-{name}\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n\
             .amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
        );
        metadata += &format!(
            "  - {{.name: {name}, .symbol: {name}.kd, .vgpr_count: {vgprs}, .sgpr_count: 8, \
             .vgpr_spill_count: {spills}, .private_segment_fixed_size: {}, .wavefront_size: 64, \
             .group_segment_fixed_size: 0, .kernarg_segment_size: 0, .kernarg_segment_align: 4, \
             .max_flat_workgroup_size: 256}}\n",
            4 * spills
        );
    }
    let metadata = format!("amdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}");
    let source =
        format!("{code}table: .long 1\n.amdgpu_metadata\n{metadata}.end_amdgpu_metadata\n");
    gpubin_in(folder, &format!("asm - -t {target} -o {file}")).stdin(source).assert().success();
}

/// `old` and `new`, in which a kernel starts to spill, one improves, one comes and one goes.
fn two_builds() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let hashed = |hash| format!("_ZN36_GLOBAL__N__{hash}_4_k_cu_{hash}4fillEPf");
    let (old_name, new_name) = (hashed("1a2b3c4d"), hashed("99887766"));
    let old = [("lean", 65, 0, ""), (&old_name, 24, 0, ""), ("same", 8, 0, ""), ("gone", 8, 0, "")];
    let new =
        [("same", 8, 0, ""), ("lean", 64, 0, ""), ("fresh", 8, 0, ""), (&new_name, 24, 3, "")];
    assemble(folder.path(), "old", "gfx906", &old);
    assemble(folder.path(), "new", "gfx906:xnack-", &new);
    folder
}

#[test]
fn diff_lists_the_worst_first() {
    let folder = two_builds();
    gpubin_in(folder.path(), "diff old new").assert().success().stdout_eq(str![[r#"
CHANGE   TARGET         SPILLS  SCRATCH    OCC     REGS  SGPR  CODE  FILE  KERNEL
worse    gfx906:xnack-   0 → 3   0 → 12      -        -     -     -  new   (anonymous namespace)::fill(float*)
removed  gfx906              -        -     10        8     8     4  old   gone
better   gfx906:xnack-       -        -  3 → 4  65 → 64     -     -  new   lean
added    gfx906:xnack-       -        -     10        8     8     4  new   fresh

Kernels: 1 worse, 1 better, 1 added, 1 removed, 1 the same

"#]]);
    let lines = records(gpubin_in(folder.path(), "diff old new"));
    let kernels = records(gpubin_in(folder.path(), "kernels new -k fill"));
    assert_eq!((&lines[0]["change"], &lines[0]["new"]), (&json!("changed"), &kernels[0]));
    assert_eq!((&lines[1]["name"], &lines[1]["new"]), (&json!("gone"), &Value::Null));
    let table = gpubin_in(folder.path(), "diff old new --csv")
        .assert()
        .success()
        .get_output()
        .stdout
        .clone();
    assert_eq!(csv::Reader::from_reader(&table[..]).records().map(Result::unwrap).count(), 4);
}

#[test]
fn diff_fails_only_on_what_is_named_and_got_worse() {
    let folder = two_builds();
    for (args, status) in [
        ("old new --fail-on spills", 1),
        ("old new --fail-on size,scratch", 1),
        ("old new --fail-on removed", 1),
        ("old new --fail-on registers,occupancy,size", 0),
        ("new old --fail-on spills,scratch", 0),
        ("new old --fail-on occupancy", 1),
        ("old new --fail-on spills -k lean", 0),
        ("old absent", 2),
    ] {
        gpubin_in(folder.path(), &format!("diff {args}")).assert().code(status);
    }
    gpubin("diff sample.whl sample.whl --isa").assert().success().stdout_eq("");
}

#[test]
fn diff_sums_up_a_target_that_came_or_went() {
    gpubin("diff nvidia/raw.fatbin nvidia/sm_86.cubin").assert().stdout_eq(str![[r#"
Target compute_75 removed
Target sm_90a removed, with 3 kernels
Kernels: 3 the same

"#]]);
}

#[test]
fn the_instruction_diff_has_no_address_noise() {
    let folder = tempfile::tempdir().unwrap();
    let body = |extra: &str, value: u32| {
        format!(
            "s_cbranch_scc0 1f\n{extra}\nv_mov_b32 v0, {value}\n1:\ns_getpc_b64 s[0:1]\n\
             s_add_u32 s0, s0, table@rel32@lo+4\ns_addc_u32 s1, s1, table@rel32@hi+12"
        )
    };
    let (plain, padding) = (body("", 1), "s_nop 0\n".repeat(100));
    let old = [("edited", 8, 0, &*plain), ("moved", 8, 0, &plain), ("retuned", 8, 0, &plain)];
    let (edited, retuned) = (body("s_nop 1", 1), body("", 2));
    let new = [
        ("first", 8, 0, &*padding),
        ("edited", 8, 0, &edited),
        old[1],
        ("retuned", 8, 0, &retuned),
    ];
    assemble(folder.path(), "old", "gfx906", &old);
    assemble(folder.path(), "new", "gfx906", &new);
    let output = gpubin_in(folder.path(), "diff old new --isa")
        .assert()
        .success()
        .get_output()
        .stdout
        .clone();
    let output = String::from_utf8(output).unwrap();
    let edits: Vec<_> = output.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!(
        edits,
        [
            "--- old (gfx906): edited",
            "+++ new (gfx906): edited",
            "+  s_nop 1",
            "--- old (gfx906): retuned",
            "+++ new (gfx906): retuned",
            "-  v_mov_b32_e32 v0, 1",
            "+  v_mov_b32_e32 v0, 2",
        ]
    );
}

#[test]
fn names_stay_text_in_markdown_and_in_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let (name, markup) = ("_ZN4demo7reverseIdLi256EEEvPT_", "`|</script><!--<b>\x1b[2J@all....");
    fs::write(folder.path().join("old"), fixture("nvidia/sm_86.cubin")).unwrap();
    fs::write(folder.path().join("new"), renamed(&fixture("nvidia/sm_86.cubin"), name, markup))
        .unwrap();
    let output = gpubin_in(folder.path(), "diff old new --markdown")
        .assert()
        .success()
        .get_output()
        .stdout
        .clone();
    let row = r"| added | `'\|</script><!--<b>＼u{1b}[2J@all....` | `sm_86` | `new` |";
    assert!(String::from_utf8(output).unwrap().contains(row));

    gpubin_in(folder.path(), "size new --html page.html").assert().success();
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    let data = page.split("application/json\">").nth(1).unwrap().split('<').next().unwrap();
    let data: Value = serde_json::from_str(data).unwrap();
    assert!(data[3].as_array().unwrap().contains(&json!(markup)));
}

#[test]
fn size_adds_up_by_each_grouping() {
    let total = fixture("sample.whl").len() as u64;
    for by in ["target", "kernel", "section", "file"] {
        let rows = records(gpubin(&format!("size sample.whl --by {by}")));
        assert_eq!(rows.iter().map(|row| row["bytes"].as_u64().unwrap()).sum::<u64>(), total);
    }
    gpubin("size nvidia/raw.fatbin").assert().success().stdout_eq(str![[r#"
...
`gpubin prune --keep sm_90` would save about [..]
...
"#]]);
    gpubin("size listings").assert().code(1);
}

#[test]
fn check_exits_by_the_worst_verdict() {
    gpubin("check sample.whl --gpu h100,MI250,b200").assert().success();
    gpubin("check sample.whl --gpu h100,t4").assert().code(1);
    gpubin("check sample.whl --gpu compute_90").assert().code(2);
    let line = &records(gpubin("check sample.whl --gpu 8.9"))[0];
    assert_eq!(
        [&line["member"], &line["gpu"], &line["verdict"]],
        ["sample/libsample_cuda.so", "sm_89", "native"]
    );
}

/// The figures are clang's for gfx906, and those of `cuda_occupancy.h` for `sm_86`.
#[test]
fn occupancy_names_its_limit_and_the_next_step() {
    let occupancy = |folder: &Path, args: &str| {
        let kernel = &records(gpubin_in(folder, &format!("kernels {args}")))[0];
        json!([kernel["occupancy"], kernel["occupancy_limit"], kernel["excess_registers"]])
    };
    let (built, fixtures) = (two_builds(), fixtures());
    assert_eq!(occupancy(built.path(), "old -k lean"), json!([3, "registers", 1]));
    assert_eq!(occupancy(built.path(), "old -k same"), json!([10, "hardware", null]));
    assert_eq!(
        occupancy(built.path(), "old -k same --block-size 1024"),
        json!([8, "block_size", null])
    );
    let cubin = "nvidia/sm_86.cubin -k";
    assert_eq!(
        occupancy(&fixtures, &format!("{cubin} saxpy --block-size 32")),
        json!([16, "block_size", null])
    );
    assert_eq!(occupancy(&fixtures, &format!("{cubin} crowded")), json!([32, "block_size", null]));
    assert_eq!(
        occupancy(&fixtures, &format!("{cubin} crowded --block-size 128")),
        json!([32, "registers", 8])
    );
}

#[test]
fn disasm_prints_brig_as_hsailasm_does() {
    for (file, text) in [("kinds.brig", "kinds.txt"), ("bif32.elf", "small.txt")] {
        let printed =
            gpubin_in(&fixtures().join("brig"), &format!("disasm {file}")).assert().success();
        assert_eq!(printed.get_output().stdout, fixture(&format!("brig/{text}")));
    }
    let printed = gpubin("disasm brig/storage.brig -k ^copy1$").assert().success();
    let text = String::from_utf8_lossy(&printed.get_output().stdout).into_owned();
    assert!(text.contains("kernel &copy1(") && !text.contains("&copy123"), "{text}");
}

#[cfg(unix)]
#[test]
fn the_page_is_written_through_a_link_and_despite_a_damaged_file() {
    let folder = tempfile::tempdir().unwrap();
    let cubin = fixture("nvidia/sm_86.cubin");
    for (name, bytes) in [("whole", &cubin[..]), ("cut", &cubin[..999]), ("page.html", b"old")] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    std::os::unix::fs::symlink("page.html", folder.path().join("link")).unwrap();
    gpubin_in(folder.path(), "size whole cut --html link").assert().code(2);
    assert!(fs::read_to_string(folder.path().join("page.html")).unwrap().contains("saxpy"));
}

#[test]
fn a_pattern_that_matches_nothing_does_not_pass_the_gate() {
    let folder = two_builds();
    let run = gpubin_in(folder.path(), "diff old new --fail-on spills -k flil").assert().code(1);
    run.stderr_eq("[..]none that matches\n");
}

#[test]
fn a_library_that_pruning_has_emptied_runs_nowhere() {
    let folder = tempfile::tempdir().unwrap();
    for (name, kept, gpu) in [
        ("nvidia/kernels.so", "nvidia/sm_50.cubin", "sm_50"),
        ("amd/mixed.so", "amd/v2.hsaco", "gfx906"),
    ] {
        let wheel = build::zip(&[("emptied", &fixture(name)), ("kept", &fixture(kept))], false);
        fs::write(folder.path().join("in"), wheel).unwrap();
        let pruned = gpubin_in(folder.path(), &format!("prune in --keep {gpu} -o out")).assert();
        pruned.success().stderr_eq("[..]in: emptied: it had no code for these GPUs, and now[..]\n");
        let checked = gpubin_in(folder.path(), &format!("check out --gpu {gpu}")).assert().code(1);
        checked.stdout_eq("...\nemptied [..] none [..] empty[..]\nkept [..] native [..]\n");
    }
}
