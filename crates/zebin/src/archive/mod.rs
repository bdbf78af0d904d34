//! The fat binary: a System V `ar` archive with no symbol table and no long names.

#[cfg(feature = "alloc")]
mod write;

use gpubin_bytes::{Framed, Input, UntilError};
#[cfg(feature = "alloc")]
pub use write::ArchiveWriter;
use zerocopy::{FromBytes, Immutable, KnownLayout, Unaligned};

use crate::{Device, Error, ErrorKind};

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: u64 = size_of::<MemberHeader>() as u64;
const HEADER_END: [u8; 2] = *b"`\n";

#[derive(FromBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct MemberHeader {
    name: [u8; 16],
    date_owner_and_mode: [u8; 32],
    size: [u8; 10],
    end: [u8; 2],
}

/// An archive of zebins or of wrapped patch-token programs, one for each device.
#[derive(Clone, Copy, Debug)]
pub struct Archive<'a> {
    input: Input<'a>,
}

/// One member of an archive.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    name: &'a [u8],
    data: Input<'a>,
}

impl<'a> Archive<'a> {
    /// Whether `bytes` start like Intel's archive and not like a static library. It needs 68 bytes.
    pub fn sniff(bytes: &[u8]) -> bool {
        let first = bytes.strip_prefix(MAGIC).and_then(|rest| Member::header(rest.into()).ok());
        first.is_some_and(|(name, _)| {
            let member = Member { name, data: Input::default() };
            member.is_padding() || member.is_generic_ir() || member.device().is_some()
        })
    }

    /// Reads the archive at the start of `input`. Nothing gives its length, so it ends before the
    /// first bytes that do not start like a member.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        input.expect_magic(MAGIC, "an archive")?;
        let mut end = MAGIC.len() as u64;
        while Member::seems_to_start(input.skip(end)) {
            end += Member::parse(input.skip(end))?.stored_size();
        }
        Ok(Self { input: input.take(end) })
    }

    /// The archive's bytes, without whatever followed them.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The members, without those that only align the next one.
    pub fn members(&self) -> impl Iterator<Item = Result<Member<'a>, Error>> + Clone + use<'a> {
        let mut rest = self.input.skip(MAGIC.len() as u64);
        UntilError::new(move || {
            while !rest.is_empty() {
                let member = Member::parse(rest)?;
                rest = rest.skip(member.stored_size());
                if !member.is_padding() {
                    return Ok(Some(member));
                }
            }
            Ok(None)
        })
    }
}

impl<'a> Framed<'a> for Archive<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        Self::parse(input).map(|archive| (archive, archive.input.len()))
    }
}

impl<'a> Member<'a> {
    /// Either end of a header will do, so that damage to one is an error and not the archive's end.
    fn seems_to_start(input: Input<'_>) -> bool {
        let starts = [b"64.".as_slice(), b"32.", b"pad_", b"generic_ir"];
        starts.iter().any(|start| input.bytes().starts_with(start))
            || input.record::<MemberHeader>(0, "").is_ok_and(|header| header.end == HEADER_END)
    }

    /// The name and the size in a header.
    fn header(input: Input<'a>) -> Result<(&'a [u8], u64), Error> {
        let header: &MemberHeader = input.record(0, "archive member's header")?;
        let name = header.name.trim_ascii_end();
        match str::from_utf8(header.size.trim_ascii_end()).map(str::parse) {
            Ok(Ok(size)) if header.end == HEADER_END => {
                Ok((name.strip_suffix(b"/").unwrap_or(name), size))
            }
            _ => Err(Error::new(input.offset(), ErrorKind::BadMemberHeader)),
        }
    }

    fn parse(input: Input<'a>) -> Result<Self, Error> {
        let (name, size) = Self::header(input)?;
        Ok(Self { name, data: input.slice(HEADER_SIZE, size, "archive member")? })
    }

    fn stored_size(&self) -> u64 {
        HEADER_SIZE + self.data.len().next_multiple_of(2)
    }

    fn is_padding(&self) -> bool {
        self.name.strip_prefix(b"pad_").is_some_and(|number| number.iter().all(u8::is_ascii_digit))
    }

    /// Its name, such as `64.12.55.8`: the width of pointers, then the device.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Its contents.
    pub fn data(&self) -> Input<'a> {
        self.data
    }

    /// Whether it is the wrapper with the IR that the driver compiles for all other devices.
    pub fn is_generic_ir(&self) -> bool {
        self.name == b"generic_ir"
    }

    /// The device that its name gives.
    pub fn device(&self) -> Option<Device> {
        let name = str::from_utf8(self.name).ok()?;
        let device = name.strip_prefix("64.").or(name.strip_prefix("32."))?;
        // Older archives have an acronym and a stepping: `64.tgllp.0`.
        device.parse().ok().or_else(|| device.split_once('.')?.0.parse().ok())
    }
}
