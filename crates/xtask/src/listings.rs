//! Compares listings with `llvm-objdump -d`, line by line.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::oracle::{self, amd};
use crate::product::{Image, Product};
use crate::tool;

const LARGEST_SAMPLE: usize = 2_000_000;

pub(crate) fn run(paths: &[PathBuf], is_sample: bool) -> Result<()> {
    let product = Product::build()?;
    let mut failed = 0;
    for path in paths {
        let scratch = tempfile::tempdir()?;
        let images = code_objects(&product, path, is_sample, scratch.path())?;
        let results: Vec<_> = images.par_iter().map(|image| compare(&product, image)).collect();
        let (mut instructions, mut misprints, mut different) = (0, 0, 0);
        for (image, result) in images.iter().zip(results) {
            match result {
                Ok(counts) => {
                    (instructions, misprints) = (instructions + counts.0, misprints + counts.1)
                }
                Err(error) => {
                    different += 1;
                    println!(
                        "FAILED {} image {} ({:?}): {error:#}",
                        image.path.display(),
                        image.id,
                        image.target
                    );
                }
            }
        }
        println!(
            "{}: {} distinct code objects, {different} different; {instructions} instructions, {misprints} that LLVM misprints",
            path.display(),
            images.len()
        );
        let args: Vec<&Path> =
            ["reassemble".as_ref()].into_iter().chain(images.iter().map(|it| &*it.file)).collect();
        let reassembled = tool::gcn(&args);
        failed += usize::from(different > 0 || reassembled.is_err());
    }
    println!("listings: {} passed, {failed} failed", paths.len() - failed);
    ensure!(failed == 0, "gpubin and LLVM differ");
    Ok(())
}

/// Extracts the distinct AMD code objects of `path`.
pub(crate) fn code_objects(
    product: &Product,
    path: &Path,
    is_sample: bool,
    scratch: &Path,
) -> Result<Vec<Image>> {
    let args = ["extract", "-o", &scratch.to_string_lossy()];
    let mut images: Vec<Image> = product.records(&args, path)?;
    // A wheel beside its unpacked files has each image again.
    let mut seen = HashSet::new();
    images.retain(|it| {
        it.format == "hsaco"
            && tool::map(&it.file).is_ok_and(|it| seen.insert(oracle::fingerprint(&it)))
    });
    if is_sample {
        images.retain(|image| image.size < LARGEST_SAMPLE);
        images.sort_by_key(|image| image.size);
        let by_target: BTreeMap<_, _> =
            images.into_iter().map(|it| (it.target.clone(), it)).collect();
        images = by_target.into_values().collect();
    }
    ensure!(!images.is_empty(), "{} has no code objects", path.display());
    Ok(images)
}

/// Returns how many instructions there are, and how many of them LLVM is known to misprint.
fn compare(product: &Product, image: &Image) -> Result<(u64, u64)> {
    let mut ours = Listing::of(product.command(&["disasm", "-j1"], &image.file))?;
    let mut theirs =
        Listing::of(amd::disassembler(&image.file, image.target.as_deref().unwrap_or(""))?)?;
    let (mut instructions, mut misprints) = (0, 0);
    loop {
        match (ours.next_line()?, theirs.next_line()?) {
            ("", "") => return Ok((instructions, misprints)),
            (ours, theirs) if ours == theirs => instructions += u64::from(ours.contains("// 0")),
            (ours, theirs) if is_misprinted_constant(ours, theirs) => {
                (instructions, misprints) = (instructions + 1, misprints + 1);
            }
            // For each v2 kernel, LLVM prints the header of the first in the section.
            (ours, theirs) if [ours, theirs].iter().all(|it| it.starts_with("\t.byte\t ")) => {}
            (ours, theirs) => bail!("\n  ours:   {ours:.300}  theirs: {theirs:.300}"),
        }
    }
}

/// LLVM reads the constant of `v_fmaak` and its kin as an operand code if it could be one. Ours
/// must then be the instruction's last word, and all else the same.
fn is_misprinted_constant(ours: &str, theirs: &str) -> bool {
    let words = |line| {
        str::split(line, [' ', ',', '\t', '\n']).filter(|it| !it.is_empty()).collect::<Vec<_>>()
    };
    let (ours, theirs) = (words(ours), words(theirs));
    let constant = ours.last().and_then(|word| u32::from_str_radix(word, 16).ok());
    let Some(constant @ 128..=255) = constant else { return false };
    let has_constant =
        |word: &&str| ["maak_", "mamk_", "madak_", "madmk_"].iter().any(|it| word.contains(it));
    ours.iter().any(has_constant)
        && ours.len() == theirs.len()
        && ours
            .iter()
            .zip(&theirs)
            .all(|(own, their)| own == their || *own == format!("{constant:#x}"))
}

/// A running disassembler.
struct Listing {
    child: std::process::Child,
    lines: BufReader<std::process::ChildStdout>,
    line: String,
}

impl Listing {
    fn of(mut command: Command) -> Result<Self> {
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?;
        let lines = BufReader::with_capacity(1 << 16, child.stdout.take().context("no output")?);
        Ok(Self { child, lines, line: String::new() })
    }

    /// The next line, or nothing once the program has ended well.
    fn next_line(&mut self) -> Result<&str> {
        self.line.clear();
        if self.lines.read_line(&mut self.line)? == 0 {
            ensure!(self.child.wait()?.success(), "a disassembler failed");
        }
        Ok(&self.line)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
