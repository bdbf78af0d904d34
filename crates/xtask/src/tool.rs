//! Running other programs, and the files that they leave.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub(crate) fn command(program: impl AsRef<OsStr>, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::null());
    command
}

/// Runs `command`, which must succeed, and returns its standard output.
pub(crate) fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {errors}");
    Ok(output.stdout)
}

pub(crate) fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command)?).into_owned())
}

/// Inflates a zstd frame or a zlib stream with the reference implementation.
pub(crate) fn inflate(frame: &[u8], scratch: &Path) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new_in(scratch)?;
    std::fs::write(&file, frame)?;
    const ZLIB: &str = "import sys, zlib; sys.stdout.buffer.write(zlib.decompress(open(sys.argv[1], 'rb').read()))";
    let mut command = match frame.starts_with(&gpubin_bytes::zstd::MAGIC) {
        true => command("zstd", &["-dcq", "--memory=2048MB"]),
        false => command("python3", &["-c", ZLIB]),
    };
    bytes(command.arg(file.path()))
}

/// The regular files at or under `path`, sorted.
pub(crate) fn files(path: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> =
        walkdir::WalkDir::new(path).sort_by_file_name().into_iter().collect::<Result<_, _>>()?;
    Ok(entries.into_iter().filter(|it| it.file_type().is_file()).map(|it| it.into_path()).collect())
}

pub(crate) fn map(path: &Path) -> Result<memmap2::Mmap> {
    #[allow(unsafe_code)]
    // SAFETY: The inputs are not changed while a task runs.
    let map = unsafe { memmap2::Mmap::map(&File::open(path)?) };
    map.with_context(|| format!("cannot read {}", path.display()))
}

/// A link to `path` in `folder`, for the tools that write beside their input.
pub(crate) fn link_into(folder: &Path, path: &Path) -> Result<PathBuf> {
    let link = folder.join("input");
    #[cfg(unix)]
    std::os::unix::fs::symlink(path.canonicalize()?, &link)?;
    #[cfg(not(unix))]
    std::fs::copy(path, &link)?;
    Ok(link)
}

/// Runs `gcn-tables`, which is a crate of its own because it must build while the tables do not.
pub(crate) fn gcn(args: &[impl AsRef<OsStr>]) -> Result<()> {
    let mut cargo = command(
        env!("CARGO"),
        &["run", "--quiet", "--release", "-p", "gcn-tables", "--manifest-path"],
    );
    cargo.arg(crate::workspace_root().join("Cargo.toml")).arg("--").args(args);
    ensure!(cargo.status()?.success(), "gcn-tables failed");
    Ok(())
}
