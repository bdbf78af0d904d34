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
    fill(file.as_file_mut(), bytes)?;
    file.persist(path)?;
    Ok(())
}

fn fill(file: &mut fs::File, bytes: &[u8]) -> io::Result<()> {
    const PAGE: usize = 4096;
    const PIECE: usize = 8 << 20;
    // Reserving the blocks at once spares the file system a reservation for each page.
    #[cfg(target_os = "linux")]
    if bytes.len() >= 16 * PAGE {
        let _ = rustix::fs::fallocate(
            &*file,
            rustix::fs::FallocateFlags::empty(),
            0,
            bytes.len() as u64,
        );
    }
    bytes.chunks(PIECE).try_for_each(|piece| {
        // The bytes may be mapped and not yet touched. A page fault in the middle of a write
        // makes the kernel start again in smaller steps, which takes twice as long.
        std::hint::black_box(piece.iter().step_by(PAGE).fold(0, |sum, byte| sum | byte));
        file.write_all(piece)
    })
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
    if let Err(error) = fill(&mut file, bytes) {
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
