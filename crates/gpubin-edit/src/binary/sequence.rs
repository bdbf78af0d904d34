//! Containers back to back, as in a section or a bare file: rebuilt, and laid out anew.

use cubin::Fatbin;
use elf_sections::splice::Move;
use gpubin_bytes::{Input, Pieces};
use offload_bundle::{Bundle, CompressedBundle, OffloadBinary};

use super::container::{Container, Rebuilt, Scratch};
use super::{Edited, Outcome};
use crate::job::{Context, Fate};
use crate::{Error, threads};

/// The HIP runtime reads this much of a plain bundle, whatever its size.
const BUNDLE_TABLE_SIZE: u64 = 4096;

/// Whether `bytes` start with a container.
pub(super) fn starts(bytes: &[u8]) -> bool {
    let magics: [&[u8]; 4] =
        [Fatbin::MAGIC, Bundle::MAGIC, CompressedBundle::MAGIC, OffloadBinary::MAGIC];
    magics.iter().any(|magic| bytes.starts_with(magic)) || zebin::Archive::sniff(bytes)
}

pub(super) fn rewrite_file<'a>(
    context: Context<'_>,
    edited: &mut Edited<'a>,
) -> Result<Option<Pieces<'a>>, Error> {
    let mut sequence = Sequence::parse(edited.binary.bytes.into())?;
    if !sequence.rebuild(context, edited)? {
        return Ok(None);
    }
    let alignment =
        if edited.binary.bytes.starts_with(Fatbin::MAGIC) { 8 } else { BUNDLE_TABLE_SIZE };
    let moves = sequence.layout(alignment, |_| false).unwrap_or_default();
    Ok(Some(sequence.into_pieces(&moves)))
}

pub(super) struct Sequence<'a> {
    input: Input<'a>,
    containers: Vec<Container<'a>>,
    /// For each container, its bytes in the output.
    contents: Vec<Pieces<'a>>,
}

impl<'a> Sequence<'a> {
    pub(super) fn parse(input: Input<'a>) -> Result<Self, Error> {
        let containers =
            gpubin_bytes::Sequence::new(input).collect::<Result<Vec<Container<'a>>, _>>()?;
        let contents = containers.iter().map(|it| it.input().bytes().into()).collect();
        Ok(Self { input, containers, contents })
    }

    /// Where each container starts, counted from the start of the sequence.
    pub(super) fn starts(&self) -> impl Iterator<Item = u64> {
        self.containers.iter().map(|container| container.input().offset() - self.input.offset())
    }

    /// Records that no image here changes, and why.
    pub(super) fn leave(&self, edited: &mut Edited<'a>, why: &'static str) {
        let units = edited.binary.units_in(self.input);
        for image in units.iter().flat_map(|unit| unit.images()) {
            edited.outcomes[image.id as usize] = Outcome::Left(why);
        }
    }

    /// Carries out the fates of the images here, and says whether any container changed.
    pub(super) fn rebuild(
        &mut self,
        context: Context<'_>,
        edited: &mut Edited<'a>,
    ) -> Result<bool, Error> {
        let (binary, fates) = (&edited.binary, &edited.fates);
        let inflated = |container: &Container<'_>| match container {
            Container::Compressed(compressed) => compressed.payload().map_or(0, |it| it.size()),
            _ if context.job.compresses() => container.input().len(),
            _ => 0,
        };
        let threads = threads::within_budget(
            context.threads,
            self.containers.iter().map(inflated).max().unwrap_or(0),
        );
        let rebuilt =
            threads::map(&self.containers, threads, |container, scratch: &mut Scratch| {
                container.rebuild(context.job, binary, fates, scratch)
            })?;
        let mut is_changed = false;
        for (contents, Rebuilt { pieces, outcomes }) in self.contents.iter_mut().zip(rebuilt) {
            outcomes.iter().for_each(|&(id, outcome)| edited.outcomes[id as usize] = outcome);
            let Some(pieces) = pieces else { continue };
            let is_emptied =
                outcomes.iter().all(|&(id, _)| edited.fates[id as usize] == Fate::Drop);
            edited.emptied += usize::from(is_emptied && !pieces.is_empty());
            (*contents, is_changed) = (pieces, true);
        }
        Ok(is_changed)
    }

    /// Packs the containers in their order, each aligned as it was but to no more than `alignment`.
    /// One that `is_pinned` by its start stays there; `None` if that place is taken.
    pub(super) fn layout(
        &self,
        alignment: u64,
        is_pinned: impl Fn(u64) -> bool,
    ) -> Option<Vec<Move>> {
        let mut end: u64 = 0;
        let containers = self.starts().zip(&self.containers).zip(&self.contents);
        let moves = containers.map(|((old, container), contents)| {
            let alignment = 1 << (old | alignment.max(1)).trailing_zeros();
            let new = if is_pinned(old) { old } else { end.next_multiple_of(alignment) };
            let is_free = new >= std::mem::replace(&mut end, new + contents.len());
            is_free.then(|| Move { old: old..old + container.input().len(), new: new..end })
        });
        moves.collect()
    }

    /// How long a loaded section must be for the runtime to read each bundle's table.
    pub(super) fn readable_len(&self, moves: &[Move]) -> u64 {
        let is_plain = |contents: &Pieces<'_>| {
            contents.iter().next().is_some_and(|it| it.starts_with(Bundle::MAGIC))
        };
        let last = moves.iter().zip(&self.contents).rfind(|(_, contents)| is_plain(contents));
        last.map_or(0, |(part, _)| (part.new.start + BUNDLE_TABLE_SIZE).min(self.input.len()))
    }

    pub(super) fn into_pieces(self, moves: &[Move]) -> Pieces<'a> {
        let mut pieces = Pieces::new();
        for (contents, part) in
            self.contents.into_iter().zip(moves).filter(|(it, _)| !it.is_empty())
        {
            pieces.pad_to(part.new.start);
            pieces.append(contents);
        }
        pieces
    }
}
