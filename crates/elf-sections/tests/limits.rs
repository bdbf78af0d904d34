//! Small files whose entries all point at the same bytes.

use elf_sections::edit::Editor;
use elf_sections::splice::Splice;
use elf_sections::write::{self, Builder, Identity};
use elf_sections::{
    Elf, Error, ErrorKind, FileType, Machine, SectionFlags, SectionHeader, SectionType,
};

fn add(builder: &mut Builder, name: &str, kind: SectionType, link: u16, data: &[u8]) -> u16 {
    let header = SectionHeader::new(kind, SectionFlags::empty(), 8);
    builder.section(name, SectionHeader { link: link.into(), ..header }, data)
}

/// Adds a section with the name and the bytes of `model`.
fn add_twin(builder: &mut Builder, model: u16) -> u16 {
    let twin = add(builder, "", SectionType::PROGBITS, 0, &[]);
    *builder.header(twin) = *builder.header(model);
    twin
}

fn file(fill: impl FnOnce(&mut Builder)) -> Vec<u8> {
    let mut builder = Builder::new(0);
    fill(&mut builder);
    let (kind, machine) = (FileType::REL, Machine::X86_64);
    builder.finish(Identity { os_abi: 0, abi_version: 0, kind, machine, flags: 0 }, &[])
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, start: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn notes_are_read_once_however_many_sections_hold_them() {
    let file = file(|builder| {
        let notes = add(builder, ".note", SectionType::NOTE, 0, &[0; 16 * 1000]);
        (0..50).for_each(|_| _ = add_twin(builder, notes));
    });
    let notes = Elf::parse(&file).unwrap().notes();
    assert_eq!(notes.clone().flatten().count(), 1000);
    assert_refused(notes.last().unwrap(), "the total size of the notes");
}

#[test]
fn one_long_name_cannot_serve_many_sections() {
    let file = file(|builder| {
        let first = add(builder, &"n".repeat(100_000), SectionType::PROGBITS, 0, &[]);
        (0..100).for_each(|_| _ = add_twin(builder, first));
    });
    let mut sections: Vec<_> = Elf::parse(&file).unwrap().named_sections().collect();
    assert_refused(sections.pop().unwrap(), "the total length of the section names");
    assert!(sections.len() < 20 && sections.iter().all(Result::is_ok));
}

#[test]
fn a_damaged_name_hides_no_other_section() {
    let file = file(|builder| {
        let first = add(builder, ".first", SectionType::PROGBITS, 0, &[]);
        builder.header(first).name_offset = u32::MAX;
    });
    let names = Elf::parse(&file).unwrap().named_sections().map(|it| Some(it.ok()?.0));
    assert!(names.eq([Some(&b""[..]), None, Some(b".shstrtab")]));
}

#[test]
fn shared_extended_indices_are_not_renumbered() {
    let file = file(|builder| {
        add(builder, ".debug_info", SectionType::PROGBITS, 0, b"x");
        let tables = [0; 2].map(|_| add(builder, "", SectionType::SYMTAB, 0, &[0; 24]));
        let first = add(builder, "", SectionType::SYMTAB_SHNDX, tables[0], &[0; 4]);
        let second = add_twin(builder, first);
        builder.header(second).link = tables[1].into();
    });
    let mut editor = Editor::new(Elf::parse(&file).unwrap()).unwrap();
    editor.remove(|section| section.is_debug());
    assert!(matches!(editor.finish().unwrap_err().kind(), ErrorKind::Overlap { .. }));
}

fn targets(file: &[u8]) -> Result<Vec<u64>, Error> {
    Splice::new(Elf::parse(file)?)?.targets(1)
}

#[test]
fn packed_relocations_cannot_name_more_words_than_the_file_has() {
    let file = file(|builder| _ = add(builder, "", SectionType::RELR, 0, &[0xff; 800]));
    assert_refused(targets(&file), "the total size of the relocated words");
}

#[test]
fn relocations_may_take_turns_between_a_few_symbol_tables() {
    let with_tables = |count: u16| {
        file(|builder| {
            (0..count).for_each(|_| _ = add(builder, "", SectionType::SYMTAB, 0, &[0; 48]));
            let mut entry = Vec::new();
            write::relocation(&mut entry, 0, 1, 1, 0);
            (0..100).for_each(|at| _ = add(builder, "", SectionType::RELA, 1 + at % count, &entry));
        })
    };
    assert_eq!(targets(&with_tables(2)), Ok(Vec::new()));
    assert_refused(targets(&with_tables(17)), "the count of symbol tables");
}
