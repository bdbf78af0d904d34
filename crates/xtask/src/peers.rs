//! Times the product beside the vendors' tools, with the page cache warm.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::oracle::{self, amd};
use crate::product::{Image, Product};
use crate::programs;
use crate::tool::{self, command};

/// Does a job once, in an empty folder.
pub(crate) type Job<'a> = Box<dyn Fn(&Path) -> Result<()> + 'a>;

pub(crate) fn run(paths: &[PathBuf], runs: usize) -> Result<()> {
    let product = Product::build()?;
    println!(
        "| Input | Job | gpubin | Its heap | Peer | Its time | Ratio |\n|---|---|--:|--:|---|--:|--:|"
    );
    for path in paths {
        let path = &path.canonicalize()?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let scratch = tempfile::tempdir()?;
        for (args, peers) in jobs(&product, path, scratch.path())? {
            let ours = |folder: &Path| {
                let mut command = product.command(args, path);
                command.args((args == ["diff"]).then_some(path)).current_dir(folder);
                command
            };
            let heap = peak_heap(ours(tempfile::tempdir()?.path()))?;
            let mut all: Vec<Job<'_>> = vec![Box::new(|folder| quietly(&mut ours(folder)))];
            let (names, peers): (Vec<_>, Vec<_>) = peers.into_iter().unzip();
            all.extend(peers);
            let times = medians(&all, runs)?;
            for (peer, time) in names.iter().zip(&times[1..]) {
                let (job, ratio) = (args.join(" "), time / times[0]);
                println!(
                    "| {name} | `{job}` | {:.3} s | {heap} MB | {peer} | {time:.3} s | {ratio:.1}x |",
                    times[0]
                );
            }
        }
    }
    Ok(())
}

type Peers<'a> = Vec<(&'static str, Job<'a>)>;

