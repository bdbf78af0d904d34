//! Says how small a library or a wheel would be for each GPU that it has machine code for.
//!
//! ```text
//! cargo run --example prune -- fixtures/sample.whl
//! ```

use std::collections::BTreeSet;

use gpubin::edit::Prune;
use gpubin::{Target, Walk};

mod support;

fn main() -> std::process::ExitCode {
    support::run("FILE", |path, out| {
        let (name, file) = (path.to_string_lossy(), support::map(path)?);
        let mut names = BTreeSet::new();
        for unit in Walk::bytes(&name, &file) {
            names.extend(unit?.images().iter().filter_map(|image| image.target.clone()));
        }
        let targets = names.iter().filter_map(|name| name.parse::<Target>().ok());
        for target in targets.filter(|target| target.gpu().is_some()) {
            // `Prune::file` does the same from one path to another, without holding the result.
            let (pruned, _) = Prune::new().keep([target.clone()]).bytes(&name, &file)?;
            writeln!(out, "{target}: {} of {} bytes", pruned.len(), file.len())?;
        }
        Ok(())
    })
}
