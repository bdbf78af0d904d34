//! Pruning, replacing and packing the fixtures, in memory.

use gpubin_edit::{ErrorKind, Pack, Prune, Replace, Report};
use gpubin_scan::{Compression, Walk};
use gpubin_testkit::edits::{self, Held};
use gpubin_testkit::{build, damaged_fixtures, fixture, position, seeded};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use proptest::prelude::*;

const HOSTS: [&str; 4] = ["edit/fixed.exe", "edit/relr.so", "edit/aarch64.so", "edit/units.a"];

fn keep(list: &str) -> Prune {
    Prune::new().keep(list.split(',').map(|name| name.parse().unwrap()))
}

fn images(file: &[u8]) -> Vec<Held> {
    edits::images(file).unwrap()
}

fn targets(file: &[u8]) -> String {
    images(file).into_iter().filter_map(|(target, _)| target).collect::<Vec<_>>().join(" ")
}

fn codecs(file: &[u8]) -> Vec<Option<Compression>> {
    Walk::bytes("", file).map(|unit| unit.unwrap().images()[0].compression).collect()
}

fn notes(report: &Report) -> String {
    report.notes.iter().map(|note| format!("{note}\n")).collect()
}

fn replace(file: &[u8], id: usize, image: &[u8]) -> Result<Vec<u8>, gpubin_edit::Error> {
    Ok(Replace::new(id as u64, "image", image)?.bytes("file", file)?.0)
}

#[test]
fn what_a_gpu_would_load_is_kept() {
    for (name, list, expected) in [
        ("nvidia/raw.fatbin", "sm_86", "sm_86"),
        ("nvidia/lz4.fatbin", "rtx4090", "sm_86"),
        ("nvidia/zstd.fatbin", "a100", "compute_75"),
        ("nvidia/zstd.fatbin", "h100", "sm_90a"),
        ("nvidia/zstd.fatbin", "sm_86,compute_75", "sm_86 compute_75"),
        ("nvidia/concatenated.fatbin", "sm_103", "sm_100f"),
        ("nvidia/kernels.so", "sm_120", "compute_90"),
        ("amd/mixed.so", "mi250", "gfx90a:xnack- gfx90a:xnack-"),
        ("amd/mixed.a", "gfx1100", "gfx1100 gfx1100"),
        ("amd/v2.ccob", "gfx1100", "gfx1100"),
        ("amd/two-notes.so", "gfx1100", "gfx1100"),
        ("amd/object-bundle.o", "gfx1100", "gfx1100"),
        ("amd/offloading.o", "gfx1100", "gfx1100"),
    ] {
        let file = fixture(name);
        let (pruned, report) = keep(list).bytes(name, &file).unwrap();
        assert_eq!(targets(&pruned), expected, "{name}: {}", notes(&report));
        assert!(
            pruned.len() <= file.len()
                && images(&pruned).iter().all(|it| images(&file).contains(it))
        );
        assert!(keep(list).bytes(name, &pruned).unwrap().0 == pruned, "{name} again");
    }
}

#[test]
fn a_vendor_that_is_not_named_is_left_alone() {
    let (pruned, _) = keep("gfx1030").bytes("file", &fixture("edit/relr.so")).unwrap();
    assert_eq!(targets(&pruned).matches("gfx").count(), 2);
    assert_eq!(
        targets(&pruned).matches(['m', 'c']).count(),
        targets(&fixture("edit/relr.so")).matches(['m', 'c']).count()
    );

    let file = fixture("amd/mixed.so");
    let (same, report) = keep("sm_86").bytes("file", &file).unwrap();
    assert!(same == file);
    assert_eq!(notes(&report), "file: it has no code for sm_86\n");
}

#[test]
fn a_list_that_makes_no_sense_is_refused() {
    let refusal = |list, name| keep(list).bytes("file", &fixture(name)).unwrap_err().to_string();
    assert_eq!(
        refusal("gfx942", "amd/mixed.so"),
        "file: that would leave no AMD code at all: it is built for gfx90a:xnack-, gfx1100"
    );
    assert!(refusal("gfx90a,sm_50", "sample.whl").contains("no NVIDIA code"));
    assert!(refusal("gfx90a,gfx1099", "amd/mixed.so").contains("gfx1099 is not a known GPU"));
    assert!(refusal("gfx90a:xnak-", "amd/mixed.so").contains("xnak- is not a known GPU"));
    for list in ["sm_186", "sm_86a", "sm_90f", "sm_86,compute_68"] {
        assert!(refusal(list, "nvidia/kernels.so").contains("is not a known GPU"), "{list}");
    }
}

