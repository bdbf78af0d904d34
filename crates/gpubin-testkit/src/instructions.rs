//! As [`exercise`](crate::exercise), for `gcn-asm`. An input's first byte picks the instruction set.

use std::hint::black_box;

use gcn_asm::{Isa, Listing};
use gfx_target::Processor;

fn split(input: &[u8]) -> Option<(Isa, &[u8])> {
    let (&choice, rest) = input.split_first()?;
    let processor = Processor::all().nth(usize::from(choice & 0x7f) % Processor::all().len())?;
    Some((Isa::new(processor)?.with_wave64(choice >= 0x80), rest))
}

/// Decodes and prints any bytes. Each must belong to exactly one item.
pub fn decode(input: &[u8]) {
    let Some((isa, code)) = split(input) else { return };
    let mut covered = Vec::new();
    for item in isa.decoder(code) {
        match item {
            Ok(instruction) => {
                assert!(instruction.to_string().starts_with(instruction.mnemonic()));
                black_box((instruction.operands().count(), instruction.branch_target(u64::MAX)));
                covered.extend_from_slice(&instruction.encode());
            }
            Err(undecodable) => covered.extend_from_slice(undecodable.bytes),
        }
    }
    assert_eq!(covered, code);
    write(&Listing::raw(isa, code));
}

/// Parses any text. What is accepted must decode, and an error must point into the text.
pub fn parse(input: &[u8]) {
    let Some((isa, Ok(text))) = split(input).map(|(isa, text)| (isa, str::from_utf8(text))) else {
        return;
    };
    match isa.parse(text) {
        Ok(instruction) => {
            assert_eq!(isa.decode(&instruction.encode()), Some(instruction), "{isa:?}: {text}")
        }
        Err(error) => assert!(text.get(error.span()).is_some(), "{isa:?}: {text}: {error}"),
    }
}

/// Decodes, encodes from the text, and decodes again. The first trip may drop bits that the
/// hardware ignores, or choose a shorter constant; the second must change nothing.
pub fn round_trip(input: &[u8]) {
    let Some((isa, code)) = split(input) else { return };
    for first in isa.decoder(code).flatten() {
        let Ok(second) = isa.parse(&first.to_string()) else { continue };
        assert_eq!(isa.decode(&second.encode()), Some(second), "{isa:?}: {first:?}");
        if let Ok(third) = isa.parse(&second.to_string()) {
            assert_eq!(third.to_string(), second.to_string(), "{isa:?}: {first:?}");
        }
    }
}

/// Writes a listing, which must be text that is safe on a terminal.
pub(crate) fn write(listing: &Listing<'_>) {
    let mut text = Vec::new();
    for piece in listing.pieces().take(4) {
        text.clear();
        piece.write(&mut text);
        let text = str::from_utf8(&text).expect("a listing is UTF-8");
        assert!(!text.contains(|it: char| it.is_control() && it != '\t' && it != '\n'));
    }
}
