use std::fmt::{self, Display};
use std::io;

use gpubin_scan::{Format, Target, Vendor};

/// Why an edit was not made. No output is left behind.
#[derive(Debug)]
pub struct Error {
    place: Option<String>,
    kind: Box<ErrorKind>,
}

/// The ways in which an edit can fail.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Scan(#[from] gpubin_scan::Error),
    #[error(transparent)]
    Read(#[from] gpubin_bytes::Error),
    #[error(transparent)]
    Elf(#[from] elf_sections::Error),
    #[error(transparent)]
    Bundle(#[from] offload_bundle::Error),
    #[error(transparent)]
    Cubin(#[from] cubin::Error),
    #[error(transparent)]
    Zebin(#[from] zebin::Error),
    #[error("this {format} cannot be rewritten: {cause}")]
    Archive { format: &'static str, cause: String },
    #[error("no GPU code found")]
    NoGpuCode,
    #[error("{0}")]
    Unsupported(String),
    #[error("{0} is not a known GPU, and nothing here is built for it")]
    UnknownGpu(Target),
    #[error("that would leave no {} code at all: it is built for {available}", vendor.name().to_uppercase())]
    NothingLeft { vendor: Vendor, available: String },
    #[error("there is no image {id}: the file has {count}, counted from 0")]
    NoSuchImage { id: u64, count: u64 },
    #[error("expected one image, and found {0}")]
    NotOneImage(usize),
    #[error("image {id} is {old}, and cannot be replaced by {new}")]
    OtherFormat { id: u64, old: Format, new: Format },
    #[error("image {id} is for {old}, and the replacement is for another target, {new}")]
    OtherTarget { id: u64, old: String, new: String },
    #[error("the replacement lacks {count} of the kernels of image {id}, such as {name}")]
    MissingKernel { id: u64, name: String, count: usize },
    #[error("{0} and {1} cannot be in one container")]
    Conflict(String, String),
    #[error("the output did not read back as it was written, so it is discarded: {0}")]
    ReadBack(String),
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// Names the file or member, unless the error already does.
    pub(crate) fn at(mut self, place: impl Display) -> Self {
        if !matches!(*self.kind, ErrorKind::Scan(_)) {
            self.place.get_or_insert_with(|| place.to_string());
        }
        self
    }

    pub(crate) fn archive(format: &'static str, cause: impl Display) -> Self {
        ErrorKind::Archive { format, cause: cause.to_string() }.into()
    }

    pub(crate) fn unsupported(why: impl Display) -> Self {
        ErrorKind::Unsupported(why.to_string()).into()
    }

    pub(crate) fn read_back(why: impl Display) -> Self {
        ErrorKind::ReadBack(why.to_string()).into()
    }
}

impl<T: Into<ErrorKind>> From<T> for Error {
    fn from(cause: T) -> Self {
        Self { place: None, kind: Box::new(cause.into()) }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        self.kind.fmt(f)
    }
}

impl std::error::Error for Error {}
