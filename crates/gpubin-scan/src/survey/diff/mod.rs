//! What changed between two builds.

#[cfg(feature = "disasm")]
mod instructions;
mod measure;
mod pairing;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cmp::Reverse;

#[cfg(feature = "disasm")]
pub use instructions::Hunk;
pub use measure::Measure;

use super::{Names, Report, Survey};
use crate::{Code, Format, Image, Kernel, compare_targets};

/// The kernels of one build, to [compare](Self::diff) with those of another.
///
/// ```
/// use gpubin_scan::{Survey, Walk};
///
/// # let (old, new) = ("../../fixtures/nvidia/raw.fatbin", "../../fixtures/nvidia/zstd.fatbin");
/// let old = Survey::new(Walk::paths([old])).inventory().answer;
/// let new = Survey::new(Walk::paths([new])).inventory().answer;
/// assert!(old.diff(&new).changes.is_empty());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    images: Vec<Listed>,
}

#[derive(Clone, Debug)]
struct Listed {
    image: Image,
    kernels: Kernels,
}

#[derive(Clone, Debug, Default)]
struct Kernels {
    resources: Vec<Kernel<'static>>,
    names: Names,
    /// Each one's machine code, if that was asked for.
    code: Vec<Vec<u8>>,
}

/// A kernel of an [`Inventory`].
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    listed: &'a Listed,
    index: usize,
}

impl<'a> Entry<'a> {
    /// The image that it is in.
    pub fn image(&self) -> &'a Image {
        &self.listed.image
    }

    /// Its name and resources.
    pub fn kernel(&self) -> Kernel<'a> {
        Kernel { name: self.name(), code: self.code(), ..*self.resources() }
    }

    fn name(&self) -> &'a [u8] {
        self.listed.kernels.names.get(self.index)
    }

    fn code(&self) -> Option<&'a [u8]> {
        self.listed.kernels.code.get(self.index).map(Vec::as_slice)
    }

    fn resources(&self) -> &'a Kernel<'static> {
        &self.listed.kernels.resources[self.index]
    }
}

/// A kernel that is not the same in both builds.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// Only the new build has it.
    Added(Entry<'a>),
    /// Only the old build has it.
    Removed(Entry<'a>),
    /// As it was, and as it is.
    Changed(Entry<'a>, Entry<'a>),
}

impl<'a> Change<'a> {
    /// `added`, `removed` or `changed`.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Added(_) => "added",
            Self::Removed(_) => "removed",
            Self::Changed(..) => "changed",
        }
    }

    /// The kernel in the old build and in the new one.
    pub const fn sides(&self) -> [Option<Entry<'a>>; 2] {
        match *self {
            Self::Added(new) => [None, Some(new)],
            Self::Removed(old) => [Some(old), None],
            Self::Changed(old, new) => [Some(old), Some(new)],
        }
    }

    /// The kernel as it last was.
    pub const fn latest(&self) -> Entry<'a> {
        let (Self::Added(entry) | Self::Removed(entry) | Self::Changed(_, entry)) = *self;
        entry
    }

    /// By how much `measure` got worse, or better if this is below 0.
    pub fn worsening(&self, measure: Measure) -> i64 {
        match self {
            Self::Changed(old, new) => measure.worsening(old.resources(), new.resources()),
            _ => 0,
        }
    }

    /// Regressions by their gravest measure, then losses, improvements by theirs, and additions.
    fn rank(&self) -> (u8, usize, Reverse<u64>) {
        let changes = || Measure::ALL.into_iter().map(|it| self.worsening(it)).enumerate();
        let (worse, better) = (changes().find(|it| it.1 > 0), changes().find(|it| it.1 < 0));
        let (class, (measure, amount)) = match (self, worse) {
            (Self::Changed(..), Some(worse)) => (0, worse),
            (Self::Removed(_), _) => (1, (0, 0)),
            (Self::Changed(..), None) => (2, better.unwrap_or((Measure::ALL.len(), 0))),
            (Self::Added(_), _) => (3, (0, 0)),
        };
        (class, measure, Reverse(amount.unsigned_abs()))
    }
}

/// A target that only one of the builds has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetChange<'a> {
    /// The target.
    pub target: &'a str,
    /// Whether it is the new build that has it.
    pub is_added: bool,
    /// How many compiled kernels it has there.
    pub kernels: usize,
}

