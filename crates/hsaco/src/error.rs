use elf_sections::Machine;

gpubin_bytes::located_error!(
    pub struct Error(ErrorKind),
    Read(gpubin_bytes::Error),
    Elf(elf_sections::Error),
);

/// The ways in which a code object can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    #[error("the ELF file is for machine {0}, not AMDGPU,")]
    WrongMachine(Machine),
    #[error("the metadata is not well-formed YAML")]
    BadYaml,
}
