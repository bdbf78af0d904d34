//! The banks of 256 VGPRs between which gfx125x switches.

use crate::instruction::Operation;
use crate::isa::Generation;
use crate::place::{Place, Value, accepts};
use crate::tables::mnemonics::Mnemonic;
use crate::{Access, Class, Encoding, Instruction, Register, RegisterFile, Text};

/// The state that `s_set_vgpr_msb` sets on gfx125x, which says in which bank each operand lies.
///
/// `llvm-objdump` follows it and prints `v0 /*v256*/`. To list code in the same way, print each
/// instruction through one of these, and start afresh at each symbol and undecodable word. On other
/// processors it changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VgprBanks(u8);

/// Which two bits of the state apply to a result.
const RESULT: u8 = 3;

impl VgprBanks {
    /// Replaces the contents of `text` with the instruction's text, and follows what it does.
    #[inline]
    pub fn print(&mut self, instruction: &Instruction, text: &mut Text) {
        instruction.print_in_banks(*self, text);
        if instruction.isa.generation == Generation::Gfx125 {
            self.follow(instruction);
        }
    }

    pub(crate) fn follow(&mut self, instruction: &Instruction) {
        match instruction.class() {
            _ if instruction.first.mnemonic == Mnemonic::s_set_vgpr_msb => {
                self.0 = instruction.words.0[0] as u8;
            }
            Class::Branch | Class::ConditionalBranch | Class::End => self.0 = 0,
            _ => {}
        }
    }

    /// Adds the true number of a VGPR that is not in the first bank.
    #[cold]
    pub(crate) fn annotate(
        self,
        instruction: &Instruction,
        operation: Operation,
        place: &Place,
        text: &mut Text,
    ) {
        let Value::Register(register) = place.value(instruction) else { return };
        let bank = role(operation, place).map_or(0, |role| self.0 >> (2 * role) & 3);
        let banked = Register { first: register.first + 256 * u16::from(bank), ..register };
        if bank != 0 && register.file == RegisterFile::Vector && banked.end() <= 1024 {
            // The note goes inside the marks of a source modifier.
            let modifiers = place.modifiers(&instruction.words);
            let closing = if modifiers.abs {
                "|"
            } else if modifiers.sext {
                ")"
            } else {
                ""
            };
            text.truncate(text.len() - closing.len());
            banked.print(text.str(" /*"));
            text.str("*/").str(closing);
        }
    }
}

/// Which two bits of the state apply to an operand: those of source 0, 1 or 2, or of the result.
fn role(operation: Operation, place: &Place) -> Option<u8> {
    let form = operation.form();
    match (form.encoding, place.field.0) {
        (Encoding::Vbuffer, 32) | (Encoding::Flat, 32) | (Encoding::Ds, 56) => Some(RESULT),
        (Encoding::Vbuffer | Encoding::Flat, 64) => Some(0),
        (Encoding::Flat, _) => Some(1),
        (Encoding::Ds, low) => Some((low - 32) / 8),
        // The scales of a matrix operation are always in the first bank.
        (Encoding::Vop3p, ..64)
            if form.dwords == 4 || !form.places().any(|it| it.access.writes()) =>
        {
            None
        }
        _ => {
            let mut places = form.places().peekable();
            if places
                .next_if(|first| first.access.writes())
                .is_some_and(|first| first.field == place.field)
            {
                return Some(RESULT);
            }
            let mut sources =
                places.filter(|it| it.access != Access::Write || it.accepts & accepts::VGPR != 0);
            Some(sources.position(|it| it.field == place.field)? as u8)
        }
    }
}
