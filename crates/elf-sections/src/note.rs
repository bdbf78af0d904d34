use gpubin_bytes::{Input, UntilError};

use crate::raw::Nhdr;
use crate::table::{Layout, decode};
use crate::{Elf, Error};

/// One note.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    /// Who defines its type, without the NUL.
    pub owner: &'a [u8],
    /// `n_type`.
    pub kind: u32,
    /// Its descriptor.
    pub data: Input<'a>,
}

struct NoteHeader {
    owner_size: u64,
    data_size: u64,
    kind: u32,
}

decode!(NoteHeader, Nhdr, Nhdr, |raw, _| Self {
    owner_size: raw.n_namesz.get().into(),
    data_size: raw.n_descsz.get().into(),
    kind: raw.n_type.get(),
});

impl<'a> Elf<'a> {
    /// The notes of all sections or, in a file without sections, of all segments.
    pub fn notes(&self) -> impl Iterator<Item = Result<Note<'a>, Error>> + Clone + use<'a> {
        let segments = (self.section_count() == 0).then(|| self.segments());
        let in_segments = segments.into_iter().flatten().flat_map(|segment| segment.notes());
        self.sections().flat_map(|section| section.notes()).chain(in_segments)
    }
}

pub(crate) fn notes<'a>(
    mut rest: Result<Input<'a>, Error>,
    layout: Layout,
    alignment: u64,
) -> impl Iterator<Item = Result<Note<'a>, Error>> + Clone + use<'a> {
    const HEADER_SIZE: u64 = 12;
    let alignment = if alignment == 8 { 8 } else { 4 };
    UntilError::new(move || {
        let input = rest.clone()?;
        if input.is_empty() {
            return Ok(None);
        }
        let header: NoteHeader = layout.read(input, 0, "note header")?;
        let owner = input.slice(HEADER_SIZE, header.owner_size, "note owner")?.bytes();
        let data_at = (HEADER_SIZE + header.owner_size).next_multiple_of(alignment);
        let data = input.skip(data_at).slice(0, header.data_size, "note")?;
        rest = Ok(input.skip((data_at + data.len()).next_multiple_of(alignment)));
        let owner = owner.split(|&byte| byte == 0).next().unwrap_or(owner);
        Ok(Some(Note { owner, kind: header.kind, data }))
    })
}
