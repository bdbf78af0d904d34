//! `gpubin extract`.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpubin::{Code, Image, Source};

use crate::Status;
use crate::args::{Records, Selection};
use crate::filter::Names;
use crate::output::record::{Cell, Fields};
use crate::output::{Output, text};
use crate::scan::{self, Chunk, Failure, Visitor};

/// If it writes no more files than this, it names each.
const FILES_SHOWN: usize = 20;

/// Write each image, or each kernel's code, to a file
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  gpubin extract librocrand.so -t gfx90a -o out\n  \
    gpubin extract 'file:///opt/rocm/lib/librocrand.so#offset=8192&size=1024' -o out")]
pub(crate) struct Args {
    /// The folder to write to. It is made if need be, and files of the same name are replaced
    #[arg(short, long = "output", value_name = "DIR")]
    output: PathBuf,
    /// Write each kernel's machine code in place of whole images
    #[arg(long)]
    code: bool,
    #[command(flatten)]
    records: Records,
    #[command(flatten)]
    selection: Selection,
}

struct Extract<'a> {
    args: &'a Args,
    /// For each source, the start of its files' names.
    stems: Vec<Stem>,
    folder: OnceLock<io::Result<()>>,
}

struct Stem {
    name: String,
    /// Where the range of a URI starts.
    offset: Option<u64>,
}

/// Names the sources apart, even where they have one file name in several folders.
fn stems(sources: &[Source]) -> Vec<Stem> {
    let mut namesakes = HashMap::<String, HashMap<&Path, usize>>::new();
    let stem = |source| {
        let path = Source::path(source);
        let name = match path.file_name() {
            Some(name) if path != Path::new("-") => safe(&name.to_string_lossy(), 96, "."),
            _ => "stdin".into(),
        };
        // Some file systems ignore letter case.
        let paths = namesakes.entry(name.to_ascii_lowercase()).or_default();
        let next = paths.len() + 1;
        let name = match *paths.entry(path).or_insert(next) {
            1 => name,
            number => format!("{name}~{number}"),
        };
        Stem { name, offset: source.offset() }
    };
    sources.iter().map(stem).collect()
}

/// At most `length` letters of `text`, with nothing that a path or a shell gives a meaning to.
fn safe(text: &str, length: usize, also: &str) -> String {
    let text = text.trim_start_matches(['.', '-']);
    let is_safe = |it: char| it.is_ascii_alphanumeric() || "_+-".contains(it) || also.contains(it);
    text.chars().take(length).map(|letter| if is_safe(letter) { letter } else { '_' }).collect()
}

impl Extract<'_> {
    /// `FILE[@MEMBER].ID.TARGET`, which is unique since the id is unique within the file.
    fn base_name(&self, image: &Image) -> String {
        let Stem { name, offset } = &self.stems[image.place.file];
        let range = offset.map(|offset| format!("@offset{offset}")).unwrap_or_default();
        let member =
            image.place.member.as_ref().map(|_| safe(text::file_name(&image.place), 48, "."));
        let member = member.map(|member| format!("@{member}")).unwrap_or_default();
        let target = safe(image.target.as_deref().unwrap_or("any"), 32, "");
        format!("{name}{range}{member}.{}.{target}", image.id)
    }

    fn file_name(&self, image: &Image) -> String {
        match &self.stems[image.place.file] {
            // The name that ROCm's `roc-obj-extract` gives.
            Stem { name, offset: Some(offset) } if image.offset == Some(*offset) => {
                format!("{name}-offset{offset}-size{}.co", image.stored_size)
            }
            _ => format!("{}.{}", self.base_name(image), image.format.extension()),
        }
    }

    fn write(
        &self,
        image: &Image,
        kernel: Option<&[u8]>,
        name: &str,
        bytes: &[u8],
        out: &mut Chunk<(PathBuf, u64)>,
    ) -> Result<(), Failure> {
        let folder = &self.args.output;
        let failure = |path: &Path, error: &io::Error| {
            Failure::Write(io::Error::other(format!("cannot write {}: {error}", path.display())))
        };
        let made = self.folder.get_or_init(|| fs::create_dir_all(folder));
        made.as_ref().map_err(|error| failure(folder, error))?;
        let path = folder.join(name);
        gpubin::edit::write_file(&path, bytes).map_err(|error| failure(&path, &error))?;
        out.listed += 1;
        let Some(encoding) = self.args.records.encoding() else {
            out.rows.push((path, bytes.len() as u64));
            return Ok(());
        };
        encoding.open(&mut out.text);
        encoding.fields(&mut out.text, image);
        encoding.field(&mut out.text, "file", (*path.to_string_lossy()).into());
        if let Some(kernel) = kernel {
            encoding.field(&mut out.text, "name", Cell::Text(kernel));
        }
        encoding.close(&mut out.text);
        Ok(())
    }
}

impl Visitor for Extract<'_> {
    type Row = (PathBuf, u64);

    fn lists(&self) -> &'static str {
        if self.args.code { "compiled kernels" } else { "images" }
    }

    fn reads(&self, image: &Image) -> bool {
        !self.args.code || image.has_kernels()
    }

    fn visit(
        &self,
        image: &Image,
        code: Option<Code<'_>>,
        names: &mut Names,
        out: &mut Chunk<Self::Row>,
    ) -> Result<(), Failure> {
        let Some(code) = code else { return Ok(()) };
        if !self.args.code {
            // Only now is it known how much of a compressed payload was padding.
            let mut written = image.clone();
            written.size = code.bytes().len() as u64;
            return self.write(&written, None, &self.file_name(image), code.bytes(), out);
        }
        let base = self.base_name(image);
        for (index, kernel) in code.kernels()?.iter().enumerate() {
            if let Some(bytes) = kernel.code.filter(|_| names.wants(kernel.name)) {
                // File systems allow 255 bytes, and the index keeps cut names apart.
                let room = 240_usize.saturating_sub(base.len()).min(100);
                let name = safe(&String::from_utf8_lossy(kernel.name), room, "");
                self.write(
                    image,
                    Some(kernel.name),
                    &format!("{base}.{index}.{name}.code"),
                    bytes,
                    out,
                )?;
            }
        }
        Ok(())
    }
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let selection = &args.selection;
    let mut output = Output::new();
    let added: &[&str] = if args.code { &["file", "name"] } else { &["file"] };
    output.header(args.records.encoding(), &[&Image::KEYS, added])?;
    // Listed before anything is written, since the output may lie in a folder that is read.
    let sources = gpubin::sources(&selection.paths);
    let extract = Extract { args, stems: stems(&sources), folder: OnceLock::new() };
    let (mut first, mut size) = (Vec::new(), 0);
    let tally = scan::run(selection, sources, &extract, &mut output, |(path, length), _| {
        size += length;
        first.extend((first.len() <= FILES_SHOWN).then_some(path));
        Ok(())
    })?;
    if !first.is_empty() {
        let show = |path: &Path| text::printable(&path.to_string_lossy()).into_owned();
        for path in first.iter().filter(|_| first.len() <= FILES_SHOWN) {
            writeln!(output, "{}", show(path))?;
        }
        let (files, size) = (text::counted(tally.listed, "file"), text::size(size));
        writeln!(output, "Wrote {files}, {size}, to {}", show(&args.output))?;
    }
    tally.finish(selection, output)
}
