//! Intel's formats: what their property tests and their fuzz targets share.

use std::hint::black_box;
use std::sync::LazyLock;

use ocloc_dump::{Device, Files, Isa, IsaError, Options, assemble, disassemble};
use patchtoken::write::{ProgramBuilder, WrapperBuilder};
use patchtoken::{DebugData, Program, Token, Wrapper};
use zebin::{Archive, Node, Zebin};

/// The fixtures that hold patch-token programs.
pub const PROGRAMS: [&str; 5] = [
    "intel/skl.bin",
    "intel/dg2.bin",
    "intel/dg2.gen",
    "intel/linked.bin",
    "intel/tgllp-debug.bin",
];

/// The fixtures that are zebins or archives.
pub const ZEBINS: [&str; 7] = [
    "intel/dg2.zebin",
    "intel/icllp-32.zebin",
    "intel/linked.zebin",
    "intel/no-kernels.zebin",
    "intel/tgllp-debug.zebin",
    "intel/fat.ar",
    "intel/generic.ar",
];

/// Reads all of a program or a wrapper. One that is sound must be written back as it was.
pub fn patchtoken(data: &[u8]) {
    let wrapper = Wrapper::parse(data).ok();
    if let Some(wrapper) = wrapper {
        black_box((wrapper.size().ok(), WrapperBuilder::from_wrapper(&wrapper).is_ok()));
    }
    let debug = wrapper.map_or(DebugData::parse(data).ok(), |it| it.debug_data().ok().flatten());
    black_box(debug.map(|debug| debug.kernels().count()));
    let program = wrapper.map_or(Program::parse(data).ok(), |it| it.program().ok().flatten());
    let Some(program) = program else { return };
    program.tokens().flatten().for_each(read_token);
    for kernel in program.kernels() {
        black_box((kernel.name(), kernel.resources().ok(), kernel.arguments().ok()));
        kernel.tokens().flatten().for_each(read_token);
    }
    assert_eq!(program.kernels().count(), program.header().kernel_count.get() as usize);
    let Ok(builder) = ProgramBuilder::from_program(&program) else { return };
    let written = builder.to_bytes().unwrap();
    Program::parse(&written).unwrap().verify().unwrap();
    assert_eq!(written == program.input().bytes(), program.verify().is_ok());
    // The checksums are right now, which damage alone would hardly ever achieve.
    round_trip(&written);
    round_trip(data);
}

fn read_token(token: Token<'_>) {
    black_box((token.payload(), token.values().count()));
    black_box((token.symbols().map(Iterator::count).ok(), token.relocations().is_ok()));
}

/// Reads all of a zebin, of an archive, of `.ze_info` alone, or of a device's name.
pub fn zebin(data: &[u8]) {
    if let Some(device) = str::from_utf8(data).ok().and_then(|name| name.parse::<Device>().ok()) {
        assert!(device.to_string().parse::<Device>().unwrap().matches(device));
    }
    black_box(Node::parse(data).is_ok());
    for member in Archive::parse(data).iter().flat_map(Archive::members) {
        black_box(member.unwrap().device());
    }
    if let Ok(zebin) = Zebin::parse(data) {
        black_box((zebin.size().ok(), zebin.device().ok(), zebin.for_each_relocation(drop).ok()));
        for kernel in zebin.kernels().unwrap_or_default() {
            black_box((kernel.arguments(), kernel.argument_bytes(), kernel.spill_bytes()));
            black_box((kernel.scratch_bytes(), kernel.private_bytes()));
        }
    }
    round_trip(data);
}

/// What is dumped without a warning comes back byte for byte, and stays inside its folder.
fn round_trip(data: &[u8]) {
    for ignore_isa_padding in [false, true] {
        let options = Options { ignore_isa_padding, name_tokens: true, ..Options::default() };
        let Ok(dump) = disassemble(data, &options) else { return };
        for name in dump.files.keys().chain(&dump.obsolete) {
            assert!(name.split('/').count() <= 1 + usize::from(Archive::sniff(data)), "{name}");
            let is_safe = |part: &str| part.len() <= 255 && !["", ".", ".."].contains(&part);
            assert!(name.split('/').all(is_safe) && !name.contains(['\\', '\0', '\n']), "{name}");
        }
        let rebuilt = assemble(&dump, &Options::default()).unwrap();
        assert!(rebuilt.binary == data || !dump.warnings.is_empty(), "the rebuild differs");
    }
}

/// A stand-in for IGA, so that tests need Rust alone: a line of text is 8 bytes in hexadecimal.
#[derive(Debug)]
pub struct HexIsa;

impl Isa for HexIsa {
    fn disassemble(&self, _: Device, code: &[u8]) -> Result<String, IsaError> {
        let words = code.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        Ok(words.map(|word| format!("{word:016x}\n")).collect())
    }

    fn assemble(&self, _: Device, text: &[u8]) -> Result<Vec<u8>, IsaError> {
        let mut code = Vec::new();
        for (line, text) in (1..).zip(String::from_utf8_lossy(text).lines()) {
            let error = IsaError { line: Some(line), message: "not a word".into() };
            code.extend(u64::from_str_radix(text, 16).map_err(|_| error)?.to_le_bytes());
        }
        Ok(code)
    }
}

/// The options that use [`HexIsa`].
pub const WITH_HEX: Options<'static> =
    Options { isa: Some(&HexIsa), device: None, ignore_isa_padding: false, name_tokens: false };

/// The dump of a fixture.
pub fn dump(fixture: &str, options: &Options<'_>) -> Files<'static> {
    let binary = crate::fixture(fixture);
    let files = disassemble(&binary, options).unwrap().files.into_iter();
    files.map(|(name, data)| (name, data.into_owned().into())).collect()
}

/// A dump that ocloc has made, from `fixtures/intel/dumps`.
pub fn recorded_dump(name: &str) -> Files<'static> {
    let entries = std::fs::read_dir(crate::fixtures().join("intel/dumps").join(name)).unwrap();
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap().into())
    };
    entries.map(Result::unwrap).map(read).collect()
}

/// Rebuilds dumps in which `data` has replaced one file, which its first word chooses.
/// What is built must be sound.
pub fn ocloc_dump(data: &[u8]) {
    static DUMPS: LazyLock<[Files<'static>; 4]> = LazyLock::new(|| {
        let ours = |fixture| dump(fixture, &WITH_HEX);
        let (program, zebin) = (ours("intel/tgllp-debug.bin"), ours("intel/linked.zebin"));
        [recorded_dump("skl"), recorded_dump("linked"), program, zebin]
    });
    let names: &[&str] = match data.first_chunk().unwrap_or(b"    ") {
        b"Prog" => &["PTM.txt"],
        b"ElfT" => &["sections.txt"],
        b"Id, " => &[".symtab"],
        b"Offs" => &[".rel.text.report"],
        b"gpub" => &["gpubin.txt"],
        b"\x7fELF" => &["gpubin.frame"],
        _ => &["PTM.txt", "scale_KernelHeap.dat", "increment_KernelHeap.asm", ".text.report"],
    };
    for files in &*DUMPS {
        for name in names.iter().filter(|&&name| files.contains_key(name)) {
            let mut files: Files<'_> = files.clone();
            files.insert((*name).into(), data.into());
            let Ok(rebuilt) = assemble(&files, &WITH_HEX) else { continue };
            match rebuilt.files.get("device_binary.bin") {
                Some(program) => Program::parse(program).unwrap().verify().unwrap(),
                None => _ = Zebin::parse(&rebuilt.binary).unwrap(),
            }
        }
    }
}
