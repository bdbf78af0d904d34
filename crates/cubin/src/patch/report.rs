//! What a patch did, or why it was refused.

use alloc::vec::Vec;
use core::fmt;

use gpubin_bytes::Pieces;

use super::{MAX_BARRIERS, MAX_REGISTERS};
use crate::{AttributeCode, Error, Sm};

/// The result of [`Cubin::patch`](crate::Cubin::patch).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Patched<'a> {
    /// The new cubin.
    pub bytes: Pieces<'a>,
    /// All that differs from the old one.
    pub changes: Vec<Change>,
}

/// One thing that a patch changed. It prints as a line of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the values before and after")]
pub enum Change {
    /// The code, with its size in bytes.
    Code { old: u64, new: u64 },
    /// The registers for each thread.
    Registers { old: u32, new: u32 },
    /// The limit that the compiler was given, which is raised to the new count.
    RegisterLimit { old: u32, new: u32 },
    /// The registers now leave room for fewer threads in a block than the launch bounds allow.
    LargestBlock { old: u32, new: u32 },
    /// The barriers.
    Barriers { old: u32, new: u32 },
    /// Whether the kernel is marked as reading `blockIdx.z`.
    CtaidZ(bool),
    /// The offsets in an attribute.
    Offsets { attribute: AttributeCode, old: Vec<u32>, new: Vec<u32> },
    /// An attribute whose payload is not known was removed on request.
    AttributeRemoved(AttributeCode),
    /// This many relocations followed their instructions.
    Relocations(usize),
    /// This many functions inside the kernel's section moved or changed their size.
    Callees(usize),
    /// The kernel's entries in `.debug_frame` described the old code, and now cover none.
    FramesVoided,
    /// The line tables described the old code, so the cubin's debug information was removed.
    DebugRemoved,
    /// The Mercury copies of all functions were removed.
    MercuryRemoved,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code { old, new } => write!(f, "code: {old} -> {new} bytes"),
            Self::Registers { old, new } => write!(f, "registers: {old} -> {new}"),
            Self::RegisterLimit { old, new } => write!(f, "register limit: {old} -> {new}"),
            Self::LargestBlock { old, new } => {
                write!(f, "largest block that launches: {old} -> {new} threads")
            }
            Self::Barriers { old, new } => write!(f, "barriers: {old} -> {new}"),
            Self::CtaidZ(is_used) => write!(f, "CTAID.z used: {} -> {is_used}", !is_used),
            Self::Offsets { attribute, old, new } => {
                match *attribute {
                    AttributeCode::EXIT_INSTR_OFFSETS => f.write_str("exit offsets")?,
                    AttributeCode::S2RCTAID_INSTR_OFFSETS => f.write_str("CTAID offsets")?,
                    other => other.fmt(f)?,
                }
                write!(f, ": {} -> {}", list(old), list(new))
            }
            Self::AttributeRemoved(attribute) => write!(f, "attribute {attribute}: removed"),
            Self::Relocations(count) => write!(f, "relocations: {count} moved"),
            Self::Callees(count) => {
                write!(f, "functions inside the kernel: {count} moved or resized")
            }
            Self::FramesVoided => f.write_str("call frame information: voided for this kernel"),
            Self::DebugRemoved => f.write_str("debug information: removed from the cubin"),
            Self::MercuryRemoved => f.write_str("Mercury copies: removed from the cubin"),
        }
    }
}

fn list(offsets: &[u32]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let Some((first, rest)) = offsets.split_first() else { return f.write_str("none") };
        write!(f, "{first:#x}")?;
        rest.iter().try_for_each(|offset| write!(f, ",{offset:#x}"))
    })
}

/// Why a patch was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum PatchError {
    #[error(transparent)]
    File(#[from] Error),
    #[error("the cubin is for {0}, and patching starts at sm_50")]
    TooOld(Sm),
    #[error("no kernel has that name")]
    NoSuchKernel,
    #[error("the kernel has no section of attributes")]
    NoAttributes,
    #[error(
        "the new code has {size} bytes, but this architecture needs a multiple of {multiple}, above 0 and below 4 GiB"
    )]
    CodeSize { size: u64, multiple: u32 },
    #[error("a thread has 1 to {MAX_REGISTERS} registers, not {0}")]
    Registers(u32),
    #[error("a block has at most {MAX_BARRIERS} barriers, not {0}")]
    Barriers(u32),
    #[error("lowering the {what} from {old} to {new} needs new code")]
    Lowered { what: &'static str, old: u32, new: u32 },
    #[error(
        "the kernel requires blocks of {threads} threads, but {registers} registers leave room for {room}"
    )]
    BlockTooLarge { threads: u32, registers: u32, room: u32 },
    #[error("{attribute}: no instruction starts at {offset:#x} in {size:#x} bytes of code")]
    BadOffset { attribute: AttributeCode, offset: u32, size: u64 },
    #[error("{0} would hold more than 65,535 bytes")]
    TooManyOffsets(AttributeCode),
    #[error("the attribute {0} is not a list of offsets")]
    NotOffsets(AttributeCode),
    #[error(
        "COOP_GROUP_MASK_REGIDS names a register for each of the {0} COOP_GROUP_INSTR_OFFSETS, so their number must stay"
    )]
    MaskRegisters(usize),
    #[error(
        "the attribute {attribute} points at {offset:#x}, and the new code does not have that instruction"
    )]
    StaleAttribute { attribute: AttributeCode, offset: u32 },
    #[error(
        "the attribute {attribute} has an unknown layout and may point at {offset:#x}, which has moved"
    )]
    OpaqueAttribute { attribute: AttributeCode, offset: u32 },
    #[error(
        "a relocation needs the instruction at {0:#x}, which the new code does not have unchanged"
    )]
    StaleRelocation(u64),
    #[error(
        "a function inside the kernel starts or ends at {0:#x}, and the new code does not have that place"
    )]
    StaleSymbol(u64),
    #[error("a jump table in a constant bank leads to {0:#x}, which has moved")]
    StaleJumpTable(u32),
    #[error("the cubin has a second copy of the kernel, in Mercury, which would keep the old code")]
    StaleMercury,
    #[error(
        "the linker makes this architecture's code anew from the Mercury copy, so new code must go into the linked cubin"
    )]
    NotLinked,
    #[error("the cubin's sections overlap")]
    Overlap,
}

impl From<elf_sections::Error> for PatchError {
    fn from(error: elf_sections::Error) -> Self {
        Self::File(error.into())
    }
}
