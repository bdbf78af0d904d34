//! What all commands share: the parallel walk, the filters, the messages and the exit status.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use gpubin::{Buffer, Code, Error, Image, Place, Source, Unit, Walk};

use crate::Status;
use crate::args::Selection;
use crate::filter::Names;
use crate::output::{Level, Output, text};

/// From this size, the buffer of a chunk's text is used again.
const LARGE_TEXT: usize = 64 << 10;

/// What a command does with the images that pass the filters.
pub(crate) trait Visitor: Sync {
    /// What it hands on, beside text, to be gathered in file order.
    type Row: Send;

    /// Whether it shares each image among threads itself, and so must get them one at a time.
    const USES_THREADS: bool = false;

    /// Whether it also gets the images in which no kernel matches `--kernel`.
    const MATCHES_NAMES: bool = false;

    /// What it lists, for the message that there is none.
    fn lists(&self) -> &'static str {
        "images"
    }

    /// Whether it needs the bytes of this image.
    fn reads(&self, image: &Image) -> bool;

    /// Takes one image on any thread. `code` is there if [`reads`](Self::reads) asked for it.
    fn visit(
        &self,
        image: &Image,
        code: Option<Code<'_>>,
        names: &mut Names,
        out: &mut Chunk<Self::Row>,
    ) -> Result<(), Failure>;
}

pub(crate) fn has_kernel(code: &Code<'_>, names: &mut Names) -> Result<bool, Error> {
    Ok(code.kernels()?.iter().any(|kernel| names.wants(kernel.name)))
}

