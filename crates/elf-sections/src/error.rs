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
}
