//! `gpubin replace`.

use std::io;
use std::path::PathBuf;

use gpubin::edit::Replace;

use super::prune::Editing;
use crate::{Status, input};

/// Swap one image in a library, a wheel or a container for another of any size
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  gpubin replace librocrand.so --image 3 --with new.hsaco -o out/librocrand.so"
)]
pub(crate) struct Args {
    /// The file with the image. It is not changed, unless -o names it
    path: PathBuf,
    /// The id of the image, as ls --all shows it
    #[arg(short, long, value_name = "ID")]
    image: u64,
    /// The new image, or - for standard input. It must have the same target and all the kernels
    #[arg(long, value_name = "FILE")]
    with: PathBuf,
    #[command(flatten)]
    editing: Editing,
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let name = args.with.to_string_lossy();
    let replace = Replace::new(args.image, &name, (*input::map(&args.with)?).as_ref());
    let replace = replace.map_err(io::Error::other)?.threads(args.editing.threads.count());
    args.editing.run(&args.path, |output| replace.file(&args.path, output))
}
