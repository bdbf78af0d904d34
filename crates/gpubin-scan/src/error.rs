use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;

use gpubin_bytes::Magic;

use crate::{Image, Place};

gpubin_bytes::located_error!(
    pub(crate) struct Fault(ErrorKind),
    Read(gpubin_bytes::Error),
    Elf(elf_sections::Error),
    Bundle(offload_bundle::Error),
    CodeObject(hsaco::Error),
    Cubin(cubin::Error),
    Patchtoken(patchtoken::Error),
    Zebin(zebin::Error),
    Brig(brig::Error),
);

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Read(gpubin_bytes::ErrorKind),
    #[error(transparent)]
    Elf(elf_sections::ErrorKind),
    #[error(transparent)]
    Bundle(offload_bundle::ErrorKind),
    #[error(transparent)]
    CodeObject(hsaco::ErrorKind),
    #[error(transparent)]
    Cubin(cubin::ErrorKind),
    #[error(transparent)]
    Patchtoken(patchtoken::ErrorKind),
    #[error(transparent)]
    Zebin(zebin::ErrorKind),
    #[error(transparent)]
    Brig(brig::ErrorKind),
    #[error("damaged {format} ({cause})")]
    Host { format: &'static str, cause: String },
    #[cfg(feature = "paths")]
    #[error("{message}")]
    Io { kind: std::io::ErrorKind, message: String },
    #[error("bad code-object URI: {0}")]
    BadUri(&'static str),
    #[error("the file is empty: no magic")]
    Empty,
    #[error("a Git LFS pointer and not the file itself (run `git lfs pull`): found its text")]
    GitLfsPointer,
    #[error("not a library, archive or GPU binary of a known format: found the magic {0}")]
    UnknownFormat(Magic),
    #[error("the image is stored in an encoding that is not public")]
    OpaqueImage,
    #[error("the disassembler does not know the instruction set of this processor")]
    UnknownInstructionSet,
    #[error("{0} overlap: together they are larger than the file, which ends")]
    Overlap(&'static str),
    #[error("the device code is in kpack archives, as `{name}`: look in {paths}")]
    CodeInKpack { name: String, paths: String },
    #[error("the device code is in another file: {0}")]
    CodeElsewhere(&'static str),
}

/// Why a part of a walk could not be read: the file, the place in it, and the cause.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Inner>);

#[derive(Clone, PartialEq, Eq)]
struct Inner {
    place: Arc<Place>,
    image: Option<Image>,
    offset: Option<u64>,
    kind: ErrorKind,
}

impl Error {
    pub(crate) fn new(place: Arc<Place>, kind: ErrorKind) -> Self {
        Self(Box::new(Inner { place, image: None, offset: None, kind }))
    }

    pub(crate) fn at(place: Arc<Place>, fault: impl Into<Fault>) -> Self {
        let fault = fault.into();
        let (offset, kind) = (Some(fault.offset()), fault.kind().clone());
        Self(Box::new(Inner { place, image: None, offset, kind }))
    }

    pub(crate) fn about(mut self, image: &Image) -> Self {
        self.0.image = Some(image.clone());
        self
    }

    /// The file, member and section.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// The image that could not be read, if it came to that.
    pub fn image(&self) -> Option<&Image> {
        self.0.image.as_ref()
    }

    /// Where the fault lies: in the file or, if [`Place::stream`] is set, in inflated data.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Whether nothing is damaged, and this only says that the code lives in another file.
    pub fn is_notice(&self) -> bool {
        matches!(self.0.kind, ErrorKind::CodeInKpack { .. } | ErrorKind::CodeElsewhere(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inner { place, image, offset, kind } = &*self.0;
        write!(f, "{place}: ")?;
        if let Some(image) = image {
            write!(f, "image {}", image.id)?;
            image.target.iter().try_for_each(|target| write!(f, " ({target})"))?;
            image.offset.iter().try_for_each(|offset| write!(f, " at offset {offset:#x}"))?;
            f.write_str(": ")?;
        }
        write!(f, "{kind}")?;
        if let Some(offset) = offset {
            write!(f, " at offset {offset:#x}")?;
            place
                .stream
                .iter()
                .try_for_each(|at| write!(f, " of the data inflated from {at:#x}"))?;
        }
        Ok(())
    }
}

/// This is what `unwrap`, and `?` in `main`, show to a person.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&alloc::format!("{self}")).finish()
    }
}

impl core::error::Error for Error {}
