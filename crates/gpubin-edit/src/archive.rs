//! Static libraries. Members keep their headers, and the symbol index follows them.

use std::ops::Range;

use byteorder::{BE, ByteOrder, LE};
use gpubin_bytes::{Budget, Pieces};
use object::archive::{Header, MAGIC, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveKind};

use crate::Error;

/// Where a header has the member's size, in decimal.
const SIZE_FIELD: Range<usize> = 48..58;

pub(crate) struct Library<'a> {
    bytes: &'a [u8],
    archive: ArchiveFile<'a>,
    members: Vec<Member>,
}

struct Member {
    name: String,
    header: usize,
    data: Range<usize>,
}

impl<'a> Library<'a> {
    /// Gives `None` if `bytes` are no static library. `outer` is their name in a wheel.
    /// `count` is told of each member, and can refuse so many.
    pub(crate) fn parse(
        bytes: &'a [u8],
        outer: Option<&str>,
        count: impl Fn() -> Result<(), Error>,
    ) -> Result<Option<Self>, Error> {
        if !gpubin_scan::is_static_library(bytes) || bytes.starts_with(&THIN_MAGIC) {
            return Ok(None);
        }
        let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
        let mut members = Vec::new();
        let mut names = Budget::shared(bytes.len() as u64, "the total length of the names");
        for member in archive.members() {
            count()?;
            let member = member.map_err(damaged)?;
            let size = member.data(bytes).map_err(damaged)?.len();
            let start = member.file_range().0 as usize;
            let header = member.header().ok_or_else(|| damaged("a member has no header"))?;
            let header = std::ptr::from_ref(header).addr() - bytes.as_ptr().addr();
            let name = String::from_utf8_lossy(names.take(member.name(), header as u64)?);
            let name = outer.map_or_else(|| name.to_string(), |outer| format!("{outer}({name})"));
            members.push(Member { name, header, data: start..start + size });
        }
        Ok(Some(Self { bytes, archive, members }))
    }

    /// The name and the bytes of each member.
    pub(crate) fn members(&self) -> impl Iterator<Item = (Option<&str>, &'a [u8])> {
        self.members.iter().map(|member| (Some(&*member.name), &self.bytes[member.data.clone()]))
    }

    /// The library with these contents for its members, and where each of them starts.
    pub(crate) fn rewrite(
        &self,
        contents: impl Iterator<Item = Pieces<'a>>,
    ) -> Result<(Pieces<'a>, Vec<u64>), Error> {
        let start = self.members.first().map_or(self.bytes.len(), |first| first.header);
        let (mut body, mut headers, mut offsets) = (Pieces::new(), Vec::new(), Vec::new());
        for (index, (member, contents)) in self.members.iter().zip(contents).enumerate() {
            let next = self.members.get(index + 1).map_or(self.bytes.len(), |next| next.header);
            headers.push(start as u64 + body.len());
            let mut header = self.bytes[member.header..member.data.start].to_vec();
            // BSD puts a long name before the data, and counts it in.
            let size = (header.len() - size_of::<Header>()) as u64 + contents.len();
            let mut padding = &self.bytes[member.data.end..next];
            if contents.len() != member.data.len() as u64 {
                let text = format!("{size:<10}");
                if text.len() > SIZE_FIELD.len() {
                    return Err(damaged("a member would be too large"));
                }
                header[SIZE_FIELD].copy_from_slice(text.as_bytes());
                padding = &b"\n"[..size as usize % 2];
            }
            body.push(header);
            offsets.push(start as u64 + body.len());
            body.append(contents);
            body.push(padding);
        }

        let mut front = self.bytes[..start].to_vec();
        if self.members.iter().zip(&headers).any(|(old, &new)| old.header as u64 != new) {
            self.update_index(&mut front, &headers)?;
        }
        let mut library = Pieces::from(front);
        library.append(body);
        Ok((library, offsets))
    }

    /// Points each symbol at its member's new header. `front` is all before the first member.
    fn update_index(&self, front: &mut [u8], headers: &[u64]) -> Result<(), Error> {
        let Some(symbols) = self.archive.symbols().map_err(damaged)? else { return Ok(()) };
        // Where the first offset is, how far it is to the next, and how wide they are.
        let (first, stride, width, write): (_, _, _, fn(&mut [u8], u64, usize)) = match self
            .archive
            .kind()
        {
            ArchiveKind::Gnu => (4, 4, 4, BE::write_uint),
            ArchiveKind::Gnu64 => (8, 8, 8, BE::write_uint),
            ArchiveKind::Bsd => (8, 8, 4, LE::write_uint),
            ArchiveKind::Bsd64 => (16, 16, 8, LE::write_uint),
            _ => return Err(damaged("its symbol index is of another kind than GNU's or BSD's")),
        };
        let table = index_start(front) + first;
        for (symbol, at) in symbols.zip((table..).step_by(stride)) {
            let old = symbol.map_err(damaged)?.offset().0;
            let member = self.members.binary_search_by_key(&old, |member| member.header as u64);
            let new = headers[member.map_err(|_| damaged("a symbol leads to no member"))?];
            let field =
                front.get_mut(at..at + width).filter(|_| width == 8 || new <= u32::MAX.into());
            write(
                field.ok_or_else(|| damaged("an offset does not fit its symbol index"))?,
                new,
                width,
            );
        }
        Ok(())
    }
}

/// Where the data of the first member starts, which is the symbol index.
fn index_start(front: &[u8]) -> usize {
    let name = front.get(MAGIC.len()..MAGIC.len() + 16).unwrap_or_default();
    let length =
        name.strip_prefix(b"#1/").and_then(|it| str::from_utf8(it).ok()?.trim_end().parse().ok());
    MAGIC.len() + size_of::<Header>() + length.unwrap_or(0)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::archive("static library", cause)
}
