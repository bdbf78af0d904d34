//! `ocloc disasm` and `ocloc asm` through the library: an Intel GPU binary to a folder, and back.
//!
//! ```sh
//! cargo run --example ocloc -- disasm -file fixtures/intel/skl.bin -dump dump
//! cargo run --example ocloc -- asm -dump dump -out again.bin
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use gpubin::ocloc_dump::{self, Files, Options, SystemIga};

const USAGE: &str = "usage: ocloc (disasm -file FILE | asm -out FILE) [-dump DIR] [-device DEVICE] \
    [-ignore_isa_padding] [-skip-asm-translation]";

fn main() -> ExitCode {
    let result = run().map(|warnings| warnings.iter().for_each(|it| eprintln!("note: {it}")));
    result.inspect_err(|error| eprintln!("{error}")).map_or(2.into(), |()| ExitCode::SUCCESS)
}

fn run() -> Result<Vec<String>, Box<dyn Error>> {
    let mut args = std::env::args_os().skip(1);
    let command = args.next().ok_or(USAGE)?;
    let (mut binary, mut folder) = (None, PathBuf::from("dump"));
    let mut options = Options { isa: Some(&SystemIga), ..Options::default() };
    while let Some(flag) = args.next() {
        let mut value = || args.next().ok_or(USAGE);
        match (command.to_str(), flag.to_str()) {
            (Some("disasm"), Some("-file")) | (Some("asm"), Some("-out")) => {
                binary = Some(value()?)
            }
            (_, Some("-dump")) => folder = value()?.into(),
            (_, Some("-device")) => options.device = Some(value()?.to_string_lossy().parse()?),
            (_, Some("-ignore_isa_padding")) => options.ignore_isa_padding = true,
            (_, Some("-skip-asm-translation")) => options.isa = None,
            _ => return Err(USAGE.into()),
        }
    }
    let binary = PathBuf::from(binary.ok_or(USAGE)?);
    if command == "disasm" {
        disasm(&binary, &folder, &options)
    } else {
        asm(&folder, &binary, &options)
    }
}

fn disasm(binary: &Path, folder: &Path, options: &Options) -> Result<Vec<String>, Box<dyn Error>> {
    let about = |error: &dyn Error| format!("{}: {error}", binary.display());
    let bytes = fs::read(binary).map_err(|error| about(&error))?;
    let dump = ocloc_dump::disassemble(&bytes, options).map_err(|error| about(&error))?;
    for path in dump.obsolete.iter().map(|name| folder.join(name)).filter(|path| path.exists()) {
        fs::remove_file(path)?;
    }
    write(folder, &dump.files)?;
    Ok(dump.warnings)
}

fn asm(folder: &Path, binary: &Path, options: &Options) -> Result<Vec<String>, Box<dyn Error>> {
    let read = |name: &str| match fs::read(folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| error.to_string()),
    };
    let rebuilt = ocloc_dump::assemble(&read, options)?;
    write(folder, &rebuilt.files)?;
    gpubin::edit::write_file(binary, &rebuilt.binary)?;
    Ok(rebuilt.warnings)
}

fn write(folder: &Path, files: &Files) -> io::Result<()> {
    files.iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        gpubin::edit::write_file(&path, bytes)
    })
}
