//! Small files that ask for much.

use elf_sections::write::{self, Builder, Identity, Strings, SymbolEntry};
use elf_sections::{FileType, Machine, SectionFlags, SectionHeader, SectionType, SymbolType};
use gpubin_testkit::build::Packed;
use hsaco::CodeObject;

const CODE_SIZE: u64 = 1 << 16;

/// An object with one note and, in its code, these symbols: a name, a type, a start and a size.
fn object(note: &[u8], symbols: &[(&str, SymbolType, u64, u64)]) -> Vec<u8> {
    let header = |kind| SectionHeader::new(kind, SectionFlags::empty(), 4);
    let mut builder = Builder::new(0);
    let section = builder.section("", header(SectionType::PROGBITS), &[1; CODE_SIZE as usize]);
    builder.section("", header(SectionType::NOTE), note);
    let (mut names, mut table, mut last) = (Strings::default(), Vec::new(), ("", 0));
    for &(name, kind, value, size) in symbols {
        if name != last.0 {
            last = (name, names.add(name));
        }
        let name_offset = last.1;
        SymbolEntry { name_offset, kind, section, value, size, ..SymbolEntry::NULL }
            .write(&mut table);
    }
    let link = builder.section("", header(SectionType::STRTAB), names.bytes()).into();
    builder.section("", SectionHeader { link, ..header(SectionType::SYMTAB) }, &table);
    let (kind, machine) = (FileType::REL, Machine::AMDGPU);
    builder.finish(Identity { os_abi: 64, abi_version: 3, kind, machine, flags: 0x41 }, &[])
}

fn note(owner: &[u8], kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = Vec::new();
    write::note(&mut note, owner, kind, contents);
    note
}

fn metadata(names: &[&str]) -> Vec<u8> {
    let kernels = names.iter().map(|name| Packed::Map(vec![(".name", Packed::Text(name))]));
    let root = Packed::Map(vec![("amdhsa.kernels", Packed::List(kernels.collect()))]);
    note(b"AMDGPU", 32, &root.bytes())
}

#[track_caller]
fn assert_refused(file: &[u8], start: &str) {
    let message = CodeObject::parse(file).unwrap().kernels().unwrap_err().to_string();
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn one_long_name_cannot_serve_many_symbols() {
    let name = "n".repeat(100_000);
    let file = object(&[], &[(name.as_str(), SymbolType::FUNC, 0, 0); 100]);
    assert_refused(&file, "the total length of the names");
}

#[test]
fn one_piece_of_code_cannot_serve_many_kernels() {
    for size in [0, CODE_SIZE] {
        let file = object(&metadata(&["k"; 100]), &[("k", SymbolType::FUNC, 0, size)]);
        assert_refused(&file, "the total size of the kernels' code");
    }
}

#[test]
fn code_without_a_type_or_a_size_ends_at_the_next_kernel() {
    let symbols = [("second", SymbolType::NOTYPE, 256, 0), ("first", SymbolType::NOTYPE, 0, 0)];
    let file = object(&metadata(&["second", "first"]), &symbols);
    let kernels = CodeObject::parse(&file).unwrap().kernels().unwrap();
    assert!(kernels.iter().map(|it| it.code().unwrap().len()).eq([CODE_SIZE - 256, 256]));
}

#[test]
fn each_kernel_needs_room_for_its_descriptor() {
    assert_refused(&object(&metadata(&["k"; 5000]), &[]), "kernel count");
    let yaml = format!("Kernels:\n{}", "- {}\n".repeat(5000));
    assert_refused(&object(&note(b"AMD", 10, yaml.as_bytes()), &[]), "kernel count");
}

#[test]
fn yaml_cannot_be_deep_or_list_empty_arguments() {
    let file = |yaml: &str| object(&note(b"AMD", 10, yaml.as_bytes()), &[]);
    assert_refused(
        &file(&format!("Key: {}", "[".repeat(100_000))),
        "the metadata is not well-formed",
    );
    assert_refused(&file("Kernels: [{Name: k, Args: [{}]}]"), "an argument's Size is missing");
}
