//! Builds the fixtures, and records what the vendors' tools say about them.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::oracle::{self, Extracted};
use crate::tool;

pub(crate) fn run(record_only: bool) -> Result<()> {
    let root = crate::workspace_root().join("fixtures");
    if !record_only {
        tool::bytes(tool::command("bash", &[]).arg(root.join("build.sh")))?;
    }
    record_listings(&root)?;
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

/// What `llvm-objdump -d` prints, after the line that names the file.
fn record_listings(root: &Path) -> Result<()> {
    fs::create_dir_all(root.join("listings"))?;
    for (name, target) in [
        ("gfx1100.hsaco", "gfx1100"),
        ("gfx940.o", "gfx940"),
        ("listing.hsaco", "gfx1030"),
        ("listing.o", "gfx1030"),
        ("v5.hsaco", "gfx942"),
        ("wave64.hsaco", "gfx1201"),
    ] {
        let text =
            tool::text(&mut oracle::amd::disassembler(&root.join("amd").join(name), target)?)?;
        let listing = text.split_once("file format elf64-amdgpu\n").map_or("", |it| it.1);
        fs::write(root.join("listings").join(format!("{name}.txt")), listing)?;
    }
    Ok(())
}
