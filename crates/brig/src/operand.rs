//! The entries of the operand section.

use crate::section::Frame;
use crate::{Error, Kind, Section, raw};

/// An operand of an instruction or a directive, or the initial value of a variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each record documents its variant")]
pub enum Operand<'a> {
    Address(&'a raw::Address),
    Align(&'a raw::Align),
    CodeList(&'a raw::CodeList),
    CodeRef(&'a raw::CodeRef),
    ConstantBytes(&'a raw::ConstantBytes),
    ConstantImage(&'a raw::ConstantImage),
    ConstantList(&'a raw::ConstantList),
    ConstantSampler(&'a raw::ConstantSampler),
    Register(&'a raw::Register),
    String(&'a raw::Text),
    Vector(&'a raw::Vector),
    /// The size of a wavefront, which only the finalizer knows.
    Wavesize,
    /// A kind of operand that BRIG 1.0 does not have.
    Unknown(Kind),
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub(crate) fn read(section: &Section<'a>, frame: Frame<'a>) -> Result<Self, Error> {
        Ok(match frame.kind {
            Kind::OPERAND_ADDRESS => Self::Address(section.fields(frame, 0)?),
            Kind::OPERAND_ALIGN => Self::Align(section.fields(frame, 0)?),
            Kind::OPERAND_CODE_LIST => Self::CodeList(section.fields(frame, 0)?),
            Kind::OPERAND_CODE_REF => Self::CodeRef(section.fields(frame, 0)?),
            Kind::OPERAND_CONSTANT_BYTES => Self::ConstantBytes(section.fields(frame, 0)?),
            Kind::OPERAND_CONSTANT_IMAGE => Self::ConstantImage(section.fields(frame, 0)?),
            Kind::OPERAND_CONSTANT_LIST => Self::ConstantList(section.fields(frame, 0)?),
            Kind::OPERAND_CONSTANT_SAMPLER => Self::ConstantSampler(section.fields(frame, 0)?),
            Kind::OPERAND_REGISTER => Self::Register(section.fields(frame, 0)?),
            Kind::OPERAND_STRING => Self::String(section.fields(frame, 0)?),
            Kind::OPERAND_VECTOR => Self::Vector(section.fields(frame, 0)?),
            Kind::OPERAND_WAVESIZE => Self::Wavesize,
            kind if kind.is_operand() => Self::Unknown(kind),
            kind => return Err(section.wrong_kind(frame.at, "an operand", kind)),
        })
    }

    /// The kind of its entry.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Address(_) => Kind::OPERAND_ADDRESS,
            Self::Align(_) => Kind::OPERAND_ALIGN,
            Self::CodeList(_) => Kind::OPERAND_CODE_LIST,
            Self::CodeRef(_) => Kind::OPERAND_CODE_REF,
            Self::ConstantBytes(_) => Kind::OPERAND_CONSTANT_BYTES,
            Self::ConstantImage(_) => Kind::OPERAND_CONSTANT_IMAGE,
            Self::ConstantList(_) => Kind::OPERAND_CONSTANT_LIST,
            Self::ConstantSampler(_) => Kind::OPERAND_CONSTANT_SAMPLER,
            Self::Register(_) => Kind::OPERAND_REGISTER,
            Self::String(_) => Kind::OPERAND_STRING,
            Self::Vector(_) => Kind::OPERAND_VECTOR,
            Self::Wavesize => Kind::OPERAND_WAVESIZE,
            Self::Unknown(kind) => *kind,
        }
    }
}
