//! The editor, with the `object` crate as the reader of what it writes.

mod common;

use common::{FILES, assert_agrees_with_object, written};
use elf_sections::edit::Editor;
use elf_sections::{Elf, ErrorKind, SectionType, SegmentType, SymbolTable};
use gpubin_testkit::patches::elf_edits;
use gpubin_testkit::{damaged_fixtures, fixture, patched, seeded};
use object::{Architecture, Endianness, Object, ObjectSection, ObjectSymbol};
use proptest::prelude::*;

const LAYOUTS: [(Architecture, Endianness); 4] = [
    (Architecture::I386, Endianness::Little),
    (Architecture::PowerPc, Endianness::Big),
    (Architecture::X86_64, Endianness::Little),
    (Architecture::S390x, Endianness::Big),
];

fn try_edit(file: &[u8], edit: impl FnOnce(&mut Editor<'_>)) -> Result<Vec<u8>, ErrorKind> {
    let mut editor = Editor::new(Elf::parse(file).unwrap()).unwrap();
    edit(&mut editor);
    editor.finish().map(|pieces| pieces.to_vec()).map_err(|error| *error.kind())
}

fn replaced(file: &[u8], name: &str, data: &[u8]) -> Result<Vec<u8>, ErrorKind> {
    try_edit(file, |editor| editor.replace(index(file, name), data.to_vec()).unwrap())
}

fn without(file: &[u8], name: &str) -> Result<Vec<u8>, ErrorKind> {
    try_edit(file, |editor| assert_ne!(editor.remove(|it| it.is_named(name.as_bytes())), 0))
}

fn index(file: &[u8], name: &str) -> u32 {
    Elf::parse(file).unwrap().section_by_name(name).unwrap().index()
}

fn contents<'a>(file: &'a [u8], name: &str) -> &'a [u8] {
    object::File::parse(file).unwrap().section_by_name(name).unwrap().data().unwrap()
}

/// The name of the section that a symbol lies in.
fn home(file: &[u8], symbol: &str) -> Option<String> {
    let file = object::File::parse(file).unwrap();
    let section = file.symbol_by_name(symbol).unwrap().section_index()?;
    Some(file.section_by_index(section).unwrap().name().unwrap().into())
}

#[test]
fn growing_a_section_and_shrinking_it_again_restores_the_file() {
    let objects = LAYOUTS.map(|(machine, endian)| (written(machine, endian, 3), ".s1"));
    let cubins = ["sm_35", "sm_86", "sm_100f"]
        .map(|it| (fixture(&format!("nvidia/{it}.cubin")), ".nv.info"));
    for (file, name) in objects.into_iter().chain(cubins) {
        let grown = replaced(&file, name, &[7; 1001]).unwrap();
        assert_agrees_with_object(&grown);
        assert_eq!(contents(&grown, name), [7; 1001]);
        assert!(replaced(&grown, name, contents(&file, name)).unwrap() == file);
    }
}

#[test]
fn segments_follow_their_sections_and_twins_stay_together() {
    let file = fixture("nvidia/sm_100f.cubin");
    let file = replaced(&file, ".text.saxpy", &[1; 0x380]).unwrap();
    let file = replaced(&file, ".nv.constant3", &[2; 0x90]).unwrap();
    assert_eq!(contents(&file, ".nv.merc.nv.constant.user"), [2; 0x90]);
    let loads = Elf::parse(&file).unwrap().segments().map(|it| *it.header());
    let loads = loads.filter(|it| it.kind == SegmentType::LOAD).skip(1);
    let loads: Vec<_> = loads.map(|it| (it.offset, it.file_size, it.memory_size)).collect();
    // `readelf` has them at 0xed8, 0xf00, 0x2000 and 0x2000 before; each edit adds 0x80.
    let expected =
        [(0xed8, 0x98, 0x98), (0xf80, 0x1180, 0x1180), (0x2100, 0, 0xc48), (0x2100, 0xaac, 0xaac)];
    assert_eq!(loads, expected);
}

#[test]
fn bytes_between_sections_and_after_the_file_are_kept() {
    // `.nv.constant3` ends at 0xef0, and the code starts at 0xf00.
    let file = [&patched(&fixture("nvidia/sm_100f.cubin"), 0xef0, b"gap"), &b"end"[..]].concat();
    let edited = replaced(&file, ".nv.constant3", b"short").unwrap();
    assert_eq!(&edited[0xee0..0xee8], b"shortgap");
    assert!(edited.ends_with(b"end"));
}

#[test]
fn removing_a_section_keeps_symbols_and_relocations_right() {
    for (machine, endian) in LAYOUTS {
        let file = without(&written(machine, endian, 3), ".s0").unwrap();
        assert_agrees_with_object(&file);
        assert_eq!((home(&file, "v0"), home(&file, "v2")), (None, Some(".s2".into())));
        let relocated = object::File::parse(&*file).unwrap();
        assert_eq!(relocated.section_by_name(".s2").unwrap().relocations().count(), 1);
        // Its relocations go with it.
        let count = |file| Elf::parse(file).unwrap().section_count();
        assert_eq!(count(&without(&file, ".s2").unwrap()), count(&file) - 2);
    }
}

