use gpubin_bytes::Input;

const STRETCH: u64 = 32 << 10;
const CACHE_LINE: usize = 64;

/// Brings bytes into the cache shortly before they are needed.
///
/// Reading kernels jumps over long names, and would wait for memory at each landing. A plain pass
/// lets those waits overlap.
pub(crate) struct ReadAhead<'a> {
    cold: Input<'a>,
}

impl<'a> ReadAhead<'a> {
    pub(crate) fn new(input: Input<'a>) -> Self {
        Self { cold: input }
    }

    /// Says that reading has come to this offset in the file.
    #[inline]
    pub(crate) fn of(&mut self, offset: u64) {
        if self.cold.offset() <= offset.saturating_add(STRETCH / 4) {
            let lines = self.cold.take(STRETCH).bytes().iter().step_by(CACHE_LINE);
            core::hint::black_box(lines.fold(0, |sum, byte| sum | byte));
            self.cold = self.cold.skip(STRETCH);
        }
    }
}