#[test]
fn an_encoding_changes_only_when_asked() {
    let (zstd, lz4) = (Some(Compression::Zstd), Some(Compression::Lz4));
    let pruned = |prune: Prune, name| prune.bytes(name, &fixture(name)).unwrap().0;
    assert_eq!(codecs(&pruned(keep("sm_86"), "nvidia/lz4.fatbin")), [lz4]);
    assert_eq!(codecs(&pruned(keep("sm_86").compress(true), "nvidia/raw.fatbin")), [zstd]);
    assert_eq!(codecs(&pruned(keep("gfx1100"), "amd/mixed.so")), [None, zstd]);
    assert_eq!(codecs(&pruned(Prune::new().compress(true), "amd/mixed.so")), [zstd, zstd]);
    for name in ["amd/v2.ccob", "amd/v3.ccob"] {
        assert_eq!(
            pruned(keep("gfx1100"), name)[..8],
            fixture(name)[..8],
            "the version and the method"
        );
    }
}

#[test]
fn stripping_drops_dwarf_and_nothing_else() {
    let original = fixture("edit/debug.hsaco");
    let sections = |image: &[u8]| -> Vec<String> {
        object::File::parse(image).unwrap().sections().map(|it| it.name().unwrap().into()).collect()
    };
    let (debug, others): (Vec<_>, Vec<_>) =
        sections(&original).into_iter().partition(|it| it.starts_with(".debug"));
    assert!(!debug.is_empty());
    let packed = [false, true].map(|compresses| {
        let mut pack = Pack::new().compress(compresses);
        pack.add("image", &original).unwrap();
        pack.finish().unwrap()
    });
    for file in packed.iter().chain([&original]) {
        let (stripped, _) = Prune::new().strip_debug(true).bytes("file", file).unwrap();
        assert_eq!(sections(&images(&stripped)[0].1), others);
    }
}

#[test]
fn what_cannot_be_rewritten_is_left_and_reported() {
    let fatbin = fixture("nvidia/zstd.fatbin");
    let host = build::host(&[(".nv_fatbin", Some(&fatbin)), (".rodata", Some(&fatbin))]);
    let (pruned, report) = keep("sm_86").bytes("file", &host).unwrap();
    assert_eq!(targets(&pruned), "sm_86 sm_86 sm_90a compute_75");
    assert!(notes(&report).starts_with("file: section .rodata: 2 images of"));

    let error = keep("gfx1100").bytes("file", &fixture("amd/windows.obj")).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Unsupported(_)));
}

/// The executable with the second HIP wrapper's pointer changed, and the pointer's place.
fn with_pointer(change: impl Fn(u64) -> u64) -> Vec<u8> {
    let mut file = fixture("edit/fixed.exe");
    let at = position(&file, b"FPIH") + 24 + 8;
    let pointer = change(u64::from_le_bytes(file[at..at + 8].try_into().unwrap()));
    file[at..at + 8].copy_from_slice(&pointer.to_le_bytes());
    file
}

#[test]
fn a_container_that_no_pointer_leads_to_keeps_its_address() {
    let file = with_pointer(|_| 0);
    let second_bundle = |file: &[u8]| {
        let section = object::File::parse(file)
            .unwrap()
            .section_by_name(".hip_fatbin")
            .unwrap()
            .data()
            .unwrap();
        position(&section[1..], b"__CLANG_OFFLOAD_BUNDLE__")
    };
    let (pruned, _) = keep("gfx90a").bytes("file", &file).unwrap();
    assert_eq!(targets(&pruned).matches("gfx").count(), 2);
    assert_eq!(second_bundle(&pruned), second_bundle(&file));
}

#[test]
fn a_pointer_into_a_container_leaves_its_section_alone() {
    let file = with_pointer(|pointer| pointer + 4096);
    let (pruned, report) = keep("gfx90a").bytes("file", &file).unwrap();
    assert!(pruned == file && notes(&report).contains("points into the middle"));
}

