//! Bundles of every kind, offload binaries and kpack archives.

use gpubin_testkit::build::{self, Packed};
use gpubin_testkit::{damaged, exercise, fixture, patched, seeded};
use offload_bundle::{
    Buffer, Bundle, CompressedBundle, Container, ErrorKind, ImageKind, Kpack, KpackReference,
    OffloadBinary, OffloadKind, TextBundle,
};
use proptest::prelude::*;

const IDS: [&str; 3] = [
    "hipv4-amdgcn-amd-amdhsa--gfx900",
    "hipv4-amdgcn-amd-amdhsa--gfx906",
    "hipv4-amdgcn-amd-amdhsa--gfx908",
];

fn ids(bundle: Bundle<'_>) -> Vec<String> {
    bundle.entries().map(|entry| entry.id().to_string()).collect()
}

/// A bundle of three payloads of 16 bytes, with one field of its second entry changed.
fn with_second_entry(field: usize, change: impl Fn(u64) -> u64) -> Vec<Result<(), ErrorKind>> {
    let bytes = build::bundle(&IDS.map(|id| (id, &b"\x7fELF and the end"[..])));
    let at = 32 + 24 + IDS[0].len() + 8 * field;
    let old = u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
    let bytes = patched(&bytes, at, change(old).to_le_bytes());
    Bundle::parse(&bytes)
        .unwrap()
        .entries()
        .map(|it| it.payload().map(drop).map_err(|it| *it.kind()))
        .collect()
}

#[test]
fn a_damaged_entry_takes_the_blame_and_spares_the_others() {
    let overlap = |other| [Ok(()), Err(ErrorKind::OverlapsEntry { index: 1, other }), Ok(())];
    assert_eq!(with_second_entry(1, |size| size + 4), overlap(2));
    assert_eq!(with_second_entry(0, |offset| offset - 4), overlap(0));
    assert_eq!(with_second_entry(0, |offset| offset - 16), overlap(0));
    assert_eq!(
        with_second_entry(0, |_| 8),
        [Ok(()), Err(ErrorKind::OverlapsTable { index: 1 }), Ok(())]
    );
    for field in [0, 1] {
        let results = with_second_entry(field, |_| u64::MAX);
        assert!(matches!(results[..], [Ok(()), Err(ErrorKind::Read(_)), Ok(())]), "{results:?}");
    }
}

#[test]
fn every_version_and_method_gives_the_same_bundle() {
    let plain = fixture("amd/plain.hipfb");
    let streams = [build::deflate(&plain, true), build::zstd_stored(&plain, 1000)];
    let mut buffer = Buffer::new();
    for (version, method) in [1, 2, 3].into_iter().flat_map(|version| [(version, 0), (version, 1)])
    {
        let one = build::compressed_bundle(
            version,
            method,
            plain.len() as u64,
            &streams[usize::from(method)],
        );
        // The next bundle's place shows that the end of the first was found.
        let section = [&one[..], &[0; 5], &one].concat();
        let found: Vec<_> = offload_bundle::find(&section).unwrap().map(Result::unwrap).collect();
        let [Container::Compressed(_), Container::Compressed(second)] = found[..] else {
            panic!("{found:?}")
        };
        assert_eq!((second.version(), second.input().offset()), (version, one.len() as u64 + 5));
        assert_eq!(second.bundle(&mut buffer).unwrap().input().bytes(), plain);
    }
}

#[test]
fn clangs_hash_is_checked_on_request() {
    for name in ["amd/v2.ccob", "amd/v3.ccob"] {
        let file = fixture(name);
        let compressed = CompressedBundle::parse(&file).unwrap();
        let mut inflated =
            compressed.payload().unwrap().bytes(&mut Buffer::new()).unwrap().bytes().to_vec();
        assert_eq!(compressed.hash().verify((&inflated).into()), Ok(()));
        inflated[5000] ^= 1;
        assert_eq!(
            compressed.hash().verify((&inflated).into()).unwrap_err().kind(),
            &ErrorKind::WrongHash
        );
    }
}

#[test]
fn a_table_longer_than_the_runtimes_limit_is_read() {
    let names: Vec<_> =
        (0..400).map(|number| format!("hip-amdgcn-amd-amdhsa--gfx{number}")).collect();
    let plain =
        build::bundle(&names.iter().map(|id| (id.as_str(), &[7; 200][..])).collect::<Vec<_>>());
    let file = build::compressed_bundle(3, 1, plain.len() as u64, &build::zstd_stored(&plain, 512));
    assert_eq!(
        ids(CompressedBundle::parse(&file).unwrap().table(&mut Buffer::new()).unwrap()),
        names
    );
}

