use elf_sections::Machine;

use crate::{Compression, EntryKind};

gpubin_bytes::located_error!(
    pub struct Error(ErrorKind),
    Read(gpubin_bytes::Error),
    Elf(elf_sections::Error),
);

/// The ways in which a fatbin or a cubin can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    #[error("the ELF file is for machine {0}, not CUDA,")]
    WrongMachine(Machine),
    #[error(
        "the device code is in another file (the library of this debug file): its section is empty"
    )]
    CodeElsewhere,
    #[error("the image is neither a cubin nor PTX")]
    NotAnImage,
    #[error("an entry of kind {old} cannot hold an image of kind {new}")]
    WrongKind { old: EntryKind, new: EntryKind },
    #[error("an entry with {0} compression cannot be written")]
    WrongCompression(Compression),
}
