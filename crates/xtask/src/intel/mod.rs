//! Compares `gpubin ocloc` with Intel's ocloc, and times it beside that.

mod compare;
mod time;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use self::tools::Tools;
use crate::product::{Image, Product};

/// Compare `gpubin ocloc` with ocloc, on programs built here and on those in real files
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files or folders whose Intel images are compared too
    paths: Vec<PathBuf>,
    /// A folder with IGC's headers for patch tokens, to compare `-patch` too
    #[arg(long, value_name = "DIR")]
    patch: Option<PathBuf>,
    /// Time the two instead, over so many runs
    #[arg(long, value_name = "RUNS", num_args = 0..=1, default_missing_value = "21")]
    time: Option<usize>,
}

const DEVICES: [&str; 5] = ["skl", "icllp", "tgllp", "dg2", "pvc"];
const FORMATS: [&str; 2] = ["patchtokens", "zebin"];

pub(crate) fn run(args: &Args) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let tools = Tools::new(Product::build()?, scratch.path())?;
    if let Some(runs) = args.time {
        return time::run(&tools, scratch.path(), runs);
    }
    let compare = |title: &str, binaries: &[PathBuf]| -> Result<()> {
        ensure!(!binaries.is_empty(), "{title}: no Intel images");
        let results = binaries.par_iter().map(|binary| {
            compare::run(&tools, binary, args.patch.as_deref())
                .with_context(|| format!("{title}: {}", binary.display()))
        });
        let with_text = results.collect::<Result<Vec<_>>>()?.into_iter().filter(|&it| it).count();
        ensure!(with_text != 0, "{title}: ocloc disassembled nothing");
        println!("{title}: {} binaries agree, {with_text} of them as text too", binaries.len());
        Ok(())
    };
    compare("built here", &build(scratch.path())?)?;
    for path in &args.paths {
        let out = tempfile::tempdir()?;
        let out_path = out.path().to_string_lossy();
        let images: Vec<Image> = tools.product.records(&["extract", "-o", &out_path], path)?;
        let images = images.into_iter().filter(|it| matches!(&*it.format, "patchtoken" | "zebin"));
        compare(&path.display().to_string(), &images.map(|it| it.file).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Each source for each device, in both formats, with and without debug data.
fn build(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut builds = Vec::new();
    for source in ["kernels.cl", "one.cl"] {
        for device in DEVICES {
            for format in FORMATS {
                builds.extend(["", "-g"].map(|options| (source, device, format, options)));
            }
        }
    }
    let sources = crate::workspace_root().join("fixtures/intel/src");
    let compile = |(source, device, format, options)| {
        tools::compile(&sources.join(source), device, format, options, folder)
    };
    builds.into_par_iter().map(compile).collect()
}
