//! `gpubin diff`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use gpubin::{Change, Diff, Entry, Inventory, Kernel, Measure, Survey, TargetChange};

use super::kernels::Holder;
use crate::args::{BlockSize, Filters, Records, Threads};
use crate::output::record::{Cell, Fields, json_close};
use crate::output::{Encoding, Level, Output, even_if_unread, message, text};
use crate::{Status, survey};

mod report;

/// Show which targets and kernels came, went or changed between two builds, the worst first
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  gpubin diff old.whl new.whl -t gfx942 --fail-on spills,occupancy\n  \
    gpubin diff old.so new.so -t mi300x -k gemm --isa\n\n\
    Exit status: 0 done, whatever changed; 1 a regression that --fail-on names; 2 an error."
)]
pub(crate) struct Args {
    /// The earlier build: a file, a folder or a wheel
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// Exit with 1 if one of these got worse in any kernel
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Gate>,
    /// Also compare the instructions of AMD kernels, without what differs only by address
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    isa: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    markdown: bool,
    /// With --markdown, show every row and not only the first 100
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    block_size: BlockSize,
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Gate {
    /// More spills, vector or scalar
    Spills,
    /// More registers for each thread
    Registers,
    /// More scratch memory or stack
    Scratch,
    /// More LDS or shared memory
    Shared,
    /// Lower occupancy
    Occupancy,
    /// More code
    Size,
    /// A kernel or a target is gone
    Removed,
}

impl Gate {
    fn failures(self, diff: &Diff<'_>) -> usize {
        let measures: &[Measure] = match self {
            Self::Spills => &[Measure::Spills, Measure::ScalarSpills],
            Self::Registers => &[Measure::Registers],
            Self::Scratch => &[Measure::Scratch],
            Self::Shared => &[Measure::Shared],
            Self::Occupancy => &[Measure::Occupancy],
            Self::Size => &[Measure::CodeSize],
            Self::Removed => {
                let kernels = diff.changes.iter().filter(|it| matches!(it, Change::Removed(_)));
                let targets = diff.targets.iter().filter(|it| !it.is_added && it.kernels == 0);
                return kernels.count() + targets.count();
            }
        };
        let fails = |change: &&Change<'_>| measures.iter().any(|&it| change.worsening(it) > 0);
        diff.changes.iter().filter(fails).count()
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let mut output = Output::new();
    let mut read = |path| -> io::Result<(Inventory, bool)> {
        let list =
            |survey: Survey<'_, '_>| match (survey.block_size(args.block_size.threads), args.isa) {
                (survey, true) => survey.inventory_with_code(),
                (survey, false) => survey.inventory(),
            };
        survey::run(slice::from_ref(path), &args.threads, Some(&args.filters), &mut output, list)
    };
    let ((old, is_old_whole), (new, is_new_whole)) = (read(&args.old)?, read(&args.new)?);
    let is_whole = is_old_whole && is_new_whole;
    // All of a build that cannot be read would seem to have come or gone.
    if !is_whole && (old.is_empty() || new.is_empty()) {
        return Ok(Status::Error);
    }
    // A pattern with a slip in it must not pass for a build without regressions.
    let by_kernel = !args.filters.kernels.is_empty();
    if [&old, &new].iter().all(|it| it.is_empty() || (by_kernel && it.kernel_count() == 0)) {
        return survey::found_nothing(&[args.old.clone(), args.new.clone()], &mut output);
    }
    if args.isa && !old.has_code() && !new.has_code() {
        message(Level::Note, "--isa compares only AMD's instructions, and there are none");
    }
    let diff = old.diff(&new);
    let printed = match args.records.encoding() {
        Some(encoding) => print_records(&diff, encoding, &mut output),
        None if args.markdown => report::print_markdown(&diff, args.all, &mut output),
        None => report::print_table(&diff, &mut output),
    };
    even_if_unread(printed.and_then(|()| output.flush()))?;

    let mut status = Status::Done;
    for (gate, count) in args.fail_on.iter().map(|gate| (gate, gate.failures(&diff))) {
        if count > 0 {
            let (gate, count) =
                (format!("{gate:?}").to_lowercase(), text::counted(count as u64, "change"));
            message(Level::Note, format_args!("--fail-on {gate}: {count} for the worse"));
            status = Status::No;
        }
    }
    Ok(if is_whole { status } else { Status::Error })
}

fn print_records(diff: &Diff<'_>, encoding: Encoding, output: &mut Output) -> io::Result<()> {
    const SIDES: [&str; 2] = ["old", "new"];
    let side_keys = || Holder::KEYS.into_iter().chain(Kernel::KEYS);
    if encoding == Encoding::Csv {
        let keys =
            SIDES.into_iter().flat_map(|side| side_keys().map(move |key| format!("{side}_{key}")));
        writeln!(output, "target,name,change,{}", keys.collect::<Vec<_>>().join(","))?;
    }
    let mut line = Vec::new();
    let mut print = |target: Option<&str>,
                     name: Cell<'_>,
                     change: &str,
                     sides: [Option<Entry<'_>>; 2]| {
        line.clear();
        encoding.open(&mut line);
        for (key, cell) in [("target", target.into()), ("name", name), ("change", change.into())] {
            encoding.field(&mut line, key, cell);
        }
        for (key, side) in SIDES.into_iter().zip(sides) {
            match (side, encoding) {
                (None, Encoding::Json) => encoding.field(&mut line, key, Cell::Null),
                (None, Encoding::Csv) => line.extend(side_keys().map(|_| b',')),
                (Some(entry), _) => side_fields(&mut line, encoding, key, entry),
            }
        }
        encoding.close(&mut line);
        output.write_all(&line)
    };
    for change in &diff.changes {
        let (image, name) = (change.latest().image(), change.latest().kernel().name);
        print(image.target.as_deref(), Cell::Text(name), change.name(), change.sides())?;
    }
    // Any other target shows through its kernels.
    for TargetChange { target, is_added, .. } in diff.targets.iter().filter(|it| it.kernels == 0) {
        print(Some(target), Cell::Null, if *is_added { "added" } else { "removed" }, [None; 2])?;
    }
    Ok(())
}

/// A kernel as `kernels` prints it: in JSON as an object under `key`.
fn side_fields(line: &mut Vec<u8>, encoding: Encoding, key: &str, entry: Entry<'_>) {
    let is_nested = encoding == Encoding::Json;
    if is_nested {
        line.extend_from_slice(format!("\"{key}\":{{").as_bytes());
    }
    encoding.fields(line, &Holder(entry.image()));
    encoding.fields(line, &entry.kernel());
    if is_nested {
        json_close(line, b'}');
        line.push(b',');
    }
}
