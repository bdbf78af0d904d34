//! A walk on many threads, with results in file order and memory bounded by the bytes in flight.
//!
//! The queue holds the walk's frontier in file order. Any thread takes the first job that fits the
//! budgets, runs it unlocked, and puts what it yields in the job's place. Whichever thread finds
//! finished results at the front delivers them, so no thread is set aside for output.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::num::NonZeroUsize;
use core::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};

use crate::found::{Item, Scratch, Task};
use crate::walk::Numbering;
use crate::{Buffer, Error, Unit, Walk};

/// For each thread: inflated payloads in use, and the buffer that it may keep between them.
const PAYLOAD_BUDGET: u64 = 128 << 20;
/// For each thread: inflated archive members.
const MEMBER_BUDGET: u64 = 256 << 20;
/// The budgets stop growing at this many threads.
const BUDGETED_THREADS: u64 = 16;
/// The size of the images whose results may wait for delivery.
const BACKLOG_BUDGET: u64 = 64 << 20;
/// A batch of small units ends at this size or count, to keep the lock quiet and the work even.
const BATCH: (u64, usize) = (1 << 20, 128);
/// Less work than this is over before a second thread could start. Each job counts for its size, and
/// for a sixteenth of this.
const WORK_FOR_THREADS: u64 = 256 << 10;
/// As much as a main thread has, which demangling in a debug build can need.
const STACK_SIZE: usize = 8 << 20;
/// How many slots from the front are searched for a job.
const WINDOW: usize = 256;

impl<'a> Walk<'a> {
    /// Finishes the walk on up to `threads` threads, the caller's among them.
    ///
    /// Each thread calls `new_worker` once, and gives units to that worker along with a buffer to
    /// load them into. `deliver` gets the workers' results and the walk's errors one at a time, in
    /// the order of the files, and can stop the walk.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use gpubin_scan::{Buffer, Unit, Walk};
    ///
    /// # let library = std::fs::read("../../fixtures/amd/mixed.so")?;
    /// let mut images = 0;
    /// let _ = Walk::bytes("mixed.so", &library).in_parallel(
    ///     std::thread::available_parallelism()?,
    ///     || |unit: Unit<'_>, _: &mut Buffer| unit.images().len(),
    ///     |count| match count {
    ///         Ok(count) => {
    ///             images += count;
    ///             ControlFlow::Continue(())
    ///         }
    ///         Err(error) => ControlFlow::Break(error),
    ///     },
    /// );
    /// assert_eq!(images, 4);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn in_parallel<T: Send, B: Send, W: FnMut(Unit<'a>, &mut Buffer) -> T>(
        self,
        threads: NonZeroUsize,
        new_worker: impl Fn() -> W + Sync,
        mut deliver: impl FnMut(Result<T, Error>) -> ControlFlow<B> + Send,
    ) -> ControlFlow<B> {
        let mut outcome = ControlFlow::Continue(());
        let mut deliver_all = |results: Results<T>| {
            outcome = results.into_iter().try_for_each(&mut deliver);
            outcome.is_continue()
        };
        let queue = Queue {
            slots: into_slots(self.pending).collect(),
            numbering: self.numbering,
            threads: threads.get(),
            started: 1,
            deliver: Some(&mut deliver_all),
            idle: 0,
            next_ticket: 0,
            work: 0,
            members: 0,
            payloads: 0,
            backlog: (0, 0),
            is_stopped: false,
        };
        let pool = Pool { queue: Mutex::new(queue), changed: Condvar::new(), new_worker };
        thread::scope(|scope| pool.work(scope));
        drop(pool);
        outcome
    }
}

type Results<T> = Vec<Result<T, Error>>;
type Deliver<'d, T> = &'d mut (dyn FnMut(Results<T>) -> bool + Send);

