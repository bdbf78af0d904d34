//! Writes a little-endian file of either class from a list of sections, with their table first.
//!
//! That is the layout of Intel's tools. [`Builder`](crate::write::Builder) puts the table last, and
//! can write segments.

use alloc::vec::Vec;

use crate::table::{Decode, Layout};
use crate::write::{Identity, MAX_SECTIONS};
use crate::{
    Class, Endian, Error, ErrorKind, Header, SectionFlags, SectionHeader, SectionType,
    SegmentHeader,
};

/// What each section's contents, and the file's length, are a multiple of.
const ALIGNMENT: usize = 8;

/// One section of a new file.
#[derive(Clone, Copy, Debug)]
pub struct NewSection<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its header. The name and the offset are filled in, and so is the size unless it is `NOBITS`.
    pub header: SectionHeader,
    /// Its contents.
    pub data: &'a [u8],
}

/// The file with these sections, which count from 1. The table of names follows them.
///
/// # Errors
///
/// If there are more than [`MAX_SECTIONS`], or a value does not fit its field.
pub fn compose(
    class: Class,
    identity: Identity,
    sections: &[NewSection<'_>],
) -> Result<Vec<u8>, Error> {
    gpubin_bytes::limits::check(sections.len() as u64, MAX_SECTIONS as u64, "section count", 0)?;
    let layout = Layout { class, endian: Endian::Little };
    write(layout, identity, sections).map_err(|kind| Error::new(0, kind))
}

fn write(
    layout: Layout,
    identity: Identity,
    sections: &[NewSection<'_>],
) -> Result<Vec<u8>, ErrorKind> {
    let mut names = b"\0.shstrtab\0".to_vec();
    let mut parts = Vec::with_capacity(sections.len() + 1);
    for section in sections {
        let value = names.len() as u64;
        let name_offset = u32::try_from(value).or(Err(ErrorKind::TooWide { value }))?;
        names.extend_from_slice(section.name);
        names.push(0);
        parts.push((SectionHeader { name_offset, ..section.header }, section.data));
    }
    let header = SectionHeader::new(SectionType::STRTAB, SectionFlags::empty(), ALIGNMENT as u64);
    parts.push((SectionHeader { name_offset: 1, ..header }, &names));

    let table_at = Header::size(layout.class) as usize;
    let stride = SectionHeader::size(layout.class) as usize;
    let count = parts.len() + 1;
    let mut file = alloc::vec![0; (table_at + count * stride).next_multiple_of(ALIGNMENT)];
    file.reserve(parts.iter().map(|(_, data)| data.len() + ALIGNMENT).sum());
    for (index, (mut header, data)) in (1..).zip(parts) {
        header.offset = file.len() as u64;
        if header.kind != SectionType::NOBITS {
            header.size = data.len() as u64;
            file.extend_from_slice(data);
            file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
        }
        header.put(layout, &mut file[table_at + index * stride..])?;
    }

    let header = Header {
        segment_header_size: SegmentHeader::size(layout.class) as u16,
        ..identity.header(layout, table_at as u64, count as u16 - 1)
    };
    header.put_new(&mut file)?;
    Ok(file)
}
