use core::fmt;

use crate::Compression;

crate::located_error!(pub struct Error(ErrorKind));

/// The ways in which reading or inflating bytes can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ErrorKind {
    #[error("{what} needs {need} bytes but only {have} remain")]
    Truncated { what: &'static str, need: u64, have: u64 },
    #[error("{what} starts {by} bytes past the end of the data, which lies")]
    PastEnd { what: &'static str, by: u64 },
    #[error("{what} has no terminating NUL")]
    Unterminated { what: &'static str },
    #[error("wrong magic for {what}: found {found}")]
    WrongMagic { what: &'static str, found: Magic },
    #[error("{what} cannot be {value}")]
    Invalid { what: &'static str, value: u64 },
    #[error("{what} {value} is not supported")]
    Unsupported { what: &'static str, value: u64 },
    #[error("{what} is {value}, over the limit of {limit},")]
    OverLimit { what: &'static str, value: u64, limit: u64 },
    #[error("{what} is not {expected}")]
    WrongType { what: &'static str, expected: &'static str },
    #[error("{what} is missing")]
    Missing { what: &'static str },
    #[error(
        "{stored} bytes would inflate to {size}, over the limit of {limit} for decompression bombs,"
    )]
    Bomb { stored: u64, size: u64, limit: u64 },
    #[error("damaged {compression} stream ({cause})")]
    Damaged { compression: Compression, cause: &'static str },
    #[error("{compression} stream does not inflate to its declared size of {declared} bytes")]
    WrongSize { compression: Compression, declared: u64 },
    #[error("not enough memory for {size} inflated bytes")]
    OutOfMemory { size: u64 },
    #[error("cannot compress as {compression} ({cause})")]
    NotCompressed { compression: Compression, cause: &'static str },
}

/// The first bytes of something that was not recognised. It prints in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Magic {
    bytes: [u8; 8],
    len: u8,
}

impl Magic {
    /// Takes up to eight bytes from the start of `data`.
    pub fn of(data: &[u8]) -> Self {
        let mut bytes = [0; 8];
        let len = data.len().min(bytes.len());
        bytes[..len].copy_from_slice(&data[..len]);
        Self { bytes, len: len as u8 }
    }
}

impl fmt::Display for Magic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.bytes[..self.len.into()].split_first() else {
            return f.write_str("no bytes");
        };
        write!(f, "{first:02x}")?;
        rest.iter().try_for_each(|byte| write!(f, " {byte:02x}"))
    }
}
