//! Intel's archives and programs, and the sections in which SYCL and OpenMP keep them.

use alloc::string::ToString;

use elf_sections::Elf;
use gpubin_bytes::{Input, Payload};
use patchtoken::{Part, Program, Wrapper};
use zebin::{Archive, Zebin};

use super::search::{Expect, search};
use super::{EmbeddedFormat, End, embedded_format};
use crate::error::Fault;
use crate::found::{Found, Leaf, Scratch};
use crate::region::{Region, text};
use crate::{Format, Vendor, images};

/// Whether a section holds SYCL's images back to back, with no header. A DLL cuts the name short.
pub(super) fn is_sycl_section(name: &[u8], contents: &[u8]) -> bool {
    (name.starts_with(b"__CLANG_OFFLOAD_BUNDLE__sycl-") || name == b"__CLANG_")
        && embedded_format(contents).is_some()
}

pub(super) fn is_elf(start: &[u8]) -> bool {
    Zebin::sniff(start) || Wrapper::sniff(start)
}

pub(super) const ARCHIVE: EmbeddedFormat = EmbeddedFormat {
    magic: b"!<arch>\n",
    is_container: true,
    is_likely: |input| Archive::sniff(input.bytes()),
    open: |region, _, _, found| {
        let archive = Archive::parse(region.input())?;
        found.container();
        for member in archive.members() {
            let member = member?;
            let result = image_in(member.data()).map(|(bytes, own)| {
                let target = member.device().map(|device| device.to_string()).or(own.target);
                let label = Some(text(member.name()));
                let leaf = Leaf { target, label, in_container: true, ..own };
                found.image(region, Payload::raw(bytes), leaf);
            });
            found.check(region, result);
        }
        Ok(End::At(archive.input().len()))
    },
};

pub(super) const PROGRAM: EmbeddedFormat = EmbeddedFormat {
    magic: &patchtoken::MAGIC,
    is_container: false,
    is_likely: |input| Program::sniff(input.bytes()),
    open: |region, expect, _, found| {
        if expect != Expect::Sequence {
            Program::parse(region.input())?.verify()?;
        }
        let (leaf, size) = images::identify(region.input())?;
        found.image(region, Payload::raw(region.input().take(size)), leaf);
        Ok(End::At(size))
    },
};

/// Reads the zebin, the wrapper or the OpenMP image at the start of `region`, and gives its length.
pub(super) fn open_elf<'a>(
    region: &Region<'a>,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<u64, Fault> {
    let input = region.input();
    let elf = Elf::parse(input)?;
    let mut is_openmp = false;
    for section in elf.sections().filter(|it| it.name_starts_with(b"__openmp_offload_spirv_")) {
        is_openmp = true;
        search(&region.narrow(section.data()?).nested()?, Expect::Sequence, scratch, found)?;
    }
    let size = match Wrapper::parse(input) {
        Ok(wrapper) => wrapper.size()?,
        Err(_) => elf.size(|_| true)?,
    };
    if !is_openmp {
        let (bytes, leaf) = image_in(input.take(size))?;
        found.image(region, Payload::raw(bytes), leaf);
    }
    Ok(size)
}

/// The whole binary or, of a wrapper with no program in it, the IR.
fn image_in(binary: Input<'_>) -> Result<(Input<'_>, Leaf), Fault> {
    let intel = |format| Leaf::bare(Some(Vendor::Intel), format, None);
    if let Ok(wrapper) = Wrapper::parse(binary)
        && wrapper.section(Part::PROGRAM).is_none()
    {
        let ir = wrapper.part(Part::SPIRV)?.or(wrapper.part(Part::LLVM_BITCODE)?).unwrap_or(binary);
        let format = Some(images::sniff(ir.bytes())).filter(|&it| it != Format::Patchtoken);
        return Ok((ir, intel(format.unwrap_or(Format::Unknown))));
    }
    match images::sniff(binary.bytes()) {
        Format::Zebin | Format::Patchtoken => Ok((binary, images::identify(binary)?.0)),
        format => Ok((binary, intel(format))),
    }
}
