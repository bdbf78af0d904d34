//! Intel's formats and BRIG in the walk. The figures are those of the fixtures' sources, of their
//! `.ze_info` text, and of the dumps that ocloc made.

use gpubin_scan::{Buffer, Image, Walk};
use gpubin_testkit::{build, damaged_fixtures, exercise, fixture, patched, seeded};
use proptest::prelude::*;

/// Each image and its bytes.
fn images(file: &[u8]) -> Vec<(Image, Vec<u8>)> {
    let (mut all, mut buffer) = (Vec::new(), Buffer::new());
    for unit in Walk::bytes("file", file) {
        let unit = unit.unwrap();
        all.extend(
            unit.load(&mut buffer).unwrap().map(|it| (it.image().clone(), it.bytes().into())),
        );
    }
    all
}

fn kinds(file: &[u8]) -> Vec<String> {
    let kind =
        |(it, _): (Image, _)| format!("{} {}", it.format, it.target.as_deref().unwrap_or("-"));
    images(file).into_iter().map(kind).collect()
}

/// The registers and the shared bytes of a kernel, or why they cannot be read.
fn resources(file: &[u8], name: &str) -> Result<(Option<u32>, Option<u64>), String> {
    let (unit, mut buffer) = (Walk::bytes("file", file).next().unwrap().unwrap(), Buffer::new());
    let code = unit.load(&mut buffer).unwrap().next().unwrap();
    let kernels = code.kernels().map_err(|error| error.to_string())?;
    let kernel = kernels.iter().find(|kernel| kernel.name == name.as_bytes()).unwrap();
    Ok((kernel.registers, kernel.shared_bytes))
}

#[test]
fn each_format_names_its_device() {
    assert_eq!(kinds(&fixture("intel/skl.bin")), ["patchtoken gen9"]);
    assert_eq!(kinds(&fixture("intel/fat.ar")), ["zebin skl", "zebin tgllp", "zebin dg2"]);
    assert_eq!(
        kinds(&fixture("intel/generic.ar")),
        ["patchtoken skl", "patchtoken tgllp", "spirv -"]
    );
}

#[test]
fn both_formats_give_a_kernels_resources() {
    for name in ["intel/dg2.zebin", "intel/dg2.bin", "intel/dg2.gen"] {
        assert_eq!(resources(&fixture(name), "mirror"), Ok((Some(128), Some(256))), "{name}");
    }
    assert_eq!(resources(&fixture("brig/storage.brig"), "&layout").unwrap().1, Some(96));
}

#[test]
fn a_wrong_checksum_is_an_error_or_among_other_data_no_program() {
    let program = fixture("intel/dg2.gen");
    let damaged = patched(&program, program.len() - 1, [0xa5]);
    assert!(resources(&damaged, "mirror").unwrap_err().contains("checksum"));
    let data = [b"CTNI", &damaged[..], b"..", &program, b"tail"].concat();
    let found = images(&build::host(&[(".rodata", Some(&data))]));
    assert_eq!(found.into_iter().map(|(_, bytes)| bytes).collect::<Vec<_>>(), [program]);
}

#[test]
fn sycl_sections_hold_images_back_to_back() {
    let (spirv, zebin) = (fixture("intel/dumps/skl/spirv.bin"), fixture("intel/dg2.zebin"));
    let frame = build::zstd_stored(&fixture("intel/fat.ar"), 1000);
    let section =
        [&spirv[..], &spirv, &[0; 12], &zebin, &frame, &build::zstd_stored(&spirv, 999)].concat();
    for name in ["__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen", "__CLANG_"] {
        let file = build::host(&[(name, Some(&section))]);
        let expected =
            ["spirv -", "spirv -", "zebin dg2", "zebin skl", "zebin tgllp", "zebin dg2", "spirv -"];
        assert_eq!(kinds(&file), expected);
        let found = images(&file);
        assert_eq!(
            [&found[0].1, &found[1].1, &found[2].1, &found[6].1],
            [&spirv, &spirv, &zebin, &spirv]
        );
        assert_eq!(found[3].0.compression, Some(gpubin_scan::Compression::Zstd));
    }
}

#[test]
fn brig_is_found_in_each_of_its_containers() {
    let module = fixture("brig/small.brig");
    let in_data = build::host(&[(".rodata", Some(&[b"HSA BRIG?", &module[..], b"tail"].concat()))]);
    for file in [fixture("brig/bif32.elf"), fixture("brig/host.elf"), in_data] {
        assert_eq!(images(&file).into_iter().map(|it| it.1).collect::<Vec<_>>(), [&module[..]]);
    }
    assert_eq!(kinds(&fixture("brig/split.elf")), ["brig -"]);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn damage_gives_errors(file in damaged_fixtures(&["intel/generic.ar", "intel/dg2.zebin", "intel/linked.bin", "brig/kinds.brig", "brig/split.elf"])) {
        exercise::scan(&file.0);
    }
}
