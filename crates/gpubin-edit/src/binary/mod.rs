//! One file that is no archive: a host's ELF file, bare containers, or a bare image.

mod container;
mod host;
mod image;
mod sequence;
mod verify;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use elf_sections::Elf;
use gpubin_bytes::{Buffer, ErrorKind, Input, Pieces, limits};
use gpubin_scan::ErrorKind::Read;
use gpubin_scan::{Image, Unit, Walk};

pub(crate) use self::container::compress_bundle;
use self::image::{Edit, Proof};
use crate::job::{Context, Fate};
use crate::report::counted;
use crate::{Error, Note};

/// A file of a few megabytes is walked before a thread could start.
const BYTES_FOR_A_THREAD: usize = 4 << 20;

const OUTSIDE: &str =
    "outside the sections for containers, the host's own code finds and picks images";
const BARE: &str = "a program opens such a file by its name";
const WINDOWS: &str = "DLLs and COFF objects cannot be rewritten yet";
const OTHER_FORMAT: &str = "this kind of file cannot be rewritten";

/// A file's images, as the walk finds them. Their ids count from 0.
pub(crate) struct Binary<'a> {
    pub(crate) place: String,
    member: Option<String>,
    bytes: &'a [u8],
    pub(crate) units: Vec<Unit<'a>>,
    pub(crate) expansion: u64,
    /// The offset and the index of each unit that is not inside compressed data, ascending.
    by_offset: Vec<(u64, usize)>,
    notes: Vec<Note>,
}

impl<'a> Binary<'a> {
    /// Fails for damage, unless it is a member in which no GPU code shows, and for a file that only
    /// says where its code is.
    pub(crate) fn survey(
        context: Context<'_>,
        member: Option<&str>,
        bytes: &'a [u8],
    ) -> Result<Self, Error> {
        let mut walk = match member {
            Some(member) => Walk::member(context.path, context.file_size, member, bytes),
            None => Walk::bytes(context.path, bytes),
        };
        let (mut units, mut errors) = (Vec::new(), Vec::new());
        let mut add = |found: Result<Unit<'a>, gpubin_scan::Error>| {
            match found {
                Ok(unit) => units.push(unit),
                Err(error) => errors.push(error),
            }
            ControlFlow::<()>::Continue(())
        };
        let _ = match NonZeroUsize::new(context.threads.min(bytes.len() / BYTES_FOR_A_THREAD)) {
            Some(threads) if threads.get() > 1 => {
                walk.in_parallel(threads, || |unit, _: &mut Buffer| unit, add)
            }
            _ => walk.try_for_each(&mut add),
        };
        let mut notes = Vec::new();
        let mut expansion = units.last().map_or(0, Unit::expansion);
        for error in errors {
            // A member that was given up may have been inflated far by then.
            if matches!(error.kind(), Read(ErrorKind::Bomb { .. })) {
                expansion = limits::ANY_RATIO_SIZE;
            }
            let is_fatal = if error.is_notice() {
                member.is_none() && units.is_empty()
            } else {
                member.is_none() || !units.is_empty()
            };
            if is_fatal {
                return Err(error.into());
            }
            notes.push(Note::new(error.place(), format_args!("left as it is: {}", error.kind())));
        }

