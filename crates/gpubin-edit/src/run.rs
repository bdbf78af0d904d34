//! The course of an edit: draft the new file, write it, read it back, and only then name it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use gpubin_bytes::{Pieces, limits};

use crate::binary::{Binary, Edited};
use crate::job::{Context, Expansion, Job};
use crate::output::{OutputFile, Sink};
use crate::report::counted;
use crate::{Error, ErrorKind, Note, Report, archive, threads, wheel};

pub(crate) fn on_file(
    job: &dyn Job,
    threads: usize,
    input: &Path,
    output: &Path,
) -> Result<Report, Error> {
    let path = &input.to_string_lossy();
    let at_output = |error: io::Error| Error::from(error).at(output.display());
    let (metadata, map) = open(input).map_err(|error| Error::from(error).at(path))?;
    let bytes = map.as_ref();
    let context = Context { job, path, file_size: bytes.len() as u64, threads };
    let name_place = |error: Error| match error.kind() {
        ErrorKind::Io(_) | ErrorKind::ReadBack(_) => error.at(output.display()),
        _ => error.at(path),
    };

    let mut file = OutputFile::create(output).map_err(at_output)?;
    file.model = Some(metadata);
    let report = run(context, bytes, file.sink()).map_err(name_place)?;
    // Windows does not replace a file that is mapped.
    drop(map);
    file.commit().map_err(at_output)?;
    Ok(report)
}

pub(crate) fn on_bytes(
    job: &dyn Job,
    threads: usize,
    path: &str,
    input: &[u8],
) -> Result<(Vec<u8>, Report), Error> {
    let mut output = Vec::new();
    let report =
        run(Context { job, path, file_size: input.len() as u64, threads }, input, &mut output);
    Ok((output, report.map_err(|error| error.at(path))?))
}

fn open(path: &Path) -> io::Result<(fs::Metadata, impl AsRef<[u8]> + use<>)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file: name one library, archive or wheel"));
    }
    Ok((metadata, gpubin_scan::map(&File::open(path)?)?))
}

fn run(context: Context<'_>, input: &[u8], sink: &mut dyn Sink) -> Result<Report, Error> {
    // Such a file is done before a thread could start.
    const SMALL_FILE: usize = 128 << 10;
    let threads = if input.len() <= SMALL_FILE { 1 } else { context.threads };
    let (context, mut progress) = (Context { threads, ..context }, Progress::default());
    if wheel::is_wheel(input) {
        wheel::rewrite(context, input, &mut progress, sink)?;
    } else {
        let draft = Draft::new(context, None, input, &mut progress)?;
        progress.conclude(context)?;
        sink.append(&draft.pieces)?;
        let report = draft.verify(context, (*sink.read_back()?).as_ref())?;
        progress.report.size.after = draft.pieces.len();
        progress.report.merge(report);
    }
    progress.report.size.before = input.len() as u64;
    Ok(progress.report)
}

/// What is known of the whole input so far.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) report: Report,
    pub(crate) expansion: Arc<Expansion>,
    next_id: u64,
    /// Why the first binary that had to change could not, if it was for its format.
    refusal: Option<Error>,
    has_editable_code: bool,
}

impl Progress {
    /// Checks that the edit as a whole makes sense, once every binary is drafted.
    pub(crate) fn conclude(&mut self, context: Context<'_>) -> Result<(), Error> {
        if self.next_id == 0 {
            return Err(ErrorKind::NoGpuCode.into());
        }
        context.job.conclude(&mut self.report, context.path)?;
        self.refusal.take().filter(|_| !self.has_editable_code).map_or(Ok(()), Err)
    }
}

/// The new bytes of a binary or a static library, and what it takes to check them.
pub(crate) struct Draft<'a> {
    pub(crate) pieces: Pieces<'a>,
    place: String,
    /// Each binary with GPU code, and where it starts in `pieces`.
    binaries: Vec<(u64, Edited<'a>)>,
}

