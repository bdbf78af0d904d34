use alloc::vec::Vec;

use crate::Error;

/// Starting threads costs about as much as this many kernels do, without their translation.
#[cfg(feature = "threads")]
const FEWEST_ITEMS: usize = 32;
/// It also costs about as much as translating this many bytes of code.
#[cfg(feature = "threads")]
const LEAST_CODE: usize = 8 << 10;

/// Does `work` on each item, which in all translates `code_size` bytes of code. The results are in
/// order, and so the error is that of the first item that has one.
pub(crate) fn map<T: Send, U: Send>(
    items: Vec<T>,
    #[cfg_attr(not(feature = "threads"), expect(unused_variables))] code_size: usize,
    work: impl Fn(T) -> Result<U, Error> + Send + Sync,
) -> Result<Vec<U>, Error> {
    #[cfg(feature = "threads")]
    if items.len() >= FEWEST_ITEMS || (items.len() > 1 && code_size >= LEAST_CODE) {
        use rayon::prelude::*;
        // Kernels differ a thousandfold in size, so no thread may keep several to itself.
        let results: Vec<_> = items.into_par_iter().with_max_len(1).map(work).collect();
        return results.into_iter().collect();
    }
    items.into_iter().map(work).collect()
}
