//! The header of a fatbin's entry: made for an image, and put before its payload.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use gpubin_bytes::{Compression, Encoder, Input, Pieces, limits};
use zerocopy::little_endian::U32;
use zerocopy::{FromZeros, IntoBytes};

use crate::entry::{ENTRY_VERSION, HEADER_SIZE};
use crate::{Cubin, Entry, EntryFlags, EntryKind, Error, ErrorKind, Sm, Suffix, ptx, raw};

/// Headers and payloads are padded to a multiple of this.
pub(super) const ALIGNMENT: u64 = 8;
/// The first architecture whose entries hold a copy of `.nv.compat`, and the flag that they have.
const FIRST_WITH_COMPAT: u32 = 100;
const COMPAT_FLAG: u64 = 0x100_0000;

/// The fixed fields, and all that follows them.
#[derive(Clone, Debug)]
pub(super) struct Header<'a> {
    pub(super) raw: raw::EntryHeader,
    pub(super) strings: Cow<'a, [u8]>,
}

/// What a header says about an image.
struct Facts {
    kind: EntryKind,
    sm: Sm,
    version: (u16, u16),
    is_wide: bool,
    options: Option<Vec<u8>>,
}

impl Facts {
    fn of(image: &[u8]) -> Result<Self, Error> {
        if let Some(ptx::Header { version, target }) = ptx::Header::parse(image) {
            let options = Some([0].into());
            return Ok(Self { kind: EntryKind::PTX, sm: target, version, is_wide: true, options });
        }
        if !image.starts_with(&elf_sections::MAGIC) {
            return Err(Error::new(0, ErrorKind::NotAnImage));
        }
        let cubin = Cubin::parse(image)?;
        let (sm, compat) = (cubin.sm()?, cubin.compatibility_section()?.bytes());
        let has_copy = sm.number >= FIRST_WITH_COMPAT && !compat.is_empty();
        let options = has_copy.then(|| [&[0], compat].concat());
        let (version, is_wide) = ((1, cubin.abi().into()), cubin.address_bits() == 64);
        Ok(Self { kind: EntryKind::CUBIN, sm, version, is_wide, options })
    }
}

impl<'a> Header<'a> {
    pub(super) fn of(entry: &Entry<'a>) -> Self {
        Self { raw: *entry.raw(), strings: entry.header.skip(HEADER_SIZE).bytes().into() }
    }

    /// The header that `fatbinary` gives a cubin or PTX.
    pub(super) fn for_image(image: &[u8]) -> Result<Self, Error> {
        let facts = Facts::of(image)?;
        let mut flags = EntryFlags::LINUX;
        flags.set(EntryFlags::ADDRESS_64, facts.is_wide);
        flags.set(EntryFlags::ARCHITECTURE_SPECIFIC, facts.sm.suffix == Some(Suffix::Architecture));
        flags.set(EntryFlags::FAMILY_SPECIFIC, facts.sm.suffix == Some(Suffix::Family));
        let is_new_cubin = facts.kind == EntryKind::CUBIN && facts.sm.number >= FIRST_WITH_COMPAT;
        flags.set(EntryFlags::from_bits_retain(COMPAT_FLAG), is_new_cubin);

        let mut header = Self { raw: raw::EntryHeader::new_zeroed(), strings: Cow::default() };
        header.raw.kind.set(facts.kind.0);
        header.raw.version.set(ENTRY_VERSION);
        header.raw.sm.set(facts.sm.number);
        header.raw.flags.set(flags.bits());
        header.set_version(facts.version);
        header.set_strings(b"", facts.options.as_deref())?;
        Ok(header)
    }

    /// Follows a new image of the same kind. The architecture and the identifier stay.
    pub(super) fn follow(&mut self, image: &[u8]) -> Result<(), Error> {
        if !matches!(self.kind(), EntryKind::CUBIN | EntryKind::PTX) {
            return Ok(());
        }
        let facts = Facts::of(image)?;
        if facts.kind != self.kind() {
            return Err(Error::new(0, ErrorKind::WrongKind { old: self.kind(), new: facts.kind }));
        }
        self.set_version(facts.version);
        let bytes = self.to_bytes();
        let entry = Entry::of_header(Input::new(&bytes))?;
        // A copy of `.nv.compat` starts with a zero, which its length leaves out.
        if facts.kind == EntryKind::CUBIN && entry.options()?.first() == Some(&0) {
            self.set_strings(entry.identifier()?, facts.options.as_deref())?;
        }
        Ok(())
    }

