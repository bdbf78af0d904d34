//! `gpubin prune`, and the report that `replace` shares with it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf, is_separator};

use clap::ArgGroup;
use gpubin::edit::{self, Change, ErrorKind, Prune, Report};
use gpubin::{Details, Target, Value, Vendor};

use crate::Status;
use crate::args::Threads;
use crate::output::table::{Kind, Row, Table};
use crate::output::{Encoding, Level, Output, message, record, text};

/// A wheel can have a note for each of thousands of members.
const NOTES_SHOWN: usize = 20;

/// Make a library, executable, object, static library or wheel smaller, by dropping other GPUs' code
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  gpubin prune libcurand.so.10 --keep sm_86 -o small/libcurand.so.10\n  \
    gpubin prune torch-*.whl --keep mi300x,gfx1100 --strip-debug -o dist/"
)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub(crate) struct Args {
    /// The file to prune. It is not changed, unless -o names it
    path: PathBuf,
    #[arg(long, visible_alias = "arch", value_name = "T,T", value_parser = targets, group = "what")]
    #[arg(
        help = "Keep what these GPUs would load: sm_86, h100, gfx90a, mi300x; compute_90 keeps \
        that PTX. A vendor that is not named is left alone"
    )]
    keep: Vec<Targets>,
    /// As nvprune's: the same as --keep with the list after code=
    #[arg(long, alias = "gencode", value_name = "SPEC", value_parser = code_list, group = "what")]
    generate_code: Vec<Targets>,
    /// This and the next are nvprune's, and ask for what is always done
    #[arg(long, alias = "ipc", hide = true)]
    include_possible_codes: bool,
    #[arg(short, long, hide = true)]
    verbose: bool,
    /// Drop the DWARF of device code
    #[arg(long, group = "what")]
    strip_debug: bool,
    /// Compress with zstd, which older runtimes and drivers cannot read
    #[arg(long, group = "what")]
    compress: bool,
    #[command(flatten)]
    editing: Editing,
}

/// The flags of a command that turns one file into another.
#[derive(Debug, clap::Args)]
pub(super) struct Editing {
    /// The file to write, or a folder for a file of the input's name
    #[arg(short, long, alias = "output-file", value_name = "OUT")]
    output: PathBuf,
    /// Print the sizes as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub(super) threads: Threads,
}

/// Whether `name` is one of the long flags.
pub(crate) fn is_flag(name: &str) -> bool {
    let command = <Args as clap::Args>::augment_args(clap::Command::new("prune"));
    command.get_arguments().any(|flag| {
        flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|it| it.contains(&name))
    })
}

#[derive(Clone, Debug)]
struct Targets(Vec<Target>);

/// Reads `sm_86,RTX 4090`, and the lists of build systems: `gfx90a;gfx942` and `8.0 9.0+PTX`.
fn targets(list: &str) -> Result<Targets, String> {
    let mut targets = Vec::new();
    for item in list.split([',', ';']) {
        if let Ok(target) = item.parse() {
            targets.push(target);
            continue;
        }
        for word in item.to_ascii_lowercase().split_whitespace() {
            let parse = |name: &str| name.parse().map_err(|error| format!("{word} is {error}"));
            let with_ptx = word.strip_suffix("+ptx");
            let target: Target = parse(with_ptx.unwrap_or(word))?;
            if with_ptx.is_some() {
                targets.push(parse(&format!("compute_{}", target.to_string().replace("sm_", "")))?);
            }
            targets.push(target);
        }
    }
    if targets.is_empty() { Err("it names no GPU".into()) } else { Ok(Targets(targets)) }
}

/// Reads `arch=compute_90,code=[sm_90,compute_90]`.
fn code_list(text: &str) -> Result<Targets, String> {
    let (_, list) = text.split_once("code=").ok_or("it has no list after code=")?;
    let list = list.split_once(",arch=").map_or(list, |(list, _)| list);
    targets(list.trim_matches(['[', ']', '"', '\\']))
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let keep = args.keep.iter().chain(&args.generate_code).flat_map(|list| list.0.clone());
    let prune = Prune::new().keep(keep).strip_debug(args.strip_debug).compress(args.compress);
    let prune = prune.threads(args.editing.threads.count());
    args.editing.run(&args.path, |output| prune.file(&args.path, output))
}

