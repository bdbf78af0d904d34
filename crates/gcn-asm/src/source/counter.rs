//! Following the program counter from `s_getpc_b64` to the address that is made from it.

use alloc::vec::Vec;

use super::SourceError;
use crate::{Class, Constant, Instruction, Operand, Register};

/// An address that code computes.
pub(super) struct Computed {
    /// The end of the instruction that reads the program counter.
    pub(super) base: u64,
    pub(super) target: u64,
    /// The instruction whose literal holds the low half of the distance, or all of it.
    pub(super) low: u64,
    pub(super) high: High,
}

/// Where the high half of the distance is.
pub(super) enum High {
    /// In the literal of the instruction at this address.
    Literal(u64),
    /// In an inline constant, which is right while the distance keeps its sign.
    Inline,
    /// With the low half.
    Joined,
}

struct Read {
    base: u64,
    pair: Register,
    /// The address and the literal of the first addition.
    low: Option<(u64, u32)>,
}

/// The reads of the program counter whose additions are still to come.
#[derive(Default)]
pub(super) struct Counters(Vec<Read>);

impl Counters {
    pub(super) fn follow(
        &mut self,
        instruction: &Instruction,
        address: u64,
    ) -> Result<Option<Computed>, SourceError> {
        let computed = if self.0.is_empty() { None } else { self.advance(instruction, address)? };
        match instruction.mnemonic() {
            "s_getpc_b64" | "s_get_pc_i64" => {
                let pair = registers(instruction).next();
                let pair = pair.ok_or(SourceError::ProgramCounter(address))?;
                self.0.push(Read { base: address + 4, pair, low: None });
            }
            "s_add_pc_i64" => {
                self.finish()?;
                let Some(Constant::Literal64(distance)) = constant(instruction) else {
                    return Err(SourceError::ProgramCounter(address));
                };
                let base = address + instruction.size() as u64;
                let target = base.wrapping_add(distance);
                return Ok(Some(Computed { base, target, low: address, high: High::Joined }));
            }
            _ => {}
        }
        Ok(computed)
    }

    /// Fails if a read is still open.
    pub(super) fn finish(&self) -> Result<(), SourceError> {
        self.0.first().map_or(Ok(()), |read| Err(SourceError::ProgramCounter(read.base - 4)))
    }

    fn advance(
        &mut self,
        instruction: &Instruction,
        address: u64,
    ) -> Result<Option<Computed>, SourceError> {
        use Class::{Branch, Call, ConditionalBranch, End};
        if matches!(instruction.class(), Branch | ConditionalBranch | Call | End) {
            self.finish()?;
        }
        let touches = |read: &Read| registers(instruction).any(|it| it.overlaps(read.pair));
        let Some(at) = self.0.iter().position(touches) else { return Ok(None) };
        let Read { base, pair, low } = self.0[at];
        let half = |index| Register::new(pair.file, pair.first + index, 1);
        let updates = |register| registers(instruction).eq([register; 2]);
        let (low, distance, high) = match (instruction.mnemonic(), constant(instruction), low) {
            ("s_sext_i32_i16", None, _) if updates(half(1)) => return Ok(None),
            ("s_add_u32" | "s_add_co_u32", Some(Constant::Literal(value)), None)
                if updates(half(0)) =>
            {
                self.0[at].low = Some((address, value));
                return Ok(None);
            }
            ("s_addc_u32" | "s_add_co_ci_u32", Some(constant), Some((low, value)))
                if updates(half(1)) =>
            {
                let (upper, high) = match constant {
                    Constant::Literal(upper) => (upper, High::Literal(address)),
                    Constant::Integer(sign @ -1..=0) => (sign as u32, High::Inline),
                    _ => return Err(SourceError::ProgramCounter(base - 4)),
                };
                (low, u64::from(upper) << 32 | u64::from(value), high)
            }
            ("s_add_nc_u64", Some(Constant::Literal64(distance)), None) if updates(pair) => {
                (address, distance, High::Joined)
            }
            _ => return Err(SourceError::ProgramCounter(base - 4)),
        };
        self.0.remove(at);
        Ok(Some(Computed { base, target: base.wrapping_add(distance), low, high }))
    }
}

/// Its last operand, if that is a constant.
fn constant(instruction: &Instruction) -> Option<Constant> {
    match instruction.operands().last()? {
        Operand::Constant { constant, .. } => Some(constant),
        _ => None,
    }
}

fn registers(instruction: &Instruction) -> impl Iterator<Item = Register> {
    instruction.operands().filter_map(|operand| match operand {
        Operand::Register { register, .. } => Some(register),
        _ => None,
    })
}
