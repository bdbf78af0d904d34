//! The limits on what a module may ask for. Entries are shared, so a small one can ask for much.

/// The most operands of one instruction, or elements of one vector. HSAIL needs 6 and 4.
pub const MAX_OPERANDS: u64 = 16;

/// How deep lists of constants may nest. It also ends a list that holds itself.
pub const MAX_CONSTANT_DEPTH: u64 = 4;

/// The largest segment whose initial contents are built, in bytes. A larger one is still laid out.
pub const MAX_SEGMENT_DATA: u64 = 1 << 30;

/// A module may expand to this many bytes of text, of names or of initialisers, within
/// [`MAX_SMALL_RATIO`].
pub const ANY_RATIO_SIZE: u64 = 32 << 20;

/// How many bytes each byte of even a small module may expand to. One file can hold thousands.
pub const MAX_SMALL_RATIO: u64 = 1024;

/// Past [`ANY_RATIO_SIZE`], how many bytes each byte of a module may expand to.
pub const MAX_RATIO: u64 = 16;

/// What is left of the bytes that one job may expand a module to.
#[cfg(feature = "alloc")]
pub(crate) struct Budget {
    what: &'static str,
    limit: u64,
    spent: u64,
}

#[cfg(feature = "alloc")]
impl Budget {
    pub(crate) fn new(module: &crate::Module<'_>, what: &'static str) -> Self {
        let size = module.data.input.len() + module.code.input.len() + module.operands.input.len();
        let limit = ANY_RATIO_SIZE.clamp(MAX_RATIO * size, MAX_SMALL_RATIO * size);
        Self { what, limit, spent: 0 }
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), crate::Problem> {
        self.spent = self.spent.saturating_add(bytes as u64);
        if self.spent > self.limit {
            return Err(crate::Problem::Expands { what: self.what, limit: self.limit });
        }
        Ok(())
    }
}
