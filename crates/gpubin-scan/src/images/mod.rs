//! Reading images. A format with kernels plugs in through one arm of [`reader`].

mod amd;
mod hsa;
mod nvidia;
mod patchtoken;
mod zebin;

use elf_sections::{Elf, Header, Machine};
use gpubin_bytes::Input;

use crate::error::Fault;
use crate::found::Leaf;
use crate::{Details, Format, Image, Kernel, Value, Vendor};

/// Takes a kernel, and the function that reads its details.
pub(crate) type Visit<'v, 'a> = &'v mut dyn FnMut(Kernel<'a>, &dyn Fn() -> Result<Details, Fault>);

/// How to read a format that holds compiled kernels.
struct Reader {
    /// Describes the image at the start of some data, and gives its length.
    identify: fn(Input<'_>) -> Result<(Leaf, u64), Fault>,
    /// Describes an image from its first bytes, unless that takes more of them.
    identify_start: fn(Input<'_>) -> Option<Leaf>,
    kernels: for<'a> fn(Input<'a>, Visit<'_, 'a>) -> Result<(), Fault>,
    details: fn(Input<'_>) -> Result<Details, Fault>,
}

fn reader(format: Format, vendor: Option<Vendor>) -> Option<&'static Reader> {
    match (format, vendor) {
        // An AMD entry that is nothing known is a damaged code object, and reading it says so.
        (Format::Hsaco, _) | (Format::Unknown, Some(Vendor::Amd)) => Some(&amd::CODE_OBJECT),
        (Format::Cubin, _) => Some(&nvidia::CUBIN),
        (Format::Patchtoken, _) => Some(&patchtoken::PROGRAM),
        (Format::Zebin, _) => Some(&zebin::ZEBIN),
        (Format::Brig, _) => Some(&hsa::MODULE),
        _ => None,
    }
}

impl Image {
    /// Whether its format holds compiled kernels. If not, there is no need to load it for them.
    pub fn has_kernels(&self) -> bool {
        reader(self.format, self.vendor).is_some()
    }
}

/// The format of an image with this start.
pub(crate) fn sniff(start: &[u8]) -> Format {
    match start {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Format::Bitcode,
        [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Format::Spirv,
        _ if start.starts_with(&brig::MAGIC) => Format::Brig,
        _ if start.starts_with(&::patchtoken::MAGIC) => Format::Patchtoken,
        _ if ::patchtoken::Wrapper::sniff(start) => Format::Patchtoken,
        _ if ::zebin::Zebin::sniff(start) => Format::Zebin,
        _ => match Header::parse(start).map(|header| header.machine) {
            Ok(Machine::AMDGPU) => Format::Hsaco,
            Ok(Machine::CUDA) => Format::Cubin,
            _ if cubin::ptx::Header::parse(start).is_some() => Format::Ptx,
            _ => Format::Unknown,
        },
    }
}

/// Describes the compiled image at the start of `input`, and gives its length.
pub(crate) fn identify(input: Input<'_>) -> Result<(Leaf, u64), Fault> {
    (reader(sniff(input.bytes()), None).unwrap_or(&amd::CODE_OBJECT).identify)(input)
}

/// Describes an image from its first bytes, unless that takes more of them.
pub(crate) fn identify_start(start: Input<'_>) -> Option<Leaf> {
    (reader(sniff(start.bytes()), None)?.identify_start)(start)
}

/// An image's own bytes, without what its container added at the end.
pub(crate) fn trim(format: Format, payload: Input<'_>) -> &[u8] {
    match format {
        Format::Ptx => cubin::ptx::text(payload.bytes()),
        Format::Cubin => {
            let size = cubin::Cubin::parse(payload).and_then(|cubin| cubin.size());
            payload.take(size.unwrap_or(u64::MAX)).bytes()
        }
        _ => payload.bytes(),
    }
}

pub(crate) fn kernels<'a>(
    image: &Image,
    input: Input<'a>,
    visit: Visit<'_, 'a>,
) -> Result<(), Fault> {
    reader(image.format, image.vendor).map_or(Ok(()), |reader| (reader.kernels)(input, visit))
}

pub(crate) fn details(image: &Image, input: Input<'_>) -> Result<Details, Fault> {
    match reader(image.format, image.vendor) {
        Some(reader) => (reader.details)(input),
        None if image.format == Format::Ptx => Ok(nvidia::ptx_details(input)),
        None => Ok(Details::default()),
    }
}

/// The sections of an image that is an ELF file.
fn sections(elf: &Elf<'_>) -> Result<Value, elf_sections::Error> {
    Value::try_list(elf.named_sections().skip(1).map(|named| {
        let (name, section) = named?;
        let (details, header) = (Details::default().with("name", name), section.header());
        Ok(details.with("type", Value::shown(header.kind)).with("size", header.size))
    }))
}
