//! Inflating a stream, or only its start, with the library that suits its format.

mod encoder;
#[cfg_attr(feature = "c-zstd", path = "zstd_c.rs")]
#[cfg_attr(not(feature = "c-zstd"), path = "zstd_rust.rs")]
mod zstd_codec;

pub use encoder::{Effort, Encoder};
use zlib_rs::{Inflate, InflateFlush, Status};
pub(crate) use zstd_codec::ZstdDecoder;

use crate::buffer::Room;
use crate::payload::max_inflated_size;
use crate::zstd::{self, MAX_BLOCK_SIZE};
use crate::{Buffer, Compression, Error, ErrorKind, Input, Payload};

/// The longest start of a zstd frame that is streamed. Its window fits the decoders' default.
const LONGEST_START: u64 = 32 << 20;

/// Why a decoder stopped.
pub(crate) enum Failure {
    WrongSize,
    Damaged(&'static str),
    OutOfMemory(u64),
}

impl Failure {
    fn at(self, stored: Input<'_>, compression: Compression, declared: u64) -> Error {
        let kind = match self {
            Self::WrongSize => ErrorKind::WrongSize { compression, declared },
            Self::Damaged(cause) => ErrorKind::Damaged { compression, cause },
            Self::OutOfMemory(size) => ErrorKind::OutOfMemory { size },
        };
        stored.error(0, kind)
    }
}

/// The CRC-32 that zip archives use.
pub fn crc32(bytes: &[u8]) -> u32 {
    zlib_rs::crc32::crc32(0, bytes)
}

/// Inflates at least the first `len` bytes of `stream`.
pub(crate) fn inflate<'b>(
    stream: Payload<'_>,
    len: u64,
    buffer: &'b mut Buffer,
) -> Result<Input<'b>, Error> {
    let (stored, size) = (stream.stored(), stream.size());
    let compression = stream.compression().unwrap_or(Compression::Opaque);
    let written = match compression {
        Compression::Deflate | Compression::Zlib => {
            inflate_deflate(stored.bytes(), compression, len, size, &mut buffer.room)
        }
        Compression::Lz4 => inflate_lz4(stored.bytes(), size, &mut buffer.room),
        Compression::Zstd => inflate_zstd(stored, len, size, buffer),
        Compression::Opaque => Err(Failure::Damaged("unknown encoding")),
    };
    match written.map_err(|failure| failure.at(stored, compression, size))? {
        written if written < len => Err(Failure::WrongSize.at(stored, compression, size)),
        written => Ok(Input::from(&*buffer).take(written)),
    }
}

fn reserve(room: &mut Room, size: u64) -> Result<&mut [u8], Failure> {
    room.reserve(size).ok_or(Failure::OutOfMemory(size))
}

fn inflate_lz4(stored: &[u8], size: u64, room: &mut Room) -> Result<u64, Failure> {
    match lz4_flex::block::decompress_into(stored, reserve(room, size)?) {
        Ok(written) => Ok(written as u64),
        Err(lz4_flex::block::DecompressError::OutputTooSmall { .. }) => Err(Failure::WrongSize),
        Err(_) => Err(Failure::Damaged("bad sequence")),
    }
}

fn inflate_deflate(
    stored: &[u8],
    compression: Compression,
    len: u64,
    size: u64,
    room: &mut Room,
) -> Result<u64, Failure> {
    let mut decoder = Inflate::new(compression == Compression::Zlib, 15);
    // One byte more than the whole shows whether the stream ends where it should.
    let output = reserve(room, if len == size { size + 1 } else { len })?;
    fill(&mut decoder, stored, output)?;
    if decoder.total_out() > size { Err(Failure::WrongSize) } else { Ok(decoder.total_out()) }
}

/// Runs `decoder` until `output` is full or the stream ends, and says whether it ended.
fn fill(decoder: &mut Inflate, stored: &[u8], output: &mut [u8]) -> Result<bool, Failure> {
    let start = decoder.total_out();
    // The decoder takes at most 4 GiB in a call.
    loop {
        let before = (decoder.total_in(), decoder.total_out());
        let rest = &mut output[(before.1 - start) as usize..];
        if rest.is_empty() {
            return Ok(false);
        }
        match decoder.decompress(&stored[before.0 as usize..], rest, InflateFlush::NoFlush) {
            Ok(Status::StreamEnd) => return Ok(true),
            Ok(_) if before != (decoder.total_in(), decoder.total_out()) => {}
            Ok(_) => return Err(Failure::Damaged("cut short")),
            Err(error) => {
                return Err(Failure::Damaged(decoder.error_message().unwrap_or(error.as_str())));
            }
        }
    }
}

