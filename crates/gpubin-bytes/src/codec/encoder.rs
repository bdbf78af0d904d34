//! Compressing, with the library that suits the format.

use alloc::vec::Vec;
use core::fmt;

use super::zstd_codec::ZstdEncoder;
use crate::{Compression, Error, ErrorKind};

/// How hard an [`Encoder`] tries. LZ4, and zstd without `c-zstd`, have only one level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// As Clang does: level 3 of zstd, with matches across the whole input, and level 6 of zlib.
    #[default]
    Default,
    /// Level 9 of both.
    Better,
    /// Level 19 of zstd, which is a hundred times slower than the default, and level 9 of zlib.
    Best,
}

/// Compresses payloads. Reuse one for many.
///
/// ```
/// use gpubin_bytes::{Buffer, Compression, Encoder, Input, Payload};
///
/// let stream = Encoder::new().compress(Compression::Zstd, &[7; 1000])?;
/// let payload = Payload::compressed(Input::new(&stream), Compression::Zstd, 1000)?;
/// assert_eq!(payload.bytes(&mut Buffer::new())?.bytes(), [7; 1000]);
/// # Ok::<(), gpubin_bytes::Error>(())
/// ```
#[derive(Default)]
pub struct Encoder {
    effort: Effort,
    zstd: ZstdEncoder,
}

impl Encoder {
    /// An encoder with the default effort. It allocates when it is first used.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same encoder with another effort.
    pub fn with_effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// One stream that inflates to `bytes`. It fails for [`Compression::Opaque`].
    pub fn compress(&mut self, compression: Compression, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        let stream = match compression {
            Compression::Deflate => self.deflate(bytes, -15),
            Compression::Zlib => self.deflate(bytes, 15),
            Compression::Lz4 => {
                into_room(lz4_flex::block::get_maximum_output_size(bytes.len()), |room| {
                    lz4_flex::block::compress_into(bytes, room).or(Err("too long"))
                })
            }
            Compression::Zstd => self.zstd.encode(bytes, self.effort),
            Compression::Opaque => Err("unknown encoding"),
        };
        stream.map_err(|cause| Error::new(0, ErrorKind::NotCompressed { compression, cause }))
    }

    fn deflate(&self, bytes: &[u8], window_bits: i32) -> Result<Vec<u8>, &'static str> {
        let level = if self.effort == Effort::Default { 6 } else { 9 };
        let config = zlib_rs::DeflateConfig { level, window_bits, ..Default::default() };
        into_room(zlib_rs::compress_bound(bytes.len()), |room| {
            match zlib_rs::compress_slice(room, bytes, config) {
                (stream, zlib_rs::ReturnCode::Ok) => Ok(stream.len()),
                _ => Err("not enough memory"),
            }
        })
    }
}

/// What `encode` writes into room for the worst case. Pages that it leaves alone cost nothing.
pub(super) fn into_room(
    most: usize,
    encode: impl FnOnce(&mut [u8]) -> Result<usize, &'static str>,
) -> Result<Vec<u8>, &'static str> {
    let mut room =
        <u8 as zerocopy::FromZeros>::new_vec_zeroed(most).or(Err("not enough memory"))?;
    let written = encode(&mut room)?;
    room.truncate(written);
    room.shrink_to_fit();
    Ok(room)
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Encoder({:?})", self.effort)
    }
}
