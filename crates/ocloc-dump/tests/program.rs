//! Dumps of patch-token programs. `recorded_dump` gives what ocloc wrote.

mod common;

use common::{edited, failure, rebuild, replaced};
use gpubin_testkit::intel::{self, PROGRAMS, WITH_HEX, ZEBINS, dump, recorded_dump};
use gpubin_testkit::{damaged, fixture, seeded};
use ocloc_dump::{Files, Options, assemble, disassemble};
use patchtoken::write::ProgramBuilder;
use patchtoken::{Kernel, Part, Program, Wrapper};
use proptest::prelude::*;

const HEAP: &str = "increment_KernelHeap.dat";
const TEXT: &str = "increment_KernelHeap.asm";

fn first_kernel(binary: &[u8]) -> Kernel<'_> {
    let program = Wrapper::parse(binary).unwrap().program().unwrap().unwrap();
    program.verify().unwrap();
    program.kernels().next().unwrap()
}

#[test]
fn every_fixture_comes_back_byte_for_byte() {
    let unpadded = Options { ignore_isa_padding: true, name_tokens: true, ..Options::default() };
    for name in PROGRAMS.iter().chain(&ZEBINS) {
        for options in [Options::default(), unpadded, WITH_HEX] {
            let rebuilt = assemble(&dump(name, &options), &Options::default()).unwrap();
            assert!(rebuilt.binary == fixture(name) && rebuilt.warnings.is_empty(), "{name}");
        }
    }
}

#[test]
fn the_files_are_those_of_ocloc_and_its_dump_does_not_grow() {
    let mut ours = dump("intel/skl.bin", &Options::default());
    assert_eq!(*ours.remove("gpubin.txt").unwrap(), *b"gpubin-dump 1 PTM.txt\n");
    assert!(ours == recorded_dump("skl"));
    assert!(rebuild(&ours) == fixture("intel/skl.bin"));
}

#[test]
fn text_is_read_however_it_was_saved() {
    let files = recorded_dump("skl");
    let text = str::from_utf8(&files["PTM.txt"]).unwrap();
    let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let variants = [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', " \n\n").replace('\t', "  ").into(),
        text.replace("Hex", "HEX").replace("Size", "size").replace(" ff", " FF").into(),
        text.replace("Unidentified PatchToken:\n", "").trim_end().into(),
        // What follows from the contents is worked out again.
        text.replace("CheckSum 3", "CheckSum 1").replace("ListSize 968", "ListSize 0").into(),
        text.replace("NumberOfKernels 3", "NumberOfKernels 9").replace("Size 136", "Size 1").into(),
        utf16.collect(),
    ];
    for text in variants {
        assert!(rebuild(&edited(&files, "PTM.txt", |_| text)) == fixture("intel/skl.bin"));
    }
}

#[test]
fn a_wrong_line_is_named() {
    let files = recorded_dump("skl");
    let cases = [
        (
            "Version 1081",
            "Version 4294967296",
            "3: 4294967296 is too big for Version, which has 32",
        ),
        (
            "Version 1081",
            "Version -1",
            "3: expected a number without a sign for Version, found `-1`",
        ),
        ("Version 1081", "Version 1081 // note: new", "3: expected a number"),
        ("4 Device", "3 Device", "4: expected `4 Device` and a number, found `3 Device 12`"),
        ("Magic 1", "Magic 2", "2: expected `4 Magic 1229870147`"),
        ("Hex 2 0", "Hex 2 g", "14: expected a byte in hexadecimal, from 0 to ff, found `g`"),
        ("Hex 2 0", "Hex 100 0", "14: expected a byte in hexadecimal, from 0 to ff, found `100`"),
        ("Kernel #0", "Colonel #0", "15: expected a field such as"),
        ("Name scale", "Name ../scale", "26: the file ..%2Fscale_KernelHeap.dat (or"),
        ("GeneralStateHeapSize 0", "GeneralStateHeapSize 4", "26: the file scale_General"),
    ];
    for (old, new, message) in cases {
        let error = failure(&replaced(&files, "PTM.txt", old, new));
        assert!(error.starts_with(&format!("PTM.txt:{message}")), "{error}");
    }
    let mut files = files;
    files.remove("scale_SurfaceStateHeap.bin");
    assert_eq!(failure(&files), "PTM.txt:26: the file scale_SurfaceStateHeap.bin is missing");
}

#[test]
fn sizes_follow_the_edits() {
    let files = replaced(&recorded_dump("skl"), "PTM.txt", "b 0 0 0\n", "b 0 0 0 d\n");
    let files = replaced(&files, "PTM.txt", "Size 12\n\tHex 0", "Size 12\n\t2 New 513\n\tHex 0");
    let files = edited(&files, "scale_SurfaceStateHeap.bin", |heap| [heap, b"more"].concat());
    let rebuilt = assemble(&files, &Options::default()).unwrap();
    let kernel = first_kernel(&rebuilt.binary);
    assert_eq!(kernel.tokens().next().unwrap().unwrap().data(), [1, 2, 0, 0, 0, 0]);
    assert_eq!((kernel.surface_heap().len(), rebuilt.warnings.len()), (136 + 4, 2));
    let program = Program::parse(&*rebuilt.files["device_binary.bin"]).unwrap();
    assert_eq!(program.tokens().next().unwrap().unwrap().inline_data()[16..], [11, 0, 0, 0, 13]);
}