#[test]
fn the_symbol_index_follows_the_members() {
    let index = |library: &[u8]| -> Vec<(Vec<u8>, Vec<u8>)> {
        let archive = ArchiveFile::parse(library).unwrap();
        let symbols = archive.symbols().unwrap().unwrap().map(Result::unwrap);
        symbols
            .map(|it| (it.name().into(), archive.member(it.offset()).unwrap().name().into()))
            .collect()
    };
    let library = fixture("edit/units.a");
    let (pruned, report) = keep("sm_86,gfx90a").bytes("file", &library).unwrap();
    assert_eq!(index(&pruned), index(&library));
    assert_eq!(
        report.members.iter().map(|it| &*it.name).collect::<Vec<_>>(),
        ["cuda.o", "hip-first.o"]
    );
}

#[test]
fn a_wheel_gets_a_new_record() {
    use base64::Engine;
    use sha2::Digest;
    let record = "\u{feff}\"a,b/lib.so\",sha256=old,1\r\n\r\nREADME,sha256=same,2\r\nw-1.dist-info/RECORD,,\r\n";
    let library = fixture("edit/relr.so");
    let members =
        [("w-1.dist-info/RECORD", record.as_bytes()), ("a,b/lib.so", &library), ("README", b"hi")];
    let (expected, _) = keep("sm_86").bytes("file", &library).unwrap();
    let hash =
        base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(sha2::Sha256::digest(&expected));

    let (stored, _) = keep("sm_86").bytes("file", &build::zip(&members, false)).unwrap();
    let archive = rawzip::ZipArchive::from_slice(&stored).unwrap();
    let entries =
        archive.entries().map(|it| archive.get_entry(it.unwrap().wayfinder()).unwrap().data());
    let record = record.replace("old,1", &format!("{hash},{}", expected.len()));
    assert!(entries.eq([record.as_bytes(), &expected, b"hi"]));

    let (deflated, _) = keep("sm_86").bytes("file", &build::zip(&members, true)).unwrap();
    assert!(deflated.len() < stored.len() && images(&deflated) == images(&expected));
}

#[test]
fn a_replacement_must_stand_in_for_the_image() {
    let file = fixture("edit/relr.so");
    let id = |target| images(&file).iter().position(|it| it.0.as_deref() == Some(target)).unwrap();
    let refusal = |id, name| replace(&file, id, &fixture(name)).unwrap_err().to_string();
    assert!(refusal(id("gfx1030"), "edit/larger.hsaco").contains("another target, gfx90a"));
    assert!(
        refusal(id("gfx1100"), "amd/gfx1100.hsaco")
            .contains("lacks 1 of the kernels of image 1, such as first")
    );
    assert!(
        refusal(id("compute_90"), "edit/larger.cubin")
            .contains("is ptx, and cannot be replaced by cubin")
    );
    assert!(refusal(99, "edit/larger.cubin").contains("there is no image 99: the file has 14"));
    assert!(refusal(0, "amd/plain.hipfb").contains("expected one image, and found 2"));

    let ptx = String::from_utf8(images(&file).swap_remove(id("compute_90")).1).unwrap();
    let renamed =
        replace(&file, id("compute_90"), ptx.replace("cuda_first", "cuda_other").as_bytes());
    assert!(matches!(renamed.unwrap_err().kind(), ErrorKind::MissingKernel { .. }));
}

#[test]
fn an_image_of_the_same_size_fits_anywhere() {
    let (old, file) = (fixture("nvidia/sm_86.cubin"), fixture("nvidia/raw.fatbin"));
    let host = build::host(&[(".data", Some(&file))]);
    let new = gpubin_testkit::patched(&old, position(&old, b"NVIDIA Corp"), b"nVIDIA");
    assert!(images(&replace(&host, 0, &new).unwrap())[0].1 == new);
}

#[test]
fn packing_gives_what_clang_does() {
    let bundle = fixture("amd/plain.hipfb");
    let mut pack = Pack::new();
    images(&bundle).iter().for_each(|(_, image)| pack.add("image", image).unwrap());
    assert!(pack.finish().unwrap() == bundle);
    for name in ["amd/gfx1100.hsaco", "nvidia/sm_86.cubin"] {
        assert!(matches!(
            pack.add(name, &fixture(name)).unwrap_err().kind(),
            ErrorKind::Conflict(..)
        ));
    }
}

