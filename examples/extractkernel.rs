//! A stand-in for ROCm's `extractkernel` that needs no other program.
//!
//! ```text
//! cargo run --release --example extractkernel -- -i librocrand.so
//! ```
//!
//! Beside the input it writes `INPUT-NNN.bundle` for each bundle, and `INPUT-NNN-TARGET.hsaco` and
//! `.isa` for each code object in it. A compressed bundle is written inflated.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use gpubin::gcn_asm::Listing;
use gpubin::hsaco::CodeObject;
use gpubin::offload_bundle::{self, Buffer, Bundle, Container, Entry};
use rayon::prelude::*;

mod support;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Extract the device kernels from a HIP or HCC executable or library.
#[derive(Parser)]
#[command(name = "extractkernel")]
struct Options {
    /// The input file
    #[arg(short)]
    input: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Some(input) = Options::parse().input else {
        let _ = <Options as clap::CommandFactory>::command().print_help();
        return ExitCode::SUCCESS;
    };
    let errors = extract_all(&input).unwrap_or_else(|error| vec![error]);
    for error in &errors {
        eprintln!("{}: {error}", input.display());
    }
    if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(2) }
}

/// Returns the errors of single bundles and entries, none of which stops the others.
fn extract_all(input: &Path) -> Result<Vec<Box<dyn Error + Send + Sync>>> {
    let file = support::map(input)?;
    let is_bundle =
        |it: &_| matches!(it, Ok(Container::Bundle(_) | Container::Compressed(_)) | Err(_));
    let mut containers = offload_bundle::find(&*file)?.filter(is_bundle).peekable();
    containers.peek().ok_or("No device code found.")?;
    let (mut errors, mut buffer) = (Vec::new(), Buffer::new());
    for (number, container) in containers.enumerate() {
        let bundle = container.and_then(|container| match container {
            Container::Compressed(compressed) => compressed.bundle(&mut buffer),
            Container::Bundle(bundle) => Ok(bundle),
            _ => unreachable!("only bundles pass the filter"),
        });
        match bundle {
            Ok(bundle) => {
                errors.extend(extract_bundle(&bundle, &named(input, &format!("-{number:03}")))?)
            }
            Err(error) => errors.push(error.into()),
        }
    }
    Ok(errors)
}

fn extract_bundle(bundle: &Bundle<'_>, stem: &Path) -> Result<Vec<Box<dyn Error + Send + Sync>>> {
    create(&named(stem, ".bundle"), |file| file.write_all(bundle.input().bytes()))?;
    let entries: Vec<_> = bundle.entries().filter(|entry| !entry.id().is_host()).collect();
    let extract = |entry: &Entry<'_>| {
        extract_entry(entry, stem).map_err(|why| format!("{}: {why}", entry.id()))
    };
    Ok(entries.par_iter().filter_map(|entry| extract(entry).err().map(Into::into)).collect())
}

fn extract_entry(entry: &Entry<'_>, stem: &Path) -> Result<()> {
    let payload = entry.payload()?;
    // SPIR-V becomes instructions only at run time.
    if payload.is_empty() || entry.id().triple().starts_with("spirv") {
        return Ok(());
    }
    let object = CodeObject::parse(payload)?;
    // A target id has only letters, digits and `:+-`, so it cannot lead to another folder.
    let target = entry.id().target().or(object.target()?).ok_or("it names no target")?;
    let path = named(stem, &format!("-{target}.hsaco"));
    create(&path, |file| file.write_all(payload.bytes()))?;

    let listing = Listing::new(&object)?;
    create(&path.with_extension("isa"), |file| {
        let mut text = format!("\n{}:\tfile format elf64-amdgpu\n", path.display()).into_bytes();
        for piece in listing.pieces() {
            piece.write(&mut text);
            file.write_all(&text)?;
            text.clear();
        }
        file.write_all(&text)
    })
}

fn named(start: &Path, end: &str) -> PathBuf {
    OsString::from_iter([start.as_os_str(), end.as_ref()]).into()
}

/// Makes a file that appears whole or not at all.
fn create(path: &Path, fill: impl FnOnce(&mut std::fs::File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let written = tempfile::Builder::new()
        .make_in(folder, |name| std::fs::File::create_new(name))
        .and_then(|mut file| {
            fill(file.as_file_mut())?;
            Ok(file.persist(path)?)
        });
    written.map(drop).map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}
