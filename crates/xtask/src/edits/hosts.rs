//! Programs from each linker in each mode. Their stand-in runtime prints what they register.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{check_after_tools, edit, same_index, tell};
use crate::product::{Image, Product};
use crate::tool::{self, command};

pub(super) fn run(product: &Product) -> Result<usize> {
    let (built, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let script = crate::workspace_root().join("fixtures/edit/build.sh");
    tool::bytes(command(script, &[]).arg(built.path()))?;
    let (larger, hosts): (Vec<_>, Vec<_>) = tool::files(built.path())?
        .into_iter()
        .partition(|path| path.file_stem().is_some_and(|it| it == "larger"));
    let failures =
        hosts.iter().map(|host| tell(host, check(product, host, &larger, scratch.path())));
    Ok(failures.sum::<usize>()
        + tell(Path::new("a full disk"), check_full_disk(product, &hosts[0])))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Program,
    Library,
    Unlinked,
}

/// A line for each container, and one for each of its images with a hash.
fn registered(kind: Kind, path: &Path) -> Result<Vec<String>> {
    let linked = path.with_extension("linked");
    let mut program = match kind {
        Kind::Program => command(path, &[]),
        Kind::Library => {
            let mut program = command("/bin/true", &[]);
            program.env("LD_PRELOAD", path);
            program
        }
        Kind::Unlinked => {
            let names =
                ["first", "second", "cuda_first", "cuda_second"].map(|name| format!("-u{name}"));
            tool::bytes(
                command("clang", &["-fuse-ld=lld"]).args(names).arg(path).arg("-o").arg(&linked),
            )?;
            command(&linked, &[])
        }
    };
    let lines: Vec<_> = tool::text(&mut program)?.lines().map(String::from).collect();
    ensure!(!lines.is_empty(), "nothing was registered");
    Ok(lines)
}

fn check(product: &Product, host: &Path, larger: &[PathBuf], scratch: &Path) -> Result<String> {
    let kind = match host.extension().and_then(|it| it.to_str()) {
        Some("so") => Kind::Library,
        Some("a" | "o") => Kind::Unlinked,
        _ => Kind::Program,
    };
    let path = |step: &str| scratch.join(step).with_extension(host.extension().unwrap_or_default());
    let expect = |original: &Path, edited: &Path, is_right: &dyn Fn(&[String]) -> bool| {
        let works = |path: &Path| {
            let lines = registered(kind, path)?;
            ensure!(is_right(&lines), "it registers {lines:#?}");
            Ok(())
        };
        match kind {
            Kind::Unlinked => same_index(original, edited).and(works(edited)),
            _ => check_after_tools(original, edited, works),
        }
    };

    let mut input = host.to_owned();
    let mut lines = registered(kind, host)?;
    // A 4090 runs code for sm_86, and the second step drops what the first has left.
    let steps: [(&str, &[&str]); 2] = [
        ("rtx4090,a100,gfx90a,gfx1100", &["sm_90 ", "compute_90 ", "gfx1030 "]),
        ("rtx4090,gfx90a", &["sm_80 ", "gfx1100 "]),
    ];
    for (keep, dropped) in steps {
        let output = path(keep);
        let sizes = edit(product, &["prune", "--keep", keep], &input, &output)?;
        lines.retain(|line| !dropped.iter().any(|target| line.contains(target)));
        expect(&input, &output, &|found| found == lines)
            .with_context(|| format!("keeping {keep}"))?;
        ensure!(sizes.bytes_after < sizes.bytes_before, "keeping {keep} saves nothing");
        input = output;
    }

    // Such an image has the kernels of both units, which the larger ones do not.
    let is_device_linked =
        host.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rdc"));
    // The original must move to a new segment, while a pruned file has room where it is.
    for (start, name) in [(host, "the original"), (&input, "the pruned file")] {
        let mut input = start.to_owned();
        for image in larger.iter().filter(|_| !is_device_linked) {
            let new = &product.records::<Image>(&["ls"], image)?[0];
            let images = product.records::<Image>(&["ls"], &input)?;
            let old =
                images.iter().find(|it| it.target == new.target).context("no image to replace")?;
            let (output, before) = (path(&new.format), registered(kind, &input)?);
            let args =
                ["replace", "--image", &old.id.to_string(), "--with", &image.to_string_lossy()];
            edit(product, &args, &input, &output)
                .with_context(|| format!("replacing in {name}"))?;
            let hash = hash(&fs::read(image)?);
            let is_right = |found: &[String]| {
                let changed: Vec<_> =
                    found.iter().zip(&before).filter(|(new, old)| new != old).collect();
                found.len() == before.len()
                    && matches!(changed[..], [(new, _)] if new.ends_with(&hash))
            };
            expect(&input, &output, &is_right)
                .with_context(|| format!("replacing a {} in {name}", new.format))?;
            input = output;
        }
    }
    Ok(format!("{} bytes, from {}", fs::metadata(input)?.len(), fs::metadata(host)?.len()))
}

/// As the stand-in runtime prints it.
fn hash(image: &[u8]) -> String {
    let value =
        image.iter().fold(0_u64, |value, &byte| value.wrapping_mul(31).wrapping_add(byte.into()));
    format!(" {value:x}")
}

/// A limit on the size of files kills the command, or fails its writes if the signal is ignored.
fn check_full_disk(product: &Product, host: &Path) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("file");
    fs::copy(host, &file)?;
    let mut prune = product.command(&["prune", "--keep", "sm_86,gfx90a"], &file);
    prune.arg("-o").arg(&file);
    for script in ["ulimit -f 8; exec \"$@\"", "trap '' XFSZ; ulimit -f 8; exec \"$@\""] {
        let mut shell = command("bash", &["-c", script, "-"]);
        let status = shell.arg(prune.get_program()).args(prune.get_args()).output()?.status;
        ensure!(!status.success(), "the write did not fail");
        ensure!(
            tool::files(folder.path())? == [file.clone()] && fs::read(&file)? == fs::read(host)?,
            "{status} left a trace"
        );
    }
    Ok("the input is whole, and nothing else is left".into())
}