#[test]
fn packing_gives_what_ocloc_does() {
    let archive = fixture("intel/fat.ar");
    let mut pack = Pack::new();
    images(&archive).iter().for_each(|(_, image)| pack.add("image", image).unwrap());
    assert!(pack.finish().unwrap() == archive);
    assert!(images(&keep("dg2").bytes("file", &archive).unwrap().0) == images(&archive)[2..]);
}

#[derive(Clone, Debug)]
enum Step {
    /// Drops the code for one AMD and one NVIDIA GPU.
    Drop(usize),
    Compress,
    /// Gives the first image for this target so many more bytes than the larger fixture has.
    Replace(&'static str, usize),
}

fn step() -> impl Strategy<Value = Step> {
    let target = prop::sample::select(&["gfx90a", "sm_86"][..]);
    prop_oneof![
        (0..2_usize).prop_map(Step::Drop),
        Just(Step::Compress),
        (target, 0..30_000_usize).prop_map(|(a, b)| Step::Replace(a, b))
    ]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_sequence_of_edits_reads_back_as_made(
        name in prop::sample::select(&HOSTS[..]),
        is_in_wheel: bool,
        steps in prop::collection::vec(step(), 1..6),
    ) {
        let mut file = fixture(name);
        if is_in_wheel {
            file = build::zip(&[("first.txt", b"text"), (name, &file)], false);
        }
        let mut expected = images(&file);
        for step in steps {
            match step {
                Step::Drop(which) => {
                    let (list, dropped) = [
                        ("gfx90a,gfx1100,sm_86,sm_90,compute_90", ["gfx1030", "sm_80"]),
                        ("gfx90a,gfx1030,sm_80,sm_86,compute_90", ["gfx1100", "sm_90"]),
                    ][which];
                    file = keep(list).bytes("file", &file).unwrap().0;
                    expected.retain(|(target, _)| !dropped.contains(&target.as_deref().unwrap()));
                }
                Step::Compress => file = Prune::new().compress(true).bytes("file", &file).unwrap().0,
                Step::Replace(target, extra) => {
                    let Some(id) = expected.iter().position(|it| it.0.as_deref() == Some(target)) else { continue };
                    expected[id].1 = match target {
                        "sm_86" => fixture("edit/larger.cubin"),
                        _ => [fixture("edit/larger.hsaco"), vec![0xaa; extra]].concat(),
                    };
                    file = replace(&file, id, &expected[id].1).unwrap();
                }
            }
            prop_assert!(images(&file) == expected);
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damage_is_refused_or_harmless(file in damaged_fixtures(&[
        "edit/fixed.exe", "edit/relr.so", "edit/units.a", "amd/mixed.so", "amd/offloading.o",
        "amd/object-bundle.o", "nvidia/concatenated.fatbin", "sample.whl",
    ])) {
        edits::prune(&file.0);
    }
}

#[test]
fn the_members_of_an_archive_share_one_limit_on_expansion() {
    let frame = build::zstd_padded(&fixture("nvidia/sm_86.cubin"), 200 << 20);
    let member = build::fatbin(&[build::fatbin_entry(2, 86, 0x8000, 200 << 20, &frame)]);
    let prune = |count| {
        let wheel = build::zip(&vec![("lib.so", &member[..]); count], false);
        Prune::new().keep(["sm_86".parse().unwrap()]).bytes("w", &wheel).map(drop)
    };
    prune(5).unwrap();
    assert!(prune(6).unwrap_err().to_string().contains("decompression bombs"));
}

#[test]
fn large_members_are_inflated_ahead_with_the_same_result() {
    let mut state = 1_u32;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    });
    let noise: Vec<_> = noise.take(100_000).chain(vec![0; 1 << 20]).collect();
    let library =
        |name| build::host(&[(".nv_fatbin", Some(&fixture(name))), (".data", Some(&noise))]);
    let (raw, zstd) = (library("nvidia/raw.fatbin"), library("nvidia/zstd.fatbin"));
    let wheel = build::zip(&[("a", &raw), ("b", b"text"), ("c", &zstd), ("d", &raw)], true);
    let [alone, shared] = [1, 4].map(|threads| {
        let prune = Prune::new().keep(["sm_86".parse().unwrap()]);
        prune.threads(threads.try_into().unwrap()).bytes("w", &wheel).unwrap()
    });
    assert!(alone == shared);
    assert_eq!(alone.1.members.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["a", "c", "d"]);
}
