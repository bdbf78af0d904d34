//! zstd through the C library.

use alloc::vec::Vec;

use zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall;
use zstd_safe::{CCtx, CParameter, DCtx, ErrorCode, InBuffer, OutBuffer, ResetDirective};

use super::encoder::into_room;
use super::{Effort, Failure};

#[derive(Default)]
pub(crate) struct ZstdDecoder(Option<DCtx<'static>>);

impl ZstdDecoder {
    /// Inflates a whole frame, and returns how many bytes that gave.
    pub(crate) fn decode(&mut self, frame: &[u8], output: &mut [u8]) -> Result<u64, Failure> {
        Ok(self.0.get_or_insert_default().decompress(output, frame).map_err(failure)? as u64)
    }

    /// Inflates until `output` is full or the frame ends, and returns how many bytes that gave.
    pub(crate) fn decode_start(
        &mut self,
        header: &[u8],
        blocks: &[u8],
        output: &mut [u8],
    ) -> Result<u64, Failure> {
        let context = self.0.get_or_insert_default();
        context.reset(ResetDirective::SessionOnly).map_err(failure)?;
        let mut output = OutBuffer::around(output);
        for input in [header, blocks] {
            context
                .decompress_stream(&mut output, &mut InBuffer::around(input))
                .map_err(failure)?;
        }
        Ok(output.pos() as u64)
    }
}

fn failure(code: ErrorCode) -> Failure {
    if zstd_safe::is_error_kind(code, ZSTD_error_dstSize_tooSmall) {
        return Failure::WrongSize;
    }
    Failure::Damaged(zstd_safe::get_error_name(code))
}

#[derive(Default)]
pub(crate) struct ZstdEncoder(Option<CCtx<'static>>);

impl ZstdEncoder {
    pub(crate) fn encode(&mut self, bytes: &[u8], effort: Effort) -> Result<Vec<u8>, &'static str> {
        const USUAL_WINDOW: usize = 2 << 20;
        let level = match effort {
            Effort::Default => 3,
            Effort::Better => 9,
            Effort::Best => 19,
        };
        let context = self.0.get_or_insert_default();
        into_room(zstd_safe::compress_bound(bytes.len()), |room| {
            let mut encode = || {
                context.reset(ResetDirective::SessionAndParameters)?;
                context.set_parameter(CParameter::CompressionLevel(level))?;
                // The images for two targets are much alike, and lie megabytes apart.
                if bytes.len() > USUAL_WINDOW {
                    context.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
                }
                context.compress2(room, bytes)
            };
            encode().map_err(zstd_safe::get_error_name)
        })
    }
}
