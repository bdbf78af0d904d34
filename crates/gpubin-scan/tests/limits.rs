//! Small files that ask for much: each is refused with one error, whatever the number of threads.

use std::ops::ControlFlow;

use gpubin_bytes::{Compression, Encoder};
use gpubin_scan::{Buffer, Unit, Walk, demangle, limits};
use gpubin_testkit::{build, fixture, patched};

const LARGE: usize = 200 << 20;

/// How many images each unit has, or the error.
fn outcomes(file: &[u8]) -> Vec<Result<usize, String>> {
    let count = |unit: Unit<'_>| unit.images().len();
    let alone: Vec<_> = Walk::bytes("f", file).map(|unit| unit.map(count)).collect();
    let mut shared = Vec::new();
    let _ = Walk::bytes("f", file).in_parallel(
        4.try_into().unwrap(),
        || |unit, _: &mut Buffer| count(unit),
        |result| {
            shared.push(result);
            ControlFlow::<()>::Continue(())
        },
    );
    assert_eq!(alone, shared);
    alone.into_iter().map(|result| result.map_err(|error| error.to_string())).collect()
}

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let outcomes = outcomes(file);
    let (last, before) = outcomes.split_last().unwrap();
    assert!(last.as_ref().is_err_and(|error| error.contains(cause)), "{last:?}");
    assert!(before.iter().all(Result::is_ok));
}

fn large_image() -> Vec<u8> {
    build::zstd_padded(&fixture("amd/v4.hsaco"), LARGE)
}

#[test]
fn streams_that_each_keep_to_the_limit_must_keep_to_it_together() {
    let allowed = limits::ANY_FILE_EXPANSION as usize / LARGE;
    assert_eq!(outcomes(&large_image().repeat(allowed)), vec![Ok(1); allowed]);
    assert_refused(&large_image().repeat(allowed + 1), "decompression bomb");
}

#[test]
fn a_frame_of_frames_is_refused() {
    let frames = large_image().repeat(100);
    let nested = Encoder::new().compress(Compression::Zstd, &frames).unwrap();
    assert!(nested.len() < 1 << 20);
    assert_refused(&nested, "decompression bomb");
}

#[cfg(feature = "paths")]
#[test]
fn the_file_after_a_bomb_is_read() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("a", large_image().repeat(20)), ("b", fixture("amd/v4.hsaco"))] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let last = Walk::paths([&folder]).last().unwrap().unwrap();
    assert_eq!((last.place().file, last.images()[0].id), (1, 0));
}

#[test]
fn a_file_has_a_bounded_number_of_targets() {
    let fatbin = |count: u64| {
        let entry = |sm| build::fatbin_entry(1, sm, 0, 0, b"ptx");
        build::fatbin(&(1..=count as u32).map(entry).collect::<Vec<_>>())
    };
    assert!(outcomes(&fatbin(limits::MAX_TARGETS)).iter().all(Result::is_ok));
    assert_refused(&fatbin(limits::MAX_TARGETS + 9), "the count of targets");
}

#[test]
fn sections_cannot_all_have_one_long_name() {
    let name = "x".repeat(100_000);
    let sections = [vec![(&*name, Some(&b"data"[..]))], vec![("", Some(b"data")); 1000]].concat();
    let mut host = build::host(&sections);
    let table = host.len() - 64 * (sections.len() + 2);
    for index in 2..=sections.len() {
        host = patched(&host, table + 64 * index, 1_u32.to_le_bytes());
    }
    assert_refused(&host, "over the limit");
}

#[test]
fn a_name_that_doubles_again_and_again_stays_mangled() {
    let doubling = |levels: usize| {
        let level = |at| format!("S_IS{at}_S{at}_E");
        format!("_Z1f1aIiE{}", (0..levels).map(level).collect::<String>())
    };
    assert_eq!(demangle(doubling(1).as_bytes()).unwrap(), "f(a<int>, a<a<int>, a<int> >)");
    assert!(demangle(doubling(10).as_bytes()).is_none());
}

#[test]
fn damaged_streams_count_for_what_they_may_have_inflated() {
    // Without its size, and with a last block that does not decode, it is inflated in vain.
    let frame = large_image();
    let blocks = &frame[13..frame.len() - 4];
    let damaged = [&frame[..4], &[0, 0x58], blocks, &[0x0d, 0, 0, 0xff]].concat();
    let is_refused = |count| {
        let last = outcomes(&damaged.repeat(count)).pop().unwrap().unwrap_err();
        last.contains("decompression bomb")
    };
    assert!(!is_refused(1));
    assert!(is_refused(5));
}

#[test]
fn a_kpack_archive_with_too_many_entries_yields_none() {
    let most = limits::MAX_KPACK_ENTRIES as usize;
    let archive = build::kpack(&vec![("gfx90a", &b"code"[..]); most + 1], false);
    // The blobs keep to the limit, so only the table passes it.
    let blobs = gpubin_testkit::position(&archive, b"blobs") + "blobs".len() + 1;
    let archive = patched(&archive, blobs, (most as u32).to_be_bytes());
    let [Err(error)] = &outcomes(&archive)[..] else { panic!("an entry was listed") };
    assert!(error.contains("kpack entry count is 131073"), "{error}");
}
