//! What holds for any bytes and any text.

use gcn_asm::{Isa, Text, VgprBanks};
use gfx_target::Processor;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn any_isa() -> impl Strategy<Value = Isa> {
    let all: Vec<_> = Processor::all().filter_map(Isa::new).collect();
    (select(all), any::<bool>()).prop_map(|(isa, wave64)| isa.with_wave64(wave64))
}

/// A recorded instruction: its instruction set and its text.
fn any_line() -> impl Strategy<Value = (Isa, &'static str)> {
    let (mut isa, mut lines) = (None, Vec::new());
    for line in include_str!("vectors/opcodes.txt").lines() {
        match line.split_once('\t') {
            Some((_, text)) => lines.extend(isa.map(|isa| (isa, text))),
            None => isa = Processor::from_name(line.trim_matches(['[', ']'])).and_then(Isa::new),
        }
    }
    select(lines)
}

/// Pieces of the syntax, and of things that are not.
const PIECES: &str = "(-|\\||\\[|\\]|\\(|\\)|:|::|,| |é|\\.|\\.h|\"|\\{|v|s|a|lit\\(|0x|[0-9]{1,22}|1e999|0x1p99999999999|.){0,3}";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_decoder_accounts_for_every_byte(isa in any_isa(), code in prop::collection::vec(any::<u8>(), 0..48)) {
        let (mut seen, mut text, mut banks) = (Vec::new(), Text::new(), VgprBanks::default());
        for item in isa.decoder(&code) {
            match item {
                Ok(instruction) => {
                    banks.print(&instruction, &mut text);
                    prop_assert!(text.as_str().starts_with(instruction.mnemonic()));
                    seen.extend_from_slice(&instruction.encode());
                }
                Err(skipped) => seen.extend_from_slice(skipped.bytes),
            }
        }
        prop_assert_eq!(seen, code);
    }

    /// A trip through text may drop ignored bits and pick a shorter form, but keeps the operation.
    #[test]
    fn a_listing_assembles_to_the_same_operation((isa, line) in any_line(), flips in any::<[Index; 3]>()) {
        let mut code = isa.parse(line).unwrap().encode().to_vec();
        for bit in flips.map(|flip| flip.index(8 * code.len())) {
            code[bit / 8] ^= 1 << (bit % 8);
        }
        code.extend([0x3c; 12]);
        let Some(decoded) = isa.decode(&code) else { return Ok(()) };
        prop_assert!(decoded.operands().count() < 32);
        let Ok(assembled) = isa.parse(&decoded.to_string()) else { return Ok(()) };
        let again = isa.decode(&assembled.encode());
        prop_assert_eq!(again, Some(assembled));
        prop_assert_eq!(assembled.mnemonic(), decoded.mnemonic());
    }

    #[test]
    fn a_damaged_line_is_an_instruction_or_an_error_inside_it(
        (isa, line) in any_line(), at in any::<Index>(), cut in 0..4usize, piece in PIECES,
    ) {
        let at = at.index(line.len() + 1);
        let text = format!("{}{piece}{}", &line[..at], &line[line.len().min(at + cut)..]);
        match isa.parse(&text) {
            Ok(instruction) => prop_assert_eq!(isa.decode(&instruction.encode()), Some(instruction), "{}", text),
            Err(error) => prop_assert!(text.get(error.span()).is_some(), "{text}: {error}"),
        }
    }

    #[test]
    fn case_and_spacing_do_not_matter((isa, line) in any_line()) {
        let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
        let text = format!(" \t{}\t {} \r", mnemonic.to_uppercase(), operands.replace(", ", " ,\t"));
        prop_assert_eq!(isa.parse(&text), isa.parse(line));
    }
}
