//! `cargo xtask edits`: pruned and replaced files, as loaders and the vendors' tools see them.

mod corpus;
mod hosts;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::product::Product;
use crate::tool::{self, command};

/// Prune and replace, then load the results, strip them, and show them to the vendors' tools
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Libraries, static libraries, wheels or folders. Without any, programs are linked in every way
    paths: Vec<PathBuf>,
    /// The NVIDIA GPU to keep
    #[arg(long, default_value = "sm_86")]
    nvidia: String,
    /// The AMD GPU to keep
    #[arg(long, default_value = "gfx90a")]
    amd: String,
}

/// What `prune --json` and `replace --json` print.
#[derive(Deserialize)]
struct Sizes {
    bytes_before: u64,
    bytes_after: u64,
    #[serde(default)]
    targets: Vec<Sizes>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let product = Product::build()?;
    let failures =
        if args.paths.is_empty() { hosts::run(&product)? } else { corpus::run(&product, args)? };
    ensure!(failures == 0, "{failures} files failed");
    Ok(())
}

impl Args {
    fn keep(&self) -> String {
        format!("{},{}", self.nvidia, self.amd)
    }
}

/// Prints how the checks of a file ended, and counts a failure.
fn tell(path: &Path, result: Result<String>) -> usize {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match &result {
        Ok(summary) => println!("ok    {name}: {summary}"),
        Err(error) => println!("FAIL  {name}: {error:#}"),
    }
    result.is_err().into()
}

fn edit(product: &Product, args: &[&str], input: &Path, output: &Path) -> Result<Sizes> {
    let json = tool::bytes(product.command(args, input).arg("--json").arg("-o").arg(output))?;
    Ok(serde_json::from_slice(&json)?)
}

/// Checks that an edited file, and what each packaging tool makes of it, `works`.
fn check_after_tools(
    original: &Path,
    edited: &Path,
    works: impl Fn(&Path) -> Result<()>,
) -> Result<()> {
    works(edited)?;
    // Each line has a warning of readelf, a build id or the mode bits.
    let facts = |path: &Path| -> Result<Vec<String>> {
        let output = command("readelf", &["-W", "-e", "-n", "-d", "-V", "-I", "--dyn-syms"])
            .arg(path)
            .output()?;
        let (listing, complaints) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let ids = listing.lines().filter_map(|line| Some(line.split_once("Build ID")?.1));
        let mode = format!("{:?}", fs::metadata(path)?.permissions());
        Ok(ids.chain(complaints.lines()).map(String::from).chain([mode]).collect())
    };
    let (before, after) = (facts(original)?, facts(edited)?);
    ensure!(before == after, "readelf or the mode: {before:?} became {after:?}");

    let is_dynamic = tool::text(command("readelf", &["-d"]).arg(original))?.contains("(NEEDED)");
    let tools: [(&str, &[&str]); 3] = [
        ("strip", &[]),
        ("llvm-strip", &[]),
        ("patchelf", &["--set-rpath", "/a/new/and/rather/long/rpath"]),
    ];
    let copy = edited.with_extension("copy");
    for (name, args) in tools.into_iter().filter(|(name, _)| is_dynamic || *name != "patchelf") {
        let passes = |path: &Path| {
            fs::copy(path, &copy)?;
            let output = command(name, args).arg(&copy).output()?;
            ensure!(
                output.status.success() && output.stderr.is_empty(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
            Ok(())
        };
        match passes(edited) {
            // Some tools object to what patchelf did to the original.
            Err(_) if passes(original).is_err() => continue,
            result => {
                result.and_then(|()| works(&copy)).with_context(|| format!("after {name}"))?
            }
        }
    }
    Ok(fs::remove_file(copy)?)
}

/// Checks that two static libraries list the same member for each symbol, and counts those.
fn same_index(one: &Path, other: &Path) -> Result<usize> {
    let index = |path: &Path| -> Result<Vec<String>> {
        let listing = tool::text(command("llvm-nm", &["--print-armap"]).arg(path))?;
        Ok(listing.lines().filter(|line| line.contains(" in ")).map(String::from).collect())
    };
    let symbols = index(one)?;
    ensure!(symbols == index(other)?, "the symbol index differs");
    Ok(symbols.len())
}
