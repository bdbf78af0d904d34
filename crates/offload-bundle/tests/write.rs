//! The writers, against what Clang wrote.

use gpubin_testkit::{build, damaged_fixtures, fixture, seeded};
use offload_bundle::write::{self, BinaryWriter, BundleWriter, Encoder};
use offload_bundle::{Buffer, Bundle, CompressedBundle, Compression, Container, OffloadBinary};
use proptest::prelude::*;

fn entries(file: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let entries = Bundle::parse(file).unwrap().entries();
    entries.map(|it| (it.id().0.to_vec(), it.payload().unwrap().bytes().to_vec())).collect()
}

fn first_binary(file: &[u8]) -> OffloadBinary<'_> {
    match offload_bundle::find(file).unwrap().next() {
        Some(Ok(Container::Binary(binary))) => binary,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_bundle_built_from_its_entries_equals_that_of_clang() {
    for file in ["amd/plain.hipfb", "amd/packed.hipfb"].map(fixture) {
        let mut writer = BundleWriter::aligned_like(&Bundle::parse(&file).unwrap());
        entries(&file).into_iter().for_each(|(id, payload)| writer.push(id, payload));
        assert!(writer.finish().unwrap() == *file);
    }
}

#[test]
fn a_bundle_with_only_its_host_still_fills_the_page_that_the_runtime_reads() {
    let file = fixture("amd/plain.hipfb");
    let mut writer = BundleWriter::from_bundle(&Bundle::parse(&file).unwrap()).unwrap();
    writer.retain(|_, id| id.is_host());
    assert_eq!(writer.finish().unwrap().len(), 4096);
}

#[test]
fn each_version_and_method_has_the_hash_of_clang() {
    let (file, mut buffer) = (fixture("amd/v3.ccob"), Buffer::new());
    let clang = CompressedBundle::parse(&file).unwrap();
    let plain = clang.bundle(&mut buffer).unwrap().input().bytes();
    for version in 1..=3 {
        for (method, compression) in [(0, Compression::Zlib), (1, Compression::Zstd)] {
            let ours =
                write::compress(plain, version, compression, &mut Encoder::new()).unwrap().to_vec();
            let read = CompressedBundle::parse(&ours).unwrap();
            let stream = read.payload().unwrap().stored().bytes();
            let mut expected =
                build::compressed_bundle(version, method, plain.len() as u64, stream);
            expected[ours.len() - stream.len() - 8..][..8].copy_from_slice(&clang.hash().0);
            assert!(ours == expected);
            assert!(read.bundle(&mut Buffer::new()).unwrap().input().bytes() == plain);
        }
    }
    assert!(write::compress(plain, 4, Compression::Zstd, &mut Encoder::new()).is_err());
    assert!(write::compress(plain, 3, Compression::Lz4, &mut Encoder::new()).is_err());
}

#[test]
fn an_offload_binary_takes_another_image() {
    let file = fixture("amd/offloading.o");
    let binary = first_binary(&file);
    let old = binary.entries().next().unwrap();
    let with = |image: &[u8]| {
        let mut writer = BinaryWriter::from_binary(&binary).unwrap();
        writer.replace(0, image.to_vec());
        writer.finish().unwrap().to_vec()
    };
    assert!(with(old.payload().unwrap().bytes()) == binary.input().bytes());
    let edited = with(b"short");
    let new = OffloadBinary::parse(&edited).unwrap().entries().next().unwrap();
    assert_eq!(
        (new.payload().unwrap().bytes(), new.string("arch"), edited.len() % 8),
        (&b"short"[..], old.string("arch"), 0)
    );

    let mut writer = BinaryWriter::from_binary(&binary).unwrap();
    writer.retain(|_, _| false);
    assert!(writer.finish().unwrap().is_empty());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_edits_read_back_as_made(
        file in damaged_fixtures(&["amd/plain.hipfb", "amd/packed.hipfb"]),
        edits in prop::collection::vec((0..4_usize, any::<Option<Vec<u8>>>()), 0..4),
    ) {
        let Ok(bundle) = Bundle::parse(&file.0) else { return Ok(()) };
        let Ok(mut writer) = BundleWriter::from_bundle(&bundle) else { return Ok(()) };
        prop_assert!(writer.clone().finish().unwrap() == *bundle.input().bytes());
        let mut model: Vec<_> = entries(&file.0).into_iter().map(Some).collect();
        for (index, payload) in edits {
            match (model.get_mut(index), payload) {
                (Some(entry), None) => {
                    writer.retain(|other, _| other != index);
                    *entry = None;
                }
                (Some(entry), Some(payload)) => {
                    entry.iter_mut().for_each(|it| it.1.clone_from(&payload));
                    writer.replace(index, payload);
                }
                (None, payload) => {
                    writer.push(&b"new"[..], payload.clone().unwrap_or_default());
                    model.push(Some((b"new".into(), payload.unwrap_or_default())));
                }
            }
        }
        prop_assert!(entries(&writer.finish().unwrap().to_vec()).into_iter().eq(model.into_iter().flatten()));
    }

    #[test]
    fn damaged_offload_binaries_are_edited_or_refused(
        file in gpubin_testkit::damaged(vec![first_binary(&fixture("amd/offloading.o")).input().bytes().into()]),
    ) {
        let Ok(binary) = OffloadBinary::parse(&file.0) else { return Ok(()) };
        let Ok(mut writer) = BinaryWriter::from_binary(&binary) else { return Ok(()) };
        binary.entries().take(1).for_each(|_| writer.replace(0, &b"image"[..]));
        if let Some(edited) = writer.finish().ok().filter(|it| !it.is_empty()).map(|it| it.to_vec()) {
            prop_assert_eq!(OffloadBinary::parse(&edited).unwrap().entries().len(), binary.entries().len());
        }
    }
}
