//! Reading and then writing gives the same bytes, and so does building from the same parts.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cubin::patch::Patch;
use cubin::write::{Encoder, FatbinWriter};
use cubin::{Buffer, Cubin, EntryKind, Fatbin};
use elf_sections::Elf;
use elf_sections::edit::Editor;
use gpubin_scan::Walk;
use memchr::memmem;
use offload_bundle::write::BundleWriter;
use offload_bundle::{Bundle, CompressedBundle, Hash};

use super::{Counts, count};
use crate::tool;

/// The cubins nearest to this size are taken. NVIDIA's tools need minutes for the largest.
const SAMPLE_SIZE: usize = 300 << 10;

/// A cubin for the vendor's tools.
pub(super) struct Sample {
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
}

/// Checks all that is under `path`, and returns some cubins of each architecture.
pub(super) fn check(path: &Path, samples: usize, counts: &mut Counts) -> Result<Vec<Sample>> {
    for file in tool::files(path)? {
        containers(&tool::map(&file)?, counts).with_context(|| file.display().to_string())?;
    }
    let (mut buffer, mut chosen) = (Buffer::new(), BTreeMap::<_, Vec<Sample>>::new());
    for unit in Walk::paths([path]) {
        let unit = match unit {
            Err(error) if error.is_notice() => continue,
            unit => unit?,
        };
        for code in unit.load(&mut buffer)? {
            let (bytes, name) =
                (code.bytes(), format!("{} image {}", code.image().place, code.image().id));
            let is_patchable = image(bytes, counts).context(name.clone())?;
            if is_patchable {
                let list =
                    chosen.entry((code.image().target.clone(), bytes[8], bytes[16])).or_default();
                list.push(Sample { name, bytes: bytes.to_vec() });
                list.sort_by_key(|sample| sample.bytes.len().abs_diff(SAMPLE_SIZE));
                list.truncate(samples);
            }
        }
    }
    Ok(chosen.into_values().flatten().collect())
}

/// Returns whether it is a cubin that can be patched.
fn image(bytes: &[u8], counts: &mut Counts) -> Result<bool> {
    let Ok(elf) = Elf::parse(bytes) else { return Ok(false) };
    let Ok(cubin) = Cubin::parse(bytes) else {
        ensure!(Editor::new(elf)?.finish()? == *bytes, "the ELF file differs");
        count(counts, "other ELF images, the same bytes");
        return Ok(false);
    };
    let kernels = cubin.kernels()?;
    let patchable = kernels.first().filter(|_| cubin.sm().is_ok_and(|sm| sm.number >= 50));
    let written = match patchable {
        Some(kernel) => cubin.patch(kernel.name(), &Patch::new())?.bytes,
        None => cubin.editor()?.finish()?,
    };
    ensure!(written == *bytes, "the cubin differs");
    count(counts, "cubins, the same bytes");
    if let Some(stripped) = cubin.strip_debug()?.map(|it| it.to_vec()) {
        fn facts<'a>(kernel: &cubin::Kernel<'a>) -> impl PartialEq + use<'a> {
            let code = kernel.function().code().bytes();
            (kernel.name(), code, kernel.registers(), kernel.shared_bytes(), kernel.parameters())
        }
        let after = Cubin::parse(&stripped)?.kernels()?;
        ensure!(
            after.iter().map(facts).eq(kernels.iter().map(facts)),
            "stripping changes a kernel"
        );
        count(counts, "cubins stripped, the same kernels");
    }
    Ok(patchable.is_some())
}

/// Finds containers by their magics, wherever they lie.
fn containers(file: &[u8], counts: &mut Counts) -> Result<()> {
    let starts = |magic: &'static [u8]| {
        memmem::find_iter(file, magic).map(|at| cubin::Input::new(file).skip(at as u64))
    };
    let mut buffer = Buffer::new();
    for found in starts(Fatbin::MAGIC).flat_map(Fatbin::parse) {
        if found.entries().all(|entry| entry.is_ok()) {
            fatbin(&found).with_context(|| format!("{:?}", found.input()))?;
            count(counts, "fatbins, the same bytes");
        }
    }
    for found in
        starts(Bundle::MAGIC).flat_map(Bundle::parse).filter(|it| it.entries().next().is_some())
    {
        bundle(&found).with_context(|| format!("{:?}", found.input()))?;
        count(counts, "bundles, the same bytes");
    }
    for found in starts(CompressedBundle::MAGIC).flat_map(CompressedBundle::parse) {
        let plain = found.bundle(&mut buffer)?;
        bundle(&plain).with_context(|| format!("{:?}", found.input()))?;
        ensure!(
            Hash::of(plain.input().bytes()) == found.hash(),
            "the hash of {:?} differs",
            found.input()
        );
        count(counts, "compressed bundles, the same bytes inside and the same hash");
    }
    Ok(())
}

fn fatbin(fatbin: &Fatbin<'_>) -> Result<()> {
    let (mut writer, bytes) = (FatbinWriter::from_fatbin(fatbin)?, fatbin.input().bytes());
    ensure!(writer.clone().finish(&mut Encoder::new())? == *bytes, "the fatbin differs");
    for (index, entry) in fatbin.entries().flatten().enumerate() {
        if let (EntryKind::CUBIN, Some(raw)) = (entry.kind(), entry.payload()?.as_raw()) {
            writer.replace(index, raw.bytes())?;
        }
    }
    ensure!(
        writer.finish(&mut Encoder::new())? == *bytes,
        "it differs with its own cubins put back"
    );
    Ok(())
}

fn bundle(bundle: &Bundle<'_>) -> Result<()> {
    let mut rebuilt = BundleWriter::aligned_like(bundle);
    for entry in bundle.entries() {
        rebuilt.push(entry.id().0, entry.payload()?.bytes());
    }
    for writer in [BundleWriter::from_bundle(bundle)?, rebuilt] {
        ensure!(writer.finish()? == *bundle.input().bytes(), "the bundle differs");
    }
    Ok(())
}
