use elf_sections::{Budget, Elf, Section, SectionType};
use gpubin_bytes::{Framed, Input, Sequence};

use crate::{Bundle, CompressedBundle, EntryId, Error, ErrorKind, KpackReference, OffloadBinary};

/// The section of a host ELF file from which its start-up code registers bundles with HIP.
pub const WRAPPER_SECTION: &str = ".hipFatBinSegment";

/// What a section of a host file holds, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SectionKind<'a> {
    /// Bundles or offload binaries, with zeros between them.
    Containers,
    /// The payload of one entry of an object bundle.
    ObjectEntry(EntryId<'a>),
    /// A [`KpackReference`].
    KpackReference,
}

impl<'a> SectionKind<'a> {
    /// Classifies a section of an ELF or COFF file, or of a PE image, which cuts names short.
    pub fn of(name: &'a [u8], contents: &[u8]) -> Option<Self> {
        match name {
            b".hip_fatbin" | b".hip_fat" | b".llvm.offloading" | b".llvm.of" => {
                Some(Self::Containers)
            }
            // Not only HCC has used so plain a name.
            b".kernel" if contents.starts_with(Bundle::MAGIC) => Some(Self::Containers),
            b".rocm_kpack_ref" | b".kpackrf" => Some(Self::KpackReference),
            _ => name.strip_prefix(Bundle::MAGIC).map(|id| Self::ObjectEntry(EntryId(id))),
        }
    }
}

/// Something that holds device code, or says where it is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Container<'a> {
    /// A plain bundle.
    Bundle(Bundle<'a>),
    /// A compressed bundle.
    Compressed(CompressedBundle<'a>),
    /// An LLVM offload binary.
    Binary(OffloadBinary<'a>),
    /// One entry of an object bundle, and its payload. The host's stands for the file itself.
    ObjectEntry(EntryId<'a>, Input<'a>),
    /// Where the device code went.
    KpackReference(KpackReference<'a>),
}

impl<'a> Framed<'a> for Container<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        if input.bytes().starts_with(CompressedBundle::MAGIC) {
            CompressedBundle::parse(input).map(|it| (Self::Compressed(it), it.input().len()))
        } else if input.bytes().starts_with(OffloadBinary::MAGIC) {
            OffloadBinary::parse(input).map(|it| (Self::Binary(it), it.input().len()))
        } else {
            Bundle::parse(input).map(|it| (Self::Bundle(it), it.size()))
        }
    }
}

/// The containers of a host ELF file, or of a file that has nothing but containers.
///
/// A bare code object has none. An error ends its section, and the next section follows.
pub fn find<'a>(
    file: impl Into<Input<'a>>,
) -> Result<impl Iterator<Item = Result<Container<'a>, Error>>, Error> {
    let file = file.into();
    let (sections, bare) = if file.bytes().starts_with(&elf_sections::MAGIC) {
        (Some(Elf::parse(file)?.named_sections()), Input::default())
    } else {
        Container::parse_framed(file)?;
        (None, file)
    };
    let mut budget = Budget::disjoint(file.len(), "the total size of the sections");
    let in_sections = sections.into_iter().flatten().flat_map(move |section| {
        let (single, many) = match open(section, &mut budget) {
            Ok((single, many)) => (single.map(Ok), many),
            Err(error) => (Some(Err(error)), Input::default()),
        };
        single.into_iter().chain(Sequence::new(many))
    });
    Ok(Sequence::new(bare).chain(in_sections))
}

/// The one container that a section is, or the bytes of the many that it holds.
fn open<'a>(
    section: Result<(&'a [u8], Section<'a>), elf_sections::Error>,
    budget: &mut Budget,
) -> Result<(Option<Container<'a>>, Input<'a>), Error> {
    let (name, section) = section?;
    let data = section.data();
    let start = data.as_ref().map_or(&[][..], |data| data.bytes());
    let Some(kind) = SectionKind::of(name, start) else { return Ok((None, Input::default())) };
    let data = data?;
    if section.header().kind == SectionType::NOBITS {
        return Err(Error::new(data.offset(), ErrorKind::CodeElsewhere));
    }
    budget.spend(data.len(), data.offset())?;
    let single = match kind {
        SectionKind::Containers => return Ok((None, data)),
        SectionKind::ObjectEntry(id) => Container::ObjectEntry(id, data),
        SectionKind::KpackReference => Container::KpackReference(KpackReference::parse(data)?),
    };
    Ok((Some(single), Input::default()))
}
