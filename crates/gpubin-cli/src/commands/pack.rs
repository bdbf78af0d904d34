//! `gpubin pack`.

use std::io;
use std::path::{Path, PathBuf};

use gpubin::Target;
use gpubin::edit::Pack;

use crate::output::{Level, atomic, message};
use crate::{Status, input};

/// Put images into their vendor's container: an offload bundle, a fatbin or an Intel archive
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  gpubin pack gfx90a.hsaco gfx1100.hsaco -o kernels.hipfb\n  \
    gpubin pack sm_86.cubin sm_90.cubin kernels.ptx --compress -o kernels.fatbin\n  \
    gpubin pack skl=a.bin tgllp=b.bin kernels.spv -o kernels.ar")]
pub(crate) struct Args {
    /// Code objects, cubins and PTX, or Intel programs; or containers, for all their images.
    /// GPU=FILE names the device of a patch-token program, which records only its generation
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Compress with zstd, which older runtimes and drivers cannot read
    #[arg(long)]
    compress: bool,
}

/// Reads `GPU=FILE`, unless a file has that name.
fn split_gpu(image: &Path) -> Option<(Target, &Path)> {
    let (gpu, path) = image.to_str().filter(|_| !image.exists())?.split_once('=')?;
    Some((gpu.parse().ok()?, Path::new(path)))
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let mut pack = Pack::new().compress(args.compress);
    for image in &args.images {
        let (gpu, path) =
            split_gpu(image).map_or((None, &**image), |(gpu, path)| (Some(gpu), path));
        let file = input::map(path)?;
        let file = (*file).as_ref();
        let name = path.to_string_lossy();
        let added = match gpu {
            Some(gpu) => pack.add_for(&gpu, &name, file),
            None => pack.add(&name, file),
        };
        added.map_err(io::Error::other)?;
    }
    let container = pack.finish().map_err(io::Error::other)?;
    atomic::write_output(&args.output, &container)?;
    pack.notes().iter().for_each(|note| message(Level::Note, note));
    Ok(Status::Done)
}