impl Editing {
    /// Runs `edit` with the path of the output, and prints what came of it.
    pub(super) fn run(
        &self,
        input: &Path,
        edit: impl FnOnce(&Path) -> Result<Report, edit::Error>,
    ) -> io::Result<Status> {
        if self.output == Path::new("-") {
            return Err(io::Error::other(
                "the sizes go to standard output, so -o must name a file",
            ));
        }
        let is_folder =
            self.output.is_dir() || self.output.to_string_lossy().ends_with(is_separator);
        let name = input.file_name().filter(|_| is_folder);
        let output = name.map_or(self.output.clone(), |name| self.output.join(name));
        let is_new_folder = is_folder && fs::create_dir(&self.output).is_ok();
        let result = edit(&output);
        if is_new_folder && result.is_err() {
            let _ = fs::remove_dir(&self.output);
        }
        let report = match result {
            Err(error) if matches!(error.kind(), ErrorKind::NoGpuCode) => {
                message(Level::Note, error);
                return Ok(Status::No);
            }
            result => result.map_err(io::Error::other)?,
        };
        report.notes.iter().take(NOTES_SHOWN).for_each(|note| message(Level::Note, note));
        if report.notes.len() > NOTES_SHOWN {
            message(
                Level::Note,
                format_args!("and {} more, which --json lists", report.notes.len() - NOTES_SHOWN),
            );
        }
        let mut out = Output::new();
        match self.json {
            true => out.write_all(&to_json(input, &output, &report))?,
            false => print_table(&output, &report, &mut out)?,
        }
        out.flush().map(|()| Status::Done)
    }
}

fn print_table(output: &Path, report: &Report, out: &mut Output) -> io::Result<()> {
    let number = |title| (title, Kind::Number);
    let sizes =
        |row: Row, size: Change| row.text(&text::size(size.before)).text(&text::size(size.after));
    let targets = report.targets.iter().map(|row| {
        let name = Row::default().text(row.target.as_deref().unwrap_or("-"));
        sizes(
            name.text(&text::count(row.images.before)).text(&text::count(row.images.after)),
            row.bytes,
        )
    });
    let columns = [
        ("TARGET", Kind::Text),
        number("IMAGES"),
        number("KEPT"),
        number("BEFORE"),
        number("AFTER"),
    ];
    Table::new(&columns, out.look).print(targets, out)?;

    writeln!(out)?;
    let output = output.to_string_lossy();
    let members = report.members.iter().map(|member| (member.name.as_str(), member.size));
    let files = members.chain([(&*output, report.size)]).map(|(name, size)| {
        let share = 100.0 * size.after as f64 / size.before.max(1) as f64;
        sizes(Row::default(), size).value(Some(format_args!("{share:.1}%"))).text(name)
    });
    let columns = [number("BEFORE"), number("AFTER"), number("LEFT"), ("FILE", Kind::Text)];
    Table::new(&columns, out.look).print(files, out)
}

fn to_json(input: &Path, output: &Path, report: &Report) -> Vec<u8> {
    let bytes =
        |size: Change| [("bytes_before", size.before.into()), ("bytes_after", size.after.into())];
    let images = |count: Change| {
        [("images_before", count.before.into()), ("images_after", count.after.into())]
    };
    let text = |text: Option<&str>| text.map_or(Value::Null, |text| Value::Text(text.to_owned()));
    let targets = report.targets.iter().map(|row| {
        let names = [
            ("vendor", text(row.vendor.map(Vendor::name))),
            ("target", text(row.target.as_deref())),
        ];
        Value::Map(object([&names, &images(row.images), &bytes(row.bytes)]))
    });
    let members = (report.members.iter()).map(|member| {
        Value::Map(object([&[("member", text(Some(&member.name)))], &bytes(member.size)]))
    });
    let notes = report.notes.iter().map(|note| Value::Text(note.to_string()));
    let paths = [("path", input), ("file", output)]
        .map(|(key, path)| (key, text(Some(&path.to_string_lossy()))));
    let lists = [
        ("targets", Value::List(targets.collect())),
        ("members", Value::List(members.collect())),
        ("notes", Value::List(notes.collect())),
    ];
    let mut line = Vec::new();
    Encoding::Json.open(&mut line);
    record::json_fields(
        &mut line,
        &object([&paths, &images(report.images()), &bytes(report.size), &lists]),
    );
    Encoding::Json.close(&mut line);
    line
}

fn object<const N: usize>(fields: [&[(&'static str, Value)]; N]) -> Details {
    Details(fields.concat().into_iter().map(|(key, value)| (key.into(), value)).collect())
}
