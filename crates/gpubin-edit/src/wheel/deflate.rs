//! One deflate stream from several threads: each block starts with the window that precedes it.

use std::io;

use gpubin_bytes::Pieces;
use zlib_rs::{Deflate, DeflateFlush};

use crate::{Error, threads};

/// zlib's default, and then its best for a member that would otherwise grow.
pub(super) const LEVELS: [i32; 2] = [6, 9];

const BLOCK: usize = 2 << 20;
const WINDOW_BITS: u8 = 15;

/// The stream is the same for any number of threads.
pub(super) fn deflate(bytes: &[u8], level: i32, threads: usize) -> Result<Pieces<'static>, Error> {
    let starts: Vec<_> = (0..bytes.len().max(1)).step_by(BLOCK).collect();
    let blocks = threads::map(&starts, threads, |&start, room: &mut Vec<u8>| {
        let (before, rest) = bytes.split_at(start);
        let block = &rest[..rest.len().min(BLOCK)];
        let failed = |error: zlib_rs::DeflateError| io::Error::other(error.as_str());
        let mut encoder = Deflate::new(level, false, WINDOW_BITS);
        encoder
            .set_dictionary(&before[start.saturating_sub(1 << WINDOW_BITS)..])
            .map_err(failed)?;
        room.resize(zlib_rs::compress_bound(block.len()) + 64, 0);
        let flush =
            if block.len() == rest.len() { DeflateFlush::Finish } else { DeflateFlush::SyncFlush };
        encoder.compress(block, room, flush).map_err(failed)?;
        Ok(room[..encoder.total_out() as usize].to_vec())
    })?;
    let mut stream = Pieces::new();
    blocks.into_iter().for_each(|block| stream.push(block));
    Ok(stream)
}
