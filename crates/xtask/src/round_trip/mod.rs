//! Turns code objects into source and back, and compares the result with the original.
//!
//! The comparison reads the files with the `object` crate and their code from the plain listing,
//! so it shares no analysis with `disasm --source`.

mod places;
mod summary;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use summary::{Summary, same};

use crate::product::{Image, Product};
use crate::{listings, tool};

/// An `s_nop` that no compiler writes, and its word.
const INSERTED: (&str, &str) = ("\ts_nop 0x7abc\n", "BF807ABC");

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Take only the largest code object under 2 MB for each processor of each path
    #[arg(long)]
    sample: bool,
    /// Assemble with llvm-mc and ld.lld, and not with `gpubin asm`
    #[arg(long)]
    llvm: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let product = Product::build()?;
    let mut failed = 0;
    for path in &options.paths {
        let scratch = tempfile::tempdir()?;
        let images = listings::code_objects(&product, path, options.sample, scratch.path())?;
        let (mut instructions, mut different) = (0, 0);
        for image in &images {
            match round_trip(&product, image, options.llvm, scratch.path()) {
                Ok(count) => instructions += count,
                Err(error) => {
                    different += 1;
                    let Image { path, id, target, .. } = image;
                    println!(
                        "FAILED {} image {id} ({target:?}): {:.600}",
                        path.display(),
                        format!("{error:#}")
                    );
                }
            }
        }
        let (path, count) = (path.display(), images.len());
        println!(
            "{path}: {count} distinct code objects, {different} failed; {instructions} instructions kept"
        );
        failed += different;
    }
    ensure!(failed == 0, "{failed} code objects did not come back the same");
    Ok(())
}

/// Returns how many instructions there are.
fn round_trip(product: &Product, image: &Image, with_llvm: bool, scratch: &Path) -> Result<usize> {
    let source = tool::text(&mut product.command(&["disasm", "--source"], &image.file))?;
    let original = Summary::of(product, &image.file)?;
    let again = Summary::of(product, &assemble(product, &source, with_llvm, scratch)?)?;
    original.compare(&again)?;
    same("size", &original.sizes, &again.sizes)?;

    let (edited, count) = insert_nops(&source);
    let file = assemble(product, &edited, with_llvm, scratch)?;
    let edited = Summary::of(product, &file)?;
    ensure!(
        edited.inserted == count,
        "{} of {count} inserted instructions are there",
        edited.inserted
    );
    original.compare(&edited).context("after inserting instructions")?;

    let source = tool::text(&mut product.command(&["disasm", "--source"], &file))?;
    let file = assemble(product, &source.replace(INSERTED.0, ""), with_llvm, scratch)?;
    let restored = Summary::of(product, &file)?;
    ensure!(restored.inserted == 0, "{} removed instructions are there", restored.inserted);
    original.compare(&restored).context("after removing instructions")?;
    Ok(original.code.len())
}

/// Inserts one after each read of the program counter, and before every 100th instruction.
fn insert_nops(source: &str) -> (String, usize) {
    let (mut edited, mut instructions, mut count) = (String::new(), 0, 0);
    let mut follows_read = false;
    for line in source.split_inclusive('\n') {
        if line.starts_with("\ts_") || line.starts_with("\tv_") {
            if follows_read || instructions % 100 == 0 {
                edited += INSERTED.0;
                count += 1;
            }
            instructions += 1;
            follows_read = line.starts_with("\ts_getpc") || line.starts_with("\ts_get_pc");
        }
        edited += line;
    }
    (edited, count)
}

/// Uses the flags that the comment at the top of the source gives.
fn assemble(product: &Product, source: &str, with_llvm: bool, scratch: &Path) -> Result<PathBuf> {
    let [file, object, linked] = ["again.s", "again.o", "again.hsaco"].map(|it| scratch.join(it));
    fs::write(&file, source)?;
    let flags = |after: &str, before: &str| {
        let flags = source.split_once(after).and_then(|it| it.1.split_once(before));
        flags
            .map(|it| it.0.split_whitespace().collect::<Vec<_>>())
            .context("no flags in the source")
    };
    if with_llvm {
        let flags = flags("llvm-mc ", " FILE")?;
        let is_dropped = flags.iter().any(|it| ["-mcpu=gfx940", "-mcpu=gfx941"].contains(it));
        let mut llvm_mc = tool::command(if is_dropped { "llvm-mc-19" } else { "llvm-mc" }, &flags);
        tool::bytes(llvm_mc.arg(&file).arg("-o").arg(&object))?;
        tool::bytes(tool::command("ld.lld", &["-shared", "-o"]).arg(&linked).arg(&object))?;
    } else {
        let mut asm = product.command(&["asm"], &file);
        tool::bytes(asm.args(flags("asm FILE ", " -o")?).arg("-o").arg(&linked))?;
    }
    Ok(linked)
}
