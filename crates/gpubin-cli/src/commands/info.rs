//! `gpubin info`.

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::Style;
use gpubin::{Code, Details, Image, Kernel, Value};

use crate::Status;
use crate::args::{Records, Selection};
use crate::filter::Names;
use crate::output::record::{Cell, Fields, json_close, json_fields};
use crate::output::table::{Kind, Row, Table};
use crate::output::text::printable;
use crate::output::{Encoding, Look, Output};
use crate::scan::{self, Chunk, Failure, Visitor};

const CSV_KEYS: [&str; 6] = ["path", "member", "id", "kernel", "key", "value"];

/// Show all that is known: arguments, attributes, descriptors
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  gpubin info libcurand.so -t a100 --kernel gen_sequenced")]
pub(crate) struct Args {
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    selection: Selection,
}

struct Info {
    encoding: Option<Encoding>,
    look: Look,
    /// With `--kernel`, a person wants those kernels and not the tables of their whole image.
    is_about_kernels: bool,
}

impl Visitor for Info {
    type Row = ();

    fn reads(&self, _: &Image) -> bool {
        true
    }

    fn visit(
        &self,
        image: &Image,
        code: Option<Code<'_>>,
        names: &mut Names,
        out: &mut Chunk<()>,
    ) -> Result<(), Failure> {
        let Some(code) = code else { return Ok(()) };
        out.listed += 1;
        let (text, mut own) = (&mut out.text, code.details()?);
        if self.is_about_kernels && self.encoding.is_none() {
            own.0.retain(|(_, value)| !matches!(value, Value::List(_)));
        }
        self.open_image(image, own, text);
        code.for_each_kernel(|kernel, details| {
            if names.wants(kernel.name) {
                self.kernel(image, &kernel, names.demangled(kernel.name), details.read()?, text);
            }
            Ok(())
        })?;
        match self.encoding {
            Some(Encoding::Json) => {
                json_close(text, b']');
                text.extend_from_slice(b"}\n");
            }
            Some(Encoding::Csv) => {}
            None => text.push(b'\n'),
        }
        Ok(())
    }
}

impl Info {
    fn open_image(&self, image: &Image, own: Details, out: &mut Vec<u8>) {
        match self.encoding {
            Some(json @ Encoding::Json) => {
                json.open(out);
                json.fields(out, image);
                json_fields(out, &own);
                out.extend_from_slice(b"\"kernels\":[");
            }
            Some(Encoding::Csv) => {
                csv_rows(image, Cell::Null, "", &with_fields(image, own).into(), out)
            }
            None => {
                let bold = self.look.style(Style::new().bold().underline());
                let target = printable(image.target.as_deref().unwrap_or("no target"));
                let _ =
                    writeln!(out, "{bold}image {}: {target} {}{bold:#}", image.id, image.format);
                let mut details = with_fields(image, own);
                details.0.retain(|(key, _)| !["id", "target", "format"].contains(&&**key));
                self.print(&details, 2, out);
            }
        }
    }

    fn kernel(
        &self,
        image: &Image,
        kernel: &Kernel<'_>,
        demangled: &str,
        own: Details,
        out: &mut Vec<u8>,
    ) {
        match self.encoding {
            Some(json @ Encoding::Json) => {
                json.open(out);
                json.fields(out, kernel);
                json.field(out, "demangled", demangled.into());
                json_fields(out, &own);
                json_close(out, b'}');
                out.push(b',');
            }
            Some(Encoding::Csv) => {
                csv_rows(image, Cell::Text(kernel.name), "", &with_fields(kernel, own).into(), out);
            }
            None => {
                let bold = self.look.style(Style::new().bold());
                let _ = writeln!(out, "\n  {bold}kernel {}{bold:#}", printable(demangled));
                self.print(&with_fields(kernel, own), 4, out);
            }
        }
    }

    fn print(&self, details: &Details, indent: usize, out: &mut Vec<u8>) {
        for (key, value) in &details.0 {
            out.extend(std::iter::repeat_n(b' ', indent));
            out.extend_from_slice(printable(key).as_bytes());
            out.push(b':');
            let maps: Vec<&Details> = match value {
                Value::Map(map) => vec![map],
                Value::List(items) => items.iter().filter_map(as_map).collect(),
                _ => Vec::new(),
            };
            if maps.is_empty() {
                out.push(b' ');
                out.extend_from_slice(printable(&inline(value)).as_bytes());
                out.push(b'\n');
                continue;
            }
            out.push(b'\n');
            match (value, &maps[..]) {
                (Value::Map(map), _) => self.print(map, indent + 2, out),
                (_, maps) => self.print_table(maps, indent + 2, out),
            }
        }
    }

