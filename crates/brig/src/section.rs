//! Sections, and the checks on every offset into one.

use byteorder::{ByteOrder, LE};
use gpubin_bytes::{Input, Record};

use crate::raw::SectionHeader;
use crate::{Error, ErrorKind, Kind, Part, Problem};

/// Entries start at multiples of this, and their sizes are multiples of it.
const ALIGNMENT: u32 = 4;

/// A code or operand entry starts with its size and its kind, of two bytes each.
const ENTRY_HEADER: usize = 4;

/// One section of a module.
#[derive(Clone, Copy, Debug)]
pub struct Section<'a> {
    pub(crate) input: Input<'a>,
    /// Where the first entry is.
    pub(crate) start: u32,
    name: &'a [u8],
    part: Part,
}

/// An entry of the code or operand section whose fields are not read yet.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub(crate) at: u32,
    pub(crate) kind: Kind,
    /// The whole entry.
    pub(crate) bytes: &'a [u8],
}

impl Part {
    /// An error at `at` in this part, whose bytes are `input`.
    #[cold]
    pub(crate) fn error(self, input: Input<'_>, at: u64, problem: Problem) -> Error {
        let offset = input.offset_of(at.min(input.len()));
        Error::new(offset, ErrorKind::Module { part: self, at, problem })
    }

    /// The error of a failed read from `input`, with its place in this part.
    #[cold]
    pub(crate) fn locate(self, input: Input<'_>, error: &gpubin_bytes::Error) -> Error {
        let past = match *error.kind() {
            gpubin_bytes::ErrorKind::PastEnd { by, .. } => by,
            _ => 0,
        };
        let at = error.offset().wrapping_sub(input.offset()).saturating_add(past);
        self.error(input, at, (*error.kind()).into())
    }
}

impl<'a> Section<'a> {
    /// Reads the section at the start of `input`.
    pub(crate) fn parse(input: Input<'a>, part: Part) -> Result<Self, Error> {
        let locate = |error| part.locate(input, &error);
        let header: &SectionHeader = input.record(0, "section header").map_err(locate)?;
        let input = input.slice(0, header.byte_count.get(), "section").map_err(locate)?;
        let start = header.header_byte_count.get();
        let name = (input.slice(0, start.into(), "section header"))
            .and_then(|it| {
                it.slice(size_of::<SectionHeader>() as u64, header.name_length.get().into(), "name")
            })
            .map_err(locate)?;
        let section = Self { input, start, name: name.bytes(), part };
        if !matches!(part, Part::Extra(_)) {
            section.check_standard()?;
        }
        Ok(section)
    }

    /// A section that is stored with no header.
    pub(crate) fn headless(input: Input<'a>, name: &'a [u8], part: Part) -> Self {
        Self { input, start: 0, name, part }
    }

    fn check_standard(&self) -> Result<(), Error> {
        let (size, limit) = (self.input.len(), u32::MAX.into());
        let problem = if self.name != self.part.name().as_bytes() {
            Problem::SectionName
        } else if size > limit {
            Problem::over_limit("section size", size, limit)
        } else if !self.start.is_multiple_of(ALIGNMENT) {
            Problem::invalid("section header size", self.start)
        } else {
            return Ok(());
        };
        Err(self.error(0, problem))
    }

    /// Its name, such as `hsa_code` or `hsa_debug`.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Its bytes with its header, from which offsets count.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// Its bytes after the header.
    pub fn contents(&self) -> Input<'a> {
        self.input.skip(self.start.into())
    }

    /// Where a standard section ends.
    pub(crate) fn end(&self) -> u32 {
        self.input.len() as u32
    }

    #[cold]
    pub(crate) fn error(&self, at: u32, problem: Problem) -> Error {
        self.part.error(self.input, at.into(), problem)
    }

    #[cold]
    pub(crate) fn wrong_kind(&self, at: u32, expected: &'static str, found: Kind) -> Error {
        self.error(at, Problem::WrongKind { expected, found })
    }

    #[inline(always)]
    pub(crate) fn check_offset(&self, at: u32) -> Result<(), Error> {
        if !at.is_multiple_of(ALIGNMENT) {
            return Err(self.error(at, Problem::Misaligned));
        }
        if at < self.start {
            return Err(self.error(at, Problem::IntoHeader));
        }
        Ok(())
    }

    /// The `len` bytes at `at`, which must not reach past `end`.
    #[inline(always)]
    fn span(&self, at: u32, len: u64, end: u32, what: &'static str) -> Result<&'a [u8], Error> {
        // Unlike `Input::slice`, this builds no error that would then have to be converted.
        let input = self.input.take(end.into());
        if u64::from(at) + len > input.len() {
            return Err(self.out_of_bounds(at, len, input.len(), what));
        }
        Ok(&input.bytes()[at as usize..][..len as usize])
    }

    #[cold]
    fn out_of_bounds(&self, at: u32, need: u64, end: u64, what: &'static str) -> Error {
        let error = gpubin_bytes::Error::out_of_bounds(0, end, at.into(), need, what);
        self.error(at, (*error.kind()).into())
    }

    /// The bytes of the data entry at `at`.
    #[inline(always)]
    pub(crate) fn counted(&self, at: u32) -> Result<&'a [u8], Error> {
        self.check_offset(at)?;
        let len = LE::read_u32(self.span(at, 4, u32::MAX, "data entry")?);
        Ok(&self.span(at, 4 + u64::from(len), u32::MAX, "data entry")?[4..])
    }

    /// The code or operand entry at `at`, which must not reach past `end`.
    #[inline(always)]
    pub(crate) fn frame(&self, at: u32, end: u32) -> Result<Frame<'a>, Error> {
        self.check_offset(at)?;
        let header = self.span(at, ENTRY_HEADER as u64, end, "entry")?;
        let (size, kind) = (LE::read_u16(header), Kind(LE::read_u16(&header[2..])));
        if size == 0 || !u32::from(size).is_multiple_of(ALIGNMENT) {
            return Err(self.invalid(at, "entry size", size.into()));
        }
        Ok(Frame { at, kind, bytes: self.span(at, size.into(), end, "entry")? })
    }

    /// The record that follows the header of `frame` and `skip` more bytes.
    #[inline(always)]
    pub(crate) fn fields<T: Record>(&self, frame: Frame<'a>, skip: usize) -> Result<&'a T, Error> {
        match frame.bytes.get(ENTRY_HEADER + skip..).map(T::ref_from_prefix) {
            Some(Ok((record, _))) => Ok(record),
            _ => Err(self.invalid(frame.at, "size of an entry of this kind", frame.bytes.len())),
        }
    }

    #[cold]
    pub(crate) fn invalid(&self, at: u32, what: &'static str, size: usize) -> Error {
        self.error(at, Problem::invalid(what, size as u64))
    }
}
