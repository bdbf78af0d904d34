use gpubin_bytes::{Input, UntilError};

use crate::raw::Nhdr;
use crate::table::{Layout, decode};
use crate::{Budget, Elf, Error, SectionType, SegmentType};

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
    ///
    /// An error ends its section, and the next follows. Sections of notes that add up to more than
    /// the file are errors.
    pub fn notes(&self) -> impl Iterator<Item = Result<Note<'a>, Error>> + Clone + use<'a> {
        let sections = self.sections().filter(|it| it.header.kind == SectionType::NOTE);
        let segments = (self.section_count() == 0).then(|| self.segments()).into_iter().flatten();
        let segments = segments.filter(|it| it.header.kind == SegmentType::NOTE);
        let in_sections = sections.map(|it| (it.data(), it.header.alignment));
        let in_segments = segments.map(|it| (it.data(), it.header.alignment));

        let layout = self.header().layout();
        let mut budget = Budget::disjoint(self.input().len(), "the total size of the notes");
        in_sections.chain(in_segments).flat_map(move |(data, alignment)| {
            let data = data.and_then(|data| {
                budget.spend(data.len(), data.offset())?;
                Ok(data)
            });
            notes(data, layout, alignment)
        })
    }

    /// The descriptors of the [`notes`](Self::notes) with this owner and type, and every error.
    pub fn notes_of(
        &self,
        owner: &'static [u8],
        kind: u32,
    ) -> impl Iterator<Item = Result<Input<'a>, Error>> + use<'a> {
        self.notes().filter_map(move |note| match note {
            Ok(note) => (note.owner == owner && note.kind == kind).then_some(Ok(note.data)),
            Err(error) => Some(Err(error)),
        })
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