fn inflate_zstd(
    stored: Input<'_>,
    len: u64,
    size: u64,
    buffer: &mut Buffer,
) -> Result<u64, Failure> {
    // Streaming copies each byte once more, so for the greater part the whole is as cheap.
    if len <= (size / 2).min(LONGEST_START)
        && let Ok(header) = zstd::Header::parse(stored)
    {
        return inflate_zstd_start(&header, len, buffer);
    }
    match buffer.zstd.decode(stored.bytes(), reserve(&mut buffer.room, size)?)? {
        written if written == size => Ok(written),
        _ => Err(Failure::WrongSize),
    }
}

/// Streams the frame's blocks under a header of our own. Given the original, a decoder would
/// allocate its window, which for a bundle is the whole inflated size, to give a few bytes.
fn inflate_zstd_start(
    header: &zstd::Header<'_>,
    len: u64,
    buffer: &mut Buffer,
) -> Result<u64, Failure> {
    let window_log = (len + MAX_BLOCK_SIZE).next_power_of_two().ilog2() as u8;
    let [a, b, c, d] = zstd::MAGIC;
    let small_header = [a, b, c, d, 0, (window_log - 10) << 3];
    buffer.zstd.decode_start(&small_header, header.body().bytes(), reserve(&mut buffer.room, len)?)
}

impl zstd::Header<'_> {
    /// Inflates up to `len` bytes, which tell what the frame holds even if its size is unknown.
    pub fn peek<'b>(&self, len: u16, buffer: &'b mut Buffer) -> Result<Input<'b>, Error> {
        let written = inflate_zstd_start(self, len.into(), buffer)
            .map_err(|failure| failure.at(self.input, Compression::Zstd, len.into()))?;
        Ok(Input::from(&*buffer).take(written))
    }
}

/// The sizes of a stream whose container does not state them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measured {
    /// Its length in the file.
    pub stored: u64,
    /// Its length once inflated.
    pub size: u64,
}

impl Measured {
    /// Measures the zlib stream at the start of `input`, which inflates to at most `limit` bytes.
    pub fn zlib(input: Input<'_>, limit: u64) -> Result<Self, Error> {
        let error = |failure: Failure| failure.at(input, Compression::Zlib, limit);
        let mut decoder = Inflate::new(true, 15);
        let mut discarded = alloc::vec![0; 64 << 10];
        while !fill(&mut decoder, input.bytes(), &mut discarded).map_err(error)? {
            if decoder.total_out() > limit {
                return Err(error(Failure::WrongSize));
            }
            // Refuses a bomb as soon as it shows.
            Payload::compressed(
                input.take(decoder.total_in()),
                Compression::Zlib,
                decoder.total_out(),
            )?;
        }
        Ok(Self { stored: decoder.total_in(), size: decoder.total_out() })
    }

    /// Measures the zstd frame at the start of `input`. One that states no size is inflated.
    pub fn zstd(input: Input<'_>, buffer: &mut Buffer) -> Result<Self, Error> {
        let header = zstd::Header::parse(input)?;
        let frame = header.frame()?;
        let stored = frame.len();
        if let Some(size) = header.content_size() {
            return Ok(Self { stored, size });
        }
        let limit = max_inflated_size(stored);
        let most = header.blocks().count() as u64 * MAX_BLOCK_SIZE;
        let decoded = reserve(&mut buffer.room, most.min(limit))
            .and_then(|output| buffer.zstd.decode(frame.bytes(), output));
        match decoded {
            Ok(size) => Ok(Self { stored, size }),
            Err(Failure::WrongSize) => {
                Err(frame.error(0, ErrorKind::Bomb { stored, size: most, limit }))
            }
            Err(failure) => Err(failure.at(frame, Compression::Zstd, most)),
        }
    }
}
