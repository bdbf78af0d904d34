use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use cubin::Sm;
use gfx_target::TargetId;
use gpubin_scan::{Format, Image, Target, Vendor};

use crate::binary::Binary;
use crate::job::{Fate, Job};
use crate::{Error, ErrorKind, Note, Report, run, threads};

/// Makes a file smaller: drops the code for other GPUs, strips device DWARF, or compresses.
///
/// ```no_run
/// let prune = gpubin_edit::Prune::new().keep(["gfx1030".parse()?]).strip_debug(true);
/// let report = prune.file("librocsparse.so.0.1", "small/librocsparse.so.0.1")?;
/// println!("{} of {} bytes are left", report.size.after, report.size.before);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Prune {
    keep: Vec<Target>,
    strips: bool,
    compresses: bool,
    threads: Option<NonZeroUsize>,
}

impl Prune {
    /// Keeps everything, until it is told otherwise.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only what these GPUs would load, and the code of vendors that none of them is from.
    /// A target that is no GPU, such as `compute_90`, keeps the images that are built for it.
    pub fn keep(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.keep.extend(targets);
        self
    }

    /// Whether to drop the DWARF of device code. The host's is not touched.
    pub fn strip_debug(self, strips: bool) -> Self {
        Self { strips, ..self }
    }

    /// Whether to compress with zstd, which older runtimes cannot read. Otherwise each container
    /// keeps its encoding.
    pub fn compress(self, compresses: bool) -> Self {
        Self { compresses, ..self }
    }

    /// How many threads to use. The default is one for each core; the output is the same.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Prunes the file `input` into `output`, which may be the same, and gets its mode bits.
    ///
    /// # Errors
    ///
    /// If the input is damaged, has no GPU code or cannot be rewritten at all, if a GPU is unknown,
    /// or if none of a vendor's code would be left. Then `output` is not touched.
    pub fn file(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<Report, Error> {
        run::on_file(&Run::new(self), threads::count(self.threads), input.as_ref(), output.as_ref())
    }

    /// Like [`file`](Self::file), in memory. `name` stands for the path in messages.
    pub fn bytes(&self, name: &str, input: &[u8]) -> Result<(Vec<u8>, Report), Error> {
        run::on_bytes(&Run::new(self), threads::count(self.threads), name, input)
    }

    /// For each image of one container, whether it is wanted.
    pub fn is_kept(&self, container: &[&Image]) -> Vec<bool> {
        let mut is_kept: Vec<_> = container.iter().map(|image| !self.judges(image)).collect();
        for index in self.keep.iter().flat_map(|target| needs(target, container)) {
            is_kept[index] = true;
        }
        is_kept
    }

    /// Whether the list decides about an image. An entry of an unknown kind may serve any purpose.
    fn judges(&self, image: &Image) -> bool {
        let is_named = self.keep.iter().any(|target| Some(target.vendor()) == image.vendor);
        is_named && image.target.is_some() && image.format != Format::Unknown
    }
}

/// The places of the images in one container that `target` asks for.
fn needs(target: &Target, container: &[&Image]) -> Vec<usize> {
    match target.gpu() {
        Some(gpu) => gpu.needs(container.iter().copied()),
        None => (0..container.len()).filter(|&index| target.matches(container[index])).collect(),
    }
}

/// Another target is taken only if the input has code for it, since PTX would pass for whatever a
/// slip of the finger names.
fn is_known(target: &Target) -> bool {
    let name = target.to_string();
    match target.vendor() {
        Vendor::Amd => {
            TargetId::parse(&name).is_ok_and(|id| id.processor().is_some())
                && !has_unknown_feature(target)
        }
        Vendor::Nvidia => {
            let sm = name.split_once('_').and_then(|(_, sm)| sm.parse::<Sm>().ok());
            sm.is_some_and(Sm::is_known)
        }
        _ => true,
    }
}

fn has_unknown_feature(target: &Target) -> bool {
    let is_unknown = |(name, _): (&str, bool)| !["sramecc", "xnack"].contains(&name);
    TargetId::parse(&target.to_string()).is_ok_and(|id| id.features().any(is_unknown))
}

/// Whether an image vouches for a target that is not known. Matching skips unknown features.
fn is_built_for(target: &Target, image: &Image) -> bool {
    target.matches(image)
        && (!has_unknown_feature(target) || image.target == Some(target.to_string()))
}

/// One use of a [`Prune`].
pub(crate) struct Run<'p> {
    prune: &'p Prune,
    seen: Mutex<Seen>,
}

struct Seen {
    /// For each target to keep, whether it asked for any image.
    is_served: Vec<bool>,
    /// And whether any image was built for it.
    is_built_for: Vec<bool>,
}

impl<'p> Run<'p> {
    pub(crate) fn new(prune: &'p Prune) -> Self {
        let none = vec![false; prune.keep.len()];
        Self { prune, seen: Mutex::new(Seen { is_served: none.clone(), is_built_for: none }) }
    }
}

impl Job for Run<'_> {
    fn fates(&self, binary: &Binary<'_>, _: u64) -> Result<Vec<Fate<'_>>, Error> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let (images, mut fates) = (binary.images().collect::<Vec<_>>(), Vec::new());
        for container in images.chunk_by(|one, other| one.shares_container(other)) {
            for (index, target) in self.prune.keep.iter().enumerate() {
                seen.is_served[index] =
                    seen.is_served[index] || !needs(target, container).is_empty();
                seen.is_built_for[index] =
                    seen.is_built_for[index] || container.iter().any(|it| is_built_for(target, it));
            }
            let is_kept = self.prune.is_kept(container);
            fates.extend(container.iter().zip(is_kept).map(|(image, is_kept)| match is_kept {
                false => Fate::Drop,
                true if self.prune.strips && image.can_be_stripped() => Fate::Strip,
                true => Fate::Keep,
            }));
        }
        Ok(fates)
    }

    fn is_shrinking(&self) -> bool {
        true
    }

    fn compresses(&self) -> bool {
        self.prune.compresses
    }

    fn conclude(&self, report: &mut Report, path: &str) -> Result<(), Error> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let keep = || self.prune.keep.iter().enumerate();
        if let Some((_, unknown)) =
            keep().find(|&(index, it)| !seen.is_built_for[index] && !is_known(it))
        {
            return Err(ErrorKind::UnknownGpu(unknown.clone()).into());
        }
        for (_, target) in keep().filter(|&(index, _)| !seen.is_served[index]) {
            let vendor = target.vendor();
            let rows = report.targets.iter().filter(|row| row.vendor == Some(vendor));
            let available: Vec<_> = rows.filter_map(|row| row.target.as_deref()).collect();
            let is_vendor_served =
                keep().any(|(index, it)| it.vendor() == vendor && seen.is_served[index]);
            if !available.is_empty() && !is_vendor_served {
                return Err(
                    ErrorKind::NothingLeft { vendor, available: available.join(", ") }.into()
                );
            }
            report.notes.push(Note::new(path, format_args!("it has no code for {target}")));
        }
        Ok(())
    }
}
