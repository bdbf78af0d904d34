//! `gpubin check`.

use std::io::{self, Write};
use std::path::PathBuf;

use gpubin::{Gpu, Support, Verdict};

use crate::args::{PATH_HELP, Records, Threads};
use crate::output::record::{Cell, Fields};
use crate::output::table::{Kind, Row, Table};
use crate::output::{Output, even_if_unread};
use crate::{Status, survey};

/// Say whether each library runs on a GPU: natively, by JIT, in part, or not at all
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  gpubin check torch-*.whl --gpu rtx5090,h100\n\n\
    Exit status: 0 if all is native or jit; 1 if anything is partial or none; 2 an error.")]
pub(crate) struct Args {
    #[arg(required = true, value_name = "PATH", help = PATH_HELP)]
    paths: Vec<PathBuf>,
    /// The GPUs: sm_86, 8.6, h100, gfx90a:xnack-, mi300x, dg2
    #[arg(short, long = "gpu", value_name = "T", value_delimiter = ',', required = true)]
    gpus: Vec<Gpu>,
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    threads: Threads,
}

/// A verdict, and the name of its GPU.
struct Line<'a>(&'a Support, String);

impl Fields<6> for Line<'_> {
    const KEYS: [&'static str; 6] =
        ["path", "member", "gpu", "verdict", "reason", "missing_kernels"];

    fn cells(&self) -> [Cell<'_>; 6] {
        let Self(support, gpu) = self;
        [
            (*support.path).into(),
            support.member.as_deref().into(),
            gpu.as_str().into(),
            support.verdict.name().into(),
            support.reason.as_str().into(),
            (support.verdict == Verdict::Partial).then_some(support.missing.len() as u64).into(),
        ]
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let mut output = Output::new();
    let (supports, is_whole) =
        survey::run(&args.paths, &args.threads, None, &mut output, |it| it.check(&args.gpus))?;
    even_if_unread(print(args, &supports, &mut output))?;
    match supports.iter().map(|support| support.verdict).max() {
        _ if !is_whole => Ok(Status::Error),
        Some(Verdict::Native | Verdict::Jit) => Ok(Status::Done),
        Some(Verdict::Partial | Verdict::None) => Ok(Status::No),
        None => survey::found_nothing(&args.paths, &mut output),
    }
}

fn print(args: &Args, supports: &[Support], output: &mut Output) -> io::Result<()> {
    let lines = supports.iter().map(|support| Line(support, support.gpu.to_string()));
    match args.records.encoding() {
        Some(encoding) => output.records(encoding, lines)?,
        None => {
            let columns = ["LIBRARY", "GPU", "VERDICT", "REASON"].map(|title| (title, Kind::Text));
            let rows = lines.map(|Line(support, gpu)| {
                let library = match &support.member {
                    Some(member) if args.paths.len() == 1 => member.clone(),
                    Some(member) => format!("{}: {member}", support.path),
                    None => support.path.to_string(),
                };
                let row = Row::default().text(&library).text(&gpu);
                row.text(support.verdict.name()).text(&support.reason)
            });
            Table::new(&columns, output.look).print(rows, output)?;
        }
    }
    output.flush()
}
