//! What `size`, `diff` and `check` share: a survey with filters, progress and messages.

use std::io;
use std::path::PathBuf;

use gpubin::{Report, Survey, Walk};

use crate::Status;
use crate::args::{Filters, Threads};
use crate::filter::is_kernel_match;
use crate::output::{Level, Output, text};

/// Surveys `paths`, and reports what could not be read. Also tells whether all could.
pub(crate) fn run<T>(
    paths: &[PathBuf],
    threads: &Threads,
    filters: Option<&Filters>,
    output: &mut Output,
    ask: impl FnOnce(Survey<'_, '_>) -> Report<T>,
) -> io::Result<(T, bool)> {
    let sources = gpubin::sources(paths);
    let progress = output.show_progress(&sources);
    let mut survey = Survey::new(Walk::sources(sources))
        .threads(threads.count())
        .on_progress(|place, position| progress.advance(place, position));
    if let Some(filters) = filters.filter(|filters| filters.picks_images()) {
        survey = survey.only_images(|image| filters.wants(image));
    }
    if let Some(Filters { kernels, .. }) = filters.filter(|filters| !filters.kernels.is_empty()) {
        survey =
            survey.only_kernels(|name| is_kernel_match(kernels, name, || gpubin::demangle(name)));
    }
    let Report { answer, errors } = ask(survey);
    drop(progress);
    for error in &errors {
        output.message(if error.is_notice() { Level::Note } else { Level::Error }, error)?;
    }
    Ok((answer, errors.iter().all(|error| error.is_notice())))
}

/// Ends a run that found nothing to speak of in `paths`.
pub(crate) fn found_nothing(paths: &[PathBuf], output: &mut Output) -> io::Result<Status> {
    let (input, links) = (text::input_name(paths), text::about_links(paths));
    let why = format_args!("no GPU code in {input}, or none that matches{links}");
    output.message(Level::Note, why).and(Ok(Status::No))
}
