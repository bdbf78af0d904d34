//! Files that appear whole or not at all.

use std::io::{self, Write};
use std::path::Path;

/// Writes the result of a command to what its `-o` names: a file, a device, or `-`.
pub(crate) fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path == Path::new("-") {
        return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    }
    // A device or a pipe, such as /dev/null, must not be replaced.
    if path.metadata().is_ok_and(|it| !it.is_file()) {
        return std::fs::write(path, bytes);
    }
    // A link that the user names must go on leading to the file.
    gpubin::edit::write_file(path.canonicalize().as_deref().unwrap_or(path), bytes)
}
