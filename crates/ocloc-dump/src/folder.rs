use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

use crate::{Dump, Error, ErrorKind, Files};

/// Where the files of a dump are read from. Several threads may read at once.
pub trait Folder: Sync {
    /// A file's contents, `None` if there is no such file, or why it cannot be read.
    fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, String>;
}

impl Folder for Files<'_> {
    fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, String> {
        Ok(self.get(name).map(|data| Cow::Borrowed(&**data)))
    }
}

impl Folder for Dump<'_> {
    fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, String> {
        self.files.read(name)
    }
}

impl<F: Fn(&str) -> Result<Option<Vec<u8>>, String> + Sync> Folder for F {
    fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, String> {
        Ok(self(name)?.map(Cow::Owned))
    }
}

pub(crate) fn read<'a>(folder: &'a dyn Folder, name: &str) -> Result<Option<Cow<'a, [u8]>>, Error> {
    folder.read(name).map_err(|cause| Error::from(ErrorKind::Unreadable(cause)).in_file(name))
}
