//! The writers and `gpubin patch`, on real files.

mod identity;
mod vendor;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::product::Product;

/// Write each image and container back unchanged, and check patched cubins with NVIDIA's tools
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// How many cubins of each architecture in each path go to the tools
    #[arg(long, default_value_t = 2)]
    samples: usize,
}

/// How often each thing was found to hold.
type Counts = BTreeMap<String, u64>;

fn count(counts: &mut Counts, what: &str) {
    *counts.entry(what.into()).or_default() += 1;
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (product, mut failures) = (Product::build()?, 0);
    for path in &args.paths {
        let mut counts = Counts::new();
        let samples = identity::check(path, args.samples, &mut counts)
            .with_context(|| path.display().to_string())?;
        let results: Vec<_> =
            samples.par_iter().map(|it| vendor::check(&product, &it.bytes)).collect();
        for (sample, result) in samples.iter().zip(results) {
            match result {
                Ok(outcomes) => outcomes.iter().for_each(|it| count(&mut counts, it)),
                Err(error) => {
                    failures += 1;
                    println!("FAILED: {}: {error:#}", sample.name);
                }
            }
        }
        ensure!(!counts.is_empty(), "{} has no GPU code", path.display());
        println!("{}", path.display());
        counts.iter().for_each(|(what, count)| println!("{count:>8}  {what}"));
    }
    ensure!(failures == 0, "{failures} cubins failed");
    Ok(())
}
