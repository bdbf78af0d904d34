//! `gpubin ls`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use gpubin::{Code, Format, Image, Place, Vendor};

use super::{TableByFile, is_same_file};
use crate::Status;
use crate::args::{Records, Selection};
use crate::filter::Names;
use crate::output::record::{Cell, Fields};
use crate::output::table::{Kind, Row, Table};
use crate::output::{Encoding, Output, text};
use crate::scan::{self, Chunk, Failure, Visitor};

/// The summary names this many of the files that hold code.
const FILES_SHOWN: usize = 8;

/// List the GPU images, summed up by target
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  gpubin ls libcublasLt.so --all --target sm_90")]
pub(crate) struct Args {
    /// List each image, as --json and --csv always do
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    selection: Selection,
}

impl Fields<14> for Image {
    #[rustfmt::skip]
    const KEYS: [&'static str; 14] = [
        "path", "member", "id", "vendor", "format", "target", "section", "container", "offset",
        "size", "stored_size", "compression", "label", "options",
    ];

    fn cells(&self) -> [Cell<'_>; 14] {
        [
            (*self.place.path).into(),
            self.place.member.as_deref().into(),
            self.id.into(),
            self.vendor.map(Vendor::name).into(),
            self.format.name().into(),
            self.target.as_deref().into(),
            self.place.section.as_deref().into(),
            self.container.into(),
            self.offset.into(),
            self.size.into(),
            self.stored_size.into(),
            self.compression.map(|it| it.name()).into(),
            self.label.as_deref().into(),
            self.options.as_deref().into(),
        ]
    }
}

struct Ls(Option<Encoding>);

impl Visitor for Ls {
    type Row = Image;

    fn reads(&self, _: &Image) -> bool {
        false
    }

    fn visit(
        &self,
        image: &Image,
        _: Option<Code<'_>>,
        _: &mut Names,
        out: &mut Chunk<Image>,
    ) -> Result<(), Failure> {
        out.listed += 1;
        match self.0 {
            Some(encoding) => {
                encoding.open(&mut out.text);
                encoding.fields(&mut out.text, image);
                encoding.close(&mut out.text);
            }
            None => out.rows.push(image.clone()),
        }
        Ok(())
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let (selection, encoding) = (&args.selection, args.records.encoding());
    let mut output = Output::new();
    output.header(encoding, &[&Image::KEYS])?;
    let mut table = TableByFile::new(Table::new(EACH_IMAGE, output.look));
    let mut summary = Summary::default();
    let sources = gpubin::sources(&selection.paths);
    let tally = scan::run(selection, sources, &Ls(encoding), &mut output, |image, output| {
        if args.all {
            return table.push(&image.place, image_row(&image), output);
        }
        summary.add(image);
        Ok(())
    })?;
    table.finish(&mut output)?;
    summary.print(&mut output)?;
    tally.finish(selection, output)
}

const EACH_IMAGE: &[(&str, Kind)] = &[
    ("ID", Kind::Number),
    ("TARGET", Kind::Text),
    ("FORMAT", Kind::Text),
    ("SIZE", Kind::Number),
    ("STORED", Kind::Number),
    ("CODEC", Kind::Text),
    ("OFFSET", Kind::Number),
    ("SECTION", Kind::Text),
];

fn image_row(image: &Image) -> Row {
    Row::default()
        .value(Some(image.id))
        .text(image.target.as_deref().unwrap_or("-"))
        .text(image.format.name())
        .value(Some(image.size))
        .value(image.compression.map(|_| image.stored_size))
        .value(image.compression)
        .value(image.offset.map(|offset| format!("{offset:#x}")))
        .text(image.place.section.as_deref().unwrap_or(""))
}

#[derive(Clone, Copy, Default)]
struct Sum {
    images: u64,
    size: u64,
    stored: u64,
}

impl Sum {
    fn add(&mut self, image: &Image) {
        self.images += 1;
        self.size = self.size.saturating_add(image.size);
        self.stored += image.stored_size;
    }

    fn cells(self, row: Row, is_compressed: bool) -> Row {
        let row = row.text(&text::count(self.images)).text(&text::size(self.size));
        row.value(is_compressed.then(|| text::size(self.stored)))
    }
}

#[derive(Default)]
struct Summary {
    total: Sum,
    is_compressed: bool,
    by_target: BTreeMap<(Option<Vendor>, Format, Option<String>), Sum>,
    by_file: Vec<(Arc<Place>, Sum)>,
}

impl Summary {
    fn add(&mut self, image: Image) {
        self.total.add(&image);
        self.is_compressed |= image.compression.is_some();
        if !self.by_file.last().is_some_and(|(place, _)| is_same_file(place, &image.place)) {
            self.by_file.push((image.place.clone(), Sum::default()));
        }
        self.by_file.last_mut().into_iter().for_each(|(_, sum)| sum.add(&image));
        self.by_target
            .entry((image.vendor, image.format, image.target.clone()))
            .or_default()
            .add(&image);
    }

    fn print(mut self, output: &mut Output) -> io::Result<()> {
        const SUMS: [(&str, Kind); 3] =
            [("IMAGES", Kind::Number), ("SIZE", Kind::Number), ("STORED", Kind::Number)];
        let place = match &self.by_file[..] {
            [] => return Ok(()),
            [(place, _)] => text::printable(&text::full_name(place)).into_owned(),
            files => text::counted(files.len() as u64, "file"),
        };
        let mut targets: Vec<_> = self.by_target.into_iter().collect();
        targets.sort_by(|((vendor, format, one), _), ((their_vendor, their_format, other), _)| {
            let (one, other) = (one.as_deref().unwrap_or(""), other.as_deref().unwrap_or(""));
            (vendor, format)
                .cmp(&(their_vendor, their_format))
                .then(gpubin::compare_targets(one, other))
        });
        let rows = targets.iter().map(|((_, format, target), sum)| {
            let row = Row::default().text(target.as_deref().unwrap_or("-")).text(format.name());
            sum.cells(row, self.is_compressed)
        });
        let columns = [&[("TARGET", Kind::Text), ("FORMAT", Kind::Text)], &SUMS[..]].concat();
        Table::new(&columns, output.look).print(rows, output)?;

        if self.by_file.len() > 1 {
            self.by_file.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.stored));
            let rows = self.by_file.iter().take(FILES_SHOWN).map(|(place, sum)| {
                let name = place.member.as_deref().unwrap_or(&place.path);
                sum.cells(Row::default(), self.is_compressed).text(name)
            });
            let title = if self.by_file.len() > FILES_SHOWN { "LARGEST FILES" } else { "FILE" };
            writeln!(output)?;
            Table::new(&[&SUMS[..], &[(title, Kind::Text)]].concat(), output.look)
                .print(rows, output)?;
        }
        let (images, size) =
            (text::counted(self.total.images, "image"), text::size(self.total.size));
        write!(output, "\n{images}, {size}")?;
        if self.is_compressed {
            write!(output, " ({} stored)", text::size(self.total.stored))?;
        }
        writeln!(output, ", in {place}")
    }
}
