//! Bytes to instructions.

use core::iter::FusedIterator;

use crate::form::{Form, Slot, Variant, traits};
use crate::instruction::{MAX_DWORDS, Operation};
use crate::isa::Generation;
use crate::key::{Key, Style};
use crate::named::{self, dpp};
use crate::place::accepts;
use crate::register::{Code, LITERAL64};
use crate::words::Words;
use crate::{Instruction, Isa};

impl Isa {
    /// The instruction at the start of `bytes`, or `None` if there is none or it is cut short.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Option<Instruction> {
        let mut words = Words::default();
        let mut fill = |bytes: &[u8]| {
            for (word, chunk) in words.0[..MAX_DWORDS].iter_mut().zip(bytes.as_chunks().0) {
                *word = u32::from_le_bytes(*chunk);
            }
        };
        // With a length that is known when compiling, the copy is two moves.
        match bytes.first_chunk::<{ 4 * MAX_DWORDS }>() {
            Some(whole) => fill(whole),
            None => fill(bytes),
        }
        let (first, dwords, second) = self.identify(&words)?;
        let instruction = Instruction { words, isa: self, first, second, dwords };
        (instruction.size() <= bytes.len()).then_some(instruction)
    }

    /// The instructions in `bytes`, one after another.
    pub fn decoder(self, bytes: &[u8]) -> Decoder<'_> {
        Decoder { isa: self, bytes, offset: 0 }
    }

    /// Finds the first row that the words fit, and their length by that row.
    #[inline]
    fn identify(self, words: &Words) -> Option<(Operation, u8, Option<Operation>)> {
        for row in self.table().by_word(words.0[0]) {
            let form = row.form();
            if !self.has(row) || !form.fits(words) {
                continue;
            }
            let Some(literal) = self.literal_dwords(form, words) else { continue };
            let first = Operation::of(row);
            if !form.is(traits::IRREGULAR) {
                return Some((first, form.dwords + literal, None));
            }
            let draft = Instruction { words: *words, isa: self, first, second: None, dwords: 0 };
            if let Some((extra, second)) = draft.irregular_parts() {
                return Some((first, form.dwords + literal.max(extra), second));
            }
        }
        None
    }

    /// How many words of literal follow, or `None` if an operand is not one that the form takes.
    #[inline(always)]
    fn literal_dwords(self, form: &Form, words: &Words) -> Option<u8> {
        let mut literal = 0;
        for place in form.places() {
            let code = place.code(words);
            // Widths that depend on a modifier are checked with the other irregular parts.
            let dwords = if place.sized_by.is_some() { 1 } else { place.dwords };
            if !place.holds(code, dwords, self.generation) {
                return None;
            }
            if code | 1 == LITERAL64 | 1 && Code::of(self.generation, code).kind == accepts::LITERAL
            {
                let wide = place.is_wide_literal(code);
                let has_room = form.dwords == 1
                    && place.kind.bits() == 64
                    && self.generation == Generation::Gfx125;
                if (wide && !has_room) || literal == 2 - u8::from(wide) {
                    return None;
                }
                literal = 1 + u8::from(wide);
            }
        }
        Some(literal)
    }
}

impl Instruction {
    /// Checks what few instructions have, and finds their further words and second half.
    #[inline(never)]
    fn irregular_parts(&self) -> Option<(u8, Option<Operation>)> {
        let (isa, form) = (self.isa, self.form());
        if form.variant == Variant::First {
            let mut rows = isa.table().second_by_word(self.words.0[0], form.encoding).iter();
            let row = rows.find(|row| isa.has(row) && row.form().fits(&self.words))?;
            return Some((isa.literal_dwords(row.form(), &self.words)?, Some(Operation::of(row))));
        }
        let mut extra = 0;
        for slot in form.operands().iter().chain(form.modifiers()) {
            let valid = match *slot {
                Slot::Value(place) => {
                    place.holds(place.code(&self.words), place.dwords(self), isa.generation)
                }
                Slot::Address(address) => {
                    extra = address.extra_dwords(self);
                    address.registers(self).is_some()
                }
                Slot::Immediate(kind, field) => named::is_valid(kind, self.words.get(field), isa),
                _ => slot.modifier(&self.words).is_none_or(|(key, value)| {
                    match (key, key.spelling().1) {
                        (_, Style::Names(_, names)) => (value as usize) < names.len(),
                        (Key::DppCtrl, _) => dpp::is_valid(value as u32, isa, form),
                        (Key::Fi, _) => matches!(value, 0 | 1),
                        _ => true,
                    }
                }),
            };
            if !valid {
                return None;
            }
        }
        Some((extra, None))
    }
}

/// Bytes that are no instruction: one word, or the one to three bytes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no instruction at offset {offset:#x}")]
pub struct Undecodable<'a> {
    /// Where they start in the decoder's input.
    pub offset: usize,
    /// The bytes that were skipped.
    pub bytes: &'a [u8],
}

/// An iterator over the instructions in some bytes. It skips a word that it cannot decode, reports
/// it, and goes on.
#[derive(Clone, Debug)]
pub struct Decoder<'a> {
    isa: Isa,
    bytes: &'a [u8],
    offset: usize,
}

impl Decoder<'_> {
    /// Where the next instruction starts in the input.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl<'a> Iterator for Decoder<'a> {
    type Item = Result<Instruction, Undecodable<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        let rest = self.bytes.get(offset..).filter(|rest| !rest.is_empty())?;
        let item = self
            .isa
            .decode(rest)
            .ok_or_else(|| Undecodable { offset, bytes: &rest[..rest.len().min(4)] });
        self.offset += item.as_ref().map_or_else(|skipped| skipped.bytes.len(), Instruction::size);
        Some(item)
    }
}

impl FusedIterator for Decoder<'_> {}
