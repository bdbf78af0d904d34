//! Builds the fixtures, and records what the vendors' tools say about them.

use std::fs;

use anyhow::Result;
use serde_json::json;

use crate::oracle::{self, Extracted};
use crate::tool;

pub(crate) fn run(record_only: bool) -> Result<()> {
    let root = crate::workspace_root().join("fixtures");
    if !record_only {
        tool::bytes(tool::command("bash", &[]).arg(root.join("build.sh")))?;
    }
    let scratch = tempfile::tempdir()?;
    let mut lines = String::new();
    for folder in ["amd", "hosts", "nvidia"] {
        for path in tool::files(&root.join(folder))? {
            let name = path.strip_prefix(&root)?;
            let images = match oracle::machine(&fs::read(&path)?) {
                Some(oracle::amd::MACHINE | oracle::nvidia::MACHINE) => {
                    vec![Extracted { file: path.clone(), target: String::new() }]
                }
                _ => oracle::images(&path, scratch.path())?,
            };
            for Extracted { file, target } in images {
                let bytes = fs::read(&file)?;
                let (size, crc32) = oracle::fingerprint(&bytes);
                let kernels = oracle::kernels(&file)?;
                let is_bare_cubin =
                    file == path && oracle::machine(&bytes) == Some(oracle::nvidia::MACHINE);
                let attributes =
                    is_bare_cubin.then(|| oracle::nvidia::attributes(&file)).transpose()?;
                let line = json!({
                    "fixture": name, "target": target, "size": size, "crc32": crc32,
                    "kernels": kernels, "attributes": attributes,
                });
                lines += &format!("{line}\n");
            }
        }
    }
    Ok(fs::write(root.join("expected.jsonl"), lines)?)
}
