use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;

static ZEROS: [u8; 16 << 10] = [0; 16 << 10];

/// What a writer made: new bytes, runs of zeros, and parts of its input that it only borrows.
///
/// ```
/// let mut pieces = gpubin_bytes::Pieces::new();
/// pieces.push(b"abc".as_slice());
/// pieces.pad_to(4);
/// pieces.push(vec![1, 2]);
/// assert_eq!(pieces.to_vec(), b"abc\0\x01\x02");
/// ```
#[derive(Clone, Default)]
pub struct Pieces<'a> {
    /// Each with the number of zeros that follow it.
    parts: Vec<(Cow<'a, [u8]>, u64)>,
    len: u64,
}

impl<'a> Pieces<'a> {
    /// No bytes.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many bytes there are.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds bytes at the end.
    pub fn push(&mut self, bytes: impl Into<Cow<'a, [u8]>>) {
        let bytes = bytes.into();
        if !bytes.is_empty() {
            self.len += bytes.len() as u64;
            self.parts.push((bytes, 0));
        }
    }

    /// Adds other pieces at the end.
    pub fn append(&mut self, other: Self) {
        self.len += other.len;
        self.parts.extend(other.parts);
    }

    /// Adds zeros until there are at least `len` bytes.
    pub fn pad_to(&mut self, len: u64) {
        if len > self.len {
            self.parts.push((Cow::Borrowed(&[]), len - self.len));
            self.len = len;
        }
    }

    /// The bytes in order, to be written one slice after the other. No slice is empty.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let slices = self.parts.iter().flat_map(|(bytes, count)| {
            let starts = (0..*count).step_by(ZEROS.len());
            let zeros =
                starts.map(move |at| &ZEROS[..(count - at).min(ZEROS.len() as u64) as usize]);
            [bytes.as_ref()].into_iter().chain(zeros)
        });
        slices.filter(|slice| !slice.is_empty())
    }

    /// Copies the bytes into one vector.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len as usize);
        self.iter().for_each(|slice| bytes.extend_from_slice(slice));
        bytes
    }

    /// The bytes in one piece. They are copied only if there are several.
    pub fn into_bytes(mut self) -> Cow<'a, [u8]> {
        match self.parts.as_mut_slice() {
            [(only, 0)] => core::mem::take(only),
            _ => self.to_vec().into(),
        }
    }
}

impl<'a> From<Cow<'a, [u8]>> for Pieces<'a> {
    fn from(bytes: Cow<'a, [u8]>) -> Self {
        let mut pieces = Self::new();
        pieces.push(bytes);
        pieces
    }
}

impl<'a> From<&'a [u8]> for Pieces<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Cow::from(bytes).into()
    }
}

impl From<Vec<u8>> for Pieces<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Cow::from(bytes).into()
    }
}

/// Compares without copying.
impl PartialEq<[u8]> for Pieces<'_> {
    fn eq(&self, bytes: &[u8]) -> bool {
        let rest = self.iter().try_fold(bytes, |rest, slice| rest.strip_prefix(slice));
        rest.is_some_and(<[u8]>::is_empty)
    }
}

impl fmt::Debug for Pieces<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pieces({} bytes in {})", self.len, self.parts.len())
    }
}
