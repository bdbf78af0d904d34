//! `gpubin patch`.

use std::fs;
use std::path::Path;

use gpubin::cubin::Cubin;
use gpubin_testkit::fixture;
use gpubin_testkit::patches::with_nops;
use tempfile::TempDir;

use crate::gpubin_in;

/// A folder with `k.cubin`, and `new.bin`: the code that `extract` gives, after eight `NOP`s.
fn folder_with(name: &str, sm: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cubin"), fixture(name)).unwrap();
    gpubin_in(folder.path(), "extract k.cubin --code --kernel ^saxpy$ -o code").assert().success();
    let code = fs::read_dir(folder.path().join("code")).unwrap().next().unwrap().unwrap().path();
    fs::write(folder.path().join("new.bin"), with_nops(&fs::read(code).unwrap(), sm, 0, 1))
        .unwrap();
    folder
}

#[test]
fn each_flag_is_applied_and_reported() {
    let folder = folder_with("nvidia/sm_50.cubin", 50);
    let flags = "--code new.bin --registers 40 --barriers 3 --exit-offsets 0x138,8 --ctaid-offsets none --ctaid-z false";
    let run = gpubin_in(folder.path(), &format!("patch k.cubin --kernel saxpy {flags} -o k.cubin"))
        .assert()
        .success();
    let report = String::from_utf8_lossy(&run.get_output().stdout);
    for line in [
        "barriers: 0 -> 3",
        "exit offsets: 0xf8,0x150 -> 0x138,0x8",
        "CTAID offsets: 0x10,0xe8 -> none",
        "CTAID.z used: true -> false",
    ] {
        assert!(report.contains(&format!("saxpy: {line}\n")), "{report}");
    }
    let file = fs::read(folder.path().join("k.cubin")).unwrap();
    let kernel = Cubin::parse(&file).unwrap().kernel("saxpy").unwrap().unwrap();
    assert_eq!((kernel.registers(), kernel.barriers()), (Some(40), 3));
    assert_eq!(kernel.function().code().bytes(), fs::read(folder.path().join("new.bin")).unwrap());
}

#[test]
fn a_demangled_name_and_a_pipe_work() {
    let file = fixture("nvidia/sm_86.cubin");
    for name in ["demo::crowded", "demo::reverse"] {
        let command = gpubin_in(Path::new("."), &format!("patch - --kernel {name} -o -"));
        assert!(
            command
                .stdin(snapbox::Data::binary(file.clone()))
                .assert()
                .success()
                .get_output()
                .stdout
                == file
        );
    }
}

#[test]
fn a_refusal_says_what_to_do_and_writes_nothing() {
    let folder = folder_with("nvidia/sm_100f.cubin", 100);
    fs::write(folder.path().join("k.fatbin"), fixture("nvidia/raw.fatbin")).unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    for (args, message) in [
        ("k.cubin --kernel saxpy --code new.bin", "--drop-mercury"),
        ("k.cubin --kernel saxpy --code missing.bin", "missing.bin: "),
        ("k.cubin --kernel saxpy --registers 2", "k.cubin: saxpy: lowering the registers"),
        ("k.cubin --kernel sax", "the cubin has _ZN4demo7crowdedEPVf"),
        ("k.cubin --kernel saxpy --exit-offsets 0040", "0040 is not an offset"),
        ("k.cubin --kernel saxpy --offsets eiattr_kparam_info=none", "KPARAM_INFO is not a list"),
        ("k.fatbin --kernel saxpy", "gpubin extract"),
    ] {
        let run = gpubin_in(folder.path(), &format!("patch {args} -o out")).assert().code(2);
        let errors = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(errors.contains(message), "{errors}");
    }
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");
    gpubin_in(folder.path(), "patch k.cubin --kernel saxpy --code new.bin --drop-mercury -o out")
        .assert()
        .success();
}
