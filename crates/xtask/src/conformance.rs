//! Compares the product with the vendors' tools.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::oracle::{self, Fingerprint, Kernel, fingerprint};
use crate::product::{Image, Product};
use crate::tool;

/// `cuobjdump -elf` is slow, so attributes are compared in this many small cubins of each file.
const ATTRIBUTE_SAMPLE: (usize, usize) = (24, 2 << 20);

#[derive(Default)]
struct Counts {
    images: usize,
    /// Images that the vendors' tools extract too. The others are compared with the file's bytes.
    extracted_by_vendor: usize,
    kernels: usize,
    attribute_lists: usize,
}

pub(crate) fn run(paths: &[PathBuf]) -> Result<()> {
    let product = Product::build()?;
    let mut failed = 0;
    for path in paths {
        match check_input(&product, path) {
            Ok(it) => println!(
                "ok {}: {} images ({} extracted by the vendor's tool too), {} kernels, {} attribute lists",
                path.display(),
                it.images,
                it.extracted_by_vendor,
                it.kernels,
                it.attribute_lists
            ),
            Err(error) => {
                failed += 1;
                println!("FAILED {}: {error:#}", path.display());
            }
        }
    }
    println!("conformance: {} passed, {failed} failed", paths.len() - failed);
    ensure!(failed == 0, "gpubin and the vendors' tools differ");
    Ok(())
}

fn check_input(product: &Product, path: &Path) -> Result<Counts> {
    let mut counts = Counts::default();
    for file in tool::files(path)? {
        let mut magic = Vec::new();
        fs::File::open(&file)?.take(4).read_to_end(&mut magic)?;
        let result = match &magic[..] {
            b"PK\x03\x04" => check_zip(product, &file),
            _ => check_file(product, &file, file == path, &mut counts),
        };
        result.with_context(|| file.display().to_string())?;
    }
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("");
    let rows = include_str!("../corpus-counts.tsv").lines();
    if let Some(expected) = rows.filter_map(|row| row.split_once('\t')).find(|row| row.0 == name) {
        let found = format!("{}\t{}", counts.images, counts.kernels);
        ensure!(found == expected.1, "{found} images and kernels, and not {}", expected.1);
    }
    Ok(counts)
}

/// A zip must list as the files do that Python unpacks from it.
fn check_zip(product: &Product, zip: &Path) -> Result<()> {
    let unpacked = tempfile::tempdir()?;
    tool::bytes(tool::command("python3", &["-m", "zipfile", "-e"]).arg(zip).arg(unpacked.path()))?;
    for command in ["ls", "kernels"] {
        let lines = |path| -> Result<Vec<Fingerprint>> {
            let records = product.records::<serde_json::Map<String, Value>>(&[command], path)?;
            let mut lines: Vec<_> = records.into_iter().map(without_place).collect();
            lines.sort_unstable();
            Ok(lines)
        };
        ensure!(lines(zip)? == lines(unpacked.path())?, "`{command}` differs once it is unpacked");
    }
    Ok(())
}

fn without_place(mut record: serde_json::Map<String, Value>) -> Fingerprint {
    record
        .retain(|key, _| !["path", "member", "id", "container", "offset"].contains(&key.as_str()));
    fingerprint(Value::Object(record).to_string().as_bytes())
}

fn check_file(product: &Product, path: &Path, is_named: bool, counts: &mut Counts) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let theirs = oracle::images(path, scratch.path())?;
    // Among the files of a folder, most are of no format at all.
    if theirs.is_empty() && !is_named && product.command(&["ls"], path).output()?.stdout.is_empty()
    {
        return Ok(());
    }
    let out = scratch.path().join("ours");
    let mut ours: Vec<Image> = product.records(&["extract", "-o", &out.to_string_lossy()], path)?;
    let mut listed: Vec<Image> = product.records(&["ls"], path)?;
    // `xtask intel` and `xtask brig` check the others.
    let is_checked_here = |image: &Image| match image.vendor.as_deref() {
        Some(vendor) => matches!(vendor, "amd" | "nvidia"),
        None => image.format != "spirv",
    };
    ours.retain(is_checked_here);
    listed.retain(is_checked_here);
    ensure!(listed.len() == ours.len(), "{} listed and {} extracted", listed.len(), ours.len());

    let mut unmatched = HashMap::<Fingerprint, Vec<&str>>::new();
    for image in &theirs {
        unmatched.entry(fingerprint(&fs::read(&image.file)?)).or_default().push(&image.target);
    }
    for (image, listed) in ours.iter().zip(&listed) {
        let bytes = fs::read(&image.file)?;
        let targets = unmatched.entry(fingerprint(&bytes)).or_default();
        match targets.iter().position(|target| is_same_target(image, target)) {
            Some(at) => _ = targets.swap_remove(at),
            None => check_in_place(image, &bytes, scratch.path())
                .with_context(|| format!("{image:?}"))?,
        }
        ensure!(
            image.size == bytes.len() && listed.size.abs_diff(image.size) < 8,
            "{listed:?} has {} bytes",
            bytes.len()
        );
    }
    let missed: Vec<_> = unmatched.into_values().flatten().collect();
    ensure!(missed.is_empty(), "the vendor's tool extracts other bytes for {missed:?}");

    counts.images += ours.len();
    counts.extracted_by_vendor += theirs.len();
    counts.kernels += check_kernels(product, path, &ours)?;
    let small: Vec<_> =
        ours.iter().filter(|it| it.format == "cubin" && it.size < ATTRIBUTE_SAMPLE.1).collect();
    let sample = small.par_iter().step_by(small.len().div_ceil(ATTRIBUTE_SAMPLE.0).max(1));
    counts.attribute_lists +=
        sample.map(|image| check_attributes(product, image)).sum::<Result<usize>>()?;
    Ok(())
}

