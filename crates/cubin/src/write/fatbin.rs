use alloc::borrow::Cow;
use alloc::vec::Vec;

use gpubin_bytes::{Buffer, Compression, Encoder, Payload, Pieces, limits};
use zerocopy::IntoBytes;

use super::header::{ALIGNMENT, Header, narrow};
use crate::entry::{HEADER_SIZE, Members};
use crate::{Cubin, Entry, EntryKind, Error, ErrorKind, Fatbin, ptx, raw};

/// A fatbin in the making.
///
/// An index counts as [`Fatbin::entries`] does, and goes on through the entries that were pushed.
/// No edit changes one. A method that takes an index panics if there never was such an entry.
#[derive(Clone, Debug)]
pub struct FatbinWriter<'a> {
    header: raw::FatbinHeader,
    /// What a longer header than the usual one has after the known fields.
    header_rest: &'a [u8],
    stored: Vec<Stored<'a>>,
    items: Vec<Item<'a>>,
}

/// An entry as the file has it, which stands for the next `count` items.
#[derive(Clone, Debug)]
struct Stored<'a> {
    /// Its bytes, which are none for a new entry.
    bytes: &'a [u8],
    /// The header and the stream of a concatenated entry.
    group: Option<(Header<'a>, Payload<'a>)>,
    count: usize,
}

/// One image.
#[derive(Clone, Debug)]
struct Item<'a> {
    header: Header<'a>,
    source: Source<'a>,
    compression: Option<Compression>,
    is_recompressed: bool,
    is_removed: bool,
}

#[derive(Clone, Debug)]
enum Source<'a> {
    Old(Payload<'a>),
    New(Cow<'a, [u8]>),
}

impl Default for FatbinWriter<'_> {
    fn default() -> Self {
        let header_size = (size_of::<raw::FatbinHeader>() as u16).into();
        let header = raw::FatbinHeader {
            magic: *Fatbin::MAGIC,
            version: 1.into(),
            header_size,
            entries_size: 0.into(),
        };
        Self { header, header_rest: &[], stored: Vec::new(), items: Vec::new() }
    }
}

impl<'a> FatbinWriter<'a> {
    /// An empty fatbin.
    pub fn new() -> Self {
        Self::default()
    }

    /// The entries of `fatbin`. With no edit, it writes the same bytes.
    pub fn from_fatbin(fatbin: &Fatbin<'a>) -> Result<Self, Error> {
        let input = fatbin.input();
        let header: raw::FatbinHeader = *input.record(0, "fatbin header")?;
        let entries_at = header.header_size.get().into();
        let header_rest = input.take(entries_at).skip(size_of_val(&header) as u64).bytes();
        let mut writer = Self { header, header_rest, ..Self::new() };
        let mut rest = input.skip(entries_at);
        while !rest.is_empty() {
            let (entry, size) = Entry::parse(rest)?;
            let (first, mut group) = (writer.items.len(), None);
            if entry.kind() == EntryKind::CONCATENATED {
                group = Some((Header::of(&entry), entry.payload()?));
                let mut members = Members::of(&entry)?;
                while let Some(member) = members.next()? {
                    writer.add(Header::of(&member), Source::Old(member.payload()?))?;
                }
            } else {
                writer.add(Header::of(&entry), Source::Old(entry.payload()?))?;
            }
            let count = writer.items.len() - first;
            writer.stored.push(Stored { bytes: rest.take(size).bytes(), group, count });
            rest = rest.skip(size);
        }
        Ok(writer)
    }

    fn add(&mut self, header: Header<'a>, source: Source<'a>) -> Result<&mut Item<'a>, Error> {
        limits::check(self.items.len() as u64 + 1, limits::MAX_ENTRIES, "fatbin entry count", 0)?;
        let compression = match source {
            Source::Old(payload) => payload.compression(),
            Source::New(_) => None,
        };
        Ok(self.items.push_mut(Item {
            header,
            source,
            compression,
            is_recompressed: false,
            is_removed: false,
        }))
    }

    /// Adds an entry for a bare cubin or for PTX, whose architecture is read from it.
    pub fn push(
        &mut self,
        image: impl Into<Pieces<'a>>,
        compression: Option<Compression>,
    ) -> Result<(), Error> {
        let image = image.into().into_bytes();
        self.add(Header::for_image(&image)?, Source::New(image))?.compression = compression;
        self.stored.push(Stored { bytes: &[], group: None, count: 1 });
        Ok(())
    }

    /// Drops an entry.
    pub fn remove(&mut self, index: usize) {
        self.items[index].is_removed = true;
    }

    /// Gives an entry another image, which is compressed as the old one was. The entry's
    /// architecture stays: whether the image suits it is for the caller to check.
    ///
    /// # Errors
    ///
    /// If the image is of another kind, or if the entry's encoding is not public.
    pub fn replace(&mut self, index: usize, image: impl Into<Pieces<'a>>) -> Result<(), Error> {
        let (item, image) = (&mut self.items[index], image.into().into_bytes());
        if item.compression == Some(Compression::Opaque) {
            return Err(Error::new(0, ErrorKind::WrongCompression(Compression::Opaque)));
        }
        item.header.follow(&image)?;
        item.source = Source::New(image);
        Ok(())
    }

    /// Has an entry compressed anew, or stored raw. An entry stays as it is if its encoding is not
    /// public, or if compressing is its only edit and would not make it smaller.
    pub fn set_compression(&mut self, index: usize, compression: Option<Compression>) {
        let item = &mut self.items[index];
        if item.compression != Some(Compression::Opaque)
            && item.compression.or(compression).is_some()
        {
            (item.compression, item.is_recompressed) = (compression, true);
        }
    }

    /// The fatbin. Only the entries that were edited are inflated.
    pub fn finish(mut self, encoder: &mut Encoder) -> Result<Pieces<'a>, Error> {
        let (mut entries, mut items) = (Pieces::new(), self.items.into_iter());
        let mut buffer = Buffer::new();
        for stored in self.stored {
            let items = items.by_ref().take(stored.count).collect();
            entries.append(stored.write(items, &mut buffer, encoder)?);
        }
        self.header.entries_size.set(entries.len());
        let mut fatbin = Pieces::from([self.header.as_bytes(), self.header_rest].concat());
        fatbin.append(entries);
        Ok(fatbin)
    }
}

