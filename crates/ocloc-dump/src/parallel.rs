use alloc::vec::Vec;

use crate::Error;

/// Starting threads costs about as much as this many kernels do, unless they are translated.
#[cfg(feature = "threads")]
const FEWEST_LIGHT_ITEMS: usize = 32;

/// Does `work` on each item. The results are in order, and so the error is that of the first item.
pub(crate) fn map<T: Send, U: Send>(
    items: Vec<T>,
    #[cfg_attr(not(feature = "threads"), expect(unused_variables))] is_heavy: bool,
    work: impl Fn(T) -> Result<U, Error> + Send + Sync,
) -> Result<Vec<U>, Error> {
    #[cfg(feature = "threads")]
    if items.len() >= if is_heavy { 2 } else { FEWEST_LIGHT_ITEMS } {
        use rayon::prelude::*;
        // Kernels differ a thousandfold in size, so no thread may keep several to itself.
        let results: Vec<_> = items.into_par_iter().with_max_len(1).map(work).collect();
        return results.into_iter().collect();
    }
    items.into_iter().map(work).collect()
}