    fn print_table(&self, maps: &[&Details], indent: usize, out: &mut Vec<u8>) {
        /// Keys come from the file, which must not make a table as wide as it is long.
        const MAX_COLUMNS: usize = 16;
        let mut columns: Vec<(&str, Kind)> = Vec::new();
        for (key, value) in maps.iter().flat_map(|map| &map.0) {
            if !columns.iter().any(|(known, _)| known == key) {
                let is_number =
                    key != "value" && matches!(value, Value::Unsigned(_) | Value::Hex(_));
                columns.push((key, if is_number { Kind::Number } else { Kind::Text }));
            }
            if columns.len() > MAX_COLUMNS {
                return maps.iter().for_each(|map| self.print(map, indent, out));
            }
        }
        // A name can be thousands of letters long, and must not push the other columns away.
        if !columns.iter().any(|(key, _)| *key == "value") {
            columns.sort_by_key(|(key, _)| *key == "name");
        }
        let rows = maps.iter().filter(|map| !map.0.is_empty()).map(|map| {
            let cells = columns.iter().map(|(key, _)| map.get(key).map(inline).unwrap_or_default());
            cells.fold(Row::default(), |row, cell| row.text(&cell))
        });
        let _ = Table::new(&columns, self.look).indented(indent).print(rows, out);
    }
}

fn as_map(value: &Value) -> Option<&Details> {
    if let Value::Map(map) = value { Some(map) } else { None }
}

/// The fields that `ls` or `kernels` gives, without the empty ones, and then `own`.
fn with_fields<const N: usize, F: Fields<N>>(fields: &F, own: Details) -> Details {
    let values = F::KEYS.into_iter().zip(fields.cells()).filter_map(|(key, cell)| match cell {
        Cell::Null => None,
        Cell::Number(number) if key == "offset" => Some((key.into(), Value::Hex(number))),
        Cell::Number(number) => Some((key.into(), number.into())),
        Cell::Text(text) => Some((key.into(), text.into())),
    });
    Details(values.chain(own.0).collect())
}

/// A value on one line.
fn inline(value: &Value) -> Cow<'_, str> {
    Cow::Owned(match value {
        Value::Text(text) => return text.into(),
        Value::Null => "null".into(),
        Value::Bool(it) => it.to_string(),
        Value::Unsigned(it) => it.to_string(),
        Value::Signed(it) => it.to_string(),
        Value::Hex(it) => format!("{it:#x}"),
        Value::Float(it) => it.to_string(),
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Map(map) => {
            let pairs = map.0.iter().map(|(key, value)| format!("{key}: {}", inline(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
    })
}

/// One row for each value, under a key such as `arguments.0.size`.
fn csv_rows(image: &Image, kernel: Cell<'_>, key: &str, value: &Value, out: &mut Vec<u8>) {
    let below = |part: &dyn std::fmt::Display| {
        format!("{key}{}{part}", if key.is_empty() { "" } else { "." })
    };
    match value {
        Value::Map(map) => {
            map.0.iter().for_each(|(key, it)| csv_rows(image, kernel, &below(key), it, out))
        }
        Value::List(items) if items.iter().any(|item| as_map(item).is_some()) => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, it)| csv_rows(image, kernel, &below(&at), it, out));
        }
        _ => {
            let ([path, member, id, ..], text) = (image.cells(), inline(value));
            for (key, cell) in
                CSV_KEYS.into_iter().zip([path, member, id, kernel, key.into(), (*text).into()])
            {
                Encoding::Csv.field(out, key, cell);
            }
            Encoding::Csv.close(out);
        }
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let (selection, encoding) = (&args.selection, args.records.encoding());
    let mut output = Output::new();
    output.header(encoding, &[&CSV_KEYS])?;
    let info = Info {
        encoding,
        look: output.look,
        is_about_kernels: !selection.filters.kernels.is_empty(),
    };
    let sources = gpubin::sources(&selection.paths);
    scan::run(selection, sources, &info, &mut output, |(), _| Ok(()))?.finish(selection, output)
}
