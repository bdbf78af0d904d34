//! Fatbins. `gpubin-scan` compares their contents with what `cuobjdump` extracts.

use cubin::{Buffer, Compression, EntryFlags, EntryKind, Fatbin, ptx};
use gpubin_testkit::{build, damaged_fixtures, exercise, fixture, patched, seeded};
use proptest::prelude::*;

#[test]
fn entries_hold_what_fatbinary_was_given() {
    for (name, compression) in
        [("raw", None), ("lz4", Some(Compression::Lz4)), ("zstd", Some(Compression::Zstd))]
    {
        let file = fixture(&format!("nvidia/{name}.fatbin"));
        let entries: Vec<_> = Fatbin::parse(&file).unwrap().entries().map(Result::unwrap).collect();
        let [sm_86, sm_90a, text] = entries[..] else { panic!("{entries:?}") };
        let mut buffer = Buffer::new();
        for entry in [sm_86, sm_90a] {
            let payload = entry.payload().unwrap();
            assert_eq!((entry.kind(), payload.compression()), (EntryKind::CUBIN, compression));
            let bytes = payload.bytes(&mut buffer).unwrap();
            let size = cubin::Cubin::parse(bytes).unwrap().size().unwrap();
            assert!(bytes.take(size).bytes() == fixture(&format!("nvidia/{}.cubin", entry.sm())));
        }
        assert_eq!(
            (text.identifier().unwrap(), text.options().unwrap().trim_ascii()),
            (&b"kernels.cu"[..], &b"-O3"[..])
        );
        let header =
            ptx::Header::parse(text.payload().unwrap().bytes(&mut buffer).unwrap().bytes())
                .unwrap();
        assert_eq!((header.version, header.target), (text.version(), text.sm()));
    }
}

#[test]
fn each_member_of_a_concatenated_entry_inflates_alone() {
    let file = fixture("nvidia/concatenated.fatbin");
    let cubins = Fatbin::parse(&file)
        .unwrap()
        .entries()
        .map(Result::unwrap)
        .filter(|it| it.kind() == EntryKind::CUBIN);
    let mut buffer = Buffer::new();
    let own = cubins.map(|it| {
        cubin::Cubin::parse(it.payload().unwrap().bytes(&mut buffer).unwrap())
            .unwrap()
            .sm()
            .unwrap()
    });
    assert_eq!(
        own.map(|sm| sm.to_string()).collect::<Vec<_>>(),
        ["sm_80", "sm_86", "sm_100f", "sm_120"]
    );
}

#[test]
fn zlib_and_unknown_entries_are_read() {
    let cubin = fixture("nvidia/sm_50.cubin");
    let file = build::fatbin(&[
        build::fatbin_entry(
            2,
            50,
            EntryFlags::ZLIB.bits(),
            cubin.len() as u64,
            &build::deflate(&cubin, true),
        ),
        build::fatbin_entry(0x4000, 250, 1 << 40, 0, b"next year"),
        build::fatbin_entry(2, 86, EntryFlags::UNKNOWN_CODEC.bits(), 99, b"secret"),
    ]);
    let entries: Vec<_> = Fatbin::parse(&file).unwrap().entries().map(Result::unwrap).collect();
    let bytes = entries
        .iter()
        .map(|it| it.payload().unwrap().bytes(&mut Buffer::new()).unwrap().bytes().to_vec());
    assert_eq!(bytes.collect::<Vec<_>>(), [&cubin[..], b"next year\0\0\0\0\0\0\0", b"secret"]);
    assert_eq!(
        (entries[1].kind().to_string(), entries[1].sm().to_string()),
        ("0x4000".into(), "sm_250".into())
    );
    assert_ne!(entries[1].flags().bits() & 1 << 40, 0);
}

#[test]
fn the_entries_after_a_damaged_one_can_be_found_again() {
    let file = patched(&fixture("nvidia/zstd.fatbin"), 16 + 8, u64::MAX.to_le_bytes());
    let fatbin = Fatbin::parse(&file).unwrap();
    let mut entries = fatbin.entries();
    let error = entries.next().unwrap().unwrap_err();
    assert_eq!((error.offset(), entries.count()), (16, 0));
    let rest = fatbin.after_damage(error.offset()).unwrap().entries();
    assert_eq!(rest.map(|it| it.unwrap().sm().number).collect::<Vec<_>>(), [90, 75]);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damaged_files_never_panic(
        file in damaged_fixtures(&["nvidia/lz4.fatbin", "nvidia/zstd.fatbin", "nvidia/concatenated.fatbin", "nvidia/lto.fatbin", "nvidia/kernels.so"]),
    ) {
        exercise::fatbin(&file.0);
    }
}
