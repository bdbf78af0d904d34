//! Bytes that can move between threads, and know where they came from.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;
use core::ops::Range;

use gpubin_bytes::{Buffer, Input, Payload, limits};

use crate::error::Fault;

/// Where something was found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path, or the name that the walk was given.
    pub path: Arc<str>,
    /// Which of the walk's files that is, from 0.
    pub file: usize,
    /// The file's size.
    pub file_size: u64,
    /// The member of a wheel or archive. One inside another is written `outer(inner)`.
    pub member: Option<String>,
    /// The section of the host file.
    pub section: Option<String>,
    /// If this is inside compressed data, where in the file that data starts.
    pub stream: Option<u64>,
    depth: u64,
    /// How many times larger than in the file the bytes here have become.
    pub(crate) ratio: u64,
}

impl Place {
    pub(crate) fn new(path: &str, file: usize, file_size: u64) -> Self {
        let (member, section, stream) = (None, None, None);
        Self { path: path.into(), file, file_size, member, section, stream, depth: 0, ratio: 1 }
    }

    /// The same place, inside the stream that starts at `offset`.
    pub(crate) fn inside_stream(&self, offset: u64) -> Self {
        Self { stream: self.stream.or(Some(offset)), ..self.clone() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.member.iter().try_for_each(|member| write!(f, ": {member}"))?;
        self.section.iter().try_for_each(|section| write!(f, ": section {section}"))
    }
}

#[derive(Clone)]
pub(crate) enum Data<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

impl Data<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(owner) => (**owner).as_ref(),
        }
    }
}

/// A part of a file, or of something inflated from it. It keeps the whole alive.
#[derive(Clone)]
pub(crate) struct Region<'a> {
    data: Data<'a>,
    range: Range<usize>,
    pub(crate) place: Arc<Place>,
}

impl<'a> Region<'a> {
    pub(crate) fn new(data: Data<'a>, place: Place) -> Self {
        Self { range: 0..data.bytes().len(), data, place: Arc::new(place) }
    }

    pub(crate) fn input(&self) -> Input<'_> {
        Input::at(&self.data.bytes()[self.range.clone()], self.range.start as u64)
    }

    /// The region of `part`, which was cut from this region's input.
    pub(crate) fn narrow(&self, part: Input<'_>) -> Self {
        let start = part.offset() as usize;
        Self { range: start..start + part.bytes().len(), ..self.clone() }
    }

    pub(crate) fn section(&self, name: &[u8], part: Input<'_>) -> Self {
        let place = Place { section: Some(text(name)), ..(*self.place).clone() };
        Self { place: Arc::new(place), ..self.narrow(part) }
    }

    pub(crate) fn member(&self, name: &[u8], part: Input<'_>) -> Self {
        let member = match &self.place.member {
            Some(outer) => format!("{outer}({})", text(name)),
            None => text(name),
        };
        let place = Place { member: Some(member), ..(*self.place).clone() };
        Self { place: Arc::new(place), ..self.narrow(part) }
    }

    /// For errors whose offsets count the bytes inflated from the stream at `offset`.
    pub(crate) fn inside_stream(&self, offset: u64) -> Self {
        Self { place: Arc::new(self.place.inside_stream(offset)), ..self.clone() }
    }

    /// The same bytes, one container deeper.
    pub(crate) fn nested(&self) -> Result<Self, Fault> {
        let depth = self.place.depth + 1;
        limits::check(depth, limits::MAX_NESTING, "nesting depth", self.input().offset())?;
        Ok(Self { place: Arc::new(Place { depth, ..(*self.place).clone() }), ..self.clone() })
    }

    /// The contents of `payload`, inflated into memory of their own if they must be.
    pub(crate) fn unpack(&self, payload: Payload<'_>) -> Result<Self, Fault> {
        if let Some(raw) = payload.as_raw() {
            return Ok(self.narrow(raw));
        }
        let stored = payload.stored();
        let mut buffer = Buffer::new();
        let size = payload.bytes(&mut buffer)?.bytes().len();
        let mut place = self.place.inside_stream(stored.offset());
        place.ratio = place.ratio.saturating_mul((payload.size() / stored.len().max(1)).max(1));
        Ok(Self { range: 0..size, data: Data::Shared(Arc::new(buffer)), place: Arc::new(place) })
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.input(), self.place)
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
