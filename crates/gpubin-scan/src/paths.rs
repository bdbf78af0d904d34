//! Files and folders: the only I/O of the libraries.

use alloc::string::ToString;
use alloc::sync::Arc;
use alloc::vec::Vec;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gpubin_bytes::limits;
use walkdir::{DirEntry, WalkDir};

use crate::containers::{self, HEAD_SIZE, Origin};
use crate::error::Fault;
use crate::found::{Found, Item, Mark, Scratch, Task};
use crate::region::{Data, Region};
use crate::uri::Uri;
use crate::{ErrorKind, Place, Walk};

/// Up to this size, reading a file costs less than mapping it and faulting its pages in.
const SMALL_FILE: u64 = 128 << 10;

/// One file to walk.
#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    range: Option<(u64, Option<u64>)>,
    origin: Origin,
    problem: Option<ErrorKind>,
}

enum Contents {
    Read(Arc<dyn AsRef<[u8]> + Send + Sync>),
    /// The size of a file that was found in a folder, and is of no known format.
    Skipped(u64),
}

impl Contents {
    fn size(&self) -> u64 {
        match self {
            Self::Read(bytes) => (**bytes).as_ref().len() as u64,
            Self::Skipped(size) => *size,
        }
    }
}

/// The files that `paths` stand for, in the order in which a walk takes them.
///
/// A path is a file, a folder, a `file://` URI, or `-` for standard input. A folder gives its
/// regular files at any depth, sorted by name, without following symbolic links. A path that cannot
/// be read is still a source, whose walk yields the error.
pub fn sources(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Source> {
    let mut sources = Vec::new();
    for path in paths {
        let path = path.as_ref();
        let named = Source { path: path.into(), range: None, origin: Origin::Named, problem: None };
        match path.to_str().and_then(Uri::parse) {
            Some(Ok(Uri { path, range })) => sources.push(Source { path, range, ..named }),
            Some(Err(why)) => {
                sources.push(Source { problem: Some(ErrorKind::BadUri(why)), ..named })
            }
            None if path.is_dir() => sources.extend(in_folder(path)),
            None => sources.push(named),
        }
    }
    sources
}

fn in_folder(folder: &Path) -> impl Iterator<Item = Source> {
    // Siblings differ only in their names, and finding a path's name costs more than comparing it.
    let by_name =
        |one: &DirEntry, other: &DirEntry| one.path().as_os_str().cmp(other.path().as_os_str());
    WalkDir::new(folder).sort_by(by_name).into_iter().filter_map(move |entry| {
        let (path, problem) = match entry {
            Ok(entry) => (entry.file_type().is_file().then(|| entry.into_path())?, None),
            Err(error) => (error.path().unwrap_or(folder).into(), error.io_error().map(io_error)),
        };
        Some(Source { path, range: None, origin: Origin::Found, problem })
    })
}

impl Walk<'static> {
    /// Walks files, folders and URIs, as [`sources`] lists them.
    pub fn paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::sources(sources(paths))
    }

    /// Walks these files. [`Place::file`] is an index into them.
    ///
    /// Files are mapped into memory, so none may be cut short while the walk or a unit lives.
    pub fn sources(sources: Vec<Source>) -> Self {
        Self::new(sources.into_iter().enumerate().map(|(index, source)| {
            Item::Task(Task::file(move |scratch, found| source.open(index, scratch, found)))
        }))
    }
}

impl Source {
    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The offset that a URI gave, if it named a part of the file.
    pub fn offset(&self) -> Option<u64> {
        self.range.map(|(offset, _)| offset)
    }

    fn open(self, index: usize, scratch: &mut Scratch, found: &mut Found<'static>) {
        let read = match self.problem.clone() {
            Some(problem) => Err(problem),
            None => self.read().map_err(|error| io_error(&error)),
        };
        let size = read.as_ref().map_or(0, Contents::size);
        let place = Place::new(&self.path.to_string_lossy(), index, size, self.origin);
        let data = match &read {
            Ok(Contents::Read(bytes)) => Data::Shared(bytes.clone()),
            _ => Data::Borrowed(&[]),
        };
        let file = Region::new(data, place);
        found.items.push(Item::File(file.place.clone()));
        match read {
            Ok(Contents::Skipped(_)) => found.mark(&file, Mark::Start),
            Ok(Contents::Read(_)) => {
                found.mark(&file, Mark::Start);
                let result = self.open_range(&file, scratch, found);
                found.check(&file, result);
            }
            Err(kind) => found.report(&file, kind),
        }
    }

    fn open_range(
        &self,
        file: &Region<'static>,
        scratch: &mut Scratch,
        found: &mut Found<'static>,
    ) -> Result<(), Fault> {
        const WHAT: &str = "the URI's range";
        let part = match self.range {
            None => file.input(),
            // ROCm's tools list a bundle's empty host entry too.
            Some((_, Some(0))) => return Ok(()),
            Some((offset, Some(size))) => file.input().slice(offset, size, WHAT)?,
            Some((offset, None)) => file.input().tail(offset, WHAT)?,
        };
        containers::open_file(&file.narrow(part), self.origin, scratch, found)
    }

    fn read(&self) -> io::Result<Contents> {
        if self.origin == Origin::Named && self.path == Path::new("-") {
            return self.read_stream(io::stdin().lock());
        }
        let file = File::open(&self.path)?;
        let metadata = file.metadata()?;
        // A file in /proc has a size of 0.
        let size = metadata.len();
        if !metadata.is_file() || size == 0 {
            return self.read_stream(file);
        }
        if size <= SMALL_FILE {
            return Ok(Contents::Read(Arc::new(read_start(&file, size)?)));
        }
        if self.origin == Origin::Found
            && !containers::is_recognised(&read_start(&file, HEAD_SIZE)?)
        {
            return Ok(Contents::Skipped(size));
        }
        Ok(Contents::Read(Arc::new(map(&file)?)))
    }

    fn read_stream(&self, mut stream: impl Read) -> io::Result<Contents> {
        let mut bytes = read_start(&mut stream, HEAD_SIZE)?;
        // A device such as /dev/zero never ends, so only a known format is read on.
        if self.range.is_some() || containers::is_recognised(&bytes) {
            stream.take(limits::MAX_INFLATED_SIZE).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > limits::MAX_INFLATED_SIZE {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
        }
        Ok(Contents::Read(Arc::new(bytes)))
    }
}

/// The bytes of a regular file, which nobody may cut short while they are in use.
pub fn map(file: &File) -> io::Result<impl AsRef<[u8]> + Send + Sync + use<>> {
    #[allow(unsafe_code)]
    // SAFETY: The map is read-only, and its bytes are only ever read with bounds checks. That
    // another process may cut the file short is a risk of any map, and is documented.
    unsafe {
        memmap2::Mmap::map(file)
    }
}

/// Up to `len` bytes, which a regular file gives in one call.
fn read_start(mut stream: impl Read, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = alloc::vec![0; len as usize];
    let first = stream.read(&mut bytes)?;
    bytes.truncate(first);
    stream.take(len - first as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn io_error(error: &io::Error) -> ErrorKind {
    ErrorKind::Io { kind: error.kind(), message: error.to_string() }
}
