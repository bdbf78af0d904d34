//! Following the program counter from `s_getpc_b64` to the address that is made from it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::SourceError;
use crate::limits::MAX_OPEN_COUNTERS;
use crate::{Class, Constant, Instruction, Operand, Register};

/// An address that code computes.
pub(super) struct Computed {
    /// The end of the instruction that reads the program counter.
    pub(super) base: u64,
    pub(super) target: u64,
    /// The instruction whose literal holds the distance, or its low half.
    pub(super) at: u64,
    pub(super) form: Form,
}

/// How a literal holds a distance.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// The high half is in the literal of the instruction at this address.
    Halves(u64),
    /// The high half is an inline constant, which is right while the distance keeps its sign.
    Low,
    /// In 64 bits.
    Whole,
    /// It is subtracted.
    Backward,
    /// It is added to this number first, in another register. Tensile's long branches do that.
    Held(i64),
}

#[derive(Clone, Copy)]
struct Read {
    base: u64,
    pair: Register,
    held: Option<Held>,
    /// What has been done to the low half, if that has happened.
    low: Option<Low>,
}

/// A distance in a register.
#[derive(Clone, Copy)]
struct Held {
    register: Register,
    at: u64,
    literal: u32,
    added: i64,
    is_magnitude: bool,
    /// Whether a branch has led to one path for each sign.
    has_both_signs: bool,
}

#[derive(Clone, Copy)]
struct Low {
    at: u64,
    /// `None` for the held distance.
    literal: Option<u32>,
    subtracts: bool,
}

/// The reads of the program counter whose additions are still to come.
#[derive(Default)]
pub(super) struct Counters {
    open: Vec<Read>,
    /// Those that go on where a branch leads.
    ahead: BTreeMap<u64, Read>,
}

impl Counters {
    pub(super) fn follow(
        &mut self,
        instruction: &Instruction,
        address: u64,
    ) -> Result<Option<Computed>, SourceError> {
        self.open.extend(self.ahead.remove(&address));
        // Every instruction is held against each of them.
        if let Some(read) = self.open.get(MAX_OPEN_COUNTERS) {
            return Err(read.refusal());
        }
        let computed =
            if self.open.is_empty() { None } else { self.advance(instruction, address)? };
        let refusal = SourceError::ProgramCounter(address);
        match instruction.mnemonic() {
            "s_getpc_b64" | "s_get_pc_i64" => {
                let pair = registers(instruction).next();
                self.open.push(Read {
                    base: address + 4,
                    pair: pair.ok_or(refusal)?,
                    held: None,
                    low: None,
                });
            }
            "s_add_pc_i64" => {
                self.stop()?;
                let Some(Constant::Literal64(distance)) = constant(instruction, 0) else {
                    return Err(refusal);
                };
                let base = address + instruction.size() as u64;
                let target = base.wrapping_add(distance);
                return Ok(Some(Computed { base, target, at: address, form: Form::Whole }));
            }
            _ => {}
        }
        Ok(computed)
    }

    /// Fails if a read is open where the flow of instructions stops.
    pub(super) fn stop(&self) -> Result<(), SourceError> {
        self.open.first().map_or(Ok(()), |read| Err(read.refusal()))
    }

    /// Fails if any read has not been followed to its end.
    pub(super) fn finish(&self) -> Result<(), SourceError> {
        self.ahead.values().next().map_or(self.stop(), |read| Err(read.refusal()))
    }

    fn advance(
        &mut self,
        instruction: &Instruction,
        address: u64,
    ) -> Result<Option<Computed>, SourceError> {
        if let [read @ Read { held: Some(_), low: None, .. }] = &mut self.open[..]
            && instruction.mnemonic() == "s_cbranch_scc1"
            && let Some(to) = instruction.branch_target(address)
        {
            read.held = read.held.map(|held| Held { has_both_signs: true, ..held });
            return self.ahead.insert(to, *read).map_or(Ok(None), |other| Err(other.refusal()));
        } else if ends_block(instruction) {
            self.stop()?;
        }
        let touches = |read: &Read| registers(instruction).any(|it| it.overlaps(read.pair));
        let Some(index) = self.open.iter().position(touches) else {
            self.open.iter_mut().for_each(|read| read.watch(instruction, address));
            return Ok(None);
        };
        let computed = self.open[index].step(instruction, address)?;
        Ok(computed.inspect(|_| _ = self.open.remove(index)))
    }
}

impl Read {
    fn refusal(&self) -> SourceError {
        SourceError::ProgramCounter(self.base - 4)
    }

