use elf_sections::{Budget, Elf, Section, SectionType};
use gpubin_bytes::{Input, Sequence};

use crate::{Error, ErrorKind, Fatbin};

/// The section of a host ELF file from which its start-up code registers fatbins with the runtime.
pub const WRAPPER_SECTION: &str = ".nvFatBinSegment";

/// Whether a section of a host file with this name holds fatbins, with zeros between them.
///
/// A PE image cuts the names short.
pub fn is_fatbin_section(name: &[u8]) -> bool {
    matches!(name, b".nv_fatbin" | b".nv_fatb") || is_relocatable_section(name)
}

/// Whether a section with this name holds fatbins of device code as it was before it was linked.
pub fn is_relocatable_section(name: &[u8]) -> bool {
    matches!(name, b"__nv_relfatbin" | b"__nv_rel")
}

/// The fatbins in the usual sections of a host ELF file, or in a file that has nothing else.
///
/// A bare cubin has none: give it to [`Cubin::parse`](crate::Cubin::parse). An error ends its section, and the next section follows.
pub fn find<'a>(
    file: impl Into<Input<'a>>,
) -> Result<impl Iterator<Item = Result<Fatbin<'a>, Error>>, Error> {
    let file = file.into();
    let (sections, bare) = if file.bytes().starts_with(&elf_sections::MAGIC) {
        (Some(Elf::parse(file)?.named_sections()), Input::default())
    } else {
        Fatbin::parse(file)?;
        (None, file)
    };
    let mut budget = Budget::disjoint(file.len(), "the total size of the sections");
    let in_sections = sections.into_iter().flatten().flat_map(move |section| {
        let data = fatbin_bytes(section, &mut budget);
        data.clone().err().map(Err).into_iter().chain(Sequence::new(data.unwrap_or_default()))
    });
    Ok(Sequence::new(bare).chain(in_sections))
}

fn fatbin_bytes<'a>(
    section: Result<(&[u8], Section<'a>), elf_sections::Error>,
    budget: &mut Budget,
) -> Result<Input<'a>, Error> {
    let (name, section) = section?;
    if !is_fatbin_section(name) {
        return Ok(Input::default());
    }
    let data = section.data()?;
    if section.header().kind == SectionType::NOBITS {
        return Err(Error::new(data.offset(), ErrorKind::CodeElsewhere));
    }
    budget.spend(data.len(), data.offset())?;
    Ok(data)
}
