use gpubin_bytes::{Framed, Input, UntilError, limits};

use crate::entry::Members;
use crate::{Entry, EntryKind, Error, raw};

const HEADER_SIZE: u64 = size_of::<raw::FatbinHeader>() as u64;

/// A fatbin: the images of one translation unit, from which the driver picks one.
#[derive(Clone, Copy, Debug)]
pub struct Fatbin<'a> {
    input: Input<'a>,
    entries_at: u64,
}

impl<'a> Fatbin<'a> {
    /// The first bytes of a fatbin.
    pub const MAGIC: &'static [u8; 4] = b"\x50\xed\x55\xba";

    /// Reads the fatbin at the start of `input`. Its entries are checked as they are read.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let (entries_at, size) = Self::sizes(input)?;
        Ok(Self { input: input.slice(0, size, "fatbin")?, entries_at })
    }

    /// Reads as much of a fatbin as `input` has, to get at the entries of a file that is cut short.
    pub fn parse_truncated(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let (entries_at, size) = Self::sizes(input)?;
        Ok(Self { input: input.take(size), entries_at })
    }

    fn sizes(input: Input<'a>) -> Result<(u64, u64), Error> {
        input.expect_magic(Self::MAGIC, "a fatbin")?;
        let header: &raw::FatbinHeader = input.record(0, "fatbin header")?;
        if header.version.get() != 1 {
            return Err(input.unsupported(4, "fatbin version", header.version.get()).into());
        }
        let header_size = u64::from(header.header_size.get());
        if header_size < HEADER_SIZE {
            return Err(input.invalid(6, "fatbin header size", header_size).into());
        }
        Ok((header_size, header_size.saturating_add(header.entries_size.get())))
    }

    /// Its bytes, from the magic to its end.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// Its entries, with the members of a concatenated entry in place of that entry.
    ///
    /// The iterator is finished after an error; [`after_damage`](Self::after_damage) goes on.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry<'a>, Error>> + use<'a> {
        let mut rest = self.input.skip(self.entries_at);
        let mut members = Members::default();
        let mut count = 0;
        UntilError::new(move || {
            loop {
                if rest.is_empty() && members.is_done() {
                    return Ok(None);
                }
                count += 1;
                limits::check(count, limits::MAX_ENTRIES, "fatbin entry count", rest.offset())?;
                if let Some(member) = members.next()? {
                    return Ok(Some(member));
                }
                let (entry, size) = Entry::parse(rest)?;
                rest = rest.skip(size);
                if entry.kind() != EntryKind::CONCATENATED {
                    return Ok(Some(entry));
                }
                members = Members::of(&entry)?;
            }
        })
    }

    /// The same fatbin from the first likely entry header past the file offset `offset`.
    pub fn after_damage(&self, offset: u64) -> Option<Self> {
        let from =
            offset.saturating_sub(self.input.offset()).max(self.entries_at).saturating_add(1);
        // A size that is too large takes in the next fatbin, whose entries are not this one's.
        let entries_at = ((from - 1) / 8 * 8..self.input.len())
            .step_by(8)
            .take_while(|&at| !self.input.skip(at).bytes().starts_with(Self::MAGIC))
            .find(|&at| at >= from && Entry::is_likely(self.input.skip(at)))?;
        Some(Self { entries_at, ..*self })
    }
}

impl<'a> Framed<'a> for Fatbin<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        Self::parse(input).map(|fatbin| (fatbin, fatbin.input.len()))
    }
}
