//! `gpubin pack`.

use std::io;
use std::path::{Path, PathBuf};

use gpubin::edit::Pack;

use crate::output::{Level, atomic, message};
use crate::{Status, input};

/// Put images into their vendor's container: an offload bundle, a fatbin or an Intel archive
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  gpubin pack gfx90a.hsaco gfx1100.hsaco -o kernels.hipfb\n  \
    gpubin pack sm_86.cubin sm_90.cubin kernels.ptx --compress -o kernels.fatbin")]
pub(crate) struct Args {
    /// Code objects, cubins and PTX, or Intel programs; or containers, for all their images
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Compress with zstd, which older runtimes and drivers cannot read
    #[arg(long)]
    compress: bool,
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let in_file = |path: &Path, error: io::Error| {
        io::Error::new(error.kind(), format!("{}: {error}", path.display()))
    };
    let mut pack = Pack::new().compress(args.compress);
    for path in &args.images {
        let file = input::read(path).map_err(|error| in_file(path, error))?;
        pack.add(&path.to_string_lossy(), &file).map_err(io::Error::other)?;
    }
    let container = pack.finish().map_err(io::Error::other)?;
    atomic::write_output(&args.output, &container).map_err(|error| in_file(&args.output, error))?;
    pack.notes().iter().for_each(|note| message(Level::Note, note));
    Ok(Status::Done)
}
