use core::fmt;
use core::ops::Range;

#[cfg(feature = "alloc")]
use crate::Buffer;
use crate::{Error, ErrorKind, Input, limits, zstd};

/// How a payload's bytes are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Compression {
    /// Raw deflate, as in a zip archive.
    Deflate,
    /// One LZ4 block, with no frame.
    Lz4,
    /// Deflate with the header and checksum of RFC 1950.
    Zlib,
    /// One zstd frame.
    Zstd,
    /// An encoding that is not public. The payload gives its stored bytes.
    Opaque,
}

impl Compression {
    /// The name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Lz4 => "lz4",
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
            Self::Opaque => "opaque",
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The contents of an entry, which may still be compressed.
///
/// Several entries can share one stream; each is then a [part](Self::part) of it.
#[derive(Clone, Copy, Debug)]
pub struct Payload<'a> {
    stored: Input<'a>,
    compression: Option<Compression>,
    stream_size: u64,
    start: u64,
    size: u64,
}

impl<'a> Payload<'a> {
    /// Bytes that are stored as they are.
    pub fn raw(stored: Input<'a>) -> Self {
        Self { stored, compression: None, stream_size: stored.len(), start: 0, size: stored.len() }
    }

    /// A stream that is declared to inflate to `size` bytes.
    ///
    /// # Errors
    ///
    /// If `size` is past the [`limits`], or cannot be the size of this stream.
    pub fn compressed(
        stored: Input<'a>,
        compression: Compression,
        size: u64,
    ) -> Result<Self, Error> {
        let possible = match compression {
            Compression::Opaque => {
                return Ok(Self { compression: Some(compression), ..Self::raw(stored) });
            }
            // The best that each format can do with one byte.
            Compression::Deflate | Compression::Zlib => size / 1032 <= stored.len(),
            Compression::Lz4 => size / 255 <= stored.len(),
            Compression::Zstd => {
                zstd::Header::parse(stored)?.content_size().is_none_or(|framed| framed == size)
            }
        };
        let limit = max_inflated_size(stored.len());
        if size > limit {
            return Err(stored.error(0, ErrorKind::Bomb { stored: stored.len(), size, limit }));
        }
        if !possible {
            return Err(stored.error(0, ErrorKind::WrongSize { compression, declared: size }));
        }
        Ok(Self { stored, compression: Some(compression), stream_size: size, start: 0, size })
    }

    /// The `size` bytes from `at` of the inflated payload.
    pub fn part(self, at: u64, size: u64, what: &'static str) -> Result<Self, Error> {
        if self.compression.is_none() {
            return Ok(Self::raw(self.stored.slice(at, size, what)?));
        }
        if at > self.size || size > self.size - at {
            let have = self.size.saturating_sub(at);
            return Err(self.stored.error(0, ErrorKind::Truncated { what, need: size, have }));
        }
        Ok(Self { start: self.start + at, size, ..self })
    }

    /// The whole stream that this payload is a part of.
    pub fn stream(self) -> Self {
        Self { start: 0, size: self.stream_size, ..self }
    }

    /// Where this payload lies in its inflated stream.
    pub fn range(self) -> Range<u64> {
        self.start..self.start + self.size
    }

    /// The stream's bytes as they are in the file.
    pub fn stored(self) -> Input<'a> {
        self.stored
    }

    /// How the stream is compressed, if it is.
    pub fn compression(self) -> Option<Compression> {
        self.compression
    }

    /// The size once inflated.
    pub fn size(self) -> u64 {
        self.size
    }

    /// The bytes, if they need no inflating.
    pub fn as_raw(self) -> Option<Input<'a>> {
        matches!(self.compression, None | Some(Compression::Opaque))
            .then(|| self.stored.skip(self.start).take(self.size))
    }

    /// The bytes: borrowed from the input, or inflated into `buffer`.
    #[cfg(feature = "alloc")]
    pub fn bytes<'b>(self, buffer: &'b mut Buffer) -> Result<Input<'b>, Error>
    where
        'a: 'b,
    {
        self.prefix(self.size, buffer)
    }

    /// The first `len` bytes, or all if there are fewer. Little more than those is inflated.
    #[cfg(feature = "alloc")]
    pub fn prefix<'b>(self, len: u64, buffer: &'b mut Buffer) -> Result<Input<'b>, Error>
    where
        'a: 'b,
    {
        let len = len.min(self.size);
        let bytes = match self.as_raw() {
            Some(raw) => raw,
            None => {
                crate::codec::inflate(self.stream(), self.start + len, buffer)?.skip(self.start)
            }
        };
        Ok(bytes.take(len))
    }
}

/// The most that a stream of `stored` bytes may inflate to.
pub(crate) fn max_inflated_size(stored: u64) -> u64 {
    stored
        .saturating_mul(limits::MAX_RATIO)
        .clamp(limits::ANY_RATIO_SIZE, limits::MAX_INFLATED_SIZE)
}