pub(crate) enum Failure {
    /// One image is damaged, and the run goes on.
    Read(Error),
    /// One image cannot be dealt with for this reason, and the run goes on.
    Other(String),
    /// The output cannot be written, and the run stops.
    Write(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Read(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

/// The output for one unit.
pub(crate) struct Chunk<Row> {
    pub(crate) text: Vec<u8>,
    pub(crate) rows: Vec<Row>,
    /// How many things the command has listed.
    pub(crate) listed: u64,
    failures: Vec<Failure>,
    /// The targets of the images that the filters dropped.
    dropped: Vec<Option<String>>,
    /// Whether one of them runs on a GPU that `--target` names.
    dropped_runs: bool,
    kept: usize,
    place: Option<(Arc<Place>, u64)>,
}

/// What a run came to.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) listed: u64,
    errors: u64,
    kept: usize,
    dropped: BTreeSet<Option<String>>,
    dropped_runs: bool,
    lists: &'static str,
}

/// Walks `sources`. The chunks' text goes to `output` and their rows to `gather`, in file order.
pub(crate) fn run<V: Visitor>(
    selection: &Selection,
    sources: Vec<Source>,
    visitor: &V,
    output: &mut Output,
    mut gather: impl FnMut(V::Row, &mut Output) -> io::Result<()> + Send,
) -> io::Result<Tally> {
    let progress = output.show_progress(&sources);
    // Fresh memory costs a page fault for each 4 KiB, and the text can run to gigabytes.
    let spare_text = Mutex::new(Vec::<Vec<u8>>::new());
    let spare = || spare_text.lock().expect("no thread panics while it holds this lock");
    let new_worker = || {
        let mut names = Names::new(&selection.filters.kernels);
        move |unit: Unit<'_>, buffer: &mut Buffer| {
            let text = spare().pop().unwrap_or_default();
            let mut chunk = visit_unit(selection, visitor, unit, buffer, &mut names, text);
            if chunk.text.len() < LARGE_TEXT {
                // So little text must not keep a large buffer waiting in the queue.
                let small = chunk.text.clone();
                recycle(&mut spare(), std::mem::replace(&mut chunk.text, small));
            }
            chunk
        }
    };
    let mut tally = Tally { lists: visitor.lists(), ..Tally::default() };
    let mut deliver = |chunk: Result<Chunk<V::Row>, Error>| {
        let chunk = match chunk {
            Ok(chunk) => chunk,
            Err(error) => return tally.report(&error, output),
        };
        output.write_all(&chunk.text)?;
        if chunk.text.len() >= LARGE_TEXT {
            recycle(&mut spare(), chunk.text);
        }
        chunk.rows.into_iter().try_for_each(|row| gather(row, output))?;
        tally.listed += chunk.listed;
        tally.kept += chunk.kept;
        tally.dropped.extend(chunk.dropped);
        tally.dropped_runs |= chunk.dropped_runs;
        if let Some((place, position)) = chunk.place {
            progress.advance(&place, position);
        }
        chunk.failures.into_iter().try_for_each(|failure| match failure {
            Failure::Read(error) => tally.report(&error, output),
            Failure::Other(why) => {
                tally.errors += 1;
                output.message(Level::Error, why)
            }
            Failure::Write(error) => Err(error),
        })
    };
    let stopped = Walk::sources(sources).in_parallel(
        if V::USES_THREADS { NonZeroUsize::MIN } else { selection.threads() },
        new_worker,
        |chunk| deliver(chunk).map_or_else(ControlFlow::Break, ControlFlow::Continue),
    );
    stopped.break_value().map_or(Ok(tally), Err)
}

fn recycle(spare: &mut Vec<Vec<u8>>, mut text: Vec<u8>) {
    text.clear();
    spare.push(text);
}

fn visit_unit<V: Visitor>(
    selection: &Selection,
    visitor: &V,
    mut unit: Unit<'_>,
    buffer: &mut Buffer,
    names: &mut Names,
    text: Vec<u8>,
) -> Chunk<V::Row> {
    let place = unit.images().first().map(|image| (image.place.clone(), unit.position()));
    let (rows, failures, dropped) = (Vec::new(), Vec::new(), Vec::new());
    let mut chunk =
        Chunk { text, rows, listed: 0, failures, dropped, dropped_runs: false, kept: 0, place };
    let by_kernel = !selection.filters.kernels.is_empty();
    unit.retain(|image| {
        let is_wanted = selection.filters.wants(image);
        chunk.kept += usize::from(is_wanted);
        chunk.dropped.extend((!is_wanted).then(|| image.target.clone()));
        chunk.dropped_runs |= !is_wanted && selection.filters.misses_what_runs(image);
        is_wanted && (!by_kernel || image.has_kernels())
    });

    let mut visit = |image: &Image, code: Option<Code<'_>>| {
        if let (true, Some(code)) = (by_kernel && !V::MATCHES_NAMES, code)
            && !has_kernel(&code, names)?
        {
            return Ok(());
        }
        // A damaged image leaves no half of its output behind.
        let before = (chunk.text.len(), chunk.rows.len(), chunk.listed);
        visitor.visit(image, code, names, &mut chunk).inspect_err(|_| {
            chunk.text.truncate(before.0);
            chunk.rows.truncate(before.1);
            chunk.listed = before.2;
        })
    };
    let failures =
        if !unit.images().iter().any(|it| by_kernel || selection.verify || visitor.reads(it)) {
            unit.images().iter().filter_map(|image| visit(image, None).err()).collect()
        } else {
            let codes: Result<Vec<_>, _> = match selection.verify {
                true => unit.load_verified(buffer).map(Iterator::collect),
                false => unit.load(buffer).map(Iterator::collect),
            };
            match codes {
                Ok(codes) => {
                    codes.into_iter().filter_map(|it| visit(it.image(), Some(it)).err()).collect()
                }
                Err(error) => vec![error.into()],
            }
        };
    Chunk { failures, ..chunk }
}

impl Tally {
    fn report(&mut self, error: &Error, output: &mut Output) -> io::Result<()> {
        self.errors += u64::from(!error.is_notice());
        output.message(if error.is_notice() { Level::Note } else { Level::Error }, error)
    }

    /// Ends the run, and says why if it has listed nothing.
    pub(crate) fn finish(self, selection: &Selection, mut output: Output) -> io::Result<Status> {
        output.flush()?;
        if self.errors > 0 {
            return Ok(Status::Error);
        }
        if self.listed > 0 {
            return Ok(Status::Done);
        }
        let input = text::input_name(&selection.paths);
        let why = if self.kept > 0 && !selection.filters.kernels.is_empty() {
            format!("no {} in {input} match --kernel", self.lists)
        } else if self.kept > 0 {
            format!("no {} in {input}", self.lists)
        } else if self.dropped.is_empty() {
            format!("no GPU code in {input}{}", text::about_links(&selection.paths))
        } else {
            let mut targets: Vec<_> = self.dropped.into_iter().flatten().collect();
            targets.sort_by(|one, other| gpubin::compare_targets(one, other));
            let hint = match self.dropped_runs {
                true => " (--target goes by what it was built for, but some of it runs there)",
                false => "",
            };
            format!("no image in {input} matches; there is code for {}{hint}", targets.join(", "))
        };
        output.message(Level::Note, why)?;
        Ok(Status::No)
    }
}
