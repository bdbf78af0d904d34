//! Rebuilds one bundle, offload binary, fatbin or Intel archive.

use cubin::Fatbin;
use cubin::write::FatbinWriter;
use gpubin_bytes::{Buffer, Compression, Effort, Encoder, Framed, Input, Pieces};
use gpubin_scan::Unit;
use offload_bundle::write::{BinaryWriter, BundleWriter, compress};
use offload_bundle::{Bundle, CompressedBundle, OffloadBinary};

use super::image::{self, Edit};
use super::{Binary, Outcome};
use crate::Error;
use crate::job::{Fate, Job};

const NESTED: &str = "a container inside another cannot be rewritten";
const NO_GAIN: &str =
    "without the little DWARF that they have, and compressed again, they would grow";
const WOULD_GROW: &str = "compressed again, the container would grow";

#[derive(Clone, Copy, Debug)]
pub(super) enum Container<'a> {
    Fatbin(Fatbin<'a>),
    Bundle(Bundle<'a>),
    Compressed(CompressedBundle<'a>),
    Binary(OffloadBinary<'a>),
    Intel(zebin::Archive<'a>),
}

impl<'a> Framed<'a> for Container<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        use offload_bundle::Container as Clang;
        if input.bytes().starts_with(Fatbin::MAGIC) {
            return Ok(Fatbin::parse_framed(input).map(|(it, size)| (Self::Fatbin(it), size))?);
        }
        if zebin::Archive::sniff(input.bytes()) {
            return Ok(
                zebin::Archive::parse_framed(input).map(|(it, size)| (Self::Intel(it), size))?
            );
        }
        match Clang::parse_framed(input)? {
            (Clang::Bundle(it), size) => Ok((Self::Bundle(it), size)),
            (Clang::Compressed(it), size) => Ok((Self::Compressed(it), size)),
            (Clang::Binary(it), size) => Ok((Self::Binary(it), size)),
            _ => Err(Error::unsupported(super::OTHER_FORMAT)),
        }
    }
}

/// What a thread keeps from one container to the next.
#[derive(Default)]
pub(super) struct Scratch {
    buffer: Buffer,
    encoder: Encoder,
}

pub(super) struct Rebuilt<'a> {
    /// `None` if it stays as it is.
    pub(super) pieces: Option<Pieces<'a>>,
    /// By the ids of its images.
    pub(super) outcomes: Vec<(u64, Outcome)>,
}

impl<'a> Container<'a> {
    pub(super) fn input(&self) -> Input<'a> {
        match self {
            Self::Fatbin(it) => it.input(),
            Self::Bundle(it) => it.input(),
            Self::Compressed(it) => it.input(),
            Self::Binary(it) => it.input(),
            Self::Intel(it) => it.input(),
        }
    }

    pub(super) fn rebuild(
        &self,
        job: &dyn Job,
        binary: &Binary<'a>,
        fates: &[Fate<'a>],
        scratch: &mut Scratch,
    ) -> Result<Rebuilt<'a>, Error> {
        let units = binary.units_in(self.input());
        let ids = || units.iter().flat_map(|unit| unit.images()).map(|image| image.id);
        let unchanged =
            |outcome| Rebuilt { pieces: None, outcomes: ids().map(|id| (id, outcome)).collect() };
        let compresses = job.compresses()
            && !matches!(self, Self::Binary(_) | Self::Intel(_))
            && !units.is_empty();
        if !compresses && ids().all(|id| fates[id as usize] == Fate::Keep) {
            return Ok(unchanged(Outcome::Done(None)));
        }
        let Some(indices) = self.indices_of_images(&units, &mut scratch.buffer)? else {
            return Ok(unchanged(Outcome::Left(NESTED)));
        };

        let (mut edits, mut outcomes) = (Vec::new(), Vec::new());
        for unit in &units {
            let reads_all = matches!(self, Self::Compressed(_));
            let made = image::edits(binary, unit, fates, reads_all, &mut scratch.buffer)?;
            for (image, (edit, proof)) in unit.images().iter().zip(made) {
                edits.push((indices[edits.len()], edit));
                outcomes.push((image.id, Outcome::Done(proof)));
            }
        }
        let has_same_images = edits.iter().all(|(_, edit)| matches!(edit, Edit::Keep));
        if has_same_images && !compresses {
            return Ok(unchanged(Outcome::Done(None)));
        }

        let Scratch { buffer, encoder } = scratch;
        let write =
            |edits: &[_], encoder: &mut Encoder| self.write(edits, compresses, buffer, encoder);
        let mut pieces = write(&edits, encoder)?;
        if !job.is_shrinking() {
            return Ok(Rebuilt { pieces: Some(pieces), outcomes });
        }
        let is_stripped = |edit: &Edit<'_>| matches!(edit, Edit::New(_));
        if matches!(self, Self::Fatbin(_)) && edits.iter().any(|(_, edit)| is_stripped(edit)) {
            // Each cubin has a little DWARF, which may be less than nvcc's slow encoder saves.
            let mut unstripped = edits.clone();
            unstripped
                .iter_mut()
                .filter(|(_, edit)| is_stripped(edit))
                .for_each(|(_, edit)| *edit = Edit::Keep);
            let whole = write(&unstripped, encoder)?;
            if whole.len() < pieces.len() {
                let stripped =
                    outcomes.iter_mut().zip(&edits).filter(|(_, (_, edit))| is_stripped(edit));
                stripped.for_each(|((_, outcome), _)| *outcome = Outcome::Left(NO_GAIN));
                (pieces, edits) = (whole, unstripped);
            }
        }
        // The vendor's encoder may have tried harder than ours does at first.
        let size = self.input().len();
        for effort in [Effort::Better, Effort::Best] {
            if pieces.len() > size && !has_same_images {
                pieces = write(&edits, &mut Encoder::new().with_effort(effort))?;
            }
        }
        Ok(match has_same_images {
            true if pieces.len() >= size => unchanged(Outcome::Done(None)),
            _ if pieces.len() > size => unchanged(Outcome::Left(WOULD_GROW)),
            _ => Rebuilt { pieces: Some(pieces), outcomes },
        })
    }

    /// For each image in `units`, the index of its entry. `None` if entries are not just images.
    fn indices_of_images(
        &self,
        units: &[&Unit<'_>],
        buffer: &mut Buffer,
    ) -> Result<Option<Vec<usize>>, Error> {
        // Each entry's index, and where its stored bytes start.
        let mut entries = Vec::new();
        let is_image =
            |entry: &offload_bundle::Entry<'_>| !entry.id().is_host() && entry.raw().size.get() > 0;
        match self {
            // Each member is one image, or a wrapper around one.
            Self::Intel(archive) => {
                let count = archive.members().count();
                return Ok((count == units.len()).then(|| (0..count).collect()));
            }
            Self::Fatbin(fatbin) => {
                for (index, entry) in fatbin.entries().enumerate() {
                    entries.push((index, entry?.payload()?.stored().offset()));
                }
            }
            Self::Bundle(bundle) => {
                for (index, entry) in bundle.entries().enumerate().filter(|(_, it)| is_image(it)) {
                    entries.push((index, entry.payload()?.offset()));
                }
            }
            Self::Compressed(compressed) => {
                let start = compressed.payload()?.stored().offset();
                let table = compressed.table(buffer)?.entries().enumerate();
                entries
                    .extend(table.filter(|(_, it)| is_image(it)).map(|(index, _)| (index, start)));
            }
            Self::Binary(binary) => {
                for (index, entry) in binary.entries().enumerate() {
                    let payload = entry.payload()?;
                    entries.extend((!payload.is_empty()).then_some((index, payload.offset())));
                }
            }
        }
        let starts =
            units.iter().flat_map(|unit| unit.images().iter().map(|_| unit.stored().offset()));
        let is_flat = starts.eq(entries.iter().map(|(_, start)| *start));
        Ok(is_flat.then(|| entries.into_iter().map(|(index, _)| index).collect()))
    }

    /// `edits` ascend by the index of their entry. For a compressed bundle, `inflated` has each
    /// image that is kept.
    fn write(
        &self,
        edits: &[(usize, Edit<'a>)],
        compresses: bool,
        inflated: &Buffer,
        encoder: &mut Encoder,
    ) -> Result<Pieces<'a>, Error> {
        let edit =
            |index| edits.binary_search_by_key(&index, |it| it.0).ok().map(|at| &edits[at].1);
        let stays = |index| !matches!(edit(index), Some(Edit::Drop));
        let new = edits.iter().filter_map(|(index, edit)| match edit {
            Edit::New(pieces) => Some((*index, pieces.clone())),
            _ => None,
        });
        match self {
            Self::Fatbin(fatbin) => {
                let mut writer = FatbinWriter::from_fatbin(fatbin)?;
                new.into_iter().try_for_each(|(index, image)| writer.replace(index, image))?;
                for &(index, _) in edits {
                    if !stays(index) {
                        writer.remove(index);
                    } else if compresses {
                        writer.set_compression(index, Some(Compression::Zstd));
                    }
                }
                Ok(writer.finish(encoder)?)
            }
            Self::Intel(archive) => {
                let mut writer = zebin::ArchiveWriter::default();
                for (index, member) in
                    archive.members().enumerate().filter(|(index, _)| stays(*index))
                {
                    let member = member?;
                    match edit(index) {
                        Some(Edit::New(_)) if member.is_generic_ir() => {
                            return Err(Error::unsupported(NESTED));
                        }
                        Some(Edit::New(image)) => writer.add(member.name(), &image.to_vec())?,
                        _ => writer.add(member.name(), member.data().bytes())?,
                    }
                }
                Ok(writer.finish().into())
            }
            Self::Binary(binary) => {
                let mut writer = BinaryWriter::from_binary(binary)?;
                writer.retain(|index, _| stays(index));
                new.for_each(|(index, image)| writer.replace(index, image));
                Ok(writer.finish()?)
            }
            Self::Bundle(bundle) => {
                let mut writer = BundleWriter::from_bundle(bundle)?;
                writer.retain(|index, _| stays(index));
                new.for_each(|(index, image)| writer.replace(index, image));
                let plain = writer.finish()?;
                if compresses { compress_bundle(plain, encoder) } else { Ok(plain) }
            }
            Self::Compressed(compressed) => {
                let (stream, mut start) = (compressed.payload()?, Buffer::new());
                let table = compressed.table(&mut start)?;
                let mut writer = BundleWriter::aligned_like(&table);
                for (index, entry) in table.entries().enumerate() {
                    let (at, size) =
                        entry.range().map(|range| (range.start, range.end - range.start))?;
                    let payload = match edit(index) {
                        Some(Edit::Drop) => continue,
                        Some(Edit::New(pieces)) => pieces.clone(),
                        Some(Edit::Keep) => {
                            Input::from(inflated).slice(at, size, "entry payload")?.bytes().into()
                        }
                        None if size == 0 => Pieces::new(),
                        None => stream
                            .part(at, size, "entry payload")?
                            .bytes(&mut Buffer::new())?
                            .bytes()
                            .to_vec()
                            .into(),
                    };
                    writer.push(entry.id().0, payload);
                }
                let method =
                    stream.compression().filter(|_| !compresses).unwrap_or(Compression::Zstd);
                Ok(compress(&writer.finish()?.into_bytes(), compressed.version(), method, encoder)?)
            }
        }
    }
}

/// Version 2 is the one that most runtimes read. Only version 3 has room for 4 GiB.
pub(crate) fn compress_bundle(
    plain: Pieces<'_>,
    encoder: &mut Encoder,
) -> Result<Pieces<'static>, Error> {
    let version = if plain.len() < u64::from(u32::MAX / 2) { 2 } else { 3 };
    Ok(compress(&plain.into_bytes(), version, Compression::Zstd, encoder)?)
}