impl<'a> Stored<'a> {
    fn write(
        self,
        mut items: Vec<Item<'a>>,
        buffer: &mut Buffer,
        encoder: &mut Encoder,
    ) -> Result<Pieces<'a>, Error> {
        let has_same_images =
            items.iter().all(|it| !it.is_removed && matches!(it.source, Source::Old(_)));
        if has_same_images && !items.iter().any(|it| it.is_recompressed) {
            return Ok(self.bytes.into());
        }
        let is_to_shrink = has_same_images && items.iter().all(|it| it.compression.is_some());
        items.retain(|item| !item.is_removed);

        // The members of a group share one stream, which is inflated once.
        let old = items.iter().filter_map(|item| match item.source {
            Source::Old(payload) => Some(payload),
            Source::New(_) => None,
        });
        let stream = match old.max_by_key(|payload| payload.range().end) {
            Some(last) => last.stream().prefix(last.range().end, buffer)?,
            None => Default::default(),
        };
        let images = items.into_iter().map(|item| {
            let image = match item.source {
                Source::New(image) => image,
                Source::Old(payload) => match payload.as_raw() {
                    Some(raw) => raw.bytes().into(),
                    None => stream
                        .skip(payload.range().start)
                        .take(payload.size())
                        .bytes()
                        .to_vec()
                        .into(),
                },
            };
            (trimmed(image, item.header.kind()), item.header, item.compression)
        });
        let images: Vec<_> = images.collect();

        let mut written = Pieces::new();
        match self.group {
            Some((header, stream))
                if images.len() > 1 && images.iter().all(|it| it.2 == stream.compression()) =>
            {
                let members = images.into_iter().map(|(image, header, _)| (header, image));
                written = concatenate(header, members, stream.compression(), encoder)?;
            }
            _ => {
                for (image, header, compression) in images {
                    written.append(header.with_payload(image, compression, encoder)?);
                }
            }
        }
        let is_no_gain = is_to_shrink && written.len() >= self.bytes.len() as u64;
        Ok(if is_no_gain { self.bytes.into() } else { written })
    }
}

/// A concatenated entry of these members.
fn concatenate<'a>(
    mut group: Header<'a>,
    members: impl ExactSizeIterator<Item = (Header<'a>, Cow<'a, [u8]>)>,
    compression: Option<Compression>,
    encoder: &mut Encoder,
) -> Result<Pieces<'a>, Error> {
    let (count, mut headers, mut images) = (members.len() as u64, Vec::new(), Pieces::new());
    for (mut header, image) in members {
        let at = images.len();
        images.push(image);
        images.pad_to(images.len().next_multiple_of(ALIGNMENT));
        (header.raw.header_size, header.raw.padded_size) =
            (narrow(at)?, (images.len() - at).into());
        headers.extend(header.to_bytes());
    }
    let size = narrow((size_of::<raw::MemberTable>() + headers.len()) as u64)?;
    let table = raw::MemberTable { count: narrow(count)?, size };
    let table_at = u64::from(group.raw.options_offset.get()).max(HEADER_SIZE);
    let before = &group.strings[..(table_at - HEADER_SIZE) as usize];
    group.strings = [before, table.as_bytes(), &headers].concat().into();
    group.raw.options_offset = narrow(table_at)?;
    group.with_payload(images.into_bytes(), compression, encoder)
}

/// A cubin without its padding, or PTX without a byte-order mark and with exactly one NUL.
fn trimmed(image: Cow<'_, [u8]>, kind: EntryKind) -> Cow<'_, [u8]> {
    if kind == EntryKind::PTX {
        let text = ptx::text(&image);
        return [text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text), &[0]].concat().into();
    }
    let size = Cubin::parse(&*image)
        .and_then(|cubin| cubin.size())
        .map_or(image.len(), |size| size as usize);
    match image {
        _ if image[size..].iter().any(|&byte| byte != 0) => image,
        Cow::Borrowed(bytes) => bytes[..size].into(),
        Cow::Owned(mut bytes) => {
            bytes.truncate(size);
            bytes.into()
        }
    }
}
