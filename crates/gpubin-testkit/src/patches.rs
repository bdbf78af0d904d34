//! What the property tests and the fuzz targets of the editors share.

use elf_sections::edit::Editor;
use elf_sections::{Elf, SectionType};

/// Splits a fuzzer's input into the file and the edits to make, which its last bytes choose.
pub fn with_script(data: &[u8], check: impl Fn(&[u8], &[u8]) -> bool) {
    check(data, &data[data.len().saturating_sub(12)..]);
}

/// Edits an ELF file as each three bytes of `script` say, and checks that the result reads back as
/// made. Returns whether the editor took the edits.
pub fn elf_edits(file: &[u8], script: &[u8]) -> bool {
    let Ok(elf) = Elf::parse(file) else { return false };
    let Ok(mut editor) = Editor::new(elf) else { return false };
    assert!(editor.clone().finish().unwrap() == *file, "no edit changes nothing");

    let range = |index| elf.section(index).map(|it| (it.header().offset, it.header().size)).ok();
    let names = u32::from(elf.header().section_names_index);
    let mut model: Vec<_> =
        (0..elf.section_count()).map(|it| editor.data(it).unwrap().to_vec()).collect();
    for &[which, action, size] in script.as_chunks().0 {
        let Some(index) = u32::from(which).checked_rem(elf.section_count()) else { break };
        let data = vec![which | 1; usize::from(size) * usize::from(action % 4)];
        if action % 5 == 0 {
            editor.remove(|section| section.index() == index);
        } else if range(index) != range(names) && editor.replace(index, data.clone()).is_ok() {
            for (other, contents) in (0..).zip(&mut model) {
                let had_bytes =
                    other != 0 && !elf.section(other).unwrap().data().unwrap().is_empty();
                if other == index || (had_bytes && range(other) == range(index)) {
                    contents.clone_from(&data);
                }
            }
        }
    }

    let indices = editor.new_indices();
    let Ok(output) = editor.finish().map(|it| it.to_vec()) else { return false };
    let edited = Elf::parse(&output).expect("the output is an ELF file");
    assert_eq!(edited.section_count() as usize, indices.iter().flatten().count());
    assert_eq!(edited.segments().count(), elf.segments().count());
    // Tables of indices follow a removal.
    let renumbered =
        [SectionType::SYMTAB, SectionType::DYNSYM, SectionType::GROUP, SectionType::SYMTAB_SHNDX];
    let tables = elf.sections().filter(|it| renumbered.contains(&it.header().kind));
    let tables: Vec<_> =
        tables.filter(|_| indices.contains(&None)).map(|it| range(it.index())).collect();
    for (old, (index, contents)) in elf.sections().zip(indices.iter().zip(model)).skip(1) {
        let Some(new) = index.map(|index| edited.section(index).unwrap()) else { continue };
        let (before, after) = (old.header(), new.header());
        assert_eq!(
            (before.name_offset, before.kind, before.flags),
            (after.name_offset, after.kind, after.flags)
        );
        assert_eq!(before.address, after.address);
        if let Some(&link) = indices.get(before.link as usize) {
            assert_eq!(link, Some(after.link));
        }
        if !tables.contains(&range(old.index())) {
            assert!(new.data().unwrap().bytes() == contents, "section {} differs", old.index());
        }
    }
    true
}