enum Slot<'a, T> {
    Task(Task<'a>),
    Opening(u64),
    /// Waits for all tasks before it, which decide its images' numbers.
    Unnumbered(Vec<Item<'a>>),
    Ready(Batch<'a>),
    Working(u64),
    Done(Results<T>, u64),
    /// Follows all that a task yielded. When it reaches the front, the member has been freed.
    Release(u64),
}

struct Batch<'a> {
    units: Results<Unit<'a>>,
    size: u64,
    inflates: u64,
}

enum Job<'a> {
    Open(Task<'a>),
    Work(Batch<'a>),
}

/// Turns items into slots: each task alone, and the rest in batches.
fn into_slots<'a, T>(
    items: impl IntoIterator<Item = Item<'a>>,
) -> impl Iterator<Item = Slot<'a, T>> {
    let mut items = items.into_iter().peekable();
    core::iter::from_fn(move || {
        let (mut batch, mut size) = (Vec::new(), 0);
        while size < BATCH.0
            && batch.len() < BATCH.1
            && let Some(item) = items.next_if(|item| !matches!(item, Item::Task(_)))
        {
            size += if let Item::Unit(unit) = &item { unit.size() } else { 0 };
            batch.push(item);
        }
        if batch.is_empty() {
            let Item::Task(task) = items.next()? else { return None };
            return Some(Slot::Task(task));
        }
        Some(Slot::Unnumbered(batch))
    })
}

struct Queue<'a, 'd, T> {
    slots: VecDeque<Slot<'a, T>>,
    numbering: Numbering,
    threads: usize,
    started: usize,
    idle: usize,
    next_ticket: u64,
    /// The size of the jobs that have been taken.
    work: u64,
    members: u64,
    payloads: u64,
    /// The size and the count of the batches that have started and are not delivered.
    backlog: (u64, usize),
    /// Taken by the thread that is delivering.
    deliver: Option<Deliver<'d, T>>,
    is_stopped: bool,
}

impl<'a, T> Queue<'a, '_, T> {
    /// Numbers the batches that no unopened task precedes.
    fn number(&mut self) {
        for slot in self.slots.iter_mut().take(WINDOW) {
            match slot {
                Slot::Task(task) if self.numbering.skips(task) => {
                    *slot = Slot::Ready(Batch { units: Vec::new(), size: 0, inflates: 0 });
                }
                Slot::Task(_) | Slot::Opening(_) => break,
                Slot::Unnumbered(items) => {
                    let units: Results<_> =
                        items.drain(..).filter_map(|item| self.numbering.number(item)).collect();
                    let all = || units.iter().flatten();
                    let size = all().map(Unit::size).sum();
                    let inflated = all().filter(|unit| unit.is_compressed()).map(Unit::size);
                    let inflates = inflated.max().unwrap_or(0);
                    *slot = Slot::Ready(Batch { units, size, inflates });
                }
                _ => {}
            }
        }
    }

    /// The first slot that can run now. The very first always can, so the walk cannot stall.
    fn runnable(&mut self) -> Option<usize> {
        self.number();
        let share = (self.threads as u64).min(BUDGETED_THREADS);
        let fits = |used: u64, more: u64, budget: u64| {
            more == 0 || used == 0 || used.saturating_add(more) <= budget * share
        };
        let has_room = self.backlog.0 < BACKLOG_BUDGET || self.backlog.1 < 2 * self.threads;
        self.slots.iter().take(WINDOW).enumerate().position(|(index, slot)| match slot {
            Slot::Task(task) => index == 0 || fits(self.members, task.inflates, MEMBER_BUDGET),
            Slot::Ready(batch) => {
                index == 0 || (has_room && fits(self.payloads, batch.inflates, PAYLOAD_BUDGET))
            }
            _ => false,
        })
    }

    fn take_job(&mut self) -> Option<(u64, Job<'a>)> {
        let index = self.runnable()?;
        let ticket = self.next_ticket;
        self.next_ticket += 1;
        let job = match mem::replace(&mut self.slots[index], Slot::Opening(ticket)) {
            Slot::Task(task) => {
                self.members += task.inflates;
                self.work = self.work.saturating_add(task.size.max(task.inflates));
                Job::Open(task)
            }
            Slot::Ready(batch) => {
                self.slots[index] = Slot::Working(ticket);
                self.payloads += batch.inflates;
                self.work = self.work.saturating_add(batch.size);
                self.backlog = (self.backlog.0 + batch.size, self.backlog.1 + 1);
                Job::Work(batch)
            }
            _ => unreachable!("only tasks and ready batches are runnable"),
        };
        Some((ticket, job))
    }

    /// Puts `slots` where the job with this ticket was.
    fn finish(&mut self, ticket: u64, slots: Vec<Slot<'a, T>>) {
        let is_job =
            |slot: &_| matches!(slot, Slot::Opening(it) | Slot::Working(it) if *it == ticket);
        let index = self.slots.iter().position(is_job).expect("a running job keeps its slot");
        self.slots.rotate_left(index);
        self.slots.pop_front();
        slots.into_iter().rev().for_each(|slot| self.slots.push_front(slot));
        self.slots.rotate_right(index);
    }

    /// Takes the finished results at the front.
    fn take_done(&mut self) -> Option<(Results<T>, u64)> {
        loop {
            match self.slots.pop_front_if(|it| matches!(it, Slot::Done(..) | Slot::Release(_)))? {
                Slot::Done(results, size) => return Some((results, size)),
                Slot::Release(size) => self.members -= size,
                _ => {}
            }
        }
    }
}

