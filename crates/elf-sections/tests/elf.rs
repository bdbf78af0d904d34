//! The views against the `object` crate, on files that it and the vendors' tools wrote.

mod common;

use common::{FILES, assert_agrees_with_object, written};
use elf_sections::{Elf, SectionType};
use gpubin_testkit::{damaged_fixtures, exercise, fixture, patched, seeded};
use object::{Architecture, Endianness};
use proptest::prelude::*;

#[test]
fn fixtures_read_as_object_reads_them() {
    FILES.iter().for_each(|name| assert_agrees_with_object(&fixture(name)));
}

#[test]
fn each_class_and_byte_order_reads_alike() {
    // The numbers are R_386_32, R_PPC_ADDR32, R_X86_64_32 and R_390_32.
    for (architecture, endian, kind, addend) in [
        (Architecture::I386, Endianness::Little, 1, None),
        (Architecture::PowerPc, Endianness::Big, 1, Some(-3)),
        (Architecture::X86_64, Endianness::Little, 10, Some(-3)),
        (Architecture::S390x, Endianness::Big, 4, Some(-3)),
    ] {
        let bytes = written(architecture, endian, 3);
        assert_agrees_with_object(&bytes);
        let elf = Elf::parse(&bytes).unwrap();
        let found: Vec<_> = elf.sections().flat_map(|it| it.relocations().unwrap()).collect();
        assert_eq!(found, [elf_sections::Relocation { offset: 4, symbol: 3, kind, addend }]);
    }
}

#[test]
fn extended_numbering_reaches_past_65279_sections() {
    let bytes = written(Architecture::S390x, Endianness::Big, 66_000);
    assert_eq!(Elf::parse(&bytes).unwrap().header().section_count, 0);
    assert_agrees_with_object(&bytes);
}

#[test]
fn notes_come_from_segments_once_the_sections_are_stripped() {
    let bytes = fixture("amd/v2.hsaco");
    let stripped = patched(&bytes, 0x28, [0; 8]);
    for bytes in [bytes, stripped] {
        let notes = Elf::parse(&bytes).unwrap().notes().map(Result::unwrap);
        let notes: Vec<_> = notes.map(|note| (note.owner, note.kind)).collect();
        // As `llvm-readelf --notes` lists them.
        assert_eq!(notes, [1, 3, 11, 10].map(|kind| (&b"AMD"[..], kind)));
    }
}

#[test]
fn a_section_past_the_end_spoils_only_itself() {
    let bytes = fixture("amd/gfx1100.hsaco");
    let elf = Elf::parse(&bytes).unwrap();
    let text = elf.section_by_name(".text").unwrap();
    let size_field = elf.header().sections_offset as usize + 64 * text.index() as usize + 32;
    let bytes = patched(&bytes, size_field, u64::MAX.to_le_bytes());
    let elf = Elf::parse(&bytes).unwrap();
    assert_eq!(
        elf.section(text.index()).unwrap().data().unwrap_err().offset(),
        text.header().offset
    );
    assert!(elf.section_by_type(SectionType::NOTE).unwrap().data().is_ok());
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn damaged_files_never_panic(file in damaged_fixtures(FILES)) {
        exercise::elf(&file.0);
    }
}
