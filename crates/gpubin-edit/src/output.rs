//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use gpubin_bytes::Pieces;
use tempfile::TempPath;

/// Writes `bytes` to `path`, replacing any file or link that is there. A file keeps its mode bits.
///
/// The file gets its name only once it is whole, so a full disk leaves nothing behind. On Linux,
/// neither does a kill.
pub fn write_file(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    let mut file = Pending::create(path.as_ref())?;
    file.append(&bytes.into())?;
    file.commit(fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file).as_ref())
}

/// The output that a user names. Like [`write_file`], it appears whole or not at all, but a link
/// goes on leading to its file, and a device or a pipe is written to and not replaced.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.bin");
/// let mut output = gpubin_edit::OutputFile::create(&path)?;
/// output.write(&b"whole".as_slice().into())?;
/// assert!(!path.exists());
/// output.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct OutputFile {
    target: Target,
    /// The file whose mode bits it gets.
    pub(crate) model: Option<fs::Metadata>,
}

#[derive(Debug)]
enum Target {
    File(Pending),
    Device(PathBuf, Vec<u8>),
}

impl OutputFile {
    /// Starts the output for `path`. Nothing changes there until it is [committed](Self::commit).
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let model = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            existing => Some(existing?),
        };
        let target = match &model {
            None => Target::File(Pending::create(path)?),
            Some(old) if old.is_file() => Target::File(Pending::create(&path.canonicalize()?)?),
            Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(_) => Target::Device(path.into(), Vec::new()),
        };
        Ok(Self { target, model })
    }

    /// Adds bytes at the end.
    pub fn write(&mut self, pieces: &Pieces<'_>) -> io::Result<()> {
        self.sink().append(pieces)
    }

    /// Puts the output in its place. A file that it replaces passes on its mode bits.
    pub fn commit(self) -> io::Result<()> {
        match self.target {
            Target::File(file) => file.commit(self.model.as_ref()),
            Target::Device(path, bytes) => fs::write(path, bytes),
        }
    }

    pub(crate) fn sink(&mut self) -> &mut dyn Sink {
        match &mut self.target {
            Target::File(file) => file,
            Target::Device(_, bytes) => bytes,
        }
    }
}

/// Where an edit's result goes.
pub(crate) trait Sink {
    fn append(&mut self, pieces: &Pieces<'_>) -> io::Result<()>;

    /// All that was appended, as whoever opens the result will see it.
    fn read_back(&self) -> io::Result<Box<dyn AsRef<[u8]> + '_>>;
}

impl Sink for Vec<u8> {
    fn append(&mut self, pieces: &Pieces<'_>) -> io::Result<()> {
        self.try_reserve(pieces.len().try_into().unwrap_or(usize::MAX))?;
        pieces.iter().for_each(|slice| self.extend_from_slice(slice));
        Ok(())
    }

    fn read_back(&self) -> io::Result<Box<dyn AsRef<[u8]> + '_>> {
        Ok(Box::new(self.as_slice()))
    }
}

/// A file that does not have its name yet. Dropping it removes it.
#[derive(Debug)]
struct Pending {
    file: File,
    len: u64,
    path: PathBuf,
    /// Its name for now, if the system has no files without one.
    temporary: Option<TempPath>,
}

impl Pending {
    fn create(path: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder_of(path)) {
            return Ok(Self { file, len: 0, path: path.into(), temporary: None });
        }
        // Not `tempfile_in`, which would make the file private.
        let (file, temporary) =
            temporary().make_in(folder_of(path), |name| File::create_new(name))?.into_parts();
        Ok(Self { file, len: 0, path: path.into(), temporary: Some(temporary) })
    }

    /// Takes the mode bits of `original`, but runs with no one else's rights than it did.
    fn copy_mode(&self, original: &fs::Metadata) -> io::Result<()> {
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut permissions = original.permissions();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            const SET_IDS: u32 = 0o6000;
            let own = self.file.metadata()?;
            if (own.uid(), own.gid()) != (original.uid(), original.gid()) {
                permissions.set_mode(permissions.mode() & !SET_IDS);
            }
        }
        self.file.set_permissions(permissions)
    }

    /// Gives it its name, and the mode bits of `model`.
    fn commit(self, model: Option<&fs::Metadata>) -> io::Result<()> {
        model.map_or(Ok(()), |model| self.copy_mode(model))?;
        match self.temporary {
            Some(temporary) => Ok(temporary.persist(&self.path)?),
            #[cfg(target_os = "linux")]
            None => unnamed::link(&self.file, &self.path),
            #[cfg(not(target_os = "linux"))]
            None => unreachable!("only Linux has files without a name"),
        }
    }
}

impl Sink for Pending {
    fn append(&mut self, pieces: &Pieces<'_>) -> io::Result<()> {
        const PAGE: usize = 4096;
        const PIECE: usize = 8 << 20;
        const BUFFER: u64 = 256 << 10;
        // Reserving the blocks at once spares the file system a reservation for each page.
        #[cfg(target_os = "linux")]
        if pieces.len() >= 16 * PAGE as u64 {
            let _ = rustix::fs::fallocate(
                &self.file,
                rustix::fs::FallocateFlags::empty(),
                self.len,
                pieces.len(),
            );
        }
        let mut writer = BufWriter::with_capacity(pieces.len().min(BUFFER) as usize, &self.file);
        for piece in pieces.iter().flat_map(|slice| slice.chunks(PIECE)) {
            // The bytes may be mapped and not yet touched. A page fault in the middle of a write
            // makes the kernel start again in smaller steps, which takes twice as long.
            std::hint::black_box(piece.iter().step_by(PAGE).fold(0, |sum, byte| sum | byte));
            writer.write_all(piece)?;
        }
        self.len += pieces.len();
        writer.flush()
    }

    fn read_back(&self) -> io::Result<Box<dyn AsRef<[u8]> + '_>> {
        Ok(Box::new(gpubin_scan::map(&self.file)?))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".gpubin-");
    builder
}

/// Files that have no name until they are whole, so that even a kill leaves nothing behind.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    /// Gives `None` if the file system cannot do it, or there is no `/proc` to name the file by.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        let link = |name: &Path| Ok(linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        match link(path) {
            Err::<(), io::Error>(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(super::temporary().make_in(super::folder_of(path), link)?.persist(path)?)
            }
            result => result,
        }
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
