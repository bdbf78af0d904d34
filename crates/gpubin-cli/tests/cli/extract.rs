//! `gpubin extract`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gpubin_testkit::{build, fixture, patched};
use serde_json::json;

use crate::{column, gpubin};

fn names_in(folder: &Path) -> BTreeSet<String> {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn extract_writes_each_image_and_keeps_namesakes_apart() {
    let work = tempfile::tempdir().unwrap();
    for (folder, name) in
        [("a", "nvidia/sm_86.cubin"), ("b", "nvidia/sm_86.cubin"), ("c", "amd/v4.hsaco")]
    {
        fs::create_dir(work.path().join(folder)).unwrap();
        fs::write(work.path().join(folder).join("lib x.so"), fixture(name)).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("lib x.so", work.path().join("a/link.so")).unwrap();
    // The second run replaces the files of the first.
    for _ in 0..2 {
        let files = column(gpubin("extract a b c -o new/out").current_dir(&work), "file");
        let last = work.path().join(files[2].as_str().unwrap());
        assert_eq!(fs::read(last).unwrap(), fixture("amd/v4.hsaco"));
        let names = [
            "lib_x.so.0.sm_86.cubin",
            "lib_x.so~2.0.sm_86.cubin",
            "lib_x.so~3.0.gfx90a_xnack+.hsaco",
        ];
        assert_eq!(names_in(&work.path().join("new/out")), names.map(String::from).into());
    }
    gpubin("extract a -o")
        .arg("c/lib x.so/out")
        .current_dir(&work)
        .assert()
        .code(2)
        .stderr_eq("[..]cannot write c/lib x.so/out: [..]\n");
}

#[test]
fn extract_code_writes_a_kernels_instructions() {
    let out = tempfile::tempdir().unwrap();
    let files = column(gpubin("extract amd/v2.hsaco --code -k idle -o").arg(out.path()), "file");
    assert_eq!(names_in(out.path()).len(), 1);
    // One `s_endpgm`.
    assert_eq!(fs::read(files[0].as_str().unwrap()).unwrap(), [0, 0, 0x81, 0xbf]);
}

#[test]
fn extract_takes_the_uris_of_rocms_tools() {
    let (work, object) = (tempfile::tempdir().unwrap(), fixture("amd/v3.hsaco"));
    fs::write(work.path().join("my lib.so"), [&[1; 512], &object[..], b"more"].concat()).unwrap();
    let size = object.len();
    let extract = |range: String| {
        gpubin("extract -o out").arg(format!("file://my%20lib.so{range}")).current_dir(&work)
    };
    for range in [
        format!("#offset=512&size={size}"),
        format!("?offset=0x200&size={size:#x}\r"),
        format!("#offset=01000&size={size}"),
    ] {
        let file = format!("out/my_lib.so-offset512-size{size}.co");
        assert_eq!(
            Path::new(column(extract(range), "file")[0].as_str().unwrap()),
            Path::new(&file)
        );
        assert_eq!(fs::read(work.path().join(file)).unwrap(), object);
    }
    extract("#offset=512&size=99999".into())
        .assert()
        .code(2)
        .stderr_eq("[..]range needs 99999 bytes[..]\n");
    extract("#offset=x".into()).assert().code(2).stderr_eq("[..]must be numbers\n");
    gpubin("ls memory://1#offset=0&size=1")
        .assert()
        .code(2)
        .stderr_eq("[..]only file:// can be read\n");
}

#[test]
fn verify_finds_damage_that_only_the_hash_shows() {
    let plain = fixture("amd/plain.hipfb");
    let file = build::compressed_bundle(3, 1, plain.len() as u64, &build::zstd_stored(&plain, 999));
    gpubin("kernels -").stdin(file.clone()).assert().success();
    gpubin("kernels - --verify")
        .stdin(file)
        .assert()
        .code(2)
        .stderr_eq("[..]do not match the hash[..]\n");
    gpubin("kernels amd/v3.ccob --verify").assert().success();
}

#[test]
fn names_from_a_file_stay_text() {
    let cubin = fixture("nvidia/sm_35.cubin");
    let mut hostile = cubin.clone();
    for at in (0..cubin.len()).filter(|&at| cubin[at..].starts_with(b"swap")) {
        hostile = patched(&hostile, at, b"=\x1b\xc2\x9b");
    }
    let bundle = build::bundle(&[("hip-amdgcn-amd-amdhsa--../../\x1b[2J", b"junk")]);
    let wheel = build::zip(&[("@x/\x07../../e\x1b.so", &hostile), ("b\x1b", &bundle)], true);
    let work = tempfile::tempdir().unwrap();
    for args in [
        "ls",
        "ls --all",
        "kernels",
        "kernels --sort name",
        "info",
        "extract --code -o a/out",
        "extract -o a/out",
    ] {
        for format in [None, Some("--json"), Some("--csv")] {
            let output = gpubin(args)
                .args(format)
                .arg("-")
                .stdin(wheel.clone())
                .current_dir(&work)
                .output()
                .unwrap();
            let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(
                text.len() > 40 && !text.contains(|it: char| it.is_control() && it != '\n'),
                "{args}: {text:?}"
            );
            assert!(
                format != Some("--csv")
                    || ![",=", ",\"=", ",@", ",\"@"].iter().any(|it| text.contains(it)),
                "{text}"
            );
        }
    }
    assert_eq!((names_in(work.path()).len(), names_in(&work.path().join("a")).len()), (1, 1));
    assert_eq!(names_in(&work.path().join("a/out")).len(), 4);
    let name = column(gpubin("kernels - -k =").stdin(hostile), "name");
    assert_eq!(name, json!(["=\u{1b}\u{9b}"]));
}
