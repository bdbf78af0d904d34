use std::fmt;
use std::ops::AddAssign;

use gpubin_scan::{Image, Vendor, compare_targets};

/// A number before and after an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// In the input.
    pub before: u64,
    /// In the output, as it was read back.
    pub after: u64,
}

impl AddAssign for Change {
    fn add_assign(&mut self, other: Self) {
        self.before += other.before;
        self.after += other.after;
    }
}

/// What an edit did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The size of the file.
    pub size: Change,
    /// The images, summed up by target, oldest first.
    pub targets: Vec<TargetSize>,
    /// The members of a wheel or static library that changed.
    pub members: Vec<MemberSize>,
    /// What was left as it is, and what else the user should know.
    pub notes: Vec<Note>,
}

/// The images of one target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetSize {
    /// Whose GPUs they are for.
    pub vendor: Option<Vendor>,
    /// What they were built for.
    pub target: Option<String>,
    /// How many there are.
    pub images: Change,
    /// Their size as stored, apart from any wheel around them.
    pub bytes: Change,
}

/// A member that changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberSize {
    /// Its name. One inside another is written `outer(inner)`.
    pub name: String,
    /// Its size once unpacked.
    pub size: Change,
}

/// Something that did not stop the edit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The file, member and section.
    pub place: String,
    /// What there is to know.
    pub text: String,
}

impl Note {
    pub(crate) fn new(place: impl fmt::Display, text: impl fmt::Display) -> Self {
        Self { place: place.to_string(), text: text.to_string() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.text)
    }
}

impl Report {
    /// How many images there are in all.
    pub fn images(&self) -> Change {
        let mut sum = Change::default();
        self.targets.iter().for_each(|target| sum += target.images);
        sum
    }

    pub(crate) fn count_before(&mut self, image: &Image) {
        let row = self.row(image.vendor, &image.target);
        row.images.before += 1;
        row.bytes.before += image.stored_size;
    }

    pub(crate) fn count_after(&mut self, image: &Image) {
        let row = self.row(image.vendor, &image.target);
        row.images.after += 1;
        row.bytes.after += image.stored_size;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for TargetSize { vendor, target, images, bytes } in other.targets {
            let row = self.row(vendor, &target);
            row.images += images;
            row.bytes += bytes;
        }
        self.members.extend(other.members);
        self.notes.extend(other.notes);
    }

    fn row(&mut self, vendor: Option<Vendor>, target: &Option<String>) -> &mut TargetSize {
        let name = target.as_deref().unwrap_or("");
        let found = self.targets.binary_search_by(|row| {
            row.vendor
                .cmp(&vendor)
                .then_with(|| compare_targets(row.target.as_deref().unwrap_or(""), name))
        });
        let at = found.unwrap_or_else(|at| {
            let (images, bytes) = Default::default();
            self.targets.insert(at, TargetSize { vendor, target: target.clone(), images, bytes });
            at
        });
        &mut self.targets[at]
    }
}

/// `1 image` or `2 images`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
