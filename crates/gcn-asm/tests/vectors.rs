//! What LLVM 22 says about every opcode, as `cargo xtask gcn vectors` recorded it.

use std::collections::BTreeSet;

use gcn_asm::Isa;
use gfx_target::Processor;

const OPCODES: &str = include_str!("vectors/opcodes.txt");

/// The two columns of each line, with the instruction set of the `[section]` that it is in.
fn records(file: &str) -> Vec<(Isa, &str, &str)> {
    let (mut isa, mut records) = (None, Vec::new());
    for line in file.lines().filter(|line| !line.starts_with('#')) {
        if let Some((first, text)) = line.split_once('\t') {
            records.push((isa.unwrap(), first, text));
        } else {
            let target = line.trim_matches(['[', ']']);
            let name = target.trim_end_matches("-wave64");
            isa = Processor::from_name(name)
                .and_then(Isa::new)
                .map(|isa| isa.with_wave64(name != target));
        }
    }
    assert!(records.len() > 1000, "the recording is cut short");
    records
}

fn bytes(words: &str) -> Vec<u8> {
    words.split(' ').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes()).collect()
}

fn assert_assembles(file: &str) {
    for (isa, words, text) in records(file) {
        let assembled = isa.parse(text).map(|it| it.encode().to_vec());
        assert_eq!(assembled, Ok(bytes(words)), "{isa:?}: {text}");
    }
}

#[test]
fn every_opcode_prints_as_llvm_prints_it() {
    for (isa, words, text) in records(OPCODES) {
        let code = bytes(words);
        let decoded = isa.decode(&code).map(|it| (it.to_string(), it.size()));
        assert_eq!(decoded, Some((text.to_owned(), code.len())), "{isa:?}: {words}");
    }
}

#[test]
fn every_opcode_assembles_as_llvm_assembles_it() {
    assert_assembles(OPCODES);
}

#[test]
fn other_spellings_assemble_as_llvm_assembles_them() {
    assert_assembles(include_str!("vectors/spellings.txt"));
}

#[test]
fn what_llvm_refuses_is_refused() {
    for (isa, reason, text) in records(include_str!("vectors/refusals.txt")) {
        let Err(error) = isa.parse(text) else { panic!("{isa:?} takes {text}, but: {reason}") };
        assert!(text.get(error.span()).is_some(), "{isa:?}: {text}: {error}");
    }
}

#[test]
fn an_instruction_that_is_cut_short_does_not_decode() {
    for (isa, words, text) in records(OPCODES) {
        let code = bytes(words);
        // The first half of a scaled matrix operation is an instruction of its own.
        let decoded =
            isa.decode(&code[..code.len() - 1]).filter(|it| !it.mnemonic().contains("ld_scale"));
        assert_eq!(decoded, None, "{isa:?}: {text}");
    }
}

#[test]
fn the_vectors_cover_every_mnemonic_of_every_processor() {
    let decoded =
        records(OPCODES).into_iter().filter_map(|(isa, words, _)| isa.decode(&bytes(words)));
    let covered: BTreeSet<_> =
        decoded.flat_map(|it| [Some(it.mnemonic()), it.second_mnemonic()]).flatten().collect();
    let all = Processor::all()
        .filter_map(Isa::new)
        .flat_map(|isa| [isa, isa.with_wave64(true)])
        .flat_map(Isa::mnemonics);
    let missing: BTreeSet<_> = all.filter(|name| !covered.contains(name)).collect();
    assert_eq!(missing, BTreeSet::new());
}
