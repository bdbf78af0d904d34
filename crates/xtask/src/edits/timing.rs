//! Times pruning beside what it cannot do without: copying the file, or running its codec.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Args, edit};
use crate::oracle::amd;
use crate::peers::{Job, medians, peak_heap, quietly};
use crate::product::Product;
use crate::tool::{self, command};

/// Inflates each library of the first wheel, and deflates what the second wheel has for it.
const ZLIB: &str = "
import sys, zipfile, zlib
old, new = map(zipfile.ZipFile, sys.argv[1:])
for member in old.infolist():
    if '.so' in member.filename:
        data = old.read(member)
        if new.getinfo(member.filename).CRC != member.CRC:
            zlib.compress(new.read(member.filename))
";

pub(super) fn run(product: &Product, args: &Args, runs: usize) -> Result<()> {
    ensure!(!args.paths.is_empty(), "name the files to time");
    println!("| Input | Before | After | gpubin | Its heap | Peer | Its time | gpubin / peer |");
    println!("|---|--:|--:|--:|--:|---|--:|--:|");
    for path in &args.paths {
        let (path, scratch) = (&path.canonicalize()?, tempfile::tempdir()?);
        let (prune, pruned) = (["prune", "--keep", &args.keep()], scratch.path().join("pruned"));
        let sizes = edit(product, &prune, path, &pruned)?;
        let ours = |folder: &Path| {
            let mut command = product.command(&prune, path);
            command.arg("-o").arg(folder.join("out")).stderr(std::process::Stdio::null());
            command
        };
        let heap = peak_heap(ours(tempfile::tempdir()?.path()))?;
        let (names, peers): (Vec<_>, Vec<_>) =
            peers(args, path, &pruned, scratch.path())?.into_iter().unzip();
        let mut jobs: Vec<Job<'_>> = vec![Box::new(|folder| quietly(&mut ours(folder)))];
        jobs.extend(peers);
        let times = medians(&jobs, runs)?;
        let (name, megabytes) =
            (path.file_name().unwrap_or_default().display(), |bytes| bytes as f64 / 1e6);
        for (peer, time) in names.iter().zip(&times[1..]) {
            println!(
                "| {name} | {:.1} MB | {:.1} MB | {:.3} s | {heap} MB | {peer} | {time:.3} s | {:.2} |",
                megabytes(sizes.bytes_before),
                megabytes(sizes.bytes_after),
                times[0],
                times[0] / time,
            );
        }
    }
    Ok(())
}

fn peers<'a>(
    args: &'a Args,
    path: &'a Path,
    pruned: &'a Path,
    scratch: &Path,
) -> Result<Vec<(&'static str, Job<'a>)>> {
    let copy =
        move |folder: &Path| quietly(command("cp", &["--reflink=never"]).arg(path).arg(folder));
    let bytes = tool::map(path)?;
    if bytes.starts_with(b"PK") {
        let zlib = move |_: &Path| quietly(command("python3", &["-c", ZLIB]).args([path, pruned]));
        return Ok(vec![("zlib on its libraries", Box::new(zlib))]);
    }
    if bytes.starts_with(b"!<arch>") {
        let nvprune = move |folder: &Path| {
            quietly(
                command("nvprune-12", &["-arch", &args.nvidia, "-o"])
                    .arg(folder.join("out"))
                    .arg(path),
            )
        };
        return Ok(vec![("`cp`", Box::new(copy)), ("`nvprune`", Box::new(nvprune))]);
    }
    if !amd::has_compressed(&bytes) {
        return Ok(vec![("`cp`", Box::new(copy))]);
    }
    let frames = |bytes: &[u8]| {
        amd::compressed_frames(bytes).iter().map(|it| it.1).collect::<Vec<_>>().concat()
    };
    let (old, kept) = (scratch.join("old.zst"), scratch.join("kept"));
    fs::write(&old, frames(&bytes))?;
    fs::write(&kept, tool::inflate(&frames(&tool::map(pruned)?), scratch)?)?;
    let codec = move |folder: &Path| {
        quietly(command("zstd", &["-tq", "--memory=2048MB"]).arg(&old))?;
        quietly(command("zstd", &["-3", "--long=27", "--single-thread", "-c"]).arg(&kept))?;
        copy(folder)
    };
    Ok(vec![("`zstd -t`, `zstd -3 --long` and `cp`", Box::new(codec))])
}
