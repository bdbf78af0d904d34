//! `gpubin ocloc`. `cargo xtask intel` covers IGA, which these tests turn off.

use std::fs;
use std::path::Path;

use gpubin_testkit::intel::recorded_dump;
use gpubin_testkit::{fixture, fixtures};
use snapbox::cmd::Command;
use tempfile::tempdir;

use crate::gpubin_in;

fn ocloc(folder: &Path, args: &str) -> Command {
    gpubin_in(folder, &format!("ocloc {args}")).env("GPUBIN_IGA", "none")
}

fn disasm(folder: &Path, name: &str) -> Command {
    ocloc(folder, "disasm -file").arg(fixtures().join("intel").join(name))
}

fn errors(command: Command, status: i32) -> String {
    String::from_utf8(command.assert().code(status).get_output().stderr.clone()).unwrap()
}

#[test]
fn each_dump_replaces_the_last_and_comes_back_whole() {
    let folder = tempdir().unwrap();
    for name in ["tgllp-debug.bin", "dg2.zebin", "generic.ar", "dg2.bin", "dg2.gen"] {
        assert_eq!(errors(disasm(folder.path(), name).arg("-q"), 0), "");
        assert_eq!(errors(ocloc(folder.path(), "asm -out again"), 0), "");
        assert!(
            fs::read(folder.path().join("again")).unwrap() == fixture(&format!("intel/{name}"))
        );
    }
    let program = fs::read(folder.path().join("dump/device_binary.bin")).unwrap();
    assert!(program == fixture("intel/dg2.gen"));
}

#[test]
fn the_flags_are_those_of_ocloc() {
    let folder = tempdir().unwrap();
    let flags = ["-dump", "a/b", "-device", "dg2", "-patch", "none", "-ignore_isa_padding"];
    let notes = errors(disasm(folder.path(), "skl.bin").args(flags), 0);
    assert!(notes.contains("-device dg2 is not used: the binary is for gen9"), "{notes}");
    assert!(notes.contains("3 .asm files are left out") && notes.contains("libigc-tools"));
    let dump = folder.path().join("a/b");
    assert_eq!(fs::read(dump.join("scale_KernelHeap.dat")).unwrap().len(), 240);
    assert!(fs::read_to_string(dump.join("PTM.txt")).unwrap().contains("\t4 NumGRFRequired 128\n"));
    ocloc(folder.path(), "asm --dump a/b/ -file again.bin").assert().success();
    assert!(fs::read(dump.join("again.bin")).unwrap() == fixture("intel/skl.bin"));
    assert!(
        errors(ocloc(folder.path(), "asm -out x -device gfx90a"), 2).contains("not an Intel GPU")
    );
}

#[test]
fn after_an_error_nothing_is_written() {
    let folder = tempdir().unwrap();
    let message = errors(disasm(folder.path(), "src/one.cl"), 2);
    assert!(message.contains("one.cl: not an Intel GPU binary"), "{message}");
    assert!(!folder.path().join("dump").exists());

    // ocloc's dump with IGA has text alone.
    let files = recorded_dump("tgllp-text");
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let message = errors(ocloc(folder.path(), "asm -dump . -out again.bin"), 2);
    assert!(message.contains("increment_KernelHeap.asm: cannot assemble"), "{message}");
    assert!(message.contains("install libigc-tools"), "{message}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), files.len());
}

#[test]
fn files_that_are_not_the_dumps_own_are_safe() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("llvm.bin"), fixture("intel/skl.bin")).unwrap();
    let message = errors(ocloc(folder.path(), "disasm -file llvm.bin -dump ."), 2);
    assert!(message.contains("would replace its own input"), "{message}");
    let message = errors(disasm(folder.path(), "skl.bin").args(["-dump", "."]), 2);
    assert!(message.contains("llvm.bin: a rebuild would take this file"), "{message}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_in_the_folder_is_replaced_and_not_followed() {
    let (folder, outside) = (tempdir().unwrap(), tempdir().unwrap());
    let link = |target: &Path, name| std::os::unix::fs::symlink(target, folder.path().join(name));
    link(&outside.path().join("file"), "generic_ir.member").unwrap();
    link(outside.path(), "64.9.0.9").unwrap();
    disasm(folder.path(), "generic.ar").args(["-dump", "."]).assert().success();
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}
