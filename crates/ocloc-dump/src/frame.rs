//! `gpubin.frame`: the ELF file with zeros in place of each section that the dump has as a file.
//!
//! It keeps what ocloc drops: the layout, the headers, the string tables and the debug data.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use elf_sections::edit::Editor;
use elf_sections::{Elf, Section};

use crate::manifest::{Key, Manifest};
use crate::names::{FRAME, MANIFEST};
use crate::{Dump, Error, ErrorKind, Folder, folder};

pub(crate) fn write<'a>(
    elf: &Elf<'a>,
    dumped: impl IntoIterator<Item = Section<'a>>,
    manifest: &mut Manifest,
    dump: &mut Dump<'_>,
) -> Result<(), Error> {
    let mut editor = Editor::new(*elf)?;
    for section in dumped {
        if !section.data()?.is_empty() {
            editor.data_mut(section.index())?.fill(0);
        }
    }
    dump.add(FRAME, editor.finish()?.to_vec());
    manifest.whole.insert(Key::Frame, Vec::new());
    Ok(())
}

/// Bytes that two files both held could be edited in one of them to no effect.
pub(crate) fn check_sections_are_apart(elf: &Elf<'_>) -> Result<(), Error> {
    let mut parts = elf.sections().map(|it| it.data()).collect::<Result<Vec<_>, _>>()?;
    parts.retain(|part| !part.is_empty());
    parts.sort_unstable_by_key(|part| part.offset());
    if parts.is_sorted_by(|a, b| a.offset_of(a.len()) <= b.offset()) {
        Ok(())
    } else {
        Err(ErrorKind::Undumpable("its sections overlap").into())
    }
}

pub(crate) fn read<'a>(
    folder: &'a dyn Folder,
    manifest: &Manifest,
) -> Result<Option<Cow<'a, [u8]>>, Error> {
    if !manifest.whole.contains_key(&Key::Frame) {
        return Ok(None);
    }
    let missing = || Error::from(ErrorKind::MissingFile(FRAME.into())).in_file(MANIFEST);
    folder::read(folder, FRAME)?.ok_or_else(missing).map(Some)
}

/// Blames the frame for an error that names no file.
pub(crate) fn blame(error: impl Into<Error>) -> Error {
    let error = error.into();
    if error.file().is_some() { error } else { error.in_file(FRAME) }
}
