//! `gpubin kernels`.

mod rank;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::Arc;

use gpubin::{Code, Image, Kernel, Limit, Place, SpillEvidence, Vendor};

use self::rank::{Rank, SortKey};
use self::table::{columns, row};
use super::{TableByFile, is_same_file};
use crate::Status;
use crate::args::{BlockSize, Records, Selection};
use crate::filter::Names;
use crate::output::record::{Cell, Fields};
use crate::output::table::{Kind, Row, Table};
use crate::output::{Level, Output, text};
use crate::scan::{self, Chunk, Failure, Visitor};

/// List the kernels and the resources that they use
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  gpubin kernels librocsparse.so -t mi250 --sort registers")]
pub(crate) struct Args {
    /// Sort by this key: numbers worst first, names from A to Z
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<SortKey>,
    /// Only kernels that spill registers
    #[arg(long)]
    spills: bool,
    /// Add the key `demangled` to JSON and CSV; the table always demangles
    #[arg(short = 'C', long)]
    demangle: bool,
    /// Show names in the table as they are in the file, and whole
    #[arg(long, conflicts_with = "demangle")]
    mangled: bool,
    #[command(flatten)]
    block_size: BlockSize,
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    selection: Selection,
}

/// The image that a kernel is in.
pub(super) struct Holder<'a>(pub(super) &'a Image);

impl Fields<5> for Holder<'_> {
    const KEYS: [&'static str; 5] = ["path", "member", "id", "vendor", "target"];

    fn cells(&self) -> [Cell<'_>; 5] {
        let Self(image) = self;
        [
            (*image.place.path).into(),
            image.place.member.as_deref().into(),
            image.id.into(),
            image.vendor.map(Vendor::name).into(),
            image.target.as_deref().into(),
        ]
    }
}

impl Fields<15> for Kernel<'_> {
    #[rustfmt::skip]
    const KEYS: [&'static str; 15] = [
        "name", "code_size", "registers", "scalar_registers", "accum_registers", "shared_bytes",
        "scratch_bytes", "spills", "scalar_spills", "param_bytes", "occupancy",
        "spill_instructions", "spill_evidence", "occupancy_limit", "excess_registers",
    ];

    #[inline(always)]
    fn cells(&self) -> [Cell<'_>; 15] {
        [
            Cell::Text(self.name),
            self.code_size.into(),
            self.registers.into(),
            self.scalar_registers.into(),
            self.accum_registers.into(),
            self.shared_bytes.into(),
            self.scratch_bytes.into(),
            self.spills.into(),
            self.scalar_spills.into(),
            self.param_bytes.into(),
            self.occupancy.into(),
            self.spill_instructions.into(),
            self.spill_evidence().map(SpillEvidence::name).into(),
            self.occupancy_limit.map(Limit::name).into(),
            self.excess_registers.into(),
        ]
    }
}

/// What the workers hand on.
enum Found {
    Line(Line),
    /// After each image: its target, its place, and what its kernels come to.
    Image(String, Arc<Place>, Spills),
}

/// One kernel, if it cannot go straight to the output.
struct Line {
    rank: Rank,
    place: Arc<Place>,
    record: Vec<u8>,
    row: Row,
}

#[derive(Default)]
struct Spills {
    kernels: u64,
    spilling: u64,
    has_scalar: bool,
    evidence: BTreeSet<SpillEvidence>,
}

impl Spills {
    fn add(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.spilling += other.spilling;
        self.has_scalar |= other.has_scalar;
        self.evidence.extend(other.evidence);
    }
}

struct Kernels<'a> {
    args: &'a Args,
    sort: Option<SortKey>,
}

