use elf_sections::{Elf, Section, SectionType};
use gpubin_bytes::{Input, Sequence};

use crate::{Error, ErrorKind, Fatbin};

/// Whether a section of a host file with this name holds fatbins, with zeros between them.
///
/// `__nv_relfatbin` has the relocatable code. A PE image cuts both names short.
pub fn is_fatbin_section(name: &[u8]) -> bool {
    matches!(name, b".nv_fatbin" | b".nv_fatb" | b"__nv_relfatbin" | b"__nv_rel")
}

/// The fatbins in the usual sections of a host ELF file, or in a file that has nothing else.
///
/// An error ends its section, and the next section follows.
pub fn find<'a>(
    file: impl Into<Input<'a>>,
) -> Result<impl Iterator<Item = Result<Fatbin<'a>, Error>>, Error> {
    let file = file.into();
    let (sections, bare) = if file.bytes().starts_with(&elf_sections::MAGIC) {
        (Some(Elf::parse(file)?.sections()), Input::default())
    } else {
        Fatbin::parse(file)?;
        (None, file)
    };
    let in_sections = sections.into_iter().flatten().flat_map(|section| {
        let data = fatbin_bytes(&section);
        data.clone().err().map(Err).into_iter().chain(Sequence::new(data.unwrap_or_default()))
    });
    Ok(Sequence::new(bare).chain(in_sections))
}

fn fatbin_bytes<'a>(section: &Section<'a>) -> Result<Input<'a>, Error> {
    if !is_fatbin_section(section.name()?) {
        return Ok(Input::default());
    }
    match section.header().kind {
        SectionType::NOBITS => Err(Error::new(section.data()?.offset(), ErrorKind::CodeElsewhere)),
        _ => Ok(section.data()?),
    }
}
