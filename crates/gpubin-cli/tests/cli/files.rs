//! Odd files, pipes and disks, which are treated as ripgrep treats them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use gpubin_testkit::{build, fixture, fixtures};
use serde_json::json;
use snapbox::cmd::cargo_bin;

use crate::{column, gpubin_in};

const READERS: [&str; 5] = ["ls", "kernels", "info", "size", "check --gpu sm_86"];

/// The exit status and the messages of a run in the folder of the fixtures.
fn run_into(stdout: impl Into<Stdio>, args: &str) -> (Option<i32>, String) {
    let mut command = Command::new(cargo_bin!("gpubin"));
    let output = command.current_dir(fixtures()).args(args.split(' ')).stdout(stdout).output();
    let output = output.unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

fn with_cubin(folder: &Path, name: impl AsRef<Path>) {
    fs::write(folder.join(name), fixture("nvidia/sm_86.cubin")).unwrap();
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let others = ["disasm amd/v4.hsaco", "man", "completions zsh", "--help"].map(String::from);
    for args in READERS.map(|it| format!("{it} sample.whl")).into_iter().chain(others) {
        assert_eq!(run_into(closed_pipe(), &args), (Some(0), String::new()), "{args}");
    }
}

#[test]
fn a_verdict_outlives_a_closed_pipe() {
    assert_eq!(run_into(closed_pipe(), "check sample.whl --gpu t4").0, Some(1));
    let diff = "diff nvidia/raw.fatbin nvidia/sm_86.cubin --fail-on removed";
    assert_eq!(run_into(closed_pipe(), diff).0, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let others = ["pack nvidia/sm_86.cubin -o -", "man", "completions zsh", "--help", "--version"];
    let readers = READERS.map(|it| format!("{it} sample.whl"));
    for args in readers.into_iter().chain(others.map(String::from)) {
        let (status, message) = run_into(fs::File::create("/dev/full").unwrap(), &args);
        assert!(status == Some(2) && message.contains("standard output: No space"), "{args}");
    }
}

#[test]
fn a_folder_walk_skips_links_and_fifos() {
    let folder = tempfile::tempdir().unwrap();
    symlink(".", folder.path().join("up")).unwrap();
    symlink("loop", folder.path().join("loop")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path().join("fifo")).status().unwrap().success());
    let nothing = gpubin_in(folder.path(), "ls .").assert().code(1);
    nothing.stderr_eq("[..]symbolic links in a folder are skipped[..]\n");
    with_cubin(folder.path(), "k");
    assert_eq!(column(gpubin_in(folder.path(), "ls ."), "path"), json!(["./k"]));
}

#[test]
fn a_path_that_cannot_be_opened_is_named_and_spares_the_others() {
    let folder = tempfile::tempdir().unwrap();
    symlink("loop", folder.path().join("loop")).unwrap();
    with_cubin(folder.path(), "k");
    for command in READERS {
        let run = gpubin_in(folder.path(), &format!("{command} loop k")).assert().code(2);
        let run = run.stderr_eq("gpubin: error: loop: Too many levels of symbolic links[..]\n");
        assert!(String::from_utf8_lossy(&run.get_output().stdout).contains("sm_86"), "{command}");
    }
    for writer in ["prune k --strip-debug", "pack k"] {
        gpubin_in(folder.path(), &format!("{writer} -o loop")).assert().code(2);
        assert!(folder.path().join("loop").is_symlink());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_are_read_and_kept_apart() {
    use std::os::unix::ffi::OsStrExt;
    let folder = tempfile::tempdir().unwrap();
    with_cubin(folder.path(), std::ffi::OsStr::from_bytes(b"\xfe"));
    with_cubin(folder.path(), std::ffi::OsStr::from_bytes(b"\xff"));
    for command in ["ls .", "check --gpu sm_86 .", "extract . -o out"] {
        let paths = column(gpubin_in(folder.path(), command), "path");
        assert_eq!(paths, json!(["./\u{fffd}", "./\u{fffd}"]));
    }
    assert_eq!(fs::read_dir(folder.path().join("out")).unwrap().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_bomb_is_refused_under_a_cap_on_memory() {
    let folder = tempfile::tempdir().unwrap();
    let frame = build::zstd_padded(&fixture("nvidia/sm_86.cubin"), 200 << 20);
    let entry = build::fatbin_entry(2, 86, 0x8000, 200 << 20, &frame);
    fs::write(folder.path().join("bomb"), build::fatbin(&vec![entry; 50])).unwrap();
    for command in READERS.into_iter().chain(["extract -o out", "prune --compress -o out"]) {
        let line = format!("ulimit -v 150000 && exec \"$0\" {command} bomb");
        let shell = snapbox::cmd::Command::new("sh").args(["-c", &line]).arg(cargo_bin!("gpubin"));
        let run = shell.current_dir(&folder).assert().code(2);
        run.stderr_eq("gpubin: error: bomb: [..]decompression bomb[..]\n");
    }
}

#[test]
fn a_long_name_does_not_widen_its_column() {
    let folder = tempfile::tempdir().unwrap();
    let long = "x".repeat(100_000);
    let source = format!(
        ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\n\
         extra: [{{a: {long}, b: 1}}, {{a: y, b: 2}}]\n.end_amdgpu_metadata\n"
    );
    gpubin_in(folder.path(), "asm - -t gfx900 -o k").stdin(source).assert().success();
    let run = gpubin_in(folder.path(), "info k").assert().success();
    assert!((100_000..110_000).contains(&run.get_output().stdout.len()));
}
