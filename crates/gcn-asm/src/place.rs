//! An operand that holds a register or a constant: where its bits are, and what they may be.

use crate::constant::{Constant, Type};
use crate::isa::Generation;
use crate::key::Key;
use crate::operand::{Access, SourceModifiers};
use crate::register::{Code, Half, LITERAL32, LITERAL64, Register, RegisterFile};
use crate::words::{Field, NONE, Words};
use crate::{Instruction, image};

/// The kinds of value that an operand takes.
pub(crate) mod accepts {
    pub(crate) const VGPR: u16 = 1 << 0;
    pub(crate) const AGPR: u16 = 1 << 1;
    /// Vector tuples start at an even number.
    pub(crate) const EVEN: u16 = 1 << 2;
    /// VGPRs end at 127, because the top bit picks a half.
    pub(crate) const LOW: u16 = 1 << 3;
    /// SGPRs and trap registers.
    pub(crate) const SGPR: u16 = 1 << 4;
    /// `vcc` and the other named pairs, or their halves.
    pub(crate) const PAIRS: u16 = 1 << 5;
    pub(crate) const M0: u16 = 1 << 6;
    pub(crate) const EXEC: u16 = 1 << 7;
    pub(crate) const EXEC_HI: u16 = 1 << 8;
    pub(crate) const NULL: u16 = 1 << 9;
    /// `src_scc` and its kin.
    pub(crate) const STATUS: u16 = 1 << 10;
    /// `src_shared_base` and its kin.
    pub(crate) const APERTURE: u16 = 1 << 11;
    pub(crate) const SCRATCH_BASE: u16 = 1 << 12;
    pub(crate) const LDS_DIRECT: u16 = 1 << 13;
    pub(crate) const INLINE: u16 = 1 << 14;
    pub(crate) const LITERAL: u16 = 1 << 15;

    pub(crate) const SCALAR64: u16 = SGPR | PAIRS | EXEC | NULL;
    pub(crate) const SCALAR32: u16 = SCALAR64 | M0 | EXEC_HI;
    pub(crate) const HARDWARE: u16 = STATUS | APERTURE | SCRATCH_BASE;
}

/// The codes of the first VGPR and the first AGPR.
pub(crate) const V0: u32 = 256;
pub(crate) const A0: u32 = 512;
pub(crate) const VCC: u32 = 106;
/// The lowest bit of the first result of a dual instruction.
pub(crate) const FIRST_RESULT: u8 = 56;

/// What the `select` bit of a [`Place`] does, or what else bends its code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Twist {
    None,
    /// It turns a VGPR into an AGPR.
    Accumulator,
    /// It turns a VGPR into a scalar or a constant.
    SdwaSource,
    /// Without it the operand is `vcc`.
    SdwaResult,
    /// The lowest bit is the opposite of the first result's.
    SecondResult,
    /// The whole operand is in AGPRs.
    OnlyAccumulator,
}

/// The operand's code is `base + (field << shift)`, then twisted.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) field: Field,
    pub(crate) shift: u8,
    pub(crate) base: u16,
    pub(crate) twist: Twist,
    pub(crate) select: u8,
    pub(crate) dwords: u8,
    /// The modifier that decides its width, in place of `dwords`.
    pub(crate) sized_by: Option<Key>,
    pub(crate) accepts: u16,
    pub(crate) kind: Type,
    pub(crate) access: Access,
    /// The bit that picks the high half.
    pub(crate) half: u8,
    pub(crate) neg: u8,
    pub(crate) abs: u8,
    pub(crate) sext: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Register(Register),
    Constant(Constant),
}

impl Place {
    /// Whether it has no bits, as the `vcc` of a short comparison has none.
    pub(crate) fn is_implied(&self) -> bool {
        self.field.1 == 0 && self.accepts != accepts::LITERAL
    }

    #[inline(always)]
    pub(crate) fn code(&self, words: &Words) -> u32 {
        let code = u32::from(self.base) + (words.get(self.field) << self.shift);
        if self.twist == Twist::None {
            return code;
        }
        match (self.twist, words.bit(self.select)) {
            (Twist::Accumulator, true) | (Twist::OnlyAccumulator, _) if code >= V0 => {
                code + (A0 - V0)
            }
            (Twist::SdwaSource, true) => code - V0,
            (Twist::SdwaResult, false) => VCC,
            (Twist::SecondResult, false) => code + 1,
            _ => code,
        }
    }

    /// Its width in this instruction.
    #[inline(always)]
    pub(crate) fn dwords(&self, instruction: &Instruction) -> u8 {
        self.sized_by.map_or(self.dwords, |key| self.modified_dwords(key, instruction))
    }

    fn modified_dwords(&self, key: Key, instruction: &Instruction) -> u8 {
        if key == Key::Dmask {
            return image::data_dwords(instruction);
        }
        let bits = match instruction.modifier(key) {
            2 | 3 => 6,
            4 => 4,
            _ => 8,
        };
        self.dwords * bits / 8
    }

