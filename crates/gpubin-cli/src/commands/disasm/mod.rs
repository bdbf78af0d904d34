//! `gpubin disasm`.

mod source;
mod vendors;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use gpubin::gcn_asm::Listing;
use gpubin::{Code, Disassembly, Image};

use crate::args::Selection;
use crate::filter::Names;
use crate::output::{Look, Output, about, highlight, ordered, text};
use crate::scan::{self, Chunk, Failure, Visitor};
use crate::{Status, input};

/// Print the instructions: AMD's, PTX and HSAIL, SASS by nvdisasm, and Intel's by IGA
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  gpubin disasm librocrand.so -t mi250 -k generate\n  \
    gpubin disasm --raw -t gfx1100 shader.bin")]
pub(crate) struct Args {
    /// Take each file as bare instruction words of the one --target
    #[arg(long, requires = "targets", conflicts_with_all = ["images", "kernels", "sections", "verify"])]
    raw: bool,
    /// Print one AMD code object as source that assembles again, also after edits
    #[arg(long, conflicts_with_all = ["raw", "kernels"])]
    source: bool,
    /// With --raw, read them as wave64. A code object says which each of its kernels is
    #[arg(long, requires = "raw")]
    wave64: bool,
    #[command(flatten)]
    selection: Selection,
}

/// One image's listing can run to gigabytes, so the threads share each image's pieces and write
/// as they go, where other commands give each thread an image of its own.
struct Disasm<'a> {
    args: &'a Args,
    output: Mutex<Output>,
    lacks_nvdisasm: AtomicBool,
    lacks_iga: AtomicBool,
}

impl Visitor for Disasm<'_> {
    type Row = ();

    const USES_THREADS: bool = true;
    /// A function that is no kernel can be asked for too.
    const MATCHES_NAMES: bool = true;

    fn lists(&self) -> &'static str {
        "images with instructions to print"
    }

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
        let by_kernel = !self.args.selection.filters.kernels.is_empty();
        let mut disassembly = code.disassembly();
        if by_kernel && !keep_wanted(&mut disassembly, &code, names)? {
            return Ok(());
        }
        let Some(disassembly) = disassembly? else { return Ok(()) };
        let output = &mut *self.output.lock().expect("only one thread visits images");
        let name = text::printable(&name_of(image)).into_owned();
        match disassembly {
            Disassembly::Listing(listing) => {
                writeln!(output, "\n{name}:\tfile format elf64-amdgpu")?;
                write_listing(&listing, self.args.selection.threads(), output)?;
            }
            Disassembly::Text(text) => {
                // A comment, so that the text of one image can still be compiled.
                if !is_whole_file(image) {
                    writeln!(output, "// {name}")?;
                }
                write_text(text, output)?;
            }
            Disassembly::Sass { .. } if self.lacks_nvdisasm.load(Ordering::Relaxed) => {
                return Ok(());
            }
            Disassembly::Sass { cubin, functions } => {
                let chosen = functions.iter().filter(|_| by_kernel);
                let indices: Vec<_> = chosen.map(|(_, index)| index.to_string()).collect();
                self.nvdisasm(&name, cubin, &indices, output)?;
            }
            Disassembly::Hsail(module) => {
                let text = if by_kernel {
                    module.text_of(|name| names.wants(name))?
                } else {
                    module.text()?
                };
                if image.id > 0 || self.args.selection.paths.len() > 1 || !image.place.is_named() {
                    writeln!(output, "// {name}")?;
                }
                write_text(text.as_bytes(), output)?;
            }
            Disassembly::Iga { .. } if self.lacks_iga.load(Ordering::Relaxed) => return Ok(()),
            Disassembly::Iga { generation, kernels } => {
                self.iga(&name, generation, &kernels, output)?;
            }
            _ => return Ok(()),
        }
        out.listed += 1;
        Ok(output.flush()?)
    }
}

/// Drops the functions that `--kernel` does not ask for, and says whether any is left.
fn keep_wanted(
    disassembly: &mut Result<Option<Disassembly<'_>>, gpubin::Error>,
    code: &Code<'_>,
    names: &mut Names,
) -> Result<bool, gpubin::Error> {
    let mut has_match = false;
    let mut wants = |name: &[u8]| {
        let is_wanted = names.wants(name);
        has_match |= is_wanted;
        is_wanted
    };
    match disassembly {
        Ok(Some(Disassembly::Listing(listing))) => listing.retain_functions(wants),
        Ok(Some(Disassembly::Sass { functions, .. })) => functions.retain(|(name, _)| wants(name)),
        Ok(Some(Disassembly::Iga { kernels, .. })) => kernels.retain(|kernel| wants(kernel.name)),
        _ => return scan::has_kernel(code, names),
    }
    Ok(has_match)
}

fn is_whole_file(image: &Image) -> bool {
    image.offset == Some(0) && image.id == 0
}

fn name_of(image: &Image) -> String {
    let name = text::full_name(&image.place);
    match is_whole_file(image) {
        true => name,
        false => format!(
            "{name}: image {} ({})",
            image.id,
            image.target.as_deref().unwrap_or("no target")
        ),
    }
}

fn write_listing(
    listing: &Listing<'_>,
    threads: NonZeroUsize,
    output: &mut Output,
) -> io::Result<()> {
    write_pieces(listing.pieces(), gpubin::gcn_asm::Piece::write, threads, output)
}

fn write_pieces<P: Send>(
    pieces: impl Iterator<Item = P> + Send,
    write: impl Fn(&P, &mut Vec<u8>) + Sync,
    threads: NonZeroUsize,
    output: &mut Output,
) -> io::Result<()> {
    let look = output.look;
    let render = |piece: P, text: &mut Vec<u8>| {
        write(&piece, text);
        if look.is_styled() {
            highlight::assembly(&std::mem::take(text), look, text);
        }
    };
    ordered::write(pieces, threads, render, output)
}

/// A file or a pipe gets the text as it is, and a terminal gets it safe and in colour.
fn write_text(text: &[u8], output: &mut Output) -> io::Result<()> {
    let look: Look = output.look;
    if !look.is_styled() {
        return output.write_all(text);
    }
    let mut styled = Vec::new();
    highlight::assembly(text, look, &mut styled);
    output.write_all(&styled)
}

fn run_raw(args: &Args, mut output: Output) -> io::Result<Status> {
    let isa = match &args.selection.filters.targets[..] {
        [target] => {
            target.isa().ok_or_else(|| format!("the instruction set of {target} is not known"))
        }
        _ => Err("--raw needs exactly one --target".to_owned()),
    };
    let isa = isa.map_err(io::Error::other)?.with_wave64(args.wave64);
    for path in &args.selection.paths {
        let code = input::read(path)?;
        if code.is_empty() {
            return Err(about(path, "the file is empty"));
        }
        write_listing(&Listing::raw(isa, &code), args.selection.threads(), &mut output)?;
        output.flush()?;
    }
    Ok(Status::Done)
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let (selection, mut output) = (&args.selection, Output::new());
    if args.raw {
        return run_raw(args, output);
    }
    if args.source {
        return source::run(&args.selection, output);
    }
    let disasm = Disasm {
        args,
        output: Mutex::new(output.sibling()),
        lacks_nvdisasm: false.into(),
        lacks_iga: false.into(),
    };
    let sources = gpubin::sources(&selection.paths);
    scan::run(selection, sources, &disasm, &mut output, |(), _| Ok(()))?.finish(selection, output)
}
