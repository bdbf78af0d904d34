//! `gpubin asm`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use gpubin::Target;
use gpubin::gcn_asm::{
    AssembleError, Assembler, Diagnostic, Emit, Evaluator, Included, Numbers, Options, Severity,
};

use crate::output::{about, atomic, text};
use crate::{Status, input};

/// Assemble AMD source into a loadable code object, with no linker
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  gpubin asm kernel.s -t mi300x -o kernel.hsaco\n  \
    gpubin asm shader.s -t gfx1100 --emit raw -o shader.bin")]
pub(crate) struct Args {
    /// Source in the language of llvm-mc, or - for standard input
    file: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The target or product: gfx942, gfx90a:xnack-, mi300x [default: that of `.amdgcn_target`]
    #[arg(short, long, value_name = "T")]
    target: Option<Target>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Kind::Hsaco)]
    emit: Kind,
    /// Assemble for waves of 64, on a processor that has both sizes
    #[arg(long)]
    wave64: bool,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// Define a symbol as a number
    #[arg(long = "defsym", value_name = "NAME=N", value_parser = symbol)]
    symbols: Vec<(String, i64)>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// A code object that the runtime loads
    Hsaco,
    /// A relocatable object for ld.lld
    Object,
    /// The bytes of .text
    Raw,
}

fn symbol(text: &str) -> Result<(String, i64), &'static str> {
    let read = || {
        let (name, digits) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
        let number = Numbers.evaluate(digits, false).ok().filter(|it| it.length == digits.len())?;
        Some((name.to_owned(), number.value?))
    };
    read().ok_or("expected a name, `=` and an integer")
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let mut assembler = Assembler::default().with_wave64(args.wave64);
    if let Some(target) = &args.target {
        assembler = assembler.with_target(&target.to_string()).map_err(io::Error::other)?;
    }
    let name = args.file.display().to_string();
    let bytes = input::read(&args.file)?;
    if is_same_file(&args.file, &args.output) {
        return Err(about(&args.output, "the output would replace the source"));
    }
    let mut include = |name: &str, from: &str| include(name, from, &args.include_folders);
    let symbols: Vec<_> = args.symbols.iter().map(|(name, value)| (&**name, *value)).collect();
    let emit = match args.emit {
        Kind::Hsaco => Emit::Hsaco,
        Kind::Object => Emit::Object,
        Kind::Raw => Emit::Raw,
    };
    let options = Options { emit, name: &name, symbols: &symbols, include: Some(&mut include) };
    // Checking for valid UTF-8 alone is several times faster than the lossy conversion.
    let source = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    match assembler.build(&source, options) {
        Ok(built) => {
            draw(&built.warnings);
            atomic::write_output(&args.output, &built.bytes)?;
            Ok(Status::Done)
        }
        Err(AssembleError::Source(diagnostics)) => {
            draw(&diagnostics);
            Ok(Status::Error)
        }
        Err(error) => Err(about(&args.file, error)),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && one.canonicalize().ok() == other.canonicalize().ok()
}

/// Looks where llvm-mc does, in the current folder and then in each `-I`, and last beside the file.
fn include(name: &str, from: &str, folders: &[PathBuf]) -> Result<Included, String> {
    let folders = [Path::new("")].into_iter().chain(folders.iter().map(|it| &**it));
    let mut paths = folders.chain(Path::new(from).parent()).map(|folder| folder.join(name));
    let path = paths
        .find(|path| path.is_file())
        .ok_or("it is not here, in any -I folder, or beside this file")?;
    let bytes = input::read_unnamed(&path).map_err(|error| error.to_string())?;
    Ok(Included { name: path.display().to_string(), bytes })
}

fn draw(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        let level =
            if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group =
            Group::with_title(level.primary_title(text::printable(&diagnostic.message)));
        let mut groups = Vec::new();
        for (index, at) in diagnostic.locations.iter().enumerate() {
            if index > 0 {
                groups.push(std::mem::replace(
                    &mut group,
                    Group::with_title(Level::NOTE.secondary_title(at.role)),
                ));
            }
            let snippet =
                Snippet::source(&at.text).path(text::printable(&at.file)).line_start(at.line);
            group =
                group.element(snippet.annotation(AnnotationKind::Primary.span(at.span.clone())));
            if let Some(help) = diagnostic.help.as_deref().filter(|_| index == 0) {
                group = group.element(Level::HELP.message(text::printable(help)));
            }
        }
        groups.push(group);
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(anstream::stderr(), "{}\n", Renderer::styled().render(&groups));
    }
}
