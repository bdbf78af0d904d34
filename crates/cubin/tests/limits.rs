//! Small files whose entries all point at the same bytes.

use cubin::write::FatbinWriter;
use cubin::{Binding, Cubin, Error, Fatbin};
use elf_sections::write::{Builder, Identity, SymbolEntry};
use elf_sections::{Elf, FileType, Machine, SectionFlags, SectionHeader, SectionType, SymbolType};
use gpubin_testkit::{build, fixture, patched};

/// A cubin with `count` equal symbols, whose name, code and attributes have these sizes.
fn aliases(kind: SymbolType, count: usize, [name, code, attributes]: [usize; 3]) -> Vec<u8> {
    let header = |kind| SectionHeader::new(kind, SectionFlags::empty(), 8);
    let mut builder = Builder::new(0);
    let section = builder.section("", header(SectionType::PROGBITS), &vec![0; code]);
    let info = SectionHeader { info: section.into(), ..header(SectionType(0x7000_0000)) };
    builder.section("", info, &[1, 4, 0, 0].repeat(attributes / 4));
    let names = format!("{}\0", "n".repeat(name));
    let link = builder.section("", header(SectionType::STRTAB), names.as_bytes()).into();
    let (binding, other, mut table) = (Binding::GLOBAL, 0x10, Vec::new());
    SymbolEntry { kind, binding, other, section, ..SymbolEntry::NULL }.write(&mut table);
    builder.section(
        "",
        SectionHeader { link, ..header(SectionType::SYMTAB) },
        &table.repeat(count),
    );
    let (kind, machine) = (FileType::EXEC, Machine::CUDA);
    builder.finish(Identity { os_abi: 65, abi_version: 8, kind, machine, flags: 86 << 8 }, &[])
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, start: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn a_kernel_may_have_a_few_names_but_not_multiply_the_file() {
    let kernels = |count, sizes| {
        Cubin::parse(&aliases(SymbolType::FUNC, count, sizes))?.kernels().map(|it| it.len())
    };
    assert_eq!(kernels(4, [100, 4096, 100]), Ok(4));
    assert_refused(kernels(100, [50_000, 0, 0]), "the total length of the names");
    assert_refused(kernels(100, [1, 50_000, 0]), "the total size of the functions");
    assert_refused(kernels(100, [1, 0, 50_000]), "the total size of the kernels' attributes");
}

#[test]
fn one_long_name_cannot_serve_many_variables() {
    let file = aliases(SymbolType::OBJECT, 100, [50_000, 0, 0]);
    let symbols = Cubin::parse(&file).unwrap().global_symbols();
    assert_refused(symbols, "the total length of the names");
}

#[test]
fn members_cannot_share_their_bytes() {
    let mut file = fixture("nvidia/concatenated.fatbin");
    let first = Fatbin::parse(&file).unwrap().entries().next().unwrap().unwrap();
    let size_at = std::ptr::from_ref(&first.raw().padded_size).addr() - file.as_ptr().addr();
    file = patched(&file, size_at, first.payload().unwrap().stream().size().to_le_bytes());
    let fatbin = Fatbin::parse(&file).unwrap();
    assert_refused(fatbin.entries().nth(1).unwrap(), "the total size of the members");
    assert_refused(FatbinWriter::from_fatbin(&fatbin), "the total size of the members");
}

#[test]
fn a_fatbin_is_found_once_however_many_sections_hold_it() {
    let fatbin = fixture("nvidia/raw.fatbin");
    let file = build::host(&[(".nv_fatbin", Some(&fatbin)), (".twin", None)]);
    let table = Elf::parse(&file).unwrap().header().sections_offset as usize;
    let file = patched(&file, table + 128, &file[table + 64..][..64]);
    let [first, second] = &cubin::find(&file).unwrap().collect::<Vec<_>>()[..] else { panic!() };
    assert!(first.is_ok());
    assert_refused(second.clone(), "the total size of the sections");
}
