gpubin_bytes::located_error!(
    pub struct Error(ErrorKind),
    Read(gpubin_bytes::Error),
    Elf(elf_sections::Error),
);

/// The ways in which a zebin or an archive can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    #[error("the ELF file is not a zebin: it has neither .ze_info nor notes for an Intel GPU")]
    NotAZebin,
    #[error(".ze_info is not valid YAML")]
    BadYaml,
    #[error("`{key}` in .ze_info is not {expected}")]
    BadValue { key: &'static str, expected: &'static str },
    #[error("the kernel that .ze_info names has no code")]
    NoCode,
    #[error(".ze_info names a kernel twice")]
    KernelNamedTwice,
    #[error("damaged header of an archive's member")]
    BadMemberHeader,
    #[error(
        "a member's name must have 1 to 15 bytes and no slash, and its size 10 digits at most,"
    )]
    UnfitMember,
}
