//! The dump folder on disk.

use std::fs::{self, File};
use std::io::ErrorKind::{AlreadyExists, NotADirectory, NotFound};
use std::io::{self, Write};
use std::path::Path;

use gpubin::ocloc_dump::{Dump, INDEX_FILES};
use rayon::prelude::*;

use crate::input;
use crate::output::about;

/// Starting threads costs about as much as writing this many files.
const FEWEST_FILES_FOR_THREADS: usize = 64;

pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, String> {
    match input::read_unnamed(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        result => result.map(Some).map_err(|error| error.to_string()),
    }
}

/// Writes a by-product, unless it would replace the file `kept`.
pub(super) fn leave(path: &Path, bytes: &[u8], kept: &Path) -> io::Result<()> {
    if path.canonicalize().is_ok_and(|path| kept.canonicalize().is_ok_and(|kept| kept == path)) {
        return Ok(());
    }
    gpubin::edit::write_file(path, bytes)
}

/// Writes a dump, in place of any that is there. Its index goes first and comes last, so a run
/// that is killed leaves nothing that could be taken for a dump.
pub(super) fn write(folder: &Path, dump: &Dump<'_>, input: &Path) -> io::Result<()> {
    let is_new = !folder.exists();
    let mut entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    if entries.as_mut().map_err(|error| about(folder, error))?.next().is_some() {
        make_room(folder, dump, input)?;
    }
    write_files(folder, dump).inspect_err(|_| {
        dump.files.keys().for_each(|name| _ = fs::remove_file(folder.join(name)));
        if is_new {
            _ = fs::remove_dir(folder);
        }
    })
}

/// Removes what an earlier dump has left that would change a rebuild.
fn make_room(folder: &Path, dump: &Dump<'_>, input: &Path) -> io::Result<()> {
    let real_folder = folder.canonicalize().map_err(|error| about(folder, error))?;
    if let Ok(input) = input.canonicalize()
        && let Ok(name) = input.strip_prefix(&real_folder)
        && dump.files.keys().chain(&dump.obsolete).any(|it| Path::new(it) == name)
    {
        return Err(about(&input, "the dump would replace its own input"));
    }
    make_subfolders(folder, dump)?;
    let is_dump = INDEX_FILES.iter().any(|name| folder.join(name).exists());
    for name in [dump.index].into_iter().chain(dump.obsolete.iter().map(String::as_str)) {
        let path = folder.join(name);
        if !is_dump && path.exists() {
            return Err(about(&path, "a rebuild would take this file for a part of the dump"));
        }
        match fs::remove_file(&path) {
            Err(error) if error.kind() != NotFound => return Err(about(&path, error)),
            _ => {}
        }
    }
    Ok(())
}

/// Makes the folders of an archive's members. A link in the place of one is not followed.
fn make_subfolders(folder: &Path, dump: &Dump<'_>) -> io::Result<()> {
    let mut names: Vec<_> =
        dump.files.keys().filter_map(|it| Some(it.split_once('/')?.0)).collect();
    names.dedup();
    for path in names.into_iter().map(|name| folder.join(name)) {
        if !path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            replace(&path, |path| fs::create_dir(path)).map_err(|error| about(&path, error))?;
        }
    }
    Ok(())
}

fn write_files(folder: &Path, dump: &Dump<'_>) -> io::Result<()> {
    make_subfolders(folder, dump)?;
    let (index, others): (Vec<_>, Vec<_>) = dump.files.iter().partition(|it| it.0 == dump.index);
    let write = |&(name, bytes): &(&String, &std::borrow::Cow<'_, [u8]>)| {
        let path = folder.join(name);
        let file = replace(&path, |path| File::create_new(path));
        file.and_then(|mut file| file.write_all(bytes)).map_err(|error| about(&path, error))
    };
    match others.len() < FEWEST_FILES_FOR_THREADS {
        true => others.iter().try_for_each(write)?,
        false => others.par_iter().try_for_each(write)?,
    }
    index.into_iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        gpubin::edit::write_file(&path, bytes).map_err(|error| about(&path, error))
    })
}

/// Creates something anew, so that it never writes through a link that is in its place.
fn replace<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match create(path) {
        Err(error) if error.kind() == AlreadyExists => {
            fs::remove_file(path).and_then(|()| create(path))
        }
        result => result,
    }
}
