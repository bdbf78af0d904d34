//! Real libraries, static libraries and wheels.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Args, Sizes, check_after_tools, edit, same_index, tell};
use crate::product::{Image, Product};
use crate::tool::{self, command};

/// Checks each file of an installed wheel's archive against its `RECORD`, and each CRC on the way.
const CHECK_RECORD: &str = "
import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
record = next(name for name in wheel.namelist() if name.endswith('.dist-info/RECORD'))
for name, hash, size in csv.reader(wheel.read(record).decode().splitlines()):
    if hash:
        data = wheel.read(name)
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')
        assert (hash, int(size)) == ('sha256=' + digest, len(data)), name
";

pub(super) fn run(product: &Product, args: &Args) -> Result<usize> {
    let (mut checked, mut failures) = (0, 0);
    for path in &args.paths {
        for file in tool::files(path)? {
            let name = file.to_string_lossy();
            let check = match &tool::map(&file)?[..] {
                [0x7f, b'E', b'L', b'F', ..] if name.contains(".so") => check_library,
                [b'P', b'K', ..] if name.ends_with(".whl") && name.contains("linux") => check_wheel,
                [b'!', b'<', b'a', ..] => check_static_library,
                _ => continue,
            };
            let images = product.records::<Image>(&["ls"], &file)?;
            if images.iter().any(|it| matches!(it.vendor.as_deref(), Some("amd" | "nvidia"))) {
                let scratch = tempfile::tempdir()?;
                let output = scratch.path().join(file.file_name().unwrap_or_default());
                failures += tell(&file, prune_and_check(product, args, &file, &output, check));
                checked += 1;
            }
        }
    }
    ensure!(checked > 0, "no library or wheel with GPU code was found");
    Ok(failures)
}

type Check = fn(&Product, &Args, [&Path; 2], &Sizes) -> Result<String>;

fn prune_and_check(
    product: &Product,
    args: &Args,
    input: &Path,
    output: &Path,
    check: Check,
) -> Result<String> {
    let prune = ["prune", "--keep", &args.keep()];
    let sizes = edit(product, &prune, input, output)?;
    ensure!(sizes.bytes_after <= sizes.bytes_before, "it grew");
    let again = output.with_extension("again");
    edit(product, &prune, output, &again)?;
    ensure!(tool::map(&again)?[..] == tool::map(output)?[..], "pruning again changed it");
    fs::remove_file(again)?;
    let summary = check(product, args, [input, output], &sizes)?;
    Ok(format!("{} bytes, from {}; {summary}", sizes.bytes_after, sizes.bytes_before))
}

fn check_library(
    product: &Product,
    args: &Args,
    [input, output]: [&Path; 2],
    sizes: &Sizes,
) -> Result<String> {
    let probe = |path: &Path| {
        let script = crate::workspace_root().join("crates/xtask/src/edits/probe.py");
        let paths = [script, path.canonicalize()?];
        tool::text(command("python3", &[]).args(paths).args([&args.nvidia, &args.amd]))
    };
    let expected = probe(input).context("the original")?;
    check_after_tools(input, output, |path| {
        ensure!(probe(path)? == expected, "a GPU would get other code, or the host other numbers");
        Ok(())
    })?;

    let images = product.records::<Image>(&["ls"], output)?;
    let sections: BTreeSet<_> = images.iter().map(|image| &image.section).collect();
    let headers = tool::text(command("readelf", &["-lW"]).arg(input))?;
    let loads = headers.lines().filter(|line| line.trim_start().starts_with("LOAD"));
    let alignments =
        loads.filter_map(|line| u64::from_str_radix(line.rsplit_once("0x")?.1, 16).ok());
    // A bundle starts on a page, whatever its size.
    let padding =
        4096 * images.iter().filter(|it| it.vendor.as_deref() == Some("amd")).count() as u64;
    let slack = alignments.max().unwrap_or(0) * sections.len() as u64 + padding;
    let dropped: u64 = sizes.targets.iter().map(|it| it.bytes_before).sum::<u64>()
        - sizes.targets.iter().map(|it| it.bytes_after).sum::<u64>();
    ensure!(
        sizes.bytes_after + dropped <= sizes.bytes_before + slack,
        "{dropped} bytes were dropped, but it is not that much smaller"
    );

    let cubins = images
        .iter()
        .filter(|it| it.format == "cubin" && it.section.as_deref() == Some(".nv_fatbin"))
        .count();
    if cubins > 0 {
        ensure!(
            listed_cubins(input, output)? == cubins,
            "cuobjdump does not list the {cubins} cubins"
        );
    }
    let served = expected
        .lines()
        .filter(|line| !line.ends_with("None") && !line.starts_with("numbers"))
        .count();
    let numbers = if expected.contains("numbers") { ", and the host's random numbers" } else { "" };
    Ok(format!("the same code behind {served} wrappers{numbers}"))
}

/// How many cubins cuobjdump lists in `output`. Its version 13 fails on some older `input`.
fn listed_cubins(input: &Path, output: &Path) -> Result<usize> {
    let list = |name: &str, path: &Path| tool::text(command(name, &["-lelf"]).arg(path));
    let name = if list("cuobjdump", input).is_ok() { "cuobjdump" } else { "cuobjdump-12" };
    Ok(list(name, output)?.lines().filter(|line| line.starts_with("ELF file")).count())
}

fn check_static_library(
    product: &Product,
    _: &Args,
    [input, output]: [&Path; 2],
    _: &Sizes,
) -> Result<String> {
    let symbols = same_index(input, output)?;
    let cubins =
        product.records::<Image>(&["ls"], output)?.iter().filter(|it| it.format == "cubin").count();
    ensure!(listed_cubins(input, output)? == cubins, "cuobjdump does not list the {cubins} cubins");
    Ok(format!("{symbols} symbols in the index, {cubins} cubins"))
}

fn check_wheel(_: &Product, _: &Args, [_, output]: [&Path; 2], _: &Sizes) -> Result<String> {
    tool::bytes(command("python3", &["-c", CHECK_RECORD]).arg(output))?;
    tool::bytes(command("unzip", &["-tqq"]).arg(output))?;
    let name = output.file_stem().unwrap_or_default().to_string_lossy();
    let [platforms, _, python, ..] = name.rsplit('-').collect::<Vec<_>>()[..] else {
        anyhow::bail!("that is no wheel's name");
    };
    let mut pip = command(
        "python3",
        &["-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-compile"],
    );
    pip.args(platforms.split('.').map(|platform| format!("--platform={platform}")));
    pip.args(python.strip_prefix("cp").map(|version| format!("--python-version={version}")));
    tool::bytes(
        pip.arg("--ignore-requires-python")
            .arg("--target")
            .arg(output.with_extension("site"))
            .arg(output),
    )?;
    Ok("RECORD is right, and pip installs it".into())
}
