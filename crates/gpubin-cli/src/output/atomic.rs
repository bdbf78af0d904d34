//! What `-o` names: a file that appears whole or not at all, a device, or `-`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use gpubin::edit::{OutputFile, Pieces};

use super::{about, name_stdout};

pub(crate) fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Staged::write(path, &bytes.into())?.commit()
}

/// A result that is written and needs its input no longer, but is not yet in its place.
#[must_use]
pub(crate) struct Staged<'p>(&'p Path, Option<OutputFile>);

impl<'p> Staged<'p> {
    pub(crate) fn write(path: &'p Path, pieces: &Pieces<'_>) -> io::Result<Self> {
        if path == Path::new("-") {
            let mut stdout = BufWriter::new(io::stdout().lock());
            let written = pieces.iter().try_for_each(|slice| stdout.write_all(slice));
            written.and_then(|()| stdout.flush()).map_err(name_stdout)?;
            return Ok(Self(path, None));
        }
        let mut file = OutputFile::create(path).map_err(|error| about(path, error))?;
        file.write(pieces).map_err(|error| about(path, error))?;
        Ok(Self(path, Some(file)))
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        self.1.map_or(Ok(()), OutputFile::commit).map_err(|error| about(self.0, error))
    }
}