    /// Follows the held distance through an instruction that leaves the pair alone.
    fn watch(&mut self, instruction: &Instruction, at: u64) {
        let constants = [1, 2].map(|index| constant(instruction, index));
        match (instruction.mnemonic(), constants, &mut self.held) {
            _ if self.low.is_some() => {}
            (
                "s_add_i32" | "s_add_co_i32",
                [Some(Constant::Literal(literal)), Some(Constant::Integer(added))],
                held,
            ) => {
                *held = registers(instruction).next().map(|register| Held {
                    register,
                    at,
                    literal,
                    added: added.into(),
                    is_magnitude: false,
                    has_both_signs: false,
                });
            }
            ("s_abs_i32", _, Some(held)) if registers(instruction).eq([held.register; 2]) => {
                held.is_magnitude = true
            }
            (_, _, held) => {
                _ = held.take_if(|held| written(instruction).any(|it| it.overlaps(held.register)))
            }
        }
    }

    /// Follows an instruction that uses the pair, and returns the address once it is whole.
    fn step(
        &mut self,
        instruction: &Instruction,
        at: u64,
    ) -> Result<Option<Computed>, SourceError> {
        let Self { base, pair, held, .. } = *self;
        let [lower, upper] = [0, 1].map(|index| Register::new(pair.file, pair.first + index, 1));
        let updates = |register| registers(instruction).eq([register; 2]);
        let subtracts = instruction.mnemonic().starts_with("s_sub");
        let (at, distance, form) =
            match (instruction.mnemonic(), constant(instruction, 2), self.low) {
                ("s_sext_i32_i16", ..) if updates(upper) => return Ok(None),
                ("s_add_u32" | "s_add_co_u32" | "s_sub_u32" | "s_sub_co_u32", constant, None) => {
                    let literal = match (constant, held) {
                        (Some(Constant::Literal(literal)), _) if updates(lower) => Some(literal),
                        (_, Some(held))
                            if registers(instruction).eq([lower, lower, held.register]) =>
                        {
                            None
                        }
                        _ => return Err(self.refusal()),
                    };
                    self.low = Some(Low { at, literal, subtracts });
                    return Ok(None);
                }
                (
                    "s_addc_u32" | "s_add_co_ci_u32" | "s_subb_u32" | "s_sub_co_ci_u32",
                    Some(high),
                    Some(low),
                ) if updates(upper) && subtracts == low.subtracts => {
                    self.distance(low, high, at).ok_or_else(|| self.refusal())?
                }
                ("s_add_nc_u64", Some(Constant::Literal64(distance)), None) if updates(pair) => {
                    (at, distance as i64, Form::Whole)
                }
                _ => return Err(self.refusal()),
            };
        Ok(Some(Computed { base, target: base.wrapping_add_signed(distance), at, form }))
    }

    /// The instruction that holds the distance, the distance and its form.
    fn distance(&self, low: Low, high: Constant, high_at: u64) -> Option<(u64, i64, Form)> {
        let joined = |high: i64, literal: u32| high << 32 | i64::from(literal);
        Some(match (low.literal, high, low.subtracts) {
            (Some(literal), Constant::Literal(high), false) => {
                (low.at, joined(high.into(), literal), Form::Halves(high_at))
            }
            (Some(literal), Constant::Integer(sign @ -1..=0), false) => {
                (low.at, joined(sign.into(), literal), Form::Low)
            }
            (Some(literal), Constant::Integer(0), true) => {
                (low.at, -i64::from(literal), Form::Backward)
            }
            (None, Constant::Integer(0), subtracts) => {
                let held = self.held.filter(|held| held.is_magnitude == subtracts)?;
                let distance = i64::from(held.literal as i32) + held.added;
                let has_right_sign = held.has_both_signs || (distance < 0) == subtracts;
                has_right_sign.then_some((held.at, distance, Form::Held(held.added)))?
            }
            _ => return None,
        })
    }
}

pub(super) fn ends_block(instruction: &Instruction) -> bool {
    matches!(
        instruction.class(),
        Class::Branch | Class::ConditionalBranch | Class::Call | Class::End
    )
}

fn constant(instruction: &Instruction, operand: usize) -> Option<Constant> {
    match instruction.operands().nth(operand)? {
        Operand::Constant { constant, .. } => Some(constant),
        _ => None,
    }
}

pub(super) fn registers(instruction: &Instruction) -> impl Iterator<Item = Register> {
    instruction.operands().filter_map(|operand| match operand {
        Operand::Register { register, .. } => Some(register),
        _ => None,
    })
}

pub(super) fn written(instruction: &Instruction) -> impl Iterator<Item = Register> {
    instruction.operands().filter_map(|operand| match operand {
        Operand::Register { register, access, .. } => access.writes().then_some(register),
        _ => None,
    })
}
