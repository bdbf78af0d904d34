//! Payloads, codecs and limits.

use gpubin_bytes::{Buffer, Compression, ErrorKind, Input, Measured, Payload, limits};
use gpubin_testkit::{build, damaged, exercise, fixture, seeded};
use proptest::prelude::*;

fn streams(bytes: &[u8]) -> [(Compression, Vec<u8>); 4] {
    [
        (Compression::Zlib, build::deflate(bytes, true)),
        (Compression::Deflate, build::deflate(bytes, false)),
        (Compression::Lz4, lz4_flex::block::compress(bytes)),
        (Compression::Zstd, build::zstd_stored(bytes, 100)),
    ]
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_part_inflates_to_the_original_bytes(
        bytes in prop::collection::vec(0..4_u8, 1..2000),
        ends in any::<[prop::sample::Index; 2]>(),
    ) {
        let [one, other] = ends.map(|end| end.index(bytes.len() + 1));
        let range = one.min(other)..one.max(other);
        let mut buffer = Buffer::new();
        for (compression, stream) in streams(&bytes) {
            let whole = Payload::compressed(Input::new(&stream), compression, bytes.len() as u64)?;
            let part = whole.part(range.start as u64, range.len() as u64, "part")?;
            prop_assert_eq!(part.bytes(&mut buffer)?.bytes(), &bytes[range.clone()]);
            prop_assert_eq!(whole.bytes(&mut buffer)?.bytes(), &bytes[..]);
        }
    }

    #[test]
    fn damaged_streams_never_panic(file in damaged({
        let mut files: Vec<_> = streams(&fixture("nvidia/sm_35.cubin")).map(|it| it.1).into();
        files.push(fixture("nvidia/sm_100f.cubin.zst"));
        files
    })) {
        exercise::bytes(&file.0);
    }
}

#[test]
fn a_size_that_lies_either_way_is_an_error() {
    let bytes = fixture("nvidia/sm_35.cubin");
    for (compression, stream) in streams(&bytes) {
        for declared in [bytes.len() as u64 - 1, bytes.len() as u64 + 1, 100 << 20] {
            let result = Payload::compressed(Input::at(&stream, 0x40), compression, declared)
                .and_then(|payload| payload.bytes(&mut Buffer::new()).map(drop));
            let error = result.unwrap_err();
            assert_eq!(
                (error.kind(), error.offset()),
                (&ErrorKind::WrongSize { compression, declared }, 0x40)
            );
        }
    }
}

#[test]
fn a_bomb_is_refused_before_it_is_inflated() {
    let size = limits::ANY_RATIO_SIZE + 1;
    let frame = build::zstd_padded(b"start", size as usize);
    let error = Payload::compressed(Input::new(&frame), Compression::Zstd, size).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Bomb { .. }), "{error}");
}

#[test]
fn the_start_of_a_large_frame_needs_little_room() {
    let frame = build::zstd_padded(b"start", 200 << 20);
    let payload = Payload::compressed(Input::new(&frame), Compression::Zstd, 200 << 20).unwrap();
    let mut buffer = Buffer::new();
    assert_eq!(payload.prefix(7, &mut buffer).unwrap().bytes(), b"start\0\0");
    assert!(buffer.capacity() < 1 << 20);
}

#[test]
fn streams_are_measured_among_other_data() {
    let (cubin, frame) = (fixture("nvidia/sm_100f.cubin"), fixture("nvidia/sm_100f.cubin.zst"));
    let zlib = build::deflate(&cubin, true);
    let measured =
        |stream: &[u8]| Measured { stored: stream.len() as u64, size: cubin.len() as u64 };
    let followed = |stream: &[u8]| [stream, b"more"].concat();
    assert_eq!(
        Measured::zstd(Input::new(&followed(&frame)), &mut Buffer::new()),
        Ok(measured(&frame))
    );
    assert_eq!(Measured::zlib(Input::new(&followed(&zlib)), 1 << 20), Ok(measured(&zlib)));
}

#[test]
fn a_wrong_zstd_checksum_is_an_error() {
    let mut frame = fixture("nvidia/sm_100f.cubin.zst");
    *frame.last_mut().unwrap() ^= 1;
    let error = Measured::zstd(Input::new(&frame), &mut Buffer::new()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Damaged { .. }), "{error}");
}
