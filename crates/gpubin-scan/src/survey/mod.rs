//! Questions about a whole input: where its bytes go, what changed, and whether it runs.

mod check;
mod diff;
mod mangled;
mod names;
mod size;

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::num::NonZeroUsize;
use core::ops::ControlFlow;

pub use check::{Support, Verdict};
#[cfg(feature = "disasm")]
pub use diff::Hunk;
pub use diff::{Change, Diff, Entry, Inventory, Measure, TargetChange};
pub use size::{Bytes, Copies, Detail, Grouping, Part, Piece, Row, Saving, SizedKernel, Sizes};

use self::names::Names;
use crate::{Buffer, Code, Error, Image, Kernel, Place, Unit, Walk};

type ImageFilter<'a> = Box<dyn Fn(&Image) -> bool + Send + Sync + 'a>;
type KernelFilter<'a> = Box<dyn Fn(&[u8]) -> bool + Send + Sync + 'a>;
type Progress<'a> = Box<dyn FnMut(&Arc<Place>, u64) + Send + 'a>;

/// A walk that is to answer one question, on all cores.
///
/// ```
/// use gpubin_scan::{Survey, Verdict, Walk};
///
/// # let path = "../../fixtures/nvidia/kernels.so";
/// let report = Survey::new(Walk::paths([path])).check(&["h100".parse()?]);
/// assert!(report.errors.is_empty());
/// assert_eq!(report.answer[0].verdict, Verdict::Native);
/// # Ok::<(), gpubin_scan::UnknownGpu>(())
/// ```
pub struct Survey<'a, 'f> {
    walk: Walk<'a>,
    progress: Option<Progress<'f>>,
    settings: Settings<'f>,
}

/// What each thread goes by.
struct Settings<'a> {
    threads: NonZeroUsize,
    images: Option<ImageFilter<'a>>,
    kernels: Option<KernelFilter<'a>>,
    block_size: Option<u32>,
}

/// The answer to a [`Survey`]. It leaves out whatever could not be read.
#[derive(Clone, Debug)]
pub struct Report<T> {
    /// The answer.
    pub answer: T,
    /// What could not be read, in file order.
    pub errors: Vec<Error>,
}

impl<'a, 'f> Survey<'a, 'f> {
    /// Surveys all that `walk` finds.
    pub fn new(walk: Walk<'a>) -> Self {
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let settings = Settings { threads, images: None, kernels: None, block_size: None };
        Self { walk, progress: None, settings }
    }

    /// Uses up to this many threads.
    #[must_use]
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.settings.threads = threads;
        self
    }

    /// Takes only the images that pass.
    #[must_use]
    pub fn only_images(mut self, is_wanted: impl Fn(&Image) -> bool + Send + Sync + 'f) -> Self {
        self.settings.images = Some(Box::new(is_wanted));
        self
    }

    /// Takes only the kernels whose names pass.
    #[must_use]
    pub fn only_kernels(mut self, is_wanted: impl Fn(&[u8]) -> bool + Send + Sync + 'f) -> Self {
        self.settings.kernels = Some(Box::new(is_wanted));
        self
    }

    /// Works out occupancy as [`Kernel::with_block_size`] does.
    #[must_use]
    pub fn block_size(mut self, threads: Option<u32>) -> Self {
        self.settings.block_size = threads;
        self
    }

    /// Calls `advance` now and then with a file, and with how far into it the work has come.
    #[must_use]
    pub fn on_progress(mut self, advance: impl FnMut(&Arc<Place>, u64) + Send + 'f) -> Self {
        self.progress = Some(Box::new(advance));
        self
    }

    /// Gives each unit to `read` on any thread, and what that makes of it to `add` in file order.
    fn run<T: Send>(
        self,
        read: impl Fn(Reading<'_, 'a>) -> T + Sync,
        mut add: impl FnMut(T) + Send,
    ) -> Vec<Error> {
        let Self { walk, mut progress, settings } = self;
        let work = |mut unit: Unit<'a>, buffer: &mut Buffer| {
            settings.images.iter().for_each(|is_wanted| unit.retain(is_wanted));
            let mut errors = Vec::new();
            let found =
                read(Reading { unit: &unit, settings: &settings, buffer, errors: &mut errors });
            (found, errors, unit.place().clone(), unit.position())
        };
        let mut all_errors = Vec::new();
        let deliver = |result| {
            match result {
                Ok((found, errors, place, position)) => {
                    add(found);
                    all_errors.extend::<Vec<Error>>(errors);
                    progress.iter_mut().for_each(|advance| advance(&place, position));
                }
                Err(error) => all_errors.push(error),
            }
            ControlFlow::<()>::Continue(())
        };
        let _ = walk.in_parallel(settings.threads, || &work, deliver);
        all_errors
    }
}

impl fmt::Debug for Survey<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Survey").field(&self.walk).finish()
    }
}

/// One unit in the hands of one thread.
struct Reading<'r, 'a> {
    unit: &'r Unit<'a>,
    settings: &'r Settings<'r>,
    buffer: &'r mut Buffer,
    errors: &'r mut Vec<Error>,
}

impl Reading<'_, '_> {
    /// For each image, what `read` makes of its code. That is `None` if the image is damaged, or if
    /// `needs_code` holds for no image of the unit.
    fn each_image<T>(
        &mut self,
        needs_code: impl Fn(&Image) -> bool,
        mut read: impl FnMut(Code<'_>) -> Result<T, Error>,
    ) -> Vec<(Image, Option<T>)> {
        let images = self.unit.images().iter().cloned();
        let mut found = Vec::new();
        if self.unit.images().iter().any(needs_code) {
            match self.unit.load(self.buffer) {
                Ok(codes) => found.extend(
                    codes.map(|code| read(code).map_err(|error| self.errors.push(error)).ok()),
                ),
                Err(error) => self.errors.push(error),
            }
        }
        images.zip(found.into_iter().chain(core::iter::repeat_with(|| None))).collect()
    }
}

impl Settings<'_> {
    /// The kernels of `code` that are wanted.
    fn kernels_of<'c>(&self, code: &Code<'c>) -> Result<Vec<Kernel<'c>>, Error> {
        let mut kernels = code.kernels()?;
        self.kernels.iter().for_each(|is_wanted| kernels.retain(|it| is_wanted(it.name)));
        if self.block_size.is_some() {
            kernels.iter_mut().for_each(|it| *it = it.with_block_size(self.block_size));
        }
        Ok(kernels)
    }

    fn has_filter(&self) -> bool {
        self.images.is_some() || self.kernels.is_some()
    }
}
