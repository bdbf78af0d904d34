//! Files that appear whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Writes `bytes` to `path`, in the folder `folder`, replacing any file or link that is there.
pub(crate) fn write(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if let Some(result) = write_unnamed(folder, path, bytes) {
        return result;
    }
    // Not `tempfile_in`, which would make the file private.
    let mut file = temporary().make_in(folder, |name| fs::File::create_new(name))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn temporary() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".gpubin-");
    builder
}

/// Writes a file that has no name until it is whole, so that even a kill leaves nothing behind.
/// Gives `None` if the file system cannot do that.
#[cfg(target_os = "linux")]
fn write_unnamed(folder: &Path, path: &Path, bytes: &[u8]) -> Option<io::Result<()>> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = fs::File::from(open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    if let Err(error) = file.write_all(bytes) {
        return Some(Err(error));
    }
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| Ok(linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    match link(path) {
        Err::<(), io::Error>(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Some(temporary().make_in(folder, link).and_then(|named| Ok(named.persist(path)?)))
        }
        result => result.ok().map(Ok),
    }
}
