//! The limits on what a file may ask for. Input past one is refused before any work is done.

use crate::{Error, ErrorKind};

/// The most bytes that one compressed stream may inflate to.
pub const MAX_INFLATED_SIZE: u64 = 16 << 30;

/// A stream up to this inflated size may have any ratio: a zeroed table compresses without bound.
pub const ANY_RATIO_SIZE: u64 = 256 << 20;

/// The highest ratio of a larger stream. Real bundles reach about 115.
pub const MAX_RATIO: u64 = 1000;

/// All the streams of a file, nested ones too, may inflate to [`MAX_RATIO`] times its size, and in
/// any case to this much.
pub const ANY_FILE_EXPANSION: u64 = 1 << 30;

/// What each image, member or error adds to a file's expansion, so that their number is bounded.
pub const ITEM_SIZE: u64 = 16 << 10;

/// The most distinct targets in one file. Real ones have a few dozen.
pub const MAX_TARGETS: u64 = 1024;

/// How many times its size the names, or the code, that a file's tables point at may add up to.
pub const MAX_REUSE: u64 = 16;

/// The same for the names among an image's details, where each relocation repeats its symbol's.
pub const MAX_REUSE_IN_DETAILS: u64 = 32;

/// How much of the name of a section or a member is kept. No path is longer.
pub const MAX_PLACE_LENGTH: usize = 4096;

/// The longest NUL-terminated name, in bytes. Real kernel names reach tens of thousands.
pub const MAX_NAME_LENGTH: u64 = 1 << 20;

/// How many times longer a name may be once it is demangled, or it stays as it is. Back-references
/// can make it exponentially longer. Real ones reach about 15.
pub const MAX_DEMANGLED_RATIO: u64 = 128;

/// The most entries in one offload bundle, or strings in one entry of an offload binary.
/// The HIP runtime reads about 70.
pub const MAX_BUNDLE_ENTRIES: u64 = 1024;

/// The longest id of a bundle entry, in bytes.
pub const MAX_ENTRY_ID_LENGTH: u64 = 1024;

/// The most entries in one fatbin or offload binary. Real ones have a few dozen.
pub const MAX_ENTRIES: u64 = 1 << 16;

/// The most code objects in one kpack archive, which serves many libraries.
pub const MAX_KPACK_ENTRIES: u64 = 1 << 17;

/// How deep metadata may nest.
pub const MAX_METADATA_DEPTH: u64 = 64;

/// How deep containers may nest, such as an object in a static library in a wheel.
pub const MAX_NESTING: u64 = 8;

/// How far an archive may already have been inflated when it is opened. Ratios multiply through
/// nested archives, while an honest archive barely compresses a second time.
pub const MAX_NESTED_RATIO: u64 = 50;

/// How many damaged containers one section may hold before the search in it stops.
pub const MAX_FALSE_STARTS: u64 = 256;

/// Refuses an `expansion` that is too large for a file of `file_size` bytes.
#[inline]
pub fn check_expansion(expansion: u64, file_size: u64) -> Result<(), Error> {
    let limit = file_size.saturating_mul(MAX_RATIO).max(ANY_FILE_EXPANSION);
    if expansion > limit {
        return Err(Error::new(0, ErrorKind::Bomb { stored: file_size, size: expansion, limit }));
    }
    Ok(())
}

/// Refuses a `value`, read at `offset`, that is above `limit`.
#[inline]
pub fn check(value: u64, limit: u64, what: &'static str, offset: u64) -> Result<(), Error> {
    if value > limit {
        return Err(Error::new(offset, ErrorKind::OverLimit { what, value, limit }));
    }
    Ok(())
}
