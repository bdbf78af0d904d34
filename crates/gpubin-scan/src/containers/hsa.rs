//! BRIG modules: bare, among other data, or in the sections of an ELF file.

use brig::Module;
use elf_sections::Elf;
use gpubin_bytes::Payload;

use super::{EmbeddedFormat, End};
use crate::error::Fault;
use crate::found::{Found, Leaf};
use crate::region::Region;
use crate::{Format, Vendor, images};

pub(super) const MODULE: EmbeddedFormat = EmbeddedFormat {
    magic: &brig::MAGIC,
    is_container: false,
    is_likely: |input| Module::parse(input).is_ok_and(|module| module.directive().is_ok()),
    open: |region, _, _, found| {
        let (leaf, size) = images::identify(region.input())?;
        found.image(region, Payload::raw(region.input().take(size)), leaf);
        Ok(End::At(size))
    },
};

/// If the file has one ELF section for each section of a module, records it as that module.
pub(super) fn open_split<'a>(
    file: &Region<'a>,
    elf: &Elf<'_>,
    found: &mut Found<'a>,
) -> Result<bool, Fault> {
    let is_split = Module::in_elf(elf)?.is_some_and(|module| module.input().is_none());
    if is_split {
        let leaf = Leaf::bare(Some(Vendor::Hsa), Format::Brig, None);
        found.image(file, Payload::raw(file.input()), leaf);
    }
    Ok(is_split)
}
