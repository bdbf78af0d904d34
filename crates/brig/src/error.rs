use core::fmt;

use crate::{CodeOffset, Kind};

gpubin_bytes::located_error!(pub struct Error(ErrorKind), Elf(elf_sections::Error));

/// The ways in which a module can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The ELF file around the module is damaged.
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    /// The ELF file lacks a section that a module needs.
    #[error("the section {0} is missing from the ELF file")]
    NoSection(&'static str),
    /// The module itself is damaged.
    #[error("{part}+{at:#x}: {problem}")]
    Module {
        /// The section, or the header.
        part: Part,
        /// The offset from the start of that part, as `HSAILasm -decode` counts it.
        at: u64,
        /// What is wrong there.
        problem: Problem,
    },
}

/// A part of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The module header, and the index of sections.
    Header,
    /// `hsa_data`: strings, constants and lists.
    Data,
    /// `hsa_code`: directives and instructions.
    Code,
    /// `hsa_operand`.
    Operand,
    /// A further section, by its index.
    Extra(u32),
}

impl Part {
    /// The name that a standard section has.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Header => "module header",
            Self::Data => "hsa_data",
            Self::Code => "hsa_code",
            Self::Operand => "hsa_operand",
            Self::Extra(_) => "section",
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Extra(index) => write!(f, "{} {index}", self.name()),
            _ => f.write_str(self.name()),
        }
    }
}

/// What is wrong at one place of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Problem {
    #[error(transparent)]
    Read(#[from] gpubin_bytes::ErrorKind),
    #[error("BRIG version {major}.{minor} is not supported, only 1.0,")]
    Version { major: u32, minor: u32 },
    #[error("the section has another name")]
    SectionName,
    #[error("a reference is not a multiple of 4")]
    Misaligned,
    #[error("a reference points into the section's header")]
    IntoHeader,
    #[error("expected {expected} but found an entry of kind {found}")]
    WrongKind { expected: &'static str, found: Kind },
    #[error("{what} is {target:#x}, which does not lie ahead within the section,")]
    BadLink { what: &'static str, target: u32 },
    #[error("an entry of kind {kind} cannot stand {place}")]
    Misplaced { kind: Kind, place: &'static str },
    #[error("a name that was defined at hsa_code+{:#x} is defined twice", first.0)]
    DefinedTwice { first: CodeOffset },
    #[error("lists of constants form a cycle, or nest deeper than {limit},")]
    TooDeep { limit: u64 },
    #[error("the variable does not fit in a 64-bit address space")]
    Overflow,
    #[error("the initialiser does not have the variable's size of {size} bytes")]
    InitialiserSize { size: u64 },
    #[error("shared entries expand to more than the limit of {limit} bytes of {what}")]
    Expands { what: &'static str, limit: u64 },
}

impl Problem {
    pub(crate) fn invalid(what: &'static str, value: impl Into<u64>) -> Self {
        gpubin_bytes::ErrorKind::Invalid { what, value: value.into() }.into()
    }

    pub(crate) fn missing(what: &'static str) -> Self {
        gpubin_bytes::ErrorKind::Missing { what }.into()
    }

    pub(crate) fn over_limit(what: &'static str, value: u64, limit: u64) -> Self {
        gpubin_bytes::ErrorKind::OverLimit { what, value, limit }.into()
    }
}
