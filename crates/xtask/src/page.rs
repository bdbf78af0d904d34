//! Tries the page of `gpubin size --html` in headless Chromium.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::product::Product;
use crate::tool;

const NAME: &str = "_ZN4demo7reverseIdLi256EEEvPT_";
const MARKUP: &str = "</script><img id=injected src>";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Inputs to show beside a cubin with markup in a kernel's name
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Seen {
    load_ms: u32,
    slowest_ms: u32,
    found: Vec<String>,
    has_injected: bool,
    registers: Vec<u32>,
    counts: [String; 3],
    trail: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (cubin, page) = (folder.path().join("markup.cubin"), folder.path().join("page.html"));
    let mut bytes = fs::read(crate::workspace_root().join("fixtures/nvidia/sm_86.cubin"))?;
    for at in memchr::memmem::find_iter(&bytes.clone(), NAME) {
        bytes[at..at + NAME.len()].copy_from_slice(MARKUP.as_bytes());
    }
    fs::write(&cubin, bytes)?;
    let mut size = Product::build()?.command(&["size", "--html"], &page);
    tool::bytes(size.arg(&cubin).args(&args.paths))?;

    let script = format!("<script type=module>{}</script></body>", include_str!("page.js"));
    fs::write(&page, fs::read_to_string(&page)?.replace("</body>", &script))?;
    let document = browse(&page, folder.path())?;
    let seen = document.rsplit_once("SEEN ").and_then(|(_, rest)| rest.split(' ').next());
    let seen = percent_encoding::percent_decode_str(seen.context("the page did not run")?);
    let seen: Seen = serde_json::from_str(&seen.decode_utf8()?)?;

    ensure!(seen.found == [MARKUP] && !seen.has_injected, "markup did not stay text: {seen:?}");
    let is_sorted = seen.registers.len() > 1 && seen.registers.iter().rev().is_sorted();
    ensure!(is_sorted, "the table is not sorted by registers: {seen:?}");
    let [all, zoomed, again] = &seen.counts;
    ensure!(seen.trail.len() == 2 && zoomed != all && again == all, "it does not zoom: {seen:?}");
    println!(
        "{all}: loaded in {} ms; the slowest action took {} ms",
        seen.load_ms, seen.slowest_ms
    );
    Ok(())
}

/// The document once its scripts have run.
fn browse(page: &Path, profile: &Path) -> Result<String> {
    let offline =
        ["--disable-background-networking", "--disable-component-update", "--disable-sync"];
    let mut chromium =
        tool::command("chromium", &["--headless", "--disable-gpu", "--no-first-run"]);
    chromium.args(offline).arg(format!("--user-data-dir={}", profile.display()));
    // Chromium does not start as root with its sandbox.
    if tool::text(&mut tool::command("id", &["-u"]))?.trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    tool::text(chromium.args(["--window-size=1400,900", "--dump-dom"]).arg(page))
}
