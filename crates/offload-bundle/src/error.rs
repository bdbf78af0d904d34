gpubin_bytes::located_error!(
    pub struct Error(ErrorKind),
    Read(gpubin_bytes::Error),
    Elf(elf_sections::Error),
);

/// The ways in which a bundle, an offload binary or a kpack archive can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    #[error("bundle entry {index} overlaps entry {other}")]
    OverlapsEntry { index: u32, other: u32 },
    #[error("bundle entry {index} overlaps the bundle's table")]
    OverlapsTable { index: u32 },
    #[error("the inflated bytes do not match the hash of the compressed bundle")]
    WrongHash,
    #[error(
        "the device code is in another file (a kpack archive, or the library of this debug file): its section is empty"
    )]
    CodeElsewhere,
    #[error("a bundle cannot be compressed as {0}")]
    WrongCompression(gpubin_bytes::Compression),
}
