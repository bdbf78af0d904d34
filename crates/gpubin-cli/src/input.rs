//! Files that are read whole: sources and bare code.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use crate::output::about;

/// A device such as /dev/zero never ends.
const MAX_SIZE: u64 = 1 << 30;

/// Reads a file, or standard input for `-`.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_unnamed(path).map_err(|error| about(path, error))
}

/// Like [`read`], but a large file is mapped, which spares a copy.
pub(crate) fn map(path: &Path) -> io::Result<Box<dyn AsRef<[u8]>>> {
    let is_large = |it: Metadata| it.is_file() && (1 << 20..=MAX_SIZE).contains(&it.len());
    if path == Path::new("-") || !path.metadata().is_ok_and(is_large) {
        return Ok(Box::new(read(path)?));
    }
    let mapped = File::open(path).and_then(|file| gpubin::map(&file));
    Ok(Box::new(mapped.map_err(|error| about(path, error))?))
}

/// Like [`read`], for a caller that names the file in its own error.
pub(crate) fn read_unnamed(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("over the limit of 1 GiB");
    let (from, size): (Box<dyn Read>, _) = match path == Path::new("-") {
        true => (Box::new(io::stdin()), 0),
        false => (Box::new(File::open(path)?), path.metadata()?.len()),
    };
    if size > MAX_SIZE {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    match from.take(MAX_SIZE + 1).read_to_end(&mut bytes)? as u64 {
        0..=MAX_SIZE => Ok(bytes),
        _ => Err(too_large()),
    }
}
