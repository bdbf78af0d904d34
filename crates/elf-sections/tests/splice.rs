//! Spliced files, read back with the `object` crate.

#![cfg(feature = "write")]

use elf_sections::splice::{Move, Splice};
use elf_sections::{Elf, ErrorKind};
use gpubin_testkit::{damaged_fixtures, fixture, seeded};
use object::elf::{PT_LOAD, PT_NOTE};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian as Le, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use proptest::prelude::*;

const LINKED: [&str; 4] = ["edit/fixed.exe", "edit/relr.so", "edit/aarch64.so", "amd/mixed.so"];
const SECTION: &str = ".hip_fatbin";

fn index(file: &[u8]) -> u32 {
    Elf::parse(file).unwrap().section_by_name(SECTION).unwrap().index()
}

/// `file` with these contents for the section, in place if there is room.
fn resized(file: &[u8], contents: &[u8]) -> Vec<u8> {
    let (mut splice, index) = (Splice::new(Elf::parse(file).unwrap()).unwrap(), index(file));
    match contents.len() as u64 <= splice.room(index).unwrap() {
        true => splice.replace(index, contents.into(), Vec::new()).unwrap(),
        false => splice.relocate(index, contents.into(), Vec::new(), 0).unwrap(),
    }
    splice.finish().unwrap().file.to_vec()
}

/// Checks the rules of loading, and that each loaded section is where its address says.
fn check_loadable(file: &ElfFile64<'_, Le>) {
    let mut end = 0;
    for load in file.elf_program_headers().iter().filter(|it| it.p_type(Le) == PT_LOAD) {
        assert_eq!(load.p_offset(Le) % load.p_align(Le), load.p_vaddr(Le) % load.p_align(Le));
        assert!(load.p_vaddr(Le) / 4096 * 4096 >= end, "segments ascend, and share no page");
        end = load.p_vaddr(Le) + load.p_memsz(Le);
    }
    for section in
        file.sections().filter(|it| it.address() != 0 && it.file_range().is_some() && it.size() > 0)
    {
        let loaded = file
            .segments()
            .find_map(|it| it.data_range(section.address(), section.size()).unwrap());
        assert!(loaded == Some(section.data().unwrap()), "{:?}", section.name());
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn any_sequence_of_sizes_moves_no_code_or_data(
        name in prop::sample::select(&LINKED[..]),
        sizes in prop::collection::vec(1..100_000_usize, 1..5),
    ) {
        let original = fixture(name);
        let (old, mut file) = (ElfFile64::<Le>::parse(&*original).unwrap(), original.clone());
        for size in sizes {
            let contents = vec![size as u8 | 1; size];
            file = resized(&file, &contents);
            let new = ElfFile64::<Le>::parse(&*file).unwrap();
            check_loadable(&new);
            prop_assert!(new.section_by_name(SECTION).unwrap().data().unwrap() == contents);
            prop_assert_eq!(new.build_id().unwrap(), old.build_id().unwrap());
            for name in [".text", ".rodata", ".eh_frame", ".eh_frame_hdr", ".got", ".bss"] {
                let describe = |file: &ElfFile64<'_, Le>| {
                    file.section_by_name(name).map(|it| (it.address(), it.data().unwrap().to_vec()))
                };
                prop_assert!(describe(&new) == describe(&old), "{}", name);
            }
        }
    }

    #[test]
    fn damage_never_panics(file in damaged_fixtures(&LINKED), index in 0..32_u32, size in 0..20_000_usize) {
        let Ok(mut splice) = Elf::parse(&file.0).and_then(Splice::new) else { return Ok(()) };
        let _ = splice.targets(index);
        let _ = splice.replace(index, vec![1; size].into(), Vec::new());
        let _ = splice.relocate(index + 1, vec![2; size].into(), Vec::new(), 8);
        let _ = splice.finish();
    }
}

#[test]
fn no_change_gives_the_input() {
    for name in LINKED.into_iter().chain(["amd/plain.o", "hosts/hcc-big-endian.o"]) {
        let file = fixture(name);
        assert!(
            Splice::new(Elf::parse(&file).unwrap()).unwrap().finish().unwrap().file == file[..],
            "{name}"
        );
    }
}

#[test]
fn a_file_shrinks_by_whole_alignments() {
    for (name, alignment) in
        [("edit/relr.so", 4096), ("edit/aarch64.so", 16384), ("amd/plain.o", 8)]
    {
        let file = fixture(name);
        let size = Elf::parse(&file).unwrap().section(index(&file)).unwrap().header().size as usize;
        let saved = file.len() - resized(&file, b"1234").len();
        assert!(
            saved.is_multiple_of(alignment) && saved + alignment + 1024 > size,
            "{name}: {saved} of {size}"
        );
    }
}

#[test]
fn notes_keep_their_segments_and_the_first_page() {
    let file = fixture("edit/fixed.exe");
    let notes = |file: &[u8]| -> Vec<Vec<u8>> {
        let elf = ElfFile64::<Le>::parse(file).unwrap();
        let notes = elf.elf_program_headers().iter().filter(|it| it.p_type(Le) == PT_NOTE);
        notes.map(|it| it.data(Le, &file[..4096]).unwrap().to_vec()).collect()
    };
    assert_eq!(notes(&file).len(), 2);
    assert_eq!(notes(&resized(&file, b"1234")), notes(&file));
}

#[test]
fn pointers_and_symbols_follow_a_move() {
    // Packed relocations, and addends with no copy at the relocated place.
    for name in ["edit/relr.so", "edit/aarch64.so"] {
        let file = fixture(name);
        let (mut splice, index) = (Splice::new(Elf::parse(&file).unwrap()).unwrap(), index(&file));
        let [0, second] = splice.targets(index).unwrap()[..] else { panic!("two bundles") };
        let moves =
            vec![Move { old: 0..second, new: 0..8 }, Move { old: second..second + 8, new: 16..24 }];
        splice.replace(index, vec![1; 24].into(), moves).unwrap();
        let edited = splice.finish().unwrap().file.to_vec();
        assert_eq!(
            Splice::new(Elf::parse(&edited).unwrap()).unwrap().targets(index).unwrap(),
            [0, 16]
        );

        let elf = ElfFile64::<Le>::parse(&*edited).unwrap();
        let start = elf.section_by_name(SECTION).unwrap().address();
        let word = |bytes: &[u8]| u64::from_le_bytes(bytes[..8].try_into().unwrap());
        let wrappers = elf.section_by_name(".hipFatBinSegment").unwrap();
        let mut relocations = elf.dynamic_relocations().unwrap();
        let addend = relocations
            .find(|(at, it)| *at == wrappers.address() + 32 && !it.has_implicit_addend());
        let pointer =
            addend.map_or(word(&wrappers.data().unwrap()[32..]), |(_, it)| it.addend() as u64);
        assert_eq!(pointer, start + 16, "{name}");
        let inside =
            elf.symbols().filter(|it| it.section_index().map(|it| it.0) == Some(index as usize));
        assert!(inside.into_iter().all(|it| [start, start + 16].contains(&it.address())));
    }
}

#[test]
fn growing_in_place_is_refused() {
    let file = fixture("amd/mixed.so");
    let (mut splice, index) = (Splice::new(Elf::parse(&file).unwrap()).unwrap(), index(&file));
    let error = splice.replace(index, vec![0; 1 << 20].into(), Vec::new()).unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::Loaded { index });
}
