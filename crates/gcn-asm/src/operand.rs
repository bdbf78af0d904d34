//! The typed view of an instruction's operands.

use crate::form::{Slot, traits};
use crate::key::{Key, Presence};
use crate::named::{self, export};
use crate::place::Value;
use crate::{Constant, Instruction, Register, RegisterFile, Special};

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// It reads it.
    Read,
    /// It writes it.
    Write,
    /// It reads it and then writes it, as an accumulation does.
    ReadWrite,
}

impl Access {
    /// Whether the old value matters.
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    /// Whether the value changes.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// What is done to a source before it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceModifiers {
    /// It is negated, after `abs`.
    pub neg: bool,
    /// Its absolute value is taken.
    pub abs: bool,
    /// Its sign is extended.
    pub sext: bool,
}

/// What an immediate operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Immediate {
    /// A number that prints in decimal when it is small, as that of `s_nop`.
    Number,
    /// A number that prints in hex, as that of `s_movk_i32`.
    Hex,
    /// A number that prints in hex and cannot be negative, as that of `s_cmpk_eq_u32`.
    Unsigned,
    /// A distance in dwords from the next instruction.
    Branch,
    /// The code of `s_endpgm`.
    EndCode,
    /// An offset in scalar memory before gfx9.
    Offset,
    /// An offset in scalar memory from gfx9.
    SignedOffset,
    /// The counters of `s_waitcnt`.
    Waitcnt,
    /// The counters of `s_waitcnt_depctr` and `s_wait_alu`.
    Depctr,
    /// The dependencies of `s_delay_alu`.
    Delay,
    /// Some bits of a hardware register.
    Hwreg,
    /// The message of `s_sendmsg`.
    Message,
    /// Which operands are indexed.
    GprIndex,
    /// The microcode version of `s_version`.
    Version,
    /// Where an export goes.
    ExportTarget,
    /// An attribute times 4, plus a channel.
    Attribute,
    /// The parameter of `v_interp_mov_f32`.
    InterpSlot,
}

/// An operand or a modifier.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    /// A register or a run of them.
    Register {
        /// Which.
        register: Register,
        /// Whether it is read or written.
        access: Access,
        /// What is done to it first.
        modifiers: SourceModifiers,
    },
    /// A constant source.
    Constant {
        /// Its value.
        constant: Constant,
        /// What is done to it first.
        modifiers: SourceModifiers,
    },
    /// An address or a source that is turned off.
    Off,
    /// A number in the instruction's own bits.
    Immediate {
        /// What it means.
        kind: Immediate,
        /// Its value, negative only for a branch or a signed offset.
        value: i64,
    },
    /// A modifier that the text shows.
    Modifier {
        /// Its name in the text. The controls of DPP are `dpp_ctrl`, and `mul` and `div` are `omod`.
        name: &'static str,
        /// The value of its field. A list has its first element in bit 0.
        value: i32,
    },
}

impl Operand {
    fn source(register: Register) -> Self {
        Self::Register { register, access: Access::Read, modifiers: SourceModifiers::default() }
    }
}

impl Instruction {
    /// Its operands and then its modifiers, in the order of its text. Those of both halves of a
    /// dual instruction follow one another, and so do an image's scattered addresses.
    ///
    /// ```
    /// # use gcn_asm::{Isa, Operand};
    /// # let isa = gfx_target::Processor::from_name("gfx942").and_then(Isa::new).unwrap();
    /// let load = isa.parse("global_load_dwordx2 v[4:5], v1, s[2:3] offset:-8")?;
    /// let written = load.operands().find_map(|operand| match operand {
    ///     Operand::Register { register, access, .. } if access.writes() => Some(register),
    ///     _ => None,
    /// });
    /// assert_eq!(written.map(|it| (it.first, it.count)), Some((4, 2)));
    /// assert_eq!(load.operands().last(), Some(Operand::Modifier { name: "offset", value: -8 }));
    /// # Ok::<(), gcn_asm::Error>(())
    /// ```
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        let slots = self.forms().flat_map(|form| form.operands().iter().chain(form.modifiers()));
        slots.flat_map(|slot| {
            let addresses = match slot {
                Slot::Address(address) => address.registers(self),
                _ => None,
            };
            self.operand(slot)
                .into_iter()
                .chain(addresses.into_iter().flatten().map(Operand::source))
        })
    }

    fn operand(&self, slot: &Slot) -> Option<Operand> {
        Some(match *slot {
            Slot::Value(place) => {
                let modifiers = place.modifiers(&self.words);
                match place.value(self) {
                    Value::Register(register) => {
                        Operand::Register { register, access: place.access, modifiers }
                    }
                    Value::Constant(constant) => Operand::Constant { constant, modifiers },
                }
            }
            Slot::Off => Operand::Off,
            Slot::Export(source) => {
                export::source(self, source).map_or(Operand::Off, Operand::source)
            }
            Slot::Immediate(kind, field) => {
                let value = match (kind, self.words.get(field)) {
                    (Immediate::Branch | Immediate::SignedOffset, bits) => {
                        field.signed(bits).into()
                    }
                    (Immediate::Attribute, bits) => named::attribute(field, bits).into(),
                    (_, bits) => bits.into(),
                };
                Operand::Immediate { kind, value }
            }
            _ => {
                let (key, value) = slot.shown(&self.words)?;
                Operand::Modifier { name: key.spelling().0, value }
            }
        })
    }

    /// Which of `vcc`, `exec`, `src_scc` and `m0` it uses whatever its operands are.
    pub fn implicit_registers(&self) -> impl Iterator<Item = (Register, Access)> + use<> {
        use traits::*;
        let all = self.forms().fold(0, |all, form| all | form.traits);
        let lanes = 1 + u8::from(self.isa.is_wave64());
        let uses = [
            (Special::Vcc, lanes, READS_VCC, WRITES_VCC),
            (Special::Exec, lanes, READS_EXEC, WRITES_EXEC),
            (Special::Scc, 1, READS_SCC, WRITES_SCC),
            (Special::M0, 1, READS_M0, WRITES_M0),
        ];
        uses.into_iter().filter_map(move |(special, count, reads, writes)| {
            let access = match (all & reads != 0, all & writes != 0) {
                (true, true) => Access::ReadWrite,
                (true, false) => Access::Read,
                (false, true) => Access::Write,
                (false, false) => return None,
            };
            Some((Register::new(RegisterFile::Special(special), 0, count), access))
        })
    }
}

impl Slot {
    /// The value of a modifier, if the text shows it.
    #[inline(always)]
    pub(crate) fn shown(&self, words: &crate::words::Words) -> Option<(Key, i32)> {
        let (key, value) = self.modifier(words)?;
        let hidden = match (*self, key.spelling().2) {
            (Self::Bits(_, _, default), _) | (_, Presence::Unless(default)) => {
                value == default.into()
            }
            _ => false,
        };
        (!hidden || matches!(self, Self::Offset(crate::form::OffsetKind::Scalar, _)))
            .then_some((key, value))
    }
}
