//! What the vendors' tools find in a file. No code of the product's decides anything here.
//!
//! `docs/conformance.md` lists the tools' faults that this works around.

pub(crate) mod amd;
pub(crate) mod nvidia;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};

use crate::tool;

/// A kernel's resources, under the keys of `gpubin kernels --json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) code_size: Option<u64>,
    pub(crate) registers: Option<u64>,
    pub(crate) scalar_registers: Option<u64>,
    pub(crate) accum_registers: Option<u64>,
    pub(crate) shared_bytes: Option<u64>,
    pub(crate) scratch_bytes: Option<u64>,
    pub(crate) spills: Option<u64>,
    pub(crate) scalar_spills: Option<u64>,
    pub(crate) param_bytes: Option<u64>,
}

/// An image that a tool has written to a file.
pub(crate) struct Extracted {
    pub(crate) file: PathBuf,
    /// As the tool spells it.
    pub(crate) target: String,
}

/// The length and the CRC-32 of some bytes.
pub(crate) type Fingerprint = (usize, u32);

pub(crate) fn fingerprint(bytes: &[u8]) -> Fingerprint {
    (bytes.len(), gpubin_bytes::crc32(bytes))
}

/// The kernels of a bare image. Other formats than code objects and cubins have none.
pub(crate) fn kernels(image: &Path) -> Result<Vec<Kernel>> {
    match machine(&tool::map(image)?) {
        Some(amd::MACHINE) => amd::kernels(image),
        Some(nvidia::MACHINE) => nvidia::kernels(image),
        _ => Ok(Vec::new()),
    }
}

pub(crate) fn machine(bytes: &[u8]) -> Option<u16> {
    bytes.strip_prefix(b"\x7fELF")?.get(14..16)?.try_into().ok().map(u16::from_le_bytes)
}

/// Has the tools extract, into `scratch`, the images in the containers of `path`.
pub(crate) fn images(path: &Path, scratch: &Path) -> Result<Vec<Extracted>> {
    if path.metadata()?.len() == 0 {
        return Ok(Vec::new());
    }
    let bytes = tool::map(path)?;
    let folder = || Ok::<_, anyhow::Error>(tempfile::tempdir_in(scratch)?.keep());
    let mut images = Vec::new();
    if let Ok(archive) = object::read::archive::ArchiveFile::parse(&*bytes) {
        for member in archive.members() {
            let file = folder()?.join("member.o");
            fs::write(&file, member?.data(&*bytes)?)?;
            images.extend(self::images(&file, scratch)?);
        }
    } else if let Ok(host) = object::File::parse(&*bytes) {
        let is_elf = host.format() == object::BinaryFormat::Elf;
        for section in host.sections() {
            let (name, data) = (section.name()?, section.data().unwrap_or_default());
            images.extend(match name {
                _ if data.is_empty() => continue,
                ".hip_fatbin" if is_elf && !amd::has_compressed(data) => {
                    amd::objdump(path, &folder()?)?
                }
                ".hip_fatbin" | ".hip_fat" | ".kernel" => amd::bundles(data, &folder()?)?,
                ".llvm.offloading" => amd::offload_binaries(data, &folder()?)?,
                ".nv_fatbin" | "__nv_relfatbin" | ".nv_fatb" | "__nv_rel" => {
                    nvidia::fatbins(data, &folder()?)?
                }
                _ => match name.strip_prefix(amd::MAGIC) {
                    Some(id) if id.starts_with("hip") => vec![amd::unbundle(path, id, &folder()?)?],
                    _ => continue,
                },
            });
        }
    } else if bytes.starts_with(amd::MAGIC.as_bytes()) || bytes.starts_with(b"CCOB") {
        images = amd::bundles(&bytes, &folder()?)?;
    } else if bytes.starts_with(nvidia::MAGIC) {
        images = nvidia::fatbins(&bytes, &folder()?)?;
    }
    Ok(images)
}
