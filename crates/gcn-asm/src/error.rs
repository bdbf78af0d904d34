//! Why a line is not an instruction.

use core::ops::Range;

/// What is wrong with a line of text, and where in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at column {}", .span.start + 1)]
pub struct Error {
    kind: ErrorKind,
    span: Span,
}

impl Error {
    /// An error about some bytes of the text, for an [`Evaluator`](crate::Evaluator) to return.
    pub fn new(kind: ErrorKind, span: Range<usize>) -> Self {
        Span::from(span).error(kind)
    }

    /// What is wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The bytes of the text that are wrong. It is empty where something is missing.
    pub fn span(&self) -> Range<usize> {
        self.span.range()
    }

    /// The same error in a text that has `offset` more bytes in front.
    pub(crate) fn shifted(self, offset: usize) -> Self {
        Self::new(
            self.kind,
            self.span().start.saturating_add(offset)..self.span().end.saturating_add(offset),
        )
    }
}

/// A range of bytes that can be copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn error(self, kind: ErrorKind) -> Error {
        Error { kind, span: self }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    #[inline]
    fn from(range: Range<usize>) -> Self {
        let clamp = |at: usize| at.min(u32::MAX as usize - 1) as u32;
        Self { start: clamp(range.start), end: clamp(range.end) }
    }
}

/// The reason why a line is not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Something else stands where this should.
    #[error("expected {0}")]
    Expected(&'static str),
    /// No processor has the mnemonic.
    #[error("unknown instruction")]
    UnknownMnemonic,
    /// Another processor or wave size has the mnemonic, or has it with this suffix.
    #[error("this processor does not have this instruction")]
    Unsupported,
    /// An operand is missing.
    #[error("too few operands")]
    TooFewOperands,
    /// An operand is left over.
    #[error("too many operands")]
    TooManyOperands,
    /// The operand is of a kind that cannot stand here.
    #[error("the instruction does not take this kind of operand here")]
    WrongOperand,
    /// The register has another width than the operand.
    #[error("the operand must be {dwords} dwords wide")]
    WrongWidth {
        /// The operand's width.
        dwords: u8,
    },
    /// The processor does not have the register.
    #[error("this processor does not have this register")]
    NoSuchRegister,
    /// A tuple starts at a number that is not a multiple of this.
    #[error("the first register's number must be a multiple of {0}")]
    Misaligned(u8),
    /// A value does not fit its field or its type.
    #[error("the value is out of range")]
    OutOfRange,
    /// A name inside an operand is not one of this processor's.
    #[error("this processor has no {0} of this name")]
    UnknownName(&'static str),
    /// The instruction has no such modifier, or no such source modifier.
    #[error("the instruction does not take this modifier")]
    WrongModifier,
    /// The instruction needs this modifier.
    #[error("the instruction needs `{0}`")]
    MissingModifier(&'static str),
    /// The modifier stands after one that it must precede.
    #[error("this modifier must come before `{0}`")]
    Order(&'static str),
    /// A modifier or a counter is given twice.
    #[error("this is given twice")]
    Duplicate,
    /// Two parts of the text want different values in the same bits.
    #[error("this contradicts another part of the instruction")]
    Conflict,
    /// The constant is not an inline one, and the operand cannot be a literal.
    #[error("the operand cannot be a literal")]
    LiteralNotAllowed,
    /// The instruction has two different literals.
    #[error("an instruction can have only one literal")]
    TooManyLiterals,
    /// The instruction reads more scalar values than the constant bus carries.
    #[error("the constant bus carries only {0} scalar registers or literals")]
    ConstantBus(u8),
    /// The instruction breaks another rule of the hardware.
    #[error("{0}")]
    Restricted(&'static str),
    /// A value that is needed at once is not known yet.
    #[error("the value must be known here")]
    Unresolved,
    /// An [`Evaluator`](crate::Evaluator) refused an expression, for a reason that it keeps.
    #[error("invalid expression")]
    Expression,
}
