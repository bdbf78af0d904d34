//! Dumps of zebins and archives. `recorded_dump` gives what ocloc wrote.

mod common;

use common::{edited, failure, rebuild, replaced};
use gpubin_testkit::intel::{WITH_HEX, dump, recorded_dump};
use gpubin_testkit::{fixture, patched, position};
use ocloc_dump::{Options, assemble, disassemble};
use zebin::{Archive, Zebin};

/// Each symbol's name, section, value and size.
fn symbols(binary: &[u8]) -> Vec<(String, Option<u32>, u64, u64)> {
    let symbols = Zebin::parse(binary).unwrap().symbols().unwrap().iter();
    let name = |name: &[u8]| name.escape_ascii().to_string();
    symbols
        .map(|it| (name(it.name().unwrap()), it.section_index(), it.value(), it.size()))
        .collect()
}

#[test]
fn the_files_are_those_of_ocloc() {
    let mut ours = dump("intel/linked.zebin", &Options::default());
    ours.retain(|name, _| !name.starts_with("gpubin."));
    assert!(ours == recorded_dump("linked"));
}

#[test]
fn what_ocloc_drops_is_worked_out_again() {
    let (original, rebuilt) = (fixture("intel/linked.zebin"), rebuild(&recorded_dump("linked")));
    let mut expected = symbols(&original);
    // Nothing shows that four bytes after this variable only align the next one.
    expected[6] = ("total".into(), Some(4), 0, 8);
    assert_eq!(symbols(&rebuilt), expected);
    let headers = |binary| {
        let sections = Zebin::parse(binary).unwrap().elf().sections().map(|it| *it.header());
        sections.map(|it| (it.kind, it.flags, it.link, it.info, it.entry_size)).collect::<Vec<_>>()
    };
    assert_eq!(headers(&rebuilt), headers(&original));
    let again = disassemble(&rebuilt, &Options::default()).unwrap().files;
    assert!(recorded_dump("linked").iter().all(|(name, data)| again[name] == *data));
}

#[test]
fn a_32_bit_zebin_is_built_without_a_frame() {
    let mut files = dump("intel/icllp-32.zebin", &Options::default());
    files.retain(|name, _| !name.starts_with("gpubin."));
    let rebuilt = rebuild(&files);
    assert_eq!(Zebin::parse(&rebuilt).unwrap().pointer_bits(), 32);
    assert_eq!(symbols(&rebuilt), symbols(&fixture("intel/icllp-32.zebin")));
}

#[test]
fn a_kernel_grows_with_its_code() {
    let files = dump("intel/dg2.zebin", &WITH_HEX);
    let word = 0x2000_0001_u64;
    let from_text = edited(&files, ".text.scale.asm", |text| [b"20000001\n", text].concat());
    let from_bytes = edited(&files, ".text.scale", |code| [&word.to_le_bytes(), code].concat());
    for files in [from_text, from_bytes] {
        let rebuilt = assemble(&files, &WITH_HEX).unwrap();
        let kernels = Zebin::parse(&rebuilt.binary).unwrap().kernels().unwrap();
        let sizes: Vec<_> = kernels.iter().map(|kernel| kernel.code.len()).collect();
        assert_eq!((sizes, rebuilt.warnings.len()), (vec![528 + 8, 1008, 784], 1));
        assert!(kernels[0].code.bytes().starts_with(&word.to_le_bytes()));
    }
}

#[test]
fn symbols_relocations_and_sections_can_be_edited() {
    let files = dump("intel/linked.zebin", &Options::default());
    let files = replaced(&files, ".symtab", "6, total, ", "6, sum, ");
    let files =
        edited(&files, ".symtab", |text| [text, b"9, outside, UNDEF, 0, 0, 0, 1\r\n"].concat());
    let files = edited(&files, ".rel.data.global", |text| [text, b"0, 1, 9\n"].concat());
    let shorter = replaced(&files, "sections.txt", ".note.intelgt.metrics, 7\n", "");
    for (files, section_count) in [(files, 14), (shorter, 13)] {
        let binary = rebuild(&files);
        let zebin = Zebin::parse(&binary).unwrap();
        let mut targets = Vec::new();
        zebin.for_each_relocation(|it| targets.push(it.symbol.name().unwrap())).unwrap();
        assert_eq!(targets[..3], [&b"sum"[..], b"outside", b"twice"]);
        assert_eq!(zebin.elf().section_count(), section_count);
        assert_eq!(zebin.kernels().unwrap()[0].code.len(), 1888);
    }
}

#[test]
fn a_wrong_line_is_named() {
    let files = recorded_dump("linked");
    let cases = [
        ("sections.txt", "64b", "16b", "1: expected `ElfType 64b` or `ElfType 32b`"),
        ("sections.txt", ".data.global, 1", "../data, 1", "6: the file ..%2Fdata is missing"),
        ("sections.txt", ".symtab, 2", ".symtab 2", "7: expected values for `Section name,"),
        (".symtab", "0, 2, 0, 0", "0, 16, 0, 0", "3: 16 is too big for Type, which has 4 bits"),
        (".symtab", "total, .data.global", "total, .data", "8: expected a section of sections.txt"),
        (".rel.data.global", "8, 1, 6", "8, 1, 9", "2: expected the index of one of the 9 symbols"),
    ];
    for (file, old, new, message) in cases {
        let error = failure(&replaced(&files, file, old, new));
        assert!(error.starts_with(&format!("{file}:{message}")), "{error}");
    }
}

#[test]
fn a_section_cannot_take_the_name_of_another_file() {
    let original = fixture("intel/linked.zebin");
    let at = position(&original, b".misc.buildOptions");
    for name in
        ["sections.txt\0", "..\0", "../x\0", ".text.report.asm\0", ".ze_info\0", "\0", "a,b\n\0"]
    {
        let binary = patched(&original, at, name);
        let dump = disassemble(&binary, &WITH_HEX).unwrap();
        assert_eq!(dump.files.len(), 12 + 2 + 3, "{name}");
        assert!(dump.files.keys().all(|name| !name.contains('/') && name != ".."));
        assert!(rebuild(&dump.files) == binary, "{name}");
    }
}

#[test]
fn names_outside_a_string_table_are_refused() {
    let original = fixture("intel/linked.zebin");
    let type_of_last_section = original.len() - 64 + 4;
    let binary = patched(&original, type_of_last_section, [1]);
    let error = disassemble(&binary, &Options::default()).unwrap_err().to_string();
    assert_eq!(error, "it cannot be dumped, because its names are not in a string table");
}

#[test]
fn a_member_of_an_archive_can_be_edited_or_dropped() {
    let files = dump("intel/fat.ar", &Options::default());
    let files = replaced(&files, "members.txt", "64.9.0.9\n", "");
    let binary = rebuild(&replaced(&files, "64.12.0.0/.ze_info", "128", "64"));
    let members = Archive::parse(&binary).unwrap().members().flatten();
    let counts =
        members.map(|it| Zebin::parse(it.data()).unwrap().kernels().unwrap()[0].grf_count());
    assert_eq!(counts.collect::<Vec<_>>(), [Some(64), Some(128)]);
    let error = failure(&replaced(&files, "64.12.0.0/sections.txt", "64b", "b"));
    assert!(error.starts_with("64.12.0.0/sections.txt:1: "), "{error}");
}
