//! Where the bytes of an input go.

mod copies;
mod image;
mod saving;
mod tally;

use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::AddAssign;

pub use copies::Copies;
use hashbrown::HashMap;
pub use saving::Saving;

use super::{Report, Survey};
use crate::{Kernel, Place};

/// An amount of data, as it is stored and as it would be without compression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bytes {
    /// In the file. The contents of a compressed stream share its size in proportion.
    pub stored: u64,
    /// Once inflated.
    pub uncompressed: u64,
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        self.stored = self.stored.saturating_add(other.stored);
        self.uncompressed = self.uncompressed.saturating_add(other.uncompressed);
    }
}

/// How finely [`Survey::sizes`] divides the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Into code, data, debug information and metadata.
    Sections,
    /// Also the code, by function or template.
    Templates,
    /// It also lists each kernel.
    Kernels,
}

/// What some bytes are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// The machine code of all kernels with this name, whatever their template arguments.
    Template(Arc<str>),
    /// Machine code that no template accounts for.
    Code,
    /// Constants and variables on the GPU.
    Data,
    /// Debug information for the GPU.
    Debug,
    /// The rest of a compiled image: notes, attributes, symbols and headers.
    Metadata,
    /// PTX, SPIR-V, bitcode and the like.
    Intermediate,
    /// All else in a file with GPU code: host code and data, and the containers' own bytes.
    Host,
    /// A file without GPU code, or the directory of an archive.
    Other,
}

impl Part {
    /// The kind of section that it is in, in lower case.
    pub const fn section(&self) -> &'static str {
        match self {
            Self::Template(_) | Self::Code => "code",
            Self::Data => "data",
            Self::Debug => "debug",
            Self::Metadata => "metadata",
            Self::Intermediate => "intermediate",
            Self::Host => "host",
            Self::Other => "other files",
        }
    }
}

/// All the bytes of one part, for one target, in one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Piece {
    /// An index into [`Sizes::files`].
    pub file: usize,
    /// The target or, for an image without one, the format. What is not GPU code has none.
    pub target: Option<Arc<str>>,
    /// What the bytes are.
    pub part: Part,
    /// How many there are.
    pub bytes: Bytes,
    /// How many kernels they belong to.
    pub kernels: u64,
}

/// One kernel, and its share of a [`Piece`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SizedKernel {
    /// An index into [`Sizes::pieces`].
    pub piece: usize,
    /// An index into [`Sizes::names`].
    pub name: usize,
    /// Its share of the file.
    pub stored: u64,
    /// Its resources, without its name and its code.
    pub resources: Kernel<'static>,
}

/// Where the bytes go. Unless the survey has a filter, the pieces add up to the input's size.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sizes {
    /// Each file, and each member of an archive.
    pub files: Vec<Arc<Place>>,
    /// The pieces.
    pub pieces: Vec<Piece>,
    /// Each kernel, at [`Detail::Kernels`].
    pub kernels: Vec<SizedKernel>,
    /// The distinct names of those kernels.
    pub names: Vec<Arc<[u8]>>,
    /// The images that are there more than once, the most wasteful first.
    pub copies: Vec<Copies>,
    /// For each GPU that there is code for, what pruning all else of its vendor would save.
    pub savings: Vec<Saving>,
    /// What stripping the GPU's debug information would save.
    pub debug_saving: u64,
}

/// What the rows of a table stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// A file, or a member of an archive.
    File,
    /// A target.
    Target,
    /// A kind of section.
    Section,
    /// A function or a template. The other rows have their names in parentheses.
    Kernel,
}

/// The pieces with one name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The name. It may hold control characters.
    pub name: String,
    /// Their size.
    pub bytes: Bytes,
    /// How many kernels they hold.
    pub kernels: u64,
}

impl Sizes {
    /// The size of all pieces.
    pub fn total(&self) -> Bytes {
        let mut total = Bytes::default();
        self.pieces.iter().for_each(|piece| total += piece.bytes);
        total
    }

    /// Whether there is any GPU code.
    pub fn has_gpu_code(&self) -> bool {
        self.pieces.iter().any(|piece| piece.target.is_some())
    }

    /// The name of a file: its member's, with the path unless the whole input is that one archive.
    pub fn file_name(&self, file: usize) -> String {
        let place = &self.files[file];
        let is_alone = self.files.first().map(|it| it.file) == self.files.last().map(|it| it.file);
        match &place.member {
            Some(member) if is_alone => member.clone(),
            Some(member) => alloc::format!("{}: {member}", place.path),
            None => place.path.to_string(),
        }
    }

    /// The pieces summed up, the largest first.
    pub fn rows(&self, grouping: Grouping) -> Vec<Row> {
        let mut sums = HashMap::<String, (Bytes, u64)>::new();
        for piece in &self.pieces {
            let section = piece.part.section();
            let name = match (grouping, &piece.part) {
                (Grouping::File, _) => self.file_name(piece.file),
                (Grouping::Target, _) => piece.target.as_deref().unwrap_or(section).into(),
                (Grouping::Section, _) => section.into(),
                (Grouping::Kernel, Part::Template(name)) => name.to_string(),
                (Grouping::Kernel, Part::Code) => "(other code)".into(),
                (Grouping::Kernel, _) => alloc::format!("({section})"),
            };
            let (bytes, kernels) = sums.entry(name).or_default();
            *bytes += piece.bytes;
            *kernels += piece.kernels;
        }
        let rows = sums.into_iter().map(|(name, (bytes, kernels))| Row { name, bytes, kernels });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable_by(|one, other| {
            (Reverse(one.bytes.stored), &one.name).cmp(&(Reverse(other.bytes.stored), &other.name))
        });
        rows
    }
}

impl Survey<'_, '_> {
    /// Where the bytes go.
    ///
    /// ```
    /// use gpubin_scan::{Detail, Grouping, Survey, Walk};
    ///
    /// # let path = "../../fixtures/sample.whl";
    /// let sizes = Survey::new(Walk::paths([path])).sizes(Detail::Sections).answer;
    /// let rows = sizes.rows(Grouping::Target);
    /// assert!(rows.iter().any(|row| row.name == "gfx1100"));
    /// let total: u64 = rows.iter().map(|row| row.bytes.stored).sum();
    /// assert_eq!(total, std::fs::metadata(path)?.len());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn sizes(mut self, detail: Detail) -> Report<Sizes> {
        self.walk.numbering.gives_marks = true;
        let hasher = hashbrown::DefaultHashBuilder::default();
        let mut tally = tally::Tally::new(!self.settings.has_filter(), hasher.clone());
        let errors =
            self.run(|reading| image::measure(reading, detail, &hasher), |found| tally.add(found));
        Report { answer: tally.finish(), errors }
    }
}

/// `amount` times `part` over `whole`.
fn share(amount: u64, part: u64, whole: u64) -> u64 {
    let product = u128::from(amount) * u128::from(part);
    product.checked_div(whole.into()).map_or(0, |it| it.try_into().unwrap_or(u64::MAX))
}

/// Takes as much of `wanted` as is `left`.
fn take(left: &mut u64, wanted: u64) -> u64 {
    let taken = wanted.min(*left);
    *left -= taken;
    taken
}
