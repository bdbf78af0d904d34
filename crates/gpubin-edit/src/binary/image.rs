//! Carries out the fates of single images.

use cubin::Cubin;
use elf_sections::edit::Editor;
use elf_sections::{Elf, Section};
use gpubin_bytes::{Buffer, Pieces};
use gpubin_scan::{Code, Format, Unit};

use super::Binary;
use crate::Error;
use crate::job::Fate;

/// What a container does with an entry.
#[derive(Clone, Debug)]
pub(super) enum Edit<'a> {
    Keep,
    Drop,
    New(Pieces<'a>),
}

/// Stands for an image when the output is read back, so that the input is not inflated again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Proof {
    size: u64,
    checksum: u32,
    /// The checksum of the kernels that the original had, if the image was stripped.
    kernels: Option<u32>,
}

impl Proof {
    pub(super) fn of(image: &Pieces<'_>) -> Self {
        Self { size: image.len(), checksum: checksum(image.iter()), kernels: None }
    }

    pub(super) fn holds_for(self, code: &Code<'_>) -> Result<bool, Error> {
        let kernels = self.kernels.map(|_| checksum_of_kernels(code)).transpose()?;
        Ok(self == Self { kernels, ..Self::of(&code.bytes().into()) })
    }
}

fn checksum<'b>(slices: impl Iterator<Item = &'b [u8]>) -> u32 {
    slices.fold(0, zlib_rs::crc32::crc32)
}

fn checksum_of_kernels(code: &Code<'_>) -> Result<u32, Error> {
    let kernels = code.kernels()?;
    Ok(checksum(kernels.iter().flat_map(|kernel| [kernel.name, kernel.code.unwrap_or_default()])))
}

/// The edit for each image of `unit`. With `reads_all`, every image that stays is inflated into
/// `buffer` and gets a proof.
pub(super) fn edits<'a>(
    binary: &Binary<'a>,
    unit: &Unit<'a>,
    fates: &[Fate<'a>],
    reads_all: bool,
    buffer: &mut Buffer,
) -> Result<Vec<(Edit<'a>, Option<Proof>)>, Error> {
    let first = unit.images()[0].id as usize;
    let fates = &fates[first..][..unit.images().len()];
    let mut edits: Vec<_> = fates
        .iter()
        .map(|fate| match *fate {
            Fate::Keep | Fate::Strip => (Edit::Keep, None),
            Fate::Drop => (Edit::Drop, None),
            Fate::Replace(new) => (Edit::New(new.into()), Some(Proof::of(&new.into()))),
        })
        .collect();
    let is_read = |fate: &Fate<'_>| *fate == Fate::Strip || reads_all && *fate == Fate::Keep;
    if !fates.iter().any(is_read) {
        return Ok(edits);
    }

    let mut wanted = unit.clone();
    wanted.retain(|image| is_read(&fates[image.id as usize - first]));
    for code in wanted.load(buffer)? {
        let (image, index) = (code.image(), code.image().id as usize - first);
        let about_image =
            |error: Error| error.at(format_args!("{}: image {}", image.place, image.id));
        let stripped = match (fates[index], binary.raw_range(unit)) {
            (Fate::Keep, _) => Ok(None),
            (_, Some(range)) => strip(image.format, &binary.bytes[range]),
            (_, None) => {
                strip(image.format, code.bytes()).map(|it| it.map(|pieces| pieces.to_vec().into()))
            }
        };
        edits[index] = match stripped.map_err(about_image)? {
            Some(pieces) => {
                let proof =
                    Proof { kernels: Some(checksum_of_kernels(&code)?), ..Proof::of(&pieces) };
                (Edit::New(pieces), Some(proof))
            }
            None => (Edit::Keep, reads_all.then(|| Proof::of(&code.bytes().into()))),
        };
    }
    Ok(edits)
}

/// The image without its DWARF, or `None` if it has none.
fn strip(format: Format, image: &[u8]) -> Result<Option<Pieces<'_>>, Error> {
    if format == Format::Cubin {
        return Ok(Cubin::parse(image)?.strip_debug()?);
    }
    let elf = Elf::parse(image)?;
    if !elf.sections().any(|section| section.is_debug()) {
        return Ok(None);
    }
    let mut editor = Editor::new(elf)?;
    editor.remove(Section::is_debug);
    Ok(Some(editor.finish()?))
}
