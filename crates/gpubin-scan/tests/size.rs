//! Where the bytes go.

use gpubin_scan::{Detail, Grouping, Sizes, Survey, Walk};
use gpubin_testkit::{build, damaged_fixtures, exercise, fixture, fixtures, seeded};
use proptest::prelude::*;

fn sizes(file: &[u8]) -> Sizes {
    let report = Survey::new(Walk::bytes("file", file)).sizes(Detail::Kernels);
    assert_eq!(report.errors, []);
    report.answer
}

fn row(sizes: &Sizes, grouping: Grouping, name: &str) -> [u64; 3] {
    let row = sizes.rows(grouping).into_iter().find(|row| row.name == name).expect(name);
    [row.bytes.stored, row.bytes.uncompressed, row.kernels]
}

#[test]
fn the_rows_of_a_folder_add_up_to_its_files() {
    let files = gpubin_scan::sources([fixtures()]);
    let total: u64 = files.iter().map(|file| file.path().metadata().unwrap().len()).sum();
    let sizes = Survey::new(Walk::sources(files)).sizes(Detail::Templates).answer;
    for grouping in [Grouping::File, Grouping::Target, Grouping::Section, Grouping::Kernel] {
        assert_eq!(sizes.rows(grouping).iter().map(|row| row.bytes.stored).sum::<u64>(), total);
    }
}

#[test]
fn a_kernel_has_the_size_that_the_vendors_tools_give() {
    let recorded = gpubin_testkit::expected();
    let image = recorded.iter().find(|it| it["fixture"] == "amd/gfx1100.hsaco").unwrap();
    let is_reverse = |it: &&serde_json::Value| it["name"].as_str().unwrap().contains("reverse");
    let kernel = image["kernels"].as_array().unwrap().iter().find(is_reverse).unwrap();
    let size = kernel["code_size"].as_u64().unwrap();

    let object = fixture("amd/gfx1100.hsaco");
    let twice = sizes(&build::host(&[(".rodata", Some(&[&object[..], &object].concat()))]));
    assert_eq!(row(&twice, Grouping::Kernel, "demo::reverse"), [2 * size, 2 * size, 2]);
    assert_eq!((twice.copies[0].images.len(), twice.copies[0].wasted), (2, object.len() as u64));
}

#[test]
fn compressed_bytes_are_shared_in_proportion() {
    let (object, filler) =
        (fixture("amd/gfx1100.hsaco"), vec![0; 3 * fixture("amd/gfx1100.hsaco").len()]);
    let library = build::host(&[(".rodata", Some(&object)), (".data", Some(&filler))]);
    let sizes = sizes(&build::zip(&[("lib.so", &library), ("README", b"text")], true));
    let stored = build::deflate(&library, false).len() as u64;
    assert_eq!(row(&sizes, Grouping::File, "lib.so")[0], stored);
    let [share, size, _] = row(&sizes, Grouping::Target, "gfx1100");
    assert_eq!(size, object.len() as u64);
    assert!(share.abs_diff(stored * size / library.len() as u64) <= 1);
}

#[test]
fn pruning_would_save_what_the_gpu_does_not_load() {
    let sizes = sizes(&fixture("nvidia/raw.fatbin"));
    let stored = |name| row(&sizes, Grouping::Target, name)[0];
    let savings: Vec<_> = sizes.savings.iter().map(|it| (it.gpu.to_string(), it.bytes)).collect();
    let ptx = stored("compute_75");
    assert_eq!(
        savings,
        [("sm_86".into(), stored("sm_90a") + ptx), ("sm_90".into(), stored("sm_86") + ptx)]
    );
}

#[test]
fn stripping_saves_nothing_in_a_patch_token_program() {
    let saving = |name| {
        let mut writer = zebin::ArchiveWriter::default();
        writer.add(b"64.tgllp", &fixture(name)).unwrap();
        let sizes = sizes(&writer.finish());
        (row(&sizes, Grouping::Section, "debug")[0], sizes.debug_saving)
    };
    assert!(matches!(saving("intel/tgllp-debug.bin"), (1.., 0)));
    assert!(matches!(saving("intel/tgllp-debug.zebin"), (debug @ 1.., saved) if saved == debug));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn damaged_files_still_add_up(file in damaged_fixtures(&["sample.whl", "amd/mixed.a", "nvidia/lz4.fatbin", "intel/generic.ar", "brig/storage.brig"])) {
        exercise::survey(&file.0);
    }
}