impl Visitor for Kernels<'_> {
    type Row = Found;

    fn lists(&self) -> &'static str {
        if self.args.spills { "kernels that spill" } else { "compiled kernels" }
    }

    fn reads(&self, image: &Image) -> bool {
        image.has_kernels()
    }

    fn visit(
        &self,
        image: &Image,
        code: Option<Code<'_>>,
        names: &mut Names,
        out: &mut Chunk<Found>,
    ) -> Result<(), Failure> {
        let Some(code) = code else { return Ok(()) };
        let encoding = self.args.records.encoding();
        let mut opening = Vec::new();
        if let Some(encoding) = encoding {
            encoding.open(&mut opening);
            encoding.fields(&mut opening, &Holder(image));
        }
        let mut spills = Spills::default();
        code.for_each_kernel(|kernel, _| {
            if !names.wants(kernel.name) {
                return Ok(());
            }
            let block_size = self.args.block_size.threads;
            let kernel = block_size.map_or(kernel, |_| kernel.with_block_size(block_size));
            let evidence = kernel.spill_evidence();
            spills.kernels += 1;
            if let Some(evidence) = evidence {
                spills.spilling += 1;
                spills.has_scalar |= kernel.scalar_spills > Some(0);
                spills.evidence.insert(evidence);
            } else if self.args.spills {
                return Ok(());
            }
            out.listed += 1;
            let mut record = Vec::new();
            if let Some(encoding) = encoding {
                let text = if self.sort.is_some() { &mut record } else { &mut out.text };
                text.extend_from_slice(&opening);
                encoding.fields(text, &kernel);
                if self.args.demangle {
                    encoding.field(text, "demangled", (**names.demangled(kernel.name)).into());
                }
                encoding.close(text);
                if self.sort.is_none() {
                    return Ok(());
                }
            }
            // Rows are sorted by the name that they show.
            let name = match self.args.mangled || (encoding.is_some() && !self.args.demangle) {
                true => String::from_utf8_lossy(kernel.name).into(),
                false => names.demangled(kernel.name).clone(),
            };
            let row = if encoding.is_none() { row(image, &kernel, &name) } else { Row::default() };
            let key = self.sort.unwrap_or(SortKey::CodeSize);
            let rank = Rank::of(key, image, &kernel, name);
            out.rows.push(Found::Line(Line { rank, place: image.place.clone(), record, row }));
            Ok(())
        })?;
        let target = image.target.clone().unwrap_or_default();
        out.rows.push(Found::Image(target, image.place.clone(), spills));
        Ok(())
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let (selection, encoding) = (&args.selection, args.records.encoding());
    let sort = args.sort.or((args.spills && encoding.is_none()).then_some(SortKey::Spills));
    let mut output = Output::new();
    let demangled: &[&str] = if args.demangle { &["demangled"] } else { &[] };
    output.header(encoding, &[&Holder::KEYS, &Kernel::KEYS, demangled])?;

    let mut table = TableByFile::new(Table::new(&columns(args), output.look));
    let (mut lines, mut copies) = (Vec::new(), 0);
    let mut by_target = BTreeMap::<String, Spills>::new();
    let sources = gpubin::sources(&selection.paths);
    let tally =
        scan::run(selection, sources, &Kernels { args, sort }, &mut output, |found, output| {
            match found {
                Found::Line(line) if sort.is_some() => lines.push(line),
                Found::Line(line) => table.push(&line.place, line.row, output)?,
                Found::Image(target, place, spills) => {
                    copies += if place.holds_relocatable_code() { spills.kernels } else { 0 };
                    by_target.entry(target).or_default().add(spills);
                }
            }
            Ok(())
        })?;
    table.finish(&mut output)?;
    print_sorted(args, lines, &mut output)?;
    if tally.listed > 0 {
        print_footer(args, by_target, copies, &mut output)?;
    }
    tally.finish(selection, output)
}

fn print_sorted(args: &Args, mut lines: Vec<Line>, output: &mut Output) -> io::Result<()> {
    lines.sort_by(|one, other| one.rank.compare(&other.rank));
    if args.records.encoding().is_some() {
        return lines.iter().try_for_each(|line| output.write_all(&line.record));
    }
    let has_many_files = lines.iter().any(|line| !is_same_file(&line.place, &lines[0].place));
    let rows = lines.iter().map(|line| {
        let file = if has_many_files { text::file_name(&line.place) } else { "" };
        Row::default().text(file).join(&line.row)
    });
    let columns = [&[("FILE", Kind::Text)], &columns(args)[..]].concat();
    Table::new(&columns, output.look).print(rows, output)
}

fn print_footer(
    args: &Args,
    by_target: BTreeMap<String, Spills>,
    copies: u64,
    output: &mut Output,
) -> io::Result<()> {
    const ANNOTATIONS: &str =
        "a cubin counts no spills, so its annotations of spill and refill instructions are counted";
    const STACK: &str = "cubins from before CUDA 12.6 and some other files record no spills, so a stack is taken as a sign; local arrays need one too";

    let mut targets: Vec<_> = by_target.into_iter().collect();
    targets.sort_by(|one, other| gpubin::compare_targets(&one.0, &other.0));
    let mut rows = Vec::new();
    let mut total = Spills::default();
    for (target, it) in targets {
        let row = Row::default().text(&target).text(&text::count(it.spilling));
        rows.extend((it.spilling > 0).then(|| row.text(&text::count(it.kernels))));
        total.add(it);
    }
    let legend = [
        ("s", "scalar registers", total.has_scalar),
        ("i", ANNOTATIONS, total.evidence.contains(&SpillEvidence::Annotations)),
        ("maybe", STACK, total.evidence.contains(&SpillEvidence::Stack)),
    ];
    if args.records.encoding().is_some() {
        let mut notes = legend[1..].iter().filter(|(_, _, is_used)| *is_used && args.spills);
        return notes.try_for_each(|(_, note, _)| output.message(Level::Note, note));
    }
    if args.spills && rows.len() > 1 {
        writeln!(output)?;
        let columns =
            [("TARGET", Kind::Text), ("SPILLING", Kind::Warning), ("KERNELS", Kind::Number)];
        Table::new(&columns, output.look).print(rows, output)?;
    }
    let (kernels, spilling) = (text::counted(total.kernels, "kernel"), text::count(total.spilling));
    writeln!(output, "\n{kernels}, {spilling} with spills")?;
    if (1..total.kernels).contains(&copies) {
        let why = "are relocatable code, which is linked and not run: --section chooses";
        writeln!(output, "{} of them {why}", text::count(copies))?;
    }
    for (mark, meaning, _) in legend.iter().filter(|(_, _, is_used)| *is_used) {
        writeln!(output, "{mark}: {meaning}")?;
    }
    Ok(())
}