#[test]
fn edited_bytes_get_the_right_padding_in_either_form() {
    const NOP: [u8; 16] = 0x60_u128.to_le_bytes();
    let binary = fixture("intel/tgllp-debug.bin");
    let (code, heap) = (first_kernel(&binary).code().bytes(), first_kernel(&binary).kernel_heap());
    let files = dump("intel/tgllp-debug.bin", &Options::default());
    let padding = &heap.bytes()[code.len()..];
    let changes = [
        [&NOP, code].concat(),
        [code, &NOP].concat(),
        [&NOP.repeat(padding.len() / 16), code].concat(),
        [&NOP.repeat(20), code].concat(),
        code[16..].into(),
        NOP.into(),
    ];
    for new in changes {
        let mut forms = vec![new.clone(), [&new, padding].concat()];
        // Code can also grow into the padding. Where it shrinks so, `KernelUnpaddedSize` holds.
        if (code.len()..heap.bytes().len()).contains(&new.len()) {
            forms.push([new.clone(), vec![0; heap.bytes().len() - new.len()]].concat());
        }
        for form in forms {
            let binary = rebuild(&edited(&files, HEAP, |_| form));
            let kernel = first_kernel(&binary);
            assert_eq!(kernel.code().bytes(), new);
            assert_eq!(kernel.kernel_heap().bytes().len(), (new.len() + 128).next_multiple_of(64));
            assert!(Wrapper::parse(&binary).unwrap().section(Part::DEBUG).is_some());
        }
    }
}

#[test]
fn whichever_of_text_and_bytes_was_edited_counts() {
    let files = dump("intel/tgllp-debug.bin", &WITH_HEX);
    let new_text = edited(&files, TEXT, |text| [b"20000001\r\n", text].concat());
    let new_bytes = |files| edited(files, HEAP, |heap| [&[2], &heap[1..]].concat());
    let first_byte = |files: &Files<'_>| first_kernel(&rebuild(files)).code().bytes()[0];
    assert_eq!((first_byte(&new_text), first_byte(&new_bytes(&files))), (1, 2));
    let mut both = new_bytes(&new_text);
    assert!(failure(&both).starts_with(&format!("{TEXT}: both this text and the bytes in {HEAP}")));

    let error = assemble(&new_text, &Options::default()).unwrap_err().to_string();
    assert!(error.starts_with(TEXT) && error.contains("install libigc-tools"), "{error}");
    let wrong = edited(&files, TEXT, |text| [b"0\nwrong\n", text].concat());
    assert_eq!(failure(&wrong), format!("{TEXT}:2: cannot assemble: not a word"));

    // Without digests, the checksum still shows whether the bytes are the original ones.
    let mut only_text = new_text.clone();
    only_text.remove("gpubin.txt");
    both.remove("gpubin.txt");
    assert_eq!(first_byte(&only_text), 1);
    assert!(failure(&both).contains("nothing tells which was changed"));
}

#[test]
fn parts_can_come_and_go() {
    for name in ["intel/tgllp-debug.bin", "intel/dg2.gen"] {
        let mut files = dump(name, &Options::default());
        files.remove("build.bin");
        files.insert("llvm.bin".into(), b"BC".into());
        let binary = rebuild(&files);
        let part = |part| Wrapper::parse(&binary).unwrap().part(part).unwrap().map(|it| it.bytes());
        assert_eq!((part(Part::OPTIONS), part(Part::LLVM_BITCODE)), (None, Some(&b"BC"[..])));
        assert_eq!(part(Part::DEBUG).is_some(), name.contains("debug"));
    }
}

#[test]
fn no_kernel_name_leaves_the_folder_or_hides_another() {
    let original = fixture("intel/dg2.gen");
    let long = "_Z".repeat(200);
    for names in [["../../x", "/etc/x", "a\\b\nc"], ["same"; 3], [&long, &long, " "]] {
        let mut builder =
            ProgramBuilder::from_program(&Program::parse(&original).unwrap()).unwrap();
        builder.kernels.iter_mut().zip(names).for_each(|(it, name)| it.set_name(name.as_bytes()));
        let binary = [builder.to_bytes().unwrap(), b"a tail".into()].concat();
        let dump = disassemble(&binary, &Options::default()).unwrap();
        assert!(
            dump.files.keys().all(|name| name.len() <= 255 && !name.contains(['/', '\\', '\n']))
        );
        assert!(dump.files.len() == 2 + 3 * 3 && rebuild(&dump.files) == binary);
    }
}

#[test]
fn a_dump_from_a_newer_version_is_refused() {
    let files = dump("intel/skl.bin", &Options::default());
    let error = failure(&replaced(&files, "gpubin.txt", "dump 1", "dump 2"));
    assert_eq!(error, "gpubin.txt:1: the dump has version 2, which a newer gpubin wrote");
}

fn dump_files() -> Vec<Vec<u8>> {
    let dumps = ["intel/tgllp-debug.bin", "intel/linked.zebin"].map(|name| dump(name, &WITH_HEX));
    dumps
        .into_iter()
        .flat_map(Files::into_values)
        .map(Into::into)
        .filter(|it: &Vec<u8>| !it.is_empty())
        .collect()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_damaged_file_gives_an_error_or_a_sound_binary(file in damaged(dump_files())) {
        intel::ocloc_dump(&file.0);
    }
}
