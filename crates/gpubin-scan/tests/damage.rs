//! Bad input: each fault is named and placed, and the healthy images beside it are still found.

use gpubin_scan::{Buffer, Walk, limits};
use gpubin_testkit::build::{self, Packed};
use gpubin_testkit::{damaged, exercise, fixture, patched, position, seeded};
use proptest::prelude::*;

/// The targets of the images whose kernels can be read, and the errors.
fn read(file: &[u8]) -> (Vec<String>, Vec<String>) {
    let (mut targets, mut errors, mut buffer) = (Vec::new(), Vec::new(), Buffer::new());
    for unit in Walk::bytes("f", file) {
        let result = unit.and_then(|unit| {
            for code in unit.load(&mut buffer)? {
                match code.kernels() {
                    Ok(_) => targets.extend(code.image().target.clone()),
                    Err(error) => errors.push(error.to_string()),
                }
            }
            Ok(())
        });
        errors.extend(result.err().map(|error| error.to_string()));
    }
    (targets, errors)
}

/// Each of `errors` must be a part of one error, and there must be no other.
#[track_caller]
fn assert_reads(file: &[u8], targets: &[&str], errors: &[&str]) {
    let found = read(file);
    assert_eq!(found.0, targets, "{found:?}");
    assert!(
        found.1.len() == errors.len()
            && found.1.iter().zip(errors).all(|(found, part)| found.contains(part)),
        "{:#?}",
        found.1
    );
}

const FATBIN: [&str; 3] = ["sm_86", "sm_90a", "compute_75"];
const BUNDLE: [&str; 2] = ["gfx1100", "gfx90a:xnack-"];

#[test]
fn files_that_are_no_binaries() {
    assert_reads(b"", &[], &["f: the file is empty"]);
    assert_reads(b"hello", &[], &["found the magic 68 65 6c 6c 6f at offset 0x0"]);
    assert_reads(
        b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
        &[],
        &["Git LFS pointer"],
    );
}

#[test]
fn a_library_that_is_cut_short_keeps_the_images_before_the_cut() {
    let library = fixture("amd/plain.o");
    let second = position(&library, b"__CLANG_OFFLOAD_BUNDLE__") + 0x4000;
    assert_eq!(&library[second..][..4], b"\x7fELF");
    let cut = format!("only 100 remain at offset {second:#x}");
    assert_reads(&library[..second + 100], &BUNDLE[..1], &["section header table starts", &cut]);

    let fatbin = fixture("nvidia/zstd.fatbin");
    assert_reads(&fatbin[..fatbin.len() - 50], &FATBIN[..2], &["fatbin needs"]);
    let dll = fixture("amd/windows.dll");
    assert_reads(
        &dll[..position(&dll, b"CCOB") + 99],
        &[],
        &["section .hip_fat: section needs", "compressed bundle needs", "section starts"][..3],
    );
}

#[test]
fn a_wrong_magic_costs_one_container() {
    let (fatbin, bundle) = (fixture("nvidia/raw.fatbin"), fixture("amd/plain.hipfb"));
    for (name, container, targets) in
        [(".nv_fatbin", fatbin, &FATBIN[..]), (".hip_fatbin", bundle, &BUNDLE)]
    {
        let section =
            [container.clone(), patched(&container, 0, b"JUNK"), container.clone()].concat();
        let error =
            format!("f: section {name}: wrong magic for a bundle or fatbin: found 4a 55 4e 4b");
        assert_reads(&build::host(&[(name, Some(&section))]), &targets.repeat(2), &[&error]);
    }
}

#[test]
fn a_damaged_image_is_named_with_its_offset() {
    let bundle = patched(&fixture("amd/plain.hipfb"), 0x1000, b"JUNK");
    assert_reads(
        &bundle,
        &BUNDLE[1..],
        &["f: image 0 (gfx1100) at offset 0x1000: wrong magic for an ELF file"],
    );
    let compressed =
        build::compressed_bundle(3, 1, 0x1000, &build::zstd_stored(&bundle[..0x1000], 999));
    assert_reads(
        &compressed,
        &[],
        &["at offset 0x1000 of the data inflated from 0x20", "entry payload starts"],
    );
}

#[test]
fn a_lying_size_costs_no_more_than_what_it_describes() {
    let fatbin = fixture("nvidia/zstd.fatbin");
    let (container_size, entry_size, inflated_size) = (8, 16 + 8, 16 + 0x38);
    let followed =
        |at, size: u64| [patched(&fatbin, at, size.to_le_bytes()), fatbin.clone()].concat();
    let all = FATBIN.repeat(2);
    assert_reads(
        &followed(inflated_size, 123),
        &all[1..],
        &["does not inflate to its declared size of 123 bytes"],
    );
    assert_reads(&followed(entry_size, 1 << 40), &all[1..], &["fatbin entry needs"]);
    assert_reads(&followed(container_size, 1 << 40), &all, &["fatbin needs"]);
    assert_reads(&followed(container_size, fatbin.len() as u64 + 64), &all, &["fatbin entry"]);
}

#[test]
fn a_size_that_takes_in_the_next_bundle_does_not_hide_it() {
    let (plain, compressed) = (fixture("amd/plain.hipfb"), fixture("amd/v3.ccob"));
    let last_size = position(&plain, b"hipv4-amdgcn-amd-amdhsa--gfx90a") - 16;
    for (bundle, field) in [(plain, last_size), (compressed, 8)] {
        let size =
            u64::from_le_bytes(*bundle[field..].first_chunk().unwrap()) + bundle.len() as u64;
        let section = [patched(&bundle, field, size.to_le_bytes()), bundle].concat();
        assert_reads(&section, &BUNDLE.repeat(2), &[&format!("cannot be {size}")]);
    }
}

