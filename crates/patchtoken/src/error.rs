gpubin_bytes::located_error!(
    pub struct Error(ErrorKind),
    Read(gpubin_bytes::Error),
    Elf(elf_sections::Error),
);

/// The ways in which a program or its wrapper can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    #[error("the ELF file is not a wrapper of Intel's OpenCL compiler")]
    NotAWrapper,
    #[error("the token has no field of that name that can hold {value}")]
    UnfitField { value: u64 },
    #[error(
        "the kernel's bytes give the checksum {computed:#010x}, not the stored {stored:#010x},"
    )]
    WrongChecksum { stored: u32, computed: u32 },
}
