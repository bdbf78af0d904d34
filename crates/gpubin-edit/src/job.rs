//! What pruning and replacing decide. Carrying it out is the same for both.

use std::sync::{Mutex, PoisonError};

use gpubin_bytes::limits;

use crate::binary::Binary;
use crate::{Error, Report};

/// What becomes of one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate<'j> {
    Keep,
    Drop,
    /// It is kept without any DWARF that it has.
    Strip,
    Replace(&'j [u8]),
}

pub(crate) trait Job: Sync {
    /// The fate of each image of `binary`, whose first has the id `first_id` in the whole input.
    fn fates(&self, binary: &Binary<'_>, first_id: u64) -> Result<Vec<Fate<'_>>, Error>;

    /// Whether its purpose is a smaller file. Then nothing may grow, and a part that cannot be
    /// rewritten is left with a note. Otherwise such a part is an error.
    fn is_shrinking(&self) -> bool;

    /// Whether containers are compressed anew.
    fn compresses(&self) -> bool {
        false
    }

    /// Has the last word, once every image has its fate and is counted as it was before.
    fn conclude(&self, report: &mut Report, path: &str) -> Result<(), Error>;
}

/// What each level of the input needs to know.
#[derive(Clone, Copy)]
pub(crate) struct Context<'j> {
    pub(crate) job: &'j dyn Job,
    pub(crate) path: &'j str,
    pub(crate) file_size: u64,
    pub(crate) threads: usize,
}

impl Context<'_> {
    /// A file or one of its members, as messages name it.
    pub(crate) fn place(&self, member: Option<&str>) -> String {
        member.map_or(self.path.into(), |member| format!("{}: {member}", self.path))
    }
}

/// What the input has come to. Each member is walked alone, so only their sum shows a bomb.
#[derive(Default)]
pub(crate) struct Expansion(Mutex<u64>);

impl Expansion {
    pub(crate) fn add(&self, context: Context<'_>, size: u64) -> Result<(), Error> {
        let mut sum = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *sum = sum.saturating_add(size);
        limits::check_expansion(*sum, context.file_size)
            .map_err(|error| Error::from(error).at(context.path))
    }
}
