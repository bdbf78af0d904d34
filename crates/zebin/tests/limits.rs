//! Small zebins that ask for much.

use elf_sections::compose::{NewSection, compose};
use elf_sections::{Class, Elf, SectionFlags, SectionHeader, SectionType};
use gpubin_testkit::fixture;
use zebin::info::ZeInfo;
use zebin::{ErrorKind, SectionKind, Zebin};

/// A zebin with this `.ze_info`, a null symbol, and sections that all have the same `data`.
fn zebin(info: &str, kind: SectionType, names: &[&str], data: &[u8]) -> Vec<u8> {
    let section = |name: &'static str, kind, data| NewSection {
        name: name.as_bytes(),
        header: SectionHeader::new(kind, SectionFlags::empty(), 8),
        data,
    };
    let mut sections = vec![
        section(".ze_info", SectionType(SectionKind::ZE_INFO.0), info.as_bytes()),
        section(".symtab", SectionType::SYMTAB, &[0; 24]),
    ];
    sections[1].header.link = names.len() as u32 + 3;
    for (name, data) in names.iter().zip([data].into_iter().chain(std::iter::repeat(&[][..]))) {
        sections.push(NewSection { name: name.as_bytes(), ..section("", kind, data) });
    }
    let identity = Elf::parse(&fixture("intel/dg2.zebin")).unwrap().header().into();
    let mut file = compose(Class::Elf64, identity, &sections).unwrap();
    // The table follows the file header. Each entry gets the first one's offset and size.
    let place = |index: usize| 64 + 64 * (3 + index) + 24;
    (1..names.len()).for_each(|index| file.copy_within(place(0)..place(0) + 16, place(index)));
    file
}

#[test]
fn kernels_have_their_own_name_and_code() {
    let count = |info| {
        let file = zebin(info, SectionType::PROGBITS, &[".text.a", ".text.b"], &[0; 4096]);
        Zebin::parse(&file).unwrap().kernels().map(|kernels| kernels.len())
    };
    assert_eq!(count("kernels: [name: b]"), Ok(1));
    let twice = count("kernels: [name: a, name: a]").unwrap_err();
    assert_eq!(twice.kind(), &ErrorKind::KernelNamedTwice);
    let shared = count("kernels: [name: a, name: b]").unwrap_err();
    assert!(shared.to_string().starts_with("the total size of the code is 8192, over"));
}

#[test]
fn tables_of_relocations_cannot_repeat_each_other() {
    let read = |names| {
        let file = zebin("", SectionType::REL, names, &[0; 4096]);
        Zebin::parse(&file).unwrap().for_each_relocation(drop)
    };
    assert_eq!(read(&[".rel"]), Ok(()));
    let error = read(&[".rel"; 2]).unwrap_err();
    assert!(error.to_string().starts_with("the total size of the relocations is 8192, over"));
}

#[test]
fn info_cannot_be_far_larger_in_memory() {
    let error = |item: &str| {
        let text = format!("kernels: [{}]", item.repeat(300_000));
        ZeInfo::parse(&text).map(drop).unwrap_err().to_string()
    };
    assert!(error("~,").starts_with("count of values in .ze_info is"));
    assert!(error("~,      ").starts_with("length of a list in .ze_info is 262145"));
}
