//! Files to test on, and the `object` crate as the judge of them.

use elf_sections::Elf;
use object::write::{self, SymbolSection};
use object::{Architecture, Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol};

pub(crate) const FILES: &[&str] = &[
    "amd/gfx1100.hsaco",
    "amd/mixed.so",
    "amd/plain.o",
    "hosts/hcc-big-endian.o",
    "nvidia/kernels.so",
    "nvidia/sm_35.cubin",
    "nvidia/sm_100f.cubin",
];

pub(crate) fn assert_agrees_with_object(bytes: &[u8]) {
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
pub(crate) fn written(architecture: Architecture, endian: Endianness, count: usize) -> Vec<u8> {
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
