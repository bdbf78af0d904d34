use std::io;

use crate::Status;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> io::Result<Status> {
    Err(io::ErrorKind::Unsupported.into())
}
