//! The framing of a zstd stream (RFC 8878, section 3.1.1), read without decoding it.

use byteorder::{ByteOrder, LittleEndian};

use crate::{Compression, Error, ErrorKind, Input, UntilError};

/// The first bytes of a frame.
pub const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The most bytes that one block inflates to.
pub(crate) const MAX_BLOCK_SIZE: u64 = 128 << 10;

/// The most that a frame can inflate: a block of four bytes may repeat its last.
pub const MAX_RATIO: u64 = MAX_BLOCK_SIZE / 4;

/// The header of a frame.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub(crate) input: Input<'a>,
    size: u64,
    content_size: Option<u64>,
    has_checksum: bool,
}

impl<'a> Header<'a> {
    /// Reads the header at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let frame = input.into();
        frame.expect_magic(&MAGIC, "a zstd frame")?;
        let descriptor: u8 = *frame.record(4, "zstd frame header")?;
        if descriptor & 0x08 != 0 {
            return Err(damaged(frame.skip(4), "reserved bit set"));
        }
        let single_segment = descriptor & 0x20 != 0;
        let dictionary_width = [0, 1, 2, 4][usize::from(descriptor & 3)];
        let size_width = [u64::from(single_segment), 2, 4, 8][usize::from(descriptor >> 6)];
        let size_at = 5 + u64::from(!single_segment) + dictionary_width;
        let field = frame.slice(size_at, size_width, "zstd frame header")?.bytes();
        let content_size = match field.len() {
            0 => None,
            2 => Some(LittleEndian::read_uint(field, 2) + 256),
            width => Some(LittleEndian::read_uint(field, width)),
        };
        let has_checksum = descriptor & 0x04 != 0;
        Ok(Self { input: frame, size: size_at + size_width, content_size, has_checksum })
    }

    /// The inflated size, if the frame states it.
    pub fn content_size(&self) -> Option<u64> {
        self.content_size
    }

    /// The frame, cut to its length. Finding that visits each block's header.
    pub fn frame(&self) -> Result<Input<'a>, Error> {
        let blocks =
            self.blocks().try_fold(0, |sum, block| block.map(|block| sum + block.len()))?;
        let checksum = if self.has_checksum { 4 } else { 0 };
        self.input.slice(0, self.size + blocks + checksum, "zstd frame")
    }

    /// All that follows the header.
    pub(crate) fn body(&self) -> Input<'a> {
        self.input.skip(self.size)
    }

    /// The blocks, each with its three-byte header.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Result<Input<'a>, Error>> + use<'a> {
        let mut next = Some(self.body());
        UntilError::new(move || {
            let Some(rest) = next else { return Ok(None) };
            let header = LittleEndian::read_u24(rest.slice(0, 3, "zstd block header")?.bytes());
            let (is_last, kind, size) =
                (header & 1 != 0, (header >> 1) & 3, u64::from(header >> 3));
            // No encoder writes an empty block but at the end; a run of zeros would read as many.
            if kind == 3 || size > MAX_BLOCK_SIZE || (size == 0 && !is_last) {
                return Err(damaged(rest, "bad block header"));
            }
            let is_repeated_byte = kind == 1;
            let block = rest.slice(0, 3 + if is_repeated_byte { 1 } else { size }, "zstd block")?;
            next = (!is_last).then(|| rest.skip(block.len()));
            Ok(Some(block))
        })
    }
}

fn damaged(at: Input<'_>, cause: &'static str) -> Error {
    at.error(0, ErrorKind::Damaged { compression: Compression::Zstd, cause })
}