/// What changed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diff<'a> {
    /// The targets that came or went. Their kernels are among the changes.
    pub targets: Vec<TargetChange<'a>>,
    /// The kernels that came, went or changed, the worst first.
    pub changes: Vec<Change<'a>>,
    /// How many kernels are the same in both.
    pub unchanged: usize,
}

impl Survey<'_, '_> {
    /// The kernels and their resources.
    pub fn inventory(self) -> Report<Inventory> {
        self.list(false)
    }

    /// The same with the code of AMD's kernels, so that other instructions count as a change.
    #[cfg(feature = "disasm")]
    pub fn inventory_with_code(self) -> Report<Inventory> {
        self.list(true)
    }

    fn list(self, keeps_code: bool) -> Report<Inventory> {
        let mut inventory = Inventory::default();
        let errors = self.run(
            |mut reading| {
                let (settings, mut names) = (reading.settings, Names::default());
                reading.each_image(Image::has_kernels, |code: Code<'_>| {
                    let kernels = settings.kernels_of(&code)?;
                    let keeps_code = keeps_code && code.image().format == Format::Hsaco;
                    let kept = kernels.iter().take_while(|_| keeps_code);
                    Ok(Kernels {
                        resources: kernels.iter().map(Kernel::resources).collect(),
                        names: names.next(&kernels),
                        code: kept.map(|kernel| kernel.code.unwrap_or_default().into()).collect(),
                    })
                })
            },
            |images| {
                let listed = |(image, kernels): (_, Option<_>)| Listed {
                    image,
                    kernels: kernels.unwrap_or_default(),
                };
                inventory.images.extend(images.into_iter().map(listed));
            },
        );
        Report { answer: inventory, errors }
    }
}

type ByTarget<'a> = BTreeMap<&'a str, Vec<Entry<'a>>>;

impl Inventory {
    /// Whether it has no image at all.
    pub fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    /// How many kernels it has.
    pub fn kernel_count(&self) -> usize {
        self.images.iter().map(|listed| listed.kernels.resources.len()).sum()
    }

    /// Whether it has the instructions of any kernel.
    pub fn has_code(&self) -> bool {
        self.images.iter().any(|listed| !listed.kernels.code.is_empty())
    }

    /// What changed from this build to `new`.
    ///
    /// Kernels are matched by target and name, wherever they are, and then by their names without
    /// the hashes and version numbers that differ from build to build.
    pub fn diff<'a>(&'a self, new: &'a Self) -> Diff<'a> {
        let (mut old, mut new) = (self.by_target(), new.by_target());
        let mut diff = Diff::default();
        let mut pairs = Vec::new();
        old.retain(|target, old| {
            let new = new.remove(target);
            new.map(|new| pairs.push((core::mem::take(old), new))).is_none()
        });
        for (target, old) in old {
            // `gfx90a:xnack-` may have become `gfx90a`, and `sm_90` may have become `sm_90a`.
            let successor = new.keys().copied().find(|it| processor(it) == processor(target));
            match successor.and_then(|it| new.remove(it)) {
                Some(new) => pairs.push((old, new)),
                None => {
                    diff.targets.push(TargetChange { target, is_added: false, kernels: old.len() });
                    diff.changes.extend(old.into_iter().map(Change::Removed));
                }
            }
        }
        for (target, new) in new {
            diff.targets.push(TargetChange { target, is_added: true, kernels: new.len() });
            diff.changes.extend(new.into_iter().map(Change::Added));
        }
        for (old, new) in pairs {
            pairing::compare(old, new, &mut diff);
        }
        diff.targets.sort_by(|one, other| compare_targets(one.target, other.target));
        diff.changes.sort_by_cached_key(Change::rank);
        diff
    }

    fn by_target(&self) -> ByTarget<'_> {
        let mut by_target = ByTarget::new();
        for listed in &self.images {
            let target = listed.image.target_or_format();
            let entries = (0..listed.kernels.resources.len()).map(|index| Entry { listed, index });
            by_target.entry(target).or_default().extend(entries);
        }
        by_target
    }
}

/// A target without its features or its suffix.
fn processor(target: &str) -> &str {
    match target.split_once(':') {
        Some((processor, _)) => processor,
        None if target.contains('_') => target.trim_end_matches(['a', 'f']),
        None => target,
    }
}