/// The product's jobs on this file, and for each the peers that can do it.
fn jobs<'a>(
    product: &'a Product,
    path: &'a Path,
    scratch: &Path,
) -> Result<Vec<(&'static [&'static str], Peers<'a>)>> {
    if path.extension().is_some_and(|it| it == "s") {
        let target = programs::own_target(path)?.context("the source needs an .amdgcn_target")?;
        let peer = move |folder: &Path| {
            quietly(programs::llvm_mc(path, &target).args(["-o", "out"]).current_dir(folder))
        };
        return Ok(vec![(
            &["asm", "--emit", "object", "-o", "out"],
            vec![("`llvm-mc`", Box::new(peer))],
        )]);
    }
    let out = scratch.join("images");
    let images: Vec<Image> = product.records(&["extract", "-o", &out.to_string_lossy()], path)?;
    let bytes = tool::map(path)?;
    let (mut ls, mut kernels, mut extract) = (Peers::new(), Peers::new(), Peers::new());
    let program = |name: &'static str, args: &'static [&str], input: &Path| -> Job<'a> {
        let input = input.to_owned();
        Box::new(move |folder| quietly(command(name, args).arg(&input).current_dir(folder)))
    };
    if let ([image], Some(amd::MACHINE)) = (&images[..], oracle::machine(&bytes)) {
        let objdump = || -> Result<Peers<'a>> {
            let command =
                RefCell::new(amd::disassembler(path, image.target.as_deref().unwrap_or(""))?);
            Ok(vec![("`llvm-objdump -d`", Box::new(move |_| quietly(&mut command.borrow_mut())))])
        };
        return Ok(vec![(&["disasm", "-j1"], objdump()?), (&["disasm"], objdump()?)]);
    }
    let has = |vendor, section| {
        images.iter().any(|it| {
            it.vendor.as_deref() == Some(vendor) && it.section.as_deref() == Some(section)
        })
    };
    if bytes.starts_with(b"PK") {
        for peers in [&mut ls, &mut kernels] {
            peers.push((
                "`python3 -m zipfile -t`",
                program("python3", &["-m", "zipfile", "-t"], path),
            ));
        }
    } else if has("nvidia", ".nv_fatbin") {
        let is_dropped = quietly(command("cuobjdump", &["-lelf"]).arg(path)).is_err();
        let name = if is_dropped { "cuobjdump-12" } else { "cuobjdump" };
        ls.push(("`cuobjdump -lelf`", program(name, &["-lelf"], path)));
        kernels.push(("`cuobjdump -res-usage`", program(name, &["-res-usage"], path)));
        extract.push(("`cuobjdump -xelf all`", program(name, &["-xelf", "all"], path)));
    } else if amd::has_compressed(&bytes) {
        let frames = scratch.join("frames.zst");
        fs::write(
            &frames,
            amd::compressed_frames(&bytes).iter().map(|it| it.1).collect::<Vec<_>>().concat(),
        )?;
        for peers in [&mut ls, &mut kernels] {
            peers.push((
                "`zstd -t` on its frames",
                program("zstd", &["-tq", "--memory=2048MB"], &frames),
            ));
        }
    } else if has("amd", ".hip_fatbin") {
        let objdump = |folder: &Path| {
            quietly(command("llvm-objdump", &["--offloading"]).arg(tool::link_into(folder, path)?))
        };
        ls.push(("`llvm-readobj --offloading`", program("llvm-readobj", &["--offloading"], path)));
        extract.push(("`llvm-objdump --offloading`", Box::new(objdump)));
        let notes = move |folder: &Path| {
            objdump(folder)?;
            let objects =
                tool::files(folder)?.into_iter().filter(|it| it.to_string_lossy().contains("-gfx"));
            quietly(command("llvm-readelf", &["--notes"]).args(objects))
        };
        kernels.push(("`llvm-objdump --offloading`, `llvm-readelf --notes`", Box::new(notes)));
    }
    let contents: Vec<_> = images.iter().map(|it| fs::read(&it.file)).collect::<Result<_, _>>()?;
    fs::remove_dir_all(out)?;
    let write = move |folder: &Path| {
        let mut files = contents.iter().enumerate();
        Ok(files.try_for_each(|(index, bytes)| fs::write(folder.join(index.to_string()), bytes))?)
    };
    extract.push(("writing the same files from memory", Box::new(write)));
    let own_kernels = |inputs: usize| -> Peers<'a> {
        let run = move |_: &Path| {
            quietly(product.command(&["kernels", "--json"], path).args(vec![path; inputs - 1]))
        };
        vec![("`gpubin kernels --json`", Box::new(run))]
    };
    let is_amd = images.iter().any(|image| image.vendor.as_deref() == Some("amd"));
    let check: &[&str] = if is_amd { &["check", "-g", "gfx90a"] } else { &["check", "-g", "h100"] };
    Ok(vec![
        (&["ls"], ls),
        (&["kernels", "--json"], kernels),
        (&["extract", "-o", "out"], extract),
        (&["size", "--by", "kernel"], own_kernels(1)),
        (check, own_kernels(1)),
        (&["diff"], own_kernels(2)),
    ])
}

pub(crate) fn quietly(command: &mut Command) -> Result<()> {
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    ensure!(
        status.with_context(|| format!("cannot run {command:?}"))?.success(),
        "{command:?} failed"
    );
    Ok(())
}

/// The median seconds of each job. They take turns, so that a busy moment slows all alike.
pub(crate) fn medians(jobs: &[Job<'_>], runs: usize) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); jobs.len()];
    // The first round warms the cache.
    for _ in 0..=runs {
        for (job, times) in jobs.iter().zip(&mut times) {
            let folder = tempfile::tempdir()?;
            let start = Instant::now();
            job(folder.path())?;
            times.push(start.elapsed());
        }
    }
    let median = |mut times: Vec<Duration>| {
        times[1..].sort();
        times[1..].get(runs / 2).map_or(f64::NAN, Duration::as_secs_f64)
    };
    Ok(times.into_iter().map(median).collect())
}

/// The most anonymous memory, in MB, that Linux reports for a run. Mapped files are not counted.
pub(crate) fn peak_heap(mut command: Command) -> Result<u64> {
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut peak = 0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status
            .split_once("RssAnon:")
            .and_then(|it| it.1.split_whitespace().next()?.parse().ok());
        peak = peak.max(kilobytes.unwrap_or(0_u64));
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok((peak * 1024).div_ceil(1_000_000))
}
