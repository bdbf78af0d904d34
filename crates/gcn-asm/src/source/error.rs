use alloc::string::{String, ToString};

/// Why a code object cannot be turned into source that is safe to edit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum SourceError {
    #[error(transparent)]
    Object(#[from] hsaco::Error),
    #[error("the instruction set of the processor with the number {0:#04x} is not known")]
    UnknownProcessor(u8),
    #[error("only a linked code object of version 4 or later has a source form")]
    Unsupported,
    #[error("a relocatable object has no source form: link it first, with `ld.lld -shared`")]
    Relocatable,
    #[error("the section `{name}` {why}")]
    Section { name: String, why: &'static str },
    #[error("the symbol `{name}` {why}")]
    Symbol { name: String, why: &'static str },
    #[error("the relocation at address {0:#x} has no source form")]
    Relocation(u64),
    #[error("the program counter is read at address {0:#x} for a use that cannot be followed")]
    ProgramCounter(u64),
    #[error(
        "the jump at address {0:#x} goes to a computed address, which would not follow an edit"
    )]
    ComputedJump(u64),
    #[error(
        "address {from:#x} refers to {to:#x}, which is outside the code and data that it can name"
    )]
    Target { from: u64, to: u64 },
    #[error("something refers to address {0:#x}, which is inside an instruction or padding")]
    InsideInstruction(u64),
    #[error("the call at address {0:#x} has a misaligned register, which text cannot show")]
    Misaligned(u64),
}

impl SourceError {
    pub(super) fn section(name: &[u8], why: &'static str) -> Self {
        Self::Section { name: shown(name), why }
    }

    pub(super) fn symbol(name: &[u8], why: &'static str) -> Self {
        Self::Symbol { name: shown(name), why }
    }
}

fn shown(name: &[u8]) -> String {
    name[..name.len().min(200)].escape_ascii().to_string()
}

impl From<elf_sections::Error> for SourceError {
    fn from(error: elf_sections::Error) -> Self {
        Self::Object(error.into())
    }
}