/// `cuobjdump` names PTX as it does cubins, and loses the suffix `f`.
fn is_same_target(image: &Image, theirs: &str) -> bool {
    let ours = image.target.as_deref().unwrap_or("").replace("compute_", "sm_");
    ours == theirs || ours.strip_suffix('f') == Some(theirs)
}

/// An image that no tool extracts must be the bytes at its offset, as `zstd` inflates them.
fn check_in_place(image: &Image, extracted: &[u8], scratch: &Path) -> Result<()> {
    let file = tool::map(&image.path)?;
    let offset = image.offset.context("the vendor's tool does not extract it")?;
    let stored = &file[offset..offset + image.stored_size];
    let (expected, is_whole) = match image.compression.as_deref() {
        None | Some("opaque") => (stored.to_vec(), true),
        Some("zstd") => (tool::inflate(stored, scratch)?, false),
        // There is no reference program for the others, so `cuobjdump` gets the whole fatbin.
        Some(_) => {
            let start = memchr::memmem::rfind(&file[..offset], b"\x50\xed\x55\xba\x01")
                .context("no fatbin")?;
            let size = u64::from_le_bytes(*file[start + 8..].first_chunk().context("cut short")?);
            let fatbin = tempfile::NamedTempFile::new_in(scratch)?;
            fs::write(&fatbin, &file[start..start + 16 + size as usize])?;
            let images = oracle::images(fatbin.path(), scratch)?;
            ensure!(
                images.iter().any(|it| fs::read(&it.file).is_ok_and(|it| it == extracted)),
                "other bytes"
            );
            return Ok(());
        }
    };
    let padding = expected.strip_prefix(extracted).context("other bytes than in the file")?;
    ensure!(padding.iter().all(|&byte| byte == 0 && !is_whole), "fewer bytes than in the file");
    Ok(())
}

fn check_kernels(product: &Product, path: &Path, images: &[Image]) -> Result<usize> {
    #[derive(Deserialize)]
    struct Line {
        id: u64,
        #[serde(flatten)]
        kernel: Kernel,
    }
    let mut ours = HashMap::<u64, Vec<Kernel>>::new();
    for Line { id, kernel } in product.records(&["kernels"], path)? {
        ours.entry(id).or_default().push(kernel);
    }
    let check = |image: &Image| {
        let theirs = oracle::kernels(&image.file)?;
        let mut ours = ours.get(&image.id).cloned().unwrap_or_default();
        let count = ours.len();
        // Without metadata, `llvm-readelf` shows no kernel, and gpubin no registers.
        ours.retain(|it| it.registers.is_some() || image.format == "cubin");
        ensure!(
            ours.len() == theirs.len(),
            "{image:?}: {} kernels, not {}",
            ours.len(),
            theirs.len()
        );
        for (mut ours, theirs) in ours.into_iter().zip(theirs) {
            // `check_attributes` covers this, which `-res-usage` does not print.
            ours.param_bytes = ours.param_bytes.filter(|_| image.format != "cubin");
            // The symbol of hand-written code may have the size 0, which gpubin gives as unknown.
            ours.code_size = ours.code_size.or(theirs.code_size.filter(|&size| size == 0));
            if ours != theirs {
                bail!("{image:?}:\n  ours:   {ours:?}\n  theirs: {theirs:?}");
            }
        }
        Ok(count)
    };
    images.par_iter().map(check).sum()
}

fn check_attributes(product: &Product, image: &Image) -> Result<usize> {
    let theirs = oracle::nvidia::attributes(&image.file)?;
    let info: Vec<Value> = product.records(&["info"], &image.file)?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let kernels = list(&info[0]["kernels"]);
    for kernel in &kernels {
        let name = kernel["name"].as_str().unwrap_or("");
        let theirs = theirs.get(name).with_context(|| format!("{image:?} has no {name}"))?;
        let names = list(&kernel["attributes"]);
        let names = names.iter().map(|it| it["name"].as_str()).enumerate();
        let number = |value: &Value| value.as_u64().unwrap_or(0);
        let ours = oracle::nvidia::Attributes {
            names: names
                .map(|(at, it)| it.filter(|_| theirs.names.get(at) != Some(&None)).map(Into::into))
                .collect(),
            parameters: list(&kernel["arguments"])
                .iter()
                .map(|it| ["ordinal", "offset", "size"].map(|key| number(&it[key])))
                .collect(),
            param_bytes: number(&kernel["param_bytes"]),
            spill_instructions: number(&kernel["spill_instructions"]),
        };
        ensure!(ours == *theirs, "{image:?}, {name}:\n  ours:   {ours:?}\n  theirs: {theirs:?}");
    }
    Ok(kernels.len())
}
