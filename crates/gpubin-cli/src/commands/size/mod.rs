//! `gpubin size`.

mod page;

use std::io::{self, Write};
use std::path::PathBuf;

use gpubin::{Detail, Grouping, Saving, Sizes, Vendor};

use crate::args::{Filters, PATH_HELP, Records, Threads};
use crate::output::record::{Cell, Fields};
use crate::output::table::{Kind, Row, Table};
use crate::output::{Output, text};
use crate::{Status, survey};

/// The table sums up what follows this many rows.
const ROWS_SHOWN: usize = 30;
/// It names this many of the images that are there more than once.
const COPIES_SHOWN: usize = 3;

/// Show where the bytes go, and what pruning would save
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  gpubin size torch-*.whl --by file\n  \
    gpubin size librocsparse.so --html size.html")]
pub(crate) struct Args {
    #[arg(required = true, value_name = "PATH", help = PATH_HELP)]
    paths: Vec<PathBuf>,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t = By::Target, ignore_case = true)]
    by: By,
    /// Show every row, as --json and --csv always do
    #[arg(short, long)]
    all: bool,
    /// Also write a page with a treemap and a table of all kernels
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum By {
    /// A target, or the host
    Target,
    /// A function, or a template with all its instances
    Kernel,
    /// Code, data, debug information, metadata, intermediate code, or the host
    Section,
    /// A file, or a member of a wheel or an archive
    File,
}

/// A row and, if it is a GPU's, what keeping only that GPU would save.
struct Line(gpubin::Row, Option<u64>);

impl Fields<5> for Line {
    const KEYS: [&'static str; 5] =
        ["name", "bytes", "uncompressed_bytes", "kernels", "prune_saves"];

    fn cells(&self) -> [Cell<'_>; 5] {
        let Self(gpubin::Row { name, bytes, kernels, .. }, saving) = self;
        let name = name.as_str().into();
        [name, bytes.stored.into(), bytes.uncompressed.into(), (*kernels).into(), (*saving).into()]
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let (grouping, title) = match args.by {
        By::Target => (Grouping::Target, "TARGET"),
        By::Kernel => (Grouping::Kernel, "KERNEL"),
        By::Section => (Grouping::Section, "SECTION"),
        By::File => (Grouping::File, "FILE"),
    };
    let detail = match (&args.html, args.by) {
        (Some(_), _) => Detail::Kernels,
        (None, By::Kernel) => Detail::Templates,
        (None, _) => Detail::Sections,
    };
    let mut output = Output::new();
    let (sizes, is_whole) =
        survey::run(&args.paths, &args.threads, Some(&args.filters), &mut output, |survey| {
            survey.sizes(detail)
        })?;
    let lines = sizes.rows(grouping).into_iter().map(|row| {
        let gpu = (args.by == By::Target).then(|| gpubin::Gpu::of_target(&row.name)).flatten();
        let saving = sizes.savings.iter().find(|saving| Some(&saving.gpu) == gpu.as_ref());
        Line(row, saving.map(|saving| saving.bytes))
    });
    match args.records.encoding() {
        Some(encoding) => output.records(encoding, lines)?,
        None if sizes.pieces.is_empty() => {}
        None => {
            let shown = if args.all || args.by == By::Target { usize::MAX } else { ROWS_SHOWN };
            print_table(&sizes, title, lines, shown, &mut output)?;
            print_footer(&sizes, &mut output)?;
        }
    }
    output.flush()?;
    if let Some(path) = args.html.as_ref().filter(|_| sizes.has_gpu_code()) {
        page::write(path, &text::input_name(&args.paths), &sizes)?;
    }
    match (is_whole, sizes.has_gpu_code()) {
        (false, _) => Ok(Status::Error),
        (true, false) => survey::found_nothing(&args.paths, &mut output),
        (true, true) => Ok(Status::Done),
    }
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn print_table(
    sizes: &Sizes,
    title: &str,
    lines: impl Iterator<Item = Line>,
    shown: usize,
    output: &mut Output,
) -> io::Result<()> {
    let total = sizes.total();
    let mut lines: Vec<Line> = lines.collect();
    if lines.len() - 1 > shown {
        let name =
            format!("({} more; --all shows them)", text::count((lines.len() - shown) as u64));
        for Line(row, _) in lines.split_off(shown + 1) {
            lines[shown].0.bytes += row.bytes;
            lines[shown].0.kernels += row.kernels;
        }
        lines[shown].0.name = name;
    }
    let rows = lines.iter().map(|Line(row, saving)| {
        Row::default()
            .text(&text::size(row.bytes.stored))
            .text(&percent(row.bytes.stored, total.stored))
            .value((total.uncompressed != total.stored).then(|| text::size(row.bytes.uncompressed)))
            .value((row.kernels > 0).then(|| text::count(row.kernels)))
            .value(saving.filter(|&bytes| bytes > 0).map(text::size))
            .name(&row.name.as_str().into())
    });
    let numbers = ["SIZE", "SHARE", "UNCOMPRESSED", "KERNELS", "--keep SAVES"];
    let columns: Vec<_> =
        numbers.into_iter().map(|it| (it, Kind::Number)).chain([(title, Kind::Name)]).collect();
    Table::new(&columns, output.look).print(rows, output)
}

fn print_footer(sizes: &Sizes, output: &mut Output) -> io::Result<()> {
    let total = sizes.total();
    let share = |bytes| format!("{} ({})", text::size(bytes), percent(bytes, total.stored));
    let on_gpu = sizes.pieces.iter().filter(|it| it.target.is_some()).map(|it| it.bytes.stored);
    writeln!(output, "\n{} in all; for GPUs, {}", text::size(total.stored), share(on_gpu.sum()))?;
    // GPU code tends to compress better than what it shares a stream with.
    let about = if total.uncompressed == total.stored { "about" } else { "up to about" };
    for vendor in [Vendor::Amd, Vendor::Nvidia] {
        // The GPU that needs the most gives a figure that holds for any of them.
        let savings = sizes.savings.iter().filter(|it| it.gpu.vendor() == vendor && it.bytes > 0);
        if let Some(Saving { gpu, bytes, .. }) = savings.min_by_key(|saving| saving.bytes) {
            writeln!(output, "`gpubin prune --keep {gpu}` would save {about} {}", share(*bytes))?;
        }
    }
    if sizes.debug_saving > 0 {
        let saving = share(sizes.debug_saving);
        writeln!(output, "`gpubin prune --strip-debug` would save {about} {saving}")?;
    }
    if sizes.copies.is_empty() {
        return Ok(());
    }
    let count = sizes.copies.iter().map(|copies| copies.images.len() as u64 - 1).sum();
    let wasted = share(sizes.copies.iter().map(|copies| copies.wasted).sum());
    writeln!(output, "Identical to an earlier one: {}, {wasted}", text::counted(count, "image"))?;
    for copies in sizes.copies.iter().take(COPIES_SHOWN) {
        let name =
            |image: &gpubin::Image| format!("{} #{}", text::file_name(&image.place), image.id);
        let named: Vec<_> = copies.images.iter().take(COPIES_SHOWN).map(name).collect();
        let line = format!(
            "  {} times {} for {}: {}{}",
            copies.images.len(),
            text::size(copies.images[0].size),
            copies.images[0].target_or_format(),
            named.join(", "),
            if copies.images.len() > COPIES_SHOWN { ", ..." } else { "" },
        );
        writeln!(output, "{}", text::printable(&line))?;
    }
    Ok(())
}
