//! zstd through the C library.

use zstd_safe::DCtx;
use zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall;

use super::Failure;

#[derive(Default)]
pub(crate) struct ZstdDecoder(Option<DCtx<'static>>);

impl ZstdDecoder {
    /// Inflates a whole frame, and returns how many bytes that gave.
    pub(crate) fn decode(&mut self, frame: &[u8], output: &mut [u8]) -> Result<u64, Failure> {
        match self.0.get_or_insert_with(DCtx::create).decompress(output, frame) {
            Ok(written) => Ok(written as u64),
            Err(code) if zstd_safe::is_error_kind(code, ZSTD_error_dstSize_tooSmall) => {
                Err(Failure::WrongSize)
            }
            Err(code) => Err(Failure::Damaged(zstd_safe::get_error_name(code))),
        }
    }
}
