//! Compares `occupancy` with the vendors' own figures, on kernels made for the purpose.

mod amd;
mod nvidia;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::product::Product;

#[derive(Deserialize)]
struct Kernel {
    name: String,
    registers: u32,
    occupancy: Option<u32>,
    excess_registers: Option<u32>,
}

/// How many figures were compared, and those that differ.
#[derive(Default)]
struct Score {
    compared: usize,
    differences: Vec<String>,
}

impl Score {
    fn compare(&mut self, what: impl Fn() -> String, ours: Option<u32>, theirs: Option<u32>) {
        self.compared += 1;
        if ours != theirs {
            self.differences.push(format!("{}: we say {ours:?}, the vendor {theirs:?}", what()));
        }
    }

    fn report(&self, vendor: &str, processors: usize) -> Result<()> {
        self.differences.iter().take(40).for_each(|line| println!("{line}"));
        let (compared, different) = (self.compared, self.differences.len());
        println!("{vendor}: {compared} figures on {processors} processors, {different} different");
        ensure!(compared > 0 && different == 0, "occupancy differs from {vendor}'s");
        Ok(())
    }
}

fn kernels(product: &Product, args: &[&str], image: &Path) -> Result<HashMap<String, Kernel>> {
    let kernels: Vec<Kernel> = product.records(&[&["kernels"], args].concat(), image)?;
    Ok(kernels.into_iter().map(|kernel| (kernel.name.clone(), kernel)).collect())
}

pub(crate) fn run(is_quick: bool) -> Result<()> {
    let (product, folder) = (Product::build()?, tempfile::tempdir()?);
    amd::compare(&product, folder.path(), is_quick)?;
    nvidia::compare(&product, folder.path(), is_quick)
}
