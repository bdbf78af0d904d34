gpubin_bytes::located_error!(pub struct Error(ErrorKind), Read(gpubin_bytes::Error));

/// The ways in which an ELF file can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error("{what} {index} is not among the {count} in the table")]
    NoSuchIndex { what: &'static str, index: u32, count: u32 },
    #[error("{what} overlaps another part of the file, so it cannot be rewritten,")]
    Overlap { what: &'static str },
    #[error("section {index} cannot grow, because loaded addresses follow it,")]
    Loaded { index: u32 },
    #[error("section {index} has no bytes in the file to change")]
    NotStored { index: u32 },
    #[error("section {index} cannot be removed, because section {user} needs it,")]
    StillUsed { index: u32, user: u32 },
    #[error("{value} does not fit a field of this class of ELF file")]
    TooWide { value: u64 },
}
