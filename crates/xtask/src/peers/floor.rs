//! What a job cannot do without: start a process, read, inflate, compress and write, on all cores.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpubin_bytes::{Buffer, Compression, Encoder, Payload};
use gpubin_scan::{Image, Unit, Vendor, Walk};
use rayon::prelude::*;

use crate::timing::{Job, quietly};
use crate::tool;

/// Deflate has to be cut up to use more than one core.
const DEFLATE_BLOCK: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Floor {
    read: Vec<PathBuf>,
    /// The deflated libraries of wheels, each with its size once inflated.
    members: Vec<(Vec<u8>, u64)>,
    payloads: Vec<Unit<'static>>,
    compressed: Vec<(Compression, Vec<u8>)>,
    written: Vec<Vec<u8>>,
}

impl Floor {
    /// Also reads the files at `path`, and inflates the libraries of a wheel.
    pub(super) fn reading(mut self, path: &Path) -> Result<Self> {
        self.read.extend(tool::files(path)?);
        self.members.extend(libraries(path)?);
        Ok(self)
    }

    /// Also inflates the payloads that hold an image that is wanted.
    pub(super) fn inflating(mut self, path: &Path, is_wanted: impl Fn(&Image) -> bool) -> Self {
        let units = Walk::paths([path]).flatten().filter(Unit::is_compressed);
        self.payloads.extend(units.filter(|unit| unit.images().iter().any(&is_wanted)));
        self
    }

    /// Also writes the files at `path`.
    pub(super) fn writing(mut self, path: &Path) -> Result<Self> {
        self.written
            .extend(tool::files(path)?.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?);
        Ok(self)
    }

    /// Also inflates and compresses again the streams that `new` has and `old` had not.
    pub(super) fn recompressing(mut self, old: &Path, new: &Path) -> Result<Self> {
        let (before, mut buffer) = (libraries(old)?, Buffer::new());
        for (stream, size) in libraries(new)?.iter().filter(|it| !before.contains(it)) {
            let blocks = deflated(stream, *size)?.bytes(&mut buffer)?.bytes().chunks(DEFLATE_BLOCK);
            self.compressed.extend(blocks.map(|block| (Compression::Deflate, block.to_vec())));
        }
        // Only a bundle is compressed as a whole.
        let bundles = |path| {
            let is_bundle = |unit: &Unit<'_>| unit.images()[0].vendor == Some(Vendor::Amd);
            Walk::paths([path]).flatten().filter(Unit::is_compressed).filter(is_bundle).collect()
        };
        let (old, new): (Vec<Unit<'_>>, Vec<_>) = (bundles(old), bundles(new));
        for (old, new) in old.into_iter().zip(new) {
            if old.stored().bytes() != new.stored().bytes() {
                let images = new.load(&mut buffer)?.flat_map(|code| code.bytes());
                self.compressed.push((Compression::Zstd, images.copied().collect()));
                self.payloads.push(old);
            }
        }
        Ok(self)
    }

    pub(super) fn job(self) -> Job<'static> {
        Box::new(move |folder| self.run(folder))
    }

    fn run(&self, folder: &Path) -> Result<()> {
        quietly(&mut tool::command("true", &[]))?;
        let room = || vec![0; 128 << 10];
        self.read.par_iter().try_for_each_init(room, |room, path| {
            let mut file = File::open(path)?;
            while file.read(room)? > 0 {}
            anyhow::Ok(())
        })?;
        self.members.par_iter().try_for_each_init(Buffer::new, |buffer, (stream, size)| {
            deflated(stream, *size)?.bytes(buffer).map(drop)
        })?;
        let load = |buffer: &mut Buffer, unit: &Unit<'_>| unit.load(buffer).map(drop);
        self.payloads.par_iter().try_for_each_init(Buffer::new, load)?;
        self.compressed.par_iter().try_for_each_init(Encoder::new, |encoder, (codec, bytes)| {
            encoder.compress(*codec, bytes).map(drop)
        })?;
        let write = |(index, bytes): (usize, _)| fs::write(folder.join(index.to_string()), bytes);
        Ok(self.written.par_iter().enumerate().try_for_each(write)?)
    }
}

fn deflated(stream: &[u8], size: u64) -> Result<Payload<'_>, gpubin_bytes::Error> {
    Payload::compressed(stream.into(), Compression::Deflate, size)
}

/// The deflated libraries in `path`, if it is a wheel.
fn libraries(path: &Path) -> Result<Vec<(Vec<u8>, u64)>> {
    if path.extension().is_none_or(|it| it != "whl") {
        return Ok(Vec::new());
    }
    let (bytes, mut libraries) = (tool::map(path)?, Vec::new());
    let archive = rawzip::ZipArchive::from_slice(&bytes[..])?;
    for record in archive.entries() {
        let record = record?;
        if memchr::memmem::find(record.file_path().as_ref(), b".so").is_some() {
            let stream = archive.get_entry(record.wayfinder())?.data().to_vec();
            libraries.push((stream, record.uncompressed_size_hint()));
        }
    }
    Ok(libraries)
}
