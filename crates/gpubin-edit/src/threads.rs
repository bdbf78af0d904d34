//! Work on a list, shared among threads that each keep their own buffers.
//!
//! This is not `rayon`, which would make new buffers for each split and report any one error.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Error;

/// One thread for each core, unless `wanted` says otherwise.
pub(crate) fn count(wanted: Option<NonZeroUsize>) -> usize {
    wanted.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// How many threads may work at once if each holds up to `largest` inflated bytes.
pub(crate) fn within_budget(threads: usize, largest: u64) -> usize {
    const BUDGET: u64 = 1 << 30;
    threads.min((BUDGET / largest.max(1)) as usize).max(1)
}

/// The results of `work` on each item, in order, or the error of the first item that fails.
pub(crate) fn map<'i, I: Sync, S: Default, T: Send>(
    items: &'i [I],
    threads: usize,
    work: impl Fn(&'i I, &mut S) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let next = AtomicUsize::new(0);
    let run = || {
        let (mut scratch, mut results) = (S::default(), Vec::new());
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return results };
            let result = work(item, &mut scratch);
            if result.is_err() {
                next.fetch_max(items.len(), Ordering::Relaxed);
            }
            results.push((index, result));
        }
    };
    let mut results = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads.min(items.len())).filter_map(spawn).collect();
        let mut results = run();
        for helper in helpers {
            results.extend(join(helper));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Gives `take` each item's index and what `prepare` makes of it, in order. The next item that
/// `is_slow` is prepared on another thread meanwhile.
pub(crate) fn with_lookahead<I: Sync, T: Send>(
    items: &[I],
    is_slow: impl Fn(&I) -> bool,
    prepare: impl Fn(&I) -> T + Sync,
    mut take: impl FnMut(usize, T) -> Result<(), Error>,
) -> Result<(), Error> {
    let prepare = &prepare;
    thread::scope(|scope| {
        let slow = items.iter().enumerate().filter(|(_, item)| is_slow(item));
        // If no thread can start, the item is prepared in its turn.
        let mut started = slow.filter_map(|(index, item)| {
            Some((index, thread::Builder::new().spawn_scoped(scope, move || prepare(item)).ok()?))
        });
        let mut next = started.next();
        items.iter().enumerate().try_for_each(|(index, item)| {
            let Some((_, helper)) = next.take_if(|next| next.0 == index) else {
                return take(index, prepare(item));
            };
            next = started.next();
            take(index, join(helper))
        })
    })
}

fn join<T>(helper: thread::ScopedJoinHandle<'_, T>) -> T {
    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