    /// Whether the code names something that the operand can be.
    #[inline(always)]
    pub(crate) fn holds(&self, code: u32, dwords: u8, generation: Generation) -> bool {
        if code >= V0 {
            return code % 256 + u32::from(dwords) <= 256 || generation == Generation::Gfx125;
        }
        let facts = Code::of(generation, code);
        facts.kind & self.accepts != 0 && dwords <= facts.room
    }

    #[inline(always)]
    pub(crate) fn value(&self, instruction: &Instruction) -> Value {
        let (code, count) = (self.code(&instruction.words), self.dwords(instruction));
        if code >= V0 {
            let file = if code >= A0 { RegisterFile::Accumulator } else { RegisterFile::Vector };
            let mut register = Register::new(file, code as u16 % 256, count);
            if self.half != NONE {
                register.half =
                    Some(if instruction.words.bit(self.half) { Half::High } else { Half::Low });
                register.first %= if self.accepts & accepts::LOW == 0 { 256 } else { 128 };
            }
            return Value::Register(register);
        }
        let facts = Code::of(instruction.isa.generation, code);
        match facts.kind {
            accepts::INLINE => Value::Constant(Constant::inline(code)),
            accepts::LITERAL => {
                Value::Constant(instruction.literal_constant(self.is_wide_literal(code)))
            }
            _ => {
                let first = u16::from(facts.index) & !(Register::scalar_alignment(count) - 1);
                Value::Register(Register::new(facts.file, first, count))
            }
        }
    }

    /// Whether a literal with this code has two words.
    #[inline]
    pub(crate) fn is_wide_literal(&self, code: u32) -> bool {
        code == LITERAL64 || (self.field.1 == 0 && self.kind == Type::F64)
    }

    #[inline(always)]
    pub(crate) fn modifiers(&self, words: &Words) -> SourceModifiers {
        SourceModifiers {
            neg: words.bit(self.neg),
            abs: words.bit(self.abs),
            sext: words.bit(self.sext),
        }
    }
}

/// The words in which the tables describe a [`Place`].
pub(crate) mod describe {
    use super::*;

    /// A scalar register, or a constant if the field has 8 bits. A field of fewer than 7 bits
    /// lacks the low ones.
    pub(crate) const fn scalar(field: Field, dwords: u8, accepts: u16) -> Place {
        let only_agpr = accepts & (accepts::AGPR | accepts::VGPR) == accepts::AGPR;
        Place {
            field,
            shift: 7u8.saturating_sub(field.1),
            base: 0,
            twist: if only_agpr { Twist::OnlyAccumulator } else { Twist::None },
            select: NONE,
            dwords,
            sized_by: None,
            accepts,
            kind: Type::I32,
            access: Access::Read,
            half: NONE,
            neg: NONE,
            abs: NONE,
            sext: NONE,
        }
    }

    /// Nine bits, which can name anything.
    pub(crate) use scalar as source;

    pub(crate) const fn vector(field: Field, dwords: u8, accepts: u16) -> Place {
        Place { base: V0 as u16, ..scalar(field, dwords, accepts) }
    }

    pub(crate) const fn sdwa_source(field: Field, dwords: u8, accepts: u16) -> Place {
        Place { twist: Twist::SdwaSource, ..vector(field, dwords, accepts) }
    }

    pub(crate) const fn sdwa_result(field: Field, dwords: u8, accepts: u16) -> Place {
        Place { twist: Twist::SdwaResult, ..scalar(field, dwords, accepts) }
    }

    pub(crate) const fn second_result(field: Field, dwords: u8, accepts: u16) -> Place {
        Place {
            twist: Twist::SecondResult,
            select: FIRST_RESULT,
            shift: 1,
            ..vector(field, dwords, accepts)
        }
    }

    pub(crate) const fn implied(code: u16, dwords: u8, accepts: u16) -> Place {
        Place { base: code, ..scalar(Field(0, 0), dwords, accepts) }
    }

    /// The literal that always follows `v_fmaak_f32` and its kin.
    pub(crate) const fn constant(kind: Type) -> Place {
        implied(LITERAL32 as u16, 1, accepts::LITERAL).of(kind)
    }

    impl Place {
        pub(crate) const fn of(self, kind: Type) -> Self {
            Self { kind, ..self }
        }

        pub(crate) const fn select(self, select: u8) -> Self {
            let twist =
                if matches!(self.twist, Twist::None) { Twist::Accumulator } else { self.twist };
            Self { select, twist, ..self }
        }

        pub(crate) const fn half(self, half: u8) -> Self {
            Self { half, ..self }
        }

        pub(crate) const fn neg(self, neg: u8) -> Self {
            Self { neg, ..self }
        }

        pub(crate) const fn abs(self, abs: u8) -> Self {
            Self { abs, ..self }
        }

        pub(crate) const fn sext(self, sext: u8) -> Self {
            Self { sext, ..self }
        }

        pub(crate) const fn sized_by(self, key: Key) -> Self {
            Self { sized_by: Some(key), ..self }
        }

        pub(crate) const fn written(self) -> Self {
            Self { access: Access::Write, ..self }
        }

        pub(crate) const fn updated(self) -> Self {
            Self { access: Access::ReadWrite, ..self }
        }
    }
}
