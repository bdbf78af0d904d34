//! Bytes that can move between threads, and know where they came from.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;
use core::ops::Range;

use gpubin_bytes::{Buffer, Compression, Input, Payload, limits};

use crate::containers::Origin;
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
    /// What one byte here takes up in the file, in units of 2^-32.
    weight: u64,
    /// The bare zstd frame that this is in.
    pub(crate) frame: Option<Frame>,
    pub(crate) extent: Extent,
    /// How much of `member` names the library, as opposed to an object of a static one.
    library_length: usize,
    /// Whether the user named this very file.
    pub(crate) is_named: bool,
    /// Whether it is in a host file that registers no container with a runtime.
    pub(crate) lacks_wrappers: bool,
}

/// The two sizes of a compressed stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    pub(crate) stored: u64,
    pub(crate) size: u64,
}

impl Frame {
    /// The stored bytes that stand for this many inflated ones.
    pub(crate) fn share_of(self, bytes: u64) -> u64 {
        (u128::from(self.stored) * u128::from(bytes)).div_ceil(self.size.max(1).into()) as u64
    }
}

/// The size of the innermost file or member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// How many archives it is in.
    pub(crate) level: u8,
    /// What it takes up in the outermost file.
    pub(crate) stored: u64,
    pub(crate) size: u64,
}

impl Place {
    pub(crate) fn new(path: &str, file: usize, file_size: u64, origin: Origin) -> Self {
        Self {
            path: path.into(),
            file,
            file_size,
            member: None,
            section: None,
            stream: None,
            depth: 0,
            ratio: 1,
            weight: 1 << 32,
            frame: None,
            extent: Extent { level: 0, stored: file_size, size: file_size },
            library_length: 0,
            is_named: origin == Origin::Named,
            lacks_wrappers: false,
        }
    }

    /// Whether this is a file that was named, and not one that was found in a folder or an archive.
    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// The member that is a library of its own: the same as `member`, but for an object of a
    /// static library, that library.
    pub fn library(&self) -> Option<&str> {
        self.member.as_deref()?.get(..self.library_length).filter(|name| !name.is_empty())
    }

    /// Whether this is the section in which nvcc keeps device code as it was before it was linked.
    pub fn holds_relocatable_code(&self) -> bool {
        self.section.as_deref().is_some_and(|name| cubin::is_relocatable_section(name.as_bytes()))
    }

    /// What this many bytes here take up in the file, with compressed data shared in proportion.
    pub(crate) fn in_file(&self, bytes: u64) -> u64 {
        ((u128::from(bytes) * u128::from(self.weight)) >> 32).try_into().unwrap_or(u64::MAX)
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

    pub(crate) fn empty(place: Arc<Place>) -> Self {
        Self { data: Data::Borrowed(&[]), range: 0..0, place }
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
        let place = Place { section: Some(place_name(name)), ..(*self.place).clone() };
        Self { place: Arc::new(place), ..self.narrow(part) }
    }

    /// An object of a static library, or the like.
    pub(crate) fn member(&self, name: &[u8], part: Input<'_>) -> Self {
        Self {
            place: Arc::new(self.member_place(name, part.len(), part.len())),
            ..self.narrow(part)
        }
    }

    /// A file in a wheel, which is `size` bytes long once `stored` is inflated.
    pub(crate) fn packed_file(&self, name: &[u8], stored: Input<'_>, size: u64) -> Self {
        let mut place = self.member_place(name, stored.len(), size);
        place.library_length = place.member.as_ref().map_or(0, String::len);
        Self { place: Arc::new(place), ..self.narrow(stored) }
    }

    fn member_place(&self, name: &[u8], stored: u64, size: u64) -> Place {
        let outer = &*self.place;
        let member = match &outer.member {
            Some(outer) => format!("{outer}({})", place_name(name)),
            None => place_name(name),
        };
        let level = outer.extent.level.saturating_add(1);
        let extent = Extent { level, stored: outer.in_file(stored), size };
        Place { member: Some(member), extent, is_named: false, ..outer.clone() }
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

    /// The contents of this zstd frame, which has `size` bytes in it.
    pub(crate) fn unpack_frame(&self, size: u64) -> Result<Self, Fault> {
        let mut contents =
            self.unpack(Payload::compressed(self.input(), Compression::Zstd, size)?)?;
        Arc::make_mut(&mut contents.place).frame = Some(Frame { stored: self.input().len(), size });
        Ok(contents)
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
        let weight = u128::from(place.weight) * u128::from(stored.len()) / size.max(1) as u128;
        place.weight = weight.try_into().unwrap_or(u64::MAX);
        Ok(Self { range: 0..size, data: Data::Shared(Arc::new(buffer)), place: Arc::new(place) })
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.input(), self.place)
    }
}

fn place_name(name: &[u8]) -> String {
    text(&name[..name.len().min(limits::MAX_PLACE_LENGTH)])
}

/// Checking for valid UTF-8 alone is several times faster than the lossy conversion.
pub(crate) fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), String::from)
}
