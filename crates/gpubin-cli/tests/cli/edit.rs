//! `gpubin prune`, `replace` and `pack`.

use std::fs;
use std::path::Path;

use gpubin_testkit::edits::images;
use gpubin_testkit::{fixture, fixtures};
use snapbox::str;

use crate::{gpubin, gpubin_in};

/// A folder with copies of these fixtures.
fn folder(names: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in names.iter().map(Path::new) {
        fs::copy(fixtures().join(name), folder.path().join(name.file_name().unwrap())).unwrap();
    }
    folder
}

#[test]
fn a_table_shows_the_sizes() {
    let folder = folder(&["sample.whl"]);
    gpubin_in(folder.path(), "prune sample.whl --keep MI250,8.9 -o small.whl")
        .assert()
        .success()
        .stdout_eq(str![[r#"
TARGET         IMAGES  KEPT [..]BEFORE [..]AFTER
gfx90a:xnack-       2     2 [..]
gfx1100             2     0 [..] 0 B
compute_90          1     0 [..] 0 B
sm_86               1     1 [..]
sm_90               1     0 [..] 0 B

[..]BEFORE [..]AFTER [..]LEFT  FILE
[..]%  sample/libsample_cuda.so
[..]%  sample/libsample_rocm.so
[..]%  small.whl

"#]]);
}

#[test]
fn json_has_the_real_sizes_and_a_folder_takes_the_name() {
    let folder = folder(&["nvidia/kernels.so"]);
    fs::create_dir(folder.path().join("out")).unwrap();
    let args =
        "prune kernels.so --generate-code arch=compute_90,code=[sm_90,compute_90] -o out --json";
    let run = gpubin_in(folder.path(), args).assert().success();
    let report: serde_json::Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(report["bytes_before"], fixture("nvidia/kernels.so").len());
    assert_eq!(
        report["bytes_after"],
        fs::read(folder.path().join("out/kernels.so")).unwrap().len()
    );
    assert_eq!((&report["images_before"], &report["images_after"]), (&3.into(), &2.into()));
}

#[cfg(unix)]
#[test]
fn in_place_the_link_and_the_mode_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder(&["amd/mixed.so"]);
    let (file, link) = (folder.path().join("mixed.so"), folder.path().join("link.so"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o751)).unwrap();
    symlink("mixed.so", &link).unwrap();
    gpubin_in(folder.path(), "prune link.so --keep gfx1100 -o link.so").assert().success();
    assert!(link.is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o7777, 0o751);
    assert_eq!(images(&fs::read(file).unwrap()).unwrap().len(), 2);
}

#[test]
fn a_refusal_leaves_everything_as_it_was() {
    let folder = folder(&["sample.whl", "amd/mixed.so", "amd/v5.hsaco", "nvidia/sm_86.cubin"]);
    fs::write(folder.path().join("out"), "old").unwrap();
    fs::write(folder.path().join("cut.so"), &fixture("amd/mixed.so")[..20_000]).unwrap();
    fs::write(folder.path().join("host.o"), gpubin_testkit::build::host(&[])).unwrap();
    for (args, status, message) in [
        ("prune sample.whl --keep gfx942", 2, "sample.whl: that would leave no AMD code"),
        ("prune mixed.so --keep voodoo2", 2, "not a target"),
        ("prune mixed.so", 2, "required arguments"),
        ("prune cut.so --keep gfx90a", 2, "cut.so: section header table"),
        ("prune . --keep gfx90a", 2, "not a regular file"),
        ("prune host.o --keep gfx90a", 1, "host.o: no GPU code"),
        ("replace mixed.so --image 0 --with v5.hsaco", 2, "another target, gfx942"),
        ("pack v5.hsaco sm_86.cubin", 2, "cannot be in one container"),
    ] {
        let run = gpubin_in(folder.path(), args).args(["-o", "out"]).assert().code(status);
        let errors = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(errors.contains(message), "{args}: {errors}");
        assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 7);
    }
}

#[test]
fn lists_are_read_as_nvprune_and_build_systems_write_them() {
    let folder = folder(&["nvidia/kernels.so"]);
    for (flags, expected) in [
        (&["-arch", "sm_86"][..], "sm_86"),
        (&["-arch=sm_86", "-ipc", "-v", "-j2"], "sm_86"),
        (
            &["-gencode", "arch=compute_90,code=sm_90", "-gencode=code=sm_86,arch=compute_86"],
            "sm_86 sm_90",
        ),
        (&["-gencode", r#"arch=compute_90,code="sm_90,compute_90""#], "compute_90 sm_90"),
        (&["--keep", "RTX 3090;h100,"], "sm_86 sm_90"),
        (&["--keep", "8.6 9.0+PTX"], "compute_90 sm_86 sm_90"),
    ] {
        gpubin_in(folder.path(), "prune kernels.so -output-file out")
            .args(flags)
            .assert()
            .success();
        let kept = images(&fs::read(folder.path().join("out")).unwrap()).unwrap();
        let mut kept: Vec<_> = kept.into_iter().filter_map(|(target, _)| target).collect();
        kept.sort();
        assert_eq!(kept.join(" "), expected, "{flags:?}");
    }
    gpubin_in(folder.path(), "prune kernels.so --compress --keep , -o out").assert().code(2);
}

#[test]
fn a_folder_is_made_only_for_a_result() {
    let folder = folder(&["nvidia/kernels.so"]);
    gpubin_in(folder.path(), "prune kernels.so --keep sm_50 -o small/").assert().code(2);
    assert!(!folder.path().join("small").exists());
    gpubin_in(folder.path(), "prune kernels.so --keep sm_86 -o small/").assert().success();
    assert!(folder.path().join("small/kernels.so").is_file());
}

#[cfg(unix)]
#[test]
fn a_file_that_is_written_again_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let folder = folder(&["nvidia/sm_86.cubin"]);
    let file = folder.path().join("sm_86.cubin");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    let args = "patch sm_86.cubin --kernel saxpy --registers 40 -o sm_86.cubin";
    gpubin_in(folder.path(), args).assert().success();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o7777, 0o640);
}

#[test]
fn patch_token_programs_and_ir_pack_as_in_ocloc() {
    let (folder, archive) = (folder(&["intel/generic.ar"]), fixture("intel/generic.ar"));
    for (name, (_, image)) in ["a", "b", "ir"].iter().zip(images(&archive).unwrap()) {
        fs::write(folder.path().join(name), image).unwrap();
    }
    for args in ["pack skl=a tgllp=b ir -o -", "pack generic.ar -o -"] {
        let run = gpubin_in(folder.path(), args).assert().success().stderr_eq("");
        assert!(run.get_output().stdout == archive, "{args}");
    }
    gpubin_in(folder.path(), "pack tgllp=a -o -").assert().code(2).stderr_eq("[..]not for tgllp\n");
}

#[test]
fn one_instruction_changes_in_a_linked_library() {
    let folder = folder(&["edit/relr.so"]);
    let text = |args| {
        String::from_utf8(
            gpubin_in(folder.path(), args).assert().success().get_output().stdout.clone(),
        )
    };
    let source = text("disasm relr.so --image 0 --source").unwrap();
    fs::write(folder.path().join("new.s"), source.replace("s_endpgm", "s_sleep 7\ns_endpgm"))
        .unwrap();
    text("asm new.s -o new.hsaco").unwrap();
    text("replace relr.so --image 0 --with new.hsaco -o new.so").unwrap();
    assert_eq!(text("disasm new.so --image 0").unwrap().matches("s_sleep 7").count(), 1);
}

#[test]
fn packed_images_come_out_again() {
    let names = ["nvidia/sm_86.cubin", "nvidia/sm_90a.cubin", "nvidia/kernels.ptx"];
    let run = gpubin("pack --compress -o -").args(names).assert().success();
    let packed = images(&run.get_output().stdout).unwrap();
    assert!(packed.into_iter().map(|(_, image)| image).eq(names.map(fixture)));
}