    pub(super) fn kind(&self) -> EntryKind {
        EntryKind(self.raw.kind.get())
    }

    fn set_version(&mut self, (major, minor): (u16, u16)) {
        (self.raw.major_version, self.raw.minor_version) = (major.into(), minor.into());
    }

    /// `options` has the one byte that its length leaves out.
    fn set_strings(&mut self, identifier: &[u8], options: Option<&[u8]>) -> Result<(), Error> {
        let mut strings = Vec::new();
        let end = |strings: &[u8]| HEADER_SIZE + strings.len() as u64;
        let span = |at, len: usize| {
            Ok::<_, Error>(raw::Span { offset: narrow(at)?, length: narrow(len as u64)? })
        };
        let padded = |len: usize| len.next_multiple_of(ALIGNMENT as usize);
        (self.raw.identifier, self.raw.options_offset) = (raw::Span::new_zeroed(), 0.into());
        if !identifier.is_empty() {
            self.raw.identifier = span(HEADER_SIZE, identifier.len())?;
            strings.extend_from_slice(identifier);
            strings.resize(padded(strings.len() + 1), 0);
        }
        if let Some(options) = options {
            self.raw.options_offset = narrow(end(&strings))?;
            let place = span(end(&strings) + size_of::<raw::Span>() as u64, options.len() - 1)?;
            strings.extend(place.as_bytes().iter().chain(options));
            strings.resize(padded(strings.len()), 0);
        }
        self.strings = strings.into();
        Ok(())
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [self.raw.as_bytes(), &self.strings].concat()
    }

    /// The whole entry: this header, with its sizes and its codec set, and the payload.
    pub(super) fn with_payload(
        mut self,
        image: Cow<'a, [u8]>,
        compression: Option<Compression>,
        encoder: &mut Encoder,
    ) -> Result<Pieces<'a>, Error> {
        let mut flags = EntryFlags::from_bits_retain(self.raw.flags.get());
        // Only a member of a group comes here so, and on its own it could not be read again.
        if flags.intersects(EntryFlags::SCRAMBLED | EntryFlags::UNKNOWN_CODEC) {
            return Err(Error::new(0, ErrorKind::WrongCompression(Compression::Opaque)));
        }
        flags -= EntryFlags::ZLIB | EntryFlags::LZ4 | EntryFlags::ZSTD;
        flags |= match compression {
            None => EntryFlags::empty(),
            Some(Compression::Zlib) => EntryFlags::ZLIB,
            Some(Compression::Lz4) => EntryFlags::LZ4,
            Some(Compression::Zstd) => EntryFlags::ZSTD,
            Some(other) => return Err(Error::new(0, ErrorKind::WrongCompression(other))),
        };
        let (mut payload, mut sizes) = (image, (0, 0));
        if let Some(compression) = compression {
            let stream = encoder.compress(compression, &payload)?;
            sizes = (stream.len() as u64, payload.len() as u64);
            payload = stream.into();
        }
        let header_size = HEADER_SIZE + self.strings.len() as u64;
        let padded_size = (payload.len() as u64).next_multiple_of(ALIGNMENT);
        self.raw.flags.set(flags.bits());
        (self.raw.header_size, self.raw.padded_size) = (narrow(header_size)?, padded_size.into());
        (self.raw.compressed_size, self.raw.inflated_size) = (narrow(sizes.0)?, sizes.1.into());

        let mut entry = Pieces::from(self.to_bytes());
        entry.push(payload);
        entry.pad_to(header_size + padded_size);
        Ok(entry)
    }
}

pub(super) fn narrow(value: u64) -> Result<U32, Error> {
    limits::check(value, u32::MAX.into(), "a size in a fatbin entry", 0)?;
    Ok((value as u32).into())
}
