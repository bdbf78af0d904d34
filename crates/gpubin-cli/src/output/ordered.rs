//! Text that is made on many threads and written in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many finished texts may wait for each thread.
const WAITING: usize = 3;

struct State<'w, I> {
    jobs: I,
    taken: usize,
    written: usize,
    finished: BTreeMap<usize, Vec<u8>>,
    spare: Vec<Vec<u8>>,
    /// Taken by the thread that is writing.
    out: Option<&'w mut (dyn Write + Send)>,
    result: io::Result<()>,
}

/// Has `render` turn each of `jobs` into text, and writes the texts in the order of the jobs.
pub(crate) fn write<J>(
    jobs: impl Iterator<Item = J> + Send,
    threads: NonZeroUsize,
    render: impl Fn(J, &mut Vec<u8>) + Sync,
    out: &mut (dyn Write + Send),
) -> io::Result<()>
where
    J: Send,
{
    let mut jobs = jobs.fuse();
    // No more threads are started than there are jobs.
    let first: Vec<_> = jobs.by_ref().take(threads.get()).collect();
    let threads = first.len();
    let (finished, spare) = (BTreeMap::new(), Vec::new());
    let jobs = first.into_iter().chain(jobs);
    let state = Mutex::new(State {
        jobs,
        taken: 0,
        written: 0,
        finished,
        spare,
        out: Some(out),
        result: Ok(()),
    });
    let room = Condvar::new();
    let work = || {
        let _guard = StopOnPanic(&state, &room);
        let mut shared = lock(&state);
        while shared.result.is_ok() {
            if shared.taken - shared.written > WAITING * threads {
                shared = room.wait(shared).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let Some(job) = shared.jobs.next() else { break };
            let (number, mut text) = (shared.taken, shared.spare.pop().unwrap_or_default());
            shared.taken += 1;
            drop(shared);
            text.clear();
            render(job, &mut text);
            shared = lock(&state);
            shared.finished.insert(number, text);
            while let (next, true) = (shared.written, shared.out.is_some() && shared.result.is_ok())
                && let Some((text, out)) =
                    shared.finished.remove(&next).and_then(|it| Some((it, shared.out.take()?)))
            {
                drop(shared);
                let result = out.write_all(&text);
                shared = lock(&state);
                (shared.out, shared.result, shared.written) = (Some(out), result, next + 1);
                shared.spare.push(text);
                room.notify_all();
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system has no thread to spare, this one does the work.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    state.into_inner().unwrap_or_else(PoisonError::into_inner).result
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the other threads from waiting for a text that will never come.
struct StopOnPanic<'s, 'w, I>(&'s Mutex<State<'w, I>>, &'s Condvar);

impl<I> Drop for StopOnPanic<'_, '_, I> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(self.0).result = Err(io::ErrorKind::Other.into());
            self.1.notify_all();
        }
    }
}
