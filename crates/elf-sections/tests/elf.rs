//! The views against the `object` crate, on files that it and the vendors' tools wrote.

use elf_sections::{Elf, SectionType};
use gpubin_testkit::{damaged_fixtures, exercise, fixture, patched, seeded};
use object::write::{self, SymbolSection};
use object::{Architecture, Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use proptest::prelude::*;

const FILES: &[&str] = &[
    "amd/gfx1100.hsaco",
    "amd/mixed.so",
    "amd/plain.o",
    "hosts/hcc-big-endian.o",
    "nvidia/kernels.so",
    "nvidia/sm_35.cubin",
    "nvidia/sm_100f.cubin",
];

fn assert_agrees_with_object(bytes: &[u8]) {
    // At an odd address, as an embedded image may be.
    let shifted = [&[0], bytes].concat();
    let ours = Elf::parse(&shifted[1..]).unwrap();
    let theirs = object::File::parse(bytes).unwrap();
    assert_eq!(ours.section_count() as usize, theirs.sections().count() + 1);
    for (ours, theirs) in ours.sections().skip(1).zip(theirs.sections()) {
        assert_eq!(ours.name().unwrap(), theirs.name_bytes().unwrap());
        assert_eq!(ours.data().unwrap().bytes(), theirs.data().unwrap());
        assert_eq!(
            (ours.header().address, ours.header().alignment),
            (theirs.address(), theirs.align())
        );
    }
    let loads = ours.segments().filter(|it| it.header().kind == elf_sections::SegmentType::LOAD);
    let loads: Vec<_> = loads.map(|it| (it.header().address, it.data().unwrap().bytes())).collect();
    assert_eq!(
        loads,
        theirs.segments().map(|it| (it.address(), it.data().unwrap())).collect::<Vec<_>>()
    );
    for (ours, theirs) in
        [(ours.symbols(), theirs.symbols()), (ours.dynamic_symbols(), theirs.dynamic_symbols())]
    {
        let ours = ours.unwrap().iter().skip(1);
        let ours = ours.map(|it| {
            (it.name().unwrap(), it.value(), it.size(), it.section_index().map(|it| it as usize))
        });
        let theirs = theirs.map(|it| {
            (it.name_bytes().unwrap(), it.address(), it.size(), it.section_index().map(|it| it.0))
        });
        assert!(ours.eq(theirs));
    }
    assert_eq!(ours.size(|_| true), Ok(bytes.len() as u64));
}

/// An object with `count` sections, a symbol in each, and one relocation.
fn written(architecture: Architecture, endian: Endianness, count: usize) -> Vec<u8> {
    let mut file = write::Object::new(object::BinaryFormat::Elf, architecture, endian);
    let mut last = None;
    for index in 0..count {
        let section =
            file.add_section(vec![], format!(".s{index}").into(), object::SectionKind::Data);
        file.append_section_data(section, &(index as u64).to_le_bytes(), 4);
        let symbol = file.add_symbol(write::Symbol {
            name: format!("v{index}").into(),
            value: 2,
            size: 4,
            kind: object::SymbolKind::Data,
            scope: object::SymbolScope::Dynamic,
            weak: false,
            section: SymbolSection::Section(section),
            flags: object::SymbolFlags::None,
        });
        last = Some((section, symbol));
    }
    let (section, symbol) = last.unwrap();
    let (kind, encoding) = (object::RelocationKind::Absolute, object::RelocationEncoding::Generic);
    let flags = object::RelocationFlags::Generic { kind, encoding, size: 32 };
    file.add_relocation(section, write::Relocation { offset: 4, symbol, addend: -3, flags })
        .unwrap();
    file.write().unwrap()
}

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