#[test]
fn offload_binaries_of_both_versions_name_their_images() {
    let (object, made) = (
        fixture("amd/offloading.o"),
        build::offload_binary_v2(&[("gfx942", b"image"), ("gfx950", b"")]),
    );
    let mut found = Vec::new();
    for container in
        offload_bundle::find(&object).unwrap().chain(offload_bundle::find(&made).unwrap())
    {
        let Ok(Container::Binary(binary)) = container else { panic!("{container:?}") };
        for entry in binary.entries() {
            assert_eq!(entry.offload_kind(), OffloadKind::HIP);
            found.push((
                entry.string("arch").unwrap().unwrap(),
                entry.image_kind(),
                entry.payload().unwrap().take(2).bytes(),
            ));
        }
    }
    let expected = [
        ("gfx1100", ImageKind::BITCODE, "BC"),
        ("gfx90a:xnack-", ImageKind::BITCODE, "BC"),
        ("gfx942", ImageKind::OBJECT, "im"),
        ("gfx950", ImageKind::OBJECT, ""),
    ];
    assert_eq!(
        found,
        expected.map(|(arch, kind, start)| (arch.as_bytes(), kind, start.as_bytes()))
    );
    assert!(OffloadBinary::parse(&patched(&made, 8, [0; 8])).is_err());
}

#[test]
fn a_text_bundle_reads_the_same_when_saved_on_windows() {
    let parts = |text: &str| -> Vec<_> {
        let entries = TextBundle::parse(text).unwrap().entries().map(Result::unwrap);
        entries
            .map(|it| {
                (it.id.to_string(), str::from_utf8(it.text.bytes()).unwrap().replace('\r', ""))
            })
            .collect()
    };
    let text = String::from_utf8(fixture("amd/text.hipi")).unwrap();
    let clean = parts(&text);
    assert_eq!(clean.len(), 3);
    assert!(clean.iter().all(|(_, part)| part.contains("negate") && !part.contains("BUNDLE")));
    assert_eq!(parts(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
}

#[test]
fn kpack_entries_follow_their_ordinals() {
    let objects = [("gfx1100", &b"first object"[..]), ("gfx1101", b"second")];
    for is_compressed in [false, true] {
        let file = build::kpack(&objects, is_compressed);
        let kpack = Kpack::parse(&file).unwrap();
        assert_eq!(kpack.string("group_name"), Ok(Some(&b"test"[..])));
        let entries: Vec<_> = kpack.entries().unwrap().map(Result::unwrap).collect();
        assert_eq!(entries.len(), 2);
        for (entry, (target, object)) in entries.into_iter().zip(objects) {
            assert_eq!((entry.binary, entry.target), (&b"lib/libx.so#0"[..], target.as_bytes()));
            assert_eq!(entry.payload.unwrap().bytes(&mut Buffer::new()).unwrap().bytes(), object);
        }
    }
}

#[test]
fn a_library_whose_code_is_elsewhere_says_so() {
    let error =
        offload_bundle::find(&fixture("amd/mixed.debug")).unwrap().next().unwrap().unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::CodeElsewhere);
    let paths = Packed::List(vec![Packed::Text("../.kpack/blas_@GFXARCH@.kpack")]);
    let section = Packed::Map(vec![
        ("kpack_search_paths", paths),
        ("kernel_name", Packed::Text("lib/libx.so")),
    ])
    .bytes();
    let reference = KpackReference::parse(&section).unwrap();
    assert_eq!(reference.name(), b"lib/libx.so");
    assert!(reference.search_paths().eq([Ok(&b"../.kpack/blas_@GFXARCH@.kpack"[..])]));
}

#[test]
fn walking_a_plain_bundle_allocates_nothing() {
    let file = fixture("amd/plain.o");
    let mut bytes = 0;
    let allocations = allocation_counter::measure(|| {
        for container in offload_bundle::find(&file).unwrap() {
            let Ok(Container::Bundle(bundle)) = container else { panic!() };
            bytes += bundle
                .entries()
                .filter(|it| it.id().target().is_some())
                .map(|it| it.payload().unwrap().len())
                .sum::<u64>();
        }
    });
    assert!(bytes > 0);
    assert_eq!(allocations.count_total, 0);
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn entries_read_back_as_written(entries in prop::collection::vec(("[ -~]{0,40}", prop::collection::vec(any::<u8>(), 0..20)), 0..6)) {
        let entries: Vec<_> = entries.iter().map(|(id, payload)| (id.as_str(), payload.as_slice())).collect();
        let bytes = build::bundle(&entries);
        let bundle = Bundle::parse(&bytes)?;
        prop_assert_eq!(bundle.size(), bytes.len() as u64);
        let read = bundle.entries().map(|it| (str::from_utf8(it.id().0).unwrap(), it.payload().unwrap().bytes()));
        prop_assert_eq!(read.collect::<Vec<_>>(), entries);
    }

    #[test]
    fn damaged_files_never_panic(file in damaged({
        let names = ["packed.hipfb", "plain.hipfb", "v2.ccob", "v3.ccob", "offloading.o", "object-bundle.o", "text.hipi"];
        let made = [build::kpack(&[("gfx900", b"a"), ("gfx906", b"b")], true), build::offload_binary_v2(&[("gfx942", b"c")])];
        names.iter().map(|name| fixture(&format!("amd/{name}"))).chain(made).collect()
    })) {
        exercise::bundle(&file.0);
    }
}