impl<'a> Draft<'a> {
    /// `member` is the name that `bytes` have in a wheel.
    pub(crate) fn new(
        context: Context<'a>,
        member: Option<&str>,
        bytes: &'a [u8],
        progress: &mut Progress,
    ) -> Result<Self, Error> {
        let at_place = |error: Error| error.at(context.place(member));
        let count = || progress.expansion.add(context, limits::ITEM_SIZE);
        let library = archive::Library::parse(bytes, member, count).map_err(at_place)?;
        let parts = match &library {
            Some(library) => library.members().collect(),
            None => vec![(member, bytes)],
        };
        let inner = Context { threads: (context.threads / parts.len().max(1)).max(1), ..context };
        let binaries = threads::map(&parts, context.threads, |&(member, bytes), (): &mut ()| {
            let binary = Binary::survey(inner, member, bytes)?;
            progress.expansion.add(context, binary.expansion)?;
            Ok(binary)
        })?;

        let mut planned = Vec::new();
        for binary in binaries {
            let fates = context
                .job
                .fates(&binary, progress.next_id)
                .map_err(|error| error.at(&binary.place))?;
            progress.next_id += fates.len() as u64;
            binary.images().for_each(|image| progress.report.count_before(image));
            planned.push((Arc::new(binary), fates));
        }
        let mut edited =
            threads::map(&planned, context.threads, |(binary, fates), (): &mut ()| {
                Edited::new(inner, binary.clone(), fates.clone())
                    .map_err(|error| error.at(&binary.place))
            })?;
        for edited in edited.iter_mut().filter(|edited| edited.has_images()) {
            match edited.refusal.take() {
                Some(refusal) => drop(progress.refusal.get_or_insert(refusal)),
                None => progress.has_editable_code = true,
            }
        }

        let mut contents = edited.iter_mut().map(|edited| std::mem::take(&mut edited.pieces));
        let (pieces, offsets) = match library {
            Some(library) => library.rewrite(contents).map_err(at_place)?,
            None => (contents.next().unwrap_or_default(), vec![0]),
        };
        let binaries = offsets.into_iter().zip(edited).collect();
        Ok(Self { pieces, place: context.place(member), binaries })
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.binaries.iter().any(|(_, edited)| edited.is_changed)
    }

    /// Compares `output`, which should be the draft's bytes, with the input, and counts its images.
    pub(crate) fn verify(&self, context: Context<'_>, output: &[u8]) -> Result<Report, Error> {
        if output.len() as u64 != self.pieces.len() {
            return Err(Error::read_back("its size differs"));
        }
        let inner =
            Context { threads: (context.threads / self.binaries.len().max(1)).max(1), ..context };
        let reports =
            threads::map(&self.binaries, context.threads, |(offset, edited), (): &mut ()| {
                edited.verify(inner, &output[*offset as usize..][..edited.size as usize])
            })?;
        let mut report = Report::default();
        reports.into_iter().for_each(|part| report.merge(part));
        report.notes.extend(self.note_on_emptied());
        Ok(report)
    }

    fn note_on_emptied(&self) -> Option<Note> {
        let binaries = || self.binaries.iter().map(|(_, edited)| edited);
        let emptied: usize = binaries().map(|edited| edited.emptied).sum();
        if emptied == 0 {
            return None;
        }
        let containers_in = |edited: &Edited<'_>| {
            let ids = edited.binary.images().filter_map(|image| image.container);
            ids.collect::<BTreeSet<_>>().len()
        };
        let text = match binaries().map(containers_in).sum::<usize>() {
            all if all == emptied => "it had no code for these GPUs, and now has none".into(),
            all => format!(
                "{emptied} of its {} had no code for these GPUs, so nothing is left there",
                counted(all, "container")
            ),
        };
        Some(Note::new(&self.place, text))
    }

    /// The report for a draft that is not used, so that the input stays as it is.
    pub(crate) fn unused(&self) -> Report {
        let mut report = Report::default();
        for (_, edited) in &self.binaries {
            edited.binary.images().for_each(|image| report.count_after(image));
            report.notes.extend(edited.notes.iter().cloned());
        }
        report
    }
}

#[cfg(test)]
mod tests {
    use gpubin_testkit::{fixture, position};

    use super::*;
    use crate::Prune;

    /// A disk that changes a byte a little past the first `needle`.
    struct Faulty {
        bytes: Vec<u8>,
        needle: &'static [u8],
        distance: usize,
    }

    impl Sink for Faulty {
        fn append(&mut self, pieces: &Pieces<'_>) -> io::Result<()> {
            Sink::append(&mut self.bytes, pieces)
        }

        fn read_back(&self) -> io::Result<Box<dyn AsRef<[u8]> + '_>> {
            let mut bytes = self.bytes.clone();
            bytes[position(&self.bytes, self.needle) + self.distance] ^= 8;
            Ok(Box::new(bytes))
        }
    }

    #[test]
    fn reading_back_finds_a_wrong_byte() {
        let prune = Prune::new().keep(["gfx90a", "sm_86"].map(|name| name.parse().unwrap()));
        for (name, needle, distance) in [
            ("edit/fixed.exe", &b"amdhsa.kernels"[..], 0),
            ("edit/fixed.exe", b"FPIH", 8),
            ("edit/units.a", b".nv.info", 1),
            ("amd/v3.ccob", b"CCOB", 200),
            ("sample.whl", b"libsample_rocm.so", 200),
        ] {
            let mut sink = Faulty { bytes: Vec::new(), needle, distance };
            let (job, file) = (&crate::prune::Run::new(&prune), fixture(name));
            let context = Context { job, path: name, file_size: file.len() as u64, threads: 1 };
            let error = run(context, &file, &mut sink).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::ReadBack(_)), "{name}: {error}");
        }
    }
}