#[test]
fn a_damaged_stream_is_an_error_and_the_next_bundle_is_read() {
    let ccob = fixture("amd/v3.ccob");
    let section = [patched(&ccob, 45, [0xff; 40]), vec![0; 9], ccob].concat();
    assert_reads(&section, &BUNDLE, &["damaged zstd stream"]);
}

#[test]
fn bombs_are_refused() {
    let size = 3 << 30;
    let start = build::bundle(&[("hip-amdgcn-amd-amdhsa--gfx900", b"\x7fELF")]);
    let frame = build::zstd_padded(&start, size);
    let ccob = build::compressed_bundle(3, 1, size as u64, &frame);
    let fatbin = build::fatbin(&[build::fatbin_entry(2, 80, 0x8000, size as u64, &frame)]);
    for bomb in [ccob, fatbin, frame] {
        assert_reads(&[bomb, fixture("amd/v3.ccob")].concat(), &BUNDLE, &["decompression bombs"]);
    }
}

#[test]
fn nesting_meets_its_limits() {
    let nested = |depth| {
        (0..depth).fold(fixture("amd/v3.ccob"), |inner, _| build::zip(&[("z", &inner)], false))
    };
    assert_reads(&nested(limits::MAX_NESTING), &BUNDLE, &[]);
    assert_reads(
        &nested(limits::MAX_NESTING + 1),
        &[],
        &["nesting depth is 9, over the limit of 8"],
    );
    let zeros = build::zip(&[("zeros", &vec![0; 1 << 20])], false);
    assert_reads(&build::zip(&[("z", &zeros)], true), &[], &["the expansion of a nested archive"]);
}

#[test]
fn a_section_full_of_false_starts_is_given_up() {
    let false_start = patched(&build::fatbin(&[vec![0; 64]]), 8, u64::MAX.to_le_bytes());
    let host = |count| build::host(&[(".rodata", Some(&false_start.repeat(count as usize)))]);
    assert_reads(&host(limits::MAX_FALSE_STARTS), &[], &[]);
    assert_reads(&host(limits::MAX_FALSE_STARTS + 1), &[], &["the count of damaged containers"]);
}

#[test]
fn a_damaged_member_spares_the_rest_of_a_wheel() {
    let wheel = build::zip(
        &[("a.so", &fixture("nvidia/raw.fatbin")), ("b.so", &fixture("amd/v3.ccob"))],
        true,
    );
    let errors = read(&patched(&wheel, 40, [0xff; 8]));
    assert_eq!(errors.0, BUNDLE);
    assert!(errors.1[0].starts_with("f: a.so: damaged deflate stream"), "{errors:?}");
    assert_reads(&wheel[..wheel.len() - 30], &[], &["f: damaged zip archive"]);

    let stored = build::zip(&[("k.ptx", &fixture("nvidia/kernels.ptx"))], false);
    assert_reads(&patched(&stored, 2000, b"~"), &["compute_75"], &["CRC-32 is wrong"]);
}

#[test]
fn a_library_whose_code_moved_to_kpack_says_where() {
    let paths = Packed::List(vec![Packed::Text("../.kpack/blas.kpack")]);
    let reference = Packed::Map(vec![
        ("kpack_search_paths", paths),
        ("kernel_name", Packed::Text("lib/libx.so")),
    ])
    .bytes();
    let library = build::host(&[(".hip_fatbin", None), (".rocm_kpack_ref", Some(&reference))]);
    assert_reads(
        &library,
        &[],
        &["in kpack archives, as `lib/libx.so`: look in ../.kpack/blas.kpack"],
    );
    assert!(Walk::bytes("f", &library).all(|unit| unit.unwrap_err().is_notice()));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damaged_files_never_panic(file in damaged({
        let names = [
            "amd/mixed.a", "amd/mixed.so", "amd/windows.dll", "amd/windows.obj", "amd/offloading.o", "amd/v2.hsaco",
            "amd/packed.hipfb", "hosts/hidden.o", "nvidia/concatenated.fatbin", "nvidia/raw.fatbin", "sample.whl",
        ];
        names.map(fixture).into_iter().chain([build::kpack(&[("gfx900", &fixture("amd/v3.hsaco"))], false)]).collect()
    })) {
        exercise::scan(&file.0);
    }
}

#[test]
fn a_name_that_nests_without_end_stays_mangled() {
    let check = |depth: usize| {
        let pointers = format!("_Z1f{}i", "P".repeat(depth));
        let templates = format!("_Z1fI{}i{}v", "1aI".repeat(depth), "E".repeat(depth + 1));
        let expressions = format!("_Z1fIX{}Li1EEEv", "ng".repeat(depth));
        for name in [pointers, templates, expressions] {
            let demangled = gpubin_scan::demangle(name.as_bytes());
            assert!(if demangled.is_some() { depth < 200 } else { depth > 10 }, "{name}");
        }
    };
    let thread = std::thread::Builder::new().stack_size(4 << 20);
    thread.spawn(move || (10..300).step_by(10).for_each(check)).unwrap().join().unwrap();
}