#[test]
fn removal_works_within_extended_numbering_and_leaves_it() {
    let file = written(Architecture::S390x, Endianness::Big, 66_000);
    for (count, is_extended) in [(1, true), (1000, false)] {
        let file = try_edit(&file, |editor| {
            assert_eq!(editor.remove(|it| it.index() as usize <= count), count)
        })
        .unwrap();
        assert_eq!(Elf::parse(&file).unwrap().header().section_count == 0, is_extended);
        assert_eq!(home(&file, "v65999").unwrap(), ".s65999");
    }
}

/// As `ptxas` 13 writes the symbols of section 65,522.
#[test]
fn an_index_that_reads_as_common_is_followed_and_renumbered() {
    let file = written(Architecture::X86_64, Endianness::Little, 66_000);
    let elf = Elf::parse(&file).unwrap();
    let table = elf.section_by_type(SectionType::SYMTAB).unwrap();
    let symbols = SymbolTable::parse(&elf, &table).unwrap();
    let symbol = symbols.iter().find(|it| it.section_index() == Some(0xfff2)).unwrap();
    let name = str::from_utf8(symbol.name().unwrap()).unwrap();
    let section = home(&file, name).unwrap();
    let info = table.header().offset as usize + 24 * symbol.index() as usize + 4;
    let with_info = |byte: u8| patched(&file, info, [byte, 0, 0xf2, 0xff]);
    let edited = |file: &[u8]| try_edit(file, |it| _ = it.remove(|it| it.index() == 1)).unwrap();
    let section_of = |file: &[u8]| {
        let elf = Elf::parse(file).unwrap();
        let table = elf.section_by_type(SectionType::SYMTAB).unwrap();
        SymbolTable::parse(&elf, &table).unwrap().get(symbol.index()).unwrap().section_index()
    };

    // A kernel, and a `.shared` variable.
    for file in [0x12, 0x0d].map(with_info) {
        assert_eq!(section_of(&file), Some(0xfff2));
        assert_eq!(home(&edited(&file), name).unwrap(), section);
    }
    // A `.common` variable, with the standard type and with that of `ptxas`.
    for file in [0x11, 0x1d].map(with_info) {
        assert_eq!(section_of(&file), None);
        assert_eq!(section_of(&edited(&file)), None);
    }
}

#[test]
fn what_others_need_is_not_removed() {
    let file = fixture("amd/plain.o");
    for name in [".symtab", ".strtab", ".hip_fatbin"] {
        assert!(matches!(without(&file, name), Err(ErrorKind::StillUsed { .. })), "{name}");
    }
}

#[test]
fn sections_that_overlap_in_part_move_together_and_cannot_change() {
    let file = fixture("nvidia/sm_100f.cubin");
    let (name, table) = (".nv.merc.nv.constant.user", 0x4118);
    let file = patched(&file, table + 64 * index(&file, name) as usize + 24, [0xdc]);
    let moved = replaced(&file, ".nv.info", &[0; 999]).unwrap();
    let offset = |name| Elf::parse(&moved).unwrap().section_by_name(name).unwrap().header().offset;
    assert_eq!(offset(".nv.constant3") - offset(name), 4);
    assert_eq!(contents(&moved, name), contents(&file, name));
    let mut editor = Editor::new(Elf::parse(&file).unwrap()).unwrap();
    assert!(matches!(
        editor.data_mut(index(&file, name)).unwrap_err().kind(),
        ErrorKind::Overlap { .. }
    ));
}

#[test]
fn loaded_sections_keep_their_places() {
    let file = fixture("amd/gfx1100.hsaco");
    let longer = [contents(&file, ".text"), &[0]].concat();
    assert_eq!(
        replaced(&file, ".text", &longer),
        Err(ErrorKind::Loaded { index: index(&file, ".text") })
    );
    let shorter = replaced(&file, ".text", &[1; 4]).unwrap();
    let segments =
        |file| Elf::parse(file).unwrap().segments().map(|it| *it.header()).collect::<Vec<_>>();
    assert_eq!((shorter.len(), segments(&shorter)), (file.len(), segments(&file)));
    assert_agrees_with_object(&replaced(&file, ".comment", &[1; 999]).unwrap());
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_edits_read_back_as_made(name in prop::sample::select(FILES), script: [u8; 9]) {
        prop_assert!(elf_edits(&fixture(name), &[]));
        elf_edits(&fixture(name), &script);
    }

    #[test]
    fn damaged_files_are_edited_or_refused(file in damaged_fixtures(FILES), script: [u8; 9]) {
        elf_edits(&file.0, &script);
    }
}
