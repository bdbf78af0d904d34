//! Small files whose entries all point at the same bytes, or far away.

use gpubin_testkit::{build, patched, position};
use offload_bundle::write::BundleWriter;
use offload_bundle::{Bundle, Error, Kpack, OffloadBinary};

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, start: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.starts_with(start), "{message}");
}

/// An offload binary of 100 entries that are all the same.
fn repeated_entry(arch: &str, image: &[u8]) -> Vec<u8> {
    let mut entries = [("", &[][..]); 100];
    entries[0] = (arch, image);
    let file = build::offload_binary_v2(&entries);
    patched(&file, 32, file[32..][..40].repeat(100))
}

#[test]
fn the_entries_of_an_offload_binary_cannot_share_an_image() {
    let file = repeated_entry("gfx90a", &[1; 50_000]);
    let mut entries = OffloadBinary::parse(&file).unwrap().entries();
    assert_eq!(entries.next().unwrap().payload().unwrap().len(), 50_000);
    entries.for_each(|entry| assert_refused(entry.payload(), "the total size of the images"));
}

#[test]
fn one_long_string_cannot_serve_many_entries() {
    let file = repeated_entry(&"a".repeat(50_000), &[]);
    let entries: Vec<_> = OffloadBinary::parse(&file).unwrap().entries().collect();
    assert_eq!(entries[1].string("arch").unwrap().unwrap().len(), 50_000);
    assert_refused(entries[99].string("arch"), "the total length of the strings");
}

#[test]
fn one_blob_cannot_serve_many_kpack_entries() {
    let mut objects = [("gfx90a", &[1][..]); 100];
    objects[99].1 = &[1; 50_000];
    let mut file = build::kpack(&objects, false);
    let mut at = 0;
    for _ in objects {
        at += position(&file[at..], b"ordinal") + "ordinal".len();
        file[at] = 0;
    }
    let kpack = Kpack::parse(&file).unwrap();
    assert_refused(kpack.entries().unwrap().last().unwrap(), "the total size of the entries");
}

#[test]
fn only_a_short_table_may_be_out_of_order() {
    let reversed = |count: usize| {
        let file = build::bundle(&vec![("host", &b"x"[..]); count]);
        let rows: Vec<_> = file[32..].chunks(28).take(count).rev().collect();
        patched(&file, 32, rows.concat())
    };
    assert!(Bundle::parse(&reversed(128)).unwrap().entries().all(|it| it.payload().is_ok()));
    assert_refused(Bundle::parse(&reversed(129)), "entry count of a bundle whose payloads are out");
}

#[test]
fn a_far_empty_payload_does_not_pad_a_bundle_out() {
    let file = patched(&build::bundle(&[("host", b"")]), 32, (1_u64 << 40).to_le_bytes());
    let mut writer = BundleWriter::from_bundle(&Bundle::parse(&file).unwrap()).unwrap();
    writer.replace(0, Vec::new());
    assert_eq!(writer.finish().unwrap().len(), BundleWriter::HIP_ALIGNMENT);
}