struct Pool<'a, 'd, T, N> {
    queue: Mutex<Queue<'a, 'd, T>>,
    changed: Condvar,
    new_worker: N,
}

impl<'a, 'd, T: Send, W: FnMut(Unit<'a>, &mut Buffer) -> T, N: Fn() -> W + Sync>
    Pool<'a, 'd, T, N>
{
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        // When one thread leaves, the walk is over or has panicked, and no other may go on waiting.
        let _stop = OnDrop(|| {
            self.lock().is_stopped = true;
            self.changed.notify_all();
        });
        let mut worker = (self.new_worker)();
        let mut scratch = Scratch::default();
        let mut queue = self.lock();
        while !queue.is_stopped {
            if queue.deliver.is_some()
                && let Some((results, size)) = queue.take_done()
                && let Some(deliver) = queue.deliver.take()
            {
                self.unlock(queue, scope);
                let goes_on = deliver(results);
                queue = self.lock();
                queue.is_stopped |= !goes_on;
                queue.deliver = Some(deliver);
                queue.backlog = (queue.backlog.0 - size, queue.backlog.1 - 1);
            } else if let Some((ticket, job)) = queue.take_job() {
                self.unlock(queue, scope);
                let (slots, members, payloads) = run(job, &mut worker, &mut scratch);
                queue = self.lock();
                queue.members -= members;
                queue.payloads -= payloads;
                queue.finish(ticket, slots);
            } else if queue.slots.is_empty() {
                break;
            } else {
                queue.idle += 1;
                queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.idle -= 1;
            }
        }
        drop(queue);
    }

    fn lock(&self) -> MutexGuard<'_, Queue<'a, 'd, T>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Unlocks the queue and, if a job is left in it, wakes or starts a thread to take that.
    fn unlock<'scope>(
        &'scope self,
        mut queue: MutexGuard<'_, Queue<'a, 'd, T>>,
        scope: &'scope Scope<'scope, '_>,
    ) {
        let work = queue.work.saturating_add(queue.next_ticket * (WORK_FOR_THREADS / 16));
        let can_start = queue.started < queue.threads && work >= WORK_FOR_THREADS;
        if (queue.idle == 0 && !can_start) || queue.runnable().is_none() {
            return;
        }
        if queue.idle > 0 {
            drop(queue);
            self.changed.notify_one();
        } else {
            queue.started += 1;
            drop(queue);
            // If the system has no thread to spare, those that are running do the work.
            let _ = thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, || self.work(scope));
        }
    }
}

/// Runs a job. Returns what takes its place, and the member and payload bytes that are free again.
fn run<'a, T>(
    job: Job<'a>,
    worker: &mut impl FnMut(Unit<'a>, &mut Buffer) -> T,
    scratch: &mut Scratch,
) -> (Vec<Slot<'a, T>>, u64, u64) {
    let outcome = match job {
        Job::Open(task) => {
            let inflates = task.inflates;
            let mut slots: Vec<_> = into_slots(task.run(scratch)).collect();
            let keeps_member = inflates > 0 && !slots.is_empty();
            slots.extend(keeps_member.then_some(Slot::Release(inflates)));
            (slots, if keeps_member { 0 } else { inflates }, 0)
        }
        Job::Work(Batch { units, size, inflates }) => {
            let results = units.into_iter().map(|unit| Ok(worker(unit?, &mut scratch.buffer)));
            (alloc::vec![Slot::Done(results.collect(), size)], 0, inflates)
        }
    };
    if scratch.buffer.capacity() as u64 > PAYLOAD_BUDGET {
        scratch.buffer = Buffer::new();
    }
    outcome
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
