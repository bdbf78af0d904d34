use core::fmt;

use zerocopy::{FromBytes, Immutable, KnownLayout, Unaligned};

use crate::{Error, ErrorKind, Magic, limits};

/// A struct that can be viewed at any byte of a file.
pub trait Record: FromBytes + KnownLayout + Immutable + Unaligned {}
impl<T: FromBytes + KnownLayout + Immutable + Unaligned> Record for T {}

/// Bytes that know their place in the file, so that every error can name its offset.
///
/// All bounds checks and all conversions from a file's `u64` to `usize` happen here. An `at`
/// counts from the start of these bytes, and a `what` names the thing for the error message.
#[derive(Clone, Copy, Default)]
pub struct Input<'a> {
    bytes: &'a [u8],
    offset: u64,
}

impl<'a> Input<'a> {
    /// A whole file.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self::at(bytes, 0)
    }

    /// A part of a file that starts at `offset`.
    #[inline]
    pub const fn at(bytes: &'a [u8], offset: u64) -> Self {
        Self { bytes, offset }
    }

    /// The bytes.
    #[inline]
    pub const fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Where the bytes start in the file.
    #[inline]
    pub const fn offset(self) -> u64 {
        self.offset
    }

    /// Where the byte `at` lies in the file.
    #[inline]
    pub const fn offset_of(self, at: u64) -> u64 {
        self.offset.saturating_add(at)
    }

    /// How many bytes there are.
    #[inline]
    pub const fn len(self) -> u64 {
        self.bytes.len() as u64
    }

    /// Whether there are no bytes.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes from `at` on; none if `at` is past the end.
    #[inline]
    pub fn skip(self, at: u64) -> Self {
        let at = at.min(self.len());
        Self::at(&self.bytes[at as usize..], self.offset.wrapping_add(at))
    }

    /// The first `len` bytes, or all if there are fewer.
    #[inline]
    pub fn take(self, len: u64) -> Self {
        Self::at(&self.bytes[..len.min(self.len()) as usize], self.offset)
    }

    /// The bytes from the first one that is not zero.
    pub fn skip_zeros(self) -> Self {
        let blocks = self.bytes.as_chunks::<32>().0;
        let rest = self.skip(32 * blocks.iter().take_while(|&&b| b == [0; 32]).count() as u64);
        rest.skip(rest.bytes.iter().take_while(|&&byte| byte == 0).count() as u64)
    }

    /// The bytes from `at` on.
    #[inline]
    pub fn tail(self, at: u64, what: &'static str) -> Result<Self, Error> {
        if at > self.len() {
            return Err(self.out_of_bounds(at, 0, what));
        }
        Ok(self.skip(at))
    }

    /// Exactly `len` bytes from `at`.
    #[inline]
    pub fn slice(self, at: u64, len: u64, what: &'static str) -> Result<Self, Error> {
        if at > self.len() || len > self.len() - at {
            return Err(self.out_of_bounds(at, len, what));
        }
        Ok(self.skip(at).take(len))
    }

    /// The struct at `at`.
    #[inline]
    pub fn record<T: Record>(self, at: u64, what: &'static str) -> Result<&'a T, Error> {
        let size = size_of::<T>() as u64;
        T::ref_from_bytes(self.slice(at, size, what)?.bytes)
            .map_err(|_| self.out_of_bounds(at, size, what))
    }

    /// The `count` structs from `at`.
    #[inline]
    pub fn records<T: Record>(
        self,
        at: u64,
        count: u64,
        what: &'static str,
    ) -> Result<&'a [T], Error> {
        let size = count.saturating_mul(size_of::<T>() as u64);
        <[T]>::ref_from_bytes(self.slice(at, size, what)?.bytes)
            .map_err(|_| self.out_of_bounds(at, size, what))
    }

    /// The NUL-terminated string at `at`, without its NUL.
    #[inline(always)]
    pub fn c_str(self, at: u64, what: &'static str) -> Result<&'a [u8], Error> {
        let text = self.tail(at, what)?.take(limits::MAX_NAME_LENGTH + 1);
        match find_nul(text.bytes) {
            Some(len) => Ok(&text.bytes[..len]),
            None => {
                limits::check(text.len(), limits::MAX_NAME_LENGTH, "name length", text.offset)?;
                Err(Error::new(text.offset, ErrorKind::Unterminated { what }))
            }
        }
    }

    /// Whether the NUL-terminated string at `at` is `text`. It reads no further than that takes.
    #[inline]
    pub fn has_c_str(self, at: u64, text: &[u8]) -> bool {
        self.skip(at).bytes.strip_prefix(text).is_some_and(|rest| rest.first() == Some(&0))
    }

    /// Checks that the bytes start with `magic`.
    #[inline]
    pub fn expect_magic(self, magic: &[u8], what: &'static str) -> Result<(), Error> {
        if self.bytes.starts_with(magic) {
            Ok(())
        } else if magic.starts_with(self.bytes) {
            Err(self.out_of_bounds(0, magic.len() as u64, what))
        } else {
            Err(self.error(0, ErrorKind::WrongMagic { what, found: Magic::of(self.bytes) }))
        }
    }

    /// An error about the byte `at`.
    #[cold]
    pub fn error(self, at: u64, kind: ErrorKind) -> Error {
        Error::new(self.offset_of(at), kind)
    }

    /// An error about the field at `at`, which holds a `value` that the format rules out.
    #[cold]
    pub fn invalid(self, at: u64, what: &'static str, value: impl Into<u64>) -> Error {
        self.error(at, ErrorKind::Invalid { what, value: value.into() })
    }

    /// An error about the field at `at`, whose `value` selects a layout that is not known.
    #[cold]
    pub fn unsupported(self, at: u64, what: &'static str, value: impl Into<u64>) -> Error {
        self.error(at, ErrorKind::Unsupported { what, value: value.into() })
    }

    // A call would take the address of `self`, and so keep the whole view that holds it in memory.
    #[inline]
    fn out_of_bounds(self, at: u64, need: u64, what: &'static str) -> Error {
        Error::out_of_bounds(self.offset, self.len(), at, need, what)
    }
}

/// Most names are short, so the call through which `memchr` picks its instructions would cost as
/// much as the search. SSE2 needs no such choice.
#[inline]
fn find_nul(bytes: &[u8]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(nul) = memchr::arch::x86_64::sse2::memchr::One::new(0) {
        return nul.find(bytes);
    }
    memchr::memchr(0, bytes)
}

impl Error {
    /// The error for `need` bytes at `at`, in data of `len` bytes that starts at `offset`.
    #[cold]
    pub fn out_of_bounds(offset: u64, len: u64, at: u64, need: u64, what: &'static str) -> Self {
        let kind = match len.checked_sub(at) {
            Some(have) => ErrorKind::Truncated { what, need, have },
            None => ErrorKind::PastEnd { what, by: at - len },
        };
        Self::new(offset.saturating_add(at.min(len)), kind)
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Input<'a> {
    #[inline]
    fn from(bytes: &'a T) -> Self {
        Self::new(bytes.as_ref())
    }
}

/// Prints the place and not the bytes, which may be gigabytes.
impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Input({} bytes at {:#x})", self.len(), self.offset)
    }
}

/// A name from a file, for `Debug`: it prints as text, and not as a list of numbers.
pub fn quoted(name: &[u8]) -> impl fmt::Debug {
    fmt::from_fn(move |f| write!(f, "\"{}\"", name.escape_ascii()))
}
