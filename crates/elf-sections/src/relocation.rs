use crate::raw::{Rel32, Rel64, Rela32, Rela64};
use crate::table::{Table, decode};
use crate::{Class, Error, Section, SectionType};

/// An entry of a `REL` or `RELA` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// `r_offset`.
    pub offset: u64,
    /// The symbol's index, from `r_info`.
    pub symbol: u32,
    /// The processor's relocation type, from `r_info`.
    pub kind: u32,
    /// `r_addend`. A `REL` section has none: it is stored at the relocated place.
    pub addend: Option<i64>,
}

impl Relocation {
    fn new(class: Class, offset: u64, info: u64, addend: Option<i64>) -> Self {
        let (symbol, kind) = match class {
            Class::Elf32 => ((info >> 8) as u32, info as u32 & 0xff),
            Class::Elf64 => ((info >> 32) as u32, info as u32),
        };
        Self { offset, symbol, kind, addend }
    }
}

#[derive(Clone, Copy)]
struct Implicit(Relocation);

decode!(Implicit, Rel32, Rel64, |raw, layout| Self(Relocation::new(
    layout.class,
    raw.r_offset.get().into(),
    raw.r_info.get().into(),
    None,
)));

decode!(Relocation, Rela32, Rela64, |raw, layout| Self::new(
    layout.class,
    raw.r_offset.get().into(),
    raw.r_info.get().into(),
    Some(raw.r_addend.get().into()),
));

pub(crate) fn relocations<'a>(
    section: &Section<'a>,
) -> Result<impl Iterator<Item = Relocation> + use<'a>, Error> {
    const WHAT: &str = "relocation table";
    let (layout, entry_size) = (section.layout, section.header.entry_size);
    let mut implicit = Table::<Implicit>::empty(layout);
    let mut explicit = Table::<Relocation>::empty(layout);
    match section.header.kind {
        SectionType::REL => implicit = Table::filling(section.data()?, layout, entry_size, WHAT)?,
        SectionType::RELA => explicit = Table::filling(section.data()?, layout, entry_size, WHAT)?,
        _ => {}
    }
    Ok(implicit.iter().map(|(_, entry)| entry.0).chain(explicit.iter().map(|(_, entry)| entry)))
}
