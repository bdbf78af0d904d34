//! The entries of the code section: directives and instructions.

use crate::raw::{self, InstructionBase};
use crate::section::Frame;
use crate::{CodeOffset, Error, Kind, Opcode, OperandListOffset, Section, Type};

/// One entry of the code section.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    offset: CodeOffset,
    kind: Kind,
    bytes: &'a [u8],
    item: Item<'a>,
}

/// What an entry of the code section says.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Item<'a> {
    /// The `{` before the arguments of a call.
    ArgBlockStart,
    /// The `}` after a call.
    ArgBlockEnd,
    /// A comment.
    Comment(&'a raw::Text),
    /// A promise about the dispatch, such as `requireddim`.
    Control(&'a raw::ControlDirective),
    /// A kernel, function, indirect function or signature: the entry's kind tells which.
    Executable(&'a raw::Executable),
    /// An extension that the module uses.
    Extension(&'a raw::Text),
    /// A fine-grained barrier.
    Fbarrier(&'a raw::Fbarrier),
    /// The target of a branch.
    Label(&'a raw::Text),
    /// A place in the source.
    Loc(&'a raw::Loc),
    /// The name and the settings of the module.
    Module(&'a raw::ModuleDirective),
    /// A note for the finalizer.
    Pragma(&'a raw::Pragma),
    /// A variable or an argument.
    Variable(&'a raw::Variable),
    /// An instruction.
    Instruction(Instruction<'a>),
    /// Space that a tool has blanked out.
    Padding,
    /// A kind that BRIG 1.0 does not have. The entry keeps its number and its bytes.
    Unknown,
}

/// An instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    base: &'a InstructionBase,
    format: Format<'a>,
}

/// The fields that an instruction has besides its opcode, type and operands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each record documents its variant")]
pub enum Format<'a> {
    Address(&'a raw::Segmented),
    Atomic(&'a raw::Atomic),
    /// No more fields.
    Basic,
    Branch(&'a raw::Branch),
    Comparison(&'a raw::Comparison),
    Conversion(&'a raw::Conversion),
    Image(&'a raw::ImageAccess),
    Lane(&'a raw::Lane),
    Memory(&'a raw::Memory),
    MemoryFence(&'a raw::MemoryFence),
    Modified(&'a raw::Modified),
    QueryImage(&'a raw::QueryImage),
    QuerySampler(&'a raw::QuerySampler),
    Queue(&'a raw::Queue),
    Segment(&'a raw::Segmented),
    SegmentConversion(&'a raw::SegmentConversion),
    Signal(&'a raw::Signal),
    SourceType(&'a raw::SourceType),
}

impl<'a> Entry<'a> {
    /// The entry at `at`, which must not reach past `end`.
    #[inline(always)]
    pub(crate) fn read(code: &Section<'a>, at: u32, end: u32) -> Result<Self, Error> {
        let frame = code.frame(at, end)?;
        let item = match Format::read(code, frame)? {
            Some(format) => Item::Instruction(Instruction { base: code.fields(frame, 0)?, format }),
            None => Item::directive(code, frame)?,
        };
        Ok(Self { offset: CodeOffset(at), kind: frame.kind, bytes: frame.bytes, item })
    }

    /// Where it is, which is how operands refer to it.
    #[inline]
    pub fn offset(&self) -> CodeOffset {
        self.offset
    }

    /// Where the entry after it is.
    #[inline]
    pub fn end(&self) -> CodeOffset {
        CodeOffset(self.offset.0 + self.bytes.len() as u32)
    }

    /// Its kind.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// All its bytes.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Its fields.
    #[inline]
    pub fn item(&self) -> Item<'a> {
        self.item
    }
}

impl<'a> Item<'a> {
    #[inline(always)]
    fn directive(code: &Section<'a>, frame: Frame<'a>) -> Result<Self, Error> {
        Ok(match frame.kind {
            Kind::NONE => Self::Padding,
            Kind::ARG_BLOCK_START => Self::ArgBlockStart,
            Kind::ARG_BLOCK_END => Self::ArgBlockEnd,
            Kind::COMMENT => Self::Comment(code.fields(frame, 0)?),
            Kind::CONTROL => Self::Control(code.fields(frame, 0)?),
            Kind::EXTENSION => Self::Extension(code.fields(frame, 0)?),
            Kind::FBARRIER => Self::Fbarrier(code.fields(frame, 0)?),
            Kind::FUNCTION | Kind::INDIRECT_FUNCTION | Kind::KERNEL | Kind::SIGNATURE => {
                Self::Executable(code.fields(frame, 0)?)
            }
            Kind::LABEL => Self::Label(code.fields(frame, 0)?),
            Kind::LOC => Self::Loc(code.fields(frame, 0)?),
            Kind::MODULE => Self::Module(code.fields(frame, 0)?),
            Kind::PRAGMA => Self::Pragma(code.fields(frame, 0)?),
            Kind::VARIABLE => Self::Variable(code.fields(frame, 0)?),
            operand if operand.is_operand() => {
                return Err(code.wrong_kind(frame.at, "a directive or an instruction", operand));
            }
            _ => Self::Unknown,
        })
    }
}

impl<'a> Format<'a> {
    /// The format of `frame`, if it is an instruction.
    #[inline(always)]
    fn read(code: &Section<'a>, frame: Frame<'a>) -> Result<Option<Self>, Error> {
        const BASE: usize = size_of::<InstructionBase>();
        Ok(Some(match frame.kind {
            Kind::INST_ADDR => Self::Address(code.fields(frame, BASE)?),
            Kind::INST_ATOMIC => Self::Atomic(code.fields(frame, BASE)?),
            Kind::INST_BASIC => Self::Basic,
            Kind::INST_BR => Self::Branch(code.fields(frame, BASE)?),
            Kind::INST_CMP => Self::Comparison(code.fields(frame, BASE)?),
            Kind::INST_CVT => Self::Conversion(code.fields(frame, BASE)?),
            Kind::INST_IMAGE => Self::Image(code.fields(frame, BASE)?),
            Kind::INST_LANE => Self::Lane(code.fields(frame, BASE)?),
            Kind::INST_MEM => Self::Memory(code.fields(frame, BASE)?),
            Kind::INST_MEM_FENCE => Self::MemoryFence(code.fields(frame, BASE)?),
            Kind::INST_MOD => Self::Modified(code.fields(frame, BASE)?),
            Kind::INST_QUERY_IMAGE => Self::QueryImage(code.fields(frame, BASE)?),
            Kind::INST_QUERY_SAMPLER => Self::QuerySampler(code.fields(frame, BASE)?),
            Kind::INST_QUEUE => Self::Queue(code.fields(frame, BASE)?),
            Kind::INST_SEG => Self::Segment(code.fields(frame, BASE)?),
            Kind::INST_SEG_CVT => Self::SegmentConversion(code.fields(frame, BASE)?),
            Kind::INST_SIGNAL => Self::Signal(code.fields(frame, BASE)?),
            Kind::INST_SOURCE_TYPE => Self::SourceType(code.fields(frame, BASE)?),
            _ => return Ok(None),
        }))
    }
}

impl<'a> Instruction<'a> {
    /// What it does.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.base.opcode()
    }

    /// The type of its result.
    #[inline]
    pub fn ty(&self) -> Type {
        self.base.ty()
    }

    /// Its operands, the destination first. A call has its outputs, its target, its inputs, and
    /// then its list of functions or its signature.
    #[inline]
    pub fn operands(&self) -> OperandListOffset {
        self.base.operands()
    }

    /// Its other fields.
    #[inline]
    pub fn format(&self) -> Format<'a> {
        self.format
    }
}
