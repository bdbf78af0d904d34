//! zstd in pure Rust.

use alloc::boxed::Box;
use alloc::vec::Vec;

use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use ruzstd::io::Read;

use super::{Effort, Failure};

/// The window that any frame may ask for, whatever its size.
const USUAL_WINDOW: u64 = 128 << 20;

#[derive(Default)]
pub(crate) struct ZstdDecoder(Option<Box<FrameDecoder>>);

impl ZstdDecoder {
    /// Inflates a whole frame, and returns how many bytes that gave.
    pub(crate) fn decode(&mut self, frame: &[u8], output: &mut [u8]) -> Result<u64, Failure> {
        let decoder = self.0.get_or_insert_default();
        // A bundle's window is its whole inflated size.
        decoder.set_max_window_size((output.len() as u64).next_power_of_two().max(USUAL_WINDOW));
        let written = decoder.decode_all(frame, output).map_err(|error| match error {
            FrameDecoderError::TargetTooSmall => Failure::WrongSize,
            _ => Failure::Damaged("bad block"),
        })?;
        match decoder.get_checksum_from_data() {
            stored @ Some(_) if stored != decoder.get_calculated_checksum() => {
                Err(Failure::Damaged("wrong checksum"))
            }
            _ => Ok(written as u64),
        }
    }

    /// Inflates until `output` is full or the frame ends, and returns how many bytes that gave.
    pub(crate) fn decode_start(
        &mut self,
        header: &[u8],
        mut blocks: &[u8],
        output: &mut [u8],
    ) -> Result<u64, Failure> {
        let decoder = self.0.get_or_insert_default();
        decoder.set_max_window_size(USUAL_WINDOW);
        decoder.reset(header).map_err(|_| Failure::Damaged("bad header"))?;
        // The decoder holds back a window's worth of bytes until the frame ends.
        while decoder.can_collect() < output.len() && !decoder.is_finished() {
            let one_block = BlockDecodingStrategy::UptoBlocks(1);
            decoder
                .decode_blocks(&mut blocks, one_block)
                .map_err(|_| Failure::Damaged("bad block"))?;
        }
        Ok(decoder.read(output).map_err(|_| Failure::Damaged("bad block"))? as u64)
    }
}

#[derive(Default)]
pub(crate) struct ZstdEncoder(());

impl ZstdEncoder {
    pub(crate) fn encode(&mut self, bytes: &[u8], _: Effort) -> Result<Vec<u8>, &'static str> {
        Ok(compress_to_vec(bytes, CompressionLevel::Fastest))
    }
}
