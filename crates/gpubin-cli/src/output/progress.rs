use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gpubin::{Place, Source};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::text;

/// Shorter work shows no bar.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(80);
const TEMPLATE: &str = "{spinner} [{bar:24}] {percent:>3}% {elapsed:>3} {wide_msg}";

type Latest = Arc<Mutex<Option<(Arc<Place>, u64)>>>;

/// A bar on standard error, if that is a terminal. Its own thread draws it.
pub(crate) struct Progress(Option<(Latest, mpsc::Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub(super) fn start(bar: ProgressBar, sources: &[Source]) -> Self {
        if !io::stderr().is_terminal() {
            return Self(None);
        }
        let paths: Vec<PathBuf> = sources.iter().map(|source| source.path().into()).collect();
        let (latest, (stop, stopped)) = (Latest::default(), mpsc::channel());
        let shared = latest.clone();
        let drawer = thread::Builder::new().spawn(move || draw(&bar, &paths, &shared, &stopped));
        Self(drawer.ok().map(|drawer| (latest, stop, drawer)))
    }

    /// Records that the work has come to `position` in the file of `place`.
    pub(crate) fn advance(&self, place: &Arc<Place>, position: u64) {
        if let Some(Ok(mut latest)) = self.0.as_ref().map(|it| it.0.lock()) {
            *latest = Some((place.clone(), position));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((_, stop, drawer)) = self.0.take() {
            drop(stop);
            let _ = drawer.join();
        }
    }
}

fn draw(bar: &ProgressBar, paths: &[PathBuf], latest: &Latest, stopped: &mpsc::Receiver<()>) {
    let goes_on = |after| stopped.recv_timeout(after) == Err(RecvTimeoutError::Timeout);
    if !goes_on(DELAY) {
        return;
    }
    let mut starts = vec![0];
    for path in paths {
        starts.push(starts[starts.len() - 1] + path.metadata().map_or(0, |it| it.len()));
    }
    bar.set_length(starts[paths.len()].max(1));
    bar.set_style(ProgressStyle::with_template(TEMPLATE).expect("valid").progress_chars("=> "));
    bar.set_draw_target(ProgressDrawTarget::stderr());
    loop {
        if let Some((place, position)) = latest.lock().ok().and_then(|mut it| it.take()) {
            bar.set_position(starts[place.file] + position);
            bar.set_message(text::printable(text::file_name(&place)).into_owned());
        }
        bar.tick();
        if !goes_on(TICK) {
            break;
        }
    }
    bar.finish_and_clear();
    bar.set_draw_target(ProgressDrawTarget::hidden());
}
