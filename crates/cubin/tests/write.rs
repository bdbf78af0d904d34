//! The fatbin writer, against what `fatbinary` and `nvcc` wrote.

use cubin::write::{Encoder, FatbinWriter};
use cubin::{Buffer, Compression, ErrorKind, Fatbin};
use gpubin_testkit::patches::fatbin_edits;
use gpubin_testkit::{damaged_fixtures, fixture, seeded};
use proptest::prelude::*;

const FILES: &[&str] = &[
    "nvidia/concatenated.fatbin",
    "nvidia/lto.fatbin",
    "nvidia/lz4.fatbin",
    "nvidia/raw.fatbin",
    "nvidia/zstd.fatbin",
    "patch/packed.fatbin",
];

fn edited(file: &[u8], edit: impl FnOnce(&mut FatbinWriter<'_>)) -> Vec<u8> {
    let mut writer = FatbinWriter::from_fatbin(&Fatbin::parse(file).unwrap()).unwrap();
    edit(&mut writer);
    writer.finish(&mut Encoder::new()).unwrap().to_vec()
}

#[test]
fn packed_cubins_equal_those_of_fatbinary() {
    let mut writer = FatbinWriter::new();
    for name in ["patch/sm_75.cubin", "patch/sm_120.cubin"] {
        writer.push(fixture(name), None).unwrap();
    }
    assert!(writer.finish(&mut Encoder::new()).unwrap() == *fixture("patch/packed.fatbin"));
}

#[test]
fn inflating_each_entry_gives_the_raw_fatbin() {
    for name in ["nvidia/lz4.fatbin", "nvidia/zstd.fatbin"] {
        let raw =
            edited(&fixture(name), |writer| (0..3).for_each(|it| writer.set_compression(it, None)));
        assert!(raw == fixture("nvidia/raw.fatbin"));
    }
}

#[test]
fn ptx_gets_its_header_and_its_nul() {
    let text = "\u{feff}.version 8.1\r\n.target sm_90a\r\n";
    let mut writer = FatbinWriter::new();
    writer.push(text.as_bytes(), Some(Compression::Lz4)).unwrap();
    assert_eq!(writer.push(&b"text"[..], None).unwrap_err().kind(), &ErrorKind::NotAnImage);
    let file = writer.finish(&mut Encoder::new()).unwrap().to_vec();
    let entry = Fatbin::parse(&file).unwrap().entries().next().unwrap().unwrap();
    assert_eq!((entry.sm().to_string(), entry.version()), ("sm_90a".into(), (8, 1)));
    assert_eq!(
        entry.payload().unwrap().bytes(&mut Buffer::new()).unwrap().bytes(),
        b".version 8.1\r\n.target sm_90a\r\n\0"
    );
}

#[test]
fn a_new_cubin_brings_its_own_compatibility_records() {
    let (file, cubin) = (fixture("patch/packed.fatbin"), fixture("nvidia/sm_100f.cubin"));
    let file = edited(&file, |writer| {
        assert!(matches!(
            writer.replace(0, fixture("nvidia/kernels.ptx")).unwrap_err().kind(),
            ErrorKind::WrongKind { .. }
        ));
        writer.replace(1, cubin.clone()).unwrap();
    });
    let entry = Fatbin::parse(&file).unwrap().entries().nth(1).unwrap().unwrap();
    // `.nv.compat` lies at 0xbd0, and the length of the options leaves out one byte.
    assert_eq!(entry.options().unwrap()[1..], cubin[0xbd0..0xbf7]);
}

#[test]
fn a_group_is_written_anew_as_nvcc_writes_it() {
    let file = fixture("nvidia/concatenated.fatbin");
    let member = Fatbin::parse(&file).unwrap().entries().next().unwrap().unwrap();
    let text = member.payload().unwrap().bytes(&mut Buffer::new()).unwrap().bytes().to_vec();
    let again = edited(&file, |writer| writer.replace(0, text).unwrap());
    // The group's header, after its sizes, and the table of its members.
    assert_eq!(again[16 + 20..16 + 232], file[16 + 20..16 + 232]);

    let single = edited(&file, |writer| writer.remove(0));
    assert_eq!(single[16], 1, "a group of one becomes an ordinary entry");
}

#[test]
fn a_scrambled_member_is_not_taken_out_of_its_group() {
    let mut file = fixture("nvidia/concatenated.fatbin");
    let second = Fatbin::parse(&file).unwrap().entries().nth(1).unwrap().unwrap();
    let flags_at = std::ptr::from_ref(&second.raw().flags).addr() - file.as_ptr().addr();
    file[flags_at + 2] |= 1;
    let mut writer = FatbinWriter::from_fatbin(&Fatbin::parse(&file).unwrap()).unwrap();
    writer.remove(0);
    assert!(writer.finish(&mut Encoder::new()).is_err());
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_edits_read_back_as_made(name in prop::sample::select(FILES), script: [u8; 12]) {
        prop_assert!(fatbin_edits(&fixture(name), &script));
    }

    #[test]
    fn damaged_fatbins_are_edited_or_refused(file in damaged_fixtures(FILES), script: [u8; 6]) {
        fatbin_edits(&file.0, &script);
    }
}
