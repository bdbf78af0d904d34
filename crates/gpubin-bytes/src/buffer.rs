use alloc::vec::Vec;
use core::fmt;

use zerocopy::FromZeros;

use crate::codec::ZstdDecoder;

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
        self.room.0.len()
    }
}

/// The whole room: the stream that was last inflated, and after it bytes with no meaning.
impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.room.0
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes)", self.capacity())
    }
}

#[derive(Default)]
pub(crate) struct Room(Vec<u8>);

impl Room {
    /// Exactly `size` bytes to write to, or `None` if memory runs out. The old contents are lost.
    pub(crate) fn reserve(&mut self, size: u64) -> Option<&mut [u8]> {
        let size = usize::try_from(size).ok()?;
        if size > self.0.len() {
            // Free first, so that the two never exist together. Zeroed pages cost nothing until
            // they are written, so neither a lying size nor the room to grow uses memory.
            self.0 = Vec::new();
            self.0 = u8::new_vec_zeroed(size.checked_add(size / 8)?).ok()?;
        }
        Some(&mut self.0[..size])
    }
}
