//! Small sources and code objects that ask for much.

use elf_sections::{Elf, SectionType};
use gcn_asm::{AssembleError, Assembler, Diagnostic, Listing, Options, Source, SourceError};
use hsaco::CodeObject;

fn build(source: &str) -> Result<Vec<u8>, AssembleError> {
    Ok(Assembler::new("gfx900")?.build(source, Options::default())?.bytes)
}

#[track_caller]
fn errors(source: &str) -> Vec<Diagnostic> {
    match build(source).map(drop) {
        Err(AssembleError::Source(diagnostics)) => diagnostics,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn refuses(source: &str, cause: &str) {
    let message = &errors(source)[0].message;
    assert!(message.contains(cause), "{message:.200}");
}

/// `source`, with under 1 MiB of expansion left for it.
fn nearly_spent(source: &str) -> String {
    let (uses, text) = ("\\a".repeat(1020), "x".repeat(1 << 18));
    format!(".macro spend a\n.exitm\n{uses}\n.endm\nspend {text}\n{source}")
}

#[test]
fn what_one_line_of_an_expansion_leaves_in_memory_is_counted() {
    for (start, item, end) in [
        (".long ", ".,", "0"),
        ("", "1:", ""),
        ("x = max(", "1,", "1)"),
        (".irp x,", ",,", "\n.exitm\n.endr"),
        (".irpc x,", "ab", "\n.exitm\n.endr"),
        (".macro n b\n", "\\b", "\n.endm\nn"),
    ] {
        let items = item.repeat(50_000);
        let source = nearly_spent(&format!(".rept 1\n{start}{items}{end}\n.endr"));
        let first = &errors(&source)[0];
        assert!(first.message.contains("expands past the limit"), "{start}: {}", first.message);
        assert_eq!(first.locations.last().unwrap().text, ".rept 1");
        assert_eq!(first.locations.len(), 2, "{start} is refused only after the expansion");
    }
}

#[test]
fn statements_and_parameters_count_for_more_than_their_text() {
    let parameters: String = (0..256).map(|index| format!(" p{index}")).collect();
    for body in [
        "s_nop 0\n".repeat(30_000),
        format!(".macro m{parameters}\n.endm\n{}", "m\n".repeat(1000)),
        format!(".macro m{parameters}\n.endm\n.purgem m\n").repeat(50),
    ] {
        refuses(&nearly_spent(&format!(".rept 1\n{body}.endr")), "expands past the limit");
    }
    build(&nearly_spent(".rept 1000\ns_nop 0\n.endr")).unwrap();
}

#[test]
fn text_that_is_searched_again_and_again_is_refused() {
    refuses(&format!(".ascii \"{}", "\\\"".repeat(500_000)), "expected a string");
    refuses(&format!("/**/ .ascii \"{}", "\\\"".repeat(500_000)), "expected a string");
    let brackets = format!(".altmacro\n.irp x,{}\n.endr", "<,".repeat(2000));
    refuses(&nearly_spent(&brackets), "expands past the limit");
    let call = format!("x = max({}u)\n{}", "1,".repeat(10_000), "y = x\n".repeat(10_000));
    refuses(&(call + "u = 1\n.long y"), "past the limit of 400 steps");
}

#[test]
fn filler_and_open_conditions_have_limits() {
    refuses(".zero 1000000000", "filler is past the limit");
    refuses("s_nop 0\n.p2align 29", "filler is past the limit");
    refuses(".bss\n.rept 100000\n.zero 1 << 20\n.endr", "output is past the limit");
    refuses(".rept 100000\n.if 1\n.endr", "conditions are nested past the limit");
}

#[test]
fn zeros_that_are_only_counted_have_their_places() {
    let file = build(".bss\n.zero 5\n.byte 0\n.p2align 4\nlast: .zero 3\n.byte 0").unwrap();
    let elf = Elf::parse(&file).unwrap();
    let bss = *elf.section_by_name(".bss").unwrap().header();
    let last = elf.symbols().unwrap().iter().find(|it| it.is_named(b"last")).unwrap();
    assert_eq!((last.value() - bss.address, bss.size), (16, 20));
}

#[test]
fn errors_deep_in_a_long_source_have_their_lines() {
    let [blank, open, close] = ["\n".repeat(100_000), ".rept 1\n".repeat(99), ".endr\n".repeat(99)];
    let errors = errors(&format!("{blank}{open}{}{close}", "wrong\n".repeat(30)));
    let lines = errors.last().unwrap().locations.iter().map(|it| it.line);
    assert!(lines.eq([100_119].into_iter().chain((100_001..100_100).rev())));
}

fn listing_error(file: &[u8]) -> String {
    Listing::new(&CodeObject::parse(file).unwrap()).map(drop).unwrap_err().to_string()
}

#[test]
fn symbols_cannot_share_one_long_name() {
    let mut file =
        build(&format!("{}:\n.rept 100\ns\\+: s_nop 0\n.endr", "n".repeat(50_000))).unwrap();
    let elf = Elf::parse(&file).unwrap();
    let long = elf.symbols().unwrap().iter().max_by_key(|it| it.name().unwrap().len()).unwrap();
    let (name, table) = (long.name_offset(), elf.section_by_type(SectionType::SYMTAB).unwrap());
    let (offset, size) = (table.header().offset as usize, table.header().size as usize);
    for symbol in file[offset..][..size].chunks_mut(24) {
        symbol[..4].copy_from_slice(&name.to_le_bytes());
    }
    assert!(listing_error(&file).starts_with("the total length of the names is"));
    assert!(
        Source::parse(&file).unwrap_err().to_string().starts_with("the total length of the names")
    );
}

#[test]
fn branches_cannot_repeat_a_long_name_without_end() {
    let name = "n".repeat(500_000);
    let with = |line| build(&format!("{name}:\n.rept 5000\n{line}\n.endr")).unwrap();
    assert!(listing_error(&with("s_branch 0")).contains("names of all branches' targets"));
    Listing::new(&CodeObject::parse(&with("s_nop 0")).unwrap()).unwrap();
}

#[test]
fn few_reads_of_the_program_counter_can_be_open() {
    let file = build(".rept 20\ns_getpc_b64 s[2 * \\+:2 * \\+ + 1]\n.endr").unwrap();
    let text = Elf::parse(&file).unwrap().section_by_name(".text").unwrap().header().address;
    assert_eq!(Source::parse(&file).unwrap_err(), SourceError::ProgramCounter(text + 8 * 4));
}
