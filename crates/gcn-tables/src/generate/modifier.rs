//! Names the modifiers of an opcode by what each bit does to its text.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::encoding::Encoding;
use super::form::{Slots, Subject, run};
use super::key::{Key, Style};

/// LLVM's flag for an instruction whose `clamp` saturates integers, which gfx6 and gfx7 cannot do.
const INTEGER_CLAMP: u64 = 1 << 46;

fn key_of(token: &str) -> Option<Key> {
    match token.split(':').next()? {
        "mul" => Some(Key::Omod),
        // LLVM prints a comment in place of a control that it finds invalid.
        "quad_perm" | "row_newbcast" | "row_share" | "/*" => Some(Key::DppCtrl),
        name => Key::from_name(name),
    }
}

/// The elements of a list such as `op_sel:[1,0]`.
fn elements(token: &str) -> Vec<bool> {
    let list = token.split_once('[').map_or("", |(_, list)| list);
    list.split(',').map(|element| element.starts_with('1')).collect()
}

#[derive(Default)]
struct Found<'a> {
    at: usize,
    /// For each bit of the value, the bit of the instruction.
    bits: BTreeMap<u32, u32>,
    tokens: Vec<&'a str>,
}

impl Subject<'_> {
    pub(super) fn modifiers(&self, slots: &mut Slots) -> Result<()> {
        let tokens = &self.opcode.tokens;
        let printed = |key| tokens.iter().position(|token| key_of(token) == Some(key));
        let mut found = BTreeMap::<Key, Found>::new();
        for operand in self.opcode.operands.iter().filter(|operand| operand.class.is_none()) {
            for trial in &operand.trials {
                let Some((at, token)) = &trial.token else { continue };
                let Some(key) = key_of(token) else { continue };
                let mut index = trial.label.parse()?;
                if key.spelling().1 == Style::List {
                    index = elements(token).iter().position(|&set| set).unwrap_or(0) as u32;
                }
                ensure!(trial.bits.len() == 1, "{token} changes the bits {:?}", trial.bits);
                let found = found.entry(key).or_insert(Found { at: *at, ..Found::default() });
                found.bits.insert(index, trial.bits[0]);
                found.tokens.push(token);
            }
        }
        // DPP8 has no bit for `fi`: it has a second marker in the first source.
        if let (Some(lanes), true) = (found.get(&Key::Dpp8), self.is_dpp()) {
            let marker = lanes.bits[&0] - 40;
            slots
                .modifiers
                .insert((tokens.len(), false, Key::Fi), format!("Dpp8Fi(Field({marker}, 2))"));
            slots.bits |= run(marker, 2);
        }
        for (key, found) in &found {
            if self.lacks(*key) {
                continue;
            }
            slots.bits |= found.bits.values().fold(0, |bits, bit| bits | 1 << bit);
            let order = (printed(*key).unwrap_or(found.at), printed(*key).is_some(), *key);
            slots.modifiers.insert(order, self.modifier(*key, found, order.1));
        }
        for (at, token) in tokens.iter().enumerate().skip(1) {
            if let Some(key) = key_of(token).filter(|key| !found.contains_key(key)) {
                ensure!(key.spelling().1 == Style::Flag, "{token} has no bits");
                slots.modifiers.insert((at, true, key), format!("Word({key:?})"));
            }
        }
        Ok(())
    }

    /// Whether LLVM encodes the modifier here although its assembler refuses it.
    fn lacks(&self, key: Key) -> bool {
        let processor = self.target.processor;
        let (gfx125, has) =
            (self.target.processor.is_gfx125(), |part| self.opcode.name.contains(part));
        let scalar = self.encoding == Encoding::Smem;
        match key {
            Key::Clamp => self.major < 8 && self.opcode.flags & INTEGER_CLAMP != 0,
            Key::Nv => !gfx125,
            Key::ScaleOffset => !gfx125 || has("BUFFER"),
            Key::R128 => has("TENSOR"),
            Key::Glc => scalar && self.major < 8,
            Key::D16 => self.major < 8,
            Key::Gds => processor.has_unified_agprs() || self.major >= 12,
            _ => false,
        }
    }

    fn modifier(&self, key: Key, found: &Found, printed: bool) -> String {
        let bits: Vec<u32> = found.bits.values().copied().collect();
        let (low, width) = (bits[0], bits.len());
        let shows = |text: &str| found.tokens.iter().any(|token| token.contains(text));
        if key.spelling().1 == Style::List {
            let count = elements(found.tokens[0]).len() as u32;
            let bit = |index| found.bits.get(&index).map_or("NONE".to_owned(), u32::to_string);
            let bits: Vec<_> = (0..count).map(bit).collect();
            // A list that prints when all its bits are clear defaults to ones.
            let default = if printed { (1 << count) - 1 } else { 0 };
            return format!("Bits({key:?}, &[{}], {default})", bits.join(", "));
        }
        match key {
            Key::Th => {
                let kinds = [("ATOMIC", "Atomic"), ("STORE", "Store"), ("LOAD", "Load")];
                let kind = kinds.iter().find(|(text, _)| shows(text)).map_or("Load", |kind| kind.1);
                // Bit 0 of an atomic's hint asks for the result, so the row fixes it.
                let missing = u32::from(!found.bits.contains_key(&0));
                format!(
                    "Hint(Traffic::{kind}, Field({}, {}))",
                    low - missing,
                    width as u32 + missing
                )
            }
            Key::Offset => {
                let kind = match self.encoding {
                    Encoding::Smem => "Scalar",
                    _ if shows("swizzle") => "Swizzle",
                    _ if shows(":-") => "Signed",
                    _ => "Unsigned",
                };
                format!("Offset(OffsetKind::{kind}, Field({low}, {width}))")
            }
            _ if bits.iter().zip(low..).all(|(&bit, next)| bit == next) => {
                format!("Modifier({key:?}, Field({low}, {width}))")
            }
            _ => format!("Bits({key:?}, &{bits:?}, 0)"),
        }
    }
}
