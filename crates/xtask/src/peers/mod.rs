//! `cargo xtask peers`: each job beside its fastest peer, and beside what it cannot do without.

mod floor;
mod input;
mod jobs;
mod vendors;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::input::Input;
use self::jobs::Case;
use crate::product::{self, Product};
use crate::timing::{Job, medians, peak_heap};

/// A job should be this many times as fast as its peer,
const PEER_GOAL: f64 = 2.0;
/// or take at most this many times as long as its floor.
const FLOOR_GOAL: f64 = 1.5;

/// Time each command and example beside the vendors' tools, and beside its reading and writing
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Libraries, static libraries, wheels, folders, images or AMD source
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Only the jobs whose names start so
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let product = Product::build()?;
    let examples = std::cell::LazyCell::new(|| product::built(&["--examples"]));
    let example = |name: &str| match &*examples {
        Ok(any) => Ok(any.with_file_name(name)),
        Err(error) => anyhow::bail!("{error}"),
    };
    let mut rows: Vec<(&str, Vec<String>)> = Vec::new();
    for (column, path) in args.paths.iter().enumerate() {
        let input = Input::new(&product, path)?;
        for name in jobs::NAMES {
            if !args.only.is_empty() && !args.only.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let Some(case) = jobs::case(name, &input, &example)? else { continue };
            let cell = measure(case, args.runs)?;
            eprintln!("{}: {name}: {cell}", path.display());
            if !rows.iter().any(|(known, _)| known == name) {
                rows.push((name, vec![String::new(); args.paths.len()]));
            }
            rows.iter_mut().filter(|it| it.0 == *name).for_each(|it| it.1[column] = cell.clone());
        }
    }
    rows.sort_by_key(|(name, _)| jobs::NAMES.iter().position(|it| it == name));
    let titles = args.paths.iter().map(|path| path.file_name().unwrap_or_default().display());
    println!("| Job |{}", titles.map(|title| format!(" {title} |")).collect::<String>());
    println!("|---|{}", "---|".repeat(args.paths.len()));
    rows.iter().for_each(|(name, cells)| println!("| `{name}` | {} |", cells.join(" | ")));
    Ok(())
}

/// The time, the heap, the speed-up over the peer, and in parentheses the multiple of the floor.
/// It is bold if it meets neither goal.
fn measure(Case { ours, peer, floor }: Case<'_>, runs: usize) -> Result<String> {
    // This also warms the cache.
    let heap = peak_heap(ours(tempfile::tempdir()?.path()))?;
    let run = |folder: &Path| {
        let mut command = ours(folder);
        let status = command.stdout(std::process::Stdio::null()).output()?;
        ensure!(matches!(status.status.code(), Some(0 | 1)), "{command:?} failed: {status:?}");
        Ok(())
    };
    let jobs: Vec<Job<'_>> = [Box::new(run), floor].into_iter().chain(peer).collect();
    let times = medians(&jobs, runs)?;
    let (over_floor, speed_up) = (times[0] / times[1], times.get(2).map(|peer| peer / times[0]));
    let precision = |value: f64| usize::from(value < 10.0);
    let (milliseconds, ratio) =
        (1e3 * times[0], speed_up.map(|it| format!("{it:.*}x ", precision(it))));
    let cell = format!(
        "{milliseconds:.*} ms, {heap} MB, {}({over_floor:.*})",
        precision(milliseconds),
        ratio.unwrap_or_default(),
        precision(over_floor),
    );
    let is_met = speed_up.is_some_and(|it| it >= PEER_GOAL) || over_floor <= FLOOR_GOAL;
    Ok(if is_met { cell } else { format!("**{cell}**") })
}
