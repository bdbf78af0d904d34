use alloc::vec::Vec;
use core::fmt;

use zerocopy::FromZeros;

use crate::codec::ZstdDecoder;

#[cfg(feature = "huge-pages")]
const HUGE_PAGE: usize = 2 << 20;

/// Room for inflated bytes, and the decoders' state. Reuse one for many payloads.
#[derive(Default)]
pub struct Buffer {
    pub(crate) room: Room,
    pub(crate) zstd: ZstdDecoder,
}

impl Buffer {
    /// An empty buffer. It allocates when it is first used.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many inflated bytes it has room for.
    pub fn capacity(&self) -> usize {
        self.as_ref().len()
    }
}

/// The whole room: the stream that was last inflated, and after it bytes with no meaning.
impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.room.bytes()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes)", self.capacity())
    }
}

pub(crate) enum Room {
    Heap(Vec<u8>),
    /// Faulting in small pages takes half as long as inflating into them.
    #[cfg(feature = "huge-pages")]
    HugePages(memmap2::MmapMut),
}

impl Default for Room {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl Room {
    /// Exactly `size` bytes to write to, or `None` if memory runs out. The old contents are lost.
    pub(crate) fn reserve(&mut self, size: u64) -> Option<&mut [u8]> {
        let size = usize::try_from(size).ok()?;
        if size > self.bytes().len() {
            // Free first, so that the two never exist together. Zeroed pages cost nothing until
            // they are written, so neither a lying size nor the room to grow uses memory.
            *self = Self::default();
            *self = Self::zeroed(size.checked_add(size / 8)?)?;
        }
        match self {
            Self::Heap(bytes) => Some(&mut bytes[..size]),
            #[cfg(feature = "huge-pages")]
            Self::HugePages(map) => Some(&mut map[..size]),
        }
    }

    fn zeroed(size: usize) -> Option<Self> {
        #[cfg(feature = "huge-pages")]
        if size >= HUGE_PAGE {
            let map = memmap2::MmapMut::map_anon(size.checked_next_multiple_of(HUGE_PAGE)?).ok()?;
            // It is only advice, and the map works without it.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            return Some(Self::HugePages(map));
        }
        u8::new_vec_zeroed(size).ok().map(Self::Heap)
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            #[cfg(feature = "huge-pages")]
            Self::HugePages(map) => map,
        }
    }
}
