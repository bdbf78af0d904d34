use alloc::string::String;
use core::fmt;

/// What is wrong, and in which file and line of the dump, if it is not in the binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    file: Option<String>,
    line: Option<usize>,
    kind: ErrorKind,
}

/// The ways in which a binary or a dump can be wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Program(#[from] patchtoken::Error),
    #[error(transparent)]
    Zebin(#[from] zebin::Error),
    #[error(transparent)]
    Elf(#[from] elf_sections::Error),
    #[error("not an Intel GPU binary: no patch-token program, zebin or archive of them starts it")]
    NotABinary,
    #[error("it cannot be dumped, because {0}")]
    Undumpable(&'static str),
    #[error("no such file, and no sections.txt beside it: the folder is not a dump")]
    NotADump,
    #[error("{0}")]
    Unreadable(String),
    #[error("the file {0} is missing")]
    MissingFile(String),
    #[error("expected {expected}, found {found}")]
    Syntax { expected: String, found: String },
    #[error("{value} is too big for {field}, which has {bits} bits")]
    TooBig { value: String, field: String, bits: usize },
    #[error("a changed symbol cannot be written, because {0}")]
    UnfitSymbol(&'static str),
    #[error("the dump has version {0}, which a newer gpubin wrote")]
    NewerVersion(u64),
    #[error("both this text and the bytes in {0} were changed: delete the one that is not wanted")]
    BothChanged(String),
    #[error(
        "this text differs from the bytes in {0}, and nothing tells which was changed: delete the \
         one that is not wanted"
    )]
    Disagreement(String),
    #[error("cannot assemble: {0}")]
    Isa(String),
}

impl Error {
    /// The file, relative to the dump folder.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    pub(crate) fn in_file(self, file: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    pub(crate) fn in_line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }
}

impl<T: Into<ErrorKind>> From<T> for Error {
    fn from(kind: T) -> Self {
        Self { file: None, line: None, kind: kind.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.kind),
            (Some(file), None) => write!(f, "{file}: {}", self.kind),
            (None, _) => self.kind.fmt(f),
        }
    }
}

impl core::error::Error for Error {}
