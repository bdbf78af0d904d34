//! Lists the GPUs that a HIP library has code for, with `offload-bundle` alone.
//!
//! ```text
//! cargo run --example hip_targets -- fixtures/amd/mixed.so
//! ```

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;

use offload_bundle::{Buffer, Container};

mod support;

fn main() -> std::process::ExitCode {
    support::run("LIBRARY", |path, out| {
        let library = support::map(path)?;
        list_targets(&library, out)
    })
}

fn list_targets(library: &[u8], out: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let mut buffer = Buffer::new();
    let mut targets = BTreeMap::<String, (u64, u64)>::new();
    // A library has one bundle for each source file, and a bundle one entry for each target.
    for container in offload_bundle::find(library)? {
        let bundle = match container? {
            Container::Bundle(bundle) => bundle,
            // The table comes first, so only the first few kilobytes are inflated.
            Container::Compressed(compressed) => compressed.table(&mut buffer)?,
            _ => continue,
        };
        for entry in bundle.entries() {
            // The host's entry has no target.
            let Some(target) = entry.id().target() else { continue };
            let range = entry.range()?;
            let (objects, bytes) = targets.entry(target.to_string()).or_default();
            *objects += 1;
            *bytes += range.end - range.start;
        }
    }
    if targets.is_empty() {
        return Err("it has no HIP bundles".into());
    }
    for (target, (objects, bytes)) in targets {
        writeln!(out, "{target:24} {objects:5} code objects {bytes:12} bytes")?;
    }
    Ok(())
}