        let is_direct = |(_, unit): &(usize, &Unit<'_>)| unit.images()[0].place.stream.is_none();
        let direct = units.iter().enumerate().filter(is_direct);
        let mut by_offset: Vec<_> =
            direct.map(|(index, unit)| (unit.stored().offset(), index)).collect();
        by_offset.sort_unstable();
        let (place, member) = (context.place(member), member.map(String::from));
        Ok(Self { place, member, bytes, units, expansion, by_offset, notes })
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = &Image> {
        self.units.iter().flat_map(Unit::images)
    }

    /// The units that start in `part`, in the order of their ids.
    fn units_in(&self, part: Input<'_>) -> Vec<&Unit<'a>> {
        let position = |offset| self.by_offset.partition_point(|unit| unit.0 < offset);
        let found = &self.by_offset[position(part.offset())..position(part.offset_of(part.len()))];
        let mut units: Vec<_> = found.iter().map(|&(_, index)| &self.units[index]).collect();
        units.sort_by_key(|unit| unit.images()[0].id);
        units
    }

    /// Where a unit's one image lies, if it is stored as it is.
    fn raw_range(&self, unit: &Unit<'_>) -> Option<Range<usize>> {
        let [image] = unit.images() else { return None };
        let start = image.offset.filter(|_| image.compression.is_none())? as usize;
        Some(start..start + image.size as usize)
    }
}

/// What came of an image's fate.
#[derive(Clone, Copy, Debug)]
enum Outcome {
    /// It stays as it was, for this reason.
    Left(&'static str),
    /// Its fate was carried out. If its bytes had to be read for that, they have left a proof.
    Done(Option<Proof>),
}

/// A binary with the fates of its images carried out.
pub(crate) struct Edited<'a> {
    pub(crate) binary: Arc<Binary<'a>>,
    fates: Vec<Fate<'a>>,
    outcomes: Vec<Outcome>,
    /// For each section that was rewritten, the places to which pointers must lead.
    targets: Vec<(u32, Vec<u64>)>,
    pub(crate) pieces: Pieces<'a>,
    pub(crate) size: u64,
    pub(crate) is_changed: bool,
    /// How many containers stay with none of their images.
    pub(crate) emptied: usize,
    pub(crate) notes: Vec<Note>,
    /// Set if something should change, but the file's format rules that out.
    pub(crate) refusal: Option<Error>,
}

impl<'a> Edited<'a> {
    pub(crate) fn new(
        context: Context<'_>,
        binary: Arc<Binary<'a>>,
        fates: Vec<Fate<'a>>,
    ) -> Result<Self, Error> {
        let (bytes, notes) = (binary.bytes, binary.notes.clone());
        let (outcomes, targets) = (vec![Outcome::Left(OUTSIDE); fates.len()], Vec::new());
        let (pieces, size) = (bytes.into(), bytes.len() as u64);
        let mut edited = Self {
            binary,
            fates,
            outcomes,
            targets,
            pieces,
            size,
            is_changed: false,
            emptied: 0,
            notes,
            refusal: None,
        };
        let has_work =
            edited.fates.iter().any(|fate| *fate != Fate::Keep) || context.job.compresses();
        if !has_work || !edited.has_images() {
            return Ok(edited);
        }

        let is_bare = matches!(&edited.binary.units[..], [unit] if unit.images()[0].offset == Some(0) && !unit.is_compressed());
        let rewritten = if is_bare {
            edited.rewrite_bare()?
        } else if bytes.starts_with(&elf_sections::MAGIC) {
            host::rewrite(context, &mut edited, Elf::parse(bytes)?)?
        } else if sequence::starts(bytes) {
            sequence::rewrite_file(context, &mut edited)?
        } else {
            let is_windows = edited.binary.images().any(|image| image.place.section.is_some());
            let why = if is_windows { WINDOWS } else { OTHER_FORMAT };
            edited.outcomes.fill(Outcome::Left(why));
            edited.refusal = Some(Error::unsupported(why).at(&edited.binary.place));
            None
        };
        if let Some(pieces) = rewritten.or_else(|| edited.overwrite()) {
            (edited.size, edited.pieces) = (pieces.len(), pieces);
            (edited.is_changed, edited.refusal) = (true, None);
        }
        edited.account_for_leftovers(context)?;
        Ok(edited)
    }

    pub(crate) fn has_images(&self) -> bool {
        !self.fates.is_empty()
    }

    /// The file is its one image.
    fn rewrite_bare(&mut self) -> Result<Option<Pieces<'a>>, Error> {
        let binary = &self.binary;
        match image::edits(binary, &binary.units[0], &self.fates, false, &mut Buffer::new())?.pop()
        {
            Some((Edit::New(pieces), proof)) => {
                self.outcomes[0] = Outcome::Done(proof);
                return Ok(Some(pieces));
            }
            Some((Edit::Keep, _)) => self.outcomes[0] = Outcome::Done(None),
            _ => self.outcomes[0] = Outcome::Left(BARE),
        }
        Ok(None)
    }

    /// An image of the same size can take the place of an uncompressed one in any kind of file.
    fn overwrite(&mut self) -> Option<Pieces<'a>> {
        let (binary, bytes) = (&self.binary, self.binary.bytes);
        let (id, new, range) = binary.units.iter().find_map(|unit| {
            let id = unit.images()[0].id as usize;
            let Fate::Replace(new) = self.fates[id] else { return None };
            Some((id, new, binary.raw_range(unit).filter(|range| range.len() == new.len())?))
        })?;
        self.outcomes[id] = Outcome::Done(Some(Proof::of(&new.into())));
        let mut pieces = Pieces::from(&bytes[..range.start]);
        pieces.push(new);
        pieces.push(&bytes[range.end..]);
        Some(pieces)
    }

    /// Reports the images whose fate was not carried out, which are then kept.
    fn account_for_leftovers(&mut self, context: Context<'_>) -> Result<(), Error> {
        let mut leftovers = BTreeMap::new();
        for ((image, fate), outcome) in
            self.binary.images().zip(&mut self.fates).zip(&self.outcomes)
        {
            let (Outcome::Left(why), false) = (*outcome, *fate == Fate::Keep) else { continue };
            if !context.job.is_shrinking() {
                let why = format!(
                    "the image cannot be replaced, but for an uncompressed one of its size: {why}"
                );
                return Err(Error::unsupported(why).at(&image.place));
            }
            *fate = Fate::Keep;
            let (_, count, size) =
                leftovers.entry((&image.place.section, why)).or_insert((&image.place, 0, 0));
            (*count, *size) = (*count + 1, *size + image.stored_size);
        }
        for ((_, why), (place, count, size)) in leftovers {
            let text = format!("{} of {size} bytes left unchanged: {why}", counted(count, "image"));
            self.notes.push(Note::new(place, text));
        }
        Ok(())
    }
}
