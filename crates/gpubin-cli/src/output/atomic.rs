//! Files that appear whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use super::{about, name_stdout};

/// Writes the result of a command to what its `-o` names: a file, a device, or `-`.
pub(crate) fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path == Path::new("-") {
        let mut stdout = io::stdout();
        return stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(name_stdout);
    }
    let written = match path.metadata() {
        // A device or a pipe, such as /dev/null, must not be replaced.
        Ok(existing) if !existing.is_file() => std::fs::write(path, bytes),
        // A link that the user names must go on leading to the file.
        Ok(_) => path.canonicalize().and_then(|file| gpubin::edit::write_file(file, bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            gpubin::edit::write_file(path, bytes)
        }
        Err(error) => Err(error),
    };
    written.map_err(|error| about(path, error))
}
