//! The plumbing of a small command, which has nothing to do with GPUs.

#![allow(dead_code, reason = "no example uses all of it")]

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Calls `work` with the one argument and with standard output, and reports its error.
pub(crate) fn run(
    argument: &str,
    work: impl FnOnce(&Path, &mut (dyn Write + Send)) -> Result<(), Box<dyn Error>>,
) -> ExitCode {
    let [_, path] = &std::env::args_os().map(PathBuf::from).collect::<Vec<_>>()[..] else {
        eprintln!("usage: {} {argument}", env!("CARGO_CRATE_NAME"));
        return ExitCode::from(2);
    };
    let mut out = BufWriter::new(io::stdout());
    match work(path, &mut out).and_then(|()| Ok(out.flush()?)) {
        Err(error)
            if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) =>
        {
            eprintln!("{}: {error}", path.display());
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}

/// The file's bytes. A library can be gigabytes, of which only a few pages are ever read.
pub(crate) fn map(path: &Path) -> io::Result<memmap2::Mmap> {
    #[allow(unsafe_code)]
    // SAFETY: The map is only read. Nothing else may cut the file short meanwhile.
    unsafe {
        memmap2::Mmap::map(&std::fs::File::open(path)?)
    }
}
