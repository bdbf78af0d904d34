//! Timing programs side by side, with the page cache warm.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// A job that has taken this long in all is not run again.
const ENOUGH: Duration = Duration::from_secs(15);

/// Does a job once, in an empty folder.
pub(crate) type Job<'a> = Box<dyn Fn(&Path) -> Result<()> + 'a>;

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
    let mut times = vec![Vec::<Duration>::new(); jobs.len()];
    for _ in 0..runs {
        for (job, times) in jobs.iter().zip(&mut times) {
            if times.iter().sum::<Duration>() < ENOUGH {
                let folder = tempfile::tempdir()?;
                let start = Instant::now();
                job(folder.path())?;
                times.push(start.elapsed());
            }
        }
    }
    let median = |mut times: Vec<Duration>| {
        times.sort();
        times.get(times.len().saturating_sub(1) / 2).map_or(f64::NAN, Duration::as_secs_f64)
    };
    Ok(times.into_iter().map(median).collect())
}

/// The most anonymous memory, in MB, that Linux reports for a run. Mapped files are not counted.
pub(crate) fn peak_heap(mut command: Command) -> Result<u64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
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
