use crate::{Error, limits};

/// Bounds the bytes that the entries of a file lead a reader to.
///
/// Any number of entries can point at the same bytes, so that reading each in turn would take time
/// that grows with the square of the file's size.
///
/// ```
/// let mut budget = gpubin_bytes::Budget::disjoint(100, "the total size of the tables");
/// assert!(budget.spend(60, 0).is_ok());
/// assert!(budget.spend(60, 0).is_err());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    what: &'static str,
    limit: u64,
    spent: u64,
}

impl Budget {
    /// For parts that have bytes of their own in a file of `size` bytes. `what` names their sum.
    #[inline]
    pub fn disjoint(size: u64, what: &'static str) -> Self {
        Self { what, limit: size, spent: 0 }
    }

    /// For parts that a linker may merge, such as names and code.
    #[inline]
    pub fn shared(size: u64, what: &'static str) -> Self {
        Self::disjoint(size.saturating_mul(limits::MAX_REUSE), what)
    }

    /// Counts `len` bytes for the part at `offset`.
    ///
    /// # Errors
    ///
    /// If that passes the limit, and on every call from then on.
    #[inline]
    pub fn spend(&mut self, len: u64, offset: u64) -> Result<(), Error> {
        self.spent = self.spent.saturating_add(len);
        limits::check(self.spent, self.limit, self.what, offset)
    }

    /// Counts `bytes`, which the part at `offset` points at, and gives them back.
    #[inline]
    pub fn take<'b>(&mut self, bytes: &'b [u8], offset: u64) -> Result<&'b [u8], Error> {
        self.spend(bytes.len() as u64, offset).and(Ok(bytes))
    }
}
